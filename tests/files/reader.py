"""The readers of model and tuple files, through tests/unit/file_reader.c."""

import json
import subprocess
from pathlib import Path

from support.keysetd import BINARY, TIMEOUT_SECONDS, environment

# Each turns a clean text into what an editor or a shell may save.
SAVED_AS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no-last-newline": lambda text: text.rstrip("\n"),
    "blank-lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing-spaces": lambda text: text.replace("\n", "  \n"),
}


class Reader:
    def __init__(self):
        self.process = subprocess.Popen(
            [BINARY.parent / "tests/unit/file_reader"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=environment({"G_DEBUG": "fatal-warnings"}),
        )

    def close(self):
        self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert self.process.returncode == 0

    def read(self, command: str, path: Path) -> dict | list | str:
        """Returns what the file holds, or else the error, without the file's folder."""
        print(command, path, file=self.process.stdin, flush=True)
        result = json.loads(self.process.stdout.readline())
        return result.replace(f"{path.parent}/", "") if isinstance(result, str) else result


def find_mark(text: str) -> tuple[str, str]:
    """Returns the text without its ‸, and the "LINE:COLUMN" at which that stood."""
    before, after = text.split("‸")
    lines = before.split("\n")
    return before + after, f"{len(lines)}:{len(lines[-1]) + 1}"
