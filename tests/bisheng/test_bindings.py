"""Bindings and relation models change under a running server, and are never guessed at."""

import json

import pytest

from bisheng.site import EACH_LIST, KNOWLEDGE, running
from bisheng.world import BINDINGS_KEY, MODELS_KEY, World
from support.databases import only_on
from support.programs import wait_for

READER = 2
LIBRARY = 2


@pytest.fixture
def site(database):
    """The reader is a viewer of one library, bound to a model that shows nothing."""
    world = World.plain(1)
    world.add_user("reader")
    world.add_model("hide", "viewer", [])
    world.add_model("show", "viewer", ["use_kb"])
    world.grant(f"user:{READER}", "viewer", f"knowledge_library:{LIBRARY}", "hide")
    world.grant(f"user:{READER}", "editor", "knowledge_space:1")
    with running(world, database) as site:
        yield site


def store(site, key: str, value: str | None, update_time: str) -> None:
    sql = "UPDATE config SET value = ?, update_time = ? WHERE `key` = ?"
    site.database.execute(sql, [value, update_time, key])


def bound_to(site, model: str) -> str:
    return json.dumps([site.world.bindings[0] | {"model_id": model}])


def now(site) -> str:
    """The database's current second, as BiSheng would stamp a row."""
    clock = "LOCALTIMESTAMP" if site.database.is_postgres else "CURRENT_TIMESTAMP"
    return str(site.database.query(f"SELECT {clock}")[0][0])[:19]


def visible(site) -> bool:
    return site.client(READER).ids(KNOWLEDGE) == [LIBRARY]


def test_changes_show_in_the_next_answer(site):
    assert not visible(site)
    store(site, BINDINGS_KEY, bound_to(site, "show"), "2025-02-01 00:00:00")
    assert visible(site)
    emptied = [model | {"permissions": []} for model in site.world.relation_models]
    store(site, MODELS_KEY, json.dumps(emptied), "2025-02-01 00:00:00")
    assert not visible(site)


@only_on("sqlite")
def test_a_binding_that_goes_still_restricts_while_its_tuple_may_follow(site):
    """BiSheng may remove the two in either order, and a tuple alone has the default rights."""
    assert not visible(site)
    store(site, BINDINGS_KEY, "[]", "2025-02-01 00:00:00")
    assert not visible(site)
    wait_for(lambda: visible(site), "the tuple to count as unbound")


def test_a_second_change_within_one_second_is_seen(site):
    """The two values have the same length and the same update_time."""
    for _ in range(50):
        second = now(site)
        store(site, BINDINGS_KEY, bound_to(site, "show"), second)
        assert visible(site)
        store(site, BINDINGS_KEY, bound_to(site, "hide"), second)
        if now(site) == second:  # Otherwise the stamp was not honest: try again.
            assert not visible(site)
            return
    pytest.fail("two writes never fell within one second")


def test_unparsable_values_are_refused_until_they_are_mended(site):
    good = {
        BINDINGS_KEY: bound_to(site, "hide"),
        MODELS_KEY: json.dumps(site.world.relation_models),
    }
    times = (f"2025-02-01 00:00:{second:02}" for second in range(60))
    for key, value in good.items():
        for broken in (value[:-1], '{"not": "an array"}', "[1]"):
            store(site, key, broken, next(times))
            for path in EACH_LIST:
                assert site.client(READER, short=True).refusal(path)[0] == 503, (key, broken, path)
                assert site.client(READER).refusal(path)[0] == 503, (key, broken, path)
            store(site, key, value, next(times))
            assert not visible(site)


def test_a_blank_or_missing_value_means_no_bindings(site):
    def visible_to_a_new_server():
        with site.serve():
            return visible(site)

    site.server.stop()
    assert not visible_to_a_new_server()
    for blank in (None, ""):
        store(site, BINDINGS_KEY, blank, "2025-02-01 00:00:00")
        assert visible_to_a_new_server(), blank
    site.database.execute("DELETE FROM config")
    assert visible_to_a_new_server()
