"""Fills a table with many rows inside the database, where it takes a second or two."""

from support.databases import Database


def concat(database: Database, *parts: str) -> str:
    if database.is_mysql:
        return f"CONCAT({', '.join(parts)})"
    return " || ".join(f"({part})" for part in parts)


def moment(database: Database, seconds: str) -> str:
    """So many seconds into 2025."""
    if database.is_mysql:
        return f"TIMESTAMP '2025-01-01 00:00:00' + INTERVAL ({seconds}) SECOND"
    if database.is_postgres:
        return f"TIMESTAMP '2025-01-01' + ({seconds}) * INTERVAL '1 second'"
    return f"datetime(1735689600 + ({seconds}), 'unixepoch')"


def one_of(choices: list[str], number: str) -> str:
    cases = " ".join(f"WHEN {i} THEN {choice}" for i, choice in enumerate(choices))
    return f"CASE ({number}) % {len(choices)} {cases} END"


def fill(database: Database, table: str, count: int, first: int = 1, **columns: object) -> None:
    """Each column is SQL over `n`, which counts from `first`, and `r`, which is `n` shuffled."""
    thousand = " UNION ALL ".join(f"SELECT {i} AS i" for i in range(32))
    base = f"(SELECT a.i * 32 + b.i AS i FROM ({thousand}) a, ({thousand}) b)"
    wide = "::int8" if database.is_postgres else ""
    for start in range(0, count, 1 << 20):
        size = min(count - start, 1 << 20)
        numbers = (
            f"SELECT ({first + start} + high.i * 1024 + low.i){wide} AS n FROM {base} high,"
            f" {base} low WHERE high.i * 1024 < {size} AND high.i * 1024 + low.i < {size}"
        )
        names = ", ".join(f"`{name}`" for name in columns)
        database.execute(
            f"INSERT INTO `{table}` ({names}) SELECT {', '.join(map(str, columns.values()))}"
            f" FROM (SELECT n, n * 2654435761 % 2147483647 AS r FROM ({numbers}) x) y ORDER BY n"
        )
