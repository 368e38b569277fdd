"""Schemas on which ORDER BY and a seek could disagree. Each walk must be the database's own."""

from declared.setting import configuration, ids, login, permission_files
from support import keysetd
from support.databases import only_on

VIEWER = {"type": "document", "relation": "viewer"}


def run_all(database, script: str) -> None:
    for statement in script.split(";"):
        database.execute(statement)


def column(database, sql: str) -> list:
    return [row[0] for row in database.query(sql)]


def both_ways(server, name: str, headers=None, field="id", **query) -> list:
    """One field of each row. Walking back must give the same pages."""
    query = {"page_size": 2} | query
    pages = list(server.pages(f"/{name}", headers, **query))
    page = pages[-1]
    for earlier in reversed(pages[:-1]):
        page = server.get(f"/{name}", headers, cursor=page["prev_cursor"], **query).page
        assert page["data"] == earlier["data"]
    return [row[field] for page in pages for row in page["data"]]


def refusal(database, **settings) -> str:
    return keysetd.run("serve", config=configuration(database, {"t": settings}), status=2).stderr


@only_on("postgres", "dm8")
def test_a_field_does_not_hide_the_sorted_column(database, serve):
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, made TIMESTAMP NOT NULL)")
    database.execute(
        "INSERT INTO t SELECT n, TIMESTAMP '2025-01-02 23:00' - n * INTERVAL '1 hour'"
        " FROM generate_series(8, 12) n"
    )
    t = {"fields": ["id::text AS id", "made::date AS day"], "sorts": {"id": "id", "made": "made"}}
    server = serve(configuration(database, {"t": t}))
    assert both_ways(server, "t", sort="id") == ["8", "9", "10", "11", "12"]
    assert both_ways(server, "t", sort="made") == ["12", "11", "10", "9", "8"]


@only_on("postgres")
def test_types_whose_operators_are_off_the_search_path(database, serve, tmp_path):
    run_all(
        database,
        """CREATE SCHEMA `Ext`; CREATE EXTENSION citext SCHEMA `Ext`;
        CREATE EXTENSION ltree SCHEMA `Ext`; CREATE EXTENSION hstore;
        CREATE DOMAIN email AS `Ext`.citext;
        CREATE TABLE t (id `Ext`.citext PRIMARY KEY, n INT NOT NULL, mail email NOT NULL,
                        path `Ext`.ltree, pairs hstore, filler TEXT);
        INSERT INTO t SELECT chr(65 + n % 26 + n % 2 * 32) || n, n % 3,
            chr(97 + n % 5 - n % 2 * 32), ('a.' || nullif(n % 4, 0))::`Ext`.ltree,
            hstore('k', (n % 4)::text) FROM generate_series(1, 120) n;
        CREATE TABLE u AS SELECT * FROM t WHERE n = 1""",
    )
    orders = ["id", "mail", "n, mail", "mail, n", "path", "pairs", "(20 + n)::regtype"]
    sorts = {f"s{n}": order.split(", ") for n, order in enumerate(orders)}
    visible = column(database, "SELECT id::text FROM t ORDER BY t.id")[::6]
    lists = {
        "t": {"sorts": sorts},
        "both": {"from": ["t", "u"]},
        "some": {"from": "t", "fields": ["id", "filler"], "permission": VIEWER},
    }
    grants = [f"user:ann viewer document:{id_}" for id_ in visible]
    openfga = permission_files(tmp_path, ["document"], grants)
    server, ann = serve(configuration(database, lists, openfga=openfga)), login("ann")
    for name, order in zip(sorts, orders, strict=True):
        expected = column(database, f"SELECT id FROM t ORDER BY {order}, id")
        assert both_ways(server, "t", ann, sort=name, page_size=13) == expected, order
    expected = column(database, "SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1")
    assert both_ways(server, "both", ann, page_size=13) == expected
    assert both_ways(server, "some", ann, page_size=3) == visible


