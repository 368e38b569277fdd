"""Which permission ids one caller holds on one object."""

import json
from collections import defaultdict
from functools import cached_property

from bisheng.world import FILE, SPACE, World, tuple_user

RELATIONS = ("viewer", "editor", "manager", "owner")
CHECKED_AS = {"owner": "owner", "manager": "can_manage", "editor": "can_edit", "viewer": "can_read"}

# The ids that each relation adds to those of the one before it.
LIBRARY_LEVELS = (
    "view_kb use_kb",
    "edit_kb",
    "manage_kb_owner manage_kb_manager manage_kb_viewer",
    "delete_kb",
)
APP_LEVELS = (
    "view_app",
    "use_app edit_app",
    "publish_app unpublish_app share_app manage_app_owner manage_app_manager manage_app_viewer",
    "delete_app",
)
SPACE_LEVELS = (
    "view_space view_folder view_file download_folder download_file",
    "edit_space create_folder rename_folder move_folder upload_file rename_file move_file",
    "share_space share_file manage_space_relation manage_folder_relation manage_file_relation",
    "delete_space delete_folder delete_file",
)
LEVELS_BY_KIND = {
    "knowledge_library": LIBRARY_LEVELS,
    "workflow": APP_LEVELS,
    "assistant": APP_LEVELS,
}
MEMBER_RELATIONS = {"CREATOR": "owner", "ADMIN": "manager", "MEMBER": "viewer"}


def default(kind: str, relation: str | None) -> set[str]:
    level = RELATIONS.index(relation) + 1 if relation in RELATIONS else 0
    return set(" ".join(LEVELS_BY_KIND.get(kind, SPACE_LEVELS)[:level]).split())


class Store:
    """OpenFGA's Read and Check, for a model of unions."""

    def __init__(self, world: World):
        types = json.loads(world.model_file.read_bytes())["type_definitions"]
        self._rewrites = {entry["type"]: entry.get("relations") or {} for entry in types}
        self._tuples = defaultdict(list)
        for user, relation, target in world.tuples:
            self._tuples[target].append((user, relation))

    def read(self, target: str) -> list[tuple[str, str]]:
        return self._tuples.get(target, [])

    def users(self, relation: str, target: str) -> list[str]:
        return [user for user, held in self.read(target) if held == relation]

    def check(self, user: str, relation: str, target: str) -> bool:
        rewrite = self._rewrites[target.partition(":")[0]].get(relation)
        return rewrite is not None and self._holds(user, rewrite, relation, target)

    def _holds(self, user: str, rewrite: dict, relation: str, target: str) -> bool:
        ((operator, body),) = rewrite.items()
        if operator == "union":
            return any(self._holds(user, child, relation, target) for child in body["child"])
        if operator == "computedUserset":
            return self.check(user, body["relation"], target)
        if operator == "tupleToUserset":
            parents = self.users(body["tupleset"]["relation"], target)
            return any(self.check(user, body["computedUserset"]["relation"], p) for p in parents)
        assert operator == "this"
        direct = self.users(relation, target)
        usersets = (name.split("#") for name in direct if "#" in name)
        return user in direct or any(self.check(user, held, group) for group, held in usersets)


