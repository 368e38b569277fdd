"""A page takes a fixed handful of statements, as counted by the database itself."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bisheng.site import APPS, KNOWLEDGE, children, running
from bisheng.world import ADMIN, FOLDER, SPACE, World, prefix
from support.databases import only_on

READER = 2
HANDFUL = 10
# keysetd refreshes what it knows by the clock, so every slow request overlaps such statements.
BACKGROUND = re.compile(
    r"^SELECT version_num"  # BiSheng's version
    r"|^SELECT .key., update_time FROM config"  # whether the bindings have changed
    r"|information_schema|\bpg_|user_tables"  # the catalog
    r"|^SET |^show |@@(?!global)"  # the settings of a connection
)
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


@contextmanager
def counting(database) -> Iterator[Callable[[], int]]:
    """Gives a function that counts the statements so far, less those of the background."""
    if database.is_mysql:
        database.execute("TRUNCATE mysql.general_log")
        database.execute("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")
        sql = (
            "SELECT CONVERT(argument USING utf8mb4), 1 FROM mysql.general_log"
            " WHERE thread_id <> CONNECTION_ID() AND command_type IN ('Execute', 'Query')"
        )
    else:
        database.execute("CREATE EXTENSION pg_stat_statements")
        database.execute("SELECT pg_stat_statements_reset()")  # When it is full, it forgets.
        sql = "SELECT query, calls FROM pg_stat_statements"
    try:
        yield lambda: sum(n for text, n in database.query(sql) if not BACKGROUND.search(text))
    finally:
        if database.is_mysql:
            database.execute("SET GLOBAL general_log = OFF")


def statements_per_page(database, size: int) -> list[int]:
    def cost(client, path, query):
        before = so_far()
        assert len(client.get(path, page_size=1000, **query).page["data"]) >= size
        return so_far() - before

    # The least of three leaves out the first request of a walk, which has no hints yet.
    with running(world_of(size), database) as site, counting(database) as so_far:
        site.client(READER).get(KNOWLEDGE)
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
