"""`keysetd init`."""

import pytest
import yaml

from declared.setting import ids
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
