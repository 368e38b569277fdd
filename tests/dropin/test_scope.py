"""The tenant that a super admin has switched to, which BiSheng keeps in Redis."""

import pickle
import signal

import pytest

from bisheng.site import APPS, CONFIG, KNOWLEDGE, children
from bisheng.world import ADMIN, SPACE, World
from dropin.live import installed
from support import keysetd
from support.redis import Redis

SUPER, ORDINARY = 2, 3
TENANTS = (1, 2, 300, 70000)  # Pickles have three widths of integer.


@pytest.fixture(scope="module")
def redis():
    with Redis(password="secret") as server:
        yield server


@pytest.fixture(scope="module")
def world():
    world = World.minimal()
    world.grant(f"user:{world.add_user('super')}", "super_admin", "system:global")
    world.add_user("ordinary")
    for tenant in TENANTS:
        if tenant != 1:
            world.add("tenant", id=tenant, tenant_code=str(tenant), parent_tenant_id=1)
        space = world.add("knowledge", type=SPACE, tenant_id=tenant)
        world.add("knowledgefile", knowledge_id=space["id"], tenant_id=tenant)
        for table in ("knowledge", "knowledge", "flow", "assistant"):
            world.add(table, tenant_id=tenant, name=str(tenant), user_id=ORDINARY)
        world.add("department", dept_id=str(tenant), name=str(tenant), tenant_id=tenant)
    return world


@pytest.fixture(scope="module")
def site(databases, world, redis):
    url = f"redis://:secret@127.0.0.1:{redis.port}/1"
    with installed(databases, world, KEYSETD_REDIS_URL=url, KEYSETD_ADMIN_SCOPE_TTL="1h") as site:
        yield site


@pytest.fixture(autouse=True)
def no_scopes(redis):
    redis.call("FLUSHALL")


def switch(redis, user: int, value: bytes = pickle.dumps("2")) -> None:
    redis.call("SET", f"admin_scope:{user}", value, "EX", 100, database=1)


def tenants_seen(site, user: int, path: str = KNOWLEDGE) -> set[int]:
    return {int(row["name"]) for row in site.client(user).walk(path)}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_of_every_protocol(site, redis, protocol):
    for tenant in TENANTS:
        for value in (str(tenant), tenant):
            switch(redis, ADMIN, pickle.dumps(value, protocol))
            assert tenants_seen(site, ADMIN) == {tenant}, value

    whole = pickle.dumps("300", protocol)
    others = (None, "", "two", "2x", "2\0", -2, 0, 2**40, 2.0, (2, 300), ["2"], {"2": 2})
    pickles = [pickle.dumps(value, protocol) for value in others]
    for unreadable in (*pickles, *(whole[:length] for length in range(len(whole))), b"2"):
        switch(redis, ADMIN, unreadable)
        assert tenants_seen(site, ADMIN) == {1}, unreadable


def test_an_absent_key_or_one_of_another_type_is_no_scope(site, redis):
    redis.call("SET", f"admin_scope:{ADMIN}", pickle.dumps("2"), database=0)
    assert tenants_seen(site, ADMIN) == {1}
    redis.call("LPUSH", f"admin_scope:{ADMIN}", "2", database=1)
    assert tenants_seen(site, ADMIN) == {1}


def test_only_the_knowledge_paths_follow_it_and_renew_it(site, redis):
    def seconds_left():
        return int(redis.call("TTL", f"admin_scope:{ADMIN}", database=1))

    admin = site.client(ADMIN)
    switch(redis, ADMIN)
    assert tenants_seen(site, ADMIN, APPS) == tenants_seen(site, ADMIN, "/assistant") == {1}
    assert [node["name"] for node in admin.get("/departments/tree").json["data"]] == ["1"]
    assert seconds_left() <= 100
    assert admin.ids(children(4)) == [2]
    assert admin.refusal(children(1)) == (200, 18000)
    assert 3000 < seconds_left() <= 3600


def test_who_has_a_scope(site, redis):
    assert tenants_seen(site, SUPER) == set()
    switch(redis, SUPER)
    assert tenants_seen(site, SUPER) == {2}, "in a child tenant, every library"
    assert site.client(SUPER).refusal(children(4)) == (200, 18040), "but no space"
    switch(redis, SUPER, pickle.dumps("1"))
    assert tenants_seen(site, SUPER) == set()
    switch(redis, ORDINARY)
    assert tenants_seen(site, ORDINARY) == {1}


def test_a_cursor_does_not_outlive_a_switch(site, redis):
    cursor = site.client(ADMIN).get(KNOWLEDGE, page_size=1).page["next_cursor"]
    switch(redis, ADMIN)
    assert site.client(ADMIN).refusal(KNOWLEDGE, cursor=cursor) == (200, 10991)


def test_an_outage_refuses_only_those_who_may_have_a_scope(site, redis):
    for fail, mend in (
        (redis.stop, redis.start),
        (
            lambda: redis.process.send_signal(signal.SIGSTOP),
            lambda: redis.process.send_signal(signal.SIGCONT),
        ),
    ):
        fail()
        try:
            response = site.client(ADMIN).get(KNOWLEDGE)
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            assert tenants_seen(site, ORDINARY) == tenants_seen(site, ADMIN, APPS) == {1}
        finally:
            mend()
        switch(redis, ADMIN)
        assert tenants_seen(site, ADMIN) == {2}

    redis.call("CLIENT", "KILL", "TYPE", "normal")
    assert tenants_seen(site, ADMIN) == {2}, "a connection that died idle fails no request"


def test_accounts(install, world, redis):
    switch(redis, ADMIN)
    redis.call("ACL", "SETUSER", "reader", "on", ">p@ss", "~admin_scope:*", "+get", "+select")
    site = install(world, KEYSETD_REDIS_URL=f"redis://reader:p%40ss@127.0.0.1:{redis.port}/1")
    assert tenants_seen(site, ADMIN) == tenants_seen(site, ADMIN) == {2}

    site = install(world, KEYSETD_REDIS_URL=f"redis://:mistaken@127.0.0.1:{redis.port}/1")
    assert site.client(ADMIN).refusal(KNOWLEDGE) == (503, 503)
    assert "WRONGPASS" in site.server.output and "mistaken" not in site.server.output


def test_a_url_that_would_be_misread_is_refused(site, redis):
    place = f"127.0.0.1:{redis.port}"
    for url in (
        place,
        f"rediss://{place}",
        f"redis://{place}?db=1",
        f"redis://{place}/x",
        "redis://",
    ):
        env = site.environment | {"KEYSETD_REDIS_URL": url}
        assert "redis://[" in keysetd.run("serve", config=CONFIG, env=env, status=2).stderr
