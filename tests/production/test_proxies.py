"""A proxy or a pooler stands before the database."""

import signal
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

import psycopg
import pytest

from bisheng.site import CONFIG
from production import rig
from production.rig import ANN, assert_refused, assert_walks, configuration, slow_statements
from support import keysetd
from support.databases import only_on
from support.pgbouncer import pooled
from support.programs import wait_for

CANCEL_REQUEST = struct.pack("!ii", 16, 80877102)


class _Relay(socketserver.BaseRequestHandler):
    """Each client has its own server connection, which stays open after the client has left."""

    def handle(self):
        if self.request.recv(8, socket.MSG_PEEK | socket.MSG_WAITALL) == CANCEL_REQUEST:
            return
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            for each in (self.request, upstream):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_requests, args=[upstream], daemon=True).start()
            answers = upstream.makefile("rb")
            while head := answers.read(5):
                body = answers.read(int.from_bytes(head[1:], "big") - 4)
                # This message has the process id and the key for cancelling.
                self.request.sendall(head + (bytes(len(body)) if head[:1] == b"K" else body))

    def pass_requests(self, upstream):
        with suppress(OSError):
            while data := self.request.recv(65536):
                upstream.sendall(data)


@contextmanager
def relayed(database):
    """Yields the URL through a proxy that hides process ids and cannot pass a cancel request on."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.daemon_threads, proxy.upstream = True, ("127.0.0.1", database.server.port)
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            url = database.url.replace(f":{database.server.port}/", f":{proxy.server_address[1]}/")
            yield url + "?sslmode=disable"
        finally:
            proxy.shutdown()


@rig.on_postgres
def test_a_statement_ends_though_the_cancel_request_is_lost(postgres, serve):
    with relayed(postgres) as url:
        server = serve(configuration(postgres, timeout="2s") | {"database": url})
        with rig.send(server, rig.head("/slow")):
            wait_for(lambda: slow_statements(postgres) == 1, "the statement")
        wait_for(lambda: slow_statements(postgres) == 0, "the server's own limit", 20)
        assert_walks(server)


@only_on("postgres", "mariadb", "mysql")
def test_a_statement_ends_though_keysetd_cannot_stop_it(filled, serve):
    server = serve(configuration(filled, timeout="2s"))
    with rig.send(server, rig.head("/slow")):
        wait_for(lambda: slow_statements(filled) == 1, "the statement")
        server.process.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: slow_statements(filled) == 0, "the server's own limit", 20)
        finally:
            server.process.send_signal(signal.SIGCONT)


@rig.on_postgres
def test_a_pooler_that_keeps_clients_waiting_delays_no_stop(postgres, serve):
    with pooled(postgres) as url, psycopg.connect(url) as neighbour:
        neighbour.execute("SELECT 1")  # Its transaction holds the only server connection.
        server = serve(configuration(postgres, timeout="500ms") | {"database": url})
        assert_refused(server.get("/items", ANN), 503, "database_unavailable")
        server.process.terminate()
        assert server.process.wait(30) == 0


def migrate(url: str, *arguments: str, status: int = 0):
    env = {"KEYSETD_DATABASE_URL": url}
    return keysetd.run("migrate", *arguments, config=CONFIG, env=env, status=status)


@rig.on_postgres
@pytest.mark.parametrize("proxy", [relayed, lambda database: pooled(database, 2, "session")])
def test_migrate_works_through_a_proxy_that_keeps_sessions(postgres, proxy):
    with proxy(postgres) as url:
        assert "added keysetd_" in migrate(url, "up", "--create-tables").stdout
        with postgres.connection.transaction():
            postgres.execute("LOCK TABLE knowledge")
            assert "long transaction" in migrate(url, "down", "--attempts=1", status=2).stderr


@rig.on_postgres
@pytest.mark.parametrize(("connections", "in_turn"), [(1, True), (2, True), (2, False)])
def test_migrate_refuses_a_pooler_of_transactions(postgres, connections, in_turn):
    with pooled(postgres, connections, in_turn=in_turn) as url:
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for client in (one, other)[:connections]:  # This opens all the server connections.
                client.execute("SELECT 1")
        assert "transaction mode" in migrate(url, "up", "--create-tables", status=2).stderr
        with psycopg.connect(url) as neighbour:
            assert neighbour.execute("SHOW lock_timeout").fetchone() == ("0",)
