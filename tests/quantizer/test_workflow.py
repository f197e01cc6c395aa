import numpy as np
import pytest

import micrort
from micrort import Builder, MicrortError, Quantization
from micrort.quantizer.original import read_original
from tests.support.oracle import Tflm
from tests.support.quantizing import noise, operators
from tests.support.shared import model_path, shared_path

FLOAT = micrort.example_path("digits_float.tflite")
with np.load(micrort.example_path("digits_samples.npz")) as arrays:
    PICTURES, LABELS = arrays["input_0"], arrays["labels"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("hello_world_float", 0, 6.28),
        ("resnet8_float", 0, 255),
        ("vww_float", 0, 1),
        ("kws_hybrid", -20, 20),
        ("micro_kws_m_f32.onnx", 0, 26),
    ],
)
def test_a_published_model_runs_in_tflm_within_three_percent(name, low, high):
    original = read_original(model_path(name)).model
    result = micrort.quantize(model_path(name), noise(original, 32, 0, low, high))
    assert not result.float_nodes
    ours, theirs = micrort.Simulator(result.model), Tflm(result.model.source)
    exact = micrort.Simulator(original)
    expected, actual = [], []
    for x in noise(original, 8, 1, low, high)["input_0"]:
        stored = result.model.inputs[0].quantize(x)
        (y,) = theirs.run(stored)
        np.testing.assert_array_equal(y, ours.run(stored)[0])
        expected.append(exact.run(x)[0])
        actual.append(result.model.outputs[0].dequantize(y))
    assert np.abs(np.subtract(actual, expected)).mean() < 0.03 * np.ptp(expected)


def test_the_example_loses_at_most_one_point_and_the_report_says_what_was_measured():
    result = micrort.quantize(FLOAT, PICTURES[:100], validation=PICTURES[100:], labels=LABELS[100:])
    assert result.accuracy >= result.float_accuracy - 0.01 > 0.96
    (source,), (scores,) = result.model.inputs, result.model.outputs
    before, after = micrort.Simulator(FLOAT), micrort.Simulator(result.model)
    exact = np.array([before.run(x)[0][0] for x in PICTURES[100:]])
    real = scores.dequantize(
        np.array([after.run(source.quantize(x))[0][0] for x in PICTURES[100:]])
    )
    error = np.abs(real - exact) / np.ptp(exact)
    assert result.outputs[0][-2:] == pytest.approx((error.mean(), error.max()), rel=1e-3)
    assert result.layers[-1] == result.outputs[0]
    assert result.agreement == np.mean(real.argmax(1) == exact.argmax(1))
    assert result.accuracy == np.mean(real.argmax(1) == LABELS[100:])
    for size, model in (result.before, FLOAT), (result.after, result.model):
        report = micrort.check(model)
        assert size == (report.arena_bytes, report.ram_bytes, report.flash_bytes, True)


@pytest.mark.parametrize("kind", ["float16", "hybrid"])
def test_narrow_weights_are_widened_first(kind):
    b = Builder()
    x = b.input((1, 2), "float32")
    if kind == "float16":
        weights = b.op("DEQUANTIZE", [np.float16([[1, 2], [-4, 3]])], dtype="float32", shape=(2, 2))
    else:
        weights = b.constant(np.int8([[2, 4], [-16, 12]]), Quantization([0.5, 0.25]))
    b.op("FULLY_CONNECTED", [x, weights])
    samples = np.random.default_rng(0).uniform(-1, 1, (50, 1, 2))
    result = micrort.quantize(b.to_bytes(), samples)
    assert operators(result) == ["FULLY_CONNECTED"]
    (y,) = micrort.Simulator(result.model).run(result.model.inputs[0].quantize([[0.5, 0.25]]))
    np.testing.assert_allclose(result.model.outputs[0].dequantize(y), [[1, -1.25]], atol=0.06)


