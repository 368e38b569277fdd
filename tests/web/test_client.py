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
def test_in_node(file, demo, serve_page):
    filters = {"city": "city IN (:city)", "ids": "id IN (:ids)", "least": "size >= :least"}
    server = serve_page(filters=filters, count={"by": ["city"]})
    urls = {"DEMO_URL": demo.url, "DOCUMENTS_URL": f"{server.url}/documents"}
    report = run(file.parent, require("node"), "--test-reporter=tap", file, **urls)
    assert re.search(r"^# pass [1-9]", report, re.MULTILINE)
