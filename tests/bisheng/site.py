"""Puts a world into a database, serves it with the shipped configuration, and calls it."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bisheng.world import World
from support import keysetd
from support.databases import Database
from support.keysetd import JWT_SECRET, Keysetd, Response
from support.programs import ROOT

CONFIG = ROOT / "config/bisheng.yaml"

# Lists are named by their paths under /api/v1.
KNOWLEDGE = "/knowledge"
APPS = "/workflow/list"


def children(space: int | str) -> str:
    return f"/knowledge/space/{space}/children"


# For a world whose first knowledge row is a space.
EACH_LIST = (KNOWLEDGE, APPS, children(1))


def token(subject: dict, secret: str = JWT_SECRET, **claims) -> str:
    return keysetd.mint(json.dumps(subject), secret, **({"iss": "bisheng"} | claims))


def cookie(value: str) -> dict[str, str]:
    return {"Cookie": f"access_token_cookie={value}"}


@dataclass
class Client:
    """One caller, on /api/v1 or on the short routes."""

    server: Keysetd
    headers: dict
    short: bool

    def route(self, path: str) -> str:
        return path.replace("/knowledge/space", "/space") if self.short else "/api/v1" + path

    def refused(self, status: int, code: int) -> tuple[int, int]:
        """The `refusal` to expect: /api/v1 sends most errors with HTTP 200."""
        return (status if self.short else 200, code)

    def get(self, path: str, **query) -> Response:
        return self.server.get(self.route(path), self.headers, **query)

    def walk(self, path: str, **query) -> list[dict]:
        return self.server.walk(self.route(path), self.headers, **query)

    def ids(self, path: str, **query) -> list:
        return [row["id"] for row in self.walk(path, **query)]

    def refusal(self, path: str, **query) -> tuple[int, int | None]:
        """The HTTP status and the code of an answer that must not be a page."""
        response = self.get(path, **query)
        body = response.json
        assert b"has_more" not in response.body, body
        if not self.short:
            return response.status, body.get("status_code")
        assert response.headers.get_content_type() == "application/problem+json"
        assert body["status"] == response.status
        return response.status, body.get("code")


class Site:
    """An installation. Its tables are created and filled by `load`."""

    server: Keysetd

    def __init__(self, world: World, database: Database, folder: Path, secret: str = JWT_SECRET):
        self.world = world
        self.database = database
        tuples = folder / "tuples.jsonl"
        fields = ("user", "relation", "object")
        lines = (json.dumps(dict(zip(fields, t, strict=True))) for t in sorted(world.tuples))
        tuples.write_text("".join(line + "\n" for line in lines))
        self.environment = {
            "KEYSETD_LISTEN": "127.0.0.1:0",
            "KEYSETD_DATABASE_URL": database.url,
            "KEYSETD_JWT_SECRET": secret,
            "KEYSETD_MODEL_FILE": world.model_file,
            "KEYSETD_TUPLES_FILE": tuples,
        }

    def migrate(self, *arguments: str) -> None:
        keysetd.run("migrate", *arguments, config=CONFIG, env=self.environment)

    def load(self, mysql_schema: Path | None = None) -> None:
        """Use keysetd's own tables, with its indexes, unless given BiSheng's."""
        if mysql_schema:
            self.database.execute("SET foreign_key_checks = 0")
            for statement in mysql_schema.read_text().strip().split(";\n"):
                self.database.execute(statement)
        else:
            self.migrate("up", "--create-tables")
        for table, rows in self.world.tables().items():
            self.database.insert(table, rows)

    def serve(self) -> Keysetd:
        self.server = Keysetd(CONFIG, self.environment)
        return self.server

    def client(self, user: int | dict, short: bool = False) -> Client:
        """Log in as a user of the world, or with any `sub` claim."""
        subject = user if isinstance(user, dict) else self.world.subject_claim(user)
        return Client(self.server, cookie(token(subject)), short)


@contextmanager
def running(world: World, database: Database) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(world, database, Path(folder))
        site.load()
        with site.serve():
            yield site
