"""Says what one dataset holds, and what looks wrong in it."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from detbench.api.arguments import Input
from detbench.base.wording import counted, printable
from detbench.check.findings import Finding
from detbench.hooks.registry import Plugins, registry_with
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION, Cell, Table

SIZE_RANGES = ("small", "medium", "large", "unsized")
MOST_EMPTY_ROWS = 20
SPLIT_COLUMNS = ("images", "images_without_boxes", "boxes")


class Inspection(NamedTuple):
    source: Mapping[str, Any]
    """The path, format and options."""
    kind: str
    """`ground_truth` or `detections`."""
    counts: Mapping[str, int]
    size_bands: Mapping[str, int]
    boxes_per_image: Mapping[str, float] | None
    scores: Mapping[str, float] | None
    per_class: Mapping[str, Mapping[str, int]]
    findings: Sequence[Finding]
    notes: Sequence[Note]
    splits: Mapping[str, Mapping[str, int] | None]
    """The `counts` of each split, or None if it cannot be read. The other fields are totals over them."""

    def to_dict(self) -> dict[str, Any]:
        findings = [
            {"code": code, "count": count, "message": message, "examples": list(examples)}
            for code, count, message, examples in self.findings
        ]
        return {
            "schema": SCHEMA_VERSION,
            **self._asdict(),
            "findings": findings,
            "notes": [note.to_dict() for note in self.notes],
        }

    def tables(self) -> list[Table]:
        title = self.kind.replace("_", " ").capitalize()
        if self.source:
            title += f" in {self.source.get('path') or self.source['object']}, read as {self.source['format']}"
        counts = {name.replace("_", " "): count for name, count in self.counts.items()}
        sizes = [size for size in SIZE_RANGES if self.size_bands[size]]
        counts |= {f"{size} boxes": self.size_bands[size] for size in sizes}
        spreads = {"boxes per image": self.boxes_per_image, "score": self.scores}
        spread_rows: list[list[Cell]] = [[name, *spread.values()] for name, spread in spreads.items() if spread]
        columns = ["boxes", "images", *sizes]
        all_shown = self.counts["classes_without_boxes"] <= MOST_EMPTY_ROWS
        class_rows: list[list[Cell]] = [
            [name, *map(row.get, columns)] for name, row in self.per_class.items() if row["boxes"] or all_shown
        ]
        tables = [
            Table(title, ["what", "count"], list(counts.items())),
            Table("Splits", ["split", *(name.replace("_", " ") for name in SPLIT_COLUMNS)], self._split_rows()),
            Table("Spread", ["of", "min", "median", "mean", "max"], spread_rows),
            Table("Classes; small is below 32 x 32 pixels, large above 96 x 96", ["class", *columns], class_rows),
        ]
        return [table for table in tables if table.rows]

    def _split_rows(self) -> list[list[Cell]]:
        return [
            [split, *map(counts.get, SPLIT_COLUMNS)]
            if counts
            else [f"{split} (not read)", *[None] * len(SPLIT_COLUMNS)]
            for split, counts in self.splits.items()
        ]

    def verdict(self) -> list[str]:
        """The findings, as lines."""
        lines = [f"{counted(len(self.findings), 'thing')} to look at:" if self.findings else "Nothing looks wrong."]
        for finding in self.findings:
            lines += [f"[{finding.code}] {finding.message}", *(f"    {example}" for example in finding.examples)]
        return list(map(printable, lines))

    def __str__(self) -> str:
        from detbench.report.tables import draw

        return "\n".join([draw(self.tables(), for_file=True), *self.verdict()])

    def _repr_html_(self) -> str:
        verdict = escape("\n".join(self.verdict()))
        return "".join(table._repr_html_() for table in self.tables()) + f"<pre>{verdict}</pre>"


def inspect(source: Input, *, checks: bool = True, plugins: Plugins = (), **options: Any) -> Inspection:
    """`options` are those of `load`, and `ground_truth`, which supplies the names and sizes that results lack."""
    from detbench.api.inspect.reading import read_and_survey

    return read_and_survey({"path": source, **options}, registry_with(plugins), checks)[0]
