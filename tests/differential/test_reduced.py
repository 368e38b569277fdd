"""Faults that the random walks found, each reduced to a small case."""

from declared.setting import JWT, configuration, ids, login
from support.databases import only_on


def walks(server, path: str, **query) -> list[list]:
    return [ids(server.walk(path, page_size=size, **query)) for size in (1, 2)]


@only_on("mariadb", "mysql")
def test_computed_bits_and_floats_with_fixed_places(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, flag BIT(1), bits BIT(9), f FLOAT(4, 1))")
    database.execute("INSERT INTO t VALUES (1, 0, 1, 0.1), (2, 1, 9, 5.1), (3, 1, 48, 5.1)")
    database.execute("INSERT INTO t VALUES (4, 1, 511, 99.9)")
    database.execute("CREATE VIEW v AS SELECT *, COALESCE(bits, bits) AS computed FROM t")
    terms = ["NULLIF(bits, 7)", "computed", "COALESCE(flag, flag)", "f - 1", "ABS(f)", "-f desc"]
    sorts = {f"s{number}": [term, "id"] for number, term in enumerate(terms)}
    fields = ["id", "computed", {"flag": "COALESCE(flag, flag)"}]
    server = serve(configuration(database, {"v": {"fields": fields, "sorts": sorts}}))
    rows = [(row["computed"], repr(row["flag"])) for row in server.walk("/v")]
    assert rows == [(1, "False"), (9, "True"), (48, "True"), (511, "True")]
    for sort in sorts:
        assert walks(server, "/v", sort=sort) == [[1, 2, 3, 4]] * 2, sorts[sort]


def test_a_page_that_ends_in_a_view_with_a_text_key(database, serve):
    """No index proves this key, so keysetd looks for a second row at the end of each page."""
    database.execute("CREATE TABLE t (id VARCHAR(9) NOT NULL, size INT NOT NULL)")
    database.execute("INSERT INTO t VALUES ('a', 1), ('b', 1), ('c', 1)")
    database.execute("CREATE VIEW v AS SELECT * FROM t")
    sized = {"sorts": {"size": ["size"]}, "filters": {"least": "size >= :least"}}
    server = serve(configuration(database, {"v": sized}))
    assert walks(server, "/v", least=1) == [["a", "b", "c"]] * 2


@only_on("postgres", "mariadb")
def test_a_claim_with_a_fraction_equals_the_same_decimal(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, rate DECIMAL(30, 20))")
    database.execute("INSERT INTO t VALUES (1, 0.1), (2, 0.10000000000000001)")
    server = serve(configuration(database, {"t": {"where": "rate = :claims.rate"}}, auth=JWT))
    assert ids(server.walk("/t", login("ann", rate=0.1))) == [1]


@only_on("postgres", "mariadb")
def test_a_value_is_not_narrowed_by_what_stands_beside_it(database, serve):
    database.execute("CREATE TABLE t (id BIGINT PRIMARY KEY, price DECIMAL(9, 2))")
    database.execute(f"INSERT INTO t VALUES (1, 2), ({2**40}, 3)")
    filters = {"id": "(:id IS NULL OR id = :id)", "offer": ":offer BETWEEN (-1.0) AND price"}
    filters["small"] = ":small BETWEEN -1 AND price"
    server = serve(configuration(database, {"t": {"filters": filters}}))
    assert ids(server.walk("/t", id=2**40)) == ids(server.walk("/t", offer="2.25")) == [2**40]
    assert database.is_postgres or ids(server.walk("/t", small="2.25")) == [2**40]


@only_on("sqlite")
def test_numbers_in_a_column_without_a_type_are_not_times(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, x)")
    database.execute("INSERT INTO t VALUES (1, 1), (2, 2), (3, 9007199254740993)")
    filters = {"least": "x BETWEEN :least AND '1.5'"}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    assert ids(server.walk("/t", least="1.5")) == [2, 3]


@only_on("mariadb", "mysql")
def test_a_walk_that_starts_after_a_change_of_collation(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) NOT NULL)")
    database.execute("INSERT INTO t VALUES (1, 'a'), (2, 'B'), (3, 'c')")
    server = serve(configuration(database, {"t": {"sorts": {"name": ["lower(name)"]}}}))
    assert ids(server.get("/t", page_size=1).page["data"]) == [1]
    database.execute("ALTER TABLE t MODIFY name VARCHAR(9) COLLATE utf8mb4_general_ci NOT NULL")
    cursor = server.get("/t", page_size=1).page["next_cursor"]
    database.execute("ALTER TABLE t MODIFY id BIGINT")
    assert ids(server.walk("/t", cursor=cursor)) == [2, 3]


@only_on("mariadb", "mysql")
def test_a_number_beyond_every_year(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, y YEAR, KEY (y))")
    database.execute("INSERT INTO t VALUES (1, 1999), (2, 2024)")
    server = serve(configuration(database, {"t": {"filters": {"after": "y > :after"}}}))
    assert [ids(server.walk("/t", after=year)) for year in (40000, 2000)] == [[], [2]]


@only_on("postgres")
def test_planning_again_after_a_new_collation(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, word VARCHAR(9))")
    database.execute("INSERT INTO t VALUES (1, 'b'), (2, 'B')")
    settings = {"sorts": {"word": ["word"]}, "filters": {"w": "word IN (:w)"}}
    server = serve(configuration(database, {"t": settings}, pool_size=1))
    for collation, expected in [("de-x-icu", [1, 2]), ("C", [2, 1]), ("de-x-icu", [1, 2])]:
        database.execute(f'ALTER TABLE t ALTER word TYPE VARCHAR(9) COLLATE "{collation}"')
        assert ids(server.walk("/t", page_size=1)) == expected
