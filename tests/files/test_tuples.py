"""Tuples in each form that `fga tuple read` writes. ‸ marks an error's place."""

import csv
import io
import json

import pytest
import yaml

from files.reader import SAVED_AS, find_mark
from support.openfga import tuple_key

CONTEXT = {"until": "2030-01-01T00:00:00Z", "tags": ['a, "b"', "007"], "n": {"x": 1.5, "y": 3}}
TUPLES = [
    tuple_key("user:zoë viewer doc:报告"),
    tuple_key("team:a,b#member viewer doc:007"),
    tuple_key("user:* viewer doc:1") | {"condition": {"name": "open"}},
    tuple_key("user:ann owner doc:2") | {"condition": {"name": "open", "context": CONTEXT}},
]
HEADER = "user_type,user_id,user_relation,relation,object_type,object_id"
HEADER += ",condition_name,condition_context\n"


def as_page(tuples) -> dict:
    stamped = [{"key": key, "timestamp": "2025-01-01T00:00:00.5Z"} for key in tuples]
    return {"continuation_token": "", "tuples": stamped}


def as_csv(tuples, **dialect) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", **dialect)
    writer.writerow(HEADER.strip().split(","))
    for key in tuples:
        user, _, user_relation = key["user"].partition("#")
        condition = key.get("condition", {})
        context = json.dumps(condition["context"]) if "context" in condition else ""
        row = [*user.split(":"), user_relation, key["relation"], *key["object"].split(":")]
        writer.writerow([*row, condition.get("name", ""), context])
    return out.getvalue()


FORMS = {
    "lines.jsonl": lambda tuples: "".join(json.dumps(key) + "\n" for key in tuples),
    "simple.json": lambda tuples: json.dumps(tuples, indent=2, ensure_ascii=False),
    "page.json": lambda tuples: json.dumps(as_page(tuples)),
    "pretty.json": lambda tuples: json.dumps(as_page(tuples), indent="\t"),
    "simple.yaml": lambda tuples: yaml.safe_dump(tuples, allow_unicode=True),
    "page.yml": lambda tuples: yaml.safe_dump(as_page(tuples)),
    "store.fga.yaml": lambda tuples: yaml.safe_dump({"model": "", "tuples": tuples}),
    "comma.csv": as_csv,
    "semicolon.CSV": lambda tuples: as_csv(tuples, delimiter=";", quoting=csv.QUOTE_ALL),
    "tab.tsv": lambda tuples: as_csv(tuples, delimiter="\t"),
}


@pytest.mark.parametrize("name", FORMS)
def test_tuples_however_they_are_saved(reader, write, name):
    for save in SAVED_AS.values():
        text = save(FORMS[name](TUPLES))
        assert reader.read("tuples", write(name, text)) == TUPLES
        assert reader.read("tuples", write("no-suffix", text)) == TUPLES
    assert reader.read("tuples", write(name, FORMS[name]([]))) == []
    assert reader.read("tuples", write(name, "")) == []
    assert "is UTF-16" in reader.read("tuples", write(name, FORMS[name](TUPLES).encode("utf-16")))


@pytest.mark.parametrize("name", ["lines.jsonl", "page.json", "simple.yaml", "comma.csv"])
def test_a_file_that_is_larger_than_the_buffer(reader, write, name):
    tuples = [tuple_key(f"user:{'é' * 200}{n} viewer doc:{n}") for n in range(1500)]
    assert reader.read("tuples", write(name, FORMS[name](tuples))) == tuples


