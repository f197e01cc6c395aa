"""What the numbers in tables stand for: real values, an input's stored integers, or pixels.

Text has no types, so a reading is taken only if the others are impossible or give the same values.
"""

import math
from dataclasses import dataclass

import numpy as np

from micrort.base.errors import MicrortError
from micrort.formats.samples import pixels
from micrort.formats.samples.options import Reading, SampleOptions
from micrort.graph import Array, TensorSpec
from micrort.graph.scales import real_range

_MANY_CLIPPED = 0.01  # the share of values from which clipping earns a warning
# Test data may stray beyond the range that a model was calibrated to, but not by this much.
_MOST_OUTSIDE = 0.5  # the share of values outside the input's real range
_MOST_FAR_OUTSIDE = 0.05  # and the share that is a whole span of it away
_GRACE_LSB = 1.01  # a range such as -1..1 ends just past the last stored value
_FEWEST_PIXELS = 49  # of a picture that an input takes as one vector
_EXACT_IN_A_FLOAT = 2**53 - 1


@dataclass
class Clipping:
    """How many real values lie outside the range that a quantized input can hold."""

    count: int = 0
    outside: int = 0
    far_outside: int = 0

    def add(self, real: Array, spec: TensorSpec) -> None:
        low, high = real_range(spec)

        def beyond(margin: float) -> int:
            lowest, highest = np.float64(low - margin), np.float64(high + margin)
            return int(np.count_nonzero((real < lowest) | (real > highest)))

        self.count += real.size
        self.outside += beyond(_GRACE_LSB * spec.scale)
        self.far_outside += beyond(high - low)

    @property
    def is_frequent(self) -> bool:
        return self.outside > _MANY_CLIPPED * self.count

    @property
    def is_plausible(self) -> bool:
        """Whether the values may be scaled as those that the model was calibrated on."""
        return (
            self.outside <= _MOST_OUTSIDE * self.count
            and self.far_outside <= _MOST_FAR_OUTSIDE * self.count
        )


class Survey:
    """What all the tables of one input hold. They share one reading."""

    def __init__(self, spec: TensorSpec) -> None:
        self.spec = spec
        self.quantized = spec.dtype.kind in "iu" and spec.scale > 0
        self.count = 0
        self.clipping = Clipping()  # if they are real values
        self.low, self.high, self.whole = math.inf, -math.inf, True
        self._range = real_range(spec) if self.quantized else (-math.inf, math.inf)

    def add(self, values: Array) -> None:
        self.count += values.size
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
        self.whole = self.whole and bool(np.all(values == np.trunc(values)))
        if self.quantized:
            self.clipping.add(values, self.spec)

    def meaning(self, options: SampleOptions, recorded: Reading | None) -> str:
        """One of "real", "stored" and "pixels"."""
        if options.input_type or options.pixels:
            return self._as_asked(options)
        if recorded and recorded.table == "pixels" and self._holds("uint8"):
            return "pixels"
        if self.spec.dtype.kind == "f" or (self.quantized and not self.whole):
            return "real"
        if not self.quantized:
            return "stored"
        possible = self._possible(recorded)
        if recorded is None and possible and self._agree(possible):
            return possible[0]
        if recorded is not None and (meaning := self._by_record(recorded, possible)):
            return meaning
        low, high = self._range
        raise MicrortError(
            f"its numbers are all integers, from {self.low:g} to {self.high:g}, and the input's "
            f"range is {low:.4g} to {high:.4g}; the file does not say whether they are real "
            "values or already quantized\n  try --input-type float32 for real values, "
            f"--input-type {self.spec.dtype} for quantized ones, or --pixels"
        )

    def _as_asked(self, options: SampleOptions) -> str:
        dtype = np.dtype(options.input_type or "uint8")
        if dtype.kind == "f":
            return "real"
        if not self._holds(dtype.name):
            raise MicrortError(
                f"its numbers, from {self.low:g} to {self.high:g}, are not all {dtype} values"
                "\n  try --input-type float32 if they are real values"
            )
        return "pixels" if options.pixels and dtype == np.uint8 else "stored"

    def _by_record(self, recorded: Reading, possible: list[str]) -> str | None:
        if recorded.table:
            return recorded.table if recorded.table in possible else None
        if recorded.pixels:
            rival = "real" in possible and recorded.pixels != "0..255"  # which are the same
            return "pixels" if "pixels" in possible and not rival else None
        # The samples were arrays of real values. So are these, unless they look like a dump.
        rival = "stored" in possible and self.clipping.is_frequent
        return "real" if "real" in possible and not rival else None

    def _holds(self, dtype: str) -> bool:
        bounds = np.iinfo(dtype)
        return self.whole and bounds.min <= self.low <= self.high <= min(
            bounds.max, _EXACT_IN_A_FLOAT
        )

    def _possible(self, recorded: Reading | None) -> list[str]:
        spec = self.spec
        if recorded:
            takes_pixels = recorded.pixels is not None
        else:
            flattened = spec.size >= _FEWEST_PIXELS and pixels.spans_all_pixels(spec)
            takes_pixels = flattened or self._is_picture()
        readings = {
            "real": self.clipping.is_plausible,
            "stored": self._holds(spec.dtype.name),
            "pixels": takes_pixels and self._holds("uint8"),
        }
        return [name for name, possible in readings.items() if possible]

    def _is_picture(self) -> bool:
        return self.spec.rank == 4 and pixels.image_layout(self.spec) is not None

    def _agree(self, readings: list[str]) -> bool:
        """Whether these give the same stored value for every number in the tables' range."""
        spec = self.spec
        if "pixels" in readings and not pixels.spans_all_pixels(spec):
            return False  # there is no knowing which convention
        if readings == ["pixels"]:
            return self._is_picture()  # other numbers that large may only lack their scaling
        numbers = np.unique(np.linspace(self.low, self.high, 1 << 16).round())
        results = [spec.quantize(numbers)] if "real" in readings else []
        if "stored" in readings:
            results.append(numbers)
        if "pixels" in readings:
            results.append(pixels.as_stored(numbers, spec))
        return all(np.array_equal(results[0], other) for other in results[1:])
