"""Seeded random models and tuples, with cycles and long chains, to compare with the real server."""

import copy
import json
import random
from collections import defaultdict
from collections.abc import Iterator

from permission.driver import THIS, but_not, computed, inherited, intersection, model, union
from support.openfga import OpenFGA, Refused, tuple_key

TYPES = ["a", "b"]
RELATIONS = ["r0", "r1", "r2", "r3"]
USERSETS = [f"{type}#{relation}" for type in TYPES for relation in RELATIONS]
IDS = [str(n) for n in range(5)]
USERS = ["user:2", "user:3", "user:4", "user:nobody", "user:*"]

Goal = tuple[str, str]  # an object and a relation


class RandomStore:
    """A store on the server, in one of these shapes.

    acyclic: Any rules, and tuples that lead only to higher ids.
    cyclic:  Any rules, and tuples that lead anywhere.
    layered: Tuples lead anywhere, but a relation recurs only through a union. The server
             evaluates such a model by other methods.
    deep:    Like cyclic, with some tuples stretched into chains of more than 25 hops.
    """

    def __init__(self, server: OpenFGA, shape: str, seed: int):
        self.shape, self.rng = shape, random.Random(f"{shape} {seed}")
        while True:
            self.types = self._random_types()
            try:
                self.store = server.store(model(**self.types))
                break
            except Refused:
                continue
        self._short_tuples = self._random_tuples()
        hops = [fact for fact in self._short_tuples if not fact.startswith("user:")]
        self._chains = self.rng.sample(hops, 4) if shape == "deep" else []
        self.tuples = self.with_chains_of(self.rng.randrange(26, 32))
        self.store.write(*self.tuples)
        self._users = _users_by_goal(self.tuples)

    def holding(self, tuples: list[str]) -> "RandomStore":
        """A copy for which subtracts_a_cycle() judges other tuples."""
        other = copy.copy(self)
        other._users = _users_by_goal(tuples)
        return other

    def _random_rule(self, leaves: list[dict], depth: int = 0) -> dict:
        if depth < 2 and self.rng.random() < 0.6:
            operator = self.rng.choice([union, union, intersection, but_not])
            return operator(*(self._random_rule(leaves, depth + 1) for _ in range(2)))
        return self.rng.choice(leaves)

    def _any_relation(self, level: int) -> tuple[dict, str]:
        earlier = map(computed, RELATIONS[:level])
        rule = self._random_rule([THIS, THIS, inherited(self.rng.choice(RELATIONS)), *earlier])
        forms = ["user", *self.rng.sample(["user:*", *USERSETS], 2)]
        return rule, " ".join(forms) if "this" in json.dumps(rule) else ""

    def _layered_relation(self, type: str, level: int) -> tuple[dict, str]:
        name, earlier = RELATIONS[level], RELATIONS[:level]
        leaves = [*map(computed, earlier), *map(inherited, earlier)]
        if level >= 2 and self.rng.random() < 0.8:
            return but_not(THIS, self._random_rule(leaves, 1)), "user user:*"
        parts = [THIS, *self.rng.sample([*leaves, inherited(name)], self.rng.choice([0, 0, 1]))]
        usersets = [f"{type}#{name}", *(f"{other}#{name}" for other in TYPES)]
        return union(*parts) if parts[1:] else THIS, f"user {self.rng.choice(usersets)}"

    def _random_types(self) -> dict:
        types = {}
        for type in TYPES:
            parents = self.rng.choice([type, "a b"]) if self.shape == "layered" else "a b"
            types[type] = {"parent": (THIS, parents)} | {
                name: self._layered_relation(type, level)
                if self.shape == "layered"
                else self._any_relation(level)
                for level, name in enumerate(RELATIONS)
            }
        if self.shape == "deep":
            for relations in types.values():
                for name, (rule, forms) in relations.items():
                    step = "step" if name == "parent" else "step#member"
                    relations[name] = rule, forms and f"{forms} {step}"
            types["step"] = {
                "parent": (THIS, "a b step"),
                "member": (THIS, " ".join(["user", "step#member", *USERSETS])),
            } | {name: (inherited(name), "") for name in RELATIONS}
        return types

    def _random_tuples(self) -> list[str]:
        """The server tries every path through a cycle, so stores with cycles must be sparse."""
        tuples = set()
        for _ in range({"acyclic": 90, "cyclic": 55, "layered": 80, "deep": 45}[self.shape]):
            type, ids = self.rng.choice(TYPES), self.rng.sample(IDS, 2)
            object_id, user_id = sorted(ids) if self.shape == "acyclic" else ids
            name, (_, forms) = self.rng.choice(list(self.types[type].items()))
            if forms := [form for form in forms.split() if not form.startswith("step")]:
                form = self.rng.choice(forms)
                kind, mark, relation = form.partition("#")
                user = form if form == "user:*" else f"{kind}:{user_id}{mark}{relation}"
                tuples.add(f"{user} {name} {type}:{object_id}")
        return sorted(tuples)

    def with_chains_of(self, hops: int) -> list[str]:
        """The store's tuples with chains of this length, which does not change any answer."""
        tuples = [fact for fact in self._short_tuples if fact not in self._chains]
        for number, fact in enumerate(self._chains):
            tuples += _stretch(fact, number, hops)
        return tuples

    def ask_server(self, user: str, goals: list[Goal]) -> list[bool]:
        checks = [
            {"tuple_key": tuple_key(f"{user} {relation} {object}"), "correlation_id": str(n)}
            for n, (object, relation) in enumerate(goals)
        ]
        answers = self.store.post("batch-check", {"checks": checks})["result"]
        return [answers[str(n)]["allowed"] for n in range(len(goals))]

    def subtracts_a_cycle(self, goal: Goal) -> bool:
        """Whether the goal depends on a `but not` whose right side leads into a cycle."""
        subtracted = [
            other
            for each in self._reachable([goal])
            for other, is_subtracted in self._dependencies(each)
            if is_subtracted
        ]
        return any(
            each in self._reachable([other for other, _ in self._dependencies(each)])
            for each in self._reachable(subtracted)
        )

    def _reachable(self, goals: list[Goal]) -> set[Goal]:
        found = set()
        while goals:
            if (goal := goals.pop()) not in found:
                found.add(goal)
                goals += [other for other, _ in self._dependencies(goal)]
        return found

    def _dependencies(self, goal, rule=None, is_subtracted=False) -> Iterator[tuple[Goal, bool]]:
        object, relation = goal
        ((kind, body),) = (rule or self.types[object.partition(":")[0]][relation][0]).items()
        if kind == "this":
            usersets = [user for user in self._users[goal] if "#" in user]
            yield from ((tuple(user.split("#")), is_subtracted) for user in usersets)
        elif kind == "computedUserset":
            yield (object, body["relation"]), is_subtracted
        elif kind == "tupleToUserset":
            for parent in self._users[object, "parent"]:
                yield (parent, body["computedUserset"]["relation"]), is_subtracted
        elif kind == "difference":
            yield from self._dependencies(goal, body["base"], is_subtracted)
            yield from self._dependencies(goal, body["subtract"], True)
        else:
            for child in body["child"]:
                yield from self._dependencies(goal, child, is_subtracted)


def _users_by_goal(tuples: list[str]) -> dict[Goal, list[str]]:
    users = defaultdict(list)
    for user, relation, object in map(str.split, tuples):
        users[object, relation].append(user)
    return users


def _stretch(fact: str, number: int, hops: int) -> list[str]:
    """Tuples that mean the same as one, but take this many hops."""
    user, relation, object = fact.split()
    step_relation, suffix = ("parent", "") if relation == "parent" else ("member", "#member")
    steps = [f"step:{number}-{n}" for n in range(hops - 1)]
    users = [user, *(step + suffix for step in steps)]
    targets = [*(f"{step_relation} {step}" for step in steps), f"{relation} {object}"]
    return [f"{who} {target}" for who, target in zip(users, targets, strict=True)]
