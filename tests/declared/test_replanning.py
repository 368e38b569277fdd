"""A list is planned on a database that is short of statements, or that has just changed."""

from declared.setting import configuration, ids
from support.databases import only_on


@only_on("mariadb", "mysql")
def test_a_list_starts_while_other_clients_hold_every_prepared_statement(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    database.execute("INSERT INTO t VALUES (1), (2)")
    [(usual,)] = database.query("SELECT @@global.max_prepared_stmt_count")
    database.execute("SET GLOBAL max_prepared_stmt_count = 2")
    try:
        for name in "ab":
            database.execute(f"PREPARE {name} FROM 'SELECT 1'")
        assert ids(serve(configuration(database, {"t": {}})).walk("/t", page_size=1)) == [1, 2]
    finally:
        database.execute("SET GLOBAL max_prepared_stmt_count = ?", [usual])


@only_on("postgres", "mariadb")
def test_a_cursor_at_a_new_label_works(database, serve):
    if database.is_postgres:
        database.execute("CREATE TYPE stage AS ENUM ('b', 'c')")
    stage = "stage" if database.is_postgres else "ENUM('b', 'c')"
    database.execute(f"CREATE TABLE t (id INT PRIMARY KEY, stage {stage} NOT NULL)")
    database.execute("INSERT INTO t VALUES (2, 'b'), (3, 'c')")
    server = serve(configuration(database, {"t": {"sorts": {"stage": ["stage"]}}}, pool_size=1))
    assert ids(server.walk("/t", page_size=1)) == [2, 3]
    database.execute(
        "ALTER TYPE stage ADD VALUE 'a' BEFORE 'b'"
        if database.is_postgres
        else "ALTER TABLE t MODIFY stage ENUM('a', 'b', 'c') NOT NULL"
    )
    database.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(server.walk("/t", page_size=1)) == [1, 2, 3]


@only_on("postgres")
def test_an_earlier_attempt_to_plan_leaves_no_stale_statement(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT, later INT)")
    database.execute("INSERT INTO t VALUES (1, 2, 3)")
    settings = {"fields": ["id", "n"], "sorts": {"later": ["later"]}}
    server = serve(configuration(database, {"t": settings}, pool_size=1))
    database.execute("ALTER TABLE t RENAME later TO gone")
    assert server.get("/t").status == 500
    database.execute("ALTER TABLE t RENAME gone TO later")
    database.execute("ALTER TABLE t ALTER n TYPE text")
    assert server.walk("/t") == [{"id": 1, "n": "2"}]
