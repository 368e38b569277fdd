"""Seeded random CEL expressions of a given type, and contexts for them that are sometimes bad."""

import random
import re

from conditions.cel import Case

# Each parameter has its type, values that fit it, and values that may not.
PARAMETERS = {
    "b": ("bool", [True, False], ["true", 0]),
    "i": ("int", [0, 1, -1, 2, 7, "3", "-9223372036854775808", 2**62, 1e19], [0.5, "1e2", "x"]),
    "u": ("uint", [0, 1, 5, "9223372036854775807"], [-1, "-0", "1.0"]),
    "f": ("double", [0, 0.5, -2.5, 1e308, 2**63, "1.5"], ["0.1", "Inf", "NaN"]),
    "s": ("string", ["", "a", "ab", "é", "12", "1h", "10.0.0.0/8", "k", "ab" * 90], [1, "\t"]),
    "t": (
        "timestamp",
        [
            "2025-03-09T09:59:59.999Z",
            "2025-11-02T01:30:00-07:00",
            "1969-12-31T23:59:59.5+14:00",
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59-01:00",
        ],
        ["2025-01-01T1:02:03+24:60", "2025-01-01T00:00:00+25:00", "2025-1-01T00:00:00Z"],
    ),
    "d": (
        "duration",
        ["0", "1h", "-1ns", "0.333333333333h", "2562047h", "-2562047h47m16.854775808s"],
        ["1.s", ".s", "+-1s", "1e3s", "9223372036854775808ns"],
    ),
    "ip": (
        "ipaddress",
        ["10.1.2.3", "11.0.0.0", "::1", "::ffff:10.0.0.1", "1:2:3:4:5:6:7::", "::1.2.3.4"],
        ["1.2.3.256", "00001::", "::%1", "1:2:3:4:5:6:7:8::"],
    ),
    "li": ("list<int>", [[], [0], [1, 2, 0], [*range(9)], [*range(14)], [*range(95)]], [[0.5], 1]),
    "ls": ("list<string>", [[], ["a"], ["k", "ab", ""]], [[None]]),
    "m": ("map<int>", [{}, {"k": 1}, {"a": 0, "k": 2, "ab": -1}], [[], {"k": "x"}]),
    "a": ("any", [None, True, 1, 0.5, "a", [1, "a"], {"k": 1}, {"k": [0]}], []),
}

ORDERED = ["INT", "UINT", "DOUBLE", "STRING", "TIME", "SPAN", "BOOL"]

