"""Operators that pick elements by their indices."""

import math

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.converters.elementwise.base import cast, combine, compare
from micrort.formats.onnx.converters.movement.reshaping import reshape
from micrort.formats.onnx.converters.movement.slicing import cut
from micrort.formats.onnx.intervals import INT32
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.value import Value, along, constant
from micrort.graph import Array
from micrort.kernels.contract import require


def take(net: Network, x: Value, axis: int, picks: Array) -> Value:
    """The elements at a list of constant indices, none of them negative."""
    steps = np.unique(np.diff(picks)).tolist() or [1]
    if len(steps) == 1 and steps != [0]:
        return cut(net, x, axis, int(picks[0]), len(picks), steps[0])
    spec = net.emit("GATHER", net.arranged(x), picks.astype(np.int32), axis=x.position(axis))
    return x.resized(spec, axis, len(picks))


def counted_from_start(net: Network, indices: Value, lengths: Array | int) -> Value:
    """Indices as int32, with ONNX's negative ones counted from 0. A gather checks the rest."""
    if (known := indices.spec.data) is not None:
        require(
            ((known >= np.negative(lengths)) & (known < lengths)).all(), "an index is out of range"
        )
        return constant(known % lengths, np.int32)
    interval = net.interval(indices.spec)
    if not interval.within(INT32):  # or a wild index could wrap into range
        indices = combine(net, "MAXIMUM", combine(net, "MINIMUM", indices, INT32.high), INT32.low)
    indices = cast(net, indices, np.int32)
    if interval.low >= 0:
        return indices
    negative = cast(net, compare(net, "LESS", indices, 0), np.int32)
    return combine(net, "ADD", indices, combine(net, "MUL", negative, lengths))


def gather(net: Network, x: Value, indices: Value, axis: int) -> Value:
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    indices = counted_from_start(net, indices, x.shape[axis])
    if indices.spec.data is not None:
        return reshape(net, take(net, x, axis, indices.spec.data.ravel()), shape)
    spec = net.emit("GATHER", net.in_order(x), net.in_order(indices), axis=axis)
    return Value.plain(spec)._replace(stands_for=x.stands_for)


@converts("Gather", stored=[0])
def _gather(call: Call) -> Value:
    return gather(call.net, call.x, call.input(1), call.axis(0))


@converts("GatherElements", stored=[0])
def _gather_elements(call: Call) -> Value:
    """With its axis last, each line of the data has its own line of indices."""
    net, x, indices, axis = call.net, call.x, call.input(1), call.axis(0)
    require(indices.rank == x.rank, "its indices have another rank than its data")
    for other, length in enumerate(indices.shape):
        if other != axis:
            require(length <= x.shape[other], "its indices are larger than its data")
            x = cut(net, x, other, 0, length)
    order = x.ending_with(axis)
    picks = net.arranged(counted_from_start(net, indices, x.shape[axis]), order)
    last = x.rank - 1
    spec = net.emit("GATHER", net.arranged(x, order), picks, axis=last, batch_dims=last)
    return Value(spec, indices.shape, order)


@converts("GatherND", stored=[0])
def _gather_slices(call: Call) -> Value:
    net, x, indices, shared = call.net, call.x, call.input(1), call.get("batch_dims", 0)
    require(x.shape[:shared] == indices.shape[:shared], "its data and indices differ in batch")
    depth, batches = indices.shape[-1], math.prod(x.shape[:shared])
    indices = counted_from_start(net, indices, np.array(x.shape[shared : shared + depth]))
    if shared:  # the batch is one more index
        indices = call.node("Reshape", indices, [batches, -1, depth])
        net.allow(indices.spec.size // depth)
        numbers = along(np.arange(batches, dtype=np.int32), 0, 3).repeat(indices.shape[1], 1)
        indices = call.node("Concat", numbers, indices, axis=2)
        x = reshape(net, x, (batches, *x.shape[shared:]))
    return Value.plain(net.emit("GATHER_ND", net.in_order(x), net.in_order(indices)), call.shape)


@converts("Compress", stored=[0])
def _compress(call: Call) -> Value:
    x, picks = call.x, np.flatnonzero(call.constant(1, "condition"))
    require(len(picks), "its condition selects no element")
    if "axis" not in call.attributes:
        x = reshape(call.net, x, (x.spec.size,))
    return gather(call.net, x, constant(picks, np.int64), call.axis(0, x.rank))


@converts("ReverseSequence", stored=[0])
def _reverse_sequences(call: Call) -> Value:
    x, lengths = call.x, call.constant(1, "sequence_lens")
    time, batch = call.get("time_axis", 0), call.get("batch_axis", 1)
    require({time, batch} == {0, 1}, "its time and its batch must be its first two axes")
    call.net.allow(x.spec.size)
    times, ends = along(np.arange(x.shape[time]), time, x.rank), along(lengths, batch, x.rank)
    picks = np.broadcast_to(np.where(times < ends, ends - 1 - times, times), x.shape)
    return call.node("GatherElements", x, picks, axis=time)


@converts("OneHot")
def _one_hot(call: Call) -> Value:
    net, depth = call.net, int(call.constant(1, "depth").item())
    axis = checked_axis(call.get("axis", -1), call.x.rank + 1)
    net.allow(2 * depth)
    indices = call.node("Unsqueeze", cast(net, call.x, np.int64), [axis])
    classes = along(np.arange(depth, dtype=np.int64), axis, indices.rank)
    hits = (call.node("Equal", indices, each) for each in (classes, classes - depth))
    off, on = call.constant(2, "values")
    return call.node("Where", call.node("Or", *hits), on, off)
