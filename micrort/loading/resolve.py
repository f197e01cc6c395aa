"""From a graph as a file gives it to one that can run: true shapes, and every node checked.

Arithmetic on shapes becomes constants, resource variables become variable tensors, and each IF
and WHILE gets its own copies of its subgraphs, for the shapes and constants that it passes them.
"""

import math
from collections.abc import Iterable, Sequence

from micrort import ops
from micrort.base import limits
from micrort.base.errors import ModelError
from micrort.formats.tflite.reader import UNKNOWN_OPTION
from micrort.graph import Array, Graph, InputShapes, Node, TensorSpec
from micrort.kernels.contract import Unsupported, require
from micrort.kernels.numpy_step import KernelFault
from micrort.loading.control_flow import with_bodies
from micrort.loading.draft import Draft
from micrort.loading.inputs import with_input_shapes
from micrort.loading.list_updates import join_list_updates
from micrort.loading.lstm_state import with_chosen_state
from micrort.loading.own_state import with_own_state
from micrort.loading.refusals import Rejection, explain
from micrort.loading.rescaling import with_rescaling
from micrort.loading.resource_variables import Resources
from micrort.loading.run_time_layout import with_run_time_layout
from micrort.loading.seeds import without_unused_seeds
from micrort.ops import OpUse
from micrort.ops.ethos_u import ETHOS_U
from micrort.ops.stateful.control_flow import callee_of
from micrort.ops.stateful.lstm import LSTM
from micrort.options.model import LstmState

_SHAPE_ELEMENTS = 64  # tensors up to this size may lead to a shape, so their values are worked out


def resolve(
    graph: Graph, name: str, shapes: InputShapes | None = None, lstm_state: LstmState | None = None
) -> Graph:
    """Infer shapes from the inputs', and raise ModelError with every node that cannot run.

    The graph's `subgraphs` stay as the file has them.
    """
    graph = without_unused_seeds(graph)
    resolver = _Resolver(graph.subgraphs, name, lstm_state)
    graph = resolver.resolve(with_input_shapes(graph, shapes or {}), 0)
    if resolver.rejections:
        raise ModelError(f"{name} cannot be run:", explain(resolver.rejections.values()))
    return graph


