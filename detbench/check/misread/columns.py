"""Finds, without a ground truth, rows whose columns were misread: as stated they are impossible, otherwise not."""

from collections.abc import Iterator
from dataclasses import replace

from detbench.base.arrays import Flags
from detbench.check.misread.readings import other_score_column, with_score_in
from detbench.check.misread.verdict import Advice, Settings, misread
from detbench.check.rows import thinned
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import BOX_FORMATS

SAMPLE_ROWS = 5_000


def check_columns(dataset: Dataset) -> None:
    if dataset.boxes_derived:
        return
    sample = thinned(dataset, SAMPLE_ROWS)
    impossible = _impossible(sample)
    if not impossible.any():
        return
    fitting = [
        settings
        for settings, reading in _other_readings(sample)
        if _is_enough(impossible, settings) and _impossible(reading).sum() <= impossible.sum() / 50
    ]
    if not fitting:
        return
    fewest = min(map(len, fitting))
    fitting = [settings for settings in fitting if len(settings) == fewest]
    setting = dataset.origin.setting
    choices = [" with ".join(setting(key, value) for key, value in settings.items()) for settings in fitting]
    several = f"The numbers fit {' or '.join(choices)}. Set the one that the program that wrote them uses"
    remedy = Advice(several if len(choices) > 1 else f"Set {choices[0]}", next(iter(fitting[0])))
    evidence = (
        f"As stated, {impossible.mean():.0%} of the boxes leave their image, are inside out or have a score beyond "
        "0 to 1. Read another way, next to none do"
    )
    if "score_column" in fitting[0]:
        raise misread(dataset, "the score seems to be in another column", evidence, remedy, "misread-score-column")
    raise misread(dataset, "the boxes look misread", evidence, remedy, "misread-box-format")


def _impossible(dataset: Dataset) -> Flags:
    impossible = dataset.outside_image() | dataset.boxes.has_negative_size()  # The latter needs no image size.
    if dataset.score is not None and other_score_column(dataset):
        impossible |= (dataset.score < 0) | (dataset.score > 1)
    return impossible


def _is_enough(impossible: Flags, settings: Settings) -> bool:
    """Boxes cut off by the frame shrink into it when read as centres, so a change of format takes more evidence."""
    if "box_format" in settings:
        return bool(impossible.sum() >= max(10, 0.2 * len(impossible)))
    return bool(impossible.sum() >= max(min(3, len(impossible)), 0.1 * len(impossible)))


def _other_readings(dataset: Dataset) -> Iterator[tuple[Settings, Dataset]]:
    column_orders: list[tuple[Settings, Dataset]] = [({}, dataset)]
    if column := other_score_column(dataset):
        column_orders.append(({"score_column": column}, with_score_in(column, dataset)))
        yield column_orders[-1]
    for settings, reading in column_orders:
        for box_format in BOX_FORMATS:
            if box_format != dataset.boxes.format:
                boxes = replace(reading.boxes, format=box_format)
                yield {**settings, "box_format": box_format}, replace(reading, boxes=boxes)
