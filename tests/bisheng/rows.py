"""Comparing rows strictly: in Python alone, True would equal 1."""

import json
from operator import itemgetter


def canonical(row: dict) -> dict[str, str]:
    """Each field as JSON text. Tags come in no promised order."""
    if "tags" in row:
        row = row | {"tags": sorted(row["tags"], key=itemgetter("id"))}
    return {name: json.dumps(v, sort_keys=True, ensure_ascii=False) for name, v in row.items()}


def assert_same_rows(got: list[dict], want: list[dict], context: object) -> None:
    assert [row["id"] for row in got] == [row["id"] for row in want], context
    for got_row, want_row in zip(got, want, strict=True):
        assert canonical(got_row) == canonical(want_row), context


def sorts_by_name(query: dict) -> bool:
    """Whether the order depends on a collation."""
    return query.get("sort_by") == "name" or query.get("order_field") == "file_name"
