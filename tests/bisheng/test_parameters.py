"""How parameters are read, and the envelopes that answers come in."""

import pytest

from bisheng.site import APPS, EACH_LIST, KNOWLEDGE, children
from bisheng.world import ADMIN, World, read_lines
from support.databases import only_on
from support.programs import shared

ROWS = 30
FILES = children(1)
BAD_PARAMETERS = [
    *((path, "page_size", value) for path in EACH_LIST for value in ("0", "-1", "", "1.5", "x")),
    (KNOWLEDGE, "type", "7"),
    (KNOWLEDGE, "sort_by", "id"),
    (KNOWLEDGE, "permission_id", "edit_kb"),
    (APPS, "managed", "maybe"),
    (APPS, "tag_id", ""),
    (APPS, "flow_type", "ten"),
    (FILES, "order_field", "id; --"),
    (FILES, "order_field", ""),
    (FILES, "order_sort", "sideways"),
    (FILES, "order_sort", ""),
    (FILES, "file_ids", "1,2"),
    (FILES, "parent_id", "root"),
]
on_one_database = only_on("sqlite")


@pytest.fixture(scope="module")
def world():
    return World.plain(ROWS)


@on_one_database
def test_envelopes_and_default_page_sizes(site):
    for path, default_size in zip(EACH_LIST, (10, 10, 20), strict=True):
        wrapped = site.client(ADMIN).get(path)
        assert wrapped.headers.get_content_type() == "application/json"
        assert wrapped.json == {
            "status_code": 200,
            "status_message": "SUCCESS",
            "data": wrapped.page,
        }
        bare = site.client(ADMIN, short=True).get(path).json
        for page, size in ((wrapped.page, default_size), (bare, 20)):
            assert list(page) == ["data", "page_size", "has_more", "next_cursor"]
            assert (len(page["data"]), page["page_size"], page["has_more"]) == (size, size, True)


@on_one_database
def test_bad_parameters_are_refused_by_name(site):
    for path, name, value in BAD_PARAMETERS:
        body = site.client(ADMIN).get(path, **{name: value}).json
        assert body["status_code"] == 422, (path, name, value)
        (entry,) = body["status_message"]
        assert (entry["loc"][:2], entry["input"]) == (["query", name], value)

        client = site.client(ADMIN, short=True)
        assert client.refusal(path, **{name: value})[0] == 400, (path, name, value)
        assert name in client.get(path, **{name: value}).json["detail"]


@on_one_database
def test_each_bad_value_has_its_own_entry(site):
    body = site.client(ADMIN).get(children("x"), file_status=[1, "a", "b"], page_size="c").json
    assert sorted(entry["loc"] for entry in body["status_message"]) == [
        ["path", "space_id"],
        ["query", "file_status", 1],
        ["query", "file_status", 2],
        ["query", "page_size"],
    ]


@on_one_database
def test_a_422_is_worded_as_bisheng_words_it(site):
    cases = [c for c in read_lines(shared("bisheng/oracle/cases.jsonl")) if c["code"] == 422]
    assert cases
    for case in cases:
        assert site.client(ADMIN).get(case["path"], **case["query"]).json == case["body"]


@on_one_database
def test_a_missing_space_or_folder(site):
    for path, query, code, message in [
        (children(2), {}, 18000, "Knowledge Space does not exist"),
        (FILES, {"parent_id": 1}, 18010, "Folder does not exist"),
    ]:
        body = site.client(ADMIN).get(path, cursor="checked later", **query).json
        want = {"status_code": code, "status_message": message, "data": {"exception": message}}
        assert body == want


@on_one_database
def test_the_page_size_is_capped(site, short):
    client = site.client(ADMIN, short)
    assert client.get(KNOWLEDGE, page_size=800).page["page_size"] == 800
    assert client.get(KNOWLEDGE, page_size=10**6).page["page_size"] == 1000


@on_one_database
def test_spellings_of_a_boolean(site):
    client = site.client(ADMIN)
    for spelling in ("true", "FALSE", "1", "0", "Yes", "no", "on", "OFF", "t", "f", "Y", "n"):
        assert len(client.get(APPS, managed=spelling).page["data"]) == 10


@on_one_database
def test_the_last_of_a_repeated_scalar_counts_and_unknown_names_do_not(site, short):
    query = {"page_size": ["x", 3], "PAGE_SIZE": 4, "page_num": 2, "name": "", "cursor": ""}
    page = site.client(ADMIN, short).get(KNOWLEDGE, **query).page
    assert [row["id"] for row in page["data"]] == [ROWS + 1, ROWS, ROWS - 1]


# Postgres's ODBC driver narrows a BIGINT parameter to the column's type, which says nothing of DM8.
@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_numbers_beyond_a_column_match_nothing(site):
    client, large = site.client(ADMIN), 2**40
    assert client.refusal(children(large)) == (200, 18000)
    assert client.refusal(FILES, parent_id=large) == (200, 18010)
    assert client.ids(FILES, file_ids=[large, 1]) == [1]
    assert client.ids(FILES, file_status=[large]) == client.ids(FILES, file_type=large) == []
    assert client.ids(APPS, tag_id=large) == client.ids(APPS, status=-large) == []
    assert client.ids(KNOWLEDGE, preferred_ids=f"{large},{10**30},2")[0] == 2


def test_text_that_no_column_can_hold_is_not_a_crash(site):
    for text in (b"\xff\xfe", b"lib\0rary", "🚀" * 300):
        body = site.client(ADMIN).get(KNOWLEDGE, name=text).json
        assert body["status_code"] == 422 or body["data"]["data"] == [], text
