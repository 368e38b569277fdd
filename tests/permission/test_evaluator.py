"""The evaluator against OpenFGA's own assertions, the real server, and hard shapes."""

import json
import random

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
from support.openfga import Refused, tuple_key
from support.programs import shared

TOO_COMPLEX = 2002


def check_outcome(driver, assertion):
    try:
        question = {key: assertion[key] for key in ("user", "relation", "object")}
        return driver.do("ask_once", **question)
    except Failure as failure:
        return str(failure).partition(":")[0]


def list_outcome(driver, assertion):
    question = {key: assertion[key] for key in ("user", "relation", "type")}
    try:
        ids = driver.do("candidates", **question) or []
        return sorted(f"{question['type']}:{id}" for id in driver.visible(ids=ids, **question))
    except Failure as failure:
        return str(failure).partition(":")[0]


def expected(assertion):
    if code := assertion.get("error_code"):
        return "unavailable" if code == TOO_COMPLEX else "invalid"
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
                    if assertion.get("contextual_tuples"):
                        continue
                    count += 1
                    if (actual := outcome(driver, assertion)) != expected(assertion):
                        wrong.append((test["name"], assertion, actual))
    assert wrong == []
    assert count > 500


RELATIONS = ["r0", "r1", "r2", "r3"]
TYPES = ["a", "b"]
IDS = [str(n) for n in range(5)]


def random_rule(rng, earlier, depth=0):
    if depth < 2 and rng.random() < 0.6:
        operator = rng.choice([union, union, intersection, but_not])
        return operator(*(random_rule(rng, earlier, depth + 1) for _ in range(2)))
    return rng.choice([THIS, THIS, inherited(rng.choice(RELATIONS)), *map(computed, earlier)])


def random_store(rng, openfga):
    """Tuples lead only to higher ids: on loops, the server's own strategies disagree."""
    forms = ["user:*", *(f"{type}#{relation}" for type in TYPES for relation in RELATIONS)]
    while True:
        types = {type: {"parent": (THIS, "a b")} for type in TYPES}
        for relations in types.values():
            for n, name in enumerate(RELATIONS):
                rule = random_rule(rng, RELATIONS[:n])
                direct = ["user", *rng.sample(forms, 2)] if "this" in json.dumps(rule) else []
                relations[name] = rule, " ".join(direct)
        try:
            store = openfga.store(model(**types))
            break
        except Refused:
            continue

    tuples = set()
    for _ in range(90):
        type, (low, high) = rng.choice(TYPES), sorted(rng.sample(IDS, 2))
        name, (_, admitted) = rng.choice(list(types[type].items()))
        if admitted:
            form = rng.choice(admitted.split())
            kind, mark, relation = form.partition("#")
            user = form if form == "user:*" else f"{kind}:{high}{mark}{relation}"
            tuples.add(f"{user} {name} {type}:{low}")
    store.write(*sorted(tuples))
    return store


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_the_server(driver, openfga, seed):
    store = random_store(random.Random(seed), openfga)
    driver.follow(store)
    verdicts = set()
    for user in ["user:2", "user:3", "user:4", "user:nobody", "user:*"]:
        questions = [(type, relation) for type in TYPES for relation in RELATIONS]
        checks = [
            {"tuple_key": tuple_key(f"{user} {r} {t}:{id}"), "correlation_id": f"{t}{r}{id}"}
            for t, r in questions
            for id in IDS
        ]
        answers = store.post("batch-check", {"checks": checks})["result"]
        for type, relation in questions:
            allowed = [id for id in IDS if answers[f"{type}{relation}{id}"]["allowed"]]
            assert driver.visible(user, IDS, relation, type) == allowed, (user, relation, type)
            found = driver.do("candidates", user=user, type=type, relation=relation)
            assert set(allowed) <= set(found)
            assert len(set(found)) == len(found)
            verdicts |= {id in allowed for id in IDS}
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", range(5))
def test_loops_of_groups_mean_reachability_in_any_order(driver, seed):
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


def test_too_deep_is_unknown_and_spoils_nothing_nearer(driver):
    chain = [f"doc:{n + 1} parent doc:{n}" for n in range(40)]
    driver.load(
        DOCUMENTS, [*chain, "user:ann viewer doc:40", "doc:0 parent doc:x", "doc:20 parent doc:x"]
    )
    with pytest.raises(Failure, match="unavailable: .* nested too deeply"):
        driver.visible("user:ann", ["0"])
    assert driver.visible("user:ann", ["x"]) == ["x"]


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
