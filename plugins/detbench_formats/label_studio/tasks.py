"""Label Studio's tasks: which image each is of, and which of its annotations or predictions counts."""

import re
from collections.abc import Sequence
from math import nan
from typing import Any
from urllib.parse import unquote

import msgspec

from detbench.hooks.helpers import IMAGE_SUFFIXES, Origin, examples, quoted
from detbench.plugin import InputError
from detbench_formats.label_studio import LabelStudioOptions

_LOCAL_FILE = re.compile(r"[?&]d=([^&]*)")
_UPLOAD = re.compile(r"/upload/(?:\d+/)?([0-9a-f]{8}-)?([^/]*)$")
_HOST = re.compile(r"\w+://[^/]*/")


class Value(msgspec.Struct, gc=False):
    """Lengths are percentages of the image's width or height."""

    x: float = nan
    y: float = nan
    width: float = nan
    height: float = nan
    rotation: float = 0.0
    points: tuple[tuple[float, float], ...] = ()
    x_radius: float = msgspec.field(default=nan, name="radiusX")
    y_radius: float = msgspec.field(default=nan, name="radiusY")
    rectanglelabels: tuple[str | int, ...] = ()
    polygonlabels: tuple[str | int, ...] = ()
    ellipselabels: tuple[str | int, ...] = ()
    labels: tuple[str | int, ...] = ()
    choices: tuple[str | int, ...] = ()
    number: float | None = None
    rating: float | None = None
    score: float | None = None


class Result(msgspec.Struct, gc=False):
    """A region, or something said of the region with the same `id` or of the whole image."""

    type: str
    value: Value = msgspec.field(default_factory=Value)
    id: str | int | None = None
    from_name: str = ""
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class Answer(msgspec.Struct, gc=False):
    """An annotation or a prediction. The `score` of a prediction is of the whole task, and is not read."""

    result: list[Result] | None = None
    was_cancelled: bool | None = False
    skipped: bool | None = False
    ground_truth: bool | None = False
    model_version: str | int | float | None = None
    created_at: str | float | None = None


class Task(msgspec.Struct, gc=False):
    data: dict[str, Any]
    annotations: list[Answer] = []
    completions: list[Answer] = []  # before release 1.0
    predictions: list[Answer | int] = []  # Some exports have only their ids.


def image_name(task: Task, options: LabelStudioOptions, origin: Origin, place: str) -> str:
    key = options.image_key or ("image" if "image" in task.data else _only_image_key(task))
    address = task.data.get(key) if key else None
    if not isinstance(address, str) or not address:
        cause = f"cannot tell which key of `data` is the image ({examples(task.data, 30)})."
        raise origin.error(cause, "Set {setting} to it.", "image_key", place=place)
    if local := _LOCAL_FILE.search(address):
        return unquote(local[1])
    if address.startswith(("http:", "https:", "/data/")):
        address = unquote(address.partition("?")[0])
    if upload := _UPLOAD.search(address):
        return upload[2] if options.upload_prefix == "drop" else (upload[1] or "") + upload[2]
    return _HOST.sub("", address, 1)


def _only_image_key(task: Task) -> str | None:
    texts = {key: value.lower() for key, value in task.data.items() if isinstance(value, str)}
    keys = [key for key, text in texts.items() if any(part.endswith(IMAGE_SUFFIXES) for part in text.split("?"))]
    return keys[0] if len(keys) == 1 else None


def annotations_of(task: Task) -> list[Answer]:
    """Those that were not skipped or, if any is starred as ground truth, those that are."""
    done = [answer for answer in task.annotations or task.completions if not (answer.was_cancelled or answer.skipped)]
    return [answer for answer in done if answer.ground_truth] or done


def predictions_of(tasks: Sequence[Task], options: LabelStudioOptions, origin: Origin) -> list[list[Answer]]:
    """For each task, those of the one model."""
    lists = [[answer for answer in task.predictions if isinstance(answer, Answer)] for task in tasks]
    if sum(map(len, lists)) < sum(len(task.predictions) for task in tasks):
        remedy = "Export the tasks through the API, with the predictions in full."
        raise InputError("has only the ids of its predictions.", place=origin, remedy=remedy)
    versions = list(dict.fromkeys(str(answer.model_version) for answers in lists for answer in answers))
    if not versions:
        remedy = "Check the path or, to read the annotations, set {setting}."
        raise origin.error("holds no predictions.", remedy, "use", "annotations")
    if options.model_version is None and len(versions) == 1:
        return lists
    wanted = str(options.model_version)
    if options.model_version is None or wanted not in versions:
        several = options.model_version is None
        cause = "holds the predictions of several models." if several else f"has no model {quoted(wanted)}."
        remedy = f"Set {{setting}} to one of: {examples(versions, 30)}."
        raise origin.error(cause, remedy, "model_version", code="bad-setting")
    return [[answer for answer in answers if str(answer.model_version) == wanted] for answers in lists]


def only_answer(answers: list[Answer], options: LabelStudioOptions, origin: Origin, place: str) -> Answer:
    if len(answers) == 1:
        return answers[0]
    if options.several == "error":
        cause = f"has {len(answers)} annotations or predictions, which would count each object as often."
        raise origin.error(cause, "Set {setting} or `first`.", "several", "last", code="bad-setting", place=place)
    by_age = sorted(answers, key=lambda answer: str(answer.created_at or ""))
    return by_age[0 if options.several == "first" else -1]
