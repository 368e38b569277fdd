"""The index holds only the tuples that the lists need, and gets more when they need more."""

import re
import signal

import pytest
import yaml

from declared.setting import configuration, ids, login
from permission.driver import THIS, but_not, computed, inherited, model, union
from support.databases import each_kind
from support.keysetd import Keysetd
from support.programs import wait_for

VIEWER = union(THIS, inherited("viewer"))


def rules(viewer: dict = VIEWER, **more) -> dict:
    plain = dict.fromkeys(["editor", "blocked"], (THIS, "user"))
    return model(
        folder={"parent": (THIS, "folder"), "viewer": (VIEWER, "user")},
        doc={"parent": (THIS, "folder"), "viewer": (viewer, "user")} | plain | more,
        invoice={"viewer": (THIS, "user")},
    )


NEEDED = ["user:ann viewer folder:top", "folder:top parent folder:a", "user:ann viewer doc:3"]
UNNEEDED = ["folder:a parent doc:1", "user:ann editor doc:2", "user:ann viewer invoice:1"]
PLACED = {"type": "doc", "relation": "viewer", "row_relations": {"parent": "folder:{folder}"}}


@pytest.fixture(scope="module")
def database(databases):
    with databases.fresh("sqlite") as empty:
        empty.execute("CREATE TABLE doc (id INT PRIMARY KEY, folder TEXT)")
        empty.insert("doc", ({"id": n, "folder": f} for n, f in enumerate("aabb", 1)))
        yield empty


def config_for(database, settings: dict, **permissions) -> dict:
    lists = {name: {"from": "doc", "permission": own} for name, own in permissions.items()}
    return configuration(database, lists, openfga=settings, listen="127.0.0.1:0")


def seen(server, path="/placed") -> list[int]:
    return ids(server.walk(path, login("ann")))


def metric(server, name: str) -> int:
    return int(re.search(rf"^keysetd_{name} (\d+)", server.get("/metrics").body.decode(), re.M)[1])


def loads(server) -> int:
    return server.output.count("the index holds")


def await_ready(server):
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")


def test_unneeded_tuples_are_neither_kept_nor_repaired(database, openfga, proxy):
    many = [f"folder:b parent doc:x{n}" for n in range(1100)]
    store = openfga.store(rules(), [*NEEDED, *UNNEEDED, *many])
    settings = store.settings | {"url": proxy.url, "max_tuples": 5, "reconcile_interval": "1s"}
    with Keysetd(config_for(database, settings, placed=PLACED)) as server:
        await_ready(server)
        store.write("user:ann editor doc:4", "user:ann viewer doc:4")
        store.delete("user:ann editor doc:2")
        assert seen(server) == [1, 2, 3, 4]
        assert metric(server, "index_tuples") == len(NEEDED) + 1

        pages_of_load = 12
        wait_for(lambda: proxy.calls["read"] > 2 * pages_of_load, "a whole reconcile")
        assert seen(server) == [1, 2, 3, 4]
        assert metric(server, "index_repairs_total") == 0
        assert "loaded again" not in server.output


def test_a_new_model_gets_the_tuples_that_it_needs(database, openfga):
    store = openfga.store(rules(), [*NEEDED, *UNNEEDED])
    with Keysetd(config_for(database, store.settings, placed=PLACED)) as server:
        await_ready(server)
        store.write_model(rules(union(VIEWER, computed("guest")), guest=(THIS, "user")))
        store.write("user:ann guest doc:4", "user:ann blocked doc:1")
        assert seen(server) == [1, 2, 3, 4]

        store.write_model(rules(but_not(VIEWER, computed("blocked"))))
        assert seen(server) == [2, 3]
        assert "the model needs other tuples" in server.output


def test_a_relation_without_tuples_causes_no_load(database, openfga):
    store = openfga.store(rules(), [*NEEDED, *UNNEEDED])
    with Keysetd(config_for(database, store.settings, placed=PLACED)) as server:
        await_ready(server)
        store.write_model(rules(but_not(VIEWER, computed("banned")), banned=(THIS, "user")))
        store.write("user:ann banned doc:1")
        assert seen(server) == [2, 3]
        assert loads(server) == 1


@pytest.mark.parametrize("kind", each_kind("postgres"))
def test_a_reconcile_notices_what_an_import_has_added(database, servers_by_kind, kind):
    store = servers_by_kind(kind).store(rules(), NEEDED)
    settings = store.through("datastore") | {"reconcile_interval": "1s"}
    with Keysetd(config_for(database, settings, placed=PLACED)) as server:
        await_ready(server)
        store.insert(["user:ann blocked doc:1", "user:ann viewer doc:4"])
        wait_for(lambda: seen(server) == [1, 2, 3, 4], "a reconcile")
        store.write_model(rules(but_not(VIEWER, computed("blocked"))))
        assert seen(server) == [2, 3, 4]


def test_a_reload_loads_what_a_new_list_needs(database, openfga, tmp_path):
    store = openfga.store(rules(), [*NEEDED, *UNNEEDED])
    path = tmp_path / "keysetd.yaml"

    def write(**permissions):
        path.write_text(yaml.safe_dump(config_for(database, store.settings, **permissions)))

    def reload(**permissions):
        before = server.output.count('"reloaded"')
        write(**permissions)
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.output.count('"reloaded"') > before, "the reload")

    write(placed=PLACED)
    with Keysetd(path) as server:
        await_ready(server)
        reload(placed=PLACED, same=PLACED)
        assert (seen(server, "/same"), loads(server)) == ([1, 2, 3], 1)

        reload(placed=PLACED | {"include": ["editor"]})
        assert [row["editor"] for row in server.walk("/placed", login("ann"))] == [0, 1, 0]

        entry = {"object": "invoice:1", "relation": "viewer"}
        reload(stored={"type": "doc", "relation": "viewer", "entry": entry})
        assert (seen(server, "/stored"), loads(server)) == ([1, 3], 3)

        reload(placed=PLACED)
        assert (seen(server), loads(server)) == ([1, 2, 3], 3)
