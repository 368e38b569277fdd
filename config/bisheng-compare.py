"""Walks the lists on BiSheng and on keysetd as one user, and reports differences and timings.

It only sends GET requests. COOKIE holds the value of that user's access_token_cookie.
The exit status is 0 if the servers agree, and 1 if they differ. It is 2 if a server could not be
read, or if the time ran out before some list's first page. Progress goes to standard error.
"""

import argparse
import http.client
import itertools
import json
import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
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
# The list above has only the spaces that the user created. BiSheng alone serves these two.
SHARED_SPACES = ("/knowledge/space/joined", "/knowledge/space/department")
SPACES_WALKED = 3
SUBFOLDERS_WALKED = 2  # in each space
SPACE_IDS_TRIED = 1000
IDS_SHOWN = 5
PROGRESS_SECONDS = 5


class Unreadable(Exception):
    """A server gave neither a page nor one of BiSheng's own refusals."""


class OutOfTime(Exception):
    """A server did not answer by the deadline."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@dataclass
class Walk:
    rows: list[Row] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    refusal: int | None = None
    is_cut: bool = False  # It stopped at the limit on pages or on time.

    def timing(self) -> str:
        median, slowest = statistics.median(self.seconds), max(self.seconds)
        return (
            f"{len(self.rows)}{'+' if self.is_cut else ''} rows, {len(self.seconds)} pages, "
            f"median {median * 1000:.1f} ms, slowest {slowest * 1000:.1f} ms"
        )


@dataclass
class Server:
    name: str
    url: str
    cookie: str = field(repr=False)
    page_size: int
    max_pages: int

    def get(self, target: str, deadline: float) -> Any:
        """Redirects are not followed, so the cookie goes nowhere else."""
        url = urlsplit(self.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Cookie": f"access_token_cookie={self.cookie}"}
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            raise OutOfTime
        try:
            with closing(kind(url.netloc, timeout=seconds)) as connection:
                connection.request("GET", f"{url.path.rstrip('/')}/api/v1{target}", headers=headers)
                response = connection.getresponse()
                if response.status != 200:
                    hint = ": the cookie was not accepted" if response.status == 401 else ""
                    raise Unreadable(f"{self.url} answered HTTP {response.status}{hint}")
                return json.load(response)
        except TimeoutError as error:
            raise OutOfTime from error
        except (OSError, http.client.HTTPException) as error:
            raise Unreadable(f"{self.url} cannot be reached: {error}") from error
        except ValueError as error:
            raise Unreadable(f"{self.url} sent something other than a page") from error

    def add_page(self, walk: Walk, target: str, cursor: str, deadline: float) -> str:
        """Returns the next cursor, which is empty after the last page."""
        query = f"page_size={self.page_size}" + (f"&cursor={cursor}" if cursor else "")
        began = time.monotonic()
        body = self.get(f"{target}{'&' if '?' in target else '?'}{query}", deadline)
        walk.seconds.append(time.monotonic() - began)
        try:
            if body["status_code"] != 200:
                walk.refusal = body["status_code"]
                return ""
            walk.rows += map(comparable, body["data"]["data"])
            return body["data"]["next_cursor"] or ""
        except (LookupError, TypeError) as error:
            raise Unreadable(f"{self.url} sent something other than a page") from error

    def first_page(self, target: str, deadline: float) -> Walk:
        walk = Walk()
        self.add_page(walk, target, "", deadline)
        return walk

    def walk(self, target: str, first_deadline: float, deadline: float) -> Walk:
        """Raises OutOfTime only if there is not even a first page to compare."""
        walk, reported = Walk(), time.monotonic()
        cursor = self.add_page(walk, target, "", first_deadline)
        with suppress(OutOfTime):
            while cursor and len(walk.seconds) < self.max_pages:
                if time.monotonic() - reported >= PROGRESS_SECONDS:
                    progress(f"    {self.name} is at page {len(walk.seconds) + 1}")
                    reported = time.monotonic()
                cursor = self.add_page(walk, target, cursor, deadline)
        walk.is_cut = bool(cursor)
        return walk


def children(space: int) -> str:
    return f"/knowledge/space/{space}/children"


def shared_spaces(bisheng: Server, deadline: float) -> Iterator[int]:
    for target in SHARED_SPACES:
        try:
            yield from [int(space["id"]) for space in bisheng.get(target, deadline)["data"]]
        except (Unreadable, OutOfTime, LookupError, TypeError, ValueError):
            progress(f"BiSheng did not list {target}")


def spaces(bisheng: Server, keysetd: Server, deadline: float) -> Iterator[int]:
    """Spaces that the user may enter, with repeats. Shared ones test the most, so they lead."""
    own = [row["id"] for row in keysetd.first_page(SPACES, deadline).rows]
    halfway = (time.monotonic() + deadline) / 2
    yield from itertools.islice(shared_spaces(bisheng, halfway), SPACES_WALKED - bool(own))
    yield from own
    # No list has a public space, or one that keysetd opens by mistake.
    for space in range(1, SPACE_IDS_TRIED + 1):
        if not keysetd.first_page(children(space), deadline).refusal:
            yield space


def find_folders(bisheng: Server, keysetd: Server, deadline: float) -> list[str]:
    """The roots of a few spaces, and a few folders in each."""
    progress("Looking for the user's spaces")
    by_space: dict[int, list[str]] = {}
    with suppress(OutOfTime):
        for space in spaces(bisheng, keysetd, deadline):
            root = children(space)
            by_space[space] = [root]
            folders = keysetd.first_page(f"{root}?file_type=0", deadline).rows[:SUBFOLDERS_WALKED]
            by_space[space] += [f"{root}?parent_id={folder['id']}" for folder in folders]
            if len(by_space) == SPACES_WALKED:
                break
    return [target for targets in by_space.values() for target in targets]


def comparable(row: Row) -> Row:
    """Removes what is free to differ: the signatures of links, and the order of tags."""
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


@dataclass
class Totals:
    agreed: int = 0
    differed: int = 0
    unfinished: int = 0
    folders: int = 0  # Only those that a server listed count, and not those that both refused.


def compare(bisheng: Server, keysetd: Server, target: str, seconds: float, totals: Totals) -> None:
    """Takes `seconds`, or up to twice that for a first page. BiSheng's can take a minute."""
    began = time.monotonic()
    try:
        new = keysetd.walk(target, began + 2 * seconds, began + seconds / 2)
        old = bisheng.walk(target, began + 2 * seconds, began + seconds)
    except OutOfTime:
        print(f"OUT OF TIME  {target}", flush=True)
        totals.unfinished += 1
        return
    found = differences(old, new)
    refusal = f" (both refuse with {old.refusal})" if old.refusal and not found else ""
    print(f"{'DIFFERS' if found else 'same'}  {target}{refusal}")
    for line in (f"BiSheng: {old.timing()}", f"keysetd: {new.timing()}", *found):
        print(f"    {line}", flush=True)
    totals.agreed += not found
    totals.differed += bool(found)
    totals.folders += "/children" in target and not refusal


