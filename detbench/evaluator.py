"""Evaluation inside a training loop: batches go in as they come, and ranks merge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.api import Metrics, evaluate
from detbench.choices import DEFAULT_METRIC, split_entries
from detbench.errors import InputError, counted, examples, quoted, unknown
from detbench.measuring import choose_metrics
from detbench.options import to_plain
from detbench.registry import registry_with
from detbench.schema.boxes import BOX_FORMATS, BoxFormat
from detbench.schema.catalog import Key, id_order
from detbench.schema.columns import as_array, factorize, flag_column, float_column, key_column
from detbench.schema.dataset import Dataset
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
        plugins: Iterable[object] = (),
    ) -> None:
        if box_format not in BOX_FORMATS:
            raise InputError(unknown("box_format", box_format, BOX_FORMATS))
        self._metrics = [{name: options} for name, options in split_entries(metrics, "metrics")]
        self._box_format, self._normalized, self._checks = box_format, normalized, checks
        self._classes = classes
        self._plugins = list(plugins)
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
        self._add([_read_image(*both, index) for index, both in enumerate(zip(predictions, targets, strict=True))])

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Adds the images of other evaluators, which stay as they are. Returns this one."""
        for other in others:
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
        truth, found = self._datasets(ids, images)
        result = evaluate(truth, found, self._metrics, checks=self._checks, plugins=self._plugins)
        if not self._unstable:
            return result
        message = (
            f"{counted(len(self._unstable), 'image')} came again with other predictions "
            f"({examples(sorted(self._unstable, key=str))}); one set counts. Was reset() called between epochs?"
        )
        return replace(result, notes=(*result.notes, Note("repeated-images-differ", len(self._unstable), message)))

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
        stacked = [{name: _stack(side, name) for name in side[0]} for side in sides]
        # Both sides get every class that either has: an untrained model may share none with a small sample.
        seen = [key for columns in stacked for key in factorize(columns["label"])[0]]
        classes: Any = self._classes
        if classes is None:
            keys = list(dict.fromkeys(seen))
            named = any(isinstance(key, str) for key in keys)
            classes = sorted(map(str, keys)) if named else {key: str(key) for key in keys}
        all_images = key_column(ids, "image_id")
        truth, found = (
            Dataset.from_arrays(
                image=np.repeat(all_images, [len(own["label"]) for own in side]),
                box_format=self._box_format,
                normalized=self._normalized,
                classes=classes,
                all_images=all_images,
                **columns,
            )
            for side, columns in zip(sides, stacked, strict=True)
        )
        return truth, found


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
