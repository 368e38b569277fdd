"""OAuth client credentials, against a token server and a real OpenFGA that verifies the tokens."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from declared.setting import configuration, ids, login
from permission.driver import DOCUMENTS
from support.keysetd import run
from support.oauth import TokenServer
from support.openfga import OpenFGA
from support.programs import wait_for
from support.provider import self_signed

GRANT = "user:ann viewer doc:1"


@pytest.fixture(scope="module")
def token_server():
    with TokenServer() as server:
        yield server


@pytest.fixture(scope="module")
def store(token_server):
    with OpenFGA(options=token_server.openfga_options) as server:
        server.key = token_server.sign()
        yield server.store(DOCUMENTS, [GRANT])


@pytest.fixture
def issuer(token_server):
    token_server.reset()
    return token_server


def assert_no_secret(issuer, output: str):
    assert [secret for secret in ["hunter2", *issuer.tokens] if secret in output] == []


@pytest.fixture
def can(store, issuer):
    """Runs `keysetd can`, and returns all that it printed."""

    def ask(status=0, **settings) -> str:
        config = {"openfga": store.settings | issuer.settings | {"timeout": "30s"} | settings}
        result = run("can", *GRANT.split(), config=config, status=status)
        assert_no_secret(issuer, result.stdout + result.stderr)
        return result.stdout + result.stderr

    return ask


@pytest.fixture
def start(serve, databases, store, issuer):
    """Starts keysetd with a list of two documents."""
    lists = {"docs": {"from": "document", "permission": {"type": "doc", "relation": "viewer"}}}
    servers = []

    def start_server(**settings):
        openfga = store.settings | issuer.settings | {"timeout": "30s"} | settings
        servers.append(serve(configuration(database, lists, openfga=openfga)))
        return servers[-1]

    with databases.fresh("sqlite") as database:
        database.execute("CREATE TABLE document (id INT PRIMARY KEY)")
        database.insert("document", [{"id": 1}, {"id": 2}])
        yield start_server
        for server in servers:
            assert_no_secret(issuer, server.output)
            server.stop()


def ready(server):
    wait_for(lambda: server.get("/readyz").status == 200, "keysetd to be ready")
    return server


def visible(server) -> list[int]:
    return ids(server.get("/docs", login("ann")).page["data"])


def test_the_server_needs_a_token(store):
    result = run("can", *GRANT.split(), config={"openfga": store.settings}, status=2)
    assert "HTTP 401" in result.stderr


def test_one_token_serves_all_calls_of_a_command(can, issuer):
    assert can() == "allowed\n"
    assert len(issuer.requests) == 1


@pytest.mark.parametrize("settings", [{}, {"max_tuples": 0}], ids=["index", "batch-check"])
def test_all_threads_share_one_token(start, issuer, settings):
    server = ready(start(**settings))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(visible, [server] * 32)) == [[1]] * 32
    assert len(issuer.requests) == 1


@pytest.mark.parametrize("expires_in", [1, "1"])
def test_a_token_is_renewed_without_a_refusal(start, issuer, expires_in):
    issuer.expires_in = expires_in
    server = ready(start())

    def is_renewed_twice():
        assert visible(server) == [1]
        return len(issuer.tokens) >= 3

    wait_for(is_renewed_twice, "two renewals")


def test_the_old_token_serves_while_an_early_renewal_fails(start, issuer):
    """A page can succeed after a failed renewal only if that came before the token expired."""
    issuer.expires_in = 12
    server = ready(start())
    issuer.answer = 503, {"Retry-After": "600"}, {}
    before = len(issuer.requests)

    def has_tried_to_renew():
        assert visible(server) == [1]
        return len(issuer.requests) > before

    wait_for(has_tried_to_renew, "a renewal")
    wait_for(lambda: server.get("/docs", login("ann")).status == 503, "the token to expire")
    wait_for(lambda: "token_url failed: HTTP 503" in server.output, "the cause to be logged")
    assert len(issuer.requests) == before + 1


def test_a_refused_token_is_replaced_once(can, issuer):
    issuer.expired_tokens = 1
    assert can() == "allowed\n"
    assert len(issuer.requests) == 2

    issuer.reset()
    assert "HTTP 401: check client_id, token_url and audience" in can(2, audience="another")
    assert len(issuer.requests) == 2


def test_refused_tokens_do_not_flood_the_token_server(start, issuer):
    issuer.expired_tokens = 2
    assert visible(ready(start())) == [1]
    _, second, third = issuer.requests
    assert third - second >= 2


def test_keysetd_recovers_when_the_token_server_does(start, issuer):
    issuer.answer = 429, {"Retry-After": "3"}, {}
    server = start()
    wait_for(lambda: "token_url failed: HTTP 429" in server.output, "the cause to be logged")
    assert server.get("/docs", login("ann")).status == 503
    issuer.answer = None
    assert visible(ready(server)) == [1]
    assert issuer.requests[1] - issuer.requests[0] >= 3


def test_a_wrong_secret_is_named_but_not_shown(can):
    assert "HTTP 401, invalid_client: check client_id" in can(2, client_secret="hunter2-wrong")


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, {}, "no usable bearer token"),
        (200, {"access_token": "hunter2\r\nX-Other: 1"}, "no usable bearer token"),
        (200, {"access_token": "x" * 20_000}, "no usable bearer token"),
        (200, {"access_token": "hunter2", "token_type": "DPoP"}, "no usable bearer token"),
        (200, {"access_token": "x" * 100_000}, "too large"),
        (400, {"error": "hunter2"}, "HTTP 400"),
        (307, {}, "HTTP 307"),
    ],
)
def test_a_bad_answer_is_refused(can, issuer, status, body, cause):
    issuer.answer = status, {"Location": issuer.settings["token_url"]}, body
    assert cause in can(2)
    assert len(issuer.requests) == 1


def test_the_secret_travels_only_over_verified_tls_or_loopback(can, issuer, tmp_path):
    # This reaches the token server too, but is not the name of a loopback host.
    url = issuer.settings["token_url"].replace("127.0.0.1", "[::ffff:127.0.0.1]")
    for wrong in url, url.replace("http", "ftp"), "token":
        assert "token_url must start with https://" in can(2, token_url=wrong)
    assert issuer.requests == []

    certificate = self_signed(tmp_path / "certificate.pem", "IP:127.0.0.1")
    with TokenServer(certificate) as secure:
        secure.sign = issuer.sign
        assert "certificate" in can(2, **secure.settings)
        assert secure.requests == []
        assert can(**secure.settings, ca_file=str(certificate)) == "allowed\n"
