"""A model as plain, immutable data."""

from micrort.graph.graph import ABSENT, Alias, Graph, Node
from micrort.graph.input_shapes import InputShapes
from micrort.graph.post_ops import PostOp, PostOps
from micrort.graph.tensor import Array, Quantization, Shape, TensorSpec

__all__ = [
    "ABSENT",
    "Alias",
    "Array",
    "Graph",
    "InputShapes",
    "Node",
    "PostOp",
    "PostOps",
    "Quantization",
    "Shape",
    "TensorSpec",
]
