"""Filters take what people and browsers send, and every value that keysetd prints."""

import json

import pytest

from declared.columns import COLUMNS, ENUM, Column
from declared.setting import JWT, configuration, ids, login
from support.databases import only_on
from support.keysetd import run

MYSQL = {
    "state": Column("TINYINT(1)", ["0", "1", "2", "-1"]),
    "bit": Column("BIT(1)", ["0", "1"]),
    "partial": Column("DATE", ["'0000-00-00'", "'1998-11-00'", "'1998-00-00'", "'1998-11-01'"]),
    "never": Column("DATETIME", ["'0000-00-00 00:00:00'", "'1998-11-00 10:00:00'"]),
    "unset": Column("TIMESTAMP NULL", ["'0000-00-00 00:00:00'", "'2025-01-02 03:04:05'"]),
    "hours": Column("TIME", ["'37:15:00'", "'-100:00:01'", "'00:00:00'"]),
    "document": Column("JSON", ["'{\"a\": 1}'", "'[1, 2]'", "'7'"]),
}
MORE = {
    "mysql": MYSQL,
    "mariadb": MYSQL,
    "postgres": {
        "far": Column("DATE", ["'infinity'", "'0044-03-15 BC'", "'12345-01-02'"]),
        "later": Column("TIMESTAMP", ["'12345-01-02 03:04:05.5'", "'0001-01-01 BC'"]),
        "midnight": Column("TIME", ["'24:00'", "'00:00'"]),
        "vast": Column("NUMERIC", ["1e100", "'Infinity'", "1e-100"]),
        "words": Column("TEXT[]", ["""ARRAY['a"b', 'c,d', 'e\\f', 'NULL', NULL]""", "'{{a},{b}}'"]),
        "prices": Column("NUMERIC[]", ["'{0.1,19.99}'", "'{123456789012345678901234567890}'"]),
    },
    "sqlite": {
        "epoch": Column("DATETIME", ["0", "1735787045", "1735787046000", "2460677.5"]),
        "letter": Column("BOOLEAN", ["'t'", "'false'", "2"]),
        "precise": Column("NUMERIC", ["9007199254740993", "9007199254740992", "1.5"]),
        "clock": Column("TIME", ["'10:45'", "'10:45:01.500'"]),
    },
}
# JSON cannot carry text that is not UTF-8, or say that a string stands for bytes.
NOT_IN_JSON = {"sqlite": {"broken", "loose", "mostly"}, "postgres": {"tree"}}


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_printed_value_finds_its_row(database, serve):
    columns = COLUMNS[database.kind] | MORE[database.kind]
    columns = {n: c for n, c in columns.items() if n not in NOT_IN_JSON.get(database.kind, ())}
    if database.is_postgres:
        database.execute(f"CREATE TYPE stage AS {ENUM}")
    if database.is_mysql:
        database.execute("SET sql_mode = '', time_zone = '+00:00'")
    definitions = ", ".join(f"`{name}` {column.type}" for name, column in columns.items())
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, {definitions})")
    for id in range(max(len(column.values) for column in columns.values())):
        values = (c.values[id] if id < len(c.values) else "NULL" for c in columns.values())
        database.execute(f"INSERT INTO t VALUES ({id}, {', '.join(values)})")

    filters = {name: f"`{name}` = :{name}" for name in columns}
    filters |= {f"{name}_in": f"`{name}` IN (:{name}_in)" for name in columns}
    fields = ["id", *(f"`{name}`" for name in columns)]
    server = serve(configuration(database, {"t": {"fields": fields, "filters": filters}}))
    missed = []
    for row in server.walk("/t"):
        for name in columns:
            if row[name] is None:
                continue
            text = row[name] if isinstance(row[name], str) else json.dumps(row[name])
            for query in ({name: text}, {f"{name}_in": [text] * 3}):
                answer = server.get("/t", **query)
                if answer.status != 200 or row["id"] not in ids(answer.page["data"]):
                    missed.append((query, answer.status))
    assert not missed, str(missed)


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_values_as_people_and_browsers_send_them(database, serve):
    moment = "DATETIME" if database.is_mysql else "TIMESTAMP"
    database.execute(
        f"CREATE TABLE t (id INT PRIMARY KEY, at {moment}, clock TIME, day DATE, done BOOLEAN,"
        " price DECIMAL(9, 2))"
    )
    database.execute(
        "INSERT INTO t VALUES (1, '2025-09-04 14:30:00', '10:45:00', '2025-09-04', TRUE, 0.5),"
        " (2, '2025-09-04 14:30:01', '09:45:00', '2025-09-05', FALSE, 1000)"
    )
    names = ("id", "at", "clock", "day", "done", "price")
    server = serve(configuration(database, {"t": {"filters": {n: f"{n} = :{n}" for n in names}}}))
    accepted = {
        "at": [
            "2025-09-04T14:30",
            "2025-09-04 14:30:00",
            "2025-09-04t14:30:00.000z",
            "2025-09-04T16:30+02:00",
            "2025-09-04T16:30:00 02:00",
            "2025-09-04 09:30:00 -0500",
            "2025-09-04 14:30:00 UTC",
        ],
        "clock": ["10:45", "10:45:00.000"],
        "day": ["2025-09-04 ", "2025-09-04T00:00:00.000Z"],
        "done": ["on", "True", "yes", "t"],
        "price": [".5", "0.50", "5e-1", " 0.5"],
        "id": [" 1", "+1", "01"],
    }
    for name, texts in accepted.items():
        for text in texts:
            assert ids(server.walk("/t", **{name: text})) == [1], (name, text)
    for name, text in [
        ("at", "09/04/2025"),
        ("at", "2025-09-04T25:00"),
        ("at", "2025-09-04T14:30 pm"),
        ("clock", "10:61"),
        ("day", "2025-02-30"),
        ("price", "1,000"),
    ]:
        answer = server.get("/t", **{name: text})
        assert answer.status == 400 and f"{name} must be" in answer.json["detail"], text


