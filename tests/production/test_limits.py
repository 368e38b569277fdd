"""Rows of the manual's table of limits, at the limit and just beyond it."""

import json
from contextlib import ExitStack

import pytest

from declared.setting import configuration, ids
from permission.driver import DOCUMENTS, THIS, model, union
from production import rig
from production.rig import ANN, assert_refused, line_of
from routes.calls import post
from support import keysetd
from support.openfga import OpenFGA, Proxy, tuple_key
from support.programs import wait_for


@pytest.fixture(scope="module")
def server(databases):
    with databases.fresh("sqlite") as database:
        database.execute("CREATE TABLE many (id INTEGER PRIMARY KEY)")
        database.insert("many", ({"id": id} for id in range(1100)))
        database.execute("CREATE TABLE wordy (id TEXT NOT NULL PRIMARY KEY)")
        database.insert("wordy", [{"id": "a" * 4000}, {"id": "b" * 4500}, {"id": "c"}])
        lists = {"many": {"filters": {"other": "'x' <> :other"}, "types": {"other": "text"}}}
        with keysetd.Keysetd(configuration(database, lists | {"wordy": {}})) as running:
            yield running


def test_a_page_size_is_lowered(server):
    for asked in (1000, 1001):
        page = server.get("/many", page_size=asked).page
        assert page["page_size"] == len(page["data"]) == 1000


def test_a_key_and_its_cursor(server):
    cursor = server.get("/wordy", page_size=1).page["next_cursor"]
    assert 5000 < len(cursor) <= 6000
    assert server.get("/wordy", page_size=1, cursor=cursor).status == 500
    assert_refused(server.get("/wordy", cursor=cursor.ljust(6001, "A")), 400, "invalid_cursor")
    assert [len(id) for id in ids(server.get("/wordy").page["data"])] == [4000, 4500, 1]


def test_a_long_link_is_left_out(server):
    room = 3000 - len(server.get("/many", other="y").headers["Link"]) + 1
    assert len(server.get("/many", other="y" * room).headers["Link"]) == 3000
    beyond = server.get("/many", other="y" * (room + 1))
    assert "Link" not in beyond.headers and beyond.page["next_cursor"]


def test_the_longest_request_id_is_kept(server):
    assert (
        line_of(server, server.get("/many", {"X-Request-ID": "x" * 128}))["request_id"] == "x" * 128
    )


def test_clients_beyond_the_spare_ones_are_closed(sqlite, serve):
    server = serve(rig.configuration(sqlite, max_connections=1, admin_listen="127.0.0.1:0"))
    with ExitStack() as stack:

        def is_closed_at_once() -> bool:
            """A spare connection lasts only a second, so this may need several tries."""
            last = [stack.enter_context(rig.send(server)) for _ in range(1 + 64 + 1)][-1]
            return last.recv(1) == b""

        wait_for(is_closed_at_once, "a client to be closed without an answer", 10)
        assert server.admin.get("/readyz").status == 200


def test_tables_and_terms_of_a_list(sqlite, serve):
    columns = [f"c{n}" for n in range(11)]
    for n in range(9):
        sqlite.execute(f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, {' INT, '.join(columns)} INT)")
        sqlite.execute(f"INSERT INTO t{n} (id) VALUES ({n})")

    def settings(tables: int, terms: int) -> dict:
        own = {"from": [f"t{n}" for n in range(tables)], "sorts": {"s": columns[: terms - 1]}}
        return configuration(sqlite, {"t": own})

    assert ids(serve(settings(8, 11)).walk("/t", page_size=3)) == list(range(8))
    assert "at most 8 tables" in keysetd.run("serve", config=settings(9, 2), status=2).stderr
    assert "at most 11 terms" in keysetd.run("serve", config=settings(1, 12), status=2).stderr


def test_types_and_nesting_of_a_model(tmp_path):
    def answer(types: int, depth: int) -> str:
        rule = THIS
        for _ in range(depth):
            rule = union(rule)
        others = {f"t{n}": {} for n in range(types - 2)}
        files = {"model_file": tmp_path / "model.json", "tuples_file": tmp_path / "tuples.jsonl"}
        files["model_file"].write_text(json.dumps(model(doc={"viewer": (rule, "user")}, **others)))
        files["tuples_file"].write_text(json.dumps(tuple_key("user:ann viewer doc:1")))
        config = {"openfga": {name: str(path) for name, path in files.items()}}
        done = keysetd.run("can", "user:ann", "viewer", "doc:1", config=config, status=None)
        return done.stdout + done.stderr

    assert answer(1000, 50) == "allowed\n"
    assert "1000 types" in answer(1001, 1)
    assert "50 deep" in answer(2, 51)


def test_batch_check_fails_beyond_openfgas_depth(sqlite, serve):
    chain = [f"doc:{n + 1} parent doc:{n}" for n in range(1, 40)]
    with OpenFGA() as openfga:
        store = openfga.store(DOCUMENTS, [*chain, "user:ann viewer doc:40"])
        viewer = {"type": "doc", "relation": "viewer"}
        settings = rig.configuration(sqlite, viewer, openfga=store.settings | {"max_tuples": 1})
        settings["lists"][0]["filters"] = {"least": "id >= :least"}
        server = serve(settings)
        rig.await_ready(server)
        assert ids(server.walk("/items", ANN, least=30)) == list(range(30, 41))
        assert_refused(server.get("/items", ANN), 503, "permissions_unavailable")


def test_a_response_from_openfga(sqlite):
    with OpenFGA() as openfga, Proxy(openfga) as proxy:
        settings = openfga.store(DOCUMENTS).settings | {"url": proxy.url}
        config = rig.configuration(sqlite, openfga=settings)
        for size, status in [(16 << 20, 0), ((16 << 20) + 1, 2)]:
            answer = 200, b'{"allowed": true}'.ljust(size)
            proxy.fault = lambda kind, answer=answer: answer if kind == "check" else None
            keysetd.run("can", "user:ann", "viewer", "doc:1", config=config, status=status)


def test_values_of_all_filters(sqlite, serve):
    filters = {f"f{n}": f"id IN (:f{n})" for n in range(7)}
    server = serve(configuration(sqlite, {"items": {"filters": filters}}))
    body = dict.fromkeys(filters, list(range(200, 5200)))
    refused = post(server, "/items", body)
    assert_refused(refused, 400, "invalid_parameter")
    assert "more values together" in refused.json["detail"]
    del body["f6"]
    assert ids(post(server, "/items", body).page["data"]) == [200]
