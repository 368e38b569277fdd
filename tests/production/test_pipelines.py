"""On Postgres, a page's details share one round trip."""

import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
import pytest

from declared.setting import configuration
from support.databases import only_on
from support.programs import wait_for

SYNC = b"S\0\0\0\4"  # This message ends each statement.
TABLES = ("tag", "note", "link")
pytestmark = only_on("postgres")


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            threading.Thread(target=self.pass_answers, args=[upstream], daemon=True).start()
            while data := self.request.recv(65536):
                self.server.sent += data
                upstream.sendall(data)

    def pass_answers(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(65536):
                self.request.sendall(data)


@contextmanager
def recorded(database):
    """Yields a proxy that keeps what its clients have `sent`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.daemon_threads, proxy.upstream = True, ("127.0.0.1", database.server.port)
        url = database.url.replace(f":{database.server.port}/", f":{proxy.server_address[1]}/")
        proxy.url, proxy.sent = url + "?sslmode=disable", b""
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@contextmanager
def held(database, table: str):
    """A lock on the table itself would stop the page's first statement, and not the detail."""
    with psycopg.connect(database.url) as other:
        other.execute("SELECT pg_advisory_xact_lock(%s)", [TABLES.index(table)])
        yield


def create(database, tables=TABLES) -> dict:
    database.execute("""
        CREATE FUNCTION checked(lock int, v bigint) RETURNS bigint STABLE LANGUAGE sql
        AS 'SELECT pg_advisory_xact_lock_shared(lock); SELECT v + 0 / v'
    """)
    database.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    for n, table in enumerate(tables, 1):
        database.execute(f"CREATE TABLE {table} AS SELECT id, id * {n} AS v FROM t")
    details = {
        table: {"from": table, "match": "id", "value": f"checked({n}, v)"}
        for n, table in enumerate(tables)
    }
    return configuration(database, {"t": {"details": details}}, pool_size=1)


def assert_right(server, tables=TABLES):
    """Statements are prepared one by one, so only a later request sends them together."""
    rows = [{"id": i} | {table: [i * n] for n, table in enumerate(tables, 1)} for i in (1, 2)]
    for _ in range(3):
        assert server.walk("/t") == rows


def test_all_details_are_sent_before_the_first_is_answered(database, serve):
    config = create(database)
    with recorded(database) as proxy, ThreadPoolExecutor() as threads:
        server = serve(config | {"database": proxy.url})
        assert_right(server)
        with held(database, "tag"):
            proxy.sent = b""
            pending = threads.submit(server.get, "/t")
            wait_for(lambda: proxy.sent.count(SYNC) > len(TABLES) or pending.done(), "the details")
            assert proxy.sent.count(SYNC) == 1 + len(TABLES)
        assert pending.result().status == 200


@pytest.mark.parametrize("table", TABLES)
def test_a_detail_that_fails_leaves_the_connection_usable(database, serve, table):
    server = serve(create(database))
    assert_right(server)
    database.execute(f"INSERT INTO {table} VALUES (1, 0)")
    assert server.get("/t").status == 500
    database.execute(f"DELETE FROM {table} WHERE v = 0")
    assert_right(server)

    with held(database, table):
        assert server.get("/t").status == 503
    assert_right(server)

    database.execute(f"ALTER TABLE {table} ALTER v TYPE bigint")
    assert_right(server)


def test_a_connection_that_is_lost_between_details_is_replaced(database, serve):
    server = serve(create(database))
    assert_right(server)
    waiting = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"
    with ThreadPoolExecutor() as threads:
        with held(database, "note"):
            pending = threads.submit(server.walk, "/t")
            wait_for(lambda: database.query(waiting + " AND NOT granted"), "the second detail")
        assert pending.result() == server.walk("/t")
    assert_right(server)


def test_more_details_than_one_round_trip_takes(database, serve):
    tables = [f"d{n}" for n in range(35)]
    assert_right(serve(create(database, tables)), tables)


def test_each_large_detail_may_make_the_page_start_again(database, serve):
    """keysetd learns only from a failure that a statement's result must be streamed."""
    tables = [f"d{n}" for n in range(6)]
    config = create(database, tables)
    for table in tables:
        config["lists"][0]["details"][table]["value"] = "repeat('x', v)"
    server = serve(config)
    for _ in range(2):
        assert server.get("/t").status == 200
    for table in tables:
        database.execute(f"INSERT INTO {table} SELECT 1, 10000 FROM generate_series(1, 600)")
    for _ in range(3):
        first = server.get("/t").page["data"][0]
        assert [len(first[table]) for table in tables] == [601] * len(tables)
