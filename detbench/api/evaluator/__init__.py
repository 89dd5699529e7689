"""Evaluation inside a training loop: batches go in as they come, and ranks merge."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from detbench.api.arguments import Geometries, Input, Metrics, Slices
from detbench.api.config import Config, RawConfig
from detbench.api.evaluate import measure_with_intervals, read_truth
from detbench.api.evaluator.attributes import attribute_columns
from detbench.api.evaluator.batches import Batch, BatchReader, Coordinates, Predictions
from detbench.api.evaluator.known_truth import KnownTruth
from detbench.api.evaluator.padding import check_padding
from detbench.api.evaluator.sides import Items
from detbench.api.evaluator.store import Store
from detbench.api.misread import Checks, MisreadWarning, valid_checks
from detbench.base.errors import InputError, MisreadError, default_code
from detbench.base.options import to_plain
from detbench.base.wording import counted, examples, unknown
from detbench.check.pairing import align
from detbench.hooks.choices import DEFAULT_METRIC, split_entries
from detbench.hooks.registry import Plugins, as_plugin_list
from detbench.measure.choosing import geometry_names, shapes_for
from detbench.measure.geometry import default_geometry
from detbench.measure.interval_settings import Intervals, parse_bootstrap
from detbench.read.shapes import with_shapes
from detbench.read.spec import as_side
from detbench.schema.catalogs import Images
from detbench.schema.columns import factorize
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import BOX_FORMATS, BoxFormat
from detbench.schema.indexing import class_mapping
from detbench.schema.notes import Note
from detbench.schema.origin import FROM_TRUTH
from detbench.schema.result import Result

GOOD_FIT = 0.5
FEWEST_TO_TRUST = 20  # boxes a side
EMPTY_SIDE = Dataset.from_arrays(image=[], label=[], boxes=[], box_format="xyxy")
"""Stands for a side in a config, before any batch is there."""


class Evaluator:
    """Collects per-image predictions, in torchmetrics' form, and scores them against targets or a `ground_truth`.

    `box_format` and `normalized` (fractions of the image) hold for both sides, unless the targets have their own.
    `classes` names the labels: a list counted from 0, a mapping, or `ground-truth` if they count its classes in id
    order. Input that looks misread raises InputError; with `checks="warn"` it gets a warning and a score.
    An evaluator can be pickled; give `plugins` as paths or module names for that.
    """

    def __init__(
        self,
        metrics: Metrics = None,
        *,
        ground_truth: Input | None = None,
        geometry: Geometries = None,
        filter: Mapping[str, Any] | None = None,
        slices: Slices = None,
        box_format: BoxFormat = "xyxy",
        normalized: bool = False,
        target_box_format: BoxFormat | None = None,
        target_normalized: bool | None = None,
        classes: Sequence[str] | Mapping[int, str] | None = None,
        checks: Checks = True,
        plugins: Plugins = (),
    ) -> None:
        for name, value in (("box_format", box_format), ("target_box_format", target_box_format or box_format)):
            if value not in BOX_FORMATS:
                raise InputError(unknown(name, value, BOX_FORMATS), "bad-setting", setting=name)
        if ground_truth is not None and (target_box_format, target_normalized) != (None, None):
            cause = "`target_box_format` and `target_normalized` are for targets, and there are none."
            remedy = 'State them with the file: ground_truth={"path": ..., "box_format": ...}.'
            raise InputError(cause, "bad-setting", remedy=remedy, setting="ground_truth")
        self._has_fitted = False
        self._measuring: dict[str, Any] = {
            "metrics": None if metrics is None else _as_entries(metrics),
            "geometry": geometry_names(geometry, "geometry") or None,
            "filter": filter,
            "slices": slices,
        }
        self._checks = valid_checks(checks)
        self._plugins = as_plugin_list(plugins)
        self._ground_truth = _anchored(ground_truth)
        self._loaded_truth: KnownTruth | None = None
        target_normalized = normalized if target_normalized is None else target_normalized
        chosen = self._config(EMPTY_SIDE, EMPTY_SIDE).metrics  # A typo should fail now, not after an epoch.
        self._reader = BatchReader(
            Coordinates(box_format, normalized),
            Coordinates(target_box_format or box_format, target_normalized),
            shapes_for(chosen),
            sorted({slicing.attribute for metric in chosen for slicing in metric.slices}),
        )
        self._checksum = None if ground_truth is None else self._known_truth().checksum()
        if ground_truth is not None and isinstance(classes, str) and classes == FROM_TRUTH:
            classes = self._known_truth().class_names_in_id_order()
        self._classes = None if classes is None else class_mapping(classes)
        self.reset()

    def __repr__(self) -> str:
        return f"<Evaluator: {counted(len(self._store), 'image')}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded_truth": None}  # Each rank has read it already.

    def reset(self) -> None:
        """Forgets every image."""
        self._store = Store()

    @default_code("bad-arrays")
    def update(self, predictions: Predictions, targets: Items | None = None) -> None:
        """Adds a batch, with one dict an image on each side. A batch that raises adds nothing.

        Predictions have `boxes`, `scores` and `labels`. Targets have `boxes` and `labels`, and optionally
        `iscrowd`, `area`, `difficult`, `image_id` and `orig_size`. Both may have `masks`, `keypoints` or `rotated`.
        For slices, targets have `image_attributes` ({name: value}) or `attributes` ({name: a value an object}).
        With a `ground_truth` there are no targets, and the predictions are `{image_id: prediction}`.
        """
        batch = self._read(predictions, targets)
        if self._classes is not None:
            sides = filter(None, (batch.predictions, batch.targets))
            labels = {label for side in sides for label in factorize(side.columns["label"])[0]}
            if unlisted := labels.difference(self._classes, self._classes.values()):
                cause = f"the batch has the labels {examples(unlisted)}, which `classes` lacks."
                raise InputError(cause, remedy="Add them.")
        self._store.add([batch] if batch.ids else [])

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Adds the images of other evaluators, which stay as they are. Returns this one."""
        for other in others:
            if not isinstance(other, Evaluator):
                cause = f"merge takes evaluators, not {type(other).__name__}."
                raise InputError(cause, remedy="Unpack a list: merge(*others).")
            if differing := [name for name, value in self._settings().items() if other._settings()[name] != value]:
                raise InputError(f"evaluators with different settings cannot merge: see {', '.join(differing)}.")
        stores = [other._store for other in others if other is not self]
        self._store.add([batch for store in stores for batch in store.batches])
        self._store.changed_ids.update(*(store.changed_ids for store in stores))
        return self

    def datasets(self) -> tuple[Dataset, Dataset]:
        """The ground truth and the detections of every image so far, for `evaluate`, `compare` or `convert`."""
        if not self._store.batches:
            raise InputError("the evaluator has no images.", remedy="Call update() first.")
        store = self._store
        ids, positions = store.images_in_order()
        if self._ground_truth is None:
            of_images, of_objects = attribute_columns(store.attributes(positions), self._reader.attributes)
            # Text ids are ids all the same: unlike file names, a.jpg and a.png are two.
            images = Images(ids=ids, sizes=store.sizes("sizes", positions), complete=True, attributes=of_images)
            truth = store.dataset("targets", images, positions, self._reader.targets, self._classes)
            detections = store.dataset("predictions", images, positions, self._reader.predictions, self._classes)
            return replace(truth, extras=of_objects), detections
        known = self._known_truth()
        truth = known.on_images(ids)
        names = truth.images.names if truth.images.ids is None else None  # Names may repeat, so ids go first.
        images = replace(truth.images, names=names, complete=True)
        detections = store.dataset("predictions", images, positions, self._reader.predictions, self._classes)
        if detections.boxes_derived:  # Only now is it known that their shape is the default geometry.
            config = self._config(known.dataset, detections)
            shapes = shapes_for(config.metrics, default_geometry(known.dataset, detections))
            known.dataset = with_shapes(known.dataset, shapes, config.registry)
            truth = known.on_images(ids)
        return truth.read_only(), detections

    def compute(self, *, intervals: Intervals = False, keep_inputs: bool = False) -> Result:
        """Scores every image so far. More may be added afterwards. `intervals` is as for `evaluate`.

        With `keep_inputs` the result holds the boxes, and so has `matches()`. Without, a loop can keep every epoch's.
        """
        bootstrap = parse_bootstrap(intervals)
        sides = self.datasets()
        config = self._config(*sides)
        # Code that has once given boxes and labels rightly goes on doing so, however the model changes.
        checks = bool(self._checks) and not self._has_fitted

        def score(*warning: Note) -> Result:
            # An untrained model may well share no class with a few images.
            pair, notes = align(
                *sides, checks, require_common_class=False, misread=bool(warning), registry=config.registry
            )
            notes = [*config.registry.failures, *notes, *self._store.repeat_notes(), *warning]
            result = measure_with_intervals(pair, notes, config, bootstrap)
            if pair.fit is not None and pair.fit >= GOOD_FIT and min(map(len, sides)) >= FEWEST_TO_TRUST:
                self._has_fitted = True
            return result if keep_inputs else result.without_inputs()

        try:
            # Padding varies with the batch, so an earlier fit proves nothing. It goes first, since the other
            # checks would blame the predictions for it.
            if self._checks:
                self._check_padding(*sides)
            return score()
        except MisreadError as error:
            if self._ground_truth is None and error.setting in ("box_format", "normalized"):
                error.remedy += f" The Evaluator takes that too, and `target_{error.setting}` for the targets alone."
            if self._checks != "warn":
                raise
            warnings.warn(str(error), MisreadWarning, stacklevel=2)
            return score(Note("looks-misread", 1, str(error)))

    def _check_padding(self, truth: Dataset, detections: Dataset) -> None:
        _, positions = self._store.images_in_order()
        if (input_sizes := self._store.sizes("input_sizes", positions)) is not None:
            check_padding(truth, detections, input_sizes)

    def _read(self, predictions: Predictions, targets: Items | None) -> Batch:
        if self._ground_truth is None:
            if targets is None:
                raise InputError("there are no targets.", remedy="Pass them, or give the Evaluator a `ground_truth`.")
            return self._reader.read_pair(predictions, targets)
        if targets is not None:
            remedy = "Pass only the predictions, as {image_id: prediction}."
            raise InputError("the evaluator has a `ground_truth`, and so takes no targets.", remedy=remedy)
        batch = self._reader.read_by_id(predictions)
        known = self._known_truth()
        return batch._replace(ids=[known.key_of(key) for key in batch.ids if key is not None])

    def _config(self, ground_truth: object, detections: Dataset) -> Config:
        return RawConfig.of(ground_truth, detections, self._plugins, reports=[], **self._measuring).finish()

    def _known_truth(self) -> KnownTruth:
        if self._loaded_truth is None:
            config = self._config(self._ground_truth, EMPTY_SIDE)
            dataset = read_truth(config.sides()[0], config.registry, None, config.metrics)
            self._loaded_truth = KnownTruth(dataset)
        return self._loaded_truth

    def _settings(self) -> dict[str, Any]:
        settings = self._measuring | {
            "metrics": self._measuring["metrics"] or _as_entries(DEFAULT_METRIC),
            "box formats and units": [list(self._reader.predictions), list(self._reader.targets)],
            "classes": self._classes,
            "ground_truth": self._checksum,
        }
        return {name: to_plain(value) or None for name, value in settings.items()}


def _as_entries(metrics: object) -> list[dict[str, Any]]:
    return [{name: options} for name, options in split_entries(metrics, "metrics")]


def _anchored(ground_truth: Input | None) -> Input | None:
    """A path stays good if the working folder changes, and an object if it is changed or used up."""
    if isinstance(ground_truth, str | os.PathLike):
        return os.path.abspath(ground_truth)
    return None if ground_truth is None else as_side(ground_truth)
