"""Every answer is right or a 5xx, while data changes and one fault follows another."""

import itertools
import os
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from random import Random

import pytest

from soak import world
from soak.clients import Client, Exchange
from soak.cluster import CAP_MB, Cluster, Replica
from soak.faults import Fault, Faults
from soak.history import History
from soak.writers import Writer, first_values

SEED = int(os.environ.get("KEYSETD_TEST_SEED", 1))
SECONDS = float(os.environ.get("KEYSETD_TEST_MINUTES", 1)) * 60
# The mean pauses of each list's client and of each writer. A short run shares its machine.
READ_PAUSE, WRITE_PAUSE = (0.1, 0.2) if SECONDS > 60 else (0.3, 0.5)
# A process that is younger than this is still filling its pool and its caches.
SHORTEST_LIFE = 300


class Soak:
    def __init__(self, cluster: Cluster):
        self.cluster, self.random = cluster, Random(SEED)
        facts = first_values(self.random)
        cluster.start(facts)
        self.history = History(facts)
        self.exchanges: list[Exchange] = []
        self.changes: list[str] = []
        self.faults = Faults(cluster, self.new_random(), self.new_client, self.pause)
        self._is_over = threading.Event()
        self._workers = []

    def new_random(self) -> Random:
        return Random(self.random.random())

    def new_client(self) -> Client:
        return Client(self.cluster.nginx.port, self.history, self.exchanges, self.new_random())

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds * 2)):
            time.sleep(0.5)
            for replica in self.cluster.replicas:
                replica.sample()
        for worker in self._workers:
            if worker.done():
                worker.result()

    def run(self) -> None:
        """Replicas restart only in the first third, or a restart would hide a leak."""
        self.faults.await_answers(world.LISTS)
        self.began = time.monotonic()
        with self._traffic():
            for number in itertools.count():
                for cause in self.faults.round(number, self.elapsed() < SECONDS / 3):
                    self.pause(2)
                    cause()
                    is_wrong = any(asked.mistake for asked in self.exchanges)
                    if is_wrong or (number > 0 and self.elapsed() > SECONDS):
                        return
                if self.elapsed() > SECONDS - 15:
                    return self.pause(max(2, SECONDS - self.elapsed()))

    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @contextmanager
    def _traffic(self) -> Iterator[None]:
        changes = [(partial(Writer.change_row, table=name), [name]) for name in world.LISTS]
        changes += [(Writer.change_membership, world.WITH_MEMBERSHIPS)]
        changes += [(Writer.change_tuple, world.WITH_OPENFGA)]
        jobs = [partial(self._read, name) for name in world.LISTS]
        jobs += [partial(self._write, *each) for each in changes]
        with ThreadPoolExecutor(len(jobs)) as pool:
            self._workers = [pool.submit(job, self.new_client()) for job in jobs]
            try:
                yield
            finally:
                self._is_over.set()
        self.pause(0)

    def _read(self, name: str, client: Client) -> None:
        for _ in client.browse(name):
            if self._is_over.wait(client.random.uniform(0, 2 * READ_PAUSE)):
                return

    def _write(self, change: Callable[[Writer], str], lists: list[str], client: Client) -> None:
        """A count shows almost any change, so one often follows at once."""
        random, counted_share = client.random, 0.1 if len(lists) == 1 else 0.5
        with closing(Writer(self.cluster, self.history, random)) as writer:
            while not self._is_over.wait(random.uniform(0, 2 * WRITE_PAUSE)):
                user = change(writer)
                self.changes.append(user)
                if random.random() < counted_share:
                    client.count(client.question(random.choice(lists), user))

    def describe(self, asked: Exchange) -> str:
        faults = [fault.name for fault in self.faults.caused if fault.overlaps(asked)]
        earlier = [fault for fault in self.faults.caused if fault.ended < asked.began][-1:]
        faults += [f"{asked.began - each.ended:.1f} s after {each.name}" for each in earlier]
        log = "".join(each.earlier_output + each.server.output for each in self.cluster.replicas)
        lines = [line for line in log.splitlines() if asked.id and asked.id in line]
        return f"at {asked.began - self.began:.1f} s, {faults}: {asked}\n{''.join(lines)}"


def memory_of(replica: Replica) -> tuple[float, float]:
    """The median megabytes in the second quarter of its life, and in the last."""
    sizes = [size for _, size in replica.samples]
    quarter = len(sizes) // 4
    return statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:])


def life_of(replica: Replica) -> float:
    return replica.samples[-1][0] - replica.samples[0][0]


def outcomes(faults: list[Fault], exchanges: list[Exchange]) -> Counter:
    """How the requests ended that overlapped these faults."""
    return Counter(
        "failed" if asked.has_failed else "touched" if asked.list in fault.stops else "untouched"
        for fault in faults
        for asked in exchanges
        if fault.overlaps(asked)
    )


def report(soak: Soak) -> None:
    right = Counter(asked.route for asked in soak.exchanges if not asked.has_failed)
    refused = sum(asked.is_refused for asked in soak.exchanges)
    cut = len(soak.exchanges) - right.total() - refused
    print(f"\nSeed {SEED}: {len(soak.changes)} changes in {soak.elapsed():.0f} s")
    print(f"{right.total()} answers checked {dict(right)}, {refused} refused, {cut} cut short")
    for name in sorted({fault.name for fault in soak.faults.caused}):
        faults = [fault for fault in soak.faults.caused if fault.name == name]
        counts = outcomes(faults, soak.exchanges)
        print(
            f"{len(faults):3} x {name:28} {counts['failed']:5} requests failed, "
            f"{counts['untouched']:5} were answered by untouched lists"
        )
    for replica in soak.cluster.replicas:
        if life_of(replica) >= SHORTEST_LIFE:
            early, late = memory_of(replica)
            print(
                f"A replica of {life_of(replica):.0f} s held {early:.1f} MB early, "
                f"{late:.1f} MB late and {replica.megabytes('VmHWM'):.0f} MB at most"
            )


@pytest.mark.xdist_group("soak")
def test_answers_are_right_and_each_fault_stays_one_fault():
    with Cluster() as cluster:
        soak = Soak(cluster)
        soak.run()
        report(soak)
        faults, exchanges = soak.faults.caused, soak.exchanges

        wrong = [soak.describe(asked) for asked in exchanges if asked.mistake]
        assert not wrong, f"{len(wrong)} wrong answers:\n" + "\n".join(wrong[:10])

        failed = [asked for asked in exchanges if asked.has_failed]
        spread = [asked for asked in failed if not any(fault.excuses(asked) for fault in faults)]
        assert not spread, f"{len(spread)} failures that no fault explains:\n" + "\n".join(
            map(soak.describe, spread[:10])
        )

        answered = {(asked.list, asked.route) for asked in exchanges if not asked.has_failed}
        assert answered >= {*itertools.product(world.LISTS, ["page", "count", "export", "item"])}
        assert ("large", "large") in answered and failed

        for replica in cluster.replicas:
            assert replica.megabytes("VmHWM") < CAP_MB
            if life_of(replica) >= SHORTEST_LIFE:
                early, late = memory_of(replica)
                assert late < early * 1.1, "the memory grows"
