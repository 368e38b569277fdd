"""OpenFGA's own models, syntax errors and sample stores, where they lie beside the checkout."""

import json
import shutil

import yaml

from support.programs import shared


def test_each_model_parses_to_its_json(reader):
    paths = sorted(shared("openfga/language/transformer").glob("*/authorization-model.fga"))
    assert paths
    for path in paths:
        assert reader.read("syntax", path) == json.loads(path.with_suffix(".json").read_text()), (
            path
        )


def test_each_syntax_error_is_refused_on_its_line(reader, write):
    cases = yaml.safe_load(shared("openfga/language/dsl-syntax-validation-cases.yaml").read_text())
    assert cases
    for case in cases:
        command = "module-syntax" if case["dsl"].startswith("module") else "syntax"
        result = reader.read(command, write("m.fga", case["dsl"]))
        errors = case.get("expected_errors")
        assert isinstance(result, str) == bool(errors), (case["name"], result)
        if errors and "line" in errors[0]:
            assert result.startswith(f"m.fga:{errors[0]['line']['start'] + 1}:"), case["name"]


def test_modules_join_to_their_json_or_are_refused(reader, write, tmp_path):
    folders = sorted(shared("openfga/language/transformer-module").glob("*/module"))
    assert folders
    for folder in folders:
        shutil.copytree(folder, tmp_path / folder.parent.name, copy_function=shutil.copyfile)
        (tmp_path / folder.parent.name).chmod(0o700)
        manifest = {"schema": "1.2", "contents": sorted(path.name for path in folder.iterdir())}
        result = reader.read("model", write(f"{folder.parent.name}/fga.mod", yaml.dump(manifest)))
        if (expected := folder.parent / "authorization-model.json").exists():
            assert result == json.loads(expected.read_text())
            continue
        errors = json.loads((folder.parent / "expected_errors.json").read_text())
        assert result.startswith(tuple(f"{e['file']}:{e['line']['start'] + 1}:" for e in errors))


def settings_for(path, store: dict, test: dict, write) -> dict:
    """A test's own tuples go into a second store file, together with the store's."""
    if not test.get("tuples"):
        return {"model_file": str(path)}
    more = {"tuples": store.get("tuples", []) + test["tuples"]}
    more |= {"tuple_file": str(path.parent / store["tuple_file"])} if "tuple_file" in store else {}
    return {"model_file": str(path), "tuples_file": str(write("more.yaml", yaml.safe_dump(more)))}


def assert_test_passes(driver, test: dict, objects: set[str]):
    for check in test.get("check", []):
        type, id = check["object"].split(":")
        for relation, allowed in check["assertions"].items():
            found = driver.visible(
                check["user"], [id], relation, type, context=check.get("context")
            )
            assert bool(found) == allowed, (check, relation)
    for listing in test.get("list_objects", []):
        type = listing["type"]
        ids = [name.split(":")[1] for name in objects if name.startswith(f"{type}:")]
        for relation, expected in listing["assertions"].items():
            question = {"relation": relation, "type": type, "context": listing.get("context")}
            found = driver.visible(listing["user"], ids, **question)
            assert {f"{type}:{id}" for id in found} == set(expected or []), (listing, relation)
            candidates = driver.do("candidates", user=listing["user"], **question)
            assert candidates is None or set(candidates) >= set(found), (listing, relation)


def test_each_sample_store_passes_its_own_tests(driver, reader, write):
    paths = sorted(shared("openfga/sample-stores").glob("*/*.fga.yaml"))
    assert paths
    for path in paths:
        store = yaml.safe_load(path.read_text())
        for test in store["tests"]:
            settings = settings_for(path, store, test, write)
            driver.do("open", **settings)
            tuples = reader.read("tuples", path) + test.get("tuples", [])
            assert_test_passes(driver, test, {key["object"] for key in tuples})