@only_on("postgres")
def test_terms_that_cannot_be_sought_are_refused(database):
    run_all(
        database,
        """CREATE TYPE pair AS (a INT, b INT); CREATE TABLE t (id INT PRIMARY KEY, p pair, b BOX,
        c TEXT COLLATE `C`, x TEXT COLLATE `POSIX`)""",
    )
    for term, cause in [
        ("p", "list its fields"),
        ("ROW(id, id)", "list its fields"),
        ("b", "ordering operator"),
        ("c || x", "choose one with COLLATE"),
        ("rank() OVER (ORDER BY id)", "cannot stand in WHERE"),
        ("id + random()", "differ on every page"),
        ("current_timestamp - to_timestamp(id)", "differ on every page"),
        ("1", "write its expression"),
    ]:
        assert cause in refusal(database, sorts={"s": [term]}), term


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_tables_that_sort_differently_are_refused(database):
    if database.is_mysql:
        pairs = [
            ("VARCHAR(9) COLLATE utf8mb4_bin", "VARCHAR(9) COLLATE utf8mb4_general_ci"),
            ("ENUM('a', 'b')", "ENUM('b', 'a')"),
        ]
    elif database.is_postgres:
        pairs = [("TEXT", "TEXT COLLATE `en-x-icu`"), ("TEXT", "INET")]
    else:
        pairs = [("TEXT", "TEXT COLLATE NOCASE"), ("TEXT", "INTEGER")]
    for side, table in enumerate("tu"):
        database.execute(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, a {pairs[0][side]}, b {pairs[1][side]})"
        )
    for term in "ab":
        assert "make them alike" in refusal(database, **{"from": ["t", "u"]}, sorts={"s": [term]})


@only_on("postgres", "newest-postgres")
def test_not_null_that_does_not_bind_every_row(database, serve):
    is_new = database.connection.info.server_version >= 180000
    nulls = "SELECT n, nullif(n % 3, 0) FROM generate_series(1, 9) n"
    printed = "printf '1,1\\n2,\\n3,\\n4,2\\n5,\\n6,1\\n'".replace("'", "''")
    foreign = f"SERVER files OPTIONS (program '{printed}', format 'csv')"
    # Postgres 18 lets a child drop nothing, but lets a parent keep its constraint to itself.
    own = " NO INHERIT" * is_new
    drop = "ALTER TABLE child ALTER v DROP NOT NULL;" * (not own)
    names = ["parent", "remote", "parted"]
    script = f"""CREATE TABLE parent (id INT PRIMARY KEY, v INT NOT NULL{own});
            CREATE TABLE child () INHERITS (parent);
            {drop} INSERT INTO child {nulls};
            CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
            CREATE FOREIGN TABLE remote (id INT NOT NULL, v INT NOT NULL) {foreign};
            CREATE TABLE parted (id INT NOT NULL, v INT NOT NULL) PARTITION BY RANGE (id);
            CREATE TABLE middle PARTITION OF parted DEFAULT PARTITION BY RANGE (id);
            CREATE FOREIGN TABLE far PARTITION OF middle DEFAULT {foreign}"""
    if is_new:
        names.append("late")
        script += f"""; CREATE TABLE late (id INT PRIMARY KEY, v INT); INSERT INTO late {nulls};
            ALTER TABLE late ADD CONSTRAINT v_is_set NOT NULL v NOT VALID"""
    run_all(database, script)
    server = serve(configuration(database, {name: {"sorts": {"v": ["v"]}} for name in names}))
    for name in names:
        expected = column(database, f"SELECT id FROM {name} ORDER BY v, id")
        assert len(expected) >= 6 and both_ways(server, name) == expected, name


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_nulls_that_a_view_or_a_subquery_makes(database, serve):
    run_all(
        database,
        """CREATE TABLE a (id INT PRIMARY KEY, v INT NOT NULL); INSERT INTO a VALUES (2, 7), (4, 6);
        CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (1), (2), (3), (4), (5);
        CREATE VIEW joined AS SELECT b.id, v FROM b LEFT JOIN a ON a.id = b.id""",
    )
    sources = {
        "viewed": "joined j",
        "beside": "joined j JOIN a ON a.id = 2",
        "nested": "(SELECT id, (SELECT v FROM a WHERE a.id = b.id) AS v FROM b) j",
    }
    common = {"key": "j.id", "fields": ["j.id"], "sorts": {"v": ["j.v"]}}
    server = serve(configuration(database, {k: {"from": v} | common for k, v in sources.items()}))
    expected = column(database, "SELECT id FROM joined ORDER BY v, id")
    for name in sources:
        assert both_ways(server, name) == expected, name


