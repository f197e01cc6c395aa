import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import micrort
from micrort import Builder, MicrortError, Simulator
from tests.support.sound import babble, identity

ROWS = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)


def windows(rows, length, hop):
    return sliding_window_view(rows, length, axis=0)[::hop].transpose(0, 2, 1)


def motion_net():
    builder = Builder()
    x = builder.conv2d(
        builder.input((1, 8, 1, 3), quantization=micrort.Quantization(1 / 32)), 4, (3, 1)
    )
    builder.dense(builder.flatten(x), 5)
    return builder.to_bytes()


@pytest.mark.parametrize("backend", ["numpy", "native", "emulator"])
@pytest.mark.parametrize("hop", [1, 3, 8])
def test_each_window_gives_what_it_would_alone(backend, hop):
    for model in motion_net(), identity((1, 8, 3)):
        alone = micrort.run(model, windows(ROWS[:20], 8, hop)).outputs[0]
        result = micrort.run(model, ROWS[:20], hop=hop, backend=backend, board="pico2")
        np.testing.assert_array_equal(result.outputs[0], alone)
        assert result.timeline.end.tolist() == list(range(8, 21, hop))


def test_the_outputs_are_the_same_however_the_stream_is_cut():
    whole = Simulator(motion_net(), hop=3).push(ROWS)[0]
    simulator = Simulator(motion_net(), hop=3, checked=True)
    pieces = [simulator.push(piece)[0] for piece in np.split(ROWS, [0, 1, 2, 9, 10, 31])]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    simulator.reset()
    np.testing.assert_array_equal(simulator.run(ROWS[:8])[0], whole[0])


def test_a_hop_of_audio_frames_slides_over_the_features():
    audio = babble(6_000)
    result = micrort.run(identity((1, 5, 40)), audio, audio="micro_speech", hop=2)
    expected = windows(micrort.features(audio), 5, 2)
    np.testing.assert_array_equal(result.outputs[0].reshape(expected.shape), expected)


def test_an_input_with_its_channels_first_takes_the_same_rows():
    builder = Builder()
    builder.op("TRANSPOSE", [builder.input((1, 3, 8), "float32"), np.int32([0, 2, 1])])
    result = micrort.run(builder.to_bytes(), ROWS, hop=4)
    np.testing.assert_array_equal(result.outputs[0][:, 0], windows(ROWS, 8, 4))


def test_a_table_is_one_recording_and_each_file_starts_afresh(tmp_path):
    for name, rows in ("a", ROWS[:12]), ("b", ROWS[12:22]):
        table = np.column_stack([np.arange(len(rows)), rows])
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header="Time (s),x,y,z")
    result = micrort.run(identity((1, 8, 3)), tmp_path, hop=2)
    expected = [*windows(ROWS[:12], 8, 2), *windows(ROWS[12:22], 8, 2)]
    np.testing.assert_array_equal(result.outputs[0].reshape(-1, 8, 3), expected)
    assert result.timeline.recording.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("typed", [" 2\r\n", "\N{NO-BREAK SPACE}2", "\x1d2"])
def test_any_space_around_a_hop_is_ignored(typed):
    assert micrort.check(motion_net(), hop=typed).macs == micrort.check(motion_net(), hop=2).macs


def test_what_cannot_slide_is_refused():
    with pytest.raises(MicrortError, match="has 5 rows, and one inference needs 8"):
        micrort.run(motion_net(), ROWS[:5], hop=2)
    with pytest.raises(MicrortError, match="longer than its window"):
        micrort.check(motion_net(), hop=9)
    with pytest.raises(MicrortError, match="not a number of rows"):
        micrort.check(motion_net(), hop=0)
    builder = Builder()
    builder.add(builder.input((1, 4)), builder.input((1, 4)))
    with pytest.raises(MicrortError, match="only input, and model has 2"):
        micrort.check(builder.to_bytes(), hop=1)


def test_an_output_that_is_the_input_itself_is_the_window_before_it_slides():
    b = Builder()
    window = b.input((1, 3, 2), "float32")
    b.output(b.op("RELU", [window]), window)
    rows = np.arange(8, dtype=np.float32).reshape(4, 2)
    for output in micrort.Simulator(b.build(), hop=1).push(rows):
        np.testing.assert_array_equal(output[:, 0], [rows[:3], rows[1:]])
