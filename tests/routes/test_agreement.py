"""Counts, facets, exports and single rows equal the walk, for random data, callers and filters."""

import json
from collections import Counter
from pathlib import Path

import pytest

from declared.setting import configuration, login, permission_files
from declared.test_strategies import FORCED, MODEL, SharedWorld, grants
from declared.world import SHARES, Case
from routes.calls import csv_lines, json_lines, ok, post, segment
from support.databases import only_on

# These columns of SQLite hold values that are not of their type, which a path cannot name.
UNTYPED = {"loose", "mostly", "broken"}


def key_segment(row: dict, column: str) -> str:
    return segment(json.dumps(row[column]) if column == "tree" else row[column])


def facets_of(world) -> list[str]:
    """JSON and arrays cannot be facets, nor can a long text on MySQL."""
    refused = {"numbers", "tree"} | ({"prose"} if world.database.is_mysql else set())
    return [f"{name}_n" for name in world.types if name not in refused]


def settings(world, case: Case) -> dict:
    fields = dict.fromkeys(["n", "shelf", *case.key, *facets_of(world)])
    return world.settings(case) | {
        "fields": list(fields),
        "filters": {"shelves": "shelf IN (:shelves)", "least": "slot >= :least"},
        "count": {"by": ["shelf", *facets_of(world)]},
        "export": True,
        "item": case.parts == 1,
    }


@pytest.fixture(scope="module")
def world(databases, kind):
    with databases.fresh(kind) as database:
        yield SharedWorld(database)


@pytest.fixture(scope="module")
def config(world, tmp_path_factory):
    tuples = [f"user:{u} viewer row:{name}" for u, names in world.grants.items() for name in names]
    files = permission_files(tmp_path_factory.mktemp("files"), [], tuples + grants().tuples)
    Path(files["model_file"]).write_text(json.dumps(MODEL))
    lists = {case.name: settings(world, case) for case in world.cases}
    return configuration(world.database, lists, openfga=files)


def expected_facet(world, name: str, rows: list[dict]) -> list[dict]:
    """The database says which rows have equal values. The first of them gives the spelling."""
    ranks = dict(world.database.query(f"SELECT n, DENSE_RANK() OVER (ORDER BY {name}) FROM whole"))
    spellings = {ranks[row["n"]]: row[name] for row in reversed(rows)}
    # Values that print alike are one as well, such as an empty text and an empty blob in SQLite.
    counts = Counter(spellings[ranks[row["n"]]] for row in rows)
    return [{"value": value, "count": count} for value, count in counts.most_common()]


def check_counts(world, server, path: str, caller: dict, query: dict, rows: list[dict]):
    for limit in {max(len(rows) - 1, 1), len(rows) or 1, world.random.randint(1, 400)}:
        expected = {"count": min(len(rows), limit), "exact": len(rows) <= limit}
        assert server.get(f"{path}:count", caller, limit=limit, **query).json == expected
        names = ["shelf", "word_n", *world.random.sample(facets_of(world), 3)]
        facets = {name: expected_facet(world, name, rows[:limit]) for name in names}
        answer = post(server, f"{path}:count", query | {"limit": limit, "by": names}, caller)
        assert ok(answer).json == expected | {"by": facets}


def check_items(world, server, case: Case, caller: dict, query: dict, rows: list[dict]):
    def fetch(row: dict):
        key = "/".join(key_segment(row, column) for column in case.key)
        return server.get(f"/{case.name}/{key}", caller, **query)

    # An empty text cannot be a segment of a path.
    shown = [row for row in rows if all(row[column] != "" for column in case.key)]
    for row in world.random.sample(shown, min(len(shown), 8)):
        assert ok(fetch(row)).json == row, case
    if set(case.key) <= set(world.rows[0]):
        numbers = {row["n"] for row in rows}
        absent = [row for row in world.rows[::2] if row["n"] not in numbers]
        for row in world.random.sample(absent, 8):
            assert fetch({name: str(value) for name, value in row.items()}).status == 404, case


def test_every_route_agrees_with_the_pages(world, config, serve):
    check_routes(world, serve(config))


@only_on("sqlite")
def test_they_agree_when_scans_end_early(world, config, serve):
    strategies = {"KEYSETD_STRATEGIES": FORCED["mixed"]}
    check_routes(world, serve(config | {"scan_budget": 23}, strategies))


def test_a_key_of_any_type_finds_its_row(world, serve):
    names = [name for name in world.types if name not in UNTYPED]
    own = {"from": "whole", "where": "n < 40", "item": True}
    lists = {name: own | {"key": ["n", name], "fields": ["n", name]} for name in names}
    server = serve(configuration(world.database, lists))
    lost = []
    for name in names:
        for row in {segment(row[name]): row for row in server.walk(f"/{name}")}.values():
            answer = server.get(f"/{name}/{row['n']}/{key_segment(row, name)}")
            lost += [(row, answer.status)] * (row[name] != "" and answer.json != row)
    assert not lost


def check_routes(world, server):
    seen = 0
    for case in world.cases:
        user = world.random.choice(["all", "half", *SHARES])
        path, caller = f"/{case.name}", login(user)
        query = case.query | world.random.choice([{}, {"least": world.random.randrange(30)}])
        pages = server.pages(path, caller, page_size=100, **query)
        rows = [row for page in pages for row in page["data"]]
        assert [row["n"] for row in rows] == [
            n
            for n in world.order(case, user)
            if n in world.live and world.rows[n]["slot"] >= query.get("least", 0)
        ]
        seen += len(rows)

        check_counts(world, server, path, caller, query, rows)
        assert json_lines(server.get(f"{path}:export", caller, **query)) == rows
        header, *lines = csv_lines(
            post(server, f"{path}:export", query | {"format": "csv"}, caller)
        )
        assert header == settings(world, case)["fields"]
        assert [(int(line[0]), len(line)) for line in lines] == [(r["n"], len(r)) for r in rows]
        if case.parts == 1 and not UNTYPED & set(case.key):
            check_items(world, server, case, caller, query, rows)
    assert seen > 100
