"""The exported benchmark, run on QEMU's boards, and the verdicts that its logs give."""

import json
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

import micrort
from micrort import MicrortError
from micrort.boards.catalog import find_board
from micrort.device.build.flags import cpu_of
from micrort.formats.benchmark_log import read_benchmark_log
from tests.support.cli import micrort_cli

pytestmark = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="needs arm-none-eabi-gcc and qemu-system-arm",
)

MODEL = micrort.example_path()
# For each board, QEMU's with the same instructions, and the rate of its SysTick.
MACHINES = {
    "pico": ("microbit", 16),
    "nano33ble": ("mps2-an386", 25),
    "corstone300": ("mps3-an547", 32),
}
SCRIPT = """
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text* .rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .bss 0x20000000 (NOLOAD) : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; }
    stack_top = 0x20004000;
}
"""
NS_AN_INSTRUCTION = 16


def run_benchmark(folder, board, *flags, damage=None, **options):
    micrort.export(MODEL, folder, name="net", board=board, **options)
    example, (machine, mhz) = folder / "examples" / "net_benchmark", MACHINES[board]
    if damage:
        source = example / "net_benchmark.c"
        source.write_text(source.read_text().replace(*damage))
    (folder / "link.ld").write_text(SCRIPT)
    sources = Path(__file__).with_name("benchmark_board.c"), example / "net_benchmark.c", "net.c"
    command = ["arm-none-eabi-gcc", *cpu_of(find_board(board).core).flags, "-O2", *flags]
    command += ["-Wall", "-Wextra", "-Werror", f"-DMHZ={mhz}", "-I.", f"-I{example}", *sources]
    subprocess.run([*command, "-nostdlib", "-lgcc", "-Tlink.ld"], cwd=folder, check=True)
    qemu = ["qemu-system-arm", "-M", machine, "-nographic", "-semihosting", "-icount", "shift=4"]
    done = subprocess.run(
        [*qemu, "-kernel", "a.out"], cwd=folder, capture_output=True, input=b"", timeout=120
    )
    (folder / "serial.log").write_bytes(done.stderr)
    return folder / "serial.log"


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return run_benchmark(tmp_path_factory.mktemp("m4"), "nano33ble").read_text().splitlines()


@pytest.fixture
def check(tmp_path):
    def of(lines, model=MODEL, **options):
        (tmp_path / "serial.log").write_text("\n".join(lines))
        return micrort.check(
            model, **{"board": "nano33ble", **options}, measured=tmp_path / "serial.log"
        )

    return of


def line(words):
    text = f"@mrt bench {words}"
    return f"{text} *{zlib.crc32(text.encode()):08x}"


@pytest.mark.parametrize("board", MACHINES)
def test_a_noisy_log_gives_a_measured_verdict(board, tmp_path):
    log = run_benchmark(tmp_path, board)
    noisy = [
        f"12:00:01.5 -> {each}\r\nI (31) wifi: up\r\n" for each in log.read_text().splitlines()
    ]
    log.write_bytes(b"\xff\x00boot\r\n" + "".join(noisy[-3:] + noisy + noisy[:2]).encode())
    report = micrort.check(MODEL, board=board, measured=log)
    emulated = micrort.check(MODEL, board=board, emulate=True)
    assert (report.fits, report.basis) == (True, "measured")
    assert report.stack_bytes == pytest.approx(emulated.stack_bytes, rel=0.4)  # another compiler's
    expected_ms = emulated.instructions * NS_AN_INSTRUCTION / 1e6
    assert tuple(report.latency_ms) == pytest.approx((expected_ms, expected_ms), rel=0.3)
    layers = report.to_dict()["measured"]["layers"]
    assert [each["node"] for each in layers] == [each.node for each in report.layers]
    assert sum(each["ms"] for each in layers) == pytest.approx(report.latency_ms.low, rel=0.1)


@pytest.mark.parametrize("options", [{"stream_input": True}, {"external_input": True}, {"hop": 2}])
def test_each_way_of_giving_the_input_is_measured(options, tmp_path):
    log = run_benchmark(tmp_path, "nano33ble", **options)
    assert micrort.check(MODEL, board="nano33ble", measured=log, **options).fits


