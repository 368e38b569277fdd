"""Random DDL. Each function makes one kind of change, or returns None if the schema allows none."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

from differential.column_types import Type, quote
from differential.lists import Term
from differential.schema import SPARE_ROWS, TABLES, VIEWS, Column, Schema

# The types that a column may change to. Only the last change rounds values.
NEW_TYPES = {
    "INT": ["big", "price", "word"],
    "SMALLINT": ["int", "double", "word"],
    "BIGINT": ["exact", "word"],
    "DATE": ["moment"],
    "FLOAT4": ["double", "price"],
}


@dataclass
class Change:
    reordered: Column | None = None  # the column whose type or order has changed
    keeps_values: bool = True
    made_nullable: Column | None = None
    toggles_union: bool = False  # A union makes MySQL sort an ENUM or a SET as a text.

    def keeps_sort_values(self, terms: list[Term], is_mysql: bool) -> bool:
        """MySQL's length() counts bytes, so a new character set changes it."""
        counted = [term.expression.column for term in terms if term.sql.startswith("length(")]
        return self.keeps_values and not (is_mysql and any(c is self.reordered for c in counted))

    def may_refuse_cursor(self, terms: list[Term]) -> bool:
        """A later term that places its NULLs may need one more value in the cursor."""
        types = [term.expression.column.type.sql for term in terms if term.expression.is_column]
        return (
            not self.keeps_values
            or (self.toggles_union and any(sql.startswith(("ENUM", "SET")) for sql in types))
            or any(term.expression.column is self.reordered for term in terms)
            or any(term.expression.column is self.made_nullable for term in terms[1:] if term.nulls)
        )


@contextmanager
def _without_view(schema: Schema):
    schema.run("DROP VIEW v")
    yield
    schema.create_view()


def _swap(schema: Schema, table: str):
    schema.create_table("new_table")
    schema.run(f"INSERT INTO new_table SELECT * FROM {table}")
    schema.run(f"ALTER TABLE {table} RENAME TO old_table")
    schema.run(f"ALTER TABLE new_table RENAME TO {table}")
    schema.run("DROP TABLE old_table" + " CASCADE" * (schema.kind == "postgres"))
    if table == "a":
        schema.indexes.clear()


def _redefine(schema: Schema, column: Column, postgres_action: str):
    for name, columns in list(schema.indexes.items()):
        # The column may no longer suit an index's expression, and MySQL cannot index a whole TEXT.
        if column.name in columns and ("(" in columns or column.type.sql == "TEXT"):
            schema.drop_index(name)
    with _without_view(schema):
        for table in TABLES:
            if schema.kind == "sqlite":
                _swap(schema, table)
            elif schema.kind == "postgres":
                schema.run(f"ALTER TABLE {table} ALTER {column.name} {postgres_action}")
            else:
                schema.run(f"ALTER TABLE {table} MODIFY {schema.definition(column)}")


def _retype(schema: Schema, column: Column, type_: Type):
    column.type = type_
    cast = type_.sql.split(" COLLATE")[0]
    _redefine(schema, column, f"TYPE {type_.sql} USING {column.name}::{cast}")


def _add_rows(schema: Schema, **literals: str):
    if schema.next_n < schema.rows + SPARE_ROWS:
        schema.insert("a", [schema.next_n, schema.next_n + 2], **literals)
        schema.next_n += 4


def allow_nulls(schema: Schema, column: Column) -> Change | None:
    if column.is_nullable:
        return None
    column.is_nullable = True
    if schema.kind == "postgres":  # The view stays, so that nothing else has changed.
        for table in TABLES:
            schema.run(f"ALTER TABLE {table} ALTER {column.name} DROP NOT NULL")
    else:
        _redefine(schema, column, "")
    _add_rows(schema, **{column.name: "NULL"})
    return Change(made_nullable=column)


def change_type(schema: Schema, column: Column) -> Change | None:
    old = column.type
    if not column.may_change_family or old.sql not in NEW_TYPES:
        return None
    new = schema.types[schema.random.choice(NEW_TYPES[old.sql])]
    _retype(schema, column, new)
    _add_rows(schema)
    return Change(column, keeps_values=old.sql != "FLOAT4")


def change_collation(schema: Schema, column: Column) -> Change | None:
    old = column.type
    if old.family != "text" or old.sql.startswith("CHAR"):
        return None
    texts = [type_ for type_ in schema.types.values() if type_.family == "text"]
    fit = [t for t in texts if t.codec in (old.codec, "utf-8") and t.sql.startswith(("V", "T"))]
    _retype(schema, column, replace(schema.random.choice(fit), stored=old.stored))
    return Change(column)


def add_label(schema: Schema, column: Column) -> Change | None:
    old, label = column.type, quote(f"label{len(schema.history)}")
    if old.family != "enum":
        return None
    column.type = replace(old, stored=(*old.stored, label))
    before = schema.random.choice([None, "'new'", "'done'"])
    if schema.kind == "postgres":
        schema.run(f"ALTER TYPE stage ADD VALUE {label}" + f" BEFORE {before}" * bool(before))
    else:
        sql = (
            old.sql.replace(before, f"{label}, {before}") if before else f"{old.sql[:-1]}, {label})"
        )
        _retype(schema, column, replace(column.type, sql=sql))
    _add_rows(schema, **{column.name: label})
    return Change(column)


def drop_index(schema: Schema, _: Column) -> Change | None:
    if not schema.indexes:
        return None
    schema.drop_index(schema.random.choice(list(schema.indexes)))
    return Change()


def swap_by_rename(schema: Schema, _: Column) -> Change | None:
    if schema.layout == "inherited":  # The child may hold NULLs that a new table would refuse.
        return None
    with _without_view(schema):
        _swap(schema, "a")
    _add_rows(schema)
    return Change()


def replace_view(schema: Schema, _: Column) -> Change | None:
    old, schema.view = schema.view, schema.random.choice(VIEWS)
    if schema.kind == "sqlite":
        schema.run("DROP VIEW v")
    schema.create_view("CREATE" if schema.kind == "sqlite" else "CREATE OR REPLACE")
    return Change(
        keeps_values="{outer}" not in old + schema.view,
        toggles_union=("UNION" in old) != ("UNION" in schema.view),
    )


# Those that suit few columns are tried more often.
CHANGES = [allow_nulls, change_collation] * 3 + [change_type, add_label] * 8
CHANGES += [drop_index, swap_by_rename, replace_view]


def make_change(schema: Schema, columns: list[Column]) -> tuple[str, Change]:
    """If the change is to a column, it is to one of these."""
    while True:
        function = schema.random.choice(CHANGES)
        if change := function(schema, schema.random.choice(columns)):
            return function.__name__, change
