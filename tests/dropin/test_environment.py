"""config/bisheng-env.py and the compose fragment, and how keysetd takes BiSheng's settings."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest
import yaml
from cryptography.fernet import Fernet

from bisheng.site import CONFIG, KNOWLEDGE, Site
from bisheng.world import ADMIN, World
from dropin.frontend import replaced
from dropin.live import await_ready, store_of
from support import keysetd
from support.databases import only_on
from support.keysetd import JWT_SECRET
from support.programs import ROOT, free_port, require
from support.redis import Redis

SCRIPT = (ROOT / "config/bisheng-env.py").read_text()
FRAGMENT = ROOT / "config/keysetd.compose.yaml"
ODD = ("a b #c", "$HOME ${X} `id`", "it's $5", '"x"', "back\\n\\", "密码@:/?&=", "two\nlines", " ")

# What importing BiSheng's settings does: it logs, and leaves an object.
MODULE = """
import json, os, types
print("a line of BiSheng's log")
os.write(1, b"and one from below Python\\n")
given = json.loads(os.environ["SETTINGS"])
settings = json.loads(os.environ["SETTINGS"], object_hook=lambda d: types.SimpleNamespace(**d))
settings.redis_url = given["redis_url"]
"""
MINIO = {"sharepoint": "minio:9000", "access_key": "a", "secret_key": "s", "public_bucket": "b"}
OPENFGA = {"enabled": True, "api_url": "http://openfga:8080", "store_name": "bisheng"}
OPENFGA |= {"store_id": None, "model_id": None}
SETTINGS = {
    "database_url": "mysql+pymysql://root:1234@mysql:3306/bisheng?charset=utf8mb4",
    "redis_url": "redis://redis:6379/1",
    "jwt_secret": JWT_SECRET,
    "cookie_conf": {"jwt_iss": "bisheng"},
    "multi_tenant": {"admin_scope_ttl_seconds": 14400},
    "openfga": OPENFGA,
    "object_storage": {"minio": MINIO},
}


@pytest.fixture
def run_script(tmp_path):
    package = tmp_path / "bisheng/common/services"
    package.mkdir(parents=True)
    (package / "config_service.py").write_text(MODULE)

    def run(env=None, script=SCRIPT, **settings) -> subprocess.CompletedProcess:
        return subprocess.run(
            [sys.executable, "-"],
            input=script,
            cwd=tmp_path,
            env={"SETTINGS": json.dumps(SETTINGS | settings), **(env or {})},
            capture_output=True,
            text=True,
        )

    return run


def variables(result: subprocess.CompletedProcess) -> dict[str, str]:
    """As a shell reads them. The script keeps to quoting on which it and compose agree."""
    assert result.returncode == 0, result.stderr
    shell = ["sh", "-aec", result.stdout + "env -0"]
    entries = subprocess.check_output(shell, env={"PATH": os.defpath}, text=True).split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.startswith("KEYSETD_"))


def test_stock_settings(run_script):
    result = run_script()
    found = variables(result)
    assert set(found) <= set(re.findall(r"KEYSETD_\w+", CONFIG.read_text()))
    assert found.pop("KEYSETD_CURSOR_KEY") != variables(run_script())["KEYSETD_CURSOR_KEY"]
    assert {name.removeprefix("KEYSETD_"): value for name, value in found.items()} == {
        "DATABASE_URL": SETTINGS["database_url"],
        "JWT_SECRET": JWT_SECRET,
        "JWT_ISSUER": "bisheng",
        "OPENFGA_URL": "http://openfga:8080",
        "OPENFGA_DATASTORE": "mysql+pymysql://root:1234@mysql:3306/openfga?charset=utf8mb4",
        "OPENFGA_STORE": "bisheng",
        "REDIS_URL": "redis://redis:6379/1",
        "ADMIN_SCOPE_TTL": "14400s",
        "MINIO_HOST": "minio:9000",
        "MINIO_ACCESS_KEY": "a",
        "MINIO_SECRET_KEY": "s",
        "MINIO_BUCKET": "b",
    }
    assert "keysetd" not in result.stderr


@pytest.mark.parametrize("odd", ODD)
def test_odd_characters_survive(run_script, odd):
    found = variables(run_script(jwt_secret=odd, database_url=f"mysql://u:{odd}@mysql/bisheng"))
    assert found["KEYSETD_JWT_SECRET"] == odd
    password = re.fullmatch(r"mysql://u:([\w%]+)@mysql/bisheng", found["KEYSETD_DATABASE_URL"])[1]
    assert unquote(password) == odd
    assert found["KEYSETD_OPENFGA_DATASTORE"] == f"mysql://u:{password}@mysql/openfga"


def test_openfgas_database_may_be_elsewhere(run_script):
    name, url = "KEYSETD_OPENFGA_DATASTORE", "postgres://reader:pw@postgres/fga"
    assert variables(run_script({name: url}))[name] == url
    assert name not in variables(run_script({name: ""}))
    on_dm8 = run_script(database_url="dm+dmPython://SYSDBA:pw@dm:5236/BISHENG")
    assert name not in variables(on_dm8) and f"{name} is left out" in on_dm8.stderr


def test_compose_reads_the_fragment_and_the_file(run_script, tmp_path):
    require("docker-compose")
    shutil.copy(FRAGMENT, tmp_path)
    for odd in ODD:
        (tmp_path / "keysetd.env").write_text(run_script(jwt_secret=odd).stdout)
        command = ["docker-compose", "-p", "bisheng", "-f", FRAGMENT.name, "config"]
        service = yaml.safe_load(subprocess.check_output(command, cwd=tmp_path))["services"]
        assert service["keysetd"]["environment"]["KEYSETD_JWT_SECRET"] == odd.replace("$", "$$")


def test_the_fragment_publishes_no_port_and_is_where_nginx_looks():
    ((name, service),) = yaml.safe_load(FRAGMENT.read_text())["services"].items()
    assert not {"ports", "network_mode"} & set(service)
    port = re.search(r"KEYSETD_LISTEN=0\.0\.0\.0:(\d+)", (ROOT / "Dockerfile").read_text())[1]
    assert f" {name}:{port};" in (ROOT / "config/keysetd.nginx").read_text()


def test_the_published_secret_gets_a_warning_and_no_allowance(run_script):
    """The secret itself is not in this project, so another's digest stands in for its own."""
    digest = re.search(r'"([0-9a-f]{64})"', SCRIPT)[1]
    assert digest in (ROOT / "api/bisheng/settings.c").read_text()
    script = replaced(SCRIPT, digest, hashlib.sha256(JWT_SECRET.encode()).hexdigest())
    for result, why in (
        (run_script(script=script), "published"),
        (run_script(jwt_secret="x"), "short"),
    ):
        assert why in result.stderr and JWT_SECRET not in result.stderr
        assert "KEYSETD_ALLOW_WEAK_JWT_SECRET" not in variables(result)


