"""Lists over several tables, where each table has its own OpenFGA objects."""

import pytest

from declared.setting import configuration, ids, login, model, permission_files
from support.databases import only_on
from support.keysetd import run
from support.openfga import OpenFGA
from support.programs import wait_for

TYPES = ["doc", "old_doc", "folder"]
TUPLES = [
    *(f"user:ann viewer doc:{n}" for n in (1, 700, 1400, "old/2", "old/900")),
    *(f"user:ann viewer old_doc:{n}" for n in (2, 700, 1100)),
    "user:ann editor old_doc:700",
    "user:ann editor doc:1",
    "user:bob viewer old_doc:1300",
]


def union(**permission) -> dict:
    return {
        "from": ["doc", "old o"],
        "fields": ["id", "title"],
        "permission": {"relation": "viewer", **permission},
    }


def create(database, count: int) -> None:
    for table in ("doc", "old"):
        database.execute(f"CREATE TABLE {table} (id INT PRIMARY KEY, title TEXT, folder INT)")
        database.insert(
            table, ({"id": n, "title": table, "folder": 1} for n in range(1, count + 1))
        )


def assert_each_table_has_its_own_objects(database, serve, **settings):
    lists = {
        "by_name": union(type={"old": "old_doc", "doc": "doc"}, include=["editor"]),
        "by_order": union(type=["doc", "old_doc"]),
        "by_prefix": union(object=["doc:{id}", "doc:old/{id}"]),
    }
    server = serve(configuration(database, lists, **settings))
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")

    def rows(path, user="ann"):
        pages = server.pages(path, login(user), page_size=2)
        return [tuple(row.values()) for page in pages for row in page["data"]]

    expected = [
        (1, "doc", True),
        (2, "old", False),
        (700, "doc", False),
        (700, "old", True),
        (1100, "old", False),
        (1400, "doc", False),
    ]
    assert rows("/by_name") == expected
    assert rows("/by_order") == [row[:2] for row in expected]
    assert rows("/by_order", "bob") == [(1300, "old")]
    assert rows("/by_order", "eve") == []
    assert rows("/by_prefix") == [(1, "doc"), (2, "old"), (700, "doc"), (900, "old"), (1400, "doc")]
    return server


def test_a_grant_shows_only_the_row_of_its_own_table(database, serve, tmp_path):
    create(database, 1400)
    openfga = permission_files(tmp_path, TYPES, TUPLES)
    server = assert_each_table_has_its_own_objects(
        database, serve, openfga=openfga, scan_budget=500
    )
    # The rows are further apart than the budget, so only candidates can fill these pages.
    assert ids(server.walk("/by_order", login("ann"), page_size=2)) == [1, 2, 700, 700, 1100, 1400]


@only_on("sqlite")
def test_batch_check_asks_about_each_table_s_own_objects(database, serve):
    create(database, 1400)
    for table in ("doc", "old"):
        database.execute(f"DELETE FROM {table} WHERE id > 2 AND id % 100 <> 0")
    with OpenFGA() as openfga:
        settings = openfga.store(model(*TYPES), TUPLES).settings | {"max_tuples": 1}
        assert_each_table_has_its_own_objects(database, serve, openfga=settings).stop()


def test_check_reports_keys_that_collide_under_one_type(database, tmp_path):
    create(database, 2)
    for table, key in [("lower_case", "a"), ("upper_case", "A"), ("same_case", "a")]:
        database.execute(f"CREATE TABLE {table} (id VARCHAR(9) PRIMARY KEY)")
        database.insert(table, [{"id": key}])
    database.execute("CREATE TABLE later (id INT PRIMARY KEY, title TEXT)")
    database.insert("later", [{"id": 3}])
    database.execute("CREATE TABLE issue (project INT, id INT, PRIMARY KEY (project, id))")
    database.insert("issue", [{"project": 1, "id": 1}, {"project": 2, "id": 1}])
    viewer = {"type": "doc", "relation": "viewer"}
    scoped = {"from": "issue", "where": "project = :claims.project"}
    lists = {
        "one_type": union(type="doc"),
        "one_object": union(object="doc:{id}"),
        "third": union(type=["doc", "old_doc", "doc"]) | {"from": ["doc", "later", "old"]},
        "texts": {"from": ["lower_case", "same_case"], "permission": viewer},
        "own_types": union(type=["doc", "old_doc"]),
        "own_ids": union(object=["doc:{id}", "doc:old/{id}"]),
        "shared": union(object="folder:{folder}"),
        "apart": union(type="doc") | {"from": ["doc", "later"]},
        "cases": {"from": ["lower_case", "upper_case"], "permission": viewer},
        "unknown": union(type=["doc", "absent"]),
        "repeated": scoped | {"permission": viewer},
        "scoped": scoped
        | {"permission": {"object": "doc:{claims.project}/{id}", "relation": "viewer"}},
    }
    config = configuration(database, lists, openfga=permission_files(tmp_path, TYPES, []))
    lines = run("check", config=config, status=1).stdout.splitlines()

    def lists_with(text):
        return [line.split()[1].rstrip(":") for line in lines if text in line]

    assert lists_with("keys collide") == ["one_type", "one_object", "third", "texts"]
    assert lists_with("doc and old have rows") == ["third"]
    assert lists_with("`type: [doc, other_doc]`") == lists_with("keys collide")
    assert lists_with('no type "absent"') == ["unknown"]
    if database.kind != "dm8":  # whose tables are not known
        assert lists_with("different requests") == ["repeated"]


@only_on("sqlite")
@pytest.mark.parametrize(
    ("permission", "message"),
    [
        ({"type": {"doc": "doc"}}, 'one entry for the table "old o"'),
        (
            {"type": {"doc": "doc", "old": "doc", "other": "doc"}},
            "type has 3 entries and from has 2",
        ),
        ({"object": ["doc:{id}"] * 3}, "object has 3 entries"),
        ({"type": "doc:{id}"}, 'write object: "doc:{id}"'),
        ({"type": "doc", "context": ["{now}"]}, "context takes entries like"),
        ({"type": "doc", "context": {"a": {"b": "{now"}}}, "neither JSON nor a template"),
    ],
)
def test_a_mistake_is_named(database, tmp_path, permission, message):
    create(database, 1)
    openfga = permission_files(tmp_path, TYPES, [])
    config = configuration(database, {"all": union(**permission)}, openfga=openfga)
    assert message in run("check", config=config, status=2).stderr
