"""`keysetd check`, and whether lists seek once its advice has been taken."""

import pytest

from declared.setting import configuration, ids, login, permission_files
from support.bulk import concat, fill, one_of
from support.databases import only_on
from support.keysetd import run
from support.meters import row_meter

EXPLAINED = ("sqlite", "postgres", "mariadb", "mysql")
ROWS = 20_000
FEW = 10 * 21

DOCUMENT = """CREATE TABLE document (id INTEGER PRIMARY KEY, project_id INT NOT NULL,
    author_id INT NOT NULL, title CHAR(80) NOT NULL, pinned BOOLEAN NOT NULL, score INT,
    updated_at INT NOT NULL, deleted_at INT)"""
SORTS = {
    "id": ["id desc"],
    "recent": ["updated_at desc"],
    "title": ["pinned desc", "lower(title) asc"],
    "first": ["score nulls first"],
    "last": ["score nulls last"],
    "inner_first": ["pinned", "score desc nulls first"],
    "inner_last": ["pinned", "score desc nulls last"],
}
LISTS = {
    "documents": {
        "path": "/projects/{project}/documents",
        "from": "document",
        "where": "project_id = :project AND deleted_at IS NULL",
        "fields": ["id", "title"],
        "sorts": SORTS,
        "filters": {"author": "author_id IN (:author)", "since": "updated_at >= :since"},
    },
    "joined": {
        "from": "document d JOIN project p ON p.id = d.project_id",
        "where": "d.deleted_at IS NULL",
        "key": "d.id",
        "fields": ["d.id", "p.name"],
        "sorts": {"recent": ["d.updated_at desc"]},
    },
}


def create(database, count: int):
    database.execute(DOCUMENT)
    database.execute("CREATE TABLE project (id INTEGER PRIMARY KEY, name VARCHAR(20))")
    database.execute("CREATE INDEX by_author ON document (author_id)")
    fill(database, "project", min(count, 2), id="n", name="'anon'")
    fill(
        database,
        "document",
        count,
        id="n",
        project_id="CASE WHEN n % 50 = 1 THEN 2 ELSE 1 END",
        author_id="n % 2000",
        title=concat(database, one_of(["'t'", "'T'"], "n"), "r % 50"),
        pinned="n % 7 = 0",
        score="CASE WHEN n % 3 > 0 THEN r % 4 END",
        updated_at="r % 900",
        deleted_at="CASE WHEN n % 11 = 0 THEN 1 END",
    )
    database.analyze("document", "project")


def check(database, lists: dict, status: int, **settings) -> str:
    return run("check", config=configuration(database, lists, **settings), status=status).stdout


def statements(script: str) -> list[str]:
    return [line for line in script.splitlines() if not line.startswith("--")]


def follow_advice(database, lists: dict) -> str:
    script = check(database, lists, status=1)
    for statement in statements(script):
        database.execute(statement)
    return script


@only_on(*EXPLAINED)
def test_an_empty_table_gets_the_verdicts_of_a_large_one(database):
    create(database, 0)
    script = follow_advice(database, LISTS)
    assert script.count("does not seek") == len(SORTS) + 1, script
    assert check(database, LISTS, status=0).count(" seeks\n") == len(SORTS) + 1


@only_on(*EXPLAINED)
def test_the_advice_makes_every_page_cheap(database, serve, tmp_path):
    create(database, ROWS)
    follow_advice(database, LISTS)
    database.analyze("document")
    check(database, LISTS, status=0)
    environment = {}
    meter = row_meter(database, ["document"], environment, tmp_path)
    server = serve(configuration(database, LISTS), environment)

    def cost(path, **query):
        return meter(lambda: server.get(path, **query).page)

    costs = {}
    for path, sort in [("/joined", "recent"), *(("/projects/1/documents", s) for s in SORTS)]:
        pages = list(server.pages(path, sort=sort, page_size=1000))
        cursors = [None, pages[3]["next_cursor"], pages[-4]["next_cursor"], pages[9]["prev_cursor"]]
        costs[path, sort] = [cost(path, sort=sort, cursor=cursor) for cursor in cursors]
    costs["rare project"] = [cost("/projects/2/documents", sort="recent")]
    costs["range"] = [cost("/projects/1/documents", sort="recent", since=899)]
    costs["rare author"] = [cost("/projects/1/documents", sort="recent", author=2)]
    print(*costs.items(), sep="\n")
    assert not {name: rows for name, rows in costs.items() if not all(0 < n <= FEW for n in rows)}


@only_on(*EXPLAINED)
@pytest.mark.parametrize("one_in", [500, 20_000])
def test_a_rare_value_is_found_as_cheaply_as_a_common_one(database, serve, tmp_path, one_in):
    """Rows lie in the order of the sort, which makes its index look cheap for any value."""
    database.execute("CREATE TABLE job (id INT PRIMARY KEY, state INT NOT NULL, note CHAR(80))")
    state = f"CASE WHEN r % {one_in} = 0 THEN 9 WHEN r % 9 = 0 THEN 2 ELSE 1 END"
    fill(database, "job", 100_000, id="n", state=state, note="'note'")
    database.execute("CREATE INDEX by_state ON job (state, id)")
    database.analyze("job")
    jobs = {"from": "job", "fields": ["id", "note"], "filters": {"state": "state = :state"}}
    environment = {}
    meter = row_meter(database, ["job"], environment, tmp_path)
    server = serve(configuration(database, {"jobs": jobs}), environment)

    def both():
        return [server.get("/jobs", state=state).page for state in (1, 9)]

    assert 21 < meter(both) <= FEW


