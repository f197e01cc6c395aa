"""Operators that give the same elements another shape or order of axes, or repeat them."""

import math

import numpy as np

from micrort.formats.onnx.call import Call, Item, converts
from micrort.formats.onnx.converters.elementwise.base import with_rank
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.value import Order, Value, constant
from micrort.graph import Shape
from micrort.kernels.contract import require, require_choice


def reshape(net: Network, x: Value, shape: Shape) -> Value:
    """Bytes move only where axes are merged that are not stored side by side."""
    require(x.spec.size == math.prod(shape), "it changes the number of elements")
    for source in (net.reshaped_from.get(x, x), x):
        old, new = _orders(source, shape)
        if source.long_axes(old) == source.long_axes():
            return source._replace(shape=shape, order=new)
    result = x._replace(spec=net.arranged(x, old), shape=shape, order=new)
    net.reshaped_from[result] = x
    return result


def _orders(x: Value, shape: Shape) -> tuple[Order, Order]:
    """Orders of the old axes and of the new that store the same, and are nearest to x's own."""
    old, new = ([axis for axis, n in enumerate(each) if n != 1] for each in (x.shape, shape))
    if x.is_in_order:
        return tuple(range(x.rank)), tuple(range(len(shape)))
    groups = []  # of old axes, and the new ones that have the same elements
    while old:
        merged, split = [old.pop(0)], [new.pop(0)]
        while excess := math.prod(x.shape[a] for a in merged) - math.prod(shape[a] for a in split):
            if excess > 0:
                split.append(new.pop(0))
            else:
                merged.append(old.pop(0))
        groups.append((merged, split))
    groups.sort(key=lambda group: max(map(x.position, group[0])))
    old, new = ([axis for group in groups for axis in group[side]] for side in (0, 1))
    return _after_ones(old, x.rank), _after_ones(new, len(shape))


def _after_ones(long_axes: list[int], rank: int) -> Order:
    return (*(axis for axis in range(rank) if axis not in long_axes), *long_axes)


@converts("Identity", stored=[0], folds=False, own_shapes=True)
def _identity(call: Call) -> Item:
    return call.item(0)


@converts("Reshape", "Flatten", "Squeeze", "Unsqueeze", stored=[0])
def _reshape(call: Call) -> Value:
    call.ignore(1, "allowzero", "axis")
    return reshape(call.net, call.x, call.shape)


@converts("Transpose", stored=[0])
def _transpose(call: Call) -> Value:
    permutation = tuple(call.get("perm", reversed(range(call.x.rank))))
    require(sorted(permutation) == list(range(call.x.rank)), "its perm is not a permutation")
    return call.x.transposed(permutation)


@converts("Shape", stored=[0], folds=False)
def _shape(call: Call) -> Value:
    return constant(call.x.shape[call.get("start", 0) : call.get("end", None)], np.int64)


@converts("Size", stored=[0], folds=False)
def _size(call: Call) -> Value:
    return constant(call.x.spec.size, np.int64)


@converts("EyeLike", stored=[0])
def _identity_matrix(call: Call) -> Value:
    call.ignore("dtype")
    call.net.allow(call.x.spec.size)
    rows, columns = call.x.shape
    return constant(np.eye(rows, columns, call.get("k", 0)), call.dtypes[0] or call.x.dtype)


def broadcast(net: Network, x: Value, shape: Shape) -> Value:
    x = with_rank(x, len(shape))
    if x.shape == shape:
        return x
    result = x._replace(shape=shape)
    return result._replace(spec=net.emit("BROADCAST_TO", net.arranged(x), result.stored_shape()))


@converts("Expand", stored=[0])
def _expand(call: Call) -> Value:
    call.ignore(1)
    return broadcast(call.net, call.x, call.shape)


@converts("Tile", stored=[0])
def _tile(call: Call) -> Value:
    """An axis at a time, as a broadcast, since TFLM has no TILE."""
    net, x = call.net, call.x
    for axis, count in enumerate(call.constant(1, "repeats").tolist()):
        if count > 1:
            stored, position = x.stored_shape(), x.position(axis)
            outer, inner = math.prod(stored[:position]), math.prod(stored[position:])
            once = net.arranged(x, shape=(outer, 1, inner))
            tiled = net.emit("BROADCAST_TO", once, (outer, count, inner))
            x = x.resized(tiled, axis, count * x.shape[axis])
    return x


@converts("DepthToSpace", stored=[0])
def _depth_to_space(call: Call) -> Value:
    net, x, block = call.net, call.x, call.attributes["blocksize"]
    batch, channels, height, width = x.shape
    depth = channels // block**2
    if _channels_are_outermost(call):
        parts = reshape(net, x, (batch, depth, block, block, height, width))
        parts = parts.transposed((0, 1, 4, 2, 5, 3))
    else:
        parts = reshape(net, x, (batch, block, block, depth, height, width))
        parts = parts.transposed((0, 3, 4, 1, 5, 2))
    order = (0, 2, 3, 4, 5, 1)
    return reshape(net, parts._replace(spec=net.arranged(parts, order), order=order), call.shape)


@converts("SpaceToDepth", stored=[0])
def _space_to_depth(call: Call) -> Value:
    net, x, block = call.net, call.x, call.attributes["blocksize"]
    batch, channels, height, width = x.shape
    parts = reshape(net, x, (batch, channels, height // block, block, width // block, block))
    outermost = _channels_are_outermost(call)
    parts = parts.transposed((0, 1, 3, 5, 2, 4) if outermost else (0, 3, 5, 1, 2, 4))
    order = (0, 4, 5, 1, 2, 3)
    return reshape(net, parts._replace(spec=net.arranged(parts, order), order=order), call.shape)


def _channels_are_outermost(call: Call) -> bool:
    """Among the channel, the row and the column that make up the depth; so PyTorch has them."""
    mode = call.get("mode", "DCR")
    require_choice("mode", mode, ("DCR", "CRD"))
    return bool(mode == "CRD")
