"""What counts, single rows and POST take and refuse."""

import pytest

from declared.setting import configuration, ids, login, model, permission_files
from production.rig import ANN, assert_refused, head, line_of, receive, send
from routes.calls import JSON, csv_lines, json_lines, ok, post
from row_security.conftest import direct  # noqa: F401
from row_security.project import notes_of, user
from support.bulk import fill
from support.databases import only_on
from support.keysetd import run
from support.openfga import OpenFGA

ALL = {"count": {"by": ["kind"]}, "export": True, "item": True}
BIG = 2**53 + 1


@pytest.fixture
def things(database):
    database.execute(
        "CREATE TABLE things (id BIGINT PRIMARY KEY, kind VARCHAR(9), code VARCHAR(20))"
    )
    kinds = ["open", "Open", "OPEN", "shut", None, "a/b:count"]
    rows = ({"id": n, "kind": kinds[n % 6], "code": f"c{n}"} for n in [*range(30), BIG])
    database.insert("things", rows)
    return database


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_equal_values_are_one_facet_value(things, serve):
    if things.is_postgres:
        things.execute(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2',"
            " deterministic = false)"
        )
    kind = "kind" if things.is_mysql else "kind COLLATE nocase"
    own = {"fields": {"id": "id", "state": kind}, "where": "id < 12"}
    server = serve(configuration(things, {"things": own | {"count": {"by": "state"}}}))
    counts = [("open", 6), ("shut", 2), (None, 2), ("a/b:count", 2)]
    facet = [{"value": value, "count": count} for value, count in counts]
    answer = server.get("/things:count", by=["state", "state"])
    assert answer.json == {"count": 12, "exact": True, "by": {"state": facet}}


@only_on("sqlite")
def test_routes_and_their_parameters(things, serve):
    lists = {
        "things": ALL | {"count": {"limit": 20}},
        "plain": {"from": "things", "count": False},
        "first": {"from": "things", "path": "/things/first", "where": "id = 0"},
        "kinds": ALL | {"from": "things", "path": "/kinds/{kind}", "where": "kind = :kind"},
    }
    lists["kinds"]["key"] = ["code", "id"]
    server = serve(configuration(things, lists))
    answer = server.get("/things:count", limit=10**30)
    assert answer.json == {"count": 20, "exact": False}
    assert line_of(server, answer)["strategy"] == "count"
    assert server.get(f"/things/{BIG}").json == {"id": BIG}
    assert ids(server.walk("/things/first")) == [0]
    assert ids(server.walk("/kinds/a%2Fb%3Acount")) == [11, 17, 23, 29, 5]
    assert server.get("/kinds/a%2Fb:count:count").json == {"count": 5, "exact": True}
    assert server.get("/kinds/shut/c3/3").json == {"id": 3}

    absent = ["/plain:count", "/plain:export", "/plain/1", "/things/x", "/things/1.5", "/things/"]
    for path in [*absent, "/kinds/open/c3/3", "/kinds/shut/c3/9", "/kinds/shut/c3"]:
        assert_refused(server.get(path), 404, "not_found")
    for query in ("limit=0", "limit=x", "by=kind", "cursor=", "limit=1&limit=2", "key=1"):
        assert_refused(server.get(f"/things:count?{query}"), 400, "invalid_parameter")
    for target in ("/things?limit=1", "/things?key=1", "/things/1?page_size=1"):
        assert_refused(server.get(target), 400, "invalid_parameter")
    assert_refused(post(server, "/things/1", {}), 405, "method_not_allowed")


@only_on("sqlite")
def test_a_count_spans_several_scans(database, serve):
    database.execute("CREATE TABLE things (id INTEGER PRIMARY KEY, kind INTEGER, code TEXT)")
    fill(database, "things", 20_000, id="n", kind="n % 2", code="'c' || n")
    count = {"limit": 50_000, "by": {"kind": "kind", "code": "code COLLATE nocase"}}
    server = serve(configuration(database, {"things": {"count": count}}, timeout="100s"))
    facet = [{"value": 1, "count": 10_000}, {"value": 0, "count": 10_000}]
    answer = server.get("/things:count", by="kind").json
    assert answer == {"count": 20_000, "exact": True, "by": {"kind": facet}}
    answer = server.get("/things:count", by="code").json
    assert not answer["exact"] and 10_000 < answer["count"] == len(answer["by"]["code"]) < 20_000


@only_on("postgres")
def test_a_count_ends_with_its_time(things, serve):
    things.execute("CREATE TABLE member (who TEXT, code TEXT)")
    own = {"count": {"by": "kind"}, "where": "pg_sleep(0.05 + id * 0) IS NOT NULL"}
    own["permission"] = {"column": "code", "allowed": "SELECT code FROM member"}
    config = configuration(things, {"things": own}, timeout="2s", scan_budget=1)
    things.execute("INSERT INTO member SELECT 'ann', code FROM things")
    answer = serve(config, {"KEYSETD_STRATEGIES": "scan:1"}).get("/things:count", by="kind").json
    assert not answer["exact"] and 0 < answer["count"] < 31


