"""`keysetd init`."""

import os
import random
from contextlib import closing
from urllib.parse import quote

import pytest
import yaml

from declared.setting import configuration, ids
from support.databases import only_on
from support.keysetd import run
from support.servers import PASSWORD


def test_its_configuration_serves_the_table(database, serve):
    database.execute(
        "CREATE TABLE `Order Line` (id INT PRIMARY KEY, `user` INT, `sort` INT, `Größe: m` INT,"
        " made DATE, password_hash VARCHAR(9))"
    )
    database.execute("CREATE INDEX by_user ON `Order Line` (`user`, `sort` DESC)")
    database.execute("CREATE INDEX by_sort ON `Order Line` (`sort`)")
    database.execute("CREATE INDEX by_day ON `Order Line` (made)")
    database.execute(
        "INSERT INTO `Order Line` VALUES (1, 7, 1, 5, '2025-01-02', 'x'),"
        " (2, 7, 2, NULL, '2025-01-03', 'x'), (3, 6, 3, 0, '2025-01-01', 'x')"
    )
    result = run("init", database.url, "Order Line")
    assert PASSWORD not in result.stdout + result.stderr
    settings = yaml.safe_load(result.stdout) | {"listen": "127.0.0.1:0"}
    server = serve(settings, {"DATABASE_URL": database.url})

    rows = server.walk("/Order_Line", page_size=2)
    assert ids(rows) == [1, 2, 3]
    assert rows[0] == {"id": 1, "user": 7, "sort": 1, "Größe: m": 5, "made": "2025-01-02"}
    if database.kind != "dm8":  # whose indexes are not read
        assert ids(server.walk("/Order_Line", sort="user_sort", page_size=1)) == [3, 2, 1]
        assert ids(server.walk("/Order_Line", sort="made", made_from="2025-01-02")) == [2, 1]
        assert ids(server.walk("/Order_Line", user=7, by_sort=[2, 3])) == [2]


@only_on("sqlite", "postgres", "mariadb")
def test_the_key_comes_from_a_constraint(database):
    database.execute("CREATE TABLE pair (a INT, b INT, PRIMARY KEY (b, a))")
    database.execute("CREATE TABLE coded (loose INT UNIQUE, code INT NOT NULL UNIQUE)")
    for table, key in [("pair", ["b", "a"]), ("coded", ["code"])]:
        assert yaml.safe_load(run("init", database.url, table).stdout)["lists"][0]["key"] == key


@only_on("sqlite", "postgres", "mariadb")
@pytest.mark.parametrize(
    ("table", "message"),
    [("absent", "absent"), ("keyless", "needs a key"), ("a.b.c", "SCHEMA.NAME")],
)
def test_a_table_that_cannot_be_listed(database, table, message):
    database.execute("CREATE VIEW keyless AS SELECT 1 AS one")
    result = run("init", database.url, table, status=2)
    assert message in result.stderr and not result.stdout


@only_on("sqlite")
@pytest.mark.parametrize(
    "definition",
    ["(a TEXT, b INT)", "(a TEXT PRIMARY KEY, b INT)", "(a TEXT PRIMARY KEY, b INT) WITHOUT ROWID"],
)
def test_check_accepts_each_kind_of_sqlite_key(database, definition):
    database.execute(f"CREATE TABLE t {definition}")
    database.execute("INSERT OR IGNORE INTO t VALUES (NULL, 1), (NULL, 2)")
    run("check", config=yaml.safe_load(run("init", database.url, "t").stdout))


def initialise(database, table: str) -> dict:
    return yaml.safe_load(run("init", "--", database.url, table).stdout) | {"listen": "127.0.0.1:0"}


@only_on("sqlite", "postgres", "mysql")
def test_chinese_names_keep_their_letters(database, serve):
    database.execute("CREATE TABLE `订单` (id INT PRIMARY KEY, `客户` INT, `状态` INT)")
    database.execute("CREATE INDEX one ON `订单` (`客户`)")
    database.execute("CREATE INDEX other ON `订单` (`状态`)")
    database.execute("INSERT INTO `订单` VALUES (1, 9, 5), (2, 8, 6), (3, 8, 4)")
    server = serve(initialise(database, "订单"), {"DATABASE_URL": database.url})
    path = quote("/订单")
    assert ids(server.walk(path, sort="客户", page_size=1)) == [2, 3, 1]
    assert ids(server.walk(path, sort="状态", 客户=8)) == [3, 2]
    assert ids(server.walk(path, 状态=5)) == [1]
    assert all(name.isascii() for name in server.get("/openapi.json").json["components"]["schemas"])


@only_on("postgres")
def test_a_materialized_view_is_keyed_by_its_unique_index(database, serve):
    database.execute(
        "CREATE MATERIALIZED VIEW total AS"
        " SELECT nullif(n, 1) AS gaps, n AS shop FROM generate_series(1, 3) n"
    )
    database.execute("CREATE UNIQUE INDEX a ON total (gaps)")
    database.execute("CREATE UNIQUE INDEX b ON total (shop)")
    settings, env = initialise(database, "total"), {"DATABASE_URL": database.url}
    assert settings["lists"][0]["key"] == ["shop"]
    assert [row["shop"] for row in serve(settings, env).walk("/total", page_size=1)] == [2, 3, 1]
    assert "key" not in run("check", config=settings, env=env, status=None).stdout


