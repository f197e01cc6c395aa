"""An image file as one sample."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from micrort.base import limits
from micrort.base.errors import MicrortError
from micrort.formats.samples.pixels import RESIZES, channel_axis, image_layout
from micrort.formats.samples.target import InputTarget, SampleRange
from micrort.graph import Array

MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow's name for each number of channels
MODE_WORDS = {"L": "grey", "LA": "grey with alpha", "P": "palette", "1": "black and white"}


def image_part(path: Path, target: InputTarget) -> SampleRange:
    layout = image_layout(target.spec)
    if layout is None:
        raise target.mismatch("an image", "an array: the input is not shaped as one image")
    height, width, channels = layout

    def read(_: int) -> Iterator[Array]:
        image = _resized(_decoded(path, MODES[channels], target), (width, height), target)
        pixels = np.asarray(image).reshape(height, width, channels)
        yield pixels.transpose(2, 0, 1) if channel_axis(target.spec) == -3 else pixels

    return SampleRange(1, read, "pixels")


def _decoded(path: Path, mode: str, target: InputTarget) -> Image.Image:
    try:
        with Image.open(path) as image:
            if max(image.size) > limits.IMAGE_SIDE:
                raise MicrortError(
                    f"the image is {image.width:,} wide and {image.height:,} high, and the limit "
                    f"is {limits.IMAGE_SIDE:,}"
                )
            if image.mode.startswith(("I", "F")):  # Pillow would clip these to 255, not scale them
                raise MicrortError(
                    "the image has over 8 bits a channel; save it with 8, or as .npy"
                )
            if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:  # MPO: a phone's JPEG
                raise MicrortError("the image has several frames; save each as a file of its own")
            if mode != "RGBA" and image.has_transparency_data:
                _require_no_drawing_in_alpha(image)
            if image.mode != mode:
                before, after = (MODE_WORDS.get(name, name) for name in (image.mode, mode))
                target.note(f"{before} images are converted to {after}")
            ImageOps.exif_transpose(image, in_place=True)
            return image.convert(mode)
    except (MemoryError, MicrortError, OSError):
        raise
    except Exception as error:  # Pillow's decoders let out whatever a damaged file runs into
        raise MicrortError(f"the image cannot be decoded: {error}") from error


def _require_no_drawing_in_alpha(image: Image.Image) -> None:
    """What shows through is no part of the file, and a drawing may be nothing but its alpha."""
    least, most = image.convert("RGBA").getchannel("A").getextrema()
    if least != most:
        raise MicrortError(
            "parts of the image are transparent, and the input has no alpha channel; save it "
            "without one, on the background that the model was trained with"
        )


def _resized(image: Image.Image, size: tuple[int, int], target: InputTarget) -> Image.Image:
    if image.size == size:
        return image
    how, method = target.used.resize, Image.Resampling.BILINEAR
    if how is None:
        raise target.mismatch(
            f"an image {image.width} wide and {image.height} high",
            f"--resize {' or '.join(RESIZES)}",
        )
    target.note(f"images are resized to {size[0]}x{size[1]}, bilinear, by --resize {how}")
    if how == "crop":
        return ImageOps.fit(image, size, method)
    return ImageOps.pad(image, size, method) if how == "pad" else image.resize(size, method)
