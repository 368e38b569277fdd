"""Tuples that a list gives itself: `row_relations` and `contextual_tuples`."""

import pytest

from declared.setting import configuration, ids, login
from permission.driver import THIS, but_not, computed, inherited, model, union
from support.keysetd import Keysetd, run
from support.openfga import OpenFGA
from support.programs import wait_for

ROW = {
    "parent": (THIS, "folder"),
    "owner": (THIS, "user"),
    "blocked": (THIS, "user"),
    "reader": (THIS, "user user:* team#member"),
    "guest": (THIS, "user user:* team#member"),
    "viewer": (
        but_not(
            union(*map(computed, ["reader", "guest", "owner"]), inherited("viewer")),
            computed("blocked"),
        ),
        "",
    ),
}
MODEL = model(
    team={"member": (THIS, "user team#member")},
    folder={"viewer": (THIS, "user team#member")},
    doc=ROW,
    old=ROW,
)
TUPLES = [
    "user:ann viewer folder:a",
    "team:red#member viewer folder:b",
    "user:bob member team:red",
    "team:blue#member member team:red",
    "user:ann reader doc:5",
    "user:cy reader old:1",
]
COLUMNS = ("id", "folder", "owner", "team", "blocked")
ROWS = [
    (1, "a", "cy", None, None),
    (2, "b", "ann", None, None),
    (3, "a", None, "red", "ann"),
    (4, None, None, None, None),
    (5, "unknown", "dee", "green", None),
    (6, "*", "*", "*", None),
    (7, "a#viewer", "red#member", "red#member", None),
    (8, "a", "two words", "", "*"),
]
PLACED = {"parent": "folder:{folder}", "owner": "user:{owner}"}
IN_TEAMS = [{"relation": "member", "object": "team:{claims.teams}"}]
PERMISSIONS = {
    "placed": {"row_relations": PLACED, "include": ["owner"]},
    "guarded": {"row_relations": PLACED | {"blocked": "user:{blocked}"}},
    "teams": {"row_relations": [{"guest": "team:{team}#member"}, {"guest": "user:{owner}"}]},
    "open": {"row_relations": {"guest": "user:*", "blocked": "user:{blocked}"}},
    "by_claim": {"row_relations": {"parent": "folder:{claims.home}"}},
    "by_token": {"row_relations": PLACED, "contextual_tuples": IN_TEAMS},
    "paired": {"row_relations": {"owner": "user:{owner}", "blocked": "user:{owner}y{folder}"}},
    "granted": {
        "contextual_tuples": [
            {"user": "team:{claims.team}#member", "relation": "reader", "object": "doc:{claims.n}"}
        ]
    },
}


def lists_of(permissions: dict) -> dict:
    return {
        name: {"from": "doc", "permission": {"type": "doc", "relation": "viewer"} | own}
        for name, own in permissions.items()
    }


LISTS = lists_of(PERMISSIONS) | {
    "inside": {
        "from": "doc",
        "path": "/inside/{folder}",
        "permission": {"type": "doc", "relation": "viewer", "row_relations": PLACED},
    },
    "both": {
        "from": ["doc", "old"],
        "permission": {"type": ["doc", "old"], "relation": "viewer", "row_relations": PLACED},
    },
}


@pytest.fixture(scope="module")
def database(databases):
    with databases.fresh("sqlite") as empty:
        for table in ("doc", "old"):
            texts = ", ".join(f"{name} TEXT" for name in COLUMNS[1:])
            empty.execute(f"CREATE TABLE {table} (id INT PRIMARY KEY, {texts})")
        empty.insert("doc", (dict(zip(COLUMNS, row, strict=True)) for row in ROWS))
        empty.insert("old", [{"id": 1, "folder": "b"}, {"id": 20, "folder": "a"}])
        yield empty


@pytest.fixture(scope="module")
def openfga():
    with OpenFGA() as running:
        yield running


