"""A value takes its type from the database, or the list is refused."""

import pytest

from declared.setting import JWT, configuration, ids, login
from support.databases import only_on
from support.keysetd import run

ANN = login("ann")
NUMBERS = [5, 50, 100, 9]

# Each of these holds for the numbers from 10 on, and would hold for others if 10 were a text.
FROM_TEN = [
    "n - 1 >= :x - 1",
    "n + 0 >= :x",
    ":x <= n * 1",
    "(n) >= (:x)",
    "NOT n + 0 < :x",
    "abs(n) >= :x",
    "n + 0 BETWEEN :x AND 1000",
    ":x BETWEEN 0 AND n + 0",
    "COALESCE(n, 0) >= :x",
    "n + 0 >= COALESCE(:x, 0)",
    "n + 0 >= CASE WHEN id > 0 THEN :x ELSE 0 END",
    "CASE WHEN n + 0 >= :x THEN 1 ELSE 0 END = 1",
    "(SELECT max(o.n) FROM t o WHERE o.id = t.id) >= :x",
    "EXISTS (SELECT 1 FROM t o WHERE o.id = t.id AND o.n + t.id - o.id >= :x)",
    "id IN (SELECT id FROM t GROUP BY id HAVING sum(n) >= :x)",
    "id IN (WITH w AS (SELECT id, n + 0 AS m FROM t) SELECT id FROM w WHERE m >= :x)",
    "(n, id) >= (:x, 0)",
    "n + 0 /* :a */ >= -- :b\n :x",
    "`end` >= :x",
    "n >= abs(:x)",
    "NULLIF(n, :x) IS NOT NULL AND n > 9",
]


@pytest.fixture
def numbers(database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT, `end` INT, word VARCHAR(9))")
    database.insert("t", ({"id": n, "n": n, "end": n, "word": str(n)} for n in NUMBERS))
    return database


def refusal(database, **settings) -> str:
    return run("serve", config=configuration(database, {"t": settings}), status=2).stderr


def test_a_number_is_compared_as_one_in_any_expression(numbers, serve):
    lists = {f"f{n}": {"from": "t", "filters": {"x": sql}} for n, sql in enumerate(FROM_TEN)}
    for n, sql in enumerate(FROM_TEN):
        lists[f"c{n}"] = {"from": "t", "where": sql.replace(":x", ":claims.x")}
    server = serve(configuration(numbers, lists, auth=JWT))
    for n, sql in enumerate(FROM_TEN):
        assert ids(server.walk(f"/f{n}", ANN, x=10, page_size=1)) == [50, 100], sql
        for claim in (10, "10"):
            assert ids(server.walk(f"/c{n}", login("ann", x=claim))) == [50, 100], sql
        answer = server.get(f"/c{n}", login("ann", x="all"))
        assert answer.status == 403 or answer.page["data"] == [], sql


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_functions_and_patterns_take_text(numbers, serve):
    joined = "CONCAT(:starts, '%')" if numbers.is_mysql else ":starts || '%'"
    filters = {
        "like": "word LIKE :like",
        "starts": f"word LIKE {joined}",
        "folded": "lower(word) = lower(:folded)",
        "length": "substr(word, 1, :length) = '10'",
        "optional": "(:optional IS NULL OR n = :optional)",
        "same": "NULLIF(n, :same) IS NULL",
        "big": "(n > 10) = :big",
        "cast": "n = CAST(:cast AS DECIMAL)",
    }
    server = serve(configuration(numbers, {"t": {"filters": filters}}))
    for query, expected in [
        ({"like": "5%"}, [5, 50]),
        ({"starts": "1"}, [100]),
        ({"folded": "9"}, [9]),
        ({"length": "2"}, [100]),
        ({"optional": "9"}, [9]),
        ({"same": "9"}, [9]),
        ({"big": "true"}, [50, 100]),
        ({"cast": "50"}, [50]),
    ]:
        assert ids(server.walk("/t", **query)) == expected, query


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_claim_keeps_its_json_type(numbers, serve):
    lists = {
        "least": {"from": "t", "where": ":claims.level >= 10"},
        "ordered": {"from": "t", "where": "word < :claims.level"},
        "same": {"from": "t", "where": "word = :claims.level"},
        "admin": {"from": "t", "where": ":claims.admin OR n = 5"},
    }
    server = serve(configuration(numbers, lists, auth=JWT))
    assert server.walk("/least", login("ann", level=9)) == []
    assert len(server.walk("/least", login("ann", level=100))) == 4
    assert ids(server.walk("/same", login("ann", level=9))) == [9]
    assert ids(server.walk("/admin", login("ann", admin=False))) == [5]
    assert len(server.walk("/admin", login("ann", admin=True))) == 4
    assert server.get("/ordered", login("ann", level=9)).status == 403, "'100' is less than '9'"


