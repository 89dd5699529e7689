"""A result that was stored earlier, as a baseline: how it is read, and whether it can be compared."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from detbench.api.run.steps import Run
from detbench.base.errors import InputError
from detbench.base.options import to_plain
from detbench.base.text import codec_of, is_pipe, read_bytes, read_pipe
from detbench.base.wording import examples
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.schema.geometries import IN_WORDS
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION, MetricResult, Result, Slice

# They change how the objects are scored, and may leave their boxes and counts as they are.
TRUTH_OPTIONS = ("area", "crowds", "missing_shapes")
PEEKED_BYTES = 256


class _Figures(msgspec.Struct, kw_only=True):
    summary: dict[str, float | None]
    per_class: dict[str, dict[str, float | None]] = {}
    counts: dict[str, dict[str, int]] = {}


class _Slice(_Figures):
    kind: Literal["images", "objects"]
    images: int
    objects: int


class _Metric(_Figures):
    settings: dict[str, Any]
    metric: str = ""
    geometry: str = "box"
    slices: dict[str, _Slice] = {}


class _Document(msgspec.Struct):
    schema: int
    metrics: dict[str, _Metric]
    inputs: dict[str, dict[str, Any]]
    ground_truth_checksum: dict[str, str] = {}


class _Signature(msgspec.Struct):
    """What tells detbench's own JSON from detections."""

    schema: int
    notes: msgspec.Raw


class Stored(NamedTuple):
    path: Path | None
    result: Result


def is_stored(stated: object) -> bool:
    """Whether it is a result, in memory or as a JSON file."""
    return isinstance(stated, Result | Run) or _result_text(_path_of(stated)) is not None


def as_stored(stated: object) -> Stored | None:
    if isinstance(stated, Result | Run):
        return Stored(None, _as_result(stated.to_dict(), "result"))
    path = _path_of(stated)
    if (text := _result_text(path)) is None:
        return None
    return Stored(None if is_pipe(path) else Path(path), _as_result(json.loads(text), path))


def _path_of(stated: object) -> Any:
    return stated.get("path") if isinstance(stated, Mapping) else stated


def _result_text(path: object) -> str | None:
    if not isinstance(path, str | os.PathLike):
        return None
    if is_pipe(path):
        data = read_pipe(path)
    elif os.path.isfile(path) and b'"' in read_bytes(path, PEEKED_BYTES).partition(b"[")[0]:  # No list, no text file.
        data = read_bytes(path)
    else:
        return None
    with suppress(UnicodeDecodeError, RecursionError, msgspec.DecodeError):
        text = data.decode(codec_of(data, None))
        msgspec.json.decode(text, type=_Signature)
        return text
    return None


def _as_result(plain: Mapping[str, Any], place: object) -> Result:
    remedy = "A stored baseline is what `detbench run --json PATH` writes."
    if plain["schema"] > SCHEMA_VERSION:
        cause = f"it has schema {plain['schema']}, and this detbench reads up to {SCHEMA_VERSION}."
        raise InputError(cause, "bad-file", place=place, remedy="Upgrade detbench.")
    try:
        document = msgspec.convert(plain, _Document)
    except msgspec.ValidationError as error:
        raise InputError(f"it is not the result of a run: {error}.", "bad-file", place=place, remedy=remedy) from error
    if "detections" not in document.inputs:
        raise InputError("it is a report on several models.", "bad-file", place=place, remedy=remedy)
    metrics = {}
    for label, metric in document.metrics.items():
        slices = {name: Slice(**msgspec.structs.asdict(part)) for name, part in metric.slices.items()}
        metrics[label] = replace(MetricResult(**msgspec.structs.asdict(metric)), slices=slices, title=label)
    return Result(metrics, inputs=document.inputs, ground_truth_checksum=document.ground_truth_checksum)


