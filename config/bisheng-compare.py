"""Walks the lists on BiSheng and on keysetd as one user, and reports differences and timings.

It only sends GET requests. COOKIE holds the value of that user's access_token_cookie.
The exit status is 0 if the servers agree, 1 if they differ and 2 if one could not be read.
"""

import argparse
import http.client
import json
import os
import statistics
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

Row = dict[str, Any]

LISTS = (
    "/knowledge?type=0&permission_id=view_kb",
    "/knowledge?type=0&permission_id=use_kb",
    "/knowledge?type=1&permission_id=view_kb",
    "/workflow/list?permission_id=use_app",
    "/workflow/list?managed=true",
    "/assistant?permission_id=use_app",
)
SPACES = "/knowledge?type=3&permission_id=view_kb"
SPACES_WALKED = 3
IDS_SHOWN = 5
TIMEOUT_SECONDS = 300


class Unreadable(Exception):
    """A server gave neither a page nor one of BiSheng's own refusals."""


@dataclass
class Walk:
    rows: list[Row] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    refusal: int | None = None
    is_cut: bool = False  # at the limit on pages

    def timing(self) -> str:
        median, slowest = statistics.median(self.seconds), max(self.seconds)
        return (
            f"{len(self.rows)}{'+' if self.is_cut else ''} rows, {len(self.seconds)} pages, "
            f"median {median * 1000:.1f} ms, slowest {slowest * 1000:.1f} ms"
        )


@dataclass
class Server:
    url: str
    cookie: str = field(repr=False)
    page_size: int
    max_pages: int

    def get(self, target: str) -> Row:
        """Redirects are not followed, so the cookie goes nowhere else."""
        url = urlsplit(self.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Cookie": f"access_token_cookie={self.cookie}"}
        with closing(kind(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("GET", f"{url.path.rstrip('/')}/api/v1{target}", headers=headers)
            response = connection.getresponse()
            if response.status != 200:
                hint = ": the cookie was not accepted" if response.status == 401 else ""
                raise Unreadable(f"{self.url} answered HTTP {response.status}{hint}")
            return json.load(response)

    def walk(self, target: str) -> Walk:
        walk, cursor = Walk(), ""
        first = f"{target}{'&' if '?' in target else '?'}page_size={self.page_size}"
        for _ in range(self.max_pages):
            began = time.perf_counter()
            try:
                body = self.get(f"{first}&cursor={cursor}" if cursor else first)
                walk.seconds.append(time.perf_counter() - began)
                if body["status_code"] != 200:
                    walk.refusal = body["status_code"]
                    return walk
                walk.rows += map(comparable, body["data"]["data"])
                cursor = body["data"]["next_cursor"]
            except (OSError, http.client.HTTPException) as error:
                raise Unreadable(f"{self.url} cannot be reached: {error}") from error
            except (ValueError, LookupError, TypeError) as error:
                raise Unreadable(f"{self.url} sent something other than a page") from error
            if not cursor:
                return walk
        walk.is_cut = True
        return walk


def comparable(row: Row) -> Row:
    """Without what is free to differ: the signatures of links, and the order of tags."""
    for name in ("logo", "thumbnails"):
        if row.get(name):
            row[name] = row[name].partition("?")[0]
    if row.get("tags"):
        row["tags"].sort(key=lambda tag: tag["id"])
    return row


def lacking(walk: Walk, other: Walk) -> list[Any]:
    """The ids in `walk` alone, less those that may lie beyond where `other` was cut."""
    known = {row["id"] for row in other.rows}
    rows = walk.rows
    shared = [number for number, row in enumerate(rows) if row["id"] in known]
    if other.is_cut and shared:
        edge = other.rows[-1]["update_time"]
        rows = [row for row in rows[: shared[-1]] if row["update_time"] != edge]
    return [row["id"] for row in rows if row["id"] not in known]


def repeated(walk: Walk) -> list[Any]:
    return [key for key, count in Counter(row["id"] for row in walk.rows).items() if count > 1]


def differences(bisheng: Walk, keysetd: Walk) -> list[str]:
    if bisheng.refusal != keysetd.refusal:
        return [f"BiSheng's code is {bisheng.refusal or 200}, keysetd's {keysetd.refusal or 200}"]
    found = {
        "only on BiSheng": lacking(bisheng, keysetd),
        "only on keysetd": lacking(keysetd, bisheng),
        "repeated by BiSheng": repeated(bisheng),
        "repeated by keysetd": repeated(keysetd),
    }
    old, new = ({row["id"]: row for row in walk.rows} for walk in (bisheng, keysetd))
    old_order, new_order = [key for key in old if key in new], [key for key in new if key in old]
    # BiSheng leaves rows with the same time in any order.
    found["out of order"] = [
        a
        for a, b in zip(old_order, new_order, strict=True)
        if old[a]["update_time"] != old[b]["update_time"]
    ]
    for key in old_order:
        for name in sorted(old[key].keys() | new[key].keys()):
            # As text, because in Python True equals 1.
            texts = {
                name in r and json.dumps(r[name], sort_keys=True) for r in (old[key], new[key])
            }
            if len(texts) > 1:
                found.setdefault(f"field {name} differs", []).append(key)
    return [
        f"{what} ({len(ids)}): {' '.join(map(str, ids[:IDS_SHOWN]))}"
        for what, ids in found.items()
        if ids
    ]


def compare(bisheng: Server, keysetd: Server, target: str) -> bool:
    old, new = bisheng.walk(target), keysetd.walk(target)
    found = differences(old, new)
    refusal = f" (both refuse with {old.refusal})" if old.refusal and not found else ""
    print(f"{'DIFFERS' if found else 'same'}  {target}{refusal}")
    for line in (f"BiSheng: {old.timing()}", f"keysetd: {new.timing()}", *found):
        print(f"    {line}", flush=True)
    return not found


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bisheng-compare.py", description=__doc__)
    parser.add_argument("bisheng", help="such as http://localhost:7860")
    parser.add_argument("keysetd", help="such as http://keysetd:8080")
    parser.add_argument("lists", nargs="*", help="paths under /api/v1, in place of the usual ones")
    parser.add_argument("--page-size", type=positive, default=20, help="default: 20")
    parser.add_argument("--max-pages", type=positive, default=50, help="of one list; default: 50")
    args = parser.parse_args()
    cookie = os.environ.get("COOKIE", "").strip()
    if not cookie:
        parser.error("set COOKIE to the value of your access_token_cookie")
    for url in (args.bisheng, args.keysetd):
        if urlsplit(url).scheme not in ("http", "https"):
            parser.error(f"{url} must start with http:// or https://")

    bisheng, keysetd = (
        Server(url, cookie, args.page_size, args.max_pages) for url in (args.bisheng, args.keysetd)
    )
    try:
        targets = args.lists
        if not targets:
            spaces = keysetd.walk(SPACES).rows[:SPACES_WALKED]
            targets = [*LISTS, SPACES, *(f"/knowledge/space/{s['id']}/children" for s in spaces)]
        agreed = sum(compare(bisheng, keysetd, target) for target in targets)
    except Unreadable as error:
        print(error, file=sys.stderr)
        return 2
    print(f"{agreed} of {len(targets)} lists agree")
    return 0 if agreed == len(targets) else 1


if __name__ == "__main__":
    sys.exit(main())
