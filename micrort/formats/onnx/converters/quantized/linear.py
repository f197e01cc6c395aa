"""QuantizeLinear and DequantizeLinear, which rewrites/qdq.py folds into what lies between them."""

import numpy as np
import onnx

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.elementwise.base import apply, as_numbers, cast
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.refusal import FROM_THE_FLOAT_FILE, demand
from micrort.formats.onnx.value import HELD_AS, DType, Value, constant, unsigned_offset
from micrort.graph import Array, Quantization, TensorSpec
from micrort.kernels.contract import require

_ACTIVATIONS = ("int8", "uint8", "int16", "uint16")
_FLOAT32 = (onnx.TensorProto.UNDEFINED, onnx.TensorProto.FLOAT)


def stored_quantization(scale: Array | None, zero_point: Array | None) -> Quantization | None:
    """As the kernels take it, if they do: constant, for the whole tensor, and signed."""
    if scale is None or zero_point is None or scale.size != 1 or zero_point.size != 1:
        return None
    if not np.finfo(np.float32).tiny <= scale.item() < np.inf:
        return None
    return Quantization(scale, int(zero_point.item()) - unsigned_offset(zero_point.dtype))


def as_reals(net: Network, x: Value) -> Value:
    """Floats, for an operator that commutes with rounding and scaling. `like` undoes it."""
    if x.quantized:
        return apply(net, "DEQUANTIZE", x, dtype="float32")
    require(x.dtype.kind == "f" or x.dtype.itemsize < 4, f"it takes no {x.dtype}")
    return cast(net, x, np.float32)


def like(net: Network, reals: Value, original: Value) -> Value:
    if not original.quantized:
        return cast(net, reals, original.dtype)
    spec = original.spec
    stored = apply(net, "QUANTIZE", reals, dtype=spec.dtype, quantization=spec.quantization)
    return stored._replace(stands_for=original.stands_for)


def _parameters(call: Call, dtype: DType) -> tuple[Value, Value]:
    """The scale and the zero point."""
    call.ignore("axis", "block_size")  # which concern only scales that are not single
    scale = call.input(1)
    require(scale.dtype == np.float32, f"its scale must be float32, not {scale.dtype}")
    return scale, call.optional(2) or constant(0, dtype)


def _spread(call: Call, parameter: Value) -> Value:
    """A scale or a zero point, as floats that broadcast against the data."""
    net, x, block = call.net, call.x, call.get("block_size", 0)
    reals = cast(net, parameter, np.float32)
    if reals.spec.size == 1:
        return call.node("Reshape", reals, [])
    axis = call.axis(1)
    if not block:
        require(reals.shape == (x.shape[axis],), "its scales do not suit its axis")
        return call.node("Reshape", reals, [-1, *[1] * (x.rank - axis - 1)])
    net.allow(x.shape[axis])
    spread = call.node("Gather", reals, np.arange(x.shape[axis]) // block, axis=axis)
    require(spread.shape == x.shape, "its scales do not suit its blocks")
    return spread


@converts("QuantizeLinear", "com.microsoft.QuantizeLinear")
def _quantize(call: Call) -> Value:
    call.ignore("saturate")  # concerns 8-bit floats
    require(call.get("precision", 0) in _FLOAT32, "it divides in another type than float32")
    net, x = call.net, cast(call.net, call.x, np.float32)
    declared = call.get("output_dtype", 0) or onnx.TensorProto.UINT8
    scale, zero_point = _parameters(call, onnx.helper.tensor_dtype_to_np_dtype(declared))
    dtype = zero_point.dtype
    demand(dtype.name in _ACTIVATIONS, f"its activations are {dtype}", FROM_THE_FLOAT_FILE)
    quantization = stored_quantization(scale.spec.data, zero_point.spec.data)
    if quantization and not x.spec.constant:
        stored = apply(
            net, "QUANTIZE", x, dtype=HELD_AS.get(dtype, dtype), quantization=quantization
        )
        return stored._replace(stands_for=dtype if dtype in HELD_AS else None)
    steps = call.node("Round", call.node("Div", x, _spread(call, scale)))
    steps = call.node("Add", steps, _spread(call, zero_point))
    limits = np.iinfo(dtype)
    return cast(net, call.node("Clip", steps, float(limits.min), float(limits.max)), dtype)


def _with_scale(net: Network, x: Value, quantization: Quantization) -> Value:
    """The same integers under this scale, and signed. A cast within one type moves nothing."""
    if x.spec.dtype == np.uint8:
        unsigned = Quantization(quantization.scales, quantization.zero_points[0] + 128)
        x = apply(net, "CAST", x, dtype=np.uint8, quantization=unsigned)
        return apply(net, "QUANTIZE", x, dtype=np.int8, quantization=quantization)
    if x.spec.quantization == quantization:
        return x
    return apply(net, "CAST", x, dtype=x.spec.dtype, quantization=quantization)


@converts("DequantizeLinear", "com.microsoft.DequantizeLinear", stored=[0], folds=False)
def _dequantize(call: Call) -> Value:
    require(call.get("output_dtype", 0) in _FLOAT32, "it gives another type than float32")
    net, x = call.net, call.x
    scale, zero_point = _parameters(call, x.dtype)
    require(zero_point.dtype == x.dtype, "its zero point has another type than its input")
    quantization = stored_quantization(scale.spec.data, zero_point.spec.data)
    if quantization and not x.spec.constant and x.dtype.name in _ACTIVATIONS:
        return apply(net, "DEQUANTIZE", _with_scale(net, x, quantization), dtype="float32")
    steps = as_numbers(net, x, np.float32)
    if zero_point.spec.data is None or zero_point.spec.data.astype(np.float32).any():
        steps = call.node("Sub", steps, _spread(call, zero_point))
    reals = call.node("Mul", steps, _spread(call, scale))
    scales, points = scale.spec.data, zero_point.spec.data
    if reals.spec.data is None or scales is None or points is None:
        return reals
    # The constant remembers its scales, so that it can become the same integers again.
    origin = Quantization(scales, points.astype(np.int64) - unsigned_offset(x.dtype))
    return Value.plain(TensorSpec.of(reals.spec.data, origin, x.spec.name))
