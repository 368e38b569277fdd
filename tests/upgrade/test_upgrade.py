"""The configurations, cursors and migrations that the last release made still work.

The fixtures come from the released binary: record.py says how.
"""

import re
from pathlib import Path

import pytest

from support import keysetd
from support.bulk import concat, fill, moment
from support.databases import Database, only_on
from support.meters import row_meter
from upgrade import release
from upgrade.release import BISHENG_CONFIG, FIXTURES, read_json_lines

# DM8 is left out where a test needs a query plan or a count of the rows read.
WITH_PLANS = ("sqlite", "postgres", "mariadb", "mysql")

# A page of 20 that uses no index reads all of the rows.
MANY_ROWS, FEW_ROWS = 4000, 400


def fixture_of(database: Database, name: str) -> Path:
    return FIXTURES / database.kind / name


def run_fixture(database: Database, name: str) -> None:
    release.run_script(database, fixture_of(database, name).read_text())


def assert_cursors_continue(server, recording: Path) -> None:
    requests = read_json_lines(recording)
    assert requests
    for request in requests:
        assert release.remaining_ids(server, request) == request["ids"], request


def added_names(database: Database) -> set[str]:
    """The names of the indexes and columns that start with `keysetd_`."""
    if database.is_mysql:
        here = "WHERE table_schema = DATABASE()"
        sql = f"SELECT column_name FROM information_schema.columns {here}"
        sql += f" UNION SELECT index_name FROM information_schema.statistics {here}"
    elif database.is_postgres:
        sql = "SELECT indexname FROM pg_indexes"
    else:
        sql = "SELECT name FROM sqlite_master"
    return {name for (name,) in database.query(sql) if name.startswith("keysetd_")}


@only_on("sqlite")
@pytest.mark.parametrize("name", ["shared-secret", "jwks", "public-key", "proxy"])
def test_each_setting_serves_the_same_rows(database, name, tmp_path):
    config = FIXTURES / f"configurations/{name}.yaml"
    expected = read_json_lines(config.with_suffix(".jsonl"))
    assert release.rows_served(config, database, tmp_path) == expected


@only_on("sqlite")
def test_the_shipped_configuration_serves_the_same_rows(database):
    expected = read_json_lines(FIXTURES / "bisheng/knowledge.jsonl")
    assert release.bisheng_rows_served(database) == expected


def test_what_init_printed_serves_the_same_rows(database, tmp_path):
    run_fixture(database, "tables.sql")
    config = fixture_of(database, "init.yaml").read_text()
    served = release.init_rows_served(config, database, tmp_path)
    (expected,) = read_json_lines(fixture_of(database, "init.jsonl"))
    assert {sort: [row["id"] for row in rows] for sort, rows in served.items()} == expected["ids"]
    assert served[min(served)][-1] == expected["last_row"]


def test_cursors_of_declared_lists_continue(database, serve):
    run_fixture(database, "tables.sql")
    if database.kind in WITH_PLANS:
        run_fixture(database, "check.sql")
    server = serve(fixture_of(database, "lists.yaml"), release.declared_environment(database))
    assert_cursors_continue(server, fixture_of(database, "declared-cursors.jsonl"))


def test_cursors_of_bishengs_lists_continue(database, serve):
    release.load_bisheng(database)
    server = serve(BISHENG_CONFIG, release.bisheng_environment(database))
    assert_cursors_continue(server, fixture_of(database, "bisheng-cursors.jsonl"))
    assert "indexes are missing" not in server.output


def test_applied_migrations_are_recognised_and_removed(database):
    run_fixture(database, "migrate.sql")
    applied = added_names(database)
    status = release.migrate(database, "status")
    assert applied and applied == set(re.findall(r"^present +(\w+)", status, re.M)), status
    assert release.migrate(database, "up", "--with-columns") == "nothing to do\n"
    release.migrate(database, "down")
    assert added_names(database) == set()


@only_on(*WITH_PLANS)
def test_bishengs_pages_use_the_applied_migrations(database, serve, tmp_path):
    release.load_bisheng(database)
    common = {"update_time": moment(database, "r % 2000"), "user_id": 1}
    file = {"knowledge_id": 1, "file_type": 1, "file_level_path": "''", "file_size": "r % 50"}
    name = concat(database, "r % 50", "'.pdf'")
    fill(database, "knowledgefile", MANY_ROWS, 100, id="n", file_name=name, **file, **common)
    library = {"name": "'name'", "type": 0, "is_released": 0, "auth_type": "'PRIVATE'"}
    fill(database, "knowledge", MANY_ROWS, 100, id="n", **library, **common)
    flow = {"id": concat(database, "n", "'a'"), "name": "'name'", "status": 2, "flow_type": 10}
    fill(database, "flow", MANY_ROWS, 100, **flow, **common)
    tables = ("knowledgefile", "knowledge", "flow")
    database.analyze(*tables)

    environment = release.bisheng_environment(database)
    meter = row_meter(database, tables, environment, tmp_path)
    server = serve(BISHENG_CONFIG, environment)
    admin = release.login(release.bisheng_claims(1))
    orders = ("file_type", "file_name", "file_size", "update_time")
    targets = ["/knowledge?", "/workflow/list?"]
    targets += [f"/space/1/children?order_field={order}&" for order in orders]
    for target in targets:
        count = meter(lambda t=target: server.request("GET", t + "page_size=20", admin).page)
        assert 20 <= count <= FEW_ROWS, target


def test_check_prints_the_same_names(database):
    """A changed name would make users build each index again, beside the one that they have."""
    run_fixture(database, "tables.sql")
    options = {"env": release.declared_environment(database), "status": None}
    printed = keysetd.run("check", config=FIXTURES / "declared/notes.yaml", **options).stdout
    released = fixture_of(database, "check.sql").read_text()
    names = re.compile(r"\b(?:seek|keysetd)_\w+")
    assert names.findall(printed) == names.findall(released) != []


@only_on(*WITH_PLANS)
def test_pages_use_the_indexes_that_check_printed(database, serve, tmp_path):
    run_fixture(database, "tables.sql")
    run_fixture(database, "check.sql")
    title = concat(database, "'Note '", "r % 50")
    fill(database, "note", MANY_ROWS, 100, id="n", project_id=7, org=1, title=title, score="r % 9")
    database.analyze("note")
    config, environment = FIXTURES / "declared/notes.yaml", release.declared_environment(database)
    assert "CREATE" not in keysetd.run("check", config=config, env=environment).stdout

    meter = row_meter(database, ["note"], environment, tmp_path)
    server = serve(config, environment)
    ann = release.login({"sub": "ann", "org": 1})
    for sort in ("title", "mixed"):
        count = meter(lambda sort=sort: server.get("/projects/7/notes", ann, sort=sort).page)
        assert 20 <= count <= FEW_ROWS, sort
