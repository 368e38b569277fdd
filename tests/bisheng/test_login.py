"""Who is let in, and what the others are told."""

import json

import jwt
import pytest

from bisheng.site import CONFIG, EACH_LIST, KNOWLEDGE, Client, cookie, token
from bisheng.world import ADMIN, World
from support import keysetd
from support.databases import only_on
from support.keysetd import JWT_SECRET, bearer

DISABLED, RENEWED, EVICTED, PLAIN = range(2, 6)
SUBJECT = {"user_id": ADMIN, "tenant_id": 1, "token_version": 0}
MESSAGES = {
    19103: "token_version mismatch — please re-login",
    19104: "account disabled — please contact administrator",
    20004: "Missing tenant context",
    20001: "Tenant is disabled",
}


@pytest.fixture(scope="module")
def world():
    world = World.plain(3)
    world.add("tenant", tenant_code="off", parent_tenant_id=1, status="disabled")
    world.add("tenant", tenant_code="old", parent_tenant_id=1, status="archived")
    world.add_user("disabled", delete=1)
    world.add_user("renewed", token_version=4)
    world.add_user("evicted", tenant=2)
    world.add_user("plain")
    return world


def test_the_checks_and_their_order(site, short):
    for claims, status, code in [
        ({"user_id": RENEWED}, 401, 19103),
        ({"user_id": DISABLED, "token_version": 1}, 401, 19103),
        ({"user_id": DISABLED, "tenant_id": 0}, 401, 19104),
        ({"tenant_id": 0}, 403, 20004),
        ({"user_id": EVICTED, "tenant_id": 2}, 403, 20001),
        ({"user_id": EVICTED, "tenant_id": 3}, 403, 20001),
    ]:
        client = site.client(SUBJECT | claims, short)
        for path in EACH_LIST:
            assert client.refusal(path, page_size="checked later") == (status, code), claims
        if not short:
            want = {"status_code": code, "status_message": MESSAGES[code], "data": None}
            assert client.get(KNOWLEDGE).json == want


def test_a_token_does_not_outlive_its_user(site, short):
    assert site.client(SUBJECT | {"user_id": 404}, short).refusal(KNOWLEDGE)[0] == 401


def test_a_token_without_a_tenant_sees_nothing(site):
    assert site.client({"user_id": ADMIN}).ids(KNOWLEDGE) == []


def test_disabling_an_account_takes_effect_at_once(site):
    client = site.client({"user_id": RENEWED, "tenant_id": 1, "token_version": 4})
    assert client.ids(KNOWLEDGE) == []
    site.database.execute("UPDATE `user` SET `delete` = 1 WHERE user_id = ?", [RENEWED])
    assert client.refusal(KNOWLEDGE) == (401, 19104)


def test_a_failed_look_up_lets_nobody_in_and_tells_nothing(site, short):
    client = site.client(ADMIN, short)
    site.database.execute("ALTER TABLE `user` RENAME TO hidden_away")
    try:
        response = client.get(KNOWLEDGE)
    finally:
        site.database.execute("ALTER TABLE hidden_away RENAME TO `user`")
    assert response.json.get("status_code", response.status) in (500, 503)
    assert not any(word in response.body.lower() for word in (b"select", b"user", b"has_more"))
    assert len(client.ids(KNOWLEDGE)) == 3


@only_on("sqlite")
def test_tokens_that_do_not_verify(site, short):
    claims = {"sub": json.dumps(SUBJECT), "iss": "bisheng"}
    header, payload, signature = token(SUBJECT).split(".")
    other_payload = token(SUBJECT | {"user_id": PLAIN}).split(".")[1]
    tokens = {
        "empty": "",
        "malformed": "a.b.c",
        "expired": token(SUBJECT, exp=1),
        "another issuer": token(SUBJECT, iss="someone"),
        "no issuer": keysetd.mint(claims["sub"]),
        "another key": token(SUBJECT, secret=JWT_SECRET[::-1]),
        "another payload": f"{header}.{other_payload}.{signature}",
        "no signature": f"{header}.{payload}.",
        "no algorithm": jwt.encode(claims, None, algorithm="none"),
        "sub is not JSON": keysetd.mint("admin", iss="bisheng"),
        "sub names nobody": token({"tenant_id": 1}),
    }
    attempts = {"absent": {}} | {why: cookie(value) for why, value in tokens.items()}
    for why, headers in attempts.items():
        client = Client(site.server, headers, short)
        assert client.refusal(KNOWLEDGE)[0] == 401, why
        if not short:
            assert client.get(KNOWLEDGE).json == {"detail": ""}, why


@only_on("sqlite")
def test_the_version_may_be_left_out_and_other_cookies_may_be_sent(site):
    value = token({"user_id": ADMIN, "tenant_id": 1})
    headers = {"Cookie": f"lang=zh; access_token_cookie={value}; theme=dark"}
    assert len(Client(site.server, headers, short=False).ids(KNOWLEDGE)) == 3


@only_on("sqlite")
def test_a_bearer_token_logs_in_only_on_the_short_routes(site):
    good, disabled = bearer(token(SUBJECT)), bearer(token(SUBJECT | {"user_id": DISABLED}))
    assert len(Client(site.server, good, short=True).ids(KNOWLEDGE)) == 3
    assert Client(site.server, good, short=False).refusal(KNOWLEDGE) == (401, None)
    assert Client(site.server, disabled, short=False).refusal(KNOWLEDGE) == (401, 19104)


@only_on("sqlite")
def test_the_cookie_wins_over_a_bearer_token(site):
    headers = bearer(token(SUBJECT)) | site.client(PLAIN).headers
    assert Client(site.server, headers, short=False).ids(KNOWLEDGE) == []


@only_on("sqlite")
def test_there_is_no_default_key(site):
    settings = {k: v for k, v in site.environment.items() if k != "KEYSETD_JWT_SECRET"}
    for secret in ({}, {"KEYSETD_JWT_SECRET": ""}):
        result = keysetd.run("serve", config=CONFIG, env=settings | secret, status=None)
        assert result.returncode != 0
        assert "secret" in result.stderr.lower()
