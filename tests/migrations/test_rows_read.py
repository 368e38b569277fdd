"""With the indexes, a page reads a few pages' worth of rows at any depth of 200,000."""

from bisheng.site import APPS, KNOWLEDGE, Site, children
from bisheng.world import ADMIN, SPACE, World
from support.bulk import concat, fill, moment, one_of
from support.databases import only_on
from support.meters import row_meter

ROWS = 200_000
PAGE_SIZE = 20
LIMIT = 10 * (PAGE_SIZE + 1)
TABLES = ("knowledge", "flow", "assistant", "knowledgefile")
MIDDLE = "2025-01-01 00:16:40"  # The rows span 2,000 seconds, with a hundred in each.

TAG_LINKS = 30
# The apps come from three sources: workflows, assistants, and assistants that are stored as flows.
SOURCES = {APPS: 3, "/assistant": 1}
INDEX_LEVELS = 3  # A primary key's B-tree has this many levels at 100,000 rows.

FILE_ORDERS = [
    (children(1), {"order_field": field, "order_sort": direction})
    for field in ("file_type", "file_name", "file_size", "update_time")
    for direction in ("asc", "desc")
]
ORDERS = [
    (KNOWLEDGE, {"sort_by": "update_time"}),
    (KNOWLEDGE, {"sort_by": "create_time"}),
    (KNOWLEDGE, {"preferred_ids": "10,20,30"}),
    (APPS, {}),
    (APPS, {"flow_type": 5}),
    ("/assistant", {}),
    *FILE_ORDERS,
]


def pivots() -> World:
    """Rows whose values lie mid-way, to take cursors from before the others are added."""
    world = World.minimal()
    world.add("knowledge", type=SPACE)
    times = {"update_time": MIDDLE, "create_time": MIDDLE}
    for number, size in enumerate((None, 25, None, 25)):
        middle = 2 * (ROWS // 2 + number) + 1
        world.add("knowledge", id=middle, **times)
        world.add("flow", id=f"1{number}", **times)
        world.add("assistant", id=f"15{number}", **times)
        file = {"knowledge_id": 1, "file_name": "name 25.doc", "file_size": size}
        world.add("knowledgefile", id=middle, **file, **times)
    return world


def fill_files(database, count: int, first: int, path: str, space: str = "1") -> None:
    """Every sort key has long runs of ties."""
    extension = one_of(["'.pdf'", "'.doc'", "'.txt'"], "r")
    fill(
        database,
        "knowledgefile",
        count,
        first,
        id="2 * n",
        knowledge_id=space,
        file_type=1,
        file_level_path=path,
        file_name=concat(database, "'name '", "r % 50", extension),
        file_size="CASE WHEN r % 7 > 0 THEN r % 50 END",
        update_time=moment(database, "r % 2000"),
    )


def fill_lists(database) -> None:
    time = moment(database, "r % 2000")
    common = {"name": "'name'", "update_time": time, "user_id": ADMIN}
    library = {"type": 0, "is_released": 0, "auth_type": "'PRIVATE'", "create_time": time}
    fill(database, "knowledge", ROWS, id="2 * n", **common, **library)
    app = {"id": concat(database, "1000000 + n", "'a'"), "status": 2, **common}
    fill(database, "flow", ROWS // 2, flow_type="CASE WHEN r % 3 = 0 THEN 1 ELSE 10 END", **app)
    assistant = {"logo": "''", "model_name": "''", "temperature": 0, "max_token": 0, "is_delete": 0}
    fill(database, "assistant", ROWS // 2, **assistant, **app)
    fill_files(database, ROWS, 1, "''")
    # Many small folders elsewhere make a planner expect that this one is small too.
    fill_files(database, ROWS // 8, 2 * ROWS, concat(database, "'/'", "n"), "2 + n % 5000")


def tag_limit(database, path: str) -> int:
    """A small tag's page looks up each linked id in each source, and scans no table.

    On Postgres the meter counts index blocks too, and each lookup reads one for each level. A
    page's worth is added for the reads of the index's metadata on a new connection.
    """
    if database.kind == "postgres":
        return TAG_LINKS * SOURCES[path] * INDEX_LEVELS + PAGE_SIZE
    return LIMIT


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_page_reads_few_rows_at_any_depth(database, tmp_path):
    site = Site(pivots(), database, tmp_path)
    site.load()
    site.migrate("down")
    with site.serve() as server:
        admin = site.client(ADMIN)
        cursors = [
            [
                page["next_cursor"]
                for page in server.pages(admin.route(path), admin.headers, **query)
            ]
            for path, query in ((path, query | {"page_size": 1}) for path, query in ORDERS)
        ]
    fill_lists(database)
    site.migrate("up", "--with-columns")
    meter = row_meter(database, TABLES, site.environment, tmp_path)

    def rows_read(path, query, cursor):
        def request():
            page = admin.get(path, page_size=PAGE_SIZE, cursor=cursor, **query).page
            assert len(page["data"]) == PAGE_SIZE and page["has_more"]

        return meter(request)

    def failed_files():
        assert len(admin.get(children(1), file_status=[3]).page["data"]) == 3

    def check(orders):
        counts = {
            f"{path} {query}": [rows_read(path, query, cursor) for cursor in (None, *found[:3])]
            for (path, query), found in zip(ORDERS, cursors, strict=True)
            if (path, query) in orders
        }
        print(*counts.items(), sep="\n")
        assert not {k: v for k, v in counts.items() if not PAGE_SIZE < min(v) <= max(v) <= LIMIT}

    with site.serve():
        admin = site.client(ADMIN)
        check(ORDERS)
        link = {"tag_id": 7, "resource_type": 3, "user_id": ADMIN}
        app = concat(database, "1000001 + n * 1000", "'a'")
        fill(database, "taglink", TAG_LINKS, id="n", resource_id=app, **link)
        for path in SOURCES:
            assert rows_read(path, {"tag_id": 7}, None) <= tag_limit(database, path), path
        database.execute("UPDATE knowledgefile SET status = 3 WHERE id IN (2, 20000, 200000)")
        assert meter(failed_files) <= LIMIT
        fill_files(database, ROWS // 20, ROWS + 1, "NULL")  # NULL also means the root.
        check(FILE_ORDERS)
