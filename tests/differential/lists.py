"""Random lists over a schema, and their settings."""

from dataclasses import dataclass, field

from differential.column_types import DECLARABLE
from differential.expressions import Comparison, Expression, draw_comparison, draw_expression
from differential.schema import KEYS, Column, Schema

SOURCES = [
    ["a t"],
    ["a t"],
    ["a t"],
    ["v t"],
    ["a t", "b t"],
    ["a t LEFT JOIN b j ON j.n = t.ref"],
    ["a t JOIN b j ON j.n = t.ref"],
    ["b j RIGHT JOIN a t ON j.n = t.ref"],
    ["(SELECT * FROM a WHERE shelf <> 3) t"],
]
OBJECTS = ["{n}", "{code}", "{uid}", "{shelf}/{slot}", "{slot}"]


@dataclass
class Term:
    expression: Expression
    table: str
    direction: str
    nulls: str

    @property
    def sql(self) -> str:
        return self.expression.sql(self.table)


@dataclass
class Condition:
    name: str
    origin: str  # filter, path, claim or sub
    comparison: Comparison
    is_declared: bool  # whether `types` names its type

    @property
    def is_identity(self) -> bool:
        return self.origin in ("claim", "sub")

    @property
    def placeholder(self) -> str:
        return {"claim": f"claims.{self.name}", "sub": "sub"}.get(self.origin, self.name)


@dataclass
class Detail:
    parent: str
    match: str
    value: Expression


@dataclass
class List:
    name: str
    sources: list[str] = field(default_factory=lambda: ["a t"])
    key: list[str] = field(default_factory=lambda: ["n"])
    fields: dict[str, tuple[Expression, str]] = field(default_factory=dict)  # each with its table
    sorts: dict[str, list[Term]] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    searched: list[Column] = field(default_factory=list)  # by the filter `q`
    detail: Detail | None = None
    object: str | None = None

    @property
    def path(self) -> str:
        parameters = [f"/{{{c.name}}}" for c in self.conditions if c.origin == "path"]
        return f"/{self.name}{''.join(parameters)}"

    def settings(self) -> dict:
        sql = {c.name: c.comparison.sql(f":{c.placeholder}") for c in self.conditions}
        filters = {c.name: sql.pop(c.name) for c in self.conditions if c.origin == "filter"}
        if self.searched:
            filters["q"] = {"contains": [f"t.{column.name}" for column in self.searched]}
        settings = {
            "name": self.name,
            "path": self.path,
            "from": self.sources,
            "where": " AND ".join(sql.values()),
            "key": [f"t.{name}" for name in self.key],
            "fields": ["t.n", *({name: e.sql(table)} for name, (e, table) in self.fields.items())],
            "sorts": {
                name: [f"{term.sql} {term.direction} {term.nulls}".strip() for term in terms]
                for name, terms in self.sorts.items()
            },
            "filters": filters,
            "types": {
                c.placeholder: c.comparison.expression.type.family
                for c in self.conditions
                if c.is_declared
            },
            "permission": "public",
        }
        if self.object:
            object_ = "row:" + self.object.replace("{", "{t.")
            # The tables' rows are meant to share their objects, so each table names the same one.
            objects = [object_] * len(self.sources) if len(self.sources) > 1 else object_
            settings["permission"] = {"object": objects, "relation": "viewer"}
        if self.detail:
            more = {"from": "b d", "match": f"d.{self.detail.match}", "order": "d.n DESC"}
            more["parent"] = f"t.{self.detail.parent}"
            more["fields"] = ["d.n", {"value": self.detail.value.sql("d")}]
            settings["details"] = {"more": more}
        return {name: value for name, value in settings.items() if value}


def _draw_term(schema: Schema, tables: str) -> Term:
    pick = schema.random.choice
    nulls = pick(["", "", "", "nulls first", "nulls last"])
    expression = draw_expression(schema)
    # keysetd refuses to sort by MySQL's JSON, so that is seldom drawn.
    while expression.column.type.family == "document" and schema.random.random() < 0.9:
        expression = draw_expression(schema)
    return Term(expression, pick(tables), pick(["asc", "desc"]), nulls)


def _draw_condition(schema: Schema, name: str, origin: str) -> Condition:
    while True:
        comparison = draw_comparison(schema, only_equality=origin in ("claim", "sub"))
        expression = comparison.expression
        # These two compare JSON as text, and a claim's object has no one text.
        is_json_text = schema.kind in ("mariadb", "sqlite") and expression.type.family == "document"
        if {"sub": expression.type.family == "text", "claim": not is_json_text}.get(origin, True):
            break
    # `types` has one name for both widths of float, so it would not say which literal is right.
    may_declare = expression.type.family in DECLARABLE and not expression.type.is_single
    may_declare &= not expression.column.may_change_family
    return Condition(name, origin, comparison, may_declare and schema.random.random() < 0.3)


def _draw_detail(schema: Schema) -> Detail:
    column = schema.random.choice(schema.columns).name
    parent, match = schema.random.choice([("n", "ref"), ("ref", "n"), *[(column, column)] * 3])
    if schema.rows > 100:  # A column's few values would give each row too many details.
        parent, match = "n", "ref"
    return Detail(parent, match, Expression(schema.random.choice(schema.columns)))


def can_name_objects(column: Column) -> bool:
    is_integer = column.type.family == "integer" and "INT" in column.type.sql
    return is_integer or column.type.family in ("text", "uuid", "bytes", "enum")


def draw_list(schema: Schema, name: str) -> List:
    random, pick = schema.random, schema.random.choice
    sources = pick(SOURCES)
    tables = "ttj" if "JOIN" in sources[0] else "t"
    drawn = List(name, sources, pick([key for key in KEYS if key != ["id"] or sources != ["v t"]]))
    for number in range(pick([0, 1, 2, 3])):
        expression = draw_expression(schema)
        # A field may have the name of a column that a sort uses.
        label = pick([f"field{number}", expression.column.name])
        drawn.fields[label] = expression, pick(tables)
    for sort in ("first", "second"):
        drawn.sorts[sort] = [_draw_term(schema, tables) for _ in range(pick([1, 1, 2, 3]))]
    origins = ["filter"] * pick([1, 2, 3])
    origins += pick([[], [], [], [], ["claim"], ["claim"], ["sub"], ["path"]])
    drawn.conditions = [_draw_condition(schema, f"p{i}", o) for i, o in enumerate(origins)]
    if random.random() < 0.2:
        texts = [c for c in schema.columns if c.type.family == "text"]
        drawn.searched = random.sample(texts, min(len(texts), pick([1, 2])))
    if random.random() < 0.25:
        drawn.detail = _draw_detail(schema)
    if random.random() < 0.4 or schema.rows > 100:
        shared = [c for c in schema.columns if can_name_objects(c) and not c.may_change_family]
        drawn.object = pick(OBJECTS + [f"{{{column.name}}}" for column in shared])
    return drawn
