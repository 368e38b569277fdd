"""More than one machine: under load, no walk fails or goes wrong."""

from contextlib import ExitStack

import psycopg

from production import rig
from production.rig import ANN, Reloadable, assert_refused, assert_walks, configuration, under_load
from support.databases import Databases
from support.nginx import Nginx
from support.pgbouncer import pooled
from support.programs import free_port, wait_for
from support.servers import beside

pytestmark = rig.on_postgres
OLD_KEY, NEW_KEY = "o" * 32, "n" * 32


def test_replicas_behind_nginx_are_killed_in_turn_while_keys_rotate(postgres, tmp_path):
    def start(n: int, port: int, keys: list[str]) -> Reloadable:
        settings = configuration(postgres, listen=f"127.0.0.1:{port}", cursor_keys=keys)
        return running.enter_context(Reloadable(tmp_path / f"{n}.yaml", settings))

    def has_served(replica) -> bool:
        return rig.metrics(replica)['requests_total{list="items",status="200"}'] > 0

    with ExitStack() as running:
        replicas = [start(n, 0, [OLD_KEY]) for n in range(3)]
        members = "".join(f"server 127.0.0.1:{each.port} max_fails=0;" for each in replicas)
        nginx = Nginx(
            "location / { proxy_pass http://keysetd; proxy_http_version 1.1;"
            " proxy_set_header Connection ''; }",
            http=f"upstream keysetd {{ {members} keepalive 16; }}",
        )
        with nginx, under_load(lambda: assert_walks(nginx)) as go_on:
            first_cursor = nginx.get("/items", ANN).page["next_cursor"]
            for keys in ([OLD_KEY, NEW_KEY], [NEW_KEY, OLD_KEY], [NEW_KEY]):
                for each in replicas:
                    each.reload(cursor_keys=keys)
                victim = replicas.pop(0)
                victim.kill()
                go_on()
                replicas.append(start(victim.port, victim.port, keys))
                wait_for(lambda: has_served(replicas[-1]), "the new replica to be used")
                go_on()  # Walks that began under the earlier key end.
            replicas[0].stop()
            assert_refused(nginx.get("/items", ANN, cursor=first_cursor), 400, "invalid_cursor")


def test_behind_pgbouncer_in_transaction_mode(postgres, serve):
    postgres.execute("ALTER TABLE items ALTER note TYPE timestamptz USING '2025-01-02 03:04Z'")
    settings = configuration(postgres, pool_size=6, timeout="3s")
    settings["lists"][0]["sorts"] = {"time": ["note asc"]}

    with pooled(postgres, connections=2) as url:
        keysetd = serve(settings | {"database": url})
        with under_load(lambda: assert_walks(keysetd), threads=4) as go_on:
            with psycopg.connect(url, autocommit=True, prepare_threshold=None) as neighbour:
                for _ in range(4):  # Neither side's settings reach the other.
                    neighbour.execute("SET TimeZone = 'Asia/Shanghai'; SET DateStyle = German")
                    assert neighbour.execute("SHOW statement_timeout").fetchone() == ("0",)
                    neighbour.execute("UPDATE slow SET id = 1")
                    note = keysetd.get("/items", ANN).page["data"][0]["note"]
                    assert note.startswith("2025-01-02T03:04:00")
            go_on()
            with rig.send(keysetd, rig.head("/slow")):
                wait_for(lambda: rig.slow_statements(postgres) == 1, "the statement")
            wait_for(lambda: rig.slow_statements(postgres) == 0, "the cancel to pass through", 10)


def test_a_standby_takes_over_when_the_primary_stops(serve):
    with Databases() as own, ExitStack() as cleanup:
        database = rig.fill(cleanup.enter_context(rig.disposable(own, "postgres")))
        primary, port = database.server, free_port()
        postgres = next(word for word in primary.process.args if str(word).endswith("/postgres"))
        standby = primary.folder / "standby"
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", f"--pgdata={standby}"]
        primary._run(postgres.with_name("pg_basebackup"), f"--dbname={database.url}", *options)
        listening = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        command = [postgres, f"-D{standby}", "--fsync=off", *listening]
        with beside(primary, port, primary.stop_signal, *command):
            wait_for(lambda: "accept read-only" in primary.log.read_text(), "the standby")
            url = database.url.replace(f":{primary.port}/", f":{primary.port},127.0.0.1:{port}/")
            server = serve(configuration(database) | {"database": url})
            with under_load(lambda: assert_walks(server)):
                sessions = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'keysetd'"
                assert database.query(sessions)
                primary.process.send_signal(primary.stop_signal)
                primary.process.wait()
