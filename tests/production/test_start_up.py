"""Safe defaults, and configurations that are refused quickly and in little memory."""

import json
import resource
import subprocess

import pytest

from production.rig import configuration
from support import keysetd


def test_it_listens_on_loopback_unless_told_otherwise(sqlite, serve):
    try:
        server = serve(configuration(sqlite, listen=None))
    except AssertionError as refusal:  # Something else has the port.
        assert "127.0.0.1:8080: Address already in use" in str(refusal)
    else:
        assert server.url == "http://127.0.0.1:8080"


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"auth": {"jwt": {"secret": "hunter2"}}}, "shorter than 32"),
        ({"cursor_keys": ["hunter2"]}, "shorter than 32"),
        ({"auth": "none"}, "cursor_keys is required"),
        ({"cursor_keys": ["${ABSENT}"]}, "ABSENT is not set"),
        ({"cursor_keys": ["${ENDLESS}"]}, "larger than 64 KiB"),
        ({"cors_origins": ["https://app.example/"]}, "no slash at the end"),
    ],
)
def test_weak_secrets_and_other_mistakes(sqlite, settings, cause):
    env = {"ENDLESS_FILE": "/dev/zero"}
    config = configuration(sqlite, **settings)
    errors = keysetd.run("serve", config=config, env=env, status=2).stderr
    assert cause in errors and "hunter2" not in errors


def multiplied(inner: str) -> str:
    """A billion of something, through aliases."""
    sorts = ", ".join(f"s{n}: *terms" for n in range(1000))
    first = f"&list {{name: a, from: t, key: id, permission: public, fields: id, sorts: {{s: &terms [{inner * 1000}id], {sorts}}}}}"  # noqa: E501
    return f"database: x\nlists: [{first}{', *list' * 1000}]"


@pytest.mark.parametrize(
    "text, cause",
    [
        ("#" * (1 << 20) + "\n", "larger than 1024 KiB"),
        ("[" * 500_000, "nested more than 16 deep"),
        (multiplied("id, "), "more than 200000 values"),
        (json.dumps({"database": "${LARGE}" * 100_000}), "more than 200000 values"),
    ],
    ids=["size", "nesting", "aliases", "variables"],
)
def test_oversized_configurations(tmp_path, text, cause):
    file = tmp_path / "keysetd.yaml"
    file.write_text(text)
    done = subprocess.run(
        [keysetd.BINARY, "serve", "--config", file],
        env=keysetd.environment({"LARGE": "x" * 60_000, "ASAN_OPTIONS": "hard_rss_limit_mb=500"}),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (3, 3)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and cause in done.stderr, done.stderr[-500:]
