"""What an operator becomes: a C function, its numpy reference, and the rows that they touch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from micrort.base.errors import MicrortError
from micrort.graph import TensorSpec
from micrort.kernels.numpy_step import NumpyStep, Window
from micrort.kernels.tile_grid import TileWindow

if TYPE_CHECKING:
    from micrort.kernels.combine.calls import Work


class Role(Enum):
    READ = "read"
    WRITE = "write"  # a step writes every byte of its window, and no two steps the same byte
    UPDATE = "update"  # state: read and written
    CARRY = "carry"  # an accumulator of the kernel's own: the first step sets it, the rest add


class Operand(NamedTuple):
    """A tensor as a kernel sees it: through one row view."""

    spec: TensorSpec
    window: Window
    role: Role
    # The output may lie exactly on this input: the kernel reads each element before it writes
    # the one at the same address, and never after.
    elementwise: bool = False
    tiles: TileWindow | None = None  # in place of the window, which then only counts the rows

    def span(self, first: int, last: int) -> tuple[int, int]:
        """The half-open range of rows that work rows [first, last) touch."""
        return (self.tiles or self.window).span(first, last)

    @property
    def pitch(self) -> int:
        return self.spec.nbytes // self.window.rows


def reads(spec: TensorSpec, window: Window | None = None, elementwise: bool = False) -> Operand:
    """An input; without a window, every step reads all of it."""
    return Operand(spec, window or Window.whole(), Role.READ, elementwise)


def writes(spec: TensorSpec, window: Window | None = None) -> Operand:
    """An output; without a window, it is one row."""
    return Operand(spec, window or Window(1), Role.WRITE)


def updates(spec: TensorSpec) -> Operand:
    return Operand(spec, Window.whole(), Role.UPDATE)


def carries(spec: TensorSpec) -> Operand:
    return Operand(spec, Window.whole(), Role.CARRY)


class Table(NamedTuple):
    """A parameter that points to an array of structs."""

    struct: str
    rows: Sequence[Any]


@dataclass(frozen=True, eq=False)
class Kernel:
    """A node's work, as `count` rows that may be run in order, any number at a time.

    `params` gives every field of the C function's parameter struct by name. Each is 32 bits wide
    on a chip:

    | Python                  | C                                   |
    | int, bool, float        | int32_t, uint32_t, float            |
    | ndarray, None           | a pointer to const elements, NULL   |
    | a mapping, a NamedTuple | a nested struct                     |
    | Table                   | a pointer to const structs          |
    | Kernel                  | mrt_call                            |
    """

    function: str  # defined by MRT_KERNEL in ports/; empty for a kernel that has no C form
    params: Mapping[str, Any]
    compute: Callable[[NumpyStep], None]  # the numpy reference
    operands: tuple[Operand, ...]  # in the order of the C function's views
    count: int = 1
    scratch: int = 0  # bytes in the arena that hold nothing between steps
    workspace: int = 0  # likewise, but outside the arena: for host ports only
    macs: int = 0
    # Its first operand's rows may lie further apart than their size: see mrt_view. That is a
    # promise about one C function, so a tuner is given a kernel without it and must make it anew.
    strided: bool = False
    # For one that calls the kernels among its parameters: those calls, for some work of its own.
    calls: Callable[[Work], list[Work]] | None = None

    def rebind(self, specs: Mapping[TensorSpec, TensorSpec]) -> Kernel:
        """The same work on other tensors of the same sizes."""
        moved = (op._replace(spec=specs.get(op.spec, op.spec)) for op in self.operands)
        return replace(self, operands=tuple(moved))


def struct_fields(value: Any) -> Mapping[str, Any]:
    """The fields of a parameter that stands for a struct."""
    return value if isinstance(value, Mapping) else dict(value._asdict())


def suffix(spec: TensorSpec) -> str:
    """A type as the names of C kernels have it: s8, u8, s16, f32 and so on. A bool is a u8."""
    kind = {"i": "s", "f": "f"}.get(spec.dtype.kind, "u")
    return f"{kind}{spec.dtype.itemsize * 8}"


class Unsupported(MicrortError):
    """An operator cannot be used in this way. The message is the reason, without the node."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


def require_choice(what: str, value: object, choices: Collection[object]) -> None:
    """The reason names the values that would do."""
    if value not in choices:
        *others, last = map(str, choices)
        raise Unsupported(f"its {what} must be {', '.join(others)} or {last}, not {value!r}")


class Target(NamedTuple):
    """What kernels are chosen for."""

    port: str = "portable"
    # Of a port's kernels for one job, the fastest that needs no more is taken, or else the leanest.
    most_scratch: int | None = None
    lavish: bool = False  # a kernel may spend much flash and scratch on time
