"""Where config/keysetd.nginx sends each request."""

import http.client
import socket
import threading
from contextlib import ExitStack, closing

import pytest

from bisheng.site import Site
from bisheng.world import ADMIN, World
from dropin.frontend import INCLUDE, Backend, Names, frontend, replaced
from dropin.live import await_ready, following, installed, save_rules, store_of
from support.databases import only_on
from support.openfga import Proxy
from support.programs import wait_for

READER = 2
KNOWLEDGE = "/api/v1/knowledge"
LISTS = (KNOWLEDGE, "/api/v1/workflow/list", f"{KNOWLEDGE}/space/1/children", "/api/v1/assistant")
TREE = "/api/v1/departments/tree"
BISHENGS_CURSOR = "eyJ2IjoxfQ"


@pytest.fixture(scope="module")
def site(databases):
    world = World.plain(5)
    world.add_user("reader")
    world.add("knowledge", name="a&b 100% 中+文")
    with installed(databases, world) as site:
        yield site


@pytest.fixture
def admin(site):
    return site.client(ADMIN).headers


@pytest.fixture
def backend():
    with Backend(lambda _, headers: headers["X-Location"]) as server:
        yield server


@pytest.fixture
def names():
    with Names() as server:
        yield server


@pytest.fixture
def nginx(site, backend, names):
    with frontend(backend, names, site.server.port) as server:
        yield server


def is_keysetds(response) -> bool:
    return "Server-Timing" in response.headers


@pytest.mark.parametrize("prefix", ["", "/workspace"])
def test_the_lists_go_to_keysetd(site, nginx, backend, admin, prefix):
    for path in LISTS:
        assert nginx.walk(prefix + path, admin, page_size=2) == site.server.walk(path, admin)
    response = nginx.get(prefix + KNOWLEDGE, admin | {"X-Trace-ID": "t1"}, name="&b 100% 中+")
    assert [row["name"] for row in response.page["data"]] == ["a&b 100% 中+文"]
    assert (response.headers["X-Trace-ID"], response.headers["X-Frame-Options"]) == (
        "t1",
        "SAMEORIGIN",
    )
    assert nginx.get(prefix + KNOWLEDGE).status == 401
    assert backend.requests == []
    assert nginx.output == ""


@pytest.mark.parametrize("prefix", ["", "/workspace"])
def test_all_else_stays_with_bisheng(nginx, backend, prefix):
    near = """knowledge/ knowledge/info knowledgex Knowledge knowledge%0A knowledge/space/mine
        knowledge/space/1/search knowledge/space/1/children/2 knowledge/space/1/files/2/children
        knowledge/space/1%3F/children workflow/list/ workflow/chat/1 assistant/info/1 tool
        departments/tree departments/children x/api/v1/knowledge"""
    requests = [("GET", f"/api/v1/{rest}?a=1") for rest in near.split()]
    requests += [("GET", "/api/v2/knowledge")]
    methods = ("POST", "PUT", "DELETE", "OPTIONS", "HEAD")
    requests += [(method, path) for method in methods for path in LISTS]
    for method, target in requests:
        assert nginx.request(method, prefix + target).status == 200
    assert backend.requests == requests
    assert nginx.output == ""


def test_an_upload_keeps_bishengs_size_limit(nginx):
    with closing(http.client.HTTPConnection("127.0.0.1", nginx.port)) as connection:
        connection.request("POST", "/api/v1/assistant", bytes(2 << 20))
        assert connection.getresponse().read() == b'"bisheng"'


def test_keysetds_other_routes_are_not_exposed(site, nginx, admin):
    for route in ("/metrics", "/healthz", "/readyz", "/openapi.json", "/knowledge", "/"):
        assert is_keysetds(site.server.get(route))
        for before in (
            *("", "/workspace", "/.keysetd", "/.keysetd/workspace", "/%2Ekeysetd"),
            *(f"{KNOWLEDGE}/../../..", f"{KNOWLEDGE}/%2E%2E/%2E%2E/%2E%2E"),
        ):
            assert not is_keysetds(nginx.get(before + route, admin)), before + route
    assert nginx.get("/.keysetd" + KNOWLEDGE, admin).status == 404
    # What is passed on is the path that was matched, not the one that was sent.
    assert nginx.get("/metrics/.." + KNOWLEDGE, admin).page["data"]


