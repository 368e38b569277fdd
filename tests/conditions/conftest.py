from contextlib import closing

import pytest

from permission.driver import Driver
from support.openfga import OpenFGA


@pytest.fixture
def driver(tmp_path):
    with closing(Driver(tmp_path)) as running:
        yield running


@pytest.fixture(scope="session")
def openfga():
    with OpenFGA() as server:
        yield server
