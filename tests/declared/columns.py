"""Every type that a list can be sorted by, with awkward values as SQL literals."""

from dataclasses import dataclass


@dataclass
class Column:
    type: str
    values: list[str]


def _bare(type_: str, values: str) -> Column:
    return Column(type_, values.split())


def _quoted(type_: str, *values: str) -> Column:
    return Column(type_, ["'" + value.replace("'", "''") + "'" for value in values])


WORDS = (
    "",
    "a",
    "A",
    "a ",
    "á",
    "ab",
    "k_x",
    "Kz",
    "ka",
    "ß",
    "ss",
    "it's",
    "中文",
    "😀",
    "10",
    "9",
)
INTEGERS = "-9223372036854775807 -1 0 1 9007199254740992 9007199254740993 9223372036854775807"
DECIMALS = "-1.5 0 0.1 0.10000000000000000001 0.10000000000000000002 12345678901234567890.5"
DOUBLES = "-1e308 0 0.2 0.3 0.30000000000000004 0.3000000000000001 1e-300 1e22"
FLOATS = "-0.1 0 5.1 5.1000004 16777216 1e-30 3.4e38"
DATES = ("1000-01-01", "1969-12-31", "2024-02-29", "9999-12-31")
TIMES = ("00:00:00", "09:00:00.2501", "09:00:00.250101", "09:00:00.2509", "23:59:59.999999")
MOMENTS = [f"2024-11-03 {time}" for time in (*TIMES, "01:30:00", "05:30:00", "06:30:00")]
UUIDS = [
    f"{a}000000-0000-{b}-8000-00000000000{a[0]}" for a in ("0a", "9c", "e1") for b in (1000, 4999)
]
BYTES = ("", "00", "0000", "0001", "27", "5c", "61", "6100", "80", "ff")
LABELS = ("new", "active", "it's", "done", "2")

ENUM = "ENUM (" + ", ".join(_quoted("", *LABELS).values) + ")"

COMMON = {
    "small": _bare("SMALLINT", "-3 0 7"),
    "big": _bare("BIGINT", INTEGERS),
    "exact": _bare("DECIMAL(45, 20)", DECIMALS),
    "wide": _bare("DOUBLE PRECISION", DOUBLES),
    "flag": _bare("BOOLEAN", "TRUE FALSE"),
    "word": _quoted("VARCHAR(20)", *WORDS),
    "padded": _quoted("CHAR(6)", *WORDS),
    "prose": _quoted("TEXT", *WORDS),
    "born": _quoted("DATE", *DATES),
}

SQLITE = COMMON | {
    "caseless": _quoted("TEXT COLLATE NOCASE", *WORDS),
    "moment": _quoted("DATETIME", *MOMENTS, "2024-11-03T01:30:00Z"),
    "raw": Column("BLOB", [f"x'{value}'" for value in BYTES]),
    "loose": _bare("", "1 1.0 1.5 2 '1' '2' 'a' '' x'31' x'' 9e999 -9e999 9007199254740993"),
    "mostly": _bare("INTEGER", "1 1.5 2 'a' '1x' x'31'"),
    "broken": _bare("TEXT", "'a' CAST(x'610062'AS`TEXT`) CAST(x'61ff'AS`TEXT`) 'b'"),
}

ODBC = COMMON | {
    "narrow": _bare("REAL", FLOATS),
    "clock": _quoted("TIME", *TIMES),
    "moment": _quoted("TIMESTAMP", *MOMENTS),
    "raw": _quoted("BYTEA", *(rf"\x{value}" for value in BYTES)),
    "uid": _quoted("UUID", *UUIDS),
    "german": _quoted('TEXT COLLATE "de-x-icu"', *WORDS),
    "stage": _quoted("stage", *LABELS),
    "instant": _quoted("TIMESTAMPTZ", *MOMENTS, "2024-11-03 01:30:00-04", "2024-11-03 01:30:00-05"),
}

POSTGRES = ODBC | {
    "special": _quoted("FLOAT8", "NaN", "Infinity", "-Infinity", "-0", "0", "1"),
    "scaled": _quoted("NUMERIC", "NaN", "1", "1.0", "1.00", "2"),
    "endless": _quoted("TIMESTAMPTZ", "infinity", "-infinity", "0044-03-15 BC", MOMENTS[0]),
    "zoned": _quoted("TIMETZ", "09:00+01", "08:00+00", "08:00:00.5+00", "23:00-08"),
    "span": _quoted("INTERVAL", "1 day", "24 hours", "1 mon", "-1 second"),
    "address": _quoted("INET", "10.0.0.9", "10.0.0.10", "::1"),
    "numbers": _quoted("INT[]", "{}", "{1}", "{1,2}", "{10}", "{2,NULL}"),
    "tree": _quoted("JSONB", "null", "1", '"a"', "[1]", '{"a": 1}'),
}

MYSQL = COMMON | {
    "huge": _bare(
        "BIGINT UNSIGNED",
        "0 9223372036854775807 9223372036854775808 18446744073709551614 18446744073709551615",
    ),
    "narrow": _bare("FLOAT", FLOATS),
    "clock": _quoted("TIME(6)", *TIMES, "-01:00:00", "-00:00:00.5", "838:59:59"),
    "moment": _quoted("DATETIME(6)", *MOMENTS),
    "instant": _quoted("TIMESTAMP(6)", *MOMENTS),
    "rounded": _bare("FLOAT(4, 1)", "0 0.1 5.1 5.2 99.9"),
    "vintage": _bare("YEAR", "0 1901 2024"),
    "bits": _bare("BIT(9)", "0 1 48 256 511"),
    "raw": Column("VARBINARY(8)", [f"x'{value}'" for value in BYTES]),
    "cased": _quoted("VARCHAR(20) COLLATE utf8mb4_bin", *WORDS),
    "latin": _quoted("VARCHAR(20) CHARACTER SET latin1", "a", "A", "å", "z", "ü", "y"),
    "stage": _quoted(ENUM, *LABELS),
    "choices": _quoted("SET('z', 'a', 'm')", "", "z", "a", "z,m", "a,m"),
}

COLUMNS = {
    "sqlite": SQLITE,
    "postgres": POSTGRES,
    "dm8": ODBC,
    "mysql": MYSQL | {"modern": _quoted("VARCHAR(20) COLLATE utf8mb4_0900_ai_ci", *WORDS)},
    "mariadb": MYSQL | {"uid": _quoted("UUID", *UUIDS)},
}
