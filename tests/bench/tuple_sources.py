"""Following a real OpenFGA: the start, steady writes, and an import."""

import itertools
import json
import random
import re
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from bench import bisheng_lists
from bench.load import EFFORT, Contender, Request, rss_megabytes
from bench.stage import AS_SHIPPED, Stage
from bisheng.site import CONFIG, KNOWLEDGE, Site
from dropin.frontend import Backend, Names, frontend
from dropin.live import following
from permission.driver import DOCUMENTS
from permission.installation import ANN, configuration
from support import servers
from support.databases import Database
from support.keysetd import Keysetd
from support.openfga import OpenFGA, Store
from support.programs import wait_for

TUNING = re.compile(r"--(fsync|full_page|synchronous|max_wal|shared_preload|innodb|skip-log-bin)")
OVERLAP_SECONDS = 5
NUMBERS = itertools.count()


class Stock:
    """A server as it is shipped: on disk, with durable commits and the default cache."""

    @staticmethod
    def make_folder() -> Path:
        return Path(tempfile.mkdtemp(prefix="keysetd-"))

    def _prepare(self):
        return [word for word in super()._prepare() if not TUNING.match(str(word))]


class Postgres(Stock, servers.Postgres):
    pass


class MySQL(Stock, servers.MySQL):
    pass


def stock_databases(stage: Stage, kind: str, *names: str) -> list[Database]:
    server = {"postgres": Postgres, "mysql": MySQL}[kind]()
    stage.callback(server.stop)
    made = []
    for name in names:
        with closing(server.connect()) as admin:
            Database(kind, "", admin).execute(f"CREATE DATABASE {name}")
        url = f"{kind}://{servers.USER}:{servers.PASSWORD}@127.0.0.1:{server.port}/{name}"
        made.append(Database(kind, url, stage.enter_context(server.connect(name)), server))
    return made


def documents(stage: Stage, store: Store, source: str) -> dict:
    """The list is on SQLite, whose pages are the cheapest, so that a catch-up weighs the most."""
    settings = configuration(stage.database("sqlite"), range(1000), store.through(source))
    settings["lists"][0]["page_size"] = 20
    return settings


@contextmanager
def writing(store: Store, fact: str, per_call: int, per_second: int, threads: int = 8):
    """Write new tuples at a steady rate. The list that is yielded gains an entry for each."""
    written, is_over, began = [], threading.Event(), time.monotonic()
    turns = itertools.count()

    def keep_writing():
        while not is_over.wait(began + next(turns) * per_call / per_second - time.monotonic()):
            facts = [fact.format(next(NUMBERS)) for _ in range(per_call)]
            store.write(*facts)
            written.extend(facts)

    with ThreadPoolExecutor(threads) as pool:
        writers = [pool.submit(keep_writing) for _ in range(threads)]
        try:
            yield written
        finally:
            is_over.set()
        for writer in writers:
            writer.result()


def compare_under_writes(title: str, server: Keysetd, request: Request, stores, fact: str):
    """Writes to another store take the same share of the machine, but are not followed."""
    reader = Contender(title, server.url, server.process.pid, [request], connections=1)
    time.sleep(OVERLAP_SECONDS)
    reader.run(1)
    idle = reader.run(EFFORT.seconds)
    cells = [f"{1000 / idle['rate']:.2f}"]
    for store in stores:
        with writing(store, fact, per_call=5, per_second=500) as written:
            time.sleep(OVERLAP_SECONDS + 1)
            before = len(written)
            run = reader.run(EFFORT.seconds)
            rate = (len(written) - before) / run["seconds"]
        assert run["errors"] == 0
        ratio = idle["rate"] / run["rate"]
        cells.append(f"{1000 / run['rate']:.2f} ({ratio:.2f}x at {rate:.0f} a second)")
    print(f"- {title}: ms a page when idle, with writes elsewhere, with writes: {', '.join(cells)}")


