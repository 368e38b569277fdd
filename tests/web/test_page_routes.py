"""The count, the facets, the detail of a row and the export, on the page at /."""

import re
from contextlib import suppress

from playwright.sync_api import expect

from support.browser import (
    MARKUP,
    SECOND_CELLS,
    also_in,
    in_one_worker,
    run_command,
    scroll_to,
    scroll_top,
    settle,
)
from support.keysetd import bearer, mint
from support.programs import wait_for

pytestmark = in_one_worker

FILTERS = {"name": {"contains": ["name"]}, "city": "city IN (:city)", "busy": "busy = :busy"}


def expect_export(tab, downloads, label: str, wanted: bytes):
    def is_saved():
        with suppress(FileNotFoundError):  # A browser renames a file once it has written it.
            return any(file.read_bytes() == wanted for file in set(downloads.iterdir()) - earlier)

    earlier = set(downloads.iterdir())
    tab.get_by_role("button", name=f"Export {label}").click()
    expect(tab.locator("#export-status")).to_contain_text(f"Exported documents.{label.lower()}")
    wait_for(is_saved, "the file")


@also_in("postgres")
def test_a_count_and_facets_follow_the_filters(tab, visit, serve_page, documents):
    documents.execute("UPDATE document SET city = ?, busy = TRUE WHERE name = 'red 1'", [MARKUP])
    visit(serve_page(filters=FILTERS, count={"by": ["city", "busy", "size"]}))
    cities = tab.get_by_role("group", name="By City")
    everywhere = ["Oslo 599", "Lima 300", "Portland, OR 299", f"{MARKUP} 1"]
    expect(tab.locator("#total")).to_have_text("1,200")
    expect(cities.get_by_role("button")).to_have_text(everywhere)
    expect(cities).to_contain_text("null 1")
    tab.get_by_role("button", name="1,195 more").click()
    expect(tab.get_by_role("group", name="By Size").locator("span.chip")).to_have_count(55)

    cities.get_by_role("button", name="Portland").click()
    expect(tab.locator("#total")).to_have_text("299")
    expect(cities.get_by_role("button")).to_have_text(everywhere)
    expect(cities.get_by_role("button", pressed=True)).to_be_focused()
    cities.get_by_role("button", name=MARKUP).click()
    expect(tab.locator("#total")).to_have_text("300")
    assert scroll_to(tab, SECOND_CELLS, 3)[:3] == ["red 1", "blue 4", "blue 8"]
    tab.get_by_role("button", name="true 1").click()
    expect(tab.locator(SECOND_CELLS)).to_have_text(["red 1"])
    expect(tab.get_by_role("combobox", name="Busy")).to_have_value("true")
    assert tab.locator("main img").count() == 0

    tab.go_back()
    expect(tab.locator("#total")).to_have_text("300")
    cities.get_by_role("button", name="Portland").click()
    expect(tab.locator("#total")).to_have_text("1")


def test_a_facet_offers_only_to_turn_a_switch_on(tab, visit, serve_page, documents):
    documents.execute("UPDATE document SET busy = TRUE WHERE name = 'red 1'")
    visit(serve_page(filters={"busy": "busy"}, count={"by": "busy"}))
    facet = tab.get_by_role("group", name="By Busy")
    expect(facet.locator("span.chip")).to_have_text(["false 1,199"])
    facet.get_by_role("button", name="true 1").click()
    expect(tab.locator(SECOND_CELLS)).to_have_text(["red 1"])


def test_a_count_that_stops_has_a_plus_and_other_lists_have_none(tab, visit, serve_page):
    server = serve_page(filters=FILTERS, count={"limit": 99, "by": ["busy"]}, export=True)
    visit(server)
    expect(tab.locator("#total")).to_have_text("99+")
    expect(tab.locator("#facets .chip:visible")).to_have_text(["false 99+"])
    tab.keyboard.type("/red 119")
    expect(tab.locator("#total")).to_have_text("6")

    visit(server, "list=/teams/{team}/flags&.team=a/b")
    expect(tab.locator("td").first).to_have_text("false")
    expect(tab.locator("#total, #facets")).to_have_text(["", ""])
    expect(tab.locator("#export")).to_be_hidden()


