"""Lists that plan well but would fail or lose rows: `check` reports them, and `serve` refuses."""

import re
import signal

import pytest

from declared.setting import JWT, configuration, ids, login, model
from support.bulk import fill
from support.databases import only_on
from support.keysetd import run
from support.openfga import OpenFGA, tuple_key
from support.programs import wait_for


def findings(database, lists: dict, words: str, status: int = 1, **settings) -> dict[str, str]:
    """The finding that has `words`, for each list that has one."""
    config = configuration(database, lists, **{"auth": JWT, **settings})
    script = run("check", config=config, status=status).stdout
    return dict(re.findall(rf"^-- (\w+): (.*{words}.*)", script, re.M))


def refusal(database, lists: dict, name: str) -> str:
    result = run("serve", config=configuration(database, {name: lists[name]}, auth=JWT), status=2)
    message = result.stdout + result.stderr
    assert re.search(rf"\.yaml:\d+: list {name}: ", message), message
    return message


@only_on("postgres", "mysql", "dm8")
def test_parts_that_fail_only_together_are_found_in_an_empty_table(database):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY)")
    lists = {"doc": {"fields": ["id", "count(*) AS n"]}}
    finding = findings(database, lists, "rejects")["doc"]
    assert re.search(r"the first page of sort key: .*GROUP BY.*\.yaml:\d+", finding)
    assert "the first page of sort key" in refusal(database, lists, "doc")


@only_on("postgres")
def test_check_reads_rows_and_start_up_does_not(database, serve):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY, code TEXT)")
    database.execute("INSERT INTO doc VALUES (1, 'x')")
    database.execute(
        "CREATE TABLE later (id INT PRIMARY KEY); INSERT INTO later VALUES (1), (2), (3)"
    )
    lists = {
        "later": {"fields": ["1 / (id - 3) AS n"], "page_size": 1},
        "cast": {"from": "doc", "fields": ["code::int AS n"]},
        "filtered": {"from": "doc", "filters": {"odd": "id / (id - 1) > 0", "ids": "id IN (:ids)"}},
        "detailed": {
            "from": "doc",
            "details": {
                "ids": {"from": "doc", "match": "id", "value": "id"},
                "codes": {"from": "doc", "match": "id", "value": "code::int"},
            },
        },
    }
    found = findings(database, lists, "the database rejects")
    assert "the detail codes: postgres: invalid input syntax" in found["detailed"]
    assert "invalid input syntax" in found["cast"]
    assert "a later page of sort key: postgres: division by zero" in found["later"]
    assert "with the filter odd: postgres: division by zero" in found["filtered"]
    assert ids(serve(configuration(database, lists)).walk("/filtered")) == [1]


@only_on("postgres")
def test_a_type_that_rejects_the_samples_is_no_fault(database, serve):
    database.execute("CREATE TABLE host (id INT PRIMARY KEY, ip INET NOT NULL, span INT4RANGE)")
    database.execute("CREATE INDEX ON host (ip, id); CREATE INDEX ON host (span, id)")
    lists = {
        "host": {
            "sorts": {"ip": ["ip"], "span": ["span"]},
            "filters": {"ips": "ip IN (:ips)", "within": "span <@ CAST(:within AS int4range)"},
            "details": {"same": {"from": "host", "match": "ip", "parent": "ip", "value": "id"}},
        },
        "near": {
            "path": "/near/{p}",
            "from": "host, CAST(:p AS point) p",
            "fields": ["id", "p[0] AS x"],
        },
    }
    assert findings(database, lists, "rejects", status=0) == {}
    database.execute("INSERT INTO host VALUES (1, '10.0.0.1', '[1,3)')")
    assert serve(configuration(database, lists)).walk("/near/(3,4)") == [{"id": 1, "x": 3}]