@only_on("mariadb", "mysql")
def test_a_zero_date_is_not_null(database, serve):
    run_all(
        database,
        """SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, d DATE NOT NULL, KEY (d));
        INSERT INTO t VALUES (1, '2020-01-01'), (2, 0), (3, 0), (4, '2019-01-01');
        CREATE TABLE u (id INT PRIMARY KEY, d DATE); INSERT INTO u VALUES (5, NULL), (6, 0);
        CREATE TABLE b (n INT PRIMARY KEY); INSERT INTO b VALUES (1), (2), (3), (4), (7), (8)""",
    )
    sorts = {"up": ["d"], "last": ["d nulls last"], "second": ["id > 0", "d nulls last"]}
    lists = {
        "both": {"from": ["t", "u"], "sorts": sorts},
        "joined": {"from": "b LEFT JOIN t ON id = n", "key": "n", "fields": ["n AS id"]},
    }
    lists["joined"]["sorts"] = sorts | {"second": ["n > 0", "d nulls last"]}
    server = serve(configuration(database, lists))
    for name, nulls, dates in [("both", [5], [2, 3, 6, 4, 1]), ("joined", [7, 8], [2, 3, 4, 1])]:
        assert both_ways(server, name, sort="up", page_size=1) == nulls + dates
        for sort in ("last", "second"):
            assert both_ways(server, name, sort=sort, page_size=1) == dates + nulls, (name, sort)


@only_on("mariadb", "mysql")
def test_values_that_mysql_compares_otherwise_than_it_sorts(database, serve):
    long = "0.12345678901234567890123456789"
    cases = {
        "literal": ("INT", [1, 2, 3], "ELT(v, 'b', 'C', '_')"),
        "rounded": ("DOUBLE(7, 2)", [0.2, 0.1], "v / 7"),
        "product": ("DECIMAL(40, 30)", [f"{long}1", "0.1"], "v * v"),
        "slashes": (r"ENUM('z', 'a\nb', 'c\\d')", ["c\\d", "a\nb", "z"], "v"),
        "emoji": ("ENUM('z', '😀', 'm')", ["m", "😀", "z"], "v"),
        "nested": ("ENUM('z', 'a', 'm')", ["m", "a", "z"], "(SELECT v)"),
    }
    database.execute("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci")
    for name, (type_, values, term) in cases.items():
        database.execute(f"CREATE TABLE {name}_rows (id INT PRIMARY KEY, v {type_})")
        database.insert(f"{name}_rows", ({"id": n, "v": v} for n, v in enumerate(values * 2)))
        database.execute(f"CREATE VIEW {name} AS SELECT id, {term} AS s FROM {name}_rows")
    lists = {name: {"from": [name, f"{name} again"], "sorts": {"s": ["s"]}} for name in cases}
    server = serve(configuration(database, lists))
    for name in cases:
        expected = column(database, f"SELECT id FROM {name} ORDER BY s, id")
        assert both_ways(server, name, page_size=1) == [n for n in expected for _ in "ab"], name


def test_a_key_that_is_null(database, serve, tmp_path):
    database.execute("CREATE TABLE t (a INT NOT NULL, b INT, id INT NOT NULL, filler TEXT)")
    rows = [{"a": n // 3, "b": n % 3 or None, "id": n} for n in range(60)]
    common = {"from": "t", "key": ["a", "b"], "fields": ["id", "filler"]}
    lists = {
        "t": common | {"sorts": {"up": ["a"], "down": ["a desc"]}},
        "some": common | {"permission": {"object": "document:{id}", "relation": "viewer"}},
    }
    grants = [f"user:ann viewer document:{n}" for n in range(0, 60, 9)]
    openfga = permission_files(tmp_path, ["document"], grants)
    server, ann = serve(configuration(database, lists, openfga=openfga)), login("ann")
    # A server does not start on such rows, but they can arrive while it runs.
    database.insert("t", rows)
    for sort, way in [("up", "ASC"), ("down", "DESC")]:
        nulls = " NULLS FIRST" * (database.kind == "dm8")
        expected = column(database, f"SELECT id FROM t ORDER BY a {way}, b {way}{nulls}")
        assert both_ways(server, "t", ann, sort=sort, page_size=7) == expected
    assert ids(server.walk("/some", ann, page_size=2)) == list(range(0, 60, 9))
