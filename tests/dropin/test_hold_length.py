"""How long a grant without a binding is held: 2 s, and 30 ms for each step that BiSheng takes."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from bisheng.site import CONFIG, Site
from bisheng.world import FOLDER, World
from dropin.grants import ME, OPEN_SPACE, READER, Grant, add_row, make_world, new_grant
from dropin.live import (
    HOLD_SECONDS,
    SECONDS_PER_USER,
    await_hold,
    await_ready,
    following,
    save_rules,
    store_of,
)
from support import keysetd
from support.databases import only_on
from support.programs import wait_for

CLOCK_SLACK = 0.01
CROWD = range(100, 180)

# The reader is the only member of department 2. Each of these has the crowd as its members.
GROUP, DEPARTMENT = "user_group:2", "department:4"
IN_SQL_ONLY, IN_TUPLES_ONLY = "department:5", "department:6"

ABOVE_DEPARTMENT = "department:3"


def crowded_world() -> World:
    world = make_world()
    for path in ("/3/", "/3/4/", "/5/", "/6/"):
        world.add("department", dept_id=path, name=path, path=path)
    for user in CROWD:
        world.add("usergroup", user_id=user, group_id=2)
        for department in (4, 5):
            world.add("user_department", user_id=user, department_id=department)
        world.tuples |= {(f"user:{user}", "member", s) for s in (GROUP, DEPARTMENT, IN_TUPLES_ONLY)}
    return world


@dataclass
class Hold:
    """The times between which a hold must end. They allow for any delay of the test itself."""

    name: str
    grant: Grant
    earliest: float
    latest: float

    @classmethod
    def begin(cls, name: str, grant: Grant, steps: int, write: Callable[[], None]) -> "Hold":
        seconds = HOLD_SECONDS + steps * SECONDS_PER_USER
        earliest = time.monotonic() + seconds - CLOCK_SLACK
        write()
        grant.is_shown()  # keysetd has seen the write once it has answered.
        return cls(name, grant, earliest, time.monotonic() + seconds + CLOCK_SLACK)

    def has_ended(self) -> bool:
        asked = time.monotonic()
        if self.grant.is_shown():
            assert time.monotonic() >= self.earliest, f"{self.name}: shown too early"
            return True
        assert asked < self.latest, f"{self.name}: held too long"
        return False


def watch(*holds: Hold) -> None:
    while holds := [hold for hold in holds if not hold.has_ended()]:
        time.sleep(0.05)


@pytest.fixture
def crowded(install, openfga):
    def start(kind: str = "sqlite", **variables):
        world = crowded_world()
        store = store_of(world, openfga)
        return install(world, kind, **following(store), **variables), store

    return start


def test_a_hold_counts_the_users_of_all_that_is_written_together(crowded):
    site, store = crowded()
    crowd = len(CROWD)

    def case(name: str, users: int, *others: str, grant: Grant | None = None) -> Hold:
        g = grant or new_grant(site, store, "workflow", ME)
        tuples = [*g.tuples(), *(f"{other} {target}" for other in others for target in g.targets)]
        return Hold.begin(name, g, users, lambda: store.write(*tuples))

    after_another, with_revoked = (new_grant(site, store, "workflow", ME) for _ in range(2))
    store.write(f"{DEPARTMENT}#member editor {after_another.targets[0]}")
    site.world.bind(ABOVE_DEPARTMENT, "viewer", with_revoked.targets[0], "generous", True)
    alias = new_grant(site, store, "alias", ME)
    save_rules(site)
    after_another.is_shown()
    await_hold()

    watch(
        case("one user", 1),
        case("many users", 1 + crowd, *(f"user:{user} editor" for user in CROWD)),
        case("a group", 1 + crowd, f"{GROUP}#member editor"),
        case("another relation", 1 + crowd, f"{DEPARTMENT}#member viewer"),
        case("a subject twice", 1 + crowd, f"{GROUP}#member viewer", f"{GROUP}#member manager"),
        case("members in SQL", 1 + crowd, f"{IN_SQL_ONLY}#member editor"),
        case("members in tuples", 1 + crowd, f"{IN_TUPLES_ONLY}#member editor"),
        case("an alias", 1 + crowd, f"{GROUP}#member editor", grant=alias),
        case("an earlier grant", 1, grant=after_another),
        case("a subtree that is revoked", 1 + crowd, grant=with_revoked),
    )


def test_members_are_counted_on_every_database(crowded, kind):
    site, store = crowded(kind)
    add_row(site, "user_department", user_id=READER, department_id=5)
    store.write(f"{ME} member {IN_SQL_ONLY}")
    g = new_grant(site, store, "workflow", IN_SQL_ONLY)
    watch(Hold.begin(kind, g, 1 + len(CROWD), g.write))


def test_a_grant_of_several_writes_is_held_from_its_last(crowded):
    site, store = crowded()

    def write_slowly(g: Grant) -> Hold | None:
        """Returns None if the machine was too busy to keep the writes less than 2 s apart."""
        writes = [g.tuples()[0], *(f"user:{user} editor {g.targets[0]}" for user in CROWD[:5])]
        last = None
        for users, fact in enumerate(writes, 1):
            time.sleep(HOLD_SECONDS / 4)
            hold = Hold.begin("several writes", g, users, lambda fact=fact: store.write(fact))
            if last and hold.latest - last.earliest >= HOLD_SECONDS:
                return None
            if hold.has_ended():
                return None
            last = hold
        return last

    watch(wait_for(lambda: write_slowly(new_grant(site, store, "workflow", ME)), "timely writes"))


def test_the_binding_ends_a_long_hold_at_once(crowded):
    site, store = crowded(KEYSETD_HOLD_PER_USER="10s")
    add_row(site, "user_department", user_id=READER, department_id=4)
    g = new_grant(site, store, "workflow", DEPARTMENT)
    g.write()
    assert not g.is_shown()
    time.sleep(11)  # By default, the index forgets an arrival after 10 s.
    assert not g.is_shown()
    site.world.bind(ABOVE_DEPARTMENT, "editor", g.targets[0], "generous", True)
    save_rules(site)
    assert g.is_shown()


def test_a_lost_binding_is_held_for_each_file_in_its_space(crowded):
    """To make a space private, BiSheng drops its bindings, and then reads every file's tuples."""
    site, store = crowded()
    folder = f"folder:{add_row(site, 'knowledgefile', knowledge_id=99, file_type=FOLDER)}"
    g = new_grant(site, store, "knowledge_file", ME)
    files = [g.targets[0], *(f"knowledge_file:{1000 + n}" for n in range(79))]
    store.write(f"knowledge_space:{OPEN_SPACE} parent {folder}")
    store.write(*(f"{folder} parent {file}" for file in files))
    g.bind()
    g.write()
    assert not g.is_shown()
    watch(Hold.begin("a private space", g, 1 + len(files) + 1, g.unbind))


