"""The limits of docs/limits.md: each is met with a clear answer, and without the memory."""

import json
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import micrort
from micrort.base import limits
from micrort.formats.tflite.writer import write_tflite
from micrort.graph import Graph, Node, TensorSpec
from micrort.kernels.contract import Unsupported
from micrort.ops.trees.forest import Branch, Forest, Tree, pack, unpack
from micrort.planner.plan import plan
from tests.support.cases import arithmetic, control, layers, movement, recurrent, signal
from tests.support.cases.draw import generators_of, make_case
from tests.support.cli import micrort_cli
from tests.support.enormous import enormous_variants
from tests.support.sized import saved


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 400 << 20  # reading a file reserves 256 MiB
    finally:
        tracemalloc.stop()


def tall(rows):
    """Its input has 64 bytes a row."""
    builder = micrort.Builder()
    builder.conv2d(builder.conv2d(builder.input((1, rows, 16, 4)), 8), 2, stride=4)
    return builder


def fan(nodes, spare_tensors=0):
    """Every node's output is live at the end."""
    tensors = tuple(TensorSpec((1 + n % 5,), "float32") for n in range(1 + nodes + spare_tensors))
    made = range(1, nodes + 1)
    return Graph(tensors, tuple(Node("RELU", (0,), (n,)) for n in made), (0,), tuple(made))


def test_a_file_that_is_too_long_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 1 << 20)
    with saved(tall(4), tmp_path / "long.tflite").open("ab") as file:
        file.truncate(1 << 30)
    with little_memory(), pytest.raises(micrort.ModelError, match="limit of 1 MiB"):
        micrort.load(tmp_path / "long.tflite")


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [
        ("NODES", 10, "11 nodes, and the limit is 10"),
        ("TENSORS", 11, "12 tensors, and the limit is 11"),
        ("OPERANDS", 20, "limit of 20 inputs and outputs of nodes"),
        ("DESCRIPTION_BYTES", 270, "shapes and scales, and the limit is 270"),
    ],
)
def test_a_count_may_reach_its_limit_and_no_more(monkeypatch, limit, most, message):
    monkeypatch.setattr(limits, limit, most)
    assert len(micrort.load(write_tflite(fan(10))).graph.nodes) == 10
    with pytest.raises(micrort.ModelError, match=message):
        micrort.load(write_tflite(fan(11)))


def test_one_node_has_a_limit_of_operands():
    builder = micrort.Builder()
    builder.concatenate([builder.input((1, 4))] * 1024, 1)
    with pytest.raises(micrort.ModelError, match="1,024 inputs and outputs of one node"):
        builder.build()


def test_shared_weights_count_at_each_use():
    builder = micrort.Builder()
    x = builder.input((1, 512), "float32")
    weights = builder.constant(np.ones((512, 512), np.float32))
    for _ in range(513):
        x = builder.op("FULLY_CONNECTED", [x, weights])
    with pytest.raises(micrort.ModelError, match="536,870,912 B of constants"):
        builder.build()


@pytest.mark.parametrize(
    "layer",
    [
        lambda builder, x: builder.conv2d(x, 2, dilation=32767),
        lambda builder, x: builder.max_pool(x, 60000, stride=1, padding="same"),
    ],
)
def test_a_filter_cannot_ask_for_gigabytes_of_padding(layer):
    builder = micrort.Builder()
    with pytest.raises(micrort.MicrortError, match="the padded input has"):
        layer(builder, builder.input((1, 4, 4, 2)))


def test_hundreds_of_live_tensors_leave_no_gap():
    program = plan(micrort.load(write_tflite(fan(200))).graph)
    assert program.arena_bytes in (4 * 200, 4 * 201)


