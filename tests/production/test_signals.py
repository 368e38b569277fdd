"""SIGTERM finishes what has begun; SIGHUP changes nothing until the new is known to work."""

import json
import signal
import threading
from contextlib import suppress

import pytest

from bisheng.site import KNOWLEDGE
from bisheng.world import World
from declared.setting import model, permission_files
from dropin.live import following, installed, save_rules, store_of
from production import rig
from production.rig import ANN, Reloadable, assert_refused, assert_walks, configuration, metrics
from support.openfga import OpenFGA, Proxy
from support.programs import wait_for
from support.servers import PASSWORD

OLD_KEY, NEW_KEY = "o" * 32, "n" * 32
VIEWER = {"type": "doc", "relation": "viewer"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "keysetd.yaml"


def refuses_connections(server) -> bool:
    with suppress(ConnectionError), rig.send(server):
        return False
    return True


@rig.on_postgres
def test_sigterm_finishes_requests_in_flight_even_under_load(postgres, serve):
    postgres.execute("UPDATE slow SET seconds = 1")
    server = serve(configuration(postgres))
    assert_walks(server)
    working, asking = rig.send(server, rig.head("/slow")), rig.send(server, rig.head("/items")[:-2])
    rig.await_metric(server, "pool_in_use", 1)
    rig.await_metric(server, "connections", 3)
    server.process.terminate()
    wait_for(lambda: refuses_connections(server), "the port to close")

    asking.sendall(b"\r\n")
    assert len(rig.receive(asking).page["data"]) == 20
    assert server.get("/items", ANN).headers["Connection"] == "close"
    assert rig.receive(working).page["data"] == [{"id": 1}]
    assert server.process.wait(20) == 0


@rig.on_postgres
def test_a_request_in_flight_keeps_the_old_configuration(postgres, file):
    postgres.execute("UPDATE slow SET seconds = 0")
    with Reloadable(file, configuration(postgres, timeout="40s")) as server:
        postgres.execute("BEGIN; LOCK TABLE slow")
        in_flight = rig.send(server, rig.head("/slow"))
        rig.await_metric(server, "pool_in_use", 1)
        lists = [server.settings["lists"][0] | {"name": "renamed"}]
        file.write_text(json.dumps(server.settings | {"lists": lists, "pool_size": 3}))
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.get("/renamed", ANN).status == 200, "the new list")
        assert_refused(server.get("/slow", ANN), 404, "not_found")
        postgres.execute("COMMIT")
        assert rig.receive(in_flight).page["data"] == [{"id": 1}]


