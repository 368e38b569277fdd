"""A value keeps its meaning on its way through subqueries, functions and JSON documents."""

from declared.setting import JWT, configuration, ids, login
from support import keysetd
from support.databases import only_on

MYSQL = only_on("mariadb", "mysql")
OWNERS = ["jose", "José", "JOSE", "jose "]


def fill(database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(9), doc JSON)")
    documents = ({"owner": o, "n": 9 + n, "on": n == 1} for n, o in enumerate(OWNERS))
    database.insert(
        "t", ({"id": n, "owner": doc["owner"], "doc": doc} for n, doc in enumerate(documents))
    )


@MYSQL
def test_each_caller_gets_only_their_own_rows(database, serve):
    fill(database)
    own = [
        "(id, :sub) IN (SELECT o.id, o.owner FROM t o)",
        "(:sub, id) IN (SELECT DISTINCT o.owner, o.id FROM t o)",
        "EXISTS (SELECT 1 FROM (SELECT :sub AS me) u WHERE u.me = t.owner)",
        "owner IN (SELECT :sub UNION SELECT 'nobody')",
        "JSON_EXTRACT(doc, '$.owner') = :sub",
        "LOCATE(CONCAT(',', :sub, ','), CONCAT(',', owner, ',')) > 0",
        "INSTR(CONCAT(',', owner, ','), CONCAT(',', :sub, ','))",
        "POSITION(CONCAT(',', :sub, ',') IN CONCAT(',', owner, ',')) = 1",
        "id IN (SELECT o.id FROM t o GROUP BY o.id, o.owner HAVING o.owner = :sub)",
        "id--1 > 0 AND owner = :sub",
        "id >= 0 # It isn't :this.\n AND owner = :sub # That is all.",
        "FIELD(owner, :sub) > 0",
        "EXISTS (SELECT 1 FROM t o WHERE o.id = 0 AND (t.owner = :sub OR o.id = 1))",
        "owner = SUBSTRING_INDEX(:sub, '@', 1)",
    ]
    numbered = [
        "(id, :sub) IN (SELECT o.id, o.id FROM t o)",
        "id = SUBSTRING_INDEX(:sub, '|', -1)",
    ]
    lists = {f"l{n}": {"from": "t", "where": sql} for n, sql in enumerate(own + numbered)}
    lists["seats"] = {"from": "t", "where": "JSON_EXTRACT(doc, '$.n') = :claims.n"}
    server = serve(configuration(database, lists, auth=JWT))
    for n, sql in enumerate(own):
        for id, owner in enumerate(OWNERS):
            assert ids(server.walk(f"/l{n}", login(owner))) == [id], (sql, owner)
    for n, sql in enumerate(numbered, len(own)):
        assert ids(server.walk(f"/l{n}", login("2"))) == [2], sql
        answer = server.get(f"/l{n}", login("ann"))
        assert answer.status == 403 or answer.page["data"] == [], sql
    assert ids(server.walk("/seats", login("ann", n=10))) == [1]


@MYSQL
def test_parts_of_a_document_are_compared_by_their_type(database, serve):
    fill(database)
    filters = {
        "least": "COALESCE(JSON_VALUE(doc, '$.n'), 0) >= :least",
        "on": "JSON_EXTRACT(doc, '$.on') = :on",
    }
    settings = {"filters": filters, "types": {"on": "boolean"}}
    refusal = keysetd.run("check", config=configuration(database, {"t": settings}), status=2)
    assert "which type :least has" in refusal.stderr
    settings["types"]["least"] = "integer"
    server = serve(configuration(database, {"t": settings}))
    assert ids(server.walk("/t", least=10)) == [1, 2, 3]
    assert ids(server.walk("/t", on="true")) == [1]
    assert ids(server.walk("/t", on="false")) == [0, 2, 3]


@only_on("sqlite", "postgres")
def test_a_whole_number_divides_as_an_integer(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    database.insert("t", ({"id": n} for n in range(9)))
    server = serve(configuration(database, {"t": {"filters": {"by": "id / :by = 2"}}}))
    assert ids(server.walk("/t", by=2)) == [4, 5]


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_claim_beside_bytes_needs_a_type(database, serve):
    type, converted = {
        "postgres": ("BYTEA", "convert_to(:sub, 'UTF8')"),
        "sqlite": ("BLOB", "CAST(:sub AS BLOB)"),
    }.get(database.kind, ("VARBINARY(9)", "CAST(:sub AS BINARY)"))
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, owner {type})")
    database.insert("t", [{"id": 1, "owner": b"jose"}, {"id": 2, "owner": b"JOSE"}])
    own = {"from": "t", "where": "owner = :sub"}
    refusal = keysetd.run("check", config=configuration(database, {"t": own}, auth=JWT), status=2)
    assert "types: {sub: bytes}" in refusal.stderr
    lists = {"t": {"where": f"owner = {converted}"}, "base64": own | {"types": {"sub": "bytes"}}}
    server = serve(configuration(database, lists, auth=JWT))
    assert ids(server.walk("/t", login("jose"))) == [1]
    assert ids(server.walk("/base64", login("am9zZQ=="))) == [1]
