"""What conditions cost a list."""

import json
import tempfile
from pathlib import Path

from bench.declared import GUARDED, places_of
from bench.load import compare, race
from bench.stage import CALLERS, Stage, contender
from conditions.cel import condition, with_condition
from permission.driver import THIS, model
from support.openfga import tuple_key

GRANTED = condition(
    "granted", "now < start + length", now="timestamp", start="timestamp", length="duration"
)


def write_files(folder: Path, rows: int, viewer: str, **other_types) -> dict:
    """Half of the rows are granted to one group. Each conditional grant has its own start."""
    types = {"group": {"member": (THIS, "user")}, "document": {"viewer": (THIS, viewer)}}
    definitions = {"conditions": GRANTED} if other_types or "?" in viewer else {}
    (folder / "model.json").write_text(json.dumps(model(**types, **other_types) | definitions))
    with (folder / "tuples.jsonl").open("w") as file:
        for number in range(CALLERS):
            print(json.dumps(tuple_key(f"user:half{number} member group:half")), file=file)
        for id in range(1, rows + 1, 2):
            fact, start = f"group:half#member viewer document:{id}", f"2025-01-01T00:00:00.{id:09}Z"
            timed = with_condition(fact, "granted", start=start, length="876000h")
            print(json.dumps(timed if "?" in viewer else tuple_key(fact)), file=file)
    return {"model_file": str(folder / "model.json"), "tuples_file": str(folder / "tuples.jsonl")}


def conditions(stage: Stage) -> None:
    """A list whose grants all have a time condition, and one that cannot reach its condition."""
    database = stage.documents("postgres")

    def serve(viewer: str, context: dict, **other_types):
        folder = Path(stage.enter_context(tempfile.TemporaryDirectory()))
        files = write_files(folder, stage.rows, viewer, **other_types)
        permission = GUARDED["permission"] | {"context": context}
        return stage.declared(database, [GUARDED | {"permission": permission}], openfga=files)

    servers = {
        "no condition": serve("group#member", {}),
        "a time condition": serve("group#member?granted", {"now": "{now}"}),
        "an unreachable condition": serve(
            "group#member", {}, report={"viewer": (THIS, "user?granted")}
        ),
    }
    contenders, last_rows = [], []
    for name, server in servers.items():
        places = places_of(server, count=min(50, stage.rows // 2000))
        last_rows.append([row for _, row in places])
        contenders.append(contender(name, server, [request for request, _ in places], database))
    assert last_rows[0] and last_rows[0] == last_rows[1] == last_rows[2]
    race("Half of the rows visible, on Postgres with tuples from files", contenders)
    compare(contenders[1], contenders[0], "0.7")
    compare(contenders[2], contenders[0], "1")
