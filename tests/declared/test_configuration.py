"""The file that declares lists: as people write it, and what is said when it is wrong."""

import json

import pytest

from declared.setting import configuration, ids, login, permission_files
from support.databases import only_on
from support.keysetd import JWT_SECRET, run

EXAMPLE = """\
listen: 127.0.0.1:0
database: ${DATABASE_URL}
auth:
  jwt: {secret: "${JWT_SECRET}"}
openfga: OPENFGA
lists:
  - name: documents  # für alle
    path: /projects/{project}/documents
    from: document
    where: project_id = :project AND deleted_at IS NULL
    key: id

    fields: [id, title, updated_at]
    sorts:
      recent: [updated_at desc]
      title: [pinned desc, lower(title) asc]
    filters:
      status: status = :status
    permission: {type: document, relation: viewer}
"""


@pytest.fixture
def example(database, tmp_path):
    """Writes the example, changed by a function, and gives its path and its environment."""
    database.execute(
        "CREATE TABLE document (id INT PRIMARY KEY, project_id INT, title VARCHAR(9),"
        " pinned BOOLEAN, status VARCHAR(9), updated_at DATE, deleted_at DATE)"
    )
    database.execute(
        "INSERT INTO document VALUES (1, 7, 'b', FALSE, 'open', '2025-01-02', NULL),"
        " (2, 7, 'C', FALSE, 'done', '2025-01-03', NULL), (3, 7, 'z', TRUE, 'open', NULL, NULL),"
        " (4, 8, 'a', TRUE, 'open', NULL, NULL), (5, 7, 'a', TRUE, 'open', NULL, '2025-01-01'),"
        " (6, 7, 'a', TRUE, 'open', NULL, NULL)"
    )
    tuples = [f"user:zoë viewer document:{n}" for n in range(1, 6)]
    text = EXAMPLE.replace("OPENFGA", json.dumps(permission_files(tmp_path, ["document"], tuples)))

    def write(change=lambda text: text.encode()):
        path = tmp_path / "keysetd.yaml"
        path.write_bytes(change(text))
        return path, {"DATABASE_URL": database.url, "JWT_SECRET": JWT_SECRET}

    return write


def titles(server, **query):
    return ids(
        server.walk("/projects/7/documents", login("zoë"), sort="title", page_size=1, **query)
    )


def test_the_example(example, serve):
    server = serve(*example())
    assert (titles(server), titles(server, status="open")) == ([3, 1, 2], [3, 1])
    page = server.get("/projects/7/documents", login("zoë"), status="done").page
    assert page == {
        "data": [{"id": 2, "title": "C", "updated_at": "2025-01-03"}],
        "page_size": 20,
        "has_more": False,
        "next_cursor": None,
        "prev_cursor": None,
    }


@only_on("sqlite")
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n---\n" + text.replace("\n", "  \n\n").rstrip()).encode(),
        lambda text: text.replace("where: ", "where: |\n      ")
        .replace(" AND", " -- why\n      AND")
        .encode(),
        lambda text: text.replace("desc", "DESC")
        .replace("- name: documents", "documents:")
        .encode(),
    ],
)
def test_the_file_as_people_save_it(example, serve, save):
    assert titles(serve(*example(save))) == [3, 1, 2]


