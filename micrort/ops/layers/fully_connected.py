"""FULLY_CONNECTED, which runs as a convolution with a 1x1 filter."""

from collections.abc import Sequence
from functools import partial

from micrort.graph import Shape
from micrort.kernels.combine.dense_pieces import dense_in_pieces
from micrort.kernels.contract import Kernel, require
from micrort.kernels.numerics.scaling import FloatScaling, Scaling
from micrort.kernels.shared.boxes import Box
from micrort.kernels.shared.convolution import convolution
from micrort.kernels.shared.dense_rows import dense_by_rows
from micrort.kernels.shared.geometry import Geometry
from micrort.kernels.shared.live_weights import with_weights
from micrort.kernels.shared.matrix import product
from micrort.ops.layers.base import Weighted, scaling_of
from micrort.ops.operator import Int8Rule, OpUse, register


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

    def infer(self, use: OpUse) -> Sequence[Shape]:
        data, weights = use.input(0), use.input(1)
        require(weights.rank == 2 and weights.size > 0, "its weights must be a matrix")
        units, depth = weights.shape
        keep = use.option("keep_num_dims")
        require(
            data.size > 0 and (data.shape[-1:] == (depth,) if keep else data.size % depth == 0),
            f"weights {list(weights.shape)} do not suit the input {list(data.shape)}",
        )
        return [(*data.shape[:-1], units) if keep else (data.size // depth, units)]

    def scaling(self, use: OpUse) -> Scaling | FloatScaling:
        return scaling_of(use, use.input(0), use.input(1), use.optional(2), dense=True)

    def lower(self, use: OpUse) -> Kernel:
        data, weights, output = use.input(0), use.input(1), use.output
        require(
            use.option("weights_format") == "default",
            "its weights_format must be DEFAULT, not a shuffled one",
        )
        scaling = self.scaling(use)
        if weights.quantization and any(weights.quantization.zero_points):
            assert isinstance(scaling, Scaling)
            return _asymmetric(use, scaling)
        if rows := use.options.get("input_rows"):  # set by a rewrite
            values = use.constant(1, "weights")
            return dense_by_rows(data, output, values, scaling, rows, use.target)
        if pieces := use.options.get("output_rows"):  # likewise
            values = use.constant(1, "weights")
            return dense_in_pieces(data, output, values, scaling, pieces, use.target)
        units, depth = weights.shape
        width = output.size // units // output.rows
        shape = Geometry(output.rows, width, depth, output.rows, width, units)
        return with_weights(
            use.input(1), use.optional(2), partial(convolution, data, output, shape), scaling
        )


def _asymmetric(use: OpUse, scaling: Scaling) -> Kernel:
    """Weights have a zero point where the converter wrote a product of two activations."""
    data, weights, bias = use.input(0), use.input(1), use.optional(2)
    require(
        data.dtype == "int8" and (bias is None or bias.constant),
        "weights with a zero point need an int8 input and a constant bias",
    )
    require(len(scaling.shift) == 1, "weights with a zero point must have one scale")
    lines = use.output.shape[:-1] or (1,)
    left = Box.of(data, (*lines, weights.shape[1]))
    return product(left, Box.of(weights), use.output, scaling, use.target)
