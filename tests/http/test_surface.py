"""What every declared list does over HTTP: methods, headers, errors, links and escapes."""

import re
import socket
from http import HTTPStatus
from urllib.parse import urljoin

import pytest

from support.keysetd import JWT_SECRET, Keysetd, bearer, mint
from support.nginx import Nginx

ANN = bearer(mint("ann"))
APP = "https://app.example"
PREFLIGHT = {
    "Access-Control-Request-Method": "GET",
    "Access-Control-Request-Headers": "authorization",
}


@pytest.fixture(scope="module")
def server(notes):
    with Keysetd(notes({"jwt": {"secret": JWT_SECRET}}, cors_origins=[APP])) as running:
        yield running


@pytest.fixture(scope="module")
def proxy(server):
    """nginx with its default buffers, serving the lists under a prefix."""
    with Nginx(f"location /deep/prefix/ {{ proxy_pass {server.url}/; }}") as running:
        yield running


def ids(answer) -> list[int]:
    return [row["id"] for row in answer.page["data"]]


def links(answer) -> dict[str, str]:
    found = re.findall(r'<([^>]*)>; rel="(\w+)"', answer.headers.get("Link", ""))
    return {relation: target for target, relation in found}


def cors_headers(answer) -> dict[str, str]:
    prefix = "Access-Control-"
    return {k.removeprefix(prefix): v for k, v in answer.headers.items() if k.startswith(prefix)}


