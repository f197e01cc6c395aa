"""ADD_N and CUMSUM.

TFLM starts their int8 sums from a stored 0, not a real one, so an input's zero point shifts every
result. The kernels do the same, and so neither operator has a rule for the quantizer.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from micrort.graph import Array, Shape
from micrort.ops.arguments import axis_among, integers
from micrort.ops.elementwise import Elementwise, Formula, all_inputs, require_one_type
from micrort.ops.kernel import Kernel, reads, suffix, writes
from micrort.ops.operator import Operator, Site, register, require
from micrort.ops.reduction import Rows
from micrort.ops.requantize import Requantizer, affine, centred
from micrort.ops.step import Step, Window
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel

_BITS = 19  # by which a sum is widened before it is scaled: MRT_SUM_BITS


class _Quantized(NamedTuple):
    """C's mrt_requantize_params."""

    input_zero: int
    output: Requantizer

    def finish(self, sums: Array) -> Array:
        return self.output((sums - self.input_zero) << _BITS)


def _quantized(site: Site) -> _Quantized:
    scale, zero = affine(site.input(), "input")
    real = scale / 2**_BITS / affine(site.output, "output")[0]
    return _Quantized(zero, Requantizer.of(real, site.output, most_shift=0))


@register("ADD_N")
class AddN(Elementwise):
    inputs = (2, None)
    types = ("int8", "float32")
    tflm = TflmKernel(code=3)

    def infer(self, site: Site) -> Sequence[Shape]:
        require(len({spec.shape for spec in all_inputs(site)}) == 1, "its inputs differ in shape")
        return [site.input().shape]

    def formula(self, site: Site) -> Formula:
        inputs = all_inputs(site)
        require_one_type(*inputs, site.output)
        if site.output.dtype.kind == "f":
            return Formula(lambda *xs: reduce(np.add, xs), "mrt_add_n_f32", {"count": len(inputs)})
        require(len({spec.quantization for spec in inputs}) == 1, "its inputs differ in scale")
        scaling = _quantized(site)
        return Formula(
            lambda *xs: scaling.finish(
                reduce(np.add, (centred(x, scaling.input_zero) for x in xs))
            ),
            "mrt_add_n_s8",
            {"count": len(inputs), "scaling": scaling},
        )

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        if site.output.dtype == "int8":
            step.keep(40)
        step.scratch(WORD * len(site.inputs))
        step.require(len(site.inputs) > 1, "TFLM needs two inputs or more")


@register("CUMSUM")
class CumulativeSum(Operator):
    options_table = "CumsumOptions"
    options = {"exclusive": False, "reverse": False}
    inputs = (2, 2)
    types = ("int8", "float32")
    tflm = TflmKernel(code=4, options=(2, 2), method="AddCumSum")

    def lower(self, site: Site) -> Kernel:
        source, output = site.input(), site.output
        require_one_type(source, output)
        require(source.size > 0, "its input is empty")
        axis = axis_among(integers(site, 1, "axis", 1)[0], source.rank)
        rows = Rows.of(source, [axis]).count
        length = source.shape[axis]
        inner = math.prod(source.shape[axis + 1 :]) if length > 1 else 1
        exclusive, reverse = bool(site.option("exclusive")), bool(site.option("reverse"))
        scaling = None if source.dtype.kind == "f" else _quantized(site)
        direction = -1 if reverse else 1

        def compute(step: Step) -> None:
            x = step.read(0).reshape(-1, length, inner)[:, ::direction]
            sums = np.cumsum(centred(x, scaling.input_zero) if scaling else x, axis=1)
            if exclusive:
                sums = np.concatenate([np.zeros_like(sums[:, :1]), sums[:, :-1]], axis=1)
            step.write(1, (scaling.finish(sums) if scaling else sums)[:, ::direction])

        walk = {
            "blocks": source.size // (rows * length * inner),
            "length": length,
            "inner": inner,
            "exclusive": exclusive,
            "reverse": reverse,
        }
        return Kernel(
            f"mrt_cumsum_{suffix(source)}",
            {"walk": walk, "scaling": scaling} if scaling else {"walk": walk},
            compute,
            (reads(source, Window(rows), elementwise=True), writes(output, Window(rows))),
            rows,
        )

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        if site.output.dtype == "int8":
            step.keep(36)
