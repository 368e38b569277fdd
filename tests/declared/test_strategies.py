"""Each strategy, and any mix of them within one page, gives the rows of the unpaged query."""

import json
import random
from functools import cache
from itertools import cycle
from pathlib import Path

import pytest

from declared.setting import configuration, permission_files
from declared.world import ROWS, SEED, SHARES, Case, Term, World, walk_both_ways
from permission.driver import THIS, but_not, computed, inherited, model, union
from support.keysetd import run
from support.openfga import OpenFGA, tuple_key
from support.programs import wait_for

MODEL = model(
    row={"viewer": (THIS, "user")},
    folder={"viewer": (THIS, "user")},
    team={"member": (THIS, "user")},
    doc={
        "parent": (THIS, "folder"),
        "reader": (THIS, "user"),
        "crew": (THIS, "team#member"),
        "blocked": (THIS, "user"),
        "viewer": (
            but_not(
                union(computed("reader"), computed("crew"), inherited("viewer")),
                computed("blocked"),
            ),
            "",
        ),
    },
)
ROW_RELATIONS = {"parent": "folder:{slot}", "crew": "team:{code}#member"}
BY_SLOT = {"column": "slot", "allowed": "SELECT slot FROM member WHERE who = :sub"}
BY_CODE = {"column": "code", "allowed": "SELECT code FROM member WHERE who = :sub;"}
PERMISSIONS = {
    "folder": {"object": "folder:{slot}", "relation": "viewer"},
    "relations": {"object": "doc:{n}", "relation": "viewer", "row_relations": ROW_RELATIONS},
    "allowed": BY_SLOT,
    "either": [BY_SLOT, BY_CODE],
    "pair": {"object": "row:{shelf}/{slot}", "relation": "viewer"},
    "uuid": {"object": "row:{uuid}", "relation": "viewer"},
    "public": "public",
}
CASES = 2 * len(PERMISSIONS)
FORCED = {
    "scan": "scan:9",
    "filter": "filter:5",
    "lookup": "lookup:12",
    "merge": "merge:7",
    "mixed": "merge:2,scan:3,skip:1,lookup:1,filter:4",
    "chosen": "",
}


class Grants:
    """The same on every database, so that OpenFGA is asked only once."""

    def __init__(self, rows: list[dict]):
        chance = random.Random(SEED)

        def drawn(form: str, share: float) -> set[str]:
            every = sorted({form.format(**row) for row in rows})
            return {name for name in every if chance.random() < share}

        self.slots = {user: drawn("{slot}", share) for user, share in SHARES.items()}
        self.codes = {user: drawn("{code}", share / 3) for user, share in SHARES.items()}
        self.tuples = []
        for user, share in SHARES.items():
            self.tuples += [f"user:{user} viewer folder:{slot}" for slot in self.slots[user]]
            self.tuples += [f"user:{user} member team:{code}" for code in self.codes[user]]
            self.tuples += [f"user:{user} reader doc:{n}" for n in drawn("{n}", share / 3)]
            self.tuples += [f"user:{user} blocked doc:{n}" for n in drawn("{n}", 0.2)]
        self.allowed = self._ask_openfga(rows)

    def _ask_openfga(self, rows: list[dict]) -> set[tuple[str, int]]:
        def question(user: str, row: dict) -> dict:
            own = [f"{who} {name} doc:{{n}}".format(**row) for name, who in ROW_RELATIONS.items()]
            return {
                "tuple_key": tuple_key(f"user:{user} viewer doc:{row['n']}"),
                "contextual_tuples": {"tuple_keys": [*map(tuple_key, own)]},
                "correlation_id": f"{user}-{row['n']}",
            }

        questions = [question(user, row) for user in SHARES for row in rows]
        answers = {}
        with OpenFGA() as openfga:
            store = openfga.store(MODEL, self.tuples)
            for first in range(0, len(questions), 50):
                batch = {"checks": questions[first : first + 50]}
                answers |= store.post("batch-check", batch)["result"]
        pairs = (name.split("-") for name, answer in answers.items() if answer["allowed"])
        return {(user, int(n)) for user, n in pairs}


@cache
def grants() -> Grants:
    return Grants([World.identity(n) for n in range(ROWS)])


