"""The shipped Kubernetes manifest and Prometheus alerts."""

import re
import subprocess
from pathlib import Path

import yaml

from declared.setting import ids, model
from production import rig
from support.keysetd import bearer
from support.openfga import OpenFGA
from support.programs import ROOT, require
from support.provider import Provider, key

ALERTS = ROOT / "config/keysetd.alerts.yaml"
MANIFEST = ROOT / "config/keysetd.kubernetes.yaml"

REQUESTS = 'keysetd_requests_total{{list="a",status="{}"}}'.format
BUCKET = 'keysetd_request_duration_seconds_bucket{{list="a",le="{}"}}'.format
REFUSED = 'keysetd_clients_refused_total{{reason="{}"}}'.format

# For each alert: its own labels, the series that raise it after 20 minutes, and some that do not.
SCENES = {
    "KeysetdDown": (
        {"job": "keysetd"},
        [{'up{job="keysetd"}': "1x15 0x5"}, {'up{job="other"}': "1x20"}],
        [{'up{job="keysetd"}': "1x19 0"}],
    ),
    "KeysetdListFailing": (
        {"list": "a"},
        [{REQUESTS(200): "0+90x20", REQUESTS(status): "0+10x20"} for status in (500, 503)],
        [{REQUESTS(200): "0+90x20", REQUESTS(503): "0+1x20", REQUESTS(401): "0+50x20"}],
    ),
    "KeysetdListSlow": (
        {"list": "a"},
        [{BUCKET(1): "0+950x20", BUCKET(2.5): "0+1000x20", BUCKET("+Inf"): "0+1000x20"}],
        [{BUCKET(1): "0+995x20", BUCKET(2.5): "0+1000x20", BUCKET("+Inf"): "0+1000x20"}],
    ),
    "KeysetdPoolQueueing": (
        {},
        [{"keysetd_pool_waiting": "0x10 3x10"}],
        [{"keysetd_pool_waiting": "3x17 0 3 3"}],
    ),
    "KeysetdMemoryShort": (
        {},
        [{"keysetd_request_memory_refusals_total": "0x18 1 1"}],
        [{"keysetd_request_memory_refusals_total": "4x20"}],
    ),
    "KeysetdTooManyClients": (
        {"reason": "too_many_connections"},
        [{REFUSED("too_many_connections"): "0x18 1 1"}],
        [{REFUSED("too_many_connections"): "4x20", REFUSED("too_slow"): "0+1x20"}],
    ),
    "KeysetdIndexBehind": (
        {},
        [{"keysetd_index_age_seconds": "0+60x20", "keysetd_index_loaded": "1x20"}],
        [
            {"keysetd_index_age_seconds": "1x20", "keysetd_index_loaded": "1x20"},
            {"keysetd_index_age_seconds": "0+60x20", "keysetd_index_loaded": "0x20"},
        ],
    ),
    "KeysetdIndexLost": (
        {},
        [{"keysetd_index_loaded": "1x5 0x15"}],
        [{"keysetd_index_loaded": "0x20"}, {"keysetd_index_loaded": "1x15 0x5"}],
    ),
    "KeysetdIndexRepaired": (
        {},
        [{"keysetd_index_repairs_total": "0x10 2x10"}],
        [{"keysetd_index_repairs_total": "2x20"}],
    ),
    "KeysetdReloadFailed": (
        {},
        [{"keysetd_config_stale": "0x5 1x15"}],
        [{"keysetd_config_stale": "0x15 1x5"}],
    ),
    "KeysetdLogLinesDropped": (
        {},
        [{"keysetd_log_lines_dropped_total": "0x18 9 9"}],
        [{"keysetd_log_lines_dropped_total": "9x20"}],
    ),
}


def test_each_alert_fires_only_when_it_should(tmp_path):
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(SCENES)
    tests = []
    for rule in group["rules"]:
        labels, raising, quiet = SCENES[rule["alert"]]
        alert = {"exp_labels": labels | rule["labels"], "exp_annotations": rule["annotations"]}
        for scene in raising + quiet:
            expected = [alert] if scene in raising else []
            check = {"eval_time": "20m", "alertname": rule["alert"], "exp_alerts": expected}
            series = [{"series": name, "values": values} for name, values in scene.items()]
            tests.append({"interval": "1m", "input_series": series, "alert_rule_test": [check]})
    file = tmp_path / "tests.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests}))
    command = [require("promtool"), "test", "rules", file]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manifest_serves_and_has_what_its_probes_and_the_alerts_ask_for(sqlite, serve):
    objects = {each["kind"]: each for each in yaml.safe_load_all(MANIFEST.read_text())}
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    path = Path(container["args"][-1])
    assert str(path.parent) == container["volumeMounts"][0]["mountPath"]
    settings = yaml.safe_load(objects["ConfigMap"]["data"][path.name])
    ports = {port["name"]: f"0.0.0.0:{port['containerPort']}" for port in container["ports"]}
    assert ports == {"http": settings["listen"], "admin": settings["admin_listen"]}
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause + int(settings["timeout"][:-1]) + 3

    sqlite.execute("ALTER TABLE items RENAME TO document")
    signer = key("signing", "RS256")
    with OpenFGA() as openfga, Provider(signer.jwk()) as provider:
        openfga.store(model("document"), ["user:ann viewer document:7"], name="documents")
        settings |= dict.fromkeys(("listen", "admin_listen"), "127.0.0.1:0")
        settings["openfga"]["url"], settings["auth"]["jwt"]["issuer"] = openfga.url, provider.issuer
        server = serve(settings, {"DATABASE_URL": sqlite.url, "CURSOR_KEY": "k" * 32})
        rig.await_ready(server)
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            target = container[probe]["httpGet"]
            assert target["port"] == "admin" and server.admin.get(target["path"]).status == 200
        ann = bearer(signer.sign(iss=provider.issuer, aud="documents"))
        assert ids(server.walk("/documents", ann)) == [7]
        served = {name.partition("{")[0] for name in rig.metrics(server.admin)}
    assert set(re.findall(r"keysetd_(\w+)", ALERTS.read_text())) <= served
