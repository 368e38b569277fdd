"""The nearest rows that a caller may see, with pgvector and its approximate indexes."""

import random
import re

import pytest
import yaml

from declared.setting import configuration, ids, login, model, permission_files
from production.rig import assert_refused
from routes.calls import json_lines, post
from search.walks import assert_routes_agree
from support.databases import only_on
from support.keysetd import run
from support.openfga import OpenFGA
from support.programs import ROOT, missing

pytestmark = only_on("newest-postgres")

ROWS, FOLDERS = 600, 60
SEES = {"half": range(0, FOLDERS, 2), "few": [7]}
NEAR = [0.3, 0.5, 0.25, 0.9]
OFFERS = {"count": True, "export": True, "item": True}
PERMISSIONS = {
    "folders": {"object": "folder:{folder}", "relation": "viewer"},
    "allowed": {"column": "folder", "allowed": "SELECT folder FROM member WHERE who = :sub"},
    "policy": {"row_security": {"role": "searcher", "settings": {"app.who": "{sub}"}}},
}


@pytest.fixture
def vectors(database):
    if not database.query("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        missing("pgvector")
    database.execute("CREATE EXTENSION vector")
    return database


@pytest.fixture
def config(vectors, tmp_path) -> dict:
    """Many rows share a vector, and a few have none or one without a direction."""
    vectors.execute("CREATE TABLE doc (id INT PRIMARY KEY, folder INT NOT NULL, v vector(4))")
    chance = random.Random(1)
    choices = [str([chance.random() for _ in NEAR]) for _ in range(200)] + [None, "[0,0,0,0]"]
    rows = ({"id": n, "folder": n % FOLDERS, "v": chance.choice(choices)} for n in range(ROWS))
    vectors.insert("doc", rows)
    vectors.execute("CREATE TABLE member (who TEXT, folder INT)")
    vectors.insert("member", ({"who": u, "folder": f} for u in SEES for f in SEES[u]))
    if not vectors.query("SELECT 1 FROM pg_roles WHERE rolname = 'searcher'"):
        vectors.execute("CREATE ROLE searcher")
    # On so small a table, the planner takes an index only if it may not scan.
    vectors.execute(f"""
        CREATE INDEX by_cosine ON doc USING hnsw (v vector_cosine_ops);
        CREATE INDEX by_length ON doc USING ivfflat (v) WITH (lists = 10);
        CREATE VIEW central AS SELECT *, v <=> '{NEAR}' AS distance FROM doc;
        CREATE FUNCTION gap(vector, vector) RETURNS float8 IMMUTABLE RETURN $1 <=> $2;
        GRANT SELECT ON doc, member TO searcher;
        ALTER TABLE doc ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON doc USING (
            folder IN (SELECT folder FROM member WHERE who = current_setting('app.who')));
        ALTER DATABASE {vectors.connection.info.dbname} SET enable_seqscan = off;
        ALTER DATABASE {vectors.connection.info.dbname} SET hnsw.max_scan_tuples = 50;
        ANALYZE;
    """)
    terms = {"cosine": "v <=> :near", "length": "v <-> :near", "hidden": "gap(v, :near)"}
    own = OFFERS | {
        "from": "doc",
        "fields": {"id": "id", "distance": "v <=> :near"},
        "filters": {"near": {"required": True}},
        "sorts": terms
        | {f"~{name}": {"terms": t, "approximate": True} for name, t in terms.items()},
    }
    lists = {name: own | {"permission": each} for name, each in PERMISSIONS.items()}
    lists["central"] = {"sorts": {"near": "distance"}, "permission": PERMISSIONS["folders"]}
    tuples = [f"user:{user} viewer folder:{f}" for user in SEES for f in SEES[user]]
    return configuration(vectors, lists, openfga=permission_files(tmp_path, ["folder"], tuples))


def nearest(database, user: str, operator: str = "<=>") -> list[int]:
    rows = database.query(f"SELECT id FROM doc ORDER BY (v {operator} '{NEAR}') + 0, id")
    return [n for (n,) in rows if n % FOLDERS in SEES[user]]


def assert_approximate_walk(server, path: str, caller: dict, expected: list[int], **query) -> None:
    """Pages may miss rows. But they are full, and they go on to the list's real end."""
    size = len(expected) // 4 + 1
    pages = [ids(page["data"]) for page in server.pages(path, caller, page_size=size, **query)]
    found = [n for page in pages for n in page]
    assert found == [n for n in expected if n in found], "out of order, hidden or repeated"
    assert {len(page) for page in pages[:-1]} == {size}
    assert pages[-1] == expected[expected.index(pages[-2][-1]) + 1 :]
    assert ids(json_lines(post(server, f"{path}:export", query, caller))) == expected
    count = post(server, f"{path}:count", query, caller).json
    assert count == {"count": len(expected), "exact": True}


@pytest.mark.parametrize("strategies", ["", "scan:40,lookup:5,filter:9"], ids=["chosen", "forced"])
def test_a_sort_by_distance_is_exact_and_an_approximate_one_is_full(
    vectors, config, serve, strategies
):
    server = serve(config, {"KEYSETD_STRATEGIES": strategies})
    for name in PERMISSIONS:
        for user, sort, operator in [
            ("half", "cosine", "<=>"),
            ("half", "length", "<->"),
            ("few", "hidden", "<=>"),
        ]:
            expected, caller = nearest(vectors, user, operator), login(user)
            assert_routes_agree(server, f"/{name}", caller, expected, near=NEAR, sort=sort)
            assert_approximate_walk(
                server, f"/{name}", caller, expected, near=NEAR, sort=f"~{sort}"
            )
    assert ids(server.walk("/central", login("half"), page_size=100)) == nearest(vectors, "half")
    for wrong in ([1, 2], [], "x", [None] * 4, [1e300] * 4, [[1, 2, 3, 4]], [1] * 16001):
        answer = post(server, "/folders", {"near": wrong}, login("few"))
        assert_refused(answer, 400, "invalid_parameter")


@pytest.mark.parametrize("max_tuples", [1000, 0], ids=["index", "BatchCheck"])
def test_grants_on_single_rows_in_a_live_openfga(vectors, config, serve, max_tuples):
    expected, caller = nearest(vectors, "few"), login("few")
    config["lists"] = [config["lists"][0] | {"permission": {"type": "doc", "relation": "viewer"}}]
    with OpenFGA() as openfga:
        store = openfga.store(model("doc"), [f"user:few viewer doc:{n}" for n in expected])
        server = serve(config | {"openfga": store.settings | {"max_tuples": max_tuples}})
        assert_routes_agree(server, "/folders", caller, expected, near=NEAR, sort="cosine")
        assert_approximate_walk(server, "/folders", caller, expected, near=NEAR, sort="~cosine")


def test_a_vector_of_another_length_reveals_no_hidden_row(vectors, config, serve):
    forms = ["v <=> :near", "doc.v<->CAST(:near AS vector)", ":near::vector <#> `v`"]
    own = config["lists"][0] | {"fields": ["id"]}
    own["filters"] = own["filters"] | {"only": "id = :only"}
    config["lists"] = [
        own | {"name": f"form{i}", "sorts": {"near": form}} for i, form in enumerate(forms)
    ]
    server = serve(config, {"KEYSETD_STRATEGIES": "scan:20"})

    def ask(path: str, near: list, only: int):
        return post(server, path, {"near": near, "only": only}, login("few"))

    for i in range(len(forms)):
        assert ids(ask(f"/form{i}", NEAR, 7).page["data"]) == [7]
        for route in ("", ":count", ":export"):
            for hidden_or_missing in (8, ROWS):
                answer = ask(f"/form{i}{route}", [1, 2], hidden_or_missing)
                assert answer.json.get("detail") == "near must be an array of 4 numbers."
    vectors.execute("DROP VIEW central; ALTER TABLE doc ALTER v TYPE vector(2) USING '[1,2]'")
    assert ids(ask("/form0", [1, 2], 7).page["data"]) == [7]


def test_only_an_approximate_sort_uses_the_index(config):
    config["lists"] = config["lists"][:1]
    explain = ["explain", "folders", "--claims", '{"sub": "half"}', f"near={NEAR}", "page_size=2"]
    for sort, index in {"cosine": [], "~cosine": ["by_cosine"], "~length": ["by_length"]}.items():
        report = run(*explain, f"sort={sort}", config=config).stdout
        assert re.findall(r"by_\w+", report)[:1] == index, report
    assert "sort ~cosine is approximate" in run("check", config=config).stdout


def test_the_recipe_for_retrieval(vectors, serve, tmp_path):
    section = (ROOT / "docs/search.md").read_text().split("## Nearest neighbours")[1]
    schema, lists, program = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:3]
    vectors.execute(schema)
    # The greater a passage's number, the further it points away from the question.
    rows = [
        {"id": n, "document_id": n % 10, "body": f"p{n}", "embedding": [1] * 1535 + [1 + n]}
        for n in range(60)
    ]
    vectors.insert("passage", rows)
    openfga = permission_files(tmp_path, ["document"], ["user:ann viewer document:3"])
    server = serve(configuration(vectors, {}, openfga=openfga) | yaml.safe_load(lists))
    names = {"url": server.url, "login": login("ann"), "embedding": [0.1234567890123456] * 1536}
    exec(program, names)
    assert names["passages"] == ["p3", "p13", "p23", "p33", "p43"]
