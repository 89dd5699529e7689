"""Checks that what a format writes can be read back."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detbench.api.conformance.common import image_stems, must_work, require, rows_of, under_test
from detbench.api.conformance.shapes import require_same_shapes
from detbench.api.conformance.synthetic import synthetic, synthetic_with
from detbench.api.convert.job import prepare
from detbench.base.errors import InputError, PluginError
from detbench.base.wording import unknown
from detbench.hooks.format import Format
from detbench.hooks.registry import Registry
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import ALL_SHAPES
from detbench.schema.target import STORABLE


def check_writer(format: Format | str, target: Mapping[str, Any] | None = None, **options: Any) -> None:
    """Checks that synthetic datasets come back from the format as they went in, as far as `stores` says.

    That includes each kind of mask, keypoints and rotated box that it lists.
    `target` holds options for writing them, and `options` are for reading them back.
    """
    registry = Registry()
    entry = under_test(format, registry.formats)
    stores = entry.item.stores
    for name in stores:
        require(name in STORABLE or name.startswith(("extras.", "tags.")), unknown("entry in `stores`", name, STORABLE))

    def write(dataset: Dataset, path: Path) -> None:
        job = prepare(dataset, {"path": path, "format": entry.item.name, **(target or {})}, registry)
        job.write_draft(path)  # Not staged, so that whatever it leaves beside the path can be seen.

    def written(dataset: Dataset, path: Path) -> Dataset:
        """A format may refuse a class name with a space, if its error points to `rename`."""
        try:
            write(dataset, path)
        except InputError as error:
            if (error.setting or "").rpartition(".")[2] != "rename":
                raise
            names = [str(name).replace(" ", "-") for name in dataset.classes.keys]
            dataset = replace(dataset, classes=replace(dataset.classes, names=names))
            write(dataset, path)
        return dataset

    def round_trips(sides: tuple[Dataset, Dataset]) -> Iterator[tuple[Dataset, Dataset]]:
        for dataset in sides if "score" in stores else sides[:1]:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "written")
                try:
                    dataset = written(dataset, path)
                except InputError as error:  # A format for detections only may refuse ground truth.
                    may_refuse = dataset.score is None and "score" in stores
                    require(may_refuse and not isinstance(error, PluginError), str(error))
                    continue
                with must_work("reading back what was written"):
                    origin = parse_source({"path": path, "format": entry.item.name, **options}, None, registry)
                    back = read_dataset(replace(origin, shapes=frozenset(dataset.shapes)), registry)
            yield dataset, back

    truth, detections = synthetic()
    for dataset, back in round_trips((truth, detections)):
        _compare_round_trip(dataset, back, stores)
    for claim in stores:
        shape = claim.partition(".")[0]  # `mask` of `mask.rle`
        for dataset, back in round_trips(synthetic_with(claim)) if shape in ALL_SHAPES else ():
            with must_work(f"comparing what `{claim}` in `stores` promises"):
                require_same_shapes(dataset, _in_pixels(back, dataset), shape)

    images = replace(truth.images, names=[f"../{name}" for name in truth.images.keys])
    classes = replace(truth.classes, names=[f"../{name}" for name in truth.classes.keys])
    hostile = replace(detections if "score" in stores else truth, images=images, classes=classes)
    with tempfile.TemporaryDirectory() as folder, suppress(InputError, OSError):
        try:
            written(hostile, Path(folder, "written"))
        finally:
            strays = [file.name for file in Path(folder).iterdir() if file.name != "written"]
            require(not strays, f"names with ../ made the writer leave its path: {strays}")


def _in_pixels(back: Dataset, written: Dataset) -> Dataset:
    """With the image sizes that went in, which not every format stores."""
    sizes = dict(zip(image_stems(written), written.images.known_sizes(), strict=True))
    images = replace(back.images, sizes=np.array([sizes[stem] for stem in image_stems(back)]))
    return replace(back, images=images).in_units(normalized=False)


def _compare_round_trip(dataset: Dataset, back: Dataset, stores: Sequence[str]) -> None:
    stems = image_stems(back)
    require(set(stems) <= set(image_stems(dataset)), f"the images came back as {stems}")
    require("empty-images" not in stores or set(stems) == set(image_stems(dataset)), "an image without boxes was lost")
    in_pixels = _in_pixels(back, dataset)
    if "image-sizes" in stores:
        same = np.array_equal(back.images.known_sizes(), in_pixels.images.known_sizes())
        require(same, f"the image sizes came back as {back.images.known_sizes().tolist()}")
    if {"ids", "class-ids"} & set(stores):
        ids_before, ids_after = (
            dict(zip(classes.keys, classes.ids or (), strict=False)) for classes in (dataset.classes, back.classes)
        )
        same = bool(ids_after) and ids_after.items() <= ids_before.items()
        require(same, f"the class ids went in as {ids_before} and came back as {ids_after}")
    before = rows_of(dataset)
    after = rows_of(in_pixels)
    require([row[:2] for row in before] == [row[:2] for row in after], "boxes came back on other images or classes")
    for name in ("box", "score", "area", "crowd", "difficult"):
        for old_row, new_row in zip(before, after, strict=True):
            may_change = name not in ("box", *stores) or (name == "difficult" and old_row.crowd)
            old = getattr(old_row, name)
            new = getattr(new_row, name)
            same = np.allclose(old, new, rtol=0, atol=1e-3)
            require(may_change or same, f"a {name} went in as {old} and came back as {new}")
