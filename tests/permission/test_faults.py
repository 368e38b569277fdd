"""A server that is down, slow, senseless or guarded."""

import re
import subprocess
import threading
import time

import pytest

from permission.driver import DOCUMENTS, Failure
from support.databases import only_on
from support.openfga import OpenFGA, Proxy, tuple_key, ulid_at
from support.programs import require, wait_for

GRANT = "user:ann viewer doc:1"
EMPTY_LOG = 200, b'{"changes": [], "continuation_token": ""}'


def assert_unavailable(driver, **more):
    with pytest.raises(Failure, match="^unavailable"):
        driver.visible("user:ann", "1", **more)


@pytest.mark.parametrize(
    "answer",
    [
        (500, b'{"code": "internal_error", "message": "oops"}'),
        (302, b""),
        (200, b"<html>"),
        (200, b"{}"),
        (200, b'{"changes": [{"operation": "?"}], "continuation_token": "x"}'),
        (200, b" " * 17_000_000),
    ],
    ids=range(6),
)
def test_nonsense_is_an_outage_that_loses_nothing(driver, openfga, proxy, answer):
    store = openfga.store(DOCUMENTS, [GRANT])
    driver.follow(store, url=proxy.url)
    proxy.fault = lambda kind: answer
    store.delete(GRANT)
    assert_unavailable(driver)
    wait_for(lambda: driver.do("stats")["failures"] >= 3, "retries")
    assert driver.problem(index=False).startswith("unavailable")
    proxy.fault = None
    wait_for(lambda: not driver.problem(), "recovery")
    assert driver.visible("user:ann", "1") == []
    log = driver.log.read_text()
    assert (log.count("are unavailable"), log.count("answers again")) == (1, 1)


def test_a_hanging_server_meets_the_deadline_and_the_timeout(driver, openfga, proxy):
    driver.follow(openfga.store(DOCUMENTS, [GRANT]), url=proxy.url, timeout=1)
    proceed = threading.Event()
    proxy.fault = lambda kind: proceed.wait() and None
    assert_unavailable(driver, deadline=0.05)
    assert_unavailable(driver, deadline=600)
    assert "timed out" in driver.problem()
    proceed.set()
    wait_for(lambda: not driver.problem(), "recovery")


def test_a_refused_token_leads_to_a_new_load(driver, openfga, proxy):
    driver.follow(openfga.store(DOCUMENTS, [GRANT]), url=proxy.url)
    refusal = [(400, b'{"code": "invalid_continuation_token", "message": "no"}')]
    proxy.fault = lambda kind: refusal.pop() if refusal and kind == "changes" else None
    wait_for(lambda: proxy.calls["read"] == 2 and not driver.problem(), "a second load")
    assert driver.visible("user:ann", "1") == ["1"]


def test_a_log_that_is_always_refused_does_not_cause_endless_loads(driver, openfga, proxy):
    refusal = 400, b'{"code": "page_size_invalid", "message": "too many"}'
    proxy.fault = lambda kind: refusal if kind == "changes" else None
    driver.do("open", **openfga.store(DOCUMENTS).settings | {"url": proxy.url})
    wait_for(lambda: proxy.calls["changes"] > 3, "retries")
    assert "too many" in driver.problem()
    assert proxy.calls["read"] == 0


def test_an_empty_log_is_believed_only_if_it_repeats_a_known_change(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS, [GRANT, *(f"user:bob viewer doc:{n}" for n in range(99))])
    driver.follow(store, url=proxy.url, overlap=0)
    for _ in range(3):
        assert driver.visible("user:ann", "1") == ["1"]
    proxy.fault = lambda kind: EMPTY_LOG if kind == "changes" else None
    store.delete(GRANT)
    assert_unavailable(driver)
    proxy.fault = None
    wait_for(lambda: not driver.problem(), "recovery")
    assert driver.visible("user:ann", "1") == []
    assert proxy.calls["read"] == 1, "the index was kept"


def test_an_empty_page_after_a_full_one_is_not_the_end(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS, [GRANT])
    driver.follow(store, url=proxy.url, max_staleness=0)
    may_read, answers = threading.Event(), iter([None, EMPTY_LOG])
    proxy.fault = (
        lambda kind: may_read.wait() and next(answers, None) if kind == "changes" else None
    )
    store.write(*(f"user:bob viewer doc:{n}" for n in range(150)))
    store.delete(GRANT)
    may_read.set()
    assert driver.visible("user:ann", "1") == []
    assert next(answers, "all used") == "all used"


@pytest.mark.parametrize("has_log", [True, False])
@only_on("postgres")
def test_a_statement_that_fails_in_openfga_shows_no_revoked_row(driver, database, has_log):
    name = database.query("SELECT current_database()")[0][0]
    database.execute(f"ALTER DATABASE {name} SET statement_timeout = '300ms'")
    with OpenFGA(database) as server, Proxy(server) as proxy:
        store = server.store(DOCUMENTS)
        (store.write if has_log else lambda fact: store.insert([fact]))(GRANT)
        driver.follow(store, url=proxy.url)
        assert driver.visible("user:ann", "1") == ["1"]
        # keysetd must not read the revocation before the lock is taken.
        is_locked = threading.Event()
        proxy.fault = lambda kind: is_locked.wait() and None
        store.delete(GRANT)
        with database.connection.transaction():
            database.execute("LOCK TABLE changelog")
            is_locked.set()
            for _ in range(3):
                assert_unavailable(driver)
        wait_for(lambda: not driver.problem(), "recovery")
        assert driver.visible("user:ann", "1") == []


