"""Reads the regions of Label Studio's tasks."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np

from detbench.hooks.helpers import Floats, Origin, examples, quoted, valid_sizes
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Source
from detbench_formats.label_studio import LabelStudioOptions, task_files
from detbench_formats.label_studio.tasks import Result, Task, annotations_of, image_name, only_answer, predictions_of
from detbench_formats.shared.drawings import skipped_notes
from detbench_formats.shared.drawn_attributes import attribute_columns
from detbench_formats.shared.regions import ImagePlaces, Outlines, ellipse_points, with_attributes, with_drawn_shapes
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.values import distinct, whole_scores

RECTANGLES = frozenset(("rectanglelabels", "rectangle"))
ELLIPSES = frozenset(("ellipselabels", "ellipse"))
WITH_AREA = RECTANGLES | ELLIPSES | {"polygonlabels", "polygon"}
WITHOUT_AREA = ("keypointlabels", "keypoint", "vectorlabels", "vector")
NOT_READ = ("brushlabels", "brush", "bitmasklabels", "bitmask", "magicwand", "videorectangle")
REGIONS = WITH_AREA | {*WITHOUT_AREA, *NOT_READ}
Attributes = dict[str, object]


class Regions:
    """Gathers one row for each label of each region."""

    def __init__(self, options: LabelStudioOptions, origin: Origin) -> None:
        self.options = options
        self.origin = origin
        self.results: list[Result] = []
        self.labels: list[str | int] = []
        self.numbers: list[int] = []
        self.attributes: dict[int, Attributes] = {}  # by row
        self.skipped: Counter[str] = Counter()

    def add(self, results: Sequence[Result], place: str) -> Attributes:
        """Returns what the results say of the whole image."""
        others = [result for result in results if result.type not in WITH_AREA]
        labels_of, attributes_of = self._labels_and_attributes(results, place) if others else ({}, {})
        control = self.options.from_name
        for number, result in enumerate(results, 1):
            if result.type not in WITH_AREA or (control and result.from_name != control):
                continue
            value = result.value
            labels = value.rectanglelabels or value.polygonlabels or value.ellipselabels or labels_of.get(result.id)
            if not labels:
                raise InputError("the region has no label.", place=f"{place}, result {number}", remedy="Add one.")
            for label in labels:
                if result.id in attributes_of:
                    self.attributes[len(self.results)] = attributes_of[result.id]
                self.results.append(result)
                self.labels.append(label)
                self.numbers.append(number)
        of_image = (_attribute(result) for result in others if not _of_region(result))
        return {name: value for name, value in of_image if value is not None}

    def _labels_and_attributes(
        self, results: Sequence[Result], place: str
    ) -> tuple[dict[object, Sequence[str | int]], dict[object, Attributes]]:
        """The labels and attributes that stand in results of their own, by the id of their region."""
        labels: dict[object, Sequence[str | int]] = {}
        attributes: dict[object, Attributes] = {}
        region_ids = {result.id for result in results if result.type in REGIONS}
        for result in results:
            if result.type in WITH_AREA:
                continue
            is_chosen = self.options.from_name in (None, result.from_name)
            is_unknown_region = result.id not in region_ids and _of_region(result)
            if (result.type in NOT_READ or is_unknown_region) and is_chosen:
                cause = f"has a region of type {quoted(result.type)}; only rectangles, polygons and ellipses are read."
                remedy = f"To read those of another tag than {quoted(result.from_name)}, set {{setting}} to its name."
                raise self.origin.error(cause, remedy, "from_name", place=place)
            name, value = _attribute(result)
            if result.type in WITHOUT_AREA and is_chosen:
                self.skipped[result.type] += 1
            elif result.type == "labels":
                labels[result.id] = result.value.labels
            elif value is not None and result.id is not None:
                attributes.setdefault(result.id, {})[name] = value
        return labels, attributes


def _attribute(result: Result) -> tuple[str, object]:
    value = result.value
    number = value.rating if value.number is None else value.number
    return result.from_name, ", ".join(map(str, value.choices)) or number


def _of_region(result: Result) -> bool:
    """What is said of a region repeats the region's geometry."""
    return bool(result.value.points) or not math.isnan(result.value.x)


