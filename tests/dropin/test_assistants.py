"""/api/v1/assistant, against the reference's rights on random worlds."""

import pytest

from bisheng.random_world import random_world
from bisheng.reference.lists import contains, ordered, pick, tags, user_name
from bisheng.reference.rights import Rights
from bisheng.rows import assert_same_rows
from bisheng.site import APPS
from bisheng.world import ADMIN, World

ASSISTANTS = "/assistant"
TAG_CONSTANTS = {"business_type": "application", "user_id": 0} | dict.fromkeys(
    ("business_id", "tenant_id", "create_time", "update_time")
)


def assistants(rights: Rights, name="", tag_id=0, status=None, permission_id="use_app"):
    found = []
    for row in rights.rows("assistant"):
        held = rights.on("assistant", row)
        links = [x for x in rights.rows("taglink") if x["resource_id"] == row["id"]]
        if (
            not row["is_delete"]
            and (rights.is_admin or permission_id in held)
            and (contains(row["name"], name) or contains(row.get("desc"), name))
            and status in (None, row["status"])
            and (not tag_id or any((x["tag_id"], x["resource_type"]) == (tag_id, 3) for x in links))
        ):
            creator = user_name(rights, row, str(row["user_id"])) if row["user_id"] else "system"
            found.append(
                pick(row, "id name desc user_id status create_time update_time")
                | {"logo": "", "flow_type": None, "group_ids": None, "user_name": creator}
                | {"tags": [tag | TAG_CONSTANTS for tag in tags(rights, row, 3)]}
                | {"write": rights.created(row) or "edit_app" in held}
            )
    return ordered(found, ("update_time", True), ("id", True))


def test_random_worlds(install, kind):
    world = random_world(len(kind))
    for user in (0, 999):
        world.add("assistant", user_id=user, desc="a needle")
    tag = world.add("tag", name="chosen")["id"]
    for row, resource_type in zip(world.rows["assistant"][-2:], (3, 5), strict=True):
        world.add("taglink", tag_id=tag, resource_id=row["id"], resource_type=resource_type)
    site = install(world, kind)
    queries = [{}, {"name": "needle"}, {"name": "a"}, {"status": 1}, {"tag_id": tag}]
    queries += [{"permission_id": name} for name in ("view_app", "delete_app", "other")]
    shown_by_right = 0
    for user in [row["user_id"] for row in world.rows["user"] if not row["delete"]]:
        rights = Rights(world, world.subject_claim(user))
        for query in queries:
            want = assistants(rights, **query)
            got = site.client(user).walk(ASSISTANTS, page_size=5, **query)
            assert_same_rows(got, want, (user, query))
            shown_by_right += len(want) * (not rights.is_admin)
    assert shown_by_right > 20


@pytest.fixture
def admin(install):
    world = World.plain(2)
    for _ in range(11):
        world.add("assistant")
    return install(world).client(ADMIN)


def test_page_sizes_and_cursors(admin):
    page = admin.get(ASSISTANTS).page
    assert (page["page_size"], len(page["data"]), page["has_more"]) == (10, 10, True)
    assert admin.refusal(ASSISTANTS, page_size=0) == (200, 422)
    cursor = page["next_cursor"]
    assert admin.refusal(ASSISTANTS, cursor=cursor, permission_id="view_app") == (200, 10550)
    assert admin.refusal(APPS, cursor=cursor) == (200, 10550)
