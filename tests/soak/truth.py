"""Compares one answer with everything that was true while its request ran.

A row that no write overlapped is either required or forbidden. Only a row whose own facts were
being written may be present or absent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from soak.history import History
from soak.world import IDS, ORDERS, STATUSES, Caller, Row


@dataclass
class Question:
    list: str
    user: str
    sort: str = "id"
    statuses: Sequence[str] = STATUSES


class Truth:
    def __init__(self, history: History, question: Question, began: float, ended: float):
        def values(fact) -> list:
            return history.values(fact, began, ended)

        def ever(fact) -> bool:
            return any(values(fact))

        def always(fact) -> bool:
            return all(values(fact))

        self.question = question
        self._versions = lambda id: values((question.list, id))
        self._may_see = getattr(Caller(question.user, ever, always), question.list)
        self._must_see = getattr(Caller(question.user, always, ever), question.list)

    def allowed(self, id: int) -> list[Row]:
        """The versions of a row that the answer may show."""
        return [row for row in self._versions(id) if self._matches(row) and self._may_see(row)]

    def is_required(self, id: int) -> bool:
        return all(self._matches(row) and self._must_see(row) for row in self._versions(id))

    def check_row(self, shown: dict) -> None:
        allowed = self.allowed(shown["id"])
        assert allowed, f"row {shown['id']} is shown, though it is hidden"
        is_current = any(row.shown() == shown for row in allowed)
        assert is_current, f"row {shown['id']} is shown as {str(shown)[:80]}, but it is {allowed}"

    def check_absent(self, ids: Sequence[int]) -> None:
        missing = [id for id in ids if self.is_required(id)]
        assert not missing, f"{len(missing)} rows are missing, from row {missing[0]} on"

    def check_rows(self, rows: list[dict], is_end: bool, after=None, since=None) -> None:
        """They follow the row whose id is `after`.

        A cursor may already have passed hidden rows. So a row before the first of these is required
        only if it has been visible for the longer period of the Truth `since`.
        """
        order = ORDERS[self.question.sort]
        place, truth = order.index(after) + 1 if after else 0, since or self
        for row in rows:
            self.check_row(row)
            try:
                found = order.index(row["id"], place)
            except ValueError:
                raise AssertionError(f"row {row['id']} is repeated or out of order") from None
            truth.check_absent(order[place:found])
            place, truth = found + 1, self
        if is_end:
            truth.check_absent(order[place:])

    def check_more_follow(self, last: int) -> None:
        order = ORDERS[self.question.sort]
        rest = order[order.index(last) + 1 :]
        assert any(map(self.allowed, rest)), f"has_more is true, but no row follows row {last}"

    def check_count(self, answer: dict) -> None:
        least, most = Counter(), Counter()
        for id in IDS:
            if statuses := {row.status for row in self.allowed(id)}:
                most.update(["all", *statuses])
                if self.is_required(id) and answer["exact"]:
                    least.update(["all", *statuses] if len(statuses) == 1 else ["all"])
        counts = {"all": answer["count"]}
        if "by" in answer:
            facet = {each["value"]: each["count"] for each in answer["by"]["status"]}
            assert sum(facet.values()) == answer["count"], f"the facet does not add up: {answer}"
            counts |= dict.fromkeys(STATUSES, 0) | facet
        for name, count in counts.items():
            is_right = least[name] <= count <= most[name]
            assert is_right, f"the count of {name} is {count}, not {least[name]} to {most[name]}"

    def _matches(self, row: Row | None) -> bool:
        return row is not None and row.status in self.question.statuses
