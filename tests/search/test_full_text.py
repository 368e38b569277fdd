"""Ranked full-text search gives the database's own order, with each kind of permission."""

import random

import pytest

from declared.setting import configuration, ids, login, permission_files
from production.rig import assert_refused
from routes.calls import post
from search.walks import assert_routes_agree
from support.databases import only_on
from support.keysetd import run

WORDS = ["apple", "budget", "cherry", "draft", "engine", "forest", "garden", "harbour"]
ROWS, FOLDERS = 120, 10
SEES = {"ann": range(0, FOLDERS, 2), "bob": [3], "eve": []}
PERMISSIONS = {
    "public": "public",
    "rows": {"type": "doc", "relation": "viewer"},
    "folders": {"object": "folder:{folder}", "relation": "viewer"},
    "allowed": {"column": "folder", "allowed": "SELECT folder FROM member WHERE who = :sub"},
}
STRATEGIES = ["", "scan:9,filter:3,lookup:2,merge:2,skip:1"]


def spelling(database) -> tuple[str, str, list[str]]:
    """The tables, the condition, and ranks that are best when they are high."""
    if database.is_postgres:
        query = "websearch_to_tsquery('english', :q)"
        return "doc", f"words @@ {query}", [f"ts_rank(words, {query})"]
    if database.is_mysql:
        match = "MATCH(body) AGAINST (REPLACE(:q, '*', ' '))"
        return "doc", match, [match, "MATCH(body) AGAINST (:q IN BOOLEAN MODE) / 3"]
    tables = "doc JOIN doc_text ON doc_text.rowid = doc.id"
    return tables, "doc_text MATCH keysetd_words(:q)", ["-bm25(doc_text)", "rank"]


def add_rows(database, rows: list[dict]) -> None:
    database.insert("doc", rows)
    if database.kind == "sqlite":
        database.execute("INSERT INTO doc_text (doc_text) VALUES ('rebuild')")
    database.analyze("doc")


@pytest.fixture
def docs(database):
    database.execute(
        "CREATE TABLE doc (id INTEGER PRIMARY KEY, folder INTEGER NOT NULL, body TEXT)"
    )
    database.execute("CREATE INDEX by_folder ON doc (folder, id)")
    if database.is_postgres:
        column = "words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED"
        database.execute(f"ALTER TABLE doc ADD {column}; CREATE INDEX ON doc USING gin (words)")
    elif database.is_mysql:
        database.execute("CREATE FULLTEXT INDEX by_words ON doc (body)")
    else:
        database.execute("CREATE VIRTUAL TABLE doc_text USING fts5(body, content = doc)")
    chance = random.Random(1)
    bodies = (" ".join(chance.choices(WORDS, k=chance.choice([2, 4, 6]))) for _ in range(ROWS))
    add_rows(database, [{"id": n, "folder": n % FOLDERS, "body": b} for n, b in enumerate(bodies)])
    database.execute("CREATE TABLE member (who VARCHAR(9), folder INTEGER)")
    database.insert("member", ({"who": u, "folder": f} for u in SEES for f in SEES[u]))
    return database


def search_list(database, **own) -> dict:
    tables, condition, ranks = spelling(database)
    return {
        "from": tables,
        "fields": {"id": "id", "score": ranks[0]},
        "sorts": {f"rank{i}": f"{rank} desc" for i, rank in enumerate(ranks)}
        | {"folder": "folder desc"},
        "filters": {"q": {"where": condition, "required": True}},
        "count": True,
        "export": True,
        "item": True,
    } | own


def unpaged(database, word: str, term: str) -> list[int]:
    tables, condition, _ = spelling(database)
    sql = f"SELECT id FROM {tables} WHERE {condition} ORDER BY {term} DESC, id DESC"
    return [
        n for (n,) in database.query(sql.replace("keysetd_words", "").replace(":q", f"'{word}'"))
    ]