@only_on("postgres")
@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"item": True, "from": ["things", "things"]}, "item needs one table"),
        ({"item": True, "path": "/a/{key}"}, "the name key is taken"),
        ({"item": True, "path": "/other"}, "the path /other/{id} is taken"),
        ({"count": True, "filters": {"limit": "id < :limit"}}, "the name limit is taken"),
        ({"export": True, "filters": {"format": "kind = :format"}}, "the name format is taken"),
        ({"count": "often"}, "count must be true or false"),
        ({"count": {"by": "absent"}}, "absent"),
        ({"count": {"by": ["kind", "kind"]}}, "a second facet is named kind"),
        ({"count": {"by": {"all": "ARRAY[kind]"}}}, "is not a single value"),
        ({"count": {"by": {"at": "point(id, id)"}}}, "cannot be a facet"),
    ],
)
def test_what_cannot_work_is_refused_at_start_up(things, own, message):
    other = {"from": "things", "path": "/other/{id}", "where": "id = :id"}
    result = run("serve", config=configuration(things, {"things": own, "other": other}), status=2)
    assert message in result.stderr and ".yaml:" in result.stderr


@only_on("sqlite")
@pytest.mark.parametrize("max_tuples", [1000, 0], ids=["index", "BatchCheck"])
def test_a_hidden_row_looks_like_a_missing_one(things, serve, max_tuples):
    def seen(path: str) -> tuple:
        answer = server.get(path, ANN | {"X-Request-ID": "same"})
        return answer.status, answer.body, [h for h in answer.headers.items() if h[0] != "Date"]

    tuples = ["user:ann viewer thing:1", "user:ann editor thing:1", "user:ann viewer thing:2"]
    permission = {"type": "thing", "relation": "viewer", "include": "editor"}
    details = {"codes": {"from": "things", "match": "id", "value": "code"}}
    lists = {"things": ALL | {"permission": permission, "details": details}}
    with OpenFGA() as openfga:
        settings = openfga.store(model("thing"), tuples).settings | {"max_tuples": max_tuples}
        server = serve(configuration(things, lists, openfga=settings))
        assert server.get("/things/1", ANN).json == {"id": 1, "codes": ["c1"], "editor": True}
        assert server.get("/things:count", ANN).json == {"count": 2, "exact": True}
        assert csv_lines(server.get("/things:export", ANN, format="csv")) == [
            ["id", "codes", "editor"],
            ["1", '["c1"]', "true"],
            ["2", '["c2"]', "false"],
        ]
        assert seen("/things/3") == seen("/things/99") and seen("/things/3")[0] == 404
    assert seen("/things/3") == seen("/things/99") and seen("/things/3")[0] == 503
    for path in ("/things:count", "/things:export"):
        assert_refused(server.get(path, ANN), 503, "permissions_unavailable")


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_an_error_does_not_tell_a_hidden_row_from_a_missing_one(things, serve, tmp_path):
    """Row 1 is visible, row 2 is hidden, and `where` leaves row 3 out."""
    failing = "(SELECT 1 FROM things other WHERE other.id <= things.id)"
    failing = "json(code)" if things.kind == "sqlite" else failing
    permissions = {
        "checked": {"type": "thing", "relation": "viewer"},
        "allowed": {"column": "id", "allowed": "SELECT id FROM things WHERE id IN (1, 3)"},
    }
    places = {
        "field": {"fields": {"id": "id", "bad": failing}},
        "sort": {"sorts": {"bad": failing}},
        "filter": {"filters": {"bad": f"{failing} IS NOT NULL"}},
    }
    lists = {
        f"{name}_{place}": own | {"from": "things", "where": "id <> 3", "permission": permission}
        for name, permission in permissions.items()
        for place, own in places.items()
    }
    lists = {name: own | {"item": True} for name, own in lists.items()}
    openfga = permission_files(tmp_path, ["thing"], [f"user:ann viewer thing:{n}" for n in (1, 3)])
    server = serve(configuration(things, lists, openfga=openfga))
    for name, own in lists.items():
        query = {"bad": "true"} if "filters" in own else {}
        visible, *others = (server.get(f"/{name}/{n}", ANN, **query) for n in (1, 2, 3, 99))
        # MySQL does not sort a single row.
        assert visible.status == 500 or (things.is_mysql and "sorts" in own), name
        assert {(other.status, other.body) for other in others} == {(404, others[-1].body)}, name


