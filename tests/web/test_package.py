"""The package as an application installs it, and its React layer in a browser, across origins."""

import re
import shutil
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import cursors, in_one_worker, restart_with_new_key, run, scroll_to, settle
from support.keysetd import mint
from support.programs import ROOT, require

pytestmark = in_one_worker

HERE = Path(__file__).parent
MODULES = ROOT / "web/node_modules"
NAMES = [f"{'red' if n % 2 else 'blue'} {n}" for n in range(1, 1201)]

# The inner box has `overflow` too, but grows with its rows.
HTML = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<style>li { height: 30px } #app { overflow-y: auto; min-width: fit-content }</style>
<div id="scroller" style="height: 300px; overflow: auto"><div id="app"></div></div>
<script src="bundle.js"></script>"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An application that has installed the package, below a folder with React and the tools."""
    npm = require("npm")
    run(ROOT, "make", "web/node_modules/.package-lock.json")
    outer = tmp_path_factory.mktemp("project")
    (outer / "node_modules").symlink_to(MODULES)
    folder = outer / "app"
    folder.mkdir()
    for name in ("package.json", "app.js", "consumer.ts"):
        shutil.copy(HERE / name, folder)
    run(folder, npm, "install", "--install-links", "--offline", "--no-audit", ROOT / "web")
    return folder


@pytest.fixture(scope="module")
def origin(project):
    manual = (ROOT / "docs/browser.md").read_text()
    for number, example in enumerate(re.findall(r"```jsx\n(.*?)```", manual, re.DOTALL)):
        (project / f"example{number}.jsx").write_text(example)
    (project / "index.html").write_text(HTML)
    esbuild = MODULES / ".bin/esbuild"
    run(project, esbuild, "app.js", "--bundle", "--jsx=automatic", "--outfile=bundle.js")
    handler = partial(SimpleHTTPRequestHandler, directory=project)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.fixture
def config(documents, origin):
    return documents.config | {"cors_origins": [origin]}


@pytest.fixture
def render(tab, origin):
    tab.goto(origin)
    tab.urls.clear()
    return lambda name, **props: tab.evaluate("given => render(...given)", [name, props])


def test_the_installed_package_runs_in_node_and_has_types(project, serve, documents):
    script = """
        import { Pager } from "keysetd-client";
        const pager = new Pager(process.argv[1], { params: { page_size: 2 } });
        await pager.reload();
        await pager.loadMore();
        console.log(pager.state.rows.map((row) => row.id).join());
    """
    url = serve(documents.config).url + "/documents"
    printed = run(project, "node", "--input-type=module", "--eval", script, url)
    assert printed.strip() == ",".join(str(2**60 + n) for n in (1, 2, 3, 4))
    tsc = MODULES / ".bin/tsc"
    run(project, tsc, "--noEmit", "--strict", "--module", "nodenext", "consumer.ts")


def test_fifty_scrolled_pages_are_the_apis_own_walk(tab, render, serve, config):
    server = serve(config)
    render("Documents", url=f"{server.url}/documents")
    expect(tab.locator("li")).to_have_count(40)
    settle(tab)
    assert len(tab.urls) == 2, "one request a page, and only as far as the margin"

    shown = scroll_to(tab, "li", 1000)
    assert shown == [row["name"] for row in server.walk("/documents")][: len(shown)]
    assert 49 <= len(cursors(tab)) == len(set(cursors(tab))) <= 52


def test_a_short_list_fills_its_box_and_new_params_start_afresh(tab, render, serve, config):
    url = f"{serve(config).url}/documents"
    render("Polled", url=url, params={"page_size": 1, "name": "red 11"})
    wanted = [name for name in NAMES if name.startswith("red 11")]
    expect(tab.locator("li").nth(20)).to_have_text(wanted[20])  # Twice the box, and no scrolling.
    render("Polled", url=url, params={"page_size": 1, "name": "blue 120"})
    expect(tab.locator("li")).to_have_text(["blue 120", "blue 1200"])


def test_a_slow_answer_to_an_old_search_is_dropped(tab, render, serve, config):
    held = []
    tab.route("**/*name=red", lambda route: held.append(route))
    render("Polled", url=f"{serve(config).url}/documents")
    with tab.expect_request("**/*name=red"):
        tab.locator("input").press_sequentially("red")
    tab.locator("input").select_text()
    tab.keyboard.type("blue 120")
    expect(tab.locator("li")).to_have_text(["blue 120", "blue 1200"])
    with tab.expect_request_finished(lambda request: request.url.endswith("name=red")):
        held[0].continue_()
    settle(tab)
    assert tab.locator("li").all_text_contents() == ["blue 120", "blue 1200"]


def test_polling_leaves_ten_pages_whole_and_ends_on_unmount(tab, render, serve, config, documents):
    documents.execute("UPDATE document SET busy = TRUE WHERE name IN ('red 1', 'red 199')")
    render("Polled", url=f"{serve(config).url}/documents")
    scroll_to(tab, "li", 200)
    documents.execute("DELETE FROM document WHERE name = 'red 3'")
    documents.execute("INSERT INTO document (id, name, team) VALUES (1, 'new', 'a/b')")
    documents.execute("UPDATE document SET busy = FALSE WHERE name = 'red 199'")
    expect(tab.get_by_text("red 199", exact=True)).to_be_attached()
    wanted = ["new", "red 1…", "blue 2", *NAMES[3:]]
    assert tab.locator("li").all_text_contents()[:200] == wanted[:200]
    assert scroll_to(tab, "li", 261)[:261] == wanted[:261]

    render(None)
    expect(tab.locator("li")).to_have_count(0)
    tab.wait_for_timeout(300)
    asked = len(tab.urls)
    tab.wait_for_timeout(300)
    assert len(tab.urls) == asked


def test_a_server_restarted_with_a_new_cursor_key_is_survived(tab, render, serve, config):
    server = serve(config)
    render("Documents", url=f"{server.url}/documents")
    expect(tab.locator("li")).to_have_count(40)
    restart_with_new_key(serve, server, config)
    with tab.expect_response(lambda response: response.status == 400):
        assert scroll_to(tab, "li", 100)[:100] == NAMES[:100]


def test_load_more_calls_the_latest_callback_early_and_when_scrolled_sideways(tab, render):
    for label in ("old", "new"):
        render("Counted", label=label)
        expect(tab.get_by_text(label)).to_be_attached()
    tab.add_style_tag(content="#app { overflow: visible; min-width: 0 }")
    tab.evaluate("scroller.scrollTo(4000, 4400)")
    assert tab.wait_for_function("window.calls").json_value() == ["new"]


def test_the_tanstack_recipe_outlives_a_token_and_a_cursor_key(
    tab, render, serve, config, documents
):
    config |= documents.login
    server = serve(config)
    tab.evaluate(
        """([url, token, next]) => {
            window.session = { user: "ann", token, refreshes: 0 };
            session.refresh = async () => { session.token = next; session.refreshes++ };
            render("QueriedDocuments", { url, session });
        }""",
        [f"{server.url}/documents", mint("ann"), mint("ann", jti="second")],
    )
    scroll_to(tab, "li", 60)
    tab.evaluate("token => { session.token = token }", mint("ann", exp=int(time.time()) - 3600))
    assert scroll_to(tab, "li", 140)[:140] == NAMES[:140]
    assert tab.evaluate("session.refreshes") == 1
    assert sum("cursor=" not in url for url in tab.urls) == 1

    restart_with_new_key(serve, server, config)
    with tab.expect_response(lambda response: response.status == 400):
        assert scroll_to(tab, "li", 240)[:240] == NAMES[:240]
