"""Operators that work along axes: sums, extremes and their positions, and running totals."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from micrort.formats.onnx.call import Call, checked_axis, converts
from micrort.formats.onnx.converters.elementwise.base import (
    apply,
    arithmetic,
    as_int32,
    cast,
    combine,
    compare,
    select,
)
from micrort.formats.onnx.converters.movement.reshaping import reshape
from micrort.formats.onnx.converters.movement.slicing import cut, join
from micrort.formats.onnx.intervals import Interval
from micrort.formats.onnx.network import Network
from micrort.formats.onnx.value import Value, along, constant
from micrort.kernels.contract import require

_REDUCTIONS = {
    "GlobalAveragePool": "MEAN",
    "GlobalMaxPool": "REDUCE_MAX",
    "ReduceMax": "REDUCE_MAX",
    "ReduceMean": "MEAN",
    "ReduceMin": "REDUCE_MIN",
    "ReduceSum": "SUM",
    "ReduceProd": "PRODUCT",
}
_PAIRWISE = {"SUM": "ADD", "PRODUCT": "MUL", "REDUCE_MAX": "MAXIMUM", "REDUCE_MIN": "MINIMUM"}
_LARGEST = float(np.finfo(np.float32).max)


def reduced(net: Network, op: str, x: Value, axes: Sequence[int]) -> Value:
    """The axes are kept, with a length of 1."""
    if not axes:
        return x
    if x.dtype == np.bool_:
        op = "REDUCE_ANY" if op == "REDUCE_MAX" else "REDUCE_ALL"
    elif x.dtype.kind != "f" or op == "PRODUCT":
        require(op in _PAIRWISE, "it takes the mean of integers; cast them to float32 first")
        for axis in axes:
            x = _by_halves(net, _PAIRWISE[op], x, axis)
        return x
    spec = net.emit(op, net.arranged(x), sorted(map(x.position, axes)), keep_dims=True)
    return Value(spec, tuple(1 if axis in axes else n for axis, n in enumerate(x.shape)), x.order)


def _by_halves(net: Network, op: str, x: Value, axis: int) -> Value:
    """Where TFLite has no reduction, the two halves are combined until one element is left."""
    odd_ones = []
    while (length := x.shape[axis]) > 1:
        if length % 2:
            odd_ones.append(cut(net, x, axis, length - 1, 1))
        low, high = (cut(net, x, axis, start, length // 2) for start in (0, length // 2))
        x = arithmetic(net, op, low, high)
    return reduce(partial(arithmetic, net, op), odd_ones, x)


def _axes(call: Call) -> list[int]:
    rank = call.x.rank
    if call.op.startswith("Global"):
        return list(range(2, rank))
    call.ignore("keepdims")
    given = {checked_axis(axis, rank) for axis in call.constant(1, "axes", []).ravel().tolist()}
    none = call.get("noop_with_empty_axes", 0)
    return sorted(given) if given or none else list(range(rank))


@converts(*_REDUCTIONS)
def _reduction(call: Call) -> Value:
    result = reduced(call.net, _REDUCTIONS[call.op], call.x, _axes(call))
    return reshape(call.net, result, call.shape)


@converts("ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "GlobalLpPool")
def _sum_with_functions(call: Call) -> Value:
    terms, power = call.x, {"ReduceL1": 1, "ReduceLogSum": 0}.get(call.op)
    power = call.get("p", 2) if power is None else power
    if power:
        terms = call.node("Pow", call.node("Abs", terms) if power % 2 else terms, float(power))
    result = reshape(call.net, reduced(call.net, "SUM", terms, _axes(call)), call.shape)
    if call.op == "ReduceLogSum":
        return call.node("Log", result)
    return result if call.op == "ReduceSumSquare" else call.node("Pow", result, 1 / power)


@converts("ReduceLogSumExp")
def _log_of_exponentials(call: Call) -> Value:
    net, x, axes = call.net, call.x, _axes(call)
    require(x.dtype.kind == "f", "it takes the logarithm of integers; cast them to float32 first")
    top = combine(net, "MINIMUM", _LARGEST, reduced(net, "REDUCE_MAX", x, axes))
    total = reduced(net, "SUM", apply(net, "EXP", combine(net, "SUB", x, top)), axes)
    return reshape(net, combine(net, "ADD", apply(net, "LOG", total), top), call.shape)


def position_of(net: Network, op: str, x: Value, axis: int) -> Value:
    """Of the first extreme, as int32. The axis is kept."""
    x = as_int32(net, x) if x.dtype == np.int64 else x
    spec = net.emit(op, net.arranged(x), [x.position(axis)], dtype="int32", output_type="int32")
    return x.resized(spec, axis, 1)


@converts("ArgMax", "ArgMin")
def _position_of_extreme(call: Call) -> Value:
    call.ignore("keepdims")
    net, x, axis = call.net, call.x, call.axis(0)
    op, last = "ARG_MAX" if call.op == "ArgMax" else "ARG_MIN", x.shape[axis] - 1
    if call.get("select_last_index", 0):
        backwards = position_of(net, op, cut(net, x, axis, last, last + 1, -1), axis)
        found = combine(net, "SUB", last, backwards)
    else:
        found = position_of(net, op, x, axis)
    return cast(net, reshape(net, found, call.shape), np.int64)


@converts("Hardmax")
def _hardmax(call: Call) -> Value:
    net, x, axis = call.net, call.x, call.axis(-1)
    net.allow(x.shape[axis])
    places = along(np.arange(x.shape[axis]), axis, x.rank)
    return select(net, compare(net, "EQUAL", position_of(net, "ARG_MAX", x, axis), places), 1, 0)


@converts("TopK")
def _top(call: Call) -> list[Value]:
    call.ignore("sorted")  # an unsorted result may have any order
    net, axis, count = call.net, call.axis(-1), call.constant(1, "k").item()
    x = call.x if call.x.dtype.kind == "f" else as_int32(net, call.x)
    order, largest = x.ending_with(axis), call.get("largest", 1)

    def turned(value: Value) -> Value:
        if largest:
            return value
        return apply(net, "NEG", value) if x.dtype.kind == "f" else combine(net, "SUB", -1, value)

    keys = net.arranged(turned(x), order)
    values, indices = net.emit_all(
        "TOPK_V2", keys, np.array(count, np.int32), dtypes=[x.dtype, np.int32]
    )
    net.bound(indices, Interval(0, x.shape[axis] - 1))
    return [
        cast(net, turned(Value(values, call.shape, order)), call.x.dtype),
        cast(net, Value(indices, call.shape, order), np.int64),
    ]


@converts("CumSum", "CumProd", folds=False)  # the evaluator refuses the axis as PyTorch gives it
def _running_total(call: Call) -> Value:
    net, x = call.net, call.x
    axis = checked_axis(call.constant(1, "axis").item(), x.rank)
    exclusive, reverse = bool(call.get("exclusive", 0)), bool(call.get("reverse", 0))
    if call.op == "CumSum" and x.dtype.kind == "f":
        place = [x.position(axis)]
        return x.holding(
            net.emit("CUMSUM", net.arranged(x), place, exclusive=exclusive, reverse=reverse)
        )
    op, neutral = ("ADD", 0) if call.op == "CumSum" else ("MUL", 1)
    length = x.shape[axis]

    def delayed(value: Value, steps: int) -> Value:
        shape = (*x.shape[:axis], steps, *x.shape[axis + 1 :])
        net.allow(steps * x.spec.size // length)
        parts = [constant(np.full(shape, neutral), x.dtype)]
        if steps < length:
            parts.append(cut(net, value, axis, steps if reverse else 0, length - steps))
        return join(net, parts[::-1] if reverse else parts, axis)

    # Each round doubles the number of elements that every total holds.
    total = delayed(x, 1) if exclusive else x
    for power in range((length - 1).bit_length()):
        total = arithmetic(net, op, total, delayed(total, 1 << power))
    return total
