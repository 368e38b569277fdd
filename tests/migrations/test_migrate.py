"""`keysetd migrate` does no harm to a database that BiSheng is using."""

import re
import threading

import pytest

from bisheng.site import CONFIG, EACH_LIST, Site, children
from bisheng.world import ADMIN, World
from support import keysetd
from support.databases import only_on
from support.programs import wait_for

ORDERS = ("file_type", "file_name", "file_size", "update_time")


@pytest.fixture
def site(database, tmp_path) -> Site:
    """BiSheng's tables with some rows, and nothing of keysetd's."""
    site = Site(World.plain(30), database, tmp_path)
    site.load()
    migrate(site, "down")
    return site


def migrate(site: Site, *arguments: str, status: int = 0):
    blocking = ["--blocking"] * (site.database.kind == "dm8")  # Postgres lacks DM8's ONLINE.
    options = {"config": CONFIG, "env": site.environment, "status": status}
    return keysetd.run("migrate", *arguments, *blocking, **options)


def schema(database) -> set[tuple]:
    """Every table's columns and indexes, by name."""
    if database.is_mysql:
        parts = (("columns", "column_name"), ("statistics", "index_name"))
        sql = " UNION ".join(
            f"SELECT table_name, {name} FROM information_schema.{view}"
            " WHERE table_schema = DATABASE()"
            for view, name in parts
        )
    elif database.is_postgres:
        sql = (
            "SELECT tablename, indexname FROM pg_indexes WHERE schemaname = 'public' UNION SELECT"
            " table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
        )
    else:
        sql = "SELECT tbl_name, name FROM sqlite_master"
    return set(database.query(sql))


def drop_index(database, name: str) -> None:
    database.execute(f"DROP INDEX {name}" + " ON knowledgefile" * database.is_mysql)


def test_up_only_adds_its_own_names_and_down_takes_just_those(site, database):
    database.execute("CREATE INDEX keysetd_the_operators_own ON knowledge (state)")
    before = schema(database)
    assert "present" not in migrate(site, "status").stdout

    migrate(site, "up", "--with-columns")
    added = schema(database) - before
    assert len(added) >= 12 and all(name.startswith("keysetd_") for _, name in added)
    assert "missing" not in migrate(site, "status").stdout
    assert migrate(site, "up", "--create-tables").stdout == "nothing to do\n"

    migrate(site, "down", "--create-tables")
    assert schema(database) == before
    assert database.query("SELECT count(*) FROM knowledgefile") == [(30,)]


def test_tables_are_made_only_on_request(database, tmp_path):
    database.execute("CREATE TABLE unrelated (id INTEGER)")
    before = schema(database)
    result = migrate(Site(World.minimal(), database, tmp_path), "up", status=2)
    assert "--create-tables" in result.stderr
    assert schema(database) == before


def test_print_changes_nothing_and_its_sql_does_the_same(site, database):
    before = schema(database)
    script = migrate(site, "up", "--print").stdout
    assert schema(database) == before
    for statement in script.split(";\n")[:-1]:
        database.execute(statement)
    assert migrate(site, "up").stdout == "nothing to do\n"


def test_a_run_that_was_cut_short_is_completed(site, database):
    migrate(site, "up", "--with-columns")
    whole = schema(database)
    drop_index(database, "keysetd_file_type_desc")
    if database.kind == "postgres":  # What a killed CREATE INDEX CONCURRENTLY leaves.
        husk = "'keysetd_file_updated'::regclass"
        database.execute(f"UPDATE pg_index SET indisvalid = false WHERE indexrelid = {husk}")
        assert "unusable  keysetd_file_updated" in migrate(site, "status").stdout
    migrate(site, "up")
    assert schema(database) == whole
    assert not re.search("missing|unusable", migrate(site, "status").stdout)


