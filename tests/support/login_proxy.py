"""A real oauth2-proxy on loopback, with an OpenID provider that logs everyone in as one user."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.programs import free_port, require, wait_for
from support.provider import key

USER_HEADER = "X-Forwarded-User"
CLIENT_ID = "keysetd"


class LoginProxy:
    """Stands before the server at `upstream`, and names `user` to it. A context manager."""

    def __init__(self, upstream: str, user: str = "ann"):
        program = require("oauth2-proxy")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        with ExitStack() as cleanup:
            provider = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Provider))
            provider.user, provider.url = user, f"http://127.0.0.1:{provider.server_port}"
            threading.Thread(target=provider.serve_forever, args=[0.02]).start()
            cleanup.callback(provider.shutdown)
            options = {
                "http-address": f"127.0.0.1:{self.port}",
                "upstream": upstream,
                "provider": "oidc",
                "oidc-issuer-url": provider.url,
                "redirect-url": f"{self.url}/oauth2/callback",
                "client-id": CLIENT_ID,
                "client-secret": "the provider does not check this",
                "cookie-secret": "the proxy encrypts its cookies..",
                "cookie-secure": "false",
                "email-domain": "*",
                "skip-provider-button": "true",
                # With this on, the proxy would drop the browser's own Authorization header.
                "pass-basic-auth": "false",
                "request-logging": "false",
            }
            flags = [f"--{name}={value}" for name, value in options.items()]
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", program, *flags])
            cleanup.callback(self.process.wait)
            cleanup.callback(self.process.kill)
            wait_for(self._accepts, "oauth2-proxy to start")
            self._cleanup = cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _accepts(self) -> bool:
        assert self.process.poll() is None, "oauth2-proxy has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class _Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        url, target = self.server.url, urlsplit(self.path)
        if target.path == "/authorize":
            query = dict(parse_qsl(target.query))
            answer = urlencode({"code": "granted", "state": query["state"]})
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{answer}")
            self.end_headers()
        elif target.path == "/jwks":
            self.reply(keys=[key("login", "RS256").jwk()])
        else:
            self.reply(
                issuer=url,
                authorization_endpoint=f"{url}/authorize",
                token_endpoint=f"{url}/token",
                jwks_uri=f"{url}/jwks",
            )

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": self.server.url, "aud": CLIENT_ID, "email": "user@example.test"}
        token = key("login", "RS256").sign(sub=self.server.user, **claims)
        self.reply(id_token=token, access_token="unused", token_type="Bearer", expires_in=3600)

    def reply(self, **body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