def test_refresh_drops_a_deleted_row_and_keeps_the_position(tab, visit, serve_page, documents):
    held = []
    tab.route("**/documents:count?*", lambda route: held.append(route), times=1)
    with tab.expect_request("**/documents:count?*"):
        visit(serve_page(filters=FILTERS, count={"by": ["city"]}))
    shown = scroll_to(tab, SECOND_CELLS, 100)
    expect(tab.locator("#facets")).to_contain_text("Counting")
    box = tab.locator("#scroller").bounding_box()
    held[0].continue_()
    expect(tab.locator("#total")).to_have_text("1,200")
    assert tab.locator("#scroller").bounding_box() == box

    top = scroll_top(tab)
    documents.execute("DELETE FROM document WHERE name = 'red 1'")
    tab.get_by_role("button", name="Refresh").click()
    expect(tab.locator("#total")).to_have_text("1,199")
    assert tab.locator(SECOND_CELLS).all_text_contents()[:99] == shown[1:100]
    assert scroll_top(tab) == top > 1000


def test_a_detail_is_fetched_afresh_and_shows_a_long_text_whole(tab, visit, serve_page, documents):
    long = f"{MARKUP} " + "and so on " * 80 + "to the end"
    documents.execute("UPDATE document SET note = ? WHERE name = 'red 1'", [long])
    filters = {"q": {"contains": ["name"], "required": True}}
    visit(serve_page(fields=["id", "name", "note"], filters=filters, item=True), ".q=red")
    cut = tab.get_by_role("cell", name="to the end")
    cut.hover()
    expect(cut).to_have_attribute("title", long)

    documents.execute("UPDATE document SET name = 'red, renamed' WHERE name = 'red 1'")
    cut.click()
    note = tab.get_by_role("dialog", name="red, renamed").locator("dd").last
    expect(note).to_have_text(long)
    expect(note).to_be_in_viewport(ratio=1)
    assert note.evaluate("dd => dd.scrollWidth <= dd.clientWidth")
    assert run_command(tab, "#detail-curl")["id"] == 2**60 + 1
    assert tab.locator("dialog img").count() == 0
    tab.get_by_role("button", name="Close").click()

    documents.execute("DELETE FROM document WHERE name = 'red 3'")
    tab.get_by_role("cell", name="red 3", exact=True).click()
    expect(tab.get_by_role("dialog")).to_contain_text("This row is gone")


@also_in("firefox", "proxy")
def test_an_export_has_the_login_and_is_saved_only_whole(
    tab, visit, serve_page, documents, downloads
):
    fields = ["id", "name", "note", {"size": "abs(size)"}]
    server = serve_page(documents.login, fields=fields, filters=FILTERS, export=True)
    visit(server, ".sort=newest&.city=Lima")
    tab.get_by_role("button", name="Export CSV").click()
    expect(tab.locator("#export-status")).to_contain_text("no token. Nothing was saved")

    tab.get_by_label("Token").fill(mint("ann"))
    tab.keyboard.press("Enter")
    for label in ("CSV", "NDJSON"):
        query = {"sort": "newest", "city": "Lima", "format": label.lower()}
        wanted = server.get("/documents:export", bearer(mint("ann")), **query).body
        assert b"blue 1198" in wanted
        expect_export(tab, downloads, label, wanted)

    # The database fails at the last row, whose size has no absolute value, after some megabytes.
    documents.execute("UPDATE document SET note = ?, city = 'Lima'", ["x" * 5000])
    documents.execute("UPDATE document SET size = ? WHERE name = 'blue 2'", [-(2**63)])
    # Without statistics, Postgres would evaluate every row for the first part.
    documents.execute("ANALYZE")
    saved = set(downloads.iterdir())
    tab.get_by_role("button", name="Export CSV").click()
    expect(tab.locator("#export-status")).to_contain_text(re.compile("broke.*Nothing was saved"))
    settle(tab)
    assert set(downloads.iterdir()) <= saved


def test_filters_too_long_for_a_url_go_by_post(tab, visit, serve_page, documents, downloads):
    server = serve_page(filters=FILTERS, count=True, export=True)
    visit(server, f".city=Lima&.city={'x' * 20_000}")
    assert scroll_to(tab, SECOND_CELLS, 60)[:60] == [f"blue {n}" for n in range(2, 240, 4)]
    expect(tab.locator("#total")).to_have_text("300")
    assert len(run_command(tab)["data"]) == 20
    wanted = server.get("/documents:export", documents.headers, city="Lima").body
    assert len(wanted.splitlines()) == 300
    expect_export(tab, downloads, "NDJSON", wanted)