@only_on("sqlite", "mariadb", "mysql")
def test_a_boolean_that_holds_integers_is_described_so(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, state BOOLEAN NOT NULL)")
    database.insert("t", ({"id": n, "state": n} for n in (-1, 0, 1, 2)))
    settings = {"fields": ["state"], "filters": {"state": "state = :state"}}
    server = serve(configuration(database, {"t": settings}))
    assert [row["state"] for row in server.walk("/t")] == [-1, False, True, 2]
    assert server.walk("/t", state=2) == [{"state": 2}]
    row = server.get("/openapi.json").json["components"]["schemas"]["t_row"]
    assert row["properties"]["state"]["type"] == ["boolean", "integer"]


MIDNIGHT = 1740873600
SPELLINGS = [
    "2025-03-02",
    "2025-03-02 00:00",
    "2025-03-02 00:00:00",
    "2025-03-02 00:00:00.000000",
    "2025-03-02T00:00:00.000Z",
    "2025-03-02 00:00:00.000 +00:00",
    "2025-03-02 00:00:00 +0000 UTC",
    "2025-03-01T12:00:00-12:00",
    "2025-03-02T14:00:00+14:00",
    MIDNIGHT,
    MIDNIGHT * 10**3,
    MIDNIGHT * 10**6,
    MIDNIGHT * 10**9,
    MIDNIGHT / 86400 + 2440587.5,
]


