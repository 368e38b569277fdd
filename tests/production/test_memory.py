"""All requests share one budget of memory. The sizes are small, and so is the budget."""

import json
import re
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from bisheng import site
from bisheng.world import ADMIN, World
from declared.setting import configuration, ids, permission_files
from production import rig
from production.rig import ANN, assert_refused, head, line_of, metrics, receive
from routes.calls import JSON, csv_lines, json_lines, ok, post
from support import keysetd
from support.databases import only_on
from support.pgbouncer import pooled
from support.programs import wait_for

MIB = 1 << 20
SIZE = 100_000
# AddressSanitizer would otherwise keep what has been freed.
NO_QUARANTINE = {"ASAN_OPTIONS": "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"}


def text_of(id: int, size: int = SIZE) -> str:
    return f"{1000 + id}" * (size // 4)


def text_sql(database, size: int = SIZE) -> str:
    if database.kind == "sqlite":
        return f"replace(hex(zeroblob({size // 4})), '00', 1000 + id)"
    return f"repeat(concat(1000 + id), {size // 4})"


def settings(database, **own) -> dict:
    """Each of the 200 rows has 100 kB in /large, and 3 MB in /long."""
    offers = {"from": "items", "export": True, "item": True, "filters": {"only": "id IN (:only)"}}
    lists = {
        "items": offers,
        "large": offers | {"fields": {"id": "id", "text": text_sql(database)}},
        "long": offers | {"fields": {"id": "id", "text": text_sql(database, 3_000_000)}},
    }
    usual = {"pool_size": 8, "admin_listen": "127.0.0.1:0", "timeout": "100s", "pool_wait": "100s"}
    return configuration(database, lists) | usual | {"listen": "127.0.0.1:0"} | own


def assert_right(rows: list[dict], expected, size: int = SIZE) -> None:
    assert ids(rows) == list(expected)
    assert [row["id"] for row in rows if row["text"] != text_of(row["id"], size)] == []


def at_once(count: int, request) -> list:
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(lambda _: request(), range(count)))


def memory_of(server, field: str) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) << 10


def peak_gain(server, action) -> int:
    """How far the resident memory rises during the action."""
    before = memory_of(server, "VmRSS")
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # This resets the peak.
    action()
    return memory_of(server, "VmHWM") - before


def assert_refused_unread(server, target: str, most: int) -> None:
    gain = peak_gain(server, lambda: assert_refused(server.get(target), 500, "page_too_large"))
    assert gain < most


def slow_client(server, target: str, headers: dict = ANN) -> socket.socket:
    """A client whose response is ready, and which reads none of it."""
    connection = socket.socket()
    connection.settimeout(60)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    connection.connect(("127.0.0.1", server.port))
    connection.sendall(head(target, headers))
    assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
    return connection


@only_on("sqlite", "postgres")
def test_large_pages_take_turns_under_a_limit_of_the_process(filled, serve):
    """The pages have 96 MB together, and the process may gain 100 MiB."""
    server = serve(settings(filled), NO_QUARANTINE)
    with ThreadPoolExecutor(8) as threads:
        # Threads and connections take address space too, so they are made first.
        list(threads.map(lambda _: server.get("/large", page_size=5), range(16)))
        usual = metrics(server.admin)["request_memory_limit_bytes"]
        limit = memory_of(server, "VmSize") + 100 * MIB
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
        wait_for(
            lambda: metrics(server.admin)["request_memory_limit_bytes"] < min(60 * MIB, usual),
            "the budget to follow the limit",
        )
        for answer in threads.map(lambda _: server.get("/large", page_size=120), range(8)):
            assert_right(answer.page["data"], range(1, 121))
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    rig.await_metric(server.admin, "request_memory_bytes", 0)


