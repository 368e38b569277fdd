"""A module that defines a `world` fixture gets it served as `site`."""

import pytest

from bisheng.site import running


@pytest.fixture(scope="module")
def site(databases, kind, world):
    with databases.fresh(kind) as database, running(world, database) as site:
        yield site


@pytest.fixture(params=[False, True], ids=["v1", "short"])
def short(request) -> bool:
    """Which family of routes to call."""
    return request.param
