"""Evaluation inside a training loop: batches go in as they come, and ranks merge."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np

from detbench.api.batches import Batch, BatchSide, join_sides, read_batch
from detbench.api.evaluate import Metrics
from detbench.base.arrays import Ints
from detbench.base.errors import InputError, MisreadError, default_code
from detbench.base.options import to_plain
from detbench.base.sorting import expand_ranges
from detbench.base.wording import counted, examples, quoted, unknown
from detbench.check.pairing import align
from detbench.hooks.choices import DEFAULT_METRIC, split_entries
from detbench.hooks.registry import Plugins, as_plugin_list, registry_with
from detbench.measure.metrics import choose_metrics, measure
from detbench.schema.catalogs import Images, Key, id_order
from detbench.schema.columns import factorize
from detbench.schema.dataset import Dataset
from detbench.schema.indexing import class_mapping, index_classes
from detbench.schema.notes import Note
from detbench.schema.result import Result
from detbench.schema.shapes.boxes import BOX_FORMATS, Boxes, BoxFormat

GOOD_FIT = 0.5
FEWEST_TO_TRUST = 20  # boxes a side


class MisreadWarning(UserWarning):
    """An evaluator's input looks misread, so its figures are probably wrong."""


class _Image(NamedTuple):
    batch: Batch
    position: int

    def content(self, side: Literal["predictions", "targets"]) -> list[str]:
        columns: BatchSide = getattr(self.batch, side)
        return columns.content(self.position)