def read(source: Source, options: LabelStudioOptions) -> Dataset:
    origin = source.origin
    file = only_file(source, task_files(source), "Label Studio JSON")
    tasks = source.json(list[Task], file) if source.head(file).lstrip().startswith("[") else [source.json(Task, file)]
    annotations = list(map(annotations_of, tasks))
    only_predictions = not any(annotations) and any(task.predictions for task in tasks)
    by_default = origin.role == "detections" or (origin.role is None and only_predictions)
    reads_predictions = options.use == "predictions" or (options.use is None and by_default)
    answers = predictions_of(tasks, options, origin) if reads_predictions else annotations
    if not any(answers):
        raise origin.error("no task has an annotation.", "To read predictions, set {setting}.", "use", "predictions")

    regions = Regions(options, origin)
    names = []
    image_attributes = []
    row_ends = []
    unlabelled = []
    for number, (task, task_answers) in enumerate(zip(tasks, answers, strict=True), 1):
        place = f"{file}, task {number}"
        name = image_name(task, options, origin, place)
        if not task_answers and not reads_predictions:
            unlabelled.append(name)
            continue
        results = only_answer(task_answers, options, origin, place).result if task_answers else None
        image_attributes.append(regions.add(results or [], place))
        names.append(name)
        row_ends.append(len(regions.results))
    if options.from_name and not regions.results:
        raise origin.error(f"has no region of {quoted(options.from_name)}.", "Check {setting}.", "from_name")

    image = np.repeat(np.arange(len(names)), np.diff(row_ends, prepend=0))
    places = ImagePlaces([file], np.zeros_like(image), np.array(regions.numbers, np.int64), "result", names, image)
    images = Images(names=names, complete=True, attributes=attribute_columns(image_attributes, source))
    dataset = _dataset(regions, images, places, source)
    if reads_predictions:
        scores = [result.value.score if result.score is None else result.score for result in regions.results]
        score = np.array(scores, dtype=np.float64)
        if origin.role != "ground_truth" and dataset.score is None:
            dataset = replace(dataset, score=whole_scores(score, places, source) if len(score) else score)
    elif count := sum(bool(task.predictions) for task in tasks):
        source.unread["predictions"] = count
    if unlabelled:
        cause = f"Left out {{count}} of {source.path} that nobody has labelled ({examples(unlabelled)})."
        dataset = dataset.noted(Note.of("unlabelled-tasks", len(unlabelled), "task", cause))
    return dataset.noted(*skipped_notes(regions.skipped, source))


def _dataset(regions: Regions, images: Images, places: ImagePlaces, source: Source) -> Dataset:
    """In pixels or, where some results do not state their image's size, in fractions."""
    results = regions.results
    fields = attrgetter("value.x", "value.y", "value.width", "value.height", "value.rotation")
    numbers = np.fromiter(chain.from_iterable(map(fields, results)), np.float64).reshape(-1, 5)
    sides = [np.array(list(map(attrgetter(f"original_{side}"), results)), np.float64) for side in ("width", "height")]
    stated_sizes = valid_sizes(np.column_stack(sides))
    sizes = np.full((len(images), 2), np.nan)
    is_stated = ~np.isnan(stated_sizes[:, 0])
    sizes[places.image[is_stated]] = stated_sizes[is_stated]
    scale = sizes[places.image]
    is_rectangle = np.array([result.type in RECTANGLES for result in results], dtype=np.bool_)
    if normalized := bool(np.isnan(scale).any()):
        if (is_turned := numbers[:, 4] % 360 != 0).any():
            cause = "the region is turned, which takes the image's size, and some results do not state it."
            remedy = "Add `original_width` and `original_height` to every result."
            raise InputError(cause, place=places.describe(is_turned.argmax()), remedy=remedy)
        scale = np.ones_like(scale)

    class_names, label = distinct(regions.labels, lambda name: str(name).strip())
    dataset = Dataset(
        image=places.image,
        label=label,
        boxes=Boxes(numbers[:, :4] * np.tile(scale, 2) / 100, "xywh", normalized),
        images=replace(images, sizes=sizes),
        classes=Classes(names=class_names),
        places=places,
    )
    rows = np.flatnonzero(~is_rectangle)
    polygons = [_percentages(results[row], scale[row]) for row in rows.tolist()]
    lengths = np.array(list(map(len, polygons)), dtype=np.int64)
    points = np.fromiter(chain.from_iterable(chain.from_iterable(polygons)), np.float64).reshape(-1, 2)
    outlines = Outlines(rows, lengths, points * scale[rows].repeat(lengths, axis=0) / 100)
    dataset = with_drawn_shapes(dataset, source, outlines, np.where(is_rectangle, numbers[:, 4], 0))
    if not regions.attributes:
        return dataset
    records = [regions.attributes.get(row, {}) for row in range(len(results))]
    return with_attributes(dataset, attribute_columns(records, source), source)


def _percentages(result: Result, size: Floats) -> Sequence[Sequence[float]]:
    """The points of an outline. An ellipse is turned about its centre, in pixels."""
    value = result.value
    if result.type not in ELLIPSES:
        return value.points
    x, y, x_radius, y_radius = np.tile(size, 2) * (value.x, value.y, value.x_radius, value.y_radius)
    points: list[list[float]] = (ellipse_points(x, y, x_radius, y_radius, np.radians(value.rotation)) / size).tolist()
    return points
