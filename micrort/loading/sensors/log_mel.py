"""Log-mel and MFCC features in float32, as tf.signal, torchaudio and librosa compute them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from micrort.graph import Array, TensorSpec
from micrort.kernels.contract import require
from micrort.loading.sensors.prologue import Prologue
from micrort.ops.signal.filter_bank import MOST_CHANNELS

_FULL_SCALE = 32768  # a sample of this size is 1.0, as every library reads a WAV file
_LONGEST_FFT, _MOST_WEIGHTS = 16384, 1 << 22
_LEAST_FLOAT32 = float(np.finfo(np.float32).tiny)
_MOST_GAIN = 1e9  # of a filter, or of dividing by the deviation; far more would overflow float32
_SLANEY_KNEE_HZ, _SLANEY_KNEE_MEL, _SLANEY_STEP = 1000, 15, math.log(6.4) / 27


@dataclass(frozen=True)
class LogMel:
    """A periodic Hann window, an FFT, triangular filters, a logarithm, and perhaps a DCT."""

    # tf.signal pads a short window at its end, draws its triangles over mels and not hertz, and
    # scales the DCT's first coefficient like the others.
    as_tensorflow: bool = field(metadata={"key": False})
    center: bool  # half an FFT of silence comes before the first sample
    power: int  # 1 sums magnitudes, and 2 their squares
    mel_scale: str = field(metadata={"choices": ("htk", "slaney")})
    equal_areas: bool  # of the triangles, and not equal heights
    log: str = field(metadata={"choices": ("natural", "db")})
    log_offset: float  # added before the logarithm
    log_floor: float  # and the least that it is taken of
    time_last: bool
    lower_hz: float = 0
    upper_hz: float | None = None  # half the sample rate
    sample_rate: int = 0
    fft_length: int = 0
    window_length: int | None = None  # the FFT's
    frame_step: int = 0
    mel_channels: int = 0
    coefficients: int | None = None  # of the DCT that are kept; None for no DCT
    mean: float = 0  # taken off the result,
    deviation: float = 1  # which is then divided by this

    @property
    def channels(self) -> int:
        return self.coefficients or self.mel_channels

    @property
    def frame_length(self) -> int:
        return self._window_length if self.as_tensorflow else self.fft_length

    @property
    def zeros(self) -> int:
        return self.frame_length // 2 if self.center else 0

    @property
    def _window_length(self) -> int:
        return self.fft_length if self.window_length is None else self.window_length

    @property
    def _upper_hz(self) -> float:
        return self.sample_rate / 2 if self.upper_hz is None else self.upper_hz

    def check(self) -> None:
        require(
            4 <= self.fft_length <= _LONGEST_FFT and self.fft_length % 2 == 0,
            f"fft_length must be even, and from 4 to {_LONGEST_FFT:,}",
        )
        require(1 < self._window_length <= self.fft_length, "window_length must be within the FFT")
        require(0 < self.frame_step <= self.frame_length, "frame_step must be within a frame")
        most = min(MOST_CHANNELS, _MOST_WEIGHTS // self.fft_length)
        require(0 < self.mel_channels <= most, f"mel_channels must be from 1 to {most:,}")
        require(
            self.coefficients is None or 0 < self.coefficients <= self.mel_channels,
            "coefficients must be from 1 to mel_channels",
        )
        require(
            0 <= self.lower_hz < self._upper_hz <= self.sample_rate / 2,
            "lower_hz and upper_hz must be in order, and at most half the sample_rate",
        )
        require(self.power in (1, 2), "power must be 1 or 2")
        require(
            max(self.log_offset, self.log_floor) >= _LEAST_FLOAT32,
            "silence needs a log_offset or log_floor of 1.2e-38 or more, as features are float32",
        )
        require(self.deviation >= 1 / _MOST_GAIN, f"deviation must be {1 / _MOST_GAIN:g} or more")
        with np.errstate(all="ignore"):  # a triangle with no width has no number as its height
            highest = self._filters().max()
        require(highest <= _MOST_GAIN, "lower_hz and upper_hz are too close for the mel_channels")

    def build(self, prologue: Prologue, audio: int, like: TensorSpec) -> int:
        def apply(op: str, x: int, values: Array | float) -> int:
            return prologue.op(op, [x, prologue.constant(np.atleast_1d(values), "f4")], "float32")

        frame = apply("MUL", prologue.op("CAST", [audio], "float32"), self._window() / _FULL_SCALE)
        [bins] = prologue.signal("SignalRfft", [frame], "float32", T=0, fft_length=self.fft_length)
        filters = prologue.constant(self._filters(), np.float32)
        mel = prologue.op("MEL_FILTER_BANK", [bins, filters], "float32", power=self.power)
        if self.log_offset:
            mel = apply("ADD", mel, self.log_offset)
        if self.log_floor:
            mel = apply("MAXIMUM", mel, self.log_floor)
        features = prologue.op("LOG", [mel], "float32")
        # Decibels are of power, so a magnitude's count double.
        factor = (20 / self.power / math.log(10) if self.log == "db" else 1) / self.deviation
        if self.coefficients:
            features = apply("FULLY_CONNECTED", features, self._cosines() * factor)
        elif factor != 1:
            features = apply("MUL", features, factor)
        if self.mean:
            features = apply("SUB", features, self.mean / self.deviation)
        if like.dtype.kind == "f":
            return features
        require(like.scale > 0, f"its input is {like.dtype} with no scale")
        return prologue.op("QUANTIZE", [features], like.dtype, like.quantization)

    def _window(self) -> Array:
        length = self._window_length
        # tf.signal's periodic window of an odd length is the symmetric one.
        period = length - length % 2 if self.as_tensorflow else length
        hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / period)
        spare = self.frame_length - length
        return np.pad(hann, (spare // 2, spare - spare // 2))

    def _filters(self) -> Array:
        """[channels, bins]."""
        hertz = np.linspace(0, self.sample_rate / 2, self.fft_length // 2 + 1)
        low, high = self._mels(np.array([self.lower_hz, self._upper_hz]))
        mels = np.linspace(low, high, self.mel_channels + 2)[:, None]
        corners = self._hertz(mels)
        bins, edges = (self._mels(hertz), mels) if self.as_tensorflow else (hertz, corners)
        rising = (bins - edges[:-2]) / (edges[1:-1] - edges[:-2])
        falling = (edges[2:] - bins) / (edges[2:] - edges[1:-1])
        triangles: Array = np.maximum(0, np.minimum(rising, falling))
        return triangles * 2 / (corners[2:] - corners[:-2]) if self.equal_areas else triangles

    def _mels(self, hertz: Array) -> Array:
        if self.mel_scale == "htk":
            return np.asarray(1127 * np.log1p(hertz / 700))
        above = np.log(np.maximum(hertz / _SLANEY_KNEE_HZ, 1)) / _SLANEY_STEP
        return np.asarray(np.minimum(hertz / _SLANEY_KNEE_HZ, 1) * _SLANEY_KNEE_MEL + above)

    def _hertz(self, mels: Array) -> Array:
        if self.mel_scale == "htk":
            return np.asarray(700 * np.expm1(mels / 1127))
        above = np.exp(np.maximum(mels - _SLANEY_KNEE_MEL, 0) * _SLANEY_STEP)
        return np.asarray(np.minimum(mels / _SLANEY_KNEE_MEL, 1) * _SLANEY_KNEE_HZ * above)

    def _cosines(self) -> Array:
        """The DCT of type II, as [coefficients, channels]."""
        count = self.mel_channels
        angles = np.outer(np.arange(self.channels), np.arange(count) + 0.5) * np.pi / count
        cosines: Array = np.cos(angles) * math.sqrt(2 / count)
        if not self.as_tensorflow:
            cosines[0] /= math.sqrt(2)
        return cosines


LIBRARIES = {
    "tf.signal": LogMel(
        as_tensorflow=True,
        center=False,
        power=1,
        mel_scale="htk",
        equal_areas=False,
        log="natural",
        log_offset=1e-6,
        log_floor=0,
        time_last=False,
        lower_hz=125,
        upper_hz=3800,
    ),
    "torchaudio": LogMel(
        as_tensorflow=False,
        center=True,
        power=2,
        mel_scale="htk",
        equal_areas=False,
        log="db",
        log_offset=0,
        log_floor=1e-10,
        time_last=True,
    ),
}
LIBRARIES["librosa"] = replace(LIBRARIES["torchaudio"], mel_scale="slaney", equal_areas=True)
