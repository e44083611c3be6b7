"""Draws learning curves as an SVG, with a panel for each data set."""

from collections.abc import Iterator, Mapping, Sequence

from benchmarks.datasets import Row

PANEL_WIDTH = 270
PLOT_WIDTH = 210
PLOT_HEIGHT = 170
TOP = 56
LINES = {"accuracy": "#2b7bd6", "precision": "#d9730d", "coverage": "#7a8691"}


def draw_curves(points: Mapping[str, Sequence[Row]]) -> str:
    """Return the picture of each data set's points, which have `labels` and the `LINES`."""
    width = PANEL_WIDTH * len(points)
    height = TOP + PLOT_HEIGHT + 44
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="11" fill="#333" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for index, (measure, colour) in enumerate(LINES.items()):
        x = width / 2 + 90 * (index - 1)
        elements.append(f'<text x="{x}" y="18" font-size="13" fill="{colour}">● {measure}</text>')
    for index, (name, curve) in enumerate(points.items()):
        elements.append(f'<g transform="translate({PANEL_WIDTH * index + 40} {TOP})">')
        elements.extend([*_panel(name, curve), "</g>"])
    return "\n".join([*elements, "</svg>\n"])


def _panel(name: str, curve: Sequence[Row]) -> Iterator[str]:
    xs = [round(PLOT_WIDTH * step / (len(curve) - 1)) for step in range(len(curve))]
    yield f'<text x="{PLOT_WIDTH / 2}" y="-12" font-weight="bold">{name}</text>'
    yield f'<text x="{PLOT_WIDTH / 2}" y="{PLOT_HEIGHT + 34}">labels</text>'
    for level in (0, 0.25, 0.5, 0.75, 0.9, 1):
        yield f'<path d="M0 {_y(level)}h{PLOT_WIDTH}" stroke="#ddd"/>'
        yield f'<text x="-8" y="{_y(level) + 4}" text-anchor="end">{level:g}</text>'
    for x, point in zip(xs, curve, strict=True):
        yield f'<text x="{x}" y="{PLOT_HEIGHT + 16}">{point["labels"]:,}</text>'
    for measure, colour in LINES.items():
        # With no answers there is no precision.
        drawn = " ".join(
            f"{x},{_y(point[measure])}"
            for x, point in zip(xs, curve, strict=True)
            if point["coverage"] or measure != "precision"
        )
        yield f'<polyline points="{drawn}" fill="none" stroke="{colour}" stroke-width="2"/>'


def _y(score: float) -> int:
    return round(PLOT_HEIGHT * (1 - score))
