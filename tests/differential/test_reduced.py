"""Faults that the random walks found, each reduced to a small case."""

import itertools
import json

from declared.setting import JWT, configuration, ids, login, permission_files
from support import keysetd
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


@only_on("postgres")
def test_a_function_of_a_value_keeps_its_digits(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, rate DECIMAL(30, 20))")
    database.execute("INSERT INTO t VALUES (1, 0.1), (2, 0.10000000000000000002)")
    filters = {"least": "rate >= ABS(:least)", "typed": "rate >= TRUNC(:typed) + ABS(:typed)"}
    server = serve(
        configuration(database, {"t": {"filters": filters, "types": {"typed": "decimal"}}})
    )
    for name in filters:
        assert ids(server.walk("/t", **{name: "0.10000000000000000001"})) == [2], name


@only_on("sqlite")
def test_a_choice_between_numbers_is_compared_as_its_column_is(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    database.execute("INSERT INTO t VALUES (1, 1), (2, '1x'), (3, NULL)")
    filters = {"most": ":most >= NULLIF(n, 2)", "word": "COALESCE(n, 'none') = :word"}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    assert ids(server.walk("/t", most="2.5")) == [1]
    assert ids(server.walk("/t", word="none")) == [3]


SHORTHANDS = [
    "CASE x WHEN 'other' THEN 0 WHEN :v THEN 1 ELSE 0 END = 1",
    "CASE :v WHEN x THEN 1 END = 1",
    "NULLIF(x, :v) IS NULL",
    "(x, 1) = (:v, 1)",
    "NOT (:v, id) <> (x, id)",
    "(id, x) IN ((0, 'other'), (id, :v))",
    "NOT (id, x) NOT IN ((0, 'other'), (id, :v))",
]


@only_on("sqlite", "mariadb", "mysql")
def test_case_nullif_and_rows_compare_as_the_operator_does(database, serve):
    type_ = "VARCHAR(9) CHARACTER SET latin1" * database.is_mysql
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, x {type_})")
    database.execute("INSERT INTO t VALUES (1, 2), (2, '2'), (3, '?'), (4, 'a'), (5, 'A')")
    lists = {
        "t": {"filters": {f"v{n}": s.replace(":v", f":v{n}") for n, s in enumerate(SHORTHANDS)}}
    }
    for n, sql in enumerate(SHORTHANDS):
        lists[f"own{n}"] = {"from": "t", "where": sql.replace(":v", ":sub")}
    server = serve(configuration(database, lists, auth=JWT))
    for n, sql in enumerate(SHORTHANDS):
        for text, expected in [("2", [1, 2]), ("Ł", [])]:
            assert ids(server.walk("/t", login("a"), **{f"v{n}": text})) == expected, sql
            assert ids(server.walk(f"/own{n}", login(text))) == expected, sql
        assert ids(server.walk(f"/own{n}", login("a"))) == [4], sql


@only_on("sqlite", "mysql")
def test_rows_keep_their_order_with_nulls(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT)")
    rows = enumerate(itertools.product([None, 1, 2, 3], repeat=3))
    database.insert("t", ({"id": n, "a": a, "b": b, "c": c} for n, (a, b, c) in rows))
    forms = itertools.product(["", "NOT "], ["<", "<=", ">", ">=", "=", "<>"])
    filters = {f"v{n}": f"{no}(a, b, c) {op} (2, :v{n}, 2)" for n, (no, op) in enumerate(forms)}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    for name, sql in filters.items():
        truth = database.query(f"SELECT id FROM t WHERE {sql.replace(':' + name, '2')} ORDER BY id")
        assert ids(server.walk("/t", **{name: 2})) == [id_ for (id_,) in truth], sql


