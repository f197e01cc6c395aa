"""All that is done with a model, or with options, that a reader has accepted."""

import json
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from micrort import MicrortError, Simulator, load
from micrort.codegen.source import sources
from micrort.formats.samples.options import record_of
from micrort.graph import Array, TensorSpec
from micrort.loading.model import Model
from micrort.options.options import Options
from micrort.planner.plan import plan
from micrort.program import Program
from micrort.report.lines import plain_text
from micrort.runtime.known_answer import difference, rounds_floats
from micrort.verdicts.result import Report
from micrort.verdicts.verdict import verdict
from tests.support.oracle import PLAIN, Runner
from tests.support.sized import image_net

# Work that is merely long is no finding: a larger model gets only its verdict, or is only loaded.
_MOST_NODES = 300
_MOST_MACS = 30_000_000
_MOST_ARENA_BYTES = 1 << 20
_OPTIONS: tuple[dict[str, Any], ...] = (
    {},
    {"optimize": "speed"},
    {"stream_input": True},
    {"board": "pico", "integer_io": True},
    {"board": "nucleo_l4r5zi"},
    {"board": "corstone300"},
    {"board": "pico2_riscv"},
)
_BOARDS = (
    "nucleo_l4r5zi",
    "nucleo_h743zi",
    "stm32f746g_disco",
    "teensy41",
    "esp32s3_n8r8",
    "pico",
    None,
)


class Disagreement(Exception):
    """The optimised plan in C gave other outputs than the model's own nodes in numpy."""

    def __init__(self, program: Program, where: str) -> None:
        super().__init__(f"{where}\n{program.graph}")
        self.place = "-".join(sorted({task.node.op for task in program.tasks}))


@cache
def small_model() -> Model:
    return load(image_net(8).to_bytes())


def show(report: Report) -> None:
    json.dumps(report.to_dict(), allow_nan=False)
    plain_text(report)


def try_verdict(model: Model, **options: Any) -> Report:
    report = verdict([model], Options.of(**options), None, remedies=False)
    show(report)
    return report


def try_own_build(option: str, data: bytes, file: Path) -> None:
    """As the file of --linker or --firmware. Its bytes choose the board."""
    file.write_bytes(data)
    try_verdict(small_model(), board=_BOARDS[zlib.crc32(data) % len(_BOARDS)], **{option: file})


def try_model(data: bytes, signature: str | None = None) -> None:
    """The file's bytes choose the options and the inputs, so a finding can be repeated."""
    seed = zlib.crc32(data)
    model = load(data, signature=signature)
    if len(model.graph.nodes) > _MOST_NODES:
        return
    if seed % 7 == 0:
        with suppress(MicrortError):  # TFLM takes fewer models
            try_verdict(model, runtime="tflm", board="pico2")
    if seed % 11 == 0:
        record_of(model.graph)
    try_loaded(model, _OPTIONS[seed % len(_OPTIONS)], seed)


def try_loaded(model: Model, options: dict[str, Any], seed: int) -> None:
    report = try_verdict(model, **options)
    traffic = sum(spec.nbytes for spec in model.graph.tensors)
    if report.macs > _MOST_MACS or max(report.arena_bytes, traffic // 8) > _MOST_ARENA_BYTES:
        return
    native = Simulator(model, backend="native", **options)
    plain = replace(PLAIN, integer_io=options.get("integer_io", False))
    reference = Runner(plan(model.graph, plain), "numpy")
    if seed % 5 == 0:
        sources(native.program)
    random = np.random.default_rng(seed)
    for wild in (False, True):
        inputs = [_values(spec, random, wild) for spec in native.inputs]
        actual, expected = native.run(*inputs), reference.run(*inputs)
        if (where := difference(actual, expected)) and _must_agree(native.program, wild):
            raise Disagreement(native.program, where)


def _values(spec: TensorSpec, random: np.random.Generator, wild: bool) -> Array:
    """Wild values are any bits at all: NaNs, infinities and indices far out of range."""
    if spec.dtype.kind != "b" and (wild or spec.quantization):
        return np.frombuffer(random.bytes(spec.nbytes), spec.dtype).reshape(spec.shape)
    if spec.dtype.kind == "f":
        return np.asarray(random.normal(0, 1, spec.shape), spec.dtype)
    return np.asarray(random.integers(0, 2, spec.shape), spec.dtype)


def _must_agree(program: Program, wild: bool) -> bool:
    """Floats depend on the order of their sums, without bound where they cancel or overflow."""
    floats = [spec for spec in program.graph.tensors if spec.dtype.kind == "f"]
    tame = all(spec.data is None or (np.abs(spec.data) < 100).all() for spec in floats)
    return not floats or (tame and not wild and not rounds_floats(program))
