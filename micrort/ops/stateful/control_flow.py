"""IF and WHILE, each one step that runs three bodies, which loading a model gives it."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar

import numpy as np

from micrort.base import limits
from micrort.graph import Shape
from micrort.kernels.contract import Kernel, Table, Unsupported, require, writes
from micrort.kernels.numpy_step import Fault, KernelFault, NumpyStep
from micrort.ops.operator import Operator, OpUse, register
from micrort.ops.stateful.body import BoundBody

# Loops within one step of the main graph share one allowance, so that nesting cannot multiply it.
_turns: ContextVar[Iterator[int]] = ContextVar("turns")


def callee_of(use: OpUse, role: str, subgraphs: int) -> int:
    """The number of the subgraph that the node calls in a role such as "body"."""
    number: int = use.option(f"{role}_subgraph_index")
    require(0 < number <= subgraphs, f"it has no {role} subgraph")
    return number


class _Control(Operator):
    inputs = (1, None)
    outputs = None
    function: str

    def declared(self, use: OpUse) -> Sequence[Shape]:
        """The outputs' shapes before the node has its bodies."""
        raise NotImplementedError

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return [spec.shape for spec in use.outputs] if use.control else self.declared(use)

    def macs(self, use: OpUse, costs: Sequence[int]) -> int:
        raise NotImplementedError

    def direct(self, run: Callable[[int], bool]) -> None:
        """`run` runs the body of that number, and gives the flag as it then is."""
        raise NotImplementedError

    def lower(self, use: OpUse) -> Kernel:
        if use.control is None:
            raise Unsupported("it runs only within a model, not as a single layer")
        operands = {spec: writes(spec) for spec in use.outputs}
        bodies = [BoundBody(body, use, operands) for body in use.control.bodies]
        kernels = [kernel for body in bodies for kernel in body.kernels]
        alignment = max(body.layout.alignment for body in bodies)
        nested = use.control.nested

        def compute(step: NumpyStep) -> None:
            if step.prepared is None:  # inside a loop, it runs at every turn
                memory = step.scratch[-step.scratch.ctypes.data % alignment :]
                flag = np.zeros(1, np.uint8)
                step.prepared = flag, [body.steps(step, memory, flag) for body in bodies]
            flag, programs = step.prepared

            def run(number: int) -> bool:
                for kernel, inner in programs[number]:
                    kernel.compute(inner)
                return bool(flag[0])

            if not nested:
                _turns.set(iter(range(limits.WHILE_ITERATIONS)))
            self.direct(run)

        params = {
            "bodies": Table("mrt_body", [body.params() for body in bodies]),
            "alignment": alignment,
            "turns": 0 if nested else limits.WHILE_ITERATIONS,
        }
        return Kernel(
            self.function if all(kernel.function for kernel in kernels) else "",
            params,
            compute,
            tuple(operands.values()),
            # Scratch is aligned to 4 only.
            scratch=max(body.layout.nbytes for body in bodies) + alignment - 4,
            workspace=max((kernel.workspace for kernel in kernels), default=0),
            macs=self.macs(use, [body.macs for body in bodies]),
        )


@register("IF")
class If(_Control):
    """Inputs: the condition, then the branches' own. Bodies: set the flag; then; else."""

    options_table = "IfOptions"
    options = {"then_subgraph_index": 0, "else_subgraph_index": 0}
    function = "mrt_if"

    def declared(self, use: OpUse) -> Sequence[Shape]:
        branch = use.subgraphs[callee_of(use, "then", len(use.subgraphs)) - 1]
        return [branch.tensors[index].shape for index in branch.outputs]

    def macs(self, use: OpUse, costs: Sequence[int]) -> int:
        return max(costs)

    def direct(self, run: Callable[[int], bool]) -> None:
        run(1 if run(0) else 2)


@register("WHILE")
class While(_Control):
    """The outputs hold the loop's values. Bodies: give them their first; set the flag; update."""

    options_table = "WhileOptions"
    options = {"cond_subgraph_index": 0, "body_subgraph_index": 0}
    function = "mrt_while"

    def declared(self, use: OpUse) -> Sequence[Shape]:
        return [use.input(position).shape for position in range(len(use.inputs))]

    def macs(self, use: OpUse, costs: Sequence[int]) -> int:
        """Of one turn, where their number is not known."""
        turns = use.control.turns if use.control else None
        return costs[1] + (costs[1] + costs[2]) * (1 if turns is None else turns)

    def direct(self, run: Callable[[int], bool]) -> None:
        run(0)
        while run(1):
            if next(_turns.get(), None) is None:
                raise KernelFault(Fault.ITERATIONS)
            run(2)
