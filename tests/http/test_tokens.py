"""Logging in with a JWT that a secret or one public key verifies."""

import base64
import hmac
import json
import random
import re
import string
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, x25519

from support.keysetd import EXPIRY, JWT_SECRET, Keysetd, bearer, mint, run
from support.programs import wait_for
from support.provider import Key, key, self_signed

ORIGIN = {"iss": "https://id.example/", "aud": "notes"}


def encode(part) -> str:
    data = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Verifier:
    """A server for one algorithm, and the means to sign anything for it."""

    def __init__(self, algorithm: str, server: Keysetd):
        self.algorithm, self.server = algorithm, server

    def sign(self, header, payload, signer="right") -> str:
        text = f"{encode(header)}.{encode(payload)}"
        if self.algorithm == "HS256":
            secret = JWT_SECRET.encode() if signer == "right" else signer.encode() * 8
        else:
            secret = key(signer, self.algorithm).private
        signature = jwt.get_algorithm_by_name(self.algorithm).sign(text.encode(), secret)
        return f"{text}.{encode(signature)}"

    def token(self, header=(), signer="right", **claims) -> str:
        payload = {
            k: v
            for k, v in ({"sub": "ann", "exp": EXPIRY} | ORIGIN | claims).items()
            if v is not None
        }
        return self.sign({"alg": self.algorithm, **dict(header)}, payload, signer)

    def accepts(self, token: str) -> bool:
        return self.server.get("/notes", bearer(token)).status == 200

    def refusal(self, token: str) -> str:
        answer = self.server.get("/notes", bearer(token))
        assert (answer.status, answer.json["code"]) == (401, "unauthorized"), token
        assert answer.headers["WWW-Authenticate"] == "Bearer"
        return answer.json["detail"]


@pytest.fixture(scope="module", params=["HS256", "RS256", "ES256", "EdDSA"])
def verifier(request, notes):
    algorithm = request.param
    settings = {"algorithm": algorithm, "issuer": ORIGIN["iss"], "audience": "notes", "cookie": "s"}
    if algorithm == "HS256":
        settings["secret"] = JWT_SECRET
    else:
        settings["public_key"] = key("right", algorithm).pem
    with Keysetd(notes({"jwt": settings})) as server:
        yield Verifier(algorithm, server)


def test_each_token_is_its_own_caller(verifier, caller):
    names = ["ann", "bob", "zoë"]
    tokens = {name: verifier.token(sub=name) for name in names}
    assert [caller(verifier.server, bearer(tokens[name])) for name in names * 2] == names * 2


def test_only_tokens_for_logging_in_are_taken(verifier):
    for typ in ("JWT", "jwt", "at+jwt", "application/at+JWT"):
        assert verifier.accepts(verifier.token({"typ": typ, "kid": "any"})), typ
        assert "signature" in verifier.refusal(verifier.token({"typ": typ}, signer="wrong"))
    for typ in ("logout+jwt", "secevent+jwt", ""):
        assert "typ must be JWT or at+jwt" in verifier.refusal(verifier.token({"typ": typ}))


def test_bad_claims_are_not_blamed_on_the_signature(verifier):
    refusal = verifier.refusal(verifier.sign({"alg": verifier.algorithm}, ["ann"]))
    assert "claims are not a JSON object" in refusal


def test_a_wrong_signature_is_refused(verifier):
    assert "signature" in verifier.refusal(verifier.token(signer="wrong"))
    header, _, signature = verifier.token().split(".")
    payload = verifier.token(sub="bob").split(".")[1]
    assert "signature" in verifier.refusal(f"{header}.{payload}.{signature}")
    for blank in (b"", bytes(32), bytes(64), bytes(256), b"\xff" * 64):
        assert "signature" in verifier.refusal(f"{header}.{payload}.{encode(blank)}")


def test_the_token_cannot_choose_the_algorithm(verifier):
    claims = {"sub": "ann"} | ORIGIN
    names = {"none", "None", "HS256", "HS512", "RS256", "PS256", "ES256"} - {verifier.algorithm}
    for name in [*sorted(names), verifier.algorithm.lower(), None, 1, [verifier.algorithm]]:
        assert "algorithm" in verifier.refusal(verifier.sign({"alg": name}, claims))
        assert "algorithm" in verifier.refusal(f"{encode({'alg': name})}.{encode(claims)}.")


def test_a_public_key_is_no_secret(verifier):
    pem = key("right", "ES256" if verifier.algorithm == "ES256" else "RS256").pem
    for name in ("HS256", verifier.algorithm):
        for secret in (pem, pem.strip(), ""):
            text = f"{encode({'alg': name})}.{encode({'sub': 'ann'} | ORIGIN)}"
            verifier.refusal(
                f"{text}.{encode(hmac.digest(secret.encode(), text.encode(), 'sha256'))}"
            )


