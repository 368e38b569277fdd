"""The rows that a page reads do not depend on which requests came before it."""

import pytest

from declared.setting import configuration, ids
from support.bulk import fill
from support.databases import only_on
from support.meters import row_meter

ROWS = 6000
WARM_UP = 8  # Postgres may change to a generic plan after five runs.


@pytest.fixture
def documents(database):
    """Tenant 0 has half of the rows, and the others have two each. Few rows are not done."""
    database.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, made INT NOT NULL, tenant INT NOT NULL,"
        " author INT NOT NULL, status INT NOT NULL, done INT NOT NULL, pinned INT NOT NULL)"
    )
    fill(
        database,
        "t",
        ROWS,
        id="n",
        made="n + 0",
        tenant=f"CASE WHEN n > {ROWS // 2} THEN 0 ELSE n - n % 2 + 2 END",
        author="CASE WHEN n % 2 = 0 THEN 0 ELSE n + 2 END",
        status="CASE WHEN n < 40 THEN 3 + n % 3 ELSE n % 3 END",
        done="1",
        pinned="n % 2",
    )
    indexes = ["made, id", "tenant, made, id", "tenant", "author", "status", "done, made, id"]
    for number, columns in enumerate(indexes):
        database.execute(f"CREATE INDEX i{number} ON t ({columns})")
    database.analyze("t")
    database.execute("UPDATE t SET done = 0 WHERE id < 4")
    filters = {name: f"{name} = :{name}" for name in ("tenant", "author", "done", "pinned")}
    filters |= {"status": "status IN (:status)", "tenants": "tenant IN (:tenants)"}
    filters["since"] = "made >= :since"
    settings = {"sorts": {"new": ["made desc"]}, "filters": filters}
    return configuration(database, {"t": settings}, pool_size=1)


# Each pair of requests shares one statement, and is best served by two different plans.
PAIRS = [
    ({"status": [0, 1, 2]}, {"status": [3, 4, 5]}),
    ({"tenant": 4, "author": 3}, {"tenant": 0, "author": 0}),
    ({"tenant": 4}, {"tenant": 0}),
    ({"author": 3}, {"author": 0}),
    ({"done": 1}, {"done": 0}),
    ({"tenants": [4, 6, 8]}, {"tenants": [0, 2, 4]}),
]


@only_on("postgres")
def test_postgres_reads_few_rows_after_any_other_request(database, serve, documents, tmp_path):
    measure = row_meter(database, ["t"], {}, tmp_path)
    server = serve(documents)

    def rows_read(*queries) -> int:
        # The meter gives an average over eight calls, and each measurement has a new connection.
        return measure(lambda: [server.get("/t", **query).page for query in queries])

    for pair in PAIRS:
        for earlier, later in (pair, pair[::-1]):
            queries = [earlier] * WARM_UP + [later]
            assert rows_read(*queries) < 100 * len(queries), (earlier, later)


@only_on("sqlite", "mariadb", "mysql")
def test_other_databases_keep_no_plan_of_earlier_values(database, serve, documents, tmp_path):
    environment = {}
    measure = row_meter(database, ["t"], environment, tmp_path)

    def rows_read(server, earlier: dict, later: dict) -> int:
        assert server.get("/t", **earlier).status == 200
        return measure(lambda: server.get("/t", **later).page)

    one, other = (serve(documents, environment) for _ in range(2))
    for first, second in PAIRS:
        alone = rows_read(one, first, first), rows_read(other, second, second)
        assert (rows_read(other, second, first), rows_read(one, first, second)) == alone


@only_on("postgres")
def test_a_plain_seek_is_not_planned_for_each_page(database, serve, documents):
    database.execute("CREATE EXTENSION pg_stat_statements")
    name = database.url.rpartition("/")[2]
    database.execute(f"ALTER DATABASE {name} SET pg_stat_statements.track_planning = on")
    server = serve(documents)

    def times_planned(**query) -> int:
        for _ in range(2):
            database.execute("SELECT pg_stat_statements_reset()")
            for _ in range(WARM_UP):
                assert len(ids(server.get("/t", **query).page["data"])) == 20
        seeks = "FROM pg_stat_statements WHERE query LIKE 'SELECT %id AS ks_0%made DESC%'"
        return database.query(f"SELECT sum(plans) {seeks}")[0][0]

    assert times_planned(since=5) == times_planned(since=5, pinned=1) == 0
    assert times_planned(author=0) == WARM_UP