def bisheng_start(stage: Stage):
    """BiSheng's data and OpenFGA in one stock MySQL: the start behind nginx, and steady writes."""
    world = bisheng_lists.installation()
    database, datastore = stock_databases(stage, "mysql", "bisheng", "openfga")
    site = Site(world, database, Path(stage.enter_context(tempfile.TemporaryDirectory())))
    site.load()
    database.analyze(*world.rows)
    model = json.loads(world.model_file.read_text())
    openfga = stage.enter_context(OpenFGA(datastore))
    store = openfga.store(model)
    facts = [" ".join(fact) for fact in world.tuples]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda half: store.write(*half), (facts[::2], facts[1::2])))
    site.environment |= following(store) | {"KEYSETD_OPENFGA_DATASTORE": datastore.url}
    backend, names = stage.enter_context(Backend(lambda *_: "")), stage.enter_context(Names())
    print(f"\n## BiSheng with {len(facts):,} tuples, on MySQL\n")

    for _ in range(EFFORT.rounds):
        began, statuses = time.monotonic(), Counter()
        with Keysetd(CONFIG, AS_SHIPPED | site.environment) as site.server:
            client = site.client(bisheng_lists.HALF[0])
            with frontend(backend, names, site.server.port) as nginx:
                while True:
                    answer = nginx.get(client.route(KNOWLEDGE), client.headers)
                    statuses[answer.status] += 1
                    if "Server-Timing" in answer.headers and answer.status == 200:
                        break
                    time.sleep(0.02)
            served = time.monotonic() - began
            assert len(answer.page["data"]) == 10
            wait_for(lambda: site.server.get("/readyz").status == 200, "readiness", 600)
            ready = time.monotonic() - began
        print(f"- served after {served:.1f} s, ready after {ready:.1f} s; {dict(statuses)}")

    site.server = stage.keysetd(CONFIG, site.environment)
    request = Request.get(client.route(KNOWLEDGE), client.headers, page_size=20)
    stores = openfga.store(model), store
    compare_under_writes(
        "knowledge", site.server, request, stores, "user:1 owner knowledge_file:n{}"
    )


def million(stage: Stage):
    """The time from the start until /readyz, with `datastore` and a tuple for each row."""
    print(f"\n## Loading {stage.rows:,} tuples from OpenFGA's database\n")
    for kind in ("postgres", "mysql"):
        with Stage(stage.rows) as own:
            store = own.enter_context(OpenFGA(*stock_databases(own, kind, "openfga"))).store(
                DOCUMENTS
            )
            chance = random.Random(1)
            ids = sorted(f"{chance.getrandbits(128):032x}" for _ in range(stage.rows))
            store.insert(f"user:u{chance.randrange(10_000)} viewer doc:{id}" for id in ids)
            settings, times = documents(own, store, "datastore"), []
            for _ in range(EFFORT.rounds):
                began = time.monotonic()
                with own.keysetd(settings) as server:
                    times.append(time.monotonic() - began)
                    assert f"the index holds {stage.rows} tuples" in server.output
                    memory = rss_megabytes(server.process.pid)
            spread = f"{median(times):.1f} s ({min(times):.1f} to {max(times):.1f})"
            print(f"- {kind}: {spread}, {memory:.0f} MB", flush=True)


def writes(stage: Stage):
    """One client's pages while OpenFGA takes steady writes, and during an import."""
    print("\n## Pages while tuples are written\n")
    for kind in ("postgres", "mysql"):
        openfga = stage.enter_context(OpenFGA(*stock_databases(stage, kind, "openfga")))
        for source in ("datastore", "api"):
            store = openfga.store(
                DOCUMENTS, (f"user:ann viewer doc:{n}" for n in range(0, 1000, 2))
            )
            title, fact = f"{source} on {kind}", "user:bob viewer doc:n{}"
            with stage.keysetd(documents(stage, store, source)) as server:
                stores = openfga.store(DOCUMENTS), store
                compare_under_writes(title, server, Request.get("/docs", ANN), stores, fact)
                statuses, slowest, began = Counter(), 0, time.monotonic()
                with writing(store, fact, per_call=100, per_second=10**9, threads=4) as written:
                    while len(written) < 100_000:
                        asked = time.monotonic()
                        statuses[server.get("/docs", ANN).status] += 1
                        slowest = max(slowest, time.monotonic() - asked)
                print(
                    f"- {title}: an import of 100,000 took {time.monotonic() - began:.0f} s; "
                    f"statuses {dict(statuses)}, slowest page {slowest:.2f} s",
                    flush=True,
                )
