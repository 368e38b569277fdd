"""PgBouncer in transaction mode, in front of a test's Postgres."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from support.databases import Database
from support.programs import free_port, require
from support.servers import PASSWORD, USER, beside


@contextmanager
def pooled(database: Database, connections: int = 1) -> Iterator[str]:
    """Yield the database's URL through a pooler that takes its server connections in turn."""
    server, port = database.server, free_port()
    (server.folder / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
    (server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\n"
        f"pool_mode = transaction\ndefault_pool_size = {connections}\nserver_round_robin = 1\n"
    )
    with beside(server, port, signal.SIGKILL, require("pgbouncer"), "pgbouncer.ini"):
        yield database.url.replace(f":{server.port}/", f":{port}/")
