"""Binding a caller's candidates into the query changes the cost, but never the rows."""

from dataclasses import dataclass

from declared.setting import configuration, ids, login, permission_files
from support.databases import only_on

UUID = "0a1b2c3d-0000-4000-8000-00000000000f"
# No row has these ids, though a database might convert them to a row's value, or fail to.
STRAYS = ["007", "+7", "7.0", "1e3", "0x7", "-0", "x", "NULL", '{"', "9" * 30, "70000", "-70000"]
STRAYS += [str(2**63), str(2**64), UUID.upper(), "{" + UUID + "}", "a" * 200]
HIDDEN_ROWS = 1200


@dataclass
class Case:
    type: str
    visible: dict[str, str]  # The id that each SQL literal gives.
    hidden: str = "NULL"  # A value that has no grant, though the database may find it for some id.
    is_bound: bool = True
    strays: tuple[str, ...] = ()


ANYTHING = {"'a'": "a", "x'00ff'": "00ff", "x'12'": "12", "12": "12", "'13'": "13", "1.5": "1.5"}
INTEGERS = Case("INT", {"0": "0", "-3": "-3", "1000": "1000"}, "7")
TEXTS = Case("VARCHAR(9)", {"'a'": "a", "'007'": "007", "'Łódź'": "Łódź", "'😀'": "😀"}, "'A'")
MYSQL = [
    INTEGERS,
    TEXTS,
    Case("YEAR", {"0": "0", "2007": "2007", "1999": "1999"}, "1970", strays=("70",)),
    Case("BIT(8)", {"0": "0", "55": "55", "255": "255"}, "7"),
    Case("BIT(64)", {"1": "1", str(2**64 - 1): str(2**64 - 1)}, "7"),
    Case("INT(5) ZEROFILL", {"8": "8"}, "7", strays=("00007",)),
    Case("BIGINT UNSIGNED", {"1": "1", str(2**64 - 1): str(2**64 - 1)}, "7", strays=("-1",)),
    Case("BIGINT", {"-1": "-1", str(-(2**63)): str(-(2**63))}, "7", strays=(str(2**64 - 2),)),
    Case("CHAR(9)", {"'a  '": "a", "'12'": "12"}, "'A'"),
    Case("CHAR(9) CHARSET latin1", {"'ann@a|b'": "ann@a|b"}, "'A'"),
    Case("CHAR(9) CHARSET ucs2", {"'b'": "b"}, "'B'"),
    Case("CHAR(9) CHARSET latin1", {"'é'": "é"}, is_bound=False, strays=("Ł",)),
    Case("CHAR(9) CHARSET utf8mb3", {"'b'": "b"}, is_bound=False, strays=("😀",)),
    Case("CHAR(9) CHARSET swe7", {"'b'": "b"}, is_bound=False, strays=("a@b",)),
    Case("CHAR(9) CHARSET cp1250", {"_cp1250 x'6181'": "a?"}, is_bound=False),
    Case("CHAR(9) CHARSET sjis", {"_sjis x'5c'": "\\", "_sjis x'815f'": "\\"}, is_bound=False),
    Case("BINARY(3)", {"x'01'": "010000"}, "x'02'", is_bound=False),
    Case("SET('2', '1')", {"'1'": "1", "'2,1'": "2,1"}, "'2'", is_bound=False),
    Case("ENUM('2', '1')", {"'1'": "1"}, "'2'", is_bound=False),
    Case("DECIMAL(3, 1)", {"8": "8.0"}, "9", is_bound=False),
]
CASES = {
    "sqlite": [
        *(Case(name, ANYTHING, "7") for name in ("TEXT", "", "INTEGER", "BLOB", "REAL", "DATE")),
        Case("", {"1e300": "1e+300", "9e999": "Infinity", "8.0": "8", "'007'": "007"}, "7"),
        Case("TEXT COLLATE NOCASE", {"'a'": "a", "x'ab'": "ab"}, "'A'"),
    ],
    "postgres": [
        INTEGERS,
        TEXTS,
        Case("smallint", {"8": "8"}, "7"),
        Case("uuid", {f"'{UUID.upper()}'": UUID}, "'00000000-0000-0000-0000-000000000000'"),
        Case("small", {"8": "8"}, "7"),
        Case("code", {"'ab'": "ab"}, "'cd'"),
        Case("hidden.citext", {"'Ann'": "Ann"}, "'ann'"),
        Case("char(3)", {"'abc'": "abc", "'a'": "a"}, "'b'"),
        Case("name", {"'b'": "b"}, "'c'"),
        Case("mood", {"'glad'": "glad"}, "'sad'", is_bound=False),
        Case("inet", {"'10.0.0.1'": "10.0.0.1"}, "'10.0.0.2'", is_bound=False),
        Case("bytea", {"'\\x00ff'": "00ff"}, is_bound=False),
    ],
    "mysql": MYSQL,
    "mariadb": [
        *MYSQL,
        Case("UUID", {f"'{UUID}'": UUID}, strays=("ffffffff-ffff-ffff-0fff-ffffffffffff",)),
        Case("INET4", {"'10.0.0.1'": "10.0.0.1"}, "'10.0.0.2'"),
    ],
    "dm8": [INTEGERS, TEXTS],
}
POSTGRES_TYPES = """
CREATE SCHEMA hidden; CREATE EXTENSION citext SCHEMA hidden;
CREATE DOMAIN small AS int CHECK (VALUE BETWEEN 1 AND 9);
CREATE DOMAIN code AS varchar(2) CHECK (VALUE ~ '^[a-z]+$');
CREATE TYPE mood AS ENUM ('sad', 'glad');
"""


