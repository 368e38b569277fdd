"""Permissions from a model file and a tuples file."""

import json

import pytest

from permission.driver import CONDITIONAL, DOCUMENTS, THIS, Failure, computed, model

GRANT = '{"user": "user:zoë", "relation": "viewer", "object": "doc:报告"}'.encode()
BOM = b"\xef\xbb\xbf"


def test_files_as_editors_leave_them(driver):
    wrapped = json.dumps({"authorization_model": DOCUMENTS}).encode()
    last = GRANT.replace("报告".encode(), b"2")
    driver.load(BOM + wrapped, BOM + GRANT + b"\r\n\r\n  \n" + GRANT + b"\n" + last)
    assert driver.visible("user:zoë", ["报告", "1", "2"]) == ["报告", "2"]
    assert driver.do("stats")["tuples"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"user:ann viewer doc:1", "one JSON object"),
        (b'{"user": "user:ann", "object": "doc:1"}', 'needs the string "relation"'),
        (GRANT.replace(b"user:", b""), "is not a user"),
        (GRANT.replace(b"doc:", b"doc: "), "is not an object"),
        (GRANT.replace(b"viewer", b"can view"), "is not the name of a relation"),
        (GRANT.replace("ë".encode(), b"\xeb"), "unable to decode"),
        (GRANT[:-1] + b', "condition": "c"}', 'condition needs a "name"'),
        (b'{"user": "' + b"x" * 300_000, "over 256 KB"),
    ],
    ids=range(8),
)
def test_a_bad_tuple_is_located(driver, line, cause):
    with pytest.raises(Failure, match=f"invalid: .*tuples.jsonl:3:[0-9]+: .*{cause}"):
        driver.load(DOCUMENTS, GRANT + b"\n\n" + line + b"\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\nmodel\n  schema 1.1", "2:5: .*a model is JSON"),
        ({}, "type_definitions"),
        (DOCUMENTS | {"schema_version": "1.0"}, "schema_version"),
        (model(doc={"viewer": (computed("owner"), "")}), '"doc".*"viewer".*no relation "owner"'),
        (model(doc={"viewer": (THIS, "team")}), 'no type "team"'),
        (model(doc={"viewer": (THIS, "")}), "directly_related_user_types"),
        (model(doc={"viewer": ({"onion": {}}, "")}), "expected this"),
        (model(doc={"viewer": (computed(""), "")}), "computedUserset names no relation"),
        (
            model(doc={"viewer": (THIS, "#member")}),
            "item 1 of directly_related_user_types names no",
        ),
        (
            DOCUMENTS | {"type_definitions": [{"name": "a"}]},
            "item 1 of type_definitions has no name",
        ),
        (DOCUMENTS | {"type_definitions": [{"type": "a b"}]}, '"a b" cannot name a type: .* space'),
        (CONDITIONAL | {"conditions": {}}, 'no condition "cleared"'),
    ],
)
def test_a_bad_model_is_explained(driver, content, cause):
    with pytest.raises(Failure, match=f"invalid: .*model.json:.*{cause}"):
        driver.load(content, [])


def test_a_missing_file_is_named(driver, tmp_path):
    settings = driver.files(DOCUMENTS, []) | {"tuples_file": str(tmp_path / "absent")}
    with pytest.raises(Failure, match="absent: No such file"):
        driver.do("open", **settings)


def test_tuples_that_the_model_does_not_allow_are_mentioned(driver):
    driver.load(DOCUMENTS, ["user:ann veiwer doc:1", "group:1 viewer doc:1"])
    assert driver.visible("group:1", ["1"]) == []
    assert "does not allow 2 of the tuples" in driver.log.read_text()
