"""The soak test's judge refuses wrong answers, and is lenient only during a write."""

import time

import pytest

from soak.history import History
from soak.truth import Question, Truth
from soak.world import Row

ROWS = [Row(id, id, None, "open", 0) for id in (1, 2, 3, 4)]
ONE, TWO, THREE, HIDDEN = (row.shown() for row in ROWS)
QUESTION = Question("messages", "ann")


@pytest.fixture
def history() -> History:
    rows = {("messages", row.id): row for row in ROWS}
    return History(rows | {("ann", folder): folder < 4 for folder in (1, 2, 3, 4)})


def now(history: History) -> Truth:
    return Truth(history, QUESTION, time.monotonic(), time.monotonic())


@pytest.mark.parametrize(
    "rows, mistake",
    [
        ([ONE, THREE], "missing"),
        ([ONE, TWO], "missing"),
        ([ONE, TWO, TWO, THREE], "repeated"),
        ([ONE, TWO, THREE, HIDDEN], "hidden"),
        ([ONE, TWO | {"version": 1}, THREE], "shown as"),
    ],
)
def test_wrong_rows(history, rows, mistake):
    with pytest.raises(AssertionError, match=mistake):
        now(history).check_rows(rows, is_end=True)


def test_a_revocation_is_open_only_for_requests_that_overlap_it(history):
    def counts(truth: Truth) -> list[int]:
        def is_accepted(count: int) -> bool:
            try:
                truth.check_count({"count": count, "exact": True})
            except AssertionError:
                return False
            return True

        return list(filter(is_accepted, range(5)))

    before = now(history)
    with history.writing(("ann", 2), False):
        during = now(history)
    assert [counts(truth) for truth in (before, during, now(history))] == [[3], [2, 3], [2]]
    with pytest.raises(AssertionError, match="hidden"):
        now(history).check_rows([ONE, TWO, THREE], is_end=True)
