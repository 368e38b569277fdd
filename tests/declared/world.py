"""Random rows, sorts and grants, and a walk that checks every page against the database's order.

The table `whole` holds every row that there will ever be, and gives the expected orders. The lists
read `part0` and `part1`, into which its rows are copied, and from which they are deleted, as the
walks go on. KEYSETD_TEST_SEED draws other data and orders.
"""

import os
import random
import uuid
from dataclasses import dataclass, field

from declared.columns import COLUMNS, ENUM
from declared.setting import login

SEED = int(os.environ.get("KEYSETD_TEST_SEED", 1))
ROWS = 400
SHARES = {"all": 1, "half": 0.5, "some": 0.12, "few": 0.02, "none": 0}
EXPRESSIONS = [
    "lower(word_n)",
    "small + n % 3",
    "coalesce(big_n, 0)",
    "small_n IS NULL",
    "small / 7.0",
    "small / (slot + 3)",
    "exact / 3",
    "wide / 7",
    "sqrt(slot)",
    "CASE WHEN flag THEN word ELSE 'k' END",
    "(SELECT w.small FROM whole w WHERE w.n = 3 * known.slot AND w.flag)",
]

# Unique within one table, while the two tables share many values.
KEYS = [["id"], ["uuid"], ["code"], ["shelf", "slot"]]
OBJECTS = ["{id}", "{uuid}", "{code}", "{shelf}/{slot}", "{slot}"]


@dataclass
class Term:
    sql: str
    direction: str
    nulls: str = ""

    def declared(self) -> str:
        return f"{self.sql} {self.direction}" + (f" nulls {self.nulls}" if self.nulls else "")

    def expected(self, kind: str) -> str:
        nulls = self.nulls or ("first" if kind == "dm8" else "")
        lead = f"({self.sql}) IS NULL {'DESC' if nulls == 'first' else 'ASC'}, " if nulls else ""
        return f"{lead}{self.sql} {self.direction}"


@dataclass
class Case:
    name: str
    terms: list[Term]
    key: list[str]
    parts: int
    object: str
    where: str | None
    query: dict = field(default_factory=dict)  # the filters of each request

    def settings(self) -> dict:
        return {
            "from": [f"part{part} known" for part in range(self.parts)],
            "where": self.where,
            "key": self.key,
            "fields": ["n", "prose"],
            "sorts": {"only": [term.declared() for term in self.terms]},
            "permission": {"object": [f"row:{self.object}"] * self.parts, "relation": "viewer"},
        }

    def full_order(self) -> list[Term]:
        return self.terms + [Term(column, self.terms[-1].direction) for column in self.key]


