import json
import shutil
import subprocess

import numpy as np
import pytest

import micrort
from micrort import MicrortError, Quantization
from tests.support.cli import micrort_cli
from tests.support.shared import model_path, shared_path
from tests.support.sound import CLIPS, babble, clip, clip_path, golden_speech, identity


@pytest.fixture(scope="module")
def speech():
    return micrort.load(model_path("micro_speech"))


@pytest.fixture
def settings(tmp_path):
    def write(**keys):
        (tmp_path / "audio.yaml").write_text("".join(f"{k}: {v}\n" for k, v in keys.items()))
        return tmp_path / "audio.yaml"

    return write


@pytest.mark.parametrize("backend", ["numpy", "native", "emulator"])
def test_micro_speech_gives_tflm_s_features_and_scores(speech, backend):
    paths = [clip_path(name) for name in CLIPS]
    options = {"audio": "micro_speech", "backend": backend, "board": "nano33ble"}
    scores = micrort.run(speech, paths, **options).outputs[0]
    np.testing.assert_array_equal(scores, [golden_speech(f"{name}_scores") for name in CLIPS])
    spec = speech.inputs[0]
    shown = micrort.run(identity(spec.shape, "int8", spec.quantization), paths, **options)
    expected = [golden_speech(f"{name}_features").reshape(1, -1) for name in CLIPS]
    np.testing.assert_array_equal(shown.outputs[0], expected)


def test_tflm_s_own_preprocessors_serve_as_front_ends(speech):
    whole, real = (
        shared_path(f"audio/audio_preprocessor_{kind}.tflite") for kind in ("int8", "float")
    )
    stored = micrort.features(clip("yes"), whole, model=speech)
    np.testing.assert_array_equal(stored, golden_speech("yes_features"))
    np.testing.assert_array_equal(
        micrort.features(clip("yes"), real), micrort.features(clip("yes"))
    )
    scores = micrort.run(speech, clip_path("no"), audio=whole).outputs[0][0]
    np.testing.assert_array_equal(scores, golden_speech("no_scores"))


def test_the_whole_fits_8000_bytes_and_a_frame_takes_60000_instructions(speech):
    report = micrort.check(speech, audio="micro_speech", board="nucleo_l4r5zi", emulate=True)
    front_end = sum(layer.instructions for layer in report.layers if layer.node is None)
    assert 30_000 < front_end <= 60_000
    estimated = micrort.check(speech, audio="micro_speech", board="nucleo_l4r5zi")
    assert report.ram_bytes <= estimated.ram_bytes <= 8_000


def test_micro_wake_word_equals_pymicro_features():
    from pymicro_features import MicroFrontend

    audio, theirs, expected = babble(48_000), MicroFrontend(), []
    for start in range(0, len(audio), 160):
        expected += filter(
            None, [theirs.process_samples(audio[start : start + 160].tobytes()).features]
        )
    assert len(expected) == 298
    np.testing.assert_array_equal(micrort.features(audio, "micro_wake_word"), np.float32(expected))


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="there is no espeak-ng")
def test_a_wake_word_fires_on_its_phrase_and_on_no_other(tmp_path):
    import soundfile

    for folder, phrase in ("1", "okay nabu"), ("0", "open the window"):
        (tmp_path / folder).mkdir()
        path = tmp_path / folder / "said.wav"
        subprocess.run(["espeak-ng", "-s", "140", "-w", path, phrase], check=True)
        said, rate = soundfile.read(path)
        soundfile.write(path, np.pad(said, rate), rate)
    model = model_path("mww_okay_nabu_v2")
    result = micrort.run(model, tmp_path, audio="micro_wake_word", labels=tmp_path)
    scores = result.output_specs[0].dequantize(result.outputs[0]).ravel()
    other, own = (scores[result.timeline.recording == number].max() for number in (0, 1))
    assert (other < 0.1, own > 0.9, result.accuracy) == (True, True, 1)


@pytest.mark.parametrize("backend", ["numpy", "native"])
@pytest.mark.parametrize(
    ("library", "extra"),
    [("librosa", {}), ("torchaudio", {"htk": True, "norm": None})],
)
def test_log_mel_and_mfcc_equal_librosa_s(settings, library, extra, backend):
    import librosa

    audio = babble(8_000) // 4 + np.random.default_rng(0).integers(-300, 300, 8_000, np.int16)
    sizes = {"n_fft": 400, "win_length": 321, "hop_length": 160, "n_mels": 24, "fmin": 60}
    power = librosa.feature.melspectrogram(y=audio / 32768, sr=16000, **sizes, **extra)
    decibels = librosa.power_to_db(power, top_db=None)
    keys = {"library": library, "sample_rate": 16000, "fft_length": 400, "window_length": 321}
    keys |= {"frame_step": 160, "mel_channels": 24, "lower_hz": 60}
    for kind, expected in (
        ({"kind": "log_mel"}, decibels),
        ({"kind": "mfcc", "coefficients": 10}, librosa.feature.mfcc(S=decibels, n_mfcc=10)),
    ):
        model = identity((1, *expected.shape))
        result = micrort.run(model, audio, audio=settings(**kind, **keys), backend=backend)
        np.testing.assert_allclose(result.outputs[0].reshape(expected.shape), expected, atol=0.02)


