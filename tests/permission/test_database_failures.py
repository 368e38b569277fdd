"""No revoked row shows while OpenFGA's database fails in the ways that real ones do."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import psycopg
import pymysql
import pytest

from permission.driver import DOCUMENTS
from permission.installation import ANN, configuration
from support import servers
from support.databases import Database, each_kind
from support.openfga import OpenFGA, Refused, tuple_key
from support.programs import wait_for

SEED = int(os.environ.get("KEYSETD_TEST_SEED", 1))
ROUNDS = int(os.environ.get("KEYSETD_TEST_ROUNDS", 1))  # Each round has each fault once.
WRITERS, ROWS = 3, 900


class Postgres(servers.Postgres):
    """As shipped, a commit survives a crash. A change to a row that ends in 3 commits late."""

    ACCOUNT = "postgres://{}:{}@127.0.0.1:{}/openfga"
    DELAY = """
        CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(0.2); RETURN NEW; END';
        CREATE TRIGGER delay AFTER INSERT ON changelog
            FOR EACH ROW WHEN (NEW.object_id LIKE '%3') EXECUTE FUNCTION delay()"""
    SESSIONS = (
        "SELECT pid FROM pg_stat_activity WHERE datname = 'openfga' AND pid <> pg_backend_pid()"
    )
    CUT = "SELECT pg_terminate_backend({})"
    LOCK = "BEGIN; LOCK TABLE {}"

    def _prepare(self):
        return [*super()._prepare(), "--synchronous_commit=on", "--statement_timeout=500ms"]


class MySQL(servers.MySQL):
    """The same for MySQL."""

    ACCOUNT = "mysql://{}:{}@127.0.0.1:{}/openfga"
    DELAY = """
        CREATE TRIGGER delay AFTER INSERT ON changelog FOR EACH ROW
            IF NEW.object_id LIKE '%3' THEN DO SLEEP(0.2); END IF"""
    SESSIONS = (
        "SELECT id FROM information_schema.processlist"
        " WHERE db = 'openfga' AND id <> CONNECTION_ID()"
    )
    CUT = "KILL {}"
    LOCK = "LOCK TABLES {} WRITE"

    def _prepare(self):
        return [*super()._prepare(), "--innodb-flush-log-at-trx-commit=1"]


class Faults:
    """Each fault is a context manager, and lasts until its block ends."""

    def __init__(self, kind: str, server):
        self.kind, self.server = kind, server

    @contextmanager
    def connect(self, name: str | None = "openfga"):
        url = self.server.ACCOUNT.format(servers.USER, servers.PASSWORD, self.server.port)
        with closing(self.server.connect(name)) as connection:
            database = Database(self.kind, url, connection, self.server)
            if database.is_postgres:
                database.execute("SET statement_timeout = 0")
            yield database

    @contextmanager
    def cut_connections(self):
        with self.connect() as database:
            for (session,) in database.query(self.server.SESSIONS):
                with suppress(pymysql.OperationalError):  # It may have ended meanwhile.
                    database.execute(self.server.CUT.format(session))
        yield

    @contextmanager
    def lock(self, table: str):
        with self.connect() as database:
            with suppress(psycopg.errors.DeadlockDetected):
                database.execute(self.server.LOCK.format(table))
            yield

    @contextmanager
    def restart(self):
        self.server.crash()
        try:
            yield
        finally:
            self.server.start()


@pytest.fixture(scope="module", params=each_kind("postgres", "mysql"))
def installation(request):
    with ExitStack() as running:
        server = {"postgres": Postgres, "mysql": MySQL}[request.param]()
        running.callback(server.stop)
        faults = Faults(request.param, server)
        with faults.connect(None) as admin:
            admin.execute("CREATE DATABASE openfga")
        with faults.connect() as database:
            openfga = running.enter_context(OpenFGA(database))
            database.execute(server.DELAY)
        yield openfga, faults


def test_no_revoked_row_ever_shows(installation, source, databases, serve):
    openfga, faults = installation
    chance = random.Random(SEED)
    store = openfga.store(DOCUMENTS)
    with databases.fresh("sqlite") as database:
        settings = store.through(source) | {"timeout": "1s"}
        server = serve(configuration(database, range(ROWS), settings))
        state = dict.fromkeys(range(ROWS), False)  # A row is None while a change is under way.
        changes = Counter()  # This counts the changes of each row that have begun.
        outcomes = Counter()
        is_over = threading.Event()

        def change(row: int):
            is_granted, state[row] = not state[row], None
            changes[row] += 1
            keys = {"tuple_keys": [tuple_key(f"user:ann viewer doc:{row}")]}
            grant = {"writes": keys | {"on_duplicate": "ignore"}}
            revoke = {"deletes": keys | {"on_missing": "ignore"}}

            def is_written():
                with suppress(Refused):
                    return store.post("write", grant if is_granted else revoke) is not None

            wait_for(is_written, "OpenFGA to accept a write")
            state[row] = is_granted

        def check_page() -> bool:
            """Compare a page with each row that had no change under way during the request."""
            begun, before = changes.copy(), state.copy()
            answer = server.get("/docs", ANN)
            outcomes[answer.status] += 1
            assert answer.status in (200, 503)
            if answer.status == 200:
                shown = {row["id"] for row in answer.page["data"]}
                steady = [r for r in before if before[r] is not None and changes[r] == begun[r]]
                assert [r for r in steady if r in shown and not before[r]] == [], "revoked rows"
                assert [r for r in steady if r not in shown and before[r]] == [], "granted rows"
            return answer.status == 200

        def keep_writing(writer: int):
            own = random.Random(SEED * 100 + writer)
            while not is_over.is_set():
                change(100 + writer * 10 + own.randrange(10))
                check_page()
                time.sleep(0.02)

        def run_faults():
            each_fault = [
                faults.cut_connections,
                lambda: faults.lock("changelog"),
                lambda: faults.lock("tuple"),
                faults.restart,
            ]
            for _ in range(ROUNDS):
                for fault in chance.sample(each_fault, len(each_fault)):
                    row = chance.randrange(100)
                    change(row)
                    wait_for(check_page, "a page")
                    time.sleep(chance.random() / 2)
                    change(row)
                    with fault():
                        for _ in range(3):
                            check_page()
                    wait_for(check_page, "recovery")

        # With no other reader, the first to ask about a revocation is the one who meets the fault.
        run_faults()
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(keep_writing, writer) for writer in range(WRITERS)]
            try:
                run_faults()
            finally:
                is_over.set()
            for writer in writers:
                writer.result()
        wait_for(check_page, "a last page")
        assert outcomes[503] >= 2 * ROUNDS and outcomes[200] >= 20 * ROUNDS
        assert server.output.count("the index holds") == 1, "no fault made it load again"
        print(f"{changes.total()} changes, {dict(outcomes)}")
