"""A model file's CEL is called a mistake only if the real server refuses it too."""

import os
import random
from contextlib import closing

from conditions.cel import Case, ask_server
from files.reader import Reader
from permission.driver import DOCUMENTS

COUNT = int(os.environ.get("KEYSETD_TEST_EXPRESSIONS", "100"))
TYPES = {"n": "int", "s": "string", "t": "timestamp", "ip": "ipaddress", "m": "map<int>"}
UNCOVERED = [
    "b'a' == B'a'",
    "s == '''a'''",
    "type(n) == int",
    "int == type(n)",
    ".n > 1",
    "[n].filter(x, x > 1) == [2]",
    "google.protobuf.Duration{seconds: 1} > duration('0s')",
]
OPERANDS = [*TYPES, "m.a", "[n]", "'a'", "1", "1u", "1.5", "null", "true", "(n > 1)", "x", "!", ")"]
OPERATORS = ["==", "!=", "<", ">=", "&&", "||", "+", "in", "=", "?", ":", ""]


def test_only_what_the_server_refuses_is_a_mistake(openfga, tmp_path):
    rng, store = random.Random(1), openfga.store(DOCUMENTS)
    head = "model\n schema 1.1\ntype user\ncondition c(" + ", ".join(map(": ".join, TYPES.items()))
    with closing(Reader()) as reader:

        def is_mistake(expression: str) -> bool:
            (tmp_path / "m.fga").write_text(f"{head}) {{ {expression} }}\n")
            return isinstance(reader.read("model", tmp_path / "m.fga"), str)

        assert not [*filter(is_mistake, UNCOVERED)]
        parts = [OPERANDS, OPERATORS] * 2 + [OPERANDS]
        texts = [" ".join(map(rng.choice, parts[: rng.choice([3, 3, 5])])) for _ in range(COUNT)]
        mistakes = [*filter(is_mistake, texts)]
    assert len(mistakes) > COUNT / 3
    assert not [text for text in mistakes if ask_server(store, Case(text, TYPES)) != "refused"]
