"""An OAuth server on loopback, whose tokens a real OpenFGA accepts with `--authn-method oidc`."""

import json
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from support.provider import key

AUDIENCE = "https://openfga.test/"
CLIENT_ID = "keysetd"
CLIENT_SECRET = "hunter2 &+=%é"  # A form must escape each character after the word.


class TokenServer(ThreadingHTTPServer):
    """A context manager. Set its attributes to change its answers."""

    def __init__(self, certificate: Path | None = None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.key = key("oauth", "RS256")
        self.settings = {  # These belong in keysetd's `openfga` section.
            "token_url": f"{self.url}/token",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "audience": AUDIENCE,
        }
        self.openfga_options = [
            "--authn-method=oidc",
            f"--authn-oidc-issuer={self.url}",
            f"--authn-oidc-audience={AUDIENCE}",
        ]
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.requests: list[float] = []  # The monotonic time of each request for a token.
        self.tokens: list[str] = []
        self.expires_in: int | str = 3600  # What the answer says. A token really lasts an hour.
        self.expired_tokens = 0  # This many of the first tokens have expired already.
        self.answer: tuple[int, dict, dict] | None = None  # A status, headers and body to send.

    def sign(self, audience: str = AUDIENCE, seconds: int = 3600) -> str:
        expiry = int(time.time()) + seconds
        return self.key.sign(iss=self.url, aud=audience, exp=expiry, jti=str(time.monotonic_ns()))

    def issue(self, form: dict) -> tuple[int, dict, dict]:
        self.requests.append(time.monotonic())
        if self.answer:
            return self.answer
        if form.get("grant_type") != "client_credentials":
            return 400, {}, {"error": "unsupported_grant_type"}
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return 401, {}, {"error": "invalid_client", "error_description": f"got {form}"}
        seconds = -60 if len(self.tokens) < self.expired_tokens else 3600
        self.tokens.append(token := self.sign(form.get("audience", ""), seconds))
        body = {"access_token": token, "token_type": "Bearer", "expires_in": self.expires_in}
        return 200, {}, body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path == "/.well-known/openid-configuration":
            self.reply(200, {}, {"issuer": server.url, "jwks_uri": f"{server.url}/jwks"})
        else:
            self.reply(200, {}, {"keys": [server.key.jwk()]})

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.reply(*self.server.issue(dict(parse_qsl(form))))

    def reply(self, status: int, headers: dict, body: dict):
        with suppress(OSError):  # The client may have given up.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
