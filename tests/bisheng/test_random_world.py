"""On random worlds, every row and field that keysetd sends is what the reference says."""

import os
import random
from collections import Counter

import pytest

from bisheng.random_world import WORDS, random_world
from bisheng.reference.lists import Refused, answer
from bisheng.reference.rights import Rights
from bisheng.rows import assert_same_rows
from bisheng.site import APPS, KNOWLEDGE, children
from bisheng.world import FOLDER, SPACE
from support.databases import KINDS

SEED = int(os.environ.get("KEYSETD_SEED", 0))
STATUS = {18000: 404, 18010: 404, 18040: 403}


@pytest.fixture(scope="module")
def world(kind):
    """A different one on each database."""
    return random_world(SEED * len(KINDS) + KINDS.index(kind))


def some_of(dice: random.Random, **options) -> dict:
    """For each parameter, one of its options; None leaves it out."""
    drawn = {name: dice.choice(values) for name, values in options.items()}
    return {name: value for name, value in drawn.items() if value is not None}


def searches(dice: random.Random) -> list:
    return [None] * 6 + ["", "ET", "1", dice.choice(WORDS)]


def knowledge_request(dice, world):
    pins = dice.sample(range(1, len(world.rows["knowledge"]) + 9), 25)
    return KNOWLEDGE, some_of(
        dice,
        permission_id=[None, "view_kb", "use_kb"],
        name=searches(dice),
        type=[None, None, None, 0, 0, 1, 2, 3],
        sort_by=[None, "update_time", "create_time", "name"],
        preferred_ids=[None, ", ".join(map(str, [*pins, "x", pins[0]]))],
    )


def apps_request(dice, _world):
    return APPS, some_of(
        dice,
        name=searches(dice),
        tag_id=[None] * 5 + [0, dice.randint(1, 7)],
        flow_type=[None] * 8 + [5, 5, 10, 10, 1],
        status=[None] * 4 + [1, 2],
        managed=[None] * 4 + [True, False],
        permission_id=[None, None, "view_app", "edit_app", "share_app", "delete_app", "fly"],
    )


def children_request(dice, world):
    spaces = [row["id"] for row in world.rows["knowledge"] if row["type"] == SPACE]
    space = dice.choice(spaces * 6 + [spaces[-1] + 1])
    items = [row for row in world.rows["knowledgefile"] if row["knowledge_id"] == space]
    folders = [row["id"] for row in items if row["file_type"] == FOLDER]
    anything = [row["id"] for row in world.rows["knowledgefile"]]
    return children(space), some_of(
        dice,
        parent_id=[None] * 5 + [0, dice.choice(anything), *folders],
        file_ids=[None] * 5 + [dice.sample(anything, 150)],
        order_field=[None, "file_type", "file_name", "file_size", "update_time"],
        order_sort=[None, "asc", "desc", "DESC"],
        file_status=[None] * 3 + [[2], dice.sample(range(1, 8), 3)],
        file_type=[None] * 6 + [0, 1],
    )


def subjects(world) -> list[dict]:
    """Every user, and the super admin again with the token of a tenant that is not theirs."""
    usual = [world.subject_claim(user["user_id"]) for user in world.rows["user"]]
    return [*usual, world.subject_claim(2) | {"tenant_id": 2}]


@pytest.mark.parametrize(
    ("make_request", "count"), [(knowledge_request, 12), (apps_request, 12), (children_request, 36)]
)
def test_lists_match_the_reference(site, make_request, count):
    dice = random.Random(f"{SEED} {site.database.kind}")
    seen = Counter()
    for subject in subjects(site.world):
        rights = Rights(site.world, subject)
        for _ in range(count):
            path, query = make_request(dice, site.world)
            client = site.client(subject, short=dice.random() < 0.5)
            size = dice.choice((2, 5, 20, 1000))
            context = f"{subject} {client.route(path)} {query} in pages of {size}"
            try:
                want = answer(rights, path, query)
            except Refused as refused:
                (code,) = refused.args
                assert client.refusal(path, **query) == client.refused(STATUS[code], code), context
                continue
            assert_same_rows(client.walk(path, page_size=size, **query), want, context)
            seen["rows"] += len(want)
            seen["walks of several pages"] += len(want) > size
    assert seen["rows"] > 500 and seen["walks of several pages"] > 10, "the world is too empty"
