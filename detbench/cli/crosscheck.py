"""Compute the same figures with the reference implementation, and show both."""

import argparse
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from detbench.api.evaluate import read_pair
from detbench.base.wording import counted
from detbench.cli.inputs import add_input_arguments, read_draft
from detbench.cli.output import emit, files_read, progress_bar, protect_inputs, tell_notes
from detbench.report.tables import draw
from detbench.schema.result import Table

if TYPE_CHECKING:
    from detbench.api.crosscheck import Comparison, MetricCheck


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    from detbench.api.crosscheck import check_against_references, require_reference

    draft = read_draft(args)
    draft.values["require"] = {}  # Requirements are for `run`, and may name metrics that -m leaves out.
    config = draft.finish()
    require_reference(config.metrics, config.registry)
    with progress_bar() as progress:
        pair, notes = read_pair(config.ground_truth, config.detections, config.registry, config.checks, progress)
    protect_inputs([args.json], [*args.inputs, *files_read(pair, config.registry)], config.registry)
    outcome = check_against_references(pair, config.metrics, notes)
    emit(args, draw(item for check in outcome.metrics.values() for item in _describe(check)), outcome.to_dict())
    tell_notes(outcome.notes)
    return 0 if outcome.agrees else 1


def _describe(check: "MetricCheck") -> Iterator[Table | str]:
    name, reference = check.reference_name, check.reference
    aided = any(fault.workaround for fault in reference.faults)
    theirs = "worked around" if aided else name
    columns = ["figure", "detbench", theirs, "difference"]
    rows = [[figure, *_cells(comparison)] for figure, comparison in check.summary.items()]
    if aided and reference.unaided:
        columns.insert(2, f"{name} as is")
        for row in rows:
            row.insert(2, _digits(reference.unaided.get(row[0])))
    yield Table(check.title, columns, rows)

    telling = {label: _most_telling(figures) for label, figures in check.per_class.items()}
    rows = [[label, figure, *_cells(check.per_class[label][figure])] for label, figure in telling.items() if figure]
    if rows:
        title = "Per class: the figure that differs most, or else the first"
        yield Table(title, ["class", "figure", "detbench", theirs, "difference"], rows)

    if reference.inputs:
        yield f"{f'{name} {reference.version}'.strip()} was given {reference.inputs}."
    for fault in reference.faults:
        answer = f"Worked around by {fault.workaround}." if fault.workaround else "detbench does the same."
        yield f"Fault in {name} [{fault.code}]: {fault.message} {answer}"
    comparisons = list(check.comparisons())
    wrong = sum(not comparison.agrees for comparison in comparisons)
    closeness = f"within {check.tolerance:g}" if check.tolerance else "to the last bit"
    once = f", once {name} is worked around" if aided else ""
    if wrong:
        yield f"DISAGREE: detbench and {name} differ in {wrong:,} of {counted(len(comparisons), 'figure')}{once}."
    else:
        yield f"AGREE: detbench and {name} match {closeness} in {counted(len(comparisons), 'figure')}{once}."


def _most_telling(figures: Mapping[str, "Comparison"]) -> str | None:
    defined = [name for name, own in figures.items() if own.ours is not None or own.reference is not None]
    gaps = {name: float("inf") if (gap := figures[name].difference) is None else abs(gap) for name in defined}
    return max(defined, key=gaps.__getitem__, default=None)


def _digits(value: float | None) -> str:
    return "-" if value is None else f"{value:.10f}"


def _cells(comparison: "Comparison") -> list[str]:
    gap = "undefined" if comparison.difference is None else f"{comparison.difference:.2g}"
    return [
        _digits(comparison.ours),
        _digits(comparison.reference),
        gap if comparison.agrees else f"{gap}(!)",
    ]
