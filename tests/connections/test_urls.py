"""Database URLs as hosting providers and frameworks print them."""

import shutil
from urllib.parse import quote

import pytest
import yaml

from declared.setting import configuration, ids
from production import mishaps
from production.rig import disposable
from production.test_tls import certificate
from support import keysetd
from support.databases import Databases, only_on
from support.programs import free_port
from support.servers import PASSWORD, USER

SPELLINGS = {
    "postgres": [
        "postgresql://{login}@{host}/{name}?pgbouncer=true&connection_limit=1&schema=public",
        "postgres://{login}@{host}/{name}?sslmode=disable&supa=base-pooler.x&pool_timeout=0",
        "postgres://{login}@{host}/{name}?sslaccept=accept_invalid_certs&statement_cache_size=0",
        " PostGIS://{login}@{host}/{name}?pool=5&encoding=unicode&\n",
        "'postgresql+asyncpg://{login}@{host}/{name}?ssl=prefer&TimeZone=UTC'",
        "jdbc:postgresql://{host}/{name}?user={user}&password={password}&ApplicationName=a@b"
        "&ssl=false&targetServerType=primary&reWriteBatchedInserts=true",
        "postgres:///?host=127.0.0.1&port={port}&dbname={name}&user={user}&password={password}",
        "postgres://{login}@127.0.0.1:{closed},{host}/{name}?connect_timeout=5",
    ],
    "mariadb": [
        "mysql2://{login}@{host}/{name}?reconnect=true&pool=5&encoding=utf8mb4",
        "mysql://{login}@{host}/{name}?ssl-mode=DISABLED&connection_limit=1&schema=public",
        "jdbc:mariadb://{host}/{name}?user={user}&password={password}&useSSL=false"
        "&serverTimezone=Asia/Shanghai&characterEncoding=UTF-8&allowPublicKeyRetrieval=true",
        "{login}@tcp({host})/{name}?parseTime=True&loc=Local&tls=preferred",
        "MySQL://{login}@tcp({host})/{name}?collation=utf8mb4_bin&time_zone=%27%2B00%3A00%27",
        "mysql://{login}@127.0.0.1:{closed},{host}/{name}",
        "mysql+pymysql://local@/{name}?unix_socket={socket}&charset=utf8mb4",
        "mysql://local@localhost/{name}?socket=({socket})",
        "local@unix({socket})/{name}",
    ],
}


def fill(database):
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY)")
    database.execute("INSERT INTO items VALUES (1), (2)")


def settings(database, url: str) -> dict:
    return configuration(database, {"items": {}}) | {"database": url}


@only_on("postgres", "mariadb")
def test_each_spelling_connects(database):
    fill(database)
    if database.is_mysql:
        database.execute("CREATE USER IF NOT EXISTS local@localhost")
        database.execute("GRANT SELECT ON * TO local@localhost")
    port = database.server.port
    for spelling in SPELLINGS[database.kind]:
        url = spelling.format(
            login=f"{USER}:{PASSWORD}",
            user=USER,
            password=PASSWORD,
            host=f"127.0.0.1:{port}",
            port=port,
            closed=free_port(),
            name=database.url.rpartition("/")[2],
            socket=database.server.folder / "socket",
        )
        written = keysetd.run("init", url, "items").stdout
        assert "from: items" in written and PASSWORD not in written


@only_on("postgres")
def test_a_password_may_hold_any_character(database):
    fill(database)
    password = "p@s/s?x=1&y#%:"
    database.execute(f"CREATE ROLE punctuated LOGIN SUPERUSER PASSWORD '{password}'")
    for written in (password, quote(password, safe="")):
        keysetd.run(
            "init", database.url.replace(f"{USER}:{PASSWORD}", f"punctuated:{written}"), "items"
        )