@pytest.fixture(scope="module", params=["index", "batch-check"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def store(openfga, backend):
    return openfga.store(MODEL, TUPLES)


@pytest.fixture(scope="module")
def server(backend, database, store):
    settings = store.settings | ({"max_tuples": 1} if backend == "batch-check" else {})
    with Keysetd(configuration(database, LISTS, openfga=settings)) as running:
        wait_for(lambda: running.get("/readyz").status == 200, "keysetd to be ready")
        yield running


def seen(server, path: str, user: str, **claims) -> list[int]:
    return ids(server.walk(path, login(user, **claims), page_size=2))


def test_columns_give_the_parent_and_the_owner(server):
    rows = server.walk("/placed", login("ann"), page_size=2)
    assert {row["id"]: row["owner"] for row in rows} == {
        1: False,
        2: True,
        3: False,
        5: False,
        8: False,
    }
    assert seen(server, "/placed", "bob") == [2]
    assert seen(server, "/placed", "dee") == [5]
    assert seen(server, "/placed", "nobody") == []


def test_a_column_can_take_access_away(server):
    assert seen(server, "/guarded", "ann") == [1, 2, 5, 8]


def test_usersets_and_a_relation_with_two_columns(server):
    assert seen(server, "/teams", "bob") == [3]
    assert seen(server, "/teams", "cy") == [1]


def test_constants(server):
    assert seen(server, "/open", "nobody") == [1, 2, 3, 4, 5, 6, 7, 8]
    assert seen(server, "/by_claim", "ann", home="a") == [1, 2, 3, 4, 5, 6, 7, 8]
    assert seen(server, "/by_claim", "ann", home="b") == [5]
    assert server.get("/by_claim", login("ann", home="*")).status == 403


def test_a_path_parameter_never_stands_in_for_a_column(server):
    assert seen(server, "/inside/b", "bob") == [2]


def test_an_ambiguous_user_hides_the_row(server):
    assert seen(server, "/paired", "dee") == [5]
    assert seen(server, "/paired", "cy") == []


def test_each_table_has_its_own_type(server):
    assert seen(server, "/both", "cy") == [1, 1]
    assert seen(server, "/both", "bob") == [1, 2]
    assert seen(server, "/both", "ann") == [1, 2, 3, 5, 8, 20]


@pytest.mark.parametrize(
    ("stale", "path", "user", "expected"),
    [
        ("folder:b parent doc:4", "/placed", "bob", [2]),
        ("user:dee blocked doc:5", "/guarded", "dee", [5]),
    ],
)
def test_a_stored_tuple_never_overrules_a_column(
    server, store, backend, stale, path, user, expected
):
    store.write(stale)
    try:
        if backend == "index":
            assert seen(server, path, user) == expected
        else:
            assert server.get(path, login(user)).status == 503
    finally:
        store.delete(stale)


def test_a_stored_tuple_may_repeat_a_column(server, store):
    store.write("folder:b parent doc:2")
    try:
        assert seen(server, "/placed", "bob") == [2]
    finally:
        store.delete("folder:b parent doc:2")


def test_an_array_claim_gives_a_tuple_for_each_item(server):
    assert seen(server, "/by_token", "eve", teams=["green", "blue", "blue", 7]) == [2]
    assert seen(server, "/by_token", "eve", teams="red") == [2]
    assert seen(server, "/by_token", "eve", teams=[]) == []
    assert seen(server, "/granted", "bob", team="red", n=[4, 6]) == [4, 6]


def test_a_claim_is_never_a_userset_or_a_wildcard(server):
    odd = ["*", "red#member", "team:red", "Domain Users", "", "x" * 300]
    assert seen(server, "/by_token", "eve", teams=odd) == []
    assert seen(server, "/by_token", "eve", teams=[*odd, "red"]) == [2]
    assert seen(server, "/granted", "bob", team=["*", "red#member"], n=4) == []


def test_claims_that_give_no_clear_tuples_are_refused(server):
    many = list(range(101))
    for claims in ({}, {"team": {"a": 1}}, {"team": [["red"]]}, {"team": many, "n": many}):
        assert server.get("/granted", login("bob", **{"n": 4} | claims)).status == 403, claims


def test_a_cursor_is_bound_to_the_contextual_tuples(server):
    first = server.get("/by_token", login("ann", teams=["red"]), page_size=1).json
    for teams, status in ((["red"], 200), (["blue"], 400), ([], 400)):
        answer = server.get("/by_token", login("ann", teams=teams), cursor=first["next_cursor"])
        assert answer.status == status


MISFITS = [
    ({"row_relations": {"home": "folder:{folder}"}}, 'has no relation "home"'),
    ({"row_relations": {"parent": "team:{team}"}}, "does not take [team]"),
    ({"row_relations": {"owner": "user:*"}}, "does not take [user:*]"),
    ({"row_relations": {"owner": "team:{team}#member"}}, "does not take [team#member]"),
    ({"row_relations": {"viewer": "user:{owner}"}}, "does not take [user]"),
    ({"contextual_tuples": [{"relation": "parent", "object": "doc:1"}]}, "does not take [user]"),
]
MISTAKES = [
    ({"row_relations": {"reader": "team:{team}#{owner}"}}, "must look like type:{name},"),
    ({"row_relations": {"reader": "team:*#member"}}, "must look like type:{name},"),
    ({"row_relations": {"owner": "user:{missing}"}}, "missing"),
    ({"row_relations": ["user:{owner}"]}, "takes entries like"),
    ({"contextual_tuples": [{"relation": "owner", "object": "doc:*"}]}, "must look like"),
    ({"contextual_tuples": [{"relation": "owner", "object": "doc:{id}"}]}, "is not sub"),
]


@pytest.mark.parametrize(("permission", "message"), MISFITS + MISTAKES)
def test_tuples_that_cannot_be_written_are_refused(database, openfga, permission, message):
    settings = openfga.store(MODEL).settings
    config = configuration(database, lists_of({"odd": permission}), openfga=settings)
    refusal = run("serve", config=config, status=None)
    assert refusal.returncode != 0
    assert message in refusal.stderr.replace('\\"', '"')
    assert ".yaml:" in refusal.stderr
    finding = run("check", config=config, status=None)
    assert finding.returncode != 0
    assert message in finding.stdout + finding.stderr