def test_a_request_may_have_most_of_the_budget_and_no_more(filled, serve):
    """A page of 14 MB fits in 24 MiB only if it is held once."""
    server = serve(settings(filled, request_memory="24MiB"))
    first = server.get("/large", page_size=140).page
    assert_right(first["data"], range(1, 141))
    second = server.get("/large", page_size=1, cursor=first["next_cursor"]).page
    back = server.get("/large", page_size=140, cursor=second["prev_cursor"]).page
    assert_right(back["data"], range(1, 141))

    assert_right([ok(server.get("/long/7")).json], [7], 3_000_000)
    refused = server.get("/long", page_size=8)
    assert_refused(refused, 500, "page_too_large")
    assert "request_memory" in line_of(server, refused)["error"]
    assert ids(server.walk("/items", page_size=150)) == rig.IDS
    rig.await_metric(server.admin, "request_memory_bytes", 0)


@only_on("sqlite", "mariadb")
def test_a_row_is_refused_before_it_is_read(filled, serve):
    """The row has 48 MiB. libpq may read a whole row in one call, so Postgres is left out."""
    config = settings(filled, request_memory="8MiB")
    config["lists"][2]["fields"] = {"id": "id"} | {
        f"c{n}": text_sql(filled, 12 * MIB) for n in range(4)
    }
    config["lists"][2]["where"] = "note IS NOT NULL"
    server = serve(config, NO_QUARANTINE)
    assert server.get("/long").page["data"] == []
    filled.execute("UPDATE items SET note = '' WHERE id = 1")
    assert_refused_unread(server, "/long/1", 24 * MIB)


@only_on("mariadb")
def test_the_rest_of_a_refused_result_is_not_read(filled, serve):
    """The budget runs out before row 100, which has 48 MiB."""
    config = settings(filled, request_memory="8MiB")
    config["lists"][1]["fields"] |= {
        f"c{n}": f"IF(note = 'long', {text_sql(filled, 12 * MIB)}, '')" for n in range(4)
    }
    server = serve(config, NO_QUARANTINE)
    filled.execute("UPDATE items SET note = 'long' WHERE id = 100")
    assert_refused_unread(server, "/large?page_size=110", 12 * MIB)
    assert_right(server.get("/large", page_size=10).page["data"], range(1, 11))


def test_stored_json_is_checked_without_memory(sqlite, serve):
    """A tree of this value would take over 100 MB."""
    value = [{}] * 500_000
    sqlite.execute("CREATE TABLE stored (id INTEGER PRIMARY KEY, value JSON)")
    server = serve(configuration(sqlite, {"stored": {"fields": ["id", "value"]}}), NO_QUARANTINE)
    sqlite.insert("stored", [{"id": 1, "value": json.dumps(value)}])
    assert peak_gain(server, lambda: ok(server.get("/stored"))) < 24 * MIB
    assert server.walk("/stored") == [{"id": 1, "value": value}]


@rig.on_postgres
def test_rows_are_streamed_through_a_pooler(postgres, serve):
    with pooled(postgres) as url:
        server = serve(settings(postgres, request_memory="16MiB") | {"database": url})
        for _ in range(2):
            assert_right(
                server.get("/large", only=rig.IDS[:90], page_size=90).page["data"], range(1, 91)
            )
        server.stop()


def test_slow_clients_stop_only_the_pages_that_have_no_room(sqlite, serve):
    server = serve(settings(sqlite, request_memory="24MiB"))
    with slow_client(server, "/large?page_size=140") as slow:
        waiting = [rig.send(server, head("/large?page_size=100")) for _ in range(2)]
        rig.await_metric(server.admin, "request_memory_waiting", 2)
        assert metrics(server.admin)["pool_in_use"] == 0
        assert ids(server.walk("/items")) == rig.IDS
        assert_right(server.get("/large", page_size=10).page["data"], range(1, 11))

        waiting.pop().close()
        rig.await_metric(server.admin, "request_memory_waiting", 1)
        assert_right(receive(slow).page["data"], range(1, 141))
        assert_right(receive(waiting.pop()).page["data"], range(1, 101))