@only_on("sqlite")
@pytest.mark.parametrize(
    "columns", ["rowid INT", "ROWID INT, _rowid_ INT", "token INT PRIMARY KEY NOT NULL"]
)
def test_a_column_with_a_special_name_loses_no_rows(database, serve, columns):
    database.execute(f"CREATE TABLE t ({columns})")
    first = columns.split()[0]
    database.insert("t", ({first: n if first == "token" else n // 2 or None} for n in range(4)))
    assert len(serve(initialise(database, "t")).walk("/t", page_size=1)) == 4


WORDS = "yes no on null true ~ 123 1e3 select with order end desc user sort cursor sub now claims"
WORDS += " metrics ks_0 rowid made made_from 订单 客户 Größe имя नाम"
MARKS = [
    *"'\"`.:,;#%&*?!@|/\\-=<>()[]{}$ \t\n\x7f\x85\u00a0\u2028\ufeff",
    "${",
    "${HOME}",
    "--",
    "/*",
]
MARKS += [": ", " #", " AS x", " desc", ":sub", "$1", "$$", "``", '""', "$&", "\\1"]


def random_name(chance: random.Random, database, earlier: list[str]) -> str:
    while True:
        pieces = chance.choices([*WORDS.split(), *MARKS], k=chance.choice([1, 1, 2, 4]))
        name = chance.choice(["", "", "", "x" * 60]) + "".join(pieces)
        if earlier and chance.random() < 0.3:
            name = chance.choice([str.title, lambda text: text + "!"])(chance.choice(earlier))
        heeds_case = database.kind == "postgres"
        is_new = all(name != old if heeds_case else name.lower() != old.lower() for old in earlier)
        fits = database.kind == "sqlite" or len(name.encode()) < 64
        # MySQL refuses white space at the end, and what stands in for DM8 folds capitals.
        is_legal = not (database.is_mysql and name[-1] in " \t\n")
        if is_new and fits and is_legal and not (database.kind == "dm8" and name.isupper()):
            return name


def create_random_table(chance: random.Random, database, tables: list[str]) -> list[dict]:
    """Adds its name to `tables`, and returns its rows. Each column has another order."""
    mark = "`" if database.is_mysql else '"'

    def quoted(name):
        return mark + name.replace(mark, mark * 2) + mark

    names = [] if database.kind != "dm8" else ["id"]
    while len(names) < 6:
        names.append(random_name(chance, database, names))
    tables.append(random_name(chance, database, tables))
    table, key, *others = map(quoted, [tables[-1], *names])
    rows = list(zip(*(chance.sample(range(50), 5) for _ in names), strict=True))
    with closing(database.connection.cursor()) as cursor:
        columns = "".join(f", {name} INT" for name in others)
        cursor.execute(f"CREATE TABLE {table} ({key} INT NOT NULL PRIMARY KEY{columns})")
        cursor.execute(f"INSERT INTO {table} VALUES " + ", ".join(map(str, rows)))
        for n, name in enumerate(others):
            index = quoted(f"{len(tables)}{chance.choice(MARKS)}{n}")
            cursor.execute(f"CREATE INDEX {index} ON {table} ({name})")
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_any_legal_name_is_served(database, serve):
    chance = random.Random(f"{database.kind} {os.environ.get('KEYSETD_TEST_SEED', 1)}")
    tables, lists, expected = [], [], []
    for n in range(int(os.environ.get("KEYSETD_TEST_TABLES", 8))):
        expected.append(create_random_table(chance, database, tables))
        settings = initialise(database, tables[-1])
        run_together = {"name": f"{n}{settings['lists'][0]['name'][:60]}"}
        lists.append(
            settings["lists"][0] | run_together | {"path": f"/{n}{settings['lists'][0]['path']}"}
        )
    server = serve(settings | {"lists": lists}, {"DATABASE_URL": database.url})

    for own, rows in zip(lists, expected, strict=True):
        path, names = quote(own["path"]), list(rows[0])
        orders = [sorted(rows, key=lambda row, name=name: row[name]) for name in names]
        assert server.walk(path, page_size=2) == orders[0], own
        if database.kind == "dm8":  # whose indexes are not read
            continue
        assert len(own["sorts"]) == len(own["filters"]) == len(names), own
        walks = [server.walk(path, sort=sort, page_size=2) for sort in own["sorts"]]
        assert sorted(map(repr, walks)) == sorted(map(repr, orders)), own
        found = [server.walk(path, **{name: range(0, 50, 2)}) for name in own["filters"]]
        even = [[row for row in orders[0] if row[name] % 2 == 0] for name in names]
        assert sorted(map(repr, found)) == sorted(map(repr, even)), own


def test_a_column_may_be_named_like_an_alias_of_keysetd_s(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, ks_0 INT NOT NULL, ks__0 INT NOT NULL)")
    database.execute("INSERT INTO t VALUES (1, 3, 2), (2, 2, 3), (3, 1, 1)")
    server = serve(configuration(database, {"t": {"sorts": {"a": ["ks_0"], "b": ["ks__0"]}}}))
    assert ids(server.walk("/t", sort="a", page_size=1)) == [3, 2, 1]
    assert ids(server.walk("/t", sort="b", page_size=1)) == [3, 1, 2]


@only_on("sqlite", "mariadb")
def test_a_word_that_is_a_keyword_only_in_some_places(database, serve):
    database.execute("CREATE TABLE t (`sql_cache` INT PRIMARY KEY, `with` INT UNIQUE)")
    database.execute("INSERT INTO t VALUES (1, 2), (3, 4)")
    server = serve(initialise(database, "t"), {"DATABASE_URL": database.url})
    assert server.walk("/t", **{"with": 4}) == [{"sql_cache": 3, "with": 4}]
