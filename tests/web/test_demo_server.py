"""What the server does for the page and the demo, seen without a browser."""

import signal
import subprocess

import pytest

from support.browser import in_one_worker
from support.keysetd import BINARY, TIMEOUT_SECONDS, Keysetd, environment
from support.programs import ROOT, wait_for

pytestmark = in_one_worker

DEMO = ("demo", "--listen", "127.0.0.1:0")


def test_every_file_of_the_page_is_built_in(demo):
    paths = [*ROOT.glob("web/page/*"), *ROOT.glob("web/src/*")]
    files = {f"/{path.relative_to(ROOT)}": path for path in paths}
    files["/"] = files.pop("/web/page/index.html")
    del files["/web/src/react.js"]
    for target, path in files.items():
        assert demo.get(target).body == path.read_bytes(), target


def test_the_policy_allows_only_the_servers_own_files(demo):
    policy = demo.get("/").headers["Content-Security-Policy"]
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules["default-src"] == rules["frame-ancestors"] == rules["base-uri"] == "'none'"
    assert rules.pop("require-trusted-types-for") == "'script'"
    assert set(rules.values()) == {"'none'", "'self'"}


def test_elsewhere_the_page_is_off_until_configured_and_has_no_users(serve, documents):
    server = serve(documents.config)
    for target in ("/", "/web/page/main.js", "/web/users.json"):
        assert server.get(target).status == 404
    server = serve(documents.config | {"page": True})
    assert server.get("/web/users.json").json == []
    assert server.get("/web/definitions.json").status == 404


def test_tokens_go_only_to_a_loopback_host(demo):
    for host in ("localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080"):
        users = demo.get("/web/users.json", {"Host": host}).json
        assert [user["name"] for user in users] == ["alice", "admin", "bob", "carol"]
    for host in ("example.test", "127.0.0.1.example.test", "localhost.example.test:80", "[", ""):
        answer = demo.get("/web/users.json", {"Host": host})
        assert (answer.status, answer.json["code"]) == (403, "forbidden")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_demo_interrupted_while_generating_leaves_nothing(tmp_path, number):
    env = environment({"TMPDIR": tmp_path})
    with subprocess.Popen([BINARY, *DEMO], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: list(tmp_path.glob("*/demo.db")), "the demo's database")
            process.send_signal(number)
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
    assert (process.returncode, "ready" in output, list(tmp_path.iterdir())) == (0, False, [])


def test_a_demo_whose_terminal_closes_leaves_nothing(tmp_path):
    with Keysetd(command=DEMO, env={"TMPDIR": tmp_path}) as server:
        server.process.send_signal(signal.SIGHUP)
        server.process.wait(30)
    assert list(tmp_path.iterdir()) == []
