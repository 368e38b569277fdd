"""What the server asks of OpenFGA, and what it does when OpenFGA fails."""

import threading
import time
from collections import Counter

import pytest

from bisheng.site import EACH_LIST
from bisheng.world import ADMIN, World
from dropin.documents import ANN, MODEL, PATH, documents, ids, viewer
from dropin.live import await_hold, await_ready, following, store_of
from support.databases import only_on
from support.openfga import OpenFGA, Proxy
from support.programs import wait_for

NO_INDEX = {"max_tuples": 1}


@pytest.fixture
def proxy(openfga):
    with Proxy(openfga) as relay:
        yield relay


def calls_per_page(server, proxy) -> list[Counter]:
    """Less those that look for a new model, which go by the clock."""
    pages, counts = server.pages(PATH, ANN, page_size=2), []
    while True:
        before = proxy.calls.copy()
        if not next(pages, None):
            return counts
        counts.append(proxy.calls - before)
        del counts[-1]["stores"], counts[-1]["authorization-models"]


@only_on("sqlite")
@pytest.mark.parametrize(
    "settings, call", [({"overlap": "0.3s"}, "changes"), (NO_INDEX, "batch-check")]
)
def test_page_500_takes_as_many_calls_as_page_1(database, serve, openfga, proxy, settings, call):
    store = openfga.store(MODEL, map(viewer, range(1100)))
    server = serve(documents(database, 1100, store, url=proxy.url, **settings))
    await_ready(server)
    wait_for(lambda: "holds" in server.output or "max_tuples" in server.output, "the load to end")
    time.sleep(0.5)  # until the burst of writes has left the overlap
    server.get(PATH, ANN)
    counts = calls_per_page(server, proxy)
    assert len(counts) == 550, "more than 1,000 objects"
    # A catch-up that an idle second has started can overlap one page, but not the next too.
    assert min(c.total() for c in counts[:3]) == min(c.total() for c in counts[499:502]) == 1
    assert all(count[call] >= 1 for count in counts)


@only_on("sqlite")
def test_with_max_staleness_a_page_takes_no_call(database, serve, openfga, proxy):
    store = openfga.store(MODEL, map(viewer, range(1100)))
    server = serve(
        documents(database, 1100, store, url=proxy.url, max_staleness="5m", timeout="5m")
    )
    wait_for(lambda: "the index holds" in server.output, "the index")
    # The background poll is kept waiting, so that any call counted is a page's.
    stalled, released = threading.Event(), threading.Event()
    proxy.fault = lambda _: stalled.set() or released.wait() and None
    try:
        wait_for(stalled.is_set, "the background poll")
        assert calls_per_page(server, proxy) == [Counter()] * 550
    finally:
        released.set()


@only_on("sqlite")
def test_batch_check_walks_exactly_and_within_its_budget(database, serve, openfga, proxy):
    granted = [*range(0, 90, 3), 4500]
    store = openfga.store(MODEL, map(viewer, granted))
    server = serve(documents(database, 4600, store, url=proxy.url, **NO_INDEX))
    await_ready(server)
    pages = [ids(page["data"]) for page in server.pages(PATH, ANN)]
    assert pages == [granted[:20], granted[20:30], [], [4500]]
    asked = [body for kind, _, body in proxy.requests if kind == "batch-check"]
    assert {body["consistency"] for body in asked} == {"HIGHER_CONSISTENCY"}
    store.delete(viewer(0))
    assert ids(server.get(PATH, ANN).page["data"]) == granted[1:21]


FAULTS = {
    "an error": lambda _: (500, b'{"code":"internal_error"}'),
    "slow": lambda _: time.sleep(1),
    "not JSON": lambda _: (200, b"<html>"),
    "the wrong JSON": lambda _: (200, b'{"changes":7,"result":7,"stores":7}'),
}


def assert_unavailable(server, response) -> None:
    assert (response.status, response.headers["Retry-After"]) == (503, "1"), response.body
    wait_for(lambda: server.get("/readyz").status == 503, "/readyz to fail")
    assert server.get("/healthz").status == 200


@only_on("sqlite")
@pytest.mark.parametrize("settings", [{}, NO_INDEX], ids=["index", "BatchCheck"])
def test_faults_give_503_until_they_end(database, serve, openfga, proxy, settings):
    store = openfga.store(MODEL, map(viewer, range(10)))
    server = serve(documents(database, 20, store, url=proxy.url, timeout="0.7s", **settings))
    await_ready(server)
    for revoked, fault in enumerate(FAULTS.values()):
        proxy.fault = fault
        store.delete(viewer(revoked))
        assert_unavailable(server, server.get(PATH, ANN))
        proxy.fault = None
        await_ready(server)
        assert ids(server.walk(PATH, ANN)) == list(range(revoked + 1, 10))


@only_on("sqlite")
def test_a_catch_up_that_falls_behind_is_left_to_batch_check(database, serve, openfga, proxy):
    store = openfga.store(MODEL, map(viewer, range(3)))
    server = serve(documents(database, 5, store, url=proxy.url, timeout="20s") | {"timeout": "4s"})
    await_ready(server)
    assert ids(server.walk(PATH, ANN)) == [0, 1, 2] and not proxy.calls["batch-check"]
    answered = threading.Event()

    def delay_changes(kind):
        if kind == "changes":
            answered.wait(15)

    proxy.fault = delay_changes
    store.delete(viewer(0))
    try:
        assert ids(server.walk(PATH, ANN)) == [1, 2] and proxy.calls["batch-check"]
    finally:
        answered.set()


def test_bishengs_lists_while_openfga_is_down_and_after(install):
    world = World.plain(1)
    reader = world.add_user("reader")
    for target in ("knowledge_library:2", f"workflow:{world.rows['flow'][0]['id']}"):
        world.grant(f"user:{reader}", "editor", target)
    world.grant(f"user:{reader}", "editor", "knowledge_space:1")
    with OpenFGA() as openfga:
        by_name = following(store_of(world, openfga)) | {"KEYSETD_OPENFGA_STORE": "test"}
        site = install(world, **by_name)
        # The tuples are new and unbound, so it must not have been ready during their hold.
        assert [len(site.client(reader).ids(path)) for path in EACH_LIST] == [1, 1, 1]
        openfga.stop()
        for path in EACH_LIST:
            for short in (False, True):
                assert_unavailable(site.server, site.client(reader, short).get(path))
            assert len(site.client(ADMIN).ids(path)) == 1, "an admin needs no permission"

        openfga.start()
        world.tuples.remove((f"user:{reader}", "editor", "knowledge_library:2"))
        store_of(world, openfga)
        await_ready(site.server)
        await_hold()  # Only the first load waits for it, so that a running server stays ready.
        assert [len(site.client(reader).ids(path)) for path in EACH_LIST] == [0, 1, 1]