@pytest.mark.parametrize(
    ("board", "defined", "counter"),
    [
        ("esp32c3", "ESP_PLATFORM", "esp_cpu_get_cycle_count"),
        ("pico2_riscv", "PICO_RP2350", "mcycle"),
        ("ch32v307", "ANOTHER_CHIP", None),
    ],
)
def test_on_risc_v_it_reads_a_cycle_counter_only_where_one_is_known(
    board, defined, counter, tmp_path
):
    micrort.export(MODEL, tmp_path, name="net", board=board)
    (tmp_path / "esp_idf_version.h").write_text("#define ESP_IDF_VERSION_MAJOR 5\n")
    (tmp_path / "esp_cpu.h").write_text("unsigned esp_cpu_get_cycle_count(void);\n")
    (tmp_path / "sdkconfig.h").touch()
    command = ["riscv64-unknown-elf-gcc", "-march=rv32imac_zicsr", "-mabi=ilp32", "-ffreestanding"]
    command += ["-O2", "-Wall", "-Wundef", "-Werror", f"-D{defined}", "-I.", "-c", "-save-temps"]
    subprocess.run([*command, "examples/net_benchmark/net_benchmark.c"], cwd=tmp_path, check=True)
    assembly = (tmp_path / "net_benchmark.s").read_text()
    found = [name for name in ("esp_cpu_get_cycle_count", "mcycle") if name in assembly]
    assert found == ([counter] if counter else [])


def test_wrong_outputs_fail_the_verdict(tmp_path):
    log = run_benchmark(tmp_path, "nano33ble", damage=("ours != known", "ours == known"))
    report = micrort.check(MODEL, board="nano33ble", measured=log)
    assert [problem.code for problem in report.problems] == ["outputs"]


def test_a_stack_beyond_the_paint_is_not_taken_for_a_measurement(tmp_path):
    log = run_benchmark(tmp_path, "nano33ble", "-DNET_BENCHMARK_STACK_BYTES=192")
    with pytest.raises(MicrortError, match="larger NAME_BENCHMARK_STACK_BYTES"):
        micrort.check(MODEL, board="nano33ble", measured=log)


def test_a_log_that_lacks_any_line_is_refused(lines, tmp_path):
    for at in range(len(lines)):
        garbled = [*lines[:at], lines[at].replace("bench ", "bench s"), *lines[at + 1 :]]
        for damaged in lines[:at], garbled:
            (tmp_path / "serial.log").write_text("\n".join(damaged))
            with pytest.raises(MicrortError, match=r"is cut off|holds no line"):
                read_benchmark_log(tmp_path / "serial.log")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": micrort.example_path("digits_float.tflite")}, "another model"),
        ({"board": "nucleo_l4r5zi"}, "another --board"),
        ({"stream_input": True}, "another plan"),
        ({"runtime": "tflm"}, "micrort's own runtime"),
    ],
)
def test_a_log_of_something_else_is_refused(lines, check, options, cause):
    with pytest.raises(MicrortError, match=cause):
        check(lines, **options)


def test_the_measured_time_and_stack_decide(lines, check):
    words = ["outputs right", "inference 900000 us", "stack 400000 B", "end 4 lines"]
    report = check([lines[0], *map(line, words)], latency="500ms")
    assert {problem.code for problem in report.problems} == {"ram", "latency"}


def test_a_count_of_no_cycles_gives_no_clock_and_no_layers_time(lines, check):
    words = ["outputs right", "inference 50000 us", "inference 0 cycles", "stack 500 B"]
    words += ["layer 0 CONV_2D 320000 cycles", "end 6 lines"]
    measured = check([lines[0], *map(line, words)]).to_dict()["measured"]
    assert (measured["clock_mhz"], measured["layers"]) == (None, [])


def test_cycles_give_the_true_clock_and_a_profile_for_other_models(lines, check, tmp_path):
    words = ["outputs right", "inference 50000 us", "inference 1600000 cycles", "stack 500 B"]
    words += ["layer 0 CONV_2D 320000 cycles", "end 6 lines"]
    report = check([lines[0], *map(line, words)])
    assert "the board ran at 32 MHz, and its profile says 64 MHz" in report.notes
    shown = micrort_cli("check", MODEL, "-b", "nano33ble", "--measured", tmp_path / "serial.log")
    assert "node 0 CONV_2D, 10 ms" in shown.stdout
    profile = shown.stdout[shown.stdout.index("boards:") :].splitlines()[:2]
    (tmp_path / "mine.yaml").write_text(f"{profile[0]}\n  {profile[1].strip()}\n")
    mine = micrort_cli(
        "check", MODEL, "--boards", tmp_path / "mine.yaml", "-b", "my_board", "--json"
    )
    latency = json.loads(mine.stdout)["results"][0]["latency_ms"]
    assert 50 / 1.5 < latency["low"] <= 50.2
    assert 49.8 <= latency["high"] < 50 * 1.5
