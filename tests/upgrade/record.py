"""Makes the fixtures of the upgrade tests, by running a released binary on every database.

    PYTHONPATH=tests build/venv/bin/python -m upgrade.record PATH/TO/RELEASED/keysetd

The binary must be built from release.COMMIT. The files in configurations/ and
declared/documents.sql are this script's input, and it writes all the others. Never record
again with a later binary to make a failing test pass: users hold what the release made.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from bisheng.world import ADMIN, FOLDER, SPACE, World
from declared.columns import COLUMNS, ENUM
from declared.setting import model
from support import keysetd
from support.databases import KINDS, Database, Databases
from support.keysetd import Keysetd
from support.openfga import tuple_key
from support.programs import ROOT, TOOLS
from upgrade import release
from upgrade.release import BISHENG_CONFIG, FIXTURES

ROWS = 17  # No column has more than 16 values, so the last row can hold the NULLs.
ANN = {"sub": "ann", "org": 1}
READER = 2
IN_A_SPACE = ("view_space", "view_folder", "view_file")

NOTES = """CREATE TABLE note (id INT PRIMARY KEY, project_id INT NOT NULL, org INT NOT NULL,
    title CHAR(40) NOT NULL, score INT, made DATE, body TEXT, password_hash VARCHAR(9));
CREATE INDEX note_made ON note (made);
CREATE TABLE old_note (id INT PRIMARY KEY, score INT);
INSERT INTO old_note VALUES (1, 2), (2, NULL), (3, 0), (4, 1);
"""
NOTE_LIST = {
    "name": "notes",
    "path": "/projects/{project}/notes",
    "from": "note",
    "where": "project_id = :project AND org = :claims.org",
    "key": "id",
    "fields": ["id"],
    "sorts": {
        "title": ["lower(title)"],
        "mixed": ["score desc nulls last", "made"],
    },
    "filters": {"ids": "id IN (:ids)", "since": "made >= :since", "q": {"contains": "title"}},
    "permission": "public",
}


def released_file(path: str) -> str:
    return subprocess.check_output(["git", "show", f"{release.COMMIT}:{path}"], cwd=ROOT, text=True)


def write(name: str, text: str) -> Path:
    path = FIXTURES / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def write_json_lines(name: str, items: Iterable[dict]) -> None:
    write(name, "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items))


def write_config(name: str, lists: list[dict], **settings) -> Path:
    common = {
        "listen": "127.0.0.1:0",
        "database": "${DATABASE_URL}",
        "cursor_keys": ["${CURSOR_KEY}"],
        "auth": {"jwt": {"secret": "${JWT_SECRET}"}},
    }
    text = yaml.safe_dump(
        common | settings | {"lists": lists}, sort_keys=False, default_flow_style=None
    )
    return write(name, text)


def setting_names(section: dict, prefix: str = "") -> Iterator[str]:
    for name, value in section.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from setting_names(value, f"{prefix}{name}.")


def check_that_every_setting_is_used() -> None:
    used = set()
    for path in [*FIXTURES.glob("configurations/*.yaml"), BISHENG_CONFIG]:
        config = yaml.safe_load(path.read_text())
        used.update(setting_names(config), *config.get("lists", []))
    manual = released_file("docs/configuration.md") + released_file("docs/lists.md")
    unused = set(re.findall(r"^### (\S+)$", manual, re.M)) - used
    assert not unused, unused


def record_permissions() -> None:
    write("declared/model.json", json.dumps(model("document", "project", "row")) + "\n")
    tuples = [f"user:ann viewer document:{n}" for n in (1, 2, 3, 5, 6, 7, 8)]
    tuples += ["user:ann editor document:2", "user:ann viewer project:7"]
    tuples += [f"user:ann viewer row:{n}" for n in (1, 2, 16, 17)]
    write_json_lines("declared/tuples.jsonl", map(tuple_key, tuples))


def record_bisheng_data() -> None:
    """An admin and a reader, with ties and NULLs in every order."""
    world = World.minimal()
    world.add_user("reader")
    world.add_model("user", "viewer", ["use_kb", "use_app", "view_app", *IN_A_SPACE])
    world.add("knowledge", type=SPACE)
    world.grant(f"user:{READER}", "viewer", "knowledge_space:1", "user")
    world.add("tag", name="tagged")
    world.add("knowledgefile", knowledge_id=1, file_type=FOLDER, file_name="folder")
    for n, name in enumerate(["plan.pdf", "Plan.doc", "计划.txt", "budget", "plan.pdf", "z.xlsx"]):
        time = f"2025-01-0{1 + n % 3} 03:04:05"
        times = {"create_time": f"2024-01-0{6 - n} 00:00:00", "update_time": time}
        library = world.add("knowledge", name=name, **times)
        flow = world.add("flow", name=name, **times)
        assistant = world.add("assistant", name=name, **times)
        world.add("taglink", tag_id=1, resource_id=flow["id"], resource_type=5)
        for path in ("", "/1"):
            file = {"file_name": name, "file_size": n % 3 or None, "file_level_path": path}
            world.add("knowledgefile", knowledge_id=1, **file, **times)
        if n != 2:
            world.grant(f"user:{READER}", "viewer", f"knowledge_library:{library['id']}", "user")
            world.grant(f"user:{READER}", "viewer", f"workflow:{flow['id']}", "user")
            world.grant(f"user:{READER}", "viewer", f"assistant:{assistant['id']}", "user")
    write("bisheng/bisheng.yaml", released_file("config/bisheng.yaml"))
    write("bisheng/model.json", released_file("api/bisheng/demo/model.json"))
    write_json_lines("bisheng/tuples.jsonl", (tuple_key(" ".join(t)) for t in sorted(world.tuples)))
    rows = [{"table": table} | row for table, rows in world.tables().items() for row in rows]
    write_json_lines("bisheng/rows.jsonl", rows)


def record_configurations(databases: Databases, folder: Path) -> None:
    for config in FIXTURES.glob("configurations/*.yaml"):
        with databases.fresh("sqlite") as database:
            rows = release.rows_served(config, database, folder)
        assert rows, config
        write_json_lines(f"configurations/{config.stem}.jsonl", rows)
    with databases.fresh("sqlite") as database:
        write_json_lines("bisheng/knowledge.jsonl", release.bisheng_rows_served(database))


def cursor_after(server: Keysetd, request: dict, count: int, follow: str = "next_cursor") -> dict:
    """Returns the request with a cursor at the `count`th row, and the ids that it leads to."""
    cursor = release.get_page(server, request, page_size=count)["next_cursor"]
    assert cursor, request
    if follow == "prev_cursor":
        cursor = release.get_page(server, request, page_size=1, cursor=cursor)["prev_cursor"]
    request = request | {"follow": follow, "cursor": cursor}
    request["ids"] = release.remaining_ids(server, request)
    assert request["ids"], request
    return request


def tables_script(database: Database) -> str:
    """The table `sample` has a column of each type, and `note` serves the other cases."""
    types = COLUMNS[database.kind]
    columns = "".join(f",\n    {name} {column.type} NULL" for name, column in types.items())
    script = f"CREATE TYPE stage AS {ENUM};\n" * database.is_postgres
    script += f"CREATE TABLE sample (id INT PRIMARY KEY{columns});\n"
    for n in range(1, ROWS + 1):
        values = [c.values[n % len(c.values)] if n < ROWS else "NULL" for c in types.values()]
        script += f"INSERT INTO sample VALUES ({n}, {', '.join(values)});\n"
    script += NOTES
    for n in range(1, ROWS + 1):
        body = f"'{n % 2}{'x' * 1100}'" if n <= 3 else "NULL"
        title, day = f"{'nN'[n % 2]}ote {n % 5}", f"2025-01-0{1 + n % 3}"
        row = f"{n}, 7, 1, '{title}', {n % 4 or 'NULL'}, '{day}', {body}, 'x'"
        script += f"INSERT INTO note VALUES ({row});\n"
    return script


def declared_cursors(server: Keysetd, kind: str) -> Iterator[dict]:
    def request(path: str, **query) -> dict:
        return {"path": path, "query": query, "claims": ANN}

    for column in COLUMNS[kind]:
        yield cursor_after(server, request("/samples", sort=column), 1)
        yield cursor_after(server, request("/samples", sort=column), ROWS // 2)
        yield cursor_after(server, request("/samples", sort=column), ROWS - 1, "prev_cursor")
    filters = {"ids": [9, 2, 5, 7, 4, 8, 11], "since": "2025-01-02", "q": "ote"}
    for follow in ("next_cursor", "prev_cursor"):
        for sort in NOTE_LIST["sorts"]:
            yield cursor_after(server, request("/projects/7/notes", sort=sort), 6, follow)
        yield cursor_after(server, request("/projects/7/notes", **filters), 2, follow)
        yield cursor_after(server, request("/merged"), 7, follow)
        yield cursor_after(server, request("/pairs"), 7, follow)
        yield cursor_after(server, request("/long"), 1, follow) | {"form": "abridged"}


def hidden_row_cursors(server: Keysetd) -> Iterator[dict]:
    """With a scan budget of 4 rows, pages end early among the 13 rows that Ann may not see."""
    request = {"path": "/guarded", "query": {}, "claims": ANN}
    first = release.get_page(server, request, page_size=3)
    second = release.get_page(server, request, page_size=3, cursor=first["next_cursor"])
    assert first["has_more"] and len(first["data"]) < 3 and not second["data"]
    for follow in ("next_cursor", "prev_cursor"):
        recorded = request | {"follow": follow, "cursor": second[follow], "form": "hidden row"}
        assert len(second[follow]) > 1024, "only a cursor at a hidden row is padded"
        yield recorded | {"ids": release.remaining_ids(server, recorded)}


def record_declared(database: Database, folder: Path) -> None:
    kind, environment = database.kind, release.declared_environment(database)
    release.run_script(database, write(f"{kind}/tables.sql", tables_script(database)).read_text())

    # `init` prints SQLite's path as it is, and that file will not outlive this script.
    printed = keysetd.run("init", database.url, "note").stdout
    printed = printed.replace(database.url, "${DATABASE_URL}")
    write(f"{kind}/init.yaml", printed)
    served = release.init_rows_served(printed, database, folder)
    ids = {sort: [row["id"] for row in rows] for sort, rows in served.items()}
    write_json_lines(f"{kind}/init.jsonl", [{"ids": ids, "last_row": served[min(served)][-1]}])

    config = write_config("declared/notes.yaml", [NOTE_LIST])
    advice = keysetd.run("check", config=config, env=environment, status=None).stdout
    write(f"{kind}/check.sql", advice)
    if kind != "dm8":
        release.run_script(database, advice)

    public = {"key": "id", "fields": ["id"], "permission": "public"}
    lists = [
        {"name": "samples", "from": "sample", **public, "sorts": {c: [c] for c in COLUMNS[kind]}},
        NOTE_LIST,
        {"name": "merged", "from": ["note", "old_note"], **public, "sorts": {"score": ["score"]}},
        {"name": "pairs", "from": "note", **public, "key": ["title", "id"]},
        {"name": "long", "from": "note", **public, "where": "id <= 3", "sorts": {"body": ["body"]}},
        {"name": "guarded", "from": "note", **public}
        | {"permission": {"object": "row:{id}", "relation": "viewer"}},
    ]
    files = {"model_file": "${MODEL_PATH}", "tuples_file": "${TUPLES_PATH}"}
    config = write_config(
        f"{kind}/lists.yaml", lists, openfga=files, scan_budget="${SCAN_BUDGET:-}"
    )
    with Keysetd(config, environment) as server:
        requests = list(declared_cursors(server, kind))
    with Keysetd(config, environment | {"SCAN_BUDGET": 4}) as server:
        requests += hidden_row_cursors(server)
    for request in requests:
        if request.get("form") == "abridged":
            shown = keysetd.run("cursor", request["cursor"], config=config, env=environment)
            assert json.loads(shown.stdout)["abridged"]
    write_json_lines(f"{kind}/declared-cursors.jsonl", requests)


def bisheng_cursors(server: Keysetd) -> Iterator[dict]:
    files = "/api/v1/knowledge/space/1/children"
    for_both = [
        ("/api/v1/knowledge", {}),
        ("/api/v1/workflow/list", {}),
        ("/api/v1/assistant", {}),
        (files, {}),
    ]
    for_the_admin = [
        ("/knowledge", {"sort_by": "create_time", "type": 0, "name": "plan"}),
        ("/api/v1/knowledge", {"sort_by": "name", "permission_id": "view_kb"}),
        ("/api/v1/knowledge", {"preferred_ids": "4,2,6"}),
        ("/workflow/list", {"flow_type": 10, "status": 2, "tag_id": 1, "name": "plan"}),
        ("/api/v1/workflow/list", {"managed": "true", "permission_id": "view_app"}),
        ("/api/v1/assistant", {"name": "plan", "status": 2}),
        ("/space/1/children", {"parent_id": 1, "file_status": [2], "file_type": 1}),
        (files, {"file_ids": [2, 4, 6, 8]}),
        *(
            (files, {"order_field": field, "order_sort": direction})
            for field in ("file_type", "file_name", "file_size", "update_time")
            for direction in ("asc", "desc")
        ),
    ]
    for user, lists in ((READER, for_both), (ADMIN, for_both + for_the_admin)):
        for path, query in lists:
            request = {"path": path, "query": query, "claims": release.bisheng_claims(user)}
            yield cursor_after(server, request, 2)


def record_bisheng(database: Database) -> None:
    kind = database.kind
    options = ("--create-tables", "--with-columns")
    write(f"{kind}/migrate.sql", release.migrate(database, "up", "--print", *options))
    release.load_bisheng(database)
    assert release.migrate(database, "up", *options) == "nothing to do\n"
    write(f"{kind}/status.txt", release.migrate(database, "status"))
    with Keysetd(BISHENG_CONFIG, release.bisheng_environment(database)) as server:
        write_json_lines(f"{kind}/bisheng-cursors.jsonl", list(bisheng_cursors(server)))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    keysetd.BINARY = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = os.pathsep.join([str(TOOLS), os.environ["PATH"], "/usr/sbin"])
    record_permissions()
    record_bisheng_data()
    check_that_every_setting_is_used()
    with Databases() as databases, tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            with databases.fresh(kind) as database:
                record_declared(database, Path(folder))
            with databases.fresh(kind) as database:
                record_bisheng(database)
            if kind == "sqlite":
                record_configurations(databases, Path(folder))


if __name__ == "__main__":
    main()