# A word in capitals is replaced by one of its forms. Each has simple forms, then recursive ones.
GRAMMAR = {
    "BOOL": (
        ["b", "true", "false", "has(m.k)", "m.k > 1"],
        [
            *["(BOOL && BOOL)", "(BOOL || BOOL)", "!(BOOL)", "(BOOL ? BOOL : BOOL)"] * 3,
            *(f"({kind} ORDER {kind})" for kind in ORDERED * 2),
            *(f"({kind} EQUALS {kind})" for kind in [*ORDERED, "INTS", "ADDRESS", "TABLE"]),
            *(f"(ANY ORDER {kind})" for kind in ["INT", "DOUBLE", "STRING"]),
            *(f"(ANY EQUALS {kind})" for kind in ["UINT", "STRING", "INTS", "TABLE", "ADDRESS"]),
            *["(INT in INTS)", "(STRING in ls)", "(STRING in TABLE)", "(ANY in INTS)"],
            *[
                "has(a.k)",
                "a == null",
                "(STRING in ANY)",
                "(BOOL || ANY)",
                "(ANY ? BOOL : BOOL)",
                "ADDRESS.in_cidr(NETWORK)",
            ],
            *["STRING.SEARCH(STRING)", "STRING.matches(PATTERN)", "ANY.MACRO(x, x == INT)"],
            *["INTS.MACRO(x, x ORDER INT)", "INTS.MACRO(x, 2 / x > 0 && BOOL)"] * 2,
            *["TABLE.MACRO(k, k ORDER STRING)", "ls.MACRO(k, m[k] > INT)"],
        ],
    ),
    "INT": (
        ["i", "0", "1", "-1", "2", "9223372036854775807", "m.k"],
        [
            *["(INT ARITHMETIC INT)", "(INT % INT)", "-(INT)", "(BOOL ? INT : INT)"],
            *["INTS[INT]", "TABLE[STRING]", "size(STRING)", "INTS.size()", "size(ANY)"],
            *(f"int({kind})" for kind in ["UINT", "DOUBLE", "STRING", "TIME", "ANY"]),
            *["TIME.FIELD()", "TIME.FIELD(ZONE)", "SPAN.getHours()", "SPAN.getSeconds()"],
        ],
    ),
    "UINT": (
        ["u", "0u", "2u", "18446744073709551615u"],
        ["(UINT ARITHMETIC UINT)", "(UINT % UINT)", "uint(INT)", "uint(DOUBLE)", "uint(STRING)"],
    ),
    "DOUBLE": (
        ["f", "0.0", "-1.5", "1e3"],
        [
            "(DOUBLE ARITHMETIC DOUBLE)",
            "-(DOUBLE)",
            "double(INT)",
            "double(UINT)",
            "(ANY + DOUBLE)",
        ],
    ),
    "STRING": (
        ["s", "''", "'a'", "'k'", "'é'"],
        ["(STRING + STRING)", "string(INT)", "string(BOOL)", "ls[INT]"],
    ),
    "TIME": (
        ["t", "timestamp('2025-03-09T10:00:00Z')"],
        ["(TIME + SPAN)", "(SPAN + TIME)", "(TIME - SPAN)", "timestamp(INT)"],
    ),
    "SPAN": (
        ["d", "duration('1ms')", "duration('-36h')"],
        ["(SPAN + SPAN)", "(SPAN - SPAN)", "(TIME - TIME)", "duration(STRING)"],
    ),
    "INTS": (["li", "[1, 2]", "[0]"], ["[INT, INT]", "(INTS + INTS)", "(BOOL ? INTS : INTS)"]),
    "TABLE": (["m", "{'k': 1}"], []),
    "ADDRESS": (["ip", "ipaddress('10.0.0.1')"], []),
    "ANY": ([*"aaaa", "a.k", "a[0]", "a['k']"], []),
    "NETWORK": (["s", "'10.0.0.0/7'", "'::/1'", "'::ffff:0:0/96'", "'::ffff:0:0/95'"], []),
    "PATTERN": (["''", "'^a'", "'^(ab)*$'", r"r'\d\w?'", "'[^a-z]|b{2,}'", "'^.$'"], []),
    "ZONE": (["'UTC'", "'America/Los_Angeles'", "'+05:45'", "'-11:30'"], []),
    "FIELD": (["getFullYear", "getDate", "getDayOfWeek", "getHours", "getMilliseconds"], []),
    "SEARCH": (["startsWith", "endsWith", "contains"], []),
    "MACRO": (["all", "exists", "exists_one"], []),
    "ORDER": (["<", "<=", ">", ">="], []),
    "EQUALS": (["==", "!="], []),
    "ARITHMETIC": ([*"+-*/"], []),
}


def expression(rng: random.Random, depth: int, symbol: str = "BOOL") -> str:
    simple, recursive = GRAMMAR[symbol]
    form = rng.choice(recursive if recursive and depth > rng.random() * 1.5 else simple)
    names = rf"\b({'|'.join(GRAMMAR)})\b"
    return re.sub(names, lambda match: expression(rng, depth - 1, match[0]), form)


def random_case(rng: random.Random) -> Case:
    case = Case(expression(rng, rng.choice([2, 3, 4])))
    for name, (type, good, doubtful) in PARAMETERS.items():
        if re.search(rf"(?<![\w'.]){name}(?![\w'])", case.expression):
            case.types[name] = type
            for context in rng.choice([[case.request], [case.tuple], [case.request, case.tuple]]):
                context[name] = rng.choice(doubtful if doubtful and rng.random() < 0.04 else good)
    return case
