"""A small, crowded, seeded world in which every rule of visibility is met many times.

Its names sort and match alike under every collation, so one expectation serves all databases.
"""

import random

from bisheng.reference.lists import EXTENSIONS
from bisheng.reference.rights import APP_LEVELS, LIBRARY_LEVELS, RELATIONS, SPACE_LEVELS
from bisheng.world import ADMIN, FOLDER, SPACE, World, prefix

# The Chinese words are in the same order by pinyin and by code point.
WORDS = ("alpha", "beta", "budget", "gamma", "plan", "zeta", "2025", "北京", "成都", "武汉", "郑州")
PERMISSION_IDS = " ".join(LIBRARY_LEVELS + APP_LEVELS + SPACE_LEVELS).split()
DESCRIPTIONS = (None, "", "about beta", 'a "quote", a \\ and\na line', "成都 🚀 <b>")
GONE = 999  # a user whose row was deleted


def random_world(seed: int) -> World:
    return _Builder(seed).world


class _Builder(random.Random):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.world = World.minimal()
        self.add_people()
        self.add_departments()
        self.add_groups()
        self.add_relation_models()
        for number in range(6):
            self.world.add("tag", name=WORDS[-number], tenant_id=self.tenant())
        for _ in range(5):
            self.add_space()
        for _ in range(90):
            self.add_library()
            self.add_app()
        self.shuffle(self.world.bindings)

    def one(self, *options):
        return self.choice(options)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def tenant(self) -> int:
        return self.one(1, 1, 2)

    def name(self) -> str:
        return self.choice(WORDS) + self.one("", "", "1", "12", "7")

    def stamp(self) -> dict:
        """Few distinct times, so that orders are full of ties."""
        return {
            column: f"2025-0{self.randint(1, 3)}-15 23:59:5{self.randint(7, 9)}"
            for column in ("create_time", "update_time")
        }

    def tuple(self, user: str, relation: str, target: str) -> None:
        self.world.tuples.add((user, relation, target))

    # People

    def add_people(self):
        world = self.world
        world.add("tenant", tenant_code="child", parent_tenant_id=1)
        self.tuple("tenant:2", "shared_to", "tenant:1")
        self.users = [ADMIN]
        for number, tenant in enumerate((1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2)):
            user = world.add_user(f"{self.choice(WORDS)}.{number}", tenant)
            world.add("userrole", user_id=user, role_id=2)
            self.tuple(f"user:{user}", "member", f"tenant:{tenant}")
            self.users.append(user)
        self.tuple("user:2", "super_admin", "system:global")  # without the admin role
        self.tuple("user:3", "admin", "tenant:1")  # which counts for nothing
        self.tuple("user:8", "admin", "tenant:2")
        world.add("userrole", user_id=9, role_id=1)

    def join(self, user: int, target: str, relation: str = "member") -> bool:
        """Make a member in OpenFGA, mostly, and say whether to do so in SQL: they can disagree."""
        if self.chance(0.85):
            self.tuple(f"user:{user}", relation, target)
        return self.chance(0.85)

    def add_departments(self):
        departments = self.world.rows["department"]
        for number in range(1, 13):
            parent = self.choice(departments) if departments else {"id": None, "path": "/"}
            self.world.add(
                "department",
                dept_id=f"d{number}",
                name=self.name(),
                parent_id=parent["id"],
                path=f"{parent['path']}{number}/",
                tenant_id=self.tenant(),
            )
            if parent["id"]:
                self.tuple(f"department:{parent['id']}", "parent", f"department:{number}")
        self.choice(departments)["path"] = ""
        for user in self.users:
            for department in self.sample(range(1, 13), self.randint(1, 3)):
                if self.join(user, f"department:{department}"):
                    self.world.add("user_department", user_id=user, department_id=department)

    def add_groups(self):
        for group in range(1, 5):
            self.world.add("group", group_name=f"group {group}")
            for user in self.sample(self.users, 4):
                runs_it = self.chance(0.3)
                if self.join(user, f"user_group:{group}", "admin" if runs_it else "member"):
                    self.world.add(
                        "usergroup",
                        user_id=user,
                        group_id=group,
                        is_group_admin=int(runs_it),
                        tenant_id=self.tenant(),
                    )

    # Grants

    def add_relation_models(self):
        add = self.world.add_model
        for relation in RELATIONS:
            add(relation, relation, [], permissions_explicit=False, is_system=True)
        add("nothing", "viewer", [])
        add("unfinished", "editor", [], permissions_explicit=False)
        add("unheard_of", "viewer", ["fly"], permissions_explicit=False)
        for number in range(5):
            add(f"custom{number}", self.choice(RELATIONS), self.sample(PERMISSION_IDS, 18))

    def model(self) -> str | None:
        names = [model["id"] for model in self.world.relation_models]
        return self.one(None, None, None, None, "deleted", *names)

    def share(self, target: str, count: int) -> None:
        for _ in range(count):
            relation = self.one("viewer", "viewer", "editor", "manager")
            department = self.choice(self.world.rows["department"])
            subject = self.one(
                f"user:{self.choice(self.users)}",
                f"user_group:{self.randint(1, 4)}#{self.one('member', 'member', 'admin')}",
                f"department:{department['id']}",
            )
            if subject.startswith("department") and self.chance(0.5):
                self.share_with_subtree(target, relation, department)
            elif self.chance(0.1):  # Its tuple is gone.
                self.world.bind(subject, relation, target, self.model())
            else:
                self.world.grant(subject, relation, target, self.model())
        if count and self.chance(0.1):
            self.tuple(f"tenant:{self.tenant()}", "shared_with", target)

    def share_with_subtree(self, target: str, relation: str, top: dict) -> None:
        self.world.bind(f"department:{top['id']}", relation, target, self.model(), True)
        for department in self.world.rows["department"]:
            if department["path"].startswith(top["path"]) and self.chance(0.8):
                self.world.grant(f"department:{department['id']}", relation, target)

    def own(self, target: str, creator: int | None) -> None:
        """Ownership may have stayed with the creator, moved on, or never been written."""
        owner = self.one(creator, creator, self.choice(self.users), None)
        if owner:
            model = self.model() if self.chance(0.2) else None
            self.world.grant(f"user:{owner}", "owner", target, model)

    def creator(self) -> int | None:
        return self.one(*self.users, GONE, None)

    def add_tags(self, row: dict, *resource_types: int) -> None:
        for tag in self.sample(range(1, 8), self.one(0, 0, 1, 3)):  # Tag 7 does not exist.
            self.world.add(
                "taglink",
                tag_id=tag,
                resource_id=str(row["id"]),
                resource_type=self.choice(resource_types),
                tenant_id=self.one(1, row["tenant_id"]),
            )

    # Knowledge

    def add_knowledge(self, **columns) -> dict:
        return self.world.add(
            "knowledge",
            name=self.name(),
            description=self.choice(DESCRIPTIONS),
            user_id=self.creator(),
            model=self.one(None, "3"),
            state=self.one(None, 0, 1),
            is_released=self.randint(0, 1),
            is_shared=self.randint(0, 1),
            auto_tag_enabled=self.randint(0, 1),
            auth_type=self.one("PUBLIC", "PRIVATE", "APPROVAL"),
            metadata_fields=self.one(None, [], [{"field_name": "部门", "updated_at": 1}]),
            **self.stamp(),
            **columns,
        )

    def add_library(self):
        library = self.add_knowledge(type=self.one(0, 0, 0, 0, 1, 2), tenant_id=self.tenant())
        target, alias = (f"knowledge_{kind}:{library['id']}" for kind in ("library", "space"))
        self.own(self.one(target, target, alias), library["user_id"])
        self.share(target, self.randint(0, 4))
        self.share(alias, self.one(0, 0, 2))
        if self.chance(0.3):
            self.add_item(library, None, file_name=f"{self.name()}.txt")

    def add_space(self):
        world = self.world
        number = len(world.rows["knowledge"])
        space = self.add_knowledge(type=SPACE, tenant_id=1 + (number == 4))
        space.update(is_released=int(number < 2), auth_type="PRIVATE" if number % 2 else "PUBLIC")
        target = f"knowledge_space:{space['id']}"
        self.own(target, space["user_id"])
        self.share(target, 4)
        for user in self.choices(self.users, k=8):
            world.add(
                "space_channel_member",
                business_id=str(space["id"]),
                business_type=self.one("SPACE", "SPACE", "SPACE", "CHANNEL"),
                user_id=user,
                user_role=self.one("CREATOR", "ADMIN", "MEMBER"),
                status=self.one("ACTIVE", "ACTIVE", "PENDING", "REJECTED"),
            )
            if self.chance(0.4):  # the mirror that a subscription once wrote
                world.grant(f"user:{user}", "viewer", target)
        if number % 2:
            world.add("department_knowledge_space", space_id=space["id"], department_id=number + 1)

        folders = [None, None]
        for _ in range(8):
            folder = self.add_item(space, self.choice(folders), file_type=FOLDER)
            folders.append(folder)
        files = [self.add_item(space, self.choice(folders)) for _ in range(70)]
        for file in files:
            self.add_tags(file, 8, 8, 8, 5)
        for first in range(0, 18, 3):
            self.add_document(files[first : first + self.randint(1, 3)])

    def add_item(self, space: dict, parent: dict | None, **columns) -> dict:
        suffixes = ("", ".zip", ".pdf.zip", *(f".{extension}" for extension in EXTENSIONS))
        drawn = {
            "file_name": self.name() + self.choice(suffixes) if self.chance(0.95) else "scan.PDF",
            "file_level_path": prefix(parent) if parent else self.one("", None),
            "tenant_id": space["tenant_id"] if self.chance(0.95) else self.tenant(),
            "user_id": self.creator(),
            "user_name": self.one(None, "王芳"),
            "file_size": self.one(None, None, 0, 10, 2**31 - 1, self.randint(1, 99)),
            "status": self.one(None, 2, 2, *range(1, 8)),
            "similar_status": self.randint(0, 2),
            "abstract": self.choice(DESCRIPTIONS),
            "user_metadata": self.one(None, {}, {"a": [1, "二"]}),
            "split_rule": self.one(None, '{"size": 1000}'),
        }
        item = self.world.add(
            "knowledgefile", knowledge_id=space["id"], **self.stamp(), **(drawn | columns)
        )
        is_folder = item["file_type"] == FOLDER
        target = f"{'folder' if is_folder else 'knowledge_file'}:{item['id']}"
        if self.chance(0.9):
            above = f"folder:{parent['id']}" if parent else f"knowledge_space:{space['id']}"
            self.tuple(above, "parent", target)
        self.own(target, item["user_id"])
        self.share(target, self.one(0, 2, 4) if is_folder else self.one(0, 0, 0, 1, 3))
        return item

    def add_document(self, files: list[dict]) -> None:
        primary = self.choice(files)
        for number, file in enumerate(files, 1):
            self.world.add(
                "knowledge_document_version",
                document_id=files[0]["id"],
                knowledge_file_id=file["id"],
                version_no=number,
                is_primary=int(file is primary),
            )

    # Apps

    def add_app(self):
        common = {
            "id": f"{self.getrandbits(128):032x}",
            "name": self.name(),
            "tenant_id": self.tenant(),
            "status": self.randint(1, 2),
            **self.stamp(),
        }
        if self.chance(0.4):
            kind = "assistant"
            app = self.world.add(
                "assistant",
                user_id=self.creator() or GONE,
                desc=self.choice(DESCRIPTIONS),
                is_delete=int(self.chance(0.1)),
                **common,
            )
        else:
            kind = "workflow"
            app = self.world.add(
                "flow",
                user_id=self.creator(),
                description=self.choice(DESCRIPTIONS),
                flow_type=10 if self.chance(0.85) else self.one(1, 15, None),
                logo=self.one(None, ""),
                **common,
            )
            self.add_versions(app)
        self.add_tags(app, 3, 5, 1)
        self.own(f"{kind}:{app['id']}", app["user_id"])
        self.share(f"{kind}:{app['id']}", self.randint(0, 5))

    def add_versions(self, flow: dict) -> None:
        for number in range(self.randint(0, 3)):
            self.world.add(
                "flowversion",
                flow_id=flow["id"],
                name=f"v{number}",
                description=self.choice(DESCRIPTIONS),
                user_id=flow["user_id"],
                is_current=int(number == 0),
                is_delete=int(self.chance(0.2)),
                tenant_id=self.one(1, flow["tenant_id"]),
                **self.stamp(),
            )
