"""Whether what a model needs fits a board and the user's caps. Every verdict is made here."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from micrort.base.errors import MicrortError
from micrort.base.units import format_bytes, format_time
from micrort.boards import Board, Region
from micrort.boards.board import CALLER_STACK_BYTES
from micrort.estimates.latency import LatencyRange, weights_region
from micrort.options.options import Options

ANY_RAM = "ram"  # the one region where there is no board
JUDGED = ("ram", "flash", "latency", "rate", "size")  # the codes of the problems that `judge` finds


@dataclass(frozen=True)
class Demand:
    """What a model asks of a chip, under any runtime, estimated or measured."""

    arena: Mapping[str, int]  # bytes by RAM region, state included
    state: Mapping[str, int]  # the part of those that no other model may share
    static_bytes: int  # static data beside the arena
    stack_bytes: int
    flash_bytes: int
    weight_bytes: int  # the part of flash_bytes that a linker section can move
    instructions: int | None = None
    latency_ms: LatencyRange | None = None
    basis: Literal["estimated", "emulated", "measured"] = "estimated"
    too_wide: str | None = None  # why no 32-bit core can run it, whatever its memory
    real_time_ms: float | None = None  # the latency beyond which it falls behind its stream

    @property
    def arena_bytes(self) -> int:
        return sum(self.arena.values())

    @property
    def code_bytes(self) -> int:
        return self.flash_bytes - self.weight_bytes

    @property
    def ram_bytes(self) -> int:
        return self.arena_bytes + self.static_bytes + self.stack_bytes


class RegionUse(NamedTuple):
    """`used_bytes` is the model's alone. It may have `capacity_bytes` less the other two."""

    name: str
    kind: Literal["ram", "flash"]
    used_bytes: int
    reserved_bytes: int
    capacity_bytes: int | None  # None without a board or a cap
    external: bool = False
    build_bytes: int = 0  # what the build takes for itself, or cannot link


class Problem(NamedTuple):
    """One reason why a model does not fit. Figures are bytes, or milliseconds for latency."""

    code: str
    needed: float | None
    available: float | None
    message: str


class Limit(NamedTuple):
    """The tighter of the board's limit and the user's cap, beside what is needed."""

    code: Literal["ram", "flash", "latency"]
    needed: float
    available: float
    capped: bool  # the user's cap is the tighter

    def show(self, amount: float) -> str:
        return format_time(amount) if self.code == "latency" else format_bytes(int(amount))


@dataclass(frozen=True)
class Fit:
    regions: tuple[RegionUse, ...]
    limits: tuple[Limit, ...]
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    changed: tuple[Region, ...] = ()  # those that the build must be changed to link


def judge(demand: Demand, options: Options) -> Fit:
    """Set a demand against the options' board and caps."""
    board = options.board
    limits = tuple(_limits(demand, options))
    over = (each for each in limits if each.needed > each.available)
    problems: dict[str, Problem] = {each.code: _shortfall(each) for each in over}
    if demand.too_wide and "ram" not in problems:
        problems["size"] = Problem("size", None, None, demand.too_wide)
    if demand.latency_ms and demand.real_time_ms and demand.latency_ms.high > demand.real_time_ms:
        share = demand.latency_ms.high / demand.real_time_ms
        message = (
            f"the model may take {share:.0%} of the processor's time, so it would not keep up "
            "with the sensor"
        )
        problems["rate"] = Problem("rate", demand.latency_ms.high, demand.real_time_ms, message)
    if board is None:
        regions = [
            RegionUse(ANY_RAM, "ram", demand.ram_bytes, 0, options.limits.ram),
            RegionUse("flash", "flash", demand.flash_bytes, 0, options.limits.flash),
        ]
        return Fit(tuple(regions), limits, tuple(problems.values()), ())

    used = Counter(demand.arena)
    overhead = demand.static_bytes + demand.stack_bytes
    home = stack_region(board, overhead)
    used[home.name] += overhead
    used[board.flash[0].name] += demand.code_bytes
    weights = weights_region(board, demand.flash_bytes, demand.weight_bytes)
    used[weights.name] += demand.weight_bytes

    regions, changed = [], []
    for region in (*board.usable_ram(options.limits.external_ram), *board.flash):
        kind: Literal["ram", "flash"] = "ram" if region in board.ram else "flash"
        count = used[region.name]
        copied = board.build.ram_for_code(demand.code_bytes) if region is home else 0
        free = max(0, region.free - copied)
        kept = region.size - region.reserved - free
        regions.append(
            RegionUse(region.name, kind, count, region.reserved, region.size, region.external, kept)
        )
        if count > free:
            problems.setdefault(kind, _overflow(kind, region.name, count, free))
        elif count and (count + copied > region.stock_free or _needs_placing(region, board)):
            changed.append(region)
    notes = [_change(region, board) for region in changed]
    if needed := _larger_stack(demand, board):
        if options.limits.whole_chip and not options.limits.held.claimed:
            notes.append(f"change the build: {needed.message}")
        else:
            problems.setdefault("ram", needed)
    if not problems and (refusal := _linker_refusal(demand, board, used)):
        problems[refusal.code] = refusal
    return Fit(tuple(regions), limits, tuple(problems.values()), tuple(notes), tuple(changed))


