"""How the page at / logs in: by a token, a cookie, a header, a proxy or as a user of the demo."""

import time

from playwright.sync_api import expect

from support.browser import (
    FILES,
    FIRST_CELLS,
    NAMES,
    SECOND_CELLS,
    also_in,
    in_one_worker,
    run_command,
    scroll_to,
    scroll_top,
    settle,
)
from support.keysetd import JWT_SECRET, Keysetd, mint

pytestmark = in_one_worker

OWN_ROW = {"where": "note = :sub", "count": True}


def try_again(tab):
    tab.get_by_role("button", name="Try again").click()


def test_a_pasted_token_is_used_and_a_renewed_one_keeps_the_place(
    tab, visit, serve_page, documents
):
    visit(serve_page(documents.login, count=True))
    expect(tab.locator(".notice")).to_contain_text("no token")
    tab.get_by_label("Token").fill(f"“{mint('ann')}”")
    try_again(tab)
    expect(tab.get_by_role("alert")).to_contain_text("cannot have the character “")

    tab.get_by_label("Token").fill(f"Bearer {mint('ann')} ")
    try_again(tab)
    shown = scroll_to(tab, FIRST_CELLS, 100)
    expect(tab.get_by_role("alert")).to_have_count(0)
    expect(tab.locator("#total")).to_have_text("1,200")

    tab.get_by_label("Token").fill(mint("ann", exp=int(time.time()) - 3600))
    tab.keyboard.press("Enter")
    scroll_to(tab, ".notice", 1)
    expect(tab.locator(".notice")).to_contain_text("expired")
    top, loaded = scroll_top(tab), tab.locator(FIRST_CELLS).count()
    tab.urls.clear()
    tab.get_by_label("Token").fill(mint("ann", jti="renewed"))
    tab.keyboard.press("Enter")
    expect(tab.locator(FIRST_CELLS).nth(loaded)).to_be_attached()
    assert scroll_top(tab) == top and all("cursor=" in url for url in tab.urls)
    assert tab.locator(FIRST_CELLS).all_text_contents()[:100] == shown[:100]

    tab.get_by_label("Token").fill(mint("bob"))
    tab.keyboard.press("Enter")
    expect(tab.locator(FIRST_CELLS).nth(loaded)).not_to_be_attached()
    assert scroll_top(tab) == 0


def test_a_login_header_gets_an_input_and_a_command(tab, visit, serve_page, documents):
    user = "zoë o'neil $HOME 张"
    documents.execute("UPDATE document SET note = ? WHERE name = 'red 7'", [user])
    visit(serve_page({"auth": {"header": "X-User"}}, **OWN_ROW))
    expect(tab.locator(".notice")).to_contain_text("must name a user")
    tab.get_by_label("X-User").fill(user)
    tab.keyboard.press("Enter")
    expect(tab.locator(SECOND_CELLS)).to_have_text(["red 7"])
    assert [row["name"] for row in run_command(tab)["data"]] == ["red 7"]


def test_a_login_cookie_is_used_and_is_in_the_command(tab, visit, serve_page, documents):
    documents.execute("UPDATE document SET note = 'ann' WHERE name = 'red 7'")
    server = serve_page({"auth": {"jwt": {"secret": JWT_SECRET, "cookie": "session"}}}, **OWN_ROW)
    tab.context.add_cookies([{"name": "session", "value": mint("ann"), "url": server.url}])
    visit(server)
    expect(tab.locator(SECOND_CELLS)).to_have_text(["red 7"])
    assert [row["name"] for row in run_command(tab, TOKEN=mint("ann"))["data"]] == ["red 7"]


@also_in("proxy")
def test_the_page_asks_for_no_login_that_it_does_not_need(tab, visit, serve_page, setup):
    visit(serve_page(), ".sort=newest")
    shown = scroll_to(tab, SECOND_CELLS, 60)
    expect(tab.locator("#login")).to_be_hidden()
    assert {row["name"] for row in run_command(tab)["data"]} & set(shown)
    if setup != "proxy":
        return

    tab.context.clear_cookies()
    scroll_to(tab, ".notice", 1)
    expect(tab.locator(".notice")).to_contain_text("Your login has ended")
    with tab.expect_response("**/openapi.json"):
        tab.get_by_role("button", name="Log in").click()
    expect(tab.locator(SECOND_CELLS).first).to_have_text("blue 1200")


def test_the_page_goes_on_after_the_demo_restarts(tab, visit, tmp_path):
    def start(port):
        return Keysetd(command=("demo", "--listen", f"127.0.0.1:{port}"), env={"TMPDIR": tmp_path})

    with start(0) as first:
        visit(first, f"{FILES}&as=bob&.file_status=2")
        scroll_to(tab, NAMES, 60)
        settle(tab)
    scroll_to(tab, ".notice", 1)
    shown = tab.locator(NAMES).all_text_contents()
    with start(first.port):
        try_again(tab)
        expect(tab.locator(NAMES).nth(len(shown))).to_be_attached()
        assert tab.locator(NAMES).all_text_contents()[: len(shown)] == shown
        assert scroll_top(tab) > 1000
        assert run_command(tab)["data"]
