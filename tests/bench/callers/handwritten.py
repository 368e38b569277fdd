"""The ways to write one caller's page by hand. `peers/any_sql.c` explains the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

from support.databases import Database

ALL, KEYS = "id, title, updated_at", "id, updated_at"
NEWEST = "ORDER BY updated_at DESC, id DESC"
PAGE = f"{NEWEST} LIMIT 21"
MOST_BRANCHES = 128
HEADS = 24  # Heads that are ranked by time alone need three spares, as two rows share each time.


@dataclass
class Rows:
    """Those with one of `values` in `column`, or of `owner`, or among `ids`; under `condition`."""

    column: str | None = "folder_id"
    values: Sequence = ()
    user: int | None = None  # If set, the SQL must find the values in the membership table.
    owner: int | None = None
    ids: Sequence[int] = ()
    condition: str = ""

    def others(self) -> list[str]:
        owned = [f"owner_id = {self.owner}"] * (self.owner is not None)
        return owned + [f"id IN ({listed(self.ids)})"] * bool(self.ids)

    def where(self, test: str = "") -> str:
        """`test` takes the place of the comparison with `values`."""
        if not self.column:
            return self.condition
        either = " OR ".join([test or f"{self.column} IN ({listed(self.values)})", *self.others()])
        return f"({either})" + f" AND {self.condition}" * bool(self.condition)


def listed(values: Sequence) -> str:
    return ",".join(map(str, values)) or "NULL"


class Writer:
    def __init__(self, database: Database, indexes: dict[str, str], rows: Rows):
        self.database, self.indexes, self.rows = database, indexes, rows
        self.after = "(updated_at, id) < ($1, $2)"
        if database.is_mysql:
            self.after = "(updated_at < $1 OR (updated_at = $1 AND id < $2))"
        self.in_container = NEWEST
        if database.kind == "mysql":  # Without the folder, it sorts all of that folder's rows.
            self.in_container = NEWEST.replace("BY", "BY folder_id DESC,")
        self.memberships = f"FROM membership WHERE user_id = {rows.user}"

    def table(self, columns: str) -> str:
        """With a hint for the narrowest index that starts with these columns."""
        if self.database.is_postgres or not columns:
            return "doc"
        fitting = [each for each in self.indexes if each.startswith(columns)]
        name = self.indexes[min(fitting, key=len)] if fitting else None
        if self.database.is_mysql:
            return f"doc FORCE INDEX ({name or 'PRIMARY'})"
        return f"doc INDEXED BY {name}" if name else "doc NOT INDEXED"

    def select(self, fields: str, index: str, where: str) -> str:
        return f"SELECT {fields} FROM {self.table(index)} WHERE {where} AND {self.after}"

    def seek(self, value, fields: str = KEYS) -> str:
        where = " AND ".join(filter(None, [f"{self.rows.column} = {value}", self.rows.condition]))
        return self.select(fields, self.rows.column, where)

    def sorted(self, fields: str, index: str, where: str) -> str:
        rows = self.select(fields, index, where)
        if self.database.is_postgres:  # OFFSET keeps the planner from scanning in order.
            rows = f"SELECT * FROM ({rows} OFFSET 0) found"
        return f"{rows} {PAGE}"

    def fetched(self, keys: str) -> str:
        """Read the table only for the rows of the page."""
        return (
            f"SELECT doc.id, doc.title, doc.updated_at FROM ({keys}) k CROSS JOIN doc"
            " WHERE doc.id = k.id ORDER BY k.updated_at DESC, k.id DESC"
        )

    def with_others(self, keys: str) -> str:
        """The page of these keys, and of the rows that are owned or shared."""
        parts = [keys]
        for where in self.rows.others():
            is_owned = where.startswith("owner_id")
            owned = f"{self.select(KEYS, 'owner_id', where)} {PAGE}"
            parts.append(owned if is_owned else self.sorted(KEYS, "id", where))
        both = " UNION ".join(f"SELECT * FROM ({part}) p{n}" for n, part in enumerate(parts))
        return self.fetched(f"{both} {PAGE}" if parts[1:] else keys)

    def union(self, values: Sequence, fields: str = KEYS) -> str:
        seeks = [self.seek(value, fields) for value in values]
        if self.database.kind != "sqlite" and seeks[1:]:  # SQLite merges the branches lazily.
            seeks = [f"({seek} {PAGE})" for seek in seeks]
        return f"{' UNION ALL '.join(seeks)} {PAGE}"

    def containers(self) -> str:
        """A table `c` with the column `f`."""
        values = listed(self.rows.values)
        if self.rows.user is not None:
            return f"(SELECT folder_id AS f {self.memberships}) c"
        if self.database.is_postgres:
            return f"unnest('{{{values}}}'::int[]) c(f)"
        if self.database.is_mysql:
            return f"JSON_TABLE('[{values}]', '$[*]' COLUMNS (f INT PATH '$')) c"
        return f"(SELECT value AS f FROM json_each('[{values}]')) c"

    def scans_and_lookups(self) -> dict[str, str]:
        rows, column = self.rows, self.rows.column
        among = f"IN ({listed(rows.values)})"
        tests = {"scan": f"({column} {among}) IS TRUE"}
        if self.database.is_postgres and column != "status":
            tests = {"scan": f"{column} + 0 {among}"}
        if rows.user is not None:
            among = f"IN (SELECT folder_id {self.memberships})"
            probe = f"(SELECT 1 {self.memberships} AND folder_id = doc.folder_id) = 1"
            tests = {"scan": f"({column} {among}) IS TRUE", "scan and probe": probe}
        test = f"{column} {among}"
        ways = {"plain": f"{self.select(ALL, '', rows.where(test))} {PAGE}"}
        for name, each in tests.items():
            ways[name] = f"{self.select(ALL, 'updated_at', rows.where(each))} {PAGE}"
            for index in self.indexes:
                if index.startswith("updated_at") and column in index.split():
                    keys = f"{self.select(KEYS, index, rows.where(each))} {PAGE}"
                    ways[f"{name} in the index"] = self.fetched(keys)
        if rows.others():
            ways["lookup and sort"] = self.with_others(self.sorted(KEYS, column, test))
        else:
            where = rows.where(test)
            ways["lookup and sort"] = self.sorted(ALL, column or "", where)
            if column not in ("id", None):
                ways["lookup of keys and sort"] = self.fetched(self.sorted(KEYS, column, where))
        return ways

    def joined(self) -> str:
        """On MySQL and MariaDB, a join costs less for each value than a range does."""
        column = self.rows.column
        source = f"{self.containers()} STRAIGHT_JOIN {self.table(column)}"
        return self.with_others(
            f"SELECT {KEYS} FROM {source} WHERE {column} = c.f AND {self.after} {PAGE}"
        )

    def lateral_merges(self) -> dict[str, str]:
        def each(source: str, fields: str, limit: int) -> str:
            seek = f"{self.seek('c.f')} {self.in_container} LIMIT {limit}"
            return f"SELECT {fields} FROM {source}, LATERAL ({seek}) m {PAGE}"

        heads = each(self.containers(), "f", 1)
        return {
            "LATERAL": self.with_others(each(self.containers(), KEYS, 21)),
            "LATERAL heads, LATERAL": self.with_others(each(f"({heads}) c", KEYS, 21)),
        }

    def two_statement_merges(self) -> dict[str, str]:
        """The first finds the folders with the newest rows, and the second reads those alone."""
        found = [f"${4 + n}" for n in range(min(HEADS, len(self.rows.values)) or 1)]
        union = self.with_others(self.union(found))
        if len(self.rows.values) < HEADS:
            listing = {"memberships, UNION ALL": f"SELECT folder_id {self.memberships};{union}"}
            return listing if self.rows.user is not None else {}
        values = listed(self.rows.values)
        if self.rows.user is not None:
            values = f"SELECT folder_id {self.memberships}"
        head = f"{self.seek('c.f', 'updated_at')} {self.in_container} LIMIT 1"
        table = self.table("folder_id")
        heads = {
            "subquery heads": f"SELECT f, ({head}) AS t FROM {self.containers()}",
            "GROUP BY heads": f"SELECT folder_id, MAX(updated_at) AS t FROM {table}"
            f" WHERE updated_at <= $1 AND folder_id IN ({values}) GROUP BY folder_id",
        }
        since_last_head = f"folder_id IN ({listed(found)}) AND updated_at >= $3"
        ranges = self.with_others(self.sorted(KEYS, "folder_id", since_last_head))
        return {
            f"{first}, {second}": f"{sql} ORDER BY t DESC LIMIT {HEADS};{page}"
            for first, sql in heads.items()
            for second, page in {"UNION ALL": union, "ranges": ranges}.items()
        }


def candidates(database: Database, indexes: dict[str, str], rows: Rows) -> dict[str, str]:
    writer = Writer(database, indexes, rows)
    ways = writer.scans_and_lookups()
    if rows.column != "id" and rows.user is None and 0 < len(rows.values) <= MOST_BRANCHES:
        ways["UNION ALL of keys"] = writer.with_others(writer.union(rows.values))
        if not rows.others():
            ways["UNION ALL"] = writer.union(rows.values, ALL)
    if rows.column in ("folder_id", "id") and rows.values and database.is_mysql:
        ways["join and sort"] = writer.joined()
    if rows.column == "folder_id" and (rows.values or rows.user is not None):
        if database.kind in ("postgres", "mysql"):
            ways |= writer.lateral_merges()
        if not database.is_postgres:
            ways |= writer.two_statement_merges()
    return ways
