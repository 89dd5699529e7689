"""Conformance checks for plugin authors. Each raises AssertionError with what is wrong; any test runner will do."""

import io
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detbench.api.convert.job import prepare
from detbench.api.crosscheck import check_against_references
from detbench.api.evaluate import PathLike
from detbench.base.errors import InputError, PluginError
from detbench.base.image_names import image_stem
from detbench.base.wording import unknown
from detbench.check.pairing import align
from detbench.hooks.format import Format
from detbench.hooks.metric import Metric
from detbench.hooks.registry import DescriptionT, PluginTable, Registered, Registry
from detbench.measure.metrics import choose_metrics, measure
from detbench.read.image_sizes import with_header_sizes
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.target import STORABLE

__all__ = ["check_metric", "check_reader", "check_writer"]

ExpectedBox = tuple[str, str, Sequence[float]]
"""Image name, class name, and xyxy corners."""


def check_reader(format: Format | str, sample: PathLike, expect: Sequence[ExpectedBox] = (), **options: Any) -> None:
    """Checks a reader on a small file or folder, and on copies of it as people save and damage them.

    `expect` lists boxes that the sample is known to hold. Nothing else can show that x and y mean what they should.
    """
    registry = Registry()
    entry = _under_test(format, registry.formats)

    def read(path: Path, stated: str | None = entry.item.name) -> Dataset:
        return read_dataset(parse_source({"path": path, "format": stated, **options}, None, registry), registry)

    with _must_work("reading the sample"):
        dataset = read(Path(sample))
    rows = _rows(dataset)
    _require(bool(rows), "the sample must hold at least one box, and the reader found none")
    _, _, width, height = dataset.boxes.corner_and_size()
    _require(
        dataset.score is not None or min(width.min(), height.min()) >= 0,
        "a box is inside out: check box_format",
    )
    for image, label, corners in expect:
        held = [row[2:6] for row in rows if row[:2] == (image_stem(image), label)]
        _require(
            any(np.allclose(box, corners) for box in held),
            f"expected {label} at {corners} on {image}; read {held}",
        )
    if entry.item.recognize:
        with _must_work("recognising the sample"):
            _require(read(Path(sample), None).origin.format == entry.item.name, "another format claims the sample")

    for change, resave in _RESAVED.items():
        with _copy_of(Path(sample), resave) as copy, _must_work(f"reading the sample {change}"):
            _require(_rows(read(copy)) == rows, f"the sample reads differently {change}; read it through `source`")
    with _copy_of(Path(sample), lambda text: _DAMAGE, binary=_DAMAGE) as copy:
        try:
            read(copy)
        except InputError as error:
            _require(not isinstance(error, PluginError), f"a damaged file must raise InputError, but {error}")
            _require(copy.name in str(error), f"the error for a damaged file must name the file: {error}")
        else:
            raise AssertionError("a damaged file was read without an error")


def check_writer(format: Format | str, target: Mapping[str, Any] | None = None, **options: Any) -> None:
    """Checks that synthetic datasets come back from the format as they went in, as far as `stores` says.

    `target` holds options for writing them, and `options` are for reading them back.
    """
    registry = Registry()
    entry = _under_test(format, registry.formats)
    stores = entry.item.stores
    for name in stores:
        _require(
            name in STORABLE or name.startswith(("extras.", "tags.")), unknown("entry in `stores`", name, STORABLE)
        )

    def write(dataset: Dataset, path: Path) -> None:
        job = prepare(dataset, {"path": path, "format": entry.item.name, **(target or {})}, registry)
        job.write_draft(path)  # Not staged, so that whatever it leaves beside the path can be seen.

    truth, detections = _synthetic()
    written = 0
    for dataset in (truth, detections) if "score" in stores else (truth,):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "written")
            try:
                write(dataset, path)
            except InputError as error:  # A format for detections only may refuse ground truth.
                _require(dataset is truth and "score" in stores and not isinstance(error, PluginError), str(error))
                continue
            with _must_work("reading back what was written"):
                back = read_dataset(
                    parse_source({"path": path, "format": entry.item.name, **options}, None, registry), registry
                )
        written += 1
        _compare_round_trip(dataset, back, stores)
    _require(written > 0, "nothing could be written")

    hostile = replace(
        detections if "score" in stores else truth,
        images=replace(truth.images, names=[f"../{name}" for name in truth.images.keys]),
    )
    hostile = replace(hostile, classes=replace(truth.classes, names=[f"../{name}" for name in truth.classes.keys]))
    with tempfile.TemporaryDirectory() as folder, suppress(InputError, OSError):
        try:
            write(hostile, Path(folder, "written"))
        finally:
            strays = [file.name for file in Path(folder).iterdir() if file.name != "written"]
            _require(not strays, f"names with ../ made the writer leave its path: {strays}")


