"""Discovery, and the manual's recipe for each identity provider."""

import re
from contextlib import ExitStack

import pytest
import yaml

from support.keysetd import bearer, run
from support.programs import ROOT
from support.provider import Provider, key, self_signed

RSA, EC = key("signing", "RS256"), key("signing")
DOCUMENTS = "https://api.example.com/documents"

# For each provider: its key, its tokens' typ, an access token's claims, and the tokens that the
# same key signs for other purposes. Each of those is its changed claims and a word of its refusal.
SHAPES = {
    "Keycloak": (
        RSA,
        "JWT",
        {"aud": ["documents", "account"], "typ": "Bearer", "azp": "web", "scope": "openid"},
        [({"aud": "documents", "typ": "ID"}, "typ is not"), ({"aud": "account"}, "audience")],
    ),
    "Auth0": (
        RSA,
        "at+jwt",
        {"aud": [DOCUMENTS, "https://shop.eu.auth0.com/userinfo"], "client_id": "web"},
        [({"aud": "web"}, "audience")],
    ),
    "Entra ID": (
        RSA,
        "JWT",
        {"aud": "API_CLIENT_ID", "ver": "2.0", "nbf": 1, "oid": "1f0c", "scp": "read"},
        [({"iss": "https://login.microsoftonline.com/OTHER/v2.0"}, "issuer")],
    ),
    "Cognito": (
        RSA,
        None,
        {"token_use": "access", "client_id": "APP_CLIENT_ID", "cognito:groups": ["staff"]},
        [
            ({"client_id": "other"}, "client_id is not"),
            ({"token_use": "id"}, "token_use is not"),
            ({"token_use": "id", "client_id": None, "aud": "APP_CLIENT_ID"}, "audience"),
        ],
    ),
    "Supabase": (
        EC,
        "JWT",
        {"aud": "authenticated", "role": "authenticated", "is_anonymous": False},
        [({"is_anonymous": True}, "is_anonymous is not"), ({"aud": None}, "no aud")],
    ),
}


@pytest.fixture
def provide():
    with ExitStack() as running:
        yield lambda *jwks, **options: running.enter_context(Provider(*jwks, **options))


def recipe(name: str, origin: str) -> dict:
    """The manual's settings, with the provider's host replaced."""
    page = (ROOT / "docs/login.md").read_text()
    text = re.search(rf"^## {name}\n\n```yaml\n(.*?)```", page, re.M | re.S)[1]
    return yaml.safe_load(re.sub(r"((?:issuer|jwks_url): )https://[^/]+", rf"\1{origin}", text))


@pytest.mark.parametrize("name", SHAPES)
def test_the_recipe_takes_access_tokens_and_no_others(provide, serve, notes, caller, name):
    signer, typ, claims, others = SHAPES[name]
    published = signer.jwk(use="sig", key_ops=["verify"], x5t="dGh1bWI", x5c=["Y2VydA=="])
    provider = provide(key("encryption", "RS256").jwk(use="enc", alg="RSA-OAEP"), published)
    auth = recipe(name, provider.origin)["auth"]
    provider.issuer = auth["jwt"]["issuer"]
    server = serve(notes(auth))

    def login(**changes) -> dict:
        return bearer(signer.sign({"typ": typ}, **{"iss": provider.issuer} | claims | changes))

    assert caller(server, login()) == "ann"
    for changes, cause in others:
        answer = server.get("/notes", login(**changes))
        assert answer.status == 401 and cause in answer.json["detail"], changes


def test_discovery_follows_keys_that_move(provide, serve, notes, caller):
    old, new = provide(key("old", "RS256").jwk()), provide(RSA.jwk())
    server = serve(notes({"jwt": {"issuer": old.issuer}}))
    assert caller(server, bearer(key("old", "RS256").sign(iss=old.issuer))) == "ann"
    old.discovery = {"jwks_uri": new.url}
    assert caller(server, bearer(RSA.sign(iss=old.issuer))) == "ann"


@pytest.mark.parametrize(
    ("discovery", "logged"),
    [
        ({"issuer": "https://id.example/"}, "calls itself https://id.example/"),
        ({"jwks_uri": None}, "set jwks_url"),
        ({"jwks_uri": "/jwks"}, "does not start with https://"),
    ],
)
def test_a_wrong_discovery_document_gives_no_keys(provide, serve, notes, caller, discovery, logged):
    provider = provide(RSA.jwk())
    provider.discovery = discovery
    server = serve(notes({"jwt": {"issuer": provider.issuer}}))
    assert caller(server, bearer(RSA.sign(iss=provider.issuer))) == 503
    assert logged in server.output and provider.fetches == 0


def test_discovery_verifies_tls(provide, serve, notes, caller, tmp_path):
    certificate = self_signed(tmp_path / "provider.pem", "IP:127.0.0.1")
    provider = provide(RSA.jwk(), certificate=certificate)
    for ca_file, expected in [(str(certificate), "ann"), (None, 503)]:
        server = serve(notes({"jwt": {"issuer": provider.issuer, "ca_file": ca_file}}))
        assert caller(server, bearer(RSA.sign(iss=provider.issuer))) == expected


def test_published_keys_need_an_issuer(provide, serve, notes, caller):
    provider = provide(RSA.jwk())
    for settings, cause in [
        ({"jwks_url": provider.url}, "jwks_url needs issuer"),
        ({"issuer": "shop"}, "exactly one of"),
        ({"issuer": provider.issuer, "required_claims": ["client_id"]}, "NAME: VALUE"),
    ]:
        assert cause in run("serve", config=notes({"jwt": settings}), status=2).stderr
    server = serve(notes({"jwt": {"jwks_url": provider.url, "issuer": "shop"}}))
    assert caller(server, bearer(RSA.sign(iss="shop"))) == "ann"
    assert caller(server, bearer(RSA.sign(iss="another tenant"))) == 401


def test_a_token_without_a_kid_is_told_so(provide, serve, notes):
    provider = provide(RSA.jwk(), key("other", "RS256").jwk())
    server = serve(notes({"jwt": {"issuer": provider.issuer}}))
    answer = server.get("/notes", bearer(RSA.sign({"kid": None}, iss=provider.issuer)))
    assert "no kid" in answer.json["detail"]
