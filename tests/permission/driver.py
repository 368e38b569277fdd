"""The permission API, through tests/unit/permission_driver.c, and a shorthand for models."""

import json
import subprocess
from pathlib import Path

from support.keysetd import BINARY, TIMEOUT_SECONDS, environment
from support.openfga import tuple_key
from support.programs import wait_for


class Failure(Exception):
    """Reads "CODE: message"."""


class Driver:
    def __init__(self, folder: Path):
        self.folder = folder
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BINARY.parent / "tests/unit/permission_driver"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=environment({"G_DEBUG": "fatal-criticals"}),  # an outage is a warning
            )

    def close(self):
        self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert self.process.returncode == 0, self.log.read_text()

    def do(self, command: str, **arguments):
        print(json.dumps({"do": command, **arguments}), end="", file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        reply = json.loads(line)
        if "error" in reply:
            raise Failure(f"{reply['error']}: {reply['message']}")
        return reply["result"]

    def files(self, model: dict | bytes, tuples: list | bytes) -> dict:
        """Write the two files, and return the settings that name them."""
        if not isinstance(model, bytes):
            model = json.dumps(model).encode()
        if not isinstance(tuples, bytes):
            tuples = "".join(json.dumps(tuple_key(fact)) + "\n" for fact in tuples).encode()
        (self.folder / "model.json").write_bytes(model)
        (self.folder / "tuples.jsonl").write_bytes(tuples)
        return {
            "model_file": str(self.folder / "model.json"),
            "tuples_file": str(self.folder / "tuples.jsonl"),
        }

    def load(self, model, tuples):
        self.do("open", **self.files(model, tuples))

    def follow(self, store, /, index=True, **settings):
        self.do("open", **store.settings | settings)
        wait_for(lambda: not self.problem(index), "the permissions to be ready")

    def follow_without_index(self, store, /, **settings):
        """Follow a store of several tuples as if it were too large, so that BatchCheck answers."""
        self.follow(store, index=False, max_tuples=1, **settings)
        wait_for(lambda: "max_tuples" in self.problem(), "the index to be given up")

    def problem(self, index=True) -> str:
        """Why the permissions are not ready; empty if they are."""
        try:
            self.do("ready", index=index)
        except Failure as failure:
            return str(failure)
        return ""

    def visible(self, user: str, ids, relation="viewer", type="doc", **more) -> list[str]:
        question = {"user": user, "type": type, "relation": relation, "ids": list(ids)}
        return self.do("check", **question, **more)["allowed"]


THIS = {"this": {}}


def computed(relation: str) -> dict:
    return {"computedUserset": {"relation": relation}}


def inherited(relation: str, through: str = "parent") -> dict:
    return {"tupleToUserset": {"tupleset": {"relation": through}, **computed(relation)}}


def union(*parts: dict) -> dict:
    return {"union": {"child": parts}}


def intersection(*parts: dict) -> dict:
    return {"intersection": {"child": parts}}


def but_not(base: dict, subtract: dict) -> dict:
    return {"difference": {"base": base, "subtract": subtract}}


def _form(text: str) -> dict:
    text, _, condition = text.partition("?")
    name, _, relation = text.removesuffix(":*").partition("#")
    return (
        {"type": name}
        | ({"relation": relation} if relation else {})
        | ({"wildcard": {}} if text.endswith(":*") else {})
        | ({"condition": condition} if condition else {})
    )


def model(**types: dict[str, tuple[dict, str]]) -> dict:
    """A relation is a rule and its forms of user: "user user:* group#member user?condition"."""
    definitions = [
        {
            "type": name,
            "relations": {relation: rule for relation, (rule, _) in relations.items()},
            "metadata": {
                "relations": {
                    relation: {"directly_related_user_types": [*map(_form, forms.split())]}
                    for relation, (_, forms) in relations.items()
                }
            },
        }
        for name, relations in ({"user": {}} | types).items()
    ]
    return {"schema_version": "1.1", "type_definitions": definitions}


DOCUMENTS = model(
    group={"member": (THIS, "user group#member")},
    doc={
        "parent": (THIS, "doc"),
        "viewer": (union(THIS, inherited("viewer")), "user user:* group#member"),
    },
)

CONDITIONAL = model(doc={"viewer": (THIS, "user user?cleared")}) | {
    "conditions": {
        "cleared": {
            "name": "cleared",
            "expression": "level >= 3",
            "parameters": {"level": {"type_name": "TYPE_NAME_INT"}},
        }
    }
}