def test_keys_are_judged_by_the_rows_that_a_request_can_list(database, serve):
    database.execute("CREATE TABLE doc (id INT PRIMARY KEY, code INT UNIQUE, twin INT)")
    database.execute("CREATE TABLE share (doc INT, who INT, since INT, till INT)")
    database.execute("INSERT INTO doc VALUES (1, NULL, 1), (2, 2, 2)")
    database.execute(
        "INSERT INTO share VALUES (1, 1, 0, 5), (1, 2, 5, 9), (2, NULL, 20, 21), (2, NULL, 21, 22)"
    )
    shared = {"from": "doc JOIN share ON doc = id"}
    sound = {
        "unconstrained": {"from": "doc", "key": "twin"},
        "own": shared | {"where": "who = :sub"},
        "dated": shared | {"path": "/at/{t}", "where": "since <= :t AND till > :t"},
    }
    server = serve(configuration(database, sound, auth=JWT, pool_size=1))
    for path, expected in [("/unconstrained", [1, 2]), ("/own", [1]), ("/at/6", [1])]:
        assert ids(server.walk(path, login("1"))) == expected

    unsound = {
        "joined": shared,
        "teams": shared | {"where": "who IN (:claims.teams)"},
        "absent": {"from": "doc", "key": "code"},
    }
    assert "not unique" in refusal(database, unsound, "joined")
    assert "not unique" in refusal(database, unsound, "teams")
    assert "code is NULL" in refusal(database, unsound, "absent")


@only_on("mariadb", "mysql")
def test_callers_that_only_look_alike_may_share_a_key(database, serve):
    database.execute("CREATE TABLE doc (id INT NOT NULL, owner VARCHAR(9) NOT NULL)")
    database.execute("INSERT INTO doc VALUES (1, 'jose'), (1, 'José')")
    lists = {
        "own": {"from": "doc", "where": "owner = :sub"},
        "shared": {"from": "doc", "where": "owner IN (:claims.owners)"},
    }
    server = serve(configuration(database, {"own": lists["own"]}, auth=JWT))
    assert ids(server.walk("/own", login("jose"))) == [1]
    assert "not unique" in refusal(database, lists, "shared")
    database.execute("INSERT INTO doc VALUES (1, 'jose')")
    assert "not unique" in refusal(database, lists, "own")


# Each makes a table whose unique index on `id` lets in the two values.
MISLEADING = {
    "postgres": {
        "parent": ("(id TEXT PRIMARY KEY); CREATE TABLE child () INHERITS (parent)", "a", "a"),
        "partial": (
            "(id TEXT NOT NULL); CREATE UNIQUE INDEX ON partial (id) WHERE id > 'b'",
            "a",
            "a",
        ),
        "collated": (
            "(id TEXT COLLATE blind NOT NULL); CREATE UNIQUE INDEX ON collated (id COLLATE `C`)",
            "a",
            "A",
        ),
        "classed": ("(id CITEXT NOT NULL); CREATE UNIQUE INDEX ON classed (id text_ops)", "a", "A"),
        "cased": ("(id TEXT NOT NULL, `ID` SERIAL PRIMARY KEY)", "a", "a"),
    },
    "sqlite": {
        "partial": (
            "(id TEXT NOT NULL); CREATE UNIQUE INDEX p ON partial (id) WHERE id > 'b'",
            "a",
            "a",
        ),
        "collated": ("(id TEXT NOT NULL COLLATE NOCASE, UNIQUE (id COLLATE BINARY))", "a", "A"),
        "later": (
            "(id TEXT NOT NULL COLLATE NOCASE); CREATE UNIQUE INDEX i ON later (id COLLATE BINARY)",
            "a",
            "A",
        ),
    },
}


@only_on(*MISLEADING)
def test_a_unique_index_is_not_always_proof(database):
    if database.is_postgres:
        database.execute("CREATE EXTENSION citext")
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.execute(f"CREATE COLLATION blind ({options})")
    tables = MISLEADING[database.kind]
    for table, (definition, first, second) in tables.items():
        for statement in f"CREATE TABLE {table} {definition}".split(";"):
            database.execute(statement)
        database.insert(table, [{"id": first}])
        database.insert("child" if table == "parent" else table, [{"id": second}])
    lists = {table: {} for table in tables}
    if database.is_postgres:
        assert "ONLY" in refusal(database, lists, "parent")
        lists["alone"] = {"from": "ONLY parent"}
    assert findings(database, lists, "the key").keys() == tables.keys()


