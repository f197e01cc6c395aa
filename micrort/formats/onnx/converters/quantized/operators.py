"""Operators that take integers and their scales: ONNX's own, and ONNX Runtime's QOperator form.

Each becomes the float operator between DequantizeLinear and QuantizeLinear.
"""

import math
from typing import Any

import numpy as np

from micrort.formats.onnx.call import EVERY_INPUT, Call, converts
from micrort.formats.onnx.converters.elementwise.base import as_numbers, cast
from micrort.formats.onnx.intervals import WHOLE_FLOATS
from micrort.formats.onnx.refusal import FROM_THE_FLOAT_FILE, demand
from micrort.formats.onnx.value import Value, constant
from micrort.graph import Array
from micrort.kernels.contract import require, require_choice

_WINDOW = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
_POOL = ("auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides")
_UNARY = {  # with the attributes that each passes on
    "QLinearSigmoid": (),
    "QLinearLeakyRelu": ("alpha",),
    "QLinearGlobalAveragePool": (),
    "QLinearAveragePool": _POOL,
}
_BYTE_SPAN = 255
_PER_AXIS_SOFTMAX = 13  # before this opset, it takes every axis from its own on


def _runtime(*names: str) -> list[str]:
    return [f"com.microsoft.{name}" for name in names]


def _passed_on(call: Call, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: call.attributes[name] for name in names if name in call.attributes}


def _real(call: Call, first: int, axis: int = 0) -> Value:
    """Of the integers, the scale and the zero point that start at this input."""
    operands = (call.optional(position) for position in range(first, first + 3))
    return call.node("DequantizeLinear", *operands, axis=axis)


def _stored(call: Call, reals: Value, first: int, like: Value) -> Value:
    zero_point = call.optional(first + 1) or constant(0, like.dtype)
    return call.node("QuantizeLinear", reals, call.input(first), zero_point)


def _real_bias(call: Call, position: int, gain: float = 1.0) -> Value | None:
    """A bias is in steps of the input's scale times the weights'."""
    if (bias := call.optional(position)) is None:
        return None
    scales = call.node("Mul", call.node("Mul", call.input(1), call.input(4)), gain)
    return call.node("Mul", cast(call.net, bias, np.float32), scales)


@converts("QLinearConv", stored=EVERY_INPUT, folds=False)
def _convolution(call: Call) -> Value:
    operands = _real(call, 0), _real(call, 3), _real_bias(call, 8)
    return _stored(call, call.node("Conv", *operands, **_passed_on(call, _WINDOW)), 6, call.x)


@converts("QLinearMatMul", stored=EVERY_INPUT)
def _matrix_product(call: Call) -> Value:
    return _stored(call, call.node("MatMul", _real(call, 0, -2), _real(call, 3, -1)), 6, call.x)


@converts(*_runtime("QGemm"), stored=EVERY_INPUT)
def _general_product(call: Call) -> Value:
    attributes = _passed_on(call, ("alpha", "transA", "transB"))
    weights = _real(call, 3, 0 if call.get("transB", 0) else 1)
    bias = _real_bias(call, 6, call.get("alpha", 1.0))
    result = call.node("Gemm", _real(call, 0), weights, bias, **attributes)
    return _stored(call, result, 7, call.x) if call.optional(7) else result


@converts(*_runtime("QLinearAdd", "QLinearMul"), stored=EVERY_INPUT)
def _arithmetic(call: Call) -> Value:
    result = call.node(call.op.removeprefix("QLinear"), _real(call, 0), _real(call, 3))
    return _stored(call, result, 6, call.x)


@converts(*_runtime(*_UNARY), stored=EVERY_INPUT)
def _unary(call: Call) -> Value:
    x, last = _real(call, 0), call.get("channels_last", 0)
    if last:
        x = x.transposed((0, x.rank - 1, *range(1, x.rank - 1)))
    result = call.node(call.op.removeprefix("QLinear"), x, **_passed_on(call, _UNARY[call.op]))
    if last:
        result = result.transposed((0, *range(2, x.rank), 1))
    return _stored(call, result, 3, call.x)


