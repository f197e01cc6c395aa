"""A camera's frame in place of a model's picture."""

import numpy as np

from micrort.formats.samples import SampleOptions
from micrort.formats.samples.options import record_of
from micrort.formats.samples.pixels import RESIZES, channel_axis, image_layout
from micrort.formats.samples.target import InputTarget
from micrort.graph import Array, Graph, Node, TensorSpec
from micrort.graph.stream import PIXEL_BYTES, Stream
from micrort.kernels.contract import Unsupported, require
from micrort.loading.sensors.prologue import Prologue
from micrort.ops import OpUse
from micrort.ops.movement.transpose import permutation_of
from micrort.ops.signal.camera import Placing
from micrort.options.stream import StreamOptions

_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def with_camera(graph: Graph, options: StreamOptions) -> Graph:
    assert options.camera is not None
    camera, prologue = options.camera, Prologue(graph)
    spec, record = graph.tensors[prologue.target], record_of(graph)
    layout = image_layout(spec)
    if layout is None or layout[2] == 4:
        raise Unsupported(f"its input, {spec}, is not one image of 1 or 3 channels")
    height, width, channels = layout
    # Pixels become values by the rules, and the record, that a picture in a file follows.
    choices = SampleOptions(options.pixels, options.resize)
    reading = InputTarget(0, spec, choices, record[0] if record else None)
    require(
        reading.used.resize or (camera.height, camera.width) == (height, width),
        f"its images are {width}x{height}, and the camera's {camera.width}x{camera.height}\n  try "
        f"--resize {' or '.join(RESIZES)}",
    )
    down, across = _placings((camera.height, camera.width), (height, width), reading.used.resize)

    shape = (1, camera.height, camera.width, PIXEL_BYTES[camera.format])
    frame = prologue.add(TensorSpec(shape, "uint8", name="frame"))
    levels = prologue.add(TensorSpec.of(_levels(reading, channels)))
    picture: TensorSpec | int = prologue.target
    undoing = _transposition_to_channels_last(graph)
    planes = channels > 1 and channel_axis(spec) == -3
    if planes and undoing:
        picture = undoing.outputs[0]
    elif spec.shape != (1, *layout):
        picture = TensorSpec((1, *layout), spec.dtype, spec.quantization, "picture")
    settings = {"format": camera.format, "down": down, "across": across}
    [made] = prologue.node("CAMERA_LINES", [frame, levels], [picture], **settings)
    if planes and not undoing:
        prologue.transposed_into_target(made, _CHANNELS_FIRST)
    elif not planes and made != prologue.target:
        prologue.node("RESHAPE", [made], [prologue.target], new_shape=spec.shape)
    stream = Stream("line", camera.height, camera.height, origin=f"--camera {camera}")
    return prologue.before_model(frame, stream, [undoing] if planes and undoing else [])


def _levels(reading: InputTarget, channels: int) -> Array:
    """The input's value for each level from 0 to 255: a row a channel, or one if they are alike."""
    spec = TensorSpec((1, 256, 1, channels), reading.spec.dtype, reading.spec.quantization)
    ramp = np.arange(256, dtype=np.uint8).repeat(channels)
    by_channel = InputTarget(0, spec, reading.options, reading.record).convert(ramp, "pixels")
    levels = np.ascontiguousarray(by_channel.reshape(256, channels).T)
    return levels[:1] if (levels == levels[0]).all() else levels


def _placings(frame: tuple[int, int], picture: tuple[int, int], how: str | None) -> list[Placing]:
    """Down and across. `crop` takes the frame's centre, and `pad` fills the picture's."""
    ratios = [wanted / given for given, wanted in zip(frame, picture, strict=True)]
    placings = []
    for given, wanted in zip(frame, picture, strict=True):
        taken = max(1, round(wanted / max(ratios))) if how == "crop" else given
        shown = max(1, round(given * min(ratios))) if how == "pad" else wanted
        placings.append(Placing((given - taken) // 2, taken, (wanted - shown) // 2, shown))
    return placings


def _transposition_to_channels_last(graph: Graph) -> Node | None:
    """The input's only reader, if all it does is to put the channels where a camera has them."""
    readers = graph.consumers[graph.inputs[0]]
    if len(readers) != 1 or readers[0].op != "TRANSPOSE" or graph.inputs[0] in graph.outputs:
        return None
    order = permutation_of(OpUse.of(graph, readers[0]))
    return readers[0] if tuple(order) == _CHANNELS_LAST else None
