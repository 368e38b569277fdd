"""Filters, path parameters and claims in SQL."""

import pytest

from declared.setting import JWT, configuration, ids, login
from support.databases import only_on
from support.keysetd import Keysetd

ANN = login("ann")
ROWS = [
    (1, 1, "ann", "100% Pure", "open", "2025-01-01 10:00:00", "1.50", True),
    (2, 1, "bob", "a_b", "open", "2025-01-02 10:00:00", "2.25", False),
    (3, 2, "ann", "back\\slash!", "done", "2025-01-02 12:00:00", "10", False),
    (4, 2, "o'neil", "axb 1000", "held", "2025-01-03 00:00:00", None, True),
]
FILTERS = {
    "state": "state IN (:state)",
    "org": "org = :org",
    "owner": ":owner = lower(owner)",
    "since": "made >= :since",
    "until": "made < :until",
    "most": "price BETWEEN 0 AND :most",
    "starred": "starred = :starred",
    "mine": "owner = :sub",
    "either": "id = :either OR org = :either -- :comment",
    "tagged": "id IN (SELECT item_id FROM tag WHERE number = :tagged)",
    "q": {"contains": ["title", "owner"]},
}
LISTS = {
    "item": {
        "filters": FILTERS,
        "sorts": {"old": ["made"], "new": ["made desc"]},
        "max_page_size": 3,
    },
    "needy": {"from": "item", "filters": {"org": {"where": "org = :org", "required": True}}},
    "owned": {
        "from": "item",
        "path": "/orgs/{org}/of/{who}",
        "where": "org = :org AND owner = :who",
    },
    "tenant": {"from": "item", "where": "org = :claims.tenant.id AND title <> ':sub'"},
    "tenants": {"from": "item", "where": "org IN (:claims.orgs)"},
}


@pytest.fixture(scope="module")
def server(databases, kind):
    with databases.fresh(kind) as database:
        database.execute(
            "CREATE TABLE item (id INT PRIMARY KEY, org INT, owner VARCHAR(9), title VARCHAR(20),"
            f" state VARCHAR(9), made {'DATETIME' if database.is_mysql else 'TIMESTAMP'},"
            " price DECIMAL(9, 2), starred BOOLEAN)"
        )
        database.execute("CREATE INDEX by_org ON item (org, made)")
        database.execute("CREATE TABLE tag (item_id INT, number INT)")
        database.execute("INSERT INTO tag VALUES (2, 7)")
        names = "id org owner title state made price starred".split()
        database.insert("item", (dict(zip(names, row, strict=True)) for row in ROWS))
        auth = JWT | {"claims": {"orgs": "https://example.com/orgs"}}
        with Keysetd(configuration(database, LISTS, auth=auth)) as running:
            yield running


def test_filters(server):
    for query, expected in [
        ({"state": "open"}, [1, 2]),
        ({"state": ["done", "held", "none"]}, [3, 4]),
        ({"state": "open' OR '1'='1"}, []),
        ({"org": 2, "sort": "new"}, [4, 3]),
        ({"org": 2**40}, []),
        ({"owner": "o'neil"}, [4]),
        ({"since": "2025-01-02", "until": "2025-01-03"}, [2, 3]),
        ({"since": "2025-01-02T20:00:00+08:00"}, [3, 4]),
        ({"since": "0001-02-03", "until": "0030-01-01"}, []),
        ({"most": "2.25"}, [1, 2]),
        ({"starred": "false"}, [2, 3]),
        ({"mine": "true"}, [1, 3]),
        ({"mine": "false"}, [1, 2, 3, 4]),
        ({"either": 2, "state": "done"}, [3]),
        ({"tagged": 7}, [2]),
        ({"q": "0%"}, [1]),
        ({"q": "a_b"}, [2]),
        ({"q": "\\"}, [3]),
        ({"q": "!"}, [3]),
        ({"q": "bo"}, [2]),
        ({"q": ""}, [1, 2, 3, 4]),
    ]:
        assert ids(server.walk("/item", ANN, page_size=1, **query)) == expected, query


