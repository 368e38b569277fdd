"""Random expressions over a schema's columns, and conditions that compare them with a value."""

from dataclasses import dataclass, replace

from differential.column_types import NUMBERS, TIMES, Type
from differential.schema import Column, Schema

# In these, {c} is a column and {k} a constant. Each has the name of its result's type, or None
# if that is the column's. One that a database rejects is simply drawn again.
ANY_EXPRESSIONS = [
    ("COALESCE({c}, {k})", None),
    ("NULLIF({c}, {k})", None),
    ("CASE WHEN t.shelf < 3 THEN {c} END", None),
    ("(SELECT {s} FROM b s WHERE s.n = t.ref)", None),
    ("CASE WHEN {c} IS NULL THEN 10 ELSE t.shelf END", "int"),
    ("({c} IS NULL)", "flag"),
    ("(SELECT COUNT(*) FROM b s WHERE {s} = {c})", "int"),
]
NUMBER_EXPRESSIONS = [
    ("{c} - 1", None),
    ("2 * {c} + t.shelf", None),
    ("-{c}", None),
    ("ABS({c})", None),
    ("CAST({c} AS DECIMAL(12, 2))", "price"),
    ("CAST({c} AS CHAR(40))", "word"),
]
EXPRESSIONS = {
    "integer": [("{c} % 7", None), ("{c} * 0.5", "price"), ("{c} / 7.0", "price")],
    "decimal": [("{c} / 3", None), ("ROUND({c}, 1)", None)],
    "float": [("{c} / 7", "double")],
    "text": [
        ("lower({c})", None),
        ("substr({c}, 1, 1)", None),
        ("TRIM({c})", None),
        ("replace({c}, 'k', '1')", None),
        ("length({c})", "int"),
    ],
    "timestamp": [("date({c})", "born")],
}
OWN_EXPRESSIONS = {
    "sqlite": {
        "document": [("json_extract({c}, '$.seats')", "int"), ("{c} ->> '$.name'", "word")],
        "timestamp": [("strftime('%H', {c})", "word")],
        "text": [("{c} || '0'", None), ("CAST({c} AS INTEGER)", "int")],
    },
    "postgres": {
        "document": [("({c} ->> 'seats')::int", "int"), ("{c} ->> 'name'", "word")],
        "timestamp": [("{c}::date", "born"), ("date_trunc('hour', {c})", None)],
        "date": [("EXTRACT(YEAR FROM {c})", "price"), ("{c} + 1", None)],
        "integer": [("{c}::text", "word")],
        "enum": [("{c}::text", "word")],
        "text": [("{c} || '0'", None), ('({c} COLLATE "de-x-icu")', None)],
    },
    "mysql": {
        "document": [
            ("JSON_EXTRACT({c}, '$.seats')", "int"),
            ("JSON_UNQUOTE(JSON_EXTRACT({c}, '$.name'))", "word"),
        ],
        "timestamp": [("HOUR({c})", "int"), ("{c} + INTERVAL 1 HOUR", None)],
        # Under some plans, MySQL turns a bare YEAR() outside 1901 to 2155 into 0.
        "date": [("YEAR({c}) + 0", "int")],
        "text": [("CONCAT({c}, '0')", None), ("CONVERT({c} USING utf8mb4)", "word")],
    },
}

# In these, {e} is an expression, {s} the same over the table `s`, {v} the value, {vs} one or more
# values, and {k} a constant.
EQUALITIES = [
    "{e} = {v}",
    "{e} = {v}",
    "{v} = {e}",
    "{e} <> {v}",
    "NOT ({e} = {v})",
    "{e} IN ({vs})",
    "{e} IN ({vs})",
    "{e} NOT IN ({vs})",
    "{e} IN ({v}, {k})",
    "({e} = {v} OR t.shelf = 1)",
    "({v} IS NULL OR {e} = {v})",
    "{e} = COALESCE({v}, {e})",
    "CASE WHEN {e} = {v} THEN 1 ELSE 0 END = 1",
    "CASE {e} WHEN {v} THEN 1 ELSE 0 END = 1",
    "NULLIF({e}, {v}) IS NULL",
    "({e}, t.shelf) = ({v}, 1)",
    "EXISTS (SELECT 1 FROM b s WHERE s.n = t.ref AND {s} = {v})",
    "t.ref IN (SELECT s.n FROM b s WHERE {s} IN ({vs}))",
]
RANGES = [
    "{e} < {v}",
    "{e} >= {v}",
    "{e} > {v}",
    "{v} >= {e}",
    "NOT {e} <= {v}",
    "{e} BETWEEN {v} AND {k}",
    "{e} NOT BETWEEN {k} AND {v}",
    "{v} BETWEEN {k} AND {e}",
    "({e}, t.n) > ({v}, 10)",
]
ARITHMETIC = [
    "{e} < {v} + 1",
    "{v} * 2 >= {e}",
    "{e} - {v} > 0",
    "ABS({e} - {v}) <= 3",
    "{e} > -{v}",
    "{e} >= ABS({v})",
]
PATTERNS = ["{e} LIKE {v}", "{e} NOT LIKE {v}", "lower({e}) = lower({v})"]
OWN_CONDITIONS = {
    "sqlite": {"any": ["{e} IS {v}"], "text": ["{e} LIKE {v} || '%'", "instr({e}, {v}) > 0"]},
    "postgres": {
        "any": ["{e} IS DISTINCT FROM {v}", "{v} = ANY (ARRAY[{e}, {k}])"],
        "text": ["{e} ILIKE {v} || '%'", "strpos({e}, {v}) > 0"],
    },
    "mysql": {"any": ["{e} <=> {v}"], "text": ["{e} LIKE CONCAT({v}, '%')"]},
}