class SharedWorld(World):
    """Rows are shared in each way that a list can declare, and `check` chooses the indexes."""

    def _index(self):
        self.cases = self.random.sample(self.cases, CASES)
        self.permissions = dict(zip((case.name for case in self.cases), cycle(PERMISSIONS)))
        for case in self.cases[:3]:  # A skip needs such a first term.
            case.terms.insert(
                0,
                Term(
                    self.random.choice(["big", "small", "id"]), self.random.choice(["asc", "desc"])
                ),
            )
            case.terms[1:] = [term for term in case.terms[1:] if term.sql != case.terms[0].sql]
        for number, case in enumerate(self.cases):
            if number < len(PERMISSIONS):
                case.key = [self.random.choice(["id", "n"])]
            if self.permissions[case.name] == "public" or self.random.random() < 0.3:
                case.query = {"shelves": self.random.choices(range(6), k=3)}
        for part in (0, 1):
            self.database.execute(f"CREATE UNIQUE INDEX by_id{part} ON part{part} (id)")
            self.database.execute(f"CREATE INDEX by_uuid{part} ON part{part} (uuid)")
        self.database.execute("CREATE TABLE member (who VARCHAR(9), slot INT, code VARCHAR(9))")
        members = [{"who": "all", "slot": None, "code": None}]
        for user in SHARES:
            members += [{"who": user, "slot": int(s), "code": None} for s in grants().slots[user]]
            members += [{"who": user, "slot": None, "code": c} for c in grants().codes[user]]
        self.database.insert("member", members * 2)

    def shows(self, case: Case, user: str, row: dict) -> bool:
        in_slot = str(row["slot"]) in grants().slots[user]
        is_allowed = {
            "folder": in_slot,
            "relations": (user, row["n"]) in grants().allowed,
            "allowed": in_slot,
            "either": in_slot or row["code"] in grants().codes[user],
            "pair": "{shelf}/{slot}".format(**row) in self.grants[user],
            "uuid": str(row["uuid"]) in self.grants[user],
            "public": True,
        }[self.permissions[case.name]]
        return is_allowed and row["shelf"] in case.query.get("shelves", range(5))

    def settings(self, case: Case) -> dict:
        permission = PERMISSIONS[self.permissions[case.name]]
        if "object" in permission:  # The tables share objects, which must be said for each.
            permission = permission | {"object": [permission["object"]] * case.parts}
        return case.settings() | {
            "permission": permission,
            "filters": {"shelves": "shelf IN (:shelves)"} if case.query else None,
        }


@pytest.fixture(scope="module")
def world(databases, kind):
    with databases.fresh(kind) as database:
        yield SharedWorld(database)


@pytest.fixture(scope="module")
def config(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("permissions")
    tuples = [f"user:{u} viewer row:{name}" for u, names in world.grants.items() for name in names]
    files = permission_files(folder, [], tuples + grants().tuples)
    Path(files["model_file"]).write_text(json.dumps(MODEL))
    lists = {case.name: world.settings(case) for case in world.cases}
    config = configuration(world.database, lists, openfga=files)
    script = run("check", config=config, status=None).stdout
    for line in script.splitlines():
        if line.startswith(("CREATE INDEX", "ALTER TABLE")):
            world.database.execute(line.removesuffix(";"))
    return config


@pytest.mark.parametrize("forced", FORCED)
def test_every_page_holds_exactly_the_next_rows(world, config, serve, forced):
    server = serve(config, {"KEYSETD_STRATEGIES": FORCED[forced]})
    for case in world.cases:
        walk_both_ways(world, server, case, world.random.choice(["half", "some", "some", "few"]))
    walk_both_ways(world, server, world.cases[0], "none")

    # DM8 has no catalog in which to find the index for a merge, and no known way to draw samples.
    possible = {"scan", "lookup"} | ({"filter", "merge"} if world.database.kind != "dm8" else set())
    wanted = possible if forced == "mixed" else possible & {forced}
    if forced == "mixed" and world.database.is_mysql:
        wanted |= {"skip"}

    def has_such_a_page() -> bool:
        checked = (
            line for line in server.log if world.permissions.get(line.get("list")) != "public"
        )
        return any(wanted <= set(line.get("strategy", "").split("+")) for line in checked)

    wait_for(has_such_a_page, f"a page that used {wanted}")
