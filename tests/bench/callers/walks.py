"""Walks over the first five pages, with one client, and checks each page."""

import json
import re
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from urllib.parse import urlsplit

from bench.load import Request

PAGES, PAGE_SIZE = 5, 20
SECONDS_FOR_EACH = 0.4
LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")
REQUEST_ID = re.compile(rb"(?i)\r\nx-request-id: *(\S+)")


@dataclass
class Answer:
    head: bytes
    body: bytes
    ms: float

    @property
    def is_ok(self) -> bool:
        return self.head.startswith(b"HTTP/1.1 200")

    @property
    def request_id(self) -> str:
        return REQUEST_ID.search(self.head)[1].decode()


class Client:
    """A plain socket, because http.client's own time would bring every ratio closer to 1."""

    def __init__(self, url: str):
        self.socket = socket.create_connection(("127.0.0.1", urlsplit(url).port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self.socket.close()

    def send(self, request: Request) -> Answer:
        message = request.on_the_wire().encode()
        started = time.perf_counter()
        self.socket.sendall(message)
        received = b""
        while chunk := self.socket.recv(65536):
            ms = (time.perf_counter() - started) * 1e3
            received += chunk
            head, blank_line, body = received.partition(b"\r\n\r\n")
            if blank_line and len(body) == int(LENGTH.search(head)[1]):
                return Answer(head, body, ms)
        raise ConnectionError("the server closed the connection")


@dataclass
class Walker:
    """One server's walks for one caller."""

    client: Client
    request: Callable[[dict | None], Request]  # for the page after the one that it is given
    truth: list  # the id and title of the first rows, with one more than five pages hold
    earlier: list[Request] = field(default_factory=list)
    walks: list[list[Answer]] = field(default_factory=list)
    faults: set[str] = field(default_factory=set)

    def walk(self) -> list[Answer]:
        for request in self.earlier:
            self.client.send(request)
        answers, page, seen = [], None, 0
        while len(answers) < PAGES and (not page or page["has_more"]):
            answers.append(answer := self.client.send(self.request(page)))
            if not answer.is_ok:
                self.faults.add(f"status {answer.head.split()[1].decode()}")
                break
            page = json.loads(answer.body)
            rows = [[row["id"], row["title"]] for row in page["data"]]
            is_cut_off = not page["has_more"] and seen + len(rows) < len(self.truth)
            if is_cut_off or rows != self.truth[seen : seen + len(rows)]:
                self.faults.add("wrong rows")
            elif len(rows) < PAGE_SIZE and (page["has_more"] or (seen and not rows)):
                self.faults.add("short pages" if rows else "empty pages")
            seen += len(rows)
        self.walks.append(answers)
        return answers

    def times(self) -> list[float]:
        """The median for each page, over the walks after the first if there are any."""
        walks = self.walks[1:] or self.walks
        pages = range(max(map(len, walks)))
        return [median(walk[n].ms for walk in walks if n < len(walk)) for n in pages]

    @property
    def ms(self) -> float:
        return max(self.times())

    @property
    def first_ms(self) -> float:
        return max(answer.ms for answer in self.walks[0])


def take_turns(walkers: list[Walker], walks: int) -> None:
    """A slow server walks less often, so that it does not hold up the run."""
    for turn in range(1 + walks):
        for walker in walkers:
            spent = sum(answer.ms for walk in walker.walks[1:] for answer in walk) / 1e3
            if turn == 0 or (spent < SECONDS_FOR_EACH and walker.first_ms < 2000):
                walker.walk()
