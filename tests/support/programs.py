"""Finding the programs and files that tests need, and waiting for servers."""

import os
import secrets
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeVar

import pytest

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "build/tools/bin"


def missing(what: str) -> NoReturn:
    """Skip the test, except in CI, where everything is meant to be installed."""
    message = f"{what} is not installed: see .ci/install"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def require(program: str) -> Path:
    return Path(shutil.which(program) or missing(program))


def shared(relative: str) -> Path:
    """A path in the reference material, which lies beside the checkout and is not part of it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path


def free_port() -> int:
    """It is below the ports that outgoing connections take, so none of those can take it first."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def wait_for(condition: Callable[[], T], what: str, seconds: float = 60) -> T:
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result
