"""keysetd gives the answers recorded from the real BiSheng, with and without its indexes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bisheng.rows import sorts_by_name
from bisheng.site import Site
from bisheng.world import World, read_lines
from support.databases import only_on
from support.programs import shared

PAGE_SIZES = (1, 7, 1000)
# Pages of one row take four fifths of the time, so the variations go without unless asked.
QUICK_PAGE_SIZES = PAGE_SIZES if os.environ.get("KEYSETD_THOROUGH") else (7, 1000)
BLIND_SEARCHES = ("cafe", "e", "Ｆｕｌｌ")  # On MySQL these also find é, and narrow letters.


@pytest.fixture
def oracle() -> Path:
    return shared("bisheng/oracle")


@pytest.fixture
def site(oracle, database, tmp_path) -> Site:
    secret = json.loads((oracle / "users.json").read_bytes())["jwt_secret"]
    return Site(World.recorded(oracle), database, tmp_path, secret)


def without_collations(oracle: Path, folder: Path) -> Path:
    """The oracle as far as it holds anywhere: name orders become sets, blind searches go."""
    folder.mkdir()
    (folder / "users.json").symlink_to(oracle / "users.json")
    with (folder / "cases.jsonl").open("w") as file:
        for case in read_lines(oracle / "cases.jsonl"):
            if "ids" in case and sorts_by_name(case["query"]):
                case["rank"] = [0] * len(case["ids"])
            if case["query"].get("name") not in BLIND_SEARCHES:
                print(json.dumps(case), file=file)
    return folder


def replay(site: Site, cases: Path, page_sizes) -> None:
    with site.serve() as server:
        for size in page_sizes:
            options = [f"--oracle={cases}", f"--page-size={size}"]
            command = [sys.executable, shared("bisheng/replay"), server.url, *options]
            result = subprocess.run(command, capture_output=True, text=True)
            report = f"page size {size}:\n{result.stdout[-4000:]}{result.stderr}"
            assert re.fullmatch(r"6\d\d passed, 0 failed\n", result.stdout), report


@only_on("mysql", "mariadb")
@pytest.mark.parametrize("migrated", [False, True], ids=["before", "after"])
def test_bishengs_own_schema(site, oracle, migrated):
    site.load(mysql_schema=oracle / "schema.mysql.sql")
    if migrated:
        site.migrate("up")
    is_usual = migrated and site.database.kind == "mysql"
    replay(site, oracle, PAGE_SIZES if is_usual else QUICK_PAGE_SIZES)


@only_on("mariadb")
def test_virtual_columns(site, oracle):
    site.load(mysql_schema=oracle / "schema.mysql.sql")
    site.migrate("up", "--with-columns")
    replay(site, oracle, QUICK_PAGE_SIZES)


@only_on("mysql")
def test_created_tables_on_mysql(site, oracle):
    site.load()
    replay(site, oracle, QUICK_PAGE_SIZES)


@only_on("postgres", "sqlite", "dm8")
@pytest.mark.parametrize("migrated", [False, True], ids=["before", "after"])
def test_created_tables(site, oracle, migrated, tmp_path):
    site.load()
    if not migrated:
        site.migrate("down")
    cases = without_collations(oracle, tmp_path / "oracle")
    is_quickest = migrated and site.database.kind == "sqlite"
    replay(site, cases, PAGE_SIZES if is_quickest else QUICK_PAGE_SIZES)
