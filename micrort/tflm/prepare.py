"""Each node's kernel in TFLM: what it asks for when it is prepared, and what it refuses."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from micrort.graph import Graph, Node, TensorSpec
from micrort.kernels.contract import Unsupported
from micrort.loading.rescaling import mismatches
from micrort.ops import OPERATORS, OpUse
from micrort.ops.built_in_custom import first_settings
from micrort.ops.user_defined import CustomOperator
from micrort.passes.fold_dilation import dilations, fold_dilation
from micrort.tflm.kernel import REQUANTIZE, Library, Preparation, Request, TflmKernel, open_all
from micrort.tflm.operators import KERNELS
from micrort.tflm.stored import StoredModel

_BATCH_OF_1 = (
    "; convert with a batch of 1 and every length fixed, as by keras.Input(shape, batch_size=1)"
)
_UNSUITED = "the shapes that the file gives its tensors do not suit it"
_COMPUTED = "to be a constant in the file"
_ON_SHAPES = (_UNSUITED, _COMPUTED)


class Prepared(NamedTuple):
    """One node of the file."""

    node: Node
    subgraph: int
    kernel: TflmKernel | None  # None where TFLM has none
    requests: Sequence[Request]
    objections: Sequence[str]
    notes: Sequence[str]
    stack_bytes: int


class PreparedModel(NamedTuple):
    """A model as it is when every kernel has been prepared, and before memory is planned."""

    stored: StoredModel
    graphs: tuple[Graph, ...]  # with the shapes that kernels gave their outputs
    nodes: tuple[Prepared, ...]  # of all the graphs in order
    settled: frozenset[TensorSpec]  # these have their bytes already: constants and handles
    variables: int  # resource variables


def resolver_method(op: str) -> str:
    """The method of tflite::MicroMutableOpResolver that adds a built-in operator."""
    kernel = KERNELS.get(op)
    return (kernel and kernel.method) or "Add" + op.title().replace("_", "")


def prepare(stored: StoredModel, library: Library, resolved: Graph) -> PreparedModel:
    """`resolved` is the main graph with true shapes, against which the file's are checked."""
    facts = dict(stored.tensors)
    handles: dict[TensorSpec, Hashable] = {}
    variables: set[Hashable] = set()
    truths: dict[int, list[Graph]] = {}
    for number, graph in _as_resolved(0, resolved):
        truths.setdefault(number, []).append(graph)
    graphs, nodes, stale = [], [], ""
    remedy = _BATCH_OF_1 if _has_open_lengths(stored.graphs[0]) else ""
    for number, graph in enumerate(stored.graphs):
        tensors = list(graph.tensors)
        loaded = truths.get(number, [])
        padding = {index for each in loaded for index in _padding_that_counts(each)}
        for node in graph.nodes:
            dropped = any(_is_dropped(node, each) for each in loaded)
            context = Preparation(library, facts, handles, variables, dropped)
            context.cropped = padding.isdisjoint(node.outputs)
            users_own = isinstance(OPERATORS.get(node.op), CustomOperator)
            kernel = None if users_own else KERNELS.get(node.op)
            _prepare_node(node, OpUse.of(graph, node), kernel, context)
            if any(_keeps_state(node, each) for each in loaded):
                context.objections += [
                    f"{fault}; use --kernels reference" for fault in context.notes
                ]
            folded = any(_computes_shapes(node, each) for each in loaded)
            context.objections = [
                reason + remedy if folded or reason.endswith(_ON_SHAPES) else reason
                for reason in context.objections
            ]
            for index in node.outputs:
                old = tensors[index]
                if old in context.shapes:
                    tensors[index] = replace(old, shape=context.shapes[old])
                    facts[tensors[index]] = facts[old]._replace(shape=context.shapes[old])
                if old not in handles and not stale:  # the rest follow from the first
                    trues = [each.tensors[index] for each in loaded]
                    stale = _wrong_shape(tensors[index], trues, context)
                    context.require(not stale, stale + remedy)
            if context.shapes:
                graph = replace(graph, tensors=tuple(tensors))
            findings = context.requests, context.objections, context.notes, context.stack_bytes
            nodes.append(Prepared(node, number, kernel, *findings))
        graphs.append(graph)
    settled = frozenset([*handles, *(spec for spec, each in facts.items() if each.filled)])
    count = len(set(handles.values()))
    return PreparedModel(
        stored._replace(tensors=facts), tuple(graphs), tuple(nodes), settled, count
    )


def callees(node: Node) -> list[int]:
    """The subgraphs that a node runs: then before else, and cond before body."""
    known = {} if node.custom or node.op not in OPERATORS else OPERATORS[node.op].options
    return [node.options.get(name, 0) for name in known if name.endswith("_subgraph_index")]


