"""Reading the reports that ports/support/log/micrort_bench.h prints, out of a serial log."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from micrort.base.errors import MicrortError
from micrort.formats.device_log import checked_lines

_LINE = re.compile(rb"(@mrt bench ([a-z]+) ([\w -]{1,90})) \*([0-9a-f]{8})")
_START = re.compile(r"model ([0-9a-f]{16}) plan ([0-9a-f]{8}) board ([0-9a-f]{8})")
_QUANTITY = re.compile(r"(?:(.+) )?([0-9]{1,10}) (us|cycles|B|lines)")
_LAYER = re.compile(r"(-|[0-9]{1,9}) (\w+)")


class Subject(NamedTuple):
    """What a benchmark was exported for."""

    model: str  # the start of its SHA-256
    plan: int  # checksums, both
    board: int

    def __str__(self) -> str:
        return f"model {self.model} plan {self.plan:08x} board {self.board:08x}"


class LayerTime(NamedTuple):
    node: int | None
    op: str
    time: int  # in cycles if the report has those, else in microseconds


class BenchmarkReport(NamedTuple):
    subject: Subject
    outputs: str  # "right", "wrong" or "failed"
    microseconds: list[int]  # of each inference
    cycles: list[int]  # likewise, or none
    stack_bytes: int
    stack_is_over: bool  # it went beyond the bytes that were watched
    layers: list[LayerTime]


class _Quantity(NamedTuple):
    kind: str
    name: str
    number: int
    unit: str


def read_benchmark_log(path: Path) -> list[BenchmarkReport]:
    """Each report that has all of its lines. There is at least one."""
    reports: list[BenchmarkReport] = []
    lines: list[tuple[str, str]] = []
    seen = False
    for match in checked_lines(path, _LINE):
        if match is None:
            continue
        seen, kind, words = True, match[2].decode(), match[3].decode()
        if kind == "start":
            lines = []
        if kind == "end":
            reports += _whole(lines) if words == f"{len(lines)} lines" else ()
            lines = []
        else:
            lines.append((kind, words))
    if not reports:
        cause = "is cut off, or has lost lines" if seen else "holds no line of micrort's benchmark"
        raise MicrortError(
            f"{path} {cause}; save all that the export's benchmark prints, from "
            '"@mrt bench start" to "@mrt bench end"'
        )
    return reports


def _whole(lines: Sequence[tuple[str, str]]) -> Iterator[BenchmarkReport]:
    """The report, if these are the lines of one."""
    said = dict(lines)
    start, outputs = _START.fullmatch(said.get("start", "")), said.get("outputs")
    quantities = [
        _Quantity(kind, match[1] or "", int(match[2]), match[3])
        for kind, words in lines
        if (match := _QUANTITY.fullmatch(words))
    ]
    stack = next((each for each in quantities if each.kind == "stack"), None)
    inferences = [each for each in quantities if each.kind == "inference"]
    times = [each.number for each in inferences if each.unit == "us"]
    cycles = [each.number for each in inferences if each.unit == "cycles"]
    if start is None or outputs is None or not (outputs == "failed" or (stack and times)):
        return
    if len(cycles) != len(times) or not all(cycles):  # the counter stopped, or may have wrapped
        cycles = []
    unit = "cycles" if cycles else "us"
    layers = [each for each in quantities if (each.kind, each.unit) == ("layer", unit)]
    yield BenchmarkReport(
        subject=Subject(start[1], int(start[2], 16), int(start[3], 16)),
        outputs=outputs,
        microseconds=times,
        cycles=cycles,
        stack_bytes=stack.number if stack else 0,
        stack_is_over=stack is not None and stack.name == "over",
        layers=[
            LayerTime(None if layer[1] == "-" else int(layer[1]), layer[2], each.number)
            for each in layers
            if (layer := _LAYER.fullmatch(each.name))
        ],
    )
