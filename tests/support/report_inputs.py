"""Synthetic results for the tests of reports."""

import numpy as np

from detbench.plugin import Bars, Curve, Interval, Matrix, MetricResult, Note, Result, Table

AWKWARD_NAMES = [
    "<script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    "</svg></text></table>",
    "a|b",
    "a\\|b",
    "`tick` ``two``",
    "[link](page) ![image](file)",
    "**bold** _thin_ ~~gone~~",
    "@someone #12 GH-3 :smile:",
    "$\\frac{a$ &amp; 5$",
    '=SUM(1,2) "quoted"',
    "_hidden",
    "猫と犬",
    "قطة",
    "बिल्ली",
    "traffic_light",
]


def result_with(names, **changes):
    """A metric that no report knows, with something of every kind for each name."""
    count = len(names)
    x = np.linspace(0, 1, 5)
    values = [(position + 1) / (count + 1) for position in range(count)]
    fields = {
        "summary": {"mean": 1 / 3, "undefined": None},
        "intervals": {"mean": Interval(0.25, 0.5)},
        "per_class": {name: {"share": value} for name, value in zip(names, values, strict=True)},
        "class_intervals": {names[0]: {"share": Interval(0.0, 0.75)}},
        "counts": {name: {"objects": position + 1, "detections": 2 * position} for position, name in enumerate(names)},
        "settings": {"level": 0.5, "of": names[0]},
        "title": "own: A third party's metric",
        "tables": [Table("Extremes", ["name", "count"], [[names[0], -1], [names[-1], 2000]])],
        "curves": {"gain": Curve("effort", x, np.outer(values, x), {"class": names})},
        "matrices": {
            "swaps": Matrix("from", "to", names, np.arange(count), np.arange(count)[::-1], np.arange(count) + 1)
        },
        "bars": {"cost": Bars("loss", dict(zip(names, values, strict=True)), {names[0]: Interval(0.0, 0.75)})},
    }
    notes = [Note("odd-name", 1, f"The class {names[0]} is odd; set `rename`.")]
    return Result({"own": MetricResult(**fields | changes)}, notes, {"ground_truth": {"path": names[0]}})


def numbered(count):
    return [f"class {number}" for number in range(count)]
