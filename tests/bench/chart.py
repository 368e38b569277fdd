"""The chart of cost against depth."""

import math
import time
from statistics import median

from bench.load import Request
from bench.stage import DOCUMENTS, Stage, caller, positions
from support.programs import ROOT

OUTPUT = ROOT / "build/bench/depth.svg"
OFFSET = "SELECT id, title, updated_at FROM document ORDER BY updated_at DESC, id DESC"
LEFT, RIGHT, TOP, BOTTOM = 70, 560, 40, 280


def milliseconds(action, times: int) -> float:
    samples = []
    for _ in range(times):
        started = time.perf_counter()
        action()
        samples.append((time.perf_counter() - started) * 1e3)
    return median(samples)


def draw(lines: dict[str, tuple[str, dict[int, float]]], last_page: int) -> str:
    """Both axes are logarithmic."""

    def x(page):
        return round(LEFT + (RIGHT - LEFT) * math.log(page) / math.log(last_page))

    def y(ms):
        return round(BOTTOM - (BOTTOM - TOP) * (math.log10(ms) + 2) / 5)

    parts = [f'<text x="{LEFT}" y="22" font-weight="bold">Time for a page of 20, by page</text>']
    for ms in (0.01, 0.1, 1, 10, 100, 1000):
        parts.append(f'<path d="M{LEFT} {y(ms)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y(ms) + 4}" text-anchor="end">{ms:,} ms</text>')
    for page in (1, 10, 100, 1000, 10_000, last_page):
        parts.append(f'<text x="{x(page)}" y="{BOTTOM + 20}" text-anchor="middle">{page:,}</text>')
    for name, (colour, costs) in lines.items():
        points = " ".join(f"{x(page)},{y(ms)}" for page, ms in costs.items())
        last = costs[max(costs)]
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="3"/>'
        )
        parts.append(f'<text x="{RIGHT + 8}" y="{y(last) + 4}" fill="{colour}">{name}</text>')
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 315" font-size="13"'
            ' font-family="sans-serif" fill="#333">',
            '<rect width="740" height="315" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def chart(stage: Stage) -> None:
    """One page at a time on Postgres, beside OFFSET; writes build/bench/depth.svg."""
    database = stage.documents("postgres")
    server = stage.declared(database, [DOCUMENTS])
    me, last_page = caller("a"), stage.rows // 20
    early = positions(server, "/documents", me, 49, 20)
    late = positions(server, "/documents", me, last_page, 1000)
    requests: dict[int, Request] = {1: Request.get("/documents", me)}
    requests |= {number + 2: request for number, (request, _) in enumerate(early)}
    requests |= {number * 50 + 51: request for number, (request, _) in enumerate(late)}

    ours, offset = {}, {}
    print("\n## Cost against depth\n\n| page | keysetd ms | OFFSET ms |\n|--:|--:|--:|")
    for page in (p for p in (1, 2, 10, 101, 1001, 10_001, max(requests)) if p in requests):
        sql = f"{OFFSET} LIMIT 20 OFFSET {(page - 1) * 20}"
        ours[page] = milliseconds(lambda p=page: server.request("GET", requests[p].target, me), 500)
        offset[page] = milliseconds(lambda sql=sql: database.query(sql), 9)
        print(f"| {page:,} | {ours[page]:.2f} | {offset[page]:.2f} |")
    lines = {
        "OFFSET, the query alone": ("#c2410c", offset),
        "keysetd, over HTTP": ("#0f766e", ours),
    }
    OUTPUT.write_text(draw(lines, last_page))
