"""The evaluator against OpenFGA's own assertions, the real server, and hard shapes."""

import json
import random
from itertools import compress, product

import pytest

from permission.driver import (
    DOCUMENTS,
    THIS,
    Failure,
    but_not,
    computed,
    inherited,
    intersection,
    model,
    union,
)
from permission.random_models import IDS, RELATIONS, TYPES, USERS, RandomStore
from support.openfga import OpenFGA, tuple_key
from support.programs import shared

TOO_COMPLEX = 2002


def check_outcome(driver, assertion):
    try:
        question = {key: assertion[key] for key in ("user", "relation", "object")}
        if tuples := assertion.get("contextual_tuples"):
            type, _, id = question.pop("object").partition(":")
            return driver.visible(ids=[id], type=type, contextual_tuples=tuples, **question) == [id]
        return driver.do("ask_once", **question)
    except Failure as failure:
        return str(failure).partition(":")[0]


def list_outcome(driver, assertion):
    question = {key: assertion[key] for key in ("user", "relation", "type")}
    question["contextual_tuples"] = assertion.get("contextual_tuples")
    try:
        ids = driver.do("candidates", **question) or []
        return sorted(f"{question['type']}:{id}" for id in driver.visible(ids=ids, **question))
    except Failure as failure:
        return str(failure).partition(":")[0]


def expected(assertion):
    if code := assertion.get("error_code"):
        # The one such case is a grant 26 hops away, which the server allows with a higher limit.
        return True if code == TOO_COMPLEX else "invalid"
    return assertion["allowed"] if "object" in assertion else sorted(assertion["objects"] or [])


def test_conformance(driver):
    wrong, count = [], 0
    for line in shared("openfga/conformance.jsonl").read_text().splitlines():
        test, tuples = json.loads(line), []
        for stage in test["stages"]:
            tuples += stage["tuples"]
            driver.load(stage["model"], tuples)
            for section, outcome in ("checks", check_outcome), ("list_objects", list_outcome):
                for assertion in stage[section]:
                    count += 1
                    if (actual := outcome(driver, assertion)) != expected(assertion):
                        wrong.append((test["name"], assertion, actual))
    assert wrong == []
    assert count > 500


@pytest.fixture(scope="module")
def deep_openfga():
    with OpenFGA(options=["--resolve-node-limit=2000"]) as server:
        yield server


def allowed_goals(driver, user):
    """The goals of a random store that keysetd allows. The candidates must cover each of them."""
    goals = set()
    for type, relation in product(TYPES, RELATIONS):
        allowed = driver.visible(user, IDS, relation, type)
        candidates = driver.do("candidates", user=user, type=type, relation=relation)
        assert set(allowed) <= set(candidates)
        assert len(set(candidates)) == len(candidates)
        goals |= {(f"{type}:{id}", relation) for id in allowed}
    return goals


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", ["acyclic", "cyclic", "layered", "deep"])
def test_agrees_with_the_server(driver, deep_openfga, shape, seed):
    sample = RandomStore(deep_openfga, shape, seed)
    driver.follow(sample.store)
    goals = [(f"{type}:{id}", relation) for type, id, relation in product(TYPES, IDS, RELATIONS)]
    ours = {user: allowed_goals(driver, user) for user in USERS}
    for user in USERS:
        theirs = set(compress(goals, sample.ask_server(user, goals)))
        assert theirs <= ours[user], user
        # Where a cycle is subtracted, the server may also deny by chance: it picks its method at
        # random, and takes whichever branch ends first. CYCLES below has the cases without chance.
        assert [goal for goal in ours[user] - theirs if not sample.subtracts_a_cycle(goal)] == []
    assert 0 < sum(map(len, ours.values())) < len(USERS) * len(goals)

    if shape == "deep":
        driver.load(model(**sample.types), sample.with_chains_of(1000))
        assert {user: allowed_goals(driver, user) for user in USERS} == ours


def blocking(team=None, blocked="team#member", **more_types):
    """A model in which a document is hidden from the members of its blocked teams."""
    return model(
        team={"member": (THIS, "user team#member")} | (team or {}),
        doc={"blocked": (THIS, blocked), "viewer": (but_not(THIS, computed("blocked")), "user")},
        **more_types,
    )


NESTED_TEAMS = ["team:a#member member team:b", "team:b#member member team:a"]
PARENT_TEAMS = ["team:a parent team:b", "team:b parent team:a"]
PARENT = {"parent": (THIS, "team")}
INHERITED = union(THIS, inherited("member"))
GROUP = {"member": (THIS, "user")}

