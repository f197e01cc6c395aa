"""The vectors, texts and buffers of a .tflite file, read within the limits."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tflite

from micrort.base import limits
from micrort.base.errors import ModelError
from micrort.graph import Array

# What the flatbuffers package and numpy raise for an offset or a length beyond the file.
_OUT_OF_BOUNDS = (struct.error, TypeError, ValueError, OverflowError)
_OFFSET_BYTES = 4


class Damaged(Exception):
    """The file contradicts itself."""


@contextmanager
def damage_reported(data: bytes, name: str) -> Iterator[None]:
    """Turns what reading a damaged file raises into a ModelError."""
    try:
        yield
    except Damaged as error:
        raise ModelError(f"{name} is damaged: {error}") from None
    except _OUT_OF_BOUNDS:
        raise ModelError(
            f"{name} is cut off or damaged: it refers to data beyond its {len(data):,} bytes"
        ) from None


class ModelFile:
    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name
        self.model = tflite.Model.GetRootAs(data)
        # Offsets may all point at one vector or buffer, so bytes count at each use.
        self.limits = {
            "subgraphs": limits.NODES,
            "nodes": limits.NODES,
            "tensors": limits.TENSORS,
            "entries of metadata and signatures": limits.OPERANDS,
            "bytes of names, shapes and scales": limits.DESCRIPTION_BYTES,
            "bytes of constants": limits.MODEL_BYTES,
        }
        self.spent = dict.fromkeys(self.limits, 0)
        self.listed = 0

    def spend(self, what: str, amount: int) -> None:
        self.spent[what] += amount
        if self.spent[what] > self.limits[what]:
            raise ModelError(
                f"{self.name} is damaged or too large: it declares {self.spent[what]:,} {what}, "
                f"and the limit is {self.limits[what]:,}"
            )

    def count(self, what: str, length: int) -> int:
        """The length of a list of tables. Each has an offset, so the file's size bounds them."""
        self.spend(what, length)
        self.listed += length
        if self.listed * _OFFSET_BYTES > len(self.data):
            raise Damaged(f"it lists more {what} than its {len(self.data):,} bytes can hold")
        return length

    def text(self, stored: bytes | None) -> str:
        self.spend("bytes of names, shapes and scales", len(stored or b""))
        return (stored or b"").decode(errors="backslashreplace")

    def vector(self, stored: Array | int) -> tuple[Any, ...]:
        if isinstance(stored, int):  # the generated code gives 0 for an absent vector
            return ()
        self.spend("bytes of names, shapes and scales", stored.nbytes)
        return tuple(stored.tolist())

    def span(self, offset: int, size: int) -> Array:
        """Bytes that are stored after the flatbuffer, as converters do for large models."""
        return np.frombuffer(self.data, np.uint8, min(size, len(self.data) + 1), offset)

    def stored_bytes(self, raw: Array) -> bytes:
        self.spend("bytes of constants", raw.size)
        return raw.tobytes()

    def buffer(self, index: int) -> Array:
        if index >= self.model.BuffersLength():
            if index == 0:  # by convention the empty one
                return np.empty(0, np.uint8)
            raise Damaged(f"uses buffer {index} of {self.model.BuffersLength()}")
        stored = self.model.Buffers(index)
        if stored.Offset() > 1:  # 1 is the converter's placeholder
            return self.span(stored.Offset(), stored.Size())
        return np.empty(0, np.uint8) if stored.DataIsNone() else stored.DataAsNumpy()

    def metadata_buffers(self) -> dict[str, int]:
        """The number of each metadata entry's buffer, by name."""
        count = self.count("entries of metadata and signatures", self.model.MetadataLength())
        entries = map(self.model.Metadata, range(count))
        return {self.text(entry.Name()): entry.Buffer() for entry in entries}
