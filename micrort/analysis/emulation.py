"""Figures measured on the emulator, for `check --emulate` and `run --backend emulator`."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from micrort.boards import Board
from micrort.emulator import Measurement
from micrort.errors import OutOfMemory, OutputsDiffer
from micrort.planning import Program
from micrort.planning.deployment import Deployment
from micrort.planning.fit import Demand, Problem
from micrort.planning.latency import latency
from micrort.runtime.emulator_backend import EmulatorBackend
from micrort.runtime.reference import fresh_memory, known_answer
from micrort.runtime.simulator import Simulator


class LayerCost(NamedTuple):
    node: int  # its index in the model file; -1 for reading a streamed input
    op: str
    instructions: int


class Emulation(NamedTuple):
    """Of firmware that zig's clang built at -O2, over its last inference."""

    flash_bytes: int
    static_bytes: int  # beside the arena
    stack_bytes: int
    instructions: int
    layers: tuple[LayerCost, ...]

    @classmethod
    def of(cls, program: Program, measured: Measurement) -> "Emulation":
        counts = Counter[tuple[int, str]]()
        for task, cost in zip(program.tasks, measured.by_task, strict=True):
            counts[task.node.index, task.node.op] += cost.instructions
        layers = tuple(LayerCost(*node, count) for node, count in sorted(counts.items()))
        sizes = measured.flash_bytes, measured.static_bytes, measured.stack_bytes
        return cls(*sizes, measured.instructions, layers)


def emulation_of(simulator: Simulator) -> Emulation | None:
    """Of a simulator's last run, if that was on the emulator."""
    backend = simulator._backend
    if isinstance(backend, EmulatorBackend) and backend.has_run:
        return Emulation.of(simulator.program, backend.measure())
    return None


class Proof(NamedTuple):
    demand: Demand
    emulation: Emulation
    problems: tuple[Problem, ...]


def prove(deployment: Deployment) -> Proof:
    """Build the plan and run it on a known input. One that overflows is run with no limits."""
    board = deployment.options.board
    try:
        measured, problems = _measure(deployment, board)
    except OutOfMemory:
        if board is None:
            raise
        measured, problems = _measure(deployment, None)
    demand = replace(
        deployment.demand,
        static_bytes=measured.static_bytes,
        stack_bytes=measured.stack_bytes,
        flash_bytes=measured.flash_bytes,
        weight_bytes=measured.weight_bytes,
        instructions=measured.instructions,
        latency_ms=latency(
            deployment.program,
            board,
            measured.instructions,
            measured.cycles,
            (measured.flash_bytes, measured.weight_bytes),
        ),
        basis="emulated",
    )
    return Proof(demand, Emulation.of(deployment.program, measured), problems)


def _measure(
    deployment: Deployment, board: Board | None
) -> tuple[Measurement, tuple[Problem, ...]]:
    program = deployment.program
    memory = fresh_memory(program)
    with closing(EmulatorBackend(memory, deployment.options.core, board)) as backend:
        for home, values in zip(memory.inputs, known_answer(program)[0], strict=True):
            home[...] = values
        try:
            backend.run(0, len(program.steps))
        except OutputsDiffer as error:
            return backend.measure(), (Problem("outputs", None, None, str(error)),)
        return backend.measure(), ()
