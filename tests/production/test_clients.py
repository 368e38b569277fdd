"""Clients that are too slow, too many, or ask for too much."""

import select
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from production import rig
from production.rig import ANN, assert_refused, assert_walks, configuration, head, receive, send
from support import keysetd
from support.databases import only_on
from support.nginx import Nginx
from support.programs import wait_for

REFUSED = 'clients_refused_total{{reason="{}"}}'.format


@pytest.fixture(scope="module")
def server(databases):
    with databases.fresh("sqlite") as database:
        settings = configuration(rig.fill(database))
        settings["lists"][0]["filters"] = {"other": "title <> :other"}
        with keysetd.Keysetd(settings) as running:
            yield running


@pytest.mark.parametrize("start", [b"GET /it", b"GET /items HTTP/1.1\r\nX-Slow: "])
def test_a_request_that_trickles_in_is_cut_off(sqlite, serve, start):
    server = serve(configuration(sqlite, client_timeout="500ms"))
    connection = send(server, start)
    for _ in range(200):
        if select.select([connection], [], [], 0.1)[0]:
            break
        connection.send(b"e")
    assert_refused(receive(connection), 408, "request_timeout")
    assert rig.metrics(server)[REFUSED("too_slow")] == 1
    assert_walks(server)  # on a connection that may lie idle for longer


def test_an_answer_that_trickles_out_is_cut_off(sqlite, serve):
    sqlite.execute("UPDATE items SET note = ? WHERE id <= 20", ["x" * 1_000_000])
    server = serve(configuration(sqlite, client_timeout="500ms"))
    with send(server, head("/items")) as connection:
        wait_for(lambda: connection.recv(1) and rig.metrics(server)[REFUSED("too_slow")], "the cut")
        rig.await_metric(server, "connections", 1)
        assert len(connection.makefile("rb").read()) < 20_000_000


def test_clients_that_leave_at_any_point_leave_nothing_behind(server):
    request = head("/items?page_size=200")
    for length in range(0, len(request) + 1, 3):
        send(server, request[: len(request) - length]).close()
    rig.await_metric(server, "connections", 1)
    rig.await_metric(server, "pool_in_use", 0)
    assert_walks(server)


def test_above_max_connections(sqlite, serve):
    server = serve(configuration(sqlite, max_connections=3))
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(send(server))
        response = receive(send(server, head("/items")))
        assert_refused(response, 503, "overloaded")
        assert response.headers["Connection"] == "close"
        assert receive(send(server, head("/healthz"))).status == 200
        assert_refused(receive(send(server)), 408, "request_timeout")
    wait_for(lambda: receive(send(server, head("/items"))).status == 200, "room")


