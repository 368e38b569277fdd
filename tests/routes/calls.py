"""Requests to a list's other routes."""

import csv
import io
import json
from urllib.parse import quote

from production.rig import head, receive, send
from support.keysetd import Response

JSON = {"Content-Type": "application/json"}


def post(server, path: str, body: dict | bytes, headers: dict | None = None) -> Response:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = JSON | {"Content-Length": len(data)} | (headers or {})
    return receive(send(server, b"POST" + head(path, fields)[3:] + data))


def ok(response: Response) -> Response:
    assert response.status == 200, response.body
    return response


def json_lines(response: Response) -> list[dict]:
    return [json.loads(line) for line in ok(response).body.splitlines()]


def csv_lines(response: Response) -> list[list[str]]:
    return list(csv.reader(io.StringIO(ok(response).body.decode("utf-8-sig"), newline="")))


def segment(value) -> str:
    """A key's value as a row shows it, ready for a path."""
    return quote(value if isinstance(value, str) else json.dumps(value), safe="")