def test_a_wait_ends_at_the_timeout(sqlite, tmp_path):
    config = settings(sqlite, request_memory="24MiB")
    with (
        rig.Reloadable(tmp_path / "keysetd.yaml", config) as server,
        slow_client(server, "/large?page_size=140"),
    ):
        server.reload(timeout="1s", request_memory="16MiB")
        refused = server.get("/large", page_size=100)
        assert_refused(refused, 503, "overloaded")
        assert "request_memory" in line_of(server, refused)["error"]
        assert metrics(server.admin)["request_memory_refusals_total"] == 1
        assert not any("memory" in name for name in metrics(server))


def test_a_wait_ends_in_bishengs_envelope(databases, tmp_path):
    world = World.minimal()
    for _ in range(140):
        world.add("knowledge", description="x" * SIZE)
    config = yaml.safe_load(site.CONFIG.read_text()) | {"request_memory": "24MiB"}
    config |= {"timeout": "100s"}
    admin = site.cookie(site.token(world.subject_claim(ADMIN)))
    with databases.fresh("sqlite") as database:
        installation = site.Site(world, database, tmp_path)
        installation.load()
        with rig.Reloadable(tmp_path / "keysetd.yaml", config, installation.environment) as server:
            rig.await_ready(server)
            with slow_client(server, "/api/v1/knowledge?page_size=140", admin):
                server.reload(timeout="1s", request_memory="16MiB")
                refused = server.get("/api/v1/knowledge", admin, page_size=100)
                assert (refused.status, refused.json["status_code"]) == (503, 503)


