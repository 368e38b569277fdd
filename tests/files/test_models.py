"""Models in the modelling language, in modules and in store files. ‸ marks an error's place."""

import json
import textwrap

import pytest

from files.reader import SAVED_AS, find_mark
from permission.driver import THIS, but_not, computed, inherited, intersection, model, union

HEADER = "model\n  schema 1.1\ntype user\n"
DOC = HEADER + "type doc\n  relations\n    define owner: [user]\n"
TEXT = """\
# Who may read what.
model
  schema 1.1

type user

type a.b/team # Names may hold dots and slashes.
\trelations
\t\tdefine member: [user, a.b/team#member]

type doc
  relations
    define parent : [doc]
    // This is a comment too.
    define banned: [
      user with within,
      user:*
    ]
    define type: (([user]) and banned)
    define viewer: ([a.b/team#member] or viewer from parent or type) but not banned

condition within(
  limits: map<int>, tag: string
) {
  limits["}"] > 0 && tag != 'a #b//c' # This comment has a } and a ".
}
"""
JSON = model(
    **{"a.b/team": {"member": (THIS, "user a.b/team#member")}},
    doc={
        "parent": (THIS, "doc"),
        "banned": (THIS, "user?within user:*"),
        "type": (intersection(THIS, computed("banned")), "user"),
        "viewer": (
            but_not(union(THIS, inherited("viewer"), computed("type")), computed("banned")),
            "a.b/team#member",
        ),
    },
)
JSON["type_definitions"][0]["metadata"] = None
JSON["conditions"] = {
    "within": {
        "name": "within",
        "expression": """limits["}"] > 0 && tag != 'a #b//c'""",
        "parameters": {
            "limits": {
                "type_name": "TYPE_NAME_MAP",
                "generic_types": [{"type_name": "TYPE_NAME_INT"}],
            },
            "tag": {"type_name": "TYPE_NAME_STRING"},
        },
    }
}
JSON = json.loads(json.dumps(JSON))


def in_store(text: str) -> str:
    return "name: x\ntests: [{tuples: []}]\nmodel: |\n" + textwrap.indent(text, "   ")


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_model_however_it_is_saved(reader, write, form):
    save = SAVED_AS[form]
    assert reader.read("model", write("model.fga", save(TEXT))) == JSON
    assert reader.read("model", write("no-suffix", save(TEXT))) == JSON
    assert reader.read("model", write("a.fga.yaml", save(in_store(TEXT)))) == JSON
    assert reader.read("model", write("a/b.YML", save("model_file: ..\\model.fga\n"))) == JSON
    assert reader.read("model", write("model.yaml", save(json.dumps(JSON, indent=1)))) == JSON


@pytest.mark.parametrize(
    "expression",
    [
        '{"a": {"b": 1}}.a.b == x',
        r'x == "\"}" || x == r"\" || x == "}"',
        "x == '''it's\n } # here'''",
        "x > 1 &&\n    x < 3",
    ],
)
def test_an_expression_ends_at_its_own_brace(reader, write, expression):
    text = f"{HEADER}condition c(x: int) {{ // why\n  {expression}\n}}\ntype doc"
    assert (
        reader.read("syntax", write("m.fga", text))["conditions"]["c"]["expression"] == expression
    )


