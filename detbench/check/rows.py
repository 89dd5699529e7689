"""Selections of rows and images that several checks make."""

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.schema.dataset import Dataset

ALL = slice(None)


def thinned(dataset: Dataset, max_rows: int) -> Dataset:
    """Evenly spaced rows."""
    step = len(dataset) // max_rows + 1
    return dataset if step == 1 else dataset.take(np.arange(0, len(dataset), step))


def images_with(dataset: Dataset, rows: Flags | Ints | slice = ALL) -> Flags:
    """(images,): whether each has any of these rows."""
    has_row = np.zeros(len(dataset.images), dtype=np.bool_)
    has_row[dataset.image[rows]] = True
    return has_row
