"""PgBouncer, in front of a test's Postgres."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from support.databases import Database
from support.programs import free_port, require
from support.servers import PASSWORD, USER, beside


@contextmanager
def pooled(
    database: Database,
    connections: int = 1,
    mode: str = "transaction",
    in_turn: bool = True,
    user: str = USER,
) -> Iterator[str]:
    """Yield the database's URL through a pooler, which may take its server connections in turn."""
    server, port = database.server, free_port()
    (server.folder / "users").write_text(f'"{user}" "{PASSWORD}"\n')
    (server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\n"
        f"pool_mode = {mode}\ndefault_pool_size = {connections}\n"
        f"server_round_robin = {in_turn:d}\n"
    )
    with beside(server, port, signal.SIGKILL, require("pgbouncer"), "pgbouncer.ini"):
        yield database.url.replace(f":{server.port}/", f":{port}/").replace(
            f"//{USER}:", f"//{user}:"
        )