def test_cursor_keys_rotate_through_their_files(sqlite, file, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"

    def write_keys(*keys):
        first.write_text(keys[0] + "\n")
        second.write_text(keys[-1])

    write_keys(OLD_KEY)
    settings = configuration(sqlite, cursor_keys=["${FIRST}", "${SECOND}"])
    with Reloadable(file, settings, {"FIRST_FILE": first, "SECOND_FILE": second}) as server:
        old = server.get("/items", ANN).page["next_cursor"]
        write_keys(NEW_KEY, OLD_KEY)
        server.reload()
        new = server.get("/items", ANN, cursor=old).page["next_cursor"]
        write_keys(NEW_KEY)
        server.reload()
        assert server.get("/items", ANN, cursor=new).page["data"][0]["id"] == 41
        assert_refused(server.get("/items", ANN, cursor=old), 400, "invalid_cursor")
        assert metrics(server)['requests_total{list="items",status="200"}'] == 3


@rig.on_postgres
def test_what_is_wrong_leaves_the_old_in_force(postgres, file):
    with Reloadable(file, configuration(postgres)) as server:
        typo = [server.settings["lists"][0] | {"fields": ["titel"]}]
        locked_out = postgres.url.replace(PASSWORD, "wrong")
        with rig.under_load(lambda: assert_walks(server)):
            assert f"{file}:2" in server.reload("lists:\n\t- x", until="not reloaded")
            assert "shorter" in server.reload(cursor_keys=["short"], until="not reloaded")
            assert "titel" in server.reload(lists=typo, until="not reloaded")
            assert "password" in server.reload(database=locked_out, until="the reload waits")
            assert metrics(server)["config_stale"] == 1
            server.reload(listen="127.0.0.1:1")
        assert metrics(server)["config_stale"] == 0
        assert "only at a restart" in server.output


@rig.on_postgres
def test_an_unchanged_database_keeps_its_connections(postgres, file):
    sql = "SELECT pid FROM pg_stat_activity WHERE application_name = 'keysetd'"
    sql += " AND datname = current_database()"
    with Reloadable(file, configuration(postgres, pool_size=1)) as server:
        rig.await_ready(server)
        before = set(postgres.query(sql))
        assert len(before) == 2, "one for the pool, and one for the probe"
        server.reload(scan_budget=1000)
        assert_walks(server)
        assert set(postgres.query(sql)) == before


def test_permission_files_are_read_again(sqlite, file, tmp_path):
    files = permission_files(tmp_path, ["doc"], ["user:ann viewer doc:1"])
    with Reloadable(file, configuration(sqlite, VIEWER, openfga=files)) as server:
        assert_walks(server, expected=[1])
        permission_files(tmp_path, ["doc"], ["user:ann viewer doc:2"])
        server.reload()
        assert_walks(server, expected=[2])


def test_the_index_outlives_reloads_and_is_replaced_without_a_gap(sqlite, file):
    visible = rig.IDS[::3]
    with OpenFGA() as openfga, Proxy(openfga) as proxy:
        store = openfga.store(model("doc"), [f"user:ann viewer doc:{id}" for id in visible])
        section = store.settings | {"url": proxy.url}
        with Reloadable(file, configuration(sqlite, VIEWER, openfga=section)) as server:
            rig.await_metric(server, "index_loaded", 1)
            with rig.under_load(lambda: assert_walks(server, expected=visible)) as go_on:
                loads = proxy.calls["read"]
                for _ in range(3):
                    server.reload()
                    go_on()
                assert proxy.calls["read"] == loads
                server.reload(openfga=section | {"overlap": "6s"})
                assert proxy.calls["read"] > loads
                absent = section | {"store": "absent"}
                server.reload(openfga=absent, until="the reload waits")


def test_a_binding_that_was_lost_before_a_reload_still_restricts(databases):
    """The index is allowed to be stale, so it keeps the tuple that the binding restricted."""
    world = World.minimal()
    world.add_user("reader")
    library = world.add("knowledge")["id"]
    world.add_model("restricted", "editor", ["view_space"])
    world.grant("user:2", "editor", f"knowledge_library:{library}", "restricted")
    with OpenFGA() as openfga, Proxy(openfga) as proxy:
        variables = following(store_of(world, openfga), proxy.url)
        with installed(databases, world, **variables, KEYSETD_MAX_STALENESS="5m") as installation:
            thawed = threading.Event()
            proxy.fault = lambda kind: thawed.wait() and None
            try:
                world.bindings.clear()
                save_rules(installation)
                assert installation.client(2).ids(KNOWLEDGE) == []
                rig.reload(installation.server)
                assert installation.client(2).ids(KNOWLEDGE) == []
            finally:
                thawed.set()
            wait_for(
                lambda: installation.client(2).ids(KNOWLEDGE) == [library], "the unbound grant"
            )


def test_bishengs_lists_answer_throughout_reloads_and_writes(databases):
    world = World.minimal()
    world.add_user("reader")
    world.add_model("user", "viewer", ["use_kb"])
    libraries = [world.add("knowledge")["id"] for _ in range(30)]
    for id in libraries[::2]:
        world.grant("user:2", "viewer", f"knowledge_library:{id}", "user")

    def walk():
        assert sorted(installation.client(2).ids(KNOWLEDGE, page_size=4)) == libraries[::2]

    with OpenFGA() as openfga:
        store = store_of(world, openfga)
        with (
            installed(databases, world, **following(store)) as installation,
            rig.under_load(walk) as go_on,
        ):
            for n in range(1, 4):
                store.write(f"user:99 viewer knowledge_library:{n}")
                world.bind("user:99", "viewer", f"knowledge_library:{n}", "user")
                save_rules(installation)
                rig.reload(installation.server)
                go_on()
