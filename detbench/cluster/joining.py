"""Joins the two sides once, by putting stand-ins through the code that reads and aligns on one machine.

A stand-in has all of a side's images and classes, but only the first row of each. Every decision comes out as it
would with all the rows, and where each image and class went is then applied to the real ones.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from detbench.api.config import Config
from detbench.base.arrays import Flags, Ints
from detbench.base.errors import InputError
from detbench.check.pairing import align
from detbench.cluster.notes import with_detection_count
from detbench.cluster.parts import Columns, Whole, emptied, filled, stacked, taken
from detbench.cluster.survey import Survey, Tally, first_rows
from detbench.cluster.workers import Workers
from detbench.hooks.registry import Registry
from detbench.read.image_lookup import join_images
from detbench.read.image_set import rows_in_image_set, waits_for_truth
from detbench.read.load import read_dataset
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.shapes.boxes import Boxes


@dataclass(frozen=True, eq=False, repr=False)
class Traced(Dataset):
    """A dataset that remembers where each of its first images and classes is now, or -1."""

    went: dict[str, Ints] = field(default_factory=dict)

    def reindexed(self, column: str, new_position: Ints, **catalog: Any) -> Dataset:
        went = self.went | {column: np.append(new_position, -1)[self.went[column]]}
        return Dataset.reindexed(replace(self, went=went), column, new_position, **catalog)


@dataclass(frozen=True, eq=False)
class Side:
    survey: Survey
    stated: Traced
    """The stand-in with its own options applied, before it met the other side."""
    went: dict[str, Ints]
    """For each `image` and `label` of the survey, its position in the pair, or -1."""
    kept_images: Flags
    """Whether the rows on each image of the survey are scored."""

    def loses_rows(self) -> bool:
        lost_classes = self.survey.class_rows[self.went["label"] < 0]
        return bool(self.survey.image_rows[~self.kept_images].any() or lost_classes.any())

    def rows_by_image(self, image_count: int) -> Ints:
        """For the images of the pair."""
        rows = self.survey.image_rows[self.kept_images]
        return np.bincount(self.went["image"][self.kept_images], rows, image_count).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Joined:
    pair: Pair
    """Without rows."""
    truth: Side
    detections: Side
    notes: list[Note]

    def rows_by_image(self) -> Ints:
        image_count = len(self.pair.truth.images)
        return self.truth.rows_by_image(image_count) + self.detections.rows_by_image(image_count)


def as_if_read(dataset: Dataset, registry: Registry) -> Dataset:
    """Applies the options that are common to all formats, as though the reader had returned this."""
    origin = dataset.origin
    entry = registry.formats.get(origin.format)
    stand_in = replace(entry, item=replace(entry.item, read=lambda source, options: dataset))
    registry = copy(registry)
    registry.formats = replace(registry.formats, by_name={entry.item.name: stand_in})
    read = read_dataset(origin, registry)
    return replace(read, origin=replace(read.origin, files_read=read.origin.files_read | origin.files_read))


def join(truth: Survey, detections: Survey, workers: Workers, config: Config) -> Joined:
    joined = _join_stand_ins(truth, detections, config)
    if joined.truth.loses_rows() or joined.detections.loses_rows():
        # A first row that was dropped can no longer stand for the other rows of its class or image.
        truth, detections = (_surveyed_again(side, workers) for side in (joined.truth, joined.detections))
        joined = _join_stand_ins(truth, detections, config)
    return replace(joined, notes=[_recounted(note, joined) for note in joined.notes])


def _stand_in(survey: Survey, registry: Registry) -> Traced:
    """Its boxes are distinct, and sound in any format and units, so that only the real ones can draw a complaint."""
    rows = taken(survey.witnesses, np.unique(survey.witnesses["row"], return_index=True)[1])
    count, frame = len(rows["row"]), survey.frame
    rows |= {
        "boxes": np.outer(np.linspace(0.01, 0.02, count), [1, 1, 2, 2]),
        "score": np.zeros(count),
        "area": np.full(count, survey.largest_area),
        **dict.fromkeys(("crowd", "difficult"), np.zeros(count, dtype=np.bool_)),
    }
    went = {"image": np.arange(len(frame.images)), "label": np.arange(len(frame.classes))}
    return _traced(
        as_if_read(Traced(**vars(filled(replace(frame, extras={}), rows, survey.whole)), went=went), registry)
    )


def _traced(dataset: Dataset) -> Traced:
    assert isinstance(dataset, Traced)
    return dataset


def _join_stand_ins(truth: Survey, detections: Survey, config: Config) -> Joined:
    stated_truth, stated = (_stand_in(side, config.registry) for side in (truth, detections))
    try:
        # A misreading explains more than "no class in common" does, so with checks the sample finds either.
        pair, notes = align(stated_truth, stated, checks=False, require_common_class=not config.checks)
    except InputError as error:
        if error.code != "unknown-images":
            raise
        rows = _rows_on_unknown_images(stated_truth, stated, detections)
        raise InputError(with_detection_count(str(error), rows), error.code) from None

    sides, frames = [], []
    for survey, before, after in ((truth, stated_truth, pair.truth), (detections, stated, pair.detections)):
        went = _traced(after).went
        kept = went["image"] >= 0
        if survey is detections and waits_for_truth(before):
            kept &= np.isin(went["image"], _in_image_set(after))
        sides.append(Side(survey, before, went, kept))
        plain: dict[str, Any] = {name: own for name, own in vars(emptied(after)).items() if name != "went"}
        frames.append(replace(Dataset(**plain), extras=survey.frame.extras))
    return Joined(Pair(frames[0], frames[1], pair.class_names), sides[0], sides[1], notes)


def _in_image_set(detections: Dataset) -> Ints:
    every = np.arange(len(detections.images))
    boxes = Boxes(np.zeros((len(every), 4)), "xyxy")
    one_each = Dataset(every, every, boxes, detections.images, detections.classes, origin=detections.origin)
    return rows_in_image_set(one_each).image


def _first_kept_rows(whole: Whole, parts: list[int], kept: dict[str, Flags]) -> dict[str, Columns]:
    rows = whole.read(parts)
    rows = taken({name: rows[name] for name in ("row", "image", "label")}, kept["image"][rows["image"]])
    return {"label": first_rows(rows, "label"), "image": first_rows(taken(rows, kept["label"][rows["label"]]), "image")}


def _surveyed_again(side: Side, workers: Workers) -> Survey:
    """With first rows that will be kept too, and with classes counted on the images that are."""
    survey = side.survey
    if not side.loses_rows():
        return survey
    kept = workers.hold({"image": side.kept_images, "label": side.went["label"] >= 0})
    tallies = {"image": Tally("image"), "label": Tally("label")}
    for found in survey.over(side.kept_images, workers, _first_kept_rows, kept):
        for by, tally in tallies.items():
            tally.add(found[by])
    witnesses = stacked([survey.witnesses, *(tally.firsts() for tally in tallies.values())])
    return replace(survey, witnesses=witnesses, class_rows=tallies["label"].counts(len(survey.class_rows)))


def _rows_on_unknown_images(truth: Dataset, detections: Traced, survey: Survey) -> int:
    by_name = detections.origin.options.image_ids == "names"
    unknown = join_images(truth.images, detections.images, "", "", by_name).position < 0
    return int(survey.image_rows[np.append(unknown, False)[detections.went["image"]]].sum())


def _recounted(note: Note, joined: Joined) -> Note:
    """Two notes count the rows of a stand-in, where the real ones are meant."""
    truth, side = joined.truth.stated, joined.detections
    if note.code in ("unknown-images", "outside-image-set"):
        rows = _rows_on_unknown_images(truth, side.stated, side.survey)
        return Note(note.code, rows, with_detection_count(note.message, rows))
    if note.code == "unknown-classes":
        unknown = (side.went["label"] < 0) | (side.went["label"] >= len(truth.classes))
        return replace(note, message=with_detection_count(note.message, int(side.survey.class_rows[unknown].sum())))
    return note
