"""A recurrent layer as a WHILE of built-in operators, which TFLM runs to the same integers.

The loop's values are: the turns done, the time step, the output, the states, and the input.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from micrort import ops
from micrort.base import limits
from micrort.graph import ABSENT, Graph, Node, Quantization, TensorSpec
from micrort.kernels.contract import require
from micrort.kernels.recurrent.arithmetic import ALMOST_ONE, UNIT_SCALE
from micrort.ops import OpUse
from micrort.ops.stateful.recurrent import GateTensors, alike, recurrent_operator

OUTPUT, FIRST_STATE = 2, 3  # among the loop's values


class RecurrentLoop(NamedTuple):
    firsts: tuple[TensorSpec, ...]  # the loop's values as it starts
    condition: Graph
    body: Graph


def loop_of(use: OpUse) -> RecurrentLoop:
    """For a use of SEQUENCE_LSTM, SEQUENCE_GRU or SEQUENCE_RNN."""
    operator = recurrent_operator(use.op)
    assert operator is not None
    data, output, starts = use.input(), use.output, operator.starts(use)
    require(use.option("time_major"), "a loop needs its input to be time-major")
    require(not use.options.get("cell_clip"), "a loop does not clip its cell state")
    require(not any(spec.variable for spec in starts), "a loop's states cannot be variables")
    require(data.dtype.kind == "f" or all(map(_suits_int16, starts)), _STATE_RULE)
    steps, backward = data.shape[0], use.option("backward")
    empty = _filled(output, 0)
    firsts = (_integers(0), _integers(steps - 1 if backward else 0), empty, *starts, data)

    condition = _Sketch(firsts)
    wanted = condition.add("LESS", [condition.inputs[0], _integers(steps)], TensorSpec((), "bool"))
    body = _Body(firsts, use)
    results = body.turn(operator.gates(use))
    return RecurrentLoop(firsts, condition.finish([wanted]), body.finish(results))


_STATE_RULE = "a loop's integer states must be int16, with a power of two as their scale"


def _suits_int16(state: TensorSpec) -> bool:
    return state.dtype == "int16" and state.zero_point == 0 and np.frexp(state.scale)[0] == 0.5


def _integers(values: int | Sequence[int]) -> TensorSpec:
    return TensorSpec.of(np.array(values, np.int32))


def _filled(like: TensorSpec, value: int) -> TensorSpec:
    most = limits.MADE_ELEMENTS
    require(like.size <= most, f"a loop's output or state would have over {most:,} values")
    return TensorSpec.of(np.full(like.shape, value, like.dtype), like.quantization)


class _Sketch:
    """A subgraph that is being written."""

    def __init__(self, arguments: Sequence[TensorSpec]) -> None:
        self.inputs = [TensorSpec(s.shape, s.dtype, s.quantization) for s in arguments]
        self._indices = {spec: index for index, spec in enumerate(self.inputs)}
        self._nodes: list[Node] = []

    def add(
        self, op: str, inputs: Sequence[TensorSpec | None], like: TensorSpec, **options: Any
    ) -> TensorSpec:
        """The output has the type and the quantization of `like`."""
        [shape] = ops.infer(OpUse(op, tuple(inputs), (like,), options))
        output = TensorSpec(shape, like.dtype, like.quantization)
        reads = tuple(map(self._index, inputs))
        self._nodes.append(Node(op, reads, (self._index(output),), options, len(self._nodes)))
        return output

    def finish(self, outputs: Sequence[TensorSpec]) -> Graph:
        given, results = (tuple(map(self._index, specs)) for specs in (self.inputs, outputs))
        return Graph(tuple(self._indices), tuple(self._nodes), given, results)

    def _index(self, spec: TensorSpec | None) -> int:
        return ABSENT if spec is None else self._indices.setdefault(spec, len(self._indices))


class _Body(_Sketch):
    """In integers, every value within a turn is int16."""

    def __init__(self, arguments: Sequence[TensorSpec], use: OpUse) -> None:
        super().__init__(arguments)
        self.use = use
        self.floats = use.input().dtype.kind == "f"
        self.relu = use.option("activation") == "relu"
        self.sums, self.unit = self._form(use.option("gate_scale")), self._form(UNIT_SCALE)

    def turn(self, gates: Sequence[GateTensors]) -> list[TensorSpec]:
        count, time, output, *states, data = self.inputs
        corner = self.add("RESHAPE", [time, _integers([1])], time)
        corner = self.add("CONCATENATION", [corner, _integers([0, 0])], time, axis=0)
        cell = {"SEQUENCE_LSTM": self._lstm, "SEQUENCE_GRU": self._gru, "SEQUENCE_RNN": self._rnn}
        states = cell[self.use.op](self._input_at(data, time, corner), states, gates)
        shown = self._converted(states[0], output)
        shown = self.add("RESHAPE", [shown, _integers([1, *shown.shape])], output)
        if self.use.option("return_sequences"):
            shown = self.add("DYNAMIC_UPDATE_SLICE", [output, shown, corner], output)
        count = self.add("ADD", [count, _integers(1)], count)
        time = self.add("ADD", [time, _integers(-1 if self.use.option("backward") else 1)], time)
        return [count, time, shown, *states, data]

    def _form(self, scale: float) -> TensorSpec:
        if self.floats:
            return TensorSpec((), np.float32)
        return TensorSpec((), np.int16, Quantization(scale))

    def _converted(self, values: TensorSpec, like: TensorSpec) -> TensorSpec:
        return values if alike(values, like) else self.add("QUANTIZE", [values], like)

    def _input_at(self, data: TensorSpec, time: TensorSpec, corner: TensorSpec) -> TensorSpec:
        if data.dtype == "int16":  # which TFLM does not gather
            step = self.add("SLICE", [data, corner, _integers([1, *data.shape[1:]])], data)
            return self.add("RESHAPE", [step, _integers(data.shape[1:])], data)
        return self._converted(self.add("GATHER", [data, time], data), self._form(data.scale))

    def _project(
        self, values: TensorSpec, weights: TensorSpec, bias: TensorSpec | None
    ) -> TensorSpec:
        return self.add("FULLY_CONNECTED", [values, weights, bias], self.sums)

    def _sum(
        self, x: TensorSpec, hidden: TensorSpec, gate: GateTensors, reset: TensorSpec | None = None
    ) -> TensorSpec:
        driven = self._project(x, gate.input_weights, gate.input_bias)
        recalled = self._project(hidden, gate.hidden_weights, gate.hidden_bias)
        if reset is not None:
            recalled = self.add("MUL", [reset, recalled], self.sums)
        return self.add("ADD", [driven, recalled], self.sums)

    def _share(self, x: TensorSpec, hidden: TensorSpec, gate: GateTensors) -> TensorSpec:
        return self.add("LOGISTIC", [self._sum(x, hidden, gate)], self.unit)

    def _activated(self, values: TensorSpec) -> TensorSpec:
        return (
            self.add("RELU", [values], values)
            if self.relu
            else self.add("TANH", [values], self.unit)
        )

    def _blend(
        self, keep: TensorSpec, memory: TensorSpec, admit: TensorSpec, candidate: TensorSpec
    ) -> TensorSpec:
        kept = self.add("MUL", [keep, memory], memory)
        return self.add("ADD", [kept, self.add("MUL", [admit, candidate], memory)], memory)

    def _lstm(
        self, x: TensorSpec, states: Sequence[TensorSpec], gates: Sequence[GateTensors]
    ) -> list[TensorSpec]:
        hidden, memory = states
        admit, keep = (self._share(x, hidden, gate) for gate in gates[:2])
        candidate = self._activated(self._sum(x, hidden, gates[2]))
        emit = self._share(x, hidden, gates[3])
        memory = self._blend(keep, memory, admit, candidate)
        return [self.add("MUL", [emit, self._activated(memory)], hidden), memory]

    def _gru(
        self, x: TensorSpec, states: Sequence[TensorSpec], gates: Sequence[GateTensors]
    ) -> list[TensorSpec]:
        [hidden] = states
        keep, reset = (self._share(x, hidden, gate) for gate in gates[:2])
        if self.use.option("reset_after"):
            sums = self._sum(x, hidden, gates[2], reset)
        else:
            sums = self._sum(x, self.add("MUL", [reset, hidden], hidden), gates[2])
        admit = self.add("SUB", [_filled(keep, 1 if self.floats else ALMOST_ONE), keep], keep)
        return [self._blend(keep, hidden, admit, self._activated(sums))]

    def _rnn(
        self, x: TensorSpec, states: Sequence[TensorSpec], gates: Sequence[GateTensors]
    ) -> list[TensorSpec]:
        return [self._converted(self._activated(self._sum(x, states[0], gates[0])), states[0])]
