"""TFLM_DECODE: weights that TFLM's compressor stored as indices into tables of values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from micrort.base import limits
from micrort.graph import Array, Shape, TensorSpec
from micrort.kernels.contract import require
from micrort.ops.operator import Operator, OpUse, register

DECODE = "TFLM_DECODE"
_HEADER_BYTES = 16
_SCHEMES = {1: "Huffman codes", 2: "pruning"}  # TFLM decodes these, but its compressor has neither


class LookUp(NamedTuple):
    """How one tensor was compressed."""

    bits: int  # of each index; they are packed from a byte's high end, with no gaps
    tables: Array  # [tables, values]
    axis: int  # along which there is a table for each position, if there are several

    def values(self, packed: Array, shape: Shape) -> Array:
        count, (tables, length) = math.prod(shape), self.tables.shape
        require(0 < self.bits < 8, f"its indices must have 1 to 7 bits, not {self.bits}")
        require(count * self.bits <= 8 * packed.size, "its indices are cut off")
        require(
            tables == 1 or shape[self.axis :][:1] == (tables,),
            "it must have one table, or one for each channel",
        )
        digits = np.unpackbits(packed, count=count * self.bits).reshape(count, self.bits)
        indices = (np.packbits(digits, axis=1) >> (8 - self.bits)).reshape(shape)
        require(indices.max(initial=0) < length, "an index is beyond its table")
        along = [tables if axis == self.axis else 1 for axis in range(len(shape))]
        found: Array = self.tables[np.arange(tables).reshape(along), indices]
        return found


def look_up_of(use: OpUse, number: int) -> LookUp:
    """For that output, from the header and the tables in the second input of its pair."""
    output, stored = use.outputs[number], _bytes(use, 2 * number + 1)
    require(stored.size > _HEADER_BYTES, "its tables are cut off")
    scheme, version, _, _, table_version, layout, length = stored[:7].tolist()
    require(
        not scheme, f"it is compressed by {_SCHEMES.get(scheme, 'a custom scheme')}, not tables"
    )
    require(version == table_version == 1, "its format is newer than version 1")
    table_bytes = length * output.dtype.itemsize
    count = (stored.size - _HEADER_BYTES) // table_bytes if table_bytes else 0
    require(count, "its tables are cut off")
    values = stored[_HEADER_BYTES:][: count * table_bytes].view(output.dtype.newbyteorder("<"))
    tables = values.astype(output.dtype).reshape(count, length)
    return LookUp(layout & 7, tables, _axis(output, layout >> 4, count))


def _axis(output: TensorSpec, stored: int, tables: int) -> int:
    """The first compressors left the field at 0, and followed the tensor's scales."""
    scales = output.quantization
    if tables == 1 or stored or not scales or not scales.axis or len(scales.scales) != tables:
        return stored
    require(output.shape[0] != tables, "its tables may be for its first axis or for its last")
    return scales.axis


def _bytes(use: OpUse, position: int) -> Array:
    return np.frombuffer(use.constant(position, "compressed data").tobytes(), np.uint8)


@register(DECODE)
class Decode(Operator):
    """Inputs: for each output, its indices and its tables. Loading decodes them, once."""

    custom = True
    inputs = (2, None)
    outputs = None

    def infer(self, use: OpUse) -> Sequence[Shape]:
        require(len(use.inputs) == 2 * len(use.outputs), "it must have two inputs for each output")
        nbytes = sum(spec.nbytes for spec in use.outputs)
        require(nbytes <= limits.MODEL_BYTES, "it decodes to too many bytes")
        return [spec.shape for spec in use.outputs]

    def fold(self, use: OpUse) -> Sequence[Array]:
        return [
            look_up_of(use, number).values(_bytes(use, 2 * number), output.shape)
            for number, output in enumerate(use.outputs)
        ]
