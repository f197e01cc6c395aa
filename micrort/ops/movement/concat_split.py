"""CONCATENATION and PACK, and their inverses SPLIT, SPLIT_V and UNPACK."""

from collections.abc import Iterator, Sequence

from micrort.graph import Shape, TensorSpec
from micrort.kernels.contract import require
from micrort.kernels.shared.boxes import Box
from micrort.ops.arguments import axis_among, integers
from micrort.ops.elementwise.base import all_inputs
from micrort.ops.movement.base import Movement, Piece
from micrort.ops.operator import OpUse, register


def _parts_of(whole: TensorSpec, axis: int, parts: Sequence[TensorSpec]) -> Iterator[Piece]:
    """Each part, and where it lies in the whole. A part of lower rank lacks the axis."""
    box, start = Box.of(whole), 0
    for part in parts:
        length = part.shape[axis] if part.rank == whole.rank else 1
        yield Box.of(part), box.cut(axis, start, length)
        start += length


def _with_length(shape: Shape, axis: int, *length: int) -> Shape:
    return (*shape[:axis], *length, *shape[axis + 1 :])


@register("CONCATENATION")
class Concatenation(Movement):
    options_table = "ConcatenationOptions"
    options = {"axis": 0, "fused_activation_function": "none"}
    inputs = (1, None)
    versions = {"int8": 2, "int16": 3}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        first, parts = use.input(), all_inputs(use)
        axis = axis_among(use.option("axis"), first.rank)
        rest = _with_length(first.shape, axis)
        for part in parts:
            if part.rank != first.rank or _with_length(part.shape, axis) != rest:
                require(False, f"{first} and {part} cannot be joined along axis {axis}")
        return [_with_length(first.shape, axis, sum(part.shape[axis] for part in parts))]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        output, parts = use.output, all_inputs(use)
        require(use.option("fused_activation_function") == "none", "it takes no fused activation")
        require(
            output.dtype.name not in ("int8", "uint8")
            or all(part.quantization == output.quantization for part in parts),
            "its inputs must have its output's scale and zero point",
        )
        return _parts_of(output, use.option("axis") % output.rank, parts)


@register("PACK")
class Pack(Movement):
    options_table = "PackOptions"
    options = {"values_count": None, "axis": 0}
    inputs = (1, None)
    versions = {"int8": 2, "int16": 3}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        shape, count = use.input().shape, len(use.inputs)
        require(all(part.shape == shape for part in all_inputs(use)), "its inputs' shapes differ")
        require(
            use.option("values_count") in (None, count),
            f"its option values_count must be {count}, as it has that many inputs",
        )
        axis = axis_among(use.option("axis"), len(shape) + 1)
        return [(*shape[:axis], count, *shape[axis:])]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        return _parts_of(use.output, use.option("axis") % use.output.rank, all_inputs(use))


class _Parting(Movement):
    outputs = None

    def axis(self, use: OpUse) -> int:
        raise NotImplementedError

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        for part, place in _parts_of(use.input(self.data_input), self.axis(use), use.outputs):
            yield place, part


@register("UNPACK")
class Unpack(_Parting):
    options_table = "UnpackOptions"
    options = {"num": None, "axis": 0}
    versions = {"int8": 2, "uint8": 2, "bool": 3, "int16": 4}

    def axis(self, use: OpUse) -> int:
        return axis_among(use.option("axis"), use.input().rank)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        shape, axis, count = use.input().shape, self.axis(use), len(use.outputs)
        require(shape[axis] == count > 0, f"it has {count} outputs for an axis of {shape[axis]}")
        require(
            use.option("num") in (None, count),
            f"its option num must be {count}, as it has that many outputs",
        )
        return [_with_length(shape, axis)] * count


@register("SPLIT")
class Split(_Parting):
    """Inputs: the axis, then the data."""

    options_table = "SplitOptions"
    options = {"num_splits": None}
    inputs = (2, 2)
    data_input = 1
    versions = {"int8": 2, "int32": 3, "int16": 4}

    def axis(self, use: OpUse) -> int:
        return axis_among(integers(use, 0, "axis", 1)[0], use.input(1).rank)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        shape, axis, count = use.input(1).shape, self.axis(use), len(use.outputs)
        require(
            count and shape[axis] % count == 0,
            f"{shape[axis]} does not divide into {count} equal parts",
        )
        return [_with_length(shape, axis, shape[axis] // count)] * count


@register("SPLIT_V")
class SplitByLengths(_Parting):
    """Inputs: the data, the parts' lengths and the axis.

    Lengths that only a run can give are taken from the outputs' stored shapes, as in TFLM.
    """

    options_table = "SplitVOptions"
    options = {"num_splits": None}
    inputs = (3, 3)
    versions = {"int8": 2}

    def axis(self, use: OpUse) -> int:
        return axis_among(integers(use, 2, "axis", 1)[0], use.input().rank)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        shape, axis = use.input().shape, self.axis(use)
        if use.input(1).constant or any(part.rank != len(shape) for part in use.outputs):
            lengths = integers(use, 1, "lengths", len(use.outputs))
        else:
            lengths = [part.shape[axis] for part in use.outputs]
        if lengths.count(-1) == 1:
            lengths[lengths.index(-1)] = shape[axis] - sum(lengths) - 1
        require(lengths and sum(lengths) == shape[axis], f"its parts don't sum to {shape[axis]}")
        return [_with_length(shape, axis, length) for length in lengths]
