"""Evaluates one condition in keysetd and on the real server, and names the outcomes alike."""

import json
import subprocess
from dataclasses import dataclass, field

from permission.driver import THIS, model
from support.keysetd import BINARY, TIMEOUT_SECONDS, environment
from support.openfga import Refused, Store, tuple_key


def parameter_type(text: str) -> dict:
    name, _, item = text.removesuffix(">").partition("<")
    generic = {"generic_types": [parameter_type(item)]} if item else {}
    return {"type_name": f"TYPE_NAME_{name.upper()}"} | generic


def condition(name: str, expression: str, /, **types: str) -> dict:
    """Returns one entry of a model's "conditions"."""
    parameters = {parameter: parameter_type(text) for parameter, text in types.items()}
    return {name: {"name": name, "expression": expression, "parameters": parameters}}


def with_condition(fact: str, name: str, /, **context) -> dict:
    return tuple_key(fact) | {"condition": {"name": name, "context": context}}


@dataclass
class Case:
    expression: str
    types: dict[str, str] = field(default_factory=dict)
    request: dict = field(default_factory=dict)
    tuple: dict = field(default_factory=dict)

    @property
    def definition(self) -> dict:
        return condition("test", self.expression, **self.types)


def evaluate(cases: list[Case]) -> list[list[str]]:
    """Returns keysetd's outcome and reason for each case."""
    lines = [
        json.dumps(case.definition["test"] | {"tuple": case.tuple, "request": case.request})
        for case in cases
    ]
    result = subprocess.run(
        [BINARY.parent / "tests/unit/condition_driver"],
        input="\n".join(lines),
        env=environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def ask_server(store: Store, case: Case) -> str:
    """Returns the server's outcome, or "refused" if it does not take the expression."""
    try:
        store.write_model(
            model(doc={"viewer": (THIS, "user?test")}) | {"conditions": case.definition}
        )
    except Refused:
        return "refused"
    fact = "user:ann viewer doc:1"
    question = {
        "authorization_model_id": store.model_id,
        "tuple_key": tuple_key(fact),
        "contextual_tuples": {"tuple_keys": [with_condition(fact, "test", **case.tuple)]},
        "context": case.request,
    }
    try:
        return json.dumps(store.post("check", question)["allowed"])
    except Refused as refusal:
        return "bad tuple" if '"invalid_tuple"' in str(refusal) else "error"
