from contextlib import closing

import pytest

from permission.driver import Driver
from support.openfga import OpenFGA, Proxy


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
