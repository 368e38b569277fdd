"""Exports, counts and single rows, against what Postgres needs for the same rows."""

import subprocess
import time
from statistics import median

from bench.declared import GUARDED, PATH, half_visible_store
from bench.load import EFFORT, Request, compare, cpu_seconds, race, rss_megabytes
from bench.stage import DOCUMENTS, Stage, caller, contender
from support.programs import wait_for

OFFERS = {"count": True, "export": True, "item": True}
HALF = caller("half0")
MEMBER = "SELECT folder FROM member WHERE who = "
GUARDED_LISTS = {"allowed": "/allowed", "by folder": "/folders", "a tuple for each row": PATH}


def timed(command: list, lines: int, server, database) -> dict:
    """Runs a command that prints so many lines, and watches the server's memory meanwhile."""
    pids = [server.process.pid], [database.server.process.pid]
    before, began, sizes = [*map(cpu_seconds, pids)], time.monotonic(), []
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as source,
        subprocess.Popen(["wc", "-l"], stdin=source.stdout, stdout=subprocess.PIPE) as sink,
    ):
        while sink.poll() is None:
            sizes.append(rss_megabytes(server.process.pid))
            time.sleep(0.01)
        seconds = time.monotonic() - began
        assert (source.wait(), int(sink.stdout.read())) == (0, lines)
    ours, theirs = (cpu_seconds(each) - was for each, was in zip(pids, before, strict=True))
    growth = max(sizes) - sizes[len(sizes) // 4]
    return {"seconds": seconds, "server": ours, "database": theirs, "growth": growth}


def exports(stage: Stage, database, server) -> None:
    rows = (stage.rows + 1) // 2
    select = "SELECT id, title, updated_at FROM document WHERE id % 2 = 1"
    copy = f"\\copy ({select} ORDER BY updated_at DESC, id DESC) TO STDOUT CSV"
    curl = ["curl", "-sSf", "--noproxy", "*", "-H", f"Authorization: {HALF['Authorization']}"]
    commands = {"psql": (["psql", "-X", database.url, "-c", copy], rows)}
    for name, path in GUARDED_LISTS.items():
        commands[f"CSV, {name}"] = ([*curl, f"{server.url}{path}:export?format=csv"], rows + 1)
    commands["NDJSON, by folder"] = ([*curl, f"{server.url}/folders:export"], rows)
    rounds = [
        {name: timed(*command, server, database) for name, command in commands.items()}
        for _ in range(EFFORT.rounds + 1)
    ][1:]
    print(f"\n## An export of {rows:,} visible rows\n")
    print("| | rows/s | server s | database s | MB gained after the first quarter |")
    print("|---|--:|--:|--:|--:|")
    for name in commands:
        seconds, ours, theirs, growth = (
            median(each[name][figure] for each in rounds) for figure in rounds[0][name]
        )
        print(f"| {name} | {rows / seconds:,.0f} | {ours:.2f} | {theirs:.2f} | {growth:.1f} |")
    print()
    for name in list(commands)[1:]:
        ratio = median(each["psql"]["seconds"] / each[name]["seconds"] for each in rounds)
        print(f"- {name} / psql: {ratio:.2f}; target 0.5", flush=True)


def milliseconds(work) -> float:
    began = time.monotonic()
    work()
    return (time.monotonic() - began) * 1000


def counts(database, server) -> None:
    """OpenFGA grants the same rows as the memberships, so both are held to the same SQL."""
    is_member = f"folder IN ({MEMBER}'half0')"
    conditions = {"/public": "TRUE"} | dict.fromkeys(GUARDED_LISTS.values(), is_member)
    print("\n## A count of 10,000 visible rows\n")
    print("| List | keysetd ms | SQL ms | ratio; target at most 2 |\n|---|--:|--:|--:|")
    for path, condition in conditions.items():
        sql = f"SELECT count(*) FROM (SELECT FROM document WHERE {condition} LIMIT 10001) found"
        assert server.get(f"{path}:count", HALF).json == {"count": 10_000, "exact": False}
        pairs = [
            (
                milliseconds(lambda path=path: server.get(f"{path}:count", HALF)),
                milliseconds(lambda sql=sql: database.query(sql)),
            )
            for _ in range(30 * EFFORT.rounds)
        ]
        ours, theirs = map(median, zip(*pairs, strict=True))
        print(f"| {path} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def routes(stage: Stage) -> None:
    """An export against psql, a count against SQL, and one row against a page."""
    database = stage.documents("postgres")
    database.execute("""
        ALTER TABLE document ADD folder INTEGER NOT NULL GENERATED ALWAYS AS (id % 100) STORED;
        CREATE INDEX by_folder ON document (folder, updated_at, id);
        CREATE TABLE member (who TEXT, folder INTEGER, PRIMARY KEY (who, folder));
        INSERT INTO member SELECT 'half0', generate_series(1, 99, 2);
    """)
    stage.settle(database, "document", "member")
    shared = (("group:half#member", "viewer", f"folder:{n}") for n in range(1, 100, 2))
    store = half_visible_store(stage, shared)
    by_folder = {"object": "folder:{folder}", "relation": "viewer"}
    allowed = {"column": "folder", "allowed": MEMBER + ":sub"}
    lists = [
        GUARDED | OFFERS,
        DOCUMENTS | OFFERS | {"name": "public"},
        DOCUMENTS | OFFERS | {"name": "allowed", "permission": allowed},
        DOCUMENTS | OFFERS | {"name": "folders", "permission": by_folder},
    ]
    server = stage.declared(database, lists, openfga=store.through("datastore"))
    wait_for(lambda: "the index holds" in server.output, "the tuple index", 600)

    exports(stage, database, server)
    counts(database, server)
    keys = range(1, stage.rows, 2 * max(stage.rows // 2000, 1))
    items = [Request.get(f"{PATH}/{key}", HALF) for key in keys]
    item = contender("one row", server, items, database, store.server)
    page = contender("a page", server, [Request.get(PATH, HALF)], database, store.server)
    race("One row, with OpenFGA", [item, page])
    compare(item, page, "at least 1")
