"""What a `COCO` holds until somebody looks at its dicts. Scoring reads these as columns, which is far quicker."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.api.evaluate import load
from detbench.base.errors import ArrayError, InputError
from detbench.cocoapi.records import Record, dataset_of, required
from detbench.cocoapi.results import add_outlines, complete, records_of_array
from detbench.schema.catalogs import Key
from detbench.schema.dataset import Dataset

FEW_IMAGES = 0.05  # To score a smaller share of a file, as batch by batch, an index of dicts is quicker.


class Source(ABC):
    @abstractmethod
    def document(self) -> Record:
        """The `dataset` of the `COCO`."""

    @abstractmethod
    def columns(self, shape: str, image_count: int) -> Dataset | None:
        """Every annotation, in order to score so many images. None where the dicts have to serve."""


class JsonFile:
    """Keeps the bytes, since callers often delete or overwrite a file once they have loaded it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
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
            dataset = load(self.path, format="coco", geometry=shape)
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


class _Numbered(msgspec.Struct, gc=False):
    id: int | str


class _Listings(msgspec.Struct):
    images: list[Record]
    categories: list[Record]
    annotations: list[_Numbered]


class TruthFile(Source):
    def __init__(self, file: JsonFile) -> None:
        """Raises msgspec's errors, or KeyError, for a file that is not plain COCO."""
        self.file = file
        listings = msgspec.json.decode(file.content, type=_Listings)
        self.images = {image["id"]: image for image in listings.images}
        self.category_ids = [category["id"] for category in listings.categories]
        self._ids = np.array([annotation.id for annotation in listings.annotations], dtype=object)

    def document(self) -> Record:
        document: Record = self.file.decoded(dict)
        return document

    def columns(self, shape: str, image_count: int) -> Dataset | None:
        dataset = self.file.dataset(shape) if image_count >= FEW_IMAGES * len(self.images) else None
        if dataset is None or len(dataset) != len(self._ids):  # The reader leaves out those of unlisted classes.
            return None
        return replace(dataset, extras={**dataset.extras, "id": self._ids})


class Results(Source):
    def __init__(self, truth: Any) -> None:
        self._truth = truth

    @abstractmethod
    def records(self) -> list[Record]:
        """Each with its id and area."""

    @abstractmethod
    def image_ids(self) -> Iterable[Key]:
        """Those of the images that have results."""

    def document(self) -> Record:
        truth = self._truth.dataset
        records = self.records()
        add_outlines(records)
        images = list(truth.get("images", ()))
        if records and "caption" in records[0]:
            captioned = set(self.image_ids())
            images = [image for image in images if image["id"] in captioned]
        copied = deepcopy({"info": truth.get("info", {}), "categories": truth.get("categories", [])})
        return {**copied, "images": images, "annotations": records}


class ResultList(Results):
    """The caller still holds these dicts, so they are read afresh each time."""

    def __init__(self, truth: Any, records: list[Record]) -> None:
        super().__init__(truth)
        self._image_ids = dict.fromkeys(required(records, "image_id"))
        complete(records)
        self._records = list(records)

    def records(self) -> list[Record]:
        return self._records

    def image_ids(self) -> Iterable[Key]:
        return self._image_ids

    def columns(self, shape: str, image_count: int) -> Dataset | None:
        if image_count < FEW_IMAGES * len(self._image_ids):
            return None
        if shape == "mask":
            add_outlines(self._records)
        return dataset_of(self._records, shape, "detections")


class ResultColumns(Results):
    def __init__(self, truth: Any, dataset: Dataset) -> None:
        super().__init__(truth)
        self._dataset = dataset

    def image_ids(self) -> Iterable[Key]:
        return self._dataset.images.ids or ()

    def _with_shape(self, shape: str) -> Dataset | None:
        return self._dataset if shape == "box" else None

    def columns(self, shape: str, image_count: int) -> Dataset | None:
        dataset = self._with_shape(shape) if image_count >= FEW_IMAGES * len(self._dataset.images) else None
        if dataset is None or dataset.score is None:
            return None
        sized_by = dataset.shapes.get("mask", dataset.boxes) if dataset.boxes_derived else dataset.boxes
        if not np.all(getattr(sized_by, "is_rle", True)):  # Polygons have no area until they are on an image.
            return None
        return replace(dataset, area=sized_by.areas(), extras={"id": np.arange(1, len(dataset) + 1)})


class ResultFile(ResultColumns):
    def __init__(self, truth: Any, file: JsonFile, dataset: Dataset) -> None:
        super().__init__(truth, dataset)
        self.file = file

    def has_only_boxes(self) -> bool:
        return not self._dataset.held_shapes()

    def _with_shape(self, shape: str) -> Dataset | None:
        return self.file.dataset(shape)

    def records(self) -> list[Record]:
        records: list[Record] = self.file.decoded(list)
        complete(records)
        return records


class ResultArray(ResultColumns):
    def __init__(self, truth: Any, table: NDArray[Any]) -> None:
        if table.ndim != 2 or table.shape[1] != 7:
            cause = f"an array of results must have the shape (n, 7), not {table.shape}."
            raise ArrayError(cause, remedy="Its columns are image id, left, top, width, height, score and class id.")
        self._table = table = table.copy()
        dataset = Dataset.from_arrays(
            image=table[:, 0], boxes=table[:, 1:5], score=table[:, 5], label=table[:, 6], box_format="xywh"
        )
        super().__init__(truth, dataset)

    def columns(self, shape: str, image_count: int) -> Dataset | None:
        dataset = super().columns(shape, image_count)
        # In the array's own precision, which can decide the size range.
        return None if dataset is None else replace(dataset, area=self._areas())

    def _areas(self) -> NDArray[np.float64]:
        areas: NDArray[np.float64] = (self._table[:, 3] * self._table[:, 4]).astype(np.float64)
        return areas

    def records(self) -> list[Record]:
        records = records_of_array(self._table)
        complete(records)
        for record, area in zip(records, self._areas().tolist(), strict=True):
            record["area"] = area
        return records


def results_source(truth: Any, given: object) -> Results:
    if isinstance(given, np.ndarray):
        return ResultArray(truth, given)
    if isinstance(given, str | os.PathLike):
        file = JsonFile(given)
        is_list = file.content[:100].lstrip().startswith(b"[")
        dataset = file.dataset("box") if is_list else None
        return ResultList(truth, file.decoded(list)) if dataset is None else ResultFile(truth, file, dataset)
    if not isinstance(given, list):
        raise ArrayError(f"`loadRes` takes a path, a list of results or an array, not {type(given).__name__}.")
    return ResultList(truth, given)
