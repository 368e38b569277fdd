"""The documents and the memberships.

Fifty teams hold 100 folders each. The first team has the oldest 2% of the documents, and one
further folder the next 10.5%. Then 2,000 further folders have the next 7.5%. The other 49 teams
share the rest evenly. Times are in no relation to ids, and two rows share each.
"""

import itertools
import math
import shutil

from bench.callers.storage import Storage
from support.bulk import concat, fill, moment
from support.databases import Database

OLD_TEAM, LIVE, HUGE, ARCHIVE = range(100), range(100, 5000), 5000, range(5001, 7001)
FOLDERS = range(ARCHIVE.stop)
OWNERS = 1000
LARGE_TENANT = 0
RARE_WORD = "zeppelin"


def team(number: int) -> range:
    return range(number * 100, number * 100 + 100)


def create(database: Database) -> None:
    key = "INTEGER" if database.kind == "sqlite" else "BIGINT"
    time = "TIMESTAMP" if database.is_postgres else "DATETIME"
    database.execute(
        f"CREATE TABLE doc (id {key} PRIMARY KEY, title VARCHAR(100) NOT NULL,"
        f" updated_at {time} NOT NULL, folder_id INTEGER NOT NULL, owner_id INTEGER NOT NULL,"
        " tenant_id INTEGER NOT NULL, status VARCHAR(10) NOT NULL)"
    )
    database.execute(
        "CREATE TABLE membership (user_id INTEGER NOT NULL, folder_id INTEGER NOT NULL,"
        " PRIMARY KEY (user_id, folder_id))"
    )


def columns(database: Database, rows: int) -> dict[str, str]:
    def chance(salt: int, outcomes: int) -> str:
        return f"r * (r + {salt * 7919}) % 2147483647 % {outcomes}"

    stride = next(n for n in itertools.count(rows * 618 // 1000) if math.gcd(n, rows) == 1)
    place = f"(n * {stride} % {rows})"
    word = f"CASE WHEN {chance(1, 8000)} = 0 THEN 'Old {RARE_WORD} ' ELSE 'Quarterly report ' END"
    return {
        "id": "n",
        "title": concat(database, word, "r"),
        "updated_at": moment(database, f"{place} - {place} % 2"),
        "folder_id": f"CASE WHEN {place} < {rows // 50} THEN {chance(2, len(OLD_TEAM))}"
        f" WHEN {place} < {rows // 8} THEN {HUGE}"
        f" WHEN {place} < {rows // 5} THEN {ARCHIVE.start} + {chance(2, len(ARCHIVE))}"
        f" ELSE {LIVE.start} + {chance(2, len(LIVE))} END",
        "owner_id": chance(3, OWNERS),
        "tenant_id": f"CASE WHEN {chance(4, 2)} = 0 THEN {LARGE_TENANT}"
        f" ELSE 1 + {chance(5, 5000)} END",
        "status": f"CASE {chance(6, 12_000)} WHEN 0 THEN 'held' WHEN 1 THEN 'lost'"
        f" ELSE CASE {chance(7, 2)} WHEN 0 THEN 'open' ELSE 'closed' END END",
    }


def loaded(storage: Storage, rows: int) -> Database:
    """Load the rows, unless the folder has them from the same SQL."""
    recipe = repr(columns(Database(storage.kind, "", None), rows))
    stamp = storage.folder / "loaded"
    if stamp.exists() and stamp.read_text() == recipe:
        return storage.database("callers")
    stamp.unlink(missing_ok=True)
    shutil.rmtree(storage.remembered)
    storage.remembered.mkdir()
    database = storage.database("callers", afresh=True)
    if database.is_mysql:
        database.execute("SET sql_log_bin = 0")
    create(database)
    fill(database, "doc", rows, **columns(database, rows))
    scattered = f"n % 20 * 245 + {LIVE.start} + r % 245"
    fill(
        database,
        "membership",
        20 * 5000,
        20 * 10_000,
        user_id="(n - n % 20) / 20",
        folder_id=scattered,
    )
    settle(database, "doc", "membership")
    stamp.write_text(recipe)
    return database


def settle(database: Database, *tables: str) -> None:
    if database.is_postgres:
        database.execute(f"VACUUM {', '.join(tables)}")
    database.analyze(*tables)


def set_memberships(database: Database, wanted: dict[int, list[int]]) -> None:
    """Write only what differs from the last run's, which had other callers drawn."""
    is_changed = False
    for user, folders in wanted.items():
        rows = f"FROM membership WHERE user_id = {user}"
        if [f for (f,) in database.query(f"SELECT folder_id {rows} ORDER BY 1")] != folders:
            database.execute(f"DELETE {rows}")
            database.insert("membership", ({"user_id": user, "folder_id": f} for f in folders))
            is_changed = True
    if is_changed:
        settle(database, "membership")