@pytest.mark.parametrize("redis", [{"mode": "sentinel"}, {"mode": "cluster"}, "rediss://redis"])
def test_other_redis_set_ups_are_left_out_with_a_warning(run_script, redis):
    result = run_script(redis_url=redis)
    assert "KEYSETD_REDIS_URL" not in variables(result)
    assert "KEYSETD_REDIS_URL is left out" in result.stderr


def test_what_cannot_work_prints_nothing(run_script):
    for result, why in (
        (run_script(openfga=OPENFGA | {"enabled": False}), "OpenFGA is turned off"),
        (run_script({"DB_USER": "keysetd"}), "both DB_USER and DB_PASSWORD"),
    ):
        assert (result.returncode, result.stdout) == (1, "") and why in result.stderr


@only_on("mysql")
def test_keysetd_runs_on_what_is_printed(run_script, database, stock_openfga, tmp_path):
    password = "p@ss:w/o#r?d %41 '$\\ 密"
    site = Site(World.plain(3), database, tmp_path)
    reader = site.world.add_user("reader")
    site.world.grant(f"user:{reader}", "viewer", "knowledge_library:3")
    site.load()
    name = database.url.rpartition("/")[2]
    database.execute(f"CREATE USER {name} IDENTIFIED BY ?", [password])
    database.execute(f"GRANT SELECT ON {name}.* TO {name}")
    for table in ("tuple", "changelog", "authorization_model", "store", "goose_db_version"):
        database.execute(f"GRANT SELECT ON openfga.{table} TO {name}")
    place = f"127.0.0.1:{database.server.port}/{name}?charset=utf8mb4"
    store = store_of(site.world, stock_openfga)
    with Redis(password="r#d/s@ ?") as redis:
        result = run_script(
            {"DB_USER": name, "DB_PASSWORD": password},
            database_url=f"mysql+pymysql://root:wrong@{place}",
            redis_url=f"redis://:{redis.password}@127.0.0.1:{redis.port}/1",
            openfga=OPENFGA
            | {"api_url": stock_openfga.url, "store_id": store.id, "model_id": store.model_id},
        )
        site.environment = variables(result) | {"KEYSETD_LISTEN": "127.0.0.1:0"}
        with site.serve() as server:
            await_ready(server)
            assert site.client(ADMIN).ids(KNOWLEDGE) == [4, 3, 2]
            assert site.client(reader).ids(KNOWLEDGE) == [3]

    # BiSheng's own spelling, which escapes nothing.
    database.execute(f"ALTER USER {name} IDENTIFIED BY ?", ["p@ss:w/o#r?d 100%"])
    url = f"mysql+pymysql://{name}:p@ss:w/o#r?d 100%@{place}"
    keysetd.run("migrate", "status", config=CONFIG, env={"KEYSETD_DATABASE_URL": url})


