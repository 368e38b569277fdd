"""Inputs that look like something else, and once cost rows or showed too many."""

import uuid

import pytest

from declared.setting import configuration, ids, login, permission_files
from support import keysetd
from support.databases import only_on

VIEWER = {"type": "document", "relation": "viewer"}
IN_FOLDER = {"path": "/folders/{id}/documents", "where": "folder = :id"}


@pytest.fixture
def documents(database, tmp_path):
    """Makes a configuration for three documents in folder 1. Ann may view only the first."""
    database.execute("CREATE TABLE document (id INTEGER PRIMARY KEY, folder INTEGER, size INTEGER)")
    database.execute("INSERT INTO document VALUES (1, 1, 1), (2, 1, 0), (3, 1, 1)")
    openfga = permission_files(tmp_path, ["document"], ["user:ann viewer document:1"])
    return lambda **settings: configuration(database, {"document": settings}, openfga=openfga)


@only_on("sqlite")
def test_a_path_parameter_never_stands_in_for_the_key(documents, serve):
    server = serve(documents(**IN_FOLDER, permission=VIEWER))
    assert ids(server.walk("/folders/1/documents", login("ann"))) == [1]


@only_on("sqlite")
@pytest.mark.parametrize(("name", "advice"), [("id", "rename the parameter"), (":key", "colon")])
def test_an_unclear_template_is_refused(documents, name, advice):
    permission = {"object": f"document:{{{name}}}", "relation": "viewer"}
    config = documents(**IN_FOLDER, permission=permission)
    assert advice in keysetd.run("serve", config=config, status=2).stderr


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_not_in_an_empty_claim_excludes_nothing(documents, serve):
    server = serve(documents(where="id NOT IN (:claims.blocked)"))
    for blocked, left in (([], [1, 2, 3]), ([2], [1, 3]), ([1, 2, 7], [3])):
        assert ids(server.walk("/document", login("ann", blocked=blocked))) == left


@only_on("postgres")
def test_a_fault_in_the_rows_is_not_the_callers(documents, serve):
    server = serve(documents(**IN_FOLDER, fields=["id", "1 / size AS share"]))
    assert server.get("/folders/1/documents", login("ann")).status == 500


@only_on("sqlite")
def test_sqlite_text_that_looks_like_a_number_or_a_time(database, serve):
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, day DATETIME, minute DATETIME)")
    database.execute("INSERT INTO t VALUES (1, '2024-12-31', '2024-12-31T23:59')")
    database.execute("INSERT INTO t VALUES (2, '2025-01-02', '2025-01-02T03:04')")
    filters = {"year": "strftime('%Y', day) = :year", "day": "day >= :day", "at": "minute >= :at"}
    server = serve(configuration(database, {"t": {"filters": filters}}))
    for query in ({"year": 2025}, {"day": "2025-01-02"}, {"at": "2025-01-02T03:04:00"}):
        assert ids(server.walk("/t", login("ann"), **query)) == [2], query
    assert server.walk("/t", login("ann"), at="2025-01-02T03:04:01") == []


@only_on("sqlite")
def test_sqlite_bytes_in_a_text_key(database, serve, tmp_path):
    database.execute("CREATE TABLE document (id TEXT PRIMARY KEY NOT NULL, n INTEGER)")
    database.insert("document", ({"id": uuid.UUID(int=n).bytes, "n": n} for n in range(3000)))
    grant = f"user:ann viewer document:{uuid.UUID(int=2999).hex}"
    lists = {"document": {"fields": ["n"], "permission": VIEWER}}
    config = configuration(
        database, lists, openfga=permission_files(tmp_path, ["document"], [grant])
    )
    assert serve(config).walk("/document", login("ann")) == [{"n": 2999}]
