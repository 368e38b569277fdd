"""HTTP 429 from OpenFGA. A busy machine only makes pauses longer, so none has an upper bound."""

import time
from email.utils import formatdate

import pytest

from permission.driver import DOCUMENTS, Failure
from support.openfga import tuple_key
from support.rate_limiter import RateLimiter

GRANT = "user:ann viewer doc:1"


@pytest.fixture
def limiter(openfga):
    with RateLimiter(openfga) as gateway:
        yield gateway


def pause_after_refusal(limiter) -> float:
    (refused, status), (repeated, _), *_ = limiter.calls
    assert status == 429
    return repeated - refused


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "2"}, 2),
        ({"Retry-After": "0"}, 0.1),
        ({"Retry-After": "soon"}, 1),
        ({}, 1),
        # The server's clock is years behind.
        (
            {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 2, usegmt=True)},
            2,
        ),
    ],
)
def test_a_refused_call_waits_and_is_repeated(driver, openfga, limiter, headers, seconds):
    driver.do("configure", **openfga.store(DOCUMENTS, [GRANT]).settings | {"url": limiter.url})
    limiter.refuse(headers)
    assert driver.do("ask_once", **tuple_key(GRANT))
    assert pause_after_refusal(limiter) >= seconds


@pytest.mark.parametrize("retry_after", ["600", "9" * 30, "a date"])
def test_a_pause_beyond_the_timeout_fails_at_once(driver, openfga, limiter, retry_after):
    driver.do("configure", **openfga.store(DOCUMENTS, [GRANT]).settings | {"url": limiter.url})
    date = formatdate(time.time() + 600, usegmt=True)
    limiter.refuse({"Retry-After": date if retry_after == "a date" else retry_after})
    with pytest.raises(Failure, match="unavailable: OpenFGA answered HTTP 429"):
        driver.do("ask_once", **tuple_key(GRANT))
    assert len(limiter.calls) == 1


def test_endless_refusals_end_in_a_failure(driver, openfga, limiter):
    settings = openfga.store(DOCUMENTS).settings | {"url": limiter.url}
    driver.do("configure", **settings, timeout=2)
    limiter.refuse({"Retry-After": "1"}, times=1000)
    with pytest.raises(Failure, match="unavailable"):
        driver.do("ask_once", **tuple_key(GRANT))
    assert len(limiter.calls) <= 2


def test_refused_batches_are_repeated_within_the_deadline(driver, openfga, limiter):
    ids = [str(n) for n in range(500)]
    store = openfga.store(DOCUMENTS, [f"user:ann viewer doc:{id}" for id in ids[::7]])
    driver.follow_without_index(store, url=limiter.url)
    limiter.refuse({"Retry-After": "1"}, times=3, path="batch-check")
    assert driver.visible("user:ann", ids) == ids[::7]
    assert [status for _, status in limiter.calls].count(429) == 3


def test_a_pause_beyond_the_deadline_stops_every_thread(driver, openfga, limiter):
    driver.follow_without_index(
        openfga.store(DOCUMENTS, [GRANT, "user:bob viewer doc:1"]), url=limiter.url
    )
    limiter.refuse({"Retry-After": "20"}, path="batch-check")
    with pytest.raises(Failure, match="unavailable: .*429"):
        driver.visible("user:ann", "1", deadline=10)
    question = {"user": "user:ann", "type": "doc", "relation": "viewer", "ids": ["1"]}
    assert driver.do("crowd", **question, deadline=2) == [None] * 16
    assert driver.do("stats")["batch_check"] == 1


def test_a_revoked_grant_never_shows_during_a_pause(driver, openfga, limiter):
    store = openfga.store(DOCUMENTS, [GRANT])
    driver.follow(store, url=limiter.url)
    assert driver.visible("user:ann", "1") == ["1"]
    limiter.refuse({"Retry-After": "1"})
    store.delete(GRANT)
    assert driver.visible("user:ann", "1") == []

    store.write(GRANT)
    assert driver.visible("user:ann", "1") == ["1"]
    limiter.refuse({"Retry-After": "600"}, times=1000)
    store.delete(GRANT)
    for _ in range(3):
        with pytest.raises(Failure, match="unavailable: .*429"):
            driver.visible("user:ann", "1")
