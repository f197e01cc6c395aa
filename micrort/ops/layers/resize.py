"""RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR. Where each pixel comes from is a table an axis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from micrort.graph import Array, Shape, TensorSpec
from micrort.kernels.combine.compose import each_batch
from micrort.kernels.contract import Kernel, reads, require, suffix, writes
from micrort.kernels.numpy_step import NumpyStep, Window
from micrort.kernels.shared.geometry import one_of_batch
from micrort.ops.arguments import integers
from micrort.ops.elementwise.base import require_one_type
from micrort.ops.movement.base import STORED_TYPES
from micrort.ops.operator import Int8Rule, Operator, OpUse, register

_LONGEST_SIDE = 65535  # the tables hold 16 bits


class _Axis(NamedTuple):
    """For each output position: the input's at or before it, and the share of the next one."""

    length: int  # of the input
    lows: Array
    shares: Array  # 0 wherever there is no next one

    @property
    def highs(self) -> Array:
        result: Array = self.lows + (self.shares != 0)
        return result

    def window(self) -> Window:
        """The narrower of those that advance by the ratio of the lengths, or of the spans."""
        rows, count = np.arange(len(self.lows)), len(self.lows)
        found = []
        for above, below in ((self.length, count), (self.length - 1, max(count - 1, 1))):
            stride, divisor = (part // math.gcd(above, below) for part in (above, below))
            offset = int((self.lows * divisor + divisor - 1 - rows * stride).min())
            extent = int((self.highs - (rows * stride + offset) // divisor).max()) + 1
            found.append(Window(self.length, stride, offset, extent, divisor))
        return min(found, key=lambda window: window.extent)


class _Resize(Operator):
    """Inputs: the image, and the new height and width. Stored values are not rescaled."""

    options = {"align_corners": False, "half_pixel_centers": False}
    inputs = (2, 2)
    versions = {"int8": 2, "int16": 4}
    int8 = Int8Rule("same")

    def axis(self, use: OpUse, length: int, count: int) -> _Axis:
        raise NotImplementedError

    def kernel(self, image: TensorSpec, output: TensorSpec, down: _Axis, across: _Axis) -> Kernel:
        raise NotImplementedError

    def infer(self, use: OpUse) -> Sequence[Shape]:
        image, size = use.input(), integers(use, 1, "size", 2)
        require(image.rank == 4, f"its input must have 4 dimensions, not {image.rank}")
        require(image.size > 0 and min(size) > 0, "its input or its output is empty")
        return [(image.shape[0], *size, image.shape[3])]

    def lower(self, use: OpUse) -> Kernel:
        image, output = one_of_batch(use.input()), one_of_batch(use.output)
        require_one_type(image, output)
        sides = list(zip(image.shape[1:3], output.shape[1:3], strict=True))
        require(max(map(max, sides)) <= _LONGEST_SIDE, f"a side is over {_LONGEST_SIDE} pixels")
        if sides[0] == (1, 1):  # a single line is cut into its pixels
            sides.reverse()
        kernel = self.kernel(image, output, *(self.axis(use, *side) for side in sides))
        return each_batch(kernel, use.target, {image: use.input(), output: use.output})


def _spans(use: OpUse, length: int, count: int) -> tuple[int, int]:
    """The input's and the output's extents that are made to match."""
    return (length - 1, count - 1) if use.option("align_corners") and count > 1 else (length, count)


def _float_places(use: OpUse, length: int, count: int) -> Array:
    """Each output position on the input's axis, rounded as float32 arithmetic does."""
    above, below = np.array(_spans(use, length, count), np.float32)
    centre = np.float32(0.5 if use.option("half_pixel_centers") else 0)
    places: Array = (np.arange(count, dtype=np.float32) + centre) * (above / below)
    return places


def _params(down: _Axis, across: _Axis, depth: int) -> dict[str, object]:
    tables = {"rows": down.lows.astype(np.uint16), "columns": across.lows.astype(np.uint16)}
    return {**tables, "out_w": len(across.lows), "depth": depth}


@register("RESIZE_NEAREST_NEIGHBOR")
class ResizeNearest(_Resize):
    options_table = "ResizeNearestNeighborOptions"
    types = STORED_TYPES

    def axis(self, use: OpUse, length: int, count: int) -> _Axis:
        places = _float_places(use, length, count).astype(np.float64)
        nearest = np.floor(places + (0.5 if use.option("align_corners") else 0)).astype(np.int64)
        return _Axis(length, np.minimum(nearest, length - 1), np.zeros(count))

    def kernel(self, image: TensorSpec, output: TensorSpec, down: _Axis, across: _Axis) -> Kernel:
        depth, count = image.shape[3], len(down.lows)

        def compute(step: NumpyStep) -> None:
            rows = step.read(0)[down.lows[step.first : step.last] - step.span(0)[0]]
            step.write(1, rows.reshape(len(rows), -1, depth)[:, across.lows])

        params = _params(down, across, depth * image.dtype.itemsize)
        operands = (reads(image, down.window()), writes(output, Window(count)))
        return Kernel("mrt_resize_nearest", params, compute, operands, count)


@register("RESIZE_BILINEAR")
class ResizeBilinear(_Resize):
    """For int8, positions have 10 fraction bits, and the result rounds once, away from zero."""

    options_table = "ResizeBilinearOptions"
    types = ("int8", "float32")

    def axis(self, use: OpUse, length: int, count: int) -> _Axis:
        centred = bool(use.option("half_pixel_centers"))
        require(
            not (centred and use.option("align_corners")),
            "it sets both align_corners and half_pixel_centers",
        )
        if use.input().dtype == "float32":
            places = _float_places(use, length, count) - np.float32(centred / 2)
            lows, shares = np.divmod(np.clip(places, 0, length - 1), np.float32(1))
            return _Axis(length, lows.astype(np.int64), shares)
        above, below = _spans(use, length, count)
        step = (1024 * above + below // 2) // below
        fixed = np.arange(count) * step + centred * (step // 2 - 512)
        lows, shares = np.divmod(np.clip(fixed, 0, 1024 * (length - 1)), 1024)
        return _Axis(length, lows, shares.astype(np.int16))

    def kernel(self, image: TensorSpec, output: TensorSpec, down: _Axis, across: _Axis) -> Kernel:
        depth, count, floats = image.shape[3], len(down.lows), image.dtype.kind == "f"
        one = 1 if floats else 1024

        def compute(step: NumpyStep) -> None:
            pixels = step.read(0).reshape(-1, across.length, depth)
            pixels = pixels.astype(np.float32 if floats else np.int32)
            right = across.shares[:, None]
            lines = pixels[:, across.lows] * (one - right) + pixels[:, across.highs] * right
            rows, top = slice(step.first, step.last), step.span(0)[0]
            below = down.shares[rows, None, None]
            mixed = lines[down.lows[rows] - top] * (one - below)
            mixed += lines[down.highs[rows] - top] * below
            step.write(1, mixed if floats else (mixed + (1 << 19) - (mixed < 0)) >> 20)

        params = {
            "places": _params(down, across, depth),
            "row_shares": down.shares,
            "column_shares": across.shares,
        }
        operands = (reads(image, down.window()), writes(output, Window(count)))
        function = f"mrt_resize_bilinear_{suffix(image)}"
        return Kernel(function, params, compute, operands, count)
