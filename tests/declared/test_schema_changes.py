"""After any DDL, the very next request is right."""

import pytest

from declared.setting import configuration, ids
from support.databases import only_on
from support.programs import wait_for

SERVERS = only_on("postgres", "mariadb", "mysql")


def change(database, column: str, type: str, table: str = "t") -> None:
    if database.is_mysql:
        database.execute(f"ALTER TABLE {table} MODIFY {column} {type}")
    else:
        database.execute(f"ALTER TABLE {table} ALTER {column} TYPE {type} USING {column}::{type}")


def rebuild(database, columns: str) -> None:
    """Swap the table by renaming, as SQLite's migrations and online schema tools do."""
    database.execute(f"CREATE TABLE t_new ({columns})")
    database.execute("INSERT INTO t_new SELECT * FROM t")
    database.execute("ALTER TABLE t RENAME TO t_old")
    database.execute("ALTER TABLE t_new RENAME TO t")


@only_on("sqlite", "postgres", "mariadb", "mysql")
@pytest.mark.parametrize("swapped", [False, True])
def test_a_sorted_column_becomes_nullable(database, serve, swapped):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL)")
    database.insert("t", ({"id": n, "a": n % 3, "b": n % 2} for n in range(12)))
    sorts = {"up": ["a"], "down": ["a desc"], "second": ["b", "a"], "other": ["b desc", "a desc"]}
    server = serve(
        configuration(
            database, {name: {"from": "t", "sorts": {name: terms}} for name, terms in sorts.items()}
        )
    )
    firsts = {}
    for name in sorts:
        assert len(server.walk(f"/{name}", page_size=2)) == 12
        firsts[name] = server.get(f"/{name}", page_size=2).page

    if swapped or database.kind == "sqlite":
        rebuild(database, "id INT PRIMARY KEY, a INT, b INT NOT NULL")
    elif database.is_mysql:
        change(database, "a", "INT NULL")
    else:
        database.execute("ALTER TABLE t ALTER a DROP NOT NULL")
    database.insert("t", ({"id": n, "a": None, "b": n % 2} for n in range(12, 16)))
    for name, terms in sorts.items():
        direction = " desc" * terms[-1].endswith("desc")
        order = database.query(f"SELECT id FROM t ORDER BY {', '.join(terms)}, id{direction}")
        expected = [id for (id,) in order]
        rest = expected[expected.index(firsts[name]["data"][-1]["id"]) + 1 :]
        assert ids(server.walk(f"/{name}", cursor=firsts[name]["next_cursor"], page_size=2)) == rest
        assert ids(server.walk(f"/{name}", page_size=2)) == expected


