"""No rewrite loses a node that gives the same bytes another scale, as ONNX files have them."""

from dataclasses import replace

import numpy as np
import pytest

from micrort import Builder, Quantization, load
from micrort.formats.tflite.reader import read_tflite
from micrort.formats.tflite.writer import write_tflite
from micrort.graph import Node, TensorSpec
from micrort.planner.plan import plan
from micrort.program import Goal
from tests.passes.test_transposes import TO_LAST, ChannelsFirst
from tests.support.oracle import PLAIN, Runner, assert_same
from tests.support.random_graphs import random_graph


def with_relabelling(graph, random):
    """Some nodes read an int8 tensor through a CAST to another scale and zero point."""
    tensors, nodes = list(graph.tensors), []
    for node in graph.nodes:
        spec = tensors[node.inputs[0]]
        if spec.dtype == "int8" and spec.data is None and random.random() < 0.3:
            scale = Quantization(spec.scale * random.uniform(0.6, 1.6), random.integers(-20, 20))
            tensors.append(TensorSpec(spec.shape, spec.dtype, scale))
            nodes.append(Node("CAST", node.inputs[:1], (len(tensors) - 1,)))
            node = replace(node, inputs=(len(tensors) - 1, *node.inputs[1:]))
        nodes.append(node)
    return replace(graph, tensors=tuple(tensors), nodes=tuple(nodes))


def assert_rewrites_change_nothing(graph, goal):
    [spec] = graph.input_specs
    sample = np.random.default_rng(0).integers(-128, 128, spec.shape)
    sample = np.float32(sample / 64) if spec.dtype == "float32" else sample.astype(spec.dtype)
    plain, optimised = plan(graph, PLAIN), plan(graph, goal)
    assert_same(*(Runner(each, "numpy").run(sample) for each in (optimised, plain)), str(graph))


@pytest.mark.parametrize("seed", range(20))
def test_random_networks(seed):
    random = np.random.default_rng(seed)
    channels_last = read_tflite(random_graph(seed, layers=5).data)
    for graph in channels_last, ChannelsFirst(seed, "int8").grow(8):
        model = load(write_tflite(with_relabelling(graph, random)))
        assert_rewrites_change_nothing(model.graph, Goal(optimize="speed"))


def relabelled(b, x, scale):
    return b.op("CAST", [x], quantization=Quantization(scale, 128 if x.dtype == "uint8" else 3))


def quantized(b, x):
    return b.op("QUANTIZE", [x], dtype="int8", quantization=Quantization(1 / 64, -2))


BEFORE_THE_TRANSPOSE = {
    "int8, relabelled": ("int8", lambda b, x: relabelled(b, x, 0.02)),
    "int8, relabelled and rescaled": ("int8", lambda b, x: quantized(b, relabelled(b, x, 0.02))),
    "pixels, given a scale": ("uint8", lambda b, x: quantized(b, relabelled(b, x, 0.02))),
    "float, quantized and relabelled": (
        "float32",
        lambda b, x: relabelled(b, quantized(b, x), 0.05),
    ),
}


@pytest.mark.parametrize("case", BEFORE_THE_TRANSPOSE)
def test_a_channels_first_input(case):
    b, (dtype, prepare) = Builder(), BEFORE_THE_TRANSPOSE[case]
    image = prepare(b, b.input((1, 3, 12, 12), dtype))
    b.conv2d(b.op("TRANSPOSE", [image, TO_LAST]), 4)
    assert_rewrites_change_nothing(b.build().graph, Goal(optimize="speed"))
