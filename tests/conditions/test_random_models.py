"""Random models, conditions, contexts and contextual tuples against the real server.

KEYSETD_TEST_STORES sets the number of stores, and KEYSETD_TEST_SEED the seed of the first.
"""

import json
import os
import random
from collections import Counter
from itertools import product

from conditions.cel import condition
from permission.driver import (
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

STORES = int(os.environ.get("KEYSETD_TEST_STORES", "8"))
FIRST = int(os.environ.get("KEYSETD_TEST_SEED", "0"))
TYPES, RELATIONS, IDS = "ab", ["r0", "r1", "r2"], "0123"
USERS = ["user:1", "user:2"]
GOALS = [*product(TYPES, IDS, RELATIONS)]

CONDITIONS = (
    condition("low", "x < limit", x="int", limit="int")
    | condition("ratio", "6 / x > 2 || open", x="int", open="bool")
    | condition("until", "now < end", now="timestamp", end="timestamp")
    | condition("uncovered", "[x].map(n, n * 2)[0] < limit", x="int", limit="int")
)
VALUES = {
    "x": [0, 1, 2, 3],
    "limit": [1, 3],
    "open": [True, False],
    "now": ["2025-01-01T00:00:00Z", "2027-01-01T00:00:00Z"],
    "end": ["2026-01-01T00:00:00Z"],
}


class RandomStore:
    """Its tuples lead only to higher ids, because the server decides cycles by chance."""

    def __init__(self, server, rng: random.Random, is_covered: bool):
        self.rng = rng
        self.names = ["low", "ratio", "until"] if is_covered else ["ratio", *["uncovered"] * 3]
        while True:
            self.types = {type: self._relations() for type in TYPES}
            try:
                self.store = server.store(model(**self.types) | {"conditions": CONDITIONS})
                break
            except Refused:
                continue
        keys = dict(self._tuple() for _ in range(70))
        plain = [fact for fact, key in keys.items() if "condition" not in key]
        self.contextual = [keys.pop(fact) for fact in rng.sample(plain, min(4, len(plain)))]
        self.tuples = [*keys.values()]
        self.store.write(*self.tuples)

    def copies(self, count: int):
        """Yields itself with a new store each time, for which the server picks methods anew."""
        for _ in range(count):
            rules = model(**self.types) | {"conditions": CONDITIONS}
            self.store = self.store.server.store(rules, self.tuples)
            yield self

    def _forms(self, *users: str) -> str:
        suffixes = ["", "", "", *(f"?{name}" for name in self.names)]
        pairs = [(user, self.rng.sample(suffixes, self.rng.choice([1, 2]))) for user in users]
        return " ".join(sorted({user + suffix for user, chosen in pairs for suffix in chosen}))

    def _rule(self, leaves: list[dict], depth: int = 0) -> dict:
        if depth < 2 and self.rng.random() < 0.55:
            operator = self.rng.choice([union, union, intersection, but_not])
            return operator(self._rule(leaves, depth + 1), self._rule(leaves, depth + 1))
        return self.rng.choice(leaves)

    def _relations(self) -> dict:
        relations = {"parent": (THIS, self._forms(*self.rng.choice(["a", "b", "ab"])))}
        usersets = [f"{type}#{relation}" for type, relation in product(TYPES, RELATIONS)]
        for level, name in enumerate(RELATIONS):
            earlier = map(computed, RELATIONS[:level])
            rule = self._rule([THIS, THIS, inherited(self.rng.choice(RELATIONS)), *earlier])
            forms = self._forms("user", *self.rng.sample(["user:*", *usersets], 2))
            relations[name] = (rule, forms if "this" in json.dumps(rule) else "")
        return relations

    def context(self, names, share: float) -> dict:
        return {name: self.rng.choice(VALUES[name]) for name in names if self.rng.random() < share}

    def _tuple(self) -> tuple[str, dict]:
        choices = [
            (type, relation, form)
            for type, relations in self.types.items()
            for relation, (_, forms) in relations.items()
            for form in forms.split()
        ]
        type, relation, form = self.rng.choice(choices)
        user, _, name = form.partition("?")
        id, higher = sorted(self.rng.sample(IDS, 2))
        if user == "user":
            user, id = self.rng.choice(USERS), self.rng.choice(IDS)
        elif user != "user:*":
            user = f"{user[0]}:{higher}{user[1:]}"
        fact = f"{user} {relation} {type}:{id}"
        if not name:
            return fact, tuple_key(fact)
        stored = self.context(CONDITIONS[name]["parameters"], 0.5)
        return fact, tuple_key(fact) | {"condition": {"name": name, "context": stored}}

    def ask_server(self, user: str, context: dict, contextual: list[dict], goals) -> list[str]:
        checks = [
            {
                "tuple_key": tuple_key(f"{user} {relation} {type}:{id}"),
                "correlation_id": str(number),
                "context": context,
                "contextual_tuples": {"tuple_keys": contextual},
            }
            for number, (type, id, relation) in enumerate(goals)
        ]
        answers = self.store.post("batch-check", {"checks": checks})["result"]
        return [
            json.dumps(answers[str(n)].get("allowed", "error")).strip('"')
            for n in range(len(goals))
        ]

    def always_answers(self, answer: str, goal, request: dict) -> bool:
        """Tells whether the server gives this answer whatever the missing parameters are."""
        contexts = (dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values()))
        user, given, contextual = request.values()
        return all(
            self.ask_server(user, each | given, contextual, [goal]) == [answer] for each in contexts
        )


