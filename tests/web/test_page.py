"""The page at /, in Chromium."""

import json
import re
import sqlite3
from contextlib import closing
from itertools import islice

import pytest
from playwright.sync_api import expect

from support.browser import cursors, in_one_worker, restart_with_new_key, run, scroll_to, settle
from support.keysetd import bearer, mint
from support.programs import ROOT

pytestmark = in_one_worker

FILES = "/space/1/children"
ON_FILES = "#list=/space/{space_id}/children"
NAMES = "td:first-child :is(a, .clipped)"
FIRST_CELLS = "td:first-child"
MARKUP = "<img src=x onerror=alert(1)>"


def names(server, path, pages, headers=None, **query):
    walk = islice(server.pages(path, headers, **{"page_size": 20} | query), pages)
    return [row.get("file_name") or row["name"] for page in walk for row in page["data"]]


def expect_names(tab, wanted):
    expect(tab.locator(NAMES).first).to_have_text(wanted[0])
    assert scroll_to(tab, NAMES, len(wanted))[: len(wanted)] == wanted


def run_command(tab, prefix=""):
    command = prefix + tab.locator("#curl").text_content()
    return json.loads(run(ROOT, "sh", "-c", f"{command} --silent"))


def test_fifty_scrolled_pages_are_the_apis_own_walk(tab, demo):
    tab.goto(f"{demo.url}/{ON_FILES}&.order_field=file_size&.file_status=2")
    shown = scroll_to(tab, NAMES, 1000)
    wanted = names(demo, FILES, len(shown) // 20, order_field="file_size", file_status=2)
    assert shown == wanted
    assert 49 <= len(cursors(tab)) == len(set(cursors(tab))) <= 52
    assert tab.evaluate("scrollY") == 0
    assert all(url.startswith(demo.url + "/") for url in tab.urls)


def test_an_upload_finishes_and_polling_leaves_ten_pages_whole(tab, demo):
    tab.goto(f"{demo.url}/{ON_FILES}")
    scroll_to(tab, NAMES, 200)
    name = tab.locator("tr:has(.busy) .clipped").first.text_content()
    tab.get_by_role("link", name="Billing").evaluate("link => link.focus({preventScroll: true})")
    expect(tab.get_by_role("row").filter(has_text=name)).to_contain_text("Ready")

    shown = tab.locator(NAMES).all_text_contents()
    assert len(shown) >= 200 and shown == names(demo, FILES, len(shown) // 20)
    expect(tab.get_by_role("link", name="Billing")).to_be_focused()
    expect(tab.locator("#pages label")).to_have_count(len(shown) // 20)
    expect_names(tab, names(demo, FILES, 13))


def test_a_slow_answer_to_an_old_search_is_dropped(tab, demo):
    held = []
    tab.route("**/knowledge?name=Legal*", lambda route: held.append(route))
    tab.goto(f"{demo.url}/#list=/knowledge")
    expect_names(tab, names(demo, "/knowledge", 1))
    with tab.expect_request("**/knowledge?name=Legal*"):
        tab.keyboard.type("/Legal")
    expect(tab.get_by_role("img", name="Loading")).to_be_visible()

    wanted = names(demo, "/knowledge", 1, name="Travel")
    tab.get_by_label("Search").fill("Travel")
    expect_names(tab, wanted)
    held[0].fulfill(body=demo.get("/knowledge", name="Legal").body)
    settle(tab)
    assert tab.locator(NAMES).all_text_contents()[:20] == wanted


def test_names_stay_text(tab, demo):
    with closing(sqlite3.connect(demo.database)) as database, database:
        database.execute(
            "UPDATE knowledgefile SET file_name = ? WHERE id = 99 OR file_level_path = '/19/59/99'",
            [MARKUP],
        )
    tab.goto(f"{demo.url}/{ON_FILES}&as=admin&in=59-2025")
    tab.get_by_role("link", name=MARKUP).click()
    expect(tab.locator("#title")).to_contain_text(MARKUP)
    expect(tab.locator(".clipped").first).to_have_text(MARKUP)
    assert tab.locator("main img").count() == 0


def test_the_keyboard_opens_folders_scrolls_and_switches_users(tab, demo):
    tab.goto(f"{demo.url}/{ON_FILES}")
    expect_names(tab, names(demo, FILES, 1))
    tab.get_by_label("Page size").focus()
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#title")).to_contain_text("Billing")
    expect_names(tab, names(demo, FILES, 1, parent_id=1))
    expect(tab.locator("#scroller")).to_be_focused()

    tab.go_back()
    expect(tab.get_by_role("link", name="Billing")).to_be_visible()
    expect(tab.locator(NAMES)).to_have_count(40)
    tab.keyboard.press("End")
    expect(tab.locator(NAMES).nth(59)).to_be_attached()

    tab.get_by_role("radio", name="admin").press("ArrowRight")
    expect(tab.locator("#title")).to_contain_text("bob sees")
    bob = bearer(demo.get("/web/users.json").json[2]["token"])
    expect_names(tab, names(demo, FILES, 2, bob))


def test_each_page_has_its_cost_and_a_command_that_fetches_it(tab, demo):
    with tab.expect_response("**/workflow/list?*cursor=*") as second:
        tab.goto(f"{demo.url}/#list=/workflow/list&as=bob")
        shown = scroll_to(tab, NAMES, 60)
    tab.get_by_role("radio", name=re.compile(r"^2\b")).check()
    time, read, count = tab.locator("#figures dd").all_text_contents()
    headers = second.value.headers
    measured = float(headers["server-timing"].removeprefix("total;dur="))
    assert float(time.removesuffix(" ms")) == pytest.approx(measured, rel=0.02, abs=0.01)
    assert (read.replace(",", ""), count) == (headers["x-rows-read"], "20")
    assert [row["name"] for row in run_command(tab)["data"]] == shown[20:40]


def test_empty_and_failed_lists_say_so_on_a_narrow_screen(tab, demo):
    tab.set_viewport_size({"width": 340, "height": 640})
    tab.goto(f"{demo.url}/#list=/knowledge&.name=nothing+is+called+this")
    expect(tab.locator(".notice")).to_contain_text("No rows")
    tab.goto(f"{demo.url}/{ON_FILES}&.space_id=9&in=7-Elsewhere")
    expect(tab.locator(".notice")).to_contain_text("Knowledge Space does not exist")
    tab.get_by_label("Space").fill("1")
    expect_names(tab, names(demo, FILES, 3))
    assert tab.evaluate("document.documentElement.scrollWidth") == 340


def test_an_outage_keeps_the_rows_and_a_new_cursor_key_is_survived(tab, serve, documents):
    config = documents.config | {"page": True}
    server = serve(config)
    wanted = [str(row["id"]) for row in server.walk("/documents", page_size=1000)]
    tab.goto(server.url)
    scroll_to(tab, FIRST_CELLS, 100)
    settle(tab)

    server.stop()
    scroll_to(tab, ".notice", 1)
    expect(tab.locator(".notice")).to_contain_text("cannot be reached")
    asked = len(tab.urls)
    settle(tab)
    assert len(tab.urls) == asked and tab.locator(FIRST_CELLS).count() >= 100

    restart_with_new_key(serve, server, config)
    with tab.expect_response(lambda response: response.status == 400):
        tab.get_by_role("button", name="Try again").click()
    assert scroll_to(tab, FIRST_CELLS, 200)[:200] == wanted[:200]


def test_declared_lists_get_controls_and_take_a_token(tab, serve, documents):
    documents.execute("UPDATE document SET name = ? WHERE name = 'red 1'", [MARKUP])
    server = serve(documents.config | documents.login | {"page": True})
    tab.goto(server.url)
    expect(tab.locator(".notice")).to_contain_text("token")
    token = mint("ann")
    tab.get_by_label("Token").fill(token)
    tab.keyboard.press("Enter")
    expect(tab.locator("td:nth-child(2)").first).to_have_text(MARKUP)

    tab.get_by_label("Sort").select_option("newest")
    tab.get_by_label("Name").fill("red 119")
    wanted = [f"red {n}" for n in (1199, 1197, 1195, 1193, 1191, 119)]
    expect(tab.locator("td:nth-child(2)")).to_have_text(wanted)
    assert [row["name"] for row in run_command(tab, f"TOKEN={token}; ")["data"]] == wanted
    assert token not in tab.content() + tab.url

    tab.get_by_role("link", name="Flags").click()
    expect(tab.locator(".notice")).to_contain_text("Fill in: Team")
    tab.get_by_label("Team").fill("a/b")
    assert set(scroll_to(tab, FIRST_CELLS, 60)) == {"false"}


def test_a_declared_row_that_moves_down_is_shown_once(tab, serve, documents):
    documents.config["lists"][0]["sorts"] = {"name": ["name asc"]}
    server = serve(documents.config | {"page": True})
    tab.goto(server.url)
    first = scroll_to(tab, FIRST_CELLS, 20)[0]
    documents.execute("UPDATE document SET name = 'blue 1150!' WHERE id = ?", [int(first)])
    shown = scroll_to(tab, FIRST_CELLS, 140)
    assert len(set(shown)) == len(shown)
    expect(tab.locator("td:nth-child(2)").first).to_have_text("blue 1150!")


def test_the_page_works_under_a_path_prefix(tab, serve, documents):
    server = serve(documents.config | {"page": True})
    tab.route(
        "**/prefix/**", lambda route: route.continue_(url=route.request.url.replace("/prefix", ""))
    )
    tab.goto(f"{server.url}/prefix/")
    scroll_to(tab, FIRST_CELLS, 60)
    assert all(url.startswith(f"{server.url}/prefix/") for url in tab.urls)
    expect(tab.locator("#curl")).to_contain_text("/prefix/documents?")