@only_on("sqlite")
@pytest.mark.parametrize("index", ["at", "id"])
def test_sqlite_times_go_by_the_instant(database, serve, index):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, edited DATETIME)")
    database.execute(f"CREATE INDEX one ON t ({index})")
    filters = {
        "since": "at >= :since",
        "after": ":after < at",
        "before": "at < :before",
        "until": "at BETWEEN '2025-03-02T00:00Z' AND :until",
        "within": ":within BETWEEN '2025-01-01' AND at",
        "on": "at = :on",
        "changed": "COALESCE(edited, at) >= :changed",
    }
    server = serve(configuration(database, {"t": {"filters": filters}}))
    earlier, later = "2025-03-01 10:15:00.482113", MIDNIGHT + 1
    for values in [*([each] for each in SPELLINGS), SPELLINGS, [earlier, *SPELLINGS, later]]:
        database.execute("DELETE FROM t")
        database.insert("t", ({"id": n, "at": at} for n, at in enumerate(values)))
        same = [n for n, at in enumerate(values) if at not in (earlier, later)]
        before = [n for n, at in enumerate(values) if at == earlier]
        after = [n for n, at in enumerate(values) if at == later]
        expected = {"since": same + after, "after": after, "before": before, "until": same}
        expected |= {"on": same, "changed": same + after, "within": same + after}
        found = {name: ids(server.walk("/t", **{name: "2025-03-02"})) for name in filters}
        assert found == expected, values


@only_on("sqlite")
def test_sqlite_booleans_go_by_their_truth(database, serve):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, b BOOLEAN)")
    database.execute("CREATE INDEX by_b ON t (b)")
    values = ["t", "true", "True", 1, "f", "FALSE", 0, None]
    database.insert("t", ({"id": n, "b": b} for n, b in enumerate(values)))
    filters = {"b": "b = :b", "other": "b <> :other", "same": "b IS :same"}
    filters["known"] = "CASE WHEN id >= 0 THEN COALESCE(b, FALSE) END = :known"
    server = serve(configuration(database, {"t": {"fields": ["id", "b"], "filters": filters}}))
    assert [row["b"] for row in server.walk("/t")] == [True] * 4 + [False] * 3 + [None]
    for query in ({"b": "true"}, {"other": "false"}, {"same": "true"}, {"known": "true"}):
        assert ids(server.walk("/t", page_size=1, **query)) == [0, 1, 2, 3]
    assert ids(server.walk("/t", b="false")) == [4, 5, 6]


@only_on("sqlite")
def test_sqlite_refuses_what_it_could_compare_only_as_stored(database):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME)")
    filters = {"on": "(:on, id) IN (SELECT at, id FROM t)"}
    settings = {"filters": filters, "types": {"on": "timestamp"}}
    refusal = run("serve", config=configuration(database, {"t": settings}), status=2).stderr
    assert "compare the column with it directly" in refusal


@only_on("postgres")
def test_an_array_in_a_claim_keeps_its_digits(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, rates NUMERIC[])")
    database.execute("INSERT INTO t VALUES (1, '{0.1,19.99}'), (2, '{0.1}')")
    lists = {"t": {"where": "rates = :claims.rates"}}
    server = serve(configuration(database, lists, auth=JWT))
    assert ids(server.walk("/t", login("ann", rates=[0.1, 19.99]))) == [1]


@only_on("postgres")
def test_a_pattern_that_ends_with_its_escape_fails_whatever_the_rows_are(database, serve):
    database.execute(r"CREATE TABLE t AS SELECT 1 AS id, 'secret\' AS name")
    refusing = {
        "plain": ("name LIKE :plain", "\\"),
        "folded": ("lower(name) NOT ILIKE '%' || lower(:folded)", "\\"),
        "own": ("name LIKE :own ESCAPE '!'", "!"),
    }
    filters = {name: sql for name, (sql, _) in refusing.items()}
    filters["starts"] = "name LIKE :starts || '%'"
    server = serve(configuration(database, {"t": {"filters": filters}}))
    for name, (_, escape) in refusing.items():
        for start in ("sec", "other", escape * 2):
            answer = server.get("/t", **{name: start + escape})
            assert answer.status == 400 and f"lone {escape}" in answer.json["detail"], name
    assert (
        ids(server.walk("/t", plain="secret\\\\")) == ids(server.walk("/t", own="secret\\")) == [1]
    )
    assert server.walk("/t", starts="sec\\") == []
