"""Quantized files: as ONNX Runtime's quantizer writes them, and operator by operator."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from micrort import Simulator, load
from tests.support.onnx_nets import IMAGE, Net
from tests.support.onnx_runtime import assert_agrees, reference

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
RANDOM = np.random.default_rng(0)
SAMPLES = RANDOM.normal(size=(24, *IMAGE)).astype(np.float32)


def classifier():
    net = Net(IMAGE, 21)
    net.then("Conv", net.weights(8, 4, 3, 3), net.weights(8), pads=[1] * 4).then("Relu")
    first = net.then("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4).last
    net.then("Conv", net.weights(8, 1, 3, 3), pads=[1] * 4, group=8).then("LeakyRelu")
    gate = net.then("Add", first).then("Sigmoid").last
    net.then("Mul", first).then("Concat", gate, axis=1).then("AveragePool", kernel_shape=[2, 2])
    net.then("GlobalAveragePool").then("Flatten").then(
        "Gemm", net.weights(6, 16), net.weights(6), transB=1
    )
    model = net.then("MatMul", net.weights(6, 4)).proto()
    model.ir_version = 10
    return model


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = iter(SAMPLES)

    def get_next(self):
        return next(({"x": sample} for sample in self.left), None)


def layer_types(data):
    graph = load(data).graph
    return {graph.tensors[n.outputs[0]].dtype.name for n in graph.nodes if n.op in LAYERS}


FORMS = {  # format, activations, weights, per channel; and the layers' type here
    "QDQ": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, True, "int8"),
    "QDQ, unsigned": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, False, "int8"),
    "QOperator": (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8, True, "int8"),
    "QOperator, signed": (QuantFormat.QOperator, QuantType.QInt8, QuantType.QInt8, False, "int8"),
    "int16": (QuantFormat.QDQ, QuantType.QInt16, QuantType.QInt8, True, "int16"),
    "uint16": (QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt8, False, "int16"),
    "int16 weights": (QuantFormat.QDQ, QuantType.QInt16, QuantType.QInt16, False, "float32"),
    "int4": (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt4, True, "int8"),
    "uint4": (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt4, False, "int8"),
}


def statically_quantized(model, name, path):
    form, activations, weights, per_channel, _ = FORMS[name]
    model.ir_version = 10
    types = {"activation_type": activations, "weight_type": weights}
    # On x86 without VNNI, ONNX Runtime's own sums of uint8 times a full int8 saturate.
    types["reduce_range"] = name == "QOperator"
    quantization.quantize_static(model, path, Calibration(), form, per_channel=per_channel, **types)
    return path.read_bytes()


@pytest.mark.parametrize("name", FORMS)
def test_a_quantized_network_is_as_near_its_float_form_as_in_onnx_runtime(name, tmp_path):
    data = statically_quantized(classifier(), name, tmp_path / "out.onnx")
    assert layer_types(data) == {FORMS[name][-1]}
    simulator, samples = Simulator(data, backend="numpy", optimize="speed"), SAMPLES[:, None]
    floats = np.array(reference(classifier().SerializeToString(), samples))
    ours = np.array([simulator.run(sample) for sample in SAMPLES]) - floats
    theirs = np.array(reference(data, samples)) - floats
    assert np.linalg.norm(ours) < 1.25 * np.linalg.norm(theirs)


ONE_LAYER = {
    "convolution": lambda n: n.conv(),
    "depthwise": lambda n: n.then("Conv", n.weights(8, 1, 3, 3), n.weights(8), group=4),
    "transposed": lambda n: n.then("ConvTranspose", n.weights(4, 3, 2, 2), strides=[2, 2]),
    "dense": lambda n: n.then("Flatten").then("Gemm", n.weights(288, 20), n.weights(20)),
    "product": lambda n: n.then("MatMul", n.weights(8, 5)),
    "sum": lambda n: n.then("Add", n.weights(4, 1, 1)),
    "square": lambda n: n.then("Mul", "x"),
    "sigmoid": lambda n: n.then("Sigmoid"),
    "leaky": lambda n: n.then("LeakyRelu", alpha=0.2),
    "softmax": lambda n: n.then("Softmax", axis=1),
    "average": lambda n: n.then("AveragePool", kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "mean": lambda n: n.then("GlobalAveragePool"),
    "join": lambda n: n.then("Concat", 3 * n.weights(*IMAGE), axis=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_layer_is_within_one_step(name, tmp_path):
    for make in ONE_LAYER.values():
        data = statically_quantized(make(Net(IMAGE, 21)).proto(), name, tmp_path / "out.onnx")
        graph = onnx.load_from_string(data).graph
        scales = [each for each in graph.initializer if each.name in graph.node[-1].input[1:2]]
        quantizes = graph.node[-1].op_type == "DequantizeLinear"
        step = onnx.numpy_helper.to_array(scales[0]).item() if quantizes else 0
        assert_agrees(data, SAMPLES[:2], step)


def test_a_dynamically_quantized_file_runs_as_floats(tmp_path):
    quantization.quantize_dynamic(
        classifier(), out := tmp_path / "out.onnx", weight_type=QuantType.QUInt8
    )
    assert_agrees(out.read_bytes(), SAMPLES[:3])


@pytest.mark.parametrize("points", [None, "packed"])
def test_weights_of_four_bits_in_blocks(points):
    net = Net((2, 40), 21)
    packed = [RANDOM.integers(0, 256, shape, np.uint8) for shape in ((5, 3, 8), (5, 2))]
    options = {"K": 40, "N": 5, "bits": 4, "block_size": 16, "domain": "com.microsoft"}
    net.then("MatMulNBits", packed[0], net.weights(5, 3), points and packed[1], **options)
    assert_agrees(net.bytes())


def quantized(shape=IMAGE, zero=np.uint8(100), scale=1 / 32):  # noqa: B008
    return Net(shape, 21).then("QuantizeLinear", scale, zero)


def fake(net, scale=1 / 32, zero=3):
    return net.then("QuantizeLinear", scale, np.int8(zero)).then(
        "DequantizeLinear", scale, np.int8(zero)
    )


PADS = [0, 0, 1, 2, 0, 0, 2, 1]
ON_INTEGERS = {
    "nothing": lambda n, of: n,
    "cast": lambda n, of: n.then("Cast", to=1),
    "cast to the other sign": lambda n, of: n.then("Cast", to=3).then("Cast", to=2),
    "pad with 0": lambda n, of: n.then("Pad", PADS),
    "pad with a value": lambda n, of: n.then("Pad", PADS, of(7)),
    "pad with the zero point": lambda n, of: n.then("Pad", PADS, of(100)),
    "add": lambda n, of: n.then("Add", of(90)),
    "clip": lambda n, of: n.then("Clip", of(80), of(110)),
    "compare": lambda n, of: n.then("Greater", of(100)),
    "join with a constant": lambda n, of: n.then("Concat", np.ones(IMAGE, of), axis=1),
    "pool": lambda n, of: n.then("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    "position": lambda n, of: n.then("ArgMax", axis=2),
    "another scale": lambda n, of: n.then("Transpose").then("DequantizeLinear", 0.5, of(9)),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("name", ON_INTEGERS)
def test_an_operator_on_quantized_integers_sees_onnxs_own_numbers(name, dtype):
    ties = (RANDOM.integers(-300, 300, IMAGE) / 64).astype(np.float32)
    assert_agrees(ON_INTEGERS[name](quantized(zero=dtype(100)), dtype).bytes(), [ties])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_an_integer_input_takes_the_scale_that_it_is_read_with(dtype):
    net = Net((1, 9, 8, 4), 21, dtype).then("Transpose", perm=[0, 3, 1, 2])
    net.then("DequantizeLinear", 0.25, dtype(5))
    assert_agrees(net.bytes())
    assert (load(net.bytes()).inputs[0].scale, load(net.bytes()).inputs[0].zero_point) == (0.25, 5)
    assert_agrees(Net(IMAGE, 21, dtype).then("Pad", PADS).then("Cast", to=1).bytes())


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_layer_after_an_operator_on_plain_integers_is_still_int8(dtype):
    net = (
        quantized(zero=dtype(100))
        .then("Clip", dtype(90))
        .then("DequantizeLinear", 1 / 32, dtype(100))
    )
    image = net.last
    weights = net.node("DequantizeLinear", np.int8(40 * net.weights(3, 4, 2, 2)), 0.01)
    net.node("Conv", image, weights)
    assert_agrees(fake(net).bytes(), atol=1 / 32, backend="native")
    assert layer_types(net.bytes()) == {"int8"}


LEFT_AS_FLOATS = {
    "softmax": lambda n: n.then("Softmax"),
    "sigmoid with a fine scale": lambda n: fake(n.then("Sub", 4.0).then("Sigmoid"), 1e-3),
    "average": lambda n: n.then("AveragePool", kernel_shape=[2, 2]),
    "average with a fine scale": lambda n: fake(n.then("AveragePool", kernel_shape=[7, 7]), 1e-3),
    "bound between two steps": lambda n: n.then("Max", 0.01),
    "comparison": lambda n: n.then("Greater", 1 / 32 - 1e-4),
    "layer with float weights": lambda n: fake(n.conv()),
    "factors of unlike sizes": lambda n: fake(n.then("Mul", np.logspace(-3, 1, 8)), 1e-4),
}


@pytest.mark.parametrize("name", LEFT_AS_FLOATS)
def test_what_the_file_leaves_as_floats_is_not_rounded(name):
    assert_agrees(LEFT_AS_FLOATS[name](fake(Net(IMAGE, 21))).bytes())


def test_a_result_that_is_also_read_as_floats_is_not_clamped():
    net = fake(Net(IMAGE, 21))
    total = net.then("Add", net.last).last
    assert_agrees(net.bytes(fake(net, 1 / 128).last, total))


def test_an_image_that_is_dequantized_by_another_scale_than_it_was_quantized():
    net = Net((1, 3, 12, 12)).then("QuantizeLinear", 0.02, np.int8(9))
    net.then("DequantizeLinear", 0.04, np.int8(9))
    stored = np.int8(net.weights(4, 3, 3, 3) * 80)
    net.node("Conv", net.last, net.node("DequantizeLinear", stored, 0.01, np.int8(0)))
    net.then("QuantizeLinear", 0.05, np.int8(0))
    assert assert_agrees(net.bytes(), atol=1).count("CONV_2D") == 1