@SERVERS
def test_an_enum_gains_labels(database, serve):
    if database.is_postgres:
        database.execute("CREATE TYPE stage AS ENUM ('a', 'c', 'e')")
    stage = "stage" if database.is_postgres else "ENUM('a', 'c', 'e')"
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, stage {stage} NOT NULL)")
    database.insert("t", ({"id": n, "stage": "aacceeee"[n // 10]} for n in range(0, 80, 10)))
    lists = {
        "t": {"sorts": {"stage": ["stage"]}},
        "filtered": {"from": "t", "filters": {"stage": "stage = :stage"}},
    }
    server = serve(configuration(database, lists))
    expected = list(range(0, 80, 10))
    for labels, label, id in [("acef", "f", 99), ("abcef", "b", 15)]:
        assert ids(server.walk("/t", page_size=2)) == expected
        assert server.get("/filtered", stage=label).status == 400
        if database.is_postgres:
            database.execute(
                f"ALTER TYPE stage ADD VALUE '{label}'" + " BEFORE 'c'" * (label == "b")
            )
        else:
            change(database, "stage", f"ENUM{tuple(labels)} NOT NULL")
        database.insert("t", [{"id": id, "stage": label}])
        expected = sorted([*expected, id])
        assert ids(server.walk("/t", page_size=2)) == expected
        assert ids(server.walk("/filtered", stage=label)) == [id]


@SERVERS
def test_a_filtered_column_changes_its_type(database, serve):
    moment = "DATETIME" if database.is_mysql else "TIMESTAMP"
    single = "FLOAT" if database.is_mysql else "REAL"
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, due DATE, size {single}, code INT)")
    database.execute("CREATE TABLE tag (id INT, number INT)")
    database.execute("INSERT INTO t VALUES (1, '2025-01-02', 1, 7), (2, '2025-01-02', 2, 8)")
    database.execute("INSERT INTO tag VALUES (1, 7), (2, 8)")
    filters = {
        "since": "due >= :since",
        "size": "size = :size",
        "code": "code = :code",
        "tag": "id IN (SELECT id FROM tag WHERE number = :tag)",
    }
    tags = {"from": "tag", "match": "id", "where": "number = :number", "value": "id"}
    lists = {
        "t": {"filters": filters},
        "d": {"from": "t", "path": "/d/{number}", "details": {"tags": tags}},
    }
    server = serve(configuration(database, lists, pool_size=1))

    def found(**query):
        return ids(server.walk("/t", **query))

    assert found(since="2025-01-02") == [1, 2]
    change(database, "due", moment)
    database.execute("UPDATE t SET due = '2025-01-02 21:00:00' WHERE id = 2")
    assert found(since="2025-01-02T20:00:00") == [2]

    assert found(size=1) == [1]
    change(database, "size", "DECIMAL(20, 10)")
    database.execute("UPDATE t SET size = 5.1000000001 + id * 0.0000000001")
    assert found(size="5.1000000002") == [1]

    assert found(code=7) == [1]
    change(database, "code", "VARCHAR(9)")
    database.execute("UPDATE t SET code = '007' WHERE id = 2")
    assert found(code=7) == [1]
    change(database, "code", "INT")
    assert server.get("/t", code="7abc").status == 400

    assert found(tag=7) == [1] and [r["tags"] for r in server.walk("/d/7")] == [[1], []]
    change(database, "number", "VARCHAR(9)", "tag")
    database.execute("UPDATE tag SET number = '007' WHERE id = 2")
    assert found(tag=7) == [1] and [r["tags"] for r in server.walk("/d/7")] == [[1], []]


@SERVERS
def test_a_listed_column_is_widened_or_dropped(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, title VARCHAR(5))")
    database.execute("INSERT INTO t VALUES (1, 'a')")
    server = serve(configuration(database, {"t": {"fields": ["id", "title"]}}))
    for column, type in [("title", "VARCHAR(50)"), ("title", "TEXT"), ("id", "BIGINT")]:
        assert server.walk("/t") == [{"id": 1, "title": "a"}]
        change(database, column, type)
    assert server.walk("/t") == [{"id": 1, "title": "a"}]
    database.execute("ALTER TABLE t DROP COLUMN title")
    assert server.get("/t").status == 500
    database.execute("ALTER TABLE t ADD COLUMN title INT")
    assert server.walk("/t") == [{"id": 1, "title": None}]


@SERVERS
def test_a_details_column_changes_its_type(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    database.execute("CREATE TABLE tag (owner INT, word VARCHAR(9))")
    database.execute("INSERT INTO t VALUES (2)")
    database.execute("INSERT INTO tag VALUES (2, 'a')")
    tags = {"from": "tag", "match": "owner", "value": "word"}
    server = serve(configuration(database, {"t": {"details": {"tags": tags}}}, pool_size=1))
    assert server.walk("/t") == [{"id": 2, "tags": ["a"]}]
    change(database, "owner", "DECIMAL(9, 2)", "tag")
    database.execute("INSERT INTO t VALUES (3)")  # Two owners make a statement that is new.
    assert server.walk("/t") == [{"id": 2, "tags": ["a"]}, {"id": 3, "tags": []}]


@only_on("mariadb", "mysql")
def test_a_column_changes_its_character_set(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, city VARCHAR(9) CHARACTER SET latin1)")
    database.execute("INSERT INTO t VALUES (1, 'Oslo')")
    server = serve(configuration(database, {"t": {"filters": {"city": "city = :city"}}}))
    assert ids(server.walk("/t", city="oslo")) == [1]
    change(database, "city", "VARCHAR(9) COLLATE latin1_bin")
    assert server.walk("/t", city="oslo") == []
    change(database, "city", "VARCHAR(9) CHARACTER SET utf8mb4")
    database.execute("INSERT INTO t VALUES (2, 'Łódź')")
    assert ids(server.walk("/t", city="Łódź")) == [2]
    database.execute("DELETE FROM t WHERE id = 2")
    change(database, "city", "VARCHAR(9) CHARACTER SET latin1")
    assert server.walk("/t", city="Łódź") == []


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_an_ordinary_page_pays_no_statement_for_it(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL)")
    database.insert("t", ({"id": n, "n": n} for n in range(60)))
    settings = {"filters": {"least": "n >= :least"}, "page_size": 2}
    server = serve(configuration(database, {"t": settings}, pool_size=1))
    for page in server.pages("/t", least=0):
        database.execute("UPDATE t SET n = n + 1 WHERE id = ?", [page["data"][0]["id"]])
    wait_for(lambda: sum("statements" in line for line in server.log) == 30, "the log")
    assert [line["statements"] for line in server.log if "statements" in line][2:] == [1] * 28
