"""/api/v1/departments/tree."""

import random
from collections import defaultdict

import pytest

from bisheng.world import ADMIN, World

TREE = "/departments/tree"
FIELDS = "id dept_id name parent_id path sort_order source status mounted_tenant_id".split()


def add_department(world: World, parent: dict | None, **columns) -> dict:
    row = world.add("department", name="部门", source="local", status="active", tenant_id=1)
    row |= {"dept_id": f"d{row['id']}", "path": f"{parent['path'] if parent else '/'}{row['id']}/"}
    row |= {"parent_id": parent and parent["id"], "sort_order": 0, "mounted_tenant_id": None}
    row |= {"is_tenant_root": 0, **columns}
    if parent:
        world.tuples.add((f"department:{parent['id']}", "parent", f"department:{row['id']}"))
    return row


def grow(world: World, count: int) -> list[dict]:
    """Each department is under any in the first third of those before it."""
    rng = random.Random(count)
    rows = [add_department(world, None)]
    while len(rows) < count:
        status = rng.choices(["active", "archived", "deleted"], [20, 2, len(rows) > 30])[0]
        parent = rows[rng.randrange(len(rows) // 3 + 1)]
        rows.append(add_department(world, parent, sort_order=rng.randint(-1, 2), status=status))
    return rows


def tree(rows: list[dict], *under: dict) -> list[dict]:
    paths = tuple(top["path"] for top in under) or ""
    kept = [row for row in rows if row["status"] != "deleted" and row["path"].startswith(paths)]
    ids, children = {row["id"] for row in kept}, defaultdict(list)
    for row in sorted(kept, key=lambda row: (row["sort_order"], row["id"])):
        children[row["parent_id"] if row["parent_id"] in ids else None].append(
            {name: row[name] for name in FIELDS}
            | {"is_tenant_root": bool(row["is_tenant_root"]), "children": children[row["id"]]}
        )
    return children[None]


def served(site, user: int) -> list[dict]:
    body = site.client(user).get(TREE).json
    assert (body["status_code"], body["status_message"]) == (200, "SUCCESS")
    return body["data"]


def test_each_caller_gets_what_they_administer(install, kind):
    world = World.minimal()
    rows = grow(world, 150)
    mount = rows[4]
    mount |= {"is_tenant_root": 1, "mounted_tenant_id": 2}
    world.add("tenant", tenant_code="mounted", parent_tenant_id=1, root_dept_id=mount["id"])
    world.add("tenant", tenant_code="adrift", parent_tenant_id=1)
    inner = add_department(world, mount, tenant_id=2)

    def user_who_is(relation: str, *targets: str, tenant: int = 1) -> int:
        user = world.add_user(f"user {len(world.rows['user'])}", tenant)
        for target in targets:
            world.grant(f"user:{user}", relation, target)
        return user

    expected = {
        ADMIN: tree(rows),
        user_who_is("super_admin", "system:global"): tree(rows),
        user_who_is("admin", "department:2"): tree(rows, rows[1]),
        user_who_is("admin", "department:7", "department:12"): tree(rows, rows[6], rows[11]),
        user_who_is("admin", "tenant:2", tenant=2): tree([*rows, inner], mount),
        user_who_is("admin", "tenant:3", tenant=3): [],
    }
    refused = [user_who_is("member", "department:2"), user_who_is("admin", "tenant:1")]
    site = install(world, kind)
    for user, want in expected.items():
        assert served(site, user) == want, user
    for user in refused:
        assert site.client(user).refusal(TREE) == (200, 21009)
    assert b'"is_tenant_root":true' in site.client(ADMIN).get(TREE).body


@pytest.mark.xdist_group("sqlite")
def test_fifty_thousand(install):
    world = World.minimal()
    rows = grow(world, 50_000)
    head = world.add_user("head")
    world.grant(f"user:{head}", "admin", "department:2")
    site = install(world)
    assert served(site, ADMIN) == tree(rows)
    assert served(site, head) == tree(rows, rows[1])


def test_a_deep_chain_and_a_loop(install):
    world = World.minimal()
    rows = [add_department(world, None)]
    for _ in range(60):
        rows.append(add_department(world, rows[-1]))
    loop = [add_department(world, None, parent_id=parent) for parent in (63, 62, 64)]
    head = world.add_user("head")
    world.grant(f"user:{head}", "admin", "department:2")
    site = install(world)
    assert served(site, ADMIN) == tree(rows + loop) == tree(rows)
    assert served(site, head) == tree(rows, rows[1]), "deeper than OpenFGA itself would go"
