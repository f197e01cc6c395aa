import numpy as np
import pytest
from PIL import Image

from micrort import MicrortError, Quantization, TensorSpec
from micrort.formats.samples import SampleOptions, read_samples

PIXELS = np.arange(0, 240, 10, dtype=np.uint8).reshape(2, 4, 3)
INT8 = TensorSpec((1, 2, 4, 3), "int8", Quantization(1 / 255, -128))
FLOAT = TensorSpec((1, 2, 4, 3), "float32")


@pytest.fixture
def read(tmp_path):
    def read(image, spec, exif=b"", **options):
        Image.fromarray(image).save(tmp_path / "a.png", exif=exif)
        samples = read_samples(tmp_path / "a.png", [spec], SampleOptions(**options))
        return next(iter(samples))[0][0], "\n".join(samples.notes)

    return read


def test_pixels_fill_an_eight_bit_input_and_the_choice_is_noted(read):
    for choice in None, "0..1":
        values, notes = read(PIXELS, INT8, pixels=choice)
        np.testing.assert_array_equal(values, PIXELS.astype(int) - 128)
        assert f"--pixels {choice or 'stored'}" in notes


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("0..255", PIXELS),
        ("-1..1", PIXELS / 127.5 - 1),
        ("imagenet", (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_pixels_become_real_values_in_either_layout(read, choice, expected):
    np.testing.assert_allclose(read(PIXELS, FLOAT, pixels=choice)[0], expected, rtol=1e-6)
    planes = read(PIXELS[:, :2], TensorSpec((1, 3, 2, 2), "float32"), pixels=choice)[0]
    np.testing.assert_allclose(planes, expected[:, :2].transpose(2, 0, 1), rtol=1e-6)


@pytest.mark.parametrize(("how", "corner"), [("stretch", 9), ("crop", 200), ("pad", 0)])
def test_resizing_follows_the_option_and_is_noted(read, how, corner):
    wide = np.full((40, 120), 200, np.uint8)
    wide[:, :30] = 9
    values, notes = read(wide, TensorSpec((1, 10, 10, 1), "uint8"), resize=how)
    assert (values[0, 0, 0], values[5, 5, 0]) == (corner, 200)
    assert f"10x10, bilinear, by --resize {how}" in notes


def test_a_change_of_colours_is_noted(read):
    red = np.full((2, 4, 3), [255, 0, 0], np.uint8)
    values, notes = read(red, TensorSpec((1, 2, 4, 1), "uint8"))
    assert values.max() == 76
    assert "RGB images are converted to grey" in notes


def test_a_photo_is_turned_upright(read):
    exif = Image.Exif()
    exif[0x0112] = 3  # orientation: upside down
    values, _ = read(PIXELS, FLOAT, exif=exif, pixels="0..255")
    np.testing.assert_array_equal(values, PIXELS[::-1, ::-1])


@pytest.mark.parametrize(
    ("pixels", "spec", "cause"),
    [
        (PIXELS, FLOAT, "--pixels 0..1 or"),
        (PIXELS[:, :3], INT8, r"(?s)3 wide and 2 high.*--resize"),
        (PIXELS, TensorSpec((1, 24), "int8"), "not shaped as one image"),
        (np.full((2, 4), 999, np.uint16), INT8, "over 8 bits"),
        (np.zeros((65_536, 1), np.uint8), INT8, "65,536 high, and the limit is 65,535"),
    ],
)
def test_nothing_is_guessed(read, pixels, spec, cause):
    with pytest.raises(MicrortError, match=cause):
        read(pixels, spec)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, of a TIFF's tags
@pytest.mark.parametrize("kind", ["GIF", "PNG", "TIFF", "WEBP"])
def test_an_animation_that_is_cut_off_is_named_and_never_a_crash(tmp_path, kind):
    path, later = tmp_path / "a.png", Image.fromarray(255 - PIXELS)
    Image.fromarray(PIXELS).save(path, kind, save_all=True, append_images=[later])
    whole, refusals = path.read_bytes(), []
    for cut in range(len(whole)):
        path.write_bytes(whole[:cut])
        try:
            [[values]] = read_samples(path, [INT8])
        except MicrortError as error:
            refusals.append(str(error))
        else:  # nothing of the second frame is left
            np.testing.assert_array_equal(values[0], PIXELS.astype(int) - 128)
    assert refusals
    assert all(path.name in refusal for refusal in refusals)


@pytest.mark.parametrize(("scale", "zero"), [(1 / 127.5, -1), (1 / 128, 0), (1, -128), (1, 0)])
def test_pixels_are_stored_where_the_input_spans_a_known_convention(read, scale, zero):
    values, _ = read(PIXELS, TensorSpec(INT8.shape, "int8", Quantization(scale, zero)))
    np.testing.assert_array_equal(values, PIXELS.astype(int) - 128)


@pytest.mark.parametrize(("scale", "zero"), [(0.4 / 255, -128), (4.758 / 255, -14)])
def test_another_range_asks_how_pixels_were_scaled(read, scale, zero):
    with pytest.raises(MicrortError, match=r"(?s)not a usual range of pixels.*--pixels 0\.\.1"):
        read(PIXELS, TensorSpec(INT8.shape, "int8", Quantization(scale, zero)))


def test_ink_in_the_alpha_channel_is_refused_and_an_opaque_one_is_dropped(read):
    drawing = np.zeros((2, 4, 4), np.uint8)
    drawing[0, 1, 3] = 255
    with pytest.raises(MicrortError, match="save it without one"):
        read(drawing, INT8)
    opaque = np.dstack([PIXELS, np.full((2, 4), 255, np.uint8)])
    np.testing.assert_array_equal(read(opaque, INT8)[0], read(PIXELS, INT8)[0])


def test_an_animation_is_not_taken_for_its_first_frame(tmp_path):
    frames = [Image.fromarray(PIXELS), Image.fromarray(255 - PIXELS)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    with pytest.raises(MicrortError, match="several frames"):
        list(read_samples(tmp_path / "a.gif", [INT8]))
