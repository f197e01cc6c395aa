"""The model input that samples are read for, and how given values become its own."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from micrort.base.errors import MicrortError
from micrort.formats.samples import pixels
from micrort.formats.samples.meaning import Clipping, Survey
from micrort.formats.samples.options import Reading, SampleOptions
from micrort.graph import Array, Shape, TensorSpec
from micrort.graph.scales import real_range

# An array's type says what its values are. Pixels are bytes; a table gives float64 and no type.
Kind = Literal["array", "pixels", "table"]
_MOST_OVERSHOOT = 2  # times the brightest pixel, as resampling or added noise may give


class SampleRange(NamedTuple):
    """The samples of one file, for one input."""

    length: int
    # Given a number of samples, yields the file's values in order, at most that many at a time.
    read: Callable[[int], Iterator[Array]]
    kind: Kind = "array"
    ids: list[str] | None = None  # each sample's, where a table has a column of them


@dataclass(eq=False)
class InputTarget:
    """One input of a model. It gathers the choices that were made in reading for it."""

    index: int
    spec: TensorSpec
    options: SampleOptions
    record: Reading | None = None  # how `quantize` read this input's samples
    used: Reading = field(default_factory=Reading)  # how these have been read
    name: str = ""  # in the model's signature
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    _clipped: Clipping = field(default_factory=Clipping)

    def __post_init__(self) -> None:
        self.used.pixels = self.options.pixels or self.recorded.pixels
        self.used.resize = self.options.resize or self.recorded.resize

    def __str__(self) -> str:
        name = self.name or self.spec.name
        return f"input {self.index} {name!r}" if name else f"input {self.index}"

    @property
    def quantized(self) -> bool:
        return self.spec.dtype.kind in "iu" and self.spec.scale > 0

    @property
    def recorded(self) -> Reading:
        return self.record or Reading()

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.spec)

    def settle_tables(self) -> None:
        """Decide what the tables' numbers are, once all have been surveyed."""
        meaning = self.used.table = self.survey.meaning(self.options, self.record)
        if meaning == "stored":
            dtype = np.dtype(self.options.input_type or self.spec.dtype)
            self._check_type(dtype, f"{dtype} values")
            if self.quantized:
                self.note(f"the CSV file holds stored {self.spec.dtype} values (see --input-type)")

    def note(self, text: str) -> None:
        self.notes[text] = None

    def mismatch(self, given: str, advice: str = "") -> MicrortError:
        lines = [f"{self} expects {self.spec}, but was given {given}", advice]
        return MicrortError("\n  try ".join(filter(None, lines)))

    def count(self, shape: Shape, dtype: np.dtype[Any]) -> int:
        """How many samples an array holds. Axes of length 1, such as the batch, may be left out."""
        given = str(TensorSpec(shape, dtype))
        self._check_type(dtype, given)
        wanted = _squeeze(self.spec.shape)
        if _squeeze(shape) == wanted:
            return 1
        if shape and _squeeze(shape[1:]) == wanted:
            return shape[0]
        raise self.mismatch(given, "one sample of that shape, or many stacked on a new first axis")

    def convert(self, values: Array, kind: Kind = "array") -> Array:
        """Values that passed `count`, as a fresh stack of samples in the input's own type."""
        values = values.reshape(-1, *self.spec.shape)
        meaning = self.used.table if kind == "table" else kind
        if meaning == "pixels" or self._are_pixels(values.dtype):
            values, meaning = self._from_pixels(values), "array"
        elif meaning == "array" and values.dtype.kind == "f":
            self._require_no_pixels(values)
        if self.quantized and values.dtype.kind == "f" and meaning != "stored":
            return self._quantize(values)
        with np.errstate(invalid="ignore", over="ignore"):
            stored = np.array(values, self.spec.dtype, order="C")
        if stored.dtype.kind != "f" and stored.dtype != values.dtype:
            lost = values[stored != values]
            if lost.size:
                raise self.mismatch(f"the value {lost[0]}, which that type cannot hold")
        return stored

    def warning(self) -> str | None:
        """What to say if many of the values converted so far were out of the input's range."""
        if not self._clipped.is_frequent:
            return None
        return f"{self._clipping()}. Are the samples scaled as in training?"

    def require_scaled(self) -> None:
        """Refuse to score values that cannot have been scaled as in training, unless asked to."""
        if not (self._clipped.is_plausible or self.options.input_type or self.options.pixels):
            raise MicrortError(
                f"{self._clipping()}, so an accuracy would mislead\n  try the samples scaled as in "
                "training, pixels as uint8 with --pixels, or --input-type float32 to clip them"
            )

    def _clipping(self) -> str:
        low, high = real_range(self.spec)
        share = self._clipped.outside / self._clipped.count
        held = f"{low:.4g} to {high:.4g}"
        return f"{share:.1%} of the values for {self} were clipped: it holds {held}"

    def _require_no_pixels(self, real: Array) -> None:
        """--pixels converts bytes alone, so floats that come with it must be scaled already."""
        choice = self.options.pixels
        if choice is None or choice == "0..255" or (choice == "stored" and not self.quantized):
            return
        top = real_range(self.spec)[1] if choice == "stored" else pixels.brightest(choice)
        if real.max(initial=0) > _MOST_OVERSHOOT * max(top, 1):
            raise MicrortError(
                f"its floats reach {real.max():g}, and --pixels {choice} converts only uint8 values"
                "\n  try the array saved as uint8, or no --pixels if these are real values"
            )

    def _check_type(self, dtype: np.dtype[Any], given: str) -> None:
        """Refuse integers that are not plainly the input's own, rather than guess their scale."""
        wanted = self.spec.dtype
        if dtype.name == wanted.name or dtype.kind == "f" or self._are_pixels(dtype):
            return
        if dtype.kind in "biu" and wanted.kind != "f" and not self.quantized:
            return
        advice = f"{wanted} values" + (", or floats to be quantized" if self.quantized else "")
        raise self.mismatch(given, advice + (", or --pixels" if dtype == np.uint8 else ""))

    def _are_pixels(self, dtype: np.dtype[Any]) -> bool:
        on_record = self.recorded.pixels is not None and self.spec.dtype != np.uint8
        return dtype == np.uint8 and (self.options.pixels is not None or on_record)

    def _convention(self) -> str:
        spec = self.spec
        choice = self.used.pixels
        if choice in (None, "stored") and spec.dtype not in (np.int8, np.uint8):
            raise self.mismatch("pixels", pixels.ADVICE)
        if choice is None and not pixels.spans_all_pixels(spec):
            low, high = real_range(spec)
            raise MicrortError(
                f"{self} has the range {low:.4g} to {high:.4g}, which is not a usual range of "
                f"pixels, so how they were scaled is unknown\n  try {pixels.ADVICE}, or --pixels "
                "stored"
            )
        return choice or "stored"

    def _from_pixels(self, values: Array) -> Array:
        choice = self._convention()
        if choice == "stored":
            dtype = self.spec.dtype
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            self.note(f"pixels 0..255 are stored as {dtype} {low}..{high} (--pixels stored)")
            return pixels.as_stored(values, self.spec)
        mean, deviation = map(np.array, pixels.REAL_PIXELS[choice])
        if mean.ndim:
            axis = pixels.channel_axis(self.spec)
            if axis is None or self.spec.shape[axis] != mean.size:
                raise self.mismatch(f"--pixels {choice}, which is for three channels")
            mean, deviation = (part.reshape(-1, *[1] * (-1 - axis)) for part in (mean, deviation))
        origin = "" if self.options.pixels else ", as when the model was quantized"
        self.note(f"pixels become real values by --pixels {choice}{origin}")
        real: Array = ((values / 255 - mean) / deviation).astype(np.float32)
        return real

    def _quantize(self, real: Array) -> Array:
        spec = self.spec
        if np.isnan(real).any():
            raise self.mismatch("NaN, which has no quantized value")
        self.note(
            f"real values are quantized for {self}: scale {spec.scale:.6g}, "
            f"zero point {spec.zero_point}"
        )
        self._clipped.add(real, spec)
        return np.ascontiguousarray(spec.quantize(real))


