"""Three replicas behind nginx, their Postgres, and OpenFGA with a Postgres of its own."""

import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from declared.setting import JWT
from soak import world
from support import servers
from support.databases import Database
from support.keysetd import BINARY, Keysetd
from support.nginx import Nginx
from support.openfga import OpenFGA
from support.programs import ROOT, free_port, require

CAP_MB = 512


class StockPostgres(servers.Postgres):
    """It writes to a disk and waits for it, so no crash loses a commit."""

    @staticmethod
    def make_folder() -> Path:
        return Path(tempfile.mkdtemp(prefix="keysetd-"))

    def _prepare(self):
        program, *options = super()._prepare()
        needed = ("-D", "--port", "--listen_addresses", "--unix_socket_directories")
        return [program, *(option for option in options if option.startswith(needed))]

    def url(self, user: str = servers.USER) -> str:
        return f"postgres://{user}:{servers.PASSWORD}@127.0.0.1:{self.port}/postgres"

    def open(self) -> Database:
        return Database("postgres", self.url(), self.connect(), self)


class Replica:
    """One address, with the process that now serves it and that process's memory over time."""

    def __init__(self, settings: dict):
        self.settings = settings | {"listen": f"127.0.0.1:{free_port()}"}
        self.earlier_output = ""
        self.start()

    def start(self) -> None:
        if b"__asan_init" in BINARY.read_bytes():
            # ASan reserves terabytes of addresses, so it has to enforce the cap itself.
            options = f"hard_rss_limit_mb={CAP_MB}:quarantine_size_mb=16"
            self.server = Keysetd(self.settings, {"ASAN_OPTIONS": options})
        else:
            command = (f"--as={CAP_MB << 20}", BINARY, "serve")
            self.server = Keysetd(self.settings, None, command, require("prlimit"))
        self.samples: list[tuple[float, float]] = []  # each a time, and the resident megabytes

    def stop(self) -> None:
        self.server.stop()

    def end_for_restart(self, is_killed: bool) -> None:
        assert self.server.process.poll() is None, self.server.output[-6000:]
        self.earlier_output += self.server.output
        self.server._cleanup.close() if is_killed else self.stop()

    def megabytes(self, field: str) -> float:
        assert self.server.process.poll() is None, self.server.output[-6000:]
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) / 1024

    def sample(self) -> None:
        self.samples.append((time.monotonic(), self.megabytes("VmRSS")))


def nginx_of_the_manual(addresses: list[str]) -> Nginx:
    manual = (ROOT / "docs/operations.md").read_text()
    upstream, locations = re.search(r"```nginx\n(upstream .*?\n}\n)(.*?)```", manual, re.S).groups()
    server = re.search(r"server 10\.0\.0\.1:8080(.*)\n", upstream)[1]
    members = "".join(f"server {address}{server}\n" for address in addresses)
    # nginx would hide a 503 from one replica, which the test must see.
    locations = locations.replace(" http_503", "")
    return Nginx(locations, re.sub(r"( *server .*\n)+", members, upstream))


class Cluster(ExitStack):
    """Only the main thread may start a server, which ends with the thread that starts it."""

    def start(self, facts: dict) -> None:
        self.postgres, self.datastore = self._start_postgres(), self._start_postgres()
        self._fill_tables(facts)

        database = self.datastore.open()
        self.callback(database.connection.close)
        # This undoes the longer timeout that the other tests give OpenFGA.
        self.openfga = self.enter_context(OpenFGA(database, options=["--request-timeout=3s"]))
        tuples = [fact for group in world.TUPLES for fact in group if facts[fact]]
        self.store = self.openfga.store(world.MODEL, tuples)

        self.replicas = []
        for source in ("api", "datastore", "api"):
            settings = {
                "database": self.postgres.url("server"),
                "auth": JWT,
                "openfga": self.store.through(source),
                "lists": world.declared_lists(),
            }
            self.replicas.append(Replica(settings))
            self.callback(self.replicas[-1].stop)
        addresses = [replica.settings["listen"] for replica in self.replicas]
        self.nginx = self.enter_context(nginx_of_the_manual(addresses))

    def _start_postgres(self) -> StockPostgres:
        server = StockPostgres()
        self.callback(server.stop)
        return server

    def _fill_tables(self, facts: dict) -> None:
        database = self.postgres.open()
        with database.connection:
            for table in world.LISTS:
                database.execute(world.TABLE.format(table))
                database.insert(table, (facts[table, id].stored() for id in world.IDS))
            database.execute(world.OTHER_TABLES)
            members = (fact for group in world.MEMBERSHIPS for fact in group if facts[fact])
            database.insert("member", ({"login": who, "folder": n} for who, n in members))
            database.execute("ANALYZE")
