"""Following a real OpenFGA server."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from permission.driver import DOCUMENTS, THIS, model
from support.databases import only_on
from support.openfga import LateWrites, OpenFGA, tuple_key
from support.programs import wait_for


def grant(id) -> str:
    return f"user:ann viewer doc:{id}"


def follow_random_bursts(driver, openfga, rounds):
    rng = random.Random(1)
    ids = [str(n) for n in range(600)]
    granted = set(rng.sample(ids, 350))
    store = openfga.store(DOCUMENTS, map(grant, granted))
    driver.follow(store, overlap=0.1)
    for _ in range(rounds):
        flipped = set(rng.sample(ids, rng.choice([0, 1, 1, 1, 7, 99, 100, 101, 250])))
        store.delete(*map(grant, flipped & granted))
        store.write(*map(grant, flipped - granted))
        granted ^= flipped
        assert set(driver.visible("user:ann", ids)) == granted
    assert driver.do("stats")["tuples"] == len(granted)
    assert driver.do("stats")["failures"] == 0


def test_random_bursts_in_memory(driver, openfga):
    follow_random_bursts(driver, openfga, rounds=80)


@only_on("mysql")
def test_random_bursts_on_mysql(driver, database):
    with OpenFGA(database) as server:
        follow_random_bursts(driver, server, rounds=30)


def test_readers_are_undisturbed_by_writes_and_reconciles(driver, openfga):
    steady = [str(n) for n in range(250)]
    store = openfga.store(DOCUMENTS, [*map(grant, range(250, 300)), *map(grant, steady)])
    driver.follow(store, reconcile_interval=0.01, overlap=0.1)

    def churn():
        for n in range(250, 300):
            store.delete(grant(n))
            store.write(grant(n + 50))

    question = {"user": "user:ann", "type": "doc", "relation": "viewer", "ids": steady}
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(churn)
        while not writer.done() or driver.do("stats")["read"] < 20:
            answers = driver.do("crowd", rounds=5, **question)
            assert answers == [{"allowed": steady, "remote": False}] * 80
        writer.result()
    assert driver.visible("user:ann", ["299", "349"]) == ["349"]
    assert driver.do("stats")["tuples"] == 300


def test_follows_the_newest_model_unless_pinned(driver, openfga):
    store = openfga.store(DOCUMENTS, [grant(1), "user:* viewer doc:2"], name="by name & more")
    first = store.model_id
    driver.follow(store, store="by name & more")
    assert driver.visible("user:ann", "12") == ["1", "2"]
    store.write_model(model(doc={"viewer": (THIS, "user")}))
    wait_for(lambda: driver.visible("user:ann", "12") == ["1"], "the new model")
    driver.follow(store, model=first)
    assert driver.visible("user:ann", "12") == ["1", "2"]


def test_recent_tuples_have_an_arrival_time(driver, openfga):
    store = openfga.store(DOCUMENTS, [grant(1)])
    driver.follow(store)
    first = driver.do("arrival", **tuple_key(grant(1)))
    assert first > 0
    store.write(grant(2))
    assert driver.do("arrival", **tuple_key(grant(2))) > first
    assert driver.do("arrival", **tuple_key(grant(1))) == first, "rereading is not arriving"
    store.delete(grant(1))
    store.write(grant(1))
    assert driver.do("arrival", **tuple_key(grant(1))) > first


def calls_during(proxy, action) -> int:
    before = proxy.calls["changes"]
    action()
    return proxy.calls["changes"] - before


def test_a_burst_is_reread_only_for_the_overlap(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS)
    driver.follow(store, url=proxy.url, overlap=0.2)
    store.write(*map(grant, range(1000)))
    assert driver.visible("user:ann", ["999"]) == ["999"]
    wait_for(lambda: calls_during(proxy, lambda: driver.visible("user:ann", "1")) == 1, "one call")
    assert set(proxy.calls) == {"stores", "authorization-models", "read", "changes"}
    paths = [path for kind, path, _ in proxy.requests if kind == "changes"]
    assert all("start_time=" in path or "continuation_token=" in path for path in paths)


def test_concurrent_requests_share_catch_ups(driver, openfga, proxy):
    driver.follow(openfga.store(DOCUMENTS, [grant(1)]), url=proxy.url)
    proxy.fault = lambda kind: time.sleep(0.02)
    before = proxy.calls["changes"]
    answers = driver.do(
        "crowd", user="user:ann", type="doc", relation="viewer", ids=["1"], rounds=10
    )
    assert answers == [{"allowed": ["1"], "remote": False}] * 160
    assert 10 <= proxy.calls["changes"] - before <= 80


def test_max_staleness_needs_no_call(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS, [grant(1)])
    driver.follow(store, url=proxy.url, max_staleness=600)
    store.delete(grant(1))
    wait_for(lambda: driver.visible("user:ann", "1") == [], "the background catch-up")
    store.write(grant(2))
    wait_for(lambda: driver.visible("user:ann", "2"), "the background catch-up")
    proxy.fault = lambda kind: (500, b"")
    wait_for(driver.problem, "the outage")
    assert driver.visible("user:ann", "12") == ["2"]


@pytest.fixture(scope="module")
def backend(databases):
    with databases.fresh("postgres") as database, OpenFGA(database) as server:
        yield database, server


@pytest.mark.xdist_group("postgres")
class TestOnPostgres:
    def test_a_late_commit_is_seen_by_the_next_request(self, driver, backend):
        held_write = LateWrites(backend[0], "late").held
        store = backend[1].store(DOCUMENTS, [grant("late")])
        driver.follow(store, overlap=60)
        for change, crowd, after in (store.delete, 1, []), (store.write, 250, ["late"]):
            with held_write(change, grant("late")):
                others = [f"{crowd}-{n}" for n in range(crowd)]
                store.write(*map(grant, others))
                assert driver.visible("user:ann", others) == others
                assert driver.visible("user:ann", ["late"]) != after
            assert driver.visible("user:ann", ["late"]) == after
        assert driver.do("stats")["repairs"] == 0

    def test_a_reconcile_finds_what_the_log_never_told(self, driver, backend):
        database, server = backend
        store = server.store(DOCUMENTS, map(grant, range(250)))
        driver.follow(store, reconcile_interval=0.1)
        database.execute(
            "UPDATE tuple SET object_id = 'moved' WHERE store = ? AND object_id = '7'", [store.id]
        )
        wait_for(lambda: driver.visible("user:ann", ["7", "moved"]) == ["moved"], "the reconcile")
        assert driver.do("arrival", **tuple_key(grant("moved"))) > 0
        assert driver.do("stats")["repairs"] == 2

    def test_changes_logged_out_of_order_end_as_the_store_does(self, driver, backend):
        database, server = backend
        store = server.store(DOCUMENTS, [grant(1)])
        store.delete(grant(1))
        database.execute(
            "UPDATE changelog SET operation = 1 - operation WHERE store = ?", [store.id]
        )
        driver.follow(store)
        assert driver.visible("user:ann", "1") == []

    def test_an_old_history_is_not_replayed(self, driver, backend):
        database, server = backend
        store = server.store(DOCUMENTS, map(grant, range(1000)))
        database.execute(
            "UPDATE changelog SET ulid = '00' || substr(ulid, 3) WHERE store = ?", [store.id]
        )
        driver.follow(store)
        assert driver.do("arrival", **tuple_key(grant(1))) == 0
        assert driver.do("stats")["tuples"] == 1000
