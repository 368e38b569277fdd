"""The real OpenFGA server on loopback, and a proxy that counts its calls or spoils them."""

import http.client
import json
import os
import re
import secrets
import shutil
import socket
import ssl
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.databases import Database
from support.programs import free_port, require, wait_for
from support.servers import scratch_folder

Tuple = str | dict  # "USER RELATION OBJECT", or as the API spells it


def tuple_key(fact: Tuple) -> dict:
    if isinstance(fact, dict):
        return fact
    return dict(zip(("user", "relation", "object"), fact.split(), strict=True))


def ulid_at(seconds: float) -> str:
    number = int(seconds * 1000) << 80 | secrets.randbits(80)
    return "".join("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[number >> 5 * n & 31] for n in range(26))[
        ::-1
    ]


class Refused(Exception):
    """OpenFGA answered with an error."""


class OpenFGA:
    """A running server, on its memory store unless given a database. A context manager."""

    def __init__(
        self,
        database: Database | None = None,  # Postgres or MySQL
        key: str | None = None,
        tls: tuple[Path, Path] | None = None,  # certificate and private key
        options: Iterable[str] = (),  # more flags for `openfga run`
    ):
        program = os.environ.get("KEYSETD_TEST_OPENFGA") or require("openfga")
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.database, self.key, self.tls = database, key, tls
        extra, options = options, []
        if database:
            uri = re.sub(r"^mysql://(.*)@(.*)/(.*)", r"\1@tcp(\2)/\3?parseTime=true", database.url)
            options += [f"--datastore-engine={database.kind}", f"--datastore-uri={uri}"]
            subprocess.run([program, "migrate", *options], check=True, capture_output=True)
        if key:
            options += ["--authn-method=preshared", f"--authn-preshared-keys={key}"]
        if tls:
            options += ["--http-tls-enabled", f"--http-tls-cert={tls[0]}"]
            options += [f"--http-tls-key={tls[1]}"]
        self.command = [
            *("setpriv", "--pdeathsig", "KILL", program, "run", *options),
            f"--http-addr=127.0.0.1:{self.port}",
            f"--grpc-addr=127.0.0.1:{free_port()}",
            "--playground-enabled=false",
            "--metrics-enabled=false",
            "--log-level=error",
            "--request-timeout=30s",
            *extra,
        ]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start, or start again at the same address; the memory store comes back empty."""
        self.folder = scratch_folder()
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                self.command,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ | {"TMPDIR": str(self.folder)},
            )
        wait_for(self._is_healthy, "OpenFGA to start")

    def stop(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def exchange(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        if self.tls:
            context = ssl.create_default_context(cafile=self.tls[0])
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        with closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def post(self, path: str, body: dict) -> dict:
        status, answer = self.exchange("POST", path, json.dumps(body).encode())
        if status >= 300:
            raise Refused(answer.decode())
        return json.loads(answer)

    def store(self, model: dict, tuples: Iterable[Tuple] = (), name: str = "test") -> "Store":
        store = Store(self, self.post("/stores", {"name": name})["id"])
        store.write_model(model)
        store.write(*tuples)
        return store

    def _is_healthy(self) -> bool:
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.exchange("GET", "/healthz")[0] == 200
        except OSError:
            return False


class Store:
    def __init__(self, server: OpenFGA, store_id: str):
        self.server, self.id = server, store_id
        self.settings = {"url": server.url, "store": store_id}  # keysetd's `openfga` section

    def through(self, source: str) -> dict:
        """keysetd's `openfga` section for the source "api" or "datastore"."""
        datastore = {"datastore": self.server.database.url} if source == "datastore" else {}
        return self.settings | datastore

    def post(self, verb: str, body: dict) -> dict:
        return self.server.post(f"/stores/{self.id}/{verb}", body)

    def insert(self, tuples: Iterable[Tuple], written: float = 1.7e9):
        """Put tuples straight into the table, as an import does, so that the log has none of them.

        They are stamped a millisecond apart, from the Unix time `written` on.
        """
        rows = []
        for number, key in enumerate(map(tuple_key, tuples)):
            object_type, object_id = key["object"].split(":")
            moment = written + number / 1000
            rows.append(
                {
                    "store": self.id,
                    "object_type": object_type,
                    "object_id": object_id,
                    "relation": key["relation"],
                    "_user": key["user"],
                    "user_type": "userset" if "#" in key["user"] else "user",
                    "ulid": ulid_at(moment),
                    "inserted_at": time.strftime("%F %T", time.gmtime(moment)),
                }
            )
        database = self.server.database
        database.execute("SET time_zone = '+00:00'" if database.is_mysql else "SET TimeZone = UTC")
        database.insert("tuple", rows)

    def write_model(self, model: dict) -> str:
        self.model_id = self.post("authorization-models", model)["authorization_model_id"]
        return self.model_id

    def write(self, *tuples: Tuple):
        self._change("writes", tuples)

    def delete(self, *tuples: Tuple):
        self._change("deletes", tuples)

    def _change(self, section: str, tuples):
        for first in range(0, len(tuples), 100):
            keys = [tuple_key(fact) for fact in tuples[first : first + 100]]
            self.post("write", {section: {"tuple_keys": keys}})


