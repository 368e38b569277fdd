"""What operators and callers see while the tuples load."""

import os
import pty
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

from permission.driver import DOCUMENTS
from permission.installation import ANN, configuration
from support.keysetd import BINARY, environment, run
from support.openfga import Store
from support.programs import wait_for

REMEDIES = re.compile(r"openfga\.datastore.* ON tuple \(store, ulid\)")


@pytest.fixture
def settings(databases, openfga, proxy):
    """Read gives the store in ten pages, whose tuples were written at a steady rate."""
    store = openfga.store(DOCUMENTS)
    for first in range(0, 1000, 100):
        store.write(*(f"user:ann viewer doc:{n}" for n in range(first, first + 100)))
    with databases.fresh("sqlite") as database:
        yield configuration(database, range(5), store.settings | {"url": proxy.url})


def slow_down(proxy, seconds: float):
    proxy.fault = lambda kind: time.sleep(seconds) if kind == "read" else None


def test_readiness_and_requests_wait_for_the_index_and_leave_openfga_alone(serve, settings, proxy):
    proceed = threading.Event()
    proxy.fault = lambda kind: proceed.wait() and None if kind == "read" else None
    server = serve(settings | {"timeout": "60s"})
    wait_for(lambda: proxy.calls["read"], "the load to begin")
    calls = proxy.calls.total()
    with ThreadPoolExecutor() as pool:
        page = pool.submit(server.get, "/docs", ANN)
        for _ in range(10):
            assert server.get("/readyz").status == 503
        assert not page.done() and proxy.calls.total() == calls
        proceed.set()
        assert len(page.result().page["data"]) == 5
    assert server.get("/readyz").status == 200
    assert proxy.calls["batch-check"] == 0


def test_a_short_load_is_waited_for_although_it_looks_long_at_first(serve, settings, proxy):
    """The last tuple is far newer than the rest, so their times suggest that little is done."""
    time.sleep(3)
    store = Store(proxy.upstream, settings["openfga"]["store"])
    store.write("user:bob viewer doc:1")
    slow_down(proxy, 0.05)
    server = serve(settings)
    assert len(server.get("/docs", ANN).page["data"]) == 5


def test_a_slow_load_logs_its_progress_and_both_remedies(serve, settings, proxy):
    slow_down(proxy, 0.4)
    server = serve(settings | {"timeout": "0.2s"})
    wait_for(lambda: proxy.calls["read"] > 2, "the load to be under way")
    assert server.get("/docs", ANN).json["code"] == "permissions_unavailable"
    wait_for(lambda: "the index holds 1000 tuples" in server.output, "the load to end")
    assert re.search(r"loading the permissions: \d00 tuples, \d+%, about \d+ s left", server.output)
    assert len(REMEDIES.findall(server.output)) == 1


def test_check_names_both_remedies_without_waiting_for_the_load(settings, proxy):
    slow_down(proxy, 0.2)
    assert REMEDIES.search(run("check", config=settings).stdout)
    assert proxy.calls["read"] < 10


def test_check_names_both_remedies_when_read_times_out(settings, proxy):
    slow_down(proxy, 2)
    settings["openfga"]["timeout"] = "1s"
    assert REMEDIES.search(run("check", config=settings, status=2).stderr)


def test_check_draws_a_progress_bar_on_a_terminal_only(settings, proxy, tmp_path):
    slow_down(proxy, 0.15)
    assert "\r" not in run("check", config=settings).stderr
    file = tmp_path / "keysetd.yaml"
    file.write_text(yaml.safe_dump(settings))
    terminal, side = pty.openpty()
    command = [BINARY, "check", "--config", file]
    shown = b""
    with subprocess.Popen(command, stdout=side, stderr=side, env=environment()) as process:
        os.close(side)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert process.returncode == 0
    assert re.search(rb"\r\x1b\[K\[#* +\] \d00 tuples", shown)
    assert not re.search(rb"(left|total)(?!\r\x1b\[K)", shown), "each bar is erased"
