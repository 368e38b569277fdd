"""An export opens in other programs, follows its client's pace, and is whole or visibly broken."""

import io
import json
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPResponse, IncompleteRead

import pandas
import pytest

from declared.setting import JWT, configuration, ids, login, model
from docs.test_manual import blocks
from production import rig
from production.rig import ANN, Reloadable, assert_refused, head, receive, send
from routes.calls import csv_lines, json_lines, ok
from support.bulk import fill
from support.databases import only_on
from support.openfga import OpenFGA
from support.programs import ROOT, require, wait_for

TEXTS = ["plain", 'a "b", c', "two\r\nlines", "中文 😀", " padded ", "1+1", "back\\slash"]
FORMULAS = ["=1+1", "+49 30", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"]
ROWS = 6000  # With 4,000 bytes each, these are far more than the sockets hold.


@only_on("sqlite", "postgres", "mysql")
def test_pandas_reads_both_formats(database, serve):
    database.execute(
        "CREATE TABLE thing (id INT PRIMARY KEY, title VARCHAR(20), price DECIMAL(5, 2),"
        " done BOOLEAN, seen TIMESTAMP NULL, extra JSON)"
    )
    constants = {"price": -1.5, "done": True, "seen": "2025-01-02 03:04:05"}
    constants["extra"] = '{\r\n"a": "b,c"}'
    titles = [*TEXTS, *FORMULAS, None]
    database.insert("thing", ({"id": -n, "title": t, **constants} for n, t in enumerate(titles)))
    database.execute("CREATE TABLE label (thing INT, name VARCHAR(9))")
    database.execute("INSERT INTO label VALUES (0, 'new')")
    common = {"from": "thing", "sorts": {"down": "id desc"}, "export": True}
    details = {"labels": {"from": "label", "match": "thing", "value": "name"}}
    lists = {
        "things": common | {"fields": ["id", "title", *constants], "details": details},
        "titles": common | {"fields": ["title"], "filters": {"least": "id >= :least"}},
    }
    server = serve(configuration(database, lists))

    answer = ok(server.get("/things:export", format="csv"))
    assert answer.body.startswith(b'\xef\xbb\xbf"id","title"') and answer.body.endswith(b"\r\n")
    assert answer.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert answer.headers["Content-Disposition"] == "attachment; filename*=UTF-8''things.csv"
    table = pandas.read_csv(io.BytesIO(answer.body), parse_dates=["seen"])
    assert list(table.title[:-1]) == TEXTS + ["'" + text for text in FORMULAS]
    assert list(table.id) == [-n for n in range(len(titles))] and table.title.isna().sum() == 1
    assert (table.price[0], table.done.dtype, table.seen[0].hour) == (-1.5, bool, 3)
    assert (json.loads(table.extra[0]), list(table.labels[:2])) == ({"a": "b,c"}, ['["new"]', "[]"])

    answer = server.get("/things:export")
    assert json_lines(answer) == server.walk("/things")
    assert list(pandas.read_json(io.BytesIO(answer.body), lines=True).title[:-1]) == titles[:-1]

    assert len(pandas.read_csv(io.BytesIO(server.get("/titles:export?format=csv").body))) == 16
    assert csv_lines(server.get("/titles:export", format="csv", least=1)) == [["title"]]
    assert ok(server.get("/titles:export", least=1)).body == b""
    for query in ({"format": "xml"}, {"cursor": ""}, {"page_size": 5}):
        assert_refused(server.get("/titles:export", **query), 400, "invalid_parameter")


@only_on("sqlite")
def test_the_manuals_recipe_runs(database, serve, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    lists = {"documents": {"from": "items", "export": True}}
    server = serve(configuration(rig.fill(database), lists, auth=JWT))
    [recipe] = blocks((ROOT / "docs/counts-and-exports.md").read_text(), "python")
    names = {"url": server.url, "login": ANN}
    exec(recipe, names)
    assert list(names["table"].id) == rig.IDS


@only_on("sqlite")
def test_long_parts_keep_their_details_and_permissions(database, serve):
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, folder INT, title TEXT)")
    fill(database, "items", 40_000, id="n", folder="n % 2", title="'t' || n")
    own = {"fields": ["id", "title"], "export": True}
    own["details"] = {"twins": {"from": "items", "match": "id", "value": "id"}}
    own["permission"] = {"column": "folder", "allowed": "SELECT 1"}
    rows = json_lines(serve(configuration(database, {"items": own})).get("/items:export"))
    assert rows == [{"id": n, "title": f"t{n}", "twins": [n]} for n in range(1, 40_001, 2)]


@pytest.fixture
def large(database) -> dict:
    database.execute("CREATE TABLE items (id INT PRIMARY KEY, folder INT NOT NULL)")
    fill(database, "items", ROWS, id="n", folder="n % 2")
    fields = {"id": "id", "filler": "repeat('x', 4000)"}
    lists = {"items": {"fields": fields, "export": True}}
    return configuration(database, lists, auth=JWT, listen="127.0.0.1:0", pool_size=1)


@contextmanager
def paused(server):
    """An export whose client has read nothing but the headers."""
    with send(server, head("/items:export")) as connection, HTTPResponse(connection) as answer:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
        answer.begin()
        assert answer.status == 200
        yield answer


def rest_of(answer: HTTPResponse) -> list[int]:
    return ids(map(json.loads, answer.read().splitlines()))


def await_status(server, status: int) -> dict:
    lines = wait_for(lambda: [n for n in server.log if n.get("status") == status], str(status))
    return lines[0]


@only_on("postgres")
def test_a_slow_client_holds_no_connection_and_delays_no_reload(large, tmp_path):
    with Reloadable(tmp_path / "keysetd.yaml", large | {"max_exports": 1}) as server:
        with paused(server) as answer:
            assert len(server.get("/items", ANN).page["data"]) == 20
            assert_refused(server.get("/items:export", ANN), 503, "overloaded")
            assert_refused(server.get("/items:export"), 401, "unauthorized")
            server.reload(pool_size=2)
            assert rest_of(answer) == list(range(1, ROWS + 1))
        wait_for(lambda: any(n.get("rows_returned") == ROWS for n in server.log), "the log")

        with paused(server):
            pass
        assert await_status(server, 499)["rows_returned"] < ROWS
        wait_for(lambda: server.request("HEAD", "/items:export", ANN).status == 200, "a place")


@only_on("postgres")
def test_a_revocation_stops_later_rows(large, serve):
    with OpenFGA() as openfga:
        store = openfga.store(model("folder"), [f"user:ann viewer folder:{n}" for n in (0, 1)])
        large["lists"][0]["permission"] = {"object": "folder:{folder}", "relation": "viewer"}
        server = serve(large | {"openfga": store.settings})
        with paused(server) as answer:
            store.delete("user:ann viewer folder:1")
            received = rest_of(answer)
        assert json_lines(server.get("/items:export", login("bob"))) == []
    assert [n for n in received if n % 2 == 0] == list(range(2, ROWS + 1, 2))
    assert 1 <= max(n for n in received if n % 2) < ROWS / 2


@only_on("postgres")
def test_a_failure_breaks_the_transfer(database, large, tmp_path):
    [items] = large["lists"]
    with Reloadable(tmp_path / "keysetd.yaml", large) as server:
        for change in ({"fields": ["id"]}, {"sorts": {"key": "id desc"}}, {"export": False}):
            with paused(server) as answer, pytest.raises(IncompleteRead):
                server.reload(lists=[items | change])
                answer.read()
            server.reload()

        server.reload(lists=[items | {"fields": {"id": "id", "fault": "1 / (3000 - id)"}}])
        command = [require("curl"), "-s", "--noproxy", "*", f"{server.url}/items:export"]
        command += ["-H", f"Authorization: {ANN['Authorization']}", "-H", "Connection: close"]
        result = subprocess.run(command, capture_output=True)
        assert (result.returncode, result.stdout[:7]) == (18, b'{"fault')
        wait_for(lambda: "division by zero" in server.output, "the cause in the log")

        old = head("/items:export").replace(b"HTTP/1.1", b"HTTP/1.0")
        assert_refused(receive(send(server, old)), 426, "upgrade_required")


@only_on("postgres")
def test_a_client_that_stops_reading_loses_its_place(large, serve):
    server = serve(large | {"client_timeout": "1s"})
    with paused(server) as answer, pytest.raises((IncompleteRead, ConnectionError)):
        await_status(server, 499)
        answer.read()
    assert rig.metrics(server)['requests_total{list="items",status="499"}'] == 1


@only_on("postgres")
def test_a_server_that_stops_breaks_the_transfer(large, serve):
    server = serve(large | {"timeout": "2s"})
    with paused(server) as answer, pytest.raises((IncompleteRead, ConnectionError)):
        server.stop()
        answer.read()


@only_on("sqlite")
def test_nothing_follows_the_headers_after_head(database, serve):
    database.execute("CREATE TABLE things (id INTEGER PRIMARY KEY)")
    server = serve(configuration(database, {"things": {"export": True}}))
    request = b"HEAD" + head("/things:export", {"Connection": "keep-alive"})[3:]
    with send(server, request + head("/healthz", {"Connection": "close"})) as connection:
        headers, rest = connection.makefile("rb").read().split(b"\r\n\r\n", 1)
    assert headers.startswith(b"HTTP/1.1 200") and b"Content-Length" not in headers
    assert rest.startswith(b"HTTP/1.1 200") or (not rest and b"Connection: close" in headers)
