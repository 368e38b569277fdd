"""Rows that BiSheng loses, repeats or fails on, and keysetd must not."""

import pytest

from bisheng.site import APPS, KNOWLEDGE, children, running
from bisheng.world import ADMIN, FOLDER, SPACE, World
from support.databases import only_on

TWINS, SIZES, ACCENTS, NESTED = range(1, 5)  # spaces
QA, PERSONAL = 1, 2  # types of knowledge
READER = 2
ORDERS = [
    {"order_field": field, "order_sort": direction}
    for field in ("file_type", "file_name", "file_size", "update_time")
    for direction in ("asc", "desc")
]
ODD_NAMES = ("100% sure", "1000 sure", "a_b", "axb", "back\\slash", "wow!", "[ab]", "it's", "a?b")
BEYOND_GBK = ("🚀", "📚 b", "a🚀", "a📚", "한")


@pytest.fixture(scope="module")
def world():
    world = World.minimal()
    world.add_user("reader")
    world.add_model("enter", "viewer", ["view_space"])
    for _ in range(NESTED):
        world.add("knowledge", type=SPACE)
    world.grant(f"user:{READER}", "viewer", f"knowledge_space:{TWINS}", "enter")

    def add_file(space, **columns):
        return world.add("knowledgefile", knowledge_id=space, **columns)

    # Folder 1's prefix, "/1", also begins the paths of folder 10's files.
    for _ in range(10):
        add_file(NESTED, file_type=FOLDER, file_name="folder")
    add_file(NESTED, file_level_path="/1")
    add_file(NESTED, file_level_path="/10", status=3)
    for number in range(130):
        add_file(TWINS, file_level_path=None if number % 3 else "")
    for size in (None, 5, None, 0, None, 5, None):
        add_file(SIZES, file_size=size)
    for name in ("a.pdf", "b.dóc", "c.doc", "d.pńg", "e.PNG", "f.ｐｄｆ", "g.zip", "h.cśv", "pdf"):
        add_file(ACCENTS, file_name=name)

    for day in range(1, 13):
        world.add("knowledge", type=QA, name="twin", update_time=f"2025-01-{day:02} 00:00:00")
    for name in ("", "x" * 200):
        world.add("knowledge", type=PERSONAL, name=name)
    for name in BEYOND_GBK:
        world.add("knowledge", type=SPACE, name=name)
    for name in ODD_NAMES:
        world.add("knowledge", name=name)
        world.add("flow", name=name)

    for _ in range(120):
        world.add("flow", name="skill", flow_type=1, update_time="2025-06-01 00:00:00")
    world.add("assistant", name="undescribed", desc=None)
    return world


@pytest.fixture
def admin(site):
    return site.client(ADMIN)


def ids_where(world, table, **columns) -> list:
    return [row["id"] for row in world.rows[table] if columns.items() <= row.items()]


def test_files_that_tie_on_everything_come_once_in_every_order(admin, world):
    oldest_first = ids_where(world, "knowledgefile", knowledge_id=TWINS)
    for order in ORDERS:
        ascends = order == {"order_field": "update_time", "order_sort": "asc"}
        want = oldest_first if ascends else oldest_first[::-1]
        assert admin.ids(children(TWINS), page_size=9, **order) == want, order


def test_a_large_folder_with_nothing_visible_ends(site):
    for order in ORDERS:
        page = site.client(READER).get(children(TWINS), **order).page
        assert page == {"data": [], "page_size": 20, "has_more": False, "next_cursor": None}


def test_the_name_order_loses_no_row_between_pages(admin, world):
    twins = ids_where(world, "knowledge", type=QA)
    assert admin.ids(KNOWLEDGE, type=QA, sort_by="name", page_size=5) == twins


def test_the_name_order_continues_after_a_name_that_gbk_lacks(admin):
    whole = admin.walk(KNOWLEDGE, type=SPACE, sort_by="name")
    assert {row["name"] for row in whole} > set(BEYOND_GBK)
    assert admin.walk(KNOWLEDGE, type=SPACE, sort_by="name", page_size=1) == whole


def test_pinned_rows_come_first_and_only_once(admin, world):
    newest_first = ids_where(world, "knowledge", type=QA)[::-1]
    pinned = [newest_first[i] for i in (2, 7, 11)]
    want = pinned + [row_id for row_id in newest_first if row_id not in pinned]
    pins = ",".join(map(str, [*reversed(pinned), TWINS]))
    for size in (1, 2, 3, 4):
        assert admin.ids(KNOWLEDGE, type=QA, preferred_ids=pins, page_size=size) == want, size


def test_a_search_has_no_wildcards(admin):
    for path in (KNOWLEDGE, APPS):
        for text in ("%", "0%", "_", "a_b", "\\", "!", "[ab]", "'", "?"):
            found = {row["name"] for row in admin.walk(path, name=text)}
            assert found == {name for name in ODD_NAMES if text in name}, (path, text)


def test_null_sizes_are_first_ascending_and_last_descending(admin):
    def sizes(direction):
        order = {"order_field": "file_size", "order_sort": direction}
        return [row["file_size"] for row in admin.walk(children(SIZES), page_size=1, **order)]

    assert sizes("asc") == [None, None, None, None, 0, 5, 5]
    assert sizes("desc") == [5, 5, 0, None, None, None, None]


def test_old_skills_do_not_end_the_list_of_apps(admin):
    assert {row["name"] for row in admin.walk(APPS)} == {*ODD_NAMES, "undescribed"}


def test_an_accented_extension_ranks_alike_in_the_order_and_in_the_cursor(admin, world):
    for direction in ("asc", "desc"):
        whole = admin.ids(children(ACCENTS), order_sort=direction)
        assert sorted(whole) == ids_where(world, "knowledgefile", knowledge_id=ACCENTS)
        assert admin.ids(children(ACCENTS), order_sort=direction, page_size=1) == whole


def test_odd_rows_are_returned(admin):
    libraries = admin.walk(KNOWLEDGE, type=PERSONAL, sort_by="name", page_size=1)
    assert [row["name"] for row in libraries] == ["x" * 200, ""]
    assert [row["description"] for row in admin.walk(APPS, flow_type=5)] == [None]


def test_parent_zero_is_the_root(admin):
    assert admin.ids(children(NESTED), parent_id=0) == list(range(10, 0, -1))


def test_a_folder_counts_only_its_own_descendants(admin):
    folders = {row["id"]: row for row in admin.walk(children(NESTED))}
    assert (folders[1]["success_file_num"], folders[1]["has_failed_files"]) == (1, False)
    assert (folders[10]["success_file_num"], folders[10]["has_failed_files"]) == (0, True)
    assert admin.ids(children(NESTED), file_status=[3]) == [10]


@only_on("sqlite")
def test_a_grant_is_found_among_thousands_on_one_object(database):
    world = World.plain(2)
    reader = world.add_user("reader")
    world.add_model("nothing", "viewer", [])
    for library in (2, 3):
        for other in range(100, 2100):
            world.grant(f"user:{other}", "manager", f"knowledge_library:{library}")
            world.grant(f"user:{other}", "viewer", f"knowledge_library:{library}")
    world.grant(f"user:{reader}", "viewer", "knowledge_library:2", "nothing")
    world.grant(f"user:{reader}", "editor", "knowledge_library:3")
    with running(world, database) as site:
        assert site.client(reader).ids(KNOWLEDGE) == [3]
