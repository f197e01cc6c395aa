"""FULLY_CONNECTED, which runs as a convolution with a 1x1 filter."""

from collections.abc import Sequence
from functools import partial

from micrort.graph import Shape
from micrort.ops.boxes import Box
from micrort.ops.convolution import Weighted, convolution, weights_in_tflm
from micrort.ops.dense_rows import dense_by_rows
from micrort.ops.geometry import Geometry
from micrort.ops.kernel import Kernel
from micrort.ops.live_weights import with_weights
from micrort.ops.operator import Int8Rule, Site, register, require
from micrort.ops.products import product
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel
from micrort.ops.weighted import FloatScaling, Scaling, scaling_of


@register("FULLY_CONNECTED")
class FullyConnected(Weighted):
    """Weights are [outputs, inputs]."""

    options_table = "FullyConnectedOptions"
    options = {
        "fused_activation_function": "none",
        "weights_format": "default",
        "keep_num_dims": False,
    }
    versions = {"int8": 4, "int16": 7}
    int8 = Int8Rule(weights=1, bias=2)
    tflm = TflmKernel(code=7, options=(5, 16), data=48, cmsis_code=22, cmsis_data=72)

    def infer(self, site: Site) -> Sequence[Shape]:
        data, weights = site.input(0), site.input(1)
        require(weights.rank == 2 and weights.size > 0, "its weights must be a matrix")
        units, depth = weights.shape
        keep = site.option("keep_num_dims")
        require(
            data.size > 0 and (data.shape[-1:] == (depth,) if keep else data.size % depth == 0),
            f"weights {list(weights.shape)} do not suit the input {list(data.shape)}",
        )
        return [(*data.shape[:-1], units) if keep else (data.size // depth, units)]

    def scaling(self, site: Site) -> Scaling | FloatScaling:
        return scaling_of(site, site.input(0), site.input(1), site.optional(2), dense=True)

    def lower(self, site: Site) -> Kernel:
        data, weights, output = site.input(0), site.input(1), site.output
        require(site.option("weights_format") == "default", "its weights are shuffled")
        scaling = self.scaling(site)
        if isinstance(scaling, Scaling) and weights.zero_point:
            return _asymmetric(site, scaling)
        if rows := site.options.get("input_rows"):  # set by a rewrite
            return dense_by_rows(data, output, site.constant(1, "weights"), scaling, rows)
        units, depth = weights.shape
        width = output.size // units // output.rows
        shape = Geometry(output.rows, width, depth, output.rows, width, units)
        return with_weights(site, partial(convolution, data, output, shape), scaling)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        data, weights, output = site.input(0), site.input(1), site.output
        units, depth = weights.shape
        per_channel = data.dtype != "float32" and step.stored[weights].scales > 1
        plain_int8 = data.dtype == "int8" and not weights.packed
        step.open(*site.inputs, output)
        weights_in_tflm(site, step)
        if per_channel:
            step.keep(WORD * units, WORD * units)
            step.require(
                plain_int8 or not (weights.packed or step.cmsis),
                "a scale for each channel needs int8 weights, and under CMSIS-NN int8 data",
            )
        elif data.dtype != "float32" and (bias := site.optional(2)):
            step.require(
                abs(data.scale * weights.scale - bias.scale) <= 0.02 * output.scale,
                "TFLM needs its bias's scale to be the input's times the weights'",
            )
        if not (step.cmsis and plain_int8):
            return
        if output.rank > 2 and depth % 4 == 0:  # as a convolution, which wants a scale a channel
            if not per_channel:
                step.scratch(2 * WORD * units)
        elif step.library == "helium":  # each filter's sum, which is kept if it cannot change
            fixed = all(step.stored[spec].filled for spec in site.inputs[1:] if spec)
            (step.keep if fixed else step.scratch)(WORD * units)


def _asymmetric(site: Site, scaling: Scaling) -> Kernel:
    """Weights have a zero point where the converter wrote a product of two activations."""
    data, weights, bias = site.input(0), site.input(1), site.optional(2)
    require(
        data.dtype == "int8" and (bias is None or bias.constant),
        "weights with a zero point need an int8 input and a constant bias",
    )
    require(len(scaling.shift) == 1, "weights with a zero point must have one scale")
    lines = site.output.shape[:-1] or (1,)
    return product(Box.of(data, (*lines, weights.shape[1])), Box.of(weights), site.output, scaling)