@only_on("sqlite")
def test_each_spelling_finds_the_file(database, tmp_path, monkeypatch):
    fill(database)
    database.execute("PRAGMA journal_mode = DELETE")
    (tmp_path / "prisma").mkdir()
    for name in ("dev.db", "my data.db", "what?.db", "prisma/own.db"):
        shutil.copy(database.url.removeprefix("sqlite:"), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    for url, name in {
        "file:./dev.db?connection_limit=1": "dev.db",
        "file:./own.db": "prisma/own.db",
        f"file://{tmp_path}/my%20data.db?mode=ro&cache=shared": "my data.db",
        "sqlite:///dev.db": "dev.db",
        "sqlite+aiosqlite:///./dev.db?check_same_thread=false": "dev.db",
        f"sqlite://{tmp_path}/dev.db": "dev.db",
        f"sqlite:///{tmp_path}/dev.db": "dev.db",
        "sqlite3:dev.db?pool=5&timeout=5000": "dev.db",
        "jdbc:sqlite:dev.db?_pragma=busy_timeout(5000)": "dev.db",
        "sqlite:what?.db": "what?.db",
    }.items():
        written = yaml.safe_load(keysetd.run("init", url, "items").stdout)
        assert (tmp_path / name).samefile(written["database"].removeprefix("sqlite:")), url


@only_on("postgres")
def test_a_schema_chooses_the_table(database, serve):
    fill(database)
    for schema, id in (('"Shop"', 7), ("shop", 8)):
        database.execute(f"CREATE SCHEMA {schema} CREATE TABLE items (id INTEGER PRIMARY KEY)")
        database.execute(f"INSERT INTO {schema}.items VALUES ({id})")
    for query, id in {
        "schema=Shop": 7,
        "currentSchema=shop,public": 8,
        "options=-c+search_path%3Dshop": 8,
        "options=--search-path%3Dnone,%5C%20shop%20-cwork_mem%3D8MB": 8,
    }.items():
        assert ids(serve(settings(database, f"{database.url}?{query}")).walk("/items")) == [id]

    config = settings(database, database.url + "?options=-c%20serch_path%3Dshop")
    assert "serch_path" in keysetd.run("serve", config=config, status=2).stderr


@only_on("postgres")
def test_the_script_of_check_runs_in_the_schema_of_the_url(database):
    database.execute("CREATE SCHEMA shop CREATE TABLE items (id INTEGER PRIMARY KEY, n INTEGER)")
    config = configuration(database, {"items": {"sorts": {"n": ["n"]}}})
    config["database"] += "?schema=shop"
    database.execute(keysetd.run("check", config=config, status=1).stdout)
    keysetd.run("check", config=config)


POSTGRES, MYSQL = (f"{scheme}://ann:hunter2@127.0.0.1:1/db" for scheme in ("postgres", "mysql"))


@only_on("sqlite")
@pytest.mark.parametrize(
    "url, cause",
    [
        (POSTGRES + "?sslmod=require", "not sslmod"),
        (POSTGRES + "?sslmode=yes", "sslmode must be"),
        (POSTGRES + "?channel_binding=always", "channel_binding"),
        (POSTGRES + "?connect_timeout=soon", "connect_timeout"),
        (POSTGRES + "?pgbouncer=true?sslmode=require", "after pgbouncer"),
        (POSTGRES + "?sslidentity=client.p12", "sslidentity"),
        (POSTGRES + "?sslrootcert=/no/such.pem", "/no/such.pem"),
        (POSTGRES + "?TimeZone=Asia/Shanghai", "use UTC"),
        ("postgres://ann:hunter2/db", "port must be"),
        ("postgres://ann:hunter2@[::1/db", "HOST[:PORT]"),
        ("jdbc:postgresql://127.0.0.1:1/db?password=a&hunter2", "NAME=VALUE"),
        ("mysql://ann:hunter2@127.0.0.1:70000/db", "port must be"),
        (MYSQL + "?sessionVariables=sql_mode=ANSI", "not sessionVariables"),
        (MYSQL + "?tls=custom", "tls has an unknown value"),
        (MYSQL + '?ssl={"ca":"hunter2"}', "not ca"),
        (MYSQL + "?schema=other", "schema differs"),
        ("dm8://ann:hunter2@127.0.0.1:1/db?ssl=true", "TLS"),
        ("sqlite:dev.db?_pragma=case_sensitive_like(1)", "not _pragma"),
    ],
)
def test_a_url_that_can_never_work_stops_serve(database, url, cause):
    errors = keysetd.run("serve", config=settings(database, url), status=2).stderr
    assert cause in errors and "hunter2" not in errors


@only_on("sqlite")
@pytest.mark.parametrize("url", [POSTGRES + "?schema=shop", MYSQL + "?ssl-mode=REQUIRED"])
def test_a_server_that_is_down_only_makes_it_unready(database, serve, url):
    assert serve(settings(database, url)).get("/readyz").status == 503


ENCRYPTS = [
    "ssl-mode=REQUIRED",
    "useSSL=true",
    "tls=skip-verify",
    'ssl={"rejectUnauthorized":false}',
]
VERIFIES = ["sslaccept=strict", 'ssl={"rejectUnauthorized":true}', "tls=true", "sslrootcert=system"]
VERIFIES_CA = "sslMode=VERIFY_CA&ssl_ca="


@only_on("postgres", "mariadb")
def test_tls_is_at_least_what_the_url_asks_for(kind):
    def failure(query: str, host="localhost", **env) -> str:
        url = database.url.replace("127.0.0.1", host)
        done = keysetd.run("init", f"{url}?{query}", "items", env=env, status=None)
        return done.stderr.lower() if done.returncode else ""

    with Databases() as own, disposable(own, kind) as database:
        fill(database)
        right, other = (certificate(database.server.folder, name, "DNS:localhost") for name in "ab")
        for query in [*ENCRYPTS, VERIFIES[0], f"{VERIFIES_CA}{right}"]:
            assert "does not support" in failure(query), query

        key = right.with_suffix(".key")
        options = [f"--ssl-cert={right}", f"--ssl-key={key}"]
        if database.is_postgres:
            options = ["--ssl=on", f"--ssl_cert_file={right}", f"--ssl_key_file={key}"]
        with mishaps.stopped(database, *options):
            pass

        for query in ENCRYPTS:
            assert not failure(query), query
        for query in VERIFIES:
            assert "certificate" in failure(query), query
            assert not failure(query, SSL_CERT_FILE=right), query
        assert not failure(f"sslcert={right}&sslaccept=strict")
        assert "certificate" in failure(f"sslcert={other}")
        # Connector/C 3.4 would not check this host, so keysetd refuses the URL there.
        refusal = failure(f"ssl_ca={right}", "127.0.0.1")
        assert "certificate" in refusal or "cannot verify the host" in refusal
        assert not failure(f"{VERIFIES_CA}{right}", "127.0.0.1")
        assert "certificate" in failure(f"{VERIFIES_CA}{other}")
