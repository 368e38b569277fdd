"""MySQL and MariaDB under unusual settings, limits and disguises."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager

import yaml

from declared.setting import configuration, ids
from production import mishaps
from production.rig import disposable
from support import keysetd
from support.databases import Databases, only_on

# Each column has its type, and its values in ascending order.
COLUMNS = {
    "single": ("FLOAT", ["-1e30", "0.1", "1.0000001", "1.0000002", "16777215"]),
    "fixed": ("FLOAT(12, 3)", ["-1", "0.001", "0.1", "1234567.125", "1234567.25"]),
    "twice": ("DOUBLE", ["-1e300", "1e-300", "0.3", "0.30000000000000004", "1e22"]),
    "exact": ("DECIMAL(30, 20)", ["-1", "0", "0.1", "0.10000000000000000001", "7"]),
    "padded": ("BIGINT(8) ZEROFILL", ["0", "5", "10", "18446744073709551614", "~0"]),
    "price": ("DECIMAL(6, 2) ZEROFILL", ["0", "0.5", "3", "10.5", "9999.99"]),
    "bits": ("BIT(12)", ["0", "1", "48", "256", "4095"]),
    "word": ("CHAR(12)", ["''", "'a ?'", r"'b\\'", r"'c\'; -- \0'", "'ż😀'"]),
    "bytes": ("VARBINARY(4)", ["''", "X'00'", "X'27'", "X'5c'", "X'ff'"]),
    "day": ("DATE", ["0", "'1998-11-00'", "'2024-02-29'", "'2024-02-30'", "'2024-03-01'"]),
    "clock": ("TIME(3)", ["'-37:15'", "'0:0'", "'0:0:0.12'", "'10:10:10'", "'800:00'"]),
    "moment": (
        "DATETIME(6)",
        ["0", *(f"'2025-01-10 00:00:{s}'" for s in (0, "0.000001", 0.5, 10))],
    ),
    "label": ("ENUM('z', 'y''', 'x', 'w', 'v')", ["1", "2", "3", "4", "5"]),
}
ORDER = [3, 1, 5, 2, 4]
LISTS = {
    "things": {
        "fields": ["id", *COLUMNS],
        "sorts": {name: [name] for name in COLUMNS},
        "filters": {"word": "word = :word"},
        "details": {
            "rest": {
                "from": "things",
                "match": "id > 0",
                "parent": "id > 0",
                "value": "single",
                "order": "single DESC",
            }
        },
    }
}


def fill(database):
    database.execute("SET sql_mode = 'ALLOW_INVALID_DATES'")
    definitions = ", ".join(f"{name} {type}" for name, (type, _) in COLUMNS.items())
    database.execute(f"CREATE TABLE things (id INT PRIMARY KEY, {definitions})")
    for id, *values in zip(ORDER, *(values for _, values in COLUMNS.values()), strict=True):
        database.execute(f"INSERT INTO things VALUES ({id}, {', '.join(values)})")


@contextmanager
def globally(database, **settings):
    before = {name: database.query(f"SELECT @@global.{name}")[0][0] for name in settings}
    try:
        for name, value in settings.items():
            database.execute(f"SET GLOBAL {name} = ?", [value])
        yield
    finally:
        for name, value in before.items():
            database.execute(f"SET GLOBAL {name} = ?", [value])


def read_exactly(server) -> bytes:
    """Checks every sort and a filter, and returns the rows as they are printed."""
    for sort in COLUMNS:
        assert ids(server.walk("/things", sort=sort, page_size=1)) == ORDER, sort
    for row in server.walk("/things"):
        if row["word"] and "\0" not in row["word"]:
            assert ids(server.walk("/things", word=row["word"])) == [row["id"]]
    return server.get("/things").body


@only_on("mariadb", "mysql")
def test_no_default_of_the_server_changes_an_answer(database, serve):
    fill(database)
    expected = read_exactly(serve(configuration(database, LISTS)))

    # The server skips init_connect for a user who may do anything.
    database.execute("CREATE USER IF NOT EXISTS reader IDENTIFIED BY 'reader'")
    database.execute("GRANT SELECT ON * TO reader")
    url = "mysql://reader:reader@" + database.url.partition("@")[2] + "?sslmode=prefer"
    modes = "ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,HIGH_NOT_PRECEDENCE"
    with globally(
        database,
        sql_mode=modes + ",EMPTY_STRING_IS_NULL,ORACLE" * (database.kind == "mariadb"),
        sql_select_limit=1,
        max_join_size=2,
        sql_auto_is_null=1,
        init_connect="SET NAMES latin1, autocommit = 0",
    ):
        server = serve(configuration(database, LISTS) | {"database": url})
        assert read_exactly(server) == expected
        database.execute("DELETE FROM things WHERE id > 1")
        assert ids(server.walk("/things")) == [1]


@only_on("mariadb", "mysql")
def test_answers_are_the_same_when_no_statement_can_be_prepared(database, serve):
    fill(database)
    with keysetd.Keysetd(configuration(database, LISTS)) as server:
        expected = read_exactly(server)
    started_earlier = serve(configuration(database, LISTS))
    with globally(database, max_prepared_stmt_count=0):
        assert read_exactly(started_earlier) == expected
        assert read_exactly(serve(configuration(database, LISTS))) == expected


@only_on("mysql")
def test_half_of_a_small_limit_is_left_to_other_clients(database, serve):
    fill(database)
    with globally(database, max_prepared_stmt_count=20):
        read_exactly(serve(configuration(database, LISTS)))
        for number in range(10):
            database.execute(f"PREPARE s{number} FROM 'SELECT 1'")


@only_on("mariadb", "mysql")
def test_one_statement_serves_every_page_size(database, serve):
    def prepared() -> int:
        return int(database.query("SHOW GLOBAL STATUS LIKE 'Com_stmt_prepare'")[0][1])

    fill(database)
    server = serve(configuration(database, {"things": {}}))
    before = prepared()
    for size in range(1, 60):
        assert ids(server.get("/things", page_size=size).page["data"]) == sorted(ORDER)[:size]
    assert prepared() - before < 20


@contextmanager
def refusing_read_only(port: int):
    """A proxy that spoils each request for a read-only session. Yields its port and those."""
    refused = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                other = {server: self.request, self.request: server}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    if b"TRANSACTION READ ONLY" in data:
                        refused.append(data)
                    other[source].sendall(data.replace(b"READ ONLY", b"READ NONE"))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        try:
            yield proxy.server_address[1], refused
        finally:
            proxy.shutdown()


@only_on("mariadb")
def test_a_mariadb_that_announces_mysql_and_refuses_read_only(kind):
    with Databases() as own, disposable(own, kind) as database:
        fill(database)
        sorted_by_code = {"things": {"sorts": {"code": ["LOWER(word)"]}}}
        advice = keysetd.run("check", config=configuration(database, sorted_by_code), status=1)
        assert "RTRIM" in advice.stdout
        with mishaps.stopped(database, "--version=8.0.11"):
            pass
        assert database.query("SELECT VERSION()") == [("8.0.11",)]
        database.execute("CREATE TABLE docs (id INT PRIMARY KEY, doc JSON, plain LONGTEXT)")
        database.execute("INSERT INTO docs VALUES (1, '[[1]]', '[1]')")
        fields = ["doc", "plain", {"part": "JSON_EXTRACT(doc, '$[0]')"}]
        with keysetd.Keysetd(configuration(database, {"docs": {"fields": fields}})) as server:
            assert server.walk("/docs") == [{"doc": [[1]], "plain": "[1]", "part": [1]}]

        with refusing_read_only(database.server.port) as (port, refused):
            database.url = database.url.replace(f":{database.server.port}/", f":{port}/")
            with keysetd.Keysetd(configuration(database, LISTS)) as server:
                read_exactly(server)
            again = keysetd.run("check", config=configuration(database, sorted_by_code), status=1)
        assert refused and "RTRIM" in again.stdout


@only_on("newest-mysql")
def test_a_vector_is_refused_or_converted(database, serve):
    database.execute("CREATE TABLE items (id INT PRIMARY KEY, v VECTOR(2), place POINT, b BLOB)")
    database.execute("INSERT INTO items VALUES (1, TO_VECTOR('[1, 2]'), POINT(1, 2), X'0000803f')")
    config = configuration(database, {"items": {"fields": ["id", "v"]}})
    errors = keysetd.run("serve", config=config, status=2).stderr
    assert ".yaml:" in errors and "VECTOR_TO_STRING" in errors

    written = yaml.safe_load(keysetd.run("init", database.url, "items").stdout)["lists"][0]
    assert written["fields"] == ["id", "place", "b"]
    lists = {"items": written, "texts": {"from": "items", "fields": ["VECTOR_TO_STRING(v) AS v"]}}
    server = serve(configuration(database, lists))
    assert ids(server.walk("/items")) == [1]
    assert yaml.safe_load(server.walk("/texts")[0]["v"]) == [1, 2]

    database.execute("ALTER TABLE items MODIFY b VECTOR(1)")
    assert server.get("/items").status == 500
    assert "VECTOR_TO_STRING" in server.output and server.walk("/texts")
