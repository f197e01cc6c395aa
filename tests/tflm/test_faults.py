"""What TFLM computes wrongly: micrort is right, and `--runtime tflm` refuses it."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import micrort
from micrort import Builder, ModelError, Quantization, TensorSpec
from tests.support.cli import micrort_cli
from tests.support.oracle import Tflm, litert
from tests.support.shared import shared_path

WIDE, NARROW = Quantization(0.1, -20), Quantization(0.04, 30)
SHAPE = (1, 4, 4, 8)


def case(op, exact, scales, constants=(), **options):
    return pytest.param(op, exact, scales, constants, options, id=op)


def pooled(x):
    return x.reshape(1, 2, 2, 2, 2, 8).mean((2, 4))


POOL = {"filter_height": 2, "filter_width": 2, "stride_h": 2, "stride_w": 2}
FINE = Quantization(1e-4)
CASES = [
    case("ADD_N", np.add, [WIDE, WIDE], quantization=Quantization(0.2, 5)),
    case("CUMSUM", lambda x: x.cumsum(1), [WIDE], [1], quantization=Quantization(0.4)),
    case("ZEROS_LIKE", np.zeros_like, [WIDE]),
    case("RELU6", lambda x: x.clip(0, 6), [WIDE], quantization=Quantization(6 / 255, -128)),
    case("MAXIMUM", np.maximum, [WIDE, NARROW], quantization=WIDE),
    case("MINIMUM", np.minimum, [WIDE, NARROW], quantization=NARROW),
    case("PACK", lambda *xs: np.stack(xs), [WIDE, NARROW], values_count=2),
    case("CONCATENATION", lambda *xs: np.concatenate(xs, 1), [WIDE, NARROW], axis=1),
    case("TRANSPOSE", lambda x: x.swapaxes(1, 2), [WIDE], [[0, 2, 1, 3]], quantization=NARROW),
    case("RESHAPE", np.ravel, [WIDE], [[-1]], quantization=NARROW),
    case("AVERAGE_POOL_2D", pooled, [WIDE], quantization=Quantization(0.07, 9), **POOL),
    case("TANH", np.tanh, [NARROW], quantization=WIDE),
    case("LOGISTIC", lambda x: 1 / (1 + np.exp(-x)), [NARROW], quantization=Quantization(0.01, 0)),
    case("GREATER", np.greater, [FINE, FINE], dtype="bool"),
    case("STRIDED_SLICE", lambda x: x[..., 1:2], [WIDE], [[0, 1], [0, 2], [1, 1]], ellipsis_mask=1),
    case("REVERSE_V2", lambda x: x[:, ::-1, :, ::-1], [WIDE], [[1, 3]]),
    case(
        "SPACE_TO_BATCH_ND",
        lambda x: np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)]),
        [WIDE],
        [[1, 1], [[1, 1], [0, 0]]],
    ),
]


def refusal(model, **options):
    problems = micrort.check(model, runtime="tflm", **options).problems
    assert {problem.code for problem in problems} == {"unsupported"}
    return " ".join(problem.message for problem in problems)


@pytest.mark.parametrize(("op", "exact", "scales", "constants", "options"), CASES)
def test_the_result_is_the_real_one_and_tflm_is_refused(op, exact, scales, constants, options):
    builder, random = Builder(), np.random.default_rng(0)
    specs = [builder.input(SHAPE, "int8", scale) for scale in scales]
    output = builder.op(op, [*specs, *constants], **options)
    inputs = [random.integers(-128, 128, SHAPE, np.int8) for _ in specs]
    expected = output.quantize(exact(*map(micrort.TensorSpec.dequantize, specs, inputs)))
    for backend in ("numpy", "native"):
        [ours] = micrort.Simulator(builder.build(), backend=backend).run(*inputs)
        slack = 0 if ours.dtype == bool else 1
        np.testing.assert_allclose(ours.astype(int), expected.astype(int), rtol=0, atol=slack)
    assert "; " in refusal(builder.build()), "a remedy follows the reason"


def test_an_int32_sum_gets_its_activation():
    builder = Builder()
    x = builder.input((3,), "int32")
    builder.op("ADD", [x, x], fused_activation_function="relu6")
    values = np.int32([-4, 1, 9])
    for backend in ("numpy", "native"):
        assert micrort.Simulator(builder.build(), backend=backend).run(values)[0].tolist() == [
            0,
            2,
            6,
        ]
    assert Tflm(builder.to_bytes()).run(values)[0].tolist() == [-8, 2, 18]
    assert "ignores the activation" in refusal(builder.build())


def test_a_constant_of_another_scale_is_rescaled_when_it_is_loaded():
    builder = Builder()
    zero = builder.constant(np.int8([0]), Quantization(0.5))
    builder.op("MAXIMUM", [builder.input((2,), "int8", WIDE), zero])
    model = builder.build()
    assert len(model.graph.nodes) == 1
    assert micrort.Simulator(model).run(np.int8([-100, -10]))[0].tolist() == [-20, -10]


def test_weights_keep_their_stored_values_when_their_channels_axis_moves():
    builder, values = Builder(), np.int8([[1, 2, 3], [4, 5, 6]])
    weights = builder.constant(values, Quantization([0.1, 0.2], 0, axis=0))
    builder.op("TRANSPOSE", [weights, [1, 0]], quantization=Quantization([0.1, 0.2], 0, axis=1))
    np.testing.assert_array_equal(micrort.Simulator(builder.build()).run()[0], values.T)


def test_a_scale_that_differs_by_rounding_alone_is_no_fault():
    builder = Builder()
    x = builder.input((2, 3), "int8", WIDE)
    builder.op("TRANSPOSE", [x, [1, 0]], quantization=Quantization(0.100001, -20))
    assert micrort.check(builder.build(), runtime="tflm").fits


@pytest.mark.parametrize(("output_scale", "right"), [(0.25, False), (0.004, True)])
def test_a_division_is_refused_just_where_tflm_can_shift_too_far(output_scale, right):
    builder, every = Builder(), np.arange(-128, 128).astype(np.int8)
    operands = [builder.input(shape, "int8", Quantization(0.1)) for shape in ((256, 1), (1, 255))]
    builder.op("DIV", operands, quantization=Quantization(output_scale))
    inputs = every[:, None], every[None, every != 0]
    ours = micrort.Simulator(builder.build(), backend="numpy").run(*inputs)
    assert np.array_equal(ours, Tflm(builder.to_bytes()).run(*inputs)) == right
    assert micrort.check(builder.build(), runtime="tflm").fits == right


@pytest.mark.parametrize(
    ("dtype", "data", "weights"),
    [("int8", WIDE, Quantization(0.1, 3)), ("int16", Quantization(0.1, 3), Quantization(0.1))],
)
def test_a_zero_point_that_a_convolution_would_ignore_is_refused(dtype, data, weights):
    builder = Builder()
    filters = builder.constant(np.ones((2, 1, 1, 8), np.int8), weights)
    builder.op("CONV_2D", [builder.input(SHAPE, dtype, data), filters])
    with pytest.raises(ModelError, match="must have the zero point 0"):
        builder.build()


def test_a_dilated_same_convolution_from_keras_is_right_and_refused_with_its_remedy():
    path = shared_path("cases/wrong/dilated_same_int8.tflite")
    values = np.random.default_rng(0).normal(size=(1, 16, 2)).astype(np.float32)
    np.testing.assert_array_equal(
        micrort.Simulator(path).run(values), litert(path.read_bytes(), values)
    )
    message = refusal(path)
    assert "not with the zero point" in message
    assert "batch of 1" in message


@pytest.mark.parametrize("name", ["keras_dense_open_batch", "keras_tcn_int8"])
def test_an_open_batch_that_tflm_cannot_follow_has_its_remedy(name, tmp_path):
    path = shared_path(f"cases/import/{name}.tflite")
    assert all(
        "batch of 1" in each.message for each in micrort.check(path, runtime="tflm").problems
    )
    for command, status in (("check", 1), ("export", 2)):
        out = ["--out", tmp_path] if command == "export" else []
        result = micrort_cli(command, path, "--runtime", "tflm", *out)
        assert (result.exit_code, "batch of 1" in " ".join(result.output.split())) == (status, True)


def test_quantizing_the_float_model_is_a_remedy_for_padding_in_a_shuffle(tmp_path):
    builder, random = Builder(), np.random.default_rng(0)
    x = builder.op(
        "SPACE_TO_BATCH_ND", [builder.input((1, 8, 8, 2), "float32"), [2, 2], [[2, 2]] * 2]
    )
    x = builder.conv2d(x, 3, padding="valid")
    builder.op("BATCH_TO_SPACE_ND", [x, [2, 2], [[0, 0]] * 2])
    assert "micrort quantize" in refusal(builder.build())
    samples = random.uniform(0, 1, (100, 8, 8, 2)).astype(np.float32)
    micrort.quantize(builder.build(), samples, out=tmp_path / "int8.tflite")
    model = micrort.load(tmp_path / "int8.tflite")
    assert micrort.check(model, runtime="tflm").fits
    assert [node.op for node in model.graph.nodes] == ["PAD", "CONV_2D"]
    given = model.inputs[0].quantize(samples[:1])
    np.testing.assert_array_equal(
        micrort.Simulator(model).run(given), Tflm(model.source).run(given)
    )


def assert_differs_and_is_refused(builder, values, reason):
    [ours] = micrort.Simulator(builder.build(), backend="numpy").run(values)[:1]
    [theirs] = Tflm(builder.to_bytes()).run(values)[:1]
    assert not np.array_equal(ours.ravel(), theirs.ravel())
    assert reason in refusal(builder.build())


def test_a_stored_shape_of_the_right_size_with_other_axes():
    builder = Builder()
    x = builder.input((1, 4, 2, 1), "float32")
    builder.op("MAX_POOL_2D", [x], shape=(1, 2, 4, 1), filter_height=2)
    values = np.arange(8, dtype=np.float32).reshape(x.shape)
    assert_differs_and_is_refused(builder, values, "[1, 2, 4, 1] though it is [1, 4, 2, 1]")


def test_a_depth_multiplier_that_is_not_the_weights():
    builder = Builder()
    x = builder.input((1, 2, 2, 2), "float32")
    weights = np.float32([1, 2, 3, 4]).reshape(1, 1, 1, 4)
    builder.op("DEPTHWISE_CONV_2D", [x, weights, np.zeros(4, np.float32)], depth_multiplier=1)
    assert_differs_and_is_refused(builder, np.ones(x.shape, np.float32), "set that to 2")


def test_a_pools_activation_on_integers_with_no_scale():
    builder = Builder()
    x = builder.op("CAST", [builder.input((1, 1, 3, 1), "float32")], dtype="int8")
    builder.op("MAX_POOL_2D", [x], fused_activation_function="relu6")
    values = np.float32([-5, 3, 9]).reshape(x.shape)
    assert_differs_and_is_refused(builder, values, "give it the scale 1")


def test_a_signal_operator_with_an_option_that_tflm_does_not_expect():
    builder = Builder()
    x, weights = builder.input((4,), "int16"), np.full(4, 256, np.int16)
    options = {"custom_options": bytes(flexbuffers.Dumps({"name": 1, "shift": 8}))}
    builder.node("SignalWindow", [x, weights], [TensorSpec((4,), "int16")], options, custom=True)
    assert_differs_and_is_refused(builder, np.int16([1, 2, 3, 4]), "give it just shift")


def test_a_transposed_convolution_whose_stored_output_has_another_rank():
    builder, scale = Builder(), Quantization(0.1)
    weights = builder.constant(np.ones((1, 1, 1, 1), np.int8), scale)
    x = builder.input((1, 2, 2, 1), "int8", scale)
    builder.op("TRANSPOSE_CONV", [[1, 2, 2, 1], weights, x], shape=(1, 2, 2, 1, 1))
    assert "do not suit it" in refusal(builder.build(), board="pico2")
