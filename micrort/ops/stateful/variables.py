"""Resource variables. Loading a model turns each handle into the variable tensor itself, and
folds CALL_ONCE into the initial state, so only reading and assigning have kernels."""

from collections.abc import Sequence
from dataclasses import replace

from micrort.graph import Shape
from micrort.kernels.combine.compose import routine
from micrort.kernels.contract import Kernel, Operand, Role, Unsupported, require
from micrort.kernels.shared.copy import copy
from micrort.ops.lowering import lower
from micrort.ops.operator import Operator, OpUse, register


class _AtLoad(Operator):
    inputs = (0, 0)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return [()] * len(use.outputs)

    def lower(self, use: OpUse) -> Kernel:
        raise Unsupported("it runs only within a model, not as a single layer")


@register("VAR_HANDLE")
class Handle(_AtLoad):
    options_table = "VarHandleOptions"
    options = {"container": "", "shared_name": ""}
    handle = 0


@register("CALL_ONCE")
class CallOnce(_AtLoad):
    options_table = "CallOnceOptions"
    options = {"init_subgraph_index": 0}
    outputs = 0


@register("READ_VARIABLE")
class Read(Operator):
    options_table = "ReadVariableOptions"
    handle = 0

    def infer(self, use: OpUse) -> Sequence[Shape]:
        """The stored shape, unless that is a placeholder of another size."""
        variable, stored = use.input(), use.output
        return [stored.shape if stored.size == variable.size else variable.shape]

    def lower(self, use: OpUse) -> Kernel:
        return copy(use.input(), use.output)


@register("ASSIGN_VARIABLE")
class Assign(Operator):
    """Inputs: the variable, then its new value; or, in a body, a part of it and its start."""

    options_table = "AssignVariableOptions"
    inputs = (2, 3)
    outputs = 0
    data_input = 1
    handle = 0

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return []

    def lower(self, use: OpUse) -> Kernel:
        variable, value = use.input(0), use.input(1)
        require(variable.variable, "its first input must be a variable")
        if len(use.inputs) == 3:
            kernel = lower(use.using("DYNAMIC_UPDATE_SLICE", use.inputs, variable))
            return routine([kernel], use.target)  # in which the variable is one operand, not two
        require(
            (variable.dtype, variable.size) == (value.dtype, value.size),
            f"it gives {value} to a variable of {variable}",
        )
        kernel = copy(value, replace(variable, shape=value.shape))
        source, target = kernel.operands
        state = Operand(variable, target.window, Role.UPDATE)
        return replace(kernel, operands=(source._replace(elementwise=False), state))
