"""Evaluation inside a training loop: batches go in as they come, and ranks merge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.align.join import align
from detbench.api import Metrics
from detbench.choices import DEFAULT_METRIC, split_entries
from detbench.errors import InputError, counted, examples, quoted, unknown
from detbench.measuring import choose_metrics, measure
from detbench.options import to_plain
from detbench.registry import Plugins, as_plugin_list, registry_with
from detbench.schema.boxes import BOX_FORMATS, BoxFormat
from detbench.schema.catalog import Images, Key, id_order
from detbench.schema.columns import as_array, flag_column, float_column, key_column
from detbench.schema.dataset import Dataset, class_mapping
from detbench.schema.result import Note, Result

Columns = dict[str, NDArray[Any]]
"""One image's predictions or targets."""


class _Image(NamedTuple):
    predictions: Columns
    targets: Columns


class Evaluator:
    """Collects per-image predictions and targets, in torchmetrics' form, and scores them.

    `classes` names the labels: a list counted from 0, or a mapping. Set `normalized` where boxes are fractions
    of their images. An evaluator can be pickled; give `plugins` as paths or module names for that.
    """

    def __init__(
        self,
        metrics: Metrics = (DEFAULT_METRIC,),
        *,
        box_format: BoxFormat = "xyxy",
        classes: Sequence[str] | Mapping[int, str] | None = None,
        normalized: bool = False,
        checks: bool = True,
        plugins: Plugins = (),
    ) -> None:
        if box_format not in BOX_FORMATS:
            raise InputError(unknown("box_format", box_format, BOX_FORMATS))
        self._metrics = [{name: options} for name, options in split_entries(metrics, "metrics")]
        self._box_format, self._normalized, self._checks = box_format, normalized, checks
        self._classes = None if classes is None else class_mapping(classes)
        self._plugins = as_plugin_list(plugins)
        choose_metrics(self._metrics, registry_with(self._plugins))  # A typo should fail now, not after an epoch.
        self.reset()

    def __repr__(self) -> str:
        return f"<Evaluator: {counted(len(self._by_id) + len(self._in_order), 'image')}>"

    def reset(self) -> None:
        """Forgets every image."""
        self._by_id: dict[Key, _Image] = {}
        self._in_order: list[_Image] = []
        self._unstable: set[Key] = set()

    def update(self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]) -> None:
        """Adds a batch, with one dict an image on each side. A batch that raises adds nothing.

        Predictions have `boxes`, `scores` and `labels`. Targets have `boxes` and `labels`, and optionally
        `iscrowd`, `area`, `difficult` and `image_id`.
        """
        for name, batch in (("predictions", predictions), ("targets", targets)):
            if not isinstance(batch, Sequence) or not all(isinstance(item, Mapping) for item in batch):
                raise InputError(f"{name} must be a list with one dict an image, not {quoted(batch)}.")
        if len(predictions) != len(targets):
            raise InputError(
                f"there are {len(predictions)} predictions for {len(targets)} targets. Give one dict an image."
            )
        entries = [_read_image(*both, index) for index, both in enumerate(zip(predictions, targets, strict=True))]
        if self._classes is not None:
            labels = {label for _, image in entries for side in image for label in side["label"].tolist()}
            if strangers := labels.difference(self._classes, self._classes.values()):
                raise InputError(f"the batch has the labels {examples(strangers)}, which `classes` lacks. Add them.")
        self._add(entries)

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Adds the images of other evaluators, which stay as they are. Returns this one."""
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(f"merge takes evaluators, not {type(other).__name__}. Unpack a list: merge(*others).")
            if other._settings() != self._settings():
                raise InputError(
                    f"evaluators with different settings cannot merge: {self._settings()}, {other._settings()}."
                )
        others = tuple(other for other in others if other is not self)
        self._add([entry for other in others for entry in other._entries()])
        self._unstable.update(*(other._unstable for other in others))
        return self

    def compute(self) -> Result:
        """Scores every image so far. More may be added afterwards."""
        entries = self._entries()
        if not entries:
            raise InputError("the evaluator has no images. Call update() before compute().")
        ids: list[Key] = [index if key is None else key for index, (key, _) in enumerate(entries)]
        order = id_order(ids)
        ids, images = [ids[at] for at in order], [entries[at][1] for at in order]
        # An untrained model may well share no class with a few images.
        pair, notes = align(*self._datasets(ids, images), checks=self._checks, require_common_class=False)
        registry = registry_with(self._plugins)
        return measure(pair, choose_metrics(self._metrics, registry), [*registry.failures, *notes, *self._own_notes()])

    def _own_notes(self) -> list[Note]:
        if not self._unstable:
            return []
        message = (
            f"{counted(len(self._unstable), 'image')} came again with other predictions "
            f"({examples(sorted(self._unstable, key=str))}); one set counts. Was reset() called between epochs?"
        )
        return [Note("repeated-images-differ", len(self._unstable), message)]

    def _settings(self) -> Any:
        return to_plain([self._metrics, self._box_format, self._normalized, self._classes])

    def _entries(self) -> list[tuple[Key | None, _Image]]:
        return [*self._by_id.items(), *((None, image) for image in self._in_order)]

    def _add(self, entries: list[tuple[Key | None, _Image]]) -> None:
        unnamed = [image for key, image in entries if key is None]
        if (unnamed or self._in_order) and (self._by_id or len(unnamed) < len(entries)):
            raise InputError("some images have an `image_id` and some have none. Give it for all or for none.")
        accepted: dict[Key, _Image] = {}
        unstable = set()
        for key, image in entries:
            if key is None:
                continue
            if earlier := accepted.get(key) or self._by_id.get(key):
                if _content(earlier.targets) != _content(image.targets):
                    raise InputError(
                        f"image_id {quoted(key)} came twice with different targets. Give each image its own id."
                    )
                if _content(earlier.predictions) != _content(image.predictions):
                    unstable.add(key)
                    # Chosen by content, so that the order of batches and ranks cannot matter.
                    image = min(earlier, image, key=lambda own: _content(own.predictions))
            accepted[key] = image
        self._by_id.update(accepted)
        self._in_order += unnamed
        self._unstable |= unstable

    def _datasets(self, ids: list[Key], images: list[_Image]) -> tuple[Dataset, Dataset]:
        sides = [[image.targets for image in images], [image.predictions for image in images]]
        # Text ids are ids all the same: unlike file names, a.jpg and a.png are two.
        catalog = Images(ids=ids, complete=True)
        truth, found = (
            Dataset.from_arrays(
                image=np.repeat(np.arange(len(ids)), [len(own["label"]) for own in side]),
                box_format=self._box_format,
                normalized=self._normalized,
                classes=self._classes,
                all_images=np.arange(len(ids)),
                **{name: _stack(side, name) for name in side[0]},
            )
            for side in sides
        )
        return replace(truth, images=catalog), replace(found, images=catalog)


def _stack(side: list[Columns], name: str) -> NDArray[Any]:
    return np.concatenate([own[name] for own in side if len(own[name])] or [side[0][name]])


def _content(columns: Columns) -> list[str]:
    return [repr(column.tolist()) for column in columns.values()]


def _read_image(prediction: Mapping[str, Any], target: Mapping[str, Any], index: int) -> tuple[Key | None, _Image]:
    side = "predictions"
    try:
        predictions = _read_columns(prediction, scored=True)
        ids = _read_id(prediction)
        side = "targets"
        targets = _read_columns(target, scored=False)
        ids |= _read_id(target)
        if len(ids) > 1:
            raise InputError(f"its `image_id` is not that of its predictions: {examples(ids)}. Keep the lists in step.")
    except InputError as error:
        raise InputError(f"{side}[{index}]: {error}") from error
    return next(iter(ids), None), _Image(predictions, targets)


def _read_id(item: Mapping[str, Any]) -> set[Key]:
    if item.get("image_id") is None:
        return set()
    ids = key_column(as_array(item["image_id"], "image_id").ravel(), "image_id").tolist()
    if len(ids) != 1:
        raise InputError(f"`image_id` must be one number or name, not {quoted(ids)}.")
    return set(ids)


def _read_columns(item: Mapping[str, Any], scored: bool) -> Columns:
    """Copies of an image's columns, under the names that `Dataset.from_arrays` takes."""
    for key in ("boxes", "labels", "scores") if scored else ("boxes", "labels"):
        if key not in item:
            hint = " Predictions come first, then targets." if key == "scores" else ""
            raise InputError(f"`{key}` is missing; it has {examples(item, limit=8)}.{hint}")
    boxes = float_column(item["boxes"], "boxes", width=4)
    columns = {"boxes": boxes, "label": key_column(item["labels"], "labels").copy()}
    if scored:
        columns["score"] = float_column(item["scores"], "scores")
    else:
        area = item.get("area")
        columns["area"] = np.full(len(boxes), np.nan) if area is None else float_column(area, "area")
        for name, key in (("crowd", "iscrowd"), ("difficult", "difficult")):
            columns[name] = np.zeros(len(boxes), np.bool_) if item.get(key) is None else flag_column(item[key], key)
    for name, column in columns.items():
        if len(column) != len(boxes):
            raise InputError(f"it has {counted(len(boxes), 'box')} but {counted(len(column), f'{name} value')}.")
        if name in ("boxes", "score") and not np.isfinite(column).all():
            raise InputError(f"a {name.removesuffix('es')} is NaN or infinite. Has the model diverged?")
    return columns
