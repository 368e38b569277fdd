"""This build against another one, which KEYSETD_BASELINE names."""

import os
from pathlib import Path

from bench.declared import PATH
from bench.load import EFFORT, compare, race
from bench.stage import DOCUMENTS, Stage, caller, contender, positions
from support.keysetd import BINARY
from support.pgbouncer import pooled

FILTERED = DOCUMENTS | {"filters": {"pinned": "pinned = :pinned", "since": "updated_at >= :since"}}


def race_builds(stage: Stage, title: str, database, settings: dict, query: dict, **more) -> None:
    builds = {"this build": BINARY, "the baseline": Path(os.environ["KEYSETD_BASELINE"])}
    contenders = []
    for name, binary in builds.items():
        server = stage.declared(database, [settings], binary, **more)
        places = positions(server, PATH, caller("ann"), 200, 100, **query)
        contenders.append(contender(name, server, [request for request, _ in places], database))
    race(title, contenders)
    compare(*contenders, "0.97")


def baseline(stage: Stage) -> None:
    """Ordinary pages against the build in KEYSETD_BASELINE. Without one, it does nothing."""
    for kind in EFFORT.kinds if "KEYSETD_BASELINE" in os.environ else ():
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
