"""Operators that overwrite elements."""

import math

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.movement.gather import take
from micrort.formats.onnx.converters.movement.reshaping import reshape
from micrort.formats.onnx.converters.movement.slicing import cut, join
from micrort.formats.onnx.refusal import Refusal
from micrort.formats.onnx.value import Value, along
from micrort.graph import Array, Shape
from micrort.kernels.contract import require, require_choice

_REDUCTIONS = {"add": "Add", "mul": "Mul", "max": "Max", "min": "Min"}


def _indices(call: Call, lengths: Array | int) -> Array:
    indices = call.input(1).spec.data
    if indices is None:
        remedy = "write it with a mask, as in torch.where(positions == index, new, old)"
        raise Refusal("its indices are not constant", remedy)
    inside = (indices >= np.negative(lengths)) & (indices < lengths)
    require(inside.all(), "an index is out of range")
    return indices % lengths


@converts("ScatterND")
def _scatter_slices(call: Call) -> Value:
    depth = call.input(1).shape[-1]
    require(0 < depth <= call.x.rank, "its indices do not suit its data")
    return _scattered(call, _indices(call, np.array(call.x.shape[:depth])).reshape(-1, depth))


@converts("ScatterElements", "Scatter")
def _scatter_elements(call: Call) -> Value:
    axis = call.axis(0)
    if not call.input(1).spec.constant:
        return _by_masks(call, axis)
    indices = _indices(call, call.x.shape[axis])
    places = np.indices(indices.shape)
    places[axis] = indices
    return _scattered(call, places.reshape(indices.ndim, -1).T)


def _reduction(call: Call) -> str:
    reduction: str = call.get("reduction", "none")
    require_choice("reduction", reduction, ("none", *_REDUCTIONS))
    return reduction


def _by_masks(call: Call, axis: int) -> Value:
    """At indices that a run gives: each layer of them is compared with every position."""
    net, (result, indices, updates), reduction = call.net, call.all_inputs(), _reduction(call)
    length = result.shape[axis]
    whole = indices.resized(indices.spec, axis, length).shape == result.shape
    require(whole, "its indices are not constant, and cover only a part of its data")
    net.allow(length)
    positions = np.arange(length, dtype=np.int32)
    checked = call.node("Gather", positions, indices)  # which stops the run at a wild index
    for layer in range(indices.shape[axis]):
        index, new = (cut(net, each, axis, layer, 1) for each in (checked, updates))
        if reduction != "none":
            new = call.node(_REDUCTIONS[reduction], result, new)
        hits = call.node("Equal", index, along(positions, axis, result.rank))
        result = call.node("Where", hits, new, result)
    return result


def _scattered(call: Call, places: Array) -> Value:
    """Each row of `places` indexes the data's first axes, for one slice of the updates."""
    net, x, updates = call.net, call.x, call.input(2)
    reduction = _reduction(call)
    if not len(places):
        return x
    lengths, inner = x.shape[: places.shape[1]], x.shape[places.shape[1] :]
    targets = np.ravel_multi_index(tuple(places.T), lengths)
    if reduction == "none" and (box := _box(places)):
        block = net.arranged(reshape(net, updates, (*box, *inner)), x.order)
        start = [[*places[0], *[0] * len(inner)][axis] for axis in x.order]
        return x.holding(net.emit("DYNAMIC_UPDATE_SLICE", net.arranged(x), block, start))
    count, width = math.prod(lengths), math.prod(inner)
    result, updates = reshape(net, x, (count, width)), reshape(net, updates, (len(places), width))
    left = np.arange(len(targets))
    while len(left):  # each round writes a slice once, in the order of the updates
        written, firsts = np.unique(targets[left], return_index=True)
        new = take(net, updates, 0, left[firsts])
        if reduction != "none":
            new = call.node(_REDUCTIONS[reduction], take(net, result, 0, written), new)
        net.allow(count)
        sources = np.arange(count)
        sources[written] = count + np.arange(len(written))
        result = take(net, join(net, [result, new], 0), 0, sources)
        left = np.delete(left, firsts)
    return reshape(net, result, x.shape)


def _box(places: Array) -> Shape | None:
    """The lengths of the box that the places fill in order, as in x[:, 2:5] = y."""
    lengths = tuple((places[-1] - places[0] + 1).tolist())
    if min(lengths) < 1 or math.prod(lengths) != len(places):
        return None
    inside = np.indices(lengths).reshape(len(lengths), -1).T
    return lengths if (places == places[0] + inside).all() else None
