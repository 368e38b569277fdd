"""Who sees which rows: templates, entry checks, `include` and conditions."""

import pytest

from declared.setting import configuration, ids, login, model, permission_files
from support.keysetd import Keysetd
from support.openfga import OpenFGA
from support.programs import wait_for

VIEWER = {"type": "document", "relation": "viewer"}
TYPES = ["document", "folder", "project"]
PERMISSIONS = {
    "plain": VIEWER | {"include": ["editor", "owner"]},
    "in_folder": {"object": "folder:{folder}", "relation": "viewer"},
    "by_org": {"object": "document:{claims.org}/{id}", "relation": "viewer"},
    "paired": {"object": "document:{folder}/{name}", "relation": "viewer"},
    "by_mail": VIEWER | {"user": "user:{claims.profile.email}"},
    "in_context": VIEWER | {"context": {"org": "org-{claims.org}"}},
}
LISTS = {name: {"from": "document", "permission": p} for name, p in PERMISSIONS.items()} | {
    "entered": {
        "from": "document",
        "path": "/projects/{project}/documents",
        "permission": {"entry": {"object": "project:{project}", "relation": "viewer"}},
    }
}
TUPLES = [
    *(f"user:ann viewer document:{n}" for n in (1, 3, 4, "acme/2", "a/b/c", "x/y")),
    "user:ann editor document:3",
    "user:ann owner document:4",
    "user:ann viewer folder:x",
    "user:ann viewer project:7",
    "user:auth0|123 viewer document:2",
    "user:ann@example.com viewer document:5",
    "user:* viewer document:6",
    "team:red#viewer viewer document:2",
]
ROWS = [("a", "b/c"), ("a/b", "c"), ("x", "y"), (None, "y"), ("x", "z"), ("*", "*")]


def create(database):
    database.execute("CREATE TABLE document (id INT PRIMARY KEY, folder TEXT, name TEXT)")
    database.insert(
        "document", ({"id": n, "folder": f, "name": m} for n, (f, m) in enumerate(ROWS, 1))
    )


def wait_until_ready(server):
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")


@pytest.fixture(scope="module")
def database(databases):
    with databases.fresh("sqlite") as empty:
        create(empty)
        yield empty


@pytest.fixture(scope="module")
def openfga():
    with OpenFGA() as running:
        yield running


@pytest.fixture(scope="module", params=["files", "index", "batch-check"])
def server(request, database, tmp_path_factory):
    if request.param == "files":
        settings = permission_files(tmp_path_factory.mktemp("permissions"), TYPES, TUPLES)
    else:
        settings = request.getfixturevalue("openfga").store(model(*TYPES), TUPLES).settings
        settings |= {"max_tuples": 1} if request.param == "batch-check" else {}
    with Keysetd(configuration(database, LISTS, openfga=settings)) as running:
        wait_until_ready(running)
        yield running


def test_included_relations(server):
    rows = server.walk("/plain", login("ann"), page_size=3)
    assert [tuple(row.values()) for row in rows] == [
        (1, False, False),
        (3, True, False),
        (4, False, True),
        (6, False, False),
    ]
    assert list(rows[0]) == ["id", "editor", "owner"]


def test_templates(server):
    assert ids(server.walk("/in_folder", login("ann"), page_size=1)) == [3, 5]
    assert ids(server.walk("/by_org", login("ann", org="acme"))) == [2]
    assert ids(server.walk("/by_org", login("ann", org="other"))) == []
    assert ids(server.walk("/by_mail", login("x", profile={"email": "ann@example.com"}))) == [5, 6]
    assert server.get("/by_org", login("ann")).status == 403
    assert server.get("/by_mail", login("ann", profile="ann")).status == 403


def test_two_rows_never_share_an_object_by_accident(server):
    assert ids(server.walk("/paired", login("ann"))) == [1, 3]


def test_a_subject_is_only_ever_one_user(server):
    assert ids(server.walk("/plain", login("auth0|123"))) == [2, 6]
    for subject in ("*", "red#viewer", "team:red#viewer", "user:ann", "ann ", "ann\n"):
        assert server.get("/plain", login(subject)).status == 403, subject
    for subject in ("a*", "Ann", "é" * 40):
        assert ids(server.walk("/plain", login(subject))) == [6], subject
    assert server.get("/plain", login("a" * 600)).status == 403
    assert server.get("/plain").status == 401