def test_a_key_in_the_header_is_not_used(verifier):
    offered = key("wrong", "ES256" if verifier.algorithm == "ES256" else "RS256").jwk()
    assert "signature" in verifier.refusal(verifier.token({"jwk": offered}, signer="wrong"))


def test_issuer_and_audience_must_match(verifier):
    assert "no iss" in verifier.refusal(verifier.token(iss=None))
    assert "no aud" in verifier.refusal(verifier.token(aud=None))
    for issuer in ("https://id.example", [ORIGIN["iss"]], 1):
        assert "issuer" in verifier.refusal(verifier.token(iss=issuer))
    for audience in ("note", "notes2", [], ["other"], {"notes": 1}, [["notes"]]):
        assert "audience" in verifier.refusal(verifier.token(aud=audience))
    assert verifier.accepts(verifier.token(aud=["other", "notes"]))


def test_times_are_checked(verifier):
    now = time.time()
    assert verifier.accepts(verifier.token(exp=now + 600.5, nbf=int(now) - 1))
    for past in (int(now) - 1, 0, -1):
        assert "expired" in verifier.refusal(verifier.token(exp=past))
    assert "not valid yet" in verifier.refusal(verifier.token(nbf=now + 600))
    for odd in ({"exp": str(int(now) + 600)}, {"exp": True}, {"nbf": "0"}, {"nbf": []}):
        assert f"{min(odd)} must be a number" in verifier.refusal(verifier.token(**odd))
    assert "no exp" in verifier.refusal(verifier.token(exp=None))


def test_odd_tokens_are_refused(verifier):
    good, header = verifier.token(), {"alg": verifier.algorithm}
    assert verifier.accepts(good)
    odd = [".", "..", "...", "a.b.c", good + ".", good + "=", good + ".x", "." + good, good[:-1]]
    odd += [f"{good[:-5]}!{good[-5:]}", f"{good[:-5]} {good[-5:]}", good.rpartition(".")[0], "é"]
    odd += [
        verifier.sign(header, body) for body in ([], "x", None, b"", b"{", b"[" * 5000, b"\xff")
    ]
    odd += [verifier.sign(head, {"sub": "ann"} | ORIGIN) for head in ([], b"", b"[" * 5000)]
    assert "encrypted" in verifier.refusal(f"{encode({'alg': 'dir', 'enc': 'A256GCM'})}..aQ.Yw.dA")
    odd += [verifier.token(sub="ann\0bob"), verifier.token({"crit": ["b64"], "b64": False})]
    for token in odd:
        verifier.refusal(token)


def test_no_changed_character_goes_unnoticed(verifier):
    good = verifier.token()
    assert verifier.accepts(good)
    chance = random.Random(4)
    for at in [*chance.sample(range(len(good)), 60), *[len(good) - 1] * 20]:
        other = chance.choice("ABCDQRSTghijwxyz0123-_+/=.".replace(good[at], ""))
        verifier.refusal(good[:at] + other + good[at + 1 :])


def test_a_signature_has_one_spelling(verifier):
    tokens = (verifier.token(jti=i) for i in range(1000))
    good = next(token for token in tokens if "_" in token.split(".")[2])
    assert verifier.accepts(good)
    # The last character has bits to spare, and these must be zero.
    alphabet = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
    odd = [good[:-1] + alphabet[alphabet.index(good[-1]) + stray] for stray in (1, 2, 3)]
    before, _, after = good.rpartition("_")
    odd += [good + "=", good + "==", f"{before}/{after}", f"{before}\xff{after}"]
    for token in odd:
        assert "three parts in base64url" in verifier.refusal(token)


def test_claims_that_are_not_text_are_refused_quietly(verifier):
    header, payload, signature = verifier.token().split(".")
    for odd in (payload + "\xff", "\xff", ""):
        assert "signature is wrong" in verifier.refusal(f"{header}.{odd}.{signature}")
    assert "jws.c" not in verifier.server.output


@pytest.mark.parametrize(
    ("bits", "length"),
    [*((256, n) for n in (1, 31, 64, 65, 1025)), (384, 128), (512, 65), (512, 129)],
)
def test_a_secret_may_have_any_length(serve, notes, caller, bits, length):
    secret = (string.ascii_letters * 20)[:length]
    settings = {"secret": secret, "algorithm": f"HS{bits}", "allow_weak_secret": length < 32}
    server = serve(notes({"jwt": settings}, cursor_keys=[JWT_SECRET]))
    text = f"{encode({'alg': f'HS{bits}'})}.{encode({'sub': 'ann', 'exp': EXPIRY})}"
    for signer, expected in [(secret, "ann"), (secret[:-1], 401), (secret + "a", 401)]:
        signature = hmac.digest(signer.encode(), text.encode(), f"sha{bits}")
        assert caller(server, bearer(f"{text}.{encode(signature)}")) == expected


