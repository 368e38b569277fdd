"""Steps that the tests of the browser client and of the page share."""

import json
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import Page

from support.keysetd import TIMEOUT_SECONDS, Keysetd, environment
from support.programs import ROOT

# One worker runs them all, and so generates the demo's data once.
in_one_worker = pytest.mark.xdist_group("web")

FILES = "list=/space/{space_id}/children"
NAMES = "td:first-child :is(a, .clipped)"
FIRST_CELLS = "td:first-child"
SECOND_CELLS = "td:nth-child(2)"
MARKUP = "<img src=x onerror=alert(1)>"

_SCROLL = """([rows, count]) => {
    if (document.querySelectorAll(rows).length >= count) return true;
    document.querySelector("#scroller")?.scrollBy(0, 1e9);
}"""


def also_in(*setups: str):
    """Decorate a test to run it in these set-ups too, which tests/web/conftest.py describes."""

    def decorate(test):
        test.setups = setups
        return test

    return decorate


def run(folder: Path, *command, **env) -> str:
    """What a program prints, on either stream. It must succeed."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(
        command, cwd=folder, env=environment(env), timeout=TIMEOUT_SECONDS, **streams
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def run_command(tab: Page, element: str = "#curl", **variables):
    """Run the curl command that the page shows, and return its JSON."""
    command = tab.locator(element).text_content()
    proxy = [c for c in tab.context.cookies() if c["name"] == "_oauth2_proxy"]
    cookies = "; ".join(f"{c['name']}={c['value']}" for c in proxy)
    # A proxy that names no user to keysetd is one that the page cannot know of.
    extra = '-b "$COOKIES"' if proxy and "$COOKIES" not in command else ""
    script = f"{command} --silent {extra}"
    return json.loads(run(ROOT, "sh", "-c", script, COOKIES=cookies, **variables))


def scroll_top(tab: Page) -> int:
    return round(tab.locator("#scroller").evaluate("scroller => scroller.scrollTop"))


def scroll_to(tab: Page, rows: str, count: int) -> list[str]:
    """Scroll #scroller until `count` elements match `rows`, and return the text of all that do."""
    tab.wait_for_function(_SCROLL, arg=[rows, count])
    return tab.locator(rows).all_text_contents()


def settle(tab: Page) -> None:
    """Wait for frames enough that an observer which is going to fire has fired."""
    tab.evaluate(
        "async () => { for (let i = 0; i < 5; i++) await new Promise(requestAnimationFrame) }"
    )


def cursors(tab: Page) -> list[str]:
    """Those that the tab has asked for."""
    return [c for url in tab.urls for c in parse_qs(urlsplit(url).query).get("cursor", [])]


def restart_with_new_key(serve, server: Keysetd, config: dict) -> Keysetd:
    server.stop()
    key = "the key that the second server seals with"
    return serve(config | {"listen": f"127.0.0.1:{server.port}", "cursor_keys": [key]})