@only_on(*EXPLAINED)
def test_an_index_that_ignores_the_scope_is_no_comfort(database):
    create(database, 500)
    database.execute("CREATE INDEX by_time ON document (updated_at, id)")
    database.analyze("document")
    database.execute("CREATE VIEW live AS SELECT * FROM document WHERE deleted_at IS NULL")
    recent = {"sorts": {"recent": ["updated_at desc"]}}
    scoped = {"path": "/scoped/{p}", "where": "(score BETWEEN 1 AND 2) AND project_id = :p"}
    lists = {
        "whole": {"from": "document", **recent},
        "scoped": {"from": "document", **recent, **scoped},
        "live": recent,
        "unmatched": LISTS["joined"] | {"where": "p.id = 99", "sorts": {"title": ["d.title"]}},
        "titles": {"from": "live", "sorts": {"title": ["title"]}},
        "names": LISTS["joined"] | {"sorts": {"name": ["p.name"]}},
    }
    script = check(database, lists, status=1)
    assert "whole: sort recent seeks" in script and "live: sort recent seeks" in script
    assert "titles: sort title does not seek: `from` is not a table" in script
    assert "names: sort name does not seek: p.name depends on another table" in script
    assert "unmatched: sort title does not seek" in script
    statement = statements(script)[0]
    assert statement.replace(" DESC", "").endswith(" ON document (project_id, updated_at, id);")


@only_on(*EXPLAINED)
def test_a_dropped_index_costs_no_request(database, serve):
    create(database, 50)
    database.execute("CREATE INDEX by_time ON document (updated_at, id)")
    server = serve(configuration(database, {"joined": LISTS["joined"]}))
    before = server.walk("/joined")
    database.execute("DROP INDEX by_time" + " ON document" * database.is_mysql)
    assert server.walk("/joined") == before and len(before) == 46


def test_keys_that_could_lose_rows_are_reported(database):
    database.execute(
        "CREATE TABLE t (org INT NOT NULL, id INT NOT NULL, code INT UNIQUE, twin INT NOT NULL,"
        " PRIMARY KEY (org, id))"
    )
    database.execute("INSERT INTO t VALUES (1, 1, NULL, 1), (1, 2, 2, 2), (2, 1, 3, 3)")
    database.execute("CREATE VIEW v AS SELECT * FROM t")
    lists = {
        "sound": {"from": "t", "key": ["org", "id"]},
        "scoped": {"from": "t", "path": "/{org}/t", "where": "org = :org"},
        "excluded": {"from": "t", "key": "code", "where": "code IS NOT NULL"},
        "shared": {"from": "t"},
        "shared_in_view": {"from": "v"},
        "nullable": {"from": "t", "key": "code"},
        "null_in_view": {"from": "v", "key": "code"},
        "lucky": {"from": "t", "key": "twin"},
    }
    found = [line for line in check(database, lists, status=1).splitlines() if "the key" in line]
    assert [line.split(":")[:2] for line in found] == [
        ["-- shared", " the key is not unique"],
        ["-- shared_in_view", " the key is not unique"],
        ["-- nullable", " the key is nullable"],
        ["-- null_in_view", " the key is nullable"],
        *[["-- lucky", " the key is not unique by any constraint"]] * (database.kind != "dm8"),
    ]


@only_on("sqlite")
def test_what_the_model_lacks_is_reported(database, tmp_path):
    create(database, 0)
    openfga = permission_files(tmp_path, ["document"], [])
    sound = {"type": "document", "relation": "viewer", "include": ["owner"]}
    check(database, {"document": {"permission": sound}}, status=0, openfga=openfga)
    for wrong, word in [
        ({"type": "dokument"}, "dokument"),
        ({"relation": "reader"}, "reader"),
        ({"include": ["admin"]}, "admin"),
        ({"user": "person:{sub}"}, "person"),
        ({"entry": {"object": "org:acme", "relation": "viewer"}}, "org"),
    ]:
        lists = {"document": {"permission": sound | wrong}}
        assert word in check(database, lists, status=1, openfga=openfga)


@only_on("mysql")
def test_mysql_is_known_not_to_read_a_descending_index_in_reverse(database):
    create(database, 0)
    database.execute("CREATE INDEX by_time ON document (updated_at DESC, id DESC)")
    lists = {"document": {"sorts": {"new": ["updated_at desc"], "old": ["updated_at"]}}}
    script = check(database, lists, status=1)
    assert "new seeks, but not with prev_cursor" in script and "old does not seek" in script


@only_on(*EXPLAINED)
def test_a_caller_who_sees_little_costs_little(database, serve, tmp_path):
    create(database, ROWS)
    database.execute("CREATE INDEX by_time ON document (project_id, updated_at, id)")
    database.analyze("document")
    visible = [n for n in range(2, ROWS, 700) if n % 11]
    openfga = permission_files(tmp_path, ["doc"], [f"user:ann viewer doc:{n}" for n in visible])
    documents = LISTS["documents"] | {"permission": {"type": "doc", "relation": "viewer"}}
    environment = {}
    meter = row_meter(database, ["document"], environment, tmp_path)
    server = serve(configuration(database, {"all": documents}, openfga=openfga), environment)
    request = ("/projects/1/documents", login("ann"))
    assert sorted(ids(server.walk(*request, sort="recent"))) == visible
    assert 0 < meter(lambda: server.get(*request, sort="recent").page) <= FEW