class World:
    def __init__(self, database):
        self.database, self.random = database, random.Random(f"{SEED} {database.kind}")
        self.types = COLUMNS[database.kind]
        self.rows = [self.identity(n) for n in range(ROWS)]
        self._create()
        self.cases = [self._case(name) for name in [*self.types, *self.types, *EXPRESSIONS]]
        self._index()
        self.live = set()
        self.toggle(self.random.sample(range(ROWS), ROWS * 3 // 4))
        everything = sorted({form.format(**row) for row in self.rows for form in OBJECTS})
        self.grants = {
            user: {name for name in everything if self.random.random() < share}
            for user, share in SHARES.items()
        }

    def toggle(self, numbers: list[int]):
        """Delete those that are there, and insert the others."""
        gone, new = self.live & set(numbers), set(numbers) - self.live
        self.live ^= set(numbers)
        for part in (0, 1):
            for chosen, sql in (
                (gone, f"DELETE FROM part{part}"),
                (new, f"INSERT INTO part{part} SELECT * FROM whole"),
            ):
                if listed := ",".join(str(n) for n in chosen if n % 2 == part):
                    self.database.execute(f"{sql} WHERE n IN ({listed})")

    def order(self, case: Case, user: str) -> list[int]:
        """Of all the rows that the user could ever see."""
        terms = ", ".join(term.expected(self.database.kind) for term in case.full_order())
        rows = self.database.query(
            f"SELECT n FROM whole known WHERE n % 2 < {case.parts} AND {case.where or '1 = 1'}"
            f" ORDER BY {terms}, n % 2"
        )
        return [n for (n,) in rows if self.shows(case, user, self.rows[n])]

    def shows(self, case: Case, user: str, row: dict) -> bool:
        return case.object.format(**row) in self.grants[user]

    @staticmethod
    def identity(n: int) -> dict:
        number = (n // 2 * 37 + n % 2 * 11) % 251
        return {
            "n": n,
            "id": 2**60 + number,
            "uuid": uuid.UUID(int=random.Random(number).getrandbits(128), version=4),
            "code": f"{'aBc'[number % 3]}-{number}",
            "shelf": number % 5,
            "slot": number // 5,
        }

    def _create(self):
        database = self.database
        if database.is_postgres:
            database.execute(f"CREATE TYPE stage AS {ENUM}")
        uuid_type = "UUID" if database.is_postgres or database.kind == "mariadb" else "CHAR(36)"
        identity = f"n INT,id BIGINT,uuid {uuid_type},code VARCHAR(9),shelf INT,slot INT"
        columns = [f"{column} NOT NULL" for column in identity.split(",")]
        for name, column in self.types.items():
            columns += [f"{name} {column.type} NOT NULL", f"{name}_n {column.type} NULL"]
        for table in ("whole", "part0", "part1"):
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY (n))")

        def literals(row):
            yield from (str(v) if isinstance(v, int) else f"'{v}'" for v in row.values())
            for column in self.types.values():
                yield self.random.choice(column.values)
                yield self.random.choice(column.values) if self.random.random() < 0.7 else "NULL"

        values = ", ".join(f"({', '.join(literals(row))})" for row in self.rows)
        database.execute(f"INSERT INTO whole VALUES {values}")

    def _case(self, featured: str) -> Case:
        pick = self.random.choice
        others = [*self.types, *(f"{name}_n" for name in self.types), *EXPRESSIONS]
        is_column = featured in self.types
        names = {pick([featured, f"{featured}_n"]) if is_column else featured}
        names.update(self.random.sample(others, pick([0, 0, 1, 2])))
        terms = [
            Term(name, pick(["asc", "desc"]), pick(["", "", "first", "last"]))
            for name in self.random.sample(sorted(names), len(names))
        ]
        key = pick(KEYS + [[featured, "id"], ["uuid", featured]] * is_column)
        where = pick([None, None, "shelf <> 2", "small = 7"])
        name = f"list{self.random.getrandbits(40)}"
        return Case(name, terms, key, pick([1, 1, 2]), pick(OBJECTS), where)

    def _index(self):
        """An index changes the plan, and on some databases the SQL."""
        for part in (0, 1):
            self.database.execute(f"CREATE UNIQUE INDEX by_id{part} ON part{part} (id)")
        for case in self.cases:
            order = {term.sql: term.direction for term in reversed(case.full_order())}
            is_plain = all(name.isidentifier() and "prose" not in name for name in order)
            if is_plain and self.random.random() < 0.6:
                names = dict.fromkeys(term.sql for term in case.full_order())
                columns = ", ".join(f"{name} {order[name]}" for name in names)
                self.database.execute(f"CREATE INDEX {case.name} ON part0 ({columns})")


def fetch(server, case: Case, user: str, size: int, cursor: str | None) -> tuple[list[int], dict]:
    answer = server.get(f"/{case.name}", login(user), page_size=size, cursor=cursor, **case.query)
    assert answer.status == 200, f"{server.log[-1]} for {case}"
    return [row["n"] for row in answer.json["data"]], answer.json


def page_size(world: World, rows: int) -> int:
    return max(1, rows // world.random.choice([2, 5, 9]) + world.random.choice([-1, 0, 1]))


def walk_both_ways(world: World, server, case: Case, user: str) -> int:
    """Walk to the end and back while rows come and go. Return the number of pages."""
    order, cursor = world.order(case, user), None
    pages = 0
    ahead = order
    for link in ("next_cursor", "prev_cursor"):
        while True:
            size = page_size(world, len(order))
            rows, page = fetch(server, case, user, size, cursor)
            rows = rows if link == "next_cursor" else rows[::-1]
            expected = [n for n in ahead if n in world.live]
            assert rows == expected[:size], (case, user, link)
            assert (page[link] is not None) == (len(expected) > size), (case, user, link)
            pages += 1
            if not page[link]:
                break
            cursor, ahead = page[link], ahead[ahead.index(rows[-1]) + 1 :]
            if world.random.random() < 0.3:
                dead = sorted(set(range(ROWS)) - world.live)
                world.toggle([rows[-1], *world.random.sample(dead, 2), expected[size]])
        if link == "prev_cursor" or not page["prev_cursor"]:
            break
        behind = order.index(rows[0]) if rows else len(order) - len(ahead)
        cursor, ahead = page["prev_cursor"], order[:behind][::-1]
    return pages
