"""The browsers and the servers that the client and the page are tested with.

A test runs in Chromium on SQLite. The other set-ups each change one thing. They run the tests that
name them in `also_in`, or every test if KEYSETD_TEST_SETUPS names them.
"""

import os
import shutil
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from support.keysetd import JWT_SECRET, Keysetd
from support.login_proxy import USER_HEADER, LoginProxy
from support.openfga import OpenFGA
from support.programs import missing

TIMEOUT_MS = 60_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Neighbours differ only in digits that a JavaScript number drops.
FIRST_ID = 2**60
# A set-up makes a difference only to the tests that use this fixture.
SETUPS = {"firefox": "tab", "proxy": "visit", "postgres": "documents"}
MODEL = {
    "schema_version": "1.1",
    "type_definitions": [
        {"type": "user"},
        {
            "type": "team",
            "relations": {"member": {"this": {}}},
            "metadata": {
                "relations": {"member": {"directly_related_user_types": [{"type": "user"}]}}
            },
        },
    ],
}


def pytest_generate_tests(metafunc):
    if "tab" not in metafunc.fixturenames:
        return
    named = os.environ.get("KEYSETD_TEST_SETUPS", "").replace(",", " ").split()
    assert set(named) <= set(SETUPS), f"KEYSETD_TEST_SETUPS takes {', '.join(SETUPS)}"
    wanted = {*named, *getattr(metafunc.function, "setups", ())}
    others = [name for name in SETUPS if name in wanted and SETUPS[name] in metafunc.fixturenames]
    metafunc.parametrize("setup", ["chromium", *others])


@pytest.fixture
def setup():
    return "chromium"


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    """The folder in which the browsers save files. Firefox gives no event for a script's file."""
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def launch(downloads):
    """Returns the browser of that name, which it starts once."""

    def find(*names):
        return next(filter(None, map(shutil.which, names)), None) or missing(names[0])

    @cache
    def start(name):
        if name == "firefox":
            # This channel drives an ordinary Firefox, through WebDriver BiDi.
            options = {"executable_path": find("firefox-esr", "firefox"), "channel": "moz-firefox"}
        else:
            options = {"executable_path": find("chromium", "chromium-browser"), "args": QUIET}
        return getattr(playwright, name).launch(downloads_path=downloads, **options)

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield start


@pytest.fixture
def tab(launch, setup):
    """A tab that notes the `urls` it asks for, and fails its test if a script or a policy does."""
    browser = launch("firefox" if setup == "firefox" else "chromium")
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.urls, faults = [], []
        page.on("request", lambda request: page.urls.append(request.url))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
    assert [fault for fault in faults if not fault.startswith("Failed to load resource")] == []


@pytest.fixture
def visit(tab, setup):
    """Opens a server's page at a fragment, and returns the origin that the browser has for it."""
    with ExitStack() as running:

        @cache
        def origin_of(url):
            if setup != "proxy":
                return url
            proxy = running.enter_context(LoginProxy(url))
            tab.goto(f"{proxy.url}/healthz")
            tab.urls.clear()
            return proxy.url

        def open_page(server, fragment="", path="/"):
            origin = origin_of(server.url)
            tab.goto(f"{origin}{path}#{fragment}")
            return origin

        yield open_page


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo, with the path of its `database`."""
    folder = tmp_path_factory.mktemp("demo")
    with Keysetd(command=("demo", "--listen", "127.0.0.1:0"), env={"TMPDIR": folder}) as server:
        [server.database] = folder.glob("*/demo.db")
        yield server


@pytest.fixture(scope="module")
def openfga():
    with OpenFGA() as server:
        yield server


def document(n: int, team: str = "a/b") -> dict:
    return {
        "id": FIRST_ID + n,
        "name": f"{'red' if n % 2 else 'blue'} {n}",
        "busy": False,
        "team": team,
        "city": ["Portland, OR", "Oslo", "Lima", "Oslo"][n % 4] if n < 1200 else None,
        "size": n,
    }


@pytest.fixture
def documents(request, databases, setup):
    """The `config` of declared lists of 1,200 rows, and a way to `execute` SQL on them.

    On Postgres, a live OpenFGA hides 600 more rows. The `headers` log a test's own requests in.
    """
    with databases.fresh("postgres" if setup == "postgres" else "sqlite") as database:
        database.execute("""
            CREATE TABLE document (
                id BIGINT NOT NULL PRIMARY KEY, name TEXT NOT NULL, busy BOOLEAN, team TEXT,
                city TEXT, size BIGINT, note TEXT)
        """)
        database.insert("document", map(document, range(1, 1201)))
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
        config = {
            "database": database.url,
            "auth": {"header": USER_HEADER} if setup == "proxy" else "none",
            "cursor_keys": ["the key that the first server seals with"],
        }
        if setup == "postgres":
            database.insert("document", (document(n, "other") for n in range(-600, 0)))
            store = request.getfixturevalue("openfga").store(MODEL, ["user:all member team:a/b"])
            config["openfga"] = store.settings
            plain["permission"] = {"object": "team:{team}", "relation": "member"}
            plain["permission"]["user"] = "user:all"
        keyless = {"name": "flags", "path": "/teams/{team}/flags", "where": "team = :team"}
        config["lists"] = [plain, plain | keyless | {"fields": ["busy"]}]
        yield SimpleNamespace(
            config=config,
            login={"auth": {"jwt": {"secret": JWT_SECRET}}},
            headers={USER_HEADER: "ann"},
            execute=database.execute,
        )


@pytest.fixture
def serve_page(serve, documents):
    """Serves the page, with these settings for the first list and `config` for the server."""

    def start(config=None, **settings):
        documents.config["lists"][0] |= settings
        documents.config |= {"page": True} | (config or {})
        return serve(documents.config)

    return start
