"""Walks of random lists over random schemas give the database's own rows.

KEYSETD_TEST_SEED draws other schemas, and KEYSETD_TEST_WALKS is the number of walks on each kind
of database. KEYSETD_TEST_SCHEMA repeats only the schema with that number.
"""

import itertools
import os

from differential.trial import Results, Trial
from support.databases import only_on

SEED = int(os.environ.get("KEYSETD_TEST_SEED", 1))
WALKS = int(os.environ.get("KEYSETD_TEST_WALKS", 400))
ONLY_SCHEMA = os.environ.get("KEYSETD_TEST_SCHEMA")

LISTS_PER_SCHEMA = 16
# Planning a list costs as much as many walks, so only a short run keeps to a few for each.
REQUESTS_PER_LIST = 40 if WALKS >= 10_000 else 12
MOST_REFUSED = 0.2


@only_on("sqlite", "postgres", "mariadb", "mysql")
def test_each_walk_gives_the_databases_own_rows(databases, kind, tmp_path):
    results = Results()
    counts = results.counts
    for number in [ONLY_SCHEMA] if ONLY_SCHEMA else itertools.count(1):
        name = f"{SEED} {kind} {number}"
        with databases.fresh(kind) as database:
            try:
                Trial(database, name, tmp_path, results).run(LISTS_PER_SCHEMA, REQUESTS_PER_LIST)
            except Exception as error:
                raise AssertionError(f"seed, kind and schema: {name}") from error
        print(f"{name}: {counts['walks']} walks so far", flush=True)
        # The second test ends a run in which hardly any list works.
        if counts["walks"] >= WALKS or counts["lists"] >= WALKS:
            break

    print(f"\n{kind}, seed {SEED}: {len(results.faults)} faults")
    for title, counter in ("", counts), ("DDL: ", results.changes), ("refused: ", results.refusals):
        for name, count in counter.most_common():
            print(f"{count:8} {title}{name}")
    assert not results.faults, results.faults[0]
    assert results.refusals.total() <= MOST_REFUSED * counts["lists"]
    assert ONLY_SCHEMA or counts["walks"] >= WALKS
    assert counts["walks that find rows"] > counts["walks"] / 2
