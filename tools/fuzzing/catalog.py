"""The readers that can be fuzzed.

Each has a module of its name in readers/, with `seeds()`, `mutate(data, random)`, which knows the
format, and `try_out(data, work)`, which does with the bytes what a command would.
"""

from typing import NamedTuple


class FuzzedReader(NamedTuple):
    traced: str  # the packages of micrort whose branches guide the search; tracing is slow
    runs_c: bool = False  # so it needs the sanitizers
    cpu_seconds: int = 5  # for one file; more is a hang
    files_per_process: int = -1  # then a new one carries on; -1 for no limit


_MODELS = "formats loading ops passes"

READERS = {
    "tflite_models": FuzzedReader(_MODELS, runs_c=True, cpu_seconds=30),
    "onnx_models": FuzzedReader(_MODELS, runs_c=True, cpu_seconds=30),
    "custom_options": FuzzedReader("ops loading", runs_c=True, cpu_seconds=30),
    "audio_settings": FuzzedReader("loading.sensors ops.signal", runs_c=True, cpu_seconds=30),
    "c_arrays": FuzzedReader("formats.c_array formats.identify"),
    "profiles": FuzzedReader("base boards options", cpu_seconds=20),
    "linker_scripts": FuzzedReader("boards.linker boards.linked", cpu_seconds=20),
    "linker_maps": FuzzedReader("boards.linker boards.linked deployment.held"),
    "elf_files": FuzzedReader("boards.linked deployment.held"),
    "device_logs": FuzzedReader("formats.device_log comparison"),
    "benchmark_logs": FuzzedReader("formats.benchmark_log verdicts.benchmarked"),
    "baselines": FuzzedReader("verdicts.baseline"),
    "export_headers": FuzzedReader("codegen.project"),
    "recordings": FuzzedReader("formats.recordings"),
    # atheris 3.0 never frees the result of a traced comparison, which here is often an array.
    "samples": FuzzedReader("formats.samples", cpu_seconds=20, files_per_process=20_000),
    "option_values": FuzzedReader("base.units options boards.parts graph.input_shapes"),
}
