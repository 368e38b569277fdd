"""An answer is right or is a clear 5xx, and recovery needs no restart."""

import resource
from pathlib import Path

import pytest

from production import mishaps, rig
from production.rig import ANN, assert_refused, assert_walks, configuration, slow_statements
from support import keysetd
from support.databases import only_on
from support.programs import wait_for
from support.servers import PASSWORD

on_servers = only_on("postgres", "mariadb", "mysql", "dm8")


def await_slow_statements(database, count: int, seconds: float = 20):
    if database.server:
        wait_for(lambda: slow_statements(database) == count, f"{count} statements", seconds)


@on_servers
def test_a_restart_and_an_absence_at_start_up(filled, serve):
    server = serve(configuration(filled))
    cursor = server.get("/items", ANN).page["next_cursor"]
    in_flight = rig.send(server, rig.head("/slow"))
    await_slow_statements(filled, 1)
    with mishaps.stopped(filled):
        assert_refused(rig.receive(in_flight), 503, "database_unavailable")
        latecomer = serve(configuration(filled))
        for each in (server, latecomer):
            assert_refused(each.get("/items", ANN, cursor=cursor), 503, "database_unavailable")
            assert_refused(each.get("/readyz"), 503, "database_unavailable")
            assert each.get("/healthz").status == 200
    for each in (server, latecomer):
        assert each.get("/items", ANN, cursor=cursor).page["data"][0]["id"] == 21
        rig.await_ready(each)
        assert PASSWORD not in each.output


@on_servers
def test_killed_connections_go_unnoticed(filled, serve):
    server = serve(configuration(filled))
    for _ in server.pages("/items", ANN, page_size=50):
        mishaps.kill_connections(filled)
    assert_walks(server)


@on_servers
def test_a_statement_that_is_killed_midway_runs_again(filled, serve):
    filled.execute("UPDATE slow SET seconds = 1")
    server = serve(configuration(filled))
    in_flight = rig.send(server, rig.head("/slow"))
    await_slow_statements(filled, 1)
    mishaps.kill_connections(filled)
    assert rig.receive(in_flight).page["data"] == [{"id": 1}]


# ODBC has no way to abandon a call on a server that does not answer.
@only_on("postgres", "mariadb", "mysql")
def test_a_hung_database_meets_the_deadline(filled, serve):
    server = serve(configuration(filled, timeout="500ms", pool_size=1))
    assert_walks(server)
    with mishaps.frozen(filled):
        assert_refused(server.get("/items", ANN), 503, "timeout")
        assert_refused(server.get("/items", ANN), 503, "database_unavailable")
        wait_for(lambda: "did not accept a connection in time" in server.output, "the log")
    rig.await_ready(server)
    assert_walks(server)


def test_the_deadline_cancels_the_statement(filled, serve):
    server = serve(configuration(filled, timeout="500ms", pool_size=1))
    assert_refused(server.get("/slow", ANN), 503, "timeout")
    await_slow_statements(filled, 0, seconds=3)
    assert_walks(server)


def test_a_client_that_leaves_takes_its_statement_along(filled, serve):
    server = serve(configuration(filled, timeout="40s", pool_size=1))
    with rig.send(server, rig.head("/slow")):
        rig.await_metric(server, "pool_in_use", 1)
        await_slow_statements(filled, 1)
        with rig.send(server, rig.head("/slow")):
            rig.await_metric(server, "pool_waiting", 1)
        rig.await_metric(server, "pool_waiting", 0)
    wait_for(lambda: [line.get("status") for line in server.log].count(499) == 2, "the log", 10)
    await_slow_statements(filled, 0, seconds=3)
    assert_walks(server)


def test_a_dropped_column_fails_only_its_list_and_only_for_a_while(filled, serve):
    filled.execute("UPDATE slow SET seconds = 0")
    server = serve(configuration(filled))
    assert_walks(server)
    filled.execute("ALTER TABLE items DROP COLUMN note")
    response = server.get("/items", ANN)
    assert_refused(response, 500, "internal_error")
    assert b"note" not in response.body and b"SELECT" not in response.body
    wait_for(lambda: any("note" in line.get("error", "") for line in server.log), "the cause")
    assert server.get("/slow", ANN).status == server.get("/readyz").status == 200

    filled.execute("ALTER TABLE items ADD COLUMN note INTEGER DEFAULT 7")
    assert {row["note"] for row in server.walk("/items", ANN, page_size=100)} == {7}


@only_on("postgres", "mariadb", "mysql")
def test_sessions_cannot_write(filled, serve):
    body = "DELETE FROM items; RETURN 1; END"
    if filled.is_mysql:
        filled.execute(f"CREATE FUNCTION wipe() RETURNS INTEGER BEGIN {body}")
    else:
        filled.execute(f"CREATE FUNCTION wipe() RETURNS INTEGER LANGUAGE plpgsql AS 'BEGIN {body}'")
    settings = configuration(filled)
    settings["lists"][1]["where"] = "wipe() = 1"
    try:
        server = serve(settings)
    except AssertionError as refusal:  # MySQL may see what is coming when it plans.
        assert "READ ONLY" in str(refusal)
    else:
        assert_refused(server.get("/slow", ANN), 500, "internal_error")
    assert filled.query("SELECT count(*) FROM items") == [(len(rig.IDS),)]


@only_on("sqlite")
def test_a_locked_file_meets_the_deadline(filled, serve):
    filled.execute("PRAGMA journal_mode = DELETE")
    server = serve(configuration(filled, timeout="300ms"))
    filled.execute("BEGIN EXCLUSIVE")
    assert_refused(server.get("/items", ANN), 503, "timeout")
    filled.execute("COMMIT")
    assert_walks(server)


@pytest.mark.parametrize(
    "url, cause",
    [
        ("sqlite:/no/such/file.db", "unable to open"),
        ("oracle://ann:hunter2@127.0.0.1/db", "starts with postgres://"),
        ("mysql://ann:hunter2@127.0.0.1:1/db?sslmod=verify-full", "not sslmod"),
        ("mysql://ann:hunter2@127.0.0.1:1/db?sslmode=yes", "sslmode must be"),
    ],
)
def test_a_url_that_can_never_work_is_refused_at_start_up(sqlite, url, cause):
    errors = keysetd.run("serve", config=configuration(sqlite) | {"database": url}, status=2).stderr
    assert cause in errors and "hunter2" not in errors


@only_on("postgres", "mariadb")
def test_a_connection_that_cannot_be_interrupted_is_not_used(filled, serve):
    """There is a descriptor for the socket, and none for the copy that stops a statement."""
    server = serve(configuration(filled, pool_size=1))
    assert_walks(server)
    pid = server.process.pid
    files = Path(f"/proc/{pid}/fd").iterdir()
    first_socket = min(int(file.name) for file in files if file.is_socket() and int(file.name) > 2)
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_socket + 1, limits[1]))
    try:
        mishaps.kill_connections(filled)
        wait_for(lambda: server.get("/items", ANN).status == 503, "the refusal", 10)
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert "socket cannot be duplicated" in server.output
    assert_walks(server)