def check_metric(metric: Metric | str, **options: Any) -> None:
    """Checks a metric on synthetic data: awkward inputs, invariances and, if it has one, its reference."""
    registry = Registry()
    entry = _under_test(metric, registry.metrics)
    chosen = choose_metrics({entry.item.name: options}, registry)
    truth, detections = _synthetic()

    def figures(objects: Dataset, detected: Dataset, case: str) -> dict[str, float | None]:
        pair, _ = align(objects, detected, checks=False)
        with _must_work(f"computing {case}"):
            result = measure(pair, chosen)
            checks = check_against_references(pair, chosen, ()).metrics
        for check in checks.values():
            for compared in (check.summary, *check.per_class.values()):
                for name, gap in compared.items():
                    _require(gap.agrees, f"{name} is {gap.ours} {case}, but {gap.reference} by its reference")
        (metric_result,) = result.values()
        _require(bool(metric_result.summary), "the summary is empty")
        _require(set(metric_result.per_class) <= set(pair.class_names), "per_class must be keyed by pair.class_names")
        json.dumps(result.to_dict(), allow_nan=False)
        return result.named_figures()

    plain = figures(truth, detections, "on ordinary input")
    _require(-1 not in plain.values(), "an undefined figure must be None or NaN, not -1")
    _require(figures(truth, detections, "a second time") == plain, "two runs on one input differ")
    nothing = np.empty(0, dtype=np.int64)
    figures(truth, detections.take(nothing), "with no detections")
    figures(truth.take(nothing), detections, "with no objects")
    variants = {
        "with the detections in another order": detections.take(np.arange(len(detections))[::-1]),
        "with the detections in another box format": replace(
            detections, boxes=Boxes(detections.boxes.to("yxyx"), "yxyx")
        ),
    }
    for case, variant in variants.items():
        other = figures(truth, variant, case)
        before, after = (np.array([run.get(name) for name in plain], dtype=np.float64) for run in (plain, other))
        same = np.allclose(before, after, equal_nan=True)
        _require(same, f"the figures change {case}")


_DAMAGE = b"{<not [annotations\n"
_RESAVED: dict[str, Callable[[str], bytes]] = {
    "from a folder with an awkward name and clutter": str.encode,
    "with a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "with Windows line ends and a blank last line": lambda text: (text + "\n").replace("\n", "\r\n").encode(),
    "as UTF-16": lambda text: text.encode("utf-8" if "encoding=" in text[:100] else "utf-16"),
}


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _under_test(item: DescriptionT | str, table: PluginTable[DescriptionT]) -> Registered[DescriptionT]:
    if not isinstance(item, str):
        table.by_name.pop(item.name, None)  # It may well be installed too.
        table.add(item, "the plugin under test")
    return table.get(item if isinstance(item, str) else item.name)


@contextmanager
def _must_work(doing: str) -> Iterator[None]:
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
    except InputError as error:
        raise AssertionError(f"{doing} failed: {error}") from error
    _require(not printed.getvalue(), f"it printed while {doing}, which would spoil `--json -`")


@contextmanager
def _copy_of(sample: Path, resave: Callable[[str], bytes], binary: bytes | None = None) -> Iterator[Path]:
    """The sample with each of its text files saved anew, and the others copied or replaced by `binary`."""
    with tempfile.TemporaryDirectory(suffix=" [données] 1.0") as folder:
        copy = Path(folder, sample.name)
        files = [sample] if sample.is_file() else [file for file in sample.rglob("*") if file.is_file()]
        for file in files:
            target = copy / file.relative_to(sample)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                target.write_bytes(resave(file.read_text(encoding="utf-8-sig")))
            except UnicodeDecodeError:
                target.write_bytes(binary or file.read_bytes())
            target.with_name(f"._{target.name}").write_bytes(b"\0\5\26\7")  # What macOS leaves on shared drives.
        yield copy


