"""Fourier transforms, as products with a constant matrix: n * n weights for a length of n."""

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.value import Value
from micrort.graph import Array
from micrort.kernels.contract import require

_AXIS_AS_INPUT = 20  # the opset from which DFT's axis is an input, with another default


def _basis(call: Call, length: int, bins: int, parts: int, sign: int) -> Array:
    """[time, part of the signal, bin, part of the result]; the parts are real and imaginary."""
    require(parts in (1, 2) and length > 0, "its input is neither real nor complex")
    call.net.allow(2 * length * bins * parts)
    turns = np.outer(np.arange(length), np.arange(bins)) % length / length
    cosine, sine = np.cos(2 * np.pi * turns), sign * np.sin(2 * np.pi * turns)
    basis = np.array([[cosine, sine], [-sine, cosine]])[:parts]
    return np.round(basis, 12).transpose(2, 0, 3, 1).astype(np.float32)


@converts("DFT")
def _fourier_transform(call: Call) -> Value:
    x, inverse = call.x, call.get("inverse", 0)
    usual = -2 if call.walker.opsets[""] >= _AXIS_AS_INPUT else 1
    axis = checked_axis(call.constant(2, "axis", usual).item(), x.rank)
    onesided = call.get("onesided", 0)
    require(not (inverse and onesided), "the inverse of a one-sided transform is not supported")
    length = call.constant(1, "length", x.shape[axis]).item()
    bins, used = length // 2 + 1 if onesided else length, min(length, x.shape[axis])
    basis = _basis(call, length, bins, x.shape[-1], 1 if inverse else -1)[:used]
    order = [*(other for other in range(x.rank - 1) if other != axis), axis, x.rank - 1]
    lines = call.node("Transpose", call.node("Slice", x, [0], [used], [axis]), perm=order)
    matrix = basis.reshape(-1, 2 * bins) / np.float32(length if inverse else 1)
    result = call.node("MatMul", call.node("Reshape", lines, [-1, len(matrix)]), matrix)
    result = call.node("Reshape", result, [*lines.shape[:-2], bins, 2])
    return call.node("Transpose", result, perm=np.argsort(order).tolist())


@converts("STFT", own_shapes=True)
def _short_time_transform(call: Call) -> Value:
    """PyTorch's older exporter leaves out the last axis of a real signal."""
    x = call.node("Unsqueeze", call.x, [2]) if call.x.rank == 2 else call.x
    require(x.rank == 3, "its input must be [batch, time, 1 or 2]")
    window, step = call.constant(2, "window", []), call.constant(1, "frame_step").item()
    length = call.constant(3, "frame_length", window.size or None).item()
    require(window.size in (0, length) and step > 0, "its window or its step does not suit it")
    bins = length // 2 + 1 if call.get("onesided", 1) else length
    filters = _basis(call, length, bins, x.shape[2], -1).transpose(2, 3, 1, 0)
    filters = (filters * window if window.size else filters).reshape(2 * bins, -1, length)
    spectra = call.node("Conv", x.transposed((0, 2, 1)), filters, strides=[step])
    return call.node("Reshape", spectra.transposed((0, 2, 1)), [x.shape[0], -1, bins, 2])
