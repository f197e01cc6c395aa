"""Axes, paddings and block shapes that only a run can give, as arithmetic on indices and GATHER.

As in TFLM, the output has the shape that the file stores. A value that would reach outside the
input, or give another shape, stops the run with an index error.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from micrort import ops
from micrort.base import limits
from micrort.graph import Array, Node, Shape, TensorSpec
from micrort.kernels.contract import require, require_choice
from micrort.loading.draft import Draft
from micrort.ops import OpUse
from micrort.ops.arguments import index_input

_INTEGERS, _FLOATS = TensorSpec((), np.int32), TensorSpec((), np.float32)
_FAR = 1 << 30  # beyond any length


@dataclass(frozen=True)
class _Indices:
    """An int32 tensor. Arithmetic on it adds nodes to the draft."""

    draft: Draft
    index: int

    def apply(self, op: str, other: _Indices | ArrayLike) -> _Indices:
        right = other.index if isinstance(other, _Indices) else _constant(other)
        return _Indices(self.draft, self.draft.append(op, [self.index, right], _INTEGERS))

    def __add__(self, other: _Indices | ArrayLike) -> _Indices:
        return self.apply("ADD", other)

    def __sub__(self, other: _Indices | ArrayLike) -> _Indices:
        return self.apply("SUB", other)

    def __mul__(self, other: _Indices | ArrayLike) -> _Indices:
        return self.apply("MUL", other)

    def __divmod__(self, other: _Indices) -> tuple[_Indices, _Indices]:
        return self.apply("FLOOR_DIV", other), self.apply("FLOOR_MOD", other)

    def __getitem__(self, position: int) -> _Indices:
        return self.apply("GATHER", position)

    def pick(self, table: ArrayLike) -> _Indices:
        return _Indices.of(self.draft, table).apply("GATHER", self)

    def gather(self, data: int, axis: int = 0) -> int:
        return self.draft.append("GATHER", [data, self.index], self.draft.tensors[data], axis=axis)

    @classmethod
    def of(cls, draft: Draft, values: ArrayLike) -> _Indices:
        return cls(draft, draft.add(_constant(values)))


def with_run_time_layout(draft: Draft, node: Node) -> Node:
    """The node that gives the file's output. Those before it are added to the draft."""
    use = draft.use(node)
    known = all(spec is None or spec.constant for spec in use.inputs[1:])
    if node.op not in _EXPANSIONS or known or len(use.outputs) != 1:
        return node
    require(
        node.op in _SHAPE_KEEPING or not use.output.open_axes,
        "its output's shape depends on values that are known only at run time",
    )
    require(use.input().size and use.input().rank, "its input is empty or a scalar")
    shape = use.input().shape if node.op in _SHAPE_KEEPING else use.output.shape
    result = _EXPANSIONS[node.op](draft, node, shape)
    return Node("RESHAPE", (result,), node.outputs, {"new_shape": shape}, node.index)


def _constant(values: ArrayLike) -> TensorSpec:
    return TensorSpec.of(np.asarray(values, np.int32))


def _require_few(count: int) -> None:
    require(count <= limits.MADE_ELEMENTS, f"it would compute {count:,} indices as it runs")


def _positions(length: int) -> Array:
    _require_few(length)
    return np.arange(length)


def _given(draft: Draft, node: Node, position: int, count: int | None = None) -> _Indices:
    """An input, as a vector."""
    spec = index_input(draft.use(node), position, f"input {position}", count)
    index = draft.append("CAST", [node.inputs[position]], _INTEGERS)
    return _Indices(draft, draft.reshaped(index, TensorSpec((spec.size,), np.int32)))


def _axis_flags(draft: Draft, node: Node) -> int:
    """A float for each of the data's axes: 1 if input 1 names it, from either end, and else 0."""
    rank = draft.use(node).input().rank
    one_hot = draft.add(TensorSpec.of(np.tile(np.eye(rank, dtype=np.float32), (2, 1))))
    named = (_given(draft, node, 1) + rank).gather(one_hot)
    return draft.append("REDUCE_MAX", [named, _constant([0])], _FLOATS)


def _along_any_axes(draft: Draft, node: Node, shape: Shape) -> int:
    """Compute every result that has the output's size, and pick one. There is seldom a second."""
    use = draft.use(node)
    data = use.input()
    results: dict[frozenset[int], int] = {}  # by the axes that make a difference
    choices = np.full(1 << data.rank, -1)  # by a bit for each axis
    for count in range(1, min(use.input(1).size, data.rank) + 1):
        for axes in itertools.combinations(range(data.rank), count):
            if math.prod(ops.infer(_with_axes(use, axes))[0]) != math.prod(shape):
                continue
            long_axes = frozenset(axis for axis in axes if data.shape[axis] > 1)
            if long_axes not in results:
                inputs = node.inputs[0], _constant(axes)
                made = draft.append(node.op, inputs, use.output, **node.options)
                results[long_axes] = draft.reshaped(made, replace(use.output, shape=shape))
            choices[sum(1 << axis for axis in axes)] = list(results).index(long_axes)
    require(results, f"no axes of {data} give its output {use.output}")
    powers = TensorSpec.of(2 ** np.arange(data.rank, dtype=np.float32))
    bits = draft.append("MUL", [_axis_flags(draft, node), powers], _FLOATS)
    key = draft.append("CAST", [draft.append("SUM", [bits, _constant([0])], _FLOATS)], _INTEGERS)
    stacked = draft.append("PACK", list(results.values()), use.output)
    return _Indices(draft, key).pick(choices).gather(stacked)


