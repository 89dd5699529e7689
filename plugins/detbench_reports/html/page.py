"""Puts the page together: a section for each metric, made of whatever that metric offers."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from math import ceil

from detbench.plugin import MetricResult, Note, Result, Table
from detbench_reports.html import HtmlOptions
from detbench_reports.html.charts import bar_chart, line_chart
from detbench_reports.html.markup import Html, hint, joined, tag
from detbench_reports.html.matrix import shaded_table
from detbench_reports.html.panels import panels
from detbench_reports.html.pictures import gallery
from detbench_reports.html.tables import is_small, table_card
from detbench_reports.shared import PER_CLASS, cut, detail_tables, settings_table, visible

FEWEST_ACROSS, MOST_ACROSS = 3, 7
SHORT_NAME = 20


def page(result: Result, options: HtmlOptions) -> str:
    sections = [
        (label, _metric(label, metric, options, leading=not number))
        for number, (label, metric) in enumerate(result.items())
    ]
    sections.append(("settings", joined(tag("h2", "settings"), table_card(settings_table(result)))))
    inputs = (
        tag("div", tag("dt", side), tag("dd", str(stated["path"])))
        for side, stated in result.inputs.items()
        if "path" in stated
    )
    script = _asset("page.js")
    body = tag(
        "body",
        tag("header", tag("h1", options.title), tag("dl", inputs)),
        tag("nav", tag("div", (tag("a", label, href=f"#part{number}") for number, (label, _) in enumerate(sections)))),
        tag(
            "main",
            tag("ul.notes", map(_note, result.notes)) if result.notes else "",
            (tag("section", content, id=f"part{number}") for number, (_, content) in enumerate(sections)),
        ),
        tag("footer", hint(f"Made by detbench {version('detbench')}. A dash stands for an undefined value.")),
        tag("script", script),
    )
    return f"<!doctype html>\n{tag('html', _head(options.title, script), body, lang='en')}\n"


def _asset(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _head(title: str, script: str) -> Html:
    """The policy lets the page load nothing from outside, and run no script but its own."""
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", _asset("page.css")),
    )


def _note(note: Note) -> Html:
    parts = note.message.split("`")
    if not len(parts) % 2:  # The backticks do not pair up, so one belongs to a name.
        parts = [note.message]
    return tag(
        "li", tag("b", note.code), (tag("code", part) if number % 2 else part for number, part in enumerate(parts))
    )


def _metric(label: str, metric: MetricResult, options: HtmlOptions, leading: bool) -> Html:
    """Tables of figures follow the summary, and small ones stand among the charts.

    The others come last, and are folded but for the leading metric's.
    """
    of_figures, small, large = [], [], []
    for table in detail_tables(label, metric):
        kept, remark = cut(table, options.max_rows, metric)
        if table.columns[0] == "figure":
            of_figures.append(table_card(kept, remark))
        elif table.title != PER_CLASS and is_small(table):
            small.append(table_card(kept, remark))
        else:
            large.append(table_card(kept, remark, unfolded=leading))
    return joined(
        tag("h2", label, tag("span", metric.title.removeprefix(label).removeprefix(": "))),
        tag("div.figures", _figures(metric.summary_table()), style=f"--across:{_across(list(metric.summary))}"),
        of_figures,
        gallery(metric.pictures) if options.pictures else "",
        tag("div.charts", _charts(metric), small),
        large,
    )


def _across(names: list[str]) -> int:
    """How many figures stand in a row, so that the rows are about equally full."""
    most = MOST_ACROSS if all(len(name) <= SHORT_NAME for name in names) else FEWEST_ACROSS
    rows = ceil(len(names) / most) or 1
    return max(ceil(len(names) / rows), FEWEST_ACROSS)


def _figures(summary: Table) -> Iterator[Html]:
    for row in summary.rows:
        texts = {column: visible(cell) for column, cell in zip(summary.columns, row, strict=True) if cell is not None}
        yield tag(
            "div.card",
            tag("h3", texts["figure"]),
            tag("p.value", texts.get("value", "-")),
            tag("p.interval", f"{texts['low']} to {texts['high']}") if "low" in texts else "",
            hint(texts.get("meaning", "")),
        )


def _charts(metric: MetricResult) -> Iterator[Html]:
    yield from (line_chart(panel) for panel in panels(metric) if panel.lines)
    yield from (bar_chart(name, bars) for name, bars in metric.bars.items() if bars.values)
    yield from (shaded_table(name, matrix) for name, matrix in metric.matrices.items() if len(matrix.count))
