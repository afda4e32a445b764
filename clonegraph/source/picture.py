"""Draw a snippet's data flow over its code, as a self-contained SVG."""

import re
import unicodedata
from bisect import bisect_right
from html import escape
from itertools import accumulate

from clonegraph.source.analysis import Analysis
from clonegraph.source.syntax import to_bytes

CELL, ROW, LEFT, TOP = 9.6, 44, 64, 84  # pixels; CELL is a character's width at FONT_SIZE
FONT_SIZE = 16
NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
LEGEND = "Arrows point the way values flow. Blue: a name's definition to its use. Orange: computed from."
STYLE = f"""
text {{ font: {FONT_SIZE}px monospace; fill: #1f2328; white-space: pre }}
.note {{ font: 12px sans-serif; fill: #656d76 }}
rect.node {{ fill: #eef2f6; stroke: #c5cdd6 }}
.edge {{ fill: none; stroke-width: 1.3; opacity: 0.65 }}
.edge:hover {{ stroke-width: 3; opacity: 1 }}
.use {{ stroke: #0969da; marker-end: url(#use) }}
.computed {{ stroke: #d1600a; marker-end: url(#computed) }}
"""
MARKER = (
    '<marker id="{}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" orient="auto" '
    'markerUnits="userSpaceOnUse"><path d="M0 1L8 4L0 7z" fill="{}"/></marker>'
)

Box = tuple[float, float, float]  # left, baseline, width


def draw(code: str, analysis: Analysis, title: str) -> str:
    lines = to_bytes(code).splitlines(keepends=True)
    shown = [_shown(line.rstrip(b"\r\n")) for line in lines]
    boxes = _boxes(lines, analysis)
    width = max(LEFT + CELL * max(map(_cells, shown), default=0) + 40, 640)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{TOP + ROW * len(lines)}">',
        f"<style>{STYLE}</style>",
        f"<defs>{MARKER.format('use', '#0969da')}{MARKER.format('computed', '#d1600a')}</defs>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text class="note" x="16" y="20">{_escaped(title)}</text><text class="note" x="16" y="38">{LEGEND}</text>',
    ]
    parts += [
        f'<rect class="node" x="{x - 1:.1f}" y="{y - 15}" width="{size + 2:.1f}" height="21" rx="4"/>'
        for x, y, size in boxes.values()
    ]
    tokens = analysis.tokens
    for to, source in analysis.edges:
        kind = "use" if tokens[to] == tokens[source] else "computed"
        parts.append(f'<path class="edge {kind}" d="{_arrow(boxes[source], boxes[to])}"/>')
    for row, text in enumerate(shown):
        y = TOP + ROW * row
        parts.append(f'<text class="note" x="{LEFT - 20}" y="{y}" text-anchor="end">{row + 1}</text>')
        # Each character is placed, so that the boxes fit whichever fonts the viewer has.
        columns = list(accumulate(map(_cells, text), initial=0))[:-1]
        xs = " ".join(f"{LEFT + CELL * column:.1f}" for column in columns)
        if text:
            parts.append(f'<text x="{xs}" y="{y}">{_escaped(text)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def _boxes(lines: list[bytes], analysis: Analysis) -> dict[int, Box]:
    line_starts = list(accumulate(map(len, lines), initial=0))
    boxes: dict[int, Box] = {}
    position = column = 0
    for token in sorted({*analysis.edge_to, *analysis.edge_from}):
        start, end = analysis.starts[token], analysis.ends[token]
        row = bisect_right(line_starts, start) - 1
        line, base = lines[row], line_starts[row]
        if position <= base:
            position, column = base, 0
        column += _cells(_shown(line[position - base : start - base]))
        position = start
        size = _cells(_shown(line[start - base : end - base].rstrip(b"\r\n")))
        boxes[token] = (LEFT + CELL * column, TOP + ROW * row, CELL * size)
    return boxes


def _arrow(source: Box, to: Box) -> str:
    x1, y1, x2, y2 = source[0] + source[2] / 2, source[1], to[0] + to[2] / 2, to[1]
    if y1 == y2:  # an arch over the line, or a small ring for a token that comes from itself
        rise, spread = min(10 + abs(x2 - x1) / 12, 24), 12 * (x1 == x2)
        y1 = y2 = y1 - 15
        peak = y1 - rise - spread
        return f"M{x1:.0f} {y1}C{x1 + spread:.0f} {peak:.0f} {x2 - spread:.0f} {peak:.0f} {x2:.0f} {y2}"
    y1, y2 = (y1 + 6, y2 - 15) if y1 < y2 else (y1 - 15, y2 + 6)
    middle = (y1 + y2) / 2
    return f"M{x1:.0f} {y1}C{x1:.0f} {middle} {x2:.0f} {middle} {x2:.0f} {y2}"


def _shown(data: bytes) -> str:
    return data.decode().replace("\t", "    ")


def _cells(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _escaped(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text))