def with_value(value):
    pictures = PICTURES[:30].copy()
    pictures[2, 0, 1, 1] = value
    return pictures


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"calibration": PICTURES[:0]}, "no samples"),
        ({"calibration": []}, "no samples"),
        ({"calibration": PICTURES[:30, :, :8]}, r"expects float32\[1,16,16,1\]"),
        ({"calibration": with_value(np.nan)}, "sample 2 has a NaN"),
        ({"calibration": with_value(np.inf)}, "sample 2 has a NaN or infinity"),
        ({"calibration": np.full_like(PICTURES[:30], 3e38)}, "sample 0 makes the float model"),
        ({"validation": with_value(np.nan)}, "validation sample 2"),
        ({"labels": LABELS[:5]}, "5 labels for 30 samples"),
        ({"method": "entropy"}, "minmax, robust"),
        ({"model": micrort.example_path()}, "already quantized"),
    ],
)
def test_bad_input_is_named_and_the_old_file_stays(tmp_path, changes, cause):
    out = tmp_path / "out.tflite"
    out.write_bytes(b"old")
    with pytest.raises(MicrortError, match=cause):
        micrort.quantize(**{"model": FLOAT, "calibration": PICTURES[:30], "out": out} | changes)
    assert out.read_bytes() == b"old"


@pytest.mark.parametrize("name", ["net.tflite", "samples.npy"])
def test_no_input_file_is_overwritten(tmp_path, name):
    (tmp_path / "net.tflite").write_bytes(FLOAT.read_bytes())
    np.save(tmp_path / "samples.npy", PICTURES[:30])
    with pytest.raises(MicrortError, match="choose another name"):
        micrort.quantize(tmp_path / "net.tflite", tmp_path / "samples.npy", out=tmp_path / name)


def test_a_float_model_that_gives_no_floats_is_not_called_quantized():
    builder = Builder()
    builder.op("GREATER", [builder.input((1, 4), "float32"), np.float32([0])], dtype="bool")
    with pytest.raises(MicrortError, match="nothing to quantize: no layer gives floats"):
        micrort.quantize(builder.build(), np.ones((30, 1, 4), np.float32))


def test_few_samples_earn_a_warning():
    with pytest.warns(UserWarning, match="only 1 calibration sample"):
        micrort.quantize(FLOAT, PICTURES[0], method="robust")


def test_one_score_stands_for_two_classes_as_it_does_in_a_run():
    builder = Builder()
    builder.op("LOGISTIC", [builder.input((1, 1), "float32")])
    samples = np.linspace(-3, 3, 40, dtype="float32").reshape(-1, 1, 1)
    labels = np.arange(40) >= 16
    result = micrort.quantize(builder.build(), samples, labels=labels)
    assert (result.accuracy, result.float_accuracy, result.agreement) == (0.9, 0.9, 1)


def test_batches_from_a_generator_calibrate_as_an_array_does():
    batches = (
        (PICTURES[start : start + 8, 0], LABELS[start : start + 8]) for start in range(0, 24, 8)
    )
    expected = micrort.quantize(FLOAT, PICTURES[:24]).model.digest
    assert micrort.quantize(FLOAT, batches).model.digest == expected


def test_signature_names_survive():
    model = micrort.load(shared_path("cases/import/keras_named_ends.tflite"))
    graph = micrort.quantize(model, noise(model)).model.graph
    assert graph.input_names == model.graph.input_names
    assert graph.output_names == model.graph.output_names
    assert {*graph.output_names} == {"yaw", "roll", "pitch"}


def test_the_report_says_why_tflm_cannot_run_the_file():
    builder = Builder()
    builder.op("TILE", [builder.dense(builder.input((1, 4), "float32"), 4), [1, 2]])
    support = micrort.quantize(builder.build(), noise(builder.build())).tflm
    assert not support.runs
    assert "TILE: TFLM has no such operator" in support.reasons[0]
