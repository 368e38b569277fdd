"""Throwaway database servers on loopback, tuned for speed over safety."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pymysql

from support.programs import TOOLS, free_port, missing, require, wait_for

USER = "keysetd"
PASSWORD = "not-a-secret"


def scratch_folder() -> Path:
    """A new folder, in memory if there is room."""
    memory = "/dev/shm"
    roomy = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 4 << 30
    return Path(tempfile.mkdtemp(prefix="keysetd-", dir=memory if roomy else None))


def _from_conda(environment: str, program: str) -> Path:
    path = TOOLS.parent / environment / "bin" / program
    return path.resolve() if path.exists() else missing(environment)


class Server:
    """A running server on which USER may do anything."""

    stop_signal = signal.SIGKILL
    account: dict = {}  # Popen's arguments for running as someone else
    make_folder = staticmethod(scratch_folder)

    def __init__(self):
        self.folder = self.make_folder()
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.port = free_port()
        self.process = None
        try:
            self._command = self._prepare()
            self.start()
        except BaseException:
            self.stop()
            raise

    def connect(self, database: str | None = None):
        """A DB-API connection in autocommit mode."""
        raise NotImplementedError

    def start(self):
        """Start, or start again on the same port with the same data."""
        self.process = self._spawn(self._command)
        wait_for(self._accepts, f"{type(self).__name__} to start")

    def crash(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def stop(self):
        if self.process:
            self.crash()
        shutil.rmtree(self.folder)

    def _prepare(self) -> list:
        """Create the data folder and return the server's command line."""
        raise NotImplementedError

    def _spawn(self, command: list) -> subprocess.Popen:
        tied_to_this_process = ["setpriv", "--pdeathsig", "KILL", *command]
        with self.log.open("a") as log:
            return subprocess.Popen(
                tied_to_this_process, stdout=log, stderr=log, cwd=self.folder, **self.account
            )

    def _run(self, *command):
        assert self._spawn(list(command)).wait() == 0, self.log.read_text()

    def _accepts(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.connect().close()
        except (psycopg.OperationalError, pymysql.OperationalError):
            return False
        return True


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # at once, but it still frees its shared memory

    def connect(self, database=None):
        return psycopg.connect(
            f"postgres://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database or 'postgres'}",
            autocommit=True,
            prepare_threshold=None,
        )

    def _initdb(self) -> Path:
        packaged = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        newest = max(packaged, key=lambda path: float(path.parts[-3]), default=None)
        return newest or require("initdb").resolve()

    def _prepare(self):
        initdb = self._initdb()
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        password = self.folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        self._run(
            initdb,
            f"--pgdata={self.data}",
            f"--username={USER}",
            f"--pwfile={password}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        return [
            initdb.with_name("postgres"),
            f"-D{self.data}",
            f"--port={self.port}",
            "--listen_addresses=127.0.0.1",
            "--unix_socket_directories=",
            "--shared_preload_libraries=pg_stat_statements",
            "--fsync=off",
            "--full_page_writes=off",
            "--synchronous_commit=off",
            "--max_wal_size=256MB",
        ]


class NewestPostgres(Postgres):
    def _initdb(self):
        initdb = _from_conda("newest-postgres", "initdb")
        if os.geteuid() != 0 or all(folder.stat().st_mode & 1 for folder in initdb.parents):
            return initdb
        # The server runs as nobody, who cannot enter the checkout.
        copy = shutil.copytree(initdb.parents[1], self.folder / "programs", symlinks=True)
        return copy / "bin/initdb"


class MySQLProtocol(Server):
    def connect(self, database=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=USER,
            password=PASSWORD,
            database=database,
            charset="utf8mb4",
            autocommit=True,
        )

    def _storage_options(self) -> list[str]:
        as_root = ["--user=root"] if os.geteuid() == 0 else []
        return ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.folder}", *as_root]

    def _serving_options(self) -> list[str]:
        setup = self.folder / "setup.sql"
        setup.write_text(
            f"CREATE USER IF NOT EXISTS '{USER}'@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO '{USER}'@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        return [
            *self._storage_options(),
            f"--init-file={setup}",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            "--bind-address=127.0.0.1",
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_unicode_ci",
            "--skip-name-resolve",
            "--skip-log-bin",
            "--performance-schema=OFF",
            "--innodb-doublewrite=OFF",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-flush-method=fsync",  # tmpfs has no O_DIRECT
            "--innodb-use-native-aio=OFF",
        ]


class MariaDB(MySQLProtocol):
    def _prepare(self):
        self._run(require("mariadb-install-db"), *self._storage_options(), "--skip-test-db")
        return [require("mariadbd"), *self._serving_options()]


class MySQL(MySQLProtocol):
    """MySQL 8 as it comes: caching_sha2_password and a self-signed certificate."""

    def _mysqld(self) -> Path:
        mysqld = shutil.which("mysqld")  # MariaDB installs one too.
        if not mysqld or b"MariaDB" in subprocess.check_output([mysqld, "--version"]):
            missing("MySQL 8")
        return Path(mysqld).resolve()

    def _prepare(self):
        mysqld = self._mysqld()
        self._run(mysqld, *self._storage_options(), "--initialize-insecure")
        return [mysqld, *self._serving_options(), "--mysqlx=OFF"]


class NewestMySQL(MySQL):
    def _mysqld(self):
        return _from_conda("newest-mysql", "mysqld")


@contextmanager
def beside(server: Server, port: int, stop_signal: int, *command):
    """Run a program that listens on `port`, under the same account as a database server."""
    process = server._spawn(list(command))

    def accepts() -> bool:
        assert process.poll() is None, server.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(accepts, f"{command[0]} to start")
        yield
    finally:
        process.send_signal(stop_signal)
        process.wait()
