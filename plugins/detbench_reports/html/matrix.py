"""A matrix as a shaded table, of the labels that are confused most."""

import numpy as np

from detbench.hooks.helpers import Ints
from detbench.plugin import Matrix
from detbench_reports.html.markup import Html, capitalized, hint, tag
from detbench_reports.shared import shortened

FEW_LABELS, MOST_LABELS = 6, 21
LONGEST_LABEL = 22


def shaded_table(title: str, matrix: Matrix) -> Html:
    used = np.union1d(matrix.row, matrix.column)
    shown = used if len(used) <= MOST_LABELS else _most_confused(matrix)
    inside = np.isin(matrix.row, shown) & np.isin(matrix.column, shown)
    counts = np.zeros((len(shown), len(shown)), dtype=np.int64)
    places = tuple(np.searchsorted(shown, side[inside]) for side in (matrix.row, matrix.column))
    np.add.at(counts, places, matrix.count[inside])
    totals = np.bincount(matrix.row, matrix.count, len(matrix.labels))[shown].tolist()
    labels = [matrix.labels[label] for label in shown.tolist()]

    def cell(row: int, column: int) -> Html:
        count = int(counts[row, column])
        if not count:
            return tag("td")
        share = count / (totals[row] or 1)
        about = f"{matrix.row_name} {labels[row]}, {matrix.column_name} {labels[column]}: {share:.1%} of the row"
        kind = "td" + ".same" * (row == column) + ".dark" * (share > 0.5)
        return tag(kind, f"{count:,}", style=f"--share:{share**0.5:.2f}", title=about)

    def heading(label: str, scope: str) -> Html:
        return tag("th", tag("span", shortened(label, LONGEST_LABEL)), title=label, scope=scope)

    corner = tag("td.corner", tag("div", f"{matrix.column_name} →"), tag("div", f"{matrix.row_name} ↓"))
    head = tag("tr", corner, (heading(label, "col") for label in labels))
    rows = (
        tag("tr", heading(label, "row"), (cell(row, column) for column in range(len(labels))))
        for row, label in enumerate(labels)
    )
    remark = "The shade is a cell's share of its whole row."
    if len(shown) < len(used):
        remark = f"The {len(shown)} of {len(used):,} labels with the largest confusions. {remark}"
    few = len(shown) <= FEW_LABELS
    table = tag("div.wide", tag("table.matrix.few" if few else "table.matrix", tag("thead", head), tag("tbody", rows)))
    return tag("figure.card" if few else "figure.card.whole", tag("h3", capitalized(title)), table, hint(remark))


def _most_confused(matrix: Matrix) -> Ints:
    """The labels of the largest cells off the diagonal.

    One label, such as the background, tends to be in most of those. It is shown, but its cells come after the others.
    """
    off = matrix.row != matrix.column
    ends = np.column_stack([matrix.row, matrix.column])  # (cells, 2)
    hub = np.bincount(ends.ravel(), np.repeat(matrix.count * off, 2)).argmax()
    ranked = np.append(hub, ends[np.lexsort((-matrix.count, (ends == hub).any(axis=1), ~off))])
    _, first = np.unique(ranked, return_index=True)
    return np.sort(ranked[np.sort(first)[:MOST_LABELS]])