class Rights:
    """An object is given as its OpenFGA type, called `kind` here, and its row."""

    def __init__(self, world: World, subject: dict):
        self.world = world
        self.store = Store(world)
        self.user_id = subject["user_id"]
        self.me = f"user:{self.user_id}"
        self.is_admin = any(row["role_id"] == 1 for row in self._mine("userrole"))
        tenant = subject.get("tenant_id")
        if self.is_admin or self.store.check(self.me, "super_admin", "system:global"):
            self.readable_tenants = {tenant}
            active = [row["tenant_id"] for row in self._mine("user_tenant") if row["is_active"]]
            self.home_tenants = {1, *active}
        else:
            self.readable_tenants = self.home_tenants = {1, tenant} if tenant else set()

        self.departments = {row["department_id"] for row in self._mine("user_department")}
        self.subjects = {self.me} | {f"department:{d}#member" for d in self.departments}
        for row in self._mine("usergroup"):
            if row["tenant_id"] in self.readable_tenants:
                roles = ("member", "admin") if row["is_group_admin"] else ("member",)
                self.subjects |= {f"user_group:{row['group_id']}#{role}" for role in roles}

    def rows(self, table: str) -> list[dict]:
        """A table, under the tenant filter."""
        return [r for r in self.world.rows[table] if r["tenant_id"] in self.readable_tenants]

    def created(self, row: dict) -> bool:
        return row.get("user_id") == self.user_id

    def _mine(self, table: str) -> list[dict]:
        return [row for row in self.world.rows[table] if row["user_id"] == self.user_id]

    # Bindings

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """A library's grants may also be stored under the type of a space."""
        ids = (row["id"] for row in self.rows("knowledge") if row["type"] != SPACE)
        return {f"knowledge_space:{i}": f"knowledge_library:{i}" for i in ids}

    def _names(self, target: str) -> list[str]:
        alias = target.replace("knowledge_library:", "knowledge_space:")
        return [target, alias] if self._aliases.get(alias) == target else [target]

    @cached_property
    def bindings(self) -> dict[str, list[dict]]:
        by_object = defaultdict(list)
        for binding in self.world.bindings:
            target = f"{binding['resource_type']}:{binding['resource_id']}"
            by_object[self._aliases.get(target, target)].append(binding)
        return by_object

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {row["id"]: row["path"] for row in self.rows("department")}

    def _covers(self, binding: dict, department: int) -> bool:
        if binding["subject_type"] != "department" or not binding.get("include_children"):
            return False
        top = self._paths.get(binding["subject_id"])
        return bool(top) and self._paths.get(department, "").startswith(top)

    def _binding_of(self, user: str, relation: str, target: str) -> dict:
        subject_type, subject_id = user.partition("#")[0].split(":")
        candidates = [b for b in self.bindings[target] if b["relation"] == relation]
        for binding in candidates:
            same = (binding["subject_type"], binding["subject_id"]) == (
                subject_type,
                int(subject_id),
            )
            if same and not binding.get("include_children"):
                return binding
        for binding in candidates:
            if subject_type == "department" and self._covers(binding, int(subject_id)):
                return binding
        return {}

    def matches_me(self, binding: dict) -> bool:
        named = tuple_user(f"{binding['subject_type']}:{binding['subject_id']}")
        return named in self.subjects or any(self._covers(binding, d) for d in self.departments)

    def granted(self, kind: str, relation: str, binding: dict) -> set[str]:
        built_in = [{"id": r, "relation": r, "is_system": True} for r in RELATIONS]
        for model in self.world.relation_models or built_in:
            if model["id"] != binding.get("model_id"):
                continue
            if model.get("permissions_explicit") or model.get("permissions"):
                return set(model["permissions"])
            return default(kind, model["relation"]) if model["is_system"] else set()
        return default(kind, relation)

    # What follows from the row itself

    def _is_gated(self, kind: str, row: dict) -> bool:
        if kind == "knowledge_library":
            return row["type"] in (0, 1)
        return kind in ("workflow", "assistant", "knowledge_space")

    def _is_closed(self, kind: str, row: dict) -> bool:
        tenant = row["tenant_id"]
        return self._is_gated(kind, row) and not any(
            home == tenant or self.store.check(f"tenant:{home}", "shared_to", f"tenant:{tenant}")
            for home in self.home_tenants
        )

    def _administers(self, tenant: int) -> bool:
        return tenant != 1 and self.store.check(self.me, "admin", f"tenant:{tenant}")

    def _implicit(self, kind: str, row: dict) -> str | None:
        if self.is_admin:
            return "owner"
        if self._is_closed(kind, row):
            return None
        gated = self._is_gated(kind, row)
        child_tenants = [t["id"] for t in self.world.rows["tenant"] if t.get("parent_tenant_id")]
        if gated and row["tenant_id"] in child_tenants and self._administers(row["tenant_id"]):
            return "owner"
        if kind == "knowledge_space":
            if self.created(row):
                return "owner"
            links = self.world.rows["department_knowledge_space"]
            of_space = {link["department_id"] for link in links if link["space_id"] == row["id"]}
            return "viewer" if of_space & self.departments else None
        if self.created(row) and (gated or kind == "knowledge_file"):
            names = self._names(f"{kind}:{row['id']}")
            owners = {user for name in names for user in self.store.users("owner", name)}
            return None if owners - {self.me} else "owner"
        return None

    # Putting them together

    def _evaluate(self, kind: str, row: dict, nearest: bool) -> tuple[set[str], bool]:
        target = f"{kind}:{row['id']}"
        lineage = [target]
        if kind in ("folder", "knowledge_file"):
            folders = (row["file_level_path"] or "").split("/")[1:]
            lineage += [f"folder:{folder}" for folder in reversed(folders)]
            lineage.append(f"knowledge_space:{row['knowledge_id']}")

        held, final, matched = set(), False, False
        for level in lineage:
            for name in self._names(level):
                for user, relation in self.store.read(name):
                    if user not in self.subjects:
                        continue
                    binding = self._binding_of(user, relation, level)
                    on_space = name.startswith("knowledge_space:")
                    looks_mirrored = on_space and relation == "viewer" and user == self.me
                    final |= looks_mirrored or bool(binding.get("model_id"))
                    if binding.get("model_id") or not looks_mirrored:
                        held |= self.granted(kind, relation, binding)
                        matched = nearest
            if matched:
                break

        held |= default(kind, self._implicit(kind, row))
        if held or final or self._is_closed(kind, row):
            return held, matched
        for name in self._names(target):
            for relation, checked in CHECKED_AS.items():
                if self.store.check(self.me, checked, name):
                    return default(kind, relation), False
        return set(), matched

    def on(self, kind: str, row: dict) -> set[str]:
        return self._evaluate(kind, row, nearest=False)[0]

    def is_listed(self, relation: str, kind: str, row: dict) -> bool:
        if self._is_closed(kind, row):
            return False
        tenant = row["tenant_id"]
        runs_tenant = tenant in self.home_tenants and self._administers(tenant)
        if self._is_gated(kind, row) and (self.created(row) or runs_tenant):
            return True
        names = self._names(f"{kind}:{row['id']}")
        return any(self.store.check(self.me, relation, name) for name in names)

    def _as_member(self, space: dict) -> set[str]:
        for row in self._mine("space_channel_member"):
            if (row["business_type"], row["business_id"]) == ("SPACE", str(space["id"])):
                relation = MEMBER_RELATIONS[row["user_role"]] if row["status"] == "ACTIVE" else None
                return default("knowledge_space", relation)
        return set()

    def _as_anyone(self, space: dict) -> set[str]:
        public = space["is_released"] and space["auth_type"].upper() == "PUBLIC"
        return default("knowledge_space", "viewer" if public else None)

    def may_enter(self, space: dict) -> bool:
        held = self.on("knowledge_space", space) | self._as_member(space) | self._as_anyone(space)
        return "view_space" in held

    def within(self, space: dict, item: dict | None) -> set[str]:
        """On a folder or a file, or with None on the space as the parent of its root's rows."""
        kind = item_kind(item) if item else "knowledge_space"
        held, matched = self._evaluate(kind, item or space, nearest=True)
        return held | self._as_anyone(space) | (set() if matched else self._as_member(space))


def item_kind(item: dict) -> str:
    return "knowledge_file" if item["file_type"] == FILE else "folder"