@pytest.mark.parametrize(
    ("path", "subject", "claims", "cause"),
    [
        (
            "/plain",
            "system:serviceaccount:a:b",
            {},
            "sub contains a colon, so the list's permission.user",
        ),
        ("/plain", "red#viewer", {}, "sub contains #"),
        ("/plain", "Ann Lee", {}, "sub contains white space"),
        ("/plain", "*", {}, "sub is *"),
        ("/plain", "ann\x01", {}, "a control character"),
        ("/plain", "a" * 600, {}, "too long"),
        ("/by_mail", "x", {"profile": {"email": ["ann"]}}, "claims.profile.email is an array"),
        ("/by_mail", "x", {"profile": {"email": {}}}, "claims.profile.email is an object"),
        ("/by_org", "x", {"org": ""}, "claims.org is empty, so the list's permission.object"),
        ("/by_org", "x", {"org": ["acme"]}, "claims.org is an array"),
        ("/by_org", "x", {"org": "a/b"}, "claims.org contains the text that separates"),
        ("/projects/a:b/documents", "ann", {}, "The path's project contains a colon"),
        (
            "/in_context",
            "x",
            {"org": ["acme"]},
            "an array, not one value, so the list's permission.context",
        ),
    ],
)
def test_a_value_that_openfga_cannot_take_is_explained(server, path, subject, claims, cause):
    answer = server.get(path, login(subject, **claims))
    assert answer.status == 403 and cause in answer.json["detail"]
    assert "serviceaccount" not in answer.json["detail"] and "acme" not in answer.json["detail"]


def test_the_entry_check(server):
    assert ids(server.walk("/projects/7/documents", login("ann"))) == [1, 2, 3, 4, 5, 6]
    for user, project in [("bob", "7"), ("ann", "8"), ("ann", "*"), ("ann", "7%23viewer")]:
        assert server.get(f"/projects/{project}/documents", login(user)).status == 403


def test_conditions_see_claims_and_the_time(database, openfga, serve):
    conditional = model("document")
    forms = conditional["type_definitions"][-1]["metadata"]["relations"]["viewer"]
    forms["directly_related_user_types"].append({"type": "user", "condition": "cleared"})
    types = {"now": "TIMESTAMP", "until": "TIMESTAMP", "level": "INT", "least": "INT"}
    parameters = {name: {"type_name": f"TYPE_NAME_{t}"} for name, t in types.items()}
    parameters["site"] = {"type_name": "TYPE_NAME_MAP", "generic_types": [parameters["level"]]}
    conditional["conditions"] = {
        "cleared": {
            "name": "cleared",
            "expression": "now < until && level >= least && site['floor'] == 2",
            "parameters": parameters,
        }
    }
    grants = [
        {
            "user": "user:ann",
            "relation": "viewer",
            "object": f"document:{n}",
            "condition": {
                "name": "cleared",
                "context": {"until": f"{year}-01-01T00:00:00Z", "least": least},
            },
        }
        for n, year, least in [(1, 2999, 1), (2, 2001, 1), (3, 2999, 5)]
    ]
    context = {"now": "{now}", "level": "{claims.level}", "site": '{"floor": 2}'}
    permission = VIEWER | {"context": context}
    lists = {
        "document": {"permission": permission},
        "blind": {"from": "document", "permission": VIEWER},
    }
    store = openfga.store(conditional, grants)
    server = serve(configuration(database, lists, openfga=store.settings))
    wait_until_ready(server)
    assert ids(server.walk("/document", login("ann", level=1))) == [1]
    assert ids(server.walk("/document", login("ann", level=9), page_size=1)) == [1, 3]
    assert server.get("/document", login("ann")).status == 403
    assert server.get("/blind", login("ann")).status == 503


def test_a_page_that_exhausts_the_budget_is_empty_and_goes_on(database, serve, tmp_path):
    settings = permission_files(tmp_path, TYPES, ["user:ann viewer document:6"])
    config = configuration(database, LISTS, openfga=settings, scan_budget=2)
    server = serve(config, {"KEYSETD_STRATEGIES": "scan:20"})
    pages = [ids(page["data"]) for page in server.pages("/plain", login("ann"), page_size=2)]
    assert pages == [[], [], [6]]


def test_a_candidate_that_is_granted_twice_is_listed_once(databases, openfga, serve):
    """The visible rows are further apart than the budget, so only candidates can fill a page."""
    visible = range(300, 1801, 300)
    tuples = [f"{u} viewer document:{n}" for n in visible for u in ("user:ann", "team:a#viewer")]
    store = openfga.store(model(*TYPES), [*tuples, "user:ann viewer team:a"])
    with databases.fresh("sqlite") as sparse:
        sparse.execute("CREATE TABLE document (id INT PRIMARY KEY)")
        sparse.insert("document", ({"id": n} for n in range(1, 2001)))
        lists = {"document": {"permission": VIEWER}}
        server = serve(configuration(sparse, lists, openfga=store.settings, scan_budget=200))
        wait_until_ready(server)
        pages = [ids(page["data"]) for page in server.pages("/document", login("ann"), page_size=2)]
    assert pages == [[300, 600], [900, 1200], [1500, 1800]]
