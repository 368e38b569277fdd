"""The pool runs dry."""

import time
from contextlib import ExitStack

from declared.setting import permission_files
from production import rig
from production.rig import ANN, BOB, assert_refused, assert_walks, configuration, metrics

pytestmark = rig.on_postgres


def ask_slowly(server, stack: ExitStack, callers: list[dict]) -> list:
    return [stack.enter_context(rig.send(server, rig.head("/slow", who))) for who in callers]


def test_a_stuck_queue_sheds_at_once_and_recovers(postgres, serve):
    server = serve(configuration(postgres, timeout="40s"))
    with ExitStack() as stack:
        ask_slowly(server, stack, [ANN, BOB])
        rig.await_metric(server, "pool_in_use", 2)
        ask_slowly(server, stack, [ANN])
        rig.await_metric(server, "pool_waiting", 1)
        time.sleep(2)
        for _ in range(20):
            assert_refused(server.get("/items", rig.login("carol")), 503, "overloaded")
        assert metrics(server)["pool_waiting"] == 1
    rig.await_metric(server, "pool_in_use", 0)
    assert_walks(server)


def test_one_caller_has_the_whole_pool_until_another_needs_it(postgres, serve):
    server = serve(configuration(postgres, timeout="40s", pool_size=4))
    with ExitStack() as stack:
        ask_slowly(server, stack, [ANN] * 10)
        rig.await_metric(server, "pool_waiting", 6)
        assert metrics(server)["pool_in_use"] == 4
        time.sleep(2)
        assert_refused(server.get("/items", ANN), 503, "overloaded")

        assert_walks(server, BOB)
        now = metrics(server)
        assert now['requests_total{list="slow",status="503"}'] == 1
        assert (now["pool_in_use"], now["pool_waiting"]) == (3, 6)
    assert "more than half of the pool" in server.output


def test_a_restrained_caller_is_still_served(postgres, serve):
    postgres.execute("UPDATE slow SET seconds = 0.3")
    server = serve(configuration(postgres, pool_size=4))
    with ExitStack() as stack:
        connections = ask_slowly(server, stack, [ANN] * 12)
        rig.await_metric(server, "pool_in_use", 4)
        assert server.get("/items", BOB).status == 200
        assert metrics(server)["pool_waiting"] > 0, "Bob went ahead of Ann's queue"
        assert [rig.receive(each).status for each in connections] == [200] * 12


def test_long_scans_leave_half_of_the_pool(postgres, serve, tmp_path):
    """Nothing is visible, and reading row 15,000 takes long."""
    postgres.execute("INSERT INTO slow SELECT n, 0 FROM generate_series(2, 20000) n")
    postgres.execute("UPDATE slow SET seconds = CASE id WHEN 15000 THEN 50 ELSE 0 END")
    postgres.analyze("slow")
    grants = [f"user:* viewer doc:{-n}" for n in range(1, 20_000)]  # too many to look up instead
    settings = configuration(postgres, timeout="40s", pool_size=4)
    settings["openfga"] = permission_files(tmp_path, ["doc"], grants)
    settings["lists"][1]["permission"] = {"type": "doc", "relation": "viewer"}
    server = serve(settings)
    with ExitStack() as stack:
        ask_slowly(server, stack, [rig.login(f"user{n}") for n in range(6)])
        rig.wait_for(lambda: rig.slow_statements(postgres) == 2, "the scans")
        rig.await_metric(server, "pool_in_use", 2)
        assert_walks(server)
        assert rig.slow_statements(postgres) == 2
