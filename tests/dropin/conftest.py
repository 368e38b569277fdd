from contextlib import ExitStack

import pytest

from dropin.live import installed
from support.openfga import OpenFGA


@pytest.fixture(scope="session")
def openfga():
    with OpenFGA() as server:
        yield server


@pytest.fixture
def install(databases):
    """Serves worlds, with the arguments of `installed`, until the test ends."""
    with ExitStack() as running:
        yield lambda *args, **kwargs: running.enter_context(installed(databases, *args, **kwargs))