ANN = tuple_key("user:ann viewer doc:1")
LINE = json.dumps(ANN)
ITEM = "- user: user:ann\n  relation: viewer\n  object: doc:1\n"
ROW = "user,ann,,viewer,doc,1,,\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.csv", f"{LINE}\n\ufeff{LINE}\n", [ANN, ANN]),
        ("t.yaml", json.dumps(ANN | {"note": 1}), [ANN | {"note": 1}]),
        ("t.json", '{"tuples": null}', []),
        (
            "t.json",
            json.dumps(as_page([ANN]) | {"continuation_token": "x"}) + json.dumps(as_page([ANN])),
            [ANN, ANN],
        ),
        ("t.yaml", f"---\n{ITEM}---\n{ITEM}---\n", [ANN, ANN]),
        ("t.yaml", f"tuples:\n{ITEM}  condition: null\n", [ANN | {"condition": None}]),
        ("t.yaml", f"tests:\n- tuples:\n  - {LINE}\n", []),
        (
            "t.yaml",
            f"tests: [&ann {LINE}]\ntuples:\n- *ann\n- {{<<: *ann, object: 'doc:2'}}\n",
            [ANN, ANN | {"object": "doc:2"}],
        ),
        (
            "t.csv",
            "Object_ID, object_type,relation,user_id,user_type,\n1, doc,viewer,ann,user,\n",
            [ANN],
        ),
        ("t.csv", f"Remarks,{HEADER.replace('_', ' ').title()}new,{ROW}", [ANN]),
        (
            "t.yaml",
            f"{ITEM}  condition:\n    name: c\n    context:\n",
            [ANN | {"condition": {"name": "c", "context": {}}}],
        ),
        ("t.csv", f"{HEADER},,,,,,,\n{ROW}", [ANN]),
        ("t.csv", f"{HEADER}team,a#member,,viewer,doc,1,,\n", [ANN | {"user": "team:a#member"}]),
        (
            "t.csv",
            f'{HEADER}{ROW[:-2]}c,"{{\n}}"',
            [ANN | {"condition": {"name": "c", "context": {}}}],
        ),
    ],
    ids=range(14),
)
def test_unusual_files(reader, write, name, text, expected):
    assert reader.read("tuples", write(name, text)) == expected


def test_yaml_gives_a_context_the_types_that_fga_does(reader, write):
    values = "[1, -2.5e1, 0x10, 010, 1_000, '1', !!str 2, true, no, ~, 10s, 10.0.0.1, 2030-01-01]"
    text = f"{ITEM}  condition:\n    name: c\n    context:\n      x: {values}\n"
    (found,) = reader.read("tuples", write("t.yaml", text))
    expected = [1, -25, 16, 8, 1000, "1", "2", True, "no", None, "10s", "10.0.0.1", "2030-01-01"]
    assert found["condition"]["context"]["x"] == expected


def test_a_store_file_joins_its_files(reader, write):
    write("data/a.csv", as_csv(TUPLES[:1]))
    write("data/b.json", json.dumps(TUPLES[1:2]))
    last = write("c.yaml", yaml.safe_dump(TUPLES[2:]))
    store = f"tuple_file: ./data/a.csv\ntuple_files: [data/b.json, {last}]\ntuples:\n{ITEM}"
    assert reader.read("tuples", write("s.fga.yaml", store)) == [*TUPLES, ANN]
    write("data/b.json", "[\n  3]")
    assert reader.read("tuples", write("s.fga.yaml", store)).startswith("data/b.json:2:3: ")


