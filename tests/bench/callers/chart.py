"""The chart of cost against the caller."""

import math

COLOURS = {
    "folder": "#0f766e",
    "row_relations": "#2563eb",
    "allowed": "#a21caf",
    "stored": "#c2410c",
}
LEFT, TOP, WIDTH, GAP, LINE = 190, 84, 190, 26, 26
DECADES = (0.1, 1, 10, 100)

Costs = dict[tuple[str, str, str], tuple[float, float]]


def draw(costs: Costs) -> str:
    """`costs` has keysetd's and the bare server's milliseconds by database, list and caller."""
    costs = {key: pair for key, pair in costs.items() if key[1] in COLOURS}
    kinds, callers = ([*dict.fromkeys(key[n] for key in costs)] for n in (0, 2))
    right, bottom = LEFT + max(len(kinds), 3) * (WIDTH + GAP), TOP + len(callers) * LINE

    def x(kind: str, ms: float) -> int:
        share = min(max((math.log10(ms) + 1.5) / 4.5, 0), 1)
        return round(LEFT + kinds.index(kind) * (WIDTH + GAP) + WIDTH * share)

    def text(left: int, top: int, words, style: str = "") -> str:
        return f'<text x="{left}" y="{top}" {style}>{words}</text>'

    title = "Milliseconds for the slowest of five pages, by what the caller sees"
    parts = [text(LEFT, 22, title, 'font-weight="bold"')]
    names = [*dict.fromkeys(key[1] for key in costs)]
    for n, name in enumerate(names):
        parts.append(text(LEFT + n * 115, 44, f"● {name}", f'fill="{COLOURS[name]}"'))
    parts.append(text(LEFT + len(names) * 115, 44, "| hand-written SQL"))
    for n, caller in enumerate(callers):
        top = TOP + n * LINE
        if n % 2 == 0:
            parts.append(f'<rect y="{top}" width="{right}" height="{LINE}" fill="#f5f5f4"/>')
        parts.append(
            text(LEFT - 8, top + 17, caller.partition(": ")[2] or caller, 'text-anchor="end"')
        )
    for kind in kinds:
        parts.append(text(x(kind, 3), TOP - 10, kind, 'text-anchor="middle" font-weight="bold"'))
        for ms in DECADES:
            parts.append(f'<path d="M{x(kind, ms)} {TOP}V{bottom}" stroke="#ddd"/>')
            parts.append(text(x(kind, ms), bottom + 18, ms, 'text-anchor="middle"'))
    for (kind, name, caller), (ours, bare) in costs.items():
        y = TOP + callers.index(caller) * LINE + 5 + 5 * [*COLOURS].index(name)
        colour, start, end = COLOURS[name], x(kind, bare), x(kind, ours)
        parts.append(f'<path d="M{start} {y}H{end}" stroke="{colour}"/>')
        parts.append(f'<path d="M{start} {y - 3}v6" stroke="#333" stroke-width="2"/>')
        parts.append(f'<circle cx="{end}" cy="{y}" r="2.5" fill="{colour}"/>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {right} {bottom + 30}"'
            ' font-size="13" font-family="sans-serif" fill="#333">',
            f'<rect width="{right}" height="{bottom + 30}" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