def ask_keysetd(driver, goal, **request) -> str:
    type, id, relation = goal
    question = {"type": type, "relation": relation, **request}
    try:
        is_allowed = bool(driver.visible(ids=[id], **question))
    except Failure as failure:
        assert "condition" in str(failure)
        return "error"
    assert not is_allowed or id in driver.do("candidates", **question)
    return json.dumps(is_allowed)


def test_agrees_with_the_server(driver, openfga):
    outcomes, wrong = Counter(), []
    for seed in range(FIRST, FIRST + STORES):
        rng, is_covered = random.Random(seed), seed % 2 == 0
        sample = RandomStore(openfga, rng, is_covered)
        driver.follow(sample.store, max_staleness=60)
        for user, share in product(USERS, [1, 0.7]):
            context = sample.context(VALUES, share)
            # Where a row's answer does not depend on an uncovered condition, keysetd does not ask
            # the server, and so would not see the server fail for lack of that one's parameters.
            context |= {} if is_covered else sample.context(["x", "limit"], 1)
            contextual = rng.choice([[], sample.contextual])
            request = {"user": user, "context": context, "contextual_tuples": contextual}
            answers = sample.ask_server(user, context, contextual, GOALS)
            for goal, theirs in zip(GOALS, answers, strict=True):
                ours = ask_keysetd(driver, goal, **request)
                outcomes[ours] += 1
                # The server chooses among its methods at random, and some meet other errors.
                retries = (
                    each.ask_server(user, context, contextual, [goal])
                    for each in sample.copies(100)
                )
                if ours != theirs and "error" in (ours, theirs) and [ours] in retries:
                    outcomes["after a retry"] += 1
                elif theirs == "error" != ours and sample.always_answers(ours, goal, request):
                    outcomes["needless error"] += 1
                elif ours != theirs:
                    wrong.append(f"seed {seed}: {goal} for {request} is {ours}, not {theirs}")
        assert not is_covered or driver.do("stats")["batch_check"] == 0
        outcomes["batches"] += driver.do("stats")["batch_check"]
    print(dict(outcomes))
    assert not wrong, "\n".join(wrong)
    assert min(outcomes[name] for name in ("true", "false", "error", "batches")) > STORES
    assert outcomes["needless error"] <= STORES / 20
