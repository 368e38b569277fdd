"""BiSheng writes a grant's tuple and its binding at different moments. Neither order may leak."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pytest

from bisheng.site import APPS, KNOWLEDGE, Site, children
from bisheng.world import FOLDER, SPACE, World, tuple_user
from dropin.live import HOLD_SECONDS, await_hold, following, installed, save_rules, store_of
from support.openfga import Proxy, Store, tuple_key
from support.programs import wait_for

pytestmark = pytest.mark.xdist_group("mysql")

READER = 2
ME = f"user:{READER}"
SUBJECTS = (ME, "user_group:1", "department:2")
OPEN_SPACE = 1  # The reader may enter it, and sees nothing in it.
EVERYTHING = ["use_kb", "use_app", "view_space", "view_folder", "view_file"]
RACER = ThreadPoolExecutor(1)


@dataclass
class Grant:
    """An editor's, which without its binding would show the row."""

    site: Site
    store: Store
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
    """On a row that is added for it."""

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
        site.world.bind("user:1", "editor", targets[0], "generous")  # or its tuples are not read
        save_rules(site)
    return Grant(site, store, subject, targets, path, row)


@pytest.fixture(scope="module")
def installation(databases, openfga):
    world = make_world()
    store = store_of(world, openfga)
    with installed(databases, world, "mysql", **following(store)) as site:
        yield site, store


@pytest.fixture
def grants(installation) -> list[Grant]:
    things = "knowledge_library alias workflow assistant knowledge_space folder knowledge_file"
    return [new_grant(*installation, what, who) for what in things.split() for who in SUBJECTS]


def never_shown(grant: Grant, *steps) -> None:
    """Lists the row during each step, and after it."""
    began = time.monotonic()
    for step in steps:
        racing = RACER.submit(grant.is_shown)
        step()
        # A machine too busy to take the steps within the hold is owed nothing.
        is_leak = (racing.result() or grant.is_shown()) and time.monotonic() - began < HOLD_SECONDS
        assert not is_leak, (step.__name__, grant.subject, grant.targets)


@pytest.mark.parametrize("tuple_first", [True, False], ids=["tuple first", "binding first"])
def test_a_restricted_grant_comes_and_goes_unseen(grants, tuple_first):
    order = 1 if tuple_first else -1
    for g in grants:
        never_shown(g, *[g.write, g.bind][::order])
    await_hold()
    for g in grants:
        assert not g.is_shown()
        never_shown(g, *[g.delete, g.unbind][::order])
    for g in grants:  # And all at once, removing in the other order.
        never_shown(g, *[g.write, g.bind][::order], *[g.unbind, g.delete][::order])


def test_a_generous_grant_shows_at_once_and_leaves_nothing_for_the_next(grants):
    for g in grants:
        g.write()
        g.bind("generous")
        assert g.is_shown(), g
        g.delete()
        never_shown(g, g.unbind, g.write, g.bind)


def test_a_grant_that_stays_unbound_counts_after_the_hold(grants):
    for g in grants[::2]:
        never_shown(g, g.write)
    for g in grants[1::2]:
        never_shown(g, g.bind, g.write, g.unbind)
    await_hold()
    assert [g for g in grants if not g.is_shown()] == []


def test_a_model_that_is_deleted_before_its_tuple(installation):
    site = installation[0]

    def delete_model():
        site.world.relation_models.pop()
        save_rules(site)

    g = new_grant(*installation, "workflow", ME)
    site.world.add_model("doomed", "editor", [])
    g.bind("doomed")
    never_shown(g, g.write, delete_model, g.unbind, g.delete)


def test_a_lost_binding_is_held_for_as_long_as_the_tuples_are_stale(install, openfga):
    world = make_world()
    store = store_of(world, openfga)
    with Proxy(openfga) as proxy:
        site = install(world, **following(store, proxy.url), KEYSETD_MAX_STALENESS="5m")
        witness, g = (new_grant(site, store, "workflow", ME) for _ in range(2))
        g.bind()
        g.write()
        witness.write()
        wait_for(witness.is_shown, "both tuples to be old")
        proxy.fault = lambda _: (500, b"")
        wait_for(lambda: site.server.get("/readyz").status == 503, "the outage")
        never_shown(g, g.delete, g.unbind)
        await_hold()
        assert witness.is_shown() and not g.is_shown()


def test_a_restricted_grant_that_changes_its_relation_stays_restricted(installation):
    """Without the old tuple, the member's rights in the space would reach the folder's files."""
    site, store = installation
    space = add_row(site, "knowledge", type=SPACE)
    member = {"business_id": str(space), "user_id": READER, "user_role": "MEMBER"}
    add_row(site, "space_channel_member", **member)
    folder = add_row(site, "knowledgefile", knowledge_id=space, file_type=FOLDER)
    file = add_row(site, "knowledgefile", knowledge_id=space, file_level_path=f"/{folder}")
    g = Grant(site, store, ME, [f"folder:{folder}"], children(space), file, parent=folder)
    assert g.is_shown()

    old = f"{ME} viewer folder:{folder}"
    site.world.bind(ME, "viewer", g.targets[0], "restricted")
    save_rules(site)
    store.write(old)

    def swap():
        changes = {"deletes": [old], "writes": g.tuples()}
        store.post("write", {k: {"tuple_keys": [*map(tuple_key, v)]} for k, v in changes.items()})

    never_shown(g, swap, g.bind)


def test_a_grant_of_many_tuples_is_held_until_after_its_last(installation):
    site, store = installation
    g = new_grant(site, store, "workflow", "department:2")
    never_shown(g, g.write)
    for other in range(100, 112):
        began = time.monotonic()
        time.sleep(HOLD_SECONDS / 8)
        store.write(f"department:{other}#member editor {g.targets[0]}")
        if time.monotonic() - began > HOLD_SECONDS / 2:
            return  # The machine is too busy to keep the writes together.
        never_shown(g, lambda: None)
