"""Fixtures for every test."""

import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")

from support.databases import Databases, each_kind  # noqa: E402
from support.keysetd import Keysetd  # noqa: E402
from support.programs import TOOLS  # noqa: E402

# Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
os.environ["PATH"] = os.pathsep.join([str(TOOLS), os.environ["PATH"], "/usr/sbin"])


@pytest.fixture(scope="session")
def databases():
    with Databases() as source:
        yield source


@pytest.fixture(scope="module", params=each_kind())
def kind(request) -> str:
    return request.param


@pytest.fixture
def database(databases, kind):
    """An empty database: the test runs once on each kind."""
    with databases.fresh(kind) as empty:
        yield empty


@pytest.fixture
def serve():
    """Starts servers, with Keysetd's arguments, that stop when the test ends."""
    with ExitStack() as running:
        yield lambda *args, **kwargs: running.enter_context(Keysetd(*args, **kwargs))
