"""Pad."""

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.converters.elementwise.base import as_numbers
from micrort.formats.onnx.converters.movement.gather import take
from micrort.formats.onnx.converters.movement.slicing import cut
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.value import Value, constant
from micrort.graph import Array, TensorSpec
from micrort.kernels.contract import require, require_choice


def _emit(net: Network, op: str, x: Value, amounts: Array, *fill: TensorSpec, **mode: str) -> Value:
    # The padding of a convolution's input should be stored as the convolution will read it.
    images = x.rank in (3, 4) and not amounts[:2].any()
    order = (0, *range(2, x.rank), 1) if images else x.order
    paddings = amounts[list(order)].tolist()
    spec = net.emit(op, net.arranged(x, order), paddings, *fill, **mode)  # type: ignore[arg-type]
    return x._replace(spec=spec, shape=tuple((x.shape + amounts.sum(1)).tolist()), order=order)


def cropped(net: Network, x: Value, amounts: Array) -> Value:
    """Without what the negative ones of these [before, after] for each axis take away."""
    for axis, (before, after) in enumerate(np.maximum(-amounts, 0).tolist()):
        require(before + after < x.shape[axis], "its negative padding takes a whole axis away")
        x = cut(net, x, axis, before, x.shape[axis] - before - after)
    return x


def padded(net: Network, x: Value, amounts: Array, fill: Value | None = None) -> Value:
    """With a constant, by default a real 0. Negative amounts crop."""
    x, amounts = cropped(net, x, amounts), np.maximum(amounts, 0)
    if not amounts.any():
        return x
    if fill is None:
        return _emit(net, "PAD", x, amounts)
    return _emit(net, "PADV2", x, amounts, net.arranged(fill, shape=(1,)))


@converts("Pad", stored=[0])
def _pad(call: Call) -> Value:
    net, x, mode, fill = call.net, call.x, call.get("mode", "constant"), call.optional(2)
    axes = [checked_axis(axis, x.rank) for axis in call.constant(3, "axes", range(x.rank))]
    amounts = np.zeros((x.rank, 2), np.int64)
    amounts[axes] = call.constant(1, "pads").reshape(2, -1).T
    if mode != "constant":
        return _extended(net, x, amounts, mode)
    fill = fill if fill and fill.spec.size else constant(0, x.dtype)
    if fill.spec.data is None:
        return padded(net, as_numbers(net, x), amounts, fill)
    stored = fill.spec.data.reshape(1)
    if x.quantized:
        stored = (stored.astype(np.int64) - x.offset).astype(x.spec.dtype)
    if stored == (x.spec.zero_point if x.spec.dtype == np.int8 else 0):
        return padded(net, x, amounts)
    return padded(net, x, amounts, Value.plain(TensorSpec.of(stored, x.spec.quantization)))


def _extended(net: Network, x: Value, amounts: Array, mode: str) -> Value:
    """Padded with its own elements."""
    require_choice("mode", mode, ("reflect", "edge", "wrap"))
    x, amounts = cropped(net, x, amounts), np.maximum(amounts, 0)
    if not amounts.any():
        return x
    if mode == "reflect" and (amounts.max(1) < x.shape).all():
        return _emit(net, "MIRROR_PAD", x, amounts, mode="reflect")
    if mode == "edge" and amounts.max() == 1:
        return _emit(net, "MIRROR_PAD", x, amounts, mode="symmetric")
    for axis, pair in enumerate(amounts.tolist()):
        if any(pair):
            net.allow(x.shape[axis] + sum(pair))
            x = take(net, x, axis, np.pad(np.arange(x.shape[axis]), pair, mode))  # type: ignore[call-overload]
    return x
