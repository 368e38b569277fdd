"""Asks nginx for pages, counts, exports and single rows, and checks each answer."""

import csv
import http.client
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from random import Random
from urllib.parse import urlencode

from declared.setting import login
from soak import world
from soak.history import History
from soak.truth import Question, Truth

LOGINS = {user: login(user) for user in world.USERS}
# After this many seconds a page may be short, and a count inexact.
HALF_OF_TIMEOUT = 5


@dataclass
class Exchange:
    list: str
    route: str
    request: str
    began: float
    ended: float = 0
    id: str | None = None
    status: int | None = None
    is_cut: bool = False  # The client saw that the response did not arrive whole.
    is_inexact: bool = False  # A count said that it had stopped early.
    mistake: str | None = None

    @property
    def is_refused(self) -> bool:
        return self.is_inexact or (self.status or 0) >= 500

    @property
    def has_failed(self) -> bool:
        return self.is_cut or self.is_refused

    @property
    def is_whole(self) -> bool:
        return self.status == 200 and not self.is_cut


class Client:
    """It belongs to one thread, and adds each of its requests to `exchanges`."""

    def __init__(self, port: int, history: History, exchanges: list, random: Random):
        self.port, self.history, self.exchanges, self.random = port, history, exchanges, random

    def question(self, name: str, user: str | None = None) -> Question:
        choose = self.random.choice
        statuses = self.random.sample(world.STATUSES, choose([1, 2, 3, 3, 3]))
        return Question(name, user or choose(list(LOGINS)), choose(list(world.ORDERS)), statuses)

    def browse(self, name: str) -> Iterator[None]:
        """Goes on for ever, with one request for each step."""
        while True:
            question = self.question(name)
            yield from self.walk(question)
            yield self.random.choice([self.count, self.export, self.item])(question)

    def walk(self, question: Question) -> Iterator[None]:
        """It repeats a request that fails, so cursors cross every fault."""
        cursor = after = previous_began = None
        for _ in range(self.random.choice([1, 3, 12])):
            size = self.random.choice([1, 20, 20, 100, 100, 500])
            page = None
            with self._ask(question, "page", "", cursor=cursor, page_size=size) as (asked, body):
                if asked.is_whole:
                    page, truth = json.loads(body), self._truth(question, asked)
                    since = cursor and Truth(self.history, question, previous_began, asked.ended)
                    truth.check_rows(page["data"], not page["has_more"], after, since)
                    assert len(page["data"]) <= size, "the page is too long"
                    if page["data"]:
                        after = page["data"][-1]["id"]
                    if page["data"] or not cursor:
                        previous_began = asked.began
                    if page["has_more"] and asked.ended - asked.began < HALF_OF_TIMEOUT:
                        assert len(page["data"]) == size, "the page is short"
                        truth.check_more_follow(after)
                    cursor = page["next_cursor"]
            yield
            if asked.mistake or (page and not page["has_more"]):
                return

    def count(self, question: Question) -> None:
        by = self.random.choice([None, "status"])
        with self._ask(question, "count", ":count", by=by) as (asked, body):
            if asked.is_whole:
                answer = json.loads(body)
                asked.is_inexact = not answer["exact"]
                self._truth(question, asked).check_count(answer)

    def export(self, question: Question) -> None:
        """The rows that arrive before a transfer breaks must be right too."""
        format = self.random.choice(["ndjson", "csv"])
        with self._ask(question, "export", ":export", format=format) as (asked, body):
            if asked.status == 200:
                *lines, rest = body.decode("utf-8-sig").split("\n")
                assert asked.is_cut or not rest, "the last line is not whole"
                rows = list(map(json.loads, lines)) if format == "ndjson" else _csv_rows(lines)
                self._truth(question, asked).check_rows(rows, not asked.is_cut)

    def item(self, question: Question) -> None:
        question, id = Question(question.list, question.user), self.random.choice(world.IDS)
        with self._ask(question, "item", f"/{id}") as (asked, body):
            if asked.status == 404:
                self._truth(question, asked).check_absent([id])
            elif asked.is_whole:
                assert json.loads(body)["id"] == id, "it is another row"
                self._truth(question, asked).check_row(json.loads(body))

    def large_page(self, megabytes: int) -> None:
        size, fillers = megabytes * 1_000_000 // world.LARGE_ROWS, []

        def without_filler(part: bytes) -> bytes:
            rest = part.translate(None, b"~")
            fillers.append(len(part) - len(rest))
            return rest

        question = Question("large", self.random.choice(list(LOGINS)))
        asking = self._ask(
            question, "large", f"/{size}", without_filler, page_size=world.LARGE_ROWS
        )
        with asking as (asked, body):
            if asked.is_whole:
                rows = [{"id": id + 1, "filler": ""} for id in range(world.LARGE_ROWS)]
                assert json.loads(body)["data"] == rows, "the rows are wrong"
                assert sum(fillers) == size * world.LARGE_ROWS, "the values are not whole"

    def _truth(self, question: Question, asked: Exchange) -> Truth:
        return Truth(self.history, question, asked.began, asked.ended)

    @contextmanager
    def _ask(self, question: Question, route: str, suffix: str, keep: Callable = bytes, **query):
        """Gives the exchange and the body. An exception in the block marks the answer as wrong."""
        method, target, content = "GET", f"/{question.list}{suffix}", None
        headers = LOGINS[question.user]
        takes_filters = route in ("page", "count", "export")
        if takes_filters:
            is_filtered = len(question.statuses) < len(world.STATUSES)
            query |= {"sort": question.sort, "status": question.statuses if is_filtered else None}
        query = {name: value for name, value in query.items() if value is not None}
        if takes_filters and self.random.random() < 0.2:
            method, content = "POST", json.dumps(query)
            headers = headers | {"Content-Type": "application/json"}
        elif query:
            target += "?" + urlencode(query, doseq=True)

        request = f"{question.user}: {method} {target} {content or ''}"
        asked = Exchange(question.list, route, request, time.monotonic())
        body = self._transfer(asked, keep, method, target, content, headers)
        if not (asked.has_failed or asked.status == 200 or (asked.status, route) == (404, "item")):
            asked.mistake = f"the status is {asked.status}: {body[:300]}"
        try:
            yield asked, body
        except (AssertionError, ValueError, KeyError) as error:
            asked.mistake = repr(error)
        self.exchanges.append(asked)

    def _transfer(self, asked: Exchange, keep: Callable, *request) -> bytes:
        parts = []
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)) as connection:
            try:
                connection.request(*request)
                response = connection.getresponse()
                asked.status, asked.id = response.status, response.headers["X-Request-ID"]
                while part := response.read1(1 << 20):
                    parts.append(keep(part))
                asked.is_cut = bool(response.length)
            except (ConnectionError, http.client.HTTPException):
                asked.is_cut = True
        asked.ended = time.monotonic()
        return b"".join(parts)


def _csv_rows(lines: list[str]) -> list[dict]:
    rows = csv.DictReader(lines)
    return [row | {"id": int(row["id"]), "version": int(row["version"])} for row in rows]
