"""config/bisheng-compare.py, between keysetd and a stand-in that alters keysetd's answers."""

import re
import subprocess
import sys
import threading

import pytest

from bisheng.site import token
from bisheng.world import ADMIN, FOLDER, SPACE, World, prefix
from dropin.frontend import Backend
from dropin.live import installed
from support.programs import ROOT, free_port

ONE_LIST = "/knowledge?type=0"


@pytest.fixture(scope="module")
def site(databases):
    world = World.plain(9)
    for row in world.rows["knowledge"]:  # Pairs share a time: 10 and 9, 8 and 7, and so on.
        row["update_time"] = f"2025-01-02 03:04:{(row['id'] + 1) // 2:02}"
    world.add("assistant", logo="icon/a.png")
    with installed(databases, world) as site:
        yield site


def run(*arguments, cookie: str) -> subprocess.CompletedProcess:
    """From standard input, and with the standard library alone, as in BiSheng's container."""
    return subprocess.run(
        [sys.executable, "-S", "-", *arguments],
        input=(ROOT / "config/bisheng-compare.py").read_text(),
        env={"COOKIE": cookie},
        capture_output=True,
        text=True,
    )


def compare(site, alter, *arguments) -> subprocess.CompletedProcess:
    def answer(target, headers):
        body = site.server.get(target, {"Cookie": headers["Cookie"]}).json
        if body.get("status_code") == 200:
            body["data"]["data"] = alter(body["data"]["data"])
        return body

    cookie = token(site.world.subject_claim(ADMIN))
    with Backend(answer) as bisheng:
        result = run(bisheng.url, site.server.url, *arguments, cookie=cookie)
    assert {method for method, _ in bisheng.requests} == {"GET"}
    assert cookie not in result.stdout + result.stderr
    return result


def test_agreement_with_timings(site):
    def resign(rows):
        return [row | {"logo": row["logo"] + "?sig"} if row.get("logo") else row for row in rows]

    result = compare(site, resign, "--page-size=4")
    assert result.returncode == 0, result
    assert result.stdout.endswith("8 of 8 lists agree\n")
    timing = r"9 rows, 3 pages, median [\d.]+ ms, slowest [\d.]+ ms\n"
    pattern = f"same  /knowledge/space/1/children\n +BiSheng: {timing} +keysetd: {timing}"
    assert re.search(pattern, result.stdout)


def in_order(*ids):
    return lambda rows: [next((r for r in rows if r["id"] == i), rows[0] | {"id": i}) for i in ids]


@pytest.mark.parametrize(
    "alter, reported",
    [
        (in_order(9, 10, 7, 8, 6, 5, 4, 3, 2), []),
        (in_order(10, 8, 9, 7, 6, 5, 4, 3, 2), ["out of order (2): 8 9"]),
        (in_order(10, 9, 8, 7, 6, 5, 4, 3), ["only on keysetd (1): 2"]),
        (in_order(77, 10, 9, 8, 7, 6, 5, 4, 3, 2), ["only on BiSheng (1): 77"]),
        (in_order(10, 9, 9, 8, 7, 6, 5, 4, 3, 2), ["repeated by BiSheng (1): 9"]),
        (in_order(), ["only on keysetd (9): 10 9 8 7 6"]),
        (lambda rows: [rows[0] | {"copiable": 1}, *rows[1:]], ["field copiable differs (1): 10"]),
        (lambda rows: [rows[0] | {"new": None}, *rows[1:]], ["field new differs (1): 10"]),
    ],
)
def test_differences(site, alter, reported):
    result = compare(site, alter, ONE_LIST)
    assert [line.strip() for line in result.stdout.splitlines()[3:-1]] == reported
    assert result.returncode == bool(reported)


def test_rows_past_the_page_limit_are_no_difference(site):
    limits = (ONE_LIST, "--page-size=6", "--max-pages=1")
    assert compare(site, in_order(10, 9, 8, 7, 5), *limits).returncode == 0
    assert "only on keysetd (1): 9\n" in compare(site, in_order(10, 8, 7, 6), *limits).stdout


def test_failures_are_not_taken_for_agreement(site):
    url, cookie = site.server.url, token(site.world.subject_claim(ADMIN))
    with Backend() as other:
        for result, why in (
            (run(url, url, cookie="stale"), "the cookie was not accepted"),
            (run(url, url, cookie=""), "set COOKIE"),
            (run(url, f"http://127.0.0.1:{free_port()}", cookie=cookie), "cannot be reached"),
            (run(other.url, url, cookie=cookie), "other than a page"),
        ):
            assert result.returncode == 2 and why in result.stderr, result


def compare_as(site, user: int, *arguments, joined=(), wait=lambda _: None):
    """The stand-in relays keysetd's answers, and lists the spaces that the user has joined."""

    def answer(target, headers):
        wait(target)
        if target == "/api/v1/knowledge/space/joined":
            return {"status_code": 200, "data": [{"id": space} for space in joined]}
        return site.server.get(target, {"Cookie": headers["Cookie"]}).json

    with Backend(answer) as bisheng:
        cookie = token(site.world.subject_claim(user))
        return run(bisheng.url, site.server.url, *arguments, cookie=cookie)


def test_an_ordinary_users_folders_are_compared_or_their_absence_is_reported(install):
    world = World.minimal()
    reader, outsider = world.add_user("reader"), world.add_user("outsider")
    for space in (1, 5000):  # BiSheng lists only the second.
        world.add("knowledge", type=SPACE, id=space)
        world.grant(f"user:{reader}", "editor", f"knowledge_space:{space}")
        folder = world.add("knowledgefile", knowledge_id=space, file_type=FOLDER)
        world.add("knowledgefile", knowledge_id=space, file_level_path=prefix(folder))
    site = install(world)

    result = compare_as(site, reader, joined=[5000])
    compared = re.findall(r"same  /knowledge/space/(.*)\n +BiSheng: 1 rows", result.stdout)
    assert compared == [
        "5000/children",
        "5000/children?parent_id=3",
        "1/children",
        "1/children?parent_id=1",
    ]
    assert result.returncode == 0 and "No folder" not in result.stdout
    assert "[11/11] /knowledge/space/1/children?parent_id=1" in result.stderr

    result = compare_as(site, outsider, joined=[5000])
    assert "(both refuse with 18040)" in result.stdout and "No folder was compared" in result.stdout


def test_a_list_that_hangs_gets_only_its_share_of_the_time(site):
    """The stand-in answers these requests only after the script has ended."""
    ended = threading.Event()
    lists = ("/assistant", ONE_LIST, "/workflow/list?status=1", "/workflow/list?flow_type=5")

    def hang(target):
        if "assistant" in target or "cursor=" in target:
            ended.wait(60)

    try:
        result = compare_as(site, ADMIN, *lists, "--time-limit=12", "--page-size=4", wait=hang)
    finally:
        ended.set()
    assert "OUT OF TIME  /assistant\n" in result.stdout
    assert f"same  {ONE_LIST}\n    BiSheng: 4+ rows, 1 pages" in result.stdout
    assert result.stdout.endswith("not compared: raise --time-limit\n3 of 4 lists agree\n")
    assert result.returncode == 2
