"""Which tables are drawn, and in what order."""

from dataclasses import replace

from detbench.plugin import MetricResult, Result, Table, draw
from detbench_reports.table import TableOptions

MOST_CLASSES = 30
WORST_CLASSES = 10


def render(result: Result, options: TableOptions) -> str:
    """The summaries come last, where they stay on the screen."""
    tables = []
    for metric in () if options.summary_only else result.values():
        if options.per_class is not False:
            tables.append(metric.class_table() if options.per_class else _short_class_table(metric))
        tables += metric.tables
    tables += [table for metric in result.values() for table in metric.slice_tables()]
    tables += [metric.summary_table() for metric in result.values()]
    return draw((table for table in tables if table.rows), for_file=options.path is not None)


def _short_class_table(metric: MetricResult) -> Table:
    """Classes are ranked by the first figure with intervals (in a comparison, the difference), else by the first."""
    table = metric.class_table()
    figures = [column for column in table.columns if any(column in values for values in metric.per_class.values())]
    if len(table.rows) <= MOST_CLASSES or not figures:
        return table
    with_intervals = {figure for intervals in metric.class_intervals.values() for figure in intervals}
    figure = next((figure for figure in figures if figure in with_intervals), figures[0])
    highest_first = figure in metric.lower_is_better

    def rank(class_name: object) -> tuple[bool, float]:
        value = metric.per_class[str(class_name)].get(figure)
        return value is None, -(value or 0) if highest_first else value or 0

    rows = sorted(table.rows, key=lambda row: rank(row[0]))[:WORST_CLASSES]
    selection = f"the {len(rows)} of {len(table.rows):,} with the {'highest' if highest_first else 'lowest'} {figure}"
    return replace(table, title=f"{table.title}: {selection}. --per-class lists them all", rows=rows)
