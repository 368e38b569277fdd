"""Grants whose tuples and bindings a test writes one at a time, as BiSheng does."""

from dataclasses import dataclass, field
from functools import partial

from bisheng.site import APPS, KNOWLEDGE, Site, children
from bisheng.world import FOLDER, SPACE, World, tuple_user
from dropin.live import save_rules
from support.openfga import Store

READER = 2
ME = f"user:{READER}"
OPEN_SPACE = 1  # The reader may enter it, and sees nothing in it.
EVERYTHING = ["use_kb", "use_app", "view_space", "view_folder", "view_file"]


@dataclass
class Grant:
    """An editor's grant, which would show the row if it had no binding."""

    site: Site = field(repr=False)
    store: Store = field(repr=False)
    subject: str
    targets: list[str]  # The binding names the first.
    path: str
    row_id: int | str
    binding: dict | None = None
    parent: int | None = None

    def is_shown(self) -> bool:
        body = self.site.client(READER).get(self.path, page_size=1000, parent_id=self.parent).json
        assert body["status_code"] in (200, 18040), body
        return any(row["id"] == self.row_id for row in body["data"].get("data", []))

    def tuples(self) -> list[str]:
        return [f"{tuple_user(self.subject)} editor {target}" for target in self.targets]

    def write(self):
        self.store.write(*self.tuples())

    def delete(self):
        self.store.delete(*self.tuples())

    def bind(self, model="restricted"):
        # A department's grant is bound at the top of its subtree.
        top = self.subject.startswith("department")
        subject = "department:1" if top else self.subject
        self.site.world.bind(subject, "editor", self.targets[0], model, top)
        self.binding = self.site.world.bindings[-1]
        save_rules(self.site)

    def unbind(self):
        self.site.world.bindings.remove(self.binding)
        save_rules(self.site)


def make_world() -> World:
    world = World.minimal()
    world.add_user("reader")
    world.add("usergroup", user_id=READER, group_id=1)
    for path in ("/1/", "/1/2/"):
        world.add("department", dept_id=path, name=path, path=path)
    world.add("user_department", user_id=READER, department_id=2)
    world.tuples |= {(ME, "member", "user_group:1"), (ME, "member", "department:2")}
    world.add("knowledge", type=SPACE)
    world.add_model("restricted", "editor", ["view_space"])
    world.add_model("generous", "editor", EVERYTHING)
    world.grant(ME, "editor", f"knowledge_space:{OPEN_SPACE}", "restricted")
    return world


def add_row(site: Site, table: str, **columns):
    row = site.world.add(table, **columns)
    site.database.insert(table, [row])
    return row["id"]


def new_grant(site: Site, store: Store, what: str, subject: str) -> Grant:
    """Adds a row, and returns a grant on it that is not written yet."""
    add = partial(add_row, site)

    if what in ("knowledge_library", "alias"):
        row, path = add("knowledge"), KNOWLEDGE
        targets = [f"knowledge_library:{row}"] + [f"knowledge_space:{row}"] * (what == "alias")
    elif what in ("workflow", "assistant"):
        row = add("flow" if what == "workflow" else what)
        targets, path = [f"{what}:{row}"], APPS if what == "workflow" else "/assistant"
    elif what == "knowledge_space":
        space = add("knowledge", type=SPACE)
        row, path = add("knowledgefile", knowledge_id=space), children(space)
        targets = [f"knowledge_space:{space}"]
        store.write(f"{targets[0]} parent knowledge_file:{row}")
    else:
        kind = {"file_type": FOLDER} if what == "folder" else {}
        row, path = add("knowledgefile", knowledge_id=OPEN_SPACE, **kind), children(OPEN_SPACE)
        targets = [f"{what}:{row}"]
        # A file's tuples are read only if it has a binding. This group has no members.
        site.world.bind("user_group:99", "editor", targets[0], "generous")
        save_rules(site)
    return Grant(site, store, subject, targets, path, row)
