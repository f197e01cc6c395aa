"""Check, simulate and export neural networks for microcontrollers, in fixed memory.

Public names load on first use, so that `micrort --help` and the pytest plugin start quickly.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from micrort.version import __version__ as __version__

if TYPE_CHECKING:
    from micrort.analysis.comparing.result import Comparison as Comparison
    from micrort.analysis.comparing.workflow import compare as compare
    from micrort.analysis.datasets import run as run
    from micrort.analysis.report import Report as Report
    from micrort.analysis.run_result import RunResult as RunResult
    from micrort.analysis.shipping import export as export
    from micrort.analysis.sweep import sweep as sweep
    from micrort.builder import Builder as Builder
    from micrort.checking import check as check
    from micrort.errors import MicrortError as MicrortError
    from micrort.errors import ModelError as ModelError
    from micrort.errors import OutOfMemory as OutOfMemory
    from micrort.errors import OverBudget as OverBudget
    from micrort.example import example_path as example_path
    from micrort.graph import PostOp as PostOp
    from micrort.graph import PostOps as PostOps
    from micrort.graph import Quantization as Quantization
    from micrort.graph import TensorSpec as TensorSpec
    from micrort.memory import Arena as Arena
    from micrort.memory import MemoryGroup as MemoryGroup
    from micrort.memory import Tensor as Tensor
    from micrort.model import Model as Model
    from micrort.model import load as load
    from micrort.ops.custom import register_operator as register_operator
    from micrort.quantize.result import Quantized as Quantized
    from micrort.quantize.workflow import quantize as quantize
    from micrort.runtime.hooks import Hook as Hook
    from micrort.runtime.hooks import register_hook as register_hook
    from micrort.runtime.layers import Layer as Layer
    from micrort.runtime.simulator import Simulator as Simulator
    from micrort.testing import assert_fits as assert_fits

_HOMES = {
    "Arena": "memory",
    "Builder": "builder",
    "Comparison": "analysis.comparing.result",
    "Hook": "runtime.hooks",
    "Layer": "runtime.layers",
    "MemoryGroup": "memory",
    "MicrortError": "errors",
    "Model": "model",
    "ModelError": "errors",
    "OutOfMemory": "errors",
    "OverBudget": "errors",
    "PostOp": "graph",
    "PostOps": "graph",
    "Quantization": "graph",
    "Quantized": "quantize.result",
    "Report": "analysis.report",
    "RunResult": "analysis.run_result",
    "Simulator": "runtime.simulator",
    "Tensor": "memory",
    "TensorSpec": "graph",
    "assert_fits": "testing",
    "check": "checking",
    "compare": "analysis.comparing.workflow",
    "example_path": "example",
    "export": "analysis.shipping",
    "load": "model",
    "quantize": "quantize.workflow",
    "register_hook": "runtime.hooks",
    "register_operator": "ops.custom",
    "run": "analysis.datasets",
    "sweep": "analysis.sweep",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'micrort' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"micrort.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Package(ModuleType):
    """Keeps the import of a sub-package, such as quantize, from hiding the function of its name."""

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _HOMES or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
