"""Runs each *_test.c in this folder, as built beside the binary under test."""

import subprocess
from pathlib import Path

import pytest

from support.keysetd import BINARY, TIMEOUT_SECONDS, environment
from support.programs import ROOT

PROGRAMS = sorted(source.stem for source in Path(__file__).parent.glob("*_test.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    result = subprocess.run(
        [BINARY.parent / "tests/unit" / name],
        cwd=ROOT,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nok " in result.stdout, "the program ran no test"
