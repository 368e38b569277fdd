"""`keysetd explain`: how a page is read, and what hides a row."""

import json
import re

import pytest

from declared.setting import JWT, configuration, permission_files
from support.databases import each_kind, only_on
from support.keysetd import run

VIEWER = {"type": "document", "relation": "viewer"}
MEMBERSHIPS = "SELECT folder FROM member WHERE who = :sub"
LISTS = {
    "live": {
        "where": "deleted = 0 AND folder <> :claims.shunned",
        "filters": {"least": "id >= :least", "q": {"contains": ["folder"]}, "own": "id = 1"},
        "permission": VIEWER,
    },
    "in_folder": {"permission": {"object": "folder:{folder}", "relation": "viewer"}},
    "placed": {"permission": VIEWER | {"row_relations": {"viewer": "team:{folder}#viewer"}}},
    "entered": {
        "path": "/projects/{project}/documents",
        "key": ["folder", "id"],
        "permission": {"entry": {"object": "project:{project}", "relation": "viewer"}},
    },
    "both": {
        "from": ["document", "archive"],
        "permission": {"type": ["document", "folder"], "relation": "viewer"},
    },
    "member": {"permission": {"column": "folder", "allowed": MEMBERSHIPS}},
    "joined": {
        "permission": [
            {"column": "folder", "allowed": MEMBERSHIPS},
            {"column": "id", "allowed": "SELECT 4"},
        ]
    },
}
TUPLES = [
    *(f"user:ann viewer document:{n}" for n in (1, 2)),
    "user:ann viewer project:7",
    "user:ann viewer team:a",
    "user:ann viewer folder:3",
]
ROWS = [(1, "a", 0), (2, "a", 1), (3, "b", 0), (4, "two words", 0)]


def explainer(database, folder):
    database.execute(
        "CREATE TABLE document (id INT PRIMARY KEY, folder VARCHAR(20) NOT NULL, deleted INT)"
    )
    database.execute("CREATE TABLE member (who VARCHAR(20), folder VARCHAR(20))")
    database.execute("CREATE VIEW archive AS SELECT * FROM document WHERE id > 2")
    names = ("id", "folder", "deleted")
    database.insert("document", (dict(zip(names, row, strict=True)) for row in ROWS))
    database.insert("member", [{"who": "ann", "folder": "a"}])
    files = permission_files(folder, ["document", "folder", "project"], TUPLES)

    def explain(name: str, *words, status: int, claims=None, env=None) -> str:
        lists = {name: {"from": "document"} | LISTS[name]} if name in LISTS else {}
        config = configuration(database, lists or {"document": {}}, openfga=files, auth=JWT)
        text = json.dumps({"sub": "ann", "shunned": "z"} if claims is None else claims)
        result = run(
            "explain", name, "--claims", text, *words, config=config, status=status, env=env
        )
        return result.stderr if status == 2 else result.stdout

    return explain


@pytest.fixture(scope="module")
def explain(databases, tmp_path_factory):
    with databases.fresh("sqlite") as database:
        yield explainer(database, tmp_path_factory.mktemp("permissions"))


@pytest.mark.parametrize("kind", each_kind())
def test_a_page_and_a_row_on_each_database(databases, kind, tmp_path):
    with databases.fresh(kind) as database:
        explain = explainer(database, tmp_path)
        page = explain("live", "least=1", "page_size=1", status=0)
        assert re.match(r"status: 200\nstrategy: \w.*\nrows read: \d\nrows returned: 1\n", page)
        assert re.search(r"statement 1 gave \d rows?:\n.*SELECT", page) and "'z'" in page
        assert ("plan:\n" in page) == (kind != "dm8") and "unknown" not in page

        assert explain("live", "least=3", "q=a", "own=false", "--key", "2", status=1) == (
            "hidden\n"
            "yes: document has a row with the key 2\n"
            "no: where: deleted = 0 AND folder <> :claims.shunned\n"
            "  no: deleted = 0\n"
            "no: the filter least: id >= :least\n"
            "yes: the filter q\n"
            "yes: viewer on document:2\n"
            '  yes: the tuple "user:ann viewer document:2"\n'
        )
        assert explain("joined", "--key", "3", status=1).splitlines()[2:] == [
            f"no: folder is among the results of allowed: {MEMBERSHIPS}",
            "no: id is among the results of allowed: SELECT 4",
        ]


def test_the_plan_names_the_index(explain):
    assert re.search(r"plan:\n(  .*\n)*  .*USING (COVERING )?INDEX", explain("live", status=0))


def test_a_permission_hides_a_row(explain):
    assert explain("live", "--key", "1", status=0).startswith("shown\n")
    assert 'no tuple "user:ann viewer document:3"' in explain("live", "--key", "3", status=1)
    assert "no: document has a row with the key 9" in explain("live", "--key", "9", status=1)
    assert "no:" not in explain("joined", "--key", "4", status=0)


def test_each_table_of_a_list_is_searched(explain):
    verdicts = re.findall(r"^\w+: .*", explain("both", "--key", "3", status=0), re.M)
    assert verdicts == [
        "yes: document has a row with the key 3",
        "no: viewer on document:3",
        "yes: archive has a row with the key 3",
        "yes: viewer on folder:3",
    ]


def test_ids_that_come_from_columns(explain):
    assert "folder contains white space" in explain("in_folder", "--key", "4", status=1)
    assert '"team:a#viewer viewer document:1" (from the row)' in explain(
        "placed", "--key", "1", status=0
    )
    assert "folder contains white space" in explain("placed", "--key", "4", status=1)


def test_an_entry_check_and_a_key_of_two_columns(explain):
    assert "yes: viewer on project:7" in explain("entered", "project=7", "--key", "a,1", status=0)
    explain("entered", "project=7", "--key", "a", "--key", "1", status=0)
    refused = explain("entered", "project=8", "--key", "a,1", status=1)
    assert "entry" in refused and 'no tuple "user:ann viewer project:8"' in refused
    assert explain("entered", "project=8", status=1).startswith("status: 403\n")


def test_a_refused_request_hides_every_row(explain):
    assert "lacks claims.shunned" in explain("live", "--key", "1", status=1, claims={"sub": "ann"})


def test_mistakes_are_named(explain):
    assert "the lists are document" in explain("other", status=2)
    assert "project=VALUE" in explain("entered", status=2)
    assert "has 2 columns" in explain("entered", "project=7", "--key", "a", status=2)
    assert "NAME=VALUE" in explain("live", "least", status=2)
    assert "JSON object" in explain("live", status=2, claims=["ann"])


@only_on("mariadb")
def test_a_skip_is_explained(database, tmp_path):
    explain = explainer(database, tmp_path)
    database.insert("member", [{"who": "ann", "folder": f"f{n}"} for n in range(600)])
    database.execute("CREATE INDEX by_folder ON document (folder, id)")
    page = explain("member", status=0, env={"KEYSETD_STRATEGIES": "skip:1,scan:3"})
    assert re.search(r"^strategy: .*skip", page, re.M) and "rows returned: 2\n" in page
    assert "unknown" not in page and "\n  :" not in page
