"""The types that columns are drawn from, the values that requests send, and their literals."""

import base64
import re
from dataclasses import dataclass, replace

from declared.columns import COLUMNS, LABELS, MOMENTS, WORDS

NUMBERS = ("integer", "decimal", "float")
TIMES = ("date", "time", "timestamp")

# What `types` calls a family, if it has a name there.
DECLARABLE = (*NUMBERS, *TIMES, "boolean", "text", "bytes", "uuid")

# Other ways to write a timestamp in a request, and the time in UTC that each one means.
SPELLINGS = {
    "2024-11-03": "2024-11-03 00:00:00",
    "2024-11-03T01:30": "2024-11-03 01:30:00",
    "2024-11-03T09:00:00.2501": "2024-11-03 09:00:00.2501",
    "2024-11-03T05:30:00Z": "2024-11-03 05:30:00",
    "2024-11-03T08:30:00+02:00": "2024-11-03 06:30:00",
    "2024-02-29T20:00:00": "2024-02-29 20:00:00",
}

# Requests send these as well as the stored values.
OTHER_TEXTS = {
    "integer": ("2", "10", "-1", "40000", "1099511627776"),
    "decimal": ("2", "10", "0.25", "-1.50"),
    "float": ("2", "10", "0.25"),
    "boolean": ("true", "false"),
    "text": ("Łódź", "Á", "AB", "a%", "_", "k\\", "010"),
    "date": ("2024-11-03", "2024-03-01"),
    "time": ("09:00", "10:45:00"),
    "timestamp": tuple(SPELLINGS),
    "untyped": ("1", "1.5", "2", "a", "10"),
}


def quote(text: str, kind: str = "") -> str:
    escaped = text.replace("\\", "\\\\") if kind in ("mysql", "mariadb") else text
    return "'" + escaped.replace("'", "''") + "'"


@dataclass(frozen=True)
class Type:
    sql: str
    family: str
    stored: tuple[str, ...] = ()  # the literals that rows hold
    cast: str = ""  # what a literal is cast to, if it would otherwise have another type
    codec: str = "utf-8"  # Python's name for the character set

    def texts(self) -> list[str]:
        """Valid values, as a request writes them."""
        others = list(OTHER_TEXTS.get(self.family, ()))
        if self.sql == "YEAR":  # Whether 10 means 2010 depends on the server and on the operator.
            others = ["2000", "40000"]
        if self.family in ("boolean", "untyped"):
            return others
        texts = (self._text_of(literal) for literal in self.stored)
        return [text for text in texts if text is not None] + others

    def _text_of(self, literal: str) -> str | None:
        if self.family == "bytes":
            return base64.b64encode(bytes.fromhex(re.sub(r"['x\\]", "", literal))).decode()
        if self.family in NUMBERS:
            pattern = r"-?\d+" if self.family == "integer" else r"-?[\d.]+(e-?\d\d?)?"
            return literal.strip("'") if re.fullmatch(pattern, literal.strip("'")) else None
        text = literal[1:-1].replace("''", "'") if literal.startswith("'") else None
        is_plain_time = re.fullmatch(r"[1-9][\d: .-]+|0\d:[\d:.]+", text or "")
        return text if self.family not in TIMES or is_plain_time else None

    def literal(self, text: str, kind: str) -> str:
        if self.family == "bytes":
            digits = base64.b64decode(text).hex()
            return rf"'\x{digits}'::bytea" if kind == "postgres" else f"x'{digits}'"
        if self.family == "boolean":
            return text.upper()
        if self.family in TIMES[::2]:
            text = SPELLINGS.get(text, text) if len(text) > 10 else text
        if self.cast:
            return f"CAST({quote(text, kind)} AS {self.cast})"
        return f"({text})" if self.family in NUMBERS else quote(text, kind)

    def can_hold(self, text: str) -> bool:
        if self.codec == "utf8mb3":
            return all(ord(letter) < 0x10000 for letter in text)
        return text.encode(self.codec, "replace").decode(self.codec) == text

    @property
    def is_single(self) -> bool:
        """Whether it is a float of four bytes, in which 5.1 is not the double 5.1."""
        return self.cast in ("REAL", "FLOAT")

    @property
    def is_small(self) -> bool:
        """Whether arithmetic on it cannot overflow."""
        return (
            self.family in NUMBERS
            and all(abs(float(text)) < 1e20 for text in self.texts())
            and (self.family != "integer" or not re.search("BIG|UNSIGNED|BIT|YEAR", self.sql))
        )


FAMILIES = {
    "integer": "small big huge vintage bits mostly",
    "decimal": "exact scaled",
    "float": "wide narrow special rounded",
    "boolean": "flag",
    "text": "word padded prose caseless broken german cased latin modern",
    "date": "born",
    "time": "clock",
    "timestamp": "moment instant endless",
    "bytes": "raw",
    "uuid": "uid",
    "enum": "stage",
    "json": "tree",
    "untyped": "loose",
}
POSTGRES_CASTS = {
    "narrow": "REAL",
    "wide": "FLOAT8",
    "special": "FLOAT8",
    "born": "DATE",
    "clock": "TIME",
    "moment": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
    "endless": "TIMESTAMPTZ",
}
MYSQL_CASTS = {
    "narrow": "FLOAT",
    "rounded": "FLOAT",
    "wide": "DOUBLE",
    "born": "DATE",
    "clock": "TIME(6)",
    "moment": "DATETIME(6)",
    "instant": "DATETIME(6)",
}

