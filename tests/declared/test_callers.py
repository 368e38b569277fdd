"""A caller's name and claims are compared exactly, whatever the column's collation."""

from declared.setting import JWT, configuration, ids, login
from support.databases import only_on

OWNERS = ["José", "jose", "JOSE", "jose ", "00uAbC", "00uabc", "7", "007"]


def owners(database):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(20), made INT NOT NULL)")
    database.execute("CREATE INDEX by_owner ON t (owner, made, id)")
    database.insert("t", ({"id": n, "owner": owner, "made": n} for n, owner in enumerate(OWNERS)))


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_each_caller_gets_only_their_own_rows(database, serve):
    owners(database)
    prefixed = "CONCAT('u:', {})" if database.is_mysql else "('u:' || {})"
    own = [
        "owner = :sub",
        ":sub = owner",
        "owner IN (:claims.names)",
        "owner IN (:sub, 'nobody')",
        ":sub IN (owner, 'nobody')",
        "NOT owner <> :sub",
        "NOT (owner NOT IN (:claims.names))",
        "COALESCE(owner, '') = COALESCE(:sub, '')",
        f"{prefixed.format('owner')} = {prefixed.format(':sub')}",
        "CASE owner WHEN :sub THEN 1 ELSE 0 END = 1",
        "NULLIF(owner, :sub) IS NULL",
        "(owner, 1) = (:sub, 1)",
        "EXISTS (SELECT 1 FROM t o WHERE o.id = t.id AND o.owner = :sub)",
        ":sub IN (SELECT o.owner FROM t o WHERE o.id = t.id)",
    ]
    if database.is_mysql:
        own += ["FIND_IN_SET(:sub, owner)", "owner LIKE :sub", "owner <=> :sub"]
        own += ["BINARY owner = :sub", "owner = BINARY :sub", "FIELD(:sub, owner) > 0"]
        # These collations belong to other comparisons.
        other = "'a' COLLATE utf8mb4_bin"
        own += [
            f":sub IN (SELECT o.owner FROM t o WHERE o.id = t.id AND {other} = 'a')",
            f":sub = (SELECT o.owner FROM t o WHERE o.id = t.id ORDER BY {other} LIMIT 1)",
            f"IF(LOWER({other}) = 'a', owner, '') = :sub",
            "owner /* needs no COLLATE */ = :sub",
        ]
    lists = {f"own{n}": {"from": "t", "where": sql} for n, sql in enumerate(own)}
    lists["joined"] = {"from": "t JOIN t o ON o.id = t.id AND o.owner = :sub", "key": "t.id"}
    lists["joined"]["fields"] = ["t.id"]
    lists["shown"] = {
        "from": "t",
        "fields": ["id", {"mine": "CASE WHEN owner = :sub THEN 1 ELSE 0 END"}],
        "details": {"own": {"from": "t", "match": "id", "where": "owner = :sub", "value": "id"}},
    }
    server = serve(configuration(database, lists, auth=JWT))
    for id, owner in enumerate(OWNERS):
        caller = login(owner, names=[owner, "a", "b"])
        for name in list(lists)[:-1]:
            assert ids(server.walk(f"/{name}", caller)) == [id], (owner, lists[name])
        rows = server.walk("/shown", caller)
        assert ids(r for r in rows if r["mine"]) == ids(r for r in rows if r["own"]) == [id]


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_numbers_and_padding_do_not_join_two_callers(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, padded CHAR(9))")
    database.execute("INSERT INTO t VALUES (7, 'ann')")
    lists = {
        "number": {"from": "t", "where": "id = :sub"},
        "computed": {"from": "t", "where": "COALESCE(id, 0) = :sub"},
        "padded": {"from": "t", "where": "padded = :sub"},
        "chosen": {"from": "t", "where": "padded = COALESCE(:sub, padded)"},
        "case": {"from": "t", "where": "CASE padded WHEN :sub THEN 1 ELSE 0 END = 1"},
    }
    server = serve(configuration(database, lists, auth=JWT))
    for name, owner, others in [
        ("number", "7", ["007", "+7", "7 ", "7.0", "7abc"]),
        ("computed", "7", ["007", "+7", "7 ", "7.0", "7abc"]),
        *((name, "ann", ["ann ", "Ann"]) for name in ("padded", "chosen", "case")),
    ]:
        assert ids(server.walk(f"/{name}", login(owner))) == [7]
        for other in others:
            answer = server.get(f"/{name}", login(other))
            assert answer.status == 403 or answer.page["data"] == [], (name, other)


@only_on("mariadb", "mysql")
def test_the_index_is_still_used_and_a_named_collation_counts(database, serve):
    owners(database)
    database.insert("t", ({"id": n, "owner": f"u{n % 3}", "made": n} for n in range(100, 6100)))
    database.analyze("t")
    lists = {
        "t": {"where": "owner = :sub", "sorts": {"new": ["made desc"]}},
        "blind": {"from": "t", "where": "owner = :sub COLLATE utf8mb4_unicode_ci"},
        "nested": {
            "from": "t",
            "where": ":sub IN (SELECT TRIM(o.owner COLLATE utf8mb4_unicode_ci) FROM t o"
            " WHERE o.id = t.id)",
        },
    }
    server = serve(configuration(database, lists, auth=JWT))
    for name in ("blind", "nested"):
        assert ids(server.walk(f"/{name}", login("jose"))) == [0, 1, 2, 3]

    def entries_read() -> int:
        rows = database.query("SHOW GLOBAL STATUS LIKE 'Handler_read%'")
        return sum(int(count) for name, count in rows if name.endswith(("d_next", "d_prev")))

    for caller in ("u1", "jose"):
        server.get("/t", login(caller))
        idle = -entries_read() + entries_read()
        before = entries_read()
        assert server.get("/t", login(caller)).page["data"]
        assert entries_read() - before - idle <= 30


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_a_claim_is_no_pattern(database, serve):
    names = ["a_b", "axb", "%", "a\\b", "a!b"]
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(9), tags VARCHAR(20))")
    database.insert("t", ({"id": n, "owner": s, "tags": f",x,{s},"} for n, s in enumerate(names)))
    among = "CONCAT('%,', :sub, ',%')" if database.is_mysql else "'%,' || :sub || ',%'"
    own = [f"tags LIKE {among}", f"tags LIKE {among} ESCAPE '!'", "NOT owner NOT LIKE :sub"]
    own += ["owner LIKE CAST(:sub AS TEXT)"] * (not database.is_mysql)
    lists = {f"own{n}": {"from": "t", "where": sql} for n, sql in enumerate(own)}
    server = serve(configuration(database, lists, auth=JWT))
    for id, name in enumerate(names):
        assert [ids(server.walk(f"/{path}", login(name))) for path in lists] == [[id]] * len(own), (
            name
        )


@only_on("mariadb", "mysql")
def test_a_cast_does_not_undo_exactness(database, serve):
    database.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, owner VARCHAR(9) COLLATE utf8mb4_general_ci)"
    )
    database.execute("INSERT INTO t VALUES (1, 'José'), (2, 'jose')")
    lists = {"t": {"where": "owner = CAST(:sub AS CHAR)"}}
    assert ids(serve(configuration(database, lists, auth=JWT)).walk("/t", login("jose"))) == [2]
