"""The bare server, and the search for the fastest hand-written SQL."""

import itertools
import subprocess

from bench.callers.walks import Client, Walker
from bench.load import Request
from bench.stage import PEERS, Stage
from support.databases import Database
from support.programs import ROOT
from support.servers import PASSWORD, USER


class Rival:
    def __init__(self, stage: Stage, database: Database):
        subprocess.run(["make", "-s", "build/bench/any_sql"], cwd=ROOT, check=True)
        source = ["postgres", database.url]
        if database.is_mysql:
            source = ["mysql", database.server.port, USER, PASSWORD, "callers"]
        elif not database.is_postgres:
            source = database.url.split(":", 1)
        url, _ = stage.peer(lambda port: [PEERS / "any_sql", port, *source])
        self.client = Client(url)
        stage.callback(self.client.close)
        self.numbers = itertools.cycle(range(16))

    def walker(self, sql: str, truth: list) -> Walker:
        """It lasts until 16 more are made."""
        path = f"/{next(self.numbers)}"
        answer = self.client.send(Request(path, body=sql))
        assert answer.is_ok, (answer.body, sql[:2000])

        def request(page: dict | None) -> Request:
            last = page["data"][-1] if page else {"updated_at": "2999-01-01 00:00:00", "id": 0}
            return Request.get(path, time=last["updated_at"], id=last["id"])

        return Walker(self.client, request, truth)

    def trial(self, candidates: dict[str, str], truth: list) -> dict[str, float]:
        """The milliseconds of each candidate that is not hopeless, the fastest first.

        All run under a time limit, which grows until one of them is well within it.
        """
        walkers = {name: self.walker(sql, truth) for name, sql in candidates.items()}
        times, limit = {}, 6
        while len(times) < len(walkers) and min(times.values(), default=limit) * 2 > limit:
            limit *= 5
            self.client.send(Request.get("/", ms=limit))
            for name in [name for name in walkers if name not in times]:
                if ms := best_time(walkers[name], limit):
                    times[name] = ms
        self.client.send(Request.get("/", ms=0))
        return dict(sorted(times.items(), key=lambda item: item[1]))


def best_time(walker: Walker, limit: int) -> float | None:
    """The slowest page, each at its best, since other work on the machine only adds time."""
    complete = []
    for _ in range(3):
        walk = walker.walk()
        if walker.faults:
            # MariaDB may give too few rows, and no error, when it reaches the limit.
            assert max(answer.ms for answer in walk) >= limit, (walker.faults, walk[-1].body)
            walker.faults.clear()
        else:
            complete.append([answer.ms for answer in walk])
            if min(complete[-1]) > 50:
                break
    return max(map(min, zip(*complete, strict=False)), default=None)
