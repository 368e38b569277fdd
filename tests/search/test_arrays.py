"""Filters that take many values, and keys that are stored with another type than their column's."""

import base64

from declared.setting import configuration, ids
from production.rig import assert_refused
from routes.calls import ok, post, segment
from search.walks import walk_both_ways
from support.bulk import concat, fill, moment
from support.databases import only_on


def test_a_body_takes_a_long_list(database, serve):
    time = "TIMESTAMP" if database.is_postgres else "DATETIME"
    charset = "CHARACTER SET latin1" * database.is_mysql
    for table in ("a", "b"):
        columns = f"code VARCHAR(9) {charset}, seen {time}, x INTEGER, y INTEGER"
        database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {columns})")
    values = {"code": concat(database, "'c'", "n"), "seen": moment(database, "n")}
    values |= {"x": "NULLIF(n % 3, 0)", "y": "NULLIF(n % 5, 0)"}
    fill(database, "a", 20, id="n", **values)
    database.execute("INSERT INTO b SELECT * FROM a WHERE id > 10")
    database.execute("DELETE FROM a WHERE id > 10")
    own = {
        "from": ["a", "b"],
        "fields": ["id", "code", "seen"],
        "sorts": {"mixed": ["x desc nulls first", "y asc nulls last"]},
        "filters": {name: f"{name} IN (:{name})" for name in ("id", "code", "seen")},
        "count": True,
    }
    server = serve(configuration(database, {"both": own}))
    rows = server.walk("/both")[::2]
    most = 500 if database.kind == "dm8" else 5000
    absent = {
        "id": [*range(100, 100 + most)],
        "code": [f"d{n}" for n in range(most)],
        "seen": [f"{3000 + n}-01-02T03:04:05" for n in range(most)],
    }
    for name, others in absent.items():
        query = {name: others[len(rows) :] + [row[name] for row in rows]}
        assert walk_both_ways(server, "/both", {}, 6, **query) == rows
        assert ok(post(server, "/both:count", query)).json["count"] == len(rows)
    answer = post(server, "/both", {"id": [1] * (most + 1)})
    assert_refused(answer, 400, "invalid_parameter")
    assert f"and {most} in a body" in answer.json["detail"]
    answer = post(server, "/both", absent)
    assert answer.json.get("data") == [] or "more values together" in answer.json["detail"]
    body = server.get("/openapi.json").json["paths"]["/both"]["post"]["requestBody"]
    schema = body["content"]["application/json"]["schema"]["properties"]["id"]
    assert schema["anyOf"][0]["maxItems"] == most


@only_on("postgres")
def test_arrays_in_filters_and_fields(database, serve):
    database.execute("""
        CREATE DOMAIN amount AS numeric;
        CREATE TABLE doc (id INT PRIMARY KEY, tags TEXT[] NOT NULL, grid INT[][], sums amount[]);
        INSERT INTO doc VALUES (1, '{a,"b, c"}', '{{1,2},{3,4}}', '{1.5}'),
            (2, '{a,"{x"}', NULL, NULL), (3, '{a,"b, c",NULL}', NULL, '{NaN}');
    """)
    own = {
        "fields": ["id", "tags", "grid", "sums"],
        "filters": {"tags": "tags @> :tags", "ids": "id = ANY(:ids)", "grid": "grid = :grid"},
        "details": {"all": {"from": "doc", "match": "id", "value": "tags"}},
    }
    server = serve(configuration(database, {"doc": own}))
    cursor = post(server, "/doc", {"tags": ["a", "b, c"], "page_size": 1}).page["next_cursor"]
    for tags in (["a", "b, c"], '[ "a","b, c" ]'):
        assert ids(server.get("/doc", tags=tags, cursor=cursor).page["data"]) == [3]
    for query, found in [
        ({"tags": "b, c"}, [1, 3]),
        ({"tags": "{x"}, [2]),
        ({"tags": '{a,"{x"}'}, [2]),
        ({"ids": [3, 2]}, [2, 3]),
        ({"ids": 2}, [2]),
        ({"ids": "[2.0]"}, [2]),
        ({"grid": "[[1, 2], [3, 4]]"}, [1]),
    ]:
        assert ids(server.walk("/doc", **query)) == found, query
        assert ids(post(server, "/doc", query).page["data"]) == found, query
    assert ids(post(server, "/doc", {"ids": [None, *range(2, 5001)]}).page["data"]) == [2, 3]
    assert ids(post(server, "/doc", {"grid": [[1, 2], [3, 4]]}).page["data"]) == [1]
    for wrong in (["x"], {}, [1, [2]], [2**40], [1.5], [True], [[[[[[[1]]]]]]]):
        assert_refused(post(server, "/doc", {"ids": wrong}), 400, "invalid_parameter")
    for wrong in (1, {}, [1], [{}], [None, False]):
        answer = post(server, "/doc", {"tags": wrong})
        assert answer.json["detail"] == "tags must be an array, and each item text."

    document = server.get("/openapi.json").json
    row = document["components"]["schemas"]["doc_row"]["properties"]
    texts = {"type": "array", "items": {"type": ["string", "null"]}}
    assert row["tags"] == texts and row["all"]["items"]["items"] == texts["items"]
    assert row["grid"]["items"]["items"]["type"] == ["integer", "null"]
    assert row["sums"]["type"] == ["array", "null"] and "number" in row["sums"]["items"]["type"]
    filters = {
        each["name"]: each["schema"] for each in document["paths"]["/doc"]["get"]["parameters"]
    }
    assert filters["tags"]["items"]["type"] == "string"
    assert filters["ids"]["items"] == {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}


@only_on("sqlite")
def test_every_listed_key_has_its_row_whatever_its_type(database, serve):
    keys = [7, "007x", "seven", 1.5, 1e30, b"\0\xff", "2025-01-02 03:04:05", float("inf")]
    types = ["INTEGER", "TEXT", "REAL", "BLOB", "DATETIME", "BOOLEAN", "NUMERIC", ""]
    for i, declared in enumerate(types):
        database.execute(f"CREATE TABLE t{i} (a {declared} NOT NULL, n INT, UNIQUE (a))")
        database.insert(f"t{i}", ({"a": key, "n": n} for n, key in enumerate(keys)))
    own = {"key": "a", "fields": ["a", "n"], "item": True}
    lists = {f"t{i}": own for i in range(len(types))}
    lists["pair"] = own | {"from": "t0", "key": ["n", "a"]}
    server = serve(configuration(database, lists))
    for name in lists:
        rows = server.walk(f"/{name}")
        assert len(rows) == len(keys)
        for row in rows:
            path = f"/{name}/{row['n']}" if name == "pair" else f"/{name}"
            assert server.get(f"{path}/{segment(row['a'])}").json == row, name
    for absent in ("007", "eight", segment(base64.b64encode(b"7").decode())):
        assert_refused(server.get(f"/t1/{absent}"), 404, "not_found")
