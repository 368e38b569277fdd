"""Gives a database the indexes that `keysetd check` prints, and those that the rival needs."""

import re
from pathlib import Path

from bench.callers import lists, tables
from bench.callers.storage import Storage
from support import keysetd
from support.databases import Database

RIVALS_NEED = {
    "by_hand_time": "updated_at id",
    "by_hand_folder": "folder_id updated_at id",
    "by_hand_owner": "owner_id updated_at id",
    "by_hand_status": "status updated_at id",
}
NAME = re.compile(r"INDEX (?:CONCURRENTLY |IF NOT EXISTS )*[`\"]?(\w+)")
COLUMN = re.compile(r"\b(?:id|title|updated_at|status|[a-z]+_id)\b")


def advice(
    storage: Storage, tuples_file: Path, names: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The statements that `check` prints, and its reason for each list that it refuses.

    It is asked about empty tables, so that no index of an earlier run changes what it prints.
    """
    script, refused = [], {}
    empty = storage.database("unindexed", afresh=True)
    tables.create(empty)
    # A second check can find that a new index competes with an older one.
    for name in names * 2:
        config = lists.configuration(name, empty, tuples_file)
        result = keysetd.run("check", config=config, status=None)
        if result.returncode not in (0, 1):
            refused[name] = result.stderr.strip()
        for statement in re.sub(r"(?m)^--.*", "", result.stdout).split(";\n"):
            if statement.strip():
                empty.execute(statement)
                script.append(statement.strip())
    return script, refused


def existing(database: Database) -> dict[str, str]:
    """The table of each index that is not a primary key."""
    if database.is_postgres:
        source = "indexname, tablename FROM pg_indexes"
        where = "schemaname = 'public' AND indexname NOT LIKE '%pkey'"
    elif database.is_mysql:
        source = "index_name, table_name FROM information_schema.statistics"
        where = "table_schema = DATABASE() AND index_name <> 'PRIMARY'"
    else:
        source, where = "name, tbl_name FROM sqlite_master", "type = 'index' AND sql IS NOT NULL"
    return dict(database.query(f"SELECT {source} WHERE {where}"))


def apply(database: Database, script: list[str], has_rival: bool) -> dict[str, str]:
    """Leave exactly the wanted indexes. Return their names by their columns."""
    by_columns = {
        " ".join(COLUMN.findall(statement)): found[1]
        for statement in script
        if (found := NAME.search(statement))
    }
    added = []
    for name, columns in RIVALS_NEED.items():
        if has_rival and not any(other.startswith(columns) for other in by_columns):
            by_columns[columns] = name
            added.append(f"CREATE INDEX {name} ON doc ({columns.replace(' ', ', ')})")
    if has_rival and database.is_postgres and "title" not in by_columns:
        by_columns["title"] = "by_hand_words"
        added.append("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        added.append("CREATE INDEX by_hand_words ON doc USING gin (title gin_trgm_ops)")

    before = existing(database)
    wanted = {found[1] for statement in script + added if (found := NAME.search(statement))}
    if wanted != set(before):
        for name in set(before) - wanted:
            database.execute(f"DROP INDEX {name}" + f" ON {before[name]}" * database.is_mysql)
        for statement in script + added:
            if not (found := NAME.search(statement)) or found[1] not in before:
                database.execute(statement)
        tables.settle(database, "doc", "membership")

    print("```sql\n-- Printed by `keysetd check`:", *(f"{s};" for s in script), sep="\n")
    if added:
        print("-- Added for the hand-written SQL. keysetd can use them too:")
        print(*(f"{statement};" for statement in added), sep="\n")
    print("```", flush=True)
    return by_columns
