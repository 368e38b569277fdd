"""Random expressions against the real server. KEYSETD_TEST_EXPRESSIONS sets their number."""

import os
import random
from collections import Counter

from conditions.cel import ask_server, evaluate
from conditions.random_expressions import random_case
from permission.driver import DOCUMENTS

COUNT = int(os.environ.get("KEYSETD_TEST_EXPRESSIONS", "300"))


def test_agrees_with_the_server(openfga):
    rng = random.Random(os.environ.get("KEYSETD_TEST_SEED", "1"))
    cases = [random_case(rng) for _ in range(COUNT)]
    wrong, outcomes = [], Counter()
    store = openfga.store(DOCUMENTS)
    for case, (ours, reason) in zip(cases, evaluate(cases), strict=True):
        theirs = "unknown" if ours == "unknown" else ask_server(store, case)
        outcomes[theirs] += 1
        if theirs not in (ours, "refused"):
            wrong.append(f"{case}: {theirs} on the server, but {ours} ({reason})")
    print(dict(outcomes))
    assert not wrong, "\n".join(wrong)
    assert min(outcomes["true"], outcomes["false"], outcomes["error"]) > COUNT / 10
