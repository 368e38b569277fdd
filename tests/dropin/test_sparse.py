"""A caller who sees few rows among very many gets them all, and most rows are never read."""

import random
from collections.abc import Iterator
from contextlib import suppress

import pytest

from bisheng.random_world import random_world
from bisheng.reference.lists import Refused, answer
from bisheng.reference.rights import Rights
from bisheng.site import APPS, KNOWLEDGE, children
from bisheng.world import FOLDER, SPACE, World
from dropin.documents import ANN, MODEL, PATH, documents, ids, viewer
from dropin.live import await_ready
from support.programs import wait_for

MANY = 20_000
LATEST = "2030-01-01 00:00:00"


def rows_read(server) -> list[int]:
    return [line["rows_read"] for line in server.log if "rows_read" in line]


def test_a_declared_list(database, serve, openfga):
    granted = sorted(random.Random(1).sample(range(MANY), 50))
    server = serve(documents(database, MANY, openfga.store(MODEL, map(viewer, granted))))
    await_ready(server)
    wait_for(lambda: "the index holds" in server.output, "the index")
    assert ids(server.walk(PATH, ANN)) == granted
    assert server.walk(PATH, {"X-User": "nobody"}) == []
    assert max(wait_for(lambda: rows_read(server), "the log")) < MANY / 10


def test_bishengs_lists(install, kind):
    world = World.plain(MANY // 4)
    for _ in range(MANY // 4):
        world.add("assistant")
    few, none, most = (world.add_user(name) for name in ("few", "none", "most"))
    world.add_model("enter", "editor", ["view_space"])
    world.add_model("see", "editor", ["use_kb", "use_app", "view_file"])
    for user in (few, none, most):
        world.grant(f"user:{user}", "editor", "knowledge_space:1", "enter")
    lists = {
        KNOWLEDGE: ("knowledge_library", world.rows["knowledge"][1:]),
        APPS + "?flow_type=10": ("workflow", world.rows["flow"]),
        "/assistant": ("assistant", world.rows["assistant"]),
        children(1): ("knowledge_file", world.rows["knowledgefile"]),
    }
    rng, expected = random.Random(2), {}
    for path, (object_type, rows) in lists.items():
        for user, count in (few, 50), (none, 0), (most, 1200):
            expected[user, path] = sorted(ids(rng.sample(rows, count)), reverse=True)
            for row_id in expected[user, path]:
                world.grant(f"user:{user}", "editor", f"{object_type}:{row_id}", "see")

    site = install(world, kind)
    for (user, target), want in sorted(expected.items()):
        path, _, only_workflows = target.partition("?")
        query = {"flow_type": 10 if only_workflows else None, "page_size": max(20, len(want) // 5)}
        assert site.client(user).ids(path, **query) == want, (user, path)
        if user != most:
            assert max(wait_for(lambda: rows_read(site.server), "the log")) < len(rows) / 2, path


def bury(world: World, depth: int) -> None:
    """Put rows that nobody is granted ahead of all others, so that scans turn to shortlists."""
    columns = ("knowledge_id", "file_level_path", "tenant_id")
    places = {tuple(row[name] for name in columns) for row in world.rows["knowledgefile"]}
    for _ in range(depth):
        for tenant in world.rows["tenant"]:
            for table in ("flow", "knowledge"):
                world.add(table, tenant_id=tenant["id"], user_id=0, update_time=LATEST)
        for place in sorted(places, key=str):
            where = dict(zip(columns, place, strict=True))
            world.add("knowledgefile", user_id=0, update_time=LATEST, **where)


def sparse_answers(world: World) -> Iterator[tuple[int, str, dict, list]]:
    """Each user's answer to each question, unless it shows that they see buried rows."""
    by_time = {"order_field": "update_time", "order_sort": "desc"}
    questions = [(KNOWLEDGE, {}), (KNOWLEDGE, {"permission_id": "view_kb"})]
    questions += [(APPS, {}), (APPS, {"permission_id": "view_app"})]
    questions += [
        (children(k["id"]), by_time) for k in world.rows["knowledge"] if k["type"] == SPACE
    ]
    questions += [
        (children(row["knowledge_id"]), by_time | {"parent_id": row["id"]})
        for row in world.rows["knowledgefile"]
        if row["file_type"] == FOLDER
    ]
    for user in world.rows["user"]:
        rights = Rights(world, world.subject_claim(user["user_id"]))
        for path, query in questions:
            with suppress(Refused):
                rows = answer(rights, path, query)
                if all(row["user_id"] != 0 for row in rows):
                    yield user["user_id"], path, query, ids(rows)


@pytest.mark.parametrize("seed", range(2))
def test_shortlists_lose_no_row_of_a_random_world(install, seed):
    """Every way of coming to see a row must be one that the shortlist hooks know of."""
    world = random_world(seed)
    bury(world, 1)
    expected = list(sparse_answers(world))
    assert sum(len(want) for *_, want in expected) > 100
    bury(world, 600)
    site = install(world)
    for user, path, query, want in expected:
        assert site.client(user).ids(path, page_size=10, **query) == want, (user, path, query)
