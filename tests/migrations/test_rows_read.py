"""With the indexes, a page reads a few pages' worth of rows at any depth of 200,000."""

import subprocess
from pathlib import Path

from bisheng.site import APPS, KNOWLEDGE, Site, children
from bisheng.world import ADMIN, SPACE, World
from support.bulk import concat, fill, moment, one_of
from support.databases import only_on
from support.programs import wait_for

ROWS = 200_000
PAGE_SIZE = 20
LIMIT = 10 * (PAGE_SIZE + 1)
TABLES = ("knowledge", "flow", "assistant", "knowledgefile")
MIDDLE = "2025-01-01 00:16:40"  # of 2,000 seconds, each shared by a hundred rows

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


def mysql_meter(site: Site):
    """InnoDB's count, plus the index entries that a pushed-down condition turned away."""
    database = site.database
    database.execute("SET GLOBAL innodb_monitor_enable = 'icp_no_match'")
    counter = "Rows_read" if database.kind == "mariadb" else "Innodb_rows_read"

    def so_far():
        rejected = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'icp_no_match'"
        read = database.query(f"SHOW GLOBAL STATUS LIKE '{counter}'")[0][1]
        return int(read) + database.query(rejected)[0][0]

    def once(request):
        before = so_far()
        request()
        return so_far() - before

    return lambda request: min(once(request), once(request))  # The server tends itself too.


def postgres_meter(site: Site):
    """Index entries that a scan skips are not counted as rows, so blocks are counted as well."""
    database = site.database
    ours = (
        "FROM pg_stat_activity WHERE application_name = 'keysetd' AND datname = current_database()"
    )
    for table in TABLES:
        database.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
    repeats = 8  # enough for Postgres to change to a generic plan

    def so_far():
        database.execute("SELECT pg_stat_force_next_flush()")  # this connection's own inserts
        ended = [pid for pid, _ in database.query(f"SELECT pid, pg_terminate_backend(pid) {ours}")]
        wait_for(
            lambda: not {p for (p,) in database.query(f"SELECT pid {ours}")} & {*ended}, "exit"
        )
        totals = [
            f"(SELECT sum({column}) FROM pg_{view} WHERE relname IN {TABLES})"
            for view, column in (
                ("stat_user_tables", "seq_tup_read"),
                ("stat_user_indexes", "idx_tup_read"),
                ("statio_user_indexes", "idx_blks_read + idx_blks_hit"),
            )
        ]
        scanned, found, blocks = database.query(f"SELECT {', '.join(totals)}")[0]
        return scanned + found, blocks

    def measure(request):
        before = so_far()
        for _ in range(repeats):
            request()
        rows, blocks = (now - then for now, then in zip(so_far(), before, strict=True))
        return int(max(rows, blocks)) // repeats

    return measure


def sqlite_meter(site: Site, folder: Path):
    library, ticks = folder / "count_rows.so", folder / "ticks"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0", "sqlite3"])
    source = Path(__file__).with_name("count_rows.c")
    subprocess.check_call(["cc", "-shared", "-fPIC", source, "-o", library, *flags.split()])
    site.environment |= {
        "LD_PRELOAD": library,
        "ROW_COUNT_FILE": ticks,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }

    def measure(request):
        ticks.write_bytes(b"")
        request()
        return ticks.stat().st_size

    return measure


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
    if database.kind == "sqlite":
        meter = sqlite_meter(site, tmp_path)
    else:
        meter = mysql_meter(site) if database.is_mysql else postgres_meter(site)

    def rows_read(path, query, cursor):
        def request():
            page = admin.get(path, page_size=PAGE_SIZE, cursor=cursor, **query).page
            assert len(page["data"]) == PAGE_SIZE and page["has_more"]

        return meter(request)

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
        fill_files(database, ROWS // 20, ROWS + 1, "NULL")  # the root's other spelling
        check(FILE_ORDERS)