def _rows(dataset: Dataset) -> list[tuple[Any, ...]]:
    """(image, class, four corners, score, area, crowd, difficult) for each box, sorted."""
    dataset = replace(dataset, images=with_header_sizes(dataset.images))
    with suppress(InputError):
        dataset = dataset.in_units(normalized=False)
    images = [image_stem(str(dataset.images.keys[at])) for at in dataset.image]
    labels = [str(dataset.classes.keys[position]) for position in dataset.label]
    score = np.zeros(len(dataset)) if dataset.score is None else dataset.score
    numbers = np.column_stack(
        [dataset.boxes.to("xyxy"), score, dataset.areas(), dataset.flags("crowd"), dataset.flags("difficult")]
    )
    return sorted(
        (image, label, *row) for image, label, row in zip(images, labels, numbers.round(6).tolist(), strict=True)
    )


def _compare_round_trip(dataset: Dataset, back: Dataset, stores: Sequence[str]) -> None:
    stems = [image_stem(str(key)) for key in back.images.keys]
    sizes = dict(zip(map(image_stem, map(str, dataset.images.keys)), dataset.images.known_sizes(), strict=True))
    _require(set(stems) <= set(sizes), f"the images came back as {stems}")
    _require("empty-images" not in stores or set(stems) == set(sizes), "an image without boxes was lost")
    if "image-sizes" in stores:
        same = np.array_equal(back.images.known_sizes(), [sizes[stem] for stem in stems])
        _require(same, f"the image sizes came back as {back.images.known_sizes().tolist()}")
    if {"ids", "class-ids"} & set(stores):
        ids_before, ids_after = (
            dict(zip(classes.keys, classes.ids or (), strict=False)) for classes in (dataset.classes, back.classes)
        )
        same = bool(ids_after) and ids_after.items() <= ids_before.items()
        _require(same, f"the class ids went in as {ids_before} and came back as {ids_after}")
    before, after = (
        _rows(dataset),
        _rows(replace(back, images=replace(back.images, sizes=np.array([sizes[stem] for stem in stems])))),
    )
    _require(
        [row[:2] for row in before] == [row[:2] for row in after],
        "boxes came back on other images or classes",
    )
    columns = {
        "box": slice(2, 6),
        "score": slice(6, 7),
        "area": slice(7, 8),
        "crowd": slice(8, 9),
        "difficult": slice(9, 10),
    }
    for name, column in columns.items():
        for old, new in zip(before, after, strict=True):
            kept = name in ("box", *stores) and not (name == "difficult" and old[8])  # A crowd may become difficult.
            _require(
                not kept or np.allclose(old[column], new[column], rtol=0, atol=1e-3),
                f"a {name} went in as {old[column]} and came back as {new[column]}",
            )


def _synthetic() -> tuple[Dataset, Dataset]:
    """The last image is empty; the last class has no objects, and the one before it no detections."""
    rng = np.random.default_rng(0)
    images = ["a 1.jpg", "b.2.jpg", "ç.jpg", "d.jpg", "empty.jpg"]
    shared: dict[str, Any] = {
        "box_format": "xywh",
        "classes": ["cat", "traffic light", "ünseen", "absent"],
        "all_images": images,
        "image_sizes": [(640 + 10 * number, 480) for number in range(len(images))],
    }
    image = rng.choice(images[:-1], 40)
    label = np.arange(40) % 3
    boxes = np.hstack([rng.integers(20, 1200, (40, 2)), rng.integers(40, 600, (40, 2))]) / 4
    truth = Dataset.from_arrays(
        image=image,
        label=label,
        boxes=boxes,
        area=boxes[:, 2] * boxes[:, 3] * 0.75,
        crowd=np.arange(40) % 11 == 0,
        difficult=np.arange(40) % 7 == 1,
        **shared,
    )
    source = rng.integers(40, size=80)
    detections = Dataset.from_arrays(
        image=image[source],
        label=np.where(label == 2, 3, label)[source],
        boxes=boxes[source] + rng.integers(-20, 20, (80, 4)) / 4,
        score=rng.permutation(80) / 100 + 0.1,
        **shared,
    )
    return truth, detections
