"""Logging in on the word of a proxy. Any address in 127.0.0.0/8 can play the sender."""

import http.client
import json
from contextlib import closing

import pytest

from support.keysetd import bearer, mint, run


def caller_from(source: str, server, *values: bytes) -> str | int:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, source_address=(source, 0))
    with closing(connection):
        connection.putrequest("GET", "/notes")
        connection.putheader("X-Forwarded-For", "127.0.0.5")
        for value in values:
            connection.putheader("x-user", value)
        connection.endheaders()
        answer = connection.getresponse()
        return json.load(answer)["data"][0]["author"] if answer.status == 200 else answer.status


def test_loopback_is_trusted_to_name_one_user(serve, notes):
    server = serve(notes({"header": "X-User"}))
    for values, expected in [
        ([b"ann"], "ann"),
        ([b" ann\t "], "ann"),
        (["zoë".encode()], "zoë"),
        ([b"zo\xeb"], 401),
        ([b"ann", b"bob"], 401),
        ([b""], 401),
        ([b" "], 401),
        ([], 401),
    ]:
        assert caller_from("127.9.9.9", server, *values) == expected, values
    answer = server.get("/notes", bearer(mint("ann")))
    assert answer.status == 401 and "WWW-Authenticate" not in answer.headers
    assert "is missing" in answer.json["detail"]
    assert "is empty" in server.get("/notes", {"X-User": ""}).json["detail"]
    assert "UTF-8" in server.get("/notes", {"X-User": "zo\xeb"}).json["detail"]


def test_only_listed_addresses_are_trusted(serve, notes):
    listed = ["127.0.0.5", "127.0.1.64/27", "::ffff:127.2.0.0/112", "fd00::/8"]
    server = serve(notes({"header": "X-User", "trusted_proxies": listed}))
    for source in ("127.0.0.5", "127.0.1.64", "127.0.1.95", "127.2.200.1"):
        assert caller_from(source, server, b"ann") == "ann", source
    for source in ("127.0.0.1", "127.0.0.4", "127.0.1.63", "127.0.1.96", "127.3.0.1"):
        assert caller_from(source, server, b"ann") == 401, source
    assert "auth.trusted_proxies" in server.get("/notes", {"X-User": "ann"}).json["detail"]


@pytest.mark.parametrize("proxy", ["localhost", "127.0.0.0/33", "::1/129", "127.0.0.1/", "/8"])
def test_a_bad_address_stops_the_start(notes, proxy):
    config = notes({"header": "X-User", "trusted_proxies": [proxy]})
    assert "such as 10.0.0.0/8" in run("serve", config=config, status=2).stderr
