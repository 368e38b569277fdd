"""A real redis-server on loopback, which keeps nothing on disk."""

import socket
import subprocess

from support.programs import free_port, require, wait_for


class Redis:
    """A running server, with redis-server's own options. A context manager."""

    def __init__(self, *options: str, password: str | None = None):
        self.port = free_port()
        self.password = password
        self._command = [
            *("setpriv", "--pdeathsig", "KILL", require("redis-server")),
            *("--bind", "127.0.0.1", "--port", str(self.port), "--save", ""),
            *(("--requirepass", password) if password else ()),
            *options,
        ]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start, or start again, empty, at the same address."""
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._accepts, "Redis to start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, *words: str | bytes | int, database: int = 0) -> str:
        """Run a command whose reply is a status or a number."""
        login = [("AUTH", self.password)] if self.password else []
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            replies = connection.makefile("rb")
            for command in (*login, ("SELECT", database), words):
                parts = [w if isinstance(w, bytes) else str(w).encode() for w in command]
                sized = b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)
                connection.sendall(b"*%d\r\n%s" % (len(parts), sized))
                reply = replies.readline().decode().strip()
                assert reply[0] in "+:", reply
        return reply[1:]

    def _accepts(self) -> bool:
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