def test_bishengs_cursors_go_to_bisheng(nginx, backend, admin):
    ours = nginx.get(KNOWLEDGE, admin, page_size=1).page["next_cursor"]
    for query, is_ours in {
        f"cursor={BISHENGS_CURSOR}": False,
        f"name=a&cursor={BISHENGS_CURSOR}&page_size=5": False,
        f"cursor={ours}&cursor={BISHENGS_CURSOR}": False,
        f"cursor={BISHENGS_CURSOR}&cursor={ours}": True,
        f"other_cursor={BISHENGS_CURSOR}": True,
        "cursor=": True,
        "cursor=nonsense": True,
    }.items():
        assert is_keysetds(nginx.get(f"/workspace{KNOWLEDGE}?{query}", admin)) is is_ours, query
        assert (("GET", f"{KNOWLEDGE}?{query}") in backend.requests) is not is_ours


def test_one_list_at_a_time(site, backend, names, admin):
    lines = [line for line in INCLUDE.splitlines() if "/api/v1/" in line]
    off = {line: "#" + line for line in lines}
    for line, path in zip(lines, (*LISTS, TREE), strict=True):
        edited = off | {line: line.lstrip("#")}
        include = "\n".join(edited.get(text, text) for text in INCLUDE.splitlines())
        with frontend(backend, names, site.server.port, include) as nginx:
            assert [p for p in (*LISTS, TREE) if is_keysetds(nginx.get(p, admin))] == [path]


def test_a_503_never_falls_back(site, backend, names):
    reader = site.client(READER).headers
    site.database.execute("UPDATE config SET value = '[', update_time = CURRENT_TIMESTAMP")
    include = "proxy_intercept_errors on; error_page 503 = /api/v1/tool;\n" + INCLUDE
    with frontend(backend, names, site.server.port, include) as nginx:
        responses = [nginx.get(path, reader) for path in LISTS]
    save_rules(site)
    assert {(r.status, r.headers["Retry-After"], is_keysetds(r)) for r in responses} == {
        (503, "1", True)
    }
    assert backend.requests == []


@pytest.fixture(params=["no name", "refused", "silent"])
def unreachable(request, backend, names):
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket())
        listener.bind(("127.0.0.1", 0))
        if request.param == "no name":
            names.address = None
        if request.param == "silent":  # With its queue full, it leaves connections unanswered.
            listener.listen(0)
            stack.enter_context(socket.create_connection(listener.getsockname()))
        include = replaced(INCLUDE, "connect_timeout 1s", "connect_timeout 50ms")
        yield stack.enter_context(frontend(backend, names, listener.getsockname()[1], include))


def test_first_pages_fall_back_to_bishengs_own_location(unreachable, backend):
    targets = [f"{path}?name=a%26b+%E4%B8%AD&cursor=" for path in LISTS]
    for prefix in ("", "/workspace"):
        for target in targets:
            response = unreachable.get(prefix + target)
            assert (response.status, response.json) == (200, "bisheng")
            assert "Retry-After" not in response.headers
    assert backend.requests == [("GET", target) for target in targets] * 2


def test_keysetds_cursors_never_fall_back(site, admin, unreachable, backend):
    ours = site.server.get(KNOWLEDGE, admin, page_size=1).page["next_cursor"]
    for query in (f"cursor={ours}", f"a=1&cursor={ours}&b=2", f"cursor=&cursor={ours}"):
        response = unreachable.get(f"{KNOWLEDGE}?{query}", admin)
        assert (response.status, response.json["status_code"]) == (503, 503)
        assert response.headers["Retry-After"] == "1"
    assert backend.requests == []


