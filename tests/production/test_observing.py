"""The log, the metrics and Server-Timing."""

import re
import subprocess

import pytest

from declared.setting import model, permission_files
from production import rig
from production.rig import ANN, configuration, line_of, metrics
from support.openfga import OpenFGA
from support.programs import ROOT, require

VIEWER = {"type": "doc", "relation": "viewer"}
EVEN = [f"user:ann viewer doc:{id}" for id in rig.IDS[1::2]]


@pytest.fixture
def server(sqlite, serve, tmp_path):
    return serve(configuration(sqlite, VIEWER, openfga=permission_files(tmp_path, ["doc"], EVEN)))


def test_one_line_a_request_with_no_cursor_or_token(server):
    first = server.get("/items", ANN | {"X-Request-ID": "from-the-proxy"})
    cursor = first.page["next_cursor"]
    second, again = (server.get("/items", ANN, cursor=cursor) for _ in range(2))
    assert line_of(server, first)["request_id"] == "from-the-proxy"

    line = line_of(server, second)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", line.pop("time"))
    assert line.pop("ms") > 0 and line.pop("statements") >= 1 and line.pop("rows_read") >= 42
    assert line.pop("cursor_hash") == line_of(server, again)["cursor_hash"]
    assert line.pop("request_id") != again.headers["X-Request-ID"]
    assert line == {
        "level": "info",
        "message": "request",
        "caller": "ann",
        "list": "items",
        "status": 200,
        "strategy": "scan",
        "rows_returned": 20,
        "first_key": "42",
        "last_key": "80",
    }
    assert len(server.log) == len(server.output.splitlines()) == 1 + 3
    assert cursor[:20] not in server.output and ANN["Authorization"][-20:] not in server.output


@pytest.mark.parametrize("id", ['a"b', "a b", "é", "x" * 129])
def test_a_request_id_that_is_not_plain_is_replaced(server, id):
    response = server.get("/items", ANN | {"X-Request-ID": id})
    assert re.fullmatch("[0-9a-f]{32}", line_of(server, response)["request_id"])


def test_without_log_requests_only_faults_are_logged(sqlite, serve):
    server = serve(configuration(sqlite, log_requests=False))
    server.get("/items", ANN)
    sqlite.execute("DROP TABLE items")
    line = line_of(server, server.get("/items", ANN))
    assert (line["level"], line["status"]) == ("error", 500) and "items" in line["error"]
    assert [line["message"] for line in server.log].count("request") == 1


def test_headers_do_not_count_hidden_rows(server):
    for _ in range(10):
        headers = server.get("/items", ANN).headers
        milliseconds = int(re.fullmatch(r"total;dur=(\d+)\.000", headers["Server-Timing"])[1])
        assert milliseconds.bit_count() == 1
        assert "X-Rows-Read" not in headers


def test_metrics_agree_with_the_log_and_pass_promtool(sqlite, serve):
    with OpenFGA() as openfga:
        store = openfga.store(model("doc"), EVEN)
        server = serve(
            configuration(sqlite, VIEWER, openfga=store.settings, admin_listen="127.0.0.1:0")
        )
        rig.await_metric(server, "index_tuples", len(EVEN))
        server.walk("/items", ANN)
        line_of(server, server.get("/items"))
        now, text = metrics(server.admin), server.admin.get("/metrics").body

    command = [require("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=text, capture_output=True)
    assert checked.returncode == 0, checked.stderr

    manual = (ROOT / "docs/operations.md").read_text()
    names = re.findall(r"# TYPE keysetd_(\w+)", text.decode())
    assert names and [name for name in names if f"`{name}`" not in manual] == []

    lines = [line for line in server.log if line["message"] == "request"]
    for field in ("rows_read", "rows_returned", "statements"):
        assert now[f'{field}_total{{list="items"}}'] == sum(line[field] for line in lines)
    assert now['requests_total{list="items",status="200"}'] == 5
    assert now['requests_total{list="items",status="401"}'] == 1
    seconds = [line["ms"] / 1000 for line in lines]
    assert now['request_duration_seconds_sum{list="items"}'] == pytest.approx(sum(seconds))
    for bound in ("0.0001", "0.001", "0.01", "+Inf"):
        below = sum(each <= float(bound) + 1e-9 for each in seconds)
        assert now[f'request_duration_seconds_bucket{{list="items",le="{bound}"}}'] == below
    assert now['openfga_calls_total{call="changes"}'] >= 5
    assert 0 < now["index_age_seconds"] < 30 and now["pool_size"] == 2