def answer_to(server, request: bytes):
    """The timeout is far below `client_timeout`, whose 408 would otherwise hide a hang."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        with suppress(ConnectionError):
            connection.sendall(request)
        return receive(connection)


def padded(kind: str, size: int) -> bytes:
    if kind == "url":
        return head("/items?other=" + "x" * size)
    if kind == "many":
        return head("/items", ANN | {f"X-{n}": "x" for n in range(size // 64)})
    if kind == "cookies":
        return head("/items", ANN | {"Cookie": "a=b; " * (size // 64)})
    return head("/items", ANN | {kind: "a=" + "x" * size})


@pytest.mark.parametrize(
    "kind, fits, status",
    [
        ("url", 16_000, 414),
        ("X-Large", 25_000, 431),
        ("Cookie", 12_000, 431),
        ("many", 20_000, 431),
        ("cookies", 20_000, 431),
    ],
)
def test_every_size_of_request_gets_an_answer(server, kind, fits, status):
    answers = {}
    for size in [*range(fits, 34_000, 261), *range(51_000, 54_000, 61), 200_000]:
        try:
            answers[size] = answer_to(server, padded(kind, size)).status
        except ConnectionError:  # libmicrohttpd has no memory left for a refusal.
            assert kind == "Cookie" and size > 52_000
    assert set(answers.values()) <= {200, status, 431}
    assert answers[fits] == 200 and answers[200_000] == status


def test_refusals_of_large_requests_name_the_limit(server):
    for size in (17_000, 30_000):
        assert_refused(receive(send(server, padded("url", size))), 414, "url_too_long")
    assert_refused(receive(send(server, padded("X-Large", 28_000))), 431, "headers_too_large")


def with_parameters(count: int, headers: dict[str, str], value: str = "") -> bytes:
    return head("/healthz?" + "&".join(["a"] * count) + value, headers)


@pytest.mark.parametrize(
    "headers, status",
    [
        ({}, 200),
        ({f"X-{n}": "x" for n in range(150)} | {"Cookie": "a=b; " * 150}, 200),
        ({f"X-{n}": "x" for n in range(3000)}, 431),
        ({"Cookie": "a=b; " * 3000}, 431),
        ({"X-Large": "x" * 40_000}, 431),
        ({"X-Large": "x" * 200_000}, 431),
    ],
    ids=["bare", "headers that fit", "many headers", "many cookies", "large", "huge"],
)
def test_every_number_of_parameters_gets_an_answer(server, headers, status):
    for count in (*range(1, 1024, 93), 1024):
        assert answer_to(server, with_parameters(count, headers)).status == status, count
    for count in (1025, 2000, 8000):
        response = answer_to(server, with_parameters(count, headers))
        assert_refused(response, 400, "invalid_parameter")
        assert "1,024 parameters" in response.json["detail"]
    for count in range(9000, 26_000, 2000):
        assert_refused(answer_to(server, with_parameters(count, headers)), 414, "url_too_long")


def test_parameters_in_a_url_that_fills_the_connections_memory(server):
    for size in range(17_000, 140_000, 3000):
        assert answer_to(server, with_parameters(1024, {}, "x" * size)).status == 414, size


def test_a_request_that_libmicrohttpd_drops_is_freed(server):
    """Empty lines use up the connection's memory. LeakSanitizer looks when the server stops."""
    with suppress(ConnectionError):
        answer_to(server, b"\r\n" * 20_000 + with_parameters(1024, {}))
    rig.await_metric(server, "connections", 1)


def test_a_body_is_not_waited_for(server):
    request = head("/items", ANN | {"Content-Length": 10**12})
    assert receive(send(server, request)).status == 200
    assert_refused(receive(send(server, b"PUT" + request[3:])), 405, "method_not_allowed")
    assert_refused(receive(send(server, b"POST" + request[3:])), 413, "body_too_large")


def test_long_queries_fit_nginxs_buffer_for_headers(server):
    with Nginx(f"location / {{ proxy_pass {server.url}; }}") as nginx:
        for length in (10, 1000, 1300, 2500, 7000):
            assert len(nginx.walk("/items", ANN, other="x" * length, page_size=80)) == 200


# An ODBC driver decides for itself how much of a result it keeps.
@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_rows_that_are_too_large_are_refused_within_a_cap_on_memory(filled, serve):
    """A page of 600 MB, from a server that may have 400."""
    large = {"sqlite": "printf('%.*c', 3000000 + id, 'x')"}.get(filled.kind, "repeat('x', 3000000)")
    settings = configuration(filled, timeout="60s")
    settings["lists"][0]["fields"] = {"id": "id", "large": large}
    server = serve(settings, {"ASAN_OPTIONS": "quarantine_size_mb=16"})
    assert_refused(server.get("/items", ANN, page_size=200), 500, "page_too_large")
    status = subprocess.getoutput(f"grep VmHWM /proc/{server.process.pid}/status")
    assert int(status.split()[1]) < 400 << 10
    assert len(server.get("/items", ANN, page_size=1).page["data"][0]["large"]) >= 3_000_000