def _as_resolved(number: int, graph: Graph) -> Iterator[tuple[int, Graph]]:
    """A graph, and each subgraph under it as it was resolved for each of its callers."""
    yield number, graph
    for node in graph.nodes:
        for callee, called in node.control.called if node.control else ():
            yield from _as_resolved(callee, called)


def _has_open_lengths(graph: Graph) -> bool:
    return any(graph.tensors[index].open_axes for index in graph.inputs)


def _computes_shapes(node: Node, loaded: Graph) -> bool:
    """Loading made constants of its outputs, as a converter does once every length is fixed."""
    return bool(node.outputs) and all(loaded.tensors[index].constant for index in node.outputs)


def _keeps_state(node: Node, loaded: Graph) -> bool:
    """An LSTM that starts each inference from zero has constants for its state, once loaded."""
    writers = (loaded.producers[index] for index in node.outputs if index in loaded.producers)
    return any(loaded.tensors[index].variable for each in writers for index in each.reads)


def _padding_that_counts(loaded: Graph) -> set[int]:
    """The outputs of SPACE_TO_BATCH_ND, but for those whose padding is all cropped off again."""
    if not any(node.op == "BATCH_TO_SPACE_ND" for node in loaded.nodes):
        return set(loaded.producers)
    padded = {each.dealing.outputs[0] for each in dilations(loaded) if (each.margins > 0).any()}
    folded = fold_dilation(loaded, frozenset())
    return padded | set(folded.producers)


def _is_dropped(node: Node, loaded: Graph) -> bool:
    return any(i not in loaded.producers and loaded.tensors[i].data is None for i in node.outputs)


def _prepare_node(node: Node, use: OpUse, kernel: TflmKernel | None, context: Preparation) -> None:
    users_own = isinstance(OPERATORS.get(node.op), CustomOperator)
    context.require(kernel or users_own, "TFLM has no such operator")
    context.require(
        not any(spec.size for spec in use.intermediates),
        "TFLM takes intermediate tensors only if they are empty",
    )
    if node.op not in OPERATORS:  # in a subgraph that nothing calls, which loading passes over
        return
    try:
        (kernel.prepare if kernel else open_all)(use, context)
        # A guess: that the user's kernel for TFLM needs the scratch that theirs for us does.
        if users_own and (need := OPERATORS[node.op].lower(use).scratch):
            context.scratch(need)
        if kernel:
            context.objections += _objections(use, kernel, context)
        if kernel and kernel.symmetric:
            context.require_symmetric(*use.inputs, *use.outputs)
    except (Unsupported, IndexError, TypeError, ValueError, ZeroDivisionError):
        # Loading checked the node under inferred shapes, and these are the file's own.
        context.objections.append(_UNSUITED)


def _objections(use: OpUse, kernel: TflmKernel, context: Preparation) -> Iterator[str]:
    data = use.optional(OPERATORS[use.op].data_input)
    if kernel.types and data and data.dtype.name not in kernel.types:
        remedy = f"; {REQUANTIZE}" if kernel.types == ("float32",) and data.quantization else ""
        yield f"TFLM takes {', '.join(kernel.types)}, not {data.dtype.name}{remedy}"
    rank = max((spec.rank for spec in (*use.inputs, *use.outputs) if spec), default=0)
    if rank > kernel.rank:
        yield f"TFLM takes {kernel.rank} dimensions, not {rank}"
    for position in kernel.constants:
        if (spec := use.optional(position)) and spec.size and not context.stored[spec].filled:
            yield f"TFLM needs input {position} {_COMPUTED}"
    if kernel.settings and first_settings(use, len(kernel.settings)) != kernel.settings:
        yield f"TFLM reads its options by position; give it just {', '.join(kernel.settings)}"
    if not context.objections and any(each.steps >= 0.5 for each in mismatches(use)):
        yield f"TFLM ignores its output's scale and zero point, and is wrong; {REQUANTIZE}"


def _wrong_shape(spec: TensorSpec, trues: Sequence[TensorSpec], context: Preparation) -> str:
    """TFLM infers no shapes. On a placeholder a kernel stops, or silently computes nonsense."""
    shape = context.stored[spec].shape
    # Loading turns a resource handle into its variable, which has another size.
    true = next((each for each in trues if not (_is_alike(each, spec) or each.variable)), spec)
    if true is spec and (shape == (0,) or min(shape, default=1) > 0):
        return ""
    contrast = f" though it is {list(true.shape)}" if shape != true.shape else ""
    return f"TFLM goes by the file, which gives an output the shape {list(shape)}{contrast}"


def _is_alike(one: TensorSpec, other: TensorSpec) -> bool:
    """Kernels read a length by its axis's number, so equal sizes are enough only for one value."""
    return one.shape == other.shape or one.size == other.size <= 1
