"""Row relations, contextual tuples and wide groups on random models, against the real server."""

import os
from itertools import compress, product

import pytest

from declared.setting import configuration, ids, login
from permission.driver import THIS, but_not, computed, inherited, intersection, model, union
from permission.random_models import IDS, RELATIONS, TYPES, USERS, RandomStore
from support.keysetd import Keysetd
from support.openfga import tuple_key

SEEDS = range(int(os.environ.get("KEYSETD_TEST_MODELS", "2")))
SHAPES = ["acyclic", "cyclic", "layered"]
CALLERS = ["user:2", "user:3", "user:nobody"]
ROW_IDS = [*IDS, "new"]


def row_relation(name: str, form: str, constant: str | None = None) -> dict:
    type, _, relation = form.removesuffix(":*").partition("#")
    constant = "*" if form.endswith(":*") else constant
    return {"name": name, "user_type": type, "user_relation": relation or None} | {
        "constant_id": constant
    }


def user_of(relation: dict, id: str) -> str:
    suffix = f"#{relation['user_relation']}" if relation["user_relation"] else ""
    return f"{relation['user_type']}:{id}{suffix}"


class RandomRows:
    """Rows of the type `a`. Some of the store's tuples are given as contextual ones instead."""

    def __init__(self, sample: RandomStore):
        self.sample, rng = sample, sample.rng
        forms = [
            (name, form) for name, (_, text) in sample.types["a"].items() for form in text.split()
        ]
        self.relations = [
            row_relation(*pair, rng.choice([None] * 6 + IDS[2:3])) for pair in rng.sample(forms, 3)
        ]
        choices = [*ROW_IDS, "nobody", None]
        self.rows = [
            [id, *(each["constant_id"] or rng.choice(choices) for each in self.relations)]
            for id in ROW_IDS
        ]
        self.contextual = rng.sample(sample.tuples, rng.choice([0, 5, len(sample.tuples) // 2]))
        self.stored = [fact for fact in sample.tuples if fact not in self.contextual]

    def tuples_for(self, row: list) -> list[str]:
        object = f"a:{row[0]}"
        replaced = tuple(f" {each['name']} {object}" for each in self.relations)
        return [fact for fact in self.sample.tuples if not fact.endswith(replaced)] + [
            f"{user_of(each, id)} {each['name']} {object}"
            for each, id in zip(self.relations, row[1:], strict=True)
            if id
        ]

    def question(self, user: str, relation: str) -> dict:
        return {
            "user": user,
            "type": "a",
            "relation": relation,
            "row_relations": self.relations,
            "contextual_tuples": [*map(tuple_key, self.contextual)],
        }

    def permission(self, relation: str) -> dict:
        """The same question as a list asks it, of a table with the columns c0, c1 and so on."""
        templates = [
            {each["name"]: user_of(each, each["constant_id"] or f"{{c{n}}}")}
            for n, each in enumerate(self.relations, 1)
        ]
        return {"object": "a:{c0}", "relation": relation, "row_relations": templates} | {
            "contextual_tuples": [*map(tuple_key, self.contextual)]
        }


def ask_server(empty_store, tuples: list[str], questions: list[str]) -> list[bool]:
    """Each row needs other stored tuples left out, so all tuples are sent as contextual ones."""
    contextual = {"tuple_keys": [*map(tuple_key, tuples)]}
    checks = [
        {"tuple_key": tuple_key(text), "contextual_tuples": contextual, "correlation_id": str(n)}
        for n, text in enumerate(questions)
    ]
    answers = empty_store.post("batch-check", {"checks": checks})["result"]
    return [answers[str(n)]["allowed"] for n in range(len(questions))]


def allowed_rows(driver, table: RandomRows, user: str, relation: str) -> list[str]:
    """The rows that keysetd allows. Their order must not matter, and candidates must cover them."""
    question = table.question(user, relation)
    allowed, backward = (
        driver.do("check", ids=[id for row in rows for id in row], **question)["allowed"]
        for rows in (table.rows, table.rows[::-1])
    )
    assert allowed == backward[::-1]
    candidates = driver.do("row_candidates", **question)
    if candidates == "unlistable":
        assert any(each["constant_id"] for each in table.relations)
        return allowed
    assert all(len(set(each)) == len(each) for each in candidates)
    for row in table.rows:
        is_candidate = any(id in each for id, each in zip(row, candidates, strict=True))
        assert is_candidate or row[0] not in allowed, (user, relation, row)
    return allowed


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_agree_with_the_server(driver, openfga, databases, shape, seed):
    sample = RandomStore(openfga, shape, 1000 + seed)
    table, rules = RandomRows(sample), model(**sample.types)
    files = driver.files(rules, table.stored)
    driver.do("open", **files)
    asked = list(product([*CALLERS, "user:*"], RELATIONS))
    ours = {pair: allowed_rows(driver, table, *pair) for pair in asked}

    empty_store = openfga.store(rules)
    for row in table.rows:
        tuples, object = table.tuples_for(row), f"a:{row[0]}"
        questions = [f"{user} {relation} {object}" for user, relation in asked]
        theirs = set(compress(asked, ask_server(empty_store, tuples, questions)))
        for user, relation in asked:
            if (user, relation) in theirs:
                assert row[0] in ours[user, relation], (user, relation, row)
            elif row[0] in ours[user, relation]:
                # The server may deny by chance where a cycle is subtracted.
                assert sample.holding(tuples).subtracts_a_cycle((object, relation))

    with databases.fresh("sqlite") as database:
        database.execute("CREATE TABLE a (c0 TEXT PRIMARY KEY, c1 TEXT, c2 TEXT, c3 TEXT)")
        database.insert("a", ({f"c{n}": id for n, id in enumerate(row)} for row in table.rows))
        common = {"from": "a", "key": "c0", "fields": {"id": "c0"}}
        lists = {name: common | {"permission": table.permission(name)} for name in RELATIONS}
        with Keysetd(configuration(database, lists, openfga=files)) as server:
            for user, relation in product(CALLERS, RELATIONS):
                rows = server.walk(f"/{relation}", login(user.removeprefix("user:")), page_size=2)
                assert ids(rows) == ours[user, relation]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_many_empty_groups_and_parents_change_no_answer(driver, openfga, shape, seed):
    sample = RandomStore(openfga, shape, 2000 + seed)
    table = RandomRows(sample)
    hops = [fact.split() for fact in sample.tuples if not fact.startswith("user:")]
    padding = [
        f"{user.replace(':', f':empty{n}-')} {relation} {object}"
        for user, relation, object in sample.rng.sample(hops, 12)
        for n in range(140)
    ]

    def answers(tuples):
        driver.load(model(**sample.types), tuples)
        plain = product([*USERS, "a:1#r1"], TYPES, RELATIONS)
        return [driver.visible(user, IDS, relation, type) for user, type, relation in plain] + [
            allowed_rows(driver, table, *pair) for pair in product(CALLERS, RELATIONS)
        ]

    assert answers(padding + table.stored) == answers(table.stored)


def documents(viewer: dict) -> dict:
    return model(
        org={"member": (THIS, "user")},
        folder={"parent": (THIS, "folder"), "viewer": (union(THIS, inherited("viewer")), "user")},
        doc={
            "org": (THIS, "org"),
            "parent": (THIS, "folder"),
            "owner": (THIS, "user user:*"),
            "reader": (THIS, "user"),
            "viewer": (viewer, ""),
        },
    )


GRANTED = union(computed("reader"), computed("owner"), inherited("viewer"))
PLACED = [row_relation("parent", "folder"), row_relation("owner", "user")]
FACTS = [
    "user:ann member org:acme",
    "user:ann viewer folder:top",
    "folder:top parent folder:sub",
    "user:ann reader doc:shared",
    "user:ann owner doc:stale",
    *(f"folder:sub parent doc:{n}" for n in range(20)),
    *(f"user:bob viewer folder:{n}" for n in range(20)),
]


def candidates(driver, relations: list[dict], **more):
    question = {"user": "user:ann", "type": "doc", "relation": "viewer"} | more
    return driver.do("row_candidates", row_relations=relations, **question)


def test_candidates_are_shares_folders_and_the_owner(driver):
    driver.load(documents(GRANTED), FACTS)
    assert candidates(driver, PLACED, cap=4) == [["shared"], ["top", "sub"], ["ann"]]
    assert candidates(driver, PLACED, cap=3) == "too many"
    assert candidates(driver, PLACED, user="user:new") == [[], [], ["new"]]


def test_a_constant_that_grants_makes_rows_unlistable(driver):
    driver.load(documents(GRANTED), FACTS)
    assert candidates(driver, [row_relation("owner", "user:*")]) == "unlistable"
    assert candidates(driver, [row_relation("parent", "folder", "sub")]) == "unlistable"
    other = [row_relation("parent", "folder", "7"), row_relation("owner", "user", "bob")]
    assert candidates(driver, other) == [["shared"], [], []]


def test_candidates_take_the_narrow_part_of_an_intersection(driver):
    driver.load(documents(intersection(inherited("member", "org"), GRANTED)), FACTS)
    relations = [*PLACED, row_relation("org", "org")]
    assert candidates(driver, relations)[1:] == [["top", "sub"], ["ann"], []]
    everyone = [row_relation("owner", "user:*"), row_relation("org", "org")]
    assert candidates(driver, everyone) == [[], [], ["acme"]]


def test_a_chain_may_leave_a_row_and_come_back(driver):
    rules = model(
        folder={"viewer": (THIS, "doc#owner")},
        doc={
            "parent": (THIS, "folder"),
            "owner": (THIS, "user"),
            "viewer": (inherited("viewer"), ""),
        },
    )
    driver.load(rules, ["doc:1#owner viewer folder:f"])
    rows = ["2", "f", "ann", "1", "f", "ann", "3", "f", "ann", "1", "f", "bob"]
    assert driver.visible("user:ann", rows, row_relations=PLACED) == ["1"]
    assert candidates(driver, PLACED) == [[], [], ["ann"]]


def test_a_subtracted_cycle_still_denies_among_many_groups(driver):
    rules = model(
        group={"member": (THIS, "user team#member")},
        team={"member": (THIS, "user group#member")},
        doc={
            "blocked": (THIS, "team#member"),
            "viewer": (but_not(THIS, computed("blocked")), "user"),
        },
    )
    empty = [f"team:{n}#member blocked doc:{id}" for n in range(300) for id in "12"]
    cycle = ["team:a#member member group:b", "group:b#member member team:a"]
    grants = ["user:ann viewer doc:1", "user:ann viewer doc:2"]
    driver.load(rules, [*empty, *cycle, "team:a#member blocked doc:1", *grants])
    assert driver.visible("user:ann", "12") == ["2"]


def test_a_row_whose_id_no_object_can_have_is_denied(driver):
    driver.load(documents(GRANTED), FACTS)
    rows = [id for own in ("ok", "x" * 300, "a\x01", "*", None) for id in (own, "top", None)]
    assert driver.visible("user:ann", rows, row_relations=PLACED) == ["ok"]