def refusal(site: Site, **changes) -> str:
    return keysetd.run("serve", config=CONFIG, env=site.environment | changes, status=2).stderr


def test_a_password_that_is_still_ciphertext_is_named_as_such(install):
    ciphertext = Fernet(Fernet.generate_key()).encrypt(b"1234").decode()
    site = install(World.minimal())
    for name, url in {
        "KEYSETD_DATABASE_URL": "mysql+pymysql://root:{}@127.0.0.1:{}/bisheng",
        "KEYSETD_REDIS_URL": "redis://:{}@127.0.0.1:{}/1",
    }.items():
        message = refusal(site, **{name: url.format(ciphertext, free_port())})
        assert "ciphertext" in message and "bisheng-env.py" in message
        assert ciphertext not in message


def test_a_weak_secret_must_be_allowed_and_never_seals_cursors(install):
    site = install(World.minimal())
    weak = {"KEYSETD_JWT_SECRET": "secret"}
    assert "allow_weak_secret" in refusal(site, **weak)
    weak["KEYSETD_ALLOW_WEAK_JWT_SECRET"] = "true"
    assert "cursor_keys is required" in refusal(site, **weak)
    install(World.minimal(), **weak, KEYSETD_CURSOR_KEY=JWT_SECRET)


def test_can_needs_only_openfga(openfga):
    world = World.minimal()
    world.grant("user:2", "editor", "workflow:a")
    store = store_of(world, openfga)
    env = {"KEYSETD_OPENFGA_URL": openfga.url, "KEYSETD_OPENFGA_STORE": store.id}
    for question, status, said in (
        ("user:2 can_read workflow:a", 0, "allowed\n"),
        ("user:2 owner workflow:a", 1, "denied\n"),
        ("user:3 can_read workflow:a", 1, "denied\n"),
        ("user:2 can_fly workflow:a", 2, ""),
        ("user:2 can_read a", 2, ""),
    ):
        result = keysetd.run("can", *question.split(), config=CONFIG, env=env, status=status)
        assert (result.stdout, bool(result.stderr)) == (said, status == 2)
