"""keysetd serves only a BiSheng whose alembic_version it knows, or has been told to accept."""

import pytest

from bisheng.site import CONFIG, EACH_LIST, KNOWLEDGE, Site
from bisheng.world import ADMIN, World
from support import keysetd
from support.databases import only_on
from support.programs import wait_for

KNOWN = "f048_merge_f046_f047_heads"
READER = 2


@pytest.fixture
def site(database, tmp_path) -> Site:
    world = World.plain(1)
    world.add_user("reader")
    site = Site(world, database, tmp_path)
    site.load()
    # Alembic's table has the database's default collation, which need not be that of BiSheng's.
    collation = " COLLATE utf8mb4_general_ci" * database.is_mysql
    database.execute(f"CREATE TABLE alembic_version (version_num VARCHAR(32){collation} NOT NULL)")
    return site


def stamp(site: Site, *versions: str) -> None:
    site.database.execute("DELETE FROM alembic_version")
    site.database.insert("alembic_version", ({"version_num": version} for version in versions))


def readiness(site: Site) -> int:
    return site.server.get("/readyz").status


def test_an_upgrade_stops_the_very_next_page(site):
    stamp(site, KNOWN)
    with site.serve() as server:
        assert readiness(site) == 200
        assert site.client(READER).ids(KNOWLEDGE) == []
        site.database.execute("UPDATE alembic_version SET version_num = 'f049_later'")
        for user in (READER, ADMIN):
            for path in EACH_LIST:
                for short in (False, True):
                    assert site.client(user, short).get(path).status == 503
        wait_for(lambda: readiness(site) == 503, "/readyz to fail")
        assert '"f049_later"' in server.get("/readyz").json["detail"]
        wait_for(lambda: "bisheng.alembic_version" in server.output, "the warning")
        assert server.get("/healthz").status == 200

        stamp(site, KNOWN)
        wait_for(lambda: site.client(ADMIN).get(KNOWLEDGE).status == 200, "the downgrade")
        site.database.execute("DROP TABLE alembic_version")
        assert site.client(ADMIN).ids(KNOWLEDGE) == [2]


@only_on("sqlite")
@pytest.mark.parametrize(
    "versions, accepted, refused",
    [
        ((), "", None),
        ((KNOWN,), "", None),
        ((KNOWN,), "b", None),
        (("a",), "", '"a"'),
        (("a",), "a", None),
        (("a",), "b", '"a"'),
        ((KNOWN, "a"), "", '"a"'),
        (("b", "a"), "", '"a", "b"'),
        (("a", "b"), "a", '"b"'),
        (("a", "b"), "b, a", None),
        (("",), "a,", '""'),
        (("a\nDROP TABLE flow;",), "", r'"a\nDROP TABLE flow;"'),
    ],
)
def test_every_version_must_be_known_or_named(site, versions, accepted, refused):
    stamp(site, *versions)
    site.environment["KEYSETD_ALEMBIC_VERSION"] = accepted
    result = keysetd.run("check", config=CONFIG, env=site.environment, status=int(bool(refused)))
    if refused:
        assert f"version {refused}." in result.stdout and "bisheng.alembic_version" in result.stdout
    with site.serve():
        statuses = {readiness(site), site.client(ADMIN).get(KNOWLEDGE).status}
        assert statuses == {503 if refused else 200}


@only_on("sqlite")
def test_a_later_version_with_other_tables_still_starts(site):
    stamp(site, "later")
    site.database.execute("ALTER TABLE config RENAME TO settings")
    assert '"later"' in keysetd.run("check", config=CONFIG, env=site.environment, status=1).stdout
    with site.serve():
        assert site.client(READER).get(KNOWLEDGE).status == 503
