"""Pages, joined, are the database's own unpaged order less the rows that the caller may not see."""

import pytest

from declared.setting import configuration, ids, login, permission_files
from declared.world import ROWS, SHARES, World, fetch, walk_both_ways
from support.bulk import fill


@pytest.fixture(scope="module")
def world(databases, kind):
    with databases.fresh(kind) as database:
        yield World(database)


@pytest.fixture
def start(world, serve, tmp_path):
    tuples = [f"user:{u} viewer row:{name}" for u, names in world.grants.items() for name in names]
    openfga = permission_files(tmp_path, ["row"], tuples)
    lists = {case.name: case.settings() for case in world.cases}
    return lambda env=None, **more: serve(
        configuration(world.database, lists, openfga=openfga, **more), env
    )


def test_each_page_holds_exactly_the_next_rows_while_rows_come_and_go(world, start):
    server, pages = start(), 0
    for case in world.cases:
        for user in ("all", *world.random.sample(list(SHARES)[1:], 2)):
            pages += walk_both_ways(world, server, case, user)
    assert pages > 10 * len(world.cases)


def test_a_scan_budget_shortens_pages_and_loses_nothing(world, start):
    server, short_pages = start({"KEYSETD_STRATEGIES": "scan:19,filter:3"}, scan_budget=30), 0
    for case in world.cases:
        user = world.random.choice(["half", "some", "few"])
        expected = [n for n in world.order(case, user) if n in world.live]
        size, seen, page = world.random.choice([4, 20, 1000]), [], {"next_cursor": ""}
        turns = iter(range(2 * ROWS, -1, -1))
        while page["next_cursor"] is not None:
            rows, page = fetch(server, case, user, size, page["next_cursor"])
            short_pages += page["has_more"] and len(rows) < size
            seen += rows
            assert seen == expected[: len(seen)] and next(turns), (case, user)
        assert seen == expected, (case, user)

        seen = rows
        while page["prev_cursor"] is not None:
            rows, page = fetch(server, case, user, size, page["prev_cursor"])
            seen = rows + seen
            assert next(turns), (case, user)
        assert seen == expected, (case, user)
    assert short_pages > len(world.cases)


def test_the_largest_page_is_fetched_by_a_composite_key(database, serve, tmp_path):
    database.execute("CREATE TABLE t (a INT, b INT, id INT, other INT, PRIMARY KEY (a, b))")
    fill(database, "t", 12_000, a="n % 2", b="n", id="n", other=0)
    visible = range(10, 12_001, 10)
    openfga = permission_files(tmp_path, ["t"], [f"user:ann viewer t:{n}" for n in visible])
    permission = {"object": "t:{id}", "relation": "viewer"}
    t = {"key": ["b", "a"], "fields": ["id", "other"], "permission": permission}
    server = serve(configuration(database, {"t": t}, openfga=openfga))
    for _ in range(2):  # The second walk knows how few rows are visible.
        assert ids(server.walk("/t", login("ann"), page_size=1000)) == list(visible)
