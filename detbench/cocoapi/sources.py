"""What a `COCO` holds until somebody looks at its dicts. Scoring reads these as columns, which is far quicker."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import ArrayError, InputError
from detbench.cocoapi.records import Record, dataset_of, required
from detbench.cocoapi.results import add_outlines, complete
from detbench.hooks.registry import registry_with
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.catalogs import Key
from detbench.schema.dataset import Dataset

HEAD_BYTES = 4096


class Source(ABC):
    image_ids: Collection[Key]

    @abstractmethod
    def document(self) -> Record:
        """The `dataset` of the `COCO`."""

    @abstractmethod
    def columns(self, shape: str) -> Dataset | None:
        """Every annotation, with its id. None where the dicts have to serve."""


class JsonFile:
    """Keeps the bytes, since callers often delete or overwrite a file once they have loaded it."""

    def __init__(self, path: str | os.PathLike[str], holds_results: bool = False) -> None:
        self._holds_results = holds_results
        self.path = Path(path).absolute()
        self._version = self._current_version()
        self.content = self.path.read_bytes()
        self._datasets: dict[str, Dataset | None] = {}

    def decoded(self, kind: type) -> Any:
        try:
            try:
                value = msgspec.json.decode(self.content)
            except msgspec.DecodeError:
                value = json.loads(self.content)  # It takes NaN, and a byte-order mark.
        except ValueError as error:
            raise InputError(f"it is not valid JSON: {error}.", "bad-file", place=self.path) from None
        if not isinstance(value, kind):
            remedy = "Give ground truth to `COCO`, and a list of results to `loadRes`."
            cause = f"it holds a {type(value).__name__}, where a {kind.__name__} is needed."
            raise InputError(cause, "bad-file", place=self.path, remedy=remedy)
        return value

    def dataset(self, shape: str) -> Dataset | None:
        """As the `coco` format reads it, if that gives ids and this shape for every row."""
        for dataset in self._datasets.values():
            if dataset is not None and (shape == "box" or shape in dataset.shapes):
                return dataset
        if shape not in self._datasets:
            self._datasets[shape] = self._read(shape)
        return self._datasets[shape]

    def _read(self, shape: str) -> Dataset | None:
        if self._current_version() != self._version or not self.path.is_file():
            return None
        try:
            origin = parse_source({"path": self.path, "format": "coco"}, None, registry_with(()))
            origin = replace(origin, shapes=frozenset({shape} - {"box"}), only_scored=self._holds_results)
            dataset = read_dataset(origin, registry_with(()))
        except InputError:  # pycocotools also opens files that hold nothing to score, such as captions.
            return None
        has_shapes = shape == "box" or (shape in dataset.shapes and not dataset.shapes[shape].missing().any())
        has_ids = dataset.images.ids is not None and dataset.classes.ids is not None
        return dataset if has_shapes and has_ids and self._current_version() == self._version else None

    def _current_version(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None


class _AnnotationId(msgspec.Struct, gc=False):
    id: int | str


class _Listings(msgspec.Struct):
    images: list[Record]
    categories: list[Record]
    annotations: list[_AnnotationId]


class TruthFile(Source):
    def __init__(self, file: JsonFile) -> None:
        """Raises msgspec's errors, or KeyError, for a file that is not plain COCO."""
        self.file = file
        listings = msgspec.json.decode(file.content, type=_Listings)
        self.images = {image["id"]: image for image in listings.images}
        self.image_ids = list(self.images)
        self.category_ids = [category["id"] for category in listings.categories]
        self._annotation_ids = np.array([annotation.id for annotation in listings.annotations], dtype=object)

    def document(self) -> Record:
        document: Record = self.file.decoded(dict)
        return document

    def columns(self, shape: str) -> Dataset | None:
        dataset = self.file.dataset(shape)
        if dataset is None or len(dataset) != len(self._annotation_ids):
            return None  # The reader leaves out the annotations of unlisted classes.
        return replace(dataset, extras={**dataset.extras, "id": self._annotation_ids})


