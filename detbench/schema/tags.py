"""Facts about classes that are not boxes."""

from dataclasses import dataclass

import numpy as np

from detbench.base.arrays import Ints, widen_indices


@dataclass(frozen=True, eq=False)
class Tags:
    """The classes that one fact holds for: on single images or, without `image`, throughout.

    `absent` and `present` classes were verified on an image, and `incomplete` ones are not all boxed on it.
    `rare`, `common` and `frequent` hold throughout.
    """

    label: Ints
    image: Ints | None = None

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    def __len__(self) -> int:
        return len(self.label)

    def reindexed(self, column: str, new_position: Ints) -> "Tags":
        """As `Dataset.reindexed`."""
        columns = {"label": self.label} if self.image is None else {"label": self.label, "image": self.image}
        if column not in columns:
            return self
        columns[column] = new_position[columns[column]]
        kept = np.flatnonzero(columns[column] >= 0)
        return Tags(**{name: positions[kept] for name, positions in columns.items()})
