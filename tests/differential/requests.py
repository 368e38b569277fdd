"""Random requests to a list: its sort, its caller, and a value for each of its conditions."""

import json
import re
from dataclasses import dataclass, field
from decimal import Decimal

from differential.column_types import NUMBERS, TIMES
from differential.expressions import ARITHMETIC
from differential.lists import Condition, List
from differential.schema import Schema

# Callers that only an exact comparison tells apart, and the share of objects that each may see.
CALLERS = {"a": 1, "A": 0.5, "á": 0.1, "a ": 0, "ss": 0.04, "ß": 0.3, "中文": 0.1, "10": 0}

# A value that is nearly of the type may be refused. Otherwise it must be compared as it is.
NEARLY = {"integer": ("price", "0.5"), "date": ("moment", "2024-02-29T20:00:00")}
MISSING = object()


@dataclass
class Argument:
    condition: Condition
    texts: list[str]
    written_as: str = ""  # the name of the literal's type, if that is not the expression's
    printed_for: int | None = None  # the `n` of the row for which keysetd printed the text
    claim: object = None

    def is_number_for_text(self) -> bool:
        """After DDL, a claim that was drawn for the old type may be of the wrong type."""
        family = self.condition.comparison.expression.type.family
        return family == "text" and isinstance(self.claim, int | float)


@dataclass
class Request:
    list: List
    sort: str
    caller: str
    arguments: list[Argument] = field(default_factory=list)
    search: str | None = None
    statuses: set[int] = field(default_factory=set)  # the refusals that are right
    must_fail: bool = False

    def claims(self) -> dict:
        sent = [a for a in self.arguments if a.condition.origin == "claim"]
        return {a.condition.name: a.claim for a in sent if a.claim is not MISSING}

    def texts(self, origin: str) -> dict[str, list[str]]:
        return {a.condition.name: a.texts for a in self.arguments if a.condition.origin == origin}

    def allow(self, status: int, is_certain: bool = False):
        self.statuses.add(status)
        self.must_fail |= is_certain


def _as_claim(text: str, family: str):
    """The JSON that a login would hold, or None if JSON's numbers cannot hold the value."""
    if family == "boolean":
        return text == "true"
    if family in ("json", "document"):
        return json.loads(text) if text.startswith("{") else None
    if family not in NUMBERS:
        return text
    number = json.loads(text)
    is_exact = Decimal(repr(number)) == Decimal(text) and abs(number) < 2**63
    return number if is_exact else None


def _draw_wrong(schema: Schema, request: Request, condition: Condition) -> Argument | None:
    expression = condition.comparison.expression
    has_type = schema.kind != "sqlite" and expression.column.type.family != "document"
    has_type |= condition.is_declared
    has_type |= expression.is_column and condition.comparison.template == "{e} = {v}"
    is_strict = expression.type.family in (*NUMBERS, *TIMES, "boolean", "uuid") and has_type
    choices = ["no!"] * is_strict
    if condition.origin == "claim":
        choices.append(MISSING)
    if condition.origin == "claim" and expression.type.family not in ("json", "document"):
        choices += [{"a": 1}]
        if not expression.type.sql.endswith("[]"):
            choices += [[[1]]] + [[1, 2]] * (not condition.comparison.takes_several)
    if not choices:
        return None
    request.allow(403 if condition.origin == "claim" else 400, is_certain=True)
    return Argument(condition, ["no!"], claim=schema.random.choice(choices))


def _draw_argument(schema: Schema, request: Request, condition: Condition, printed) -> Argument:
    random, comparison = schema.random, condition.comparison
    expression, type_ = comparison.expression, comparison.expression.type
    if condition.origin == "sub":
        return Argument(condition, [request.caller])
    if random.random() < 0.03 and (wrong := _draw_wrong(schema, request, condition)):
        return wrong
    if condition.origin == "filter" and expression.is_column:
        if random.random() < 0.3 and (known := printed(expression.column)):
            n, text = random.choice(known)
            # keysetd prints a TINYINT(1) as a boolean, which `types` or arithmetic rules out.
            is_number = condition.is_declared or comparison.template in ARITHMETIC
            if is_number and type_.family == "integer" and text.isalpha():
                request.allow(400)
            return Argument(condition, [text], printed_for=n)
        if random.random() < 0.05 and type_.family in NEARLY:
            request.allow(400)
            name, text = NEARLY[type_.family]
            return Argument(condition, [text], written_as=name)

    texts = [text for text in type_.texts() if text or condition.origin != "path"]
    if condition.origin == "claim":
        texts = [text for text in texts if _as_claim(text, type_.family) is not None]
    is_list = comparison.takes_several and condition.origin != "path"
    texts = random.choices(texts, k=random.choice([1, 2, 3]) if is_list else 1)
    if condition.origin != "claim":
        return Argument(condition, texts)
    claims = [_as_claim(text, type_.family) for text in texts]
    return Argument(condition, texts, claim=claims if len(claims) > 1 else claims[0])


def _may_be_refused(kind: str, argument: Argument) -> bool:
    """Postgres gives a value the type of an integer beside it, and not that of the expression."""
    comparison = argument.condition.comparison
    type_, template = comparison.expression.type, comparison.template
    # Postgres takes no pattern that ends with its escape character.
    if kind == "postgres" and template.endswith("LIKE {v}") and argument.texts[0].endswith("\\"):
        return argument.condition.origin in ("filter", "path")
    if kind == "postgres" and type_.family in NUMBERS and not argument.condition.is_declared:
        is_beside_an_integer = re.search(r"\{v\} ([+*]|BETWEEN)", template)
        return bool(is_beside_an_integer) and not argument.texts[0].lstrip("-").isdigit()
    return False


def draw_request(schema: Schema, list_: List, printed) -> Request:
    """`printed` gives the rows' numbers, and what keysetd printed for them, for a column."""
    random = schema.random
    request = Request(list_, random.choice(list(list_.sorts)), random.choice(list(CALLERS)))
    if list_.object and " " in request.caller:
        request.allow(403, is_certain=True)
    filters = [c for c in list_.conditions if c.origin == "filter"]
    sent = random.sample(filters, min(len(filters), random.choice([0, 1, 1, 1, 1, 2])))
    for condition in list_.conditions:
        if condition.origin != "filter" or condition in sent:
            request.arguments.append(_draw_argument(schema, request, condition, printed))
            if _may_be_refused(schema.kind, request.arguments[-1]):
                request.allow(403 if condition.is_identity else 400)
    if list_.searched and random.random() < 0.5:
        request.search = random.choice([text for text in schema.types["word"].texts() if text])
    return request
