"""What element-wise operators and reductions promise the planner, and what they refuse."""

from dataclasses import replace

import numpy as np
import pytest

from micrort import ops
from micrort.builder import Builder
from micrort.graph import Quantization, TensorSpec
from micrort.kernels.contract import Role, Unsupported
from micrort.kernels.numpy_step import Window
from micrort.loading.model import load
from micrort.ops import OpUse
from micrort.planner.plan import plan
from tests.support.oracle import BACKENDS, Runner, assert_equals_tflm

UNIT = Quantization(1)


def int8(*shape, quantization=UNIT):
    return TensorSpec(shape, "int8", quantization)


def numbers(*values):
    return TensorSpec.of(np.int32(values))


def lower(op, inputs, output, **options):
    return ops.lower(OpUse(op, tuple(inputs), (output,), options))


def test_a_broadcast_streams_its_large_operand_in_place_and_keeps_the_small_one_whole():
    kernel = lower("MUL", [int8(1, 1, 1, 8), int8(1, 6, 5, 8)], int8(1, 6, 5, 8))
    small, large, _ = kernel.operands
    assert (small.window, small.elementwise) == (Window.whole(), False)
    assert (large.window, large.elementwise) == (Window(6), True)


def test_an_int8_operand_beside_a_constant_scalar_needs_only_a_table():
    scalar = TensorSpec.of(np.array(3, np.int8), UNIT)
    assert lower("SUB", [scalar, int8(4, 4)], int8(4, 4)).function == "mrt_lookup"


@pytest.mark.parametrize(("side", "total_type"), [(16, "int16"), (17, "int32")])
def test_a_mean_over_rows_has_the_narrowest_accumulator_that_holds_it(side, total_type):
    kernel = lower("MEAN", [int8(1, side, side, 8), numbers(1, 2)], int8(1, 8))
    (totals,) = (operand.spec for operand in kernel.operands if operand.role is Role.CARRY)
    assert (kernel.count, totals.shape, totals.dtype) == (side, (8,), total_type)
    builder = Builder()
    builder.op("MEAN", [builder.input((1, side, side, 8)), [1, 2]])
    samples = [[np.full((1, side, side, 8), end, np.int8)] for end in (-128, 127)]
    assert_equals_tflm(builder.to_bytes(), samples)


def test_no_accumulator_is_larger_than_the_rows_that_it_saves():
    kernel = lower("MEAN", [int8(1, 2, 5, 8), numbers(1)], int8(1, 5, 8))
    assert [operand.role for operand in kernel.operands] == [Role.READ, Role.WRITE]


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("first", [1, 2])
def test_the_map_before_two_means_is_never_whole(first, keep_dims):
    builder = Builder()
    features = builder.conv2d(builder.input((1, 24, 24, 1)), 32, 1)
    partial = builder.op("MEAN", [features, [first]], keep_dims=keep_dims)
    builder.op("MEAN", [partial, [3 - first if keep_dims else 1]], keep_dims=keep_dims)
    assert plan(load(builder.to_bytes()).graph).arena_bytes < features.nbytes / 4
    image = np.random.default_rng(0).integers(-128, 128, (1, 24, 24, 1), np.int8)
    assert_equals_tflm(builder.to_bytes(), [[image]])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("op", "options", "expected"),
    [
        ("ADD", {}, [-56, 56, -1]),
        ("ADD", {"fused_activation_function": "relu"}, [0, 56, 0]),
        ("PRELU", {}, [100, 16, -6]),
    ],
)
def test_a_wrapping_result_keeps_its_low_bits(op, options, expected, backend):
    builder = Builder()
    builder.op(op, [builder.input((3,), "int8", UNIT) for _ in range(2)], **options)
    graph = load(builder.to_bytes()).graph
    node = replace(graph.nodes[0], options={**options, "wrap": True})
    runner = Runner(plan(replace(graph, nodes=(node,))), backend)
    assert runner.run(np.int8([100, -100, -3]), np.int8([100, -100, 2]))[0].tolist() == expected


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_a_constant_of_zeros_may_have_the_scale_zero(op):
    x = TensorSpec.of(np.int8([5, -7]), UNIT)
    zeros = TensorSpec.of(np.int8([0, 0]), Quantization(0))
    (found,) = ops.evaluate(OpUse(op, (x, zeros), (int8(2),)))
    assert found.tolist() == ([0, 0] if op == "MUL" else [5, -7])


def test_an_axis_must_fit_the_index_type():
    inputs = [TensorSpec((2**31 + 1,), "int8"), numbers(0)]
    with pytest.raises(Unsupported, match="too long for an index of int32"):
        lower("ARG_MAX", inputs, TensorSpec((), "int32"))
    assert lower("ARG_MAX", inputs, TensorSpec((), "uint32")).count == 1


@pytest.mark.parametrize(
    ("op", "inputs", "output", "reason"),
    [
        ("ADD", [int8(2, 3), int8(2)], int8(2, 3), r"\[2, 3\] and \[2\] do not broadcast"),
        ("ADD", [int8(2), TensorSpec((2,), "int16", UNIT)], int8(2), "mixes int8 and int16"),
        ("ADD", [int8(2), int8(2, quantization=None)], int8(2), "no scale"),
        ("ADD", [int8(2), None], int8(2), "input 1 is missing"),
        ("SUB", [int8(2)] * 2, int8(2, quantization=Quantization(1e-7)), "scale is too small"),
        ("MUL", [int8(2)] * 2, int8(2, quantization=Quantization(1, 200)), "zero point 200"),
        ("RELU", [int8(2, quantization=Quantization([1, 2]))], int8(2), "must have one scale"),
        ("LOGISTIC", [int8(2)], int8(2), "zero point -128"),
        ("TANH", [TensorSpec((2,), "int16", UNIT)], TensorSpec((2,), "int16", UNIT), "1/32768"),
        ("LESS", [int8(2)] * 2, int8(2), "must be bool"),
        ("ADD_N", [int8(2), int8(1)], int8(2), "differ in shape"),
        ("MEAN", [int8(2, 3), numbers(2)], int8(2), "no axis 2"),
        ("MEAN", [int8(2, 3), TensorSpec((1,), "int32")], int8(2), "must be constant"),
        ("SUM", [int8(2, 0), numbers(1)], int8(2), "is empty"),
        (
            "REDUCE_MAX",
            [int8(2, 3), numbers(1)],
            int8(2, quantization=Quantization(2)),
            "one scale",
        ),
        ("ARG_MAX", [int8(2, 3), numbers(1)], int8(2), "int32, uint32 or int64"),
        ("L2_NORMALIZATION", [int8(40_000)], int8(40_000), "over 33,025 elements"),
    ],
)
def test_refusals_give_the_reason(op, inputs, output, reason):
    with pytest.raises(Unsupported, match=reason):
        lower(op, inputs, output)
