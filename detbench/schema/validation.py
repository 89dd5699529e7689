"""Checks that a dataset's columns fit together, whoever built them."""

from typing import TYPE_CHECKING

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import unknown
from detbench.schema.catalogs import LARGEST_NUMBER, Classes, Images
from detbench.schema.geometries import BOX_FORMATS
from detbench.schema.shapes.boxes import Boxes

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset

OPTIONAL_COLUMNS = {"score": np.float64, "area": np.float64, "crowd": np.bool_, "difficult": np.bool_}


def validate(dataset: "Dataset") -> None:
    boxes, images = dataset.boxes, dataset.images
    if not isinstance(boxes, Boxes):
        raise ArrayError(f"`boxes` must be a Boxes, not {type(boxes).__name__}.")
    if boxes.format not in BOX_FORMATS:
        raise ArrayError(unknown("box_format", boxes.format, BOX_FORMATS))
    _require_array("boxes", boxes.values, np.float64, (len(boxes), 4))
    for name, dtype in OPTIONAL_COLUMNS.items():
        if getattr(dataset, name) is not None:
            _require_array(name, getattr(dataset, name), dtype, (len(boxes),))
    for name, column in dataset.extras.items():
        _require_array(name, column, None, (len(boxes),))
    for name, shapes in dataset.shapes.items():
        if len(shapes) != len(boxes):
            raise ArrayError(
                f"`{name}` has {len(shapes)} rows, where {len(boxes)} are needed to fit the other columns."
            )
    _require_catalog("image", dataset.image, images, len(boxes))
    _require_catalog("label", dataset.label, dataset.classes, len(boxes))
    for tags in dataset.tags.values():
        _require_catalog("label", tags.label, dataset.classes, len(tags))
        if tags.image is not None:
            _require_catalog("image", tags.image, images, len(tags))
    if images.sizes is not None:
        _require_array("image sizes", images.sizes, np.float64, (len(images), 2))
    for name, column in images.attributes.items():
        _require_array(name, column, None, (len(images),))
    _require_finite(dataset, "the box", boxes.values)
    if dataset.score is not None:
        _require_finite(dataset, "the score", dataset.score)
    if dataset.area is not None:
        _require_finite(dataset, "the area", np.where(np.isnan(dataset.area), 0, dataset.area))


def _require_finite(dataset: "Dataset", what: str, column: Floats) -> None:
    if not (-LARGEST_NUMBER <= column.min(initial=0) <= column.max(initial=0) <= LARGEST_NUMBER):  # NaN fails.
        row = int(np.argwhere(~(np.abs(column) <= LARGEST_NUMBER))[0, 0])
        cause = f"{what} is {column[row].tolist()}, but numbers must be finite and below {LARGEST_NUMBER}."
        raise InputError(cause, place=dataset.place(row), remedy="Correct or remove it.")


def _require_array(name: str, column: object, dtype: type | None, shape: tuple[int, ...]) -> None:
    if not isinstance(column, np.ndarray) or column.dtype != (dtype or column.dtype):
        given = column.dtype if isinstance(column, np.ndarray) else type(column).__name__
        raise ArrayError(f"`{name}` must be a NumPy array{f' of {dtype.__name__}' if dtype else ''}, not {given}.")
    if column.shape != shape:
        raise ArrayError(f"`{name}` has the shape {column.shape}, where {shape} is needed to fit the other columns.")


def _require_catalog(name: str, positions: Ints, catalog: Images | Classes, rows: int) -> None:
    _require_array(name, positions, np.int64, (rows,))
    if catalog.ids is not None and len(catalog.ids) != len(catalog):
        raise ArrayError(f"there are {len(catalog.ids)} {name} ids but {len(catalog)} names.")
    if rows and not 0 <= positions.min() <= positions.max() < len(catalog):
        raise ArrayError(f"`{name}` must hold positions from 0 to {len(catalog) - 1}.")
