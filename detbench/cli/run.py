"""Evaluate detections against ground truth."""

import argparse
from pathlib import Path

from detbench.api import read_pair
from detbench.cli.inputs import add_input_arguments, read_draft
from detbench.cli.output import (
    STANDARD_OUTPUT,
    emit,
    files_read,
    progress_bar,
    protect_inputs,
    tell,
    tell_notes,
)
from detbench.errors import ArrayError
from detbench.measuring import measure
from detbench.requirements import judge
from detbench.writing import write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    config = read_draft(args).finish()
    paths = [getattr(report.options, "path", None) for report in config.reports]
    with progress_bar() as progress:
        pair, notes = read_pair(config.ground_truth, config.detections, config.registry, config.checks, progress)
    protect_inputs([args.json, *paths], [*args.inputs, *files_read(pair, config.registry)])
    result = measure(pair, config.metrics, notes)
    verdicts = judge(result, config.require)

    printed, files = [], {}
    for report, path in zip(config.reports, paths, strict=True):
        to_file = path is not None and str(path) != STANDARD_OUTPUT
        if to_file or args.json != STANDARD_OUTPUT:
            with report.provided.blamed("rendering"):
                text = report.provided.item.render(result, report.options)
                if not isinstance(text, str):
                    raise ArrayError(f"it returned {type(text).__name__}, not text")
            if path and to_file:
                files[Path(path)] = text
            else:
                printed.append(text.removesuffix("\n") + "\n")
    for path, text in files.items():
        write_text(path, text)
    requirements = {"requirements": [verdict._asdict() for verdict in verdicts]} if verdicts else {}
    emit(args, "\n".join(printed), result.to_dict() | requirements)

    tell_notes(result.notes)
    for figure, minimum, value, met in verdicts:
        if not met:
            shown = "undefined" if value is None else value
            tell(f"requirement failed: {figure} is {shown}, and must be at least {minimum}")
    return 0 if all(verdict.met for verdict in verdicts) else 1
