"""A gateway before the real OpenFGA that answers 429 when told to, as a hosted service would."""

import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.openfga import OpenFGA


class RateLimiter(ThreadingHTTPServer):
    """A context manager. `calls` holds the monotonic time and the status of each call."""

    request_queue_size = 128

    def __init__(self, upstream: OpenFGA):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: list[tuple[float, int]] = []
        self._lock = threading.Lock()
        self.refuse({}, times=0)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def refuse(self, headers: dict[str, str], times: int = 1, path: str = ""):
        """Refuse the next calls whose path contains this text."""
        with self._lock:
            self._headers, self._times, self._path = headers, times, path

    def refusal_for(self, path: str) -> dict[str, str] | None:
        with self._lock:
            is_refused = self._times > 0 and self._path in path
            self._times -= is_refused
            self.calls.append((time.monotonic(), 429 if is_refused else 200))
            return self._headers if is_refused else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):  # The client may hang up.
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = self.server.refusal_for(self.path)
        if headers is None:
            status, answer = self.server.upstream.exchange(self.command, self.path, body or None)
            headers = {"Date": self.date_time_string()}
        else:
            status, answer = 429, b'{"code": "rate_limit_exceeded", "message": "slow down"}'
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(answer))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = relay
