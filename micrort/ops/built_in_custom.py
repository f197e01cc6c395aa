"""Operators that a file calls custom, with their options in a FlexBuffer, but that TFLM ships."""

import struct
from collections.abc import Sequence
from itertools import islice
from typing import Any

from flatbuffers import flexbuffers

from micrort.graph import TensorSpec
from micrort.kernels.contract import Unsupported, require
from micrort.ops.operator import Operator, OpUse

_DAMAGE = (AssertionError, IndexError, OverflowError, TypeError, ValueError, struct.error)


class BuiltInCustom(Operator):
    """A user who registers one of these names keeps their own operator."""

    custom = True

    def own_state(self, use: OpUse) -> Sequence[TensorSpec]:
        """Variables that the file does not show. Loading adds them to the node's inputs."""
        return ()


def setting(use: OpUse, name: str, default: float | None = None) -> float:
    """A number among the node's options. With no default, it must be there."""
    data = use.options.get("custom_options", b"")
    try:
        found = flexbuffers.GetRoot(data).AsMap[name] if data else None
        value: Any = default if found is None or found.IsNull else None
        if found is not None and (found.IsNumeric or found.IsBool):
            value = found.Value
    except KeyError:
        value = default
    except _DAMAGE:
        raise Unsupported("its options are damaged") from None
    require(value is not None, f"its option {name} is missing, or is no number")
    return float(value)


def first_settings(use: OpUse, count: int) -> tuple[str, ...]:
    """The names of up to that many of the node's options, in the order of the file."""
    data = use.options.get("custom_options", b"")
    try:
        keys = flexbuffers.GetRoot(data).AsMap.Keys if data else ()
        return tuple(key.AsKey for key in islice(keys, count))
    except _DAMAGE:
        raise Unsupported("its options are damaged") from None


def whole(use: OpUse, name: str, low: int, high: int, default: int | None = None) -> int:
    value = setting(use, name, default)
    require(low <= value <= high, f"its {name} must be from {low} to {high:,}, not {value:g}")
    return int(value)


def require_types(specs: Sequence[TensorSpec | None], *names: str) -> None:
    found = [spec.dtype.name if spec else "nothing" for spec in specs[: len(names)]]
    require(found == list(names), f"it needs {', '.join(names)}, not {', '.join(found)}")


def vector(use: OpUse, position: int = 0) -> TensorSpec:
    spec = use.input(position)
    require(spec.rank == 1 and spec.size > 0, f"input {position} must be a vector, not {spec}")
    return spec