@only_on("sqlite", "postgres", "mysql")
def test_repeats_are_seen_in_a_source_too_large_to_search(database, serve):
    database.execute("CREATE TABLE digit (n INTEGER PRIMARY KEY)")
    fill(database, "digit", 1000, n="n")
    endless = {"from": "digit a, digit b, digit c, digit d", "fields": ["a.n"]}
    lists = {
        "sound": endless | {"key": ["a.n", "b.n", "c.n", "d.n"]},
        "unsound": endless | {"key": "a.n % 7"},
    }
    assert "not unique" in refusal(database, lists, "unsound")
    assert serve(configuration(database, {"sound": lists["sound"]})).get("/readyz").status == 200


@only_on("sqlite")
def test_a_reload_checks_the_keys_and_a_new_plan_does_not(database, serve):
    database.execute("CREATE TABLE doc (id INT NOT NULL, made INT)")
    database.execute("CREATE INDEX by_id ON doc (id)")
    database.execute("INSERT INTO doc VALUES (1, 1), (2, 2)")
    server = serve(configuration(database, {"doc": {"filters": {"made": "made = :made"}}}))
    database.execute("INSERT INTO doc VALUES (1, 3)")
    database.execute("DROP INDEX by_id")
    assert ids(server.walk("/doc", made=2)) == [2]
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "the key is not unique" in server.output, "the reload to be refused")
    assert ids(server.walk("/doc", made=2)) == [2]


@pytest.fixture
def openfga():
    with OpenFGA() as server:
        yield server


@only_on("sqlite")
def test_a_context_that_lacks_a_parameter_is_reported(database, openfga):
    database.execute("CREATE TABLE doc (id INTEGER PRIMARY KEY)")
    conditional = model("folder", "doc")
    folder, doc = conditional["type_definitions"][2:]

    def define(definition, relation, rule, *forms):
        definition["relations"] = definition["relations"] | {relation: rule}
        known = definition["metadata"]["relations"]
        definition["metadata"] = {
            "relations": known | {relation: {"directly_related_user_types": list(forms)}}
        }

    direct = {"this": {}}
    inherited = {"tupleset": {"relation": "parent"}, "computedUserset": {"relation": "editor"}}
    define(folder, "editor", direct, {"type": "user", "condition": "fresh"})
    define(doc, "parent", direct, {"type": "folder"})
    define(
        doc,
        "editor",
        {"union": {"child": [direct, {"tupleToUserset": inherited}]}},
        {"type": "user"},
    )
    define(doc, "owner", direct, {"type": "user", "condition": "unused"})
    define(doc, "viewer", direct, {"type": "user"}, {"type": "folder", "condition": "fresh"})
    number = {"type_name": "TYPE_NAME_INT"}
    conditional["conditions"] = {
        name: {
            "name": name,
            "expression": "at < till",
            "parameters": {"at": number, "till": number},
        }
        for name in ("fresh", "unused")
    }
    grant = tuple_key("user:ann editor folder:1") | {
        "condition": {"name": "fresh", "context": {"till": 5}}
    }
    settings = openfga.store(conditional, [grant]).settings

    def listing(relation, **context):
        return {
            "from": "doc",
            "permission": {"type": "doc", "relation": relation, "context": context},
        }

    sound = {
        "given": listing("editor", at="1"),
        "unreached": listing("viewer"),
        "unsure": listing("owner", at="1"),
    }
    found = findings(database, sound, "the condition", status=0, openfga=settings)
    assert found.keys() == {"unsure"} and "needs till" in found["unsure"]
    found = findings(database, {"blind": listing("editor")}, "the condition", openfga=settings)
    assert "fresh needs at, which `context` lacks, and so do stored tuples" in found["blind"]
    assert findings(database, {"bare": listing("owner")}, "the condition", openfga=settings)
