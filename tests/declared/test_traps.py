"""Small inputs of the kinds that break cursor pagination, each with its right pages."""

from itertools import islice
from urllib.parse import urljoin, urlsplit

import pytest

from declared.setting import configuration, ids
from support.databases import only_on
from support.keysetd import Keysetd

BIG = 2**60
UUIDS = {name: f"{name}000000-0000-4000-8000-000000000000" for name in "e1 0a 9c 47 b3".split()}


def tables(database) -> dict[str, tuple[str, list]]:
    """The type of `v`, and its value in rows 1, 2 and so on."""
    kind, is_mysql = database.kind, database.is_mysql
    moment = "TIMESTAMPTZ" if database.is_postgres else "DATETIME(6)"
    binary = "COLLATE " + ("utf8mb4_bin" if is_mysql else "BINARY" if kind == "sqlite" else '"C"')
    return {
        "micro": (moment, [f"2025-01-01 09:00:00.25{n}00" for n in "09 01 05 03 10".split()]),
        "zoneless": (
            "DATETIME" if is_mysql else "TIMESTAMP",
            [f"2025-01-01 {h:02}:00:00" for h in range(6, 11)],
        ),
        "holes": ("INT", [None, 8, None, 3, None]),
        "ties": ("INT", [5, 5, 5, 5, 5, 1]),
        "mixed": ("CHAR(2)", ["9b", "9a", "9c", "4a", "4d"]),
        "bytewise": (f"VARCHAR(9) {binary}", ["kb", "k_x", "Kz", "ka", "m"]),
        "prefixed": ("TEXT", ["q" * 1500 + letter for letter in "dbeac"]),
        "giant": (
            "LONGTEXT" if is_mysql else "TEXT",
            ["a", "b" * 3_000_000, "c", "d" * 70_000, "e"],
        ),
        "doubles": ("DOUBLE PRECISION", [0.1 + 0.2, 0.3, 0.3000000000000001, 0.1 + 0.2, 0.2]),
        "flags": ("BOOLEAN", [True, False, True, False, False]),
        "stages": (
            "ENUM('new', 'active', 'done')" if is_mysql else "TEXT",
            "done new active new active".split(),
        ),
        "marks": (f"VARCHAR(9) {binary}", [">>>>>>", "??????", "~~~~~~"]),
        "colours": ("VARCHAR(9)", "red blue red blue red".split()),
        "six": ("INT", [0] * 6),
        "four": ("INT", [0] * 4),
        "deleted": ("INT", [10, 20, 30, 40, 50]),
        "updated": ("INT", [10, 20, 30, 40, 50]),
        "rewritten": ("TEXT", ["a", "b" * 2000, "c"]),
    }


@pytest.fixture(scope="module")
def filled(databases, kind):
    with databases.fresh(kind) as database:
        for name, (type_, values) in tables(database).items():
            database.execute(f"CREATE TABLE {name} (id INT PRIMARY KEY, v {type_})")
            database.insert(name, ({"id": n, "v": v} for n, v in enumerate(values, 1)))
        database.execute("CREATE TABLE bigs (id BIGINT PRIMARY KEY, v INT)")
        database.insert("bigs", ({"id": BIG + n} for n in range(1, 6)))
        uuid = "UUID" if database.is_postgres or kind == "mariadb" else "CHAR(36)"
        database.execute(f"CREATE TABLE uuids (id {uuid} PRIMARY KEY, v DATE)")
        days = zip(UUIDS.values(), "12112", strict=True)
        database.insert("uuids", ({"id": id_, "v": f"2025-05-0{day}"} for id_, day in days))
        yield database


def settings(database) -> dict:
    sorts = {"id": ["id"], "up": ["v"], "down": ["v desc", "id asc"]}
    lists = {name: {"sorts": sorts} for name in [*tables(database), "bigs", "uuids"]}
    lists["mixed"]["sorts"] = {"both": ["substr(v, 1, 1) desc", "substr(v, 2, 1) asc"]}
    lists["giant"]["fields"] = ["id", "v"]
    lists["colours"]["filters"] = {"colour": "v = :colour"}
    return configuration(database, lists)