@only_on("mariadb", "mysql")
def test_times_and_years_that_an_expression_turns_into_texts(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, took TIME, made DATETIME, y YEAR)")
    database.execute("INSERT INTO t VALUES (1, '09:00', '2024-11-03 01:30', 1999)")
    database.execute("INSERT INTO t VALUES (2, '100:00', '2024-11-03 09:00', 2024)")
    database.execute("INSERT INTO t VALUES (3, '20:00', NULL, NULL)")
    cases = {
        "CASE NULLIF(took, '01:00') WHEN :v THEN 1 END = 1": ("09:00", [1]),
        "NULLIF(took, '01:00') > :v": ("20:00", [2]),
        "NULLIF(made, '2000-01-01') >= :v": ("2024-11-03T02:00", [2]),
        "COALESCE(made, '2024-11-03') = :v": ("2024-11-03T00:00:00Z", [3]),
        "COALESCE(made, 'never') = :v": ("never", [3]),
        "NULLIF(y, 2000) < :v": ("10000", [1, 2]),
        "(CASE WHEN id < 3 THEN y END, id) > (:v, 0)": ("40000", []),
    }
    lists = {f"l{n}": {"from": "t", "filters": {"v": sql}} for n, sql in enumerate(cases)}
    lists["year"] = {"from": "t", "filters": {"v": "NULLIF(y, 0) = :v"}}
    lists["t"] = {"sorts": {"took": ["NULLIF(took, '01:00')"]}}
    server = serve(configuration(database, lists))
    for n, (sql, (value, expected)) in enumerate(cases.items()):
        assert ids(server.walk(f"/l{n}", v=value)) == expected, sql
    assert server.get("/year", v="no!").status == 400
    truth = [id_ for (id_,) in database.query("SELECT id FROM t ORDER BY NULLIF(took, '01:00')")]
    assert walks(server, "/t") == [truth] * 2


@only_on("mariadb", "mysql")
def test_one_request_does_not_change_the_order_of_the_next(database, serve):
    """MariaDB drops `shelf` from a prepared statement's ORDER BY once a run has fixed it."""
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, room INT NOT NULL, shelf INT NOT NULL)")
    database.execute("INSERT INTO t VALUES (1, 1, 3), (2, 1, 2), (3, 1, 1)")
    settings = {"sorts": {"place": ["room", "shelf"]}, "filters": {"all": ":all OR shelf = 1"}}
    server = serve(configuration(database, {"t": settings}, pool_size=1))
    for _ in range(3):
        assert ids(server.walk("/t", all="false")) == [3]
        assert ids(server.walk("/t", all="true")) == [3, 2, 1]


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_claim_is_exact_in_a_range_and_in_a_pattern(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(9), padded CHAR(9))")
    owners = ["jose", "José", "JOSE", "\ufdd9ose", "Jose"]
    database.insert("t", ({"id": n, "owner": o, "padded": o} for n, o in enumerate(owners)))
    own = [
        "owner BETWEEN :sub AND :sub",
        "padded BETWEEN :sub AND :sub",
        "NOT (owner NOT BETWEEN :sub AND :sub)",
        "owner >= :sub AND :sub >= owner",
        "owner LIKE :sub",
        "owner LIKE :sub ESCAPE 'J'",
        "NOT (owner NOT LIKE :sub ESCAPE '!')",
    ]
    lists = {f"l{n}": {"from": "t", "where": sql} for n, sql in enumerate(own)}
    server = serve(configuration(database, lists, auth=JWT))
    for n, sql in enumerate(own):
        for id_, owner in enumerate(owners):
            assert ids(server.walk(f"/l{n}", login(owner))) == [id_], (sql, owner)
        assert server.walk(f"/l{n}", login("jose ")) == [], sql


@only_on("sqlite")
def test_a_pattern_ignores_case_where_the_list_asks_for_that(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, path TEXT, blind TEXT COLLATE NOCASE)")
    database.execute("INSERT INTO t VALUES (1, 'ann/a', 'ann/a'), (2, 'Ann/a', 'Ann/a')")
    cases = {
        "path LIKE :sub || '/_'": [2],
        "blind LIKE :sub || '/%'": [1, 2],
        "lower(path) LIKE lower(:sub) || '/%'": [1, 2],
        "path COLLATE NOCASE LIKE :sub || '/%'": [1, 2],
    }
    lists = {f"l{n}": {"from": "t", "where": sql} for n, sql in enumerate(cases)}
    server = serve(configuration(database, lists, auth=JWT))
    for n, (sql, expected) in enumerate(cases.items()):
        assert ids(server.walk(f"/l{n}", login("Ann"))) == expected, sql


