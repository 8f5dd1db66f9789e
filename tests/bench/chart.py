"""Draws the README's chart: panels of horizontal bars, each on its own linear scale from zero."""

from html import escape

Row = dict[str, str]

PANELS = [
    ("HIP", "Take and return a warm block"),
    ("HIP", "Frame of 1 launch and 16 temporaries"),
    ("OpenCL", "Frame of 16 launches, buffers"),
    ("OpenCL", "Frame of 16 launches, coarse SVM"),
]
MARGIN, PANEL_WIDTH, NAME_WIDTH, BAR_WIDTH = 20, 430, 140, 200
TITLE_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 34, 23, 15
COLOURS = {"gpuscope": "#0969da", "Floor": "#c9d1d9"}
PEER_COLOUR = "#768390"


def duration(nanoseconds: float) -> str:
    unit, scale = ("ms", 1e6) if nanoseconds >= 1e6 else ("µs", 1e3) if nanoseconds >= 1e3 else ("ns", 1.0)
    value = nanoseconds / scale
    return f"{value:.{1 if value < 100 else 0}f} {unit}"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def panel(bars: list[Row], left: int, top: int) -> list[str]:
    bold = ' font-weight="bold"'
    longest = max(float(bar["time"]) for bar in bars)
    shapes = [text(left, top + 16, f"{bars[0]['Runtime']}: {bars[0]['panel']}", f' font-size="14"{bold}')]
    for place, bar in enumerate(sorted(bars, key=lambda bar: float(bar["time"]))):
        name, time = bar["name"], float(bar["time"])
        x, y = left + NAME_WIDTH, top + TITLE_HEIGHT + place * ROW_HEIGHT
        width = max(1.5, BAR_WIDTH * time / longest)
        weight = bold if name == "gpuscope" else ""
        colour = COLOURS.get(name, PEER_COLOUR)
        shapes += [
            text(x - 8, y + 12, name, f' text-anchor="end"{weight}'),
            f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
            text(x + width + 6, y + 12, duration(time), weight),
        ]
    return shapes


def draw(rows: list[Row], device: str) -> str:
    """The SVG text. A panel with no results is left out."""
    panels = [[row for row in rows if (row["Runtime"], row["panel"]) == key] for key in PANELS]
    panels = [bars for bars in panels if bars]
    shapes: list[str] = []
    top = MARGIN
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, bars in enumerate(pair):
            shapes += panel(bars, MARGIN + column * PANEL_WIDTH, top)
        top += TITLE_HEIGHT + max(map(len, pair)) * ROW_HEIGHT + MARGIN
    caption = f"{device}. Blocks of 256 KiB; shorter is better. The floor allocates its blocks once."
    shapes.append(text(MARGIN, top + 4, caption, ' fill="#59636e"'))
    width, height = 2 * PANEL_WIDTH + MARGIN, top + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            f'height="{height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" '
            'fill="#1f2328">',
            "<title>The time that temporary memory takes with gpuscope and with its peers</title>",
            f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
