"""Following a real OpenFGA server."""

import itertools
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from permission.driver import CONDITIONAL, DOCUMENTS, THIS, Failure, model
from support.databases import only_on
from support.openfga import OpenFGA, Proxy, tuple_key, ulid_at
from support.programs import wait_for


def grant(id) -> str:
    return f"user:ann viewer doc:{id}"


def follow_random_bursts(driver, openfga, rounds, source="api", refusals=0):
    rng = random.Random(1)
    ids = [str(n) for n in range(600)]
    granted = set(rng.sample(ids, 350))
    store = openfga.store(DOCUMENTS, map(grant, granted))
    driver.follow(store, **store.through(source), overlap=0.1)
    for _ in range(rounds):
        flipped = set(rng.sample(ids, rng.choice([0, 1, 1, 1, 7, 99, 100, 101, 250])))
        store.delete(*map(grant, flipped & granted))
        store.write(*map(grant, flipped - granted))
        granted ^= flipped
        assert set(driver.visible("user:ann", ids)) == granted
    assert driver.do("stats")["tuples"] == len(granted)
    assert driver.do("stats")["failures"] == refusals


def test_random_bursts_in_memory(driver, openfga):
    follow_random_bursts(driver, openfga, rounds=80)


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
    assert driver.visible("user:ann", "12") == ["1"]
    driver.follow(store, model=first)
    assert driver.visible("user:ann", "12") == ["1", "2"]


def test_a_delete_in_another_spelling_revokes_what_it_removed(driver, stored, source):
    """Older servers on MySQL ignore case and accents in a delete, and log it as it was asked."""
    database = stored.database
    store = stored.store(DOCUMENTS, [grant("a"), grant("b"), "user:josé viewer doc:c"])
    driver.follow(store, **store.through(source))
    assert driver.visible("user:ann", "ab") == ["a", "b"]
    database.execute("DELETE FROM tuple WHERE store = ? AND object_id <> 'b'", [store.id])
    change = {"store": store.id, "object_type": "doc", "relation": "viewer", "operation": 1}
    change |= {"inserted_at": "2025-01-01"}
    asked = [("user:Ann", "A"), ("user:ANN", "b"), ("user:jose", "c")]
    database.insert(
        "changelog",
        (
            change | {"_user": user, "object_id": id, "ulid": ulid_at(time.time())}
            for user, id in asked
        ),
    )
    time.sleep(0.01)  # The API leaves out the changes of the current millisecond.
    assert driver.visible("user:ann", "ab") == ["b"]
    assert driver.visible("user:josé", "c") == []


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


def test_an_idle_catch_up_repeats_one_change(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS, map(grant, range(60)))
    driver.follow(store, url=proxy.url, overlap=0.1)

    def repeated():
        driver.visible("user:ann", "1")
        path = [path for kind, path, _ in proxy.requests if kind == "changes"][-1]
        return len(json.loads(openfga.exchange("GET", path)[1])["changes"])

    wait_for(lambda: repeated() == 1, "the window to shrink")


@pytest.mark.parametrize("limit", [2, 7])
def test_a_lower_page_limit_is_followed(driver, limit):
    with OpenFGA(options=[f"--readChanges-max-page-size={limit}"]) as server:
        follow_random_bursts(driver, server, rounds=10, refusals=1)


def test_a_reconcile_takes_a_twentieth_of_the_time(driver, openfga, proxy):
    reads = []

    def slow_read(kind):
        if kind == "read":
            reads.append(time.monotonic())
            time.sleep(0.05)

    proxy.fault = slow_read
    driver.follow(openfga.store(DOCUMENTS, [grant(1)]), url=proxy.url, reconcile_interval=0.01)
    wait_for(lambda: len(reads) >= 3, "two reconciles")
    assert min(later - earlier for earlier, later in itertools.pairwise(reads)) >= 20 * 0.05


def test_random_bursts_in_a_database(driver, stored, source):
    follow_random_bursts(driver, stored, rounds=20, source=source)


def test_a_new_model_applies_to_the_next_request(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant(1), "user:* viewer doc:2"])
    driver.follow(store, **store.through(source))
    for _ in range(3):
        store.write_model(model(doc={"viewer": (THIS, "user")}))
        assert driver.visible("user:ann", "12") == ["1"]
        store.write_model(DOCUMENTS)
        assert driver.visible("user:ann", "12") == ["1", "2"]


def test_a_pinned_model_is_asked_for_once(driver, stored, source):
    store = stored.store(DOCUMENTS, ["user:* viewer doc:2"])
    with Proxy(stored) as proxy:
        settings = store.through(source) | {"url": proxy.url, "model": store.model_id}
        driver.follow(store, **settings, reconcile_interval=0.1)
        store.write_model(model(doc={"viewer": (THIS, "user")}))
        # So many differences make it load a second index.
        store.insert(map(grant, range(10, 1500)))
        wait_for(lambda: driver.visible("user:ann", ["2", "1499"]) == ["2", "1499"], "the import")
        assert proxy.calls["authorization-models"] == 1


def test_a_late_commit_is_seen_by_the_next_request(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant("late")])
    driver.follow(store, **store.through(source), overlap=60)
    for change, crowd, after in (store.delete, 1, []), (store.write, 250, ["late"]):
        with stored.late_writes.held(change, grant("late")):
            others = [f"{crowd}-{n}" for n in range(crowd)]
            # MySQL would make a write to the same range of the table wait for the held one.
            store.write(*(f"user:ann member group:{id}" for id in others))
            assert driver.visible("user:ann", others, "member", "group") == others
            assert driver.visible("user:ann", ["late"]) != after
        assert driver.visible("user:ann", ["late"]) == after
    assert driver.do("stats")["repairs"] == 0