@only_on("postgres", "mariadb", "mysql")
def test_a_sort_by_a_function_that_may_change_is_refused(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    database.execute("INSERT INTO t VALUES (1), (2)")
    luck, steady = (
        ("LANGUAGE sql RETURN random() * 9", "IMMUTABLE LANGUAGE sql RETURN -n")
        if database.is_postgres
        else ("NO SQL RETURN RAND() * 9", "DETERMINISTIC RETURN -n")
    )
    database.execute(f"CREATE FUNCTION luck(n INT) RETURNS INT {luck}")
    database.execute(f"CREATE FUNCTION steady(n INT) RETURNS INT {steady}")
    schema = "public" if database.is_postgres else database.query("SELECT DATABASE()")[0][0]
    for term in ("1 + LUCK(id)", f"{schema}.`luck`(id)"):
        config = configuration(database, {"t": {"sorts": {"s": [term]}}})
        assert "() may differ on every page" in keysetd.run("serve", config=config, status=2).stderr
    server = serve(configuration(database, {"t": {"sorts": {"s": ["steady(ABS(id))"]}}}))
    assert walks(server, "/t") == [[2, 1]] * 2


@only_on("postgres")
def test_a_printed_array_of_json_finds_its_row(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, items JSONB[])")
    arrays = [['"1"'], ["1"], ['"a"', '{"b": "c\\""}'], ["[1, [2]]", "true"]]
    for id_, items in enumerate(arrays):
        database.execute("INSERT INTO t VALUES (?, ?::text[]::jsonb[])", [id_, items])
    settings = {"fields": ["id", "items"], "filters": {"items": "items = :items"}}
    server = serve(configuration(database, {"t": settings}))
    rows = server.walk("/t")
    assert [server.walk("/t", items=json.dumps(row["items"])) for row in rows] == [
        [r] for r in rows
    ]
    assert len(rows) == len(arrays)


@only_on("sqlite", "postgres", "mysql")
def test_one_type_over_tables_that_share_a_key_is_refused(database, serve, tmp_path):
    for table, id_ in [("doc", 1), ("old", 1), ("later", 2)]:
        database.execute(f"CREATE TABLE {table} (id INT PRIMARY KEY)")
        database.insert(table, [{"id": id_}])
    openfga = permission_files(tmp_path, ["doc"], ["user:ann viewer doc:1"])

    def union(other: str, type_) -> dict:
        return {"from": ["doc", other], "permission": {"type": type_, "relation": "viewer"}}

    config = configuration(database, {"both": union("old", "doc")}, openfga=openfga)
    assert "keys collide" in keysetd.run("serve", config=config, status=2).stderr
    lists = {"apart": union("later", "doc"), "shared": union("old", ["doc", "doc"])}
    server = serve(configuration(database, lists, openfga=openfga))
    assert [ids(server.walk(f"/{name}", login("ann"))) for name in lists] == [[1], [1, 1]]


@only_on("sqlite")
def test_a_number_that_is_cast_to_a_text_equals_only_that_text(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    database.execute("INSERT INTO t VALUES (10)")
    filters = {"a": "CAST(id AS TEXT) = :a", "b": "CAST(id AS TEXT) IS :b"}
    filters |= {"c": "NOT CAST(id AS TEXT) <> :c", "d": "CAST(id AS TEXT) IN (:d, 'x')"}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    for name in filters:
        assert [ids(server.walk("/t", **{name: text})) for text in ("10", "010")] == [[10], []]


@only_on("mariadb", "mysql")
def test_a_boolean_in_a_union(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, done BOOLEAN)")
    database.execute("INSERT INTO t VALUES (1, TRUE), (2, FALSE)")
    database.execute("CREATE VIEW v AS SELECT * FROM t UNION ALL SELECT id + 2, done FROM t")
    server = serve(configuration(database, {"v": {"filters": {"done": "done = :done"}}}))
    for text, expected in [("true", [1, 3]), ("false", [2, 4]), ("1", [1, 3])]:
        assert ids(server.walk("/v", done=text)) == expected


@only_on("mariadb", "mysql")
def test_a_long_text_that_becomes_nullable(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, body TEXT NOT NULL)")
    database.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    server = serve(configuration(database, {"t": {"sorts": {"body": ["body desc"]}}}))
    assert walks(server, "/t") == [[2, 1]] * 2
    database.execute("ALTER TABLE t MODIFY body TEXT NULL")
    database.execute("INSERT INTO t VALUES (3, NULL)")
    assert walks(server, "/t") == [[2, 1, 3]] * 2


@only_on("mariadb", "mysql")
def test_a_claim_within_a_function_of_a_column_that_cannot_hold_it(database, serve):
    columns = {name: f"{name}_name" for name in ("ascii", "latin1", "utf8mb3", "utf16")}
    definitions = ", ".join(f"{c} VARCHAR(9) CHARACTER SET {name}" for name, c in columns.items())
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, {definitions})")
    owners = ["a", "A", "?"]
    rows = enumerate(owners)
    database.insert("t", ({"id": n} | dict.fromkeys(columns.values(), o) for n, o in rows))
    forms = ["{0} = COALESCE(:sub, {0})", "NOT {0} <> IFNULL(:sub, {0})"]
    forms += ["{0} LIKE COALESCE(:sub, {0})", "{0} = CONCAT(:sub, LEFT({0}, 0))"]
    own = [form.format(column) for form in forms for column in columns.values()]
    lists = {f"l{n}": {"from": "t", "where": sql} for n, sql in enumerate(own)}
    server = serve(configuration(database, lists, auth=JWT))
    for n, sql in enumerate(own):
        for caller in [*owners, "á", "中文", "😀"]:
            expected = [owners.index(caller)] if caller in owners else []
            assert ids(server.walk(f"/l{n}", login(caller))) == expected, (sql, caller)


@only_on("mysql")
def test_comparisons_that_mysql_gets_wrong_with_literals(database, serve):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(9), big BIGINT UNSIGNED, took TIME(6),"
        " KEY ((TRIM(owner))))"
    )
    database.execute(f"INSERT INTO t VALUES (1, 'A', {2**64 - 1}, '09:00:00.250101')")
    database.execute("INSERT INTO t VALUES (2, 'a', 1, '09:00:00.2501')")
    filters = {"big": "CASE big WHEN :big THEN 1 END = 1"}
    filters["took"] = "took IN (:took, CAST('09:00:00.250101' AS TIME(6)))"
    lists = {"t": {"filters": filters}, "own": {"from": "t", "where": "TRIM(owner) = :sub"}}
    server = serve(configuration(database, lists, auth=JWT))
    assert [ids(server.walk("/own", login(name))) for name in ("A", "a", "á")] == [[1], [2], []]
    assert server.walk("/t", login("a"), big=-1) == []
    assert ids(server.walk("/t", login("a"), took="09:00:00.2501")) == [1, 2]


