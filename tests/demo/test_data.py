"""`keysetd demo` needs no set-up, and its data is what it says."""

import csv
import io
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from support.keysetd import bearer, run
from support.programs import ROOT

pytestmark = pytest.mark.xdist_group("demo")

ALICE = """folder IN ('engineering', 'runbooks', 'product', 'research')
    OR owner = 'alice' OR id % 500 = 497"""


def select(demo, sql: str) -> list:
    with closing(sqlite3.connect(demo.config.with_name("demo.db"))) as database:
        return [value for (value,) in database.execute(sql)]


@pytest.mark.parametrize(
    ("path", "total"),
    [("/knowledge", 1_800), ("/workflow/list", 5_000), ("/space/1/children", 50_670)],
)
def test_a_request_without_a_token_sees_about_half_of_bishengs_lists(demo, path, total):
    ids = [row["id"] for row in demo.walk(path, page_size=1000)]
    assert len(set(ids)) == len(ids)
    assert 0.45 < len(ids) / total < 0.55


@pytest.mark.parametrize(
    ("user", "visible"), [("alice", ALICE), ("admin", "TRUE"), ("bob", "id <= 1000")]
)
def test_each_user_finds_counts_and_exports_their_documents(demo, user, visible):
    login = demo.logins[user]
    rows = f"FROM document WHERE ({visible}) AND title LIKE '%payroll%' ORDER BY updated_at DESC"
    ids = select(demo, f"SELECT id {rows}")
    walk = demo.walk("/documents", login, search="payroll", page_size=1000)
    assert ids and [row["id"] for row in walk] == ids

    export = demo.get("/documents:export", login, search="payroll", format="csv").body
    assert [
        int(row["id"]) for row in csv.DictReader(io.StringIO(export.decode("utf-8-sig")))
    ] == ids

    count = demo.get("/documents:count", login, by="folder").json
    folders = Counter(select(demo, f"SELECT folder FROM document WHERE {visible}"))
    assert (count["count"], count["exact"]) == (folders.total(), True)
    assert {entry["value"]: entry["count"] for entry in count["by"]["folder"]} == folders


def test_the_user_with_old_documents_waits_for_no_scan(demo):
    answer = demo.get("/documents", demo.logins["bob"])
    assert answer.page["data"][0]["id"] == 1000
    assert int(answer.headers["X-Rows-Read"]) < 100
    assert demo.get("/documents/1001", demo.logins["bob"]).status == 404


def test_a_share_counts_until_it_expires(demo):
    tuples = map(json.loads, demo.config.with_name("tuples.jsonl").read_text().splitlines())
    expiries = {
        int(share["object"].removeprefix("document:")): (
            share["condition"]["context"]["expires"] if "condition" in share else "9999"
        )
        for share in tuples
        if share["user"] == "user:carol"
    }

    def unexpired() -> set[int]:
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return {key for key, expiry in expiries.items() if now < expiry}

    before = unexpired()
    shown = {row["id"] for row in demo.walk("/documents", demo.logins["carol"], page_size=1000)}
    assert set(expiries) > before >= shown >= unexpired() > {100}


def test_every_printed_example_answers(demo):
    examples = re.findall(rf"curl '{demo.url}(\S+)'(?: -H '.* (\S+)')?", demo.output)
    assert len(examples) == 10
    for target, token in examples:
        answer = demo.get(target, bearer(token) if token else None)
        assert answer.status == 200 and re.search(rb'"(id|count)":\d|\n\d', answer.body), target


def test_check_finds_nothing_to_fix(demo):
    assert run("check", config=demo.config).stdout.splitlines() == [
        "-- documents: sort recent seeks",
        "-- documents: sort title seeks",
        "-- bisheng: its indexes are in place",
    ]


def test_the_files_on_the_page_are_the_ones_in_use(demo):
    settings, model = demo.get("/web/definitions.json").json["/documents"]
    assert settings["text"] in demo.config.read_text()
    assert model["text"] == (ROOT / "api/declared/demo" / model["name"]).read_text()
