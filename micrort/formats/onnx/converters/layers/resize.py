"""Resize: one of TFLite's two operators where it reads the same pixels, or else axis by axis."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.converters.elementwise.base import combine, select
from micrort.formats.onnx.converters.layers import windows
from micrort.formats.onnx.converters.movement.gather import take
from micrort.formats.onnx.converters.quantized.linear import as_reals, like
from micrort.formats.onnx.refusal import Refusal, demand
from micrort.formats.onnx.value import Value, along, constant
from micrort.graph import Array
from micrort.kernels.contract import require, require_choice

_GIVE_SIZES = "give the output's size in place of a scale, as with size= in PyTorch"
_LONGEST = 1 << 24  # beyond this, float32 cannot count pixels
_LONGEST_SIDE = 1 << 15  # well within what TFLite's operators take
_SAME_PLACE = 1e-4  # of a pixel


class _ResizedAxis(NamedTuple):
    """What becomes of one axis. Like ONNX Runtime, it computes in float32."""

    length: int
    out: int
    scale: np.float32
    region: tuple[float, float] = (0, 1)  # as shares of the length, where it crops

    def places(self, transform: str) -> Array:
        """Where in the input each output pixel lies."""
        length, out, scale = self.length, self.out, self.scale
        at = np.arange(out, dtype=np.float32)
        centres: Array = (at + 0.5) / scale - 0.5
        corners: Array = at * (length - 1) / max(out - 1, 1)
        start, end = map(np.float32, self.region)
        cropped = start * (length - 1) + at * (end - start) * (length - 1) / max(out - 1, 1)
        known = {
            "half_pixel": centres,
            "half_pixel_symmetric": centres + length / 2 * (1 - out / (scale * length)),
            "pytorch_half_pixel": centres if out > 1 else at,
            "asymmetric": at / scale,
            "align_corners": corners,
            "tf_half_pixel_for_nn": (at + 0.5) / scale,
            "tf_crop_and_resize": cropped if out > 1 else at + (start + end) / 2 * (length - 1),
        }
        require_choice("coordinate_transformation_mode", transform, known)
        return known[transform]


@converts("Resize", stored=[0], folds=False)
def _resize(call: Call) -> Value:
    net, mode = call.net, call.get("mode", "nearest")
    transform = call.get("coordinate_transformation_mode", "half_pixel")
    stretches = _stretches(call, transform)
    # Each of these concerns only some modes, and is read there.
    call.ignore("nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value")
    antialias = bool(call.get("antialias", 0))
    require_choice("mode", mode, ("nearest", "linear", "cubic"))
    require(not (antialias and mode == "nearest"), "it antialiases with no interpolation")
    if all(each.length == each.out for each in stretches):
        return call.x
    changed = {
        axis: each
        for axis, each in enumerate(stretches)
        if each != _ResizedAxis(each.length, each.length, np.float32(1))
    }
    kept = any(each.out == each.length for each in changed.values())
    cause = "runtimes differ on antialiasing where a scale leaves the length as it is"
    demand(not (antialias and kept), cause, _GIVE_SIZES)
    net.allow(sum(each.out for each in changed.values()))
    places = {axis: each.places(transform) for axis, each in changed.items()}
    exact = mode == "nearest" or call.x.quantized or call.x.dtype.kind == "f"
    demand(exact, "runtimes differ on how interpolated integers round", "resize it as float32")
    x = as_reals(net, call.x)
    if mode == "nearest":
        result = _nearest(call, x, places)
    else:
        shrinks = antialias and any(each.scale < 1 for each in stretches)
        bilinear = mode == "linear" and not shrinks and _bilinear(call, x, places)
        result = bilinear or x
        for axis in () if bilinear else sorted(changed, key=lambda axis: changed[axis].scale):
            narrowing = min(float(changed[axis].scale), 1) if antialias else 1
            result = _interpolated(call, result, axis, places[axis], narrowing)
    if transform == "tf_crop_and_resize":
        for axis, own in places.items():
            if (outside := (own < 0) | (own > x.shape[axis] - 1)).any():
                mask = constant(along(outside, axis, x.rank), bool)
                demand(call.x.dtype.kind == "f", "it extrapolates integers", "resize it as float32")
                result = select(net, mask, call.get("extrapolation_value", 0.0), result)
    return like(net, result, call.x)


def _stretches(call: Call, transform: str) -> list[_ResizedAxis]:
    x = call.x
    axes = [checked_axis(axis, x.rank) for axis in call.get("axes", range(x.rank))]
    lengths = np.array([x.shape[axis] for axis in axes], np.float32)
    scales, sizes = call.constant(2, "scales", []), call.constant(3, "sizes", [])
    policy = call.get("keep_aspect_ratio_policy", "stretch")
    require(sorted([scales.size, sizes.size]) == [0, len(axes)], "it needs either scales or sizes")
    if scales.size:
        require(policy == "stretch", "it keeps an aspect ratio, but has no sizes")
        sizes = np.floor(lengths * scales)
    elif policy == "stretch":
        scales = sizes.astype(np.float32) / lengths
    else:
        require_choice("keep_aspect_ratio_policy", policy, ("stretch", "not_larger", "not_smaller"))
        pick = np.min if policy == "not_larger" else np.max
        scales = np.full_like(lengths, pick(sizes.astype(np.float32) / lengths))
        sizes = np.floor(lengths * scales + 0.5)
    require(0 < sizes.min() <= sizes.max() < _LONGEST, "its output is empty or too large")
    if transform in ("align_corners", "tf_crop_and_resize"):
        cause = f"runtimes differ on {transform} where a scale gives no whole length"
        demand(np.allclose(lengths * scales, sizes, rtol=1e-6), cause, _GIVE_SIZES)
    call.ignore(1)
    regions: Sequence[Sequence[float]] = [(0, 1)] * len(axes)
    if transform == "tf_crop_and_resize":
        regions = call.constant(1, "roi").reshape(2, len(axes)).T.tolist()
    stretches = [_ResizedAxis(length, length, np.float32(1)) for length in x.shape]
    for axis, size, scale, (start, end) in zip(axes, sizes, scales, regions, strict=True):
        stretches[axis] = _ResizedAxis(x.shape[axis], int(size), np.float32(scale), (start, end))
        if size == x.shape[axis] and (start, end) != (0, 1):
            raise Refusal("runtimes differ on a crop that keeps the length", "crop it with a Slice")
    return stretches


def _as_image(x: Value, places: dict[int, Array]) -> list[tuple[int, Array]] | None:
    """The length and the places of the height and of the width, if nothing else changes."""
    if x.rank not in (3, 4) or min(places) < 2 or max(x.shape[2:]) > _LONGEST_SIDE:
        return None
    sides = [(n, places.get(axis, np.arange(n))) for axis, n in enumerate(x.shape) if axis >= 2]
    return [(1, np.arange(1)), *sides][-2:]


def _nearest(call: Call, x: Value, places: dict[int, Array]) -> Value:
    picks = {axis: _rounded(call, own).clip(0, x.shape[axis] - 1) for axis, own in places.items()}
    sides = _as_image(x, picks)
    if sides and all(np.array_equal(own, _repeated(n, len(own))) for n, own in sides):
        image, size = windows.image_of(call.net, x), [len(own) for _, own in sides]
        return windows.from_image(call.net.emit("RESIZE_NEAREST_NEIGHBOR", image, size), x.rank)
    for axis in sorted(picks, key=lambda axis: len(picks[axis]) / x.shape[axis]):
        x = take(call.net, x, axis, picks[axis])
    return x


def _repeated(length: int, out: int) -> Array:
    return np.arange(length).repeat(out // length)


def _rounded(call: Call, places: Array) -> Array:
    rule = call.get("nearest_mode", "round_prefer_floor")
    wide = places.astype(np.float64)
    rounded = {
        "floor": np.floor(wide),
        "ceil": np.ceil(wide),
        "round_prefer_ceil": np.floor(wide + 0.5),
        "round_prefer_floor": np.ceil(wide - 0.5),
    }
    require_choice("nearest_mode", rule, rounded)
    picks: Array = rounded[rule].astype(np.int64)
    return picks


def _bilinear(call: Call, x: Value, places: dict[int, Array]) -> Value | None:
    sides = _as_image(x, places)
    for transform in ("half_pixel", "asymmetric", "align_corners"):
        if sides and all(_lie_as(transform, length, own) for length, own in sides):
            spec = call.net.emit(
                "RESIZE_BILINEAR",
                windows.image_of(call.net, x),
                [len(own) for _, own in sides],
                align_corners=transform == "align_corners",
                half_pixel_centers=transform == "half_pixel",
            )
            return windows.from_image(spec, x.rank)
    return None


def _lie_as(transform: str, length: int, places: Array) -> bool:
    """Whether TFLite, which knows only the two lengths, would read the same places."""
    usual = _ResizedAxis(length, len(places), np.float32(len(places) / length)).places(transform)
    gaps = usual.clip(0, length - 1) - places.clip(0, length - 1)
    return bool(np.abs(gaps).max() < _SAME_PLACE)


def _interpolated(call: Call, x: Value, axis: int, places: Array, narrowing: float) -> Value:
    """A weighted sum of the pixels around each place. Antialiasing widens the filter."""
    net, cubic, length = call.net, call.get("mode", "") == "cubic", x.shape[axis]
    reach = math.ceil((2 if cubic else 1) / narrowing)
    net.allow(2 * reach * len(places))
    pixels = np.floor(places).astype(np.int64) + np.arange(1 - reach, 1 + reach)[:, None]
    distances = np.abs(pixels - places) * narrowing
    weights = _cubic(call, distances) if cubic else np.maximum(1 - distances, 0)
    if call.get("exclude_outside", 0):
        weights[(pixels < 0) | (pixels >= length)] = 0
    weights = np.nan_to_num(weights / weights.sum(0))
    shares: Sequence[Value] = [
        combine(net, "MUL", take(net, x, axis, picks), along(own, axis, x.rank))
        for picks, own in zip(pixels.clip(0, length - 1), weights, strict=True)
        if own.any()
    ]
    require(shares, "it reads nothing of its input")
    return reduce(partial(combine, net, "ADD"), shares)


def _cubic(call: Call, d: Array) -> Array:
    """Keys's cubic convolution kernel, at a distance."""
    a = call.get("cubic_coeff_a", -0.75)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d <= 1, near, np.where(d < 2, far, 0))
