"""However the scan spares itself rows, a walk is the same, the first time and with its hints."""

import random
import time

import pytest

from bisheng.site import APPS, KNOWLEDGE, children
from bisheng.world import ADMIN, SPACE, World
from support.programs import wait_for

ROWS = 3000
SHARES = {2: 0.5, 3: 0.08, 4: 0.03, 5: 0.004}  # by user
OWNER = 6  # of a fifth of the rows, with no tuple to show for it
VIEWER = 7  # of every app, but may use only a few
TAGS = {1: 0.03, 2: 0.4}
LISTS = {
    KNOWLEDGE: {},
    APPS: {"permission_id": "view_app"},
    children(1): {"order_field": "update_time", "order_sort": "desc"},
}


@pytest.fixture(scope="module")
def world():
    """Workflows and assistants come in runs, so that each table's share keeps changing."""
    dice, world = random.Random(1), World.minimal()
    world.add("knowledge", type=SPACE)
    world.add_model("enter", "editor", ["view_space"])
    world.add_model("nothing", "editor", [])
    world.visible = {(user, path): [] for user in (*SHARES, OWNER) for path in LISTS}
    for user in (*SHARES, OWNER):
        world.add_user(f"user {user}")
        world.grant(f"user:{user}", "editor", "knowledge_space:1", "enter")

    world.add_user("viewer")
    world.add_model("use", "viewer", ["use_app"])
    world.usable = []

    for number in range(ROWS):
        stamp = time.strftime("%F %T", time.gmtime(1.7e9 - number))
        is_flow = dice.random() < (0.97, 0.5, 0.03)[number // 350 % 3]
        common = {"update_time": stamp, "user_id": OWNER if dice.random() < 0.2 else ADMIN}
        app_id = f"{dice.choice(('', 'é', '流'))}{dice.getrandbits(64):x}"
        app = world.add("flow" if is_flow else "assistant", id=app_id, **common)
        granted = {
            KNOWLEDGE: ("knowledge_library", world.add("knowledge", **common)),
            APPS: ("workflow" if is_flow else "assistant", app),
        }
        for path, (kind, row) in granted.items():
            if row["user_id"] == OWNER:
                world.visible[OWNER, path].append(row["id"])
            for user in (user for user, share in SHARES.items() if dice.random() < share):
                model = "nothing" if dice.random() < 0.1 else None
                world.grant(f"user:{user}", "editor", f"{kind}:{row['id']}", model)
                world.visible[user, path] += [] if model else [row["id"]]
        role, model = {0: ("editor", None), 150: ("viewer", "use")}.get(
            number % 300, ("viewer", None)
        )
        world.grant(f"user:{VIEWER}", role, f"{granted[APPS][0]}:{app_id}", model)
        world.usable += [app_id] if number % 150 == 0 else []
        for tag in (tag for tag, share in TAGS.items() if dice.random() < share):
            world.add("taglink", tag_id=tag, resource_id=app_id, resource_type=5 if is_flow else 3)
        add_file(world, dice, stamp)
    return world


def add_file(world: World, dice: random.Random, stamp: str) -> None:
    """A file shows to whoever uploaded it, and a few are shared with one other."""
    uploader = dice.choices([*SHARES, OWNER], [*SHARES.values(), 0.3])[0]
    file = world.add("knowledgefile", knowledge_id=1, update_time=stamp, user_id=uploader)
    world.grant(f"user:{uploader}", "owner", f"knowledge_file:{file['id']}")
    viewers = {uploader}
    if dice.random() < 0.012:
        guest = dice.choice(list(SHARES))
        world.grant(f"user:{guest}", "viewer", f"knowledge_file:{file['id']}", "unheard of")
        viewers.add(guest)
    for user in viewers:
        world.visible[user, children(1)].append(file["id"])


@pytest.mark.parametrize("path", LISTS)
def test_every_share_is_walked_exactly(site, path):
    for user in (*SHARES, OWNER):
        for size in (20, 20, 7):
            found = site.client(user).ids(path, page_size=size, **LISTS[path])
            assert found == site.world.visible[user, path], (user, size)


@pytest.mark.parametrize("tag", [*TAGS, 3])
def test_a_tag_of_any_size(site, tag):
    tagged = {link["resource_id"] for link in site.world.rows["taglink"] if link["tag_id"] == tag}
    for user in (2, 3, OWNER):
        found = site.client(user).ids(APPS, page_size=20, tag_id=tag, **LISTS[APPS])
        assert found == [app for app in site.world.visible[user, APPS] if app in tagged], user


@pytest.mark.parametrize("path", LISTS)
def test_the_database_keeps_most_hidden_rows_to_itself(site, path):
    user = 4
    client = site.client(user)
    pages = site.server.pages(client.route(path), client.headers, page_size=20, **LISTS[path])
    next(pages)
    query = LISTS[path] | {"page_size": 20, "cursor": next(pages)["next_cursor"]}

    def rows_read(name: str) -> int:
        headers = client.headers | {"X-Request-ID": name}
        assert len(site.server.get(client.route(path), headers, **query).page["data"]) == 20
        lines = wait_for(lambda: [x for x in site.server.log if x.get("request_id") == name], name)
        return lines[0]["rows_read"]

    # A filter lets some hidden rows through at random, so one request may be unlucky.
    assert min(rows_read(f"again-{len(path)}-{n}") for n in range(7)) < 100


def test_apps_that_may_only_be_viewed_are_not_read_for_a_list_of_usable_ones(site):
    client = site.client(VIEWER)
    assert client.ids(APPS, page_size=7) == site.world.usable
    headers = client.headers | {"X-Request-ID": "usable"}
    page = site.server.get(client.route(APPS), headers, page_size=50).page
    assert len(page["data"]) == len(site.world.usable)
    lines = wait_for(lambda: [x for x in site.server.log if x.get("request_id") == "usable"], "it")
    assert lines[0]["rows_read"] < ROWS / 4