@converts(*_runtime("QLinearSoftmax"), stored=EVERY_INPUT)
def _softmax(call: Call) -> Value:
    x, axis = _real(call, 0), call.axis(-1)
    if call.attributes["opset"] < _PER_AXIS_SOFTMAX:
        shares = call.node("Softmax", call.node("Flatten", x, axis=axis))
        return _stored(call, call.node("Reshape", shares, x.shape), 3, call.x)
    return _stored(call, call.node("Softmax", x, axis=axis), 3, call.x)


@converts(*_runtime("QLinearConcat"), stored=EVERY_INPUT)
def _concatenate(call: Call) -> Value:
    parts = [_real(call, first) for first in range(2, len(call.inputs), 3)]
    joined = call.node("Concat", *parts, axis=call.attributes["axis"])
    return _stored(call, joined, 0, call.input(2))


@converts(*_runtime("QLinearWhere"), stored=EVERY_INPUT)
def _where(call: Call) -> Value:
    chosen = call.node("Where", call.x, _real(call, 1), _real(call, 4))
    return _stored(call, chosen, 7, call.input(1))


def _centred(call: Call, position: int, axis: int) -> Value:
    """An input less its zero point, as floats."""
    data, zero_point = as_numbers(call.net, call.input(position)), call.optional(position + 2)
    ones = call.node("Expand", 1.0, zero_point.shape if zero_point else [])
    return call.node("DequantizeLinear", data, ones, zero_point, axis=axis)


@converts("MatMulInteger", "ConvInteger", stored=EVERY_INPUT, folds=False)
def _integer_layer(call: Call) -> Value:
    """Dynamic quantization's layers run in floats, which hold their sums exactly."""
    dense = call.op == "MatMulInteger"
    x, weights = _centred(call, 0, -2), _centred(call, 1, -1 if dense else 0)
    summed = (max(weights.rank - 2, 0),) if dense else tuple(range(1, weights.rank))
    if weights.spec.data is None:
        gain = _BYTE_SPAN * math.prod(weights.shape[axis] for axis in summed)
    else:
        gain = np.abs(weights.spec.data).sum(summed, np.float64).max()
    exact = _BYTE_SPAN * gain <= WHOLE_FLOATS.high
    demand(exact, "its sums may need over 24 bits", FROM_THE_FLOAT_FILE)
    sums = call.node("MatMul" if dense else "Conv", x, weights, **_passed_on(call, _WINDOW))
    return cast(call.net, sums, np.int32)


@converts(*_runtime("MatMulNBits"))
def _narrow_weights(call: Call) -> Value:
    """Weights as [columns, blocks, bytes], with the first of each byte in its lowest bits."""
    call.ignore("accuracy_level")  # allows a runtime to be less exact
    depth, columns = call.attributes["K"], call.attributes["N"]
    bits, block = call.get("bits", 4), call.attributes["block_size"]
    require_choice("weights' bits", bits, (2, 4, 8))

    def unpacked(packed: Array) -> Array:
        fields: Array = packed.reshape(columns, -1, 1) >> np.arange(0, 8, bits)
        fields %= 1 << bits
        return fields.reshape(columns, -1).astype(np.float32)

    scales = call.constant(2, "scales").reshape(columns, -1)
    points = call.constant(3, "zero points", np.full(scales.shape, 1 << (bits - 1), np.float32))
    points = unpacked(points) if points.dtype == np.uint8 else points.reshape(columns, -1)
    steps = unpacked(call.constant(1, "weights"))[:, :depth]
    require(steps.shape[1] == depth, "its weights are too few")
    blocks = np.arange(depth) // block
    result = call.node("MatMul", call.x, ((steps - points[:, blocks]) * scales[:, blocks]).T)
    return call.node("Add", result, bias) if (bias := call.optional(5)) else result
