"""CEL, case by case. The real server confirms every outcome that keysetd claims to know."""

import pytest

from conditions.cel import Case, ask_server, evaluate
from permission.driver import DOCUMENTS

MAX, MIN = "9223372036854775807", "-9223372036854775808"
FAILS = "1 / 0 == 1"
NOON = 'timestamp("2024-02-29T12:00:00Z")'


def given(expression: str, type: str, *values) -> list[Case]:
    """Returns a case for each value of the parameter x."""
    return [Case(expression, {"x": type}, {"x": value}) for value in values]


def plain(*expressions: str) -> list[Case]:
    return [*map(Case, expressions)]


TRUE = [
    *plain(
        "1 + 2 * 3 - 4 == 3 && -7 / 2 == -3 && -7 % 2 == -1 && 0x1e == 30 && 010 == 10",
        f"{MIN} < {MAX} && 18446744073709551615u > 1u && --1 == 1 && !!true",
        "1.0 / 0.0 > 1e308 && .5 + 2.5e-1 == 0.75 && 0.0 / 0.0 != 0.0 / 0.0 && false < true",
        f"({FAILS} || true) && !({FAILS} && false) && (true ? true : {FAILS})",
        r"""'\x41\101\u00e9\n' == "AAé\012" && r'\n' == '\\n' && size('é😀') == 2""",
        "'a' + 'b' < 'é' && 'abc'.startsWith('ab') && 'abc'.endsWith('') && 'abc'.contains('bc')",
        r"'ab-12'.matches(r'^[a-c]+-\d{1,3}$') && !matches('a\n', '^a$') && 'é'.matches('^.$')",
        "[1, 2] + [3] == [1, 2, 3] && [[1]][0][0] == 1 && {'a': 1, 'b': 2} == {'b': 2, 'a': 1,}",
        "has({'a': 1}.a) && !has({'a': 1}.b) && 'a' in {'a': 1} && !(1 / 0 in [])",
        "[0, 1].exists(x, 1 / x == 1) && ![0, 2].all(x, 1 / x == 1) && [].all(x, false)",
        "[1, 2].exists_one(x, x > 1) && {'k': 1}.all(k, k == 'k') && [1].all(x, [2].all(x, x > 1))",
        "int(-2.9) == -2 && int('+7') == 7 && uint(2.5) == 2u && string(-1) + string(2u) == '-12'",
        f"int({NOON}) == 1709208000 && timestamp(1709208000) == {NOON} // a comment",
        f"{NOON} - duration('1ns') == timestamp('2024-02-29T12:59:59.999999999+01:00')",
        f"{NOON} - timestamp('2024-03-01T12:00:00.5Z') == duration('-24h0.5s')",
        f"{NOON}.getDayOfWeek() == 4 && {NOON}.getMonth() == 1 && {NOON}.getDayOfYear() == 59",
        f"{NOON}.getHours('Asia/Kolkata') == 17 && {NOON}.getMinutes('-03:30') == 30",
        "duration('1.5h').getMinutes() == 90 && duration('1µs') == duration('1000ns')",
    ),
    *given("x == 3", "int", 3, 3.0, "3", "+3", "3.00"),
    *given(f"x == {MAX}", "int", 1e300, "99999999999999999999"),
    *given(f"x == {MAX}u", "uint", "18446744073709551615"),
    *given("x == 0.25", "double", 0.25, "0.25", ".25"),
    *given("x == duration('90m')", "duration", "1h30m", "+1.5h", "5400.s", ".5h1h"),
    *given(
        f"x == {NOON} && x.getHours() == 12",
        "timestamp",
        "2024-02-29T7:00:00,0-05:00",
        "2024-02-29T12:00:00.0000000009Z",
    ),
    *given(f"x < {NOON}", "timestamp", "0000-02-29T00:00:00Z"),
    *given("x.in_cidr('10.128.0.9/9')", "ipaddress", "10.255.0.1", "::ffff:10.128.0.0"),
    *given("x.in_cidr('::ffff:10.0.0.0/104') && x != null", "ipaddress", "10.1.1.1"),
    *given(
        "x.in_cidr('2001:db8::/32') && x == ipaddress('2001:DB8::1')", "ipaddress", "2001:db8::1"
    ),
    *given("x.a[1] == duration('1s') && size(x) == 1", "map<list<duration>>", {"a": ["0", "1s"]}),
    *given("x.n > 1 && x.n == 2u && x.n in [2] && x.z == null", "any", {"n": 2, "z": None}),
    *given("'k' in x", "list<string>", [*"abcdefghijk"] * 8),
    Case("x == 1 && y == 3", {"x": "int", "y": "int"}, {"x": "bad", "y": 3}, tuple={"x": 1}),
]

FALSE = [
    *plain(f"{FAILS} && false", "[1, 2].exists_one(x, x > 0)", "[].exists(x, true)"),
    *given("x.in_cidr('10.128.0.0/9')", "ipaddress", "10.127.255.255", "::a80:1"),
    *given("x.in_cidr('::/0')", "ipaddress", "10.0.0.1"),
    *given("x == 'a'", "any", 1, None, ["a"], {"a": 1}, True),
]

