"""Runs the real binary: as a server to send requests to, or for one command."""

import copy
import http.client
import json
import os
import re
import select
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import jwt
import yaml

from support.programs import ROOT, wait_for

BINARY = Path(os.environ.get("KEYSETD_BINARY", ROOT / "build/asan/keysetd")).resolve()
JWT_SECRET = "the tests sign their tokens with this secret"
TIMEOUT_SECONDS = 120
EXPIRY = 4_102_444_800  # in the year 2100

LISTENING = re.compile(r"listening on http://127\.0\.0\.1:(\d+)")
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")

Config = dict | Path | None  # settings to write as YAML, a file of them, or none


def mint(sub: str, secret: str = JWT_SECRET, **claims) -> str:
    return jwt.encode({"sub": sub, "exp": EXPIRY, **claims}, secret, algorithm="HS256")


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def environment(extra: dict | None = None) -> dict[str, str]:
    """This process's, without the developer's own settings, and with misuse of GLib fatal."""
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("KEYSETD_")}
    strict = {"G_DEBUG": "fatal-criticals", "G_SLICE": "always-malloc"}
    return inherited | strict | {name: str(value) for name, value in (extra or {}).items()}


@contextmanager
def _config_option(config: Config) -> Iterator[list]:
    if not isinstance(config, dict):
        yield ["--config", config] if config else []
        return
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        yaml.safe_dump({"listen": "127.0.0.1:0"} | config, file, sort_keys=False)
        yield ["--config", file.name]


def run(
    *arguments, config: Config = None, env: dict | None = None, status: int | None = 0
) -> subprocess.CompletedProcess:
    """Run one command to its end and check its exit status, unless that is None."""
    with _config_option(config) as option:
        result = subprocess.run(
            [BINARY, *arguments, *option],
            env=environment(env),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert status in (None, result.returncode), result.stdout + result.stderr
    return result


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def page(self) -> dict:
        """The page in a successful answer, with or without BiSheng's envelope around it."""
        body = self.json
        assert self.status == 200 and body.get("status_code", 200) == 200, (self.status, body)
        return body["data"] if "status_code" in body else body


class Keysetd:
    """A running server. Leaving its `with` block stops it and checks that it ended cleanly."""

    def __init__(
        self, config: Config = None, env: dict | None = None, command=("serve",), binary=BINARY
    ):
        self._local = threading.local()
        with ExitStack() as cleanup:
            option = cleanup.enter_context(_config_option(config))
            output = cleanup.enter_context(tempfile.NamedTemporaryFile("a", suffix=".log"))
            self._output = Path(output.name)
            self.process = subprocess.Popen(
                [binary, *command, *option], env=environment(env), stdout=output, stderr=output
            )
            cleanup.callback(self.process.wait)
            cleanup.callback(self.process.kill)
            self.port = int(wait_for(self._listening, "keysetd to listen")[1])
            self._cleanup = cleanup.pop_all()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self) -> str:
        """All that it has printed, on either stream."""
        return self._output.read_text(errors="replace")

    @property
    def log(self) -> list[dict]:
        lines = self.output.split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith('{"')]

    @property
    def admin(self) -> "Keysetd":
        """The same server, with requests going to its `admin_listen`."""
        other = copy.copy(self)
        other.port = int(re.search(r"admin_listen is http://127\.0\.0\.1:(\d+)", self.output)[1])
        other.url, other._local = f"http://127.0.0.1:{other.port}", threading.local()
        return other

    def request(self, method: str, target: str, headers: dict | None = None) -> Response:
        """Send one request on the calling thread's kept-alive connection."""
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection(
                "127.0.0.1", self.port, timeout=TIMEOUT_SECONDS
            )
            self._cleanup.callback(self._local.connection.close)
        connection = self._local.connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The server has closed it for being idle.
        try:
            connection.request(method, target, headers=headers or {})
            answer = connection.getresponse()
            return Response(answer.status, answer.headers, answer.read())
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise AssertionError(f"no answer to {target}:\n{self.output[-6000:]}") from error

    def get(self, path: str, headers: dict | None = None, /, **query) -> Response:
        """A list repeats its parameter, and None leaves it out."""
        text = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
        return self.request("GET", f"{path}?{text}" if text else path, headers)

    def pages(self, path: str, headers: dict | None = None, /, **query) -> Iterator[dict]:
        """Follow next_cursor to the end. Each page is fetched only when it is asked for."""
        for _ in range(100_000):
            page = self.get(path, headers, **query).page
            assert page["has_more"] is (page["next_cursor"] is not None)
            yield page
            if not page["has_more"]:
                return
            query["cursor"] = page["next_cursor"]
        raise AssertionError(f"{path} does not end")

    def walk(self, path: str, headers: dict | None = None, /, **query) -> list[dict]:
        """Every row of a list, checking that no page but the last is short."""
        rows = []
        for page in self.pages(path, headers, **query):
            least = page["page_size"] if page["has_more"] else min(len(rows), 1)
            assert least <= len(page["data"]) <= page["page_size"], f"after {len(rows)} rows"
            rows += page["data"]
        return rows

    def stop(self) -> None:
        if not self._output.exists():
            return
        with self._cleanup:
            self.process.terminate()
            status = self.process.wait(TIMEOUT_SECONDS)
            output = self.output
        report = SANITIZER_REPORT.search(output)
        assert not report, output[report.start() :][:8000]
        assert status == 0, output[-6000:]

    def _listening(self) -> re.Match | None:
        assert self.process.poll() is None, self.output
        return LISTENING.search(self.output)
