"""What a row holds: the JSON form of each type, computed fields, joins and details."""

import json

from declared.setting import configuration, ids
from support.databases import only_on
from support.programs import wait_for

UUID = "0a1b2c3d-0000-4000-8000-00000000000f"

# A type, a literal, and the JSON that it becomes.
COMMON = [
    ("BIGINT", "-9223372036854775807", -9223372036854775807),
    ("INT", "NULL", None),
    ("DOUBLE PRECISION", "0.30000000000000004", 0.30000000000000004),
    ("BOOLEAN", "TRUE", True),
    ("BOOLEAN", "FALSE", False),
    ("TEXT", "'\"é\t\n😀</script>'", '"é\t\n😀</script>'),
    ("DATE", "'2025-01-02'", "2025-01-02"),
]
EXACT = [("DECIMAL(30, 2)", "12345678901234567890.5", "12345678901234567890.50")]
ODBC = [
    *EXACT,
    ("REAL", "5.1", 5.1),
    ("FLOAT8", "'NaN'", "NaN"),
    ("TIME", "'03:04:05.5'", "03:04:05.5"),
    ("TIMESTAMP", "'2025-01-02 03:04:05.000100'", "2025-01-02T03:04:05.0001"),
    ("BYTEA", r"'\x00ff'", "AP8="),
    ("UUID", f"'{UUID}'", UUID),
]
MYSQL = [
    *EXACT,
    ("BIGINT UNSIGNED", "18446744073709551615", 2**64 - 1),
    ("FLOAT", "5.1", 5.1),
    ("BIT(1)", "1", True),
    ("TIME(3)", "'-30:04:05.5'", "-30:04:05.5"),
    ("DATETIME(6)", "'2025-01-02 03:04:05.000100'", "2025-01-02T03:04:05.0001"),
    ("TIMESTAMP NULL", "FROM_UNIXTIME(1735787045)", "2025-01-02T03:04:05Z"),
    ("BLOB", "x'00ff'", "AP8="),
    ("ENUM('a', 'b')", "'b'", "b"),
    ("JSON", """'{"a": [1, null]}'""", {"a": [1, None]}),
]
FORMS = {
    "dm8": ODBC,
    "postgres": [
        *ODBC,
        ("TIMESTAMPTZ", "'2025-01-02 11:04:05+08'", "2025-01-02T03:04:05Z"),
        ("TIMESTAMPTZ", "'infinity'", "infinity"),
        ("JSONB", """'{"a": [1, null]}'""", {"a": [1, None]}),
        ("TEXT[]", """'{a,"b,c",NULL}'""", ["a", "b,c", None]),
        ("INT[]", "'{{1,2},{3,4}}'", [[1, 2], [3, 4]]),
        ("INTERVAL", "'1 day'", "1 day"),
    ],
    "mysql": MYSQL,
    "mariadb": [*MYSQL, ("UUID", f"'{UUID}'", UUID)],
    "sqlite": [
        ("DECIMAL(9, 2)", "12.50", 12.5),
        ("REAL", "-9e999", "-Infinity"),
        ("DATETIME", "'2025-01-02 03:04:05'", "2025-01-02T03:04:05"),
        ("DATETIME", "1735787045", 1735787045),
        ("BLOB", "x'00ff'", "AP8="),
        ("JSON", """'{"a": [1, null]}'""", {"a": [1, None]}),
        ("JSON", "'{broken'", "{broken"),
        ("INT", "'text'", "text"),
        ("TEXT", "CAST(x'61ff0062' AS TEXT)", "a\ufffd\0b"),
    ],
}


def test_the_json_form_of_each_type(database, serve):
    types, literals, expected = zip(*COMMON, *FORMS[database.kind], strict=True)
    names = [f"c{n}" for n in range(len(types))]
    columns = ", ".join(f"{name} {type_}" for name, type_ in zip(names, types, strict=True))
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, {columns})")
    database.execute(f"INSERT INTO t VALUES (1, {', '.join(literals)})")
    [row] = serve(configuration(database, {"t": {"fields": names}})).walk("/t")
    assert [json.dumps(value) for value in row.values()] == [json.dumps(v) for v in expected]


def test_joins_computed_fields_and_details(database, serve):
    database.execute("CREATE TABLE author (id INT PRIMARY KEY, name VARCHAR(9) NOT NULL)")
    database.execute("CREATE TABLE book (id INT PRIMARY KEY, author_id INT, `order` INT)")
    database.execute("CREATE TABLE tag (book_id INT, word VARCHAR(9), weight INT)")
    database.execute("INSERT INTO author VALUES (1, 'Ann'), (2, 'Bo')")
    database.execute("INSERT INTO book VALUES (1, 2, 10), (2, NULL, 20), (3, 1, 30), (4, NULL, 0)")
    database.execute("INSERT INTO tag VALUES (1, 'z', 2), (1, 'a', 1), (3, 'm', 0), (9, 'x', 1)")
    schema = "main" if database.kind == "sqlite" else "public"
    schema = database.query("SELECT DATABASE()")[0][0] if database.is_mysql else schema
    tags = {"from": "tag", "match": "book_id"}
    book = {
        "from": f"{schema}.book b LEFT JOIN author a ON a.id = b.author_id",
        "key": "b.id",
        "fields": [
            "b.id",
            "b.`order`",
            "a.name AS author",
            {"twice": "2 * b.id"},
            {"note": "'a :b ?'"},
        ],
        "sorts": {"author": ["a.name desc nulls last"]},
        "details": {
            "words": tags | {"value": "word"},
            "tags": tags
            | {"fields": ["word", "weight"], "where": "weight > 0", "order": "weight DESC"},
            "others": {
                "from": "book",
                "match": "author_id",
                "parent": "b.author_id",
                "value": "id",
            },
        },
    }
    server = serve(configuration(database, {"book": book}))
    rows = server.walk("/book", page_size=1)
    assert ids(rows) == [1, 3, 4, 2]
    assert rows[0] == {
        "id": 1,
        "order": 10,
        "author": "Bo",
        "twice": 2,
        "note": "a :b ?",
        "words": ["a", "z"],
        "tags": [{"word": "z", "weight": 2}, {"word": "a", "weight": 1}],
        "others": [1],
    }
    assert (rows[1]["words"], rows[1]["tags"], rows[2]["others"]) == (["m"], [], [])
    assert server.walk("/book") == rows
    assert server.walk("/book", page_size=1) == rows
    wait_for(lambda: sum("statements" in line for line in server.log) == 9, "the log")
    # Only a statement's first run is followed by one that confirms the schema.
    counts = [line["statements"] for line in server.log if "statements" in line]
    assert set(counts[:5]) <= {4, 5} and counts[5:] == [4] * 4


@only_on("mariadb", "mysql")
def test_details_match_by_the_columns_collation(database, serve):
    database.execute("CREATE TABLE t (id VARCHAR(9) PRIMARY KEY)")
    database.execute("CREATE TABLE tag (id VARCHAR(9), n INT)")
    database.execute("INSERT INTO t VALUES ('abc'), ('d')")
    database.execute("INSERT INTO tag VALUES ('ABC', 1), ('abc', 2)")
    details = {"tags": {"from": "tag", "match": "id", "value": "n"}}
    rows = serve(configuration(database, {"t": {"details": details}})).walk("/t")
    assert rows == [{"id": "abc", "tags": [1, 2]}, {"id": "d", "tags": []}]