@pytest.fixture(scope="module")
def server(filled):
    with Keysetd(settings(filled), {"TZ": "UTC"}) as running:
        yield running


def pages(server, name: str, **query) -> list[list]:
    """Forward; and the same pages must come from walking back."""
    query = {"page_size": 2} | query
    forward = list(server.pages(f"/{name}", **query))
    page = forward[-1]
    for earlier in reversed(forward[:-1]):
        page = server.get(f"/{name}", **query | {"cursor": page["prev_cursor"]}).page
        assert page["data"] == earlier["data"] and page["has_more"]
    assert page["prev_cursor"] is None or "cursor" in query
    return [ids(page["data"]) for page in forward]


@pytest.mark.parametrize(
    ("name", "sort", "expected"),
    [
        ("micro", "up", [[2, 4], [3, 1], [5]]),
        ("micro", "down", [[5, 1], [3, 4], [2]]),
        ("ties", "up", [[6, 1], [2, 3], [4, 5]]),
        ("mixed", "both", [[2, 1], [3, 4], [5]]),
        ("bytewise", "up", [[3, 2], [4, 1], [5]]),
        ("prefixed", "up", [[4, 2], [5, 1], [3]]),
        ("giant", "up", [[1, 2], [3, 4], [5]]),
        ("doubles", "down", [[3, 1], [4, 2], [5]]),
        ("flags", "down", [[1, 3], [2, 4], [5]]),
        ("bigs", "id", [[BIG + 1, BIG + 2], [BIG + 3, BIG + 4], [BIG + 5]]),
        ("uuids", "up", [[UUIDS[n] for n in p.split()] for p in ("47 9c", "e1 0a", "b3")]),
        ("six", "id", [[1, 2], [3, 4], [5, 6]]),
        ("four", "id", [[1, 2], [3, 4]]),
    ],
)
def test_pages(server, name, sort, expected):
    assert pages(server, name, sort=sort) == expected


def test_null_at_a_page_edge(server, kind):
    last, first = [[4, 2], [1, 3], [5]], [[1, 3], [5, 4], [2]]
    assert pages(server, "holes", sort="up") == (last if kind == "postgres" else first)


def test_an_enum_keeps_its_declared_order(server, filled):
    declared, alphabetical = [[2, 4], [3, 5], [1]], [[3, 5], [1, 2], [4]]
    assert pages(server, "stages", sort="up") == (declared if filled.is_mysql else alphabetical)


def test_a_walk_goes_on_in_another_time_zone(server, filled, serve):
    first = server.get("/zoneless", sort="up", page_size=2).page
    moved = serve(settings(filled), {"TZ": "Asia/Shanghai", "PGTZ": "Asia/Shanghai"})
    assert pages(moved, "zoneless", sort="up", cursor=first["next_cursor"]) == [[3, 4], [5]]


def test_a_cursor_needs_no_escaping(server):
    cursor = ""
    for expected in (1, 2, 3):
        page = server.request("GET", f"/marks?sort=up&page_size=1&cursor={cursor}").page
        cursor = page["next_cursor"]
        assert ids(page["data"]) == [expected]
    assert cursor is None


def test_an_old_cursor_with_a_new_filter_or_sort(server):
    page = server.get("/colours", colour="red", page_size=2).page
    assert ids(page["data"]) == [1, 3]
    for path, query in [
        ("/colours", {"colour": "blue"}),
        ("/colours", {}),
        ("/colours", {"colour": "red", "sort": "up"}),
        ("/six", {}),
    ]:
        answer = server.get(path, cursor=page["next_cursor"], **query)
        assert (answer.status, answer.json["code"]) == (400, "invalid_cursor")


def test_forward_again_after_going_back(server):
    page = list(server.pages("/six", page_size=2))[-1]
    for direction, expected in [("prev", [3, 4]), ("prev", [1, 2]), ("next", [3, 4])]:
        page = server.get("/six", page_size=2, cursor=page[f"{direction}_cursor"]).page
        assert ids(page["data"]) == expected


