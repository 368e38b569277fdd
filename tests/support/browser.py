"""Steps that the tests of the browser client and of the page share."""

import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import Page

from support.keysetd import TIMEOUT_SECONDS, Keysetd, environment

# One worker runs them all, and so generates the demo's data once.
in_one_worker = pytest.mark.xdist_group("web")

_SCROLL = """([rows, count]) => {
    if (document.querySelectorAll(rows).length >= count) return true;
    document.querySelector("#scroller")?.scrollBy(0, 1e9);
}"""


def run(folder: Path, *command, **env) -> str:
    """What a program prints, on either stream. It must succeed."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(
        command, cwd=folder, env=environment(env), timeout=TIMEOUT_SECONDS, **streams
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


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
