"""Conditional tuples from each source: their contexts, their changes and their repair."""

from conditions.cel import condition, with_condition
from permission.driver import THIS, model
from support.programs import wait_for

VALUE = {"text": "é", "": [None, True, False, 0, -1.5, 1e19, {"a": {}}, []], "long": "x" * 9000}
LITERAL = "{'text': 'é', '': [null, true, false, 0.0, -1.5, 1e19, {'a': {}}, []]}"
MODEL = model(doc={"viewer": (THIS, "user user?above user?same")}) | {
    "conditions": condition("above", "level >= least", level="int", least="int")
    | condition("same", f"v.text == 'é' && v[''] == {LITERAL}[''] && size(v.long) == 9000", v="any")
}


def grant(id, least: int | None):
    fact = f"user:ann viewer doc:{id}"
    return fact if least is None else with_condition(fact, "above", least=least)


def visible(driver) -> str:
    return "".join(driver.visible("user:ann", "12345", context={"level": 5}))


def test_contexts_are_loaded_and_followed(driver, stored, source):
    store = stored.store(MODEL, [grant(1, 1), with_condition(grant(2, None), "same", v=VALUE)])
    driver.follow(store, **store.through(source))
    assert visible(driver) == "12"
    store.write(grant(3, 9), with_condition(grant(4, None), "same", v=VALUE))
    assert visible(driver) == "124"
    for least in 9, None, 7, 2, 6:
        store.delete(grant(1, None))
        store.write(grant(1, least))
        assert visible(driver) == ("124" if (least or 0) <= 5 else "24")
    store.delete(grant(2, None), grant(3, None))
    store.write(grant(5, 5))
    assert visible(driver) == "45"
    assert driver.do("stats")["tuples"] == 3
    assert driver.do("stats")["batch_check"] == 0


def test_a_new_model_judges_the_stored_contexts(driver, openfga):
    store = openfga.store(MODEL, [grant(1, 1), grant(2, 9), grant(3, None)])
    driver.follow(store)
    below = condition("above", "level < least", level="int", least="int")
    store.write_model(MODEL | {"conditions": MODEL["conditions"] | below})
    assert visible(driver) == "23"
    mistyped = condition("above", "level > 0", level="int", least="bool")
    store.write_model(MODEL | {"conditions": MODEL["conditions"] | mistyped})
    assert visible(driver) == "3"
    store.write_model(model(doc={"viewer": (THIS, "user?above")}) | {"conditions": below})
    assert visible(driver) == "2"


def test_a_context_that_changes_outside_the_log_is_repaired(driver, stored, source):
    store = stored.store(
        MODEL, [grant(1, 1), grant(2, 9), grant(3, None), grant(4, 9), grant(5, 1)]
    )
    driver.follow(store, **store.through(source), reconcile_interval=0.2, overlap=0.1)
    assert visible(driver) == "135"
    here = f"store = '{store.id}' AND object_id"
    for statement in (
        f"UPDATE tuple SET object_id = 'x' WHERE {here} = '1'",
        f"UPDATE tuple SET object_id = '1' WHERE {here} = '2'",
        f"UPDATE tuple SET object_id = '2' WHERE {here} = 'x'",
        f"UPDATE tuple SET object_id = 'x' WHERE {here} = '3'",
        f"UPDATE tuple SET object_id = '3' WHERE {here} = '4'",
        f"UPDATE tuple SET object_id = '4' WHERE {here} = 'x'",
        f"DELETE FROM tuple WHERE {here} = '5'",
    ):
        stored.database.execute(statement)
    wait_for(lambda: visible(driver) == "24", "the reconciler")


def test_a_context_that_cannot_be_decoded_is_left_to_the_server(driver, stored):
    store = stored.store(MODEL, [grant(1, 1), grant(2, 1)])
    # A field that Struct does not have follows the context. OpenFGA skips it.
    longer = "CONCAT(condition_context, X'1001')"
    longer = longer if stored.database.is_mysql else r"condition_context || '\x1001'::bytea"
    stored.database.execute(
        f"UPDATE tuple SET condition_context = {longer}"
        f" WHERE store = '{store.id}' AND object_id = '1'"
    )
    driver.follow(store, **store.through("datastore"))
    assert visible(driver) == "12"
    assert driver.do("stats")["batch_check"] == 1