def test_requests_that_start_again_give_the_same_answers(filled, serve, tmp_path):
    """A slow client holds most of the budget until the others wait. They then compete for it."""
    visible = [id for id in rig.IDS if id % 3][:40]
    openfga = permission_files(tmp_path, ["doc"], (f"user:ann viewer doc:{id}" for id in visible))
    filled.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY)")
    filled.insert("notes", ({"id": id} for id in rig.IDS))
    config = settings(filled, request_memory="16MiB", openfga=openfga, auth=rig.setting.JWT)
    notes, copy = {"from": "notes", "match": "id", "parent": "id"}, text_sql(filled, SIZE // 4)
    config["lists"].append(config["lists"][1] | {"name": "public"})
    config["lists"][1] |= {
        "permission": {"type": "doc", "relation": "viewer"},
        "details": {"own": notes | {"value": "id"}, "copy": notes | {"value": copy}},
    }
    server = serve(config)

    def check(rows: list[dict], expected: list[int]) -> None:
        assert_right(rows, expected)
        for row in rows:
            assert (row["own"], row["copy"]) == ([row["id"]], [text_of(row["id"], SIZE // 4)])

    def there_and_back() -> None:
        first, second = server.pages("/large", ANN, page_size=35)
        check(first["data"] + second["data"], visible)
        back = server.get("/large", ANN, page_size=35, cursor=second["prev_cursor"])
        check(back.page["data"], visible[:35])

    def export() -> None:
        check(json_lines(server.get("/large:export", ANN)), visible)

    def item() -> None:
        assert_right([ok(server.get("/long/7", ANN)).json], [7], 3_000_000)

    with ThreadPoolExecutor(9) as threads:
        with slow_client(server, "/public?page_size=100"):
            asked = [threads.submit(ask) for ask in [there_and_back, export, item] * 3]
            rig.await_metric(server.admin, "request_memory_waiting", len(asked))
        for each in asked:
            each.result()
    rig.await_metric(server.admin, "request_memory_bytes", 0)


def test_exports_and_hidden_rows(sqlite, serve, tmp_path):
    """Each export is larger than the budget, and so is the first batch of each page."""
    odd = range(1, 201, 2)
    openfga = permission_files(tmp_path, ["doc"], (f"user:ann viewer doc:{id}" for id in odd))
    config = settings(sqlite, request_memory="8MiB", openfga=openfga, auth=rig.setting.JWT)
    config["lists"][1]["permission"] = {"type": "doc", "relation": "viewer"}
    server = serve(config)
    for answer in at_once(3, lambda: server.get("/large:export", ANN)):
        assert_right(json_lines(answer), odd)
    assert ok(server.get("/large:export", ANN, format="csv")).body.count(b"\r\n") == 101
    assert_right(server.walk("/large", ANN, page_size=25), odd)
    assert len(csv_lines(server.get("/items:export", ANN, format="csv"))) == 201


def test_details_facets_and_escapes_are_counted(sqlite, serve):
    """In each case, what is read from the database would fit."""
    sqlite.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, owner INTEGER, text TEXT)")
    sqlite.insert("notes", [{"id": 1, "owner": 1, "text": "x" * SIZE}])
    sqlite.insert("notes", [{"id": 2, "owner": 2, "text": "\x01" * 1_500_000}])
    shared = {"notes": {"from": "notes", "match": "owner", "parent": "id / id", "value": "text"}}
    lists = {
        "shared": {"from": "items", "details": shared},
        "notes": {"fields": ["id", "text"], "item": True},
        "counted": {
            "from": "items",
            "fields": {"id": "id", "text": text_sql(sqlite, 20_000)},
            "count": {"by": ["text"]},
        },
    }
    server = serve(configuration(sqlite, lists, request_memory="8MiB"))
    assert len(server.get("/shared", page_size=30).body) > 30 * SIZE
    assert_refused(server.get("/shared", page_size=100), 500, "page_too_large")
    assert server.get("/notes/1").status == 200
    assert_refused(server.get("/notes/2"), 500, "page_too_large")
    assert len(server.get("/counted:count", by="text", limit=50).json["by"]["text"]) == 50
    assert_refused(server.get("/counted:count", by="text"), 500, "page_too_large")


def test_the_escapes_of_a_detail_are_counted_before_they_are_written(sqlite, serve):
    """The detail has 10 MB, and would take 60 MB as JSON."""
    sqlite.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, owner INTEGER, text TEXT)")
    notes = {"notes": {"from": "notes", "match": "owner", "parent": "id", "value": "text"}}
    config = configuration(sqlite, {"items": {"details": notes}}, request_memory="32MiB")
    server = serve(config, NO_QUARANTINE)
    sqlite.insert("notes", ({"id": id, "owner": 1, "text": "\x01" * 1000} for id in range(10_000)))
    assert_refused_unread(server, "/items?page_size=1", 32 * MIB)


def test_bodies_are_counted(sqlite, serve):
    server = serve(settings(sqlite, request_memory="8MiB"))
    assert_refused(post(server, "/items", {"only": [{}] * 100_000}), 413, "body_too_large")

    body = json.dumps({"only": [1]}).encode().ljust(200_000)
    request = b"POST" + head("/items", JSON | {"Content-Length": len(body)})[3:] + body
    with ExitStack() as clients:
        unfinished = [clients.enter_context(rig.send(server, request[:-1])) for _ in range(50)]
        wait_for(
            lambda: metrics(server.admin)["request_memory_refusals_total"], "a body to be dropped"
        )
        assert ids(server.walk("/items", page_size=100)) == rig.IDS
        assert metrics(server.admin)["request_memory_bytes"] < 4 * MIB
        assert_right(server.get("/large", page_size=10).page["data"], rig.IDS[:10])
        # Those that are kept all need more, and must not wait for each other.
        for client in unfinished:
            client.sendall(request[-1:])
        assert {receive(client).status for client in unfinished} == {200, 503}
    rig.await_metric(server.admin, "request_memory_bytes", 0)


@pytest.mark.parametrize("size", ["256", "1MiB", "much"])
def test_a_bad_size_is_refused(sqlite, size):
    done = keysetd.run("serve", config=settings(sqlite, request_memory=size), status=2)
    assert "request_memory must be a size such as 256MiB" in done.stderr
