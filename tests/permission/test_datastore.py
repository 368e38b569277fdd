"""What is particular to following OpenFGA through its database."""

import random
import time
from contextlib import contextmanager

import pytest

from permission.driver import DOCUMENTS, Failure
from support.openfga import Proxy, ulid_at
from support.programs import wait_for
from support.servers import PASSWORD, USER

TABLES = ("tuple", "changelog", "authorization_model", "store", "goose_db_version")


def grant(id) -> str:
    return f"user:ann viewer doc:{id}"


def loads(driver) -> int:
    return driver.log.read_text().count("the index holds")


def work_done(database) -> tuple[int, int]:
    """How many statements have read the change log, and how many rows they have sent."""
    if database.is_mysql:
        sql = "SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'"
        return int(database.query(sql)[0][1]), 0
    database.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    sql = (
        "SELECT sum(calls), sum(rows) FROM pg_stat_statements WHERE query LIKE 'SELECT%changelog%'"
    )
    return database.query(sql + " AND query NOT LIKE '%pg_stat%'")[0]


def markers_read(database) -> int:
    """How many statements have asked Postgres only whether anything has committed."""
    if database.is_mysql:
        return 0
    sql = "SELECT sum(calls) FROM pg_stat_statements WHERE query LIKE 'SELECT CAST(txid_current%'"
    return database.query(sql)[0][0] or 0


def test_an_idle_catch_up_is_one_statement_and_no_call(driver, stored):
    store = stored.store(DOCUMENTS, map(grant, range(300)))
    with Proxy(stored) as proxy:
        driver.follow(store, **store.through("datastore") | {"url": proxy.url})
        calls, before, began = proxy.calls.total(), work_done(stored.database), time.monotonic()
        markers_before = markers_read(stored.database)
        for _ in range(50):
            assert driver.visible("user:ann", "1") == ["1"]
        after = work_done(stored.database)
        whole, markers = after[0] - before[0], markers_read(stored.database) - markers_before
        in_background = time.monotonic() - began + 1
        assert whole + markers >= 50 and max(whole, markers) <= 50 + in_background
        assert stored.database.is_mysql or whole < 10
        assert after[1] - before[1] <= after[0] - before[0]
        assert proxy.calls.total() == calls == 2


@pytest.mark.xdist_group("postgres")
def test_a_late_commit_transfers_little(driver, servers_by_kind):
    server = servers_by_kind("postgres")
    store = server.store(DOCUMENTS, [grant("late"), *map(grant, range(2000))])
    driver.follow(store, **store.through("datastore"), overlap=600)
    before = work_done(server.database)
    with server.late_writes.held(store.delete, grant("late")):
        store.write(grant("next"))
        assert driver.visible("user:ann", ["late", "next"]) == ["late", "next"]
    assert driver.visible("user:ann", ["late", "next"]) == ["next"]
    after = work_done(server.database)
    assert (after[1] - before[1]) - (after[0] - before[0]) <= 12


def test_a_late_commit_is_seen_anywhere_in_the_window(driver, stored):
    chance, database = random.Random(1), stored.database
    store = stored.store(DOCUMENTS)
    store.insert(map(grant, range(100)))
    began = time.time() - 100
    change = {"store": store.id, "object_type": "doc", "relation": "viewer", "_user": "user:ann"}
    change |= {"operation": 1, "inserted_at": "2025-01-01"}

    def delete(id, seconds: float) -> dict:
        return change | {"object_id": id, "ulid": ulid_at(began + seconds)}

    database.insert("changelog", (delete(f"old{n}", n / 100) for n in range(300)))
    driver.follow(store, **store.through("datastore"), overlap=600)
    for row in range(100):
        place = chance.choice([-1, 0, 0.005, chance.random() * 3, chance.random() * (3 + row)])
        count = chance.choice([0, 0, 1, 5, 127, 128, 129])
        new = [delete(f"new{row}-{n}", 3 + row) for n in range(count)]
        database.insert("changelog", [delete(row, place), *new])
        assert driver.visible("user:ann", [str(row), "99"]) == ["99"] * (row < 99)
    assert loads(driver) == 1


