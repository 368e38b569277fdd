"""Fixtures for every test, and how the tests are shared among workers."""

import gc
import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")

from support.databases import SERVERS, Databases, each_kind  # noqa: E402
from support.keysetd import Keysetd  # noqa: E402
from support.programs import ROOT, TOOLS  # noqa: E402

# Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
os.environ["PATH"] = os.pathsep.join([str(TOOLS), os.environ["PATH"], "/usr/sbin"])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """One worker runs a file's tests on one kind of database, so its fixtures are made once.

    A group that names no kind of database is a long one. It is kept whole and starts first, so
    that no core is idle at the end.
    """

    def names(item) -> set[str]:
        return {mark.args[0] for mark in item.iter_markers("xdist_group")}

    def is_long(item) -> bool:
        return bool(names(item) - {"sqlite", *SERVERS})

    items.sort(key=is_long, reverse=True)
    for item in items:
        if not is_long(item):
            # MySQL is slow to start, so its groups are whole folders, and fewer workers need it.
            shared = item.path.parent if "mysql" in names(item) else item.path
            item.add_marker(pytest.mark.xdist_group(str(shared.relative_to(ROOT))))


def pytest_collection_finish():
    gc.freeze()  # The garbage collector would otherwise walk every module and test many times.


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
