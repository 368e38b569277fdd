"""Two lists, /items and /slow, and ways to load and to watch a server that serves them."""

import itertools
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path

import psycopg
import pymysql
import pytest
import yaml

from declared import setting
from declared.setting import ids, login
from support.databases import Database, Databases
from support.keysetd import Keysetd, Response
from support.programs import wait_for

ANN, BOB = login("ann"), login("bob")
IDS = list(range(1, 201))
on_postgres = pytest.mark.xdist_group("postgres")

# True after about as long as the row's `seconds`.
PAUSE = {
    "sqlite": "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
    " WHERE i < seconds * 1e7) SELECT max(i) FROM n) > 0",
    "postgres": "pg_sleep(seconds) IS NOT NULL",
    "mysql": "SLEEP(seconds) = 0",
}


@contextmanager
def disposable(databases: Databases, kind: str) -> Iterator[Database]:
    """An empty database whose server may be stopped, so that it cannot be dropped."""
    cleanup = ExitStack()
    try:
        yield cleanup.enter_context(databases.fresh(kind))
    finally:
        with suppress(psycopg.OperationalError, pymysql.OperationalError):
            cleanup.close()


def fill(database: Database) -> Database:
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, title VARCHAR(50), note TEXT)")
    database.insert("items", ({"id": id, "title": f"item {id}", "note": None} for id in IDS))
    database.execute("CREATE TABLE slow (id INTEGER PRIMARY KEY, seconds REAL)")
    database.execute("INSERT INTO slow VALUES (1, 50)")
    return database


def configuration(database: Database, permission="public", **settings) -> dict:
    family = "postgres" if database.is_postgres else "mysql" if database.is_mysql else "sqlite"
    lists = {
        "items": {"fields": ["id", "title", "note"], "permission": permission},
        "slow": {"where": PAUSE[family]},
    }
    own = {"listen": "127.0.0.1:0", "auth": setting.JWT, "cursor_keys": None}
    return setting.configuration(database, lists) | own | settings


def slow_statements(database: Database) -> int:
    """How many statements for /slow the database is running."""
    if database.is_postgres:
        sql = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        return database.query(sql + " AND datname = current_database()")[0][0]
    sql = "SELECT count(*) FROM information_schema.processlist WHERE state = 'User sleep'"
    return database.query(sql + " AND db = database()")[0][0]


def blocked_statements(database: Database, text: str = "") -> int:
    """How many statements with this text wait for a lock on Postgres."""
    database.execute("SELECT pg_stat_clear_snapshot()")
    sql = "SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    return sum(text in query for (query,) in database.query(sql + " AND datname = current_catalog"))


def assert_walks(server, headers=ANN, expected=IDS) -> None:
    assert ids(server.walk("/items", headers, page_size=30)) == expected


def assert_refused(response: Response, status: int, *codes: str) -> None:
    assert response.status == status and response.json["code"] in codes, response
    assert set(response.json) == {"type", "title", "status", "code", "detail"}
    assert ("Retry-After" in response.headers) == (status == 503)


def metrics(server: Keysetd) -> dict[str, float]:
    lines = server.get("/metrics").body.decode().splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name.removeprefix("keysetd_"): float(value) for name, value in pairs}


def await_metric(server: Keysetd, name: str, value: float, seconds: float = 20) -> None:
    wait_for(lambda: metrics(server)[name] == value, f"{name} to be {value}", seconds)


def line_of(server, response) -> dict:
    id = response.headers["X-Request-ID"]
    return wait_for(lambda: [line for line in server.log if line.get("request_id") == id], id)[0]


def await_ready(server: Keysetd) -> None:
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")


def head(target: str, headers: dict = ANN) -> bytes:
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"GET {target} HTTP/1.1\r\nHost: test\r\n{fields}\r\n".encode()


def send(server, data: bytes = b"") -> socket.socket:
    """Send bytes on a new connection, without waiting for an answer."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(data)
    return connection


def receive(connection: socket.socket) -> Response:
    with connection, HTTPResponse(connection) as answer:
        answer.begin()
        return Response(answer.status, answer.headers, answer.read())


def reload(server: Keysetd, until: str = "reloaded") -> str:
    """Returns the first new message that starts with `until`."""
    start = len(server.log)
    server.process.send_signal(signal.SIGHUP)

    def outcome():
        messages = (line["message"] for line in server.log[start:])
        return next((text for text in messages if text.startswith(until)), None)

    return wait_for(outcome, f'"{until}" in the log')


class Reloadable(Keysetd):
    """A server whose configuration file can be rewritten."""

    def __init__(self, file: Path, settings: dict, env: dict | None = None):
        self.file, self.settings = file, settings
        file.write_text(yaml.safe_dump(settings))
        super().__init__(file, env)

    def kill(self) -> None:
        self._cleanup.close()

    def reload(self, text: str | None = None, until: str = "reloaded", **changes) -> str:
        self.file.write_text(text or yaml.safe_dump(self.settings | changes))
        return reload(self, until)


@contextmanager
def under_load(work: Callable[[], None], threads: int = 3) -> Iterator[Callable[[], None]]:
    """Repeat `work` in the background; any failure fails the test.

    Gives a function that waits until `work` has been done a few more times.
    """
    is_over = threading.Event()
    rounds = threading.Semaphore(0)

    def repeat():
        for _ in itertools.takewhile(lambda _: not is_over.is_set(), range(20_000)):
            work()
            rounds.release()

    def go_on():
        while rounds.acquire(blocking=False):
            pass
        for _ in range(2 * threads):
            wait_for(lambda: rounds.acquire(timeout=0.1) or check(), "the load to go on")

    def check():
        for worker in workers:
            if worker.done():
                worker.result()

    with ThreadPoolExecutor(threads) as pool:
        workers = [pool.submit(repeat) for _ in range(threads)]
        try:
            go_on()
            yield go_on
            go_on()
        finally:
            is_over.set()
    check()
