"""Runs the client's own tests, which are JavaScript, in Node."""

import re
from pathlib import Path

import pytest

from support.browser import in_one_worker, run
from support.programs import require

pytestmark = in_one_worker


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda f: f.name
)
def test_in_node(file, demo):
    report = run(file.parent, require("node"), "--test-reporter=tap", file, DEMO_URL=demo.url)
    assert re.search(r"^# pass [1-9]", report, re.MULTILINE)
