"""Checks a reader on a sample."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detbench.api.arguments import PathLike
from detbench.api.conformance.common import must_work, require, rows_of, under_test
from detbench.base.errors import InputError, PluginError
from detbench.base.image_names import image_stem
from detbench.hooks.format import Format
from detbench.hooks.registry import Registry
from detbench.read.load import read_dataset
from detbench.read.spec import parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import ALL_SHAPES, IN_WORDS
from detbench.schema.shapes.from_objects import boxes_around

ExpectedBox = tuple[str, str, Sequence[float]]
"""Image name, class name, and xyxy corners."""


_DAMAGE = b"{<not [annotations\n"
_RESAVED: dict[str, Callable[[str], bytes]] = {
    "from a folder with an awkward name and clutter": str.encode,
    "with a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "with Windows line ends and a blank last line": lambda text: (text + "\n").replace("\n", "\r\n").encode(),
    "as UTF-16": lambda text: text.encode("utf-8" if "encoding=" in text[:100] else "utf-16"),
}


def check_reader(format: Format | str, sample: PathLike, expect: Sequence[ExpectedBox] = (), **options: Any) -> None:
    """Checks a reader on a small file or folder, and on copies of it as people save and damage them.

    `expect` lists boxes that the sample is known to hold. Nothing else can show that x and y mean what they should.
    Masks, keypoints and rotated boxes are checked where the sample holds them.
    """
    registry = Registry()
    entry = under_test(format, registry.formats)

    def read(path: Path, stated: str | None = entry.item.name, shapes: Collection[str] = ()) -> Dataset:
        origin = parse_source({"path": path, "format": stated, **options}, None, registry)
        return read_dataset(replace(origin, shapes=frozenset(shapes)), registry)

    with must_work("reading the sample"):
        dataset = read(Path(sample))
    rows = rows_of(dataset)
    require(bool(rows), "the sample must hold at least one box, and the reader found none")
    _, _, width, height = dataset.boxes.corner_and_size()
    require(dataset.score is not None or min(width.min(), height.min()) >= 0, "a box is inside out: check box_format")
    for image, label, corners in expect:
        held = [row.box for row in rows if (row.image, row.label) == (image_stem(image), label)]
        require(
            any(np.allclose(box, corners) for box in held), f"expected {label} at {corners} on {image}; read {held}"
        )
    if entry.item.recognize:
        with must_work("recognising the sample"):
            require(read(Path(sample), None).origin.format == entry.item.name, "another format claims the sample")

    for name in sorted(ALL_SHAPES):
        with must_work(f"reading the sample's {IN_WORDS[name]}"):
            _check_shapes(dataset, read(Path(sample), shapes=[name]), name, entry.item.stores)

    for change, resave in _RESAVED.items():
        with _copy_of(Path(sample), resave) as copy, must_work(f"reading the sample {change}"):
            require(rows_of(read(copy)) == rows, f"the sample reads differently {change}; read it through `source`")
    with _copy_of(Path(sample), lambda text: _DAMAGE, binary=_DAMAGE) as copy:
        try:
            read(copy)
        except InputError as error:
            require(not isinstance(error, PluginError), f"a damaged file must raise InputError, but {error}")
            require(copy.name in str(error), f"the error for a damaged file must name the file: {error}")
        else:
            raise AssertionError(f"a damaged file, which held only {_DAMAGE!r}, was read without an error")


def _check_shapes(plain: Dataset, asked: Dataset, name: str, stores: Sequence[str]) -> None:
    """The sample as it is read by default, and as it is read when this shape is asked for."""
    words = IN_WORDS[name]
    require(rows_of(asked) == rows_of(plain), f"the boxes change when {words} are asked for")
    shapes = asked.shapes.get(name)
    if shapes is None or shapes.missing().all():
        is_claimed = name in stores and name in plain.held_shapes()
        require(not is_claimed, f"the sample holds {words}, but none are read when `origin.shapes` has {name!r}")
        return
    # An upright box counts as turned by 0, but only on request.
    is_upright = name == "rotated" and np.allclose(shapes.areas(), shapes.enclosing().areas(), equal_nan=True)
    require(is_upright or name in plain.held_shapes(), f"{words} that are skipped must be counted in `unread`")
    held = asked.take(np.flatnonzero(~shapes.missing()))
    around = boxes_around({name: held.shapes[name]}, is_truth=held.score is None)
    require(around.normalized == held.boxes.normalized, f"the {words} and the boxes are in different units")
    shape_corners = around.to("xyxy")
    box_corners = held.boxes.to("xyxy")
    meets = (shape_corners[:, :2] <= box_corners[:, 2:]) & (box_corners[:, :2] <= shape_corners[:, 2:])
    is_drawn = around.values.any(axis=1)  # An empty mask lies nowhere, and so does a person without labelled points.
    is_outside = is_drawn & ~meets.all(axis=1)
    require(2 * is_outside.sum() <= is_drawn.sum(), f"most {words} lie outside their boxes: check their axes and order")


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