@only_on("postgres")
def test_a_value_is_compared_with_each_side_by_that_sides_type(database, serve):
    database.execute("CREATE EXTENSION citext")
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, a TEXT, b CITEXT, c CHAR(4), day DATE)")
    database.execute("INSERT INTO t VALUES (1, 'A', 'M', 'm', '2024-01-01')")
    database.execute("INSERT INTO t VALUES (2, 'm', 'a', NULL, '2025-01-01')")
    database.execute("INSERT INTO t VALUES (3, NULL, 'z', 'z', NULL)")
    forms = [":v BETWEEN a AND b", ":v NOT BETWEEN a AND c", ":v IN (a, b, c)"]
    forms += [":v NOT IN (a, b) AND id > 0", "NOT :v IN (a, lower(a), c)"]
    cases = dict.fromkeys(forms, ("m", "m ", "Z"))
    cases[":v BETWEEN day AND '2030-01-01'"] = ["2024-06-01"]
    cases[":v BETWEEN SYMMETRIC id + 1 AND id"] = ["2"]
    cases[":v BETWEEN id AND id + 0.5"] = ["2"]
    lists = {f"l{n}": {"from": "t", "filters": {"v": sql}} for n, sql in enumerate(cases)}
    server = serve(configuration(database, lists))
    for n, (sql, values) in enumerate(cases.items()):
        for value in values:
            where = sql.replace(":v", f"'{value}'")
            truth = [id_ for (id_,) in database.query(f"SELECT id FROM t WHERE {where} ORDER BY 1")]
            assert ids(server.walk(f"/l{n}", v=value)) == truth, where