MISTAKES = [
    ("‸type user\n", 'expected "model", not "type"'),
    ("‸module core\n", "name the fga.mod"),
    ("model\n  schema ‸one\n", "a version such as 1.1"),
    ("model\n  schema ‸1.0\ntype user\n", '"1.1" or "1.2"'),
    ("‸model\n  schema 1.1\n", "has no types"),
    (HEADER + "type ‸user\n", "defined twice"),
    (HEADER + "type ‸self\n", "reserves"),
    (HEADER + "type ‸9lives\n", "the name of a type"),
    (HEADER + "type caf‸é\n", 'not "é"'),
    (HEADER + "type‸\u00a0doc\n", "invisible character U+00A0"),
    (HEADER + "‸extend type user\n", "only a module"),
    (HEADER + "  ‸define a: [user]\n", '"relations" on a line of its own'),
    (HEADER + "  relations\n‸type doc\n", 'expected "define"'),
    (DOC + "    define ‸owner: [user]\n", "already has"),
    (DOC + "    define ‸or: [user]\n", "the name of a relation"),
    (DOC + f"    define ‸{'a' * 51}: [user]\n", "at most 50"),
    (DOC + "    define a ‸as self\n", 'expected ":"'),
    (DOC + "    define a: [‸]\n", "the name of a type"),
    (DOC + "    define a: [user:‸ann]\n", 'expected "*"'),
    (DOC + "    define a: [user ‸doc]\n", '"," or "]"'),
    (DOC + "    define a: owner or ‸[user]\n", "must come first"),
    (DOC + "    define a: owner or‸\n      owner\n", "before the end of the line"),
    (DOC + "    define a: (owner‸\n", 'expected ")"'),
    (DOC + "    define a: owner or owner ‸and owner\n", "add parentheses"),
    (DOC + "    define a: owner but not owner ‸but not owner\n", "add parentheses"),
    (DOC + f"    define a: {'(' * 25}‸{'(' * 100_000}\n", "more than 25 deep"),
    (DOC + "    define a: owner or ‸ownr\n", 'no relation "ownr"'),
    (DOC + "    define a: [user, ‸team]\n", 'no type "team"'),
    (DOC + "    define a: [‸doc#b]\n", 'no relation "b"'),
    (DOC + "    define a: [user with ‸c]\n", 'no condition "c"'),
    (DOC + "    define a: owner from ‸parent\n", 'no relation "parent"'),
    (DOC + "    define a: ‸b from owner\n", 'no type has the relation "b"'),
    (DOC + "    define a: ‸owner from owner\n", 'none of the types of "owner"'),
    (DOC + "    define p: [doc, doc:*]\n    define a: owner from ‸p\n", "only a list of types"),
    (DOC + "    define p: [doc] or owner\n    define a: owner from ‸p\n", "only a list of types"),
    (DOC + "    define ‸a: owner and b\n    define b: [doc#a]\n", 'no tuple can grant "a"'),
    (DOC + "condition c(x: ‸float) { x }\n", "bool, string"),
    (DOC + "condition c(x: list<‸list>) { x }\n", "bool, string"),
    (DOC + "condition c(x: int, ‸x: int) { x }\n", "already a parameter"),
    (DOC + "condition c(x: bool) { x }\ncondition ‸c(x: bool) { x }\n", "already a condition"),
    (DOC + "condition c(x: bool) ‸{ x == '}'\n", "never closed"),
    (DOC + "condition c(x: bool) ‸{ }\n", "needs an expression"),
    (DOC + "condition c(x: int) { ‸y > 1 }\n", "y, which is not a parameter"),
    (DOC + "condition c(x: int) { # é\n\n  x > 1 && # Why.\n  x ‸= 2\n}\n", "unexpected ="),
    (DOC + "condition c(x: int) {\n  x >‸\n}\n", "ends too early"),
    (DOC + "condition c(x: int) {\n  x > 1 || x ‸< 'é'\n}\n", "int and string"),
    (DOC + "condition c(x: int) {\n  ‸x + 1\n}\n", "where a bool is needed"),
]


