"""Logging in with keys that a provider publishes and rotates."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.keysetd import bearer, run
from support.programs import wait_for
from support.provider import Provider, key, self_signed

OLD, NEW = key("old"), key("new")
EVERY_SECOND = {"Cache-Control": "public, max-age=1"}


@pytest.fixture
def provide():
    with ExitStack() as running:
        yield lambda *jwks, **options: running.enter_context(Provider(*jwks, **options))


@pytest.fixture
def trust(serve, notes, provide):
    """Starts a server that takes its keys from the provider."""

    def start(provider, timeout="10s", **settings):
        jwt = {"jwks_url": provider.url, "algorithm": "ES256", "allow_any_issuer": True} | settings
        return serve(notes({"jwt": jwt}, timeout=timeout))

    return start


@pytest.mark.parametrize("algorithm", ["RS256", "ES256"])
def test_only_signing_keys_of_the_algorithm_count(provide, trust, caller, algorithm):
    good, other = key("good", algorithm), key("other", algorithm)
    short = key("short", "RS256", 1024)
    number = "n" if algorithm == "RS256" else "x"
    provider = provide(
        *[None, "key", {}, {"kty": "oct", "kid": "secret", "k": "c2VjcmV0"}],
        *[key("rsa", "RS256").jwk(), key("ec").jwk(), key("wide", "ES384").jwk(), short.jwk()],
        other.jwk(kid="encrypts", use="enc"),
        other.jwk(kid="foreign", alg="PS256"),
        other.jwk(kid="broken", **{number: "AAAA"}),
        other.jwk(kid="garbled", **{number: "not base64"}),
        good.jwk(use="sig", alg=algorithm),
        other.jwk(kid="padded", **{number: other.jwk()[number] + "="}),
    )
    server = trust(provider, algorithm=algorithm)
    assert caller(server, bearer(good.sign())) == "ann"
    assert caller(server, bearer(other.sign({"kid": "padded"}))) == "ann"
    for name in ("good", "secret", "rsa", "ec", "encrypts", "foreign", "broken", "garbled", None):
        assert caller(server, bearer(other.sign({"kid": name}))) == 401, name
    with pytest.warns(UserWarning):
        assert caller(server, bearer(short.sign())) == 401


def test_weak_and_malformed_keys_are_skipped(provide, trust):
    rsa = key("rsa", "RS256")
    for algorithm, signer, changes in [
        ("RS256", rsa, [{"e": "AQ"}, {"e": "AAAB"}, {"e": None}, {"n": ""}, {"n": 1}, {"n": "A"}]),
        ("ES256", OLD, [{"y": NEW.jwk()["y"]}, {"x": "", "y": ""}, {"y": None}, {"crv": "P-384"}]),
    ]:
        changes += [{"kty": "oct"}, {"kty": "OKP"}]
        bad = [signer.jwk(kid=str(i), **change) for i, change in enumerate(changes)]
        server = trust(provide(*bad), algorithm=algorithm)
        answer = server.get("/notes", bearer(signer.sign({"kid": "0"})))
        assert "provider has no key" in answer.json["detail"]
        assert f"no key is for {algorithm}" in server.output


@pytest.mark.parametrize("algorithm", ["PS384", "ES512", "EdDSA"])
def test_keys_of_the_other_families_may_be_published(provide, trust, caller, algorithm):
    good, other = key("good", algorithm), key("other", algorithm)
    edwards = key("edwards", "EdDSA")
    unusable = [edwards.jwk(crv="X25519"), edwards.jwk(x="AAAA"), edwards.jwk(x="A" * 200)]
    server = trust(provide(good.jwk(alg=algorithm), *unusable, OLD.jwk()), algorithm=algorithm)
    assert caller(server, bearer(good.sign({"kid": None}))) == "ann"
    assert caller(server, bearer(other.sign({"kid": "good"}))) == 401


@pytest.mark.parametrize(("published", "named"), [("old", None), (None, "old"), (None, None)])
def test_an_only_key_needs_no_id(provide, trust, caller, published, named):
    server = trust(provide(OLD.jwk(kid=published)))
    assert caller(server, bearer(OLD.sign({"kid": named}))) == "ann"
    assert caller(server, bearer(NEW.sign({"kid": named}))) == 401


def test_a_new_key_works_at_once_and_its_callers_share_a_fetch(provide, trust, caller):
    provider = provide(OLD.jwk())
    server = trust(provider)
    remembered = bearer(OLD.sign())
    assert caller(server, remembered) == "ann"
    provider.publish(NEW.jwk())
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda i: caller(server, bearer(NEW.sign(jti=i))), range(16))
        assert list(found) == ["ann"] * 16
    assert provider.fetches == 2
    assert caller(server, remembered) == 401


def test_unknown_keys_cause_few_fetches(provide, trust, caller):
    provider = provide(OLD.jwk())
    server = trust(provider)
    assert {caller(server, bearer(NEW.sign({"kid": str(i)}))) for i in range(50)} == {401}
    assert provider.fetches <= 3
    provider.publish(OLD.jwk(), NEW.jwk())
    wait_for(lambda: caller(server, bearer(NEW.sign())) == "ann", "the next fetch", 20)
    assert provider.fetches <= 4


@pytest.mark.parametrize("successors", [[NEW.jwk()], [NEW.jwk(kid="old")], []])
def test_a_removed_key_stops_working_unprompted(provide, trust, caller, successors):
    provider = provide(OLD.jwk())
    provider.headers = EVERY_SECOND
    server = trust(provider)
    remembered = bearer(OLD.sign())
    assert caller(server, remembered) == "ann"
    provider.publish(*successors)
    wait_for(lambda: caller(server, remembered) == 401, "the key to be dropped", 20)


def test_a_hanging_provider_holds_up_only_unknown_keys(provide, trust, caller):
    provider = provide(OLD.jwk())
    server = trust(provider)
    assert caller(server, bearer(OLD.sign())) == "ann"
    provider.awake.clear()
    provider.publish(OLD.jwk(), NEW.jwk())
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(caller, server, bearer(NEW.sign()))
        wait_for(lambda: provider.fetches == 2, "the fetch")
        assert caller(server, bearer(OLD.sign(sub="bob"))) == "bob"
        assert not waiting.done()
        provider.awake.set()
        assert waiting.result() == "ann"


def test_a_fetch_and_the_wait_for_it_both_end(provide, trust, caller):
    provider = provide(OLD.jwk())
    provider.awake.clear()
    server = trust(provider, timeout="500ms")
    assert caller(server, bearer(OLD.sign())) == 503
    assert "jwks_url" not in server.output
    wait_for(lambda: "jwks_url: Timeout" in server.output, "the fetch to be given up", 20)


@pytest.mark.parametrize(
    ("fault", "logged"),
    [
        ({"status": 500}, "HTTP 500"),
        ({"status": 302, "headers": {"Location": "/elsewhere"}}, "HTTP 302"),
        ({"body": b"<html>"}, "not a key set"),
        ({"body": b'{"keys": {}}'}, "not a key set"),
        ({"body": b'{"keys": []}' + b" " * 300_000}, "larger than 256 KiB"),
    ],
)
def test_without_keys_the_answer_is_503(provide, trust, fault, logged):
    provider = provide(OLD.jwk())
    vars(provider).update(fault)
    server = trust(provider)
    answer = server.get("/notes", bearer(OLD.sign()))
    assert (answer.status, answer.json["code"]) == (503, "unavailable")
    assert answer.headers["Retry-After"] and "WWW-Authenticate" not in answer.headers
    assert server.get("/notes", bearer("junk")).status == server.get("/notes").status == 401
    assert server.get("/readyz").status == 503
    assert server.output.count(logged) == 1


def test_keys_outlast_an_outage_but_not_for_ever(provide, trust, caller):
    provider = provide(OLD.jwk())
    provider.headers = {"Cache-Control": "max-age=1, stale-if-error=3"}
    server = trust(provider)
    remembered = bearer(OLD.sign())
    assert caller(server, remembered) == "ann"
    provider.status = 503
    assert caller(server, bearer(NEW.sign())) == 503
    assert caller(server, bearer(OLD.sign(sub="bob"))) == "bob"
    wait_for(lambda: caller(server, remembered) == 503, "the keys to go stale", 20)
    provider.status = 200
    wait_for(lambda: server.get("/readyz").status == 200, "the provider to be tried again", 20)
    assert caller(server, remembered) == "ann"


def test_tls_is_verified(provide, trust, caller, tmp_path):
    right = self_signed(tmp_path / "right.pem", "IP:127.0.0.1")
    misnamed = self_signed(tmp_path / "misnamed.pem", "DNS:id.example")
    for served, trusted, expected in [
        (right, right, "ann"),
        (right, None, 503),
        (right, misnamed, 503),
        (misnamed, misnamed, 503),
    ]:
        provider = provide(OLD.jwk(), certificate=served)
        server = trust(provider, ca_file=trusted and str(trusted))
        assert caller(server, bearer(OLD.sign())) == expected
        assert ("certificate" in server.output) is (expected == 503)


def test_unsafe_addresses_stop_the_start(provide, notes, tmp_path):
    provider = provide(OLD.jwk())
    (tmp_path / "keys").write_bytes(provider.body)
    port = provider.server_port
    # 0.0.0.0 is no loopback address, though it would reach the provider.
    for url in (
        f"http://0.0.0.0:{port}/",
        f"http://localhost@0.0.0.0:{port}/",
        f"http://0.0.0.0:{port}/#@127.0.0.1",
        f"127.0.0.1:{port}",
        f"ftp://127.0.0.1:{port}/",
        f"file://localhost{tmp_path}/keys",
    ):
        settings = {"jwks_url": url, "issuer": "shop"}
        refusal = run("serve", config=notes({"jwt": settings}), status=2).stderr
        assert "must start with https://" in refusal
    settings = {"jwks_url": provider.url, "issuer": "shop", "ca_file": str(tmp_path / "absent")}
    assert "ca_file" in run("serve", config=notes({"jwt": settings}), status=2).stderr
    assert provider.fetches == 0