def raw(server, request: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(request + b"\r\nHost: test\r\nConnection: close\r\n\r\n")
        return connection.makefile("rb").read()


@pytest.mark.parametrize("target", ["/notes?page_size=2", "/notes?sort=no", "/no", "/openapi.json"])
def test_head_is_get_without_the_body(server, target):
    get, head = server.request("GET", target, ANN), server.request("HEAD", target, ANN)
    assert (head.status, head.headers.keys()) == (get.status, get.headers.keys())
    assert int(head.headers["Content-Length"]) == len(get.body)
    whole = raw(server, f"HEAD {target} HTTP/1.1\r\nAuthorization: {ANN['Authorization']}".encode())
    assert whole.startswith(b"HTTP/1.1 %d" % get.status) and whole.endswith(b"\r\n\r\n")


def test_head_needs_a_login_too(server):
    assert server.request("HEAD", "/notes").status == 401


@pytest.mark.parametrize(
    ("method", "target", "status", "code"),
    [
        ("GET", "/notes?page_size=0", 400, "invalid_parameter"),
        ("GET", '/notes?%22%5C%0A<script>=1"', 400, "invalid_parameter"),
        ("GET", "/notes?cursor=abc", 400, "invalid_cursor"),
        ("GET", "/notes?cursor=%FF%00", 400, "invalid_cursor"),
        ("GET", "/nothing", 404, "not_found"),
        ("POST", "/nothing", 404, "not_found"),
        *[(method, "/notes", 405, "method_not_allowed") for method in ("PUT", "DELETE", "TRACE")],
        ("PUT", "/healthz", 405, "method_not_allowed"),
        pytest.param("GET", "/everyone?topic=" + "x" * 17000, 414, "url_too_long", id="long"),
    ],
)
def test_errors_are_problems(server, method, target, status, code):
    answer = server.request(method, target, ANN)
    assert (answer.status, answer.headers["Content-Type"]) == (status, "application/problem+json")
    problem = answer.json
    assert problem.pop("detail").endswith(".")
    title = "URI Too Long" if status == 414 else HTTPStatus(status).phrase
    assert problem == {"type": "about:blank", "title": title, "status": status, "code": code}
    assert answer.headers["Cache-Control"] == "private, no-store"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    allowed = "GET, HEAD, POST, OPTIONS" if target == "/notes" else "GET, HEAD, OPTIONS"
    assert answer.headers["Allow"] == (allowed if status == 405 else None)
    assert "Link" not in answer.headers


def test_a_shared_cache_keeps_no_page(server, caller):
    location = f"location / {{ proxy_pass {server.url}; proxy_cache c; proxy_cache_valid any 1h; }}"
    with Nginx(location, "proxy_cache_path cache keys_zone=c:1m;") as cache:
        assert caller(cache, ANN) == "ann"
        assert caller(cache, bearer(mint("bob"))) == "bob"
        assert caller(cache, {}) == 401


def test_a_listed_origin_may_read_pages_and_errors(server):
    for headers in (ANN, {}):
        answer = server.get("/notes", headers | {"Origin": APP})
        granted = cors_headers(answer)
        assert (granted["Allow-Origin"], granted["Allow-Credentials"]) == (APP, "true")
        assert "Link" in granted["Expose-Headers"].split(", ")
        assert answer.headers["Vary"] == "Origin"


def test_a_preflight_needs_no_login(server):
    answer = server.request("OPTIONS", "/topics/x", PREFLIGHT | {"Origin": APP})
    granted = cors_headers(answer)
    assert (answer.status, answer.body, granted["Allow-Origin"]) == (204, b"", APP)
    assert granted["Allow-Methods"] == "GET, HEAD, POST"
    allowed = set(granted["Allow-Headers"].lower().split(", "))
    assert {"authorization", "content-type", "traceparent", "tracestate", "baggage"} <= allowed


@pytest.mark.parametrize("origin", [APP + ".test", APP + ":8", "http://app.example", "null", "*"])
def test_other_origins_get_nothing(server, origin):
    for method in ("GET", "OPTIONS"):
        answer = server.request(method, "/notes", ANN | PREFLIGHT | {"Origin": origin})
        assert (cors_headers(answer), answer.headers["Vary"]) == ({}, "Origin")


@pytest.mark.parametrize("origins", [[APP, "*"], ["*", APP]])
def test_any_origin_means_no_cookies(serve, notes, origins):
    server = serve(notes("none", cors_origins=origins))
    granted = cors_headers(server.get("/everyone", {"Origin": "https://other.example"}))
    assert granted["Allow-Origin"] == "*" and "Allow-Credentials" not in granted
    granted = cors_headers(server.get("/everyone", {"Origin": APP}))
    assert (granted["Allow-Origin"], granted["Allow-Credentials"]) == (APP, "true")


def test_cors_is_off_by_default(serve, notes):
    assert cors_headers(serve(notes("none")).get("/everyone", {"Origin": APP})) == {}


def test_links_lead_there_and_back_through_a_prefix(proxy):
    target = "/deep/prefix/everyone?topic=a%2Bb&page_size=7&topic=a%26b%3Dc&topic=%C3%A9&cursor="
    pages = [proxy.request("GET", target, ANN)]
    assert list(links(pages[0])) == ["next"]
    while "next" in links(pages[-1]):
        assert links(pages[-1])["next"].endswith("cursor=" + pages[-1].page["next_cursor"])
        pages.append(proxy.request("GET", urljoin(target, links(pages[-1])["next"]), ANN))
    assert sum(map(ids, pages), []) == [i for i in range(60) if i % 6 in (1, 4, 5)]

    answer = pages.pop()
    while "prev" in links(answer):
        answer = proxy.request("GET", urljoin(target, links(answer)["prev"]), ANN)
        assert ids(answer) == ids(pages.pop())
    assert not pages


@pytest.mark.parametrize("length", [500, 1000, 1500, 2000, 4000, 7000])
def test_a_long_query_fits_the_proxys_buffers(proxy, length):
    rows = proxy.walk("/deep/prefix/everyone", ANN, topic=["é", "x" * length], page_size=4)
    assert [row["id"] for row in rows] == list(range(4, 60, 6))


@pytest.mark.parametrize("filler", ["x" * 15000, "!" * 15000, "x&topic=" * 490], ids=len)
def test_the_longest_queries_are_answered(server, filler):
    target = f"/everyone?page_size=4&topic=%C3%A9&topic={filler}"
    cursor = server.request("GET", target, ANN).page["next_cursor"]
    assert ids(server.request("GET", f"{target}&cursor={cursor}", ANN)) == [28, 34, 40, 46]


def test_a_query_cannot_write_headers(server):
    answer = server.get("/everyone", ANN, topic=["é", '\r\nSet-Cookie: a=b>; rel="x'], page_size=1)
    assert "Set-Cookie" not in answer.headers and list(links(answer)) == ["next"]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/topics/a%20b", "a b"),
        ("/topics/a+b", "a+b"),
        ("/topics/a%2Fb", "a/b"),
        ("/topics/a%2fb", "a/b"),
        ("/topics/100%25", "100%"),
        ("/topics/100%", "100%"),
        ("/topics/%C3%A9", "é"),
        ("/topics/a&b=c", "a&b=c"),
        ("/%74opics/a+b?", "a+b"),
        ("/topics/first", "a b"),
        ("/topics/a%252Fb", None),
        ("/topics/%2e%2e", None),
        ("/topics/%FF", 400),
        ("/topics/a%00b", 400),
        ("/topics/%ED%A0%80", 400),
        ("/topics/a/b", 404),
        ("/topics/", 404),
        ("/topics%2Fa+b", 404),
        ("/everyone%00", 404),
        ("/everyone/", 404),
        ("//everyone", 404),
        ("/topics/../everyone", 404),
        ("/everyone?topic=a+b", "a b"),
        ("/everyone?topic=a%2Bb", "a+b"),
        ("/everyone?topic=a%26b=c", "a&b=c"),
        ("/everyone?&&%74opic=100%&", "100%"),
        ("/everyone?topic=%zz%4", None),
        ("/everyone?topic", None),
        ("/everyone?topic=a%20b%00", 400),
        ("/everyone?topic=%C3", 400),
        ("/everyone?topic%00=x", 400),
        ("/everyone?=x", 400),
        ("/everyone?page_size=1&page_size=1", 400),
    ],
)
def test_escapes_are_decoded_once(server, target, expected):
    answer = server.request("GET", target, ANN)
    if isinstance(expected, int):
        assert (answer.status, answer.json["status"]) == (expected, expected)
    else:
        assert {row["topic"] for row in answer.page["data"]} == {expected} - {None}


@pytest.mark.parametrize("target", ["/topics/é", "/everyone?topic=é", "http://test/topics/%C3%A9"])
def test_other_forms_of_a_target_are_understood(server, target):
    request = f"GET {target} HTTP/1.1\r\nAuthorization: {ANN['Authorization']}"
    assert raw(server, request.encode()).count('"topic":"é"'.encode()) == 10
