"""This build against another checkout, which KEYSETD_BASELINE names and `make` has built."""

import os
import time
from dataclasses import replace
from pathlib import Path

from bench import bisheng_lists
from bench.declared import PATH
from bench.load import EFFORT, compare, race
from bench.stage import DOCUMENTS, Stage, caller, contender, positions
from support.keysetd import BINARY
from support.pgbouncer import pooled

FILTERED = DOCUMENTS | {"filters": {"pinned": "pinned = :pinned", "since": "updated_at >= :since"}}


def in_baseline(path: str) -> Path:
    return Path(os.environ["KEYSETD_BASELINE"], path)


def race_builds(stage: Stage, title: str, database, settings: dict, query: dict, **more) -> None:
    busy = []
    for name, binary in {"this build": BINARY, "baseline": in_baseline("build/keysetd")}.items():
        server = stage.declared(database, [settings], binary, **more)
        places = positions(server, PATH, caller("ann"), 200, 100, **query)
        busy.append(contender(name, server, [request for request, _ in places], database))
    alone = [replace(c, name=f"{c.name}, one client", connections=1, runs=[]) for c in busy]
    race(title, busy + alone)
    compare(*busy, "0.97")
    compare(*alone, "at most 1.05", "p50")


def baseline(stage: Stage) -> None:
    """Ordinary pages against the checkout in KEYSETD_BASELINE."""
    for kind in EFFORT.kinds:
        database = stage.documents(kind)
        race_builds(stage, f"A public list on {kind}", database, DOCUMENTS, {})
        query = {"pinned": 0, "since": "2000-01-01"}
        race_builds(stage, f"With two filters on {kind}", database, FILTERED, query)
        if kind == "postgres":
            database.execute("CREATE VIEW every_document AS SELECT * FROM document")
            race_builds(stage, "From a view", database, DOCUMENTS | {"from": "every_document"}, {})
            with pooled(database, 8) as url:
                race_builds(stage, "Behind PgBouncer", database, DOCUMENTS, {}, url=url)
                upward = DOCUMENTS | {"sorts": {"oldest": ["updated_at"]}}
                race_builds(stage, "Behind PgBouncer, upward", database, upward, {}, url=url)


def bisheng_baseline(stage: Stage) -> None:
    """BiSheng's lists against the checkout in KEYSETD_BASELINE, with OpenFGA in the same MySQL."""
    site = bisheng_lists.install(stage, bisheng_lists.installation(), "mysql", live=True)
    ours = bisheng_lists.each_user(site)
    # An older build may load through the API, which takes many minutes without this index.
    site.openfga.database.execute("CREATE INDEX by_arrival ON tuple (store, ulid)")
    site.server = stage.keysetd(
        in_baseline("config/bisheng.yaml"), site.environment, in_baseline("build/keysetd")
    )
    theirs = [replace(c, name=f"{c.name}, baseline") for c in bisheng_lists.each_user(site)]
    pairs = [pair for pair in zip(ours, theirs, strict=True) if "admin" not in pair[0].name]
    time.sleep(2)  # Bindings are read again until they are a second old.
    race("BiSheng's lists on MySQL 8", [each for pair in pairs for each in pair])
    for pair in pairs:
        compare(*pair, "2")
