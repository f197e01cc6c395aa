"""The older form of TFLM's compression: tables of values that a metadata entry lists."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flatbuffers import number_types
from flatbuffers.table import Table

from micrort.base.errors import ModelError
from micrort.formats.tflite.file import Damaged, ModelFile
from micrort.graph import Array, TensorSpec
from micrort.kernels.contract import Unsupported
from micrort.ops.compressed import LookUp

ENTRY = "COMPRESSION_METADATA"
# Where a table's vtable says that each field lies.
_VERSION, _SUBGRAPHS = 4, 6  # of the entry's root
_TENSORS = 4  # of each subgraph
_TENSOR, _BUFFER, _BITS = 4, 6, 8  # of each of those


class Compressed(NamedTuple):
    buffer: int  # holds the tables
    bits: int  # of each index


def compressed_tensors(
    file: ModelFile, metadata: Mapping[str, int]
) -> dict[tuple[int, int], Compressed]:
    """By subgraph and tensor. `metadata` has each entry's buffer."""
    if ENTRY not in metadata:
        return {}
    content = file.stored_bytes(file.buffer(metadata[ENTRY]))
    if not content:
        raise Damaged("its list of compressed tensors is empty")
    root = Table(content, Table(content, 0).Indirect(0))
    if (version := root.GetSlot(_VERSION, 1, number_types.Uint32Flags)) > 1:
        raise ModelError(
            f"{file.name} is compressed in version {version} of TFLM's format, and micrort reads "
            "version 1; give the model as it was before compression"
        )
    return {
        (number, entry.GetSlot(_TENSOR, 0, number_types.Int32Flags)): Compressed(
            entry.GetSlot(_BUFFER, 0, number_types.Uint32Flags),
            entry.GetSlot(_BITS, 0, number_types.Uint8Flags),
        )
        for number, subgraph in enumerate(_tables(file, root, _SUBGRAPHS))
        for entry in _tables(file, subgraph, _TENSORS)
    }


def decompressed(file: ModelFile, how: Compressed, indices: Array, like: TensorSpec) -> Array:
    """There is a table for each of the tensor's scales."""
    file.spend("bytes of constants", like.nbytes)
    scales, stored = like.quantization, file.buffer(how.buffer)
    count = len(scales.scales) if scales else 1
    length = stored.size // (count * like.dtype.itemsize)
    values = stored[: count * length * like.dtype.itemsize].view(like.dtype.newbyteorder("<"))
    tables = values.astype(like.dtype).reshape(count, length)
    try:
        return LookUp(how.bits, tables, scales.axis if scales else 0).values(indices, like.shape)
    except Unsupported as error:
        raise Damaged(f"is compressed, and {error}") from None


def _tables(file: ModelFile, table: Table, field: int) -> Iterator[Table]:
    if offset := table.Offset(field):
        for position in range(
            file.count("entries of metadata and signatures", table.VectorLen(offset))
        ):
            yield Table(table.Bytes, table.Indirect(table.Vector(offset) + 4 * position))