@pytest.mark.parametrize("name", ["RS384", "RS512", "PS256", "PS384", "PS512", "ES384", "ES512"])
def test_each_algorithm_takes_only_its_own_tokens(serve, notes, caller, name):
    family = "RS256" if name[0] in "RP" else name
    right, wrong = (Key("", name, key(each, family).private) for each in ("right", "wrong"))
    server = serve(notes({"jwt": {"public_key": right.pem, "algorithm": name}}))
    assert caller(server, bearer(right.sign())) == "ann"
    assert caller(server, bearer(wrong.sign())) == 401
    answer = server.get("/notes", bearer(key("right", "RS256").sign()))
    assert f"algorithm is not {name}" in answer.json["detail"]


def test_eddsa_takes_ed448_too(serve, notes, caller):
    signer = Key("", "EdDSA", ed448.Ed448PrivateKey.generate())
    server = serve(notes({"jwt": {"public_key": signer.pem, "algorithm": "EdDSA"}}))
    assert caller(server, bearer(signer.sign())) == "ann"
    assert caller(server, bearer(key("right", "EdDSA").sign())) == 401


def test_a_certificate_may_hold_the_key(serve, notes, caller, tmp_path):
    text = self_signed(tmp_path / "signer.pem", "DNS:id.example").read_text()
    signer = Key("", "EdDSA", serialization.load_pem_private_key(text.encode(), None))
    certificate = text[text.index("-----BEGIN CERTIFICATE") :]
    server = serve(notes({"jwt": {"public_key": certificate, "algorithm": "EdDSA"}}))
    assert caller(server, bearer(signer.sign())) == "ann"
    assert caller(server, bearer(key("right", "EdDSA").sign())) == 401


def test_several_audiences_and_required_claims(serve, notes, caller):
    required = {"roles": "reader", "email_verified": True, "ver": 2}
    settings = {"secret": JWT_SECRET, "audience": ["web", "app"], "required_claims": required}
    server = serve(notes({"jwt": settings}))
    for changes, expected in [
        *[(good, "ann") for good in ({}, {"aud": ["x", "app"]}, {"roles": ["writer", "reader"]})],
        *[(bad, 401) for bad in ({"aud": "x"}, {"roles": "readers"}, {"roles": []}, {"ver": 1})],
        *[({"email_verified": bad}, 401) for bad in (False, None, 1, {"true": True})],
    ]:
        token = mint("ann", **{"aud": "web"} | required | changes)
        assert caller(server, bearer(token)) == expected, changes


def test_a_token_without_exp_must_be_allowed(serve, notes, caller):
    server = serve(notes({"jwt": {"secret": JWT_SECRET, "allow_no_expiry": True}}))
    assert caller(server, bearer(jwt.encode({"sub": "ann"}, JWT_SECRET))) == "ann"
    assert caller(server, bearer(mint("ann", exp=1))) == 401


def test_a_coordinate_may_start_with_a_zero_byte(serve, notes, caller):
    keys = (ec.derive_private_key(i, ec.SECP256R1()) for i in range(1, 5000))
    private = next(each for each in keys if each.public_key().public_numbers().x < 1 << 248)
    signer = Key("zero", "ES256", private)
    server = serve(notes({"jwt": {"public_key": signer.pem, "algorithm": "ES256"}}))
    assert caller(server, bearer(signer.sign())) == "ann"


def test_the_header_wins_over_the_cookie(verifier, caller):
    ann, bob = verifier.token(), verifier.token(sub="bob")
    for headers, expected in [
        ({"Cookie": f"a=1; s={bob}; z=2"}, "bob"),
        ({"Cookie": f's="{bob}"'}, "bob"),
        ({"Cookie": f"s={bob}"} | bearer(ann), "ann"),
        ({"Cookie": f"s={bob}"} | bearer("stale"), 401),
        ({"Cookie": f"s={bob}", "Authorization": "Basic YTpi"}, "bob"),
        ({"authorization": f"bearer   {ann}"}, "ann"),
        ({"Authorization": f"Bearer {ann} "}, "ann"),
        ({"Cookie": f"ss={bob}"}, 401),
        ({"Cookie": "s="}, 401),
        ({"Authorization": ann}, 401),
        ({"Authorization": "Bearer"}, 401),
        ({}, 401),
    ]:
        assert caller(verifier.server, headers) == expected, headers
    assert ann not in verifier.server.output and bob not in verifier.server.output
    assert "word Bearer" in verifier.server.get("/notes", {"Authorization": ann}).json["detail"]