def compare_all(bisheng: Server, keysetd: Server, targets: list[str], deadline: float) -> Totals:
    """Each list gets an equal share of the time that is left, so that no slow one takes it all."""
    totals = Totals()
    for done, target in enumerate(targets):
        left = max(deadline - time.monotonic(), 0)
        progress(f"[{done + 1}/{len(targets)}] {target} ({left:.0f} s left)")
        compare(bisheng, keysetd, target, left / max(len(targets) - done, 2), totals)
    return totals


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
    parser.add_argument(
        "--time-limit", type=positive, default=600, help="of the run, in seconds; default: 600"
    )
    args = parser.parse_intermixed_args()
    cookie = os.environ.get("COOKIE", "").strip()
    if not cookie:
        parser.error("set COOKIE to the value of your access_token_cookie")
    for url in (args.bisheng, args.keysetd):
        if urlsplit(url).scheme not in ("http", "https"):
            parser.error(f"{url} must start with http:// or https://")

    bisheng = Server("BiSheng", args.bisheng, cookie, args.page_size, args.max_pages)
    keysetd = Server("keysetd", args.keysetd, cookie, args.page_size, args.max_pages)
    deadline = time.monotonic() + args.time_limit
    try:
        targets = args.lists
        if not targets:
            folders = find_folders(bisheng, keysetd, time.monotonic() + args.time_limit / 4)
            targets = [*LISTS, SPACES, *folders]
        totals = compare_all(bisheng, keysetd, targets, deadline)
    except Unreadable as error:
        print(error, file=sys.stderr)
        return 2

    if not args.lists and not totals.folders:
        print(f"No folder was compared. Name one as an argument, such as {children(7)}")
    if totals.unfinished:
        print(f"{totals.unfinished} of {len(targets)} lists were not compared: raise --time-limit")
    print(f"{totals.agreed} of {len(targets)} lists agree")
    return 1 if totals.differed else 2 if totals.unfinished else 0


if __name__ == "__main__":
    sys.exit(main())
