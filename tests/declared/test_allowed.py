"""`permission: {column, allowed}` lists the rows that the database's own IN would."""

import pytest

from declared.setting import JWT, configuration, ids, login
from support.databases import only_on
from support.keysetd import run
from support.programs import wait_for

MEMBERSHIPS = "SELECT channel FROM member WHERE who = :sub"
STRATEGIES = ["scan:3", "filter:3", "lookup:3", "merge:3"]


def with_login(database, lists: dict) -> dict:
    return configuration(database, lists, auth=JWT)


def create(database, own: str = "INT", other: str = "INT") -> None:
    database.execute(f"CREATE TABLE post (id INT PRIMARY KEY, channel {own}, author VARCHAR(9))")
    database.execute("CREATE INDEX by_channel ON post (channel, id)")
    database.execute(f"CREATE TABLE member (who VARCHAR(9), channel {other})")


def test_a_change_of_membership_shows_in_the_next_request(database, serve):
    create(database)
    database.insert(
        "post", ({"id": n, "channel": n % 4 or None, "author": "cy"} for n in range(1, 9))
    )
    database.execute("INSERT INTO member VALUES ('ann', 1), ('ann', NULL), ('Ann', 2), ('bob', 3)")
    by_channel = {"column": "channel", "allowed": MEMBERSHIPS + " -- mine\n"}
    by_author = {"column": "author", "allowed": "SELECT who FROM member WHERE channel = :claims.c"}
    lists = {
        "post": {"permission": by_channel},
        "either": {"from": "post", "permission": [by_channel, by_author]},
    }
    server = serve(with_login(database, lists))

    def seen(path: str, user: str, **claims) -> list[int]:
        return ids(server.walk(path, login(user, **claims), page_size=1))

    assert (seen("/post", "ann"), seen("/post", "Ann"), seen("/post", "cy")) == ([1, 5], [2, 6], [])
    cursor = server.get("/post", login("ann"), page_size=1).page["next_cursor"]
    assert server.get("/post", login("bob"), cursor=cursor).status == 400
    database.execute("UPDATE member SET channel = 3 WHERE channel = 1")
    assert ids(server.get("/post", login("ann"), cursor=cursor).page["data"]) == [3, 7]

    database.execute("UPDATE post SET author = 'bob' WHERE id IN (3, 4)")
    assert seen("/either", "bob", c=3) == [3, 4, 7]
    assert server.get("/either", login("bob")).status == 403
    assert server.get("/post").status == 401


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_claim_that_is_selected_is_compared_exactly(database, serve):
    create(database)
    authors = enumerate(["jose", "JOSE", "José", "jose ", "7", "007"])
    database.insert("post", ({"id": n, "channel": n, "author": who} for n, who in authors))
    permissions = {
        "text": {"column": "author", "allowed": "SELECT :sub"},
        "number": {"column": "channel", "allowed": "SELECT :sub"},
        "union": {"column": "channel", "allowed": "SELECT :sub AS me UNION SELECT 5"},
    }
    lists = {name: {"from": "post", "permission": own} for name, own in permissions.items()}
    server = serve(with_login(database, lists), {"KEYSETD_STRATEGIES": "lookup:1,scan:2"})

    def seen(name: str, user: str) -> list[int]:
        response = server.get(f"/{name}", login(user))
        return [] if response.status == 403 else ids(response.page["data"])

    assert (seen("text", "jose"), seen("text", "007")) == ([0], [5])
    assert (seen("number", "3"), seen("union", "3")) == ([3], [3, 5])
    for user in ("003", "3x", "ann"):
        assert seen("number", user) == [] and set(seen("union", user)) <= {5}

    def strategies() -> list[str]:
        return [line.get("strategy", "") for line in server.log if line.get("list") == "number"]

    assert "lookup" in wait_for(strategies, "a line in the log")[0]


@only_on("sqlite", "mariadb")
def test_a_claim_that_starts_a_cte_needs_a_type(database, serve):
    create(database)
    database.execute("INSERT INTO post (id, channel) VALUES (1, 0), (2, 7)")
    allowed = "WITH mine (n) AS (SELECT :sub) SELECT n FROM mine"
    post = {"permission": {"column": "channel", "allowed": allowed}}
    refusal = run("serve", config=with_login(database, {"post": post}), status=2)
    assert "does not show which type :sub has" in refusal.stderr

    server = serve(with_login(database, {"post": post | {"types": {"sub": "integer"}}}))
    assert ids(server.walk("/post", login("7"))) == [2]
    assert [server.get("/post", login(user)).status for user in ("007", "ann")] == [403, 403]