MISTAKES = [
    ("    key: id", "    keys: id", 11, 'unknown key "keys"; lists takes name, path'),
    ("    key: id\n", "", 7, "key is required"),
    ("    key: id", "    key: id\n    key: title", 12, "key is given twice"),
    ("    key: id", "\tkey: id", 11, "indent with spaces"),
    ("    permission: {type: document, relation: viewer}\n", "", 7, "permission is required"),
    (", relation: viewer", "", 19, "permission: public"),
    ("type: document", "object: document", 19, "must look like type:{name}"),
    ("type: document", "object: 'document:{folder}'", 19, "folder"),
    ("viewer}", "viewer, user: 'user:{id}'}", 19, "is not sub, claims.NAME or a path parameter"),
    ("viewer}", "viewer, include: title}", 19, "two members named title"),
    ("${DATABASE_URL}", "${UNSET_URL}", 2, "UNSET_URL is not set"),
    ("/projects/{project}/", "/projects/:project/", 7, ":project is not a path parameter"),
    ("path: /", "path: ", 7, "path must look like"),
    ("= :status", "= :state", 18, ":state is not a path parameter, this filter's name"),
    ("status: status", "sort: status", 18, "the name sort is taken"),
    ("[id, title,", "[id, upper(title),", 13, "name the field"),
    ("[id, title,", "[id, id,", 13, "two members named id"),
    ("[id, title, updated_at]", "id, title", 13, "write a list: [id, title]"),
    ("[id, title, updated_at]", "[]", 13, "fields is empty"),
    ("[updated_at desc]", "updated_at, title", 15, "as a list"),
    ("lower(title)", "coalesce(title, status)", 16, "quote an expression that holds a comma"),
    ("    key: id", "    key: id\n    page_size: 1001", 12, "from 1 to 1000"),
    ("    key: id", "    key: id\n    types: {project: number}", 12, "one of integer, decimal"),
    (
        'auth:\n  jwt: {secret: "${JWT_SECRET}"}',
        "auth: none\ncursor_keys: ${JWT_SECRET}",
        7,
        "auth: none",
    ),
]
SQL_MISTAKES = [
    ("from: document", "from: documnet", 9, "documnet"),
    ("deleted_at IS", "removed_at IS", 7, "removed_at"),
    ("[id, title,", "[id, titel,", 13, "titel"),
    ("updated_at desc", "updated_at descending", 15, "descending"),
    ("status = :status", "status = ?", 18, "status = ?"),
]


def assert_refused(example, mistakes):
    for right, wrong, line, words in mistakes:
        path, environment = example(lambda text: text.replace(right, wrong).encode())  # noqa: B023
        message = run("check", config=path, env=environment, status=2).stderr
        assert f"keysetd.yaml:{line}: " in message and words in message, (wrong, message)


@only_on("sqlite")
def test_a_mistake_is_named_with_its_line(example):
    assert_refused(example, MISTAKES)


def test_sql_that_the_database_rejects_is_named_with_its_line(example):
    assert_refused(example, SQL_MISTAKES)


@only_on("sqlite")
def test_a_file_that_is_not_unicode(example):
    path, environment = example(lambda text: text.encode("latin-1"))
    assert "save the file as UTF-8" in run("serve", config=path, env=environment, status=2).stderr


@only_on("postgres")
def test_what_would_fail_only_in_a_request_is_refused_at_the_start(database):
    database.execute("CREATE TABLE a (id INT PRIMARY KEY, j JSON); CREATE TABLE b (id UUID)")
    for settings, words in [
        ({"sorts": {"j": ["j"]}}, "json < json"),
        ({"filters": {"x": "j = :x"}}, "operator does not exist"),
        ({"from": ["a", "b"]}, "id has another type in b than in a"),
    ]:
        config = configuration(database, {"a": settings})
        assert words in run("serve", config=config, status=2).stderr


@only_on("postgres", "mariadb")
@pytest.mark.parametrize("spelling", ["p@ss#w/ö:rd", "p%40ss%23w%2F%C3%B6%3Ard"])
def test_a_password_with_punctuation(example, database, serve, spelling):
    user = "odd" if database.is_postgres else "odd@'127.0.0.1'"
    clause = "PASSWORD" if database.is_postgres else "IDENTIFIED BY"
    database.execute(f"CREATE USER {user} {clause} 'p@ss#w/ö:rd'")
    database.execute(f"GRANT SELECT ON document TO {user}")
    url = f"{database.url.split(':')[0]}://odd:{spelling}@{database.url.split('@')[1]}"
    try:
        with serve(*example(lambda text: text.replace("${DATABASE_URL}", url).encode())) as server:
            assert titles(server) == [3, 1, 2]
    finally:
        database.execute(f"REVOKE SELECT ON document FROM {user}")
        database.execute(f"DROP USER {user}")
