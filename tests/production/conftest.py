import pytest

from production import rig
from support.databases import Databases


@pytest.fixture(scope="session")
def databases():
    """Servers of these tests' own, since they get stopped and restarted."""
    with Databases() as source:
        yield source


@pytest.fixture
def filled(databases, kind):
    with rig.disposable(databases, kind) as database:
        yield rig.fill(database)


@pytest.fixture
def sqlite(databases):
    with databases.fresh("sqlite") as database:
        yield rig.fill(database)


@pytest.fixture
def postgres(databases):
    with databases.fresh("postgres") as database:
        yield rig.fill(database)
