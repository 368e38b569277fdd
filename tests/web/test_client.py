"""Runs the client's own tests, which are JavaScript, in Node."""

import re
import subprocess
from pathlib import Path

import pytest

from support.browser import in_one_worker
from support.keysetd import TIMEOUT_SECONDS, environment
from support.programs import require

pytestmark = in_one_worker


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda f: f.name
)
def test_in_node(file, demo):
    result = subprocess.run(
        [require("node"), "--test-reporter=tap", file],
        env=environment({"DEMO_URL": demo.url}),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"^# pass [1-9]", result.stdout, re.MULTILINE)
