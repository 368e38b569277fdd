"""The lists, and the requests that are measured on each."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench.callers import people
from bench.callers.handwritten import Rows
from bench.callers.people import Caller
from bench.callers.tables import FOLDERS, LARGE_TENANT, RARE_WORD
from bench.stage import DOCUMENTS
from support.databases import Database
from support.keysetd import JWT_SECRET

ROW_RELATIONS = {"parent": "folder:{folder_id}", "owner": "user:{owner_id}"}
ALLOWED = "SELECT folder_id FROM membership WHERE user_id = :sub"
WITH_TUPLES = {
    "folder": {"object": "folder:{folder_id}"},
    "row_relations": {"type": "doc", "row_relations": ROW_RELATIONS},
    "stored": {"type": "doc"},
}
# Stored tuples are left out, since their number grows with the rows.
ON_LARGER_TABLE = ["folder", "row_relations", "allowed"]
WITHOUT_TUPLES = {
    "allowed": {"permission": {"column": "folder_id", "allowed": ALLOWED}},
    "one_of": {"filters": {"status": "status IN (:status)"}},
    "tenant": {
        "path": "/tenants/{tenant}/docs",
        "where": "tenant_id = :tenant",
        "filters": {"author": "owner_id = :author"},
    },
    "contains": {"filters": {"q": {"contains": ["title"]}}},
}


@dataclass
class Case:
    name: str
    rows: Rows
    user: int = 0
    path: str = "/docs"
    query: dict = field(default_factory=dict)
    earlier: "Case | None" = None  # Its first page is asked for eight times before each walk.


def names(database: Database) -> list[str]:
    on_all = ["folder", "row_relations", "allowed", "stored", "one_of", "tenant"]
    return on_all + ["contains"] * database.is_postgres


def write_tuples(path: Path, tuples: Iterable[tuple[str, str, str]]) -> Path:
    with path.open("w") as file:
        file.writelines(f'{{"user":"{u}","relation":"{r}","object":"{o}"}}\n' for u, r, o in tuples)
    return path


def configuration(name: str, database: Database, tuples_file: Path) -> dict:
    base = DOCUMENTS | {"name": "docs", "from": "doc"}
    config = {"database": database.url, "auth": {"jwt": {"secret": JWT_SECRET}}}
    if name in WITHOUT_TUPLES:
        return config | {"lists": [base | WITHOUT_TUPLES[name]]}
    model_file = tuples_file.with_name("model.json")
    model_file.write_text(json.dumps(people.MODEL))
    return config | {
        "openfga": {"model_file": str(model_file), "tuples_file": str(tuples_file)},
        "lists": [
            base | {"name": path, "permission": WITH_TUPLES[name] | {"relation": relation}}
            for path, relation in (("docs", "viewer"), ("unblocked", "reader"))
        ],
    }


def caller_case(name: str, caller: Caller) -> Case:
    folders = caller.visible_folders()
    rows = Rows(
        values=[folder for folder in folders if folder in FOLDERS],
        user=caller.id if name == "allowed" else None,
        owner=caller.id if caller.owns and name == "row_relations" else None,
        ids=sorted(caller.shares) if name in ("row_relations", "stored") else [],
    )
    return Case(caller.name, rows, caller.id, "/unblocked" if caller.blocked else "/docs")


def cases(name: str, callers: list[Caller]) -> list[Case]:
    """The others are compared with the first."""

    def status(*values):
        return {"rows": Rows("status", [f"'{v}'" for v in values]), "query": {"status": values}}

    def tenant(number):
        rows = Rows("owner_id", [7], condition=f"tenant_id = {number}")
        return {"rows": rows, "path": f"/tenants/{number}/docs", "query": {"author": 7}}

    def word(text):
        return {"rows": Rows(None, condition=f"title ILIKE '%{text}%'"), "query": {"q": text}}

    def after(common_name, common, rare_name, rare):
        first = Case(common_name, **common)
        return [first, Case(rare_name, **rare, earlier=first)]

    common, rare = status("open", "closed"), status("held", "lost")
    return {
        "one_of": after("common values", common, "rare values after them", rare),
        "tenant": [
            Case("a large tenant", **tenant(LARGE_TENANT)),
            *after("a small tenant", tenant(9), "the large after the small", tenant(LARGE_TENANT)),
        ],
        "contains": after("a common word", word("report"), "a rare word after it", word(RARE_WORD)),
    }.get(name) or [caller_case(name, caller) for caller in callers if name in caller.lists]
