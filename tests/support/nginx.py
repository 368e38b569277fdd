"""A real nginx on loopback."""

import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack

from support.keysetd import Keysetd
from support.programs import free_port, require, wait_for
from support.servers import scratch_folder

TEMPORARY_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx:
    """One `server` block with these directives, and `http` above it. A context manager.

    It is called in the same way as keysetd itself.
    """

    request, get, pages, walk = Keysetd.request, Keysetd.get, Keysetd.pages, Keysetd.walk

    def __init__(self, server: str, http: str = ""):
        program = require("nginx")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._local = threading.local()
        with ExitStack() as cleanup:
            self.folder = scratch_folder()
            cleanup.callback(shutil.rmtree, self.folder)
            paths = "".join(f"{name}_temp_path {name};" for name in TEMPORARY_PATHS)
            (self.folder / "nginx.conf").write_text(
                "daemon off; master_process off; pid pid; error_log stderr warn; events {}\n"
                f"http {{ access_log off; {paths}\n{http}\n"
                f"server {{ listen 127.0.0.1:{self.port};\n{server}\n}} }}\n"
            )
            command = [program, "-e", "stderr", "-p", self.folder, "-c", "nginx.conf"]
            with (self.folder / "log").open("w") as log:
                self.process = subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *command], stderr=log
                )
            cleanup.callback(self.process.wait)
            cleanup.callback(self.process.kill)
            wait_for(self._accepts, "nginx to start")
            self._cleanup = cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def output(self) -> str:
        """Its error log, from warnings up."""
        return (self.folder / "log").read_text(errors="replace")

    def _accepts(self) -> bool:
        assert self.process.poll() is None, self.output
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
