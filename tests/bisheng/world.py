"""All that a BiSheng installation holds, as plain data: rows, tuples and a model."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path

from support.programs import ROOT

MODELS_KEY = "permission_relation_models_v1"
BINDINGS_KEY = "permission_relation_model_bindings_v1"

LIBRARY, SPACE = 0, 3  # knowledge.type
FOLDER, FILE = 0, 1  # knowledgefile.file_type
ADMIN = 1  # a user of every world

THEN = "2025-01-02 03:04:05"
_TIMES = {"create_time": THEN, "update_time": THEN}
_COMMON = {"tenant_id": 1, **_TIMES}

# What a new row holds unless it is told otherwise. Any other column is NULL.
DEFAULTS = {
    "assistant": {
        **_COMMON,
        "name": "assistant",
        "logo": "",
        "model_name": "1",
        "temperature": 0.5,
        "max_token": 1,
        "status": 2,
        "user_id": ADMIN,
        "is_delete": 0,
    },
    "department_knowledge_space": {"created_by": ADMIN},
    "flow": {**_COMMON, "name": "workflow", "flow_type": 10, "status": 2, "user_id": ADMIN},
    "flowversion": {**_COMMON, "name": "v0", "is_current": 0, "is_delete": 0},
    "knowledge": {
        **_COMMON,
        "name": "library",
        "type": LIBRARY,
        "user_id": ADMIN,
        "is_released": 0,
        "auth_type": "PRIVATE",
        "is_shared": 0,
        "auto_tag_enabled": 0,
    },
    "knowledgefile": {
        **_COMMON,
        "file_name": "file.pdf",
        "file_type": FILE,
        "file_level_path": "",
        "user_id": ADMIN,
        "status": 2,
        "similar_status": 0,
    },
    "space_channel_member": {"business_type": "SPACE", "status": "ACTIVE"},
    "tag": {**_COMMON, "business_type": "application", "user_id": ADMIN},
    "taglink": {**_COMMON, "user_id": ADMIN},
    "tenant": {"tenant_name": "tenant", "status": "active"},
    "user": {"password": "", "delete": 0, "token_version": 0},
    "usergroup": {"tenant_id": 1, "is_group_admin": 0},
}

as_json = partial(json.dumps, ensure_ascii=False)


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def prefix(folder: dict) -> str:
    """The file_level_path of a folder's children."""
    return f"{folder['file_level_path'] or ''}/{folder['id']}"


def tuple_user(subject: str) -> str:
    """A grant to a group or a department is a grant to its members."""
    return subject if subject.startswith("user:") or "#" in subject else f"{subject}#member"


class World:
    def __init__(self, model_file: Path = ROOT / "api/bisheng/demo/model.json"):
        self.model_file = model_file
        self.rows: dict[str, list[dict]] = defaultdict(list)
        self.tuples: set[tuple[str, str, str]] = set()  # user, relation, object
        self.relation_models: list[dict] = []
        self.bindings: list[dict] = []

    @classmethod
    def recorded(cls, oracle: Path) -> "World":
        world = cls(oracle / "model.json")
        world.rows.update({path.stem: read_lines(path) for path in (oracle / "rows").iterdir()})
        tuples = read_lines(oracle / "tuples.jsonl")
        world.tuples = {(t["user"], t["relation"], t["object"]) for t in tuples}
        config = {row["key"]: json.loads(row["value"]) for row in world.rows.pop("config")}
        world.relation_models, world.bindings = config[MODELS_KEY], config[BINDINGS_KEY]
        return world

    @classmethod
    def minimal(cls) -> "World":
        """The root tenant and its admin."""
        world = cls()
        world.add("tenant", tenant_code="root")
        world.add("userrole", user_id=world.add_user("admin"), role_id=1)
        return world

    @classmethod
    def plain(cls, size: int) -> "World":
        """Space 1, and so many rows in each list: all the admin's, and alike but for their ids."""
        world = cls.minimal()
        world.add("knowledge", type=SPACE)
        for _ in range(size):
            world.add("knowledge")
            world.add("flow")
            world.add("knowledgefile", knowledge_id=1)
        return world

    def add(self, table: str, **columns) -> dict:
        """Append a row, numbered after the others, and return it."""
        number = len(self.rows[table]) + 1
        key = "user_id" if table == "user" else "id"
        new_id = f"{number:016x}{len(table):016x}" if table in ("flow", "assistant") else number
        self.rows[table].append({key: new_id} | DEFAULTS.get(table, {}) | columns)
        return self.rows[table][-1]

    def add_user(self, name: str, tenant: int = 1, **columns) -> int:
        user = self.add("user", user_name=name, **columns)["user_id"]
        self.add("user_tenant", user_id=user, tenant_id=tenant, is_active=1)
        return user

    def add_model(self, name: str, relation: str, permissions: list[str], **fields) -> None:
        model = {"id": name, "name": name, "relation": relation, "permissions": permissions}
        self.relation_models.append(
            model | {"permissions_explicit": True, "is_system": False} | fields
        )

    def grant(self, subject: str, relation: str, target: str, model: str | None = None) -> None:
        """Write a tuple and, given a relation model, its binding."""
        self.tuples.add((tuple_user(subject), relation, target))
        if model:
            self.bind(subject, relation, target, model)

    def bind(self, subject, relation, target, model, include_children=None) -> None:
        subject_type, subject_id = subject.partition("#")[0].split(":")
        resource_type, resource_id = target.split(":")
        self.bindings.append(
            {
                "resource_type": resource_type,
                "resource_id": resource_id,
                "subject_type": subject_type,
                "subject_id": int(subject_id),
                "relation": relation,
                "include_children": include_children,
                "model_id": model,
            }
        )

    def subject_claim(self, user: int) -> dict:
        """What BiSheng's login would put in this user's token."""
        active = (r for r in self.rows["user_tenant"] if r["user_id"] == user and r["is_active"])
        return {"user_id": user, "tenant_id": next(active)["tenant_id"], "token_version": 0}

    def tables(self) -> dict[str, list[dict]]:
        """Every table's rows, with the same keys throughout each."""
        rules = {MODELS_KEY: self.relation_models, BINDINGS_KEY: self.bindings}
        config = [
            {"id": number, "key": key, "value": as_json(rules[key]), "update_time": THEN}
            for number, key in enumerate(rules, 1)
        ]
        tables = {"config": config}
        for table, rows in self.rows.items():
            nulls = {column: None for row in rows for column in row}
            tables[table] = [nulls | row for row in rows]
        return tables
