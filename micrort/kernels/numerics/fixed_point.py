"""TFLM's integer arithmetic. The C forms are in ports/portable/include/mrt_fixed.h."""

import math

import numpy as np
from numpy.typing import ArrayLike

from micrort.graph import Array, TensorSpec
from micrort.kernels.contract import Unsupported, require

FLOAT_MAX = float(np.finfo(np.float32).max)
_ACTIVATIONS = {
    "none": (-math.inf, math.inf),
    "relu": (0.0, math.inf),
    "relu6": (0.0, 6.0),
    "relu_n1_to_1": (-1.0, 1.0),
}


def quantize_multipliers(reals: ArrayLike) -> tuple[Array, Array]:
    """Each real as multiplier * 2 ** (shift - 31), the multiplier 0 or from 2 ** 30 up in size."""
    values = np.asarray(reals, np.float64)
    require(np.isfinite(values).all(), "its scales give a multiplier that is not finite")
    fraction, shift = np.frexp(values)
    multiplier = np.trunc(fraction * 2**31 + np.copysign(0.5, fraction)).astype(np.int64)
    carry = multiplier == 2**31
    multiplier, shift = np.where(carry, 2**30, multiplier), shift + carry
    require((shift <= 31).all(), "its scales give a multiplier of 2^31 or more")
    vanishes = shift < -31
    return np.where(vanishes, 0, multiplier), np.where(vanishes, 0, shift).astype(np.int64)


def quantize_multiplier(real: float) -> tuple[int, int]:
    multiplier, shift = quantize_multipliers(real)
    return int(multiplier), int(shift)


def wrap32(values: Array) -> Array:
    """What 32-bit arithmetic leaves of int64 values."""
    return values.astype(np.int32).astype(np.int64)


def high_mul(a: Array, b: Array | int) -> Array:
    """The high word of 2ab, ties upwards. Not for a and b both -2 ** 31."""
    result: Array = (a.astype(np.int64, copy=False) * b + (1 << 30)) >> 31
    return result


def rounding_shift(values: Array, shift: Array | int) -> Array:
    """Divide by 2 ** shift, ties away from zero."""
    half = (np.int64(1) << shift) >> 1
    result: Array = (values + half - ((values < 0) & (half > 0))) >> shift
    return result


def rescale(values: Array, multiplier: Array | int, shift: Array | int) -> Array:
    """Scale 32-bit values by a quantized multiplier. It rounds twice, as TFLM does."""
    left = np.maximum(shift, 0)
    scaled = wrap32(values.astype(np.int64, copy=False) << left)
    return rounding_shift(high_mul(scaled, multiplier), left - shift)


def rescale_wide(values: Array, multiplier: Array | int, shift: Array | int) -> Array:
    """Scale 48-bit sums by the multiplier's top 16 bits, rounding once. The shift is below 8."""
    reduced = np.minimum((np.int64(1 << 15) + multiplier) >> 16, 0x7FFF)
    return wrap32((values * reduced + (np.int64(1) << (14 - shift))) >> (15 - shift))


def scale_of(spec: TensorSpec, what: str) -> float:
    """The scale of a tensor that must have exactly one."""
    quantization = spec.quantization
    require(quantization and spec.scale > 0, f"its {what} is {spec.dtype} with no scale")
    require(
        quantization and not quantization.per_channel,
        f"its {what} must have one scale, not one for each channel",
    )
    return spec.scale


def activation_bounds(function: str) -> tuple[float, float]:
    """The real range that a fused activation clamps to."""
    if function not in _ACTIVATIONS:
        raise Unsupported(f"the fused activation {function} is not supported")
    return _ACTIVATIONS[function]


def float_range(function: str) -> tuple[float, float]:
    low, high = activation_bounds(function)
    return max(low, -FLOAT_MAX), min(high, FLOAT_MAX)


def integer_range(function: str, output: TensorSpec) -> tuple[int, int]:
    """A fused activation's range in the output's stored values."""
    low, high = activation_bounds(function)
    if output.quantization is None:
        limits = np.iinfo(output.dtype)
        return int(max(low, limits.min)), int(min(high, limits.max))
    stored_low, stored_high = output.quantize([low, high])
    return int(stored_low), int(stored_high)