@only_on("sqlite", "mariadb", "mysql")
def test_a_part_of_a_json_document(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, limits JSON)")
    database.insert("t", ({"id": n, "limits": {"seats": n, "name": f"n{n}"}} for n in NUMBERS))
    seats = "JSON_EXTRACT(limits, '$.seats')"
    for operand in (seats, f"JSON_UNQUOTE({seats})") * database.is_mysql:
        message = refusal(database, filters={"least": f"{operand} >= :least"})
        assert ".yaml:" in message and "types: {least: integer}" in message

    name = "JSON_EXTRACT(limits, '$.name')"
    filters = {
        "least": f"{seats} >= :least",
        "name": f"{'JSON_UNQUOTE' * database.is_mysql}({name}) = :name",
    }
    lists = {
        "t": {"filters": filters} | ({"types": {"least": "integer"}} if database.is_mysql else {}),
        "cleared": {"from": "t", "where": f"{seats} < :claims.seats"},
    }
    server = serve(configuration(database, lists, auth=JWT))
    assert ids(server.walk("/t", ANN, least=10)) == [50, 100]
    assert ids(server.walk("/t", ANN, name="n9")) == [9]
    assert ids(server.walk("/cleared", login("ann", seats=10))) == [5, 9]
    as_text = server.get("/cleared", login("ann", seats="10"))
    assert as_text.status == 403 if database.is_mysql else ids(as_text.page["data"]) == [5, 9]


@only_on("sqlite", "postgres", "mysql")
def test_an_open_type_is_refused_with_the_remedy(numbers):
    assert "both integer and text" in refusal(numbers, filters={"q": "n = :q OR word = :q"})
    assert "types: {a: " in refusal(numbers, path="/{a}/{b}", where=":a < :b")
    assert "nowhere" in refusal(numbers, filters={"x": "nowhere = :x"})


@only_on("postgres")
def test_postgres_is_told_the_given_type(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, nights daterange, seats int4range)")
    database.execute(
        "INSERT INTO t VALUES (1, '[2025-01-01,2025-01-05)', '[1,5)'), (2, 'empty', '[7,9)')"
    )
    filters = {
        "night": "nights @> :night",
        "seat": "seats @> :seat",
        "share": "id * :share = 1",
        "days": "lower(nights) + :days = '2025-01-03'",
    }
    types = {"night": "date", "seat": "integer", "share": "decimal", "days": "integer"}
    server = serve(configuration(database, {"t": {"filters": filters, "types": types}}))
    for query, expected in [
        ({"night": "2025-01-04"}, [1]),
        ({"seat": 8}, [2]),
        ({"share": "0.5"}, [2]),
        ({"days": 2}, [1]),
    ]:
        assert ids(server.walk("/t", **query)) == expected, query


@only_on("postgres")
def test_contains_on_a_collation_that_like_refuses(database, serve):
    database.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a TEXT COLLATE blind, b TEXT)")
    database.execute("INSERT INTO t VALUES (1, 'Łódź', ''), (2, 'x', 'ŁÓD'), (3, 'x', 'y')")
    server = serve(configuration(database, {"t": {"filters": {"q": {"contains": ["a", "b"]}}}}))
    assert ids(server.walk("/t", q="łód")) == [1, 2]


@only_on("mariadb", "mysql")
@pytest.mark.parametrize("charset", ["latin1", "utf8mb3"])
def test_text_that_a_column_cannot_hold_matches_nothing(database, serve, charset):
    database.execute(
        f"CREATE TABLE t (id INT PRIMARY KEY, old VARCHAR(9) CHARACTER SET {charset},"
        " new VARCHAR(9), KEY (old))"
    )
    rows = [(1, "Köln", "a"), (2, "?d", "b"), (3, "x", "😀d"), (4, None, "c")]
    database.insert("t", ({"id": id, "old": old, "new": new} for id, old, new in rows))
    filters = {
        "q": {"contains": ["old", "new"]},
        "one": "old = :one",
        "any": "old IN (:any)",
        "none": "old NOT IN (:none)",
        "other": "NOT old = :other",
        "starts": "old LIKE CONCAT(:starts, '%')",
    }
    lists = {"t": {"filters": filters}, "own": {"from": "t", "where": "old = :sub"}}
    server = serve(configuration(database, lists, auth=JWT))
    for query, expected in [
        ({"q": "😀d"}, [3]),
        ({"q": "KÖ"}, [1]),
        ({"one": "😀d"}, []),
        ({"one": "?d"}, [2]),
        ({"any": ["😀d", "KÖLN", "y"]}, [1]),
        ({"none": ["😀d", "x"]}, [1, 2]),
        ({"other": "😀d"}, [1, 2, 3]),
        ({"starts": "😀"}, []),
    ]:
        assert ids(server.walk("/t", ANN, **query)) == expected, query
    assert [ids(server.walk("/own", login(name))) for name in ("Köln", "köln", "😀d")] == [
        [1],
        [],
        [],
    ]