def comparable_part(stored: Stored, candidate: Result, metrics: Sequence[Choice[Metric]]) -> Result:
    """The stored figures of the chosen metrics. Raises InputError unless they were measured as the candidate's were."""
    result = stored.result
    if mismatch := next(_mismatches(result, candidate, metrics), None):
        remedy = "Run as the baseline was run, store its result again, or give its detections."
        raise InputError(mismatch, "stored-mismatch", place=stored.path or "result", remedy=remedy, setting="against")
    cause = "It is a stored result, so a difference is judged by the tolerance alone, and not against noise."
    notes = [Note.of("stored-baseline", 1, "", cause)]
    if not result.ground_truth_checksum:
        cause = (
            f"It has no checksum of its ground truth ({result.inputs.get('ground_truth', {}).get('path', 'arrays')}), "
            "so boxes that were moved since then, or images without objects, would go unnoticed."
        )
        notes.append(Note.of("unverified-baseline", 1, "", cause, remedy="Store its result again."))
    return replace(result, metrics={label: result[label] for label in candidate}, notes=notes)


def _mismatches(stored: Result, candidate: Result, metrics: Sequence[Choice[Metric]]) -> Iterator[str]:
    yield from _unequal("filter", _filter_of(stored), _filter_of(candidate))
    for metric in metrics:
        label = metric.label
        if label not in stored.metrics:
            yield f"it has no figures of {label}, but of {examples(stored) or 'nothing'}."
            continue
        if stored[label].metric not in ("", candidate[label].metric) or not set(stored[label]) & set(candidate[label]):
            yield f"what it calls {label} is another metric."
        yield from _unequal(f"metrics.{label}", *_settings_of(stored[label], candidate[label], metric))
        yield from _unequal(f"under {label}, the number of objects", *map(_objects, (stored[label], candidate[label])))

    before, now = (result.inputs.get("ground_truth", {}) for result in (stored, candidate))
    # A split that was not stated was not always recorded.
    options = [*TRUTH_OPTIONS, *(["split"] if "split" in before and "split" in now else [])]
    yield from _unequal("ground_truth", *({key: stated.get(key) for key in options} for stated in (before, now)))
    for shape, checksum in candidate.ground_truth_checksum.items():
        if stored.ground_truth_checksum.get(shape, checksum) != checksum:
            differing = "images, boxes or flags" if shape == "box" else IN_WORDS[shape]
            yield f"it was measured on another ground truth, with other {differing}."


def _unequal(section: str, before: Mapping[str, object], now: Mapping[str, object]) -> Iterator[str]:
    for key in {**before, **now}:
        if before.get(key) != now.get(key):
            old, new = (json.dumps(values[key]) if values.get(key) is not None else "none" for values in (before, now))
            yield f"it was measured differently ({section}: {key} was {old}, and is {new})."


def _filter_of(result: Result) -> dict[str, object]:
    """`--only cat` and `only: cat` are one filter, and the order of classes makes no difference."""
    return {
        key: value if key in ("min_score", "nms") else sorted(map(str, value if isinstance(value, list) else [value]))
        for key, value in result.inputs.get("filter", {}).items()
    }


def _settings_of(stored: MetricResult, candidate: MetricResult, metric: Choice[Metric]) -> list[dict[str, object]]:
    """An option that the metric has gained since then had, in effect, its default."""
    fields = msgspec.structs.fields(metric.options)
    defaults = {field.name: to_plain(field.default) for field in fields if field.default is not msgspec.NODEFAULT}
    gained = {name: defaults.get(name) for name in candidate.settings if name not in stored.settings}
    without_effect = dict.fromkeys(("intervals", "pictures"))  # on any figure
    return [
        {"geometry": stored.geometry, **stored.settings, **gained, **without_effect},
        {"geometry": candidate.geometry, **candidate.settings, **without_effect},
    ]


def _objects(result: MetricResult) -> dict[str, int]:
    """Classes without objects come and go with the detections."""
    return {name: counts["objects"] for name, counts in result.counts.items() if counts.get("objects")}