def test_an_enormous_tensor_gets_its_verdict_from_every_command(tmp_path):
    model, page = saved(tall(2**31 - 1), tmp_path / "tall.tflite"), tmp_path / "page.html"
    np.save(samples := tmp_path / "samples.npy", np.zeros(4, np.int8))
    with little_memory():
        checked = micrort_cli("check", model, "-b", "pico", "--json", "--html", page)
        others = [
            micrort_cli("check", model),
            micrort_cli("check", model, "-b", "pico", "--emulate"),
            micrort_cli("boards", model, "-b", "pico", "-b", "arduino_zero"),
            micrort_cli("export", model, "--out", tmp_path / "out"),
            micrort_cli("run", model, "-b", "pico", "--input", samples),
        ]
    assert [each.exit_code for each in (checked, *others)] == [1] * 6
    assert json.loads(checked.stdout)["results"][0]["arena_bytes"] >= 64 * (2**31 - 1)
    assert page.stat().st_size < 1 << 20
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore:SPACE_TO_BATCH_ND")
@pytest.mark.parametrize("cases", [arithmetic, control, layers, movement, recurrent])
def test_no_operator_takes_memory_or_a_step_for_each_row(cases):
    verdicts = []
    every = 4 if cases is arithmetic else 1  # those share one mechanism
    for name in generators_of(cases)[::every]:
        for data in enormous_variants(make_case([name], 0).data, 2**31 - 1):
            with suppress(micrort.ModelError), little_memory():
                program = plan(micrort.load(data).graph)
                assert len(program.steps) <= 256 * len(program.tasks), name
                verdicts.append(program.arena_bytes)
    assert max(verdicts) >= 2**31


@pytest.mark.parametrize("op", ["ABS", "ADD"])
def test_an_empty_tensor_is_one_row_however_long_its_other_axes(op):
    builder = micrort.Builder()
    x = builder.input((0, 1 << 30, 256), "float32")
    builder.op(op, [x, x] if op == "ADD" else [x])
    simulator = micrort.Simulator(builder.build(), backend="numpy")
    assert [task.kernel.count for task in simulator.program.tasks] == [1]
    assert simulator.run(np.empty(x.shape, np.float32))[0].shape == x.shape


def test_an_empty_tensor_has_a_limit_on_its_other_axes():
    builder = micrort.Builder()
    x = builder.input((0, 2, 1, 2), "float32")
    builder.op("BATCH_TO_SPACE_ND", [x, [2**31 - 1] * 2, [[0, 0], [0, 0]]], shape=(0, 1, 1, 2))
    with pytest.raises(micrort.ModelError, match="larger than any memory"):
        builder.build()
    with pytest.raises(micrort.MicrortError, match="beyond any memory"):
        micrort.Arena(64).tensor((0, 2**40, 2**40), "int8")


def test_a_simulated_arena_has_a_limit():
    builder = micrort.Builder()
    builder.op("RELU", [builder.input((1, 2**30 + 4))])
    with little_memory(), pytest.raises(micrort.MicrortError, match="limit of 1,073,741,824 B"):
        micrort.Simulator(builder.build())


def test_a_tensor_beyond_32_bits_fits_nothing_even_as_a_stream(tmp_path):
    model = tall(1 << 25).build()
    report = micrort.check(model, stream_input=True)
    assert report.arena_bytes < 1 << 30
    assert [problem.code for problem in report.problems] == ["size"]
    with pytest.raises(micrort.MicrortError, match="a tensor of 2,147,483,648 B"):
        micrort.Simulator(model, stream_input=True)
    with pytest.raises(micrort.MicrortError, match="a tensor of 2,147,483,648 B"):
        micrort.export(model, tmp_path / "out", stream_input=True)
    assert not list(tmp_path.iterdir())


def test_a_model_too_large_to_try_is_exported_without_a_self_test(tmp_path):
    model = tall(1 << 23).build()
    with little_memory(), pytest.warns(UserWarning, match="no self-test: .* 32 MiB"):
        micrort.export(model, tmp_path, name="net")
    assert (tmp_path / "net.c").exists()
    assert not list(tmp_path.rglob("*selftest*"))
    assert micrort.check(model, emulate=True).basis == "estimated"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("runtime", ["micrort", "tflm"])
def test_an_export_does_not_hold_its_c_text(runtime, tmp_path):
    builder = micrort.Builder()
    x = builder.input((1, 512))
    for _ in range(6):
        x = builder.dense(x, 512)
    model = micrort.load(builder.to_bytes())
    micrort.export(tall(4).build(), tmp_path / "warm", runtime=runtime)
    tracemalloc.start()
    try:
        micrort.export(model, tmp_path / "out", runtime=runtime)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10 * len(model.source)


