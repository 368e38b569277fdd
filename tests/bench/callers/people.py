"""The callers, and the model and tuples that give them their rights."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.callers.tables import ARCHIVE, FOLDERS, HUGE, LIVE, OLD_TEAM, OWNERS, team
from permission.driver import THIS, but_not, computed, inherited, model, union

READER = {"reader": (but_not(computed("viewer"), computed("blocked")), "")}
MODEL = model(
    group={"member": (THIS, "user")},
    team={"viewer": (THIS, "user group#member")},
    folder={
        "parent": (THIS, "team"),
        "viewer": (union(THIS, inherited("viewer")), "user group#member"),
        "blocked": (THIS, "user"),
    }
    | READER,
    doc={
        "parent": (THIS, "folder"),
        "owner": (THIS, "user"),
        "viewer": (union(THIS, computed("owner"), inherited("viewer")), "user"),
        "blocked": (inherited("blocked"), ""),
    }
    | READER,
)


@dataclass(frozen=True)
class Caller:
    name: str
    teams: Sequence[int] = ()
    folders: Sequence[int] = ()
    groups: Sequence[int] = ()  # Each group sees the folder that has its number.
    blocked: Sequence[int] = ()  # folders
    shares: Sequence[int] = ()  # documents
    owns: bool = False
    lists: Sequence[str] = ("folder", "row_relations", "allowed", "stored")
    id: int = 0

    def visible_folders(self) -> list[int]:
        inherited = (folder for number in self.teams for folder in team(number))
        return sorted({*inherited, *self.folders, *self.groups} - {*self.blocked})

    def tuples(self) -> Iterator[tuple[str, str, str]]:
        user = f"user:{self.id}"
        yield from ((user, "viewer", f"team:{number}") for number in self.teams)
        yield from ((user, "viewer", f"folder:{number}") for number in self.folders)
        yield from ((user, "member", f"group:{number}") for number in self.groups)
        yield from ((user, "blocked", f"folder:{number}") for number in self.blocked)
        yield from ((user, "viewer", f"doc:{number}") for number in self.shares)


def drawn(chance: random.Random, number: int, rows: int) -> Caller:
    """Each number has about ten times the folders of the last. Any share of them may be old."""
    count = round(10 ** (number + chance.uniform(-0.7, 0.3)))
    old = round(count * chance.choice([0, 0.1, 0.9, 0.99, 1]))
    folders = chance.sample([*OLD_TEAM, HUGE, *ARCHIVE], old) + chance.sample(LIVE, count - old)
    shares = chance.sample(range(1, rows + 1), chance.choice([0, 0, 10, 1000]))
    name = f"drawn {number}: {count:,} folders, {old:,} old"
    return Caller(name, folders=folders, shares=shares, owns=chance.random() < 0.5)


def everyone(rows: int, seed: int) -> list[Caller]:
    """The counts of rows in the names hold for a table of 1,000,000."""
    pick, chance = random.Random(0).sample, random.Random(seed)
    half, five = range(1, 50, 2), pick(LIVE, 5)
    newer = [folder for number in range(1, 6) for folder in team(number)]
    empty = range(FOLDERS.stop, FOLDERS.stop + 97_500)
    shares = pick(range(1, rows + 1), 200)
    with_tuples, stored = ("folder", "row_relations", "stored"), ("stored",)
    callers = [
        Caller("half", teams=half),
        Caller("one team", teams=[7]),
        Caller("five folders", folders=five),
        Caller("the old team", teams=[0]),
        Caller("the huge old folder", folders=[HUGE]),
        Caller("nothing"),
        Caller("2,000 old folders", folders=ARCHIVE),
        Caller("a mix", [0], five, shares=shares, owns=True, lists=["row_relations"]),
        Caller("but not a few", teams=[7, 8], blocked=team(7)[::5], lists=with_tuples),
        Caller("but not the new", teams=range(6), blocked=newer, lists=with_tuples),
        Caller("500 groups", groups=pick(LIVE, 500)),
        Caller("100,000 memberships", teams=half, folders=empty, lists=["allowed"]),
        Caller("10,000 old rows", folders=OLD_TEAM[::2], lists=stored),
        Caller("10,000 scattered rows", folders=pick(LIVE, 61), lists=stored),
        Caller("200,000 old rows", teams=[0], folders=[HUGE, *ARCHIVE], lists=stored),
        Caller("200,000 scattered rows", folders=pick(LIVE, 1220), lists=stored),
        *(drawn(chance, number, rows) for number in (1, 2, 3)),
    ]
    return [replace(c, id=n if c.owns else OWNERS + n) for n, c in enumerate(callers)]


def tuples(callers: list[Caller]) -> Iterator[tuple[str, str, str]]:
    """All but the documents' parents."""
    yield from ((f"team:{f // 100}", "parent", f"folder:{f}") for f in range(LIVE.stop))
    yield from ((f"group:{f}#member", "viewer", f"folder:{f}") for f in LIVE)
    for caller in callers:
        if caller.lists != ["allowed"]:
            yield from caller.tuples()
