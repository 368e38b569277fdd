"""Databases with stock settings, in folders that can outlive a run."""

import fcntl
import hashlib
import json
import signal
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench.tuple_sources import Stock
from support import servers
from support.databases import Database
from support.servers import PASSWORD, USER


class Kept(Stock):
    """A server that uses the data which its folder has, and leaves it there."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder: Path):
        self.make_folder = lambda: folder
        super().__init__()

    def _run(self, *command):
        if not self.data.exists():
            super()._run(*command)

    def stop(self):
        if self.process:
            self.crash()


class Postgres(Kept, servers.Postgres):
    stop_signal = signal.SIGINT


class MariaDB(Kept, servers.MariaDB):
    pass


class MySQL(Kept, servers.MySQL):
    pass


SERVERS = {"postgres": Postgres, "mariadb": MariaDB, "mysql": MySQL}


class Storage(ExitStack):
    """One folder, with its running server. Only one run at a time has it."""

    def __init__(self, folder: Path, kind: str):
        super().__init__()
        self.folder, self.kind = folder.resolve(), kind
        self.remembered = self.folder / "remembered"
        self.remembered.mkdir(parents=True, exist_ok=True)
        lock = self.enter_context((self.folder / "lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"waiting for another run to leave {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        self.server = SERVERS[kind](self.folder) if kind in SERVERS else None
        if self.server:
            self.callback(self.server.stop)

    def database(self, name: str, afresh: bool = False) -> Database:
        if not self.server:
            path = self.folder / f"{name}.db"
            if afresh:
                path.unlink(missing_ok=True)
            connection = self.enter_context(closing(sqlite3.connect(path, isolation_level=None)))
            return Database(self.kind, f"sqlite:{path}", connection)
        if afresh:
            with closing(self.server.connect()) as connection:
                admin = Database(self.kind, "", connection)
                admin.execute(f"DROP DATABASE IF EXISTS {name}")
                admin.execute(f"CREATE DATABASE {name}")
        scheme = "postgres" if self.kind == "postgres" else "mysql"
        url = f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.server.port}/{name}"
        return Database(self.kind, url, self.enter_context(self.server.connect(name)), self.server)

    def remember(self, question, answer: Callable, again: bool = False):
        """What `answer()` gave for this question, in this run or an earlier one."""
        path = self.remembered / hashlib.sha256(repr(question).encode()).hexdigest()
        if again or not path.exists():
            path.write_text(json.dumps(answer()))
        return json.loads(path.read_text())


def prompt(database: Database) -> None:
    if database.is_mysql:
        login = ["-h127.0.0.1", f"-P{database.server.port}", f"-u{USER}", f"-p{PASSWORD}"]
        subprocess.run(["mariadb", "--comments", *login, database.url.rpartition("/")[2]])
    elif database.is_postgres:
        subprocess.run(["psql", database.url])
    else:
        subprocess.run(["sqlite3", database.url.removeprefix("sqlite:")])