def own(table: dict, kind: str) -> dict:
    return table.get(kind, table["mysql"])


@dataclass
class Expression:
    column: Column
    template: str = "{c}"
    constant: str = ""
    result: Type | None = None

    @property
    def type(self) -> Type:
        """It follows the column through DDL."""
        return self.result or self.column.type

    @property
    def is_column(self) -> bool:
        return self.template == "{c}"

    @property
    def has_declared_type(self) -> bool:
        """On SQLite, only an expression that returns a column's own value has a type."""
        return self.is_column or (self.template, None) in ANY_EXPRESSIONS

    def sql(self, table: str = "t") -> str:
        name = self.column.name
        return self.template.format(c=f"{table}.{name}", s=f"s.{name}", k=self.constant)


@dataclass
class Comparison:
    expression: Expression
    template: str
    constant: str

    @property
    def takes_several(self) -> bool:
        return "{vs}" in self.template

    @property
    def is_range(self) -> bool:
        return self.template in RANGES

    def sql(self, value: str, wrap: str = "{}") -> str:
        """`wrap` goes around the expression and the constant."""
        e, s = (wrap.format(self.expression.sql(table)) for table in "ts")
        if not self.expression.is_column and not self.template.startswith(("{e} <", "{e} >")):
            e, s = f"({e})", f"({s})"
        return self.template.format(e=e, s=s, v=value, vs=value, k=wrap.format(self.constant))


def _constant(schema: Schema, type_: Type) -> str:
    texts = [text for text in type_.texts() if type_.can_hold(text)]
    return type_.literal(schema.random.choice(texts), schema.kind)


def draw_expression(schema: Schema, column: Column | None = None) -> Expression:
    column = column or schema.random.choice(schema.columns)
    family = column.type.family
    if column.may_change_family or schema.random.random() < (0.1 if family == "document" else 0.55):
        return Expression(column)
    choices = own(OWN_EXPRESSIONS, schema.kind).get(family, []) * 2
    if family not in NUMBERS or column.type.is_small:
        choices += (EXPRESSIONS.get(family, []) + NUMBER_EXPRESSIONS * (family in NUMBERS)) * 2
    template, name = schema.random.choice(choices + ANY_EXPRESSIONS * (family != "document"))
    keeps_width = schema.kind == "postgres" and template in ("-{c}", "ABS({c})")
    if column.type.is_single and (template, None) in NUMBER_EXPRESSIONS and not keeps_width:
        name = "double"
    result = schema.types[name] if name else None
    if result and result.family == family == "text":
        result = replace(result, stored=column.type.stored)
    return Expression(column, template, _constant(schema, column.type), result)


def draw_comparison(schema: Schema, only_equality: bool = False) -> Comparison:
    """`only_equality` applies to texts. An exact comparison of texts has no one order."""
    expression = draw_expression(schema)
    type_, conditions = expression.type, own(OWN_CONDITIONS, schema.kind)
    choices = EQUALITIES + conditions["any"]
    if not (only_equality and type_.family in ("text", "enum", "other", "document")):
        choices += RANGES * (3 if type_.family in NUMBERS + TIMES else 1)
        choices += (PATTERNS + conditions["text"]) * 2 * (type_.family == "text")
    if expression.column.may_change_family:
        choices = [choice for choice in choices if "{k}" not in choice]
    elif type_.is_small and not type_.is_single:  # Arithmetic leaves a float's width open.
        choices += ARITHMETIC * 2
    return Comparison(expression, schema.random.choice(choices), _constant(schema, type_))
