"""Compares every route of a list with the rows that it should give."""

from declared.setting import ids
from routes.calls import json_lines, ok, post


def walk_both_ways(server, path: str, caller: dict, size: int, **query) -> list[dict]:
    """Returns the rows of full pages, having checked that the way back gives the same ones."""
    rows, pages = [], []
    body = query | {"page_size": size}
    while not pages or pages[-1]["has_more"]:
        assert len(rows) == size * len(pages)
        cursor = pages[-1]["next_cursor"] if pages else None
        pages.append(post(server, path, body | {"cursor": cursor}, caller).page)
        rows += pages[-1]["data"]
    page = pages.pop()
    while page["prev_cursor"]:
        page = post(server, path, body | {"cursor": page["prev_cursor"]}, caller).page
        assert page["data"] == pages.pop()["data"]
    assert not pages
    return rows


def assert_routes_agree(server, path: str, caller: dict, expected: list[int], **query) -> None:
    rows = walk_both_ways(server, path, caller, len(expected) // 4 + 1, **query)
    assert ids(rows) == expected, (path, query)
    assert json_lines(post(server, f"{path}:export", query, caller)) == rows
    count = ok(post(server, f"{path}:count", query, caller)).json
    assert count == {"count": len(expected), "exact": True}
    if rows:
        assert server.get(f"{path}/{expected[-1]}", caller, **query).json == rows[-1]
