"""`keysetd can --explain`: the chain of tuples that grants a relation, or what each way lacked."""

import re
import textwrap
from itertools import product

import pytest

from permission.driver import (
    CONDITIONAL,
    DOCUMENTS,
    THIS,
    but_not,
    computed,
    inherited,
    model,
    union,
)
from permission.random_models import IDS, RELATIONS, TYPES, RandomStore
from permission.test_rows import SEEDS, SHAPES
from support.keysetd import run
from support.openfga import tuple_key

FOLDERS = model(
    team={"member": (THIS, "user team#member")},
    folder={"viewer": (THIS, "user team#member")},
    doc={
        "parent": (THIS, "folder"),
        "owner": (THIS, "user"),
        "blocked": (THIS, "user"),
        "viewer": (but_not(union(computed("owner"), inherited("viewer")), computed("blocked")), ""),
    },
)
FACTS = [
    "folder:a parent doc:1",
    "team:red#member viewer folder:a",
    "team:blue#member member team:red",
    "team:red#member member team:blue",
    "user:ann member team:blue",
    "user:cy owner doc:1",
    "user:cy blocked doc:1",
    "user:* owner doc:2",
]


def explained(settings: dict, question: str, status: int, *options) -> str:
    config = {"openfga": settings}
    return run("can", "--explain", *options, *question.split(), config=config, status=status).stdout


def test_a_grant_is_a_chain_of_tuples(driver, openfga):
    for settings in driver.files(FOLDERS, FACTS), openfga.store(FOLDERS, FACTS[:-1]).settings:
        assert explained(settings, "user:ann viewer doc:1", 0) == textwrap.dedent("""\
            allowed
            yes: viewer on doc:1
              yes: all of these
                yes: viewer on folder:a, through "folder:a parent doc:1"
                  yes: member on team:red, through "team:red#member viewer folder:a"
                    yes: member on team:blue, through "team:blue#member member team:red"
                      yes: the tuple "user:ann member team:blue"
                yes: none of these
                  no: blocked on doc:1
                    no: there is no tuple "user:ann blocked doc:1"
            """)


def test_a_denial_says_what_each_way_lacked(driver):
    files = driver.files(FOLDERS, FACTS)
    text = explained(files, "user:bob viewer doc:1", 1)
    assert text.startswith("denied\nno: viewer on doc:1\n")
    for lacking in ("owner doc:1", "viewer folder:a", "member team:red", "member team:blue"):
        assert f'no: there is no tuple "user:bob {lacking}"' in text
    assert 'through "team:red#member member team:blue" (see above)' in text

    assert re.search(
        r'no: none of these\n +yes: blocked on doc:1\n +yes: the tuple "user:cy blocked doc:1"',
        explained(files, "user:cy viewer doc:1", 1),
    )
    text = explained(files, "user:bob viewer doc:2", 1)
    assert '"user:* owner doc:2" (the model does not allow it)' in text
    assert "no: doc:2 has no parent to inherit viewer from" in text
    assert "doc:new has no parent" in explained(files, "user:bob viewer doc:new", 1)


def test_conditions_are_named(driver):
    fact = tuple_key("user:ann viewer doc:1") | {"condition": {"name": "cleared"}}
    files, question = driver.files(CONDITIONAL, [fact]), "user:ann viewer doc:1"
    assert "with cleared (the condition is true)" in explained(
        files, question, 0, "--context", '{"level": 3}'
    )
    assert "with cleared (the condition is false)" in explained(
        files, question, 1, "--context", '{"level": 2}'
    )
    assert re.search(r"^unknown\n.*\n  unknown: .*level", explained(files, question, 2))


def test_without_an_index_there_is_only_the_verdict(openfga):
    settings = openfga.store(FOLDERS, FACTS[:-1]).settings | {"max_tuples": 1}
    text = explained(settings, "user:ann viewer doc:1", 0)
    assert text.startswith("allowed\nyes: viewer on doc:1") and "BatchCheck" in text


def test_huge_stores_give_short_explanations(driver):
    wide = [f"group:{n}#member viewer doc:0" for n in range(3000)]
    deep = [f"doc:{n + 1} parent doc:{n}" for n in range(3000)]
    files = driver.files(DOCUMENTS, [*wide, *deep, "user:ann viewer doc:3000"])
    denial = explained(files, "user:bob viewer doc:0", 1)
    assert "2995 more tuples of viewer" in denial and "(not shown further)" in denial
    assert denial.count("\n") < 100
    assert explained(files, "user:ann viewer doc:2900", 0).endswith('"user:ann viewer doc:3000"\n')
    assert explained(files, "user:ann viewer doc:0", 0).endswith("(not shown further)\n")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_tuples_of_an_explanation_give_the_same_grant(driver, openfga, shape, seed):
    sample = RandomStore(openfga, shape, 3000 + seed)
    rules = model(**sample.types)
    driver.load(rules, sample.tuples)
    grants = {}
    for user, type, id, relation in product(["user:2", "user:3"], TYPES, IDS, RELATIONS):
        text = driver.do("explain", user=user, type=type, relation=relation, ids=[id])
        is_allowed = driver.visible(user, [id], relation, type) == [id]
        assert text.startswith(f"{'yes' if is_allowed else 'no'}: {relation} on {type}:{id}\n")
        named = re.findall(r'(?:through|the tuple) "(.*?)"', text)
        assert set(named) <= set(sample.tuples)
        if is_allowed:
            grants[user, type, id, relation] = named
    assert grants
    for (user, type, id, relation), named in grants.items():
        driver.load(rules, named)
        assert driver.visible(user, [id], relation, type) == [id], named