def test_keysetd_is_found_when_it_appears_and_when_it_moves(site, backend, names, admin):
    names.address = None
    port = site.server.port
    with frontend(backend, names, port) as nginx, Backend(address=("127.0.0.2", port)) as moved:
        assert nginx.get(KNOWLEDGE, admin).json == "bisheng"
        names.address = "127.0.0.1"
        wait_for(lambda: is_keysetds(nginx.get(KNOWLEDGE, admin)), "keysetd to be found")
        names.address = "127.0.0.2"
        wait_for(lambda: nginx.get(KNOWLEDGE, admin) and moved.requests, "the new address")


def assert_left_to_bisheng(site, nginx, backend, our_cursor: str) -> None:
    """BiSheng gets each first page as it was asked for, and the pages that follow."""
    backend.requests.clear()
    queries = ("", "?name=a%26b+%E4%B8%AD&cursor=", f"?cursor={BISHENGS_CURSOR}")
    targets = [path + query for path in LISTS for query in queries]
    callers = (site.client(ADMIN).headers, site.client(READER).headers, {})
    for headers in callers:
        for target in targets:
            response = nginx.get("/workspace" + target, headers)
            assert (response.status, response.json) == (200, "bisheng")
            assert site.server.get(target, headers).status == 503
        response = nginx.get(KNOWLEDGE, headers, cursor=our_cursor)
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
    assert backend.requests == [("GET", target) for target in targets] * len(callers)


def reader_world() -> World:
    world = World.plain(3)
    world.add_user("reader")
    return world


@only_on("sqlite")
def test_bisheng_answers_during_the_first_load_but_not_a_later_outage(
    database, openfga, backend, names, tmp_path
):
    site = Site(reader_world(), database, tmp_path)
    site.load()
    may_read = threading.Event()
    with Proxy(openfga) as proxy:
        proxy.fault = lambda kind: None if kind != "read" or may_read.wait(60) else (500, b"")
        site.environment |= following(store_of(site.world, openfga), proxy.url)
        with site.serve() as server, frontend(backend, names, server.port) as nginx:
            try:
                wait_for(lambda: proxy.calls["read"], "the load to begin")
                assert_left_to_bisheng(site, nginx, backend, "AAAA")
                wait_for(lambda: any(line.get("status") == 421 for line in server.log), "the log")
                assert {line["statements"] for line in server.log if "status" in line} == {0}
            finally:
                may_read.set()

            await_ready(server)
            reader = site.client(READER).headers
            assert nginx.get(KNOWLEDGE, reader).page["data"] == []
            assert nginx.get(KNOWLEDGE, reader, cursor=BISHENGS_CURSOR).json == "bisheng"

            backend.requests.clear()
            proxy.fault = lambda _: (500, b"")
            for _ in range(2):  # Once as the outage begins, and once when it is known.
                responses = [nginx.get(path, reader) for path in LISTS]
                assert {(r.status, is_keysetds(r)) for r in responses} == {(503, True)}
            assert backend.requests == []


def test_bisheng_answers_from_the_moment_that_it_is_upgraded(install, backend, names):
    site = install(reader_world())
    site.database.execute("CREATE TABLE alembic_version (version_num VARCHAR(32))")
    site.database.execute("INSERT INTO alembic_version VALUES ('later')")
    wait_for(lambda: site.server.get("/readyz").status == 503, "the table to be found")
    admin = site.client(ADMIN).headers
    with frontend(backend, names, site.server.port) as nginx:
        site.database.execute("DELETE FROM alembic_version")
        await_ready(site.server)
        cursor = nginx.get(KNOWLEDGE, admin, page_size=1).page["next_cursor"]
        site.database.execute("INSERT INTO alembic_version VALUES ('later')")
        assert nginx.get(KNOWLEDGE, admin).json == "bisheng"
        wait_for(lambda: site.server.get("/readyz").status == 503, "the version to be read")
        assert_left_to_bisheng(site, nginx, backend, cursor)
