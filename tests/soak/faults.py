"""The faults, each of which says which lists it may keep from answering."""

import math
import signal
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from random import Random

from soak import world
from soak.clients import LOGINS, Client, Exchange
from soak.cluster import Cluster, Replica, StockPostgres
from support.programs import wait_for

ALL = tuple(world.LISTS)
OUTAGE_SECONDS = 2
# The first is longer than the default pool_wait, and the second than the default timeout.
SHORT_LOCK_SECONDS, LONG_LOCK_SECONDS = 3, 12
# More requests than all three pools have connections.
CROWD = 60

# Each pair is a change to a table, and its reverse. Neither changes any answer.
HARMLESS_CHANGES = [
    ("ALTER TABLE {0} ADD extra float DEFAULT random()", "ALTER TABLE {0} DROP extra"),
    ("ALTER TABLE {0} ALTER version TYPE bigint", "ALTER TABLE {0} ALTER version TYPE int"),
    ("ALTER TABLE {0} ALTER status TYPE varchar(9)", "ALTER TABLE {0} ALTER status TYPE text"),
    ("ALTER TABLE {0} ALTER rank DROP NOT NULL", "ALTER TABLE {0} ALTER rank SET NOT NULL"),
    ("DROP INDEX {0}_by_folder", "CREATE INDEX {0}_by_folder ON {0} (folder, rank, id)"),
]


@dataclass
class Fault:
    name: str
    stops: Collection[str]  # These lists may fail.
    cuts: Collection[str]  # The transfers of these may break, but they must not answer 5xx.
    began: float
    ended: float = math.inf

    def overlaps(self, asked: Exchange) -> bool:
        return asked.began <= self.ended and self.began <= asked.ended

    def excuses(self, asked: Exchange) -> bool:
        is_only_cut = not asked.is_refused and asked.list in self.cuts
        return self.overlaps(asked) and (asked.list in self.stops or is_only_cut)


