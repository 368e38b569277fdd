"""An identity provider: signing keys, and a server on loopback that publishes them."""

import json
import ssl
import subprocess
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support.keysetd import EXPIRY
from support.programs import require


class Key:
    def __init__(self, name: str, algorithm: str, private):
        self.name = name
        self.algorithm = algorithm
        self.private = private

    @property
    def pem(self) -> str:
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        return self.private.public_key().public_bytes(serialization.Encoding.PEM, form).decode()

    def jwk(self, **members) -> dict:
        algorithm = jwt.get_algorithm_by_name(self.algorithm)
        public = algorithm.to_jwk(self.private.public_key(), as_dict=True)
        return _without_none(public | {"kid": self.name} | members)

    def sign(self, header: dict | None = None, **claims) -> str:
        """A header or a claim that is None is left out."""
        headers = {"typ": None} | _without_none({"kid": self.name, "typ": "JWT"} | (header or {}))
        payload = _without_none({"sub": "ann", "exp": EXPIRY} | claims)
        return jwt.encode(payload, self.private, self.algorithm, headers)


def _without_none(members: dict) -> dict:
    return {name: value for name, value in members.items() if value is not None}


@cache
def key(name: str, algorithm: str = "ES256", bits: int = 2048) -> Key:
    """The same key for the same arguments."""
    if algorithm[:2] in ("RS", "PS"):
        return Key(name, algorithm, rsa.generate_private_key(65537, bits))
    if algorithm == "EdDSA":
        return Key(name, algorithm, ed25519.Ed25519PrivateKey.generate())
    curve = {"ES256": ec.SECP256R1, "ES384": ec.SECP384R1, "ES512": ec.SECP521R1}[algorithm]
    return Key(name, algorithm, ec.generate_private_key(curve()))


def self_signed(path: Path, subject: str) -> Path:
    """Write a certificate for a name such as IP:127.0.0.1, with its key."""
    options = f"req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName={subject}"
    command = [require("openssl"), *options.split(), "-keyout", path, "-out", path]
    subprocess.run(command, check=True, capture_output=True)
    return path


class Provider(ThreadingHTTPServer):
    """A context manager. Set its attributes to change its answer."""

    def __init__(self, *jwks: dict, certificate: Path | None = None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.publish(*jwks)
        self.status = 200
        self.headers = {}
        self.fetches = 0
        self.awake = threading.Event()  # while it is clear, fetches hang
        self.awake.set()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.url, self.issuer = f"{self.origin}/jwks", f"{self.origin}/realm"
        self.discovery = {}  # members that replace those of the discovery document
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def publish(self, *jwks) -> None:
        self.body = json.dumps({"keys": jwks}).encode()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server
        status, body = provider.status, provider.body
        discovery_url = provider.issuer.removesuffix("/") + "/.well-known/openid-configuration"
        if provider.origin + self.path == discovery_url:
            document = {"issuer": provider.issuer, "jwks_uri": provider.url} | provider.discovery
            body = json.dumps(document).encode()
        else:
            provider.fetches += 1
        provider.awake.wait()
        with suppress(OSError):
            self.send_response(status)
            for name, value in provider.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
