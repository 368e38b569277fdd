"""The database's own answer to a request: one unpaged statement, with its values as literals."""

import base64
import json
import math
import re
import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import psycopg
import pymysql
from psycopg.types.string import TextLoader
from pymysql.constants import FIELD_TYPE

from differential.column_types import TIMES, Type, quote
from differential.expressions import Expression
from differential.lists import List
from differential.requests import Argument, Request
from differential.schema import Schema

REJECTIONS = (sqlite3.Error, psycopg.Error, pymysql.Error)
EXACT_COLLATIONS = {"mysql": "utf8mb4_0900_bin", "mariadb": "utf8mb4_nopad_bin"}
IN_NO_ROW = "~in no row~"


@dataclass
class Rounded:
    """MySQL's text protocol gives only six digits of a FLOAT, and D places of a DOUBLE(M, D)."""

    value: float
    error: float


def _instant(value) -> int | None:
    """Microseconds since 1970, for each way in which SQLite's tables here hold a time."""
    if not isinstance(value, str):
        return value and value * 10 ** (16 - len(str(value)))
    parts = r"(\d+)-(\d+)-(\d+)(?:[ T](\d+):(\d+)(?::(\d+)(\.\d+)?)?)?(?:Z|([+-]\d\d):00)?"
    *clock, fraction, offset = re.fullmatch(parts, value).groups("0")
    since = datetime(*map(int, clock)) - datetime(1970, 1, 1) - timedelta(hours=int(offset))
    return since // timedelta(microseconds=1) + int(Decimal(fraction) * 10**6)


def _truth(value) -> bool | None:
    return None if value is None else value in (1, "t", "true")


def prepare_session(database):
    """Times arrive as text, because Python's types cannot hold all of them."""
    connection = database.connection
    if database.kind == "sqlite":
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.create_function("instant", 1, _instant)
        connection.create_function("truth", 1, _truth)
    elif database.is_postgres:
        database.execute("SET TIME ZONE 'UTC'")
        for name in "date time timetz timestamp timestamptz interval inet daterange".split():
            connection.adapters.register_loader(name, TextLoader)
    else:
        # A cast to text takes the session's collation, so this is the one that keysetd has.
        database.execute("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci")
        database.execute("SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'")
        if database.kind == "mysql":
            # A condition that is pushed into a union loses the collation of its casts.
            database.execute("SET optimizer_switch = 'derived_condition_pushdown=off'")
        for name in ("DATE", "TIME", "DATETIME", "TIMESTAMP"):
            del connection.decoders[getattr(FIELD_TYPE, name)]


def _read_mysql(value, type_: int, places: int):
    if value is not None and type_ == FIELD_TYPE.FLOAT:
        return Rounded(value, abs(value) * 1e-5)
    if value is not None and type_ == FIELD_TYPE.DOUBLE and places < 31:
        return Rounded(value, 10**-places / 2)
    return value


def _without_padding(time: str) -> str:
    time = re.sub(r"(?<=\d)T(?=\d)", " ", re.sub(r"(Z|\+00)$", "", time))
    return re.sub(r"(\.\d*?)0+$", r"\1", time).rstrip(".")


def agrees(printed, stored) -> bool:
    """Whether a value in keysetd's JSON is the one that the database's own client read."""
    if printed is None or stored is None:
        return printed is stored or (printed is None and stored == "null")
    if isinstance(printed, bool) and stored in ("t", "f", "true", "false"):
        return printed == _truth(stored)
    if isinstance(stored, Rounded):
        return abs(float(printed) - stored.value) <= stored.error
    if isinstance(stored, bytes):
        return printed == base64.b64encode(stored).decode()
    if isinstance(stored, int | float | Decimal):
        try:
            number = Decimal(printed)
        except (ArithmeticError, TypeError, ValueError):
            return False
        if number.is_nan():
            return math.isnan(stored)
        return (float(number) if isinstance(stored, float) else number) == stored
    if isinstance(stored, uuid.UUID):
        return printed == str(stored)
    if printed == stored or not isinstance(stored, str):
        return printed == stored
    if isinstance(printed, str) and re.search(r"\d\d:\d\d", stored):
        return _without_padding(printed) == _without_padding(stored)
    try:
        return printed == json.loads(stored, parse_float=Decimal)
    except ValueError:
        return False


def object_id(template: str, values) -> str | None:
    texts = [value.hex() if isinstance(value, bytes) else str(value) for value in values]
    if None in values or not all(re.fullmatch(r"[^\s:#\0\ufffd]+", text) for text in texts):
        return None
    return re.sub(r"\{\w+\}", "{}", template).format(*texts)


