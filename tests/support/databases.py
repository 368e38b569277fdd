"""One small interface to an empty database of each kind that keysetd speaks to.

SQL is written once for all of them: `?` for a parameter and backticks around a reserved name.
"""

import itertools
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import pytest

from support import servers

KINDS = ("sqlite", "postgres", "mariadb", "mysql", "dm8")

SERVERS = {
    "postgres": servers.Postgres,
    "mariadb": servers.MariaDB,
    "mysql": servers.MySQL,
    "dm8": servers.Postgres,
    # Only the tests that name these kinds run on them.
    "newest-postgres": servers.NewestPostgres,
    "newest-mysql": servers.NewestMySQL,
}
if os.environ.get("KEYSETD_TEST_NEWEST"):
    SERVERS |= {"postgres": servers.NewestPostgres, "mysql": servers.NewestMySQL}

# No DM8 server is to be had. Its dialect runs through unixODBC on Postgres, which is taught the
# few words that only DM8 knows.
DM8_SHIMS = r"""
CREATE FUNCTION nlssort(text, text) RETURNS text IMMUTABLE STRICT LANGUAGE sql RETURN encode(
    convert_to(regexp_replace(upper($1), '[^\x01-\x7f\u4e00-\u9fa5]', '?', 'g'), 'GBK'), 'hex');
CREATE VIEW user_tables AS
    SELECT upper(tablename) AS table_name FROM pg_tables WHERE schemaname = 'public';
CREATE VIEW user_indexes AS
    SELECT upper(indexname) AS index_name, upper(tablename) AS table_name
    FROM pg_indexes WHERE schemaname = 'public';
CREATE DOMAIN clob AS text;
"""


def each_kind(*kinds: str) -> list:
    """Values for parametrising `kind`; all five if none is named."""
    return [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in kinds or KINDS]


def only_on(*kinds: str):
    """Decorate a test to narrow its `kind`, and so its `database`, to these."""
    return pytest.mark.parametrize("kind", each_kind(*kinds), indirect=True)


class Database:
    def __init__(self, kind: str, url: str, connection, server: servers.Server | None = None):
        self.kind = kind
        self.url = url  # as keysetd takes it
        self.connection = connection
        self.server = server
        self.is_mysql = kind in ("mysql", "mariadb")
        self.is_postgres = kind in ("postgres", "dm8")

    def execute(self, sql: str, parameters: Sequence = ()) -> None:
        self.query(sql, parameters)

    def query(self, sql: str, parameters: Sequence = ()) -> list[tuple]:
        with closing(self.connection.cursor()) as cursor:
            if parameters:
                cursor.execute(self._spell(self._with_placeholders(sql)), parameters)
            else:
                cursor.execute(self._spell(sql))
            return list(cursor.fetchall()) if cursor.description else []

    def insert(self, table: str, rows: Iterable[dict]) -> None:
        """Insert rows that all have the same keys. A list or a dict is stored as JSON."""
        rows = list(rows)
        if not rows:
            return
        columns = list(rows[0])
        target = self._spell(f"`{table}` (" + ", ".join(f"`{name}`" for name in columns) + ")")
        values = ([_storable(row[name]) for name in columns] for row in rows)
        with closing(self.connection.cursor()) as cursor:
            if self.is_postgres:
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in values:
                        copy.write_row(row)
            else:
                marks = self._with_placeholders(", ".join("?" * len(columns)))
                cursor.execute("BEGIN")
                cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", list(values))
                cursor.execute("COMMIT")

    def analyze(self, *tables: str) -> None:
        """Bring the planner's statistics up to date."""
        for table in tables:
            self.execute(f"ANALYZE TABLE `{table}`" if self.is_mysql else f"ANALYZE `{table}`")

    def _spell(self, sql: str) -> str:
        return sql if self.is_mysql else sql.replace("`", '"')

    def _with_placeholders(self, sql: str) -> str:
        return sql if self.kind == "sqlite" else sql.replace("%", "%%").replace("?", "%s")


def _storable(value):
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


class Databases(ExitStack):
    """Hands out empty databases, starting each server when it is first needed."""

    def __init__(self):
        super().__init__()
        self._servers = {}
        self._numbers = itertools.count(1)

    def server(self, kind: str) -> servers.Server:
        make = SERVERS[kind]
        if make not in self._servers:
            self._servers[make] = make()
            self.callback(self._servers[make].stop)
        return self._servers[make]

    @contextmanager
    def fresh(self, kind: str) -> Iterator[Database]:
        with ExitStack() as cleanup:
            database = _in_file(cleanup) if kind == "sqlite" else self._on_server(kind, cleanup)
            cleanup.callback(database.connection.close)
            yield database

    def _on_server(self, kind: str, cleanup: ExitStack) -> Database:
        server = self.server(kind)
        kind = kind.removeprefix("newest-")
        name = f"test_{next(self._numbers)}"
        admin = Database(kind, "", cleanup.enter_context(server.connect()))
        admin.execute(f"CREATE DATABASE {name}")
        cleanup.callback(admin.execute, f"DROP DATABASE {name}" + " (FORCE)" * admin.is_postgres)

        address = f"{servers.USER}:{servers.PASSWORD}@127.0.0.1:{server.port}"
        url = {
            "postgres": f"postgres://{address}/{name}",
            "dm8": f"dm8://{address}?driver=PostgreSQL%20Unicode&Port={server.port}&Database={name}",
        }.get(kind, f"mysql://{address}/{name}")
        database = Database(kind, url, server.connect(name), server)
        if kind == "dm8":
            database.execute(DM8_SHIMS)
        return database


def _in_file(cleanup: ExitStack) -> Database:
    folder = servers.scratch_folder()
    cleanup.callback(shutil.rmtree, folder)
    path = folder / "test.db"
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")  # so that a test can write while keysetd reads
    connection.execute("PRAGMA synchronous = OFF")
    return Database("sqlite", f"sqlite:{path}", connection)
