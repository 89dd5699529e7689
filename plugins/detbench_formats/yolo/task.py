"""What the options, the data.yaml and the geometry being scored say of the rows, before those are looked at."""

from pathlib import Path
from typing import Any, NamedTuple

from detbench.hooks.helpers import quoted
from detbench.plugin import InputError, Source
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.data_yaml import read_document
from detbench_formats.yolo.files import describing_file

SHAPE_OF_TASK = {"segment": "mask", "pose": "keypoints", "obb": "rotated"}
TASK_OF_SHAPE = {shape: task for task, shape in SHAPE_OF_TASK.items()}


class Task(NamedTuple):
    stated: str | None
    """By the option or the data.yaml."""
    scored: str | None
    """That of the one shape asked for. It settles rows that could mean several things."""
    kpt_shape: tuple[int, int] | None
    sigmas: tuple[float, ...]


def find_task(source: Source, options: YoloOptions) -> Task:
    file = describing_file(source)
    document = read_document(source, file) if file else {}
    stated = options.task
    if stated is None and str(document.get("task")) in SHAPE_OF_TASK:
        stated = document["task"]
    asked = [TASK_OF_SHAPE[shape] for shape in source.origin.shapes]
    kpt_shape: tuple[int, int] | None = options.kpt_shape
    if kpt_shape is None and options.task in (None, "pose"):
        kpt_shape = _kpt_shape(document.get("kpt_shape"), file)
    sigmas: tuple[float, ...] = ()
    if kpt_shape and "pose" in asked and "kpt_oks_sigmas" in document:
        sigmas = _sigmas(document["kpt_oks_sigmas"], kpt_shape[0], file)
    return Task(stated, asked[0] if len(asked) == 1 else None, kpt_shape, sigmas)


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
