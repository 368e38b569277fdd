"""Asking the server when there is no index."""

import json
import threading

import pytest

from permission.driver import CONDITIONAL, DOCUMENTS, Failure
from support.openfga import OpenFGA, Proxy, tuple_key

IDS = [str(n) for n in range(230)]
EVEN = [f"user:ann viewer doc:{id}" for id in IDS[::2]]
CLEARED = tuple_key("user:ann viewer doc:1") | {"condition": {"name": "cleared"}}


def test_without_an_index_rows_go_to_batch_check(driver, openfga, proxy):
    store = openfga.store(CONDITIONAL, [*EVEN, CLEARED])
    driver.follow_without_index(store, url=proxy.url)
    impossible = [None, "", "*", "a b", "a#b", "a:b", "x" * 300]
    for _ in range(5):
        assert driver.visible("user:ann", impossible + IDS, context={"level": 1}) == IDS[::2]
    assert proxy.calls["batch-check"] == 5 * 5
    assert proxy.connections <= 1 + 5
    assert driver.visible("user:ann", "013", context={"level": 3}) == ["0", "1"]
    batches = [body for kind, _, body in proxy.requests if kind == "batch-check"]
    assert {body["consistency"] for body in batches} == {"HIGHER_CONSISTENCY"}
    assert driver.do("candidates", user="user:ann", type="doc", relation="viewer") is None

    with pytest.raises(Failure, match="unavailable: OpenFGA could not decide"):
        driver.visible("user:ann", "01")
    with pytest.raises(Failure, match='invalid: .* no relation "owner"'):
        driver.visible("user:ann", "01", relation="owner")

    store.write_model(DOCUMENTS)
    assert driver.visible("user:ann", "01") == ["0"]
    assert not driver.do("ask_once", **tuple_key("user:ann viewer doc:1"))


def test_chunks_are_sent_at_once(driver, openfga, proxy):
    driver.follow_without_index(openfga.store(CONDITIONAL, EVEN), url=proxy.url)
    together = threading.Barrier(5, timeout=20)

    def gather(kind):
        if kind == "batch-check":
            together.wait()

    proxy.fault = gather
    assert driver.visible("user:ann", IDS) == IDS[::2]


def test_a_lower_batch_limit_is_followed_and_remembered(driver):
    with OpenFGA(options=["--max-checks-per-batch-check=7"]) as server, Proxy(server) as proxy:
        driver.follow_without_index(server.store(CONDITIONAL, EVEN), url=proxy.url)
        assert driver.visible("user:ann", IDS[:40]) == IDS[:40:2]
        assert driver.visible("user:ann", IDS) == IDS[::2]
    sizes = [len(body["checks"]) for kind, _, body in proxy.requests if kind == "batch-check"]
    assert sizes[0] == 40
    assert sorted(sizes[1:]) == [5, 6] + [7] * (5 + 32)


@pytest.mark.parametrize("limit", ["0", "50", "many"])
def test_a_senseless_batch_limit_is_a_failure(driver, openfga, proxy, limit):
    driver.follow_without_index(openfga.store(CONDITIONAL, EVEN), url=proxy.url)
    refusal = {"code": "validation_error", "message": f"the maximum allowed is {limit}"}
    proxy.fault = lambda kind: (400, json.dumps(refusal).encode()) if "batch" in kind else None
    with pytest.raises(Failure, match="unavailable: .*HTTP 400"):
        driver.visible("user:ann", "01")
    assert proxy.calls["batch-check"] == 1


@pytest.mark.parametrize("answer", [b"{}", b'{"result": {"0": {"allowed": "yes"}}}', b"[]"])
def test_a_missing_verdict_is_unknown(driver, openfga, proxy, answer):
    driver.follow_without_index(openfga.store(CONDITIONAL, EVEN), url=proxy.url)
    proxy.fault = lambda kind: (200, answer) if kind == "batch-check" else None
    with pytest.raises(Failure, match="unavailable"):
        driver.visible("user:ann", "0")


def test_a_store_that_is_too_large(driver, openfga):
    store = openfga.store(DOCUMENTS, EVEN)
    driver.follow(store, max_tuples=len(EVEN))
    store.write("user:ann viewer doc:1")
    assert driver.visible("user:ann", "013") == ["0", "1"]
    assert "max_tuples" in driver.problem()
    answers = driver.do("crowd", user="user:ann", type="doc", relation="viewer", ids=["1", "3"])
    assert answers == [{"allowed": ["1"], "remote": True}] * 16


def test_one_question_loads_nothing(driver, openfga, proxy):
    driver.do("configure", **openfga.store(DOCUMENTS, EVEN).settings | {"url": proxy.url + "/"})
    assert driver.do("ask_once", **tuple_key("user:ann viewer doc:0"))
    assert not driver.do("ask_once", **tuple_key("user:ann viewer doc:1"))
    with pytest.raises(Failure, match="invalid: .*owner"):
        driver.do("ask_once", **tuple_key("user:ann owner doc:1"))
    assert set(proxy.calls) == {"stores", "check"}
