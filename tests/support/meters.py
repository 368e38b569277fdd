"""Counts the rows that a database reads to answer one request."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.databases import Database
from support.programs import wait_for


def row_meter(database: Database, tables: Sequence[str], environment: dict, folder: Path):
    """A function from a request to its count. Start keysetd with `environment` afterwards."""
    if database.kind == "sqlite":
        return _sqlite_meter(tables, environment, folder)
    return _mysql_meter(database) if database.is_mysql else _postgres_meter(database, tables)


def _mysql_meter(database: Database):
    """InnoDB's count, plus the index entries that a pushed-down condition turned away."""
    database.execute("SET GLOBAL innodb_monitor_enable = 'icp_no_match'")
    counter = "Rows_read" if database.kind == "mariadb" else "Innodb_rows_read"

    def so_far():
        rejected = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'icp_no_match'"
        read = database.query(f"SHOW GLOBAL STATUS LIKE '{counter}'")[0][1]
        return int(read) + database.query(rejected)[0][0]

    def once(request):
        before = so_far()
        request()
        return so_far() - before

    return lambda request: min(once(request), once(request))  # The server tends itself too.


def _postgres_meter(database: Database, tables: Sequence[str]):
    """Index entries that a scan skips are not counted as rows, so blocks are counted as well."""
    ours = (
        "FROM pg_stat_activity WHERE application_name = 'keysetd' AND datname = current_database()"
    )
    for table in tables:
        database.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
    names = ", ".join(f"'{table}'" for table in tables)
    repeats = 8  # enough for Postgres to change to a generic plan

    def so_far():
        database.execute("SELECT pg_stat_force_next_flush()")  # this connection's own inserts
        ended = [pid for pid, _ in database.query(f"SELECT pid, pg_terminate_backend(pid) {ours}")]
        wait_for(
            lambda: not {p for (p,) in database.query(f"SELECT pid {ours}")} & {*ended}, "exit"
        )
        totals = [
            f"(SELECT sum({column}) FROM pg_{view} WHERE relname IN ({names}))"
            for view, column in (
                ("stat_user_tables", "seq_tup_read"),
                ("stat_user_indexes", "idx_tup_read"),
                ("statio_user_indexes", "idx_blks_read + idx_blks_hit"),
            )
        ]
        scanned, found, blocks = database.query(f"SELECT {', '.join(totals)}")[0]
        return scanned + found, blocks

    def measure(request):
        before = so_far()
        for _ in range(repeats):
            request()
        rows, blocks = (now - then for now, then in zip(so_far(), before, strict=True))
        return int(max(rows, blocks)) // repeats

    return measure


def _sqlite_meter(tables: Sequence[str], environment: dict, folder: Path):
    library, ticks = folder / "count_rows.so", folder / "ticks"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0", "sqlite3"])
    source = Path(__file__).with_name("count_rows.c")
    subprocess.check_call(["cc", "-shared", "-fPIC", source, "-o", library, *flags.split()])
    environment |= {
        "LD_PRELOAD": library,
        "ROW_COUNT_TABLES": "|".join(tables),
        "ROW_COUNT_FILE": ticks,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }

    def measure(request):
        ticks.write_bytes(b"")
        request()
        return ticks.stat().st_size

    return measure
