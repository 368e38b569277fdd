"""What makes the tuple index load again while it follows OpenFGA's API."""

from permission.driver import DOCUMENTS
from support.databases import only_on
from support.programs import wait_for


def grants(*ids) -> list[str]:
    return [f"user:ann viewer doc:{id}" for id in ids]


def test_a_store_that_is_replaced_under_its_name(driver, openfga):
    old = openfga.store(DOCUMENTS, grants(1), name="replaced")
    driver.follow(old, store="replaced")
    assert openfga.exchange("DELETE", f"/stores/{old.id}")[0] == 204
    openfga.store(DOCUMENTS, grants(2), name="replaced")
    wait_for(lambda: "store has been replaced" in driver.log.read_text(), "the reload")
    wait_for(lambda: not driver.problem(), "the new store")
    assert driver.visible("user:ann", "12") == ["2"]


def test_a_store_that_shrinks_below_max_tuples(driver, openfga):
    store = openfga.store(DOCUMENTS, grants(1, 2, 3))
    driver.follow(store, index=False, max_tuples=2, reconcile_interval=0.1)
    wait_for(lambda: "max_tuples" in driver.problem(), "the store to be too large")
    store.delete(*grants(2))
    wait_for(lambda: not driver.problem(), "the index")
    answer = driver.do("check", user="user:ann", type="doc", relation="viewer", ids=["1", "2", "3"])
    assert answer == {"allowed": ["1", "3"], "remote": False}


@only_on("postgres")
def test_a_database_that_is_restored_from_a_backup(driver, servers_by_kind, kind):
    server = servers_by_kind(kind)
    store = server.store(DOCUMENTS, grants(1))
    driver.follow(store)
    for id in (2, 3):
        store.write(*grants(id))
    assert driver.visible("user:ann", "123") == ["1", "2", "3"]
    for table in ("tuple", "changelog"):
        sql = f"DELETE FROM {table} WHERE store = ? AND object_id = '3'"
        server.database.execute(sql, [store.id])
    wait_for(lambda: "deleted from OpenFGA's log" in driver.log.read_text(), "the reload")
    wait_for(lambda: not driver.problem(), "the index")
    assert driver.visible("user:ann", "123") == ["1", "2"]
