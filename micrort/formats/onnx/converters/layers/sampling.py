"""AffineGrid and GridSample: reading an image at places that a run gives."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.elementwise.base import cast
from micrort.formats.onnx.intervals import WHOLE_FLOATS, Interval
from micrort.formats.onnx.value import Value
from micrort.kernels.contract import require, require_choice


@converts("AffineGrid")
def _affine_grid(call: Call) -> Value:
    lengths, corners = call.constant(1, "size")[2:].tolist(), call.get("align_corners", 0)
    call.net.allow((len(lengths) + 1) * math.prod(lengths))
    sides = [np.linspace(-1, 1, n) * (1 if corners else 1 - 1 / n) for n in lengths]
    places = [*np.meshgrid(*sides, indexing="ij")[::-1], np.ones(lengths)]
    points = np.stack(places, -1).reshape(-1, len(places)).astype(np.float32)
    moved = call.node("MatMul", points, call.x.transposed((0, 2, 1)))
    return call.node("Reshape", moved, call.shape)


class _Tap(NamedTuple):
    """For each place, a pixel along one axis and its share."""

    pixel: Value
    share: Value


@converts("GridSample", folds=False)
def _grid_sample(call: Call) -> Value:
    net, (x, grid) = call.net, call.all_inputs()
    (batch, channels), lengths = x.shape[:2], x.shape[2:]
    require(
        math.prod(lengths) <= WHOLE_FLOATS.high,
        f"its image has over {WHOLE_FLOATS.high:,.0f} pixels",
    )
    points = call.node("Reshape", grid, [batch, -1, len(lengths)])
    taps = [
        _taps(call, call.node("Gather", points, [len(lengths) - 1 - axis], axis=2), length)
        for axis, length in enumerate(lengths)
    ]
    pixels = call.node("Reshape", x, [batch, channels, -1]).transposed((0, 2, 1))
    shares = []
    for (index, share), *others in itertools.product(*taps):
        for tap, length in zip(others, lengths[1:], strict=True):
            index = call.node("Add", call.node("Mul", index, float(length)), tap.pixel)
            share = call.node("Mul", share, tap.share)
        index = cast(net, index, np.int32)
        net.bound(index.spec, Interval(0, math.prod(lengths) - 1))
        picks = net.arranged(index, (0, 1, 2), index.shape[:2])
        picked = net.emit("GATHER", net.in_order(pixels), picks, axis=1, batch_dims=1)
        shares.append(call.node("Mul", Value.plain(picked), share))
    return call.node("Reshape", call.node("Sum", *shares).transposed((0, 2, 1)), call.shape)


def _taps(call: Call, relative: Value, length: int) -> list[_Tap]:
    """`relative` goes from -1 to 1 over the image."""
    mode, padding = call.get("mode", "linear"), call.get("padding_mode", "zeros")
    require_choice("mode", mode, ("linear", "bilinear", "nearest"))
    require_choice("padding_mode", padding, ("zeros", "border"))
    last, shifted = float(length - 1), call.node("Add", relative, 1.0)
    if call.get("align_corners", 0):
        place = call.node("Mul", shifted, last / 2)
    else:
        place = call.node("Sub", call.node("Mul", shifted, length / 2), 0.5)
    if padding == "border":
        place = call.node("Clip", place, 0.0, last)
    if mode == "nearest":
        pairs: list[tuple[Value, Value | float]] = [(call.node("Round", place), 1.0)]
    else:
        low = call.node("Floor", place)
        rest = call.node("Sub", place, low)
        pairs = [(low, call.node("Sub", 1.0, rest)), (call.node("Add", low, 1.0), rest)]
    taps = []
    for pixel, share in pairs:
        inside = call.node("Clip", pixel, 0.0, last)
        taps.append(_Tap(inside, call.node("Where", call.node("Equal", inside, pixel), share, 0.0)))
    return taps