def test_the_next_link_resolves_against_a_proxy(server):
    link = server.get("/colours", colour="red", page_size=2).headers["Link"]
    outer = urlsplit(urljoin("https://example.com:8443/app/colours", link[1 : link.index(">")]))
    assert outer[:3] == ("https", "example.com:8443", "/app/colours")
    page = server.request("GET", f"/colours?{outer.query}").page
    assert (ids(page["data"]), page["page_size"]) == ([5], 2)


def test_the_cursor_row_is_deleted(server, filled):
    walk = server.pages("/deleted", sort="up", page_size=2)
    assert ids(next(walk)["data"]) == [1, 2]
    filled.execute("DELETE FROM deleted WHERE id = 2")
    assert [ids(page["data"]) for page in walk] == [[3, 4], [5]]


def test_a_sort_value_is_updated(server, filled):
    walk = server.pages("/updated", sort="down", page_size=2)
    assert ids(next(walk)["data"]) == [5, 4]
    filled.execute("UPDATE updated SET v = CASE id WHEN 1 THEN 60 WHEN 5 THEN 15 ELSE v END")
    assert [ids(page["data"]) for page in walk] == [[3, 2], [5]]


def test_a_cursor_too_small_for_its_row_is_refused_once_the_row_changes(server, filled):
    cursor = server.get("/rewritten", sort="up", page_size=2).page["next_cursor"]
    assert len(cursor) < 300
    filled.execute("UPDATE rewritten SET v = 'z' WHERE id = 2")
    assert server.get("/rewritten", sort="up", cursor=cursor).json["code"] == "invalid_cursor"


@only_on("mariadb", "mysql")
def test_values_from_before_strict_mode(database, serve):
    database.execute("SET sql_mode = ''")
    database.execute(
        "CREATE TABLE old (id INT PRIMARY KEY, e ENUM('b', 'a') NOT NULL,"
        " d DATETIME NOT NULL, n DATE)"
    )
    database.execute(
        "INSERT INTO old VALUES (1, 'a', '2020-01-01', NULL), (2, 'x', 0, 0), (3, 'x', 0, 0),"
        " (4, 'b', '2020-00-00', '2020-02-00')"
    )
    sorts = {f"{v}_{way}": [f"{v} {way}"] for v in "edn" for way in ("asc", "desc")}
    server = serve(configuration(database, {"old": {"sorts": sorts}}))
    for name, [term] in sorts.items():
        expected = database.query(f"SELECT id FROM old ORDER BY {term}, id {term.split()[1]}")
        assert pages(server, "old", sort=name, page_size=1) == [list(row) for row in expected]


@only_on("mariadb", "mysql")
def test_a_quotient_that_a_view_hides(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
    database.execute("INSERT INTO t VALUES (1, 1, 3), (2, 2, 6), (3, 2, 3), (4, 4, 6), (5, 1, 1)")
    database.execute("CREATE VIEW shares AS SELECT id, a / b AS share FROM t")
    database.execute("CREATE VIEW outer_view AS SELECT * FROM shares")
    sources = {
        "v": "shares",
        "nested": "outer_view",
        "derived": "(SELECT id, a / b share FROM t) d",
    }
    lists = {name: {"from": sql, "sorts": {"up": ["share"]}} for name, sql in sources.items()}
    server = serve(configuration(database, lists))
    for name in lists:
        walk = server.pages(f"/{name}", page_size=1)
        assert [page["data"][0]["id"] for page in islice(walk, 6)] == [1, 2, 3, 4, 5], name


@only_on("mariadb", "mysql")
def test_a_huge_field_beside_an_unindexed_sort(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, v INT, j JSON)")
    rows = [{"id": n, "v": -n, "j": ["x" * 3_000_000 * (n == 2)]} for n in (3, 2, 1)]
    database.insert("t", rows)
    t = {"fields": ["id", "v", "j"], "sorts": {"v": ["v"]}}
    assert serve(configuration(database, {"t": t})).walk("/t", page_size=2) == rows