ERROR = [
    *plain(
        FAILS,
        f"{FAILS} || false",
        f"{FAILS} ? true : true",
        f"{MAX} + 1 > 0",
        f"{MIN} / -1 > 0",
        f"{MIN} % -1 > 0",
        f"-({MIN}) > 0",
        "0u - 1u > 0u",
        "0.0 / 0.0 < 1.0",
        "[1][1] == 1",
        "{'a': 1}.b == 1",
        "[0, 1].exists_one(x, 1 / x == 1)",
        "[0, 1].all(x, 1 / x == 1)",
        f"timestamp('9999-12-31T23:59:59Z') + duration('1s') > {NOON}",
        f"{NOON} - timestamp('1500-01-01T00:00:00Z') > duration('0')",
    ),
    Case("true || x > 0", {"x": "int"}),
    Case("true", {}, {"unused": 1}),
    *given("true", "int", 1.5, "1.5", "", "one", " 1", True, None, [1]),
    *given("true", "uint", -1),
    *given("true", "double", "1.8e309", "x"),
    *given("true", "bool", "true", 1),
    *given("true", "string", 1, None),
    *given("true", "duration", "1", "1d", "h", "", "-", "1h ", "2562048h", 5),
    *given(
        "true",
        "timestamp",
        "2023-02-29T00:00:00Z",
        "2024-01-01 00:00:00Z",
        "2024-01-01T00:00:00",
        "2024-01-01t00:00:00z",
        "2024-01-01T23:59:60Z",
        "2024-01-01T00:00:00.Z",
        "2024-01-01T00:00:00+0100",
        "2024-01-01",
    ),
    *given("true", "ipaddress", "10.0.0.01", "10.0.0", "10.0.0.1/8", "1::2::3", ""),
    *given("true", "list<int>", [1, "a"], {}, None),
    *given("ipaddress('1.2.3.4').in_cidr(x)", "string", "1.2.3.4", "1.0.0.0/33", "1.0.0.0/08"),
    *given("int(x) > 0", "string", "1.0", " 1", "9223372036854775808"),
    *given("x + 1 > 0", "any", 1),
    *given("x < 'a'", "any", 1, None),
]

BAD_TUPLE = [
    Case("true", {"x": "int"}, {"x": 1}, tuple=context)
    for context in ({"x": "one"}, {"y": 1}, {"x": None})
]

UNKNOWN = [
    (Case("[1].filter(x, x > 0) == [1]"), "it calls filter()"),
    (Case("b'a' == b'a'"), "it uses b, which is not a parameter"),
    (Case("1 == 'a'"), 'it applies "==" to int and string'),
    (Case("1 < 2.0"), 'it applies "<" to int and double'),
    (Case("1 + 1"), "it has a value of type int where a bool is needed"),
    (Case("true &&"), "it ends too early"),
    (Case("true = true"), "it has an unexpected ="),
    (Case("9223372036854775808 > 0"), "a number is out of range"),
    (Case("'a'.matches('(?i)A')"), 'it has the regular expression "(?i)A"'),
    (Case("'a'.matches('a' + '')"), "it has a regular expression that is not a literal"),
    (Case(r"'٣'.matches(r'\d')"), "text that is not ASCII"),
    (Case(f"'{'a' * 40}b'.matches('^(a+)+$')"), "takes too long"),
    (Case(f"{NOON}.getHours('Mars/Olympus') > 0"), 'it has the time zone "Mars/Olympus"'),
    (Case("(" * 5000 + "true" + ")" * 5000), "nested more than 32 deep"),
    (Case("1" + " + 1" * 1000 + " > 0"), "more than 200 operators"),
    (Case("true", {"x": "bytes"}), "its parameter x has an unknown type"),
    (*given("x.all(n, n > 0) || true", "list<int>", [1] * 30), "too many steps"),
    (*given("true", "ipaddress", "fe80::1%eth0"), "parameter x: an address has a zone"),
    (*given("int(x['k']) > 0", "any", {"k": 1}), 'it applies "int" to any'),
    (*given("true", "string", "a\x85"), "the context has a control character"),
    (*given("true", "double", "0.1"), "parameter x: a double cannot hold"),
]

KNOWN = {"true": TRUE, "false": FALSE, "error": ERROR, "bad tuple": BAD_TUPLE}


@pytest.mark.parametrize("expected", KNOWN)
def test_outcomes(expected):
    answers = zip(KNOWN[expected], evaluate(KNOWN[expected]), strict=True)
    assert [(case, answer) for case, answer in answers if answer[0] != expected] == []


@pytest.mark.parametrize("expected", KNOWN)
def test_the_server_has_the_same_outcomes(openfga, expected):
    store = openfga.store(DOCUMENTS)
    answers = [(case, ask_server(store, case)) for case in KNOWN[expected]]
    assert [(case, answer) for case, answer in answers if answer != expected] == []


def test_the_rest_is_unknown_and_says_why():
    answers = evaluate([case for case, _ in UNKNOWN])
    for (case, phrase), (outcome, reason) in zip(UNKNOWN, answers, strict=True):
        assert (outcome, phrase in (reason or "")) == ("unknown", True), (case, reason)
