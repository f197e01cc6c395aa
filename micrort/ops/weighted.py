"""What operators with weights share: their types, their bias, and scaling sums to outputs."""

from typing import NamedTuple

import numpy as np

from micrort.graph import Array, TensorSpec
from micrort.ops import fixed_point
from micrort.ops.operator import Site, require
from micrort.ops.requantize import affine


class Scaling(NamedTuple):
    """C's mrt_scaling: from a channel's sum of (input - input_zero) * weight to its output."""

    bias: Array | None  # int32
    wide_bias: Array | None  # int64, in place of `bias` where `wide` is set
    multiplier: Array  # int32
    shift: Array  # int8; leftwards where positive
    per_channel: bool  # if not, there is one multiplier and one shift
    wide: bool  # sums have 64 bits and round once
    input_zero: int
    output_zero: int
    low: int
    high: int

    def with_bias(self, bias: Array) -> "Scaling":
        return self._replace(wide_bias=bias) if self.wide else self._replace(bias=bias)

    def finish(self, sums: Array) -> Array:
        """The outputs for sums of [..., channels]."""
        bias = self.wide_bias if self.wide else self.bias
        values = sums.astype(np.int64) + (0 if bias is None else bias)
        rescale = fixed_point.rescale_wide if self.wide else fixed_point.rescale
        scaled = rescale(values, self.multiplier.astype(np.int64), self.shift.astype(np.int64))
        result: Array = np.clip(scaled + self.output_zero, self.low, self.high)
        return result


class FloatScaling(NamedTuple):
    """C's mrt_float_scaling."""

    bias: Array | None
    low: float
    high: float

    @property
    def input_zero(self) -> int:
        return 0

    def with_bias(self, bias: Array) -> "FloatScaling":
        return self._replace(bias=bias)

    def finish(self, sums: Array) -> Array:
        result: Array = (sums if self.bias is None else sums + self.bias).clip(self.low, self.high)
        return result


def scaling_of(
    site: Site,
    data: TensorSpec,
    weights: TensorSpec,
    bias: TensorSpec | None,
    *,
    dense: bool = False,
) -> Scaling | FloatScaling:
    """Check the types of a node's tensors, and work out how its sums become outputs.

    In TFLM, int16 zero points count in a `dense` layer and not in a convolution. A bias that is not
    constant is left out.
    """
    output, channels = site.output, site.output.shape[-1]
    activation = site.option("fused_activation_function")
    floats = data.dtype.kind == "f"
    require(output.dtype == data.dtype, f"its input is {data.dtype} but its output {output.dtype}")
    wanted = "float32" if floats else "int8"
    require(weights.dtype == wanted, f"its input is {data.dtype} but its weights {weights.dtype}")
    values = _bias_values(bias, channels, data.dtype.name)
    if floats:
        return FloatScaling(values, *fixed_point.float_range(activation))

    scales = np.array(weights.quantization.scales if weights.quantization else ())
    require(len(scales) in (1, channels), f"its weights need 1 scale or {channels}")
    products = affine(data, "input")[0] * scales
    multiplier, shift = fixed_point.quantize_multipliers(products / affine(output, "output")[0])
    sum_type = site.options.get("quantized_bias_type") if bias is None else bias.dtype.name
    wide = data.dtype == "int16" and sum_type != "int32"
    require(multiplier.min() >= 0, "a weight's scale is negative")
    require(shift.max() < (8 if wide else 31), "its output's scale is too small for its inputs'")
    centred = dense or data.dtype == "int8"
    return Scaling(
        None if wide else values,
        values if wide else None,
        multiplier.astype(np.int32),
        shift.astype(np.int8),
        len(scales) > 1,
        wide,
        data.zero_point if centred else 0,
        output.zero_point if centred else 0,
        *fixed_point.integer_range(activation, output),
    )


def _bias_values(bias: TensorSpec | None, channels: int, data_type: str) -> Array | None:
    if bias is None:
        return None
    types = {"float32": ("float32",), "int8": ("int32",), "int16": ("int32", "int64")}[data_type]
    require(bias.dtype.name in types, f"its bias must be {' or '.join(types)}, not {bias.dtype}")
    require(bias.size == channels, f"its bias has {bias.size} values for {channels} channels")
    return None if bias.data is None or bias.variable else bias.data.reshape(-1)