POSTGRES_SETUP = [
    "CREATE EXTENSION citext",
    "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    "CREATE DOMAIN amount AS INT CHECK (VALUE > -100)",
    "CREATE TYPE pair AS (x INT, y TEXT)",
    f"CREATE TYPE stage AS ENUM ({', '.join(map(quote, LABELS))})",
]
DOCUMENTS = [f'{{"seats": {seats}, "name": "{name}"}}' for seats, name in enumerate("aAb9")] + [
    '{"seats": 50, "name": "10"}',
    '{"seats": 100}',
]


def _quoted(*texts: str) -> tuple[str, ...]:
    return tuple(map(quote, texts))


def _text(sql: str, codec: str = "utf-8") -> Type:
    empty = Type(sql, "text", codec=codec)
    return replace(empty, stored=_quoted(*filter(empty.can_hold, (*WORDS, "Á", "å", "z"))))


def _sqlite() -> dict[str, Type]:
    spelt = _quoted(
        "2024-11-03",
        "2024-11-03 00:00:00",
        "2024-11-03 01:30",
        "2024-11-03T01:30:00.000Z",
        "2024-11-03 05:30:00+00:00",
        "2024-11-03T08:30:00+02:00",
        "2024-11-02T23:00:00-05:00",
        "2024-11-03 09:00:00.250100",
    )
    seconds = ("1730592000", "1730597400", "1730611800", "1709236800")
    milliseconds = tuple(f"{second}000" for second in seconds)
    microseconds = (*(f"{second}000000" for second in seconds), "1730624400250100")
    return {
        "trimmed": _text("TEXT COLLATE RTRIM"),
        "spelt": Type("DATETIME", "timestamp", spelt),
        "seconds": Type("TIMESTAMP", "timestamp", seconds),
        "milliseconds": Type("DATETIME", "timestamp", milliseconds),
        "any_time": Type("DATETIME", "timestamp", spelt + seconds + milliseconds + microseconds),
        "letter": Type("BOOLEAN", "boolean", _quoted("t", "f")),
        "any_flag": Type("BOOLEAN", "boolean", ("1", "0", *_quoted("t", "f", "true", "false"))),
        "document": Type("JSON", "document", _quoted(*DOCUMENTS)),
    }


def _postgres() -> dict[str, Type]:
    return {
        "citext": _text("CITEXT"),
        "blind": _text("TEXT COLLATE blind"),
        "bytewise": _text('VARCHAR(20) COLLATE "C"'),
        "amount": Type("amount", "integer", ("-3", "0", "9", "10")),
        "pair": Type("pair", "other", _quoted("(1,a)", "(1,b)", "(2,)", "(,)"), "pair"),
        "nights": Type("DATERANGE", "other", _quoted("empty", "[2024-02-01,2024-03-01)", "(,)")),
        "tags": Type("TEXT[]", "other", _quoted("{}", "{a}", '{a,"b,c"}', '{"NULL",NULL}')),
        "cash": Type("MONEY", "other", _quoted("1.50", "-2", "1000")),
        "mask": Type("VARBIT", "other", _quoted("0", "00", "101")),
        "document": Type("JSONB", "document", _quoted(*DOCUMENTS), "JSONB"),
    }


def _mysql(kind: str) -> dict[str, Type]:
    unpadded = "utf8mb4_0900_as_cs" if kind == "mysql" else "utf8mb4_general_nopad_ci"
    days = ("0000-00-00", "1998-11-00", "2024-02-29")
    return {
        "unpadded": _text(f"VARCHAR(20) COLLATE {unpadded}"),
        "general": _text("VARCHAR(20) COLLATE utf8mb4_general_ci"),
        "latin": _text("VARCHAR(20) CHARACTER SET latin1", "cp1252"),
        "three": _text("VARCHAR(20) CHARACTER SET utf8mb3", "utf8mb3"),
        "ascii": _text("VARCHAR(20) CHARACTER SET ascii", "ascii"),
        "sixteen": _text("VARCHAR(20) CHARACTER SET utf16"),
        "state": Type("TINYINT(1)", "integer", ("0", "1", "2", "-1")),
        "natural": Type("INT UNSIGNED", "integer", ("0", "9", "10", "4294967295")),
        "zero_day": Type("DATE", "date", _quoted(*days), "DATE"),
        "zero_moment": Type("DATETIME", "timestamp", _quoted(*days, MOMENTS[5]), "DATETIME(6)"),
        "fixed": Type("BINARY(2)", "bytes", ("x''", "x'61'", "x'6161'", "x'ff00'")),
        "document": Type("JSON", "document", _quoted(*DOCUMENTS), "JSON" * (kind == "mysql")),
    }


def types_of(kind: str) -> dict[str, Type]:
    family = {name: family for family, names in FAMILIES.items() for name in names.split()}
    casts = {"sqlite": {}, "postgres": POSTGRES_CASTS}.get(kind, MYSQL_CASTS)
    types = {
        name: Type(
            column.type, family.get(name, "other"), tuple(column.values), casts.get(name, "")
        )
        for name, column in COLUMNS[kind].items()
    }
    types["int"] = Type("INT", "integer", ("-3", "0", "1", "5", "9", "10", "50", "100"))
    types["price"] = Type("DECIMAL(9, 2)", "decimal", ("-1.5", "0", "0.25", "2.25", "9", "10"))
    types["single"] = Type("FLOAT4", "float", ("-0.1", "0", "5.1", "9"), casts.get("narrow", ""))
    types["double"] = replace(types["wide"], stored=("-0.1", "0", "0.3", "5.1", "9", "10"))
    return types | {"sqlite": _sqlite, "postgres": _postgres}.get(kind, lambda: _mysql(kind))()
