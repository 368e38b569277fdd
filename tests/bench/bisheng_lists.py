"""BiSheng's lists, for users who see everything, half, and 2%."""

import json
import random
import tempfile
import time
from pathlib import Path

from bench import declared, rivals
from bench.load import EFFORT, Contender, Request, compare, race, rss_megabytes
from bench.stage import Stage, contender
from bisheng.site import APPS, CONFIG, KNOWLEDGE, Site, children
from bisheng.world import ADMIN, FOLDER, SPACE, World, prefix
from dropin.live import following
from support.keysetd import Keysetd

TEAM = 10  # users of each kind
HALF, FEW = range(2, 2 + TEAM), range(2 + TEAM, 2 + 2 * TEAM)
STRANGER = FEW.stop
LISTS = {
    "knowledge": (KNOWLEDGE, {}),
    "workflow": (APPS, {"permission_id": "view_app"}),
    "children": (children(1), {"parent_id": 1}),
}
EXTENSIONS = ("pdf", "docx", "xlsx", "pptx", "png", "md", "txt", "zip")


def installation(rows: int = 1, grants: int = 1) -> World:
    """At 1: 2,000 knowledge bases, 20,000 apps, 50,000 files in a folder, and 12,000 bindings.

    HALF are in a group that is granted half of the bases and apps, and FEW in one with 2%. In the
    folder each sees only their own uploads: half for the first of HALF, 2% for each of FEW.
    """
    chance = random.Random(1)
    world = World.minimal()
    world.add_model("browse", "viewer", ["view_space", "view_folder"])
    world.add_model("viewer", "viewer", [], permissions_explicit=False, is_system=True)
    world.add("department", dept_id="root", name="root", path="/1/")
    for user in (*HALF, *FEW, STRANGER):
        world.add_user(f"user {user}")
        world.add("user_department", user_id=user, department_id=1)
        group = 1 if user in HALF else 2 if user in FEW else 3
        world.add("usergroup", user_id=user, group_id=group)
        world.grant(f"user:{user}", "member", f"user_group:{group}")
    world.add("knowledge", type=SPACE)
    world.grant("department:1", "viewer", "knowledge_space:1")
    world.bind("department:1", "viewer", "knowledge_space:1", "browse", include_children=True)
    world.add("tag", name="large")
    world.add("tag", name="small")

    def times():
        stamp = time.strftime("%F %T", time.gmtime(1.7e9 + chance.randrange(30_000_000)))
        return {"update_time": stamp, "create_time": stamp}

    def share(target: str):
        world.grant(f"user:{STRANGER}", "owner", target)
        for group, odds in ((1, 0.5), (2, 0.02)):
            if chance.random() < odds:
                bound = chance.random() < grants / rows
                world.grant(f"user_group:{group}", "viewer", target, "viewer" if bound else None)

    for number in range(2000 * rows):
        row = world.add("knowledge", name=f"资料 {chance.random()}", user_id=STRANGER, **times())
        share(f"knowledge_library:{row['id']}")
        for table in ("flow",) * 7 + ("assistant",) * 3:
            app = {"id": f"{chance.getrandbits(128):032x}", "name": f"app {number}", **times()}
            world.add(table, user_id=STRANGER, **app)
            share(f"{'workflow' if table == 'flow' else table}:{app['id']}")
            if table == "flow":
                world.add("flowversion", flow_id=app["id"])
        world.add("taglink", tag_id=1, resource_id=app["id"], resource_type=3)
        if number % 33 == 0:
            world.add("taglink", tag_id=2, resource_id=app["id"], resource_type=3)

    folders = [world.add("knowledgefile", knowledge_id=1, file_type=FOLDER) for _ in range(21)]
    for number in range(55_000 * rows):
        folder = folders[0] if number % 11 else chance.choice(folders[1:])
        odds = chance.random()
        owner = HALF[0] if odds < 0.5 else FEW[int((odds - 0.5) * 50)] if odds < 0.7 else STRANGER
        name = f"report {chance.randrange(10**6)}.{chance.choice(EXTENSIONS)}"
        file = {"file_name": name, "file_size": chance.randrange(10**7), "user_id": owner}
        row = world.add("knowledgefile", knowledge_id=1, file_level_path=prefix(folder), **file)
        row |= times() | ({"status": 3} if number % 5000 == 1 else {})
        world.grant(f"user:{owner}", "owner", f"knowledge_file:{row['id']}")
        world.tuples.add((f"folder:{folder['id']}", "parent", f"knowledge_file:{row['id']}"))
    return world


def install(stage: Stage, world: World, kind: str, live: bool) -> Site:
    """With the real OpenFGA in the same database server if `live`, and else from files."""
    folder = Path(stage.enter_context(tempfile.TemporaryDirectory()))
    site = Site(world, stage.database(kind), folder)
    site.load()
    site.migrate("up", "--with-columns")
    stage.settle(site.database, *world.rows)
    site.openfga = None
    if live:
        store = stage.store(json.loads(world.model_file.read_text()), world.tuples, kind)
        site.openfga = store.server
        site.environment |= following(store)
        site.environment["KEYSETD_OPENFGA_DATASTORE"] = store.server.database.url
    started = time.monotonic()
    site.server = stage.keysetd(CONFIG, site.environment)
    print(
        f"\n{len(world.tuples):,} tuples and {len(world.bindings):,} bindings on {kind}: ready in "
        f"{time.monotonic() - started:.1f} s and {rss_megabytes(site.server.process.pid):.0f} MB"
    )
    return site


