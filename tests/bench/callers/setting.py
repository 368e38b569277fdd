"""One loaded and indexed database, and keysetd serving a list from it."""

import itertools
import re
import tempfile
from contextlib import closing
from pathlib import Path

from bench.callers import indexes, lists, people, tables
from bench.callers.handwritten import NEWEST, Rows
from bench.callers.lists import Case
from bench.callers.options import OPTIONS
from bench.callers.storage import Storage
from bench.callers.walks import PAGE_SIZE, PAGES, Client, Walker
from bench.load import Request, read
from bench.stage import Stage, caller
from support.keysetd import Keysetd


def open_storage(stage: Stage, kind: str, rows: int) -> Storage:
    root = OPTIONS.data
    if not root:
        root = Path(stage.enter_context(tempfile.TemporaryDirectory(prefix="keysetd-")))
        root.chmod(0o755)  # Postgres may run as another user.
    return stage.enter_context(Storage(root / str(rows) / kind, kind))


class Setting:
    def __init__(
        self,
        stage: Stage,
        kind: str,
        rows: int,
        callers: list[people.Caller],
        is_larger: bool = False,
    ):
        """The larger table gets only the indexes of the lists that are measured on it."""
        print(f"\n## {kind}, with {rows:,} rows\n", flush=True)
        self.stage, self.callers = stage, callers
        self.storage = open_storage(stage, kind, rows)
        self.database = tables.loaded(self.storage, rows)
        members = {c.id: c.visible_folders() for c in callers if "allowed" in c.lists}
        tables.set_memberships(self.database, members)
        self.scratch = Path(stage.enter_context(tempfile.TemporaryDirectory()))
        self.tuples_file = lists.write_tuples(self.scratch / "few.jsonl", people.tuples(callers))
        names = lists.ON_LARGER_TABLE if is_larger else lists.names(self.database)
        script, self.refused = indexes.advice(self.storage, self.tuples_file, names)
        self.indexes = indexes.apply(self.database, script, has_rival=not is_larger)

    def chosen(self) -> dict[str, list[Case]]:
        """The cases that the options select, by list. A list's first is there for comparison."""
        chosen = {}
        for name in lists.names(self.database):
            first, *others = lists.cases(name, self.callers)
            texts = OPTIONS.callers or [""]
            wanted = [c for c in (first, *others) if any(text in c.name for text in texts)]
            if not wanted or name not in (OPTIONS.lists or [name]):
                continue
            if name in self.refused:
                print(f"\nkeysetd refuses the list {name}: {self.refused[name]}")
            else:
                chosen[name] = [first, *(case for case in others if case in wanted)]
        return chosen

    def parents(self) -> list[int]:
        """Each document's folder, in the order of the ids, which start at 1."""
        sql = "SELECT folder_id FROM doc ORDER BY id"
        return self.storage.remember(sql, lambda: [f for (f,) in self.database.query(sql)])

    def visible_ids(self, rows: Rows) -> list[int]:
        folders = set(rows.values)
        return sorted({*rows.ids, *(n for n, f in enumerate(self.parents(), 1) if f in folders)})

    def truth(self, rows: Rows) -> list:
        limit = PAGES * PAGE_SIZE + 1
        sql = f"SELECT id, title FROM doc WHERE {rows.where()} {NEWEST} LIMIT {limit}"
        return self.storage.remember(sql, lambda: self.database.query(sql))

    def serve(self, name: str) -> Keysetd:
        tuples_file = self.tuples_file
        if name == "stored":
            numbered = enumerate(self.parents(), 1)
            parents = ((f"folder:{folder}", "parent", f"doc:{n}") for n, folder in numbered)
            tuples = itertools.chain(people.tuples(self.callers), parents)
            tuples_file = lists.write_tuples(self.scratch / "all.jsonl", tuples)
        return self.stage.keysetd(lists.configuration(name, self.database, tuples_file))

    def walker(self, server: Keysetd, case: Case) -> Walker:
        headers, truth = caller(str(case.user)), self.truth(case.rows)

        def request(page: dict | None) -> Request:
            return Request.get(
                case.path, headers, **case.query, cursor=page and page["next_cursor"]
            )

        earlier = [Request.get(c.path, headers, **c.query) for c in [case.earlier] * 8 if c]
        return Walker(
            self.stage.enter_context(closing(Client(server.url))), request, truth, earlier
        )


def peak_megabytes(server: Keysetd) -> float:
    status = read(f"/proc/{server.process.pid}/status")
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
