"""A page takes a fixed handful of statements, as counted by the database itself."""

import time

from bisheng.site import APPS, KNOWLEDGE, children, running
from bisheng.world import ADMIN, FOLDER, SPACE, World, prefix
from support.databases import only_on

READER = 2
HANDFUL = 10
REQUESTS = [
    (KNOWLEDGE, {}),
    (KNOWLEDGE, {"name": "library", "sort_by": "name"}),
    (APPS, {}),
    (children(1), {}),
    (children(1), {"file_status": [2], "order_field": "file_name"}),
]


def world_of(size: int) -> World:
    """So many of everything that a page looks up: owners, grants, folders, versions and tags."""
    world = World.minimal()
    world.add_user("reader")
    world.add("knowledge", type=SPACE)
    world.add_model("use", "viewer", ["use_kb", "use_app", "view_folder", "view_file"])
    world.grant(f"user:{READER}", "editor", "knowledge_space:1")
    for number in range(1, size + 1):
        owner = world.add_user(f"owner {number}")
        world.add("department", dept_id=str(number), name="department", path=f"/{number}/")
        world.add("user_department", user_id=READER, department_id=number)
        world.grant(f"user:{READER}", "member", f"department:{number}")
        world.add("usergroup", user_id=READER, group_id=number)
        library = world.add("knowledge", user_id=owner)
        flow = world.add("flow", user_id=owner)
        folder = world.add("knowledgefile", knowledge_id=1, file_type=FOLDER)
        world.add("knowledgefile", knowledge_id=1, file_level_path=prefix(folder))
        file = world.add("knowledgefile", knowledge_id=1)
        world.add("flowversion", flow_id=flow["id"])
        version = {"document_id": number, "version_no": 1, "is_primary": 1}
        world.add("knowledge_document_version", knowledge_file_id=file["id"], **version)
        world.add("tag", name="tag")
        for row, resource_type in ((flow, 5), (file, 8)):
            link = {"resource_id": str(row["id"]), "resource_type": resource_type}
            world.add("taglink", tag_id=number, **link)
        granted = {"knowledge_library": library, "workflow": flow, "folder": folder}
        for kind, row in (granted | {"knowledge_file": file}).items():
            world.bind(f"department:{number}", "viewer", f"{kind}:{row['id']}", "use", True)
            world.grant(f"department:{number}", "viewer", f"{kind}:{row['id']}")
    return world


def statements_so_far(database) -> int:
    if database.is_mysql:
        names = "'Com_select', 'Com_stmt_execute'"
        counts = dict(database.query(f"SHOW GLOBAL STATUS WHERE Variable_name IN ({names})"))
        return max(map(int, counts.values()))  # A prepared SELECT counts as both.
    database.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    sql = "SELECT sum(calls) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%'"
    return int(database.query(sql)[0][0])


def statements_per_page(database, size: int) -> list[int]:
    def cost(client, path, query):
        before = statements_so_far(database)
        assert len(client.get(path, page_size=1000, **query).page["data"]) >= size
        return statements_so_far(database) - before

    # The least of three leaves out what is done only once, or in the background.
    with running(world_of(size), database) as site:
        site.client(READER).get(KNOWLEDGE)
        if database.is_postgres:  # When its table is full it forgets, and the sum falls.
            statements_so_far(database)
            database.execute("SELECT pg_stat_statements_reset()")
        time.sleep(2.1)  # Until their time is a whole second old, the bindings are reread.
        return [
            min(cost(site.client(user), path, query) for _ in range(3))
            for user in (ADMIN, READER)
            for path, query in REQUESTS
        ]


@only_on("postgres", "mariadb", "mysql", "dm8")
def test_statements_do_not_grow_with_rows_grants_or_folders(databases, kind):
    with databases.fresh(kind) as small, databases.fresh(kind) as large:
        few, many = statements_per_page(small, 2), statements_per_page(large, 150)
    assert many == few
    assert all(2 <= count <= HANDFUL for count in many), many
