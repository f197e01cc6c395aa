"""The options that put a sensor before the model: audio, a sliding window, or a camera."""

import re
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from micrort.base.errors import MicrortError
from micrort.base.files import StrPath
from micrort.base.text import fold, suggestion
from micrort.base.yaml_fields import Field
from micrort.graph.stream import PIXEL_BYTES
from micrort.options.option import Option, choice, parse_path

Pixels = Literal["stored", "0..1", "-1..1", "0..255", "imagenet"]
Resize = Literal["stretch", "crop", "pad"]
FRONT_ENDS = ("micro_speech", "micro_wake_word")
_LONGEST_SIDE = 8192


class StreamKeywords(TypedDict, total=False):
    audio: StrPath | None
    hop: int | None
    camera: str | None


class CameraKeywords(TypedDict, total=False):
    """The functions that read samples have these as parameters of their own."""

    pixels: Pixels | None
    resize: Resize | None


class Camera(NamedTuple):
    format: str  # of PIXEL_BYTES
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.format}:{self.width}x{self.height}"


@dataclass(frozen=True)
class StreamOptions:
    audio: str | Path | None = None  # one of FRONT_ENDS, or a file
    hop: int | None = None
    camera: Camera | None = None
    pixels: str | None = None
    resize: str | None = None

    def __post_init__(self) -> None:
        if self.camera and (self.audio or self.hop):
            raise MicrortError("--camera gives whole frames, so it takes no --audio or --hop")
        if not self.camera and (self.pixels or self.resize):
            raise MicrortError("in this command, --pixels and --resize need --camera")


def _parse_audio(value: object) -> str | Path:
    path = parse_path(value)
    if isinstance(value, str) and fold(value) in FRONT_ENDS:
        return fold(value)
    if not path.suffix:
        hint = suggestion(str(value), FRONT_ENDS)
        known = f"; use {', '.join(FRONT_ENDS)}, a .tflite preprocessor, or a YAML file"
        raise MicrortError(f"{value!r} is not an audio front end{hint or known}")
    return path


def _read_audio(field: Field) -> StrPath:
    return field.path() if Path(field.text()).suffix else field.text()


def _parse_hop(value: object) -> int:
    typed = isinstance(value, str | Integral) and not isinstance(value, bool)
    text = str(value).strip() if typed else ""
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise MicrortError(f"{value!r} is not a number of rows or frames, from 1")
    return int(text)


def _parse_camera(value: object) -> Camera:
    match = re.fullmatch(
        r"(\w+)\s*:\s*([0-9]{1,9})\s*[x\u00d7]\s*([0-9]{1,9})", str(value).strip().lower()
    )
    if not match:
        raise MicrortError(f"{value!r} is not a camera format; write it as rgb565:320x240")
    camera = Camera(match[1].replace("gray", "grey"), int(match[2]), int(match[3]))
    if camera.format not in PIXEL_BYTES:
        raise MicrortError(f"{camera.format!r} is not one of {', '.join(PIXEL_BYTES)}")
    if not all(2 <= side <= _LONGEST_SIDE for side in (camera.width, camera.height)):
        raise MicrortError(f"a frame's sides must be from 2 to {_LONGEST_SIDE:,} pixels")
    if camera.format == "yuyv" and camera.width % 2:
        raise MicrortError("yuyv has pairs of pixels, so its width must be even")
    return camera


STREAM_OPTIONS = {
    "audio": Option(
        _parse_audio,
        "Take 16-bit PCM through a front end: micro_speech, micro_wake_word, or a .tflite or "
        "YAML file.",
        "FRONT_END",
        read=_read_audio,
    ),
    "hop": Option(
        _parse_hop, "Slide the input over a stream, by N rows or audio frames per inference.", "N"
    ),
    "camera": Option(
        _parse_camera,
        f"Take camera frames line by line. The formats are {', '.join(PIXEL_BYTES)}.",
        "FORMAT:WxH",
    ),
}
CAMERA_OPTIONS = {
    "pixels": choice(Pixels, "With --camera: how pixels were scaled in training."),
    "resize": choice(Resize, "With --camera: how to resize a frame to the input."),
}
