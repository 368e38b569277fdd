"""Work in the background neither stops at a fault nor holds requests up."""

import os
import signal

import yaml

from bisheng.site import CONFIG, KNOWLEDGE, Site
from bisheng.world import World
from production import mishaps, rig
from production.rig import ANN, configuration
from support.databases import only_on
from support.programs import wait_for


@only_on("postgres")
def test_the_lists_after_a_broken_one_are_planned(filled, serve):
    filled.execute("DROP TABLE items")
    filled.execute("UPDATE slow SET seconds = 0")
    with mishaps.stopped(filled):
        server = serve(configuration(filled))
        server.process.send_signal(signal.SIGSTOP)
    with filled.connection.transaction():
        try:
            filled.execute("LOCK TABLE slow")
        finally:
            server.process.send_signal(signal.SIGCONT)
        wait_for(lambda: rig.blocked_statements(filled), "the second list to be planned", 20)
    assert [server.get(path, ANN).status for path in ("/items", "/slow")] == [500, 200]


@only_on("postgres")
def test_a_request_gives_up_on_a_read_of_the_bindings_that_hangs(database, serve, tmp_path):
    world = World.minimal()
    world.add_user("reader")
    site = Site(world, database, tmp_path)
    site.load()
    settings = yaml.safe_load(CONFIG.read_text()) | {"timeout": "2s"}
    site.server = serve(settings, site.environment)
    assert site.client(2).ids(KNOWLEDGE) == []

    # The bindings now always look changed, and only their content is slow to read.
    database.execute(
        "ALTER TABLE config RENAME TO stored;"
        "CREATE FUNCTION slowly(text) RETURNS text STABLE LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(50); RETURN $1; END';"
        "CREATE VIEW config AS SELECT key, localtimestamp AS update_time, slowly(value) AS value"
        " FROM stored"
    )
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    sleeping += " AND datname = current_database()"
    ((reader,),) = wait_for(lambda: database.query(sleeping), "the refresher's read")
    os.kill(reader, signal.SIGSTOP)
    try:
        assert site.client(2).get(KNOWLEDGE).status == 503
    finally:
        os.kill(reader, signal.SIGCONT)
    assert "the bindings were not read in time" in site.server.output