def test_odd_cookies_do_not_hide_the_token(verifier, caller):
    token = verifier.token()
    odd = ['g_state={"i_l":0}', 'a={"b":1,"c":"d e"}', 'a="', "a=\\", "a=\xe9", "a", "=", "", "S=x"]
    for other in [*odd, "a=b,s=wrong", "a=s=wrong"]:
        for cookies in (f"{other}; s={token}", f"{other};s={token};{other}"):
            assert caller(verifier.server, {"Cookie": cookies}) == "ann", cookies
    assert caller(verifier.server, {"Cookie": odd[0], "cookie": f"s={token}"}) == "ann"


def test_threads_do_not_mix_callers_up(verifier, caller):
    names = ["ann", "bob"] * 40
    tokens = [verifier.token(sub=name, jti=i) for i, name in enumerate(names)]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda token: caller(verifier.server, bearer(token)), tokens * 3)
        assert list(found) == names * 3


def test_a_remembered_token_still_expires(serve, notes, caller):
    server = serve(notes({"jwt": {"secret": JWT_SECRET, "leeway": "60s"}}))
    assert caller(server, bearer(mint("ann", nbf=time.time() + 30))) == "ann"
    assert caller(server, bearer(mint("ann", nbf=time.time() + 90))) == 401
    last_legs = bearer(mint("ann", exp=time.time() - 58))
    assert caller(server, last_legs) == "ann"
    wait_for(lambda: caller(server, last_legs) == 401, "the token to expire", 10)


def test_what_is_not_configured_is_not_trusted(serve, notes, caller):
    server = serve(notes({"jwt": {"secret": JWT_SECRET}}))
    assert caller(server, bearer(mint("ann", iss="anyone"))) == "ann"
    assert caller(server, {"Cookie": f"s={mint('ann')}"}) == 401
    for_another = server.get("/notes", bearer(mint("ann", aud="billing")))
    assert for_another.status == 401 and "auth.jwt.audience" in for_another.json["detail"]


def test_remembered_tokens_take_bounded_memory(serve, notes, caller):
    """Each of these tokens of 4 KB is a tree of 200 KB."""
    no_quarantine = {"ASAN_OPTIONS": "quarantine_size_mb=0:malloc_context_size=0"}
    server = serve(notes({"jwt": {"secret": JWT_SECRET}}), no_quarantine)

    def resident_megabytes(serials: range) -> float:
        for serial in serials:
            assert caller(server, bearer(mint("ann", jti=serial, more=[{}] * 1000))) == "ann"
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024

    before = resident_megabytes(range(1))
    assert resident_megabytes(range(1, 300)) - before < 20


def test_a_key_file_may_have_windows_line_ends(serve, notes, caller, tmp_path):
    signer = key("right", "RS256")
    (tmp_path / "key.pem").write_bytes(signer.pem.replace("\n", "\r\n").encode("utf-8-sig"))
    server = serve(notes({"jwt": {"public_key": "${KEY}"}}), {"KEY_FILE": tmp_path / "key.pem"})
    assert caller(server, bearer(signer.sign())) == "ann"


def private_pem(encryption) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key("right", "RS256").private.private_bytes(*form, encryption).decode()


def test_a_bad_key_stops_the_start(notes):
    good = key("right", "RS256").pem
    for settings, cause in [
        ({"public_key": "keys/public.pem"}, "NAME_FILE"),
        ({"public_key": good[:200] + good[300:]}, "PEM text"),
        ({"public_key": good.replace("\n", " ")}, "line breaks"),
        ({"public_key": private_pem(serialization.NoEncryption())}, "BEGIN PUBLIC KEY"),
        ({"public_key": private_pem(serialization.BestAvailableEncryption(b"x"))}, "PUBLIC KEY"),
        ({"public_key": key("short", "RS256", 1024).pem}, "2048 bits"),
        ({"public_key": key("nearly", "RS256", 2047).pem}, "2048 bits"),
        ({"public_key": key("wide", "ES384").pem, "algorithm": "ES256"}, "algorithm: ES384"),
        ({"public_key": Key("", "ES256", ec.generate_private_key(ec.SECP256K1())).pem}, "P-256"),
        ({"public_key": Key("", "", x25519.X25519PrivateKey.generate()).pem}, "P-256"),
        ({"public_key": key("right", "EdDSA").pem, "algorithm": "PS256"}, "algorithm: EdDSA"),
        ({"public_key": key("right", "ES256").pem}, "algorithm: ES256"),
        ({"public_key": good, "algorithm": "HS256"}, "HS512 with a secret"),
        ({"secret": good}, "give it as public_key"),
        ({"secret": JWT_SECRET, "algorithm": "none"}, "HS512 with a secret"),
        ({"secret": "short"}, "32 characters"),
    ]:
        assert cause in run("serve", config=notes({"jwt": settings}), status=2).stderr, settings