def test_a_reconcile_finds_what_the_log_never_told(driver, stored, source):
    store = stored.store(DOCUMENTS, map(grant, range(250)))
    driver.follow(store, **store.through(source), reconcile_interval=0.1)
    stored.database.execute(
        "UPDATE tuple SET object_id = 'moved' WHERE store = ? AND object_id = '7'", [store.id]
    )
    wait_for(lambda: driver.visible("user:ann", ["7", "moved"]) == ["moved"], "the reconcile")
    assert driver.do("arrival", **tuple_key(grant("moved"))) > 0
    assert driver.do("stats")["repairs"] == 2


def test_a_large_direct_import_interrupts_no_request(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant(0)])
    driver.follow(store, **store.through(source), reconcile_interval=0.1)
    store.insert(map(grant, range(1, 3000)))
    question = {"user": "user:ann", "type": "doc", "relation": "viewer", "ids": ["0"]}

    def is_imported():
        answer = driver.do("check", **question)
        assert answer == {"allowed": ["0"], "remote": False} and not driver.problem()
        return driver.do("stats")["tuples"] == 3000

    wait_for(is_imported, "the import")
    store.delete(grant(0))
    assert driver.visible("user:ann", "01") == ["1"]


def test_changes_logged_out_of_order_end_as_the_store_does(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant(0)])
    driver.follow(store, **store.through(source))
    change = {"store": store.id, "object_type": "doc", "object_id": "1", "relation": "viewer"}
    change |= {"_user": "user:ann", "inserted_at": "2025-01-01"}
    delete_then_write = [
        change | {"operation": operation, "ulid": ulid_at(time.time() + delay)}
        for operation, delay in ((1, 0), (0, 0.01))
    ]
    stored.database.insert("changelog", delete_then_write)
    assert driver.visible("user:ann", "01") == ["0"]


def test_a_tuple_from_before_the_start_arrived_when_it_was_written(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant("new")])
    store.insert([grant("recent")], written=time.time() - 300)
    store.insert([grant("old")], written=time.time() - 900)
    began = time.monotonic()
    driver.follow(store, **store.through(source), arrival_memory=600)
    recent, old = (driver.do("arrival", **tuple_key(grant(id))) / 1e6 for id in ("recent", "old"))
    assert old == 0
    assert max(began - 302, 0) < recent < max(time.monotonic() - 297, 1)


@pytest.mark.parametrize("zone", ["-05:00", "+08:00"])
@only_on("mysql")
def test_arrival_times_allow_for_mysqls_time_zone(driver, database, zone):
    database.execute("SET GLOBAL time_zone = ?", [zone])
    try:
        with OpenFGA(database) as server:
            store = server.store(DOCUMENTS, [grant("new")])
            store.insert([grant("old")], written=time.time() - 900)
            for source in ("api", "datastore"):
                driver.follow(store, **store.through(source), arrival_memory=600)
                assert driver.do("arrival", **tuple_key(grant("new"))) > 0
                assert driver.do("arrival", **tuple_key(grant("old"))) == 0
    finally:
        database.execute("SET GLOBAL time_zone = DEFAULT")


def test_a_reconcile_during_an_import_finds_no_difference(driver, stored):
    store = stored.store(DOCUMENTS, [grant(0)])
    driver.follow(store, **store.through("datastore"), reconcile_interval=0.01)
    store.write(*map(grant, range(1, 5000)))
    assert driver.visible("user:ann", ["4999"]) == ["4999"]
    assert "differs widely" not in driver.log.read_text()


def test_an_old_history_is_neither_replayed_nor_read_whole(driver, stored):
    store = stored.store(DOCUMENTS, [grant("kept")])
    stored.database.execute("DELETE FROM changelog WHERE store = ?", [store.id])
    change = {"store": store.id, "object_type": "doc", "relation": "viewer", "_user": "user:ann"}
    change |= {"operation": 0, "inserted_at": "2025-01-01"}
    history = (change | {"object_id": n, "ulid": ulid_at(1.7e9 + 60 * n)} for n in range(10_000))
    stored.database.insert("changelog", history)
    driver.follow(store)
    assert driver.visible("user:ann", ["kept", "9999"]) == ["kept"]
    assert driver.do("stats")["changes"] < 60
    store.delete(grant("kept"))
    assert driver.visible("user:ann", ["kept"]) == []


def test_a_store_with_no_log_is_followed(driver, stored, source):
    store = stored.store(DOCUMENTS)
    store.insert(map(grant, "12"))
    driver.follow(store, **store.through(source))
    assert driver.visible("user:ann", "123") == ["1", "2"]
    store.delete(grant(1))
    assert driver.visible("user:ann", "123") == ["2"]


def test_tuples_with_conditions_grant_nothing_under_a_model_with_none(driver, stored, source):
    cleared = [tuple_key(grant(id)) | {"condition": {"name": "cleared"}} for id in "12"]
    store = stored.store(CONDITIONAL, [grant(0), cleared[0]])
    conditional = store.model_id
    driver.follow(store, **store.through(source), model=store.write_model(DOCUMENTS))
    writes = {"tuple_keys": cleared[1:]}
    store.post("write", {"writes": writes, "authorization_model_id": conditional})
    assert driver.visible("user:ann", "012") == ["0"]


def test_a_deleted_store_is_not_served(driver, stored, source):
    store = stored.store(DOCUMENTS, [grant(1)])
    driver.follow(store, **store.through(source))
    assert stored.exchange("DELETE", f"/stores/{store.id}")[0] == 204
    wait_for(lambda: "404" in driver.problem(), "the store to be missed")
    with pytest.raises(Failure, match="^unavailable"):
        driver.visible("user:ann", "1")
