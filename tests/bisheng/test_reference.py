"""The reference statement gives BiSheng's recorded answers, so it may judge other worlds."""

import json

import pytest

from bisheng.reference.lists import Refused, answer
from bisheng.reference.rights import Rights
from bisheng.rows import assert_same_rows, sorts_by_name
from bisheng.world import World, read_lines
from support.programs import shared

MEANINGLESS = ("cursor", "search_description")  # empty, and unknown to BiSheng


def test_reference_gives_the_recorded_answers():
    oracle = shared("bisheng/oracle")
    world = World.recorded(oracle)
    users = json.loads((oracle / "users.json").read_bytes())["users"]
    rights = {label: Rights(world, json.loads(user["sub"])) for label, user in users.items()}
    cases = read_lines(oracle / "cases.jsonl")
    cases = [case for case in cases if case["code"] in (200, 18000, 18010, 18040)]
    assert len(cases) > 550

    for case in cases:
        query = {name: value for name, value in case["query"].items() if name not in MEANINGLESS}
        if "managed" in query:
            query["managed"] = query["managed"] != "false"
        if case["code"] != 200:
            with pytest.raises(Refused, match=str(case["code"])):
                answer(rights[case["user"]], case["path"], query)
            continue
        rows = {row["id"]: row for row in answer(rights[case["user"]], case["path"], query)}
        assert set(rows) == set(case["ids"]), case["id"]
        assert_same_rows([rows[item["id"]] for item in case["items"]], case["items"], case["id"])
        if not sorts_by_name(query):  # The reference only approximates MySQL's collations.
            rank = dict(zip(case["ids"], case.get("rank", range(len(rows))), strict=True))
            assert [rank[row_id] for row_id in rows] == sorted(rank.values()), case["id"]
