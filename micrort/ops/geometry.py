"""How a filter slides over an image, for convolutions and pools."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from threading import get_ident
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from micrort import limits
from micrort.graph import Array, Shape, TensorSpec
from micrort.ops.operator import Site, require
from micrort.ops.step import Step, Window

LONGEST_STRIDE = 32767  # TFLM keeps strides and dilations in 16 bits

# Making a small padded image takes longer than filling it, so each layer keeps a few.
_KEPT_FRAMES, _KEPT_FRAME_BYTES = 16, 1 << 15


class Geometry(NamedTuple):
    """C's mrt_geometry, with the input's and output's rows as "h"."""

    in_h: int
    in_w: int
    in_c: int
    out_h: int
    out_w: int
    out_c: int
    filter_h: int = 1
    filter_w: int = 1
    stride_h: int = 1
    stride_w: int = 1
    dilation_h: int = 1
    dilation_w: int = 1
    pad_top: int = 0
    pad_left: int = 0

    @classmethod
    def of(cls, site: Site, filter_size: Shape, out_c: int, dilation: Shape = (1, 1)) -> Geometry:
        """From a node's options. Padding is "same", "valid" or ((top, bottom), (left, right))."""
        image = site.input(0)
        require(image.rank == 4, f"its input must have 4 dimensions, not {image.rank}")
        require(image.size > 0, "its input is empty")
        stride = (site.option("stride_h"), site.option("stride_w"))
        require(min(filter_size) > 0 and out_c > 0, "its filter is empty")
        require(
            all(0 < value <= LONGEST_STRIDE for value in (*stride, *dilation)),
            f"strides and dilations must be from 1 to {LONGEST_STRIDE}",
        )
        padding = site.option("padding")
        paddings = padding if isinstance(padding, tuple) else (padding, padding)
        (out_h, top), (out_w, left) = (
            _slide(length, (size - 1) * gap + 1, step, pad)
            for length, size, gap, step, pad in zip(
                image.shape[1:3], filter_size, dilation, stride, paddings, strict=True
            )
        )
        if padding == "same":  # the numpy kernels store it
            spans = (n + 2 * pad for n, pad in zip(image.shape[1:3], (top, left), strict=True))
            padded = math.prod(spans) * image.shape[3]
            require(
                padded <= 4 * image.size + limits.PADDING_ELEMENTS,
                f"its filter reaches so far that the padded input has {padded:,} values",
            )
        return cls._make(
            (*image.shape[1:], out_h, out_w, out_c, *filter_size, *stride, *dilation, top, left)
        )

    def along_rows(self) -> Geometry:
        """A one-dimensional filter over an image of one row, turned to slide down its pixels.

        Neither the tensors' bytes nor the weights' change order.
        """
        if (self.in_h, self.out_h, self.filter_h, self.pad_top) != (1, 1, 1, 0):
            return self
        return Geometry(
            self.in_w,
            1,
            self.in_c,
            self.out_w,
            1,
            self.out_c,
            filter_h=self.filter_w,
            stride_h=self.stride_w,
            dilation_h=self.dilation_w,
            pad_top=self.pad_left,
        )

    @property
    def window(self) -> Window:
        """The input rows under each output row."""
        extent = (self.filter_h - 1) * self.dilation_h + 1
        return Window(self.in_h, self.stride_h, -self.pad_top, extent)

    @property
    def padding(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The padding that the filter reaches: ((top, bottom), (left, right))."""
        height = (self.out_h - 1) * self.stride_h + self.window.extent
        width = (self.out_w - 1) * self.stride_w + (self.filter_w - 1) * self.dilation_w + 1
        return (
            (self.pad_top, max(height - self.pad_top - self.in_h, 0)),
            (self.pad_left, max(width - self.pad_left - self.in_w, 0)),
        )

    def patcher(self, dtype: DTypeLike, fill: float = 0) -> Callable[[Step, Array], Array]:
        """A function from a step and its input rows to the values under each of its outputs.

        They are [rows, out_w, filter_h, filter_w, in_c] of `dtype`, with `fill` as padding, and
        hold until the thread's next call.
        """
        (top, _), (left, right) = self.padding
        stride, extent, size = self.stride_h, self.window.extent, np.dtype(dtype).itemsize
        start, stop = left * self.in_c, (left + self.in_w) * self.in_c
        length = stop + right * self.in_c
        pixel, row = self.in_c * size, length * size
        shape = (self.out_w, self.filter_h, self.filter_w, self.in_c)
        steps = (row * stride, pixel * self.stride_w)
        strides = (*steps, row * self.dilation_h, pixel * self.dilation_w, size)

        kept: dict[tuple[int, int, int, int], tuple[Array, Array]] = {}

        def frame(thread: int, count: int, above: int, inside: int) -> tuple[Array, Array]:
            """Padded rows: the part that the input fills, and the windows on all of it."""
            image = np.full(((count - 1) * stride + extent, length), fill, dtype)
            windows = np.ndarray((count, *shape), dtype, image, 0, strides)
            views = image[above : above + inside, start:stop], windows
            if image.nbytes <= _KEPT_FRAME_BYTES and len(kept) < _KEPT_FRAMES:
                kept[thread, count, above, inside] = views
            return views

        def patches(step: Step, rows: Array) -> Array:
            above = top - step.first * stride
            key = get_ident(), step.last - step.first, above if above > 0 else 0, len(rows)
            inner, windows = kept.get(key) or frame(*key)
            inner[...] = rows
            return windows

        return patches


def _slide(length: int, extent: int, stride: int, padding: object) -> tuple[int, int]:
    """Along one axis: the output's length, and the padding before the input."""
    require(extent < 1 << 24, f"its filter spans {extent} pixels")
    if padding == "same":
        out = -(-length // stride)
        return out, max((out - 1) * stride + extent - length, 0) // 2
    require(padding == "valid" or isinstance(padding, tuple), f"unknown padding {padding}")
    before, after = padding if isinstance(padding, tuple) else (0, 0)
    padded = before + length + after
    require(padded >= extent, f"its filter spans {extent} pixels of an input of {padded}")
    return (padded - extent) // stride + 1, before


def one_of_batch(spec: TensorSpec) -> TensorSpec:
    return replace(spec, shape=(1, *spec.shape[1:]))
