"""With the indexes that `check` prints, no caller's page reads many rows, wherever theirs lie."""

import json
from pathlib import Path

import pytest

from declared.setting import configuration, ids, login, permission_files
from permission.driver import THIS, but_not, computed, inherited, model, union
from support.bulk import concat, fill
from support.databases import only_on
from support.keysetd import run
from support.meters import row_meter

ROWS = 30_000
OLD_TEAM, HUGE, LIVE = range(40), 40, range(100, 600)
# The meter counts the rows of each branch of a merge, which is up to 21 for each of 40 folders.
MOST_ROWS_READ = ROWS // 10

MODEL = model(
    folder={"viewer": (THIS, "user"), "blocked": (THIS, "user")},
    doc={
        "parent": (THIS, "folder"),
        "owner": (THIS, "user"),
        "blocked": (inherited("blocked"), ""),
        "viewer": (but_not(union(computed("owner"), inherited("viewer")), computed("blocked")), ""),
    },
)
ROW_RELATIONS = {"parent": "folder:{folder}", "owner": "user:{owner}"}
PERMISSIONS = {
    "folder": {"object": "folder:{folder}", "relation": "viewer"},
    "relations": {"type": "doc", "relation": "viewer", "row_relations": ROW_RELATIONS},
    "allowed": {"column": "folder", "allowed": "SELECT folder FROM member WHERE who = :sub"},
}
CALLERS = {"1": OLD_TEAM, "2": [HUGE], "3": [7, 100, 300], "4": LIVE[::2], "5": []}
BLOCKED, MANY_MEMBERSHIPS = "6", "7"


def fill_documents(database) -> None:
    """The oldest tenth is the old team's, and the next fifth is one folder's."""
    database.execute(
        "CREATE TABLE doc (id INTEGER PRIMARY KEY, made INT NOT NULL, folder INT NOT NULL,"
        " owner INT NOT NULL, status INT NOT NULL, title VARCHAR(40) NOT NULL)"
    )
    folder = (
        f"CASE WHEN n <= {ROWS // 10} THEN r % {len(OLD_TEAM)} WHEN n <= {3 * ROWS // 10}"
        f" THEN {HUGE} ELSE {LIVE.start} + r % {len(LIVE)} END"
    )
    title = concat(database, "CASE WHEN n % 9000 = 1 THEN 'zeppelin ' ELSE 'report ' END", "r")
    status = "CASE WHEN n < 90 THEN 2 + n % 2 ELSE r % 2 END"
    fill(
        database,
        "doc",
        ROWS,
        id="n",
        made="n + 0",
        folder=folder,
        owner="100 + r % 50",
        status=status,
        title=title,
    )
    database.execute("CREATE INDEX by_folder ON doc (folder)")  # as a foreign key usually has
    database.execute("CREATE TABLE member (id INT, who INT, folder INT, PRIMARY KEY (who, folder))")
    database.insert(
        "member", ({"who": int(u), "folder": f} for u, fs in CALLERS.items() for f in fs)
    )
    fill(database, "member", ROWS, who=MANY_MEMBERSHIPS, folder="2 * n + 50")


