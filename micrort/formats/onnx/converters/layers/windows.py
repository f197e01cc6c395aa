"""What convolutions and pools share: a window's path, and images with their channels last."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from micrort.formats.onnx.call import Call
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.refusal import demand
from micrort.formats.onnx.value import Order, Value
from micrort.graph import Array, Shape, TensorSpec
from micrort.kernels.contract import require, require_choice

EXPLICIT_PADS = "give its pads in place of auto_pad"


class Path(NamedTuple):
    """A window's path along one spatial axis."""

    length: int = 1
    out: int = 1
    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    declared_after: int = 0

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """By how much the windows together are longer than the input."""
        return (self.out - 1) * self.stride + self.extent - self.length

    @property
    def after(self) -> int:
        """The padding that the last window reaches, which ceil_mode can take past the declared."""
        return max(self.overhang - self.before, 0)

    @property
    def is_same(self) -> bool:
        """Whether TFLite's "same" padding gives it."""
        whole = self.out == -(-self.length // self.stride)
        return whole and self.before == max(self.overhang, 0) // 2

    def counts(self, windows: Array, with_padding: bool = False) -> Array:
        """The pixels in each of these windows."""
        low, high = (-self.before, self.declared_after) if with_padding else (0, 0)
        starts = windows * self.stride - self.before
        skipped = np.maximum(-((starts - low) // self.dilation), 0)
        reached = np.minimum((self.length + high - 1 - starts) // self.dilation + 1, self.size)
        counts: Array = reached - skipped
        return counts


def declared_paths(call: Call, kernel: Shape) -> list[Path]:
    """As the attributes give them, before auto_pad, and with no `out`."""
    count = call.x.rank - 2
    require(count > 0 and len(kernel) == count, "its kernel does not suit its input")
    require(tuple(call.get("kernel_shape", kernel)) == kernel, "its weights have another shape")
    strides, dilations = (call.get(name, [1] * count) for name in ("strides", "dilations"))
    pads = call.get("pads", [0] * 2 * count)
    require(
        len(strides) == len(dilations) == count == len(pads) / 2, "its attributes' lengths differ"
    )
    require(min(pads) >= 0, "its padding is negative")
    require(auto_pad(call) == "NOTSET" or not any(pads), "it has both pads and auto_pad")
    return [
        Path(length, 0, kernel[at], strides[at], dilations[at], pads[at], pads[count + at])
        for at, length in enumerate(call.x.shape[2:])
    ]


def auto_pad(call: Call) -> str:
    mode: str = call.get("auto_pad", "NOTSET") or "NOTSET"
    require_choice("auto_pad", mode, ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
    return mode


def paths_of(call: Call, kernel: Shape, ceil_mode: bool = False) -> list[Path]:
    return [_walked(path, auto_pad(call), ceil_mode) for path in declared_paths(call, kernel)]


def _walked(path: Path, mode: str, ceil_mode: bool) -> Path:
    if mode.startswith("SAME"):
        path = path._replace(out=-(-path.length // path.stride))
        total = max(path.overhang, 0)
        before = (total + (mode == "SAME_LOWER")) // 2
        return path._replace(before=before, declared_after=total - before)
    room = path.length + path.before + path.declared_after - path.extent
    require(room >= 0 or (ceil_mode and room > -path.stride), "its window is larger than its input")
    out = room // path.stride + 1
    # One more window takes what is left, unless it would start beyond the input.
    if ceil_mode and room % path.stride and out * path.stride < path.length + path.before:
        demand(mode != "VALID", "runtimes differ on ceil_mode with auto_pad", EXPLICIT_PADS)
        out += 1
    return path._replace(out=out)


def paddings_of(paths: Sequence[Path]) -> Array:
    """[before, after] for each axis of a tensor with its channels first."""
    return np.array([(0, 0), (0, 0), *((path.before, path.after) for path in paths)])


def is_padded(paths: Sequence[Path]) -> bool:
    return any(path.before or path.after for path in paths)


def as_planar(paths: Sequence[Path]) -> tuple[Path, Path]:
    """Down and across. A sequence's length is an image's width."""
    return (Path(), paths[0]) if len(paths) == 1 else (paths[0], paths[1])


def stride_options(paths: Sequence[Path], same: bool) -> dict[str, Any]:
    down, across = as_planar(paths)
    padding = "same" if same else "valid"
    return {"stride_h": down.stride, "stride_w": across.stride, "padding": padding}


def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def image_of(net: Network, x: Value) -> TensorSpec:
    """An input or weights of [n, c, w] or [n, c, h, w] as [n, h, w, c]."""
    shape = (x.shape[0], *(1, *x.shape[2:])[-2:], x.shape[1])
    return net.arranged(x, channels_last(x.rank), shape)


def from_image(spec: TensorSpec, rank: int) -> Value:
    batch, height, width, channels = spec.shape
    lengths = (height, width)[4 - rank :]
    return Value(spec, (batch, channels, *lengths), channels_last(rank))