class Oracle:
    def __init__(self, schema: Schema, grants: dict[str, set[str]]):
        self.schema, self.grants = schema, grants
        self.kind, self.database = schema.kind, schema.database
        self.last_sql = ""
        self._last_details = None, 0, {}

    def rows(self, request: Request) -> list[dict]:
        """The rows that the caller may see, in order."""
        list_ = request.list
        names = re.findall(r"\{(\w+)\}", list_.object or "")
        fields = [self._readable(*field) for field in list_.fields.values()]
        columns = ["t.n", *fields, *map(self._id_part, names)]
        conditions = [self.condition(argument) for argument in request.arguments]
        if request.search:
            conditions.append(self._contains(list_, request.search))
        self.last_sql = self._select(request, columns, conditions)
        rows, width = [], 1 + len(list_.fields)
        for values in self._query(self.last_sql):
            if names and object_id(list_.object, values[width:]) not in self.grants[request.caller]:
                continue
            rows.append(dict(zip(["n", *list_.fields], values[:width], strict=True)))
            if list_.detail:
                rows[-1]["more"] = self._details(list_).get(values[0], [])
        return rows

    def _query(self, sql: str) -> list:
        if not self.database.is_mysql:
            return self.database.query(sql)
        with closing(self.database.connection.cursor()) as cursor:
            cursor.execute(sql)
            described = [(column[1], column[5]) for column in cursor.description]
            return [
                [_read_mysql(value, *facts) for value, facts in zip(row, described, strict=True)]
                for row in cursor
            ]

    def _id_part(self, name: str) -> str:
        """The padding of a CHAR is no part of an id."""
        is_padded = any(c.name == name and c.type.sql == "CHAR(6)" for c in self.schema.columns)
        return f"t.{name}::text" if is_padded and self.kind == "postgres" else f"t.{name}"

    def _readable(self, expression: Expression, table: str) -> str:
        """MariaDB sends a BIT as bytes or as digits, depending on the plan."""
        is_bits = expression.type.sql.startswith("BIT")
        return f"({expression.sql(table)}){' + 0' * is_bits}"

    def order(self, request: Request) -> list[int]:
        """Of all the list's rows, whatever the conditions and the permissions."""
        return [n for (n,) in self.database.query(self._select(request, ["t.n"], []))]

    def has_answer(self, request: Request) -> bool:
        """A text that a column cannot hold has no place in that column's order."""
        return not any(
            argument.condition.comparison.is_range
            and not all(map(argument.condition.comparison.expression.type.can_hold, argument.texts))
            for argument in request.arguments
        )

    def _is_ranked(self, expression: Expression) -> bool:
        """MySQL sorts these by number, but a union turns them into texts."""
        return expression.is_column and expression.type.sql.startswith(("ENUM", "SET"))

    def _from(self, list_: List) -> str:
        if len(list_.sources) == 1:
            return list_.sources[0]
        ranked = [c.name for c in self.schema.columns if self._is_ranked(Expression(c))]
        ranks = "".join(f", {name} + 0 AS {name}_rank" for name in ranked)
        return f"(SELECT a.*{ranks} FROM a UNION ALL SELECT b.*{ranks} FROM b) t"

    def _select(self, request: Request, columns: list[str], conditions: list[str]) -> str:
        list_, order = request.list, []
        terms = list_.sorts[request.sort]
        for term in terms:
            if term.nulls:
                place = "DESC" if term.nulls == "nulls first" else "ASC"
                order.append(f"CASE WHEN {self._is_null(term.sql)} THEN 1 ELSE 0 END {place}")
            is_ranked = len(list_.sources) > 1 and self._is_ranked(term.expression)
            order.append(f"{term.sql}{'_rank' * is_ranked} {term.direction}")
        order += [f"t.{name} {terms[-1].direction}" for name in list_.key] + ["t.n % 2"]
        named = ", ".join(f"{sql} AS x{i}" for i, sql in enumerate(columns))
        where = " AND ".join(f"({condition})" for condition in conditions) or "1 = 1"
        return f"SELECT {named} FROM {self._from(list_)} WHERE {where} ORDER BY {', '.join(order)}"

    def _is_null(self, sql: str) -> str:
        """On Postgres, IS NULL also holds for a composite value whose members are NULL."""
        return f"num_nulls({sql}) = 1" if self.kind == "postgres" else f"({sql}) IS NULL"

    def _details(self, list_: List) -> dict[int, list[dict]]:
        version = len(self.schema.history)
        if self._last_details[0] is list_.detail and self._last_details[1] == version:
            return self._last_details[2]
        detail, found = list_.detail, {}
        for parent, n, value in self._query(
            f"SELECT t.n, d.n, {self._readable(detail.value, 'd')} FROM {self._from(list_)}"
            f" JOIN b d ON d.{detail.match} = t.{detail.parent} ORDER BY d.n DESC"
        ):
            found.setdefault(parent, []).append({"n": n, "value": value})
        self._last_details = detail, version, found
        return found

    def _contains(self, list_: List, text: str) -> str:
        pattern = quote("%" + re.sub(r"([%_!])", r"!\1", text) + "%", self.kind)
        tests = ["1 = 0"]
        # Postgres has no ILIKE for a nondeterministic collation, so the search takes another.
        collation = ' COLLATE "und-x-icu"' * any("blind" in c.type.sql for c in list_.searched)
        for column in list_.searched:
            sql = f"t.{column.name}"
            if self.kind == "postgres":
                tests.append(f"{sql}::text{collation} ILIKE {pattern} ESCAPE '!'")
            elif column.type.can_hold(text):
                tests.append(f"{sql} LIKE {pattern} ESCAPE '!'")
        return " OR ".join(tests)

    def condition(self, argument: Argument) -> str:
        comparison = argument.condition.comparison
        expression, wrap = comparison.expression, "{}"
        type_ = self.schema.types.get(argument.written_as, expression.type)
        has_type = expression.has_declared_type or argument.condition.is_declared
        is_nullif_of_time = type_.family in TIMES and "NULLIF" in expression.template
        is_list_of_times = type_.family == "time" and "IN (" in comparison.template
        is_value_in_range = "{v} BETWEEN" in comparison.template
        if self.kind == "sqlite" and type_.family in ("date", "timestamp"):
            wrap = "instant({})" if has_type or comparison.is_range else wrap
        elif self.kind == "sqlite" and type_.family == "boolean" and has_type:
            wrap = "truth({})"
        elif self.kind == "mysql" and (is_nullif_of_time or is_list_of_times):
            # NULLIF gives a text, by which 100:00 comes before 20:00 and differs from 100:00:00.0.
            # A list with a subquery in it can miss a time that it holds.
            wrap = f"CAST({{}} AS {type_.cast})"
        elif self.kind == "mysql" and type_.sql == "BIGINT UNSIGNED":
            # CASE takes -1 for the greatest unsigned number.
            wrap = "({} + 0.0)" if comparison.template.startswith("CASE") else wrap
        elif self.kind == "mysql" and type_.family == "text" and argument.condition.is_identity:
            # An index on the expression would compare by its own collation, whatever is asked for.
            wrap = wrap if expression.is_column or comparison.is_range else "CONCAT({})"
        elif self.kind == "postgres" and type_.family == "text" and argument.condition.is_identity:
            # CHAR would ignore a trailing space. That citext ignores case is the user's choice.
            wrap = wrap if expression.column.type.sql == "CITEXT" else "CAST({} AS text)"
        elif self.kind == "postgres" and type_.family == "text" and is_value_in_range:
            # A bound value has one type, which Postgres takes from the string beside it.
            wrap = "CAST({} AS text)"
        literals = (wrap.format(self._literal(argument, type_, text)) for text in argument.texts)
        # The items of an array of CHAR have lost their trailing spaces before they are compared.
        sides = "{}" if "ARRAY[" in comparison.template else wrap
        return comparison.sql(", ".join(literals), sides)

    def _literal(self, argument: Argument, type_: Type, text: str) -> str:
        comparison = argument.condition.comparison
        is_identity = argument.condition.is_identity
        if argument.printed_for is not None and type_.family != "text":
            name = comparison.expression.column.name
            return f"(SELECT {name} FROM a WHERE n = {argument.printed_for})"
        if type_.family == "untyped":
            sql = comparison.expression.sql("s" if "{s}" in comparison.template else "t")
            # A text that is no number differs from every number, and is neither less nor greater.
            number = text if text[0].isdigit() else "NULL" if comparison.is_range else f"'{text}'"
            return f"CASE typeof({sql}) WHEN 'text' THEN '{text}' ELSE {number} END"
        literal = type_.literal(text if type_.can_hold(text) else IN_NO_ROW, self.kind)
        is_exact = is_identity and not comparison.is_range
        if is_exact and self.database.is_mysql and type_.family in ("text", "enum", "other"):
            return f"{literal} COLLATE {EXACT_COLLATIONS[self.kind]}"
        return literal
