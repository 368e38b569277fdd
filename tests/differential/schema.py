"""A random schema: the tables `a` and `b`, which have the same columns, and a view `v` of them.

The column `n` names a row. It is even in `a` and odd in `b`.
"""

import uuid
from dataclasses import dataclass, field
from random import Random

from differential.column_types import POSTGRES_SETUP, Type, quote, types_of

TABLES = ("a", "b")
SPARE_ROWS = 20  # This many may be inserted later.

# These are unique across both tables, except that the tables share values of `id`.
KEYS = [["n"], ["id"], ["code"], ["uid"], ["shelf", "slot"]]

VIEWS = [
    "SELECT {columns} FROM a",
    "SELECT {columns} FROM a WHERE shelf <> 1",
    "SELECT {columns} FROM a UNION ALL SELECT {columns} FROM b",
    "SELECT {columns} FROM a WHERE ref IN (SELECT n FROM b)",
    "SELECT {columns} FROM (SELECT * FROM a ORDER BY n LIMIT 1000) first_rows",
    "SELECT {outer} FROM a LEFT JOIN a twin ON twin.n = a.n AND twin.shelf <> 2",
]
LAYOUTS = {
    "sqlite": ["plain", "without rowid"],
    "postgres": ["plain", "plain", "range", "hash", "inherited"],
    "mysql": ["plain", "plain", "range", "hash"],
    # MyISAM is left out. With an index, its own `a = 'x ' AND b > 1` misses the rows that hold 'x'.
    "mariadb": ["plain", "plain", "range", "hash", "aria"],
}


@dataclass(eq=False)
class Column:
    name: str
    type: Type
    is_nullable: bool
    may_change_family: bool = False  # Lists use it only in ways that suit any type.


def identity(n: int) -> dict:
    return {
        "n": n,
        "id": 2**60 + n // 2 * 37 % 1009,
        "code": f"{'aBc'[n % 3]}-{n}",
        "uid": str(uuid.UUID(int=(n + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128, version=4)),
        "shelf": n % 5,
        "slot": n // 5,
    }


@dataclass
class Schema:
    database: object
    random: Random
    history: list[str] = field(default_factory=list)  # every statement that made it

    def __post_init__(self):
        self.kind = self.database.kind
        self.types = types_of(self.kind)
        self.layout = self.random.choice(LAYOUTS[self.kind])
        # Only a long run of hidden rows makes keysetd bind a caller's candidates.
        self.rows = self.random.choice([30, 40, 50, 400])
        self.next_n = self.rows
        self.indexes: dict[str, str] = {}  # the columns of each index on `a`
        self.columns = self._draw_columns()
        self.view = self.random.choice(VIEWS)
        for sql in POSTGRES_SETUP * (self.kind == "postgres"):
            self.run(sql)
        for start, table in enumerate(TABLES):
            self.create_table(table)
            self.insert(table, range(start, self.rows, 2))
        if self.layout == "inherited":
            self._move_rows_to_a_child()
        self.create_view()

    def run(self, sql: str):
        self.database.execute(sql)
        self.history.append(sql)

    def _draw_columns(self) -> list[Column]:
        pick, types = self.random.choice, self.types
        texts = [type_ for type_ in types.values() if type_.family == "text"]
        fixed = [types["int"], types["document"], pick(texts)]
        fixed += self.random.sample(list(types.values()), 6)
        columns = [Column(f"c{i}", type_, pick([True, False])) for i, type_ in enumerate(fixed)]
        changing = types[pick(["int", "small", "born", "single"])]
        return [*columns, Column("changing", changing, pick([True, False]), True)]

    def definition(self, column: Column) -> str:
        return f"{column.name} {column.type.sql} {'NULL' if column.is_nullable else 'NOT NULL'}"

    def create_table(self, table: str):
        is_postgres = self.kind == "postgres"
        uid = "UUID" if self.kind in ("postgres", "mariadb") else "CHAR(36)"
        fixed = ["n INTEGER", "id BIGINT", "code VARCHAR(9)", f"uid {uid}", "shelf INT", "slot INT"]
        columns = [f"{column} NOT NULL" for column in fixed] + ["ref INT"]
        columns += map(self.definition, self.columns)
        layout = "plain" if table == "b" else self.layout
        suffix = {
            "without rowid": "WITHOUT ROWID",
            "aria": "ENGINE = Aria",
            "hash": "PARTITION BY HASH (n)" + " PARTITIONS 3" * (not is_postgres),
            "range": "PARTITION BY RANGE (n)"
            + " (PARTITION p VALUES LESS THAN (14), PARTITION q VALUES LESS THAN MAXVALUE)"
            * (not is_postgres),
        }.get(layout, "")
        self.run(f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY (n)) {suffix}")
        bounds = {
            "hash": [f"WITH (MODULUS 2, REMAINDER {remainder})" for remainder in (0, 1)],
            "range": ["FROM (MINVALUE) TO (14)", "FROM (14) TO (MAXVALUE)"],
        }
        for bound in bounds.get(layout, []) * is_postgres:
            part = f"part{len(self.history)}"
            self.run(f"CREATE TABLE {part} PARTITION OF {table} FOR VALUES {bound}")

    def _move_rows_to_a_child(self):
        self.run("CREATE TABLE child () INHERITS (a)")
        self.run("INSERT INTO child SELECT * FROM ONLY a WHERE n % 3 = 0")
        self.run("DELETE FROM ONLY a WHERE n % 3 = 0")
        # From Postgres 18 on, a child must keep its parent's NOT NULL.
        if self.database.connection.info.server_version < 180000:
            loose = self.random.choice(self.columns).name
            self.run(f"ALTER TABLE child ALTER {loose} DROP NOT NULL")
            self.run(f"UPDATE child SET {loose} = NULL WHERE n % 4 = 0")

    def insert(self, table: str, numbers, **literals: str):
        """Each column's value is drawn, unless `literals` gives it."""

        def row(n):
            yield from (str(v) if isinstance(v, int) else quote(v) for v in identity(n).values())
            yield self.random.choice(["NULL", *[str(self.random.randrange(self.rows))] * 5])
            for column in self.columns:
                is_null = column.is_nullable and self.random.random() < 0.25
                drawn = "NULL" if is_null else self.random.choice(column.type.stored)
                yield literals.get(column.name, drawn)

        rows = ", ".join(f"({', '.join(row(n))})" for n in numbers)
        self.run(f"INSERT INTO {table} VALUES {rows}")

    def create_view(self, verb: str = "CREATE"):
        fixed, drawn = [*identity(0), "ref"], [column.name for column in self.columns]
        outer = [f"a.{name}" for name in fixed] + [f"twin.{name}" for name in drawn]
        query = self.view.format(columns=", ".join(fixed + drawn), outer=", ".join(outer))
        self.run(f"{verb} VIEW v AS {query}")

    def create_index(self, columns: str):
        name = f"index{len(self.history)}"
        self.run(f"CREATE INDEX {name} ON a ({columns})")
        self.indexes[name] = columns

    def drop_index(self, name: str):
        del self.indexes[name]
        self.run(f"DROP INDEX {name}" + " ON a" * self.database.is_mysql)
