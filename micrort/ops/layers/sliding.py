"""The geometry that a convolution's or a pool's options give."""

import math

from micrort.base import limits
from micrort.graph import Shape
from micrort.kernels.contract import require
from micrort.kernels.shared.geometry import Geometry
from micrort.ops.operator import OpUse

LONGEST_STRIDE = 32767  # TFLM keeps strides and dilations in 16 bits


def geometry_of(use: OpUse, filter_size: Shape, out_c: int, dilation: Shape = (1, 1)) -> Geometry:
    """From a node's options. Padding is "same", "valid" or ((top, bottom), (left, right))."""
    image = use.input(0)
    require(image.rank == 4, f"its input must have 4 dimensions, not {image.rank}")
    require(image.size > 0, "its input is empty")
    stride = (use.option("stride_h"), use.option("stride_w"))
    require(min(filter_size) > 0 and out_c > 0, "its filter is empty")
    require(
        all(0 < value <= LONGEST_STRIDE for value in (*stride, *dilation)),
        f"strides and dilations must be from 1 to {LONGEST_STRIDE}",
    )
    padding = use.option("padding")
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
    return Geometry._make(
        (*image.shape[1:], out_h, out_w, out_c, *filter_size, *stride, *dilation, top, left)
    )


def _slide(length: int, extent: int, stride: int, padding: object) -> tuple[int, int]:
    """Along one axis: the output's length, and the padding before the input."""
    require(extent < 1 << 24, f"its filter spans {extent:,} pixels, which is too many")
    if padding == "same":
        out = -(-length // stride)
        return out, max((out - 1) * stride + extent - length, 0) // 2
    require(
        padding == "valid" or isinstance(padding, tuple),
        f"its padding must be same or valid, not {padding}",
    )
    before, after = padding if isinstance(padding, tuple) else (0, 0)
    padded = before + length + after
    require(padded >= extent, f"its filter spans {extent} pixels, but its input has only {padded}")
    return (padded - extent) // stride + 1, before
