"""Curves and bars, drawn by matplotlib as SVG whose text is left to the browser."""

import re
import warnings
from collections.abc import Callable
from io import StringIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from detbench.hooks.helpers import cell_text
from detbench.plugin import Bars
from detbench_reports.html.markup import Html, capitalized, hint, key, tag
from detbench_reports.html.panels import Panel
from detbench_reports.shared import shortened, visible

COLOURS = ("#2563eb", "#ea7317", "#15935a", "#d1344b", "#8250df", "#0aa5b8", "#c2a100", "#d957b5", "#7c5438", "#6b7280")
INK, FAINT = "#4b5563", "#e5e7eb"
WIDTH = 5.6  # inches
MOST_BARS = 12
LONGEST_LABEL = 24
FEW_POINTS = 25
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


def line_chart(panel: Panel) -> Html:
    steps = np.linspace(0.1, 0.88, len(panel.lines))
    colours = list(map(to_hex, matplotlib.colormaps["viridis"](steps))) if panel.graded else COLOURS

    def draw(axes: Axes) -> None:
        for (_, y), colour in zip(panel.lines, colours, strict=False):
            axes.plot(panel.x, y, color=colour, linewidth=1.6, marker="o" if len(y) <= FEW_POINTS else "", markersize=4)
        for values, set_limits in ((panel.x, axes.set_xlim), (np.array([y for _, y in panel.lines]), axes.set_ylim)):
            if not ((values < 0) | (values > 1)).any():
                set_limits(-0.015, 1.015)
        axes.set_xlabel(visible(panel.x_name))
        axes.grid()

    legend = key((label, colour) for (label, _), colour in zip(panel.lines, colours, strict=False))
    return _figure(panel.title, _svg(panel.title, draw, height=3.3, left=0.5), legend, " ".join(panel.remarks))


def bar_chart(title: str, bars: Bars) -> Html:
    values, remark = _most_telling(bars)
    labels = [shortened(visible(label), LONGEST_LABEL) for label, _ in values]
    lengths = [value or 0.0 for _, value in values]
    intervals = [(row, bars.intervals[label]) for row, (label, _) in enumerate(values) if label in bars.intervals]

    def draw(axes: Axes) -> None:
        places = range(len(values))
        axes.barh(places, lengths, height=0.62, color=["#f0a868" if length < 0 else "#7aa5f5" for length in lengths])
        for row, interval in intervals:
            axes.plot(interval, (row, row), color="#111827", linewidth=1.2, marker="|", markersize=6)
        for row, (_, value) in enumerate(values):
            # At a fixed distance from the bars, however narrow they are, so that no line hides a minus sign.
            axes.annotate(
                cell_text(value),
                (1, row),
                (52, 0),
                ha="right",
                va="center",
                xycoords=("axes fraction", "data"),
                textcoords="offset points",
            )
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(places, labels)
        axes.set_ylim(len(values) - 0.4, -0.6)
        axes.set_xlabel(visible(bars.value_name))
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x")

    left = 0.25 + 0.085 * max(map(_width, labels))
    chart = _svg(title, draw, height=0.75 + 0.25 * len(values), left=min(left, 2.8), right=0.8)
    return _figure(title, chart, Html(), f"{remark} Lines are intervals.".strip() if intervals else remark)


def _most_telling(bars: Bars) -> tuple[list[tuple[str, float | None]], str]:
    values = list(bars.values.items())
    if len(values) <= MOST_BARS:
        return values, ""
    clear = {label for label, (low, high) in bars.intervals.items() if low > 0 or high < 0}
    kept = sorted(values, key=lambda bar: (bar[0] not in clear, -abs(bar[1] or 0)))[:MOST_BARS]
    first = ", with preference for those whose interval excludes 0" if clear else ""
    return sorted(kept, key=lambda bar: -(bar[1] or 0)), f"The {MOST_BARS} of {len(values):,} furthest from 0{first}."


def _width(label: str) -> int:
    """In letters. East Asian ones take the room of two."""
    return sum(2 if letter >= "\u2e80" else 1 for letter in label)


def _figure(title: str, chart: Html, legend: Html, remark: str) -> Html:
    return tag("figure.card", tag("h3", capitalized(title)), chart, legend, hint(remark))


def _svg(title: str, draw: Callable[[Axes], None], height: float, left: float, right: float = 0.1) -> Html:
    """Sizes are in inches. The user's matplotlib settings are set aside meanwhile, so that every page looks alike."""
    drawn = StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**STYLE, "svg.hashsalt": "detbench"})
        figure = Figure(figsize=(WIDTH, height))
        draw(figure.add_axes((left / WIDTH, 0.5 / height, 1 - (left + right) / WIDTH, 1 - 0.58 / height)))
        figure.savefig(drawn, format="svg", transparent=True)
    # Only the drawing is kept: no metadata with its date, and no ids that the next chart would repeat.
    inside = drawn.getvalue().partition("</metadata>")[2].rpartition("</svg>")[0]
    inside = re.sub(r'<g id="[^"]*"', "<g", re.sub(r"\s*\n\s*", " ", inside))
    return tag("svg.chart", Html(inside), viewBox=f"0 0 {WIDTH * 72:g} {height * 72:g}", role="img", aria_label=title)
