"""Conditions that fail, on the right of `but not`, in cycles and far from the row."""

import pytest

from conditions.cel import condition, with_condition
from permission.driver import THIS, Failure, but_not, computed, model
from support.openfga import tuple_key

MODEL = model(
    team={"member": (THIS, "user user?on team#member team#member?on")},
    doc={
        "blocked": (THIS, "team#member"),
        "viewer": (but_not(THIS, computed("blocked")), "user team#member"),
    },
) | {"conditions": condition("on", "on", on="bool")}


def answers(driver, id: str, user: str = "user:ann") -> list:
    """Returns the verdicts when the condition is true, is false, and lacks its parameter."""

    def ask(context):
        try:
            return bool(driver.visible(user, [id], context=context))
        except Failure as failure:
            assert "the condition on failed" in str(failure)
            return "error"

    return [ask({"on": True}), ask({"on": False}), ask({})]


@pytest.mark.parametrize("hops", [1, 1000])
def test_a_failure_neither_grants_nor_lifts_a_block(driver, hops):
    """Ann is in the last team of a ring, if her condition holds."""
    ring = [f"team:{(n + 1) % (hops + 1)}#member member team:{n}" for n in range(hops + 1)]
    docs = [
        "team:0#member viewer doc:granted",
        "team:0#member blocked doc:blocked",
        "user:ann viewer doc:blocked",
        "user:bob viewer doc:blocked",
        "team:0#member viewer doc:both",
        "user:ann viewer doc:both",
        "team:0#member blocked doc:never",
    ]
    driver.load(MODEL, [*ring, *docs, with_condition(f"user:ann member team:{hops}", "on")])
    assert answers(driver, "granted") == [True, False, "error"]
    assert answers(driver, "blocked") == [False, True, "error"]
    assert answers(driver, "both") == [True] * 3
    assert answers(driver, "never") == [False] * 3
    assert answers(driver, "blocked", "user:bob") == [True] * 3
    assert driver.visible("user:ann", ["both", "never", "other"]) == ["both"]


def test_a_conditional_tuple_is_found_in_a_wide_group(driver):
    teams = [f"team:{n}#member member team:all" for n in range(1000)]
    inner = with_condition("team:inner#member member team:999", "on")
    driver.load(
        MODEL, [*teams, inner, "user:ann member team:inner", "team:all#member viewer doc:1"]
    )
    assert answers(driver, "1") == [True, False, "error"]


def test_files_mention_a_context_that_does_not_fit(driver):
    driver.load(MODEL, [with_condition("user:ann member team:1", "on", on="yes")])
    assert driver.visible("user:ann", "1", "member", "team", context={"on": True}) == []
    assert "team:1 with on (parameter on: expected true or false)" in driver.log.read_text()


@pytest.mark.parametrize(("other", "expected"), [("team", True), ("club", "error")])
def test_only_a_userset_of_the_same_kind_makes_the_server_drop_a_failure(
    driver, openfga, other, expected
):
    viewer = but_not(THIS, computed("blocked")), "user"
    doc = {"blocked": (THIS, "team#member team#member?on club#member"), "viewer": viewer}
    members = {"member": (THIS, "user")}
    rules = model(team=members, club=members, doc=doc) | {"conditions": MODEL["conditions"]}
    blocks = [
        with_condition("team:1#member blocked doc:1", "on"),
        f"{other}:2#member blocked doc:1",
    ]
    tuples = [*blocks, "user:ann viewer doc:1", "user:ann member team:1"]
    driver.load(rules, tuples)
    assert answers(driver, "1") == [False, True, expected]
    check = {"tuple_key": tuple_key("user:ann viewer doc:1"), "correlation_id": "0"}
    result = openfga.store(rules, tuples).post("batch-check", {"checks": [check]})["result"]
    assert result["0"].get("allowed", "error") == expected
