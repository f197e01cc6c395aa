"""What the comparison with TFLM cannot show: windows, views, faults and refusals."""

import numpy as np
import pytest

import micrort
from micrort import ops
from micrort.base.errors import ModelError
from micrort.builder import Builder
from micrort.graph import Quantization
from micrort.kernels.contract import Role
from micrort.kernels.numpy_step import Fault, KernelFault, Window
from micrort.ops import OpUse
from micrort.planner.plan import plan
from tests.support.oracle import BACKENDS, Runner

IMAGE = (1, 8, 6, 4)


def model_of(op, *arguments, shape=IMAGE, dtype="int8", **options):
    """A tuple among the arguments is the shape of a further input of indices."""
    builder = Builder()
    x = builder.input(shape, dtype, Quantization(0.5, 3) if dtype == "int8" else None)
    rest = [builder.input(a, "int32") if isinstance(a, tuple) else a for a in arguments]
    builder.op(op, [x, *rest], **options)
    return builder.build()


def site_of(model):
    return OpUse.of(model.graph, model.graph.nodes[0])


def outputs_of(model, *inputs):
    return [Runner(plan(model.graph), backend).run(*inputs)[0] for backend in BACKENDS]


@pytest.mark.parametrize(
    ("op", "arguments", "options", "rows", "window"),
    [
        ("PAD", [[[0, 0], [2, 1], [1, 1], [0, 0]]], {}, 11, Window(8, offset=-2)),
        ("MIRROR_PAD", [[[0, 0], [1, 1], [1, 1], [0, 0]]], {}, 10, Window(8, 1, -3, 5)),
        ("TRANSPOSE", [[0, 1, 3, 2]], {}, 8, Window(8)),
        ("TRANSPOSE", [[0, 2, 3, 1]], {}, 6, Window.whole()),
        ("STRIDED_SLICE", [[0, 1], [1, 8], [1, 3]], {}, 3, Window(8, 3, 1)),
        ("SPACE_TO_DEPTH", [], {"block_size": 2}, 4, Window(4)),
        ("DEPTH_TO_SPACE", [], {"block_size": 2}, 8, Window(8)),
        ("GATHER", [[3, 0]], {"axis": 3}, 8, Window(8)),
        ("RESIZE_NEAREST_NEIGHBOR", [[16, 12]], {}, 16, Window(8, divisor=2)),
        ("RESIZE_BILINEAR", [[16, 12]], {}, 16, Window(8, extent=2, divisor=2)),
    ],
)
def test_each_row_reads_the_narrowest_window(op, arguments, options, rows, window):
    kernel = ops.lower(site_of(model_of(op, *arguments, **options)))
    assert kernel.count == rows
    assert [o.window for o in kernel.operands if o.role is Role.READ and o.spec.rank == 4] == [
        window
    ]


def test_a_concatenation_of_rows_reads_each_input_in_its_turn():
    builder = Builder()
    builder.op("CONCATENATION", [builder.input((1, n, 2, 2)) for n in (3, 1, 4)], axis=1)
    kernel = ops.lower(site_of(builder.build()))
    assert [operand.window.span(3, 4) for operand in kernel.operands] == [
        (3, 3),
        (0, 1),
        (0, 0),
        (3, 4),
    ]


@pytest.mark.parametrize(
    ("op", "arguments", "is_view"),
    [
        ("TRANSPOSE", [[1, 0, 2, 3]], True),
        ("TRANSPOSE", [[0, 2, 1, 3]], False),
        ("PAD", [[[0, 0]] * 4], True),
        ("REVERSE_V2", [[0]], True),
        ("REVERSE_V2", [[1]], False),
        ("SLICE", [[0] * 4, [-1] * 4], True),
        ("ZEROS_LIKE", [], False),
    ],
)
def test_moving_nothing_is_a_view(op, arguments, is_view):
    assert ops.find(op).is_view(site_of(model_of(op, *arguments))) == is_view


@pytest.mark.parametrize(
    ("indices", "options", "expected"),
    [
        ([[0, 1], [0, 3], [1, 1]], {"ellipsis_mask": 1}, np.s_[..., 1:3]),
        (
            [[0, 0, 2], [1, 0, 0], [1, 1, 1]],
            {"new_axis_mask": 2, "shrink_axis_mask": 4},
            np.s_[:1, None, 2],
        ),
        ([[0, 2], [1, 3], [1, 1]], {"offset": True}, np.s_[:1, 2:5]),
        ([[0, 5], [1, 2], [1, 1]], {}, np.s_[:1, 5:2]),
    ],
)
def test_strided_slices_that_tflm_lacks_follow_numpy(indices, options, expected):
    x = np.arange(192, dtype=np.int32).reshape(IMAGE)
    for output in outputs_of(model_of("STRIDED_SLICE", *indices, dtype="int32", **options), x):
        np.testing.assert_array_equal(output, x[expected], strict=True)