@only_on("postgres")
def test_a_changelog_horizon_ends_the_trust_in_the_index(driver, database):
    with OpenFGA(database, options=["--changelog-horizon-offset=1"]) as server:
        store = server.store(DOCUMENTS, [GRANT, "user:ann viewer doc:2"])

        def let_a_minute_pass():
            """Stamp the hidden changes as if they had been written 61 seconds ago."""
            hidden = "SELECT ulid FROM changelog WHERE inserted_at > now() - INTERVAL '1 min'"
            for (ulid,) in database.query(hidden):
                database.execute(
                    "UPDATE changelog SET ulid = ?, inserted_at = now() - INTERVAL '61 s'"
                    " WHERE ulid = ?",
                    [ulid_at(time.time() - 61), ulid],
                )

        let_a_minute_pass()
        driver.follow(store)
        store.delete(GRANT)
        let_a_minute_pass()
        assert driver.visible("user:ann", "12") == ["2"]
        assert re.match("no_index: .*--changelog-horizon-offset", driver.problem())
        assert "--changelog-horizon-offset" in driver.log.read_text()
        store.delete("user:ann viewer doc:2")
        assert driver.visible("user:ann", "12") == []

        server.stop()
        server.command.remove("--changelog-horizon-offset=1")
        server.start()
        wait_for(lambda: not driver.problem(), "trust to return")
        assert driver.visible("user:ann", "12") == []


def test_one_false_empty_answer_is_not_taken_for_a_horizon_for_long(driver, openfga, proxy):
    store = openfga.store(DOCUMENTS, [GRANT])
    driver.follow(store, url=proxy.url)
    answers = iter([EMPTY_LOG])

    def spoil_the_probe(_):
        return next(answers, None) if "page_size=1&" in proxy.requests[-1][1] else None

    proxy.fault = spoil_the_probe
    store.delete(GRANT)
    wait_for(lambda: "horizon" in driver.log.read_text(), "the false alarm")
    wait_for(lambda: not driver.problem(), "trust to return")


def test_a_load_that_keeps_failing_is_repeated_with_pauses(driver, openfga, proxy):
    attempts = []

    def refuse_read(kind):
        if kind == "read":
            attempts.append(time.monotonic())
            return 400, b'{"code": "validation_error", "message": "no"}'

    proxy.fault = refuse_read
    driver.do("open", **openfga.store(DOCUMENTS, [GRANT]).settings | {"url": proxy.url})
    wait_for(lambda: len(attempts) > 8, "several attempts")
    assert attempts[8] - attempts[7] >= 0.5


def test_a_server_that_ignores_start_time_is_refused(driver, openfga, proxy):
    proxy.fault = lambda kind: EMPTY_LOG if kind == "changes" else None
    driver.do("open", **openfga.store(DOCUMENTS, [GRANT]).settings | {"url": proxy.url})
    assert_unavailable(driver)
    assert "older than 1.8.0" in driver.problem()


def test_absent_at_first_and_then_replaced(driver):
    with OpenFGA() as server:
        server.stop()
        driver.do("open", url=server.url, store="docs")
        for id in "12":
            assert_unavailable(driver)
            server.start()
            wait_for(lambda: 'no store named "docs"' in driver.problem(), "the empty server")
            server.store(DOCUMENTS, [f"user:ann viewer doc:{id}"], name="docs")
            wait_for(lambda: not driver.problem(), "the new store")
            assert driver.visible("user:ann", "12") == [id]
            server.stop()


def test_two_stores_of_one_name_are_not_guessed_between(driver, openfga):
    for _ in range(2):
        openfga.store(DOCUMENTS, name="twin")
    driver.do("open", url=openfga.url, store="twin")
    assert_unavailable(driver)
    assert '2 stores named "twin"' in driver.problem()


def test_tls_and_a_preshared_key(driver, tmp_path):
    certificate, private = tmp_path / "certificate.pem", tmp_path / "private.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl"), *request.split(), "-out", certificate, "-keyout", private]
    subprocess.run(command, check=True, capture_output=True)
    with OpenFGA(key="right-secret", tls=(certificate, private)) as server:
        store = server.store(DOCUMENTS, [GRANT])
        good = {"api_key": "right-secret", "ca_file": str(certificate)}
        driver.follow(store, **good)
        assert driver.visible("user:ann", "1") == ["1"]
        for mistake, cause in [
            ({"api_key": "wrong-secret"}, "401: check api_key"),
            ({"ca_file": None}, "certificate"),
            ({"url": server.url.replace("127.0.0.1", "localhost")}, "host ?name"),
        ]:
            driver.do("open", **store.settings | good | mistake)
            assert_unavailable(driver)
            with pytest.raises(Failure, match=cause):
                driver.do("ask_once", **tuple_key(GRANT))
    assert "-secret" not in driver.log.read_text()