# Each case is a model, its cycle, and whether a viewer in no team sees the document.
CYCLES = {
    "teams in each other": (blocking(), NESTED_TEAMS, True),
    "teams that are each other's parent": (
        blocking(PARENT | {"member": (INHERITED, "user")}),
        PARENT_TEAMS,
        True,
    ),
    "teams whose leads are members": (
        blocking(
            {"lead": (THIS, "user"), "member": (union(THIS, computed("lead")), "user team#member")}
        ),
        NESTED_TEAMS,
        True,
    ),
    "teams that may hold groups of another kind of user": (
        blocking(
            {"member": (THIS, "user team#member fleet#member")},
            robot={},
            fleet={"member": (THIS, "robot")},
        ),
        NESTED_TEAMS,
        True,
    ),
    "teams that no user can join": (
        blocking(
            PARENT | {"member": (INHERITED, "robot team#member")}, "user team#member", robot={}
        ),
        NESTED_TEAMS,
        True,
    ),
    "teams that may hold groups": (
        blocking({"member": (THIS, "user team#member group#member")}, group=GROUP),
        NESTED_TEAMS,
        False,
    ),
    "teams with two ways to nest": (
        blocking(PARENT | {"member": (INHERITED, "user team#member")}),
        NESTED_TEAMS,
        False,
    ),
    "a cycle through two types": (
        blocking({"member": (THIS, "user group#member")}, group={"member": (THIS, "team#member")}),
        ["team:a#member member group:b", "group:b#member member team:a"],
        False,
    ),
    "a cycle through the subtraction itself": (
        blocking({"member": (THIS, "user doc#viewer")}),
        ["doc:1#viewer member team:a"],
        False,
    ),
    "a model that recurs through `but not` elsewhere": (
        blocking(
            folder={
                "parent": (THIS, "folder"),
                "banned": (THIS, "user"),
                "member": (but_not(INHERITED, computed("banned")), "user"),
            }
        ),
        NESTED_TEAMS,
        False,
    ),
    "a model with an intersection elsewhere": (
        blocking({"lead": (intersection(THIS, computed("member")), "user team")}),
        NESTED_TEAMS,
        True,
    ),
    "a model with an intersection of different kinds of user": (
        blocking({"lead": (intersection(THIS, computed("member")), "team")}),
        NESTED_TEAMS,
        False,
    ),
    "a model that subtracts its own tuples": (
        blocking({"lead": (but_not(THIS, THIS), "user")}),
        NESTED_TEAMS,
        False,
    ),
    "a model that subtracts an inherited relation from itself": (
        blocking(PARENT | {"lead": (but_not(inherited("member"), inherited("member")), "")}),
        NESTED_TEAMS,
        False,
    ),
    "a model that subtracts its own tuples of two forms": (
        blocking({"lead": (but_not(THIS, THIS), "user user:*")}),
        NESTED_TEAMS,
        True,
    ),
    "a model with a parent that lacks the inherited relation": (
        blocking(folder={"parent": (THIS, "folder doc"), "member": (INHERITED, "user")}),
        NESTED_TEAMS,
        False,
    ),
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_on_the_right_of_but_not(driver, openfga, name):
    rules, cycle, is_allowed = CYCLES[name]
    tuples = [*cycle, "team:a#member blocked doc:1", "user:ann viewer doc:1"]
    question = {"tuple_key": tuple_key("user:ann viewer doc:1")}
    # The server chooses its method at random for each store, and nearly always the one that allows.
    stores = (openfga.store(rules, tuples) for _ in range(10))
    assert any(store.post("check", question)["allowed"] for store in stores) == is_allowed

    driver.load(rules, tuples)
    visible = ["1"] if is_allowed else []
    assert driver.visible("user:ann", "1") == visible
    assert driver.do("candidates", user="user:ann", type="doc", relation="viewer") == visible


def test_a_member_of_a_blocked_cycle_stays_blocked(driver):
    grants = [f"user:{name} viewer doc:{id}" for name in ("ann", "bob") for id in "12"]
    blocks = ["team:a#member blocked doc:1", "team:b#member blocked doc:2"]
    nested = ["team:c#member member team:a", "user:bob member team:c"]
    driver.load(blocking(), [*NESTED_TEAMS, *nested, *blocks, *grants])
    for ids in "12", "21":
        assert driver.visible("user:ann", ids) == list(ids)
        assert driver.visible("user:bob", ids) == []


def test_conformance_beyond_the_default_depth_agrees_with_the_server(deep_openfga):
    tests = map(json.loads, shared("openfga/conformance.jsonl").read_text().splitlines())
    ((stage, check),) = [
        (stage, check)
        for test in tests
        for stage in test["stages"]
        for check in stage["checks"]
        if check.get("error_code") == TOO_COMPLEX
    ]
    store = deep_openfga.store(stage["model"], stage["tuples"])
    question = {key: check[key] for key in ("user", "relation", "object")}
    assert store.post("check", {"tuple_key": question})["allowed"] == expected(check)


@pytest.mark.parametrize("seed", range(5))
def test_cycles_of_groups_mean_reachability_in_any_order(driver, seed):
    rng = random.Random(seed)
    for _ in range(20):
        groups = [str(n) for n in range(20)]
        edges = {tuple(rng.sample(groups, 2)) for _ in range(rng.randrange(15, 45))}
        reached = {"0"}
        for _ in groups:
            reached |= {outer for inner, outer in edges if inner in reached}
        tuples = [f"group:{inner}#member member group:{outer}" for inner, outer in sorted(edges)]
        driver.load(DOCUMENTS, [*tuples, "user:ann member group:0"])
        rng.shuffle(groups)
        assert set(driver.visible("user:ann", groups, "member", "group")) == reached


def test_diamonds_and_cliques_are_not_exponential(driver):
    layers = [
        f"doc:{depth + 1}-{parent} parent doc:{depth}-{child}"
        for depth in range(20)
        for parent in range(8)
        for child in range(8)
    ]
    clique = [f"group:{a}#member member group:{b}" for a in range(40) for b in range(40) if a != b]
    driver.load(
        DOCUMENTS, [*layers, *clique, "group:0#member viewer doc:20-7", "user:ann member group:21"]
    )
    assert driver.visible("user:bob", ["0-0"]) == []
    assert driver.visible("user:ann", ["0-0"]) == ["0-0"]


def test_a_model_that_doubles_at_each_step_is_not_exponential(driver):
    steps = {f"r{n}": (union(computed(f"r{n - 1}"), computed(f"r{n - 1}")), "") for n in range(60)}
    driver.load(model(doc=steps | {"r0": (THIS, "user")}), ["user:ann r0 doc:1"])
    assert driver.visible("user:bob", ["1"], "r59") == []
    assert driver.visible("user:ann", ["1"], "r59") == ["1"]


def chain(hops):
    """doc:0 lies this many parents below the last document."""
    return [f"doc:{n + 1} parent doc:{n}" for n in range(hops)]


@pytest.mark.parametrize("hops", [30, 1000])
def test_a_deep_row_agrees_with_the_server(driver, deep_openfga, hops):
    store = deep_openfga.store(DOCUMENTS, [*chain(hops), f"user:ann viewer doc:{hops}"])
    driver.follow(store)
    for user, is_allowed in ("user:ann", True), ("user:bob", False):
        question = {"tuple_key": tuple_key(f"{user} viewer doc:0")}
        assert store.post("check", question)["allowed"] == is_allowed
        assert driver.visible(user, "0") == (["0"] if is_allowed else [])


def test_depth_has_no_limit(driver):
    hops = 30_000
    back = [f"doc:{n} parent doc:{n + 1}" for n in range(hops // 2)]
    driver.load(DOCUMENTS, [*chain(hops), *back, f"user:ann viewer doc:{hops}"])
    ids = ["0", "20000", "7", str(hops)]
    assert driver.visible("user:ann", ids) == ids
    assert driver.visible("user:bob", ids) == []


def test_a_block_far_above_a_row_applies(driver):
    relations = {
        "parent": (THIS, "doc"),
        "blocked": (union(THIS, inherited("blocked")), "user"),
        "viewer": (but_not(THIS, computed("blocked")), "user:*"),
    }
    tuples = [*chain(1000), "user:* viewer doc:0", "user:bob blocked doc:1000"]
    driver.load(model(doc=relations), tuples)
    assert driver.visible("user:ann", "0") == ["0"]
    assert driver.visible("user:bob", "0") == []


def test_alternating_subtractions_are_exact_at_depth(driver):
    rule = but_not(THIS, inherited("viewer"))
    tuples = [*chain(1000), *(f"user:ann viewer doc:{n}" for n in range(1001))]
    driver.load(model(doc={"parent": (THIS, "doc"), "viewer": (rule, "user")}), tuples)
    ids = [str(n) for n in range(1001)]
    assert driver.visible("user:ann", ids) == ids[::2]


def test_users_and_objects_that_no_tuple_mentions(driver):
    driver.load(DOCUMENTS, ["user:* viewer doc:open"])
    assert driver.visible("user:new", ["open", "other", "*", "", "a b", None]) == ["open"]
    question = {"user": "group:new#member", "relation": "member", "type": "group"}
    assert driver.visible(ids=["new", "old"], **question) == ["new"]
    assert driver.do("candidates", **question) == ["new"]


def test_candidates_stop_at_the_cap(driver):
    driver.load(DOCUMENTS, [f"user:ann viewer doc:{n}" for n in range(2000)])
    question = {"user": "user:ann", "relation": "viewer", "type": "doc"}
    assert len(driver.do("candidates", cap=2000, **question)) == 2000
    assert driver.do("candidates", cap=1999, **question) is None


def test_candidates_try_the_narrow_side_of_an_intersection(driver):
    rule = intersection(computed("listed"), THIS)
    tuples = [f"user:* listed doc:{n}" for n in range(100)] + ["user:ann viewer doc:7"]
    driver.load(model(doc={"listed": (THIS, "user:*"), "viewer": (rule, "user")}), tuples)
    assert driver.do("candidates", user="user:ann", relation="viewer", type="doc", cap=5) == ["7"]