@only_on("mariadb", "mysql")
def test_a_text_that_has_no_place_in_a_columns_order_is_refused(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, code VARCHAR(9) CHARACTER SET ascii)")
    database.execute("INSERT INTO t VALUES (1, 'z')")
    settings = {"filters": {"v": ":v BETWEEN 'ka' AND code"}, "types": {"v": "text"}}
    server = serve(configuration(database, {"t": settings}, pool_size=1))
    for _ in range(2):
        assert server.get("/t", v="Á").status == 400
        assert ids(server.walk("/t", v="m")) == [1]


@only_on("postgres")
def test_a_value_beside_a_string_is_not_compared_as_a_text_by_mistake(database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, took INTERVAL)")
    for sql in (":v BETWEEN '24 hours' AND took", ":v IN (('24 hours'), took)"):
        config = configuration(database, {"t": {"filters": {"v": sql}}})
        assert "which type :v has" in keysetd.run("serve", config=config, status=2).stderr, sql


@only_on("sqlite", "mariadb", "mysql")
def test_bytes_between_a_literal_and_a_column(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, data BLOB)")
    database.execute("INSERT INTO t VALUES (1, x'60'), (2, x'61'), (3, x'62')")
    forms = [":v BETWEEN x'' AND data", ":v BETWEEN X'00' AND data", ":v NOT IN (x'00', data)"]
    lists = {f"l{n}": {"from": "t", "filters": {"v": sql}} for n, sql in enumerate(forms)}
    server = serve(configuration(database, lists))
    assert [ids(server.walk(f"/{name}", v="YQ==")) for name in lists] == [[2, 3], [2, 3], [1, 3]]


@only_on("mariadb", "mysql")
def test_a_list_of_equal_values_does_not_change_the_order_of_the_next_request(database, serve):
    """MariaDB reads `IN (1, 1)` as an equality, which makes the column constant."""
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, room INT NOT NULL, shelf INT NOT NULL,"
        " word VARCHAR(9) CHARACTER SET utf8mb4 NOT NULL, old VARCHAR(9) CHARACTER SET latin1)"
    )
    database.execute("INSERT INTO t VALUES (1, 1, 2, 'b', 'b'), (2, 1, 1, 'a', 'a')")
    cases = [("shelf", [1, 1], [1, 2])]
    cases += [(c, ["a", same], ["a", "b"]) for c in ("word", "old") for same in ("A", "á", "a ")]
    lists = {
        f"l{n}": {"from": "t", "sorts": {"s": ["room", c]}, "filters": {"v": f"{c} IN (:v)"}}
        for n, (c, _, _) in enumerate(cases)
    }
    lists["t"] = {"sorts": {"s": ["room", "shelf"]}, "filters": {"v": "shelf IN (:v, 1)"}}
    server = serve(configuration(database, lists, pool_size=1))
    for _ in range(2):
        for n, (column, equal, different) in enumerate(cases):
            assert ids(server.walk(f"/l{n}", v=equal)) == [2], (column, equal)
            assert ids(server.walk(f"/l{n}", v=different)) == [2, 1], (column, equal)
        assert [ids(server.walk("/t", v=v)) for v in (1, 2)] == [[2], [2, 1]]
