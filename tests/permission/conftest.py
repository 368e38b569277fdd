import functools
from contextlib import ExitStack, closing

import pytest

from permission.driver import Driver
from support.databases import each_kind
from support.openfga import LateWrites, OpenFGA, Proxy


@pytest.fixture
def driver(tmp_path):
    with closing(Driver(tmp_path)) as running:
        yield running


@pytest.fixture(scope="session")
def openfga():
    with OpenFGA() as server:
        yield server


@pytest.fixture
def proxy(openfga):
    with Proxy(openfga) as relay:
        yield relay


@pytest.fixture(scope="session")
def servers_by_kind(databases):
    with ExitStack() as running:

        def start(kind):
            database = running.enter_context(databases.fresh(kind))
            server = running.enter_context(OpenFGA(database))
            server.late_writes = LateWrites(database, "late")
            return server

        yield functools.cache(start)


@pytest.fixture(params=each_kind("postgres", "mysql"))
def stored(request, servers_by_kind) -> OpenFGA:
    """A server that keeps its stores in a database. Writes to doc:late can be held back."""
    return servers_by_kind(request.param)


@pytest.fixture(params=["api", "datastore"])
def source(request) -> str:
    return request.param
