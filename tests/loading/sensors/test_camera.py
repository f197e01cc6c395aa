import numpy as np
import pytest
from PIL import Image, ImageOps

import micrort
from micrort import Builder, MicrortError, Quantization
from micrort.loading.sensors.camera import with_camera
from micrort.options.options import Options
from tests.support.shared import model_path
from tests.support.sound import identity

FORMATS = ("rgb565", "rgb565be", "yuyv", "rgb888", "grey")


def scene(width, height):
    """Smooth, so that any sound way of resizing it gives about the same."""
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    return Image.fromarray(np.uint8(255 * np.dstack([x, y, (x + 1 - y) / 2])))


def encoded(image, name):
    if name == "yuyv":
        planes = np.asarray(image.convert("YCbCr"))
        chroma = np.where(np.arange(image.width) % 2, np.roll(planes[..., 2], 1, 1), planes[..., 1])
        return np.dstack([planes[..., 0], chroma])
    if name.startswith("rgb565"):
        red, green, blue = np.moveaxis(np.asarray(image, np.uint16), 2, 0)
        words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
        return words.astype(">u2" if name.endswith("be") else "<u2")[..., None].view(np.uint8)
    return np.asarray(image.convert("L" if name == "grey" else "RGB"))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("how", ["stretch", "crop", "pad"])
def test_a_frame_becomes_the_picture_that_pillow_would_make(name, channels, how):
    image, size = scene(120, 80), (30, 30)
    model, frame = identity((1, *size, channels), "uint8"), encoded(image, name)
    options = {"camera": f"{name}:120x80", "resize": how}
    ours, other = (micrort.run(model, frame, backend=b, **options) for b in ("numpy", "native"))
    np.testing.assert_array_equal(ours.outputs[0], other.outputs[0])
    fit = {"stretch": Image.Image.resize, "crop": ImageOps.fit, "pad": ImageOps.pad}[how]
    source = image.convert("L") if name == "grey" or channels == 1 else image
    expected = fit(source.convert("RGB" if channels == 3 else "L"), size, Image.Resampling.BILINEAR)
    error = ours.outputs[0].ravel() - np.asarray(expected, int).ravel()
    assert np.abs(error).max() <= (8 if "565" in name else 4)


@pytest.mark.parametrize("seed", range(12))
def test_any_geometry_keeps_to_its_lines_on_every_backend(seed):
    random = np.random.default_rng(seed)
    width, height, *size = 2 * random.integers(1, 30, 4)
    name, how = FORMATS[seed % 5], ("stretch", "crop", "pad")[seed % 3]
    frame = random.integers(0, 256, encoded(scene(width, height), name).shape, np.uint8)
    model = identity((1, *size, 3), "float32")
    options = {"camera": f"{name}:{width}x{height}", "resize": how, "pixels": "imagenet"}
    expected = micrort.run(model, frame, backend="numpy", **options).outputs[0]
    other = {"backend": "emulator", "board": "pico2"} if seed < 3 else {"checked": True}
    np.testing.assert_array_equal(
        micrort.run(model, frame, **other, **options).outputs[0], expected
    )


@pytest.mark.parametrize("transposes", [False, True])
def test_a_frame_of_the_model_s_size_gives_what_its_picture_would(tmp_path, transposes):
    builder = Builder()
    x = builder.input((1, 3, 10, 12), "int8", Quantization(1 / 100, -3))
    builder.op("TRANSPOSE", [x, np.int32([0, 2, 3, 1])]) if transposes else builder.flatten(x)
    scene(12, 10).save(tmp_path / "a.png")
    (tmp_path / "a.bin").write_bytes(encoded(scene(12, 10), "rgb888").tobytes())
    expected = micrort.run(builder.to_bytes(), tmp_path / "a.png", pixels="-1..1").outputs
    given = micrort.run(
        builder.to_bytes(), tmp_path / "a.bin", pixels="-1..1", camera="rgb888:12x10"
    )
    np.testing.assert_array_equal(given.outputs, expected)


@pytest.mark.parametrize("order", [(0, 2, 3, 1), (0, -2, -1, -3)])
def test_a_model_s_own_transpose_to_channels_last_is_dropped(order):
    builder = Builder()
    x = builder.input((1, 3, 10, 12), "int8", Quantization(1 / 255, -128))
    builder.op("TRANSPOSE", [x, np.int32(order)])
    graph = with_camera(builder.build().graph, Options.of(camera="rgb888:12x10").model.stream)
    assert [node.op for node in graph.nodes] == ["CAMERA_LINES"]


def test_person_detection_from_a_camera_takes_16000_bytes():
    options = {"camera": "rgb565:320x240", "board": "nucleo_l4r5zi"}
    for how in "stretch", "crop":
        assert micrort.check(model_path("person_detect"), resize=how, **options).ram_bytes <= 16_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"camera": "rgb565"}, "write it as rgb565:320x240"),
        ({"camera": "bayer:8x8"}, "not one of rgb565"),
        ({"camera": "yuyv:9x8"}, "width must be even"),
        ({"camera": "grey:9x8"}, "--resize stretch"),
        ({"camera": "grey:8x8", "hop": 2}, "takes no --audio or --hop"),
        ({"resize": "crop"}, "need --camera"),
    ],
)
def test_a_wrong_camera_names_the_cause(options, cause):
    with pytest.raises(MicrortError, match=cause):
        micrort.check(identity((1, 8, 8, 1), "uint8"), **options)


def test_a_frame_of_the_wrong_size_names_the_cause(tmp_path):
    (tmp_path / "a.rgb565").write_bytes(bytes(100))
    with pytest.raises(MicrortError, match=r"100 B, which is not a whole number of .* of 128 B"):
        micrort.run(identity((1, 8, 8, 1), "uint8"), tmp_path / "a.rgb565", camera="rgb565:8x8")
