from contextlib import ExitStack

import pytest

from dropin.live import installed
from support.databases import Database
from support.openfga import OpenFGA


@pytest.fixture(scope="session")
def openfga():
    with OpenFGA() as server:
        yield server


@pytest.fixture
def stock_openfga(database):
    """OpenFGA as BiSheng ships it: in the database `openfga`, on the same MySQL as `database`."""
    database.execute("CREATE DATABASE openfga")
    try:
        url = database.url.rpartition("/")[0] + "/openfga"
        with OpenFGA(Database("mysql", url, None, database.server)) as server:
            yield server
    finally:
        database.execute("DROP DATABASE openfga")


@pytest.fixture
def install(databases):
    """Serves worlds, with the arguments of `installed`, until the test ends."""
    with ExitStack() as running:
        yield lambda *args, **kwargs: running.enter_context(installed(databases, *args, **kwargs))
