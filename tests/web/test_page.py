"""The page at /: its rows, its keyboard, its history and its messages."""

import re
import sqlite3
from contextlib import closing
from itertools import islice

import pytest
from playwright.sync_api import expect

from support.browser import (
    FILES,
    FIRST_CELLS,
    MARKUP,
    NAMES,
    SECOND_CELLS,
    cursors,
    in_one_worker,
    restart_with_new_key,
    run_command,
    scroll_to,
    scroll_top,
    settle,
)
from support.keysetd import bearer, mint
from support.programs import wait_for

pytestmark = in_one_worker

CHILDREN = "/space/1/children"


def names(server, path, pages, headers=None, **query):
    walk = islice(server.pages(path, headers, **{"page_size": 20} | query), pages)
    return [row.get("file_name") or row["name"] for page in walk for row in page["data"]]


def expect_names(tab, wanted):
    expect(tab.locator(NAMES).first).to_have_text(wanted[0])
    assert scroll_to(tab, NAMES, len(wanted))[: len(wanted)] == wanted


def test_fifty_scrolled_pages_are_the_apis_own_walk(tab, visit, demo):
    origin = visit(demo, f"{FILES}&.order_field=file_size&.file_status=2")
    shown = scroll_to(tab, NAMES, 1000)
    wanted = names(demo, CHILDREN, len(shown) // 20, order_field="file_size", file_status=2)
    assert shown == wanted
    assert 49 <= len(cursors(tab)) == len(set(cursors(tab))) <= 52
    assert tab.evaluate("scrollY") == 0
    assert all(url.startswith(origin + "/") for url in tab.urls)


def test_an_upload_finishes_and_polling_leaves_ten_pages_whole(tab, visit, demo):
    visit(demo, FILES)
    scroll_to(tab, NAMES, 200)
    name = tab.locator("tr:has(.busy) .clipped").first.text_content()
    tab.get_by_role("link", name="Billing").evaluate("link => link.focus({preventScroll: true})")
    expect(tab.get_by_role("row").filter(has_text=name)).to_contain_text("Ready")

    loaded = tab.locator(NAMES).count()
    assert loaded >= 200
    assert tab.locator(NAMES).all_text_contents() == names(demo, CHILDREN, loaded // 20)
    expect(tab.get_by_role("link", name="Billing")).to_be_focused()
    expect(tab.locator("#pages label")).to_have_count(loaded // 20)
    assert scroll_to(tab, NAMES, 260)[:260] == names(demo, CHILDREN, 13)


def test_a_slow_answer_to_an_old_search_is_dropped(tab, visit, demo):
    held = []
    tab.route("**/knowledge?name=Legal*", lambda route: held.append(route))
    visit(demo, "list=/knowledge")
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


def test_names_stay_text(tab, visit, demo):
    with closing(sqlite3.connect(demo.database)) as database, database:
        database.execute(
            "UPDATE knowledgefile SET file_name = ? WHERE id = 99 OR file_level_path = '/19/59/99'",
            [MARKUP],
        )
    visit(demo, f"{FILES}&as=admin&in=59-2025")
    tab.get_by_role("link", name=MARKUP).click()
    expect(tab.locator("#title")).to_contain_text(MARKUP)
    expect(tab.locator(".clipped").first).to_have_text(MARKUP)
    assert tab.locator("main img").count() == 0


def test_the_keyboard_opens_folders_scrolls_and_switches_users(tab, visit, demo):
    visit(demo, FILES)
    expect_names(tab, names(demo, CHILDREN, 1))
    tab.get_by_label("Page size").focus()
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#title")).to_contain_text("Billing")
    expect_names(tab, names(demo, CHILDREN, 1, parent_id=1))
    expect(tab.locator("#scroller")).to_be_focused()

    tab.go_back()
    expect(tab.get_by_role("link", name="Billing")).to_be_visible()
    expect(tab.locator(NAMES)).to_have_count(40)
    tab.keyboard.press("End")
    expect(tab.locator(NAMES).nth(59)).to_be_attached()

    tab.get_by_role("radio", name="admin").press("ArrowRight")
    expect(tab.locator("#caption")).to_contain_text("bob sees")
    bob = bearer(demo.get("/web/users.json").json[2]["token"])
    expect_names(tab, names(demo, CHILDREN, 2, bob))


def test_each_page_has_its_cost_and_a_command_that_fetches_it(tab, visit, demo):
    with tab.expect_response("**/workflow/list?*cursor=*") as second:
        visit(demo, "list=/workflow/list&as=bob")
        shown = scroll_to(tab, NAMES, 60)
    tab.get_by_role("radio", name=re.compile(r"^2\b")).check()
    time, read, count = tab.locator("#figures dd").all_text_contents()
    headers = second.value.headers
    measured = float(headers["server-timing"].removeprefix("total;dur="))
    assert float(time.removesuffix(" ms")) == pytest.approx(measured, rel=0.02, abs=0.01)
    assert (read.replace(",", ""), count) == (headers["x-rows-read"], "20")
    assert [row["name"] for row in run_command(tab)["data"]] == shown[20:40]


def test_empty_and_failed_lists_say_so_on_a_narrow_screen(tab, visit, demo):
    tab.set_viewport_size({"width": 340, "height": 640})
    visit(demo, "list=/knowledge&.name=nothing+is+called+this")
    expect(tab.locator(".notice")).to_contain_text("No rows")
    visit(demo, f"{FILES}&.space_id=9&in=7-Elsewhere")
    expect(tab.locator(".notice")).to_contain_text("Knowledge Space does not exist")
    tab.get_by_label("Space").fill("1")
    expect_names(tab, names(demo, CHILDREN, 3))
    assert tab.evaluate("document.documentElement.scrollWidth") <= 340

    tab.get_by_label("Sort").select_option("file_size")
    tab.get_by_label("Kind").select_option("1")
    tab.get_by_label("Order").select_option("desc")
    expect(tab.locator("td.size").first).to_contain_text("B")
    expect(tab.locator("td.size").first).to_be_in_viewport(ratio=1)


def test_an_outage_keeps_the_rows_and_a_new_cursor_key_is_survived(tab, visit, serve, documents):
    config = documents.config | {"page": True}
    server = serve(config)
    wanted = [str(row["id"]) for row in server.walk("/documents", documents.headers, page_size=999)]
    visit(server)
    scroll_to(tab, FIRST_CELLS, 100)
    settle(tab)

    server.stop()
    scroll_to(tab, ".notice", 1)
    expect(tab.locator(".notice")).to_contain_text(re.compile("cannot be reached|status 502"))
    asked, loaded = len(tab.urls), tab.locator(FIRST_CELLS).count()
    settle(tab)
    assert len(tab.urls) == asked and loaded >= 100

    restart_with_new_key(serve, server, config)
    tab.get_by_role("button", name="Try again").scroll_into_view_if_needed()
    top = scroll_top(tab)
    with tab.expect_response(lambda response: response.status == 400):
        tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(FIRST_CELLS).nth(loaded)).to_be_attached()
    assert scroll_top(tab) == top
    assert scroll_to(tab, FIRST_CELLS, 200)[:200] == wanted[:200]


def test_declared_lists_get_controls_and_take_a_token(tab, visit, serve, documents):
    documents.execute("UPDATE document SET name = ? WHERE name = 'red 1'", [MARKUP])
    server = serve(documents.config | documents.login | {"page": True})
    visit(server)
    expect(tab.locator(".notice")).to_contain_text("token")
    token = mint("ann")
    tab.get_by_label("Token").fill(token)
    tab.keyboard.press("Enter")
    expect(tab.locator(SECOND_CELLS).first).to_have_text(MARKUP)

    tab.get_by_label("Sort").select_option("newest")
    tab.get_by_label("Name").fill("red 119")
    wanted = [f"red {n}" for n in (1199, 1197, 1195, 1193, 1191, 119)]
    expect(tab.locator(SECOND_CELLS)).to_have_text(wanted)
    assert [row["name"] for row in run_command(tab, TOKEN=token)["data"]] == wanted
    assert token not in tab.content() + tab.url

    tab.get_by_role("link", name="Flags").click()
    expect(tab.locator(".notice")).to_contain_text("Fill in: Team")
    tab.get_by_label("Team").fill("a/b")
    assert set(scroll_to(tab, FIRST_CELLS, 60)) == {"false"}


def test_a_declared_row_that_moves_down_is_shown_once(tab, visit, serve, documents):
    documents.config["lists"][0]["sorts"] = {"name": ["name asc"]}
    server = serve(documents.config | {"page": True})
    visit(server)
    first = scroll_to(tab, FIRST_CELLS, 20)[0]
    documents.execute("UPDATE document SET name = 'blue 1150!' WHERE id = ?", [int(first)])
    shown = scroll_to(tab, FIRST_CELLS, 140)
    assert len(set(shown)) == len(shown)
    expect(tab.locator(SECOND_CELLS).first).to_have_text("blue 1150!")


def test_the_page_works_under_a_path_prefix(tab, visit, serve, documents):
    server = serve(documents.config | {"page": True})

    def forward(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace("/prefix", "")))

    tab.route("**/prefix/**", forward)
    origin = visit(server, path="/prefix/")
    scroll_to(tab, FIRST_CELLS, 60)
    assert all(url.startswith(f"{origin}/prefix/") for url in tab.urls)
    expect(tab.locator("#curl")).to_contain_text("/prefix/documents?")
    tab.unroute_all(behavior="ignoreErrors")


def test_a_file_that_leaves_a_filter_leaves_the_screen(tab, visit, demo):
    tab.clock.install()
    with closing(sqlite3.connect(demo.database, isolation_level=None)) as database:
        [(file, status)] = database.execute(
            "SELECT id, status FROM knowledgefile WHERE file_name = ?",
            names(demo, CHILDREN, 1, file_type=1, file_status=2, order_field="file_size")[:1],
        )
        change = f"UPDATE knowledgefile SET status = ? WHERE id = {file}"
        database.execute(change, [4])
        try:
            wanted = names(demo, CHILDREN, 1, file_type=1, file_status=4)
            visit(demo, f"{FILES}&.file_type=1&.file_status=4")
            expect(tab.locator(NAMES)).to_have_text(wanted)
        finally:
            database.execute(change, [status])
    tab.clock.fast_forward(5000)
    expect(tab.locator(NAMES)).to_have_count(len(wanted) - 1)


def test_tab_from_far_down_leaves_the_list_where_it_is(tab, visit, demo):
    visit(demo, FILES)
    scroll_to(tab, NAMES, 200)
    tab.locator("#scroller").focus()
    settle(tab)
    top = scroll_top(tab)
    for key, place in [("Tab", "tr"), ("Tab", "aside *"), ("Shift+Tab", "tr"), ("ArrowDown", "tr")]:
        tab.keyboard.press(key)
        expect(tab.locator(f"{place}:focus")).to_be_in_viewport()
        assert scroll_top(tab) == top > 4000

    name = tab.locator("tr:focus .clipped").text_content()
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog", name=name)).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.locator("tr:focus")).to_contain_text(name)
    assert scroll_top(tab) == top


def test_back_returns_to_the_previous_view_and_its_position(tab, visit, demo):
    visit(demo, FILES)
    shown = scroll_to(tab, NAMES, 100)[:100]
    settle(tab)
    top = scroll_top(tab)
    for leave in (
        lambda: tab.get_by_label("Sort").select_option("file_name"),
        lambda: tab.get_by_role("link", name="Billing").dispatch_event("click"),
    ):
        leave()
        wait_for(lambda: scroll_top(tab) == 0, "the next view")
        tab.go_back()
        wait_for(lambda: scroll_top(tab) == top, "the old position")
        expect(tab.get_by_label("Sort")).to_have_value("file_type")
        assert top > 1000 and tab.locator(NAMES).all_text_contents()[:100] == shown


def test_back_undoes_a_typed_text_whole(tab, visit, serve_page):
    visit(serve_page(), ".sort=newest")
    for text, first in [("r", "red 1199"), ("red 9", "red 999"), ("red 98", "red 989")]:
        tab.get_by_label("Name").fill(text)
        expect(tab.locator(SECOND_CELLS).first).to_have_text(first)
    tab.go_back()
    expect(tab.locator(SECOND_CELLS).first).to_have_text("blue 1200")
    expect(tab.get_by_label("Name")).to_have_value("")


def test_controls_follow_the_list_and_a_value_may_hold_a_comma(tab, visit, serve_page):
    filters = {"city": {"where": "city IN (:city)", "required": True}, "size": "size IN (:size)"}
    visit(serve_page(filters=filters, page_size=5, max_page_size=10))
    expect(tab.locator(".notice")).to_contain_text("Fill in: City")
    expect(tab.get_by_label("Page size")).to_have_value("5")
    expect(tab.get_by_label("Page size").locator("option")).to_have_text(["5", "10"])

    tab.get_by_label("Size", exact=True).fill("1, 2, 3, 4,8")
    tab.get_by_label("City").fill("Portland, OR")
    expect(tab.locator(SECOND_CELLS)).to_have_text(["blue 4", "blue 8"])
    tab.keyboard.press("Enter")
    tab.keyboard.type("Lima")
    expect(tab.locator(SECOND_CELLS)).to_have_text(["blue 2", "blue 4", "blue 8"])
    tab.reload()
    tab.get_by_role("button", name="Remove Portland, OR").click()
    expect(tab.locator(SECOND_CELLS)).to_have_text(["blue 2"])
    expect(tab.locator("#curl")).to_contain_text("page_size=5")


def test_a_view_without_rows_names_the_cause(tab, visit, serve_page, documents):
    documents.execute("DELETE FROM document WHERE team = 'a/b'")
    server = serve_page()
    for fragment, cause in [
        (".sort=newest", "you have no permission"),
        (".name=red", "matches these filters"),
        ("list=/elsewhere", "There is no list at /elsewhere"),
        (".sort=size", 'There is no sort "size"'),
    ]:
        visit(server, fragment)
        expect(tab.locator(".notice")).to_contain_text(cause)
    expect(tab.get_by_label("Sort")).to_have_value("size")