@only_on("sqlite")
@pytest.mark.parametrize("is_bound", [False, True], ids=["unbound", "bound"])
def test_readiness_waits_for_the_holds_of_an_import(database, openfga, tmp_path, is_bound):
    """A binding ends the wait. The rate would otherwise make it last longer than the test may."""
    world = crowded_world()
    world.add("user_department", user_id=READER, department_id=4)
    world.tuples.add((ME, "member", DEPARTMENT))
    flow = world.add("flow")["id"]
    world.grant(DEPARTMENT, "editor", f"workflow:{flow}")
    site = Site(world, database, tmp_path)
    if is_bound:
        world.bind(ABOVE_DEPARTMENT, "editor", f"workflow:{flow}", "generous", True)
        site.environment["KEYSETD_HOLD_PER_USER"] = "10s"
    site.load()
    site.environment |= following(store_of(world, openfga))
    with site.serve() as server:
        await_ready(server)
        assert site.client(READER).ids("/workflow/list") == [flow]


@only_on("mysql")
@pytest.mark.parametrize("source", ["api", "datastore"])
def test_a_restart_keeps_the_hold_on_a_grant_but_not_on_older_ones(
    database, stock_openfga, tmp_path, source
):
    world = crowded_world()
    world.add("user_department", user_id=READER, department_id=4)
    world.tuples.add((ME, "member", DEPARTMENT))
    site = Site(world, database, tmp_path)
    site.load()
    store = store_of(world, stock_openfga)
    site.environment |= following(store) | {"KEYSETD_HOLD_PER_USER": "1s"}
    if source == "datastore":
        site.environment["KEYSETD_OPENFGA_DATASTORE"] = database.url.rpartition("/")[0] + "/openfga"
    large, small = (new_grant(site, store, "workflow", who) for who in (DEPARTMENT, ME))
    large.write()
    small.write()
    time.sleep(8)  # This is longer than the overlap, which a load rereads in any case.

    with site.serve() as server:
        wait_for(lambda: site.client(READER).get(large.path).status == 200, "the load")
        assert (large.is_shown(), small.is_shown()) == (False, True)
        assert server.get("/readyz").status == 503
        world.bind(DEPARTMENT, "editor", large.targets[0], "restricted")
        save_rules(site)
        await_ready(server)
        assert not large.is_shown()


@pytest.mark.parametrize("rate", ["-1ms", "11s", "soon"])
def test_a_bad_rate_is_refused(rate):
    variables = {"KEYSETD_HOLD_PER_USER": rate, "KEYSETD_DATABASE_URL": "sqlite:absent.db"}
    variables |= {"KEYSETD_JWT_SECRET": keysetd.JWT_SECRET}
    variables |= {"KEYSETD_MODEL_FILE": "absent.json", "KEYSETD_TUPLES_FILE": "absent.jsonl"}
    result = keysetd.run("check", config=CONFIG, env=variables, status=2)
    assert "hold_per_user must be a duration" in result.stderr
