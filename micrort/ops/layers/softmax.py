"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from micrort.graph import Array, Quantization
from micrort.kernels.contract import Kernel, reads, require, writes
from micrort.kernels.numerics import exp_log as functions
from micrort.kernels.numerics.fixed_point import (
    high_mul,
    quantize_multiplier,
    rescale,
    rounding_shift,
    scale_of,
    wrap32,
)
from micrort.kernels.numpy_step import NumpyStep, Window
from micrort.ops.operator import Int8Rule, Operator, OpUse, register

_WORTH_A_TABLE = 256  # elements; the table of exponentials takes 1 KiB of flash
_LONGEST_INT16_LINE = 65536  # its sum still fits 31 bits


@register("SOFTMAX")
class Softmax(Operator):
    options_table = "SoftmaxOptions"
    options = {"beta": 1.0}
    types = ("int8", "int16", "float32")
    versions = {"int8": 2, "int16": 3}
    int8 = Int8Rule(Quantization(1 / 256, -128))

    def lower(self, use: OpUse) -> Kernel:
        beta = float(np.float32(use.option("beta")))
        require(math.isfinite(beta), f"its beta must be finite, not {beta}")
        if use.input().dtype == "int8":
            return _softmax_int8(use, beta)
        if use.input().dtype == "int16":
            return _softmax_int16(use, beta)

        def shares(gaps: Array) -> Array:
            terms: Array = np.exp(gaps * np.float32(beta))
            terms /= terms.sum(axis=1, keepdims=True)
            return terms

        _require_output(use, "float32")
        return _by_lines(use, "mrt_softmax_f32", {"beta": beta}, shares)


@register("LOG_SOFTMAX")
class LogSoftmax(Operator):
    options_table = "LogSoftmaxOptions"
    types = ("int8", "float32")
    versions = {"int8": 2}
    int8 = Int8Rule(Quantization(1 / 16, 127))

    def lower(self, use: OpUse) -> Kernel:
        if use.input().dtype == "int8":
            return _log_softmax_int8(use)
        _require_output(use, "float32")
        return _by_lines(
            use,
            "mrt_log_softmax_f32",
            {"beta": 1.0},
            lambda gaps: gaps - np.log(np.exp(gaps).sum(axis=1, keepdims=True)),
        )


class _Gaps(NamedTuple):
    """How an int8 value's distance below its line's peak becomes an exponent in Q5."""

    multiplier: int
    shift: int
    radius: int  # greater distances count for nothing

    def in_q5(self, gaps: Array) -> Array:
        return high_mul(wrap32(gaps << self.shift), self.multiplier)

    def exponentials(self) -> Array:
        """In Q0, by distance."""
        distances = np.arange(256, dtype=np.int64)
        terms = functions.exp_negative(self.in_q5(-distances), 5)
        return np.where(distances > self.radius, 0, terms)


def _gaps_of(use: OpUse, beta: float) -> _Gaps:
    real = min(beta * scale_of(use.input(), "input") * 2**26, 2**31 - 1)
    require(real > 1, "its input's scale times its beta must be over 2^-26")
    multiplier, shift = quantize_multiplier(real)
    return _Gaps(multiplier, shift, (31 << 26) >> shift)


def _sum_in_q12(terms: Array, limit: int) -> Array:
    total: Array = np.minimum(((terms + 2048) >> 12).sum(axis=1, keepdims=True), limit)
    return total


def _softmax_int8(use: OpUse, beta: float) -> Kernel:
    """TFLM aborts once a line's exponentials sum to 512; the shares then round to 0, as here."""
    bits = 16 if use.output.dtype == "int16" else 8
    half = 1 << (bits - 1)
    _require_output(use, f"int{bits}", 1 << bits, -half)
    scaling = _gaps_of(use, beta)
    table = cache(scaling.exponentials)

    def shares(gaps: Array) -> Array:
        terms = table()[-gaps]
        total = _sum_in_q12(terms, (1 << 32) - 1)
        zeros = functions.leading_zeros(total)
        reciprocal = functions.one_over_one_plus((total << zeros) & functions.ONE)
        steps = rounding_shift(high_mul(terms, reciprocal), 43 - zeros - bits)
        result: Array = np.minimum(steps - half, half - 1)
        return result

    params = {**scaling._asdict(), "output_bits": bits, "table": None}
    if use.output.size < _WORTH_A_TABLE:
        return _by_lines(use, "mrt_softmax_s8", params, shares)
    params["table"] = table().astype(np.int32)
    return _by_lines(use, "mrt_softmax_by_table", params, shares)


