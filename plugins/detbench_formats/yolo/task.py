"""Works out whether long YOLO rows are polygons, poses or rotated boxes."""

from pathlib import Path
from typing import Any, NamedTuple

from detbench.hooks.helpers import Origin, quoted
from detbench.plugin import InputError, Source
from detbench_formats.shared.lines import RowGroup
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.data_yaml import read_document
from detbench_formats.yolo.files import describing_file

SHAPE_OF_TASK = {"segment": "mask", "pose": "keypoints", "obb": "rotated"}
TASK_OF_SHAPE = {shape: task for task, shape in SHAPE_OF_TASK.items()}
BOX_WIDTH = 5  # class, cx, cy, w, h
SMALLEST_POLYGON = 7
OBB_WIDTHS = {9, 10}
COCO_KPT_SHAPE = (17, 3)


class Task(NamedTuple):
    name: str | None = None
    keeps_shapes: bool = False
    """Whether polygons are read as shapes even if no geometry asks for them. Otherwise they stand for their boxes."""
    kpt_shape: tuple[int, int] | None = None
    sigmas: tuple[float, ...] = ()


def find_task(source: Source, options: YoloOptions, groups: list[RowGroup]) -> Task:
    """The options and the data.yaml decide. Else the one shape asked for or the ground truth does, if the rows fit."""
    origin = source.origin
    stated = _stated_task(source, options)
    if stated.kpt_shape or stated.name in ("segment", "obb") or not groups:
        return stated
    widths = {group.width for group in groups}
    width = max(widths)
    wanted = stated.name or (TASK_OF_SHAPE[min(origin.shapes)] if len(origin.shapes) == 1 else None)
    truth = _task_of_truth(origin) if width >= SMALLEST_POLYGON and options.rows in ("auto", "tracks") else Task()
    name = wanted or truth.name

    if name == "pose" and (stated.name or (len(widths) == 1 and width >= SMALLEST_POLYGON)):
        if truth.kpt_shape and fits_pose(width, truth.kpt_shape):
            return Task(name, kpt_shape=truth.kpt_shape)
        if wanted:
            return Task(name, kpt_shape=_coco_kpt_shape(width, origin))
    if name == "obb" and widths <= OBB_WIDTHS:
        return Task(name, keeps_shapes=True)
    if name == "segment" and (origin.options.normalized is False or _are_fractions(groups)):
        return Task(name)
    return Task()


def fits_pose(width: int, kpt_shape: tuple[int, int]) -> bool:
    """Whether so many columns are a box, these keypoints and perhaps a score."""
    return width - BOX_WIDTH - kpt_shape[0] * kpt_shape[1] in (0, 1)


def _are_fractions(groups: list[RowGroup]) -> bool:
    """A track id or a keypoint's visibility of 2 is no fraction of an image."""
    return all(group.numbers[:, 1:].max(initial=0) < 2 for group in groups)


def _coco_kpt_shape(width: int, origin: Origin) -> tuple[int, int]:
    """Only COCO's skeleton goes without saying."""
    if fits_pose(width, COCO_KPT_SHAPE):
        return COCO_KPT_SHAPE
    cause = f"has rows of {width} columns, and nothing says how many keypoints that is."
    remedy = "Set {setting} to that of the dataset's data.yaml, such as [17, 3]."
    raise origin.error(cause, remedy, "kpt_shape", code="ambiguous-rows")


def _task_of_truth(origin: Origin) -> Task:
    truth = origin.ground_truth
    if truth and isinstance(truth.format_options, YoloOptions):
        return _stated_task(Source(truth), truth.format_options)
    return Task()


def _stated_task(source: Source, options: YoloOptions) -> Task:
    file = describing_file(source)
    document = read_document(source, file) if file else {}
    kpt_shape: tuple[int, int] | None = options.kpt_shape
    if kpt_shape is None and options.task in (None, "pose"):
        kpt_shape = _kpt_shape(document.get("kpt_shape"), file)
    if kpt_shape is None:
        name = options.task or str(document.get("task"))
        return Task(name, keeps_shapes=True) if name in SHAPE_OF_TASK else Task()
    needs_sigmas = "keypoints" in source.origin.shapes and "kpt_oks_sigmas" in document
    sigmas = _sigmas(document["kpt_oks_sigmas"], kpt_shape[0], file) if needs_sigmas else ()
    return Task("pose", kpt_shape=kpt_shape, sigmas=sigmas)


def _kpt_shape(written: Any, file: Path | None) -> tuple[int, int] | None:
    if not written:
        return None
    is_pair = isinstance(written, list) and len(written) == 2 and all(str(number).isdecimal() for number in written)
    if is_pair and not int(written[0]) * int(written[1]):
        return None
    if not is_pair or int(written[1]) not in (2, 3):
        remedy = "Write it as the number of keypoints and then 2 or 3, such as [17, 3]."
        raise InputError(f"kpt_shape is {quoted(written)}.", place=file, remedy=remedy)
    return int(written[0]), int(written[1])


def _sigmas(written: Any, count: int, file: Path | None) -> tuple[float, ...]:
    try:
        sigmas = tuple(map(float, written)) if isinstance(written, list) else ()
    except (TypeError, ValueError):
        sigmas = ()
    if len(sigmas) != count or not all(0 < sigma <= 100 for sigma in sigmas):
        remedy = f"Write it as a list of {count} numbers above 0, one for each keypoint."
        raise InputError(f"kpt_oks_sigmas is {quoted(written)}.", place=file, remedy=remedy)
    return sigmas