class _Resolver:
    def __init__(self, subgraphs: Sequence[Graph], name: str, lstm_state: LstmState | None) -> None:
        self.subgraphs, self.name, self.lstm_state = subgraphs, name, lstm_state
        self.rejections: dict[Node, Rejection] = {}
        self.resources = Resources()
        # Each over all copies of subgraphs.
        self.nodes = self.tensors = self.operands = self.constant_bytes = 0
        self.initial_bytes = 0  # computed for CALL_ONCE
        self.settled_bytes = 0  # of the constants that nodes use, with those that loading makes

    def resolve(self, graph: Graph, number: int, once: bool = False) -> Graph:
        """With `once`, the graph is run here and now, for the variables' initial values."""
        self._count(graph)
        graph = join_list_updates(graph)
        draft = Draft(graph)
        unsure: set[int] = set()  # tensors whose shapes, or values as shapes, a refusal has hidden
        for node in graph.nodes:
            misled = not unsure.isdisjoint(node.reads)
            try:
                for each in self._translated(draft, node, number, once):
                    self._settle(draft, each, once)
            except Unsupported as reason:
                self.rejections[node] = Rejection(graph, node, str(reason), number, misled)
            if misled or node in self.rejections:
                unsure.update(i for i in node.outputs if _needs_inferring(graph.tensors[i], misled))
        return draft.finish()

    def _count(self, graph: Graph) -> None:
        """A small file can share one subgraph, constant or list of operands among many nodes."""
        operands = [len(node.inputs) + len(node.outputs) for node in graph.nodes]
        read = (graph.tensors[index] for node in graph.nodes for index in set(node.reads))
        self.nodes += len(graph.nodes)
        self.tensors += len(graph.tensors)
        self.operands += sum(operands)
        self.constant_bytes += sum(spec.nbytes for spec in read if spec.constant)
        copies = "when each subgraph is counted once for each node that calls it"
        for count, most, what in (
            (self.nodes, limits.NODES, f"nodes, {copies}"),
            (self.tensors, limits.TENSORS, f"tensors, {copies}"),
            (self.operands, limits.OPERANDS, "inputs and outputs of nodes"),
            (max(operands, default=0), limits.NODE_OPERANDS, "inputs and outputs of one node"),
            (self.constant_bytes, limits.USED_CONSTANT_BYTES, "B of constants, counting each use"),
        ):
            if count > most:
                raise ModelError(f"{self.name} is over the limit of {most:,} {what}")

    def _translated(self, draft: Draft, node: Node, number: int, once: bool) -> Sequence[Node]:
        """The nodes that stand for one of the file's."""
        if node.custom:
            _require_sound_custom(draft.original, node)
            return [with_own_state(draft, node)]
        require(UNKNOWN_OPTION not in node.options, "it has an option of a newer schema")
        if node.op == "CALL_ONCE":
            require(number == 0, "it must be in the main graph")
            callee = callee_of(draft.use(node), "init", len(self.subgraphs))
            self.resolve(self.subgraphs[callee - 1], callee, once=True)
            return []
        if node.op in ("IF", "WHILE"):
            return with_bodies(draft, node, self.subgraphs, self.resolve)
        if node.op == LSTM:
            return [with_chosen_state(draft, node, self.lstm_state)]
        start = len(draft.nodes)
        node = with_run_time_layout(draft, with_rescaling(draft, node))
        helpers = draft.nodes[start:]
        del draft.nodes[start:]  # they are checked and added like any others
        self.nodes += len(helpers)
        if self.nodes > limits.NODES:
            raise ModelError(f"{self.name} is over the limit of {limits.NODES:,} nodes")
        return [*helpers, *self.resources.translate(draft, node, once)]

    def _settle(self, draft: Draft, node: Node, once: bool) -> None:
        """Give the node's outputs their shapes, and add it unless they become constants."""
        for index, shape in zip(node.outputs, ops.infer(draft.use(node)), strict=True):
            span = math.prod(filter(None, shape))  # numpy bounds that of an empty array too
            if span * draft.tensors[index].dtype.itemsize > limits.TENSOR_BYTES:
                raise Unsupported(f"its output {list(shape)} is larger than any memory")
            draft.reshape(index, shape)
        use = draft.use(node)
        self._spend(spec for spec in set(use.inputs) if spec and spec.constant)
        values = ops.find(node.op).fold(use)
        if values is None and once:
            values = self._initial_values(use)
        elif values is None and not node.custom and _may_lead_to_a_shape(use):
            values = _evaluated(use)
        if values is None:
            if node.op != ETHOS_U:  # such a model is only ever sized
                ops.lower(use)
            draft.nodes.append(node)
            return
        self._spend(use.outputs)
        for index, data in zip(node.outputs, values, strict=True):
            draft.fix(index, data)

    def _spend(self, constants: Iterable[TensorSpec]) -> None:
        """A small file can declare constants that loading decodes, resets to zero or computes."""
        self.settled_bytes += sum(spec.nbytes for spec in constants)
        if self.settled_bytes > limits.USED_CONSTANT_BYTES:
            raise ModelError(
                f"{self.name} is over the limit of {limits.USED_CONSTANT_BYTES:,} B of constants, "
                "counting each use, and those that are computed on loading"
            )

    def _initial_values(self, use: OpUse) -> Sequence[Array]:
        self.initial_bytes += sum(spec.nbytes for spec in use.outputs)
        require(self.initial_bytes <= limits.MODEL_BYTES, "CALL_ONCE computes too large a state")
        values = _evaluated(use)
        if values is None:
            raise Unsupported("under CALL_ONCE, its result must follow from constants")
        return values


def _require_sound_custom(graph: Graph, node: Node) -> None:
    """A file may give a custom operator any name, and leave its inputs to an accelerator."""
    require(ops.find(node.op).custom, "it is a custom operator with a built-in operator's name")
    if node.op != ETHOS_U:
        for index in node.reads:
            written = index in graph.producers or graph.tensors[index].data is not None
            require(written or index in graph.inputs, "nothing writes one of its inputs")


def _needs_inferring(stored: TensorSpec, misled: bool) -> bool:
    """Whether what the file says of a node's output may mislead the nodes that read it."""
    lengths = stored.dtype.name in ("int32", "int64") and stored.size <= _SHAPE_ELEMENTS
    return misled or lengths or bool(stored.open_axes)


def _evaluated(use: OpUse) -> Sequence[Array] | None:
    if use.control or not all(spec is None or spec.constant for spec in use.inputs):
        return None
    try:
        return ops.evaluate(use)
    except KernelFault:  # it is for a run to report
        return None


def _may_lead_to_a_shape(use: OpUse) -> bool:
    return bool(use.inputs and use.outputs) and all(
        (spec.quantization is None or spec.dtype.itemsize >= 4) and spec.size <= _SHAPE_ELEMENTS
        for spec in use.outputs
    )
