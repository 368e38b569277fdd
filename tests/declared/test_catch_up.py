"""A page is read while keysetd asks OpenFGA for changes, and is sent only if there were none."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from declared.setting import configuration, ids, login, model
from support.databases import only_on
from support.openfga import OpenFGA, Proxy
from support.programs import wait_for

ANN = login("ann")
ENTRY = {"entry": {"object": "project:1", "relation": "viewer"}}
LISTS = {
    "document": {"permission": {"type": "document", "relation": "viewer"}, "item": True},
    "entered": {"from": "document", "permission": ENTRY},
}
pytestmark = only_on("postgres")


@pytest.fixture(scope="module")
def openfga():
    with OpenFGA() as running:
        yield running


@pytest.fixture
def store(openfga):
    grants = [f"user:ann viewer document:{n}" for n in range(1, 11)]
    return openfga.store(model("document", "project"), grants)


@pytest.fixture
def proxy(openfga):
    with Proxy(openfga) as running:
        yield running


@pytest.fixture
def server(database, serve, store, proxy):
    database.execute("CREATE TABLE document AS SELECT generate_series(1, 20) id")
    database.execute("ALTER TABLE document ADD PRIMARY KEY (id)")
    running = serve(configuration(database, LISTS, openfga=store.settings | {"url": proxy.url}))
    wait_for(lambda: "the index holds" in running.output, "the index")
    assert len(running.walk("/document", ANN)) == 10
    return running


def last_request(server, count: int) -> dict:
    def requests():
        return [line for line in server.log if "statements" in line]

    wait_for(lambda: len(requests()) == count, "the log")
    return requests()[-1]


def last_statement(database):
    return database.query(
        "SELECT max(query_start) FROM pg_stat_activity WHERE application_name = 'keysetd'"
        " AND datname = current_database() AND state = 'idle'"
    )


@pytest.mark.parametrize("outcome", ["unchanged", "revoked", "outage"])
def test_rows_are_read_during_the_catch_up_and_sent_after_it(
    server, database, store, proxy, outcome
):
    may_answer = threading.Event()

    def hold(_):
        may_answer.wait()
        return (500, b"{}") if outcome == "outage" else None

    proxy.fault = hold
    if outcome == "revoked":
        store.delete("user:ann viewer document:1")
    before = last_statement(database)
    with ThreadPoolExecutor() as threads:
        try:
            pending = threads.submit(server.get, "/document", ANN)
            wait_for(lambda: last_statement(database) != before, "the page's statement")
            assert not pending.done()
        finally:
            may_answer.set()
        answer = pending.result()
    line = last_request(server, 2)
    if outcome == "outage":
        assert (answer.status, answer.json["code"]) == (503, "permissions_unavailable")
        assert not line.get("rows_returned") and not line.get("first_key")
    else:
        first = 2 if outcome == "revoked" else 1
        assert ids(answer.page["data"]) == list(range(first, 11))
        assert (line["rows_returned"], line["first_key"]) == (11 - first, str(first))


def test_a_change_after_the_catch_up_does_not_discard_a_slow_page(server, database, store):
    """Otherwise a page that takes over half of its time would fail at any write to the store."""
    waiting = "SELECT 1 FROM pg_locks WHERE relation = 'document'::regclass AND NOT granted"
    with ThreadPoolExecutor() as threads:
        with psycopg.connect(database.url) as other:
            other.execute("LOCK TABLE document")
            pending = threads.submit(server.get, "/document", ANN)
            wait_for(lambda: database.query(waiting), "the page's statement")
            assert server.get("/entered", ANN).status == 403
            store.write("user:ann viewer document:11")
            assert server.get("/entered", ANN).status == 403
        assert ids(pending.result().page["data"]) == list(range(1, 11))
    assert len(server.walk("/document", ANN)) == 11


def test_a_refusal_is_confirmed_too(server, store):
    assert server.get("/entered", ANN).status == 403
    assert server.get("/document/11", ANN).status == 404
    store.write("user:ann viewer project:1")
    assert server.get("/entered", ANN).status == 200
    store.write("user:ann viewer document:11")
    assert server.get("/document/11", ANN).status == 200


def test_a_new_model_applies_at_once(server, store):
    changed = model("document", "project")
    changed["type_definitions"][2] |= {
        "relations": {"owner": {"this": {}}, "viewer": {"computedUserset": {"relation": "owner"}}},
        "metadata": {"relations": {"owner": {"directly_related_user_types": [{"type": "user"}]}}},
    }
    store.write_model(changed)
    assert server.walk("/document", ANN) == []


def test_pages_are_not_read_twice_while_the_store_keeps_changing(server, store):
    for n in range(1, 9):
        store.delete(f"user:ann viewer document:{n}")
        assert ids(server.walk("/document", ANN)) == list(range(n + 1, 11))
    repeated = last_request(server, 9)["statements"]
    server.walk("/document", ANN)
    assert repeated == last_request(server, 10)["statements"]