class Faults:
    """Causes them one at a time. `pause` waits for some seconds."""

    def __init__(
        self, cluster: Cluster, random: Random, new_client: Callable[[], Client], pause: Callable
    ):
        self.cluster, self.random, self.new_client, self.pause = cluster, random, new_client, pause
        self.caused: list[Fault] = []

    def round(self, number: int, restarts_replicas: bool) -> list[Callable[[], None]]:
        """Every kind of fault, in a random order. Every fourth round has harder ones."""
        cluster, is_hard = self.cluster, number % 4 == 1
        faults = [
            partial(self.restart_postgres, "Postgres", cluster.postgres, ALL),
            partial(
                self.restart_postgres, "OpenFGA's Postgres", cluster.datastore, world.WITH_OPENFGA
            ),
            self.restart_openfga,
            partial(self.lock, LONG_LOCK_SECONDS if is_hard else SHORT_LOCK_SECONDS),
            self.alter,
            self.rename_column,
            self.disable_policies,
            partial(self.ask_for_large_pages, 100 if is_hard else 1),
            partial(self.reload, cluster.replicas[number % 3]),
        ]
        if restarts_replicas:
            faults.append(partial(self.restart_replicas, cluster.replicas[number % 3]))
        return self.random.sample(faults, len(faults))

    def restart_replicas(self, killed: Replica) -> None:
        for replica in self.cluster.replicas:
            is_killed = replica is killed
            name = "a replica is killed" if is_killed else "a replica stops"
            with self._fault(name, cuts=ALL if is_killed else ()):
                replica.end_for_restart(is_killed)
                time.sleep(1)
                replica.start()

    def reload(self, replica: Replica) -> None:
        def reloads() -> int:
            return replica.server.output.count('"message":"reloaded"')

        with self._fault("a replica reloads"):
            before = reloads()
            replica.server.process.send_signal(signal.SIGHUP)
            self.pause(1)
            wait_for(lambda: reloads() > before, "the reload")

    def restart_postgres(self, name: str, server: StockPostgres, stops: Collection[str]) -> None:
        with self._fault(f"{name} restarts", stops):
            # The first signal asks for a clean stop, and the second has the effect of a crash.
            server.process.send_signal(self.random.choice([signal.SIGINT, signal.SIGQUIT]))
            server.process.wait()
            self.pause(OUTAGE_SECONDS)
            server.start()

    def restart_openfga(self) -> None:
        with self._fault("OpenFGA restarts", world.WITH_OPENFGA):
            self.cluster.openfga.stop()
            self.pause(OUTAGE_SECONDS)
            self._assert_ready()
            self.cluster.openfga.start()

    def lock(self, seconds: float) -> None:
        table = self.random.choice([*ALL, "member"])
        stops = world.WITH_MEMBERSHIPS if table == "member" else [table]

        def ask(client: Client) -> None:
            next(client.walk(client.question(client.random.choice(stops))))

        with self._fault("a table is locked", stops), self.cluster.postgres.connect() as connection:
            connection.execute(f"BEGIN; LOCK TABLE {table}")
            with self._crowd(CROWD, ask):
                self.pause(seconds)
                try:
                    self._assert_ready()
                finally:
                    connection.execute("COMMIT")

    def alter(self) -> None:
        changes = dict(zip(ALL, self.random.sample(HARMLESS_CHANGES, len(ALL)), strict=True))
        with self._fault("tables are altered"):
            for step in (0, 1):
                for table, statements in changes.items():
                    self._execute(statements[step].format(table))
                self.pause(OUTAGE_SECONDS)

    def rename_column(self) -> None:
        table = self.random.choice(ALL)
        with self._fault("a column is missing", [table]):
            self._execute(f"ALTER TABLE {table} RENAME body TO renamed")
            self.pause(OUTAGE_SECONDS)
            self._execute(f"ALTER TABLE {table} RENAME renamed TO body")

    def disable_policies(self) -> None:
        with self._fault("row security is off", ["notes"]):
            self._execute("ALTER TABLE notes DISABLE ROW LEVEL SECURITY")
            self.pause(OUTAGE_SECONDS)
            self._execute("ALTER TABLE notes ENABLE ROW LEVEL SECURITY")

    def ask_for_large_pages(self, megabytes: int) -> None:
        with (
            self._fault("pages are large", ["large"]),
            self._crowd(12, lambda client: client.large_page(megabytes)),
        ):
            self.pause(1)

    def await_answers(self, lists: Collection[str]) -> None:
        def answers(replica: Replica, name: str) -> bool:
            status = replica.server.get(f"/{name}", LOGINS["ann"]).status
            return status == 200 or time.sleep(0.1)

        for replica in self.cluster.replicas:
            for name in world.LISTS.keys() & lists:
                wait_for(partial(answers, replica, name), f"/{name} to answer again", 30)

    def _assert_ready(self) -> None:
        """A load balancer would otherwise stop the lists that the fault does not touch."""
        for replica in self.cluster.replicas:
            answer = replica.server.get("/readyz")
            assert answer.status == 200, f"{self.caused[-1].name}, and /readyz gives {answer.body}"

    @contextmanager
    def _fault(self, name: str, stops=(), cuts=()) -> Iterator[None]:
        """It ends as soon as every replica has answered for each list that it stops."""
        self.caused.append(Fault(name, stops, cuts, time.monotonic()))
        yield
        self.await_answers(stops)
        self.caused[-1].ended = time.monotonic()

    @contextmanager
    def _crowd(self, size: int, ask: Callable[[Client], None]) -> Iterator[None]:
        with ThreadPoolExecutor(size) as pool:
            requests = [pool.submit(ask, self.new_client()) for _ in range(size)]
            yield
        for request in requests:
            request.result()

    def _execute(self, sql: str) -> None:
        with self.cluster.postgres.connect() as connection:
            connection.execute(sql)