@only_on("postgres")
def test_a_value_that_only_the_database_refuses_reveals_no_row(database, serve):
    database.execute("CREATE TABLE hosts (id inet PRIMARY KEY, name TEXT, is_open BOOLEAN)")
    database.execute("INSERT INTO hosts VALUES ('::1', 'ab', TRUE), ('::2', 'ab', FALSE)")
    own = {"item": True, "filters": {"size": "CAST(name AS int) > :size"}}
    own["permission"] = {"column": "id", "allowed": "SELECT id FROM hosts WHERE is_open"}
    server = serve(configuration(database, {"hosts": own}))
    assert_refused(server.get("/hosts/::1", size=2), 400, "invalid_parameter")
    for key in ("::2", "::3", "garbage"):
        assert_refused(server.get(f"/hosts/{key}", size=2), 404, "not_found")


@only_on("postgres")
def test_every_route_follows_row_security(direct, serve):  # noqa: F811
    server = serve(direct.configuration({"notes": ALL | {"count": {"by": ["team", "title"]}}}))
    for number in (0, 1, 5):
        caller, own = login(user(number)), notes_of(number)
        assert server.get("/notes:count", caller).json == {"count": len(own), "exact": True}
        facets = server.get("/notes:count", caller, by=["team", "title"]).json["by"]
        assert [each["count"] for each in facets["team"]] == [4] * (len(own) // 4)
        assert ids(json_lines(server.get("/notes:export", caller))) == own
        found = [n for n in range(1, 7) if server.get(f"/notes/{n}", caller).status == 200]
        assert found == own[:2]


@only_on("postgres")
def test_a_body_gives_the_same_parameters_as_a_url(things, serve):
    filters = {"ids": "id IN (:ids)", "any": "id = ANY(:any)", "kind": "kind = :kind"}
    filters |= {"odd": "id % 2 = 1", "same": "jsonb_build_array(id) = :same"}
    filters |= {"json": "to_jsonb(id) = :json"}
    server = serve(configuration(things, {"things": ALL | {"filters": filters}}))

    def found(body, path="/things") -> list[int]:
        return ids(post(server, path, body).page["data"])

    assert found({"ids": [BIG, "2", 1], "kind": None}) == [1, 2, BIG]
    assert found(b'{"ids": [1.0, 1.20e1, -0.0, 2E+1]}') == [0, 1, 12, 20]
    assert found(b'{"json": 0.05e2}') == [5] and found(b'{"json": -0e3}') == [0]
    assert ids(server.walk("/things", ids=["1.0", "20"])) == [1, 20]
    assert found({"ids": 3}) == found({"same": [3]}) == [3]
    assert found({"any": list(range(28, 5028))}) == [28, 29] and found({"any": []}) == []
    assert found({"odd": True, "page_size": 2}, "/things?kind=shut") == [3, 9]
    assert found(b'\xef\xbb\xbf {\r\n"kind" : "a\\/b:c\\u006funt" ,"ids":[ 5 , 6 ] }\r\n') == [5]
    assert found(b"") == found(b"{}".ljust(1 << 20)) == list(range(20))
    first = post(server, "/things", {"kind": "shut", "page_size": 3})
    cursor = first.json["next_cursor"]
    assert "Link" not in first.headers
    assert found({"kind": "shut", "cursor": cursor})[:2] == [21, 27]
    assert ids(server.get("/things", kind="shut", cursor=cursor).page["data"])[:2] == [21, 27]

    bodies = [{"ids": []}, {"ids": [1, None]}, {"ids": [[1]]}, {"ids": [1] * 300_000}, {"no": 1}]
    bodies += [{"kind": ["a"]}, {"kind": {}}, {"kind": "a\0"}, {"page_size": [1]}, {"ids": 1.5}]
    bodies += [b"[]", b"{", b'{"kind":"a","kind":"b"}', b'{"kind":"\xff"}', b"[" * 100_000]
    for body in [*bodies, b'{"ids":1\0}']:
        assert_refused(post(server, "/things", body), 400, "invalid_parameter")
    assert_refused(post(server, "/things?any={1}", {"any": [2]}), 400, "invalid_parameter")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert_refused(post(server, "/things", b"kind=a", form), 415, "unsupported_media_type")

    def start(headers: dict) -> bytes:
        return b"POST" + head("/things", JSON | headers)[3:]

    too_long = start({"Content-Length": (1 << 20) + 1})
    assert_refused(receive(send(server, too_long)), 413, "body_too_large")
    chunked = start({"Transfer-Encoding": "chunked"})
    answer = receive(send(server, chunked + b'3\r\n{"i\r\n6\r\nds":7}\r\n0\r\n\r\n'))
    assert ids(ok(answer).page["data"]) == [7]
    endless = chunked + b"200000\r\n" + b" " * ((1 << 20) + 1)
    assert_refused(receive(send(server, endless)), 413, "body_too_large")
