"""Runs wrk against contenders in turn, and measures what their pages cost."""

import json
import os
import random
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

SCRIPT = Path(__file__).with_name("rotate.lua")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Effort:
    seconds: int = 3
    rounds: int = 3
    kinds: tuple = ("postgres", "mariadb", "mysql", "sqlite")


EFFORT = Effort()


@dataclass
class Request:
    target: str
    headers: dict = field(default_factory=dict)
    body: str | None = None

    @classmethod
    def get(cls, path: str, headers: dict | None = None, /, **query) -> "Request":
        text = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
        return cls(f"{path}?{text}", headers or {})

    def on_the_wire(self) -> str:
        sized = {"Content-Length": len(self.body)} if self.body else {}
        fields = {"Host": "127.0.0.1"} | self.headers | sized
        lines = [f"{'POST' if self.body else 'GET'} {self.target} HTTP/1.1"]
        lines += [f"{name}: {value}" for name, value in fields.items()]
        return "\r\n".join([*lines, "", self.body or ""])

    def send(self, url: str):
        body = self.body and self.body.encode()
        with OPENER.open(urllib.request.Request(url + self.target, body, self.headers)) as answer:
            return json.load(answer)


def family(pid: int) -> list[int]:
    """A process and all that it has started."""
    found = [pid]
    for parent in found:
        for listing in Path(f"/proc/{parent}/task").glob("*/children"):
            found += map(int, read(listing).split())
    return found


def read(path: Path | str) -> str:
    """Nothing, for a process or thread that has just ended."""
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def cpu_seconds(pids: list[int]) -> float:
    stats = (read(f"/proc/{each}/stat") for pid in pids for each in family(pid))
    ticks = (int(n) for stat in stats for n in stat.rpartition(")")[2].split()[11:15])
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def rss_megabytes(pid: int) -> float:
    pages = (int(n) for each in family(pid) for n in read(f"/proc/{each}/statm").split()[1:2])
    return sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


@dataclass
class Contender:
    name: str
    url: str
    pid: int
    requests: list[Request]
    backends: list[int] = field(default_factory=list)  # the database's and OpenFGA's processes
    connections: int = 16
    runs: list[dict] = field(default_factory=list)

    def run(self, seconds: int) -> dict:
        order = random.Random(1).sample(self.requests, len(self.requests))
        with tempfile.NamedTemporaryFile("w", newline="") as file:
            file.write("".join(request.on_the_wire() + "\0" for request in order))
            file.flush()
            before = cpu_seconds([self.pid]), cpu_seconds(self.backends)
            options = ["-t1", f"-c{self.connections}", f"-d{seconds}s", "--timeout=30s"]
            output = subprocess.check_output(["wrk", *options, "-s", SCRIPT, self.url, file.name])
        log = Path(f"/proc/{self.pid}/fd/2")
        if not log.samefile("/proc/self/fd/2"):  # keysetd's own, which would fill the disk
            os.truncate(log, 0)
        run = json.loads(output.splitlines()[-1])
        pages = max(run["pages"], 1)
        return run | {
            "rate": run["pages"] / run["seconds"],
            "server": (cpu_seconds([self.pid]) - before[0]) / pages * 1e6,
            "backend": (cpu_seconds(self.backends) - before[1]) / pages * 1e6,
            "rss": rss_megabytes(self.pid),
        }

    def typical(self, figure: str) -> float:
        return median(run[figure] for run in self.runs)


def race(title: str, contenders: list[Contender]) -> None:
    """Warm each up, run them in turn for some rounds, and print a table."""
    for contender in contenders:
        contender.run(1)
    for _ in range(EFFORT.rounds):
        for contender in contenders:
            contender.runs.append(contender.run(EFFORT.seconds))

    print(f"\n## {title}\n")
    print("| | pages/s | server µs | backend µs | p50 ms | p99 ms | RSS MB | errors |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for c in contenders:
        rate, server, backend, p50, p99, rss = map(
            c.typical, ("rate", "server", "backend", "p50", "p99", "rss")
        )
        errors = sum(run["errors"] for run in c.runs)
        print(
            f"| {c.name} | {rate:,.0f} | {server:,.0f} | {backend:,.0f} | {p50:.2f} | {p99:.2f} "
            f"| {rss:,.0f} | {errors} |"
        )
    print(flush=True)


def compare(a: Contender, b: Contender, target: str = "", figure: str = "rate") -> None:
    """Print a's figure over b's: the median of the rounds, and their range."""
    ratios = [x[figure] / y[figure] for x, y in zip(a.runs, b.runs, strict=True)]
    what = "" if figure == "rate" else f" ({figure})"
    spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(
        f"- {a.name} / {b.name}{what}: {spread}" + f"; target {target}" * bool(target), flush=True
    )
