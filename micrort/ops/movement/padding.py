"""PAD, PADV2 and MIRROR_PAD."""

import itertools
from collections.abc import Iterator, Sequence

from micrort.graph import Shape, TensorSpec
from micrort.kernels.contract import require, require_choice
from micrort.kernels.shared.boxes import Box
from micrort.ops.arguments import integers
from micrort.ops.movement.base import Movement, Piece, filling
from micrort.ops.operator import OpUse, register

_MIRRORED_AXES = 5  # the pieces triple with each


def paddings_of(use: OpUse, position: int = 1, axes: int | None = None) -> list[tuple[int, int]]:
    """How much comes before and after the data, on each axis."""
    count = use.input().rank if axes is None else axes
    values = integers(use, position, "paddings", 2 * count)
    require(min(values, default=0) >= 0, "its paddings must not be negative")
    return list(zip(values[::2], values[1::2], strict=True))


def padding_value(use: OpUse) -> TensorSpec | int:
    """What a PAD or PADV2 pads with: a stored value, or the tensor that holds one."""
    given, output = use.optional(2), use.output
    if given is None:
        return output.zero_point
    require(given.size == 1, f"its padding value must be one number, not {given}")
    require(
        output.dtype != "int8" or given.quantization == output.quantization,
        "its padding value must have its output's scale and zero point",
    )
    return given


class _Padding(Movement):
    inputs = (2, 2)
    versions = {"int8": 2, "int16": 3}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        pairs = zip(use.input().shape, paddings_of(use), strict=True)
        return [tuple(before + length + after for length, (before, after) in pairs)]


@register("PAD")
class Pad(_Padding):
    options_table = "PadOptions"
    inputs = (2, 3)

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        data, inside, value = use.input(), Box.of(use.output), padding_value(use)
        for axis, (before, after) in enumerate(paddings_of(use)):
            yield filling(inside.cut(axis, 0, before), value)
            yield filling(inside.cut(axis, before + data.shape[axis], after), value)
            inside = inside.cut(axis, before, data.shape[axis])
        yield Box.of(data), inside


@register("PADV2")
class PadWithValue(Pad):
    options_table = "PadV2Options"


@register("MIRROR_PAD")
class MirrorPad(_Padding):
    """The symmetric mode repeats the edge; the reflect mode does not."""

    options_table = "MirrorPadOptions"
    options = {"mode": "reflect"}

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        data, mode, paddings = use.input(), use.option("mode"), paddings_of(use)
        require_choice("mode", mode, ("reflect", "symmetric"))
        require(
            sum(map(any, paddings)) <= _MIRRORED_AXES, f"it pads more than {_MIRRORED_AXES} axes"
        )
        edge = int(mode == "reflect")
        parts = []  # on each axis: (count, the target's start, the source's start, its step)
        for length, (before, after) in zip(data.shape, paddings, strict=True):
            widest = max(before, after)
            require(
                widest <= max(length - edge, 0),
                f"an axis of {length} is too short to mirror {widest} elements",
            )
            three = [
                (length, before, 0, 1),
                (before, 0, before - 1 + edge, -1),
                (after, before + length, length - 1 - edge, -1),
            ]
            parts.append([part for part in three if part[0]])
        for choice in itertools.product(*parts):
            source, target = Box.of(data), Box.of(use.output)
            for axis, (count, place, start, step) in enumerate(choice):
                source, target = (
                    source.cut(axis, start, count, step),
                    target.cut(axis, place, count),
                )
            yield source, target