class LateWrites:
    """Can keep writes to one object from committing, for a server on this database."""

    POSTGRES = {
        "trigger": """
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
            CREATE TRIGGER hold AFTER INSERT ON changelog
                FOR EACH ROW WHEN (NEW.object_id = '{}') EXECUTE FUNCTION hold()""",
        "lock": "SELECT pg_advisory_lock(1)",
        "waiting": "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted",
        "unlock": "SELECT pg_advisory_unlock(1)",
    }
    MYSQL = {
        "trigger": """
            CREATE TRIGGER hold AFTER INSERT ON changelog FOR EACH ROW
                IF NEW.object_id = '{}' THEN DO GET_LOCK('hold', 600), RELEASE_LOCK('hold');
                END IF""",
        "lock": "SELECT GET_LOCK('hold', 600)",
        "waiting": "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'",
        "unlock": "SELECT RELEASE_LOCK('hold')",
    }

    def __init__(self, database: Database, object_id: str):
        self._database = database
        self._sql = self.MYSQL if database.is_mysql else self.POSTGRES
        database.execute(self._sql["trigger"].format(object_id))

    @contextmanager
    def held(self, change: Callable, fact: Tuple):
        """Within the block, the change has its place in the log but has not committed."""
        self._database.query(self._sql["lock"])
        with ThreadPoolExecutor() as pool:
            write = pool.submit(change, fact)
            try:
                wait_for(lambda: self._database.query(self._sql["waiting"]), "the write to stall")
                yield
            finally:
                self._database.query(self._sql["unlock"])
            write.result()


class Proxy(ThreadingHTTPServer):
    """Stands before a server. A context manager.

    `calls` counts by kind: "stores", "authorization-models", "read", "changes", "batch-check"...
    `fault`, if set, is called with each call's kind. It may block, and may return the status and
    body to answer with instead of the server's.
    """

    request_queue_size = 128

    def __init__(self, upstream: OpenFGA):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: Counter[str] = Counter()
        self.requests: list[tuple[str, str, dict | None]] = []  # kind, path and body
        self.headers: list[tuple[str, http.client.HTTPMessage]] = []  # each with its call's kind
        self.connections = 0
        self.fault: Callable[[str], tuple[int, bytes] | None] | None = None
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self.server.lock:
            self.server.connections += 1
        with suppress(OSError, http.client.HTTPException):  # either side may hang up
            super().handle()

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = self.path.partition("?")[0].split("/")
        kind = parts[3] if len(parts) > 3 else parts[1]
        with proxy.lock:
            proxy.calls[kind] += 1
            proxy.headers.append((kind, self.headers))
            proxy.requests.append((kind, self.path, json.loads(body) if body else None))
        fault = proxy.fault
        spoiled = fault(kind) if fault else None
        status, answer = spoiled or proxy.upstream.exchange(self.command, self.path, body or None)
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass
