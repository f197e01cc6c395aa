"""The rectifiers and their smooth relatives. Their int8 forms become tables, PRELU's apart."""

import math
from collections.abc import Callable

import numpy as np

from micrort.graph import Array
from micrort.kernels.contract import require, suffix
from micrort.kernels.numerics import fixed_point
from micrort.kernels.numerics.requantize import (
    Requantizer,
    affine,
    centred,
    checked_multiplier,
    factor,
)
from micrort.ops.elementwise.base import Binary, Formula, Unary, require_one_type
from micrort.ops.elementwise.quantize import requantization
from micrort.ops.elementwise.tables import by_table
from micrort.ops.operator import Int8Rule, OpUse, register

_ALL_TYPES = ("int8", "int16", "float32")
_BOUNDS = {
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}


@register("RELU_N1_TO_1", "RELU_0_TO_1")
class Clamp(Unary):
    types = _ALL_TYPES

    def floating(self, use: OpUse) -> Formula:
        low, high = _BOUNDS[use.op]
        if high == math.inf:
            return Formula(lambda x: np.maximum(x, np.float32(0)), "mrt_relu_f32")
        return Formula(lambda x: np.clip(x, low, high), "mrt_limit_f32", {"low": low, "high": high})

    def quantized(self, use: OpUse) -> Formula:
        scale, zero = affine(use.input(), "input")
        output = Requantizer.of(scale / affine(use.output, "output")[0], use.output)
        low, high = use.output.quantize(_BOUNDS[use.op]).tolist()
        return requantization(use, zero, output._replace(low=low, high=high))


@register("RELU")
class Relu(Clamp):
    versions = {"int8": 2, "int16": 3}
    int8 = Int8Rule()


@register("RELU6")
class Relu6(Relu):
    int8 = Int8Rule("same")  # TFLM does not rescale


@register("LEAKY_RELU")
class LeakyRelu(Unary):
    options_table = "LeakyReluOptions"
    options = {"alpha": 0.0}
    types = _ALL_TYPES
    versions = {"int16": 2}
    int8 = Int8Rule()

    def slope(self, use: OpUse) -> float:
        alpha = float(use.option("alpha"))
        require(
            abs(alpha) <= fixed_point.FLOAT_MAX, f"its alpha must be a finite float32, not {alpha}"
        )
        return float(np.float32(alpha))

    def floating(self, use: OpUse) -> Formula:
        alpha = self.slope(use)
        return Formula(
            lambda x: np.where(x > 0, x, x * np.float32(alpha)),
            "mrt_leaky_relu_f32",
            {"alpha": alpha},
        )

    def quantized(self, use: OpUse) -> Formula:
        scale, zero = affine(use.input(), "input")
        output_scale, alpha = affine(use.output, "output")[0], self.slope(use)
        output = Requantizer.of(scale / output_scale, use.output)
        multiplier, shift = checked_multiplier(scale * abs(alpha) / output_scale)
        sign = -1 if alpha < 0 else 1  # applied after the rounding

        def compute(values: Array) -> Array:
            x = centred(values, zero)
            below = sign * fixed_point.rescale(x, multiplier, shift) + output.zero
            return np.where(x >= 0, output(x), output.clamp(below.astype(np.int32)))

        slope = {"multiplier": multiplier, "shift": shift, "sign": sign}
        return Formula(
            compute, "mrt_leaky_relu_s16", {"input_zero": zero, "output": output, **slope}
        )


