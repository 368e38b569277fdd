"""keysetd gives the answers recorded from the real BiSheng, with and without its indexes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bisheng.rows import sorts_by_name
from bisheng.site import Site
from bisheng.world import World, read_lines
from support.databases import only_on
from support.programs import shared

BLIND_SEARCHES = ("cafe", "e", "Ｆｕｌｌ")  # On MySQL these also find é, and narrow letters.


@pytest.fixture
def oracle() -> Path:
    return shared("bisheng/oracle")


@pytest.fixture
def site(oracle, database, tmp_path) -> Site:
    secret = json.loads((oracle / "users.json").read_bytes())["jwt_secret"]
    return Site(World.recorded(oracle), database, tmp_path, secret)


@pytest.fixture
def cases(oracle) -> list[dict]:
    recorded = list(read_lines(oracle / "cases.jsonl"))
    assert len(recorded) >= 600
    return recorded


@pytest.fixture
def replay(site, oracle, tmp_path):
    """Serves the site, and walks the cases that are given for each page size."""

    def run(cases_by_size: dict[int, list[dict]]) -> None:
        folder = tmp_path / "oracle"
        folder.mkdir()
        (folder / "users.json").symlink_to(oracle / "users.json")
        with site.serve() as server:
            for size, cases in cases_by_size.items():
                (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
                options = [f"--oracle={folder}", f"--page-size={size}"]
                command = [sys.executable, shared("bisheng/replay"), server.url, *options]
                result = subprocess.run(command, capture_output=True, text=True)
                report = f"page size {size}:\n{result.stdout[-4000:]}{result.stderr}"
                assert result.stdout == f"{len(cases)} passed, 0 failed\n", report

    return run


def without_collations(cases: list[dict]) -> list[dict]:
    """The cases as far as they hold anywhere: name orders become sets, blind searches go."""
    for case in cases:
        if "ids" in case and sorts_by_name(case["query"]):
            case["rank"] = [0] * len(case["ids"])
    return [case for case in cases if case["query"].get("name") not in BLIND_SEARCHES]


def half(cases: list[dict], parity: int) -> list[dict]:
    return [case for case in cases if int(case["id"].split("-")[1]) % 2 == parity]


def by_size(cases: list[dict], migrated: bool) -> dict[int, list[dict]]:
    """Each case has one page size before the migration, and the other after it."""
    if os.environ.get("KEYSETD_THOROUGH"):
        return dict.fromkeys((1, 7, 1000), cases)
    return {7: half(cases, migrated), 1000: half(cases, not migrated)}


@only_on("mysql", "mariadb")
@pytest.mark.parametrize("migrated", [False, True], ids=["before", "after"])
def test_bishengs_own_schema(site, oracle, cases, replay, migrated):
    site.load(mysql_schema=oracle / "schema.mysql.sql")
    if migrated:
        site.migrate("up")
    # Pages of one row are slow to walk. SQLite walks the other half of the cases in them.
    is_usual = migrated and site.database.kind == "mysql"
    replay(({1: half(cases, 0)} if is_usual else {}) | by_size(cases, migrated))


@only_on("mariadb")
def test_virtual_columns(site, oracle, cases, replay):
    site.load(mysql_schema=oracle / "schema.mysql.sql")
    site.migrate("up", "--with-columns")
    replay(by_size(cases, migrated=True))


@only_on("mysql")
def test_created_tables_on_mysql(site, cases, replay):
    site.load()
    replay(by_size(cases, migrated=True))


@only_on("postgres", "sqlite", "dm8")
@pytest.mark.parametrize("migrated", [False, True], ids=["before", "after"])
def test_created_tables(site, cases, replay, migrated):
    site.load()
    if not migrated:
        site.migrate("down")
    cases = without_collations(cases)
    is_quickest = migrated and site.database.kind == "sqlite"
    replay(({1: half(cases, 1)} if is_quickest else {}) | by_size(cases, migrated))
