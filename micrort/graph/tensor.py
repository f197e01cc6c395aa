"""The description of a tensor: all but where it is stored."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True, init=False)
class Quantization:
    """real = scale * (stored - zero_point), for the tensor or for each index along `axis`."""

    scales: tuple[float, ...]  # each exactly a float32, as model files store them
    zero_points: tuple[int, ...]  # one a scale
    axis: int

    def __init__(self, scales: ArrayLike, zero_points: ArrayLike = 0, axis: int = 0) -> None:
        rounded = np.asarray(scales, np.float32).ravel()
        points = np.broadcast_to(np.asarray(zero_points, np.int64).ravel(), rounded.shape)
        object.__setattr__(self, "scales", tuple(rounded.tolist()))
        object.__setattr__(self, "zero_points", tuple(points.tolist()))
        object.__setattr__(self, "axis", axis if rounded.size > 1 else 0)

    @property
    def per_channel(self) -> bool:
        return len(self.scales) > 1


@dataclass(frozen=True, eq=False, init=False, repr=False)
class TensorSpec:
    """A tensor's shape, type and quantization. Two specs are one tensor only if identical."""

    shape: Shape
    dtype: np.dtype[Any]
    quantization: Quantization | None
    name: str
    data: Array | None  # a constant's values, or a variable's values after a reset
    variable: bool  # state: it keeps its values from one run to the next
    open_axes: tuple[int, ...]  # axes whose length the model file leaves to the user
    packed: bool  # int8 here, but int4 in the model file, which TFLM unpacks into its arena

    def __init__(
        self,
        shape: Iterable[int],
        dtype: DTypeLike,
        quantization: Quantization | None = None,
        name: str = "",
        data: Array | None = None,
        variable: bool = False,
        open_axes: tuple[int, ...] = (),
        packed: bool = False,
    ) -> None:
        vars(self).update(
            shape=tuple(int(length) for length in shape),
            dtype=np.dtype(dtype),
            quantization=quantization,
            name=name,
            data=data,
            variable=variable,
            open_axes=open_axes,
            packed=packed,
        )

    @classmethod
    def of(
        cls, data: Array, quantization: Quantization | None = None, name: str = ""
    ) -> TensorSpec:
        """The constant that holds `data`."""
        return cls(data.shape, data.dtype, quantization, name, data)

    @classmethod
    def state(
        cls,
        shape: Iterable[int],
        dtype: DTypeLike,
        quantization: Quantization | None = None,
        name: str = "",
    ) -> TensorSpec:
        """A variable as TFLM resets it: to its zero point if int8, else to 0. Takes no memory."""
        fill = quantization.zero_points[0] if quantization and np.dtype(dtype) == np.int8 else 0
        data = np.broadcast_to(np.array(fill, dtype), tuple(shape))
        return cls(data.shape, dtype, quantization, name, data, variable=True)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def constant(self) -> bool:
        return self.data is not None and not self.variable

    @property
    def scale(self) -> float:
        """The first scale; 0 where there is no quantization, as in TFLM."""
        return self.quantization.scales[0] if self.quantization else 0.0

    @property
    def zero_point(self) -> int:
        return self.quantization.zero_points[0] if self.quantization else 0

    @property
    def rows(self) -> int:
        """The length of the outermost axis above 1, the last axis apart: H, or W where H is 1."""
        if 0 in self.shape:  # or a kernel would loop over any number of empty rows
            return 1
        return next((length for length in self.shape[:-1] if length > 1), 1)

    def dequantize(self, values: Array) -> Array:
        """Stored values in real units, as float32. Leading axes may be added to the shape."""
        if self.quantization is None or self.dtype.kind == "f":
            return values.astype(np.float32)
        scales, points = self._channel_parameters()
        real: Array = ((values.astype(np.float64) - points) * scales).astype(np.float32)
        return real

    def quantize(self, real: ArrayLike) -> Array:
        """Real values as stored ones: divided in float32, ties away from zero, saturated."""
        if self.quantization is None or self.dtype.kind == "f":
            return np.asarray(real).astype(self.dtype)
        scales, points = self._channel_parameters()
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.array(np.asarray(real, np.float32) / scales, np.float64)
        steps += np.copysign(0.5, steps)  # in place from here on: weights can be large
        np.nan_to_num(np.trunc(steps, out=steps), copy=False)
        steps += points
        limits = np.iinfo(self.dtype)
        return steps.clip(limits.min, limits.max, out=steps).astype(self.dtype)

    def _channel_parameters(self) -> tuple[Array, Array]:
        assert self.quantization is not None
        per_channel = self.quantization.per_channel
        shape = (-1, *[1] * (self.rank - self.quantization.axis - 1)) if per_channel else ()
        return (
            np.array(self.quantization.scales, np.float32).reshape(shape),
            np.array(self.quantization.zero_points).reshape(shape),
        )

    def __str__(self) -> str:
        return f"{self.dtype.name}[{','.join(map(str, self.shape))}]"

    def __repr__(self) -> str:
        return f"TensorSpec({self.name!r}, {self})" if self.name else f"TensorSpec({self})"
