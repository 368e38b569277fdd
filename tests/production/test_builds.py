"""Short runs of `make fuzz` and `make tsan`."""

import subprocess

import pytest

from support.programs import ROOT


def make(*arguments: str) -> str:
    done = subprocess.run(
        ["make", "-C", ROOT, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout[-10_000:]
    return done.stdout


@pytest.mark.xdist_group("fuzz")
def test_each_fuzzer_from_its_seeds(tmp_path):
    # Optimizing would take far longer than it would save in so short a run.
    build = ("FUZZ_BUILD=build/short-fuzz", "FUZZ_CFLAGS=-O0")
    output = make("fuzz", *build, "FUZZ_FLAGS=-seed=1 -runs=2000", f"FUZZ_WORK={tmp_path}")
    assert output.count("Done 2000 runs") == len(list(ROOT.glob("tests/fuzz/*.c"))) > 0


@pytest.mark.xdist_group("tsan")
def test_threads_do_not_race():
    files = "tests/production/test_signals.py tests/production/test_overload.py"
    make("tsan", f"TSAN_TESTS=-n0 {files}")
