"""Chromium, and the two servers that the browser client is tested against."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from support.keysetd import JWT_SECRET, Keysetd
from support.programs import missing

TIMEOUT_MS = 60_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Neighbours differ only in digits that a JavaScript number drops.
FIRST_ID = 2**60


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or missing("chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(browser):
    """A tab that notes the `urls` it asks for, and fails its test if a script or a policy does."""
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.urls, faults = [], []
        page.on("request", lambda request: page.urls.append(request.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo, with the path of its `database`."""
    folder = tmp_path_factory.mktemp("demo")
    with Keysetd(command=("demo", "--listen", "127.0.0.1:0"), env={"TMPDIR": folder}) as server:
        [server.database] = folder.glob("*/demo.db")
        yield server


@pytest.fixture
def documents(tmp_path):
    """The `config` of a declared list of 1,200 rows, and a way to `execute` SQL on them."""
    path = tmp_path / "documents.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(f"""
            CREATE TABLE document (id INTEGER PRIMARY KEY, name TEXT NOT NULL, busy BOOLEAN, team);
            WITH RECURSIVE counter(n) AS (SELECT 1 UNION SELECT n + 1 FROM counter WHERE n < 1200)
            INSERT INTO document
            SELECT {FIRST_ID} + n, iif(n % 2, 'red ', 'blue ') || n, 0, 'a/b' FROM counter;
        """)
        plain = {
            "name": "documents",
            "path": "/documents",
            "from": "document",
            "key": "id",
            "fields": ["id", "name", "busy"],
            "sorts": {"oldest": ["id asc"], "newest": ["id desc"]},
            "filters": {"name": "name LIKE :name || '%'"},
            "permission": "public",
        }
        keyless = {"name": "flags", "path": "/teams/{team}/flags", "where": "team = :team"}
        config = {
            "database": f"sqlite:{path}",
            "auth": "none",
            "cursor_keys": ["the key that the first server seals with"],
            "lists": [plain, plain | keyless | {"fields": ["busy"]}],
        }
        login = {"auth": {"jwt": {"secret": JWT_SECRET}}}
        yield SimpleNamespace(config=config, login=login, execute=connection.execute)
