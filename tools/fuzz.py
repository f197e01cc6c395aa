"""Fuzz one of the readers with atheris; a model goes on to a native run under the sanitizers.

python -m tools.fuzz READER [--minutes 30] [--folder build/fuzz]
python -m tools.fuzz READER FILE...     try these files again

It needs Linux, GCC and atheris. A run carries on from the corpus in the folder. Each kind of
finding leaves a file and a report in the folder's `findings`; the exit status is then 1.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import atheris

from tools.fuzzing.catalog import READERS

# Without -O1 they take minutes to compile, and without -static-libasan each links a runtime.
_CFLAGS = "-fsanitize=address,undefined,float-cast-overflow -O1 -static-libasan"


def sanitizer_variables(folder: Path) -> dict[str, str]:
    """Python is not built with the sanitizer, so atheris's runtime for it is preloaded."""
    runtime = Path(atheris.path()) / "asan_with_fuzzer.so"
    exceptions = "libstdc++.so.6"  # the runtime must find it at once, for onnx to throw any
    mutator = next(Path(atheris.__file__).parent.glob("custom_mutator.*.so"))  # likewise
    return {
        "CC": "env -u LD_PRELOAD gcc",
        "CFLAGS": _CFLAGS,
        "MICRORT_CACHE": str(folder.parent / "kernels"),  # they would crowd out the user's own
        "LD_PRELOAD": f"{runtime} {exceptions} {mutator}",
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16:"
        "allocator_may_return_null=1:max_allocation_size_mb=2048:abort_on_error=1",
        "UBSAN_OPTIONS": f"log_path={folder / 'undefined'}",
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    given = parser.parse_args()
    folder = given.folder.resolve() / given.reader
    findings = folder / "findings"
    findings.mkdir(parents=True, exist_ok=True)
    harness = [sys.executable, "-m", "tools.fuzzing.harness", given.reader, str(folder)]
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    if READERS[given.reader].runs_c:
        variables |= sanitizer_variables(folder)
    subprocess.run([*harness, "prepare"], env=variables, check=True)
    if given.files:
        return subprocess.run([*harness, *given.files], env=variables, check=False).returncode
    flags = [
        f"-artifact_prefix={findings}/",
        "-max_len=400000",
        "-len_control=0",  # a long input is what shows a slow pattern
        "-cross_over=0",  # the halves of two files are never a file
        "-mutate_depth=2",
        "-reload=0",
        "-entropic_scale_per_exec_time=1",  # quick files are changed more often
        f"-runs={READERS[given.reader].files_per_process}",
        "-rss_limit_mb=2048",
        "-timeout=1200",  # for a hang in C; the harness itself times Python
        "-report_slow_units=1200",
        "-print_final_stats=1",
        str(folder / "corpus"),
    ]
    end = time.monotonic() + 60 * given.minutes
    while (left := int(end - time.monotonic())) > 0:  # a crash ends the process, not the run
        subprocess.run([*harness, f"-max_total_time={left}", *flags], env=variables, check=False)
    found = sorted(path.name for path in findings.iterdir() if path.suffix != ".txt")
    print(f"{len(found)} finding(s) in {findings}", *found, sep="\n  ")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