def test_space_to_batch_pads_with_the_zero_point():
    x = np.random.default_rng(0).integers(1, 100, IMAGE, np.int8)
    padded = np.pad(x, [(0, 0), (4, 0), (1, 3), (0, 0)], constant_values=3)
    expected = padded.reshape(4, 3, 5, 2, 4).transpose(1, 3, 0, 2, 4).reshape(6, 4, 5, 4)
    outputs = outputs_of(model_of("SPACE_TO_BATCH_ND", [3, 2], [[4, 0], [1, 3]]), x)
    np.testing.assert_array_equal(outputs, [expected] * len(BACKENDS))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("op", "arguments", "options", "good", "bad"),
    [
        ("GATHER", [(2,)], {"axis": 1}, [0, 7], [[0, 8], [-1, 0], [2**31 - 1, 0]]),
        ("GATHER_ND", [(1, 2)], {}, [[0, 7]], [[[0, 8]], [[1, -8]]]),
        ("SLICE", [(4,), [1, 2, 6, 4]], {}, [0, 6, 0, 0], [[0, 7, 0, 0], [0, 0, -(2**31), 0]]),
    ],
)
def test_a_bad_index_is_a_fault_and_the_next_run_works(backend, op, arguments, options, good, bad):
    runner = Runner(plan(model_of(op, *arguments, **options).graph), backend)
    x = np.ones(IMAGE, np.int8)
    for indices in bad:
        with pytest.raises(KernelFault, match=f"node 0 {op}: an index") as caught:
            runner.run(x, np.int32(indices))
        assert caught.value.fault is Fault.INDEX
    assert runner.run(x, np.int32(good))[0].all()


@pytest.mark.parametrize(
    ("op", "arguments", "options", "reason"),
    [
        ("PAD", [[[0, 0], [-1, 0], [0, 0], [0, 0]]], {}, "must not be negative"),
        ("PAD", [(4, 2)], {}, "paddings must be constant"),
        ("MIRROR_PAD", [[[0, 0], [8, 0], [0, 0], [0, 0]]], {}, "of 8 is too short to mirror 8"),
        ("TRANSPOSE", [[0, 1, 1, 2]], {}, "repeats an axis"),
        ("TRANSPOSE", [[0, 1, 2, 4]], {}, "no axis 4"),
        ("SLICE", [[0, 4, 0, 0], [1, 5, 1, 1]], {}, "lies outside"),
        ("STRIDED_SLICE", [[0], [1], [0]], {}, "stride is 0"),
        ("STRIDED_SLICE", [[1], [2], [1]], {"shrink_axis_mask": 1}, "outside an axis of 1"),
        ("GATHER", [[8]], {"axis": 1}, "out of range"),
        ("RESHAPE", [[5, -1]], {}, "cannot take the shape"),
        ("CONCATENATION", [np.zeros(IMAGE, np.int8)], {}, "scale and zero point"),
        ("RESIZE_BILINEAR", [[70000, 1]], {}, "over 65535 pixels"),
    ],
)
def test_refusals_give_their_reason(op, arguments, options, reason):
    with pytest.raises(ModelError, match=reason):
        model_of(op, *arguments, **options)


def test_an_enormous_tensor_costs_nothing_to_lower():
    kernel = ops.lower(
        site_of(model_of("PAD", [[0, 0], [1, 1], [1, 1], [0, 0]], shape=(1, 10**6, 10**5, 1)))
    )
    assert (kernel.count, kernel.params["band_count"]) == (10**6 + 2, 5)


def test_a_shape_computed_from_an_open_batch_is_folded():
    builder = Builder()
    x = builder.input((-1, 2, 3), "float32")
    shape = builder.op("SHAPE", [x], dtype="int32")
    batch = builder.op("STRIDED_SLICE", [shape, [0], [1], [1]], shrink_axis_mask=1)
    builder.op("RESHAPE", [x, builder.op("PACK", [batch, 6], values_count=2)], shape=(1, 6))
    model = micrort.load(builder.to_bytes(), shapes={0: (5, 2, 3)})
    assert [node.op for node in model.graph.nodes] == ["RESHAPE"]
    assert model.outputs[0].shape == (5, 6)


@pytest.mark.parametrize("classes", [512, 5000, 9000])
def test_a_softmax_too_flat_for_tflm_rounds_to_nothing(classes):
    x = np.zeros((1, classes), np.int8)
    for output in outputs_of(model_of("SOFTMAX", shape=x.shape), x):
        assert set(output.ravel().tolist()) == {-128}
