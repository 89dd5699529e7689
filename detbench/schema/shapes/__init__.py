"""How the instances' shapes are stored. How two shapes are compared is in `detbench.geometry`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from detbench.schema.shapes.boxes import Boxes

ShapesT = TypeVar("ShapesT", bound="Shapes")


class Shapes(ABC):
    """A column with one row an instance."""

    @abstractmethod
    def __len__(self) -> int: ...

    def missing(self) -> Flags:
        """Whether each instance lacks this shape."""
        return np.zeros(len(self), dtype=np.bool_)

    @abstractmethod
    def take(self: ShapesT, rows: Ints | Flags) -> ShapesT: ...

    @abstractmethod
    def concat(self: ShapesT, others: Sequence[ShapesT]) -> ShapesT:
        """These rows, and then those of the others, which are in the same units."""

    @abstractmethod
    def enclosing(self) -> "Boxes":
        """The upright box around each shape."""

    @abstractmethod
    def areas(self) -> Floats: ...

    @abstractmethod
    def in_units(self: ShapesT, normalized: bool, image_sizes: Floats) -> ShapesT:
        """As fractions or as pixels. `image_sizes` is (rows, 2): the width and height of each row's image."""

    @abstractmethod
    def outline(self, row: int) -> list[Floats]:
        """For drawing: lines of (points, 2). A closed line ends where it begins."""

    @abstractmethod
    def arrays(self) -> Mapping[str, NDArray[Any]]:
        """The flat arrays that hold the rows, for Parquet and Dask."""

    def stated_arrays(self) -> Mapping[str, NDArray[Any]]:
        """Those of `arrays` that define the shapes, without any that are worked out on demand."""
        return self.arrays()

    @abstractmethod
    def with_arrays(self: ShapesT, arrays: Mapping[str, NDArray[Any]]) -> ShapesT:
        """Shapes of this kind and these units, with the rows that `arrays` holds."""
