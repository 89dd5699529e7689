"""The types of the arguments that the Python functions share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from detbench.hooks.choices import Stated

PathLike = str | os.PathLike[str]
Input = object
"""A dataset, a path, an object that a format reads, or a mapping as in a config: `{"path": ..., "classes": ...}`."""
Slices = str | Mapping[str, Any] | Sequence[object] | None
Geometries = str | Sequence[str] | None
Metrics = Stated | Sequence[object] | None
"""Each entry is a name, or `{name: options}`. The default is `coco`."""
