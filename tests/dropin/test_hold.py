"""BiSheng writes a grant's tuple and its binding at different moments. Neither order may leak."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bisheng.site import children
from bisheng.world import FOLDER, SPACE
from dropin.grants import ME, READER, Grant, add_row, make_world, new_grant
from dropin.live import await_hold, following, installed, save_rules, store_of
from support.openfga import Proxy, tuple_key
from support.programs import wait_for

pytestmark = pytest.mark.xdist_group("mysql")

SUBJECTS = (ME, "user_group:1", "department:2")
RACER = ThreadPoolExecutor(1)

# Each grant here reaches one user. Its hold is made longer than a request may take, so that a busy
# machine needs no excuse. test_hold_length.py tests the default.
PER_USER = "4s"
HOLD_SECONDS = 6


@pytest.fixture(scope="module")
def installation(databases, openfga):
    world = make_world()
    store = store_of(world, openfga)
    variables = following(store) | {"KEYSETD_HOLD_PER_USER": PER_USER}
    with installed(databases, world, "mysql", **variables) as site:
        yield site, store


def new_grants(installation) -> list[Grant]:
    things = "knowledge_library alias workflow assistant knowledge_space folder knowledge_file"
    return [new_grant(*installation, what, who) for what in things.split() for who in SUBJECTS]


def never_shown(grant: Grant, *steps) -> None:
    """Lists the row during each step, and after it."""
    for step in steps:
        racing = RACER.submit(grant.is_shown)
        step()
        assert not (racing.result() or grant.is_shown()), (step.__name__, grant)


def test_a_restricted_grant_comes_and_goes_unseen(installation):
    cases = [(g, order) for order in (1, -1) for g in new_grants(installation)]
    for g, order in cases:
        never_shown(g, *[g.write, g.bind][::order])
    time.sleep(HOLD_SECONDS)  # Now only the hold on a lost binding can hide a row.
    for g, order in cases:
        assert not g.is_shown()
        never_shown(g, *[g.delete, g.unbind][::order])
    for g, order in cases:  # This time it is removed at once, and in the other order.
        never_shown(g, *[g.write, g.bind][::order], *[g.unbind, g.delete][::order])


def test_a_generous_grant_shows_at_once_and_leaves_nothing_for_the_next(installation):
    for g in new_grants(installation):
        never_shown(g, g.write)
        g.bind("generous")
        assert g.is_shown(), g
        g.delete()
        never_shown(g, g.unbind, g.write, g.bind)


def test_a_grant_that_stays_unbound_counts_after_the_hold(installation):
    grants = new_grants(installation)
    for g in grants[::2]:
        never_shown(g, g.write)
    for g in grants[1::2]:
        never_shown(g, g.bind, g.write, g.unbind)
    for g in grants:
        wait_for(g.is_shown, f"the hold on {g} to end")


def test_a_model_that_is_deleted_before_its_tuple(installation):
    site = installation[0]

    def delete_model():
        site.world.relation_models.pop()
        save_rules(site)

    g = new_grant(*installation, "workflow", ME)
    site.world.add_model("doomed", "editor", [])
    g.bind("doomed")
    never_shown(g, g.write, delete_model, g.unbind, g.delete)


def test_a_lost_binding_is_held_for_as_long_as_the_tuples_are_stale(install, openfga):
    world = make_world()
    store = store_of(world, openfga)
    with Proxy(openfga) as proxy:
        site = install(world, **following(store, proxy.url), KEYSETD_MAX_STALENESS="5m")
        witness, g = (new_grant(site, store, "workflow", ME) for _ in range(2))
        g.bind()
        g.write()
        witness.write()
        wait_for(witness.is_shown, "both tuples to be old")
        proxy.fault = lambda _: (500, b"")
        wait_for(lambda: site.server.get("/readyz").status == 503, "the outage")
        never_shown(g, g.delete, g.unbind)
        await_hold()
        assert witness.is_shown() and not g.is_shown()


def test_a_restricted_grant_that_changes_its_relation_stays_restricted(installation):
    """Without the old tuple, the member's rights in the space would reach the folder's files."""
    site, store = installation
    space = add_row(site, "knowledge", type=SPACE)
    member = {"business_id": str(space), "user_id": READER, "user_role": "MEMBER"}
    add_row(site, "space_channel_member", **member)
    folder = add_row(site, "knowledgefile", knowledge_id=space, file_type=FOLDER)
    file = add_row(site, "knowledgefile", knowledge_id=space, file_level_path=f"/{folder}")
    g = Grant(site, store, ME, [f"folder:{folder}"], children(space), file, parent=folder)
    assert g.is_shown()

    old = f"{ME} viewer folder:{folder}"
    site.world.bind(ME, "viewer", g.targets[0], "restricted")
    save_rules(site)
    store.write(old)

    def swap():
        changes = {"deletes": [old], "writes": g.tuples()}
        store.post("write", {k: {"tuple_keys": [*map(tuple_key, v)]} for k, v in changes.items()})

    never_shown(g, swap, g.bind)
