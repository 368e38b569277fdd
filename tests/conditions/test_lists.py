"""Lists whose permissions have conditions: their `context`, `check`, and `keysetd can`."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from conditions.cel import condition, with_condition
from declared.setting import JWT, configuration, ids, login
from permission.driver import THIS, inherited, model, union
from support.databases import only_on
from support.keysetd import run
from support.openfga import Proxy, tuple_key
from support.programs import wait_for

CONDITIONS = (
    condition("until", "now < end", now="timestamp", end="timestamp")
    | condition("office", "ip.in_cidr(network)", ip="ipaddress", network="string")
    | condition(
        "fits",
        "open && big % 2 == 1 && due > timestamp('2025-01-01T00:00:00Z') && doc.path in paths"
        " && doc.sizes[0] <= doc.sizes[1] && doc.tag == '7'",
        open="bool",
        big="int",
        due="timestamp",
        doc="any",
        paths="list<string>",
    )
    | condition("exotic", "[n].filter(x, x > 1).size() == 1", n="int")
)
MODEL = model(
    folder={"viewer": (THIS, "user?fits")},
    timed={"viewer": (THIS, "user user?until")},
    near={"viewer": (THIS, "user:*?office")},
    odd={"viewer": (THIS, "user user?exotic")},
    doc={"parent": (THIS, "folder"), "viewer": (union(THIS, inherited("viewer")), "user")},
) | {"conditions": CONDITIONS}
ANN = login("ann", org="acme")

ROW_CONTEXT = {
    "open": "{is_open}",
    "big": "{big}",
    "due": "{due}",
    "doc": {"path": "{claims.org}/{id}", "sizes": ["{pages + 1}", 10], "tag": "7"},
}
ROWS = [
    {"id": 1, "is_open": True, "big": 2**53 + 1, "due": "2025-01-01 00:00:01", "pages": 9},
    {"id": 2, "is_open": False, "big": 1, "due": "2026-01-01 00:00:00", "pages": 1},
    {"id": 3, "is_open": True, "big": 2**53 + 2, "due": "2026-01-01 00:00:00", "pages": 1},
    {"id": 4, "is_open": True, "big": 1, "due": "2025-01-01 00:00:00", "pages": 1},
    {"id": 5, "is_open": True, "big": 1, "due": "2026-01-01 00:00:00", "pages": 10},
    {"id": 6, "is_open": True, "big": 1, "due": "2026-01-01 00:00:00", "pages": 1},
    {"id": 7, "is_open": True, "big": 1, "due": "2026-01-01 00:00:00", "pages": 1},
]
PATHS = [f"acme/{n}" for n in range(1, 7)]
IN_FOLDER = [
    with_condition("user:ann viewer folder:1", "fits", paths=PATHS),
    *(f"folder:1 parent doc:{row['id']}" for row in ROWS),
]


@pytest.fixture
def table(database):
    time = "TIMESTAMP" if database.is_postgres else "DATETIME"
    database.execute(
        "CREATE TABLE document (id INTEGER PRIMARY KEY, is_open BOOLEAN NOT NULL,"
        f" big BIGINT NOT NULL, due {time} NOT NULL, pages INTEGER NOT NULL)"
    )
    database.insert("document", ROWS)
    return database


def listing(type: str, context=None, **more) -> dict:
    permission = {"type": type, "relation": "viewer", "context": context or {}} | more
    return {"from": "document", "permission": permission}


def files(folder, tuples) -> dict:
    (folder / "model.json").write_text(json.dumps(MODEL))
    (folder / "tuples.jsonl").write_text("\n".join(json.dumps(tuple_key(t)) for t in tuples))
    return {"model_file": str(folder / "model.json"), "tuples_file": str(folder / "tuples.jsonl")}


def await_index(server):
    wait_for(lambda: "the index holds" in server.output, "the index")


@only_on("sqlite", "postgres", "mariadb")
def test_each_row_has_its_own_context(table, serve, tmp_path):
    lists = {
        "stored": listing("doc", ROW_CONTEXT),
        "given": listing("doc", ROW_CONTEXT, row_relations={"parent": "folder:1"}),
    }
    server = serve(configuration(table, lists, openfga=files(tmp_path, IN_FOLDER)))
    for name in lists:
        assert ids(server.walk(f"/{name}", ANN, page_size=1)) == [1, 6]
        assert ids(server.walk(f"/{name}", login("ann", org="other"))) == []
    assert server.get("/stored", login("ann", org=["acme"])).status == 403


@only_on("sqlite")
def test_batch_check_gets_the_same_contexts(table, serve, openfga):
    settings = openfga.store(MODEL, IN_FOLDER).settings | {"max_tuples": 0}
    server = serve(configuration(table, {"all": listing("doc", ROW_CONTEXT)}, openfga=settings))
    wait_for(lambda: server.get("/readyz").status == 200, "readiness")
    assert ids(server.walk("/all", ANN)) == [1, 6]


@only_on("sqlite")
def test_a_grant_is_gone_once_it_expires(table, serve, openfga):
    store = openfga.store(MODEL, ["user:ann viewer timed:1"])
    lists = {"all": listing("timed", {"now": "{now}"})}
    server = serve(configuration(table, lists, openfga=store.settings))
    await_index(server)
    end = datetime.now(UTC) + timedelta(seconds=1)
    store.write(
        with_condition("user:ann viewer timed:2", "until", end=end.isoformat()),
        with_condition("user:ann viewer timed:3", "until", end="2999-01-01T00:00:00Z"),
    )
    # Each answer is judged by the clock around it, so the machine's speed does not matter.
    is_over = False
    while not is_over:
        is_over = datetime.now(UTC) >= end
        seen = ids(server.walk("/all", ANN))
        if is_over or datetime.now(UTC) < end:
            assert seen == ([1, 3] if is_over else [1, 2, 3])


@only_on("sqlite")
def test_only_rows_that_depend_on_an_unknown_go_to_the_server(table, serve, openfga):
    grants = [with_condition(f"user:ann viewer odd:{n}", "exotic") for n in (1, 4)]
    others = ["user:ann viewer odd:2", with_condition("user:bob viewer odd:3", "exotic")]
    with Proxy(openfga) as proxy:
        settings = openfga.store(MODEL, grants + others).settings | {"url": proxy.url}
        config = configuration(table, {"all": listing("odd", {"n": "{id}"})}, openfga=settings)
        with serve(config) as server:
            await_index(server)
            assert ids(server.walk("/all", ANN)) == [2, 4]
        checks = [c for kind, _, body in proxy.requests if "batch" in kind for c in body["checks"]]
        assert [(check["tuple_key"]["object"], check["context"]) for check in checks] == [
            ("odd:1", {"n": 1}),
            ("odd:4", {"n": 4}),
        ]
        report = run("check", config=config).stdout
    assert "exotic, `[n].filter(x, x > 1).size() == 1`, because it calls filter()" in report


@only_on("sqlite")
def test_the_client_s_address_cannot_be_forged(table, serve, tmp_path):
    networks = ["127.0.0.1/32", "192.0.2.0/24", "2001:db8::/32", "10.0.0.0/8"]
    grants = [
        with_condition(f"user:* viewer near:{n}", "office", network=network)
        for n, network in enumerate(networks, 1)
    ]
    lists = {"all": listing("near", {"ip": "{client.ip}"})}

    def start(*proxies):
        auth = JWT | {"trusted_proxies": proxies}
        return serve(configuration(table, lists, openfga=files(tmp_path, grants), auth=auth))

    def seen(server, hops):
        return ids(server.walk("/all", ANN | {"X-Forwarded-For": hops}))

    behind = start("127.0.0.1", "10.0.0.0/8")
    assert ids(behind.walk("/all", ANN)) == [1]
    for hops in "192.0.2.7", "nonsense, 192.0.2.7:80 , 10.1.1.1", "::ffff:192.0.2.7":
        assert seen(behind, hops) == [2]
    assert seen(behind, "192.0.2.7, [2001:db8::1]:443") == [3]
    assert seen(behind, "10.0.0.1, 10.0.0.2") == [4]
    two_headers = {"X-Forwarded-For": "192.0.2.7", "x-forwarded-for": "2001:db8::1"}
    assert ids(behind.walk("/all", ANN | two_headers)) == [3]
    assert behind.get("/all", ANN | {"X-Forwarded-For": "192.0.2.7, unknown"}).status == 403
    assert seen(start("10.0.0.0/8"), "192.0.2.7") == [1]


@only_on("sqlite")
def test_a_missing_parameter_fails_only_the_pages_that_need_it(table, serve, tmp_path):
    grants = [
        with_condition("user:ann viewer timed:1", "until", end="2999-01-01T00:00:00Z"),
        "user:bob viewer timed:1",
    ]
    config = configuration(table, {"all": listing("timed")}, openfga=files(tmp_path, grants))
    assert "until needs now, which `context` lacks" in run("check", config=config, status=1).stdout
    server = serve(config)
    assert ids(server.walk("/all", login("bob"))) == [1]
    assert server.get("/all", ANN).status == 503
    wait_for(lambda: "the condition until failed: parameter now" in server.output, "the log")


@only_on("sqlite", "postgres", "mariadb")
def test_check_names_a_column_that_may_be_null(table, serve, tmp_path):
    table.execute(
        f"ALTER TABLE document ADD ends {'TIMESTAMP' if table.is_postgres else 'DATETIME'}"
    )
    table.execute("UPDATE document SET ends = due WHERE id = 1")
    ends = {
        "bare": "{ends}",
        "filled": "{COALESCE(ends, '2999-01-01 00:00:00')}",
        "required": "{due}",
    }
    now = "2025-06-01T00:00:00Z"
    lists = {name: listing("timed", {"now": now, "end": end}) for name, end in ends.items()}
    grants = [with_condition(f"user:ann viewer timed:{n}", "until") for n in (1, 2)]
    lists["open"] = listing("doc", ROW_CONTEXT | {"open": "{COALESCE(is_open, FALSE)}"})
    config = configuration(table, lists, openfga=files(tmp_path, grants + IN_FOLDER))
    [note] = [line for line in run("check", config=config).stdout.splitlines() if "NULL in" in line]
    assert "bare" in note and "{COALESCE(ends, ...)}" in note
    server = serve(config)
    assert server.get("/bare", ANN).status == 503
    assert ids(server.walk("/filled", ANN)) == [2]
    assert ids(server.walk("/open", ANN)) == [1, 6]


@only_on("sqlite")
def test_files_refuse_what_only_a_server_could_evaluate(table, serve, tmp_path):
    settings = files(tmp_path, [with_condition("user:ann viewer odd:1", "exotic", n=2)])
    refused = run(
        "serve", config=configuration(table, {"all": listing("odd")}, openfga=settings), status=2
    )
    assert "cannot evaluate the condition exotic" in refused.stderr
    server = serve(configuration(table, {"all": listing("doc")}, openfga=settings))
    assert server.walk("/all", ANN) == []


@only_on("sqlite")
@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{now}", 'in context.at, now has no value; quote a template, as in "{now}"'),
        ("[{now}]", "now has no value"),
        ("&loop [*loop]", "too deeply nested"),
        ('"{no_such_column}"', "no_such_column"),
    ],
)
def test_a_mistake_in_the_context_is_located(table, tmp_path, written, message):
    config = configuration(
        table, {"all": listing("doc", {"at": "HERE"})}, openfga=files(tmp_path, [])
    )
    text = yaml.safe_dump(config)
    (tmp_path / "k.yaml").write_text(text.replace("HERE", written))
    error = run("check", config=tmp_path / "k.yaml", status=2).stderr
    assert f"k.yaml:{len(text.partition('HERE')[0].splitlines())}:" in error
    assert message in error


@pytest.mark.parametrize("source", ["files", "server"])
def test_can_takes_a_context(openfga, tmp_path, source):
    grants = [with_condition("user:* viewer near:1", "office", network="10.0.0.0/8")]
    settings = (
        files(tmp_path, grants) if source == "files" else openfga.store(MODEL, grants).settings
    )

    def can(context, status):
        question = ["--context", context, "user:zoë", "viewer", "near:1"]
        return run("can", *question, config={"openfga": settings}, status=status)

    assert can('{"ip": "10.0.0.1", "note": "é"}', 0).stdout == "allowed\n"
    assert can('{"ip": "11.0.0.1", "network": "0.0.0.0/0"}', 1).stdout == "denied\n"
    assert "office" in can("{}", 2).stderr
    assert "--context: write a JSON object" in can("[]", 2).stderr
