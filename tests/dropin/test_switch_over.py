"""The steps of docs/bisheng.md, on BiSheng's own schema in MySQL 8, real OpenFGA and real nginx."""

import json
import re
import subprocess
import sys

from bisheng.site import CONFIG, Site
from bisheng.world import ADMIN, World
from dropin.frontend import Backend, Names, frontend
from dropin.live import await_ready, following, store_of
from support import keysetd
from support.databases import Database, only_on
from support.keysetd import JWT_SECRET
from support.programs import ROOT, shared, wait_for


def documented_account(database: Database) -> str:
    """Run the page's own SQL, and return the URL for that account."""
    name = database.url.rpartition("/")[2]
    sql = re.search(r"```sql\n(.*?)```", (ROOT / "docs/bisheng.md").read_text(), re.S)[1]
    for statement in sql.replace("bisheng.", f"{name}.").replace("keysetd", name).split(";")[:-1]:
        database.execute(statement)
    return (
        f"mysql+pymysql://{name}:PASSWORD@127.0.0.1:{database.server.port}/{name}?charset=utf8mb4"
    )


def assert_replays(url: str) -> None:
    command = [sys.executable, shared("bisheng/replay"), url]
    result = subprocess.run(command, capture_output=True, text=True)
    assert re.fullmatch(r"6\d\d passed, 0 failed\n", result.stdout), result.stdout[-4000:]


@only_on("mysql")
def test_the_recorded_answers_come_through_nginx(database, stock_openfga, tmp_path):
    oracle = shared("bisheng/oracle")
    secret = json.loads((oracle / "users.json").read_bytes())["jwt_secret"]
    site = Site(World.recorded(oracle), database, tmp_path, secret)
    site.load(mysql_schema=oracle / "schema.mysql.sql")
    site.environment |= following(store_of(site.world, stock_openfga))
    url = site.environment["KEYSETD_DATABASE_URL"] = documented_account(database)
    site.environment["KEYSETD_OPENFGA_DATASTORE"] = re.sub(r"/\w+\?", "/openfga?", url)
    as_owner = {"KEYSETD_DATABASE_URL": database.url}

    # Nine cases send cursors in BiSheng's format, and so reach its stand-in, which asks keysetd.
    def relay(target, headers):
        return site.server.get(target, {"Cookie": headers["Cookie"]}).json

    site.environment["KEYSETD_ADMIN_LISTEN"] = "127.0.0.1:0"
    with (
        site.serve() as server,
        Backend(relay) as backend,
        Names() as names,
        frontend(backend, names, server.port) as nginx,
    ):
        await_ready(server)
        assert "indexes are missing" in server.output
        keysetd.run("migrate", "up", config=CONFIG, env=as_owner)
        wait_for(lambda: "indexes are present" in server.output, "the indexes to be noticed")
        assert_replays(nginx.url)
        assert b'openfga_calls_total{call="read"} 0' in server.admin.get("/metrics").body
        assert ["cursor=eyJ" in target for _, target in backend.requests] == [True] * 9


@only_on("mysql")
def test_select_is_enough_for_every_route_and_the_indexes_can_go(database, tmp_path):
    site = Site(World.plain(3), database, tmp_path, JWT_SECRET)
    site.world.add("assistant")
    site.world.add("department", dept_id="d", name="d")
    site.load()
    site.environment["KEYSETD_DATABASE_URL"] = documented_account(database)
    site.migrate("status")
    denied = keysetd.run("migrate", "down", config=CONFIG, env=site.environment, status=2)
    assert "denied" in denied.stderr

    def answers() -> list:
        paths = "knowledge workflow/list knowledge/space/1/children assistant departments/tree"
        bodies = [site.client(ADMIN).get(f"/{path}").json for path in paths.split()]
        assert {body["status_code"] for body in bodies} == {200}, bodies
        return bodies

    with site.serve() as server:
        assert "indexes are present" in server.output
        with_indexes = answers()
        keysetd.run("migrate", "down", config=CONFIG, env={"KEYSETD_DATABASE_URL": database.url})
        assert answers() == with_indexes
