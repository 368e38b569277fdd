"""One schema's trial: start keysetd on random lists, walk them, and compare with the database."""

import itertools
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from random import Random
from urllib.parse import quote, urlencode

from declared.setting import configuration, login, permission_files
from differential.changes import make_change
from differential.expressions import Expression
from differential.lists import OBJECTS, List, can_name_objects, draw_list
from differential.oracle import REJECTIONS, Oracle, agrees, object_id, prepare_session
from differential.requests import CALLERS, Argument, Request, draw_request
from differential.schema import SPARE_ROWS, Column, Schema, identity
from support.keysetd import Keysetd, Response

CHANGES_PER_WALK = 0.01
CHANGES_PER_PAGE = 0.01


class Mismatch(Exception):
    pass


@dataclass
class Results:
    counts: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    changes: Counter = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


def _same(printed, stored) -> bool:
    """Compares rows, and the lists of rows that pages and details are."""
    return len(printed) == len(stored) and all(
        ours.keys() == theirs.keys()
        and all((_same if name == "more" else agrees)(ours[name], theirs[name]) for name in ours)
        for ours, theirs in zip(printed, stored, strict=True)
    )


def _json(response: Response):
    return json.loads(response.body, parse_float=Decimal)


class Trial:
    def __init__(self, database, name: str, folder: Path, results: Results):
        self.name, self.folder, self.results = name, folder, results
        self.counts, self.random = results.counts, Random(name)
        prepare_session(database)
        self.schema = Schema(database, self.random)
        self.grants = self._draw_grants()
        self.oracle = Oracle(self.schema, self.grants)
        tuples = [f"user:{u} viewer row:{id_}" for u, ids in self.grants.items() for id_ in ids]
        openfga = permission_files(folder, ["row"], tuples)
        self.settings = configuration(database, {}, openfga=openfga, log_requests=False)
        self.whole = List(
            "whole", fields={c.name: (Expression(c), "t") for c in self.schema.columns}
        )
        self.printed_rows = None

    def run(self, list_count: int, requests_per_list: int):
        lists = [self._draw_valid_list(f"list{number}") for number in range(list_count)]
        self.counts.update(schemas=1, lists=list_count)
        self._index(lists)
        with self._start(lists) as self.server:
            # Each list is visited twice, so that some plans are older than several changes.
            for list_ in lists * 2:
                for _ in range(requests_per_list // 2):
                    if list_ in lists and not self._try(list_):
                        lists.remove(list_)

    def _draw_grants(self) -> dict[str, set[str]]:
        rows = [identity(n) for n in range(self.schema.rows + SPARE_ROWS)]
        ids = {form.format(**row) for row in rows for form in OBJECTS}
        for column in filter(can_name_objects, self.schema.columns):
            values = self.schema.database.query(f"SELECT {column.name} FROM a")
            ids |= {object_id("{id}", value) for value in values}
        ids = sorted(ids - {None} | {"Łódź", "AB", "010", "-0", "1.0", "9" * 20})
        # A caller who saw most of a large table would make its walks slow.
        scale = 1 if self.schema.rows < 100 else 0.15
        return {
            caller: {id_ for id_ in ids if self.random.random() < share * scale}
            for caller, share in CALLERS.items()
        }

    def _draw_valid_list(self, name: str) -> List:
        """keysetd is only given SQL that the database takes when the values are literals."""
        while True:
            list_ = draw_list(self.schema, name)
            arguments = [
                Argument(condition, condition.comparison.expression.type.texts()[:1])
                for condition in list_.conditions
            ]
            with suppress(*REJECTIONS):
                self.oracle.rows(Request(list_, "first", "a"))
                self.oracle.rows(Request(list_, "second", "a"))
                self.oracle.rows(Request(list_, "first", "a", arguments, "a"))
                return list_

    def _index(self, lists: list[List]):
        """An index changes the plan, and on some databases the SQL."""
        for list_ in self.random.sample(lists, len(lists) // 2):
            terms = list_.sorts["first"]
            parts = [
                f"{sql if term.expression.is_column else f'({sql})'} {term.direction}"
                for term in terms
                for sql in [term.sql.replace("t.", "")]
            ]
            parts += [f"{name} {terms[-1].direction}" for name in list_.key]
            with suppress(*REJECTIONS):
                self.schema.create_index(", ".join(parts))

    def _serve(self, lists: list[List]) -> Keysetd | tuple[List, str]:
        """A server, or the list that it refuses and the reason. Each list has one line."""
        settings = {"listen": "127.0.0.1:0"} | self.settings
        lines = [f"{name}: {json.dumps(v)}" for name, v in settings.items() if name != "lists"]
        lines.append("lists:")
        first = len(lines) + 1
        lines += [f"- {json.dumps(list_.settings(), ensure_ascii=False)}" for list_ in lists]
        path = self.folder / "keysetd.yaml"
        path.write_text("\n".join(lines), encoding="utf-8")
        try:
            return Keysetd(path)
        except AssertionError as failure:
            refusal = re.search(r"keysetd\.yaml:(\d+): (.*)", str(failure))
            if not refusal or "Sanitizer" in str(failure):
                raise
            return lists[int(refusal[1]) - first], refusal[2]

    def _start(self, lists: list[List]) -> Keysetd:
        """Removes the lists that keysetd refuses."""
        while isinstance(outcome := self._serve([self.whole, *lists]), tuple):
            assert outcome[0] is not self.whole, outcome[1]
            lists.remove(outcome[0])
            self._count_refusal(*outcome)
        return outcome

    def _count_refusal(self, list_: List, reason: str):
        cause = re.sub(r'^in ".*": |\b[a-z]\.\w+|:?(claims\.)?p\d|\d+', "_", reason)
        self.results.refusals[cause[:160]] += 1

    def _is_now_refused(self, list_: List) -> bool:
        """DDL can turn a list into one that keysetd would not start with."""
        outcome = self._serve([list_])
        if isinstance(outcome, tuple):
            self._count_refusal(list_, f"after DDL: {outcome[1]}")
            return True
        outcome.stop()
        return False

    def _printed(self, column: Column) -> list[tuple[int, str]]:
        if self.printed_rows is None:
            response = self.server.get("/whole", login("a"), page_size=25)
            if response.status != 200:
                raise Mismatch(f"/whole gave {response.body}")
            self.printed_rows = json.loads(response.body, parse_float=str)["data"]
        # The JSON of a value that is not of its column's type does not say which type it has.
        if column.type.family == "untyped":
            return []
        is_json = column.type.family in ("json", "document")
        values = [(row["n"], row[column.name]) for row in self.printed_rows]
        texts = [
            (n, value if isinstance(value, str) and not is_json else json.dumps(value))
            for n, value in values
            if value is not None and (column.type.family != "integer" or isinstance(value, int))
        ]
        # A URL cannot carry NUL, and U+FFFD stands for bytes that are lost.
        return [(n, text) for n, text in texts if not re.search("[\0\ufffd]", text)]

    def _change(self, list_: List):
        used = [term.expression.column for terms in list_.sorts.values() for term in terms]
        used += [condition.comparison.expression.column for condition in list_.conditions]
        self.printed_rows = None
        name, change = make_change(self.schema, used)
        self.results.changes[name] += 1
        return change

    def _try(self, list_: List) -> bool:
        """Sends one random request. Returns whether the list can be used again."""
        self.target = self.claims = self.response = self.request = None
        try:
            if self.random.random() < CHANGES_PER_WALK:
                self._change(list_)
            self._compare(*self._draw_request(list_))
        except Mismatch as mismatch:
            has_failed = self.response and self.response.status >= 500
            if self.response and self.response.status != 200 and self._fails_on_a_row(list_):
                self.counts["requests whose SQL fails on a stored row"] += 1
            elif not (has_failed and self._is_now_refused(list_)):
                self._record(list_, mismatch)
            return False
        return True

    def _fails_on_a_row(self, list_: List) -> bool:
        """The database may compute an expression for any row, even one that is then left out."""
        expressions = [term.expression for term in list_.sorts[self.request.sort]]
        expressions += [a.condition.comparison.expression for a in self.request.arguments]
        try:
            for expression, table in itertools.product(expressions, "ab"):
                self.schema.database.query(f"SELECT {expression.sql()} FROM {table} t")
        except REJECTIONS:
            return True
        return False

    def _record(self, list_: List, mismatch: Mismatch):
        errors = [line["error"] for line in self.server.log if line.get("error")]
        has_failed = self.response and self.response.status >= 500
        columns = ", ".join(map(self.schema.definition, self.schema.columns))
        script = self.folder / f"{self.name.replace(' ', '-')}-{list_.name}.sql"
        script.write_text("".join(f"{sql};\n" for sql in self.schema.history), encoding="utf-8")
        self.results.faults.append(
            f"{mismatch} {errors[-1] if has_failed and errors else ''}\n"
            f"  seed, kind and schema: {self.name}, made by {script}\n"
            f"  columns: {columns}; {self.schema.layout}\n"
            f"  list: {json.dumps(list_.settings(), ensure_ascii=False)}\n"
            f"  request: {self.target} by {self.claims}\n"
            f"  truth: {self.oracle.last_sql}"
        )
        print(f"\nFAULT {self.results.faults[-1]}", flush=True)

    def _get(self, request: Request, size: int, cursor: str | None = None) -> dict:
        segments = {name: quote(texts[0], "") for name, texts in request.texts("path").items()}
        query = request.texts("filter") | {"sort": request.sort, "page_size": size}
        query |= {"q": request.search} if request.search else {}
        self.target = f"{request.list.path.format(**segments)}?{urlencode(query, doseq=True)}"
        self.counts["requests"] += 1
        target = self.target + f"&cursor={cursor}" * bool(cursor)
        self.response = self.server.request("GET", target, self.headers)
        return _json(self.response)

    def _truth(self, request: Request) -> list[dict] | None:
        """Returns None if the request has no true answer."""
        if request.must_fail or not self.oracle.has_answer(request):
            return None
        try:
            return self.oracle.rows(request)
        except REJECTIONS:
            # DDL has broken the list's own SQL, as a collation that Postgres's LIKE refuses does.
            self.counts["requests that the database itself fails"] += 1
            request.allow(500)
            return None

    def _draw_request(self, list_: List) -> tuple[Request, list[dict] | None]:
        """Most requests that find nothing are drawn again, because they test less."""
        while True:
            request = draw_request(self.schema, list_, self._printed)
            rows = self._truth(request)
            if rows or self.random.random() < 0.25:
                return request, rows

    def _compare(self, request: Request, rows: list[dict] | None):
        self.request = request
        self.claims = {"sub": request.caller, **request.claims()}
        self.headers = login(request.caller, **request.claims())
        size = max(
            1, len(rows or []) // self.random.choice([1, 2, 3, 5]) + self.random.randint(0, 1)
        )
        page = self._get(request, size)
        status = self.response.status
        if status in request.statuses:
            self.counts["values refused"] += 1
        elif request.must_fail or status >= 500:
            raise Mismatch(f"got {status} {page.get('detail', '')}")
        elif rows is None:
            self.counts["requests with no true answer"] += 1
        else:
            self._walk(request, rows, size, page)

    def _walk(self, request: Request, rows: list[dict], size: int, page: dict):
        """Goes forward to the end, and sometimes back to the start."""
        ahead, link, pages = rows, "next_cursor", 0
        self.counts["walks"] += 1
        self.counts["walks that find rows"] += bool(rows)
        may_change = all(a.printed_for is None and not a.written_as for a in request.arguments)
        while True:
            pages += 1
            data = self._check(page, link, ahead, size, pages)
            if page[link]:
                ahead, last = ahead[size:], data[-1]["n"]
            elif (
                link == "next_cursor"
                and page["prev_cursor"]
                and data
                and self.random.random() < 0.6
            ):
                link, last = "prev_cursor", data[0]["n"]
                ahead = rows[: [row["n"] for row in rows].index(last)][::-1]
                self.counts.update(["walks", "walks that find rows", "walks backward"])
            else:
                return
            if not (may_change and self.random.random() < CHANGES_PER_PAGE):
                page = self._get(request, size, page[link])
                continue

            self.counts["changes between pages"] += 1
            change = self._change(request.list)
            page = self._get(request, size, page[link])
            terms = request.list.sorts[request.sort]
            if change.may_refuse_cursor(terms) and page.get("code") == "invalid_cursor":
                self.counts["cursors refused after a change"] += 1
                return
            if any(argument.is_number_for_text() for argument in request.arguments):
                request.allow(403)
            rows = self._truth(request)
            order = self.oracle.order(request) if rows is not None else []
            if self.response.status in request.statuses:
                return
            # Without the cursor's row as it was, the database cannot say what comes after it.
            is_kept = change.keeps_sort_values(terms, self.schema.database.is_mysql)
            if self.response.status < 500 and (last not in order or not is_kept):
                return
            step = 1 if link == "next_cursor" else -1
            order = order[::step]
            later = set(order[order.index(last) + 1 :] if last in order else [])
            ahead = [row for row in (rows or [])[::step] if row["n"] in later]

    def _check(self, page: dict, link: str, ahead: list[dict], size: int, number: int) -> list:
        """Returns the page's rows, in the direction of travel."""
        where = f"on page {number}, following {link}"
        if self.response.status != 200:
            raise Mismatch(f"got {self.response.status} {page['detail']} {where}")
        data = page["data"] if link == "next_cursor" else page["data"][::-1]
        got, expected = ([row["n"] for row in rows] for rows in (data, ahead[:size]))
        if got != expected:
            raise Mismatch(f"got the rows {got} for {expected} {where}")
        for ours, theirs in zip(data, ahead, strict=False):
            if not _same([ours], [theirs]):
                raise Mismatch(f"got the values {ours} for {theirs} {where}")
        if bool(page[link]) != (len(ahead) > size):
            raise Mismatch(f"got the wrong {link} with {len(ahead) - len(data)} rows left {where}")
        return data
