"""Compute at planning time the nodes whose inputs are all constant."""

from collections.abc import Set
from dataclasses import replace

from micrort import ops
from micrort.graph import Graph, Node
from micrort.ops import KernelFault, Site

_FREE_GROWTH = 1024  # bytes by which a result may outgrow its inputs, and so cost flash
_MOST_MACS = 1 << 28


def fold_constants(graph: Graph, keep: Set[int]) -> Graph:
    tensors, nodes = list(graph.tensors), []
    current = replace(graph, tensors=tensors)  # type: ignore[arg-type]
    for node in graph.nodes:
        site = Site.of(current, node)
        if not keep.isdisjoint(node.outputs) or not _is_worth_folding(node, site):
            nodes.append(node)
            continue
        try:
            results = ops.evaluate(site)
        except KernelFault:  # it is for a run to report
            nodes.append(node)
            continue
        for index, data in zip(node.outputs, results, strict=True):
            tensors[index] = replace(tensors[index], data=data)
    return replace(graph, tensors=tuple(tensors), nodes=tuple(nodes))


def _is_worth_folding(node: Node, site: Site) -> bool:
    inputs = [spec for spec in site.inputs if spec is not None]
    return (
        not (node.custom or node.callees)
        and all(spec.constant for spec in inputs)
        and not any(spec.variable for spec in site.outputs)
        and sum(spec.size for spec in site.outputs)
        <= sum(spec.size for spec in inputs) + _FREE_GROWTH
        and ops.lower(site).macs <= _MOST_MACS
    )


def store_constant_outputs(graph: Graph) -> Graph:
    """Copy each constant output into the arena, where a caller expects to find it."""
    tensors, nodes, outputs = list(graph.tensors), list(graph.nodes), list(graph.outputs)
    for position, index in enumerate(outputs):
        if tensors[index].constant:
            outputs[position] = len(tensors)
            tensors.append(replace(tensors[index], data=None))
            nodes.append(Node("RESHAPE", (index,), (outputs[position],)))
    return replace(graph, tensors=tuple(tensors), nodes=tuple(nodes), outputs=tuple(outputs))