def test_a_commit_later_than_the_overlap_is_seen_among_few_writes(driver, stored):
    store = stored.store(DOCUMENTS, [grant("late"), *map(grant, range(200))])
    driver.follow(store, **store.through("datastore"), overlap=0)
    with stored.late_writes.held(store.delete, grant("late")):
        for n in range(10):
            store.write(f"user:ann member group:{n}")
            assert driver.visible("user:ann", ["late"]) == ["late"]
    assert driver.visible("user:ann", ["late"]) == []


def test_changes_from_a_clock_that_runs_ahead_hide_no_later_ones(driver, stored):
    store = stored.store(DOCUMENTS, [grant(1)])
    driver.follow(store, **store.through("datastore"), overlap=0)
    change = {"store": store.id, "object_type": "doc", "relation": "viewer", "_user": "user:bob"}
    change |= {"operation": 1, "inserted_at": "2025-01-01"}
    future = (change | {"object_id": n, "ulid": ulid_at(time.time() + 3600)} for n in range(200))
    stored.database.insert("changelog", future)
    for _ in range(3):
        assert driver.visible("user:ann", "1") == ["1"]
    store.delete(grant(1))
    assert driver.visible("user:ann", "1") == []


def test_a_store_of_several_batches_loads_whole_beside_another(driver, stored):
    names = ["ann", "Ann", "änn", "a'n\\n", "安"]
    tuples = [f"user:{name} viewer doc:{n}" for n in range(2500) for name in names]
    stored.store(DOCUMENTS).insert(["user:eve viewer doc:1"])
    store = stored.store(DOCUMENTS)
    store.insert(tuples)
    driver.follow(store, **store.through("datastore"))
    assert driver.do("stats")["tuples"] == len(tuples)
    assert [driver.visible(f"user:{name}", ["2499"]) for name in names] == [["2499"]] * len(names)
    assert driver.visible("user:eve", "1") == []


def test_a_backlog_of_several_batches_is_read_whole(driver, stored):
    store = stored.store(DOCUMENTS, [grant("first")])
    store.insert(map(grant, range(11_000)))
    driver.follow(store, **store.through("datastore"))
    database = stored.database
    database.execute("BEGIN")
    database.execute(
        "INSERT INTO changelog (store, object_type, object_id, relation, _user, operation, ulid,"
        " inserted_at) SELECT store, object_type, object_id, relation, _user, 1,"
        " CONCAT(TRIM(?), SUBSTR(ulid, 11)), inserted_at FROM tuple"
        " WHERE store = ? AND object_id <> 'first'",
        [ulid_at(time.time())[:10], store.id],
    )
    database.execute("DELETE FROM tuple WHERE store = ? AND object_id <> 'first'", [store.id])
    database.execute("COMMIT")
    assert driver.visible("user:ann", ["first", *map(str, range(11_000))]) == ["first"]
    assert loads(driver) == 1


def test_pruning_old_changes_needs_no_new_load(driver, stored):
    store = stored.store(DOCUMENTS, map(grant, range(30)))
    store.write(grant("newest"))
    driver.follow(store, **store.through("datastore"))
    sql = "DELETE FROM changelog WHERE store = ? AND object_id <> 'newest'"
    stored.database.execute(sql, [store.id])
    store.delete(grant(1))
    assert driver.visible("user:ann", "012") == ["0", "2"]
    assert loads(driver) == 1


def test_a_database_that_went_back_in_time_is_loaded_again(driver, stored):
    store = stored.store(DOCUMENTS, [grant(1)])
    store.write(grant(2))
    driver.follow(store, **store.through("datastore"))
    for table in ("tuple", "changelog"):
        sql = f"DELETE FROM {table} WHERE store = ? AND object_id = '2'"
        stored.database.execute(sql, [store.id])
    assert driver.visible("user:ann", "12") == ["1"]
    assert loads(driver) == 2


