"""What would lose rows or never end is an error, and only a page that is too large fails."""

import pytest

from declared.setting import configuration, ids, login, permission_files
from declared.test_orders import run_all
from support.bulk import fill
from support.databases import only_on
from support.programs import wait_for

BY_N = {"object": "document:{n}", "relation": "viewer"}
ANN = login("ann")


def grants(tmp_path, numbers) -> dict:
    tuples = (f"user:ann viewer document:{n}" for n in numbers)
    return permission_files(tmp_path, ["document"], tuples)


def assert_fails(answer, code: str) -> None:
    assert (answer.status, answer.json.get("code")) == (500, code)


def test_two_rows_at_the_end_of_a_page(database, serve):
    keys = {"same": ("INT", [1, 2, 2, 3]), "nulls": ("INT UNIQUE", [1, None, None, 3])}
    if database.is_postgres:
        database.execute("CREATE EXTENSION citext")
        keys["scales"] = ("NUMERIC", ["0", "1.0", "1.00", "2"])
    blind = (
        "CITEXT" if database.is_postgres else "CHAR(1)" if database.is_mysql else "COLLATE NOCASE"
    )
    keys["cases"] = (blind, ["a", "b", "B", "c"])
    for name, (type_, _) in keys.items():
        database.execute(f"CREATE TABLE {name} (id {type_}, n INT, place INT NOT NULL)")
    own = {"fields": ["n"], "sorts": {"s": ["place"]}}
    server = serve(configuration(database, dict.fromkeys(keys, own)))
    # A server does not start on such rows, but they can arrive while it runs.
    for name, (_, values) in keys.items():
        rows = enumerate(zip(values, [1, 2, 2, 3], strict=True))
        database.insert(name, ({"id": v, "n": n, "place": place} for n, (v, place) in rows))
        assert_fails(server.get(f"/{name}", page_size=2), "duplicate_key")
        whole = server.get(f"/{name}", page_size=4).page["data"]
        assert sorted(row["n"] for row in whole) == [0, 1, 2, 3]
        assert server.get(f"/{name}", page_size=1).page["data"] == [{"n": 0}]


def test_two_rows_at_the_end_of_a_batch_or_in_a_narrow_read(database, serve, tmp_path):
    """All rows of `tied` have one key, so any batch ends between two of them."""
    for table in ("tied", "twins"):
        database.execute(f"CREATE TABLE {table} (id INT NOT NULL, n INT, filler INT)")
    own = {"fields": ["filler"], "permission": BY_N}
    lists = {"tied": own, "twins": own}
    database.execute("CREATE INDEX by_n ON twins (n)")
    config = configuration(database, lists, openfga=grants(tmp_path, [400]))
    server, looking_up = serve(config), serve(config, {"KEYSETD_STRATEGIES": "lookup:9"})
    fill(database, "tied", 400, id="1", n="n")
    fill(database, "twins", 400, id="n", n="n", filler="0")
    database.execute("INSERT INTO twins VALUES (400, 400, 1)")
    assert_fails(server.get("/tied", ANN, page_size=5), "duplicate_key")
    assert sorted(row["filler"] for row in server.walk("/twins", ANN, page_size=5)) == [0, 1]
    assert sorted(row["filler"] for row in looking_up.walk("/twins", ANN, page_size=5)) == [0, 1]


@only_on("sqlite")
def test_only_a_key_in_doubt_costs_a_statement(database, serve):
    run_all(
        database,
        """CREATE TABLE t (id TEXT NOT NULL PRIMARY KEY, n INT NOT NULL);
        INSERT INTO t VALUES ('a', 1), ('b', 2); CREATE VIEW v AS SELECT * FROM t""",
    )
    lists = {"t": {}, "numbers": {"from": "v", "key": "n"}, "v": {}}
    server = serve(configuration(database, lists))
    for name in [*lists, *lists]:
        assert server.get(f"/{name}", page_size=1).page["has_more"]
    wait_for(lambda: sum("statements" in line for line in server.log) == 6, "the log")
    counts = {line["list"]: line["statements"] for line in server.log if "statements" in line}
    assert counts == {"t": 1, "numbers": 1, "v": 2}


@only_on("postgres")
def test_a_cursor_that_does_not_advance(database, serve):
    """A `seg` is printed with fewer digits than it holds."""
    run_all(
        database,
        """CREATE EXTENSION seg; CREATE TABLE t (id INT PRIMARY KEY, v SEG NOT NULL);
        INSERT INTO t VALUES (1, '1.0000004'), (2, '2')""",
    )
    server = serve(configuration(database, {"t": {"sorts": {"v": ["v"]}}}))
    cursor = server.get("/t", page_size=1).page["next_cursor"]
    assert_fails(server.get("/t", page_size=1, cursor=cursor), "cursor_not_advancing")


@only_on("sqlite", "postgres", "mariadb")
def test_a_batch_that_is_too_large_does_not_fail_its_page(database, serve, tmp_path):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    fill(database, "t", 200, id="n", n="n")
    large = "printf('%.*c', 1000000, 'x')" if database.kind == "sqlite" else "repeat('x', 1000000)"
    lists = {"t": {"fields": {"id": "id", "large": large}, "permission": BY_N}}
    config = configuration(database, lists, openfga=grants(tmp_path, range(200)), timeout="60s")
    rows = serve(config).get("/t", ANN, page_size=60).page["data"]
    assert ids(rows) == list(range(1, 61)) and {len(row["large"]) for row in rows} == {1_000_000}


@only_on("sqlite")
@pytest.mark.parametrize(("size", "status"), [(30, 200), (70, 500)])
def test_rows_that_cannot_be_narrowed_are_read_in_smaller_batches(
    database, serve, tmp_path, size, status
):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    fill(database, "t", 100, id="n")
    own = {"sorts": {"s": ["rowid", "zeroblob(2000000)"]}}
    own["permission"] = {"type": "document", "relation": "viewer"}
    config = configuration(database, {"t": own}, openfga=grants(tmp_path, range(100)))
    answer = serve(config | {"timeout": "60s"}).get("/t", ANN, page_size=size)
    if status == 200:
        assert ids(answer.page["data"]) == list(range(1, size + 1))
    else:
        assert_fails(answer, "page_too_large")
