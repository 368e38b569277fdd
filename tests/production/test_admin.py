"""`admin_listen`, and what the public port must not tell."""

from declared.setting import permission_files
from production import rig
from production.rig import ANN, assert_refused, configuration, metrics
from support import keysetd
from support.programs import free_port

ADMIN = {"admin_listen": "127.0.0.1:0"}


def test_public_metrics_do_not_tell_whether_a_search_matched_a_hidden_row(sqlite, serve, tmp_path):
    settings = configuration(sqlite, {"type": "doc", "relation": "viewer"}, **ADMIN)
    grants = [f"user:ann viewer doc:{-n}" for n in range(1, 20_000)]  # too many to look up instead
    settings["openfga"] = permission_files(tmp_path, ["doc"], grants)
    settings["lists"][0]["filters"] = {"title": "title = :title"}
    server = serve(settings)

    def changes(port, title: str) -> dict:
        before = metrics(port)
        assert server.get("/items", ANN, title=title).page["data"] == []
        counters = {name: n for name, n in metrics(port).items() if "_total" in name or "{" in name}
        return {name: n - before[name] for name, n in counters.items()}

    assert changes(server, "item 7") == changes(server, "no such item")
    rows_read = 'rows_read_total{list="items"}'
    assert changes(server.admin, "item 7")[rows_read] > changes(server.admin, "none")[rows_read]
    assert {name.split("{")[0] for name in metrics(server.admin).keys() - metrics(server)} == {
        *("rows_read_total", "statements_total", "openfga_calls_total"),
        *(f"request_duration_seconds_{part}" for part in ("bucket", "sum", "count")),
        *(f"request_memory_{p}" for p in ("bytes", "limit_bytes", "waiting", "refusals_total")),
    }


def test_the_admin_port_serves_only_probes_and_metrics(sqlite, tmp_path):
    settings = configuration(sqlite, page=True, **ADMIN)
    with rig.Reloadable(tmp_path / "keysetd.yaml", settings) as server:
        server.reload(pool_size=3)
        assert metrics(server.admin)["pool_size"] == 3
        assert server.admin.get("/healthz").status == server.admin.get("/readyz").status == 200
        for path in ("/items", "/openapi.json", "/"):
            assert_refused(server.admin.get(path, ANN), 404, "not_found")
        server.reload(admin_listen=None)
        assert "change only at a restart" in server.output
        assert server.admin.get("/healthz").status == 200


@rig.on_postgres
def test_the_admin_port_answers_during_a_drain(postgres, serve):
    postgres.execute("UPDATE slow SET seconds = 0")
    server = serve(configuration(postgres, timeout="40s", **ADMIN))
    with postgres.connection.transaction():
        postgres.execute("LOCK TABLE slow")
        in_flight = rig.send(server, rig.head("/slow"))
        rig.wait_for(lambda: rig.blocked_statements(postgres, "LIMIT"), "the request to wait")
        server.process.terminate()
        rig.wait_for(lambda: server.admin.get("/readyz").status == 503, "the drain")
        assert server.admin.get("/healthz").status == 200
    assert rig.receive(in_flight).status == 200


def test_a_wrong_address_names_its_setting(sqlite):
    taken = f"127.0.0.1:{free_port()}"
    cases = [({"listen": taken, "admin_listen": taken}, f"admin_listen: {taken}: Address already")]
    for name in ("listen", "admin_listen"):
        for address in ("8080", "localhost", "http://127.0.0.1:80", "::1:80", "127.0.0.1:70000"):
            cases.append(({name: address}, "not HOST:PORT"))
    for settings, cause in cases:
        errors = keysetd.run("serve", config=configuration(sqlite, **settings), status=2).stderr
        assert cause in errors and ("admin_listen" in errors) == ("admin_listen" in settings)
