"""Configurations for declared lists, and the permissions behind them."""

import json
from collections.abc import Iterable
from pathlib import Path

from support.keysetd import JWT_SECRET, bearer, mint
from support.openfga import tuple_key

JWT = {"jwt": {"secret": JWT_SECRET}}
RELATIONS = ("viewer", "editor", "owner")


def login(user: str, **claims) -> dict[str, str]:
    return bearer(mint(user, **claims))


def model(*types: str) -> dict:
    """Each type has RELATIONS, which are granted to a user, to everyone or to a team."""
    forms = [{"type": "user"}, {"type": "user", "wildcard": {}}]
    forms.append({"type": "team", "relation": "viewer"})
    definition = {
        "relations": {name: {"this": {}} for name in RELATIONS},
        "metadata": {"relations": {r: {"directly_related_user_types": forms} for r in RELATIONS}},
    }
    definitions = [{"type": name, **definition} for name in ("team", *types)]
    return {"schema_version": "1.1", "type_definitions": [{"type": "user"}, *definitions]}


def permission_files(folder: Path, types: Iterable[str], tuples: Iterable[str]) -> dict:
    """The `openfga` section for tuples written as USER RELATION OBJECT."""
    files = {"model_file": folder / "model.json", "tuples_file": folder / "tuples.jsonl"}
    files["model_file"].write_text(json.dumps(model(*types)))
    files["tuples_file"].write_text("".join(json.dumps(tuple_key(t)) + "\n" for t in tuples))
    return {name: str(path) for name, path in files.items()}


def configuration(database, lists: dict[str, dict], **settings) -> dict:
    """A list is at /NAME, public, and keyed by `id`, its only field, unless it says otherwise."""
    defaults = {"key": "id", "fields": ["id"], "permission": "public"}
    return {
        # Left alone, the driver that stands in for DM8's reports booleans as text.
        "database": database.url + "&BoolsAsChar=0" * (database.kind == "dm8"),
        "pool_size": 2,
        "cursor_keys": [JWT_SECRET],
        "auth": JWT if "openfga" in settings else "none",
        "lists": [{"name": name, "from": name, **defaults, **own} for name, own in lists.items()],
        **settings,
    }


def ids(rows: Iterable[dict]) -> list:
    return [row["id"] for row in rows]
