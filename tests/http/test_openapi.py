"""/openapi.json says what the server does. FUZZ_EXAMPLES and FUZZ_SEED give a longer search."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest

from declared.setting import configuration
from support.databases import only_on
from support.keysetd import JWT_SECRET, Keysetd, bearer, mint

# A column's type on Postgres, on MySQL and on SQLite, and a value for it.
COLUMNS = {
    "small": ("smallint", "smallint", "INTEGER", "7"),
    "price": ("numeric(10, 2)", "decimal(10, 2)", "DECIMAL(10, 2)", "12.50"),
    "single": ("real", "float", "REAL", "0.25"),
    "ratio": ("double precision", "double", "REAL", "1e300"),
    "done": ("boolean", "boolean", "BOOLEAN", "TRUE"),
    "title": ("varchar(20)", "varchar(20)", "TEXT", "'é'"),
    "digest": ("bytea", "varbinary(9)", "BLOB", "'abc'"),
    "day": ("date", "date", "DATE", "'2025-01-02'"),
    "clock": ("time", "time", "TIME", "'03:04:05'"),
    "seen": ("timestamp", "datetime(6)", "DATETIME", "'2025-01-02 03:04:05.5'"),
    "sent": ("timestamptz", "timestamp NULL", "TIMESTAMP", "'2025-01-02 03:04:05'"),
    "serial": ("uuid", "char(36)", "TEXT", "'123e4567-e89b-42d3-a456-426614174000'"),
    "mood": ("mood", "enum('calm', 'cross')", "TEXT", "'calm'"),
    "extra": ("jsonb", "json", "JSON", """'{"a": [1]}'"""),
}


def fuzz(server: Keysetd, folder: Path, *options: str) -> None:
    command = [Path(sys.executable).with_name("schemathesis"), "--no-color"]
    command += ["--config-file", Path(__file__).with_name("schemathesis.toml")]
    command += ["run", f"{server.url}/openapi.json", *options]
    command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "10")]
    command += ["--seed", os.environ.get("FUZZ_SEED", "1")]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    print(result.stdout)


@pytest.fixture
def things(database, tmp_path) -> dict:
    """A configuration with a filter of each type, over rows with values and rows with none."""
    if database.is_postgres:
        database.execute("CREATE TYPE mood AS ENUM ('calm', 'cross')")
    spelling = 0 if database.is_postgres else 1 if database.is_mysql else 2
    columns = ", ".join(f"{name} {types[spelling]}" for name, types in COLUMNS.items())
    database.execute(f"CREATE TABLE thing (id integer NOT NULL PRIMARY KEY, {columns})")
    values = ", ".join(column[3] for column in COLUMNS.values())
    database.execute(f"INSERT INTO thing VALUES (1, {values}), (2, {values})")
    database.execute("INSERT INTO thing (id) VALUES (0), (3)")
    database.execute("CREATE TABLE label (thing integer, name varchar(9))")
    database.execute("INSERT INTO label VALUES (1, 'new'), (1, NULL)")

    viewer = {"viewer": {"directly_related_user_types": [{"type": "user"}]}}
    thing = {"relations": {"viewer": {"this": {}}}, "metadata": {"relations": viewer}}
    model = [{"type": "user"}, {"type": "thing"} | thing]
    (tmp_path / "model").write_text(
        json.dumps({"schema_version": "1.1", "type_definitions": model})
    )
    grants = ({"user": "user:ann", "relation": "viewer", "object": f"thing:{i}"} for i in range(3))
    (tmp_path / "tuples").write_text("\n".join(map(json.dumps, grants)))

    labels = {"from": "label", "match": "thing"}
    return {
        "database": database.url,
        "auth": {"jwt": {"secret": JWT_SECRET}},
        "openfga": {"model_file": str(tmp_path / "model"), "tuples_file": str(tmp_path / "tuples")},
        "lists": {
            "things": {
                "description": "All things.",
                "from": "thing",
                "key": "id",
                "fields": [{"number": "id"}, *COLUMNS, {"twice": "id * 2"}],
                "sorts": {"recent": "seen desc", "cheap": "price"},
                "filters": {name: f"{name} = :{name}" for name in list(COLUMNS)[:-1]}
                | {"ids": "id IN (:ids)", "q": {"contains": "title"}, "odd": "id IN (1, 3)"},
                "details": {
                    "names": labels | {"value": "name"},
                    "labels": labels | {"fields": "name"},
                },
                "permission": {"type": "thing", "relation": "viewer", "include": "viewer"},
                "page_size": 2,
                "count": {"by": list(COLUMNS)[:-1]},
                "export": True,
                "item": True,
            },
            "others": {
                "path": "/besides/{other}/{word}",
                "from": "thing",
                "where": "id <> :other AND title <> :word",
                "key": "id",
                "fields": "title",
                "filters": {"since": {"where": "seen >= :since", "required": True}},
                "permission": "public",
            },
        },
    }


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_schemathesis_finds_nothing_in_declared_lists(serve, things, kind, tmp_path):
    server = serve(things)
    assert len(server.walk("/things", bearer(mint("ann")))) == 3
    # A body is read alike on every database, and fuzzing it takes long.
    methods = [] if kind == "postgres" else ["--exclude-method", "POST"]
    fuzz(server, tmp_path, "--header", f"Authorization: Bearer {mint('ann')}", *methods)


@only_on("postgres")
def test_schemathesis_finds_nothing_in_array_filters(database, serve, tmp_path):
    database.execute("""
        CREATE TYPE mood AS ENUM ('calm', 'cross');
        CREATE TABLE t (id int PRIMARY KEY, tags text[], moods mood[], sums numeric[]);
        INSERT INTO t VALUES (1, '{a,NULL}', '{calm}', '{1.5}'), (2, NULL, '{}', '{NaN}');
    """)
    filters = {name: f"{name} @> :{name}" for name in ("tags", "moods", "sums")}
    own = {"fields": ["id", *filters], "filters": filters | {"ids": "id = ANY(:ids)"}}
    fuzz(serve(configuration(database, {"t": own})), tmp_path)


@only_on("postgres")
def test_the_document_has_what_a_form_needs(serve, things):
    document = serve(things).get("/openapi.json").json
    assert urljoin("https://a.example/x/openapi.json", document["servers"][0]["url"]).endswith(
        "/x/"
    )
    assert document["security"] == [{"bearer": []}]
    operation, count, export, item, other = (path["get"] for path in document["paths"].values())
    assert [each["operationId"] for each in (count, export, item)] == [
        "things:count",
        "things:export",
        "things:item",
    ]
    assert [path for path, methods in document["paths"].items() if "post" not in methods] == [
        "/things/{key}"
    ]
    assert (operation["description"], operation["x-key"]) == ("All things.", ["number"])
    schemas = {parameter["name"]: parameter["schema"] for parameter in operation["parameters"]}
    assert schemas["sort"] == {"type": "string", "enum": ["recent", "cheap"], "default": "recent"}
    assert schemas["mood"]["enum"] == ["calm", "cross"]
    assert (schemas["page_size"]["default"], schemas["odd"]["type"]) == (2, "boolean")
    assert schemas["ids"]["items"]["type"] == "integer"
    row = document["components"]["schemas"]["things_row"]["properties"]
    assert list(row) == ["number", *COLUMNS, "twice", "names", "labels", "viewer"]
    assert (row["number"]["type"], row["done"]["type"]) == ("integer", ["boolean", "null"])

    assert "x-key" not in other
    required = [(p["name"], p["in"]) for p in other["parameters"] if p.get("required")]
    assert required == [("other", "path"), ("word", "path"), ("since", "query")]


@pytest.fixture(scope="module")
def demo():
    with Keysetd(command=("demo", "--listen", "127.0.0.1:0")) as running:
        yield running


@pytest.mark.xdist_group("openapi-demo")
def test_schemathesis_finds_nothing_in_the_demo(demo, tmp_path):
    # Declared lists are fuzzed above, with fewer rows to count and export.
    fuzz(demo, tmp_path, "--exclude-path-regex", "^/documents")


@pytest.mark.xdist_group("openapi-demo")
def test_bishengs_rows_and_defaults_are_as_described(demo):
    document = demo.get("/openapi.json").json
    schemas = document["components"]["schemas"]
    for path, row in [
        ("/knowledge", "Knowledge"),
        ("/workflow/list", "App"),
        ("/api/v1/knowledge/space/{space_id}/children", "File"),
        ("/api/v1/assistant", "Assistant"),
    ]:
        target = path.format(space_id=1)
        members = {name for row in demo.get(target, page_size=200).page["data"] for name in row}
        assert members == set(schemas[f"bisheng.{row}"]["properties"]), path

        # A cursor opens only with the values that it was made with.
        parameters = document["paths"][path]["get"]["parameters"]
        defaults = {p["name"]: p["schema"].get("default") for p in parameters}
        first = demo.get(target).page
        assert first["has_more"] and first["page_size"] == defaults["page_size"]
        assert demo.get(target, **defaults | {"cursor": first["next_cursor"]}).page["data"]