@pytest.fixture
def config(database, tmp_path):
    fill_documents(database)
    tuples = [
        f"user:{user} viewer folder:{f}" for user, folders in CALLERS.items() for f in folders
    ]
    tuples += [f"user:{BLOCKED} viewer folder:{f}" for f in (7, *LIVE)]
    tuples += [f"user:{BLOCKED} blocked folder:{f}" for f in LIVE]
    files = permission_files(tmp_path, [], tuples)
    Path(files["model_file"]).write_text(json.dumps(MODEL))
    common = {"from": "doc", "fields": ["id", "title"], "sorts": {"new": ["made desc"]}}
    lists = {name: common | {"permission": each} for name, each in PERMISSIONS.items()}
    filters = {"status": "status IN (:status)", "q": {"contains": "title"}}
    config = configuration(database, lists | {"open": common | {"filters": filters}}, openfga=files)
    for line in run("check", config=config, status=1).stdout.splitlines():
        if not line.startswith("--"):
            database.execute(line)
    assert "CREATE" not in run("check", config=config).stdout
    if database.is_postgres:
        database.execute("VACUUM doc")
    database.analyze("doc", "member")
    return config


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_each_page_reads_few_rows(database, config, serve, tmp_path):
    environment = {}
    measure = row_meter(database, ["doc", "member"], environment, tmp_path)
    server = serve(config, environment)

    def most_rows_read(path: str, user: str, where: str, **query) -> int:
        """Of the first page, and of the pages before and after a deep row."""
        truth = [
            n for (n,) in database.query(f"SELECT id FROM doc WHERE {where} ORDER BY made DESC")
        ]
        depth = min(len(truth) // 2, 1000)
        asked = [(None, truth[:20])]
        if depth > 20:
            deep = server.get(path, login(user), page_size=depth, **query).page["next_cursor"]
            back = server.get(path, login(user), cursor=deep, **query).page["prev_cursor"]
            asked += [(deep, truth[depth : depth + 20]), (back, truth[depth - 20 : depth])]

        def read_all():
            for cursor, rows in asked:
                assert (
                    ids(server.get(path, login(user), cursor=cursor, **query).page["data"]) == rows
                )

        return measure(read_all) // len(asked)

    counts = {
        (name, user): most_rows_read(
            f"/{name}", user, f"folder IN ({','.join(map(str, [-1, *folders]))})"
        )
        for name in PERMISSIONS
        for user, folders in CALLERS.items()
    }
    counts["but not"] = most_rows_read("/relations", BLOCKED, "folder = 7")
    counts["memberships"] = most_rows_read(
        "/allowed", MANY_MEMBERSHIPS, "folder > 50 AND folder % 2 = 0"
    )
    counts["common"] = most_rows_read("/open", "1", "status < 2", status=[0, 1])
    counts["rare"] = most_rows_read("/open", "1", "status > 1", status=[2, 3])
    if database.is_postgres:
        counts["word"] = most_rows_read("/open", "1", "title LIKE 'z%'", q="zeppelin")
    print(counts)
    assert not {name: count for name, count in counts.items() if count > MOST_ROWS_READ}


@only_on("sqlite")
def test_the_order_of_names_in_an_id_does_not_matter(database, serve, tmp_path):
    database.execute("CREATE TABLE doc (org INT, id INT, made INT NOT NULL, PRIMARY KEY (org, id))")
    fill(database, "doc", 5000, org="n % 3", id="n", made="n + 0")
    database.execute("CREATE INDEX by_time ON doc (made, org, id)")
    forms = {"one": "{org}/{id}", "other": "{id}/{org}"}
    visible = range(30, 0, -1)
    tuples = [
        f"user:ann viewer {t}:" + f.format(org=n % 3, id=n)
        for t, f in forms.items()
        for n in visible
    ]
    common = {"from": "doc", "key": ["org", "id"], "sorts": {"new": ["made desc"]}}
    lists = {
        t: common | {"permission": {"object": f"{t}:{f}", "relation": "viewer"}}
        for t, f in forms.items()
    }
    openfga = permission_files(tmp_path, forms, tuples)
    server = serve(configuration(database, lists, openfga=openfga, scan_budget=300))
    for name in forms:
        assert ids(server.walk(f"/{name}", login("ann"))) == list(visible)


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_filter_with_its_own_index_suits_a_large_tenant(database, serve, tmp_path):
    """On average a tenant has fewer rows than an author, so the tenant's index looks better."""
    database.execute(
        "CREATE TABLE doc (id INTEGER PRIMARY KEY, tenant INT NOT NULL, author INT NOT NULL)"
    )
    fill(database, "doc", 10_000, id="n", tenant="n % 2 * n + 1 - n % 2 * 2", author="n % 400")
    database.execute("CREATE INDEX by_author ON doc (author, id)")
    database.execute("CREATE INDEX by_tenant ON doc (tenant, id)")
    own = {"path": "/{tenant}/docs", "where": "tenant = :tenant"}
    config = configuration(database, {"doc": own | {"filters": {"author": "author = :author"}}})
    finding, statement = run("check", config=config).stdout.splitlines()[1:3]
    assert finding.endswith("is slow for some values of author")
    database.execute(statement)
    assert "CREATE" not in run("check", config=config).stdout
    database.analyze("doc")

    environment = {}
    measure = row_meter(database, ["doc"], environment, tmp_path)
    server = serve(config, environment)

    def read_page():
        assert ids(server.get("/1/docs", author=8).page["data"]) == list(range(8, 8000, 400))

    assert measure(read_page) < 100