def stack_region(board: Board, overhead: int) -> Region:
    """Where the stack and static data go: the default RAM.

    A profile that names no build does not say which that is, so it is the first with room.
    """
    inside = board.usable_ram(external=False)
    roomy = (region for region in inside if region.free >= overhead and board.build.ram is None)
    return next(roomy, inside[0])


def arena_room(board: Board, external: bool, overhead: int) -> dict[Region, int]:
    """The bytes that each usable RAM region has for an arena, in the order to fill them."""
    home = stack_region(board, overhead)
    return {
        region: max(0, region.free - overhead * (region is home))
        for region in board.usable_ram(external)
        if region.free or region is home
    }


def _needs_placing(region: Region, board: Board) -> bool:
    """Whether nothing that is known of the build would put a model's part in this region."""
    defaults = (board.default_ram.name, board.flash[0].name, board.build.weights)
    return region.name not in defaults and region.section is None


def _change(region: Region, board: Board) -> str:
    build = board.build.name or "a stock linker script"
    if region.stock_free and region.stock_limit is not None:
        cause = f"{build} links only {format_bytes(region.stock_limit)} of {region.name}"
    elif region in board.ram:
        cause = f"the arena must be linked into {region.name}, where {build} puts none"
    else:
        cause = f"the weights must be linked into {region.name}, where {build} puts none"
    return (
        f"change the build: {cause}; `micrort export` writes what it needs. {region.note}".strip()
    )


def _larger_stack(demand: Demand, board: Board) -> Problem | None:
    """Where a stack of fixed size is too small, however much RAM is free."""
    needed, available = demand.stack_bytes + CALLER_STACK_BYTES, board.build.stack
    if available is None or needed <= available:
        return None
    message = (
        f"needs a stack of {format_bytes(needed)} with its caller's, and {board.build.name} "
        f"gives main {format_bytes(available)}"
    )
    return Problem("ram", needed, available, message)


def _linker_refusal(demand: Demand, board: Board, used: Mapping[str, int]) -> Problem | None:
    """The user's script, tried with these very sizes: sums miss its alignments and assertions."""
    trial = board.build.trial
    if trial is None:
        return None
    from micrort.boards.linker.trial_link import SectionSizes

    sizes = SectionSizes(demand.code_bytes, demand.weight_bytes, 0, used[board.default_ram.name])
    objection = trial.objection(sizes)
    if objection is None:
        return None
    is_flash = objection.subject in (region.name for region in board.flash)
    message = f"{trial.script.path.name} would not link it: {objection.message}"
    return Problem("flash" if is_flash else "ram", None, None, message)


def _limits(demand: Demand, options: Options) -> Iterator[Limit]:
    ram = flash = None
    if board := options.board:
        ram = sum(region.free for region in board.usable_ram(options.limits.external_ram))
        ram = max(0, ram - board.build.ram_for_code(demand.code_bytes))
        weights = weights_region(board, demand.flash_bytes, demand.weight_bytes)
        flash = sum(region.free for region in {board.flash[0], weights})
    yield from _tighter("ram", demand.ram_bytes, ram, options.limits.ram)
    yield from _tighter("flash", demand.flash_bytes, flash, options.limits.flash)
    if options.limits.latency is not None:
        if demand.latency_ms is None:
            raise MicrortError(f"--latency cannot be checked: {_why_no_latency(demand, board)}")
        yield Limit("latency", demand.latency_ms.high, options.limits.latency, capped=True)


def _why_no_latency(demand: Demand, board: Board | None) -> str:
    if board is None:
        return "it needs --board"
    if demand.instructions is None and board.core.spread:
        return (
            "the number of iterations of a WHILE depends on the data; `check --emulate` times "
            "one input"
        )
    return f"micrort has no latency figure for {board.core.name}"


def _tighter(
    code: Literal["ram", "flash"], needed: int, fitted: int | None, cap: int | None
) -> Iterator[Limit]:
    if cap is not None and (fitted is None or cap < fitted):
        yield Limit(code, needed, cap, capped=True)
    elif fitted is not None:
        yield Limit(code, needed, fitted, capped=False)


def _shortfall(limit: Limit) -> Problem:
    needed, available = limit.show(limit.needed), limit.show(limit.available)
    gap = limit.show(limit.needed - limit.available)
    if limit.code == "latency":
        message = f"may take {needed}, is allowed {available}: {gap} over"
    else:
        message = (
            f"needs {needed}, {'is allowed' if limit.capped else 'has'} {available}: {gap} short"
        )
    return Problem(limit.code, limit.needed, limit.available, message)


def _overflow(code: str, region: str, count: int, free: int) -> Problem:
    message = (
        f"needs {format_bytes(count)} of {region}, which has {format_bytes(free)}: "
        f"{format_bytes(count - free)} short; what is there cannot be split between regions"
    )
    return Problem(code, count, free, message)
