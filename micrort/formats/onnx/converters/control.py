"""Branches, loops and sequences. Loops are unrolled, so their counts must be constant."""

from collections.abc import Sequence

import numpy as np

from micrort.base import limits
from micrort.formats.onnx.call import EVERY_INPUT, Call, Item, checked_axis, converts
from micrort.formats.onnx.refusal import Refusal, demand
from micrort.formats.onnx.value import Value, ValueList, constant
from micrort.kernels.contract import Unsupported, require

_FIXED_TURNS = "give the loop a fixed number of iterations"
_MOST_TURNS = 4096
_TOO_LONG = f"it would be unrolled to over {_MOST_TURNS:,} iterations"


def _tensor(item: Item) -> Value:
    if not isinstance(item, Value):
        raise Unsupported("its body returns a value that is not a tensor")
    return item


def _stacked(call: Call, parts: Sequence[Item], axis: int) -> Value:
    require(parts, "it has no tensors to stack")
    layers = [call.node("Unsqueeze", _tensor(part), [axis]) for part in parts]
    return call.node("Concat", *layers, axis=axis)


@converts("If", own_shapes=True)
def _branch(call: Call) -> tuple[Item, ...]:
    """A condition that only a run gives chooses between the results of both branches."""
    branches = [call.attributes[name] for name in ("then_branch", "else_branch")]
    if (known := call.x.spec.data) is not None:
        return tuple(call.walker.subgraph(branches[0 if known.item() else 1], []))
    condition = call.node("Reshape", call.x, [])
    chosen, others = (list(map(_tensor, call.walker.subgraph(each, []))) for each in branches)
    require([a.shape for a in chosen] == [b.shape for b in others], "its branches' shapes differ")
    return tuple(call.node("Where", condition, *pair) for pair in zip(chosen, others, strict=True))


@converts("Loop", stored=EVERY_INPUT, own_shapes=True)
def _loop(call: Call) -> tuple[Item, ...]:
    body, most = call.attributes["body"], call.constant(0, "count", np.iinfo(np.int64).max).item()
    condition = call.optional(1) or constant(True, bool)
    state = [call.item(position) for position in range(2, len(call.inputs))]
    turns: list[list[Item]] = []
    while len(turns) < most:
        if condition.spec.data is None:
            raise Refusal("its exit condition is known only at run time", _FIXED_TURNS)
        if not condition.spec.data.all():
            cause = "runtimes differ on a body that ends a loop which has no condition"
            demand(call.optional(1), cause, _FIXED_TURNS)
            break
        require(len(turns) < _MOST_TURNS, _TOO_LONG)
        inputs = [constant(len(turns), np.int64), condition, *state]
        going, *results = call.walker.subgraph(body, inputs)
        condition, state = _tensor(going), results[: len(state)]
        turns.append(results[len(state) :])
    return (*state, *(_stacked(call, parts, 0) for parts in zip(*turns, strict=True)))


@converts("Scan", stored=EVERY_INPUT, own_shapes=True)
def _scan(call: Call) -> tuple[Item, ...]:
    body, count, values = (
        call.attributes["body"],
        call.attributes["num_scan_inputs"],
        call.all_inputs(),
    )
    require(0 < count <= len(values), "it scans no input")
    state: list[Item] = [*values[:-count]]
    axes, backwards = (
        call.get(f"scan_input_{name}", [0] * count) for name in ("axes", "directions")
    )
    scanned = list(zip(values[-count:], axes, backwards, strict=True))
    lengths = {x.shape[checked_axis(axis, x.rank)] for x, axis, _ in scanned}
    require(len(lengths) == 1, "its inputs' lengths differ")
    require(max(lengths) <= _MOST_TURNS, _TOO_LONG)
    turns = []
    for turn in range(lengths.pop()):
        rows = [
            call.node("Gather", x, np.int64(-1 - turn if backward else turn), axis=axis)
            for x, axis, backward in scanned
        ]
        results = call.walker.subgraph(body, [*state, *rows])
        state = results[: len(state)]
        turns.append(results[len(state) :])
    columns = list(zip(*turns, strict=True))
    axes, backwards = (
        call.get(f"scan_output_{name}", [0] * len(columns)) for name in ("axes", "directions")
    )
    stacks = zip(columns, axes, backwards, strict=True)
    return (
        *state,
        *(_stacked(call, parts[:: -1 if back else 1], axis) for parts, axis, back in stacks),
    )


def _sequence(call: Call) -> ValueList:
    if not isinstance(sequence := call.item(0), ValueList):
        raise Unsupported("its input is not a sequence")
    return sequence


@converts("SequenceConstruct", "SequenceEmpty", stored=EVERY_INPUT, own_shapes=True)
def _make_sequence(call: Call) -> ValueList:
    call.ignore("dtype")
    return ValueList(call.all_inputs())


@converts("SequenceLength", own_shapes=True)
def _length(call: Call) -> Value:
    return constant(len(_sequence(call)), np.int64)


@converts("SequenceAt", own_shapes=True)
def _element(call: Call) -> Value:
    return _sequence(call)[int(call.constant(1, "position").item())]


@converts("SequenceInsert", stored=[1], own_shapes=True)
def _insert(call: Call) -> ValueList:
    sequence = ValueList(_sequence(call))
    position = call.constant(2, "position", len(sequence)).item()
    require(abs(position) <= len(sequence), "its position is out of range")
    sequence.insert(position, call.input(1))
    return sequence


@converts("SequenceErase", own_shapes=True)
def _erase(call: Call) -> ValueList:
    sequence = ValueList(_sequence(call))
    del sequence[call.constant(1, "position", -1).item()]
    return sequence


@converts("SplitToSequence", stored=[0], own_shapes=True)
def _split(call: Call) -> ValueList:
    x, axis, sizes = call.x, call.axis(0), call.constant(1, "split", 1)
    length, squeezes = x.shape[axis], not call.get("keepdims", 1) and call.optional(1) is None
    require(sizes.min() > 0, "one of its parts is empty")
    if sizes.ndim == 0:
        require(length // sizes <= limits.NODES, f"it passes the limit of {limits.NODES:,} nodes")
        sizes = np.diff([*range(0, length, sizes.item()), length])
    require(sizes.sum() == length, "its parts do not make up its input")
    ends = np.cumsum(sizes).tolist()
    parts = [
        call.node("Slice", x, [start], [end], [axis])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    return ValueList(call.node("Squeeze", part, [axis]) if squeezes else part for part in parts)


@converts("ConcatFromSequence", own_shapes=True)
def _concatenate(call: Call) -> Value:
    parts, axis = _sequence(call), call.attributes["axis"]
    if call.get("new_axis", 0):
        return _stacked(call, parts, axis)
    return call.node("Concat", *parts, axis=axis)