@pytest.mark.parametrize(("marked", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_located(reader, write, marked, cause):
    for name, content in [("m.fga", marked), ("s.fga.yaml", in_store(marked))]:
        text, place = find_mark(content)
        for form in ("clean", "crlf", "bom"):
            error = reader.read("model", write(name, SAVED_AS[form](text)))
            assert error.startswith(f"{name}:{place}: ") and cause in error


@pytest.mark.parametrize(
    ("name", "marked", "cause"),
    [
        ("m.json", '{"schema_version": "1.1",\n "é" ‸1}', "':' expected"),
        ("m.json", json.dumps(JSON, indent="\t").replace('"1.1"', '‸"1.0"'), "schema_version"),
        ("m.json", json.dumps(JSON).replace('{"relation": "type"}', '‸{"relation": "x"}'), '"x"'),
        ("s.yaml", "‸tuples: []\n", 'needs "model" or "model_file"'),
        ("s.yaml", "model_file: ‸absent.fga\n", "absent.fga: No such file"),
        ("s.yaml", "model_file: ‸[a]\n", "the name of a file"),
        ("s.yaml", "model: ‸{a: b}\n", "model: |"),
        ("s.yaml", 'model: ‸"model\\n schema x"\n', "model:2:9: expected a version"),
        ("s.yaml", "name: a\n‸\tmodel: b\n", "indent with spaces"),
        ("fga.mod", "schema: ‸'1.1'\ncontents: [a.fga]\n", "schema: '1.2'"),
        ("fga.mod", "‸schema: '1.2'\n", '"contents"'),
        ("fga.mod", "schema: 1.2\ncontents:\n  - ‸a.fga\n", "a.fga: No such file"),
    ],
    ids=range(12),
)
def test_a_mistake_around_the_model_is_located(reader, write, name, marked, cause):
    text, place = find_mark(marked)
    error = reader.read("model", write(name, text))
    assert error.startswith(f"{name}:{place}: ") and cause in error


def test_another_encoding_is_named(reader, write):
    latin = write("m.fga", (HEADER + "# café\n").encode("latin-1"))
    assert (
        reader.read("model", latin)
        == "m.fga:4:6: this is a NUL or is not UTF-8; save the file as UTF-8"
    )
    for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
        assert "is UTF-16" in reader.read("model", write("m.fga", HEADER.encode(encoding)))


def test_a_huge_model_is_refused(reader, write):
    assert "under 16 MB" in reader.read("model", write("m.fga", HEADER + "#" * (16 << 20)))


MANIFEST = "schema: '1.2'\ncontents:\n  - wiki/pages.fga\n  - core.fga\n"
CORE = "module core\ntype user\ntype org\n  relations\n    define admin: [user]\n"


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_module_extends_a_type_of_a_later_module(reader, write, form):
    save = SAVED_AS[form]
    write("core.fga", save(CORE))
    write("wiki/pages.fga", save("module wiki\nextend type org\n relations\n  define a: admin\n"))
    joined = reader.read("model", write("fga.mod", save(MANIFEST)))
    assert joined["schema_version"] == "1.2"
    assert joined["type_definitions"][1] == {
        "type": "org",
        "relations": {"admin": THIS, "a": computed("admin")},
        "metadata": {
            "module": "core",
            "source_info": {"file": "core.fga"},
            "relations": {
                "admin": {"directly_related_user_types": [{"type": "user"}]},
                "a": {
                    "directly_related_user_types": [],
                    "module": "wiki",
                    "source_info": {"file": "wiki/pages.fga"},
                },
            },
        },
    }


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("‸model\n  schema 1.2\n", 'expected "module"'),
        ("module wiki\nextend type ‸team\n", 'no type "team" to extend'),
        ("module wiki\nextend type org\nextend type ‸org\n", "already extends"),
        ("module wiki\ntype a\ntype ‸a\n", "already defined at wiki/pages.fga:2"),
        ("module wiki\nextend type org\n relations\n  define ‸admin: [user]\n", "at core.fga:5"),
        ("module wiki\nextend type org\n relations\n  define a: ‸b\n", 'no relation "b"'),
    ],
    ids=range(6),
)
def test_a_mistake_in_a_module_is_located(reader, write, marked, cause):
    text, place = find_mark(marked)
    write("core.fga", CORE)
    write("wiki/pages.fga", text)
    error = reader.read("model", write("fga.mod", MANIFEST))
    assert error.startswith(f"wiki/pages.fga:{place}: ") and cause in error