def as_input(values: ArrayLike, index: int, spec: TensorSpec) -> Array:
    """One sample in an input's own shape and type, by the same rules as a file's."""
    target = InputTarget(index, spec, SampleOptions())
    try:
        given = np.asarray(values)
    except ValueError:
        raise target.mismatch("rows of unequal lengths") from None
    if _squeeze(given.shape) != _squeeze(spec.shape):
        raise target.mismatch(str(TensorSpec(given.shape, given.dtype)))
    target.count(given.shape, given.dtype)
    sample = target.convert(given)[0, ...]
    if warning := target.warning():
        warnings.warn(warning, stacklevel=3)
    return sample


def as_units(values: ArrayLike, unit: TensorSpec) -> Array:
    """Any number of a stream's units, stacked, by the same rules."""
    target, given = InputTarget(0, unit, SampleOptions()), np.asarray(values)
    if given.dtype.kind == "f" and unit.dtype == np.int16 and not unit.scale:
        raise target.mismatch("floats", "16-bit samples")
    if given.ndim > 1 or unit.size == 1:
        target.count(given.shape, given.dtype)
    elif given.size % unit.size:
        raise target.mismatch(f"{given.size:,} values", f"a multiple of {unit.size:,}")
    else:
        target.count((given.size // unit.size, *unit.shape), given.dtype)
    units = target.convert(given)
    if warning := target.warning():
        warnings.warn(warning, stacklevel=3)
    return units


def _squeeze(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)
