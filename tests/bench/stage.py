"""The servers and the data that the parts share. Each is made when first asked for."""

import functools
import os
import socket
import subprocess
from contextlib import ExitStack

from bench.load import Contender, Request
from support import servers
from support.bulk import concat, fill, moment
from support.databases import SERVERS, Database, Databases
from support.keysetd import BINARY, JWT_SECRET, Keysetd, bearer, mint
from support.openfga import OpenFGA, Store
from support.programs import ROOT, free_port, wait_for

PEERS = ROOT / "build/bench"
CALLERS = 20
AS_SHIPPED = {"G_DEBUG": "", "G_SLICE": ""}  # The tests' settings for GLib are slower.

DOCUMENTS = {
    "name": "documents",
    "from": "document",
    "key": "id",
    "fields": ["id", "title", "updated_at"],
    "sorts": {"recent": ["updated_at desc"]},
    "permission": "public",
}


class Postgres(servers.Postgres):
    """With room for all the contenders, and without the tests' statement counter."""

    def _prepare(self):
        settings = ["--max_connections=400", "--shared_buffers=1GB", "--shared_preload_libraries="]
        return super()._prepare() + settings


SERVERS["postgres"] = SERVERS["dm8"] = Postgres


class Stage(ExitStack):
    def __init__(self, rows: int):
        super().__init__()
        self.rows = rows
        self.databases = self.enter_context(Databases())
        self.documents = functools.cache(self._documents)

    def database(self, kind: str) -> Database:
        database = self.enter_context(self.databases.fresh(kind))
        if database.is_mysql:
            database.execute("SET GLOBAL innodb_buffer_pool_size = 2147483648")
        return database

    def _documents(self, kind: str, rows: int | None = None) -> Database:
        """Times are in no relation to ids, and about three rows share each."""
        rows = rows or self.rows
        database = self.database(kind)
        key, time = ("INTEGER", "DATETIME") if kind == "sqlite" else ("BIGINT", "DATETIME")
        database.execute(
            f"CREATE TABLE document (id {key} PRIMARY KEY, title VARCHAR(100) NOT NULL,"
            f" updated_at {'TIMESTAMP' if database.is_postgres else time} NOT NULL,"
            " pinned INTEGER NOT NULL, score INTEGER)"
        )
        fill(
            database,
            "document",
            rows,
            id="n",
            title=concat(database, "'Quarterly report '", "r"),
            updated_at=moment(database, f"r % {rows // 3}"),
            pinned="CASE WHEN r % 97 = 0 THEN 1 ELSE 0 END",
            score="CASE WHEN r % 11 > 0 THEN r % 1009 END",
        )
        database.execute("CREATE INDEX recent ON document (updated_at, id)")
        self.settle(database, "document")
        return database

    @staticmethod
    def settle(database: Database, *tables: str) -> None:
        """Do now what the database would otherwise do in the middle of a run."""
        database.analyze(*tables)
        if database.is_postgres:
            database.execute("VACUUM")
            database.execute("CHECKPOINT")
        elif database.kind == "sqlite":
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def store(self, model: dict, tuples, kind: str = "postgres") -> Store:
        """Through the API a million tuples would take many minutes, so they go into its table."""
        database = self.database(kind)
        facts = map(" ".join, tuples)
        # A store in real use has a change log, and only a write through the API makes one.
        store = self.enter_context(OpenFGA(database)).store(model, [next(facts)])
        store.insert(facts)
        self.settle(database, "tuple")
        return store

    def keysetd(self, config, env: dict | None = None, binary=BINARY) -> Keysetd:
        server = self.enter_context(Keysetd(config, AS_SHIPPED | (env or {}), binary=binary))
        wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready", 600)
        return server

    def declared(
        self, database: Database, lists: list[dict], binary=BINARY, url=None, **settings
    ) -> Keysetd:
        auth = {"jwt": {"secret": JWT_SECRET}}
        config = {"database": url or database.url, "auth": auth, "lists": lists}
        return self.keysetd(config | settings, binary=binary)

    def peer(self, command, env: dict | None = None) -> tuple[str, int]:
        """Start `command(port)`; return its URL and its process id."""
        port = free_port()
        words = ["setpriv", "--pdeathsig", "TERM", *map(str, command(port))]
        process = subprocess.Popen(words, env=os.environ | (env or {}))
        self.callback(process.wait)
        self.callback(process.terminate)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listens, f"{words[3]} to listen")
        return f"http://127.0.0.1:{port}", process.pid


def backends(*running) -> list[int]:
    return list({server.process.pid for server in running if server})


def contender(name: str, server: Keysetd, requests, database: Database, *others, **options):
    pids = backends(database.server, *others)
    return Contender(name, server.url, server.process.pid, requests, pids, **options)


def caller(name: str) -> dict[str, str]:
    return bearer(mint(name))


def positions(server: Keysetd, path: str, headers: dict, count: int, step: int, **query):
    """Walk in long strides; yield a request for the page after each, and the row before it."""
    pages = server.pages(path, headers, **query | {"page_size": step})
    for _, page in zip(range(count), pages, strict=False):
        if page["has_more"]:
            request = Request.get(path, headers, cursor=page["next_cursor"], **query)
            yield request, page["data"][-1]