def _log_softmax_int8(use: OpUse) -> Kernel:
    _require_output(use, "int8", 16, 127)
    scaling = _gaps_of(use, 1.0)
    table = cache(scaling.exponentials)
    multiplier, shift = quantize_multiplier((1 << (31 - scaling.shift)) / scaling.multiplier)

    def log_shares(gaps: Array) -> Array:
        log_sum = functions.log_of_sum(_sum_in_q12(table()[-gaps], functions.ONE))
        cut = np.maximum(rescale(log_sum - (1 << 31), multiplier, shift), -scaling.radius - 1)
        steps = rounding_shift(wrap32(scaling.in_q5(gaps) - log_sum), 22) + 127
        return np.where(gaps > cut, np.clip(steps, -128, 127), -128)

    params = {**scaling._asdict(), "back_multiplier": multiplier, "back_shift": shift}
    return _by_lines(use, "mrt_log_softmax_s8", params, log_shares)


@cache
def _int16_tables() -> tuple[Array, Array]:
    """e ** x from -10 to 0, and 1 / (1 + x) from 0 to 1."""
    table = functions.interpolation_table
    return (
        table(lambda x: np.exp(x.astype(np.float64)), 10 / 65535, 32767, 2 / 65535),
        table(lambda x: 1 / (1 + x), 1 / 65535, -32768, 2 / 65535),
    )


def _softmax_int16(use: OpUse, beta: float) -> Kernel:
    data = use.input()
    _require_output(use, "int16", 32768, 0)
    require(data.zero_point == 0, "its int16 input's zero point must be 0")
    require(data.shape[-1:] <= (_LONGEST_INT16_LINE,), f"it has over {_LONGEST_INT16_LINE} classes")
    multiplier, shift = quantize_multiplier(scale_of(data, "input") * beta / (10 / 65535))
    require(multiplier >= 0, "its beta is negative")
    exp_table, reciprocal_table = _int16_tables()

    def shares(gaps: Array) -> Array:
        exponents = np.clip(rescale(gaps, multiplier, shift), -65535, 0) + 32767
        terms = functions.interpolate(exponents, exp_table)
        total = terms.sum(axis=1, keepdims=True)
        zeros = functions.leading_zeros(total)
        excess = (((total << (zeros - 1)) + (1 << 13)) >> 14) - 98304
        reciprocal = functions.interpolate(np.minimum(excess, 32767), reciprocal_table)
        return np.minimum(rounding_shift(terms * reciprocal, 31 - zeros), 32767)

    params = {
        "multiplier": multiplier,
        "shift": shift,
        "exp_table": exp_table,
        "reciprocal_table": reciprocal_table,
    }
    return _by_lines(use, "mrt_softmax_s16", params, shares)


def _require_output(use: OpUse, dtype: str, steps: int = 0, zero_point: int = 0) -> None:
    """`steps` is one over the scale that the output must have."""
    output = use.output
    require(output.dtype == dtype, f"its output must be {dtype}, not {output.dtype}")
    require(
        not steps or (abs(output.scale * steps - 1) <= 1e-3 and output.zero_point == zero_point),
        f"its output must have the scale 1/{steps} and the zero point {zero_point}",
    )


def _by_lines(
    use: OpUse, function: str, params: Mapping[str, Any], finish: Callable[[Array], Array]
) -> Kernel:
    """`finish` is given [lines, depth] values, each less its line's largest."""
    data, output = use.input(), use.output
    require(data.rank > 0 and data.size > 0, f"its input {data} has no classes")
    depth, rows = data.shape[-1], Window(data.rows)
    wide = np.float32 if data.dtype.kind == "f" else np.int64

    def compute(step: NumpyStep) -> None:
        lines = step.read(0).reshape(-1, depth).astype(wide)
        step.write(1, finish(lines - lines.max(axis=1, keepdims=True)))

    return Kernel(
        function,
        {"lines": data.size // data.rows // depth, "depth": depth, **params},
        compute,
        (reads(data, rows, elementwise=data.dtype == output.dtype), writes(output, rows)),
        data.rows,
    )
