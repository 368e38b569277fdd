"""OpenFGA's own tests of conditions, where they lie beside the checkout. No server runs."""

import re

import yaml

from permission.driver import Failure
from support.programs import shared


def allowed_objects(driver, assertion: dict, question: dict, type: str, ids: list[str]):
    """Returns those of the objects that are allowed, or "error"."""
    asked = {
        "user": question["user"],
        "relation": question["relation"],
        "type": type,
        "context": assertion.get("context"),
        "contextual_tuples": assertion.get("contextualTuples", []),
    }
    try:
        allowed = driver.visible(ids=ids, **asked)
    except Failure as failure:
        assert re.search(r"the condition \w+ failed", str(failure))
        return "error"
    assert set(allowed) <= set(driver.do("candidates", **asked))
    return sorted(f"{type}:{id}" for id in allowed)


def outcomes(driver, stage: dict, tuples: list[dict]):
    """Yields each assertion with what was found and what it expects."""
    for check in stage.get("checkAssertions", []):
        type, id = check["tuple"]["object"].split(":")
        expected = [f"{type}:{id}"] if check.get("expectation") else []
        yield check, allowed_objects(driver, check, check["tuple"], type, [id]), expected
    for listing in stage.get("listObjectsAssertions", []):
        type = listing["request"]["type"]
        objects = {
            key["object"].split(":")[1] for key in tuples if key["object"].startswith(f"{type}:")
        }
        found = allowed_objects(driver, listing, listing["request"], type, sorted(objects))
        yield listing, found, sorted(listing.get("expectation") or [])


def test_each_check_and_listing(driver, tmp_path):
    wrong, count = [], 0
    text = shared("openfga/abac_tests.yaml").read_text()
    # Go reads a number that is too large for a double as a string, and Python as infinity.
    tests = yaml.safe_load(re.sub(r": (-?[0-9.]+e\+309)", r': "\1"', text))["tests"]
    for test in tests:
        tuples = []
        for stage in test["stages"]:
            tuples += stage.get("tuples") or []
            (tmp_path / "model.fga").write_text(stage["model"])
            driver.do(
                "open", **driver.files({}, tuples) | {"model_file": str(tmp_path / "model.fga")}
            )
            for assertion, found, expected in outcomes(driver, stage, tuples):
                count += 1
                if found != ("error" if assertion.get("errorCode") else expected):
                    wrong.append(f"{test['name']}: {assertion} gives {found}")
    print(count, "assertions")
    assert not wrong, "\n".join(wrong)
    assert count > 150