@only_on("mariadb")
def test_mariadb_keeps_its_instant_alters_unless_asked(site, database):
    migrate(site, "up")
    assert ("knowledgefile", "keysetd_ext_rank") not in schema(database)
    assert "--with-columns" in migrate(site, "status").stdout
    database.execute("ALTER TABLE knowledgefile ADD COLUMN later INT, ALGORITHM = INSTANT")


@only_on("mysql", "mariadb")
def test_bisheng_can_still_write_and_widen(site, database):
    before = len(database.query("SELECT * FROM knowledgefile")[0])
    migrate(site, "up", "--with-columns")
    database.execute("UPDATE knowledgefile SET file_name = ?", ["📚" * 496 + ".pdf"])
    assert len(database.query("SELECT * FROM knowledgefile")[0]) == before

    width = 700 if database.kind == "mariadb" else 2000
    database.execute(f"ALTER TABLE knowledgefile MODIFY file_name VARCHAR({width}) NOT NULL")
    database.execute("ALTER TABLE knowledgefile MODIFY file_level_path VARCHAR(700)")
    database.execute("UPDATE knowledgefile SET file_name = ?", ["x" * width])


@only_on("mysql", "mariadb", "postgres")
def test_an_open_transaction_delays_the_migration_and_nobody_else(site, database):
    name = database.url.rpartition("/")[2]
    with database.server.connect(name) as other:
        cursor = other.cursor()
        cursor.execute("BEGIN")
        cursor.execute("UPDATE knowledge SET state = 2 WHERE id = 1")
        assert "long transaction" in migrate(site, "up", "--attempts=1", status=2).stderr

        results = []
        patient = threading.Thread(target=lambda: results.append(migrate(site, "up")))
        patient.start()
        running = "SHOW FULL PROCESSLIST" if database.is_mysql else "TABLE pg_stat_activity"
        waiting = re.compile("metadata lock|'Lock'")
        wait_for(lambda: waiting.search(str(database.query(running))), "the lock to be asked for")
        database.execute("UPDATE knowledge SET state = 2 WHERE id = 2")  # With no limit, it hangs.
        wait_for(lambda: not waiting.search(str(database.query(running))), "the wait to end")
        cursor.execute("COMMIT")
        patient.join()
    assert "trying again" in results[0].stdout
    assert "unusable" not in migrate(site, "status").stdout


def test_answers_outlive_the_indexes(site, database):
    migrate(site, "up", "--with-columns")
    with site.serve() as server:
        admin = site.client(ADMIN)
        requests = [(path, {}) for path in EACH_LIST]
        requests += [(children(1), {"order_field": order}) for order in ORDERS]

        def second_pages():
            return [
                admin.get(path, cursor=cursor, **query).page["data"]
                for (path, query), cursor in zip(requests, cursors, strict=True)
            ]

        cursors = [admin.get(path, **query).page["next_cursor"] for path, query in requests]
        with_indexes = second_pages()
        assert all(with_indexes) and "indexes are missing" not in server.output
        migrate(site, "down")
        assert second_pages() == with_indexes
        wait_for(lambda: "missing: keysetd_knowledge_updated" in server.output, "the warning")


@only_on("mysql", "mariadb")
def test_a_hidden_index_or_a_dropped_column_is_done_without(site, database):
    migrate(site, "up", "--with-columns")
    with site.serve():
        admin = site.client(ADMIN)
        before = [admin.ids(children(1), order_field=order) for order in ORDERS]
        hidden = "IGNORED" if database.kind == "mariadb" else "INVISIBLE"
        database.execute(f"ALTER TABLE knowledgefile ALTER INDEX keysetd_file_updated {hidden}")
        database.execute("ALTER TABLE knowledgefile DROP COLUMN keysetd_ext_rank")
        assert [admin.ids(children(1), order_field=order) for order in ORDERS] == before
    assert "removed keysetd_file_type_asc" in migrate(site, "up", "--with-columns").stdout
    assert not re.search("missing|unusable", migrate(site, "status").stdout)
