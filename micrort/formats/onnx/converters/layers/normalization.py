"""Normalisation layers and softmax."""

from collections.abc import Sequence

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.converters.elementwise.base import apply, combine, compare, select
from micrort.formats.onnx.converters.layers.reductions import reduced
from micrort.formats.onnx.converters.movement.reshaping import broadcast, reshape
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.refusal import IN_EVALUATION_MODE, demand
from micrort.formats.onnx.value import Value, along
from micrort.kernels.contract import require, require_choice

_FLOAT32, _FLOAT64 = 1, 11  # as a stash_type


@converts("BatchNormalization")
def _batch_normalization(call: Call) -> Value:
    call.ignore("momentum")
    training = call.get("training_mode", 0) or len(call.shapes) > 1
    demand(not training, "it is in training mode", IN_EVALUATION_MODE)
    x = call.x
    scale, bias, mean, variance = (
        along(call.constant(position, "statistics"), min(1, x.rank - 1), x.rank)
        for position in range(1, 5)
    )
    factor = scale / np.sqrt(variance.astype(np.float64) + call.get("epsilon", 1e-5))
    return combine(call.net, "ADD", combine(call.net, "MUL", x, factor), bias - mean * factor)


def _inverse_deviation(call: Call, variance: Value) -> Value:
    require(
        call.get("stash_type", _FLOAT32) in (_FLOAT32, _FLOAT64),
        "its stash_type is narrower than float32",
    )
    return apply(call.net, "RSQRT", combine(call.net, "ADD", variance, call.get("epsilon", 1e-5)))


def _mean_square(net: Network, x: Value, axes: Sequence[int]) -> Value:
    return reduced(net, "MEAN", combine(net, "MUL", x, x), axes)


def _scaled_and_shifted(net: Network, x: Value, scale: Value, bias: Value | None) -> Value:
    """Exporters write ones and zeros for a layer that has neither."""
    for op, term, neutral in (("MUL", scale, 1), ("ADD", bias, 0)):
        if term and (term.spec.data is None or (term.spec.data != neutral).any()):
            x = combine(net, op, x, term)
    return x


@converts("LayerNormalization")
def _layer_normalization(call: Call) -> list[Value]:
    net, x = call.net, call.x
    axes = range(call.axis(-1), x.rank)
    mean = reduced(net, "MEAN", x, axes)
    centred = combine(net, "SUB", x, mean)
    factor = _inverse_deviation(call, _mean_square(net, centred, axes))
    normal = combine(net, "MUL", centred, factor)
    return [_scaled_and_shifted(net, normal, call.input(1), call.optional(2)), mean, factor]


@converts("RMSNormalization")
def _root_mean_square_normalization(call: Call) -> Value:
    net, x = call.net, call.x
    factor = _inverse_deviation(call, _mean_square(net, x, range(call.axis(-1), x.rank)))
    return _scaled_and_shifted(net, combine(net, "MUL", x, factor), call.input(1), None)


def _group_normalized(call: Call, x: Value, groups: int) -> Value:
    """Statistics are taken a channel at a time, so the large tensors keep their layout."""
    net, (batch, channels), spatial = call.net, x.shape[:2], range(2, x.rank)
    require(
        groups > 0 and channels % groups == 0, f"its channels do not divide into {groups} groups"
    )

    def by_group(means: Value) -> Value:
        shape = (batch, groups, channels // groups)
        shared = reduced(net, "MEAN", reshape(net, means, shape), [2] if shape[2] > 1 else [])
        return reshape(net, broadcast(net, shared, shape), means.shape)

    centred = combine(net, "SUB", x, by_group(reduced(net, "MEAN", x, spatial)))
    variance = by_group(_mean_square(net, centred, spatial))
    return combine(net, "MUL", centred, _inverse_deviation(call, variance))


def _per_channel(call: Call, position: int, x: Value) -> Value:
    """A scale or a bias, which has a value for each channel or for each group."""
    given = call.input(position)
    require(
        given.rank == 1 and x.shape[1] % given.shape[0] == 0, "its scale or bias is not a vector"
    )
    column = call.node("Unsqueeze", given, [1])
    spread = call.node("Expand", column, [given.shape[0], x.shape[1] // given.shape[0]])
    return call.node("Reshape", spread, [-1, *[1] * (x.rank - 2)])


@converts("InstanceNormalization", "GroupNormalization", own_shapes=True)
def _group_normalization(call: Call) -> Value:
    net, x = call.net, call.x
    require(x.rank >= 2, "its input has no channels")
    groups = call.get("num_groups", x.shape[1])
    # PyTorch writes a group norm as an instance norm between two reshapes.
    source = net.reshaped_from.get(x, x)
    if groups == x.shape[1] and source.shape[0] == x.shape[0] and source.rank > 1:
        x = x if source.shape[1] % groups else source
    scale, bias = (_per_channel(call, position, x) for position in (1, 2))
    result = _scaled_and_shifted(net, _group_normalized(call, x, groups), scale, bias)
    return reshape(net, result, call.x.shape)


def normalized(call: Call, x: Value, norm: Value) -> Value:
    """A vector whose norm is 0 stays as it is."""
    net = call.net
    return combine(net, "DIV", x, select(net, compare(net, "EQUAL", norm, 0), 1, norm))


@converts("LpNormalization")
def _vector_normalization(call: Call) -> Value:
    power = call.get("p", 2)
    require_choice("p", power, (1, 2))
    return normalized(call, call.x, call.node(f"ReduceL{power}", call.x, [call.axis(-1)]))


@converts("MeanVarianceNormalization")
def _mean_variance_normalization(call: Call) -> Value:
    net, x = call.net, call.x
    axes = sorted({checked_axis(axis, x.rank) for axis in call.get("axes", [0, 2, 3])})
    centred = combine(net, "SUB", x, reduced(net, "MEAN", x, axes))
    deviation = apply(net, "SQRT", _mean_square(net, centred, axes))
    return combine(net, "DIV", centred, combine(net, "ADD", deviation, 1e-9))


@converts("Softmax", "LogSoftmax")
def _softmax(call: Call) -> Value:
    order = call.x.ending_with(call.axis(-1))
    op, options = ("SOFTMAX", {"beta": 1.0}) if call.op == "Softmax" else ("LOG_SOFTMAX", {})
    x = Value(call.net.arranged(call.x, order), call.x.shape, order)
    return apply(call.net, op, x, **options)