@only_on("sqlite", "mariadb")
@pytest.mark.parametrize(
    "allowed", ["VALUES (:sub)", "SELECT COALESCE(:sub, NULL)", "SELECT (:sub)"]
)
def test_a_claim_that_is_selected_indirectly_needs_a_type(database, allowed):
    create(database)
    database.execute("INSERT INTO post (id, channel) VALUES (1, 0), (2, 7)")
    post = {"permission": {"column": "channel", "allowed": allowed}}
    refusal = run("check", config=with_login(database, {"post": post}), status=2)
    assert "does not show which type :sub has" in refusal.stderr


@only_on("mariadb")
def test_check_prints_no_index_that_a_merge_would_not_use(database):
    create(database)
    post = {
        "permission": {"column": "channel + 1", "allowed": MEMBERSHIPS},
        "filters": {"by": "lower(author) IN (:by)"},
    }
    script = run("check", config=with_login(database, {"post": post})).stdout
    assert "CREATE INDEX" not in script


PAIRS = {
    "sqlite": [
        ("TEXT COLLATE NOCASE", "TEXT"),
        ("TEXT", "TEXT COLLATE NOCASE"),
        ("TEXT", "INT"),
        ("INT", "TEXT"),
    ],
    "postgres": [
        ("varchar(9)", "text"),
        ("char(3)", "text"),
        ("citext", "citext"),
        ("citext", "text"),
    ],
    "mysql": [
        ("CHAR(3)", "VARCHAR(9)"),
        ("CHAR(3)", "CHAR(3) COLLATE utf8mb4_bin"),
        ("VARBINARY(3)", "VARBINARY(3)"),
        ("CHAR(3) CHARSET latin1", "CHAR(3)"),
    ],
}


@only_on("sqlite", "postgres", "mysql")
def test_values_are_compared_as_the_database_s_in_does(database, serve):
    if database.is_postgres:
        database.execute("CREATE EXTENSION citext")
    lists, expected = {}, {}
    for number, (own, other) in enumerate(PAIRS[database.kind]):
        post, member = f"post{number}", f"member{number}"
        database.execute(f"CREATE TABLE {post} (id INT PRIMARY KEY, channel {own})")
        database.execute(f"CREATE INDEX by_channel{number} ON {post} (channel, id)")
        database.execute(f"CREATE TABLE {member} (channel {other})")
        values = enumerate(["a", "A", "a ", "b", "7", "007", "B"])
        database.execute(
            f"INSERT INTO {post} VALUES " + ", ".join(f"({n}, '{v}')" for n, v in values)
        )
        database.execute(f"INSERT INTO {member} VALUES ('a'), ('7'), ('b'), ('B')")
        allowed = f"SELECT channel FROM {member}"
        lists[post] = {"permission": {"column": "channel", "allowed": allowed}}
        rows = database.query(f"SELECT id FROM {post} WHERE channel IN ({allowed}) ORDER BY id")
        expected[post] = [n for (n,) in rows]
    for forced in STRATEGIES:
        server = serve(with_login(database, lists), {"KEYSETD_STRATEGIES": forced})
        seen = {name: ids(server.walk(f"/{name}", login("ann"), page_size=2)) for name in lists}
        assert seen == expected, forced


@only_on("postgres")
@pytest.mark.parametrize(
    ("permission", "message"),
    [
        ({"column": "channel"}, "column and allowed need each other"),
        ([{"allowed": MEMBERSHIPS}], "column and allowed need each other"),
        ([], "write `permission: public`"),
        ({"column": "channel", "allowed": MEMBERSHIPS, "type": "post"}, "one kind or the other"),
        ({"column": "channel", "allowed": "SELECT * FROM member"}, "must select one column"),
        ({"column": "channel", "allowed": "SELECT id FROM member"}, '"id" does not exist'),
        ({"column": "chanel", "allowed": MEMBERSHIPS}, '"chanel" does not exist'),
        ({"column": "author", "allowed": MEMBERSHIPS}, "operator does not exist"),
        ({"column": "channel", "allowed": "SELECT :q"}, ":q is not a path parameter"),
    ],
)
def test_a_mistake_is_refused_at_start_up(database, permission, message):
    create(database)
    result = run(
        "serve", config=with_login(database, {"post": {"permission": permission}}), status=2
    )
    assert message in result.stderr
