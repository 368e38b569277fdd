"""What can happen to a database server."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from support.databases import Database
from support.programs import wait_for


@contextmanager
def stopped(database: Database, *options: str) -> Iterator[None]:
    """Afterwards the server is back at the same address, with these further options."""
    server = database.server
    name = database.query("SELECT " + ("database()" if database.is_mysql else "current_catalog"))
    database.execute("FLUSH ENGINE LOGS" if database.is_mysql else "CHECKPOINT")
    database.connection.close()
    server.process.send_signal(server.stop_signal)
    server.process.wait()
    try:
        yield
    finally:
        command = [word for word in server.process.args if "--init-file" not in str(word)]
        server.process = subprocess.Popen(
            [*command, *options], stderr=subprocess.DEVNULL, cwd=server.folder, **server.account
        )
        wait_for(server._accepts, "the database to start again")
        database.connection = server.connect(name[0][0])


@contextmanager
def frozen(database: Database) -> Iterator[None]:
    """The server's sockets stay open, and nothing answers on them."""
    processes = [database.server.process.pid]
    if database.is_postgres:
        processes += [pid for (pid,) in database.query("SELECT pid FROM pg_stat_activity")]

    def send(number):
        for pid in processes:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    os.waitid(os.P_PID, processes[0], os.WSTOPPED)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def kill_connections(database: Database) -> None:
    """All but the test's own."""
    if database.is_postgres:
        database.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        return
    others = "FROM information_schema.processlist WHERE db = database() AND id <> connection_id()"
    for (id,) in database.query(f"SELECT id {others}"):
        database.execute(f"KILL {id}")
