"""The rectifiers and their relatives. The walker expands those that ONNX defines by others."""

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.elementwise.base import apply, arithmetic, combine
from micrort.formats.onnx.converters.elementwise.functions import one_plus
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.value import Value
from micrort.kernels.contract import require_choice

_DIRECT = {"HardSwish": "HARD_SWISH", "Sigmoid": "LOGISTIC", "Tanh": "TANH"}
_SELU_ALPHA, _SELU_GAMMA = 1.6732631921768188, 1.0507010221481323


@converts(*_DIRECT)
def _direct(call: Call) -> Value:
    return apply(call.net, _DIRECT[call.op], call.x)


@converts("Relu")
def _relu(call: Call) -> Value:
    if call.x.dtype.kind == "f":
        return apply(call.net, "RELU", call.x)
    return arithmetic(call.net, "MAXIMUM", call.x, 0)


@converts("LeakyRelu")
def _leaky_relu(call: Call) -> Value:
    return apply(call.net, "LEAKY_RELU", call.x, alpha=call.get("alpha", 0.01))


@converts("PRelu")
def _parametric_relu(call: Call) -> Value:
    return combine(call.net, "PRELU", *call.all_inputs())


def _exponential_unit(net: Network, x: Value, alpha: float) -> Value:
    """An ELU is below 0 where its input is, so a leaky ReLU scales just that part."""
    unit = apply(net, "ELU", x)
    return unit if alpha == 1 else apply(net, "LEAKY_RELU", unit, alpha=alpha)


@converts("Elu")
def _elu(call: Call) -> Value:
    return _exponential_unit(call.net, call.x, call.get("alpha", 1.0))


@converts("Selu")
def _selu(call: Call) -> Value:
    unit = _exponential_unit(call.net, call.x, call.get("alpha", _SELU_ALPHA))
    return combine(call.net, "MUL", unit, call.get("gamma", _SELU_GAMMA))


@converts("Gelu")
def _gelu(call: Call) -> Value:
    form = call.get("approximate", "none")
    require_choice("attribute approximate", form, ("none", "tanh"))
    return apply(call.net, "GELU", call.x, approximate=form == "tanh")


@converts("Clip")
def _clip(call: Call) -> Value:
    net, x = call.net, call.x
    low, high = call.optional(1), call.optional(2)
    if x.dtype.kind != "f":
        x = call.node("Max", x, low) if low else x
        return call.node("Min", x, high) if high else x
    lowest, highest = (
        default if bound is None else np.nan if bound.spec.data is None else bound.spec.data.item()
        for bound, default in ((low, -np.inf), (high, np.inf))
    )
    if (lowest, highest) == (0, 6):
        return apply(net, "RELU6", x)
    # With x second, a NaN stays one.
    if lowest == 0:
        x = apply(net, "RELU", x)
    elif low and lowest != -np.inf:
        x = combine(net, "MAXIMUM", call.node("Squeeze", low), x)
    if high and highest != np.inf:
        x = combine(net, "MINIMUM", call.node("Squeeze", high), x)
    return x


@converts("HardSigmoid")
def _hard_sigmoid(call: Call) -> Value:
    net, alpha, beta = call.net, call.get("alpha", 0.2), call.get("beta", 0.5)

    def line(gain: float) -> Value:
        return combine(net, "ADD", combine(net, "MUL", call.x, gain * alpha), gain * beta)

    exact = combine(net, "MINIMUM", 1, apply(net, "RELU", line(1)))
    return net.either(exact, combine(net, "MUL", apply(net, "RELU6", line(6)), 1 / 6))


@converts("Softplus")
def _softplus(call: Call) -> Value:
    """As max(x, 0) + log(1 + exp(-|x|)), which cannot overflow."""
    net, x = call.net, call.x
    small = apply(net, "EXP", apply(net, "NEG", apply(net, "ABS", x)))
    total, lost = one_plus(net, small)  # the logarithm's slope is near 1 where `lost` matters
    tail = combine(net, "ADD", apply(net, "LOG", total), lost)
    return combine(net, "ADD", apply(net, "RELU", x), tail)


@converts("Mish")
def _mish(call: Call) -> Value:
    return call.node("Mul", call.x, call.node("Tanh", call.node("Softplus", call.x)))
