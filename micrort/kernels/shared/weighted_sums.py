"""The numpy references of convolutions.

Sums are taken in floats wide enough to be exact, so that BLAS does them. A streamed plan has
hundreds of small steps, so all that does not depend on the step is worked out beforehand.
"""

from collections.abc import Callable

import numpy as np

from micrort.graph import Array, TensorSpec
from micrort.kernels.numerics.scaling import FloatScaling, Scaling
from micrort.kernels.numpy_step import NumpyStep
from micrort.kernels.shared.geometry import Geometry

NumpyReference = Callable[[NumpyStep], None]
Finish = Callable[[NumpyStep, Array], None]


def convolution(
    image: TensorSpec, shape: Geometry, filters: Array, scaling: Scaling | FloatScaling
) -> NumpyReference:
    """For weights [out_c, filter_h, filter_w, in_c / groups]."""
    depth, length = filters.shape[3], filters[0].size
    groups, exact = shape.in_c // depth, exact_float_type(image, length)
    matrices = filters.reshape(groups, -1, length).transpose(0, 2, 1).astype(exact, order="C")
    matrix = matrices[0]
    patches = shape.patcher(exact, scaling.input_zero)
    finish = _finisher(image, scaling, filters.reshape(shape.out_c, length), shape.out_w)

    def pointwise(step: NumpyStep) -> None:
        finish(step, step.read(0).astype(exact).reshape(-1, length).dot(matrix))

    def dense(step: NumpyStep) -> None:
        # Windows that overlap in memory would keep the product from BLAS.
        windows = np.ascontiguousarray(patches(step, step.read(0)))
        finish(step, windows.reshape(-1, length).dot(matrix))

    def grouped(step: NumpyStep) -> None:
        windows = patches(step, step.read(0)).reshape(-1, length // depth, groups, depth)
        sums = windows.transpose(2, 0, 1, 3).reshape(groups, -1, length) @ matrices
        finish(step, sums.transpose(1, 0, 2))

    if groups > 1:
        return grouped
    return pointwise if shape == Geometry(*shape[:3], *shape[:2], shape.out_c) else dense


def depthwise(
    image: TensorSpec, shape: Geometry, taps: Array, scaling: Scaling | FloatScaling
) -> NumpyReference:
    """For weights [filter_h, filter_w, out_c]."""
    count, multiplier = shape.filter_h * shape.filter_w, shape.out_c // shape.in_c
    exact = exact_float_type(image, count)
    # Repeated along a row, so that numpy's innermost loop is a row and not a pixel.
    factors = np.tile(taps.astype(exact)[:, :, None, None], (shape.out_w, 1))
    ones = np.ones(count, exact)
    patches = shape.patcher(exact, scaling.input_zero)
    finish = _finisher(image, scaling, taps.reshape(count, shape.out_c).T, shape.out_w)

    def compute(step: NumpyStep) -> None:
        by_tap = patches(step, step.read(0)).transpose(2, 3, 0, 1, 4)
        if multiplier > 1:
            by_tap = by_tap.repeat(multiplier, axis=4)
        products = np.multiply(by_tap, factors, order="C")
        finish(step, ones.dot(products.reshape(count, -1)))

    return compute


def exact_float_type(data: TensorSpec, terms: int, centred: bool = False) -> type[np.floating]:
    """The narrowest float that sums `terms` products without rounding.

    Data that is `centred` has had its zero point taken off, which may double its size.
    """
    terms *= 1 + centred
    if data.dtype.kind == "f" or (data.dtype.itemsize == 1 and terms * 128 * 128 < 1 << 24):
        return np.float32
    return np.float64


def _finisher(
    image: TensorSpec, scaling: Scaling | FloatScaling, filters: Array, width: int
) -> Finish:
    """From sums over stored values, in rows of `width` pixels, to the step's output."""
    channels = len(filters)
    if isinstance(scaling, FloatScaling):
        return lambda step, sums: step.write(1, scaling.finish(sums.reshape(-1, channels)))
    zero_sums = scaling.input_zero * filters.sum(axis=1, dtype=np.int64)
    if image.dtype == np.int8:
        bias = np.zeros(channels, np.int64) + (0 if scaling.bias is None else scaling.bias)
        largest = np.abs(bias) + 255 * np.abs(filters, dtype=np.int16).sum(axis=1, dtype=np.int64)
        if (largest < 2**31 >> np.maximum(scaling.shift, 0, dtype=np.int64)).all():
            return _folded_finisher(scaling, bias - zero_sums, width)

    def finish(step: NumpyStep, sums: Array) -> None:
        step.write(1, scaling.finish(sums.reshape(-1, channels).astype(np.int64) - zero_sums))

    return finish


def _folded_finisher(scaling: Scaling, bias: Array, width: int) -> Finish:
    """`Scaling.finish` in fewer operations, for int8 sums that cannot overflow.

    With a right shift s of 1 or more, the two roundings of x give exactly
    (x * multiplier + 2**30 + 2**(30 + s) - (2**31 if x < 0 else 0)) >> 31 + s.
    """

    def along_row(values: Array) -> Array:
        return np.tile(np.broadcast_to(values, len(bias)).astype(np.int64), (1, width))

    shift = along_row(scaling.shift)
    right = np.maximum(-shift, 0)
    multiplier = along_row(scaling.multiplier) << np.maximum(shift, 0)
    nudge = 2**30 + (1 << right >> 1 << 31)
    offset = along_row(bias) * multiplier + nudge
    if_negative, bits = np.where(right > 0, np.int64(2**31), 0), 31 + right
    below_zero = scaling.output_zero - scaling.low  # steps; none after a ReLU
    length = shift.size
    outputs = np.arange(scaling.low, scaling.high + 1).astype(np.int8)

    def finish(step: NumpyStep, sums: Array) -> None:
        values = sums.astype(np.int64).reshape(-1, length)
        values *= multiplier
        values += offset
        if below_zero:
            values -= (values < nudge) * if_negative
        values >>= bits
        if below_zero:
            values += below_zero
        step.look_up(1, outputs, values)

    return finish
