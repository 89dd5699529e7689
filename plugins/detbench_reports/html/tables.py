"""Tables that can be sorted and filtered."""

from detbench.hooks.helpers import Cell, counted
from detbench.plugin import Table
from detbench_reports.html.markup import Html, capitalized, hint, tag
from detbench_reports.shared import text_columns, visible

FILTER_FROM = 16  # rows
HALF_PAGE = 62  # letters
WRAP_FROM = 40  # letters


def table_card(table: Table, remark: str = "", *, unfolded: bool = True) -> Html:
    is_text = text_columns(table)
    barred = _barred_column(table)

    def cell(position: int, value: Cell) -> Html:
        if position == barred and value is not None:
            return tag("td.bar", visible(value), style=f"--bar:{float(value):.0%}")
        text = visible(value)
        return tag("td" + ".text" * is_text[position] + ".long" * (len(text) >= WRAP_FROM), text)

    head = (
        tag("th.text" if text else "th", tag("button", name)) for name, text in zip(table.columns, is_text, strict=True)
    )
    rows = (tag("tr", (cell(*entry) for entry in enumerate(row))) for row in table.rows)
    search = tag("input", type="search", placeholder="Filter", aria_label="Filter the rows")
    return tag(
        "details.card",
        tag("summary", tag("h3", capitalized(table.title)), tag("span.hint", counted(len(table.rows), "row"))),
        hint(remark),
        search if len(table.rows) >= FILTER_FROM else "",
        tag("div.scroll", tag("table.rows", tag("thead", tag("tr", head)), tag("tbody", rows))),
        open=unfolded,
    )


def is_small(table: Table) -> bool:
    """Whether it fits beside a chart."""
    if len(table.rows) >= FILTER_FROM:
        return False
    return (
        sum(2 + max(len(visible(cell)) for cell in column) for column in zip(table.columns, *table.rows, strict=True))
        <= HALF_PAGE
    )


def _barred_column(table: Table) -> int | None:
    """The first column of floats, if they are all fractions."""
    for position, column in enumerate(zip(*table.rows, strict=True)):
        if any(isinstance(value, float) for value in column):
            fractions = all(value is None or (isinstance(value, float) and 0 <= value <= 1) for value in column)
            return position if fractions else None
    return None
