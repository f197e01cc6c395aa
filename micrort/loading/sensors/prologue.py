"""The nodes that go before a model's own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike, DTypeLike

from micrort import ops
from micrort.formats.samples.options import without_record
from micrort.graph import Graph, Node, Quantization, Shape, TensorSpec
from micrort.graph.stream import Stream
from micrort.loading.draft import Draft
from micrort.loading.own_state import with_own_state


class Prologue(Draft):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.target = graph.inputs[0]  # the tensor that the model reads

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> int:
        return self.add(TensorSpec.of(np.asarray(values, dtype)))

    def node(
        self, op: str, inputs: Sequence[int], outputs: Sequence[TensorSpec | int], **options: Any
    ) -> tuple[int, ...]:
        """Add a node, check it, and give its new outputs their shapes."""
        indices = tuple(
            self.add(each) if isinstance(each, TensorSpec) else each for each in outputs
        )
        node = Node(op, tuple(inputs), indices, options, custom="custom_options" in options)
        node = with_own_state(self, node)
        for index, shape in zip(indices, ops.infer(self.use(node)), strict=True):
            self.reshape(index, shape)
        ops.lower(self.use(node))
        self.nodes.append(node)
        return indices

    def op(
        self,
        op: str,
        inputs: Sequence[int],
        dtype: DTypeLike,
        quantization: Quantization | None = None,
        **options: Any,
    ) -> int:
        output = TensorSpec((), dtype, quantization, op.lower())
        return self.node(op, inputs, [output], **options)[0]

    def signal(
        self, op: str, inputs: Sequence[int], *dtypes: str, **settings: int | bool
    ) -> tuple[int, ...]:
        """One of TFLM's Signal operators, with its options as a file would have them."""
        outputs = [TensorSpec((), dtype, name=op.removeprefix("Signal")) for dtype in dtypes]
        return self.node(op, inputs, outputs, custom_options=bytes(flexbuffers.Dumps(settings)))

    def variable(self, shape: Shape, like: TensorSpec, name: str) -> int:
        return self.add(TensorSpec(shape, like.dtype, like.quantization, name, variable=True))

    def keep_target(self) -> None:
        """Make the model's input a variable. Its reshapes are views, unless one is an output."""
        graph, spec = self.original, self.tensors[self.target]
        views = {self.target}
        for node in graph.nodes:
            use, operator = ops.OpUse.of(graph, node), ops.find(node.op)
            if views.intersection(node.reads) and operator.is_view(use):
                views.update(node.outputs)
        # A variable that has values of its own is never viewed, only copied.
        data = None if views.isdisjoint(graph.outputs) else np.zeros(spec.shape, spec.dtype)
        self.tensors[self.target] = replace(spec, data=data, variable=True)

    def transposed_into_target(self, source: int, order: Sequence[int]) -> None:
        target = self.tensors[self.target]
        permutation = self.constant(order, np.int32)
        moved = self.op("TRANSPOSE", [source, permutation], target.dtype, target.quantization)
        self.node("RESHAPE", [moved], [self.target], new_shape=target.shape)

    def before_model(self, source: int, stream: Stream, skipped: Sequence[Node] = ()) -> Graph:
        """The whole graph, whose input is now `source`."""
        model = [node for node in self.original.nodes if node not in skipped]
        self.nodes += model
        outputs = list(self.original.outputs)
        for position, index in enumerate(outputs):
            if index == source:  # which slides on before the outputs are read
                spec = self.tensors[index]
                outputs[position] = self.append("RESHAPE", [index], spec, new_shape=spec.shape)
        graph = replace(without_record(self.finish()), outputs=tuple(outputs))
        signature = graph.signature
        if stream.unit != "row":
            signature = signature._replace(inputs=(self.tensors[source].name,))
        return replace(graph, inputs=(source,), signature=signature, stream=stream)