@register("PRELU")
class Prelu(Binary):
    types = _ALL_TYPES
    int8 = Int8Rule()

    def formula(self, use: OpUse) -> Formula:
        source, slopes = use.input(0), use.input(1)
        require_one_type(source, use.output)
        wanted = "float32" if source.dtype.kind == "f" else "int8"
        require(slopes.dtype == wanted, f"its alpha must be {wanted}, not {slopes.dtype}")
        function = f"mrt_prelu_{suffix(source)}"
        if source.dtype.kind == "f":
            return Formula(lambda x, alpha: np.where(x >= 0, x, x * alpha), function)

        scale, zero = affine(source, "input")
        alpha_scale, alpha_zero = factor(slopes, "alpha")
        output_scale, _ = affine(use.output, "output")
        above = Requantizer.of(scale / output_scale, use.output)
        below = Requantizer.of(scale * alpha_scale / output_scale, use.output)
        if use.options.get("wrap"):  # no option of a model file, but a post-op's policy
            above, below = above.wrapping(), below.wrapping()

        def compute(values: Array, alpha: Array) -> Array:
            x = centred(values, zero)
            return np.where(x >= 0, above(x), below(x * centred(alpha, alpha_zero)))

        params = {"input_zero": zero, "alpha_zero": alpha_zero, "above": above, "below": below}
        return Formula(compute, function, params)


@register("HARD_SWISH")
class HardSwish(Unary):
    types = ("int8", "float32")
    int8 = Int8Rule()

    def real(self, x: Array) -> Array:
        result: Array = x * np.clip(x + 3, 0, 6) / 6
        return result

    def quantized(self, use: OpUse) -> Formula:
        """TFLM's 16-bit arithmetic: the input times a gate from 0 to 1."""
        scale, zero = affine(use.input(), "input")
        output_scale, output_zero = affine(use.output, "output")
        fine_scale = scale / 128
        to_output, output_shift = _short_multiplier(fine_scale / output_scale, 0)
        to_gate, gate_shift = _short_multiplier(fine_scale / (3 / 32768), 30)

        def compute(values: Array) -> Array:
            x = centred(values, zero) << 7
            if gate_shift > 0:
                gate = _saturate16(to_gate(_saturate16(x << (gate_shift - 1))) << 1)
            else:
                gate = _short_shift(to_gate(x), -gate_shift)
            product = ((gate + 32768) >> 1) * to_output(x)
            result = _short_shift(np.sign(product) * (np.abs(product) >> 15), -output_shift)
            return np.clip((result + output_zero).astype(np.int16), -128, 127)

        return Formula(compute)


def _short_multiplier(real: float, most_shift: int) -> tuple[Callable[[Array], Array], int]:
    """Multiplication by a real's top 16 bits, and the shift that remains to be done."""
    multiplier, shift = checked_multiplier(real, most_shift)
    short = min((multiplier + 32768) >> 16, 32767)
    return lambda x: (x * short + 16384) >> 15, shift


def _saturate16(values: Array) -> Array:
    return np.clip(values, -32768, 32767)


def _short_shift(values: Array, shift: int) -> Array:
    """A rounding shift of int16 values. From 16 bits on, TFLM's mask overflows and leaves 1."""
    return fixed_point.rounding_shift(values, shift) if shift < 16 else (values >> 15) | 1


@register("ELU")
class Elu(Unary):
    types = ("int8", "float32")
    int8 = Int8Rule()

    def real(self, x: Array) -> Array:
        return np.where(x < 0, np.expm1(x), x)

    def quantized(self, use: OpUse) -> Formula:
        def curve(x: Array) -> Array:
            return np.where(x < 0, np.exp(x).astype(np.float32) - np.float32(1), x)

        return by_table(use, curve)


@register("GELU")
class Gelu(Unary):
    options_table = "GeluOptions"
    options = {"approximate": False}
    types = _ALL_TYPES
    versions = {"int8": 2, "int16": 3}
    int8 = Int8Rule()

    def quantized(self, use: OpUse) -> Formula:
        return by_table(use, self.floating(use).compute)

    def floating(self, use: OpUse) -> Formula:
        if use.option("approximate"):
            gain = math.sqrt(2 / math.pi)
            return Formula(
                lambda x: x / 2 * (1 + np.tanh(gain * (x + 0.044715 * x**3))), "mrt_gelu_tanh_f32"
            )
        erfc = np.vectorize(math.erfc, otypes=[np.float32])
        return Formula(lambda x: x / 2 * erfc(-x / math.sqrt(2)), "mrt_gelu_f32")
