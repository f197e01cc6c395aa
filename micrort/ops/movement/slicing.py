"""STRIDED_SLICE, SLICE and DYNAMIC_UPDATE_SLICE."""

from collections.abc import Iterator, Sequence

import numpy as np

from micrort.base import limits
from micrort.graph import Shape, TensorSpec
from micrort.kernels.contract import Kernel, Table, reads, require, writes
from micrort.kernels.numpy_step import Fault, KernelFault, NumpyStep
from micrort.kernels.shared.boxes import Box, loops_of
from micrort.ops.arguments import index_input, integers
from micrort.ops.elementwise.base import require_one_type
from micrort.ops.movement.base import STORED_TYPES, Movement, Piece, box_params
from micrort.ops.operator import Int8Rule, Operator, OpUse, register


@register("STRIDED_SLICE")
class StridedSlice(Movement):
    """Python's slicing, with the indices as three vectors and five bit masks."""

    options_table = "StridedSliceOptions"
    options = {
        "begin_mask": 0,
        "end_mask": 0,
        "ellipsis_mask": 0,
        "new_axis_mask": 0,
        "shrink_axis_mask": 0,
        "offset": False,  # each end counts from its begin
    }
    inputs = (4, 4)
    versions = {"int8": 2, "bool": 3}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return [self._select(use)[1]]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        yield self._select(use)[0], Box.of(use.output)

    def _select(self, use: OpUse) -> tuple[Box, Shape]:
        data, count = use.input(), use.input(1).size
        require(
            count <= 2 * limits.RANK, f"it has {count} indices, over the limit of {2 * limits.RANK}"
        )
        begins, ends, steps = (
            integers(use, position, what, count)
            for position, what in enumerate(("begin", "end", "strides"), 1)
        )
        open_begin, open_end, ellipsis, new, shrink = (
            {entry for entry in range(count) if use.option(f"{name}_mask") >> entry & 1}
            for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
        )
        unnamed = data.rank - count + len(ellipsis | new)
        require(len(ellipsis) <= 1, "it has more than one ellipsis")
        require(unnamed >= 0, f"it has more indices than {data} has dimensions")
        box, axis = Box.of(data), 0
        shape: list[int] = []
        for entry, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
            if entry in ellipsis:
                shape += data.shape[axis : axis + unnamed]
                axis += unnamed
            elif entry in new:
                shape.append(1)
            else:
                require(step != 0, "a stride is 0")
                length = data.shape[axis]
                start = slice(None if entry in open_begin else begin, None, step).indices(length)[0]
                if entry in shrink:
                    require(
                        0 <= start < length, f"its index {begin} is outside an axis of {length}"
                    )
                    box = box.cut(axis, start, 1)
                else:
                    end += start if use.option("offset") else 0
                    stop = slice(None, None if entry in open_end else end, step).indices(length)[1]
                    shape.append(len(range(start, stop, step)))
                    box = box.cut(axis, start, shape[-1], step)
                axis += 1
        return box, (*shape, *data.shape[axis:])


@register("SLICE")
class Slice(Movement):
    """Inputs: the data, where to begin, and the size, in which -1 means all that is left.

    Either may be known only at run time. The size must then come to the output's stored shape.
    """

    options_table = "SliceOptions"
    inputs = (3, 3)
    versions = {"int8": 2, "int16": 4}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        data, stored = use.input(), use.output.shape
        begin = index_input(use, 1, "begin", data.rank)
        size = index_input(use, 2, "size", data.rank)
        starts = integers(use, 1, "begin") if begin.constant else [0] * data.rank
        wanted = integers(use, 2, "size") if size.constant else list(stored)
        if not begin.constant and -1 in wanted:
            wanted = list(stored)
        require(len(wanted) == data.rank, f"its output must have {data.rank} dimensions")
        shape = []
        for length, start, count in zip(data.shape, starts, wanted, strict=True):
            shape.append(length - start if count == -1 else count)
            require(0 <= start <= length - shape[-1], f"its slice lies outside {data}")
        return [tuple(shape)]

    def pieces(self, use: OpUse) -> Iterator[Piece]:
        box = Box.of(use.input())
        for axis, start in enumerate(integers(use, 1, "begin")):
            box = box.cut(axis, start, use.output.shape[axis])
        yield box, Box.of(use.output)

    def is_view(self, use: OpUse) -> bool:
        return use.input(1).constant and use.input(2).constant and super().is_view(use)

    def lower(self, use: OpUse) -> Kernel:
        data, begin, size, output = use.input(0), use.input(1), use.input(2), use.output
        if begin.constant and size.constant:
            return super().lower(use)
        require(begin.dtype == size.dtype, "its begin and its size differ in type")
        lengths = np.array(output.shape)

        def compute(step: NumpyStep) -> None:
            starts, counts = step.read(1)[0], step.read(2)[0]
            room = np.array(data.shape) - lengths
            sized = (counts == lengths) | ((counts == -1) & (starts == room))
            if not ((starts >= 0) & (starts <= room) & sized).all():
                raise KernelFault(Fault.INDEX)
            part = tuple(map(slice, starts, starts + lengths))
            step.write(3, step.read(0).reshape(data.shape)[part])

        params = _placed_params(data, output, begin, outwards=True)
        operands = (reads(data), reads(begin), reads(size), writes(output))
        return Kernel("mrt_slice_at", params, compute, operands)


@register("DYNAMIC_UPDATE_SLICE")
class DynamicUpdateSlice(Operator):
    """Inputs: the data, the update, and its start, which is moved until the update fits."""

    options_table = "DynamicUpdateSliceOptions"
    inputs = (3, 3)
    types = STORED_TYPES
    int8 = Int8Rule("same")

    def lower(self, use: OpUse) -> Kernel:
        data, update, output = use.input(0), use.input(1), use.output
        begin = index_input(use, 2, "start", data.rank)
        require_one_type(data, output)
        require(
            update.rank == data.rank and np.less_equal(update.shape, data.shape).all(),
            f"its update {update} does not fit in {data}",
        )

        def compute(step: NumpyStep) -> None:
            starts = np.clip(step.read(2)[0], 0, np.subtract(data.shape, update.shape))
            values = step.read(0).reshape(data.shape).copy()
            part = tuple(map(slice, starts, starts + update.shape))
            values[part] = step.read(1).reshape(update.shape)
            step.write(3, values)

        params = _placed_params(data, update, begin, outwards=False)
        in_place = data is not update and data is not begin
        operands = (reads(data, elementwise=in_place), reads(update), reads(begin), writes(output))
        return Kernel("mrt_update_at", params, compute, operands)


def _placed_params(
    whole: TensorSpec, part: TensorSpec, begin: TensorSpec, outwards: bool
) -> dict[str, object]:
    """C's mrt_placed_params: a part that is copied out of the whole, or into it."""
    require_one_type(whole, part)
    require(whole.rank > 0 and part.size > 0, "its slice is a scalar or is empty")
    require(begin.dtype.itemsize >= 4, f"its indices must be int32 or int64, not {begin.dtype}")
    inside, size = Box.of(whole)._replace(shape=part.shape), whole.dtype.itemsize
    boxes = (inside, Box.of(part)) if outwards else (Box.of(part), inside)
    axes = [
        {"length": length, "room": full - length, "stride": stride * size}
        for full, length, stride in zip(whole.shape, part.shape, inside.strides, strict=True)
    ]
    return {
        "axes": Table("mrt_placed_axis", axes),
        "rank": whole.rank,
        "wide": begin.dtype == "int64",
        "box": box_params(loops_of(*boxes), size),
    }
