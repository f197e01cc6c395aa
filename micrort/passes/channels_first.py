"""Read a channels-first input as one plane for each channel, so that it is used up by rows.

Exporters from NCHW frameworks start a network with a TRANSPOSE, for whose first row of output
the whole input counts as needed. Joining the planes pixel by pixel gives the same bytes.
"""

from collections.abc import Set
from dataclasses import replace

from micrort.graph import Alias, Graph, Node
from micrort.ops import OpUse
from micrort.ops.movement.transpose import permutation_of

_MOST_PLANES = 12  # each is a view, on the stack
_SHORTEST_ROW = 8  # elements; shorter rows of a plane are slow to copy one at a time


def split_planes(graph: Graph, keep: Set[int], streamed: bool = False) -> Graph:
    """It follows `make_views`. A `streamed` input is never copied, so its rows may be short."""
    for position, index in enumerate(graph.inputs):
        shortest = 1 if streamed and position == 0 else _SHORTEST_ROW
        graph = _with_planes(graph, index, keep, shortest)
    return graph


def planes_joined_by(graph: Graph, node: Node) -> int | None:
    """The input of the model, if the node is one that `split_planes` made."""
    if node.op != "CONCATENATION" or "planes" not in node.options:
        return None
    return graph.aliases[node.inputs[0]].base


def _with_planes(graph: Graph, index: int, keep: Set[int], shortest: int) -> Graph:
    convert, transpose = None, _only_reader(graph, index, keep & {*graph.outputs})
    if transpose and transpose.op == "QUANTIZE" and transpose.outputs[0] not in graph.aliases:
        convert, transpose = transpose, _only_reader(graph, transpose.outputs[0], keep)
    if transpose is None or transpose.op != "TRANSPOSE" or graph.tensors[index].variable:
        return graph
    use = OpUse.of(graph, transpose)
    source, image = use.input(0), use.output
    # A view may have another scale than its base, so these are the tensors that the nodes name.
    given = graph.tensors[(convert or transpose).inputs[0]]
    converted = graph.tensors[convert.outputs[0]] if convert else source
    order = permutation_of(use)
    if (
        source.rank < 3
        or order != [0, *range(2, source.rank), 1]
        or source.shape[0] != 1
        or not 1 < source.shape[1] <= _MOST_PLANES
        or source.size != graph.tensors[index].size
        or image.size // image.rows < shortest * source.shape[1]
        or not converted.quantization == source.quantization == image.quantization
        or any(spec.quantization and spec.quantization.per_channel for spec in (source, given))
    ):
        return graph
    planes = [replace(given, shape=(*image.shape[:-1], 1)) for _ in range(source.shape[1])]
    indices = tuple(range(len(graph.tensors), len(graph.tensors) + len(planes)))
    aliases = {at: Alias(index, n * planes[0].nbytes) for n, at in enumerate(indices)}
    tensors = [*graph.tensors, *planes]
    join = Node("CONCATENATION", indices, transpose.outputs, {"axis": -1, "planes": True})
    changes = {transpose: replace(join, index=transpose.index)}
    if convert:
        tensors.append(replace(given, shape=image.shape))
        joined = (len(tensors) - 1,)
        changes = {
            convert: replace(join, outputs=joined),
            transpose: replace(
                convert, inputs=joined, outputs=transpose.outputs, index=transpose.index
            ),
        }
    nodes = tuple(changes.get(node, node) for node in graph.nodes)
    return replace(graph, tensors=tuple(tensors), nodes=nodes, aliases={**graph.aliases, **aliases})


def _only_reader(graph: Graph, index: int, keep: Set[int]) -> Node | None:
    """Of the tensor under any of its shapes."""
    names = [index, *(view for view, alias in graph.aliases.items() if alias.base == index)]
    readers = [node for name in names for node in graph.consumers[name]]
    return readers[0] if len(readers) == 1 and keep.isdisjoint(names) else None