class Evaluator:
    """Collects per-image predictions and targets, in torchmetrics' form, and scores them.

    `classes` names the labels: a list counted from 0, or a mapping. Set `normalized` where boxes are fractions
    of their images. Input that looks misread raises InputError; with `checks="warn"` it gets a warning and a score.
    An evaluator can be pickled; give `plugins` as paths or module names for that.
    """

    def __init__(
        self,
        metrics: Metrics = None,
        *,
        box_format: BoxFormat = "xyxy",
        classes: Sequence[str] | Mapping[int, str] | None = None,
        normalized: bool = False,
        checks: bool | Literal["warn"] = True,
        plugins: Plugins = (),
    ) -> None:
        if box_format not in BOX_FORMATS:
            raise InputError(unknown("box_format", box_format, BOX_FORMATS))
        if checks not in (True, False, "warn"):
            raise InputError(unknown("value of `checks`", checks, ["True", "False", "warn"]), code="bad-setting")
        self._has_fitted = False
        metrics = DEFAULT_METRIC if metrics is None else metrics
        self._metrics = [{name: options} for name, options in split_entries(metrics, "metrics")]
        self._box_format = box_format
        self._normalized = normalized
        self._checks = checks
        self._classes = None if classes is None else class_mapping(classes)
        self._plugins = as_plugin_list(plugins)
        choose_metrics(self._metrics, registry_with(self._plugins))  # A typo should fail now, not after an epoch.
        self.reset()

    def __repr__(self) -> str:
        return f"<Evaluator: {counted(len(self._by_id) or sum(len(batch.ids) for batch in self._batches), 'image')}>"

    def reset(self) -> None:
        """Forgets every image."""
        self._by_id: dict[Key, _Image] = {}
        self._batches: list[Batch] = []
        self._unstable: set[Key] = set()

    @default_code("bad-arrays")
    def update(self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]) -> None:
        """Adds a batch, with one dict an image on each side. A batch that raises adds nothing.

        Predictions have `boxes`, `scores` and `labels`. Targets have `boxes` and `labels`, and optionally
        `iscrowd`, `area`, `difficult` and `image_id`.
        """
        batch = read_batch(predictions, targets)
        if self._classes is not None:
            labels = {label for side in batch[1:] for label in factorize(side.columns["label"])[0]}
            if unlisted := labels.difference(self._classes, self._classes.values()):
                raise InputError(
                    f"the batch has the labels {examples(unlisted)}, which `classes` lacks.", remedy="Add them."
                )
        self._add([batch] if batch.ids else [])

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Adds the images of other evaluators, which stay as they are. Returns this one."""
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(
                    f"merge takes evaluators, not {type(other).__name__}.", remedy="Unpack a list: merge(*others)."
                )
            if other._settings() != self._settings():
                raise InputError(
                    f"evaluators with different settings cannot merge: {self._settings()}, {other._settings()}."
                )
        others = tuple(other for other in others if other is not self)
        self._add([batch for other in others for batch in other._batches])
        self._unstable.update(*(other._unstable for other in others))
        return self

    def compute(self) -> Result:
        """Scores every image so far. More may be added afterwards."""
        if not self._batches:
            raise InputError("the evaluator has no images.", remedy="Call update() before compute().")
        sides = self._datasets()
        extra_notes = self._repeat_notes()
        try:
            return self._scored(sides, extra_notes)
        except MisreadError as error:
            if self._checks != "warn":
                raise
            warnings.warn(str(error), MisreadWarning, stacklevel=2)
            return self._scored(sides, [*extra_notes, Note("looks-misread", 1, str(error))], misread=True)

    def _scored(self, sides: tuple[Dataset, Dataset], extra_notes: list[Note], misread: bool = False) -> Result:
        # Code that has once given boxes and labels rightly goes on doing so, however the model changes.
        checks = bool(self._checks) and not self._has_fitted
        # An untrained model may well share no class with a few images.
        pair, notes = align(*sides, checks=checks, require_common_class=False, misread=misread)
        registry = registry_with(self._plugins)
        result = measure(pair, choose_metrics(self._metrics, registry), [*registry.failures, *notes, *extra_notes])
        if pair.fit is not None and pair.fit >= GOOD_FIT and min(map(len, sides)) >= FEWEST_TO_TRUST:
            self._has_fitted = True
        return result

    def _repeat_notes(self) -> list[Note]:
        if not self._unstable:
            return []
        names = examples(sorted(self._unstable, key=str))
        cause = f"{{count}} came again with other predictions ({names}); one set is kept."
        remedy = "Was reset() called between epochs?"
        return [Note.of("repeated-images-differ", len(self._unstable), "image", cause, remedy=remedy)]

    def _settings(self) -> Any:
        return to_plain([self._metrics, self._box_format, self._normalized, self._classes])

    def _add(self, batches: list[Batch]) -> None:
        named = {key is not None for batch in (*self._batches[:1], *batches) for key in batch.ids}
        if len(named) > 1:
            raise InputError(
                "some images have an `image_id` and some have none.", remedy="Give it for all or for none."
            )
        accepted: dict[Key, _Image] = {}
        unstable = set()
        for batch in batches if True in named else ():
            for index, key in enumerate(batch.ids):
                assert key is not None
                image = _Image(batch, index)
                if earlier := accepted.get(key) or self._by_id.get(key):
                    if earlier.content("targets") != image.content("targets"):
                        raise InputError(
                            f"image_id {quoted(key)} came twice with different targets.",
                            remedy="Give each image its own id.",
                        )
                    if earlier.content("predictions") != image.content("predictions"):
                        unstable.add(key)
                    # Chosen by content, so that the order of batches and ranks cannot matter.
                    image = min(earlier, image, key=lambda candidate: candidate.content("predictions"))
                accepted[key] = image
        self._by_id.update(accepted)
        self._batches += batches
        self._unstable |= unstable

    def _images_in_order(self) -> tuple[Sequence[Key], Ints]:
        """The ids, rising, and where each image stands among those of all the batches."""
        starts = [0, *accumulate(len(batch.ids) for batch in self._batches)]
        if not self._by_id:
            return range(starts[-1]), np.arange(starts[-1])
        start_of = dict(zip(map(id, self._batches), starts, strict=False))
        ids = list(self._by_id)
        order = id_order(ids)
        positions = np.array([start_of[id(image.batch)] + image.position for image in self._by_id.values()])
        return [ids[position] for position in order], positions[order]

    def _datasets(self) -> tuple[Dataset, Dataset]:
        ids, positions = self._images_in_order()
        # Text ids are ids all the same: unlike file names, a.jpg and a.png are two.
        images = Images(ids=ids, complete=True)

        def dataset(sides: list[BatchSide]) -> Dataset:
            joined = join_sides(sides)
            columns = joined.columns
            counts = np.array(joined.counts)
            image = np.repeat(np.arange(len(ids)), counts[positions])
            if not np.array_equal(positions, np.arange(len(counts))):
                _, rows = expand_ranges((np.cumsum(counts) - counts)[positions], counts[positions])
                columns = {name: column.take(rows, axis=0) for name, column in columns.items()}
            classes, label = index_classes(columns.pop("label"), self._classes)
            boxes = Boxes(columns.pop("boxes"), self._box_format, self._normalized)
            optional: dict[str, Any] = columns
            built = Dataset(image, label, boxes, images, classes, **optional)
            built.validate()
            return built

        return dataset([batch.targets for batch in self._batches]), dataset(
            [batch.predictions for batch in self._batches]
        )
