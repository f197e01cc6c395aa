"""MEAN, SUM, the REDUCE operators, ARG_MAX and ARG_MIN."""

import math
from collections.abc import Sequence

import numpy as np

from micrort.graph import Array, Shape
from micrort.ops import fixed_point, reduction
from micrort.ops.arguments import axis_among, integers
from micrort.ops.elementwise import require_one_type
from micrort.ops.kernel import Kernel, suffix
from micrort.ops.operator import Int8Rule, Operator, Site, register, require
from micrort.ops.reduction import Reducer
from micrort.ops.requantize import Requantizer, affine
from micrort.ops.tflm_kernel import INT8_AND_FLOAT, WORD, Preparation, TflmKernel


class _Reduction(Operator):
    options_table = "ReducerOptions"
    options = {"keep_dims": False}
    inputs = (2, 2)

    def reducer(self, site: Site) -> Reducer:
        raise NotImplementedError

    def axes(self, site: Site) -> set[int]:
        given, rank = integers(site, 1, "axes"), site.input().rank
        return {axis_among(axis, rank) for axis in given if rank}

    def terms(self, site: Site) -> int:
        """How many elements go to each output."""
        return math.prod(site.input().shape[axis] for axis in self.axes(site))

    def infer(self, site: Site) -> Sequence[Shape]:
        axes, shape = self.axes(site), site.input().shape
        if "keep_dims" in self.options and site.option("keep_dims"):
            return [tuple(1 if axis in axes else length for axis, length in enumerate(shape))]
        return [tuple(length for axis, length in enumerate(shape) if axis not in axes)]

    def lower(self, site: Site) -> Kernel:
        require(site.input().size > 0, "its input is empty")
        return reduction.kernel_of(self.reducer(site), site.input(), self.axes(site), site.output)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        source, axes = site.input(0), site.input(1)
        step.open(*[source, axes, site.output] * 2)
        step.scratch(WORD * source.rank, WORD * axes.size)
        step.require(axes.dtype == "int32", f"TFLM takes int32 axes, not {axes.dtype}")


@register("SUM")
class Sum(_Reduction):
    types = ("int8", "int16", "float32")
    versions = {"int8": 2, "int16": 2}
    int8 = Int8Rule()
    tflm = TflmKernel(code=7, options=(1, 1), data=44)

    def divisor(self, site: Site) -> int:
        return 1

    def reducer(self, site: Site) -> Reducer:
        source, terms, divisor = site.input(), self.terms(site), self.divisor(site)
        require_one_type(source, site.output)
        if source.dtype.kind == "f":
            by = min(float(divisor), fixed_point.FLOAT_MAX)
            return Reducer(
                "mrt_sum_f32",
                {"divisor": by},
                lambda values: np.cumsum(values, axis=1)[:, -1],  # in order, as sum() is not
                "float32",
                lambda totals: totals / np.float32(by),
            )
        scale, zero = affine(source, "input")
        output = Requantizer.of(scale / affine(site.output, "output")[0], site.output)
        # The division is folded into the multiplier, which keeps as many bits as it can.
        bits = min(divisor.bit_length() - 1, 32, 31 + output.shift)
        output = output._replace(
            multiplier=(output.multiplier << bits) // divisor, shift=output.shift - bits
        )
        zero_sum = (zero * terms + 2**31) % 2**32 - 2**31
        short = source.dtype == "int8" and terms <= 256  # half the accumulator will do
        return Reducer(
            "mrt_short_sum_s8" if short else f"mrt_sum_{suffix(source)}",
            {"input_zero": zero_sum, "output": output},
            lambda values: values.sum(axis=1, dtype=np.int64),
            "int16" if short else "int32",
            lambda totals: output(totals - zero_sum),
        )

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        if site.input().dtype != "float32":
            step.scratch(WORD * site.output.size)
        super().prepare_tflm(site, step)


@register("MEAN")
class Mean(Sum):
    versions = {"int8": 2, "int16": 3}
    tflm = TflmKernel(code=7, options=(1, 1), data=44)

    def divisor(self, site: Site) -> int:
        return self.terms(site)


@register("REDUCE_MAX", "REDUCE_MIN")
class Extreme(_Reduction):
    types = ("int8", "int16", "float32")
    versions = {"int8": 2, "int16": 3}
    int8 = Int8Rule("same")
    tflm = TflmKernel(code=5, options=(1, 1), data=44, types=INT8_AND_FLOAT)

    def reducer(self, site: Site) -> Reducer:
        """A NaN is passed over."""
        source = site.input()
        require_one_type(source, site.output)
        floats, greatest = source.dtype.kind == "f", site.op == "REDUCE_MAX"
        require(
            floats or source.quantization == site.output.quantization,
            "its input and its output must have one scale and zero point",
        )
        limits = np.finfo(source.dtype) if floats else np.iinfo(source.dtype)
        pick, start = (np.maximum, limits.min) if greatest else (np.minimum, limits.max)
        return Reducer(
            f"mrt_{site.op.lower()}_{suffix(source)}",
            {},
            lambda values: pick.reduce(values, axis=1, initial=start, where=~np.isnan(values)),
            source.dtype.name,
        )


@register("REDUCE_ALL", "REDUCE_ANY")
class Quantifier(_Reduction):
    types = ("bool",)
    tflm = {"REDUCE_ALL": TflmKernel(code=4, options=(1, 1), data=44)}

    def reducer(self, site: Site) -> Reducer:
        require_one_type(site.input(), site.output)
        test = np.logical_and if site.op == "REDUCE_ALL" else np.logical_or
        return Reducer(f"mrt_{site.op.lower()}", {}, lambda values: test.reduce(values, 1), "bool")


class _Position(_Reduction):
    """The first index wins a tie, and a NaN wins only at index 0."""

    options = {"output_type": "int32"}  # the output tensor's own type is what counts
    types = ("int8", "uint8", "int16", "int32", "float16", "float32")
    versions = {"int8": 2}
    int8 = Int8Rule()
    greatest: bool

    def axes(self, site: Site) -> set[int]:
        return {axis_among(integers(site, 1, "axis", 1)[0], site.input().rank)}

    def reducer(self, site: Site) -> Reducer:
        index_type, length = site.output.dtype, self.terms(site)
        require(
            index_type.name in ("int32", "uint32", "int64"),
            f"its output must be int32, uint32 or int64, not {index_type}",
        )
        require(
            length - 1 <= np.iinfo(index_type).max,
            f"its axis of {length:,} elements is too long for an index of {index_type}",
        )
        params = {"greatest": self.greatest, "wide": index_type == "int64"}
        return Reducer(f"mrt_position_{suffix(site.input())}", params, self.find)

    def find(self, values: Array) -> Array:
        if values.dtype.kind == "f":
            # A later NaN becomes a tie with index 0; numpy lets one at index 0 win.
            values = np.where(np.isnan(values), values[:, :1], values)
        found: Array = values.argmax(axis=1) if self.greatest else values.argmin(axis=1)
        return found

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        for what, spec in (("gives its index", site.output), ("takes its axis", site.input(1))):
            step.require(spec.dtype == "int32", f"TFLM {what} as int32, not {spec.dtype}")


@register("ARG_MAX")
class ArgMax(_Position):
    options_table = "ArgMaxOptions"
    greatest = True
    tflm = TflmKernel(code=3, options=(1, 4), types=INT8_AND_FLOAT)


@register("ARG_MIN")
class ArgMin(_Position):
    options_table = "ArgMinOptions"
    greatest = False
    tflm = TflmKernel(code=3, options=(1, 4), types=INT8_AND_FLOAT)
