"""State that a kernel of TFLM keeps to itself becomes variables, which the node takes last."""

from dataclasses import replace

from micrort.base import limits
from micrort.graph import Node
from micrort.kernels.contract import require
from micrort.loading.draft import Draft
from micrort.ops import OPERATORS
from micrort.ops.built_in_custom import BuiltInCustom


def with_own_state(draft: Draft, node: Node) -> Node:
    operator = OPERATORS.get(node.op)
    if not isinstance(operator, BuiltInCustom):
        return node
    fewest = operator.inputs[0]
    require(len(node.inputs) == fewest, f"it takes {fewest} input(s), not {len(node.inputs)}")
    state = operator.own_state(draft.use(node))
    require(
        all(s.size <= limits.TENSOR_ELEMENTS for s in state), "its state is larger than any memory"
    )
    return replace(node, inputs=(*node.inputs, *map(draft.add, state)))
