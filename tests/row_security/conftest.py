import pytest

from row_security.project import ROLES, SCHEMA, Project
from support.pgbouncer import pooled
from support.servers import USER


@pytest.fixture
def direct(database) -> Project:
    for role, options in ROLES.items():
        if not database.query("SELECT 1 FROM pg_roles WHERE rolname = ?", [role]):
            database.execute(f"CREATE ROLE {role} {options}")
    database.execute(SCHEMA)
    return Project(database, database.url.replace(f"//{USER}:", "//authenticator:"))


@pytest.fixture(params=["direct", "pooled"])
def project(request, direct):
    if request.param == "direct":
        yield direct
        return
    with pooled(direct.database, user="authenticator") as url:
        yield Project(direct.database, url)