DOUBLING = "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(16))
MISTAKES = [
    ("t.json", f"[{LINE},\n ‸{LINE.replace('user:', '')}]", "is not a user"),
    ("t.json", f"[{LINE}\n ‸{LINE}]", '"," or "]"'),
    ("t.json", f"[{LINE}‸", "before the end of the file"),
    ("t.json", f"[{LINE},‸]", "unexpected token"),
    ("t.json", f'{{"tuples": [{LINE}]‸', '"," or "}"'),
    ("t.json", '{"tuples": ‸{}}', "a list of tuples"),
    ("t.json", '{"tuples": [], ‸"deletes": []}', 'expected "tuples"'),
    ("t.json", '{"tuples": [], "continuation_token": ‸"abc"}', "--max-pages 0"),
    ("t.json", f'[‸{LINE[:-1]}, "conditon": {{}}}}]', '"conditon" is not one of'),
    ("t.json", f'[‸{{"key": {LINE}, "condition": {{}}}}]', '"condition" is not one of'),
    ("t.jsonl", f'‸{LINE[:-1]}, "condition": "c"}}', 'needs a "name"'),
    ("t.jsonl", f'‸{LINE[:-1]}, "condition": {{"name": ""}}}}', 'needs a "name"'),
    ("t.jsonl", f'{LINE}\n‸{{"user": "{"x" * 300_000}"}}', "over 256 KB"),
    ("t.yaml", f"{ITEM}- ‸user: user:ann\n  object: doc:1\n", 'the string "relation"'),
    ("t.yaml", f"- ‸{ITEM[2:]}  condition:\n{ITEM}", 'needs a "name"'),
    ("t.csv", f"{HEADER}‸{ROW[:-2]}\x1b[32mc,\n", 'needs a "name"'),
    ("t.yaml", f"{ITEM}  ‸user: user:bob\n", "repeated"),
    ("t.yaml", f"- ‸{ITEM[2:]}  condition:\n  name: c\n", '"name" is not one of'),
    ("t.yaml", f"- ‸{ITEM[2:]}  condition: {{name: c, until: 1}}\n", '"until" is not one of'),
    ("t.yaml", f"- ‸{ITEM[2:]}  condition: {{name: c, context: 1}}\n", "must map names"),
    ("t.yaml", f"{ITEM} ‸object: doc:2\n", "indent with spaces"),
    ("t.yaml", f"{ITEM * 1000}- user: ‸\x1b[0m", "control characters"),
    ("t.yaml", "- user: ‸*ann\n", "no earlier anchor"),
    ("t.yaml", '- user: ‸"a\\0"\n', "NUL"),
    ("t.yaml", f"name: a\n‸tupels:\n{ITEM}", '"tupels" is not one of'),
    ("t.yaml", "tuples: ‸none\n", "a list of tuples"),
    ("t.yaml", "continuationtoken: ‸abc\n", "--max-pages 0"),
    ("t.yaml", "tuple_file: ‸absent.csv\n", "absent.csv: No such file"),
    ("t.yaml", "tuple_file: ‸t.yaml\n", "cannot name more files"),
    ("t.yaml", "tuple_files: ‸a.csv\n", "a list of files"),
    ("t.yaml", f"- {'[' * 65}‸{'[' * 100_000}", "nested too deeply"),
    ("t.yaml", f"tests: {'[' * 66}‸{'[' * 100_000}", "nested too deeply"),
    ("t.yaml", f"tests:\n- &a0 abcd\n{DOUBLING}- &b [‸*a16]\n", "too much text"),
    ("t.csv", f"‸Exported today\n{HEADER}", "the first row must name the columns"),
    ("t.csv", f"‸{HEADER.replace('condition_name', 'condition')}", '"condition" is not one of'),
    ("t.csv", f"‸{HEADER.replace('user_id,', '')}", "user_id is missing"),
    ("t.csv", f"{HEADER}‸{HEADER.replace('object_id', 'id')}", "differ from the first row's"),
    ("t.csv", f"‸user_id,{HEADER}", "user_id is repeated"),
    ("t.csv", f"{HEADER}{ROW}‸user,ann,,viewer,doc,1\n", "6 fields, but the first row has 8"),
    ("t.csv", f"{HEADER}‸{ROW[:-1]},x\n", "9 fields"),
    ("t.csv", f"{HEADER}‸user,,,viewer,doc,1,,\n", "is not a user"),
    ("t.csv", f"{HEADER}‸{ROW[:-1]}{{}}\n", 'needs a "name"'),
    ("t.csv", f"{HEADER}‸{ROW[:-2]}c,{{a}}\n", "condition_context is not JSON"),
    ("t.csv", f'{HEADER}{ROW[:-2]}c,{{‸"a": 1}}\n', "must be in quotes"),
    ("t.csv", f'{HEADER}‸"{ROW}{ROW}', "never closed"),
    ("t.csv", f'{HEADER}‸"{ROW * 12_000}', "over 256 KB"),
]


@pytest.mark.parametrize(("name", "marked", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_located(reader, write, name, marked, cause):
    text, place = find_mark(marked)
    for form in ("clean", "crlf", "bom"):
        error = reader.read("tuples", write(name, SAVED_AS[form](text)))
        assert error.startswith(f"{name}:{place}: ") and cause in error


@pytest.mark.parametrize(
    ("name", "text"), [("t.jsonl", f"{LINE}\n"), ("t.yaml", ITEM), ("t.csv", HEADER + ROW)]
)
def test_a_line_in_another_encoding_is_located(reader, write, name, text):
    lines = (text + text.replace("ann", "zoëlle")).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "ë" in text)
    error = reader.read("tuples", write(name, "\r\n".join(lines).encode("latin-1")))
    assert error.startswith(f"{name}:{line}:") and "save the file as UTF-8" in error