@pytest.fixture
def config(docs, tmp_path) -> dict:
    tuples = [f"user:{user} viewer folder:{f}" for user in SEES for f in SEES[user]]
    tuples += [f"user:{u} viewer doc:{n}" for u in SEES for n in range(ROWS) if n % 10 in SEES[u]]
    lists = {name: search_list(docs, permission=own) for name, own in PERMISSIONS.items()}
    lists["optional"] = lists["folders"] | {
        "fields": "id",
        "sorts": {"folder": "folder desc"},
        "filters": {"q": spelling(docs)[1]},
    }
    return configuration(docs, lists, openfga=permission_files(tmp_path, ["doc", "folder"], tuples))


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_every_route_gives_the_order_of_the_database(docs, config, serve):
    terms = {f"rank{i}": rank for i, rank in enumerate(spelling(docs)[2])} | {"folder": "folder"}
    for strategies in STRATEGIES:
        server = serve(config, {"KEYSETD_STRATEGIES": strategies})
        for own in config["lists"]:
            for word, sort in zip(WORDS, own["sorts"], strict=False):
                order = unpaged(docs, word, terms[sort])
                assert len(order) > ROWS / 5
                for user in ["ann"] if own["name"] == "public" else SEES:
                    seen = [
                        n for n in order if n % FOLDERS in SEES[user] or own["name"] == "public"
                    ]
                    path = f"/{own['name']}"
                    assert_routes_agree(server, path, login(user), seen, q=word, sort=sort)

    ann = login("ann")
    cursor = server.get("/rows", ann, q="apple", page_size=2).page["next_cursor"]
    assert_refused(server.get("/rows", ann, q="draft", cursor=cursor), 400, "invalid_cursor")
    assert_refused(server.get("/rows", ann), 400, "invalid_parameter")
    for text in ["", " ", '"', "it's", "a-b:c", "NOT", "(apple", "*", "+-@", "Łódź 东京"]:
        assert server.get("/rows", ann, q=text).status == 200, text
    # A database may have a limit of its own, which is no fault of the server.
    answer = post(server, "/rows", {"q": " ".join(f"w{n}" for n in range(40_000))}, ann)
    assert answer.json.get("data") == [] or answer.json["code"] == "invalid_parameter"
    assert len(server.walk("/optional", ann)) == ROWS / 2
    row = server.get("/openapi.json").json["components"]["schemas"]["rows_row"]
    assert list(row["properties"]) == ["id", "score"]

    config["lists"] = config["lists"][2:3]
    assert "sort rank0 sorts all the rows that match" in run("check", config=config).stdout
    shown = next(n for n in unpaged(docs, "apple", "id") if n % 2 == 0)
    explain = ["explain", "folders", "--claims", '{"sub": "ann"}', "--key", str(shown)]
    assert "the filter q" in run(*explain, "q=apple", config=config).stdout
    assert "the filter q" in run(*explain, "q=absent", config=config, status=1).stdout


@only_on("sqlite", "mariadb", "mysql")
def test_a_walk_goes_on_when_other_rows_change_every_rank(docs, serve):
    server = serve(configuration(docs, {"docs": search_list(docs)}))
    expected, seen, scores = unpaged(docs, "apple", spelling(docs)[2][0]), [], set()
    for number, page in enumerate(server.pages("/docs", q="apple", page_size=7)):
        seen += ids(page["data"])
        scores.add(server.get(f"/docs/{expected[0]}", q="apple").json["score"])
        new = range(1000 + 30 * number, 1030 + 30 * number)
        add_rows(docs, [{"id": n, "folder": 0, "body": "some more new words"} for n in new])
    assert seen == expected and len(scores) > 1


@only_on("postgres")
def test_a_value_that_breaks_the_syntax_of_its_type_is_refused(database, serve):
    database.execute("CREATE EXTENSION ltree")
    database.execute("CREATE TABLE doc (id ltree PRIMARY KEY, words tsvector, extra jsonb)")
    database.execute("INSERT INTO doc VALUES ('a.b', 'apple', '{}')")
    filters = {"q": "words @@ to_tsquery('simple', :q)", "under": "id <@ CAST(:under AS ltree)"}
    filters |= {"path": "extra @? :path"}
    server = serve(configuration(database, {"doc": {"filters": filters, "item": True}}))
    assert ids(server.walk("/doc", q="app:*", under="a", path="$")) == ["a.b"]
    for name in filters:
        assert_refused(server.get("/doc", **{name: "a b!"}), 400, "invalid_parameter")
    assert_refused(server.get("/doc/a!"), 404, "not_found")


@only_on("sqlite", "mariadb", "mysql")
def test_a_search_in_a_syntax_that_it_breaks_is_refused(docs, serve):
    if docs.is_mysql:
        forms, wrong = ["MATCH(body) AGAINST (:q IN BOOLEAN MODE)"], ["+-", "@", "(apple"]
    else:
        forms, wrong = ["doc_text MATCH :q", "doc_text = :q"], ['"', "a-b", "it's", "", "*x"]
    lists = {
        f"form{i}": search_list(docs, filters={"q": {"where": form, "required": True}})
        for i, form in enumerate(forms)
    }
    server = serve(configuration(docs, lists))
    for name in lists:
        found = ids(server.walk(f"/{name}", q="app*", sort="folder"))
        assert found == unpaged(docs, "apple", "folder")
        for text in wrong:
            assert_refused(server.get(f"/{name}", q=text), 400, "invalid_parameter")


@only_on("sqlite")
@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"filters": {"q": "id > :q"}}, "give that filter `required: true`"),
        ({"filters": {"q": {"contains": "id", "required": True}}}, "is the pattern of `contains`"),
        ({"filters": {"q": {"required": True}}, "sorts": {"id": "id"}}, "a sort that uses :q"),
        ({"sorts": {"near": {"terms": "id - :q", "approximate": True}}}, "approximate needs"),
    ],
)
def test_what_cannot_work_is_refused_at_start_up(database, own, message):
    database.execute("CREATE TABLE doc (id INTEGER PRIMARY KEY)")
    usual = {"sorts": {"near": "abs(id - :q)"}, "filters": {"q": {"required": True}}}
    result = run("serve", config=configuration(database, {"doc": usual | own}), status=2)
    assert message in result.stderr and ".yaml:" in result.stderr
