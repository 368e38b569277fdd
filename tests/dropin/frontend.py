"""Real nginx with the shipped include, and stand-ins for BiSheng's backend and Docker's DNS."""

import json
import re
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, UDPServer

from support.nginx import Nginx
from support.programs import ROOT

INCLUDE = (ROOT / "config/keysetd.nginx").read_text()

BISHENGS_LOCATIONS = """
location / { return 200 "the console"; }
location ~ ^(/workspace)?/api(/|$) {
    rewrite (?s)^/workspace(/.*) $1 break;
    client_max_body_size 10m;
    proxy_set_header X-Location bisheng;
    proxy_pass http://backend_server;
}
"""


class Background:
    """Makes a socketserver serve for the length of a `with` block."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Backend(Background, ThreadingHTTPServer):
    """Notes each request, and answers with what `answer` makes of its target and headers."""

    def __init__(self, answer: Callable = lambda *_: "backend", address=("127.0.0.1", 0)):
        super().__init__(address, _Request)
        self.url = f"http://{address[0]}:{self.server_port}"
        self.answer = answer
        self.requests: list[tuple[str, str]] = []


class _Request(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        body = json.dumps(self.server.answer(self.path, self.headers)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer

    def log_message(self, *_):
        pass


class Names(Background, UDPServer):
    """Gives `address` for the name keysetd. With None, there is no such name."""

    def __init__(self, address: str | None = "127.0.0.1"):
        super().__init__(("127.0.0.1", 0), _Question)
        self.address = address


class _Question(BaseRequestHandler):
    def handle(self):
        packet, channel = self.request
        question = packet[12:]
        address = self.server.address if question.startswith(b"\x07keysetd\0") else None
        header = packet[:2] + struct.pack(
            ">5H", 0x8180 if address else 0x8183, 1, bool(address), 0, 0
        )
        record = struct.pack(">3HIH", 0xC00C, 1, 1, 600, 4)
        answer = record + socket.inet_aton(address) if address else b""
        channel.sendto(header + question + answer, self.client_address)


def replaced(text: str, pattern: str, replacement: str) -> str:
    result, count = re.subn(pattern, replacement, text)
    assert count == 1, pattern
    return result


@contextmanager
def frontend(backend: Backend, names: Names, port: int, include=INCLUDE) -> Iterator[Nginx]:
    """Only the include's two addresses are changed. It comes after BiSheng's own locations."""
    include = replaced(include, r"127\.0\.0\.11", f"127.0.0.1:{names.server_address[1]}")
    include = replaced(include, "keysetd:8080", f"keysetd:{port}")
    upstream = f"upstream backend_server {{ server 127.0.0.1:{backend.server_port}; }}"
    with Nginx(BISHENGS_LOCATIONS + include, upstream) as nginx:
        yield nginx
