"""Details are what the database's own join gives, whatever the type takes for equal."""

from declared.setting import configuration
from declared.test_orders import run_all
from support import keysetd
from support.bulk import fill
from support.databases import only_on

WORDS = ["Ann", "ann", "ANN ", "bo", None], ["ann", "Ann", "ann ", "bo ", "cy", None]
NUMBERS = ["1", "2", "2", "3"], ["1.00", "2.50", "2", "4"]


def type_pairs(database) -> list[tuple[str, str, tuple]]:
    """The parent's type, the detail's type, and the values of each."""
    pairs = [("INT", "DECIMAL(9, 2)", NUMBERS), ("DECIMAL(9, 1)", "DECIMAL(9, 3)", NUMBERS)]
    pairs += [("CHAR(6)", "VARCHAR(6)", WORDS), ("VARCHAR(6)", "CHAR(6)", WORDS)]
    if database.kind == "sqlite":
        mixed = [1, "1", b"1", 1.0, "x"], ["1", 1, b"1", "1.0", 1.0]
        pairs += [(f"TEXT COLLATE {name}",) * 2 + (WORDS,) for name in ("NOCASE", "RTRIM")]
        pairs += [("INT", "TEXT", mixed), ("TEXT", "INT", mixed), ("", "", mixed)]
        return [*pairs, ("TEXT", "TEXT", mixed), ("TEXT COLLATE NOCASE", "TEXT", WORDS)]
    if database.is_mysql:
        blind, exact = (f"VARCHAR(6) COLLATE utf8mb4_{name}" for name in ("general_ci", "bin"))
        latin = "VARCHAR(6) CHARACTER SET latin1"
        pairs += [(blind, blind, WORDS), (blind, exact, WORDS), (latin, blind, WORDS)]
        return [*pairs, ("INT", "VARCHAR(6)", NUMBERS)]
    run_all(
        database,
        """CREATE EXTENSION citext; CREATE COLLATION blind
        (provider = icu, locale = 'und-u-ks-level2', deterministic = false)""",
    )
    pairs += [("CITEXT", "CITEXT", WORDS), ("NUMERIC", "NUMERIC", NUMBERS[::-1])]
    pairs += [("INTERVAL", "INTERVAL", (["1 day", "24 hours"], ["24 hours", "2 days"]))]
    if database.kind == "postgres":
        pairs += [("TEXT COLLATE blind", "TEXT", WORDS), ("TEXT", "TEXT COLLATE blind", WORDS)]
    return pairs


def test_details_are_those_of_the_join(database, serve):
    lists, expected = {}, {}
    if database.kind == "sqlite":
        database.execute("PRAGMA automatic_index = OFF")  # Such an index is wrong about RTRIM.
    for n, (parent_type, child_type, (parents, children)) in enumerate(type_pairs(database)):
        database.execute(f"CREATE TABLE p{n} (shelf INT, id INT, v {parent_type})")
        database.execute(f"CREATE TABLE c{n} (n INT, v {child_type})")
        database.insert(f"p{n}", ({"shelf": i % 2, "id": i, "v": v} for i, v in enumerate(parents)))
        database.insert(f"c{n}", ({"n": i, "v": v} for i, v in enumerate(children)))
        lists[f"p{n}"] = {
            "from": [f"p{n}", f"p{n} again"] if n % 2 else f"p{n}",
            "key": ["id", "shelf"] if n % 3 else "id",
            "details": {"found": {"from": f"c{n}", "match": "v", "parent": "v", "value": "n"}},
        }
        pairs = database.query(f"SELECT id, n FROM p{n} p JOIN c{n} c ON p.v = c.v ORDER BY n")
        assert pairs
        expected[f"p{n}", parent_type, child_type] = [
            {"id": i, "found": [child for parent, child in pairs if parent == i]}
            for i in range(len(parents))
            for _ in range(1 + n % 2)
        ]
    server = serve(configuration(database, lists))
    for case, rows in expected.items():
        for size in (1, 20):
            assert server.walk(f"/{case[0]}", page_size=size) == rows, case


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_key_or_a_match_that_ignores_case(database, serve):
    blind = {"sqlite": "TEXT COLLATE NOCASE", "postgres": "ext.citext"}.get(
        database.kind, "CHAR(9)"
    )
    if database.is_postgres:
        run_all(database, "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext")
    parent = "TEXT" if database.kind == "sqlite" else blind
    run_all(
        database,
        f"""CREATE TABLE t (id {parent} PRIMARY KEY); INSERT INTO t VALUES ('Ann'), ('bo');
        CREATE TABLE tag (id {blind}, n INT); INSERT INTO tag VALUES ('ann', 1), ('Ann', 2)""",
    )
    details = {"tags": {"from": "tag", "match": "id", "value": "n"}}
    rows = serve(configuration(database, {"t": {"details": details}})).walk("/t")
    assert rows == [{"id": "Ann", "tags": [1, 2]}, {"id": "bo", "tags": []}]


@only_on("sqlite", "dm8")
def test_the_largest_page_with_a_shared_parent(database, serve):
    database.execute("CREATE TABLE t (id INT, a INT, books_b INT, v DECIMAL(9, 1))")
    fill(database, "t", 1000, id="n", a="n", books_b="n", v="n % 2")
    run_all(database, "CREATE TABLE c (v INT); INSERT INTO c VALUES (1)")
    details = {"found": {"from": "c", "match": "v", "parent": "v", "value": "v"}}
    server = serve(
        configuration(database, {"t": {"key": ["id", "a", "books_b"], "details": details}})
    )
    rows = server.get("/t", page_size=1000).page["data"]
    assert len(rows) == 1000 and all(row["found"] == [1] * (row["id"] % 2) for row in rows)


@only_on("postgres")
def test_order_means_the_column_and_collations_must_agree(database, serve):
    run_all(
        database,
        """CREATE COLLATION blind (provider = icu, locale = 'und', deterministic = false);
        CREATE TABLE t (id INT PRIMARY KEY, word TEXT COLLATE blind); INSERT INTO t VALUES (1, 'a');
        CREATE TABLE c (id INT, n INT, word TEXT COLLATE `C`);
        INSERT INTO c VALUES (1, 10), (1, 9)""",
    )
    detail = {"from": "c", "match": "id", "value": "n::text", "order": "n"}
    server = serve(configuration(database, {"t": {"details": {"found": detail}}}))
    assert server.walk("/t") == [{"id": 1, "found": ["9", "10"]}]
    detail |= {"match": "word", "parent": "word"}
    config = configuration(database, {"t": {"details": {"found": detail}}})
    assert "add COLLATE to match" in keysetd.run("serve", config=config, status=2).stderr


@only_on("sqlite")
def test_a_page_has_a_limit_on_its_details(database, serve):
    run_all(database, "CREATE TABLE t (id INT PRIMARY KEY, one INT); CREATE TABLE c (id INT)")
    fill(database, "t", 1000, id="n", one="1")
    fill(database, "c", 1000, id="1")
    detail = {"from": "c", "match": "c.id", "value": "1"}
    lists = {
        "million": {"from": "t", "details": {"all": detail | {"from": "c, c again"}}},
        "shared": {"from": "t", "details": {"all": detail | {"parent": "one"}}},
    }
    server = serve(configuration(database, lists, timeout="60s"))
    for name, size in [("million", 2), ("shared", 501)]:
        answer = server.get(f"/{name}", page_size=size)
        assert (answer.status, answer.json["code"]) == (500, "too_many_details")
        assert "500000" in answer.json["detail"]
    rows = server.get("/shared", page_size=500).page["data"]
    assert sum(len(row["all"]) for row in rows) == 500_000
