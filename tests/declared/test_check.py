"""`keysetd check`, and whether lists seek once its advice has been taken."""

import subprocess

import pytest

from declared.setting import configuration, ids, permission_files
from support.databases import only_on
from support.keysetd import run

EXPLAINED = ("sqlite", "postgres", "mariadb", "mysql")
ROWS = 30_000

DOCUMENT = """CREATE TABLE document (id INTEGER PRIMARY KEY, project_id INT NOT NULL,
    author_id INT NOT NULL, title VARCHAR(80) NOT NULL, pinned BOOLEAN NOT NULL, score INT,
    updated_at INT NOT NULL, deleted_at INT)"""
SORTS = {
    "id": ["id desc"],
    "recent": ["updated_at desc"],
    "title": ["pinned desc", "lower(title) asc"],
    "first": ["score nulls first"],
    "last": ["score nulls last"],
    "inner_first": ["pinned", "score desc nulls first"],
    "inner_last": ["pinned", "score desc nulls last"],
}
LISTS = {
    "documents": {
        "path": "/projects/{project}/documents",
        "from": "document",
        "where": "project_id = :project AND deleted_at IS NULL",
        "fields": ["id", "title"],
        "sorts": SORTS,
        "filters": {"author": "author_id IN (:author)", "since": "updated_at >= :since"},
    },
    "joined": {
        "from": "document d JOIN author a ON a.id = d.author_id",
        "key": "d.id",
        "fields": ["d.id", "a.name"],
        "sorts": {"recent": ["d.updated_at desc"]},
    },
}


def create(database, count: int):
    database.execute(DOCUMENT)
    database.execute("CREATE TABLE author (id INTEGER PRIMARY KEY, name VARCHAR(20))")
    database.execute("CREATE INDEX by_author ON document (author_id)")
    database.insert("author", ({"id": n, "name": f"a{n}"} for n in range(min(count, 2000))))
    database.insert(
        "document",
        (
            {
                "id": n,
                "project_id": 2 if n % 50 == 1 else 1,
                "author_id": n % 2000,
                "title": f"{'tT'[n % 2]}{n * 7919 % 5000}",
                "pinned": n % 7 == 0,
                "score": None if n % 3 == 0 else n * 31 % 4,
                "updated_at": n * 7919 % 9000,
                "deleted_at": 1 if n % 11 == 0 else None,
            }
            for n in range(1, count + 1)
        ),
    )
    database.analyze("document", "author")


def check(database, lists: dict, status: int, **settings) -> str:
    return run("check", config=configuration(database, lists, **settings), status=status).stdout


def statements(script: str) -> list[str]:
    return [line for line in script.splitlines() if not line.startswith("--")]


def follow_advice(database, lists: dict) -> str:
    script = check(database, lists, status=1)
    for statement in statements(script):
        database.execute(statement)
    return script


@only_on(*EXPLAINED)
@pytest.mark.parametrize("count", [0, 5])
def test_a_small_table_gets_the_verdicts_of_a_large_one(database, count):
    create(database, count)
    script = follow_advice(database, LISTS)
    assert script.count("does not seek") == len(SORTS) + 1, script
    database.analyze("document")
    assert check(database, LISTS, status=0).count(" seeks\n") == len(SORTS) + 1