class Results(Source):
    def __init__(self, truth: Any, image_ids: Collection[Key]) -> None:
        self._truth = truth
        self.image_ids = image_ids

    @abstractmethod
    def records(self) -> list[Record]:
        """Each with its id and area."""

    def document(self) -> Record:
        truth = self._truth.dataset
        records = self.records()
        add_outlines(records)
        images = list(truth.get("images", ()))
        if records and "caption" in records[0]:
            captioned = set(self.image_ids)
            images = [image for image in images if image["id"] in captioned]
        copied = deepcopy({"info": truth.get("info", {}), "categories": truth.get("categories", [])})
        return {**copied, "images": images, "annotations": records}


class ResultList(Results):
    """The caller still holds these dicts, so they are read afresh each time."""

    def __init__(self, truth: Any, records: list[Record]) -> None:
        super().__init__(truth, dict.fromkeys(required(records, "image_id")))
        self._records = list(complete(records))

    def records(self) -> list[Record]:
        return self._records

    def columns(self, shape: str) -> Dataset:
        if shape == "mask":
            add_outlines(self._records)
        return dataset_of(self._records, shape, "detections")


class ResultFile(Results):
    def __init__(self, truth: Any, file: JsonFile, boxes: Dataset) -> None:
        super().__init__(truth, boxes.images.ids or ())
        self.file = file
        self.has_only_boxes = not boxes.held_shapes()

    def records(self) -> list[Record]:
        return complete(self.file.decoded(list))

    def columns(self, shape: str) -> Dataset | None:
        dataset = self.file.dataset(shape)
        if dataset is None or dataset.score is None:
            return None
        masks: Any = dataset.shapes.get("mask") if dataset.boxes_derived else None
        if masks is None and dataset.boxes_derived and "keypoints" in dataset.shapes:
            # If the first record has no box, pycocotools replaces those of the others too.
            return _numbered(replace(dataset, boxes=dataset.shapes["keypoints"].enclosing()))
        if masks is None:
            return _numbered(dataset)
        # Polygons have no area until they are on an image.
        return _numbered(replace(dataset, area=masks.areas())) if masks.is_rle.all() else None


class ResultArray(Results):
    """Areas are computed in the array's own precision, which can decide the size range."""

    def __init__(self, truth: Any, table: NDArray[Any]) -> None:
        if table.ndim != 2 or table.shape[1] != 7:
            cause = f"an array of results must have the shape (n, 7), not {table.shape}."
            raise ArrayError(cause, remedy="Its columns are image id, left, top, width, height, score and class id.")
        self._table = table.copy()
        self._dataset = Dataset.from_arrays(
            image=table[:, 0], boxes=table[:, 1:5], score=table[:, 5], label=table[:, 6], box_format="xywh"
        )
        super().__init__(truth, self._dataset.images.keys)

    def records(self) -> list[Record]:
        records = [
            {"image_id": int(image), "bbox": box, "score": score, "category_id": int(label)}
            for image, *box, score, label in self._table
        ]
        return complete(records)

    def columns(self, shape: str) -> Dataset | None:
        if shape != "box":
            return None
        area = self._table[:, 3] * self._table[:, 4]
        return _numbered(replace(self._dataset, area=area.astype(np.float64)))


def _numbered(results: Dataset) -> Dataset:
    return replace(results, extras={"id": np.arange(1, len(results) + 1)})


def results_source(truth: Any, given: object) -> Results:
    if isinstance(given, np.ndarray):
        return ResultArray(truth, given)
    if isinstance(given, str | os.PathLike):
        file = JsonFile(given, holds_results=True)
        head = file.content[:HEAD_BYTES]
        # Results that have another shape are as a rule scored by it, and one reading then serves the boxes too.
        shape = "keypoints" if b'"keypoints"' in head else "mask" if b'"segmentation"' in head else "box"
        dataset = None
        if head.lstrip().startswith(b"["):
            dataset = file.dataset(shape)
            if dataset is None:
                dataset = file.dataset("box")
        return ResultList(truth, file.decoded(list)) if dataset is None else ResultFile(truth, file, dataset)
    if not isinstance(given, list):
        raise ArrayError(f"`loadRes` takes a path, a list of results or an array, not {type(given).__name__}.")
    return ResultList(truth, given)
