"""Each caller gets the rows that Postgres's policies show to the role, directly or pooled."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import jwt
import psycopg

from declared.setting import ids, login
from row_security.project import notes_of, secured, user
from support.databases import only_on
from support.keysetd import EXPIRY, JWT_SECRET, bearer
from support.pgbouncer import pooled
from support.programs import wait_for

pytestmark = only_on("postgres")

WHO = [
    "id",
    "current_user::text AS role",
    "COALESCE(current_setting('request.jwt.claims', true), '') AS claims",
    "COALESCE(current_setting('app.user_id', true), '') AS user_id",
]
NOBODY = {"id": 1, "role": "authenticator", "claims": "", "user_id": ""}
BY_SETTING = secured(settings={"app.user_id": "{sub}"})


def test_policies_as_people_write_them(project, serve):
    project.database.execute("""
        CREATE TABLE member (team INT, person INT);
        INSERT INTO member VALUES (1, 7), (2, 7), (3, 8);
        CREATE TABLE by_email AS SELECT id, 'u' || id % 2 || '@example.com' AS email FROM note;
        CREATE TABLE by_member AS SELECT id, team FROM note;
        CREATE TABLE by_teams AS SELECT id, team FROM note;
        ALTER TABLE by_email ENABLE ROW LEVEL SECURITY;
        ALTER TABLE by_member ENABLE ROW LEVEL SECURITY;
        ALTER TABLE by_teams ENABLE ROW LEVEL SECURITY;
        CREATE POLICY p ON by_email
            USING (email = current_setting('request.jwt.claims', true)::json ->> 'email');
        CREATE POLICY p ON by_member USING (
            team IN (SELECT team FROM member WHERE person = current_setting('app.user_id')::int));
        CREATE POLICY p ON by_teams USING (current_setting('app.teams')::jsonb @> to_jsonb(team));
        CREATE POLICY q ON by_teams AS RESTRICTIVE
            USING (id > (auth.jwt() -> 'app_metadata' ->> 'least')::int);
        CREATE VIEW invoked WITH (security_invoker) AS SELECT * FROM note;
        CREATE VIEW owned AS SELECT * FROM note;
        ALTER VIEW owned OWNER TO view_owner;
    """)
    by_teams = secured(settings={"app.teams": "{claims.teams}"})
    lists = {
        "own": {"sorts": {"title": ["title desc"]}, "filters": {"team": "team IN (:team)"}},
        "audit": {"sorts": {"title": ["title desc"]}, "permission": secured("auditor")},
        "invoked": {"from": "invoked"},
        "owned": {"from": "owned"},
        "email": {"from": "by_email"},
        "member": {"from": "by_member", "permission": BY_SETTING},
        "teams": {"from": "by_teams", "permission": by_teams, "types": {"claims.teams": "json"}},
    }
    server = serve(project.configuration(lists, pool_size=1))

    def seen(name: str, sub: str, query: dict | None = None, **claims) -> list[int]:
        return sorted(
            ids(server.walk(f"/{name}", login(sub, **claims), page_size=3, **query or {}))
        )

    def in_teams(*teams: int) -> list[int]:
        return [n for n in range(1, 61) if n % 5 in teams]

    for number in (0, 1, 2, 3, 0):
        for name in ("own", "invoked", "owned"):
            assert seen(name, user(number)) == notes_of(number), name
        assert seen("audit", user(number)) == in_teams(0)
    assert seen("own", user(1), {"team": [1, 2, 3]}) == sorted(
        {*notes_of(1)} & {*in_teams(1, 2, 3)}
    )
    assert seen("email", "x", email="u1@example.com") == list(range(1, 61, 2))
    assert seen("email", "x", email="' OR true --\\") == seen("email", "x") == []
    assert (seen("member", "7"), seen("member", "8")) == (in_teams(1, 2), in_teams(3))
    assert seen("teams", "x", teams=[1, 4], app_metadata={"least": 50}) == [51, 54, 56, 59]
    assert seen("teams", "x", teams=[], app_metadata={"least": 0}) == []

    project.database.execute("DELETE FROM member WHERE team = 1")
    assert seen("member", "7") == in_teams(2)


def test_a_row_must_also_pass_another_kind_of_permission(direct, serve):
    teams = {"column": "team", "allowed": "SELECT 2 WHERE :claims.level > 1"}
    server = serve(direct.configuration({"notes": {"permission": secured() | teams}}))
    expected = [n for n in notes_of(1) if n % 5 == 2]
    assert ids(server.walk("/notes", login(user(1), level=2), page_size=3)) == expected
    assert server.walk("/notes", login(user(1), level=0)) == []


def test_details_run_as_the_role(project, serve):
    project.database.execute("""
        CREATE TABLE remark AS SELECT note.id AS note, other.id, other.owner
            FROM note, note other WHERE other.id <= 6;
        ALTER TABLE remark ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON remark USING (owner = auth.uid());
    """)
    remarks = {"from": "remark", "match": "note", "value": "id"}
    server = serve(project.configuration({"notes": {"details": {"remarks": remarks}}}))
    for number in (1, 2):
        rows = server.walk("/notes", login(user(number)), page_size=7)
        assert rows == [{"id": n, "remarks": notes_of(number)[:2]} for n in notes_of(number)]


def test_claims_and_cursors_belong_to_one_caller(direct, serve):
    settings = {"app.user_id": "{org}/{claims.team}"}
    lists = {
        "notes": {"fields": WHO},
        "teams": {"path": "/orgs/{org}", "fields": WHO, "permission": secured(settings=settings)},
    }
    server = serve(direct.configuration(lists))
    claims = {"exp": EXPIRY, "share": 0.1, "name": "Zoë 'O\\\"", "nested": {"list": [1, None]}}
    page = server.get("/notes", login(user(1), **claims), page_size=1).page
    assert page["data"][0]["role"] == "authenticated" and "0.1000" not in page["data"][0]["claims"]
    assert json.loads(page["data"][0]["claims"]) == {"sub": user(1), **claims}

    renewed = login(user(1), iat=1)
    assert server.get("/notes", renewed, cursor=page["next_cursor"]).status == 200
    assert server.get("/notes", login(user(2)), cursor=page["next_cursor"]).status == 400
    page = server.get("/orgs/acme", login(user(1), team=7), page_size=1).page
    assert page["data"][0]["user_id"] == "acme/7"
    assert (
        server.get("/orgs/acme", login(user(1), team=8), cursor=page["next_cursor"]).status == 400
    )

    public_key = bearer(jwt.encode({"role": "anon", "exp": EXPIRY}, JWT_SECRET, algorithm="HS256"))
    assert server.get("/notes").status == 401
    assert server.get("/notes", public_key).status in (401, 403)
    assert server.get("/notes", login("no uuid")).status == 403
    assert server.get("/orgs/acme", login(user(1))).status == 403


def test_a_token_without_sub_gets_only_the_role_that_it_names(direct, serve):
    lists = {"own": {}, "audit": {"permission": secured("auditor")}}
    lists["named"] = {"permission": secured("auditor", {"app.user_id": "{sub}"})}
    server = serve(direct.configuration(lists))

    def token(**claims) -> dict:
        return bearer(jwt.encode({"exp": EXPIRY} | claims, JWT_SECRET, algorithm="HS256"))

    auditor = token(role="auditor", email="a")
    assert ids(server.walk("/audit", auditor, page_size=5)) == list(range(5, 61, 5))
    assert server.get("/own", auditor).status == server.get("/named", auditor).status == 403
    assert server.get("/audit", token()).status == 403
    cursor = server.get("/audit", auditor, page_size=1).page["next_cursor"]
    renewed, other = token(role="auditor", email="a", iat=1), token(role="auditor", email="b")
    assert server.get("/audit", renewed, cursor=cursor).status == 200
    assert server.get("/audit", other, cursor=cursor).status == 400


def test_nothing_reaches_the_next_request(project, serve):
    """keysetd and the pooler have one connection each, so every statement follows the last."""
    database = project.database
    database.execute("CREATE TABLE one AS SELECT 1 AS id; GRANT SELECT ON one TO authenticator")
    filters = {"divisor": "id / :divisor >= 0", "nap": "pg_sleep(:nap)::text = ''"}
    lists = {
        "notes": {"permission": BY_SETTING, "filters": filters},
        "who": {"from": "one", "fields": WHO, "permission": "public"},
    }
    server = serve(project.configuration(lists, pool_size=1, timeout="1s"))
    naps = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"

    def nap_until(stop) -> int:
        with ThreadPoolExecutor() as threads:
            answer = threads.submit(server.get, "/notes", login(user(1)), nap=60)
            wait_for(lambda: database.query(f"SELECT {stop}(pid) {naps}"), "the statement")
            return answer.result().status

    def leave() -> None:
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            token = login(user(1))["Authorization"]
            client.sendall(
                f"GET /notes?nap=60 HTTP/1.1\r\nHost: x\r\nAuthorization: {token}\r\n\r\n".encode()
            )
            wait_for(lambda: database.query(f"SELECT pid {naps}"), "the statement")

    mishaps = [
        (lambda: server.get("/notes", login(user(1))).status, 200),
        (lambda: server.get("/notes", login(user(1)), divisor=0).status, 500),
        (lambda: server.get("/notes", login("no uuid")).status, 403),
        (lambda: server.get("/notes", login(user(1)), nap=60).status, 503),
        (lambda: nap_until("pg_cancel_backend"), 503),
        (leave, None),
    ]
    for mishap, status in mishaps:
        assert mishap() == status
        wait_for(lambda: not database.query(f"SELECT pid {naps}"), "the statement to end")
        assert server.walk("/who", login("x")) == [NOBODY]
        with psycopg.connect(project.url, autocommit=True) as neighbour:
            row = neighbour.execute(f"SELECT {', '.join(WHO)} FROM one").fetchone()
            assert row == tuple(NOBODY.values())
        assert ids(server.walk("/notes", login(user(2)))) == notes_of(2)


def test_callers_at_once_share_connections(direct, serve):
    lists = {"own": {}, "audit": {"permission": secured("auditor")}}

    def walk(number: int) -> None:
        for _ in range(3):
            assert ids(server.walk("/own", login(user(number)), page_size=2)) == notes_of(number)
            assert ids(server.walk("/audit", login(user(number)))) == list(range(5, 61, 5))

    with pooled(direct.database, 2, user="authenticator") as url, ThreadPoolExecutor(4) as threads:
        server = serve(direct.configuration(lists, pool_size=3) | {"database": url})
        list(threads.map(walk, range(4)))


def test_a_page_is_one_statement_for_each_role(direct, serve):
    lists = {"own": {}, "audit": {"permission": secured("auditor")}}
    server = serve(direct.configuration(lists, pool_size=1))
    for number in range(10):
        for name in lists:
            assert server.get(f"/{name}", login(user(number % 3))).status == 200
    wait_for(lambda: sum("statements" in line for line in server.log) == 20, "the log")
    assert [line["statements"] for line in server.log if "statements" in line][2:] == [1] * 18


def test_no_row_shows_once_the_policies_stop_applying(project, serve):
    database = project.database
    database.execute("""
        CREATE VIEW invoked WITH (security_invoker) AS SELECT * FROM note;
        CREATE VIEW owned AS SELECT * FROM note;
        ALTER VIEW owned OWNER TO view_owner;
        CREATE TABLE copy AS TABLE note;
    """)
    names = ["note", "invoked", "owned"]
    server = serve(project.configuration({name: {"from": name} for name in names}, pool_size=1))
    renames = [("note", "spare"), ("copy", "note"), ("spare", "copy")]
    swap = ";".join(f"ALTER TABLE {old} RENAME TO {new}" for old, new in renames)
    view = "CREATE OR REPLACE VIEW invoked WITH (security_invoker) AS SELECT * FROM "
    changes = [
        (
            "ALTER TABLE note DISABLE ROW LEVEL SECURITY",
            "ALTER TABLE note ENABLE ROW LEVEL SECURITY",
            names,
        ),
        ("ALTER ROLE authenticated BYPASSRLS", "ALTER ROLE authenticated NOBYPASSRLS", names),
        ("ALTER ROLE view_owner BYPASSRLS", "ALTER ROLE view_owner NOBYPASSRLS", ["owned"]),
        ("ALTER VIEW invoked RESET (security_invoker)", view + "note", ["invoked"]),
        (view + "copy", view + "note", ["invoked"]),
        (swap, swap, ["note"]),
        ("REVOKE authenticated FROM authenticator", "GRANT authenticated TO authenticator", names),
        (
            "ALTER ROLE authenticated RENAME TO gone",
            "ALTER ROLE gone RENAME TO authenticated",
            names,
        ),
    ]
    for change, undo, exposed in changes:
        for name in names:
            assert ids(server.walk(f"/{name}", login(user(1)))) == notes_of(1)
        database.execute(change)
        try:
            for name in exposed:
                answer = server.get(f"/{name}", login(user(1)))
                assert answer.status == 503 or ids(answer.page["data"]) == notes_of(1), change
                assert answer.status == 503 or name == "owned", change
        finally:
            database.execute(undo)

    database.execute("ALTER POLICY own ON note USING (id = 9)")
    assert ids(server.walk("/note", login(user(1)))) == [9]
