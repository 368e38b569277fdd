"""A BiSheng installation whose tuples may be in a real OpenFGA."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bisheng.site import Site
from bisheng.world import BINDINGS_KEY, MODELS_KEY, World
from support.databases import Databases
from support.keysetd import Keysetd
from support.openfga import OpenFGA, Store
from support.programs import wait_for

HOLD_SECONDS = 2
SECONDS_PER_USER = 0.03


def store_of(world: World, openfga: OpenFGA) -> Store:
    model = json.loads(world.model_file.read_bytes())
    return openfga.store(model, (" ".join(fact) for fact in sorted(world.tuples)))


def following(store: Store, url: str | None = None) -> dict[str, str]:
    """The variables that put a store in the place of the two files."""
    return {
        "KEYSETD_OPENFGA_URL": url or store.server.url,
        "KEYSETD_OPENFGA_STORE": store.id,
        "KEYSETD_MODEL_FILE": "",
        "KEYSETD_TUPLES_FILE": "",
    }


def await_ready(server: Keysetd) -> None:
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")


def await_hold(users: int = 1) -> None:
    time.sleep(HOLD_SECONDS + users * SECONDS_PER_USER)


@contextmanager
def installed(databases: Databases, world: World, kind="sqlite", **variables) -> Iterator[Site]:
    with databases.fresh(kind) as database, tempfile.TemporaryDirectory() as folder:
        site = Site(world, database, Path(folder))
        site.environment |= variables
        site.load()
        with site.serve() as server:
            await_ready(server)
            yield site


def save_rules(site: Site) -> None:
    """Write the world's relation models and bindings, stamped as BiSheng would stamp them."""
    sql = "UPDATE config SET value = ?, update_time = CURRENT_TIMESTAMP WHERE `key` = ?"
    site.database.execute(sql, [json.dumps(site.world.relation_models), MODELS_KEY])
    site.database.execute(sql, [json.dumps(site.world.bindings), BINDINGS_KEY])
