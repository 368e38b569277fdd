"""Who and what the log names, and a reader of the log that stops."""

import hmac
import json
import os
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import yaml

from declared.setting import model
from production import rig
from production.rig import ANN, configuration, line_of
from support import keysetd
from support.openfga import OpenFGA, Proxy
from support.programs import free_port, wait_for

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
PARENT = f"00-{TRACE_ID}-00f067aa0ba902b7-01"


@contextmanager
def logging_to(stream, database, folder):
    """Yields a server whose standard error is this stream."""
    port = free_port()
    settings = configuration(database, listen=f"127.0.0.1:{port}")
    (folder / "keysetd.yaml").write_text(yaml.safe_dump(settings))
    command = [keysetd.BINARY, "serve", "--config", folder / "keysetd.yaml"]
    with subprocess.Popen(command, env=keysetd.environment(), stderr=stream) as process:
        server = SimpleNamespace(port=port, process=process)
        server.get = lambda path, headers=ANN: rig.receive(
            rig.send(server, rig.head(path, headers))
        )

        def is_listening() -> bool:
            try:
                return server.get("/healthz").status == 200
            except ConnectionRefusedError:
                return False

        try:
            wait_for(is_listening, "keysetd to listen")
            yield server
        finally:
            process.kill()


def request_until_lines_are_dropped(server) -> int:
    """Returns the number of requests. Their caller's name takes 1.5 KB in the log."""
    wordy, count = rig.login("\x01" * 255), 0
    while rig.metrics(server)["log_lines_dropped_total"] == 0:
        assert count < 3000, "the buffer has no bound"
        for _ in range(100):
            assert server.get("/items?page_size=1", wordy).status == 200
        count += 100
    return count


def test_a_reader_that_pauses_is_told_what_it_missed(sqlite, tmp_path):
    with logging_to(subprocess.PIPE, sqlite, tmp_path) as server:
        count = request_until_lines_are_dropped(server)
        dropped = rig.metrics(server)["log_lines_dropped_total"]
        lines = []
        while not lines or "dropped" not in lines[-1]:
            lines.append(json.loads(server.process.stderr.readline()))
        server.process.terminate()
        lines += map(json.loads, server.process.stderr)
        assert server.process.wait(30) == 0
    assert [line["dropped"] for line in lines if "dropped" in line] == [dropped]
    assert sum(line["message"] == "request" for line in lines) == count - dropped
    assert lines[-1]["message"] == "stopping"


@pytest.mark.parametrize("is_blocking", [True, False])
def test_sigterm_works_while_nobody_reads(sqlite, tmp_path, is_blocking):
    reading, writing = os.pipe()
    os.set_blocking(writing, is_blocking)
    with open(reading), open(writing, "w") as pipe, logging_to(pipe, sqlite, tmp_path) as server:
        assert request_until_lines_are_dropped(server) > 500
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_lines_for_a_reader_that_has_left_count_as_dropped(sqlite, tmp_path):
    with logging_to(subprocess.PIPE, sqlite, tmp_path) as server:
        server.process.stderr.readline()
        server.process.stderr.close()
        assert [server.get("/items").status for _ in range(3)] == [200] * 3
        rig.await_metric(server, "log_lines_dropped_total", 3)


def test_the_caller_is_named_hashed_or_omitted(sqlite, tmp_path):
    settings = configuration(sqlite, cursor_keys=["k" * 32])
    with rig.Reloadable(tmp_path / "keysetd.yaml", settings) as server:

        def logged(subject) -> str | None:
            headers = rig.login(subject) if subject else {}
            return line_of(server, server.get("/items", headers)).get("caller")

        names = ["ann", 'zoë "z"\n', 7, None]
        assert [logged(name) for name in names] == ["ann", 'zoë "z"\n', "7", None]
        assert logged("x" * 300) == "x" * 255
        server.reload(log_caller="hash")
        assert logged("bob") == hmac.new(b"k" * 32, b"caller:bob", "sha256").hexdigest()[:16]
        server.reload(log_caller="omit")
        assert logged("bob") is None
        assert "plain, hash or omit" in server.reload(until="not reloaded", log_caller="no")
        assert "bob" not in server.output


def test_a_trace_reaches_the_log_and_openfga(sqlite, serve):
    with OpenFGA() as openfga, Proxy(openfga) as proxy:
        store = openfga.store(model("doc"), [f"user:ann viewer doc:{id}" for id in (1, 2, 3)])
        without_index = store.settings | {"url": proxy.url, "max_tuples": 1}
        viewer = {"type": "doc", "relation": "viewer"}
        server = serve(configuration(sqlite, viewer, openfga=without_index))
        rig.await_ready(server)

        def traces(headers: dict) -> tuple:
            """Returns the log's trace id, and the context that every BatchCheck brought."""
            start = len(proxy.headers)
            response = server.get("/items", ANN | headers, page_size=1)
            assert response.page["data"][0]["id"] == 1
            checks = [sent for kind, sent in proxy.headers[start:] if kind == "batch-check"]
            (context,) = {(sent["traceparent"], sent["tracestate"]) for sent in checks}
            return line_of(server, response).get("trace_id"), *context

        state = {"tracestate": "shop=1,cdn=2"}
        assert traces({"traceparent": PARENT} | state) == (TRACE_ID, PARENT, "shop=1,cdn=2")
        assert traces(state) == (None, None, None)
        later_version = {"traceparent": f"cc{PARENT[2:]}-more", "tracestate": "x" * 513}
        assert traces(later_version) == (TRACE_ID, PARENT, None)
        malformed = [PARENT[:length] for length in (0, 2, 3, 35, 36, 52, 54)]
        malformed += [PARENT + "-", PARENT + "0", PARENT.upper(), "ff" + PARENT[2:]]
        malformed += [PARENT.replace(TRACE_ID, "0" * 32), f"00-{TRACE_ID}-{'0' * 16}-01"]
        for parent in malformed:
            assert traces({"traceparent": parent} | state) == (None, None, None), parent
