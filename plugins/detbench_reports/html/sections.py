"""A section for each metric, made of whatever that metric offers."""

from dataclasses import replace
from typing import Any

from detbench.plugin import Bars, Matrix, MetricResult, Result
from detbench_reports.html.blocks import Allowance, Blocks
from detbench_reports.html.curves import ALL_CLASSES, CLASS, curve_data
from detbench_reports.html.image_lists import image_lists
from detbench_reports.html.pictures import Album
from detbench_reports.html.tables import table_data, whole_table_data
from detbench_reports.html.words import heading
from detbench_reports.shared import PER_CLASS, detail_tables, visible

CLASS_IMAGES = "class_images"
# With plotly's 5 MB, these keep a page without pictures under 15 MB.
CURVE_BYTES = 4_000_000
SLICE_TABLE_BYTES = 1_500_000


class Sections:
    def __init__(self, blocks: Blocks, with_pictures: bool) -> None:
        self._blocks = blocks
        self._album = Album(blocks) if with_pictures else None
        self._curve_room = Allowance(blocks, CURVE_BYTES)
        self._table_room = Allowance(blocks, SLICE_TABLE_BYTES)

    def data(self, result: Result) -> list[dict[str, Any]]:
        sections = [self._section(label, metric) for label, metric in result.items()]
        # Slices come last, so that they get only the room that the whole set leaves.
        for section, metric in zip(sections, result.values(), strict=True):
            section["slices"] = [(visible(name), self._slice(part, metric)) for name, part in metric.slices.items()]
        return sections

    def _section(self, label: str, metric: MetricResult) -> dict[str, Any]:
        tables = [table for table in detail_tables(label, metric) if table.title != PER_CLASS]
        by_class = {name: columns for name, columns in metric.columns.items() if name.startswith(CLASS_IMAGES)}
        if len(by_class) > 1:  # A comparison holds the candidate's twice: with its name, and without.
            by_class.pop(CLASS_IMAGES, None)
        return {
            "whole": self._view(metric, self._blocks.add(_class_data(metric))),
            "tables": [whole_table_data(table, metric) for table in tables],
            "bars": [_bar_data(name, bars, metric) for name, bars in metric.bars.items() if bars.values],
            "matrices": [
                self._matrix(name, matrix, metric) for name, matrix in metric.matrices.items() if len(matrix.count)
            ],
            "classImages": [
                (visible(name.removeprefix(CLASS_IMAGES)), self._blocks.add(lists))
                for name, columns in by_class.items()
                if (lists := image_lists(columns, [CLASS], metric))
            ],
            "pictures": self._album.add(metric.pictures) if self._album else [],
            "pictureCount": len(metric.pictures),
        }

    def _slice(self, part: MetricResult, metric: MetricResult) -> int:
        # The metric's own class may lay out its tables in its own way.
        shown = replace(
            metric,
            summary=part.summary,
            per_class=part.per_class,
            legend=part.legend,
            counts=part.counts,
            curves=part.curves,
            intervals=part.intervals,
            class_intervals=part.class_intervals,
        )
        classes = self._table_room.add_first_that_fits(map(_class_data, [shown]))  # Not built if there is no room.
        return self._blocks.add(self._view(shown, classes))

    def _view(self, part: MetricResult, classes: int | None) -> dict[str, Any]:
        """What changes with the slice. `classes` is the block of its per-class figures."""
        curves = [curve_data(name, curve, self._curve_room) for name, curve in part.curves.items() if curve.y.size]
        return {"figures": figure_cards(part), "classes": classes, "curves": curves}

    def _matrix(self, name: str, matrix: Matrix, metric: MetricResult) -> dict[str, Any]:
        lists = image_lists(metric.columns.get(name, {}), [matrix.row_name, matrix.column_name], metric)
        return {
            "title": heading(metric, name),
            "rowName": visible(matrix.row_name),
            "columnName": visible(matrix.column_name),
            "labels": list(map(visible, matrix.labels)),
            "cells": list(zip(matrix.row.tolist(), matrix.column.tolist(), matrix.count.tolist(), strict=True)),
            "images": self._blocks.add(lists) if lists else None,
        }


def figure_cards(metric: MetricResult) -> list[dict[str, str]]:
    summary = metric.summary_table()
    cards = []
    for row in summary.rows:
        texts = {column: visible(cell) for column, cell in zip(summary.columns, row, strict=True) if cell is not None}
        cards.append(
            {
                "name": texts["figure"],
                "heading": heading(metric, str(row[0])),
                "value": texts.get("value", "-"),
                "interval": f"{texts['low']} to {texts['high']}" if "low" in texts else "",
                "meaning": texts.get("meaning", ""),
            }
        )
    return cards


def class_names(result: Result) -> list[str]:
    """Every class of which some metric has something to show."""
    names: set[str] = set()
    for metric in result.values():
        names.update(str(row[0]) for row in metric.class_table().rows)
        if not metric.per_class:
            names.update(str(label) for curve in metric.curves.values() for label in curve.axes.get(CLASS, ()))
    return sorted(map(visible, names - {ALL_CLASSES}), key=str.casefold)


def _class_data(metric: MetricResult) -> dict[str, Any]:
    return table_data(replace(metric.class_table(), title=PER_CLASS), metric)


def _bar_data(name: str, bars: Bars, metric: MetricResult) -> dict[str, Any]:
    return {
        "title": heading(metric, name),
        "valueName": visible(bars.value_name),
        "bars": [
            {
                "label": visible(label if label in metric.per_class else metric.headings.get(label, label)),
                "value": value,
                "text": visible(value),
                "interval": bars.intervals.get(label),
            }
            for label, value in bars.values.items()
        ],
    }
