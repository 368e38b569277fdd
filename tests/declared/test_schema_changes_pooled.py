"""Behind PgBouncer too, the very next request after any DDL is right."""

import itertools

import pytest

from declared.setting import configuration, ids
from support.databases import only_on
from support.pgbouncer import pooled

pytestmark = only_on("postgres")


@pytest.fixture
def serve_pooled(database, serve):
    with pooled(database, connections=2) as url:
        yield lambda lists, **more: serve(
            configuration(database, lists, **more) | {"database": url}
        )


def test_every_order_finds_new_nulls(database, serve_pooled):
    """Each walk has a list of its own, so that no other request has renewed its plan."""
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL)")
    database.insert("t", ({"id": n, "a": n % 3, "b": n % 2} for n in range(12)))
    ways = ["", " desc", " nulls first", " desc nulls last"]
    orders = [[f"a{way}", f"id{way}"] for way in ways]
    orders += [[f"b{way}", f"a{way}", f"id{way}"] for way in ways] + [["id"], ["id desc"]]
    walks = list(itertools.product(orders, ["first", "next_cursor", "prev_cursor"]))
    lists = {f"l{n}": {"from": "t", "sorts": {"s": order}} for n, (order, _) in enumerate(walks)}
    server = serve_pooled(lists)

    def follow(name: str, link: str, cursor: str | None) -> list:
        pages = [server.get(f"/{name}", cursor=cursor, page_size=2).page]
        while pages[-1][link]:
            pages.append(server.get(f"/{name}", cursor=pages[-1][link], page_size=2).page)
        return [
            id for page in pages[:: -1 if link == "prev_cursor" else 1] for id in ids(page["data"])
        ]

    middles = {}
    for name in lists:
        middles[name] = list(server.pages(f"/{name}", page_size=2))[2]
        assert len(follow(name, "prev_cursor", middles[name]["prev_cursor"])) == 4

    database.execute(
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER a DROP NOT NULL, ALTER id DROP NOT NULL"
    )
    database.execute("INSERT INTO t VALUES (12, NULL, 0), (13, NULL, 1), (NULL, 1, 1)")
    for name, (order, start) in zip(lists, walks, strict=True):
        expected = [id for (id,) in database.query(f"SELECT id FROM t ORDER BY {', '.join(order)}")]
        first, last = (expected.index(id) for id in ids(middles[name]["data"]))
        rest = {
            "first": expected,
            "next_cursor": expected[last + 1 :],
            "prev_cursor": expected[:first],
        }
        link = "next_cursor" if start == "first" else start
        assert follow(name, link, middles[name].get(start)) == rest[start], (order, start)


def test_a_change_of_type_shows(database, serve_pooled):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, size REAL, n INT NOT NULL)")
    database.execute("INSERT INTO t VALUES (1, 1, 9), (2, 2, 10), (3, 3, 11)")
    lists = {
        "filtered": {"from": "t", "filters": {"size": "size = :size"}},
        "sorted": {"from": "t", "sorts": {"n": ["n desc"]}},
    }
    server = serve_pooled(lists)
    assert ids(server.walk("/filtered", size=1)) == [1]
    database.execute("ALTER TABLE t ALTER size TYPE DECIMAL(20, 10) USING 5.1 + id * 1e-10")
    assert ids(server.walk("/filtered", size="5.1000000002")) == [2]

    database.execute("ALTER TABLE t ALTER n TYPE DECIMAL(9, 2)")
    assert ids(server.walk("/sorted", page_size=1)) == [3, 2, 1]
    cursor = server.get("/sorted", page_size=1).page["next_cursor"]
    database.execute("ALTER TABLE t ALTER n TYPE DECIMAL(9, 0)")
    assert server.get("/sorted", page_size=1, cursor=cursor).status == 400


def test_a_change_of_collation_shows(database, serve_pooled):
    database.execute(
        "CREATE COLLATION blind"
        " (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
        'CREATE TABLE t (id INT PRIMARY KEY, word TEXT COLLATE "C" NOT NULL);'
        'CREATE TABLE tag (word TEXT COLLATE "C", n INT);'
        "INSERT INTO t VALUES (1, 'a'), (2, 'B'), (3, 'c'); INSERT INTO tag VALUES ('b', 7)"
    )
    tags = {"from": "tag", "match": "word", "parent": "word", "value": "n"}
    lists = {"t": {"sorts": {"word": ["word desc"]}}, "d": {"from": "t", "details": {"tags": tags}}}
    server = serve_pooled(lists)
    assert ids(server.walk("/t", page_size=1)) == [3, 1, 2]
    assert [row["tags"] for row in server.walk("/d")] == [[], [], []]
    cursor = server.get("/t", page_size=1).page["next_cursor"]
    for table in ("t", "tag"):
        database.execute(f"ALTER TABLE {table} ALTER word TYPE TEXT COLLATE blind")
    assert server.get("/t", page_size=1, cursor=cursor).status == 400
    assert [row["tags"] for row in server.walk("/d")] == [[], [7], []]


def test_a_key_that_loses_its_unique_index_is_watched(database, serve_pooled):
    database.execute("CREATE TABLE t (id DECIMAL PRIMARY KEY, a INT NOT NULL)")
    database.insert("t", ({"id": n, "a": 0} for n in range(6)))
    lists = {way: {"from": "t", "sorts": {"a": [f"a {way}"]}} for way in ("asc", "desc")}
    server = serve_pooled(lists)
    cursors = {way: next(server.pages(f"/{way}", page_size=2))["next_cursor"] for way in lists}
    for way, cursor in cursors.items():
        assert server.get(f"/{way}", page_size=1, cursor=cursor).status == 200
    database.execute(
        "ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (2.0, 0), (3.0, 0)"
    )
    for way, cursor in cursors.items():
        assert server.get(f"/{way}", page_size=1, cursor=cursor).json["code"] == "duplicate_key"


def test_a_descending_page_does_not_read_the_catalog(database, serve_pooled):
    database.execute("CREATE EXTENSION pg_stat_statements")
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL)")
    database.insert("t", ({"id": n, "n": n} for n in range(20)))
    server = serve_pooled({"t": {"sorts": {"n": ["n desc"]}, "page_size": 2}})
    assert len(server.walk("/t")) == 20
    database.execute("SELECT pg_stat_statements_reset()")
    assert len(server.walk("/t")) == 20
    statements = [text for (text,) in database.query("SELECT query FROM pg_stat_statements")]
    assert any("ORDER BY n DESC" in text for text in statements)
    assert not any("pg_attribute" in text for text in statements)
