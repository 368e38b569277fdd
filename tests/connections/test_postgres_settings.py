"""No setting of a Postgres database, or of another client of its pooler, changes an answer."""

import psycopg

from declared.setting import configuration, ids
from support.databases import only_on
from support.pgbouncer import pooled

UNUSUAL = {
    "extra_float_digits": "0",
    "IntervalStyle": "sql_standard",
    "DateStyle": "German",
    "TimeZone": "'Asia/Shanghai'",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "array_nulls": "off",
    "transform_null_equals": "on",
}
SORTS = ("twice", "single", "span", "moment")
LISTS = {
    "things": {
        "fields": ["id", *SORTS, "bytes::text AS bytes", r"'a\b' AS word"],
        "sorts": {name: [name] for name in SORTS},
        "where": "(id = NULL) IS NULL AND ('{NULL}'::text[])[1] IS NULL",
    },
    "writes": {"from": "things", "fields": ["nextval('counter') AS number"]},
}


def fill(database, schema: str, count: int):
    database.execute(
        f"CREATE TABLE {schema}.things AS SELECT id, 1 + id * 2.3e-16::float8 AS twice,"
        " (1 + id * 1.2e-7)::real AS single, interval '-1 day' + id * interval '1 hour' AS span,"
        " timestamptz '2025-01-02 03:04Z' + id * interval '1 day' AS moment, 'a'::bytea AS bytes"
        f" FROM generate_series(1, {count}) id; ALTER TABLE {schema}.things ADD PRIMARY KEY (id)"
    )


@only_on("postgres")
def test_answers_are_the_same_under_any_settings(database, serve):
    def read(url: str) -> list[dict]:
        server = serve(configuration(database, LISTS) | {"database": url})
        for sort in SORTS:
            assert ids(server.walk("/things", sort=sort, page_size=1)) == [1, 2, 3, 4, 5], sort
        assert server.get("/writes").status == 500 and "read-only" in server.output
        return server.walk("/things")

    fill(database, "public", 5)
    database.execute("CREATE SEQUENCE counter")
    expected = read(database.url)
    assert expected[0]["twice"] == 1 + 2.3e-16 > 1

    with pooled(database) as url, psycopg.connect(url, autocommit=True) as neighbour:
        for name, value in (UNUSUAL | {"search_path": "elsewhere"}).items():
            neighbour.execute(f"SET {name} = {value}")
        assert read(url) == expected
        assert neighbour.execute("SHOW extra_float_digits").fetchone() == ("0",)

    for name, value in UNUSUAL.items():
        database.execute(f"ALTER DATABASE {database.url.rpartition('/')[2]} SET {name} = {value}")
    assert read(database.url) == expected
    with pooled(database) as url:
        assert read(url) == expected


@only_on("postgres")
def test_a_schema_holds_behind_a_pooler_and_reaches_no_other_client(database, serve):
    database.execute("CREATE SCHEMA shop")
    fill(database, "public", 1)
    fill(database, "shop", 3)
    lists = {"things": {"filters": {"least": "twice > :least"}}}
    with pooled(database) as url, psycopg.connect(url, autocommit=True) as neighbour:
        for query in ("pgbouncer=true&schema=shop", "options=-c%20search_path%3Dshop"):
            server = serve(configuration(database, lists) | {"database": f"{url}?{query}"})
            assert ids(server.walk("/things", least=1, page_size=2)) == [1, 2, 3]
            assert neighbour.execute("SELECT count(*) FROM things").fetchone() == (1,)