def test_a_file_sets_the_fixed_point_front_end_s_parameters(settings):
    audio = babble(4_000)
    same = settings(kind="micro_speech", step_ms=10, tables="microfrontend")
    np.testing.assert_array_equal(
        micrort.features(audio, same), micrort.features(audio, "micro_wake_word")
    )
    other = settings(kind="micro_speech", window_ms=25, channels=32, pcan="no")
    assert micrort.features(audio, other).shape == (12, 32)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"kind": "mel"}, "'mel' is not one of"),
        ({"kind": "micro_speech", "chanels": 3}, "did you mean channels"),
        ({"kind": "micro_speech", "fft_length": 512}, "fft_length: unknown key"),
        ({"kind": "micro_speech", "step_ms": "soon"}, "line 2: step_ms: 'soon' is not a number"),
        ({"kind": "micro_speech", "upper_hz": 9000}, "under half the sample_rate"),
        ({"kind": "mfcc", "library": "librosa"}, "missing sample_rate, .*coefficients"),
    ],
)
def test_wrong_settings_name_the_cause(settings, keys, cause):
    with pytest.raises(MicrortError, match=cause):
        micrort.features(babble(1000), settings(**keys))


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (identity((1, 49, 10, 1)), {}, "frames of 40 values"),
        (identity((1, 49, 40), "int8", Quantization(0.6, 83)), {}, "run from 0 to about 26"),
        (identity((1, 49, 40)), {"hop": 50}, "longer than its window of 49"),
        (identity((1, 49, 40)), {"runtime": "tflm"}, "not for --runtime tflm"),
        (identity((1, 49, 40)), {"stream_input": True}, "--stream-input is not for them"),
    ],
    ids=range(5),
)
def test_a_model_that_cannot_take_the_features_is_refused(model, options, cause):
    with pytest.raises(MicrortError, match=cause):
        micrort.check(model, audio="micro_speech", **options)


def test_a_chip_that_cannot_keep_up_does_not_fit(speech):
    options = {"audio": "micro_speech", "board": "arduino_zero"}
    slow = micrort.check(speech, **options)
    assert slow.fits
    assert any("% of the processor" in text for _, text in slow.details)
    assert [problem.code for problem in micrort.check(speech, hop=1, **options).problems] == [
        "rate"
    ]
    with pytest.raises(micrort.OverBudget, match="not keep up"):
        micrort.export(speech, "unwritten", hop=1, **options)


@pytest.mark.parametrize("board", ["esp32s3_n8r8", "esp32c3", "corstone300"])
def test_every_kind_of_core_is_told_its_share_of_the_processor(board):
    report = micrort.check(model_path("mww_okay_nabu_v2"), audio="micro_wake_word", board=board)
    assert any("% of the processor" in text for _, text in report.details)


@pytest.mark.parametrize("against", ["tflm", "numpy"])
def test_compare_takes_recordings(speech, against):
    result = micrort.compare(speech, clip_path("yes"), against, audio="micro_speech")
    assert (result.agrees, result.samples, len(result.layers)) == (
        True,
        1,
        4 if against == "tflm" else 3,
    )


def test_the_command_shows_a_timeline_and_draws_it(tmp_path):
    np.save(tmp_path / "a<b.npy", np.concatenate([clip(name) for name in CLIPS]))
    command = "run", model_path("micro_speech"), "--audio", "micro_speech", "--hop", "5"
    command += ("--input", tmp_path / "a<b.npy")
    shown = micrort_cli(*command, "--plot", tmp_path / "scores.svg")
    assert "31 inferences" in shown.stdout
    assert "0.99 to 3.99 s" in shown.stdout
    plot = (tmp_path / "scores.svg").read_text()
    assert (plot.count("<polyline"), "a&lt;b.npy" in plot) == (4, True)
    timeline = json.loads(micrort_cli(*command, "--json").stdout)["timeline"]
    assert (timeline["end"][:2], timeline["rate"]) == ([15_840, 17_440], 16_000)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"log_floor": 2.2e-308}, "log_offset or log_floor of 1.2e-38 or more"),
        ({"log_floor": 0, "log_offset": 1e-50}, "log_offset or log_floor of 1.2e-38 or more"),
        ({"deviation": 1e-45}, "deviation must be 1e-09 or more"),
        ({"lower_hz": 999.9999999999, "upper_hz": 1000.0000000001}, "too close"),
        ({"lower_hz": 1000, "upper_hz": 1000.0000000000001, "equal_areas": False}, "too close"),
    ],
)
def test_settings_that_vanish_in_float32_are_refused(settings, keys, cause):
    sizes = {"sample_rate": 8000, "fft_length": 64, "frame_step": 32, "mel_channels": 6}
    file = settings(kind="log_mel", library="librosa", **sizes, **keys)
    with pytest.raises(MicrortError, match=cause):
        micrort.features(np.zeros(128, np.int16), file)