def test_constants_that_loading_decodes_count_too(monkeypatch):
    monkeypatch.setattr(limits, "USED_CONSTANT_BYTES", 1 << 20)
    builder = micrort.Builder()
    tables = np.uint8([0, 1, 0, 0, 1, 1, 2, *[0] * 17])  # indices of one bit, into two values
    stored = [builder.constant(each) for each in (np.zeros(4096, np.uint8), tables)]
    for _ in range(9):
        builder.node("TFLM_DECODE", stored, [TensorSpec((8 * 4096,), "float32")], custom=True)
    with pytest.raises(micrort.ModelError, match="those that are computed on loading"):
        builder.build()


def test_a_queue_has_a_limit_on_its_state():
    builder = micrort.Builder()
    x = builder.input((1 << 24, 1 << 24, 1), "int16")
    signal.custom(builder, "SignalDelay", [x], [(x.shape, "int16")], delay_length=1 << 24)
    with pytest.raises(micrort.ModelError, match="its state is larger than any memory"):
        builder.build()


def test_trees_that_share_their_branches_are_counted_before_they_are_stored():
    chain = [Branch(0, 0, False, False, at + 1, at + 1) for at in range(60)]
    branches = [*chain, Branch(0, 0, False, False, ~0, ~0)]
    with pytest.raises(Unsupported, match="limit of 1,000,000 splits"):
        pack(Forest([Tree(0, 0)], branches, np.ones((1, 1), np.float32)), 1, 1)


def test_leaves_that_share_one_wide_row_have_a_limit():
    stumps = [Tree(0, 0)] * 1000, [Branch(0, 0, False, False, ~0, ~0)]
    packed = pack(Forest(*stumps, np.ones((1, 40_000), np.float32)), 1, 40_000)
    with little_memory(), pytest.raises(Unsupported, match="limit of 67,108,864 values"):
        unpack(packed, 1)


@pytest.mark.parametrize(
    ("option", "limit"), [("linker", "LINKED"), ("firmware", "LINKED"), ("measured", "LOG")]
)
def test_a_builds_file_or_a_log_that_is_too_long_is_refused_unread(option, limit, tmp_path):
    with (tmp_path / "long").open("wb") as file:
        file.truncate(getattr(limits, f"{limit}_BYTES") + 1)
    with little_memory(), pytest.raises(micrort.MicrortError, match="over the limit of 1G"):
        micrort.check(tall(4).build(), board="pico", **{option: tmp_path / "long"})


@pytest.mark.parametrize("board", ["pico", "pico2", "pico2_riscv", "corstone300", "esp32s3_n8r8"])
def test_no_chips_kernel_makes_a_table_for_an_enormous_axis(board):
    builder = micrort.Builder()
    builder.max_pool(builder.input((1, 3, 3, 1 << 30)), 2, padding="same")
    with little_memory():
        assert not micrort.check(builder.build(), board=board).fits


def test_tflm_is_sized_without_a_request_for_each_of_a_queues_lanes():
    def arena(lanes):
        builder = micrort.Builder()
        x = builder.input((lanes, 1), "int16")
        signal.custom(builder, "SignalDelay", [x], [(x.shape, "int16")], delay_length=2)
        return micrort.check(builder.build(), runtime="tflm").arena_bytes

    with little_memory():
        few, more, most = (arena(1 << power) for power in (20, 21, 28))
    assert most - few == 255 * (more - few) > 0


def test_a_permutation_may_be_stored_as_a_matrix():
    builder = micrort.Builder()
    builder.op("TRANSPOSE", [builder.input((1, 3, 8, 8)), [[0, 2], [3, 1]]])
    assert micrort.check(builder.build()).fits


def test_a_number_between_two_strings_of_c_is_not_taken_for_a_third():
    with pytest.raises(micrort.ModelError, match="is not a model"):
        micrort.load(b'f("a" 7 "b");')
