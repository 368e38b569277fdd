"""A cursor continues the walk that it came from, and no other."""

import base64
import json
import re

import pytest

from bisheng.site import APPS, EACH_LIST, KNOWLEDGE, children
from bisheng.world import ADMIN, FOLDER, SPACE, World
from support.databases import only_on

pytestmark = only_on("sqlite")

FILES = children(1)
CODES = {KNOWLEDGE: 10991, APPS: 10550, FILES: 18070}
OTHER_ADMIN, OTHER_SPACE, A_FOLDER = 2, 8, 7
OTHER_WALKS = {
    KNOWLEDGE: {
        "sort_by": "create_time",
        "name": "lib",
        "type": 1,
        "permission_id": "view_kb",
        "preferred_ids": "3",
    },
    APPS: {
        "name": "work",
        "tag_id": 1,
        "flow_type": 99,
        "status": 2,
        "managed": True,
        "permission_id": "view_app",
    },
    FILES: {
        "order_field": "file_name",
        "order_sort": "desc",
        "parent_id": A_FOLDER,
        "file_ids": [1, 2, 3],
        "file_status": [2],
        "file_type": 1,
    },
}


@pytest.fixture(scope="module")
def world():
    world = World.plain(6)
    world.add("userrole", user_id=world.add_user("other admin"), role_id=1)
    world.add("knowledge", id=OTHER_SPACE, type=SPACE)
    world.add("knowledgefile", id=A_FOLDER, knowledge_id=1, file_type=FOLDER)
    return world


@pytest.fixture
def admin(site, short):
    return site.client(ADMIN, short)


def first_cursor(client, path) -> str:
    return client.get(path, page_size=2).page["next_cursor"]


def assert_refused(client, path, cursor, code=None, **query):
    got = client.refusal(path, cursor=cursor, **query)
    assert got == client.refused(400, code or CODES[path]), (path, cursor, query)


@pytest.mark.parametrize("path", EACH_LIST)
def test_a_cursor_survives_a_new_token_and_a_new_page_size(site, admin, path):
    cursor = first_cursor(admin, path)
    assert re.fullmatch(r"[\w-]+", cursor, re.ASCII), "the frontends do not URL-encode it"
    renamed = site.client(site.world.subject_claim(ADMIN) | {"user_name": "new"}, admin.short)
    assert renamed.ids(path, cursor=cursor, page_size=3) == admin.ids(path)[2:]


@pytest.mark.parametrize("path", EACH_LIST)
def test_an_altered_cursor(admin, path):
    cursor = first_cursor(admin, path)
    for at, character in enumerate(cursor):
        assert_refused(admin, path, cursor[:at] + "AB"[character == "A"] + cursor[at + 1 :])
    for length in range(1, len(cursor)):
        assert_refused(admin, path, cursor[:length])
    for tail in ("A", "AAAA", " ", "\0", "A" * 3000):
        assert_refused(admin, path, cursor + tail)


@pytest.mark.parametrize("path", EACH_LIST)
def test_an_invented_cursor(admin, path):
    unsealed = {"v": 1, "s": "flow|sort=update_time", "k": ["2025-01-02T03:04:05", 3]}
    for content in (unsealed, unsealed | {"k": [{}, []]}, [1], "text", None):
        cursor = base64.urlsafe_b64encode(json.dumps(content).encode()).rstrip(b"=")
        assert_refused(admin, path, cursor)


@pytest.mark.parametrize("path", EACH_LIST)
def test_a_cursor_from_another_walk(site, admin, path):
    cursor = first_cursor(admin, path)
    for name, value in OTHER_WALKS[path].items():
        assert_refused(admin, path, cursor, **{name: value})
    for other_list in set(EACH_LIST) - {path}:
        assert_refused(admin, other_list, cursor)
    assert_refused(site.client(OTHER_ADMIN, admin.short), path, cursor)


def test_a_cursor_from_another_space_or_tenant(site, admin):
    assert_refused(admin, children(OTHER_SPACE), first_cursor(admin, FILES), CODES[FILES])
    tenantless = site.client({"user_id": ADMIN}, admin.short)
    assert_refused(tenantless, KNOWLEDGE, first_cursor(admin, KNOWLEDGE))


def test_the_cursor_error_has_bishengs_shape(site):
    body = site.client(ADMIN).get(APPS, cursor="nonsense").json
    assert body["status_message"] == "Invalid pagination cursor"
    assert list(body["data"]) == ["exception"]