def walkers(site: Site, name: str, users, path: str, query: dict) -> Contender:
    """Each user asks for their first ten pages."""
    requests = []
    query = {"page_size": 20} | query
    for client in map(site.client, users):
        route, cursor = client.route(path), None
        walk = site.server.pages(route, client.headers, **query)
        for _, page in zip(range(10), walk, strict=False):
            assert page["data"] or "none" in name
            requests.append(Request.get(route, client.headers, cursor=cursor, **query))
            cursor = page["next_cursor"]
    return contender(name, site.server, requests, site.database, site.openfga)


def each_user(site: Site) -> list[Contender]:
    return [
        walkers(site, f"{name}, {sees}", users, path, query)
        for name, (path, query) in LISTS.items()
        for sees, users in (
            ("admin", [ADMIN]),
            ("half", HALF[:1] if name == "children" else HALF),
            ("2%", FEW),
        )
    ]


def statements(server: Keysetd, each: Contender) -> list[int]:
    for request in each.requests:
        request.send(each.url)
    lines = server.output.splitlines()[-len(each.requests) :]
    return sorted(json.loads(line).get("statements", 0) for line in lines)


def bisheng(stage: Stage) -> None:
    """The three lists on MySQL 8 with the real OpenFGA, against bare."""
    site = install(stage, installation(), "mysql", live=True)
    contenders = each_user(site)
    time.sleep(2)  # Bindings are read again until they are a second old.
    counts = [statements(site.server, each) for each in contenders]
    documents = stage.documents("mysql")
    bare = rivals.bare(stage, documents, *declared.public_list(stage, documents))
    race("BiSheng's lists on MySQL 8 with OpenFGA", [*contenders, bare])
    for each, count in zip(contenders, counts, strict=True):
        compare(each, bare, f"0.1; statements: {count[len(count) // 2]}, at most {count[-1]}")


def bisheng_databases(stage: Stage) -> None:
    """The three lists on each database, with tuples from a file."""
    world = installation()
    for kind in EFFORT.kinds:
        site = install(stage, world, kind, live=False)
        race(f"BiSheng's lists on {kind}", each_user(site))


def growth(stage: Stage) -> None:
    """Ten times the rows and tuples, and then ten times the bindings too."""
    sizes = {"as it is": (1, 1), "10x rows and tuples": (10, 1), "10x bindings too": (10, 10)}
    sites = {name: install(stage, installation(*n), "mysql", False) for name, n in sizes.items()}
    groups = [each_user(site) for site in sites.values()]
    for name, group in zip(sites, groups, strict=True):
        for each in group:
            each.name += f", {name}"
    kept = [each for same in zip(*groups, strict=True) for each in same if "admin" not in each.name]
    race("BiSheng's lists on MySQL 8 as the data grows", kept)
    for first in range(0, len(kept), len(sizes)):
        for larger in kept[first + 1 : first + len(sizes)]:
            compare(kept[first], larger, "at most 1.5")


def wide(stage: Stage) -> None:
    """The other orders, filters and routes, one request at a time."""
    in_folder = {"parent_id": 1}
    requests = {
        "knowledge by name": (KNOWLEDGE, {"sort_by": "name"}),
        "knowledge pinned": (KNOWLEDGE, {"preferred_ids": "5,50,500"}),
        "knowledge search": (KNOWLEDGE, {"name": "77"}),
        "knowledge, 1": (KNOWLEDGE, {"page_size": 1}),
        "knowledge, 1,000": (KNOWLEDGE, {"page_size": 1000}),
        "workflow search": (APPS, LISTS["workflow"][1] | {"name": "77"}),
        "workflow by a tag of 2,000": (APPS, LISTS["workflow"][1] | {"tag_id": 1}),
        "workflow by a tag of 60": (APPS, LISTS["workflow"][1] | {"tag_id": 2}),
        "workflow, 10,000 viewable and none usable": (APPS, {}),
        "workflow, 1,000": (APPS, LISTS["workflow"][1] | {"page_size": 1000}),
        "assistant": ("/assistant", LISTS["workflow"][1]),
        "folder counts": (children(1), {}),
        "folders only": (children(1), {"file_type": 0, "order_field": "file_name"}),
        "children by name": (children(1), in_folder | {"order_field": "file_name"}),
        "children by size": (children(1), in_folder | {"order_field": "file_size"}),
        "children by status": (children(1), in_folder | {"file_status": [2, 5]}),
        "children by a rare status": (children(1), in_folder | {"file_status": [3]}),
        "children, 1,000": (children(1), in_folder | {"page_size": 1000}),
    }
    world = installation()
    for kind in EFFORT.kinds:
        site = install(stage, world, kind, live=False)
        contenders = [walkers(site, n, HALF[:1], *asked) for n, asked in requests.items()]
        for each in contenders:
            each.connections = 1
        race(f"One connection, a user who sees half, on {kind}", contenders)