@contextmanager
def schema_version(database, version: int):
    sql = "INSERT INTO goose_db_version (version_id, is_applied) VALUES (?, TRUE)"
    database.execute(sql, [version])
    try:
        yield
    finally:
        database.execute("DELETE FROM goose_db_version WHERE version_id = ?", [version])


def test_an_unknown_schema_version_is_refused_at_the_start_and_later(driver, stored):
    store = stored.store(DOCUMENTS, [grant(1)])
    with (
        schema_version(stored.database, 99),
        pytest.raises(Failure, match="invalid: .* version 99"),
    ):
        driver.do("open", **store.through("datastore"))
    driver.follow(store, **store.through("datastore"))
    with schema_version(stored.database, 99), pytest.raises(Failure, match="unavailable: .* 99"):
        driver.visible("user:ann", "1")
    wait_for(lambda: not driver.problem(), "recovery")


@pytest.mark.xdist_group("mysql")
def test_a_replica_is_refused(driver, servers_by_kind):
    server = servers_by_kind("mysql")
    store = server.store(DOCUMENTS)
    server.database.execute("SET GLOBAL read_only = ON")
    try:
        with pytest.raises(Failure, match="invalid: .* standby"):
            driver.do("open", **store.through("datastore"))
    finally:
        server.database.execute("SET GLOBAL read_only = OFF")


def test_select_on_five_tables_is_enough_and_is_needed(driver, stored):
    database, store = stored.database, stored.store(DOCUMENTS, [grant(1)])
    account = "reader@'127.0.0.1'" if database.is_mysql else "reader"
    login = "IDENTIFIED BY" if database.is_mysql else "PASSWORD"
    database.execute(f"CREATE USER {account} {login} 'reader-secret'")
    url = database.url.replace(f"{USER}:{PASSWORD}", "reader:reader-secret")
    for table in TABLES[1:]:
        database.execute(f"GRANT SELECT ON {table} TO {account}")
    with pytest.raises(Failure, match="invalid: .* SELECT on tuple, .*denied"):
        driver.do("open", **store.settings, datastore=url)
    database.execute(f"GRANT SELECT ON {TABLES[0]} TO {account}")
    driver.follow(store, datastore=url)
    store.write(grant(2))
    assert driver.visible("user:ann", "123") == ["1", "2"]
    assert "reader-secret" not in driver.log.read_text()


def test_the_database_of_another_openfga_is_named_as_the_cause(driver, stored, openfga):
    store = openfga.store(DOCUMENTS, [grant(1)])
    driver.do("open", **store.settings, datastore=stored.database.url)
    wait_for(lambda: "is it the database of the OpenFGA" in driver.problem(), "the refusal")


@pytest.mark.parametrize("url", ["sqlite:openfga.db", "root:secret@127.0.0.1/openfga"])
def test_a_url_of_another_form_is_refused(driver, openfga, url):
    with pytest.raises(Failure, match="invalid: openfga.datastore must look like") as refusal:
        driver.do("open", **openfga.store(DOCUMENTS).settings, datastore=url)
    assert "secret" not in str(refusal.value)


def test_tuples_are_followed_while_the_api_is_down(driver, stored):
    store = stored.store(DOCUMENTS, map(grant, "12"))
    with Proxy(stored) as proxy:
        driver.follow(store, **store.through("datastore") | {"url": proxy.url})
        proxy.fault = lambda kind: (503, b"")
        store.delete(grant(1))
        assert driver.visible("user:ann", "12") == ["2"]
        store.write_model(DOCUMENTS)
        with pytest.raises(Failure, match="^unavailable"):
            driver.visible("user:ann", "12")
