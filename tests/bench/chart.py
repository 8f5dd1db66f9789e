"""Draws the README's chart: fixed sizes against every peer, then changing sizes against the best one."""

from collections.abc import Mapping
from html import escape

Row = dict[str, str]

MARGIN, WIDTH = 20, 1000
TITLE_HEIGHT, BAR_HEIGHT, ROW_HEIGHT = 30, 13, 17
OURS, LIMITS = "gpuscope", ("Floor", "Bare stack")
OUR_COLOUR, LIMIT_COLOUR, PEER_COLOUR = "#0969da", "#c9d1d9", "#768390"
BOLD, FAINT = ' font-weight="bold"', ' fill="#59636e"'
# The first of these that has a peer is drawn.
KINDS = ["device memory", "buffers"]
# A table, its title and its unit.
FIXED_SIZES = [
    ("warm", "Take and return a warm block of 256 KiB", " ns"),
    ("one-launch", "Frame of 1 launch and 16 temporaries", " µs"),
]
# A column of the table "ways", its title and its unit.
CHANGING_SIZES = [
    ("From cold, ms", "Time from cold", " ms"),
    ("Repeating, ms", "Time once it repeats", " ms"),
    ("Held, repeating", "Memory held then, over the peak", "×"),
]


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def title(x: float, top: float, words: str) -> str:
    return text(x, top + 16, words, f' font-size="14"{BOLD}')


def bar(x: float, y: float, width: float, way: str, label: str) -> list[str]:
    colour = OUR_COLOUR if way == OURS else LIMIT_COLOUR if way in LIMITS else PEER_COLOUR
    width = max(1.5, width)
    return [
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
        text(x + width + 5, y + 11, label, BOLD if way == OURS else ""),
    ]


def fixed_panel(row: Row, unit: str, left: float, top: float) -> tuple[list[str], float]:
    """The shapes, and their bottom."""
    ways = [name for name in row if name not in ("Runtime", "Kind", "Sizes") and "binding" not in name]
    longest = max(float(row[way]) for way in ways)
    shapes: list[str] = []
    for way in sorted(ways, key=lambda way: float(row[way])):
        shapes.append(text(left + 122, top + 11, way, ' text-anchor="end"' + (BOLD if way == OURS else "")))
        shapes += bar(left + 130, top, 260 * float(row[way]) / longest, way, row[way] + unit)
        top += ROW_HEIGHT
    return shapes, top


def fixed_sizes(tables: Mapping[str, list[Row]], kind: str, top: float) -> tuple[list[str], float]:
    shapes: list[str] = []
    bottom = top
    for place, (table, words, unit) in enumerate(FIXED_SIZES):
        left = MARGIN + place * (WIDTH - 2 * MARGIN) / len(FIXED_SIZES)
        for row in tables.get(table, []):
            if (row["Kind"], row["Sizes"]) == (kind, "256 KiB"):
                bars, end = fixed_panel(row, unit, left, top + TITLE_HEIGHT)
                shapes += [title(left, top, words), *bars]
                bottom = max(bottom, end + MARGIN)
    return shapes, bottom


def pair(ours: Row, peers: list[Row], column: str, unit: str, left: float, top: float) -> list[str]:
    """Scratch and the best peer, on a scale of their own from zero."""
    rows = [ours, *sorted(peers, key=lambda row: float(row[column]))[:1]]
    longest = max(float(row[column]) for row in rows) or 1
    shapes: list[str] = []
    for place, row in enumerate(rows):
        label = row[column] + unit + ("" if row is ours else f", {row['Way']}")
        shapes += bar(left, top + place * (BAR_HEIGHT + 1), 95 * float(row[column]) / longest, row["Way"], label)
    return shapes


def changing_sizes(ways: list[Row], top: float) -> tuple[list[str], float]:
    lefts = [MARGIN + 95 + place * 290 for place in range(len(CHANGING_SIZES))]
    shapes = [title(left, top, words) for left, (_, words, _) in zip(lefts, CHANGING_SIZES)]
    top += TITLE_HEIGHT
    for ours in (row for row in ways if row["Way"] == OURS):
        peers = [row for row in ways if row["Work"] == ours["Work"] and row["Way"] not in (OURS, *LIMITS)]
        shapes.append(text(lefts[0] - 8, top + 18, ours["Work"][:15], ' text-anchor="end"'))
        for left, (column, _, unit) in zip(lefts, CHANGING_SIZES):
            shapes += pair(ours, peers, column, unit, left, top)
        top += 2 * ROW_HEIGHT + 4
    return shapes, top


def draw(tables: Mapping[str, list[Row]]) -> str:
    """The SVG text, or nothing if no workload ran against a peer."""
    contested = {row["Kind"] for row in tables.get("ways", []) if row["Way"] not in (OURS, *LIMITS)}
    kind = next((kind for kind in KINDS if kind in contested), None)
    if not kind:
        return ""
    ways = [row for row in tables["ways"] if row["Kind"] == kind]
    runtime = ways[0]["Runtime"]
    device = next(row["Device"] for row in tables["devices"] if row["Runtime"] == runtime).split(",")[0]
    fixed, top = fixed_sizes(tables, kind, MARGIN)
    changing, top = changing_sizes(ways, top)
    captions = [
        f"{device}, {runtime} {kind}. Blue is gpuscope; shorter is better.",
        "Each pair of bars shows the best peer by that measure, and has a scale of its own.",
    ]
    height = top + 2 * MARGIN + ROW_HEIGHT
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
            f'height="{height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12" '
            'fill="#1f2328">',
            "<title>The time and the memory that temporaries take with gpuscope and with its peers</title>",
            f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
            *fixed,
            *changing,
            *(text(MARGIN, top + MARGIN + line * ROW_HEIGHT, words, FAINT) for line, words in enumerate(captions)),
            "</svg>\n",
        ]
    )