def test_every_type_of_column_gives_its_visible_rows(database, serve, tmp_path):
    cases = {f"c{n}": case for n, case in enumerate(CASES[database.kind])}
    if database.kind == "postgres":
        database.execute(POSTGRES_TYPES)
    columns = ", ".join(f"{name} {case.type}" for name, case in cases.items())
    database.execute(f"CREATE TABLE doc (id INT PRIMARY KEY, {columns})")
    database.insert("doc", ({"id": n} for n in range(HIDDEN_ROWS + 10)))
    hidden = ", ".join(f"{name} = {case.hidden}" for name, case in cases.items())
    database.execute(f"UPDATE doc SET {hidden} WHERE id % 100 = 99")
    lists, tuples = {}, set()
    for name, case in cases.items():
        database.execute(f"CREATE INDEX by_{name} ON doc ({name})")
        permission = {"object": f"{name}:{{{name}}}", "relation": "viewer"}
        lists[name] = {"from": "doc", "permission": permission}
        tuples |= {f"user:ann viewer {name}:{i}" for i in (*case.visible.values(), *case.strays)}
        tuples |= {f"user:bob viewer {name}:{i}" for i in (*case.visible.values(), *STRAYS)}
    openfga = permission_files(tmp_path, cases, sorted(tuples))
    server = serve(configuration(database, lists, openfga=openfga, scan_budget=HIDDEN_ROWS - 1))
    assert all(server.get(f"/{name}", login("ann")).page["data"] == [] for name in cases)

    # The values are written late, so that nothing that was learnt at the start can hold.
    for name, case in cases.items():
        for n, literal in enumerate(case.visible, HIDDEN_ROWS):
            database.execute(f"UPDATE doc SET {name} = {literal} WHERE id = {n}")
    for name, case in cases.items():
        expected = list(range(HIDDEN_ROWS, HIDDEN_ROWS + len(case.visible)))
        for user in ("ann", "bob"):
            pages = [ids(page["data"]) for page in server.pages(f"/{name}", login(user))]
            # Without candidates, the first page uses up the budget before any visible row.
            assert pages == [expected] or (not case.is_bound and pages == [[], expected]), case


@only_on("sqlite")
def test_a_key_of_any_type_is_listed_once(database, serve, tmp_path):
    tables = {"texts": "TEXT", "integers": "INT", "untyped": "", "row_ids": "INTEGER"}
    for table, declared in tables.items():
        database.execute(f"CREATE TABLE {table} (id {declared} PRIMARY KEY, n INT)")
        database.insert(table, ({"id": n, "n": n} for n in range(1, 2000)))
    tuples = [f"user:ann viewer doc:{i}" for i in ("1998", "01998", "2000", "ff", "2000.5")]
    own = {
        "fields": ["n"],
        "sorts": {"n": ["n"]},
        "permission": {"type": "doc", "relation": "viewer"},
    }
    openfga = permission_files(tmp_path, ["doc"], tuples)
    server = serve(
        configuration(database, dict.fromkeys(tables, own), openfga=openfga, scan_budget=500)
    )
    assert server.walk("/row_ids", login("ann")) == [{"n": 1998}]
    for table in ("texts", "integers", "untyped"):
        database.execute(
            f"INSERT INTO {table} VALUES (x'2000', 2000), (x'ff', 2001), (2000.5, 2002)"
        )
        rows = server.walk(f"/{table}", login("ann"), page_size=3)
        assert [row["n"] for row in rows] == [1998, 2000, 2001, 2002], table


@only_on("postgres")
def test_an_id_that_the_database_s_encoding_lacks(database, serve, tmp_path):
    database.execute("CREATE DATABASE western ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    try:
        with database.server.connect("western") as western:
            western.execute("CREATE TABLE doc (id text PRIMARY KEY)")
            western.execute("INSERT INTO doc SELECT generate_series(1, 999)::text UNION SELECT 'é'")
        openfga = permission_files(tmp_path, ["doc"], [f"user:ann viewer doc:{i}" for i in "éŁ"])
        lists = {"doc": {"permission": {"type": "doc", "relation": "viewer"}}}
        config = configuration(database, lists, openfga=openfga)
        server = serve(config | {"database": database.url.rpartition("/")[0] + "/western"})
        assert ids(server.walk("/doc", login("ann"))) == ["é"]
    finally:
        database.execute("DROP DATABASE western (FORCE)")
