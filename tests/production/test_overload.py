"""The pool runs dry."""

import signal
from contextlib import ExitStack
from datetime import datetime

from production import mishaps, rig
from production.rig import ANN, BOB, assert_refused, assert_walks, configuration, line_of, metrics
from support import keysetd
from support.databases import only_on

pytestmark = rig.on_postgres

PATIENT = {"timeout": "40s", "pool_wait": "40s"}


def ask(server, stack: ExitStack, callers: list[dict], path: str = "/slow") -> list:
    return [stack.enter_context(rig.send(server, rig.head(path, who))) for who in callers]


def crowd(size: int) -> list[dict]:
    return [rig.login(f"user{n}") for n in range(size)]


def test_a_locked_table_stops_only_its_own_lists(postgres, serve):
    """The pool has its default settings. Two lists read the locked table."""
    postgres.execute("UPDATE slow SET seconds = 0")
    settings = configuration(postgres, pool_size=None, **PATIENT)
    settings["lists"].append(settings["lists"][1] | {"name": "twin"})
    server = serve(settings)
    with ExitStack() as stack:
        with postgres.connection.transaction():
            postgres.execute("LOCK TABLE slow")
            waiting = ask(server, stack, crowd(20))
            rig.await_metric(server, "pool_waiting", 20 - 12)
            assert_walks(server)
            waiting += ask(server, stack, crowd(20), "/twin")
            rig.wait_for(lambda: metrics(server)["pool_waiting"] >= 40 - 14, "the queue")
            assert_walks(server)
            assert server.get("/readyz").status == 200
        assert [rig.receive(each).status for each in waiting] == [200] * 40


def test_probes_need_none_of_the_pool(postgres, serve):
    server = serve(configuration(postgres, pool_per_list=2, **PATIENT))
    with ExitStack() as stack:
        ask(server, stack, [ANN, BOB])
        rig.wait_for(lambda: rig.slow_statements(postgres) == 2, "the statements")
        assert server.get("/readyz").status == 200
        assert metrics(server)["pool_in_use"] == 2


def test_a_long_wait_ends_with_503_and_the_log_names_the_limit(postgres, serve):
    limits = {"pool_size": 4, "pool_per_list": 3, "pool_per_caller": 2, "pool_wait": "300ms"}
    settings = configuration(postgres, timeout="40s", **limits)
    settings["lists"].append(settings["lists"][1] | {"name": "twin"})
    server = serve(settings)
    with ExitStack() as stack:
        for running, callers, path, refused_path, cause in [
            (2, [ANN, ANN], "/slow", "/slow", "pool_per_caller"),
            (3, [BOB], "/slow", "/slow", "pool_per_list"),
            (4, [BOB], "/twin", "/items", "no database connection is free"),
        ]:
            ask(server, stack, callers, path)
            rig.wait_for(lambda n=running: rig.slow_statements(postgres) == n, "the statements")
            response = server.get(refused_path, ANN)
            assert_refused(response, 503, "overloaded")
            assert cause in line_of(server, response)["error"]


def test_one_caller_leaves_room_for_others_and_can_use_other_lists(postgres, serve):
    settings = configuration(postgres, pool_size=4, **PATIENT)
    settings["lists"][1]["where"] = "pg_sleep(CASE :sub WHEN 'ann' THEN seconds END) IS NOT NULL"
    server = serve(settings)
    with ExitStack() as stack:
        ask(server, stack, [ANN] * 10)
        rig.await_metric(server, "pool_waiting", 8)
        assert server.get("/slow", BOB).status == 200
        assert_walks(server, ANN)
        assert metrics(server)['requests_total{list="slow",status="503"}'] == 0
    rig.await_metric(server, "pool_in_use", 0)


def test_waiting_requests_are_served_in_order(postgres, serve):
    postgres.execute("UPDATE slow SET seconds = 0")
    settings = configuration(postgres, **PATIENT)
    settings["lists"][1]["fields"] = ["id", "statement_timestamp() AS began"]
    server = serve(settings)
    with ExitStack() as stack:
        with postgres.connection.transaction():
            postgres.execute("LOCK TABLE slow")
            waiting = ask(server, stack, [BOB])
            rig.wait_for(lambda: rig.blocked_statements(postgres, "LIMIT"), "the first request")
            for place, caller in enumerate(crowd(6), 1):
                waiting += ask(server, stack, [caller])
                rig.wait_for(lambda n=place: metrics(server)["pool_waiting"] == n, "the queue")
        rows = [rig.receive(each).page["data"][0] for each in waiting]
    times = [datetime.fromisoformat(row["began"]) for row in rows]
    assert times == sorted(times)


def test_a_share_cannot_exceed_the_pool(sqlite):
    for name in ("pool_per_list", "pool_per_caller"):
        refusal = keysetd.run("serve", config=configuration(sqlite, **{name: 3}), status=2)
        assert "cannot exceed pool_size" in refusal.stderr


@only_on("postgres")
def test_the_openapi_document_has_a_share_like_a_list(filled, serve):
    """The lists cannot be planned at first, so each request for the document tries to plan them."""
    with mishaps.stopped(filled):
        server = serve(configuration(filled, pool_size=8, **PATIENT))
        server.process.send_signal(signal.SIGSTOP)
    with filled.connection.transaction(), ExitStack() as stack:
        try:
            filled.execute("LOCK TABLE slow")
        finally:
            server.process.send_signal(signal.SIGCONT)
        ask(server, stack, [{}] * 10, "/openapi.json")
        rig.wait_for(lambda: metrics(server)["pool_waiting"] >= 2, "the queue", 20)
        assert_walks(server)