def test_a_bad_parameter_is_named_with_what_is_allowed(server):
    for target, words in [
        ("/item?org=x", "org must be an integer"),
        ("/item?org=1.5", "org must be an integer"),
        ("/item?org=", "org must be an integer"),
        (f"/item?org={2**64}", "org must be an integer"),
        ("/item?tagged=x", "tagged must be an integer"),
        ("/item?org=1&org=2", "org takes one value"),
        ("/item?since=2025-02-30", "since must be a date or a time"),
        ("/item?most=1,5", "most must be a"),
        ("/item?starred=maybe", "starred must be true or false"),
        ("/item?state=%ff", "state must be UTF-8"),
        ("/item?state=a%00", "state must be UTF-8"),
        ("/item?" + "state=a&" * 501, "state takes at most 500"),
        ("/item?sort=size", "sort is one of old, new"),
        (
            "/item?colour=red",
            'no parameter "colour"; this list takes cursor, page_size, sort, state',
        ),
        ("/item?sub=bob", 'no parameter "sub"'),
        ("/item?page_size=0", "page_size must be an integer from 1 to 3"),
        ("/item?page_size=-1", "page_size must be"),
        ("/needy", "org is required"),
        ("/orgs/one/of/ann", "org must be an integer"),
        ("/orgs/1/of/ann?org=2", 'no parameter "org"'),
    ]:
        answer = server.request("GET", target, ANN)
        assert answer.status == 400 and words in answer.json["detail"], (target, answer.body)


def test_a_large_page_size_is_lowered(server):
    page = server.get("/item", ANN, page_size=10**30).page
    assert (page["page_size"], len(page["data"])) == (3, 3)


def test_path_parameters(server):
    assert ids(server.walk("/orgs/2/of/o%27neil", ANN)) == [4]
    assert ids(server.walk("/needy", ANN, org=1)) == [1, 2]


def test_claims(server):
    assert ids(server.walk("/tenant", login("ann", tenant={"id": 2}))) == [3, 4]
    assert ids(server.walk("/tenant", login("ann", tenant={"id": "1"}))) == [1, 2]
    for orgs, expected in [([2, 5], [3, 4]), (1, [1, 2]), ([], [])]:
        assert (
            ids(server.walk("/tenants", login("ann", **{"https://example.com/orgs": orgs})))
            == expected
        )
    for tenant in (None, 1, {}, {"id": None}, {"id": [1, 2]}, {"id": "1 OR 1=1"}):
        answer = server.get("/tenant", login("ann", tenant=tenant))
        assert answer.status == 403 and "claims.tenant.id" in answer.json["detail"]


def test_a_cursor_is_bound_to_the_caller_and_the_claims_in_use(server):
    cursor = server.get("/tenant", login("ann", tenant={"id": 1}), page_size=1).page["next_cursor"]
    for headers, status in [
        (login("ann", tenant={"id": 1}, unused=1), 200),
        (login("ann", tenant={"id": 2}), 400),
        (login("bob", tenant={"id": 1}), 400),
    ]:
        assert server.get("/tenant", headers, cursor=cursor).status == status


@only_on("postgres")
def test_postgres_operators_are_not_placeholders(database, serve):
    database.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, meta JSONB, tags TEXT[], ip INET, m mood)"
    )
    database.execute(
        """INSERT INTO t VALUES (1, '{"a": 1}', '{x,y}', '::1', 'sad'),
        (2, '{}', '{y}', NULL, 'glad')"""
    )
    filters = {
        "has": "meta ? :has AND id::text <> $$:no$$ AND tags[1:2] IS NOT NULL",
        "like": "meta @> :like",
        "tag": ":tag = ANY(tags)",
        "ip": "ip = :ip",
        "mood": "m = :mood",
        "half": "id * 0.5 = :half",
    }
    server = serve(
        configuration(database, {"t": {"filters": filters, "types": {"half": "decimal"}}})
    )
    for query in (
        {"has": "a"},
        {"like": '{"a": 1}'},
        {"tag": "x"},
        {"ip": "::1"},
        {"mood": "sad"},
        {"half": "0.5"},
    ):
        assert ids(server.walk("/t", **query)) == [1], query
    for name, words in [
        ("ip", "ip"),
        ("like", "like"),
        ("mood", "one of sad, glad"),
        ("half", "decimal"),
    ]:
        answer = server.get("/t", **{name: "?"})
        assert answer.status == 400 and words in answer.json["detail"]


@only_on("sqlite")
@pytest.mark.parametrize(
    "form",
    ["02 {}:00:00", "02T{}:00:00Z", "02T{}:00:00.000Z", "02 {}:00:00.000000", "02T{}:00:00+00:00"],
)
def test_sqlite_times_compare_however_they_are_spelt(database, serve, form):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, at DATETIME)")
    database.insert("t", ({"id": h, "at": f"2025-01-{form.format(h)}"} for h in (10, 11, 12)))
    filters = {"since": "at >= :since", "until": "at <= :until"}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    eleven = "2025-01-02T12:00:00+01:00"
    assert ids(server.walk("/t", since=eleven, until=eleven)) == [11]
    assert ids(server.walk("/t", since="2025-01-02T11:00:00.0001")) == [12]
