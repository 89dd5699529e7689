"""A frozen copy of a `COCOeval`'s `params`."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from detbench.base.errors import InputError
from detbench.base.wording import unknown
from detbench.schema.catalogs import Key
from detbench.schema.geometries import GeometryName

GEOMETRY_OF: dict[str, GeometryName] = {"bbox": "box", "segm": "mask", "keypoints": "keypoints"}
ALL_CLASSES = -1  # The class id under `useCats = 0`.


class Settings(NamedTuple):
    """All that matching depends on, except for the images."""

    geometry: GeometryName
    class_ids: tuple[Key, ...]
    by_class: bool
    thresholds: tuple[float, ...]
    size_ranges: tuple[tuple[float, float], ...]
    limit: int
    sigmas: tuple[float, ...] | None

    @classmethod
    def of(cls, params: Any) -> "Settings":
        geometry = geometry_of(params.iouType)
        for name in ("iouThrs", "areaRng", "maxDets"):
            if not np.size(getattr(params, name)):
                raise InputError(f"`params.{name}` is empty.", "bad-setting", setting=f"params.{name}")
        return cls(
            geometry,
            tuple(dict.fromkeys(plain_list(params.catIds))),
            bool(params.useCats),
            tuple(plain_list(params.iouThrs)),
            tuple((low, high) for low, high in params.areaRng),
            int(max(params.maxDets)),
            tuple(map(float, plain_list(params.kpt_oks_sigmas))) if geometry == "keypoints" else None,
        )

    @property
    def class_axis(self) -> tuple[Key, ...]:
        """The classes of `evalImgs` and of `eval`."""
        return self.class_ids if self.by_class else (ALL_CLASSES,)


def geometry_of(iou_type: str) -> GeometryName:
    if iou_type not in GEOMETRY_OF:
        raise InputError(unknown("iouType", iou_type, list(GEOMETRY_OF)), "bad-setting", setting="iouType")
    return GEOMETRY_OF[iou_type]


def plain_list(values: Any) -> list[Any]:
    """Python's own numbers or text, from a list, an array or a lone value."""
    plain: list[Any] = np.ravel(values).tolist()
    return plain


def put_in_order(params: Any) -> None:
    """Callers read these back, sorted."""
    if params.useSegm is not None:
        params.iouType = "segm" if params.useSegm == 1 else "bbox"
    params.imgIds = sorted(set(plain_list(params.imgIds)))
    if params.useCats:
        params.catIds = sorted(set(plain_list(params.catIds)))
    params.maxDets = sorted(params.maxDets)


def copy_of(params: Any) -> Any:
    """As `deepcopy`, which would take longer than the rest of a batch."""
    copied = copy(params)
    vars(copied).update({name: copy(value) for name, value in vars(params).items()})
    copied.areaRng = list(map(copy, params.areaRng))
    return copied