def _with_axes(use: OpUse, axes: tuple[int, ...]) -> OpUse:
    return replace(use, inputs=(use.input(), _constant(axes)))


def _reversed(draft: Draft, node: Node, shape: Shape) -> int:
    flags = _Indices(draft, draft.append("CAST", [_axis_flags(draft, node)], _INTEGERS))
    result = node.inputs[0]
    for axis, length in enumerate(shape):
        if length > 1:
            forwards = _positions(length)
            result = flags[axis].pick([forwards, forwards[::-1]]).gather(result, axis)
    return result


def _mirrored(draft: Draft, node: Node, shape: Shape) -> int:
    use, result = draft.use(node), node.inputs[0]
    mode, lengths = use.option("mode"), use.input().shape
    require_choice("mode", mode, ("reflect", "symmetric"))
    require(len(shape) == len(lengths), f"its output must have {len(lengths)} dimensions")
    paddings = _given(draft, node, 1, 2 * len(lengths))
    for axis, (length, padded) in enumerate(zip(lengths, shape, strict=True)):
        if padded != length:
            reach = length - 1 if mode == "reflect" else length
            places = _Indices.of(draft, _positions(padded) + reach) - paddings[2 * axis]
            result = places.pick(np.pad(_positions(length), reach, mode)).gather(result, axis)
    return result


def _shuffled(draft: Draft, node: Node, shape: Shape) -> int:
    """For each pixel of the output, its number among the input's."""
    data = draft.use(node).input()
    axes = data.rank - 2
    require(axes in (1, 2) and len(shape) == data.rank, "it takes 3 or 4 dimensions")
    _require_few(max(math.prod(each[:-1]) for each in (shape, data.shape)))
    blocks, margins = _given(draft, node, 1, axes), _given(draft, node, 2, 2 * axes)
    find = _dealt_pixels if node.op == "SPACE_TO_BATCH_ND" else _gathered_pixels
    source, pixels = find(draft, node.inputs[0], shape, blocks, margins)
    spec = draft.tensors[source]
    rows = replace(spec, shape=(spec.size // spec.shape[-1], spec.shape[-1]))
    return pixels.gather(draft.reshaped(source, rows))


def _dealt_pixels(
    draft: Draft, source: int, shape: Shape, blocks: _Indices, margins: _Indices
) -> tuple[int, _Indices]:
    """The input gains a last row and column of zeros, which stand for all of the padding."""
    data = draft.tensors[source]
    batches, *places = np.ix_(*map(range, shape[:-1]))
    rest, stride = _Indices.of(draft, batches // data.shape[0]), 1
    pixels = _Indices.of(draft, 0)
    for axis in reversed(range(len(places))):
        length, block = data.shape[1 + axis], blocks[axis]
        rest, within = divmod(rest, block)
        place = block * places[axis] + within - margins[2 * axis]
        pixels += place.apply("FLOOR_MOD", _FAR).apply("MINIMUM", length) * stride
        stride *= length + 1
    widths = _constant([(0, 0), *[(0, 1)] * len(places), (0, 0)])
    return draft.append("PAD", [source, widths], data), pixels + batches % data.shape[0] * stride


def _gathered_pixels(
    draft: Draft, source: int, shape: Shape, blocks: _Indices, margins: _Indices
) -> tuple[int, _Indices]:
    tiles = draft.tensors[source].shape[1:-1]
    batches, *places = np.ix_(*map(range, shape[:-1]))
    image = pixels = _Indices.of(draft, 0)
    for axis, length in enumerate(tiles):
        tile, within = divmod(margins[2 * axis] + places[axis], blocks[axis])
        image = image * blocks[axis] + within
        pixels = pixels * length + tile.pick(range(length))
    return source, (image * shape[0] + batches) * math.prod(tiles) + pixels


_SHAPE_KEEPING = ("CUMSUM", "REVERSE_V2")
_BY_AXES = "ARG_MAX ARG_MIN CUMSUM MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN SUM"
_EXPANSIONS: dict[str, Callable[[Draft, Node, Shape], int]] = {
    **dict.fromkeys(_BY_AXES.split(), _along_any_axes),
    "BATCH_TO_SPACE_ND": _shuffled,
    "MIRROR_PAD": _mirrored,
    "REVERSE_V2": _reversed,
    "SPACE_TO_BATCH_ND": _shuffled,
}
