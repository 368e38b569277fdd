"""The other contenders, asked for the same pages as keysetd and checked against its rows."""

import base64
import json
import os
from pathlib import Path

from bench.load import Contender, Request
from bench.stage import PEERS, Stage, backends
from support import servers
from support.databases import Database
from support.keysetd import JWT_SECRET
from support.openfga import Store

SOURCES = Path(__file__).with_name("peers")
CORES = os.cpu_count()

GRAPHQL = """query ($after: Cursor) {
  allDocuments(first: 20, after: $after, orderBy: [UPDATED_AT_DESC, ROW_ID_DESC]) {
    nodes { id: rowId title updated_at: updatedAt } pageInfo { hasNextPage endCursor } } }"""


def after(row: dict) -> dict:
    return {"time": row["updated_at"].replace("T", " "), "id": row["id"]}


def plain(rows: list[dict]) -> list[tuple]:
    return [(int(r["id"]), r["title"], r["updated_at"].replace(" ", "T")[:19]) for r in rows]


def checked(peer: Contender, ours: Contender, rows_of=lambda body: body["data"]) -> Contender:
    for theirs, own in list(zip(peer.requests, ours.requests, strict=True))[::37]:
        expected = plain(own.send(ours.url)["data"])
        assert len(expected) == 20 and plain(rows_of(theirs.send(peer.url))) == expected, peer.name
    return peer


def bare(stage: Stage, database: Database, ours: Contender, places: list) -> Contender:
    """With as many threads as make it fastest."""
    if database.is_mysql:
        name = database.url.rpartition("/")[2]
        source = ["mysql", database.server.port, servers.USER, servers.PASSWORD, name]
    else:
        source = [database.kind, database.url.removeprefix("sqlite:")]
    requests = [Request.get("/", **after(row)) for _, row in places]
    tried = []
    for threads in (CORES, 2 * CORES, 4 * CORES):
        url, pid = stage.peer(lambda port, n=threads: [PEERS / "bare", port, n, *source])
        tried.append(checked(Contender("bare", url, pid, requests, ours.backends), ours))
    return max(tried, key=lambda each: each.run(1) and each.run(2)["rate"])


def postgraphile(stage: Stage, database: Database, ours: Contender, places: list, role=""):
    """With a `role`, each query runs as that role, under its policies."""
    script = SOURCES / "postgraphile.cjs"
    env = {"NODE_ENV": "production", "GRAPHILE_ENV": "production"}
    env["NODE_PATH"] = str(PEERS / "node_modules")
    url, pid = stage.peer(
        lambda port: [PEERS / "node", script, port, database.url, JWT_SECRET, role], env
    )

    def ask(headers, cursor):
        body = json.dumps({"query": GRAPHQL, "variables": {"after": cursor}})
        return Request("/graphql", headers | {"Content-Type": "application/json"}, body)

    # Its cursors are a digest of the order, then the values.
    first = ask(places[0][0].headers, None).send(url)["data"]["allDocuments"]
    digest = json.loads(base64.b64decode(first["pageInfo"]["endCursor"]))[0]
    cursors = (json.dumps([digest, row["updated_at"], str(row["id"])]) for _, row in places)
    requests = [
        ask(request.headers, base64.b64encode(cursor.encode()).decode())
        for (request, _), cursor in zip(places, cursors, strict=True)
    ]
    peer = Contender("PostGraphile", url, pid, requests, ours.backends)
    return checked(peer, ours, lambda body: body["data"]["allDocuments"]["nodes"])


def usual_way(stage: Stage, database: Database, store: Store, ours: Contender, places: list):
    env = {
        "DATABASE_URL": database.url.replace("postgres:", "postgresql+asyncpg:"),
        "JWT_SECRET": JWT_SECRET,
        "FGA_URL": store.server.url,
        "FGA_STORE": store.id,
        "FGA_MODEL": store.model_id,
    }
    command = [PEERS / "venv/bin/uvicorn", "usual_way:app", f"--app-dir={SOURCES}"]
    command += [f"--workers={CORES}", "--no-access-log", "--log-level=warning"]
    url, pid = stage.peer(lambda port: [*command, f"--port={port}"], env)
    requests = [Request.get("/", request.headers, **after(row)) for request, row in places]
    pids = backends(database.server, store.server)
    return checked(Contender("the usual way", url, pid, requests, pids), ours)
