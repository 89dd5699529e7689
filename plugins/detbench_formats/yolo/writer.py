"""Writes YOLO labels, and the data.yaml or classes.txt that names their classes."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Flags, Ints, examples, quoted
from detbench.plugin import Dataset, InputError, Note, Written
from detbench_formats.shared.bulk_text import joined_by, write_files
from detbench_formats.shared.file_names import image_paths, safe_stems
from detbench_formats.yolo import YoloWriteOptions
from detbench_formats.yolo.images import place_images
from detbench_formats.yolo.label_rows import label_rows
from detbench_formats.yolo.rejection import LOADED_SUFFIXES
from detbench_formats.yolo.splitting import split_of_images

DATASET_FILE = "data.yaml"
SMALLEST_SIDE = 10  # pixels
MOST_GAPS = 10_000
_PLAIN_NAME = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]([a-z0-9_ -]*[a-z0-9])?", re.I | re.ASCII)


def write(dataset: Dataset, folder: Path, options: YoloWriteOptions) -> Written:
    index, names, notes = _indices(dataset)
    rows = label_rows(dataset, index[dataset.label])
    notes += rows.notes
    texts = joined_by(dataset.image, len(dataset.images), [f"{line}\n" for line in rows.lines])
    splits: list[str] = []
    if options.layout == "flat":
        write_files(folder, [f"{path}.txt" for path in image_paths(dataset, reserved=["classes"])], texts)
        _write_class_list(folder, names)
    else:
        splits, paths = _paths_in_splits(dataset, options)
        for split in splits:
            (folder / "labels" / split).mkdir(parents=True)
        write_files(folder / "labels", [f"{path}.txt" for path in paths], texts)
        text = _dataset_text(splits, rows.settings, names, int(index.max(initial=0)) + 1)
        write_files(folder, [DATASET_FILE], [text])
        notes += _write_images(dataset, folder / "images", paths, options)
    if dataset.score is None:
        notes += _skipping_notes(dataset, rows.out_of_range)
    return Written(notes, lost=dataset.shapes.keys() - {rows.shape}, splits=splits)


def _write_class_list(folder: Path, names: list[str]) -> None:
    if odd := [name for name in names if len(name.strip().splitlines()) != 1]:
        raise InputError(f"the class {quoted(odd[0])} cannot be a line of classes.txt.", remedy="Rename it.")
    if names:
        write_files(folder, ["classes.txt"], ["".join(f"{name}\n" for name in names)])


def _paths_in_splits(dataset: Dataset, options: YoloWriteOptions) -> tuple[list[str], list[str]]:
    """The splits, and each image's path without a suffix, such as `train/0001`."""
    split_of = split_of_images(dataset, options)
    splits = safe_stems(sorted(set(split_of)), "split") or [options.split if isinstance(options.split, str) else "val"]
    paths = [""] * len(split_of)
    for split in splits:
        positions = [position for position, name in enumerate(split_of) if name == split]
        in_split = replace(dataset, images=dataset.images.take(positions))
        for position, path in zip(positions, image_paths(in_split, reserved=["classes"]), strict=True):
            paths[position] = f"{split}/{path}"
    return splits, paths


def _write_images(dataset: Dataset, folder: Path, paths: list[str], options: YoloWriteOptions) -> list[Note]:
    way = options.images or ("link" if dataset.score is None else "none")
    if way == "none":
        return []
    files = zip(paths, dataset.images.files or [None] * len(paths), strict=True)
    originals = {path + file.suffix: file for path, file in files if file and os.path.isfile(file)}
    if options.images and paths and not originals:
        cause = f"`target.images: {way}` needs the image files, and none is known."
        raise dataset.origin.error(cause, "Set {setting} to their folder.", "images", code="bad-setting")
    return place_images(folder, originals, link=way == "link")


def _skipping_notes(dataset: Dataset, out_of_range: Flags) -> list[Note]:
    notes = []
    if out_of_range.any():
        images = [dataset.images.keys[image] for image in np.unique(dataset.image[out_of_range]).tolist()]
        cause = f"Ultralytics will skip {{count}} ({examples(images)}) for a row with a number outside -0.01 to 1.01."
        place = dataset.place(int(out_of_range.argmax()))
        remedy = "Correct those rows in the source: nothing is clipped."
        notes.append(Note.of("ultralytics-will-skip", len(images), "image", cause, place=place, remedy=remedy))
    is_tiny = dataset.images.known_sizes().min(axis=1) < SMALLEST_SIDE
    files = zip(dataset.images.files or (), is_tiny, strict=False)
    if unusable := [file.name for file, tiny in files if file and (tiny or file.suffix.lower() not in LOADED_SUFFIXES)]:
        cause = (
            f"Ultralytics will skip {{count}} ({examples(unusable)}) "
            f"for a side under {SMALLEST_SIDE} pixels, or a type of file that it does not load."
        )
        notes.append(Note.of("ultralytics-will-skip", len(unusable), "image", cause))
    return notes


def _indices(dataset: Dataset) -> tuple[Ints, list[str], list[Note]]:
    """Each class's index, and the name at each index. Ids that are indices already, or have no names, are kept."""
    classes = dataset.classes
    ids = list(classes.ids or ())
    if classes.names is None or (classes.positional and ids):
        if not all(isinstance(key, int) and 0 <= key < 2**31 for key in ids):
            cause = f"the class ids {examples(ids)} cannot be YOLO indices."
            raise dataset.origin.error(cause, "Name them with {setting}, or set `target.classes`.", "classes")
        index = np.array(ids, dtype=np.int64)
        return index, *_names_with_gaps(index, list(classes.names or ()))

    order = list(dict.fromkeys(classes.positions_by_id().values())) if ids else np.argsort(classes.names).tolist()
    index = np.argsort(np.array(order, dtype=np.int64))
    names = [classes.names[number] for number in order]
    if not names or index.tolist() == ids:
        return index, names, []
    cause = f"The classes are numbered from 0 in {'id' if ids else 'name'} order ({examples(names)})."
    remedy = "`target.classes` sets another order."
    note = Note.of("classes-renumbered", len(names), "class", cause, remedy=remedy, setting="target.classes")
    return index, names, [note]


def _names_with_gaps(index: Ints, class_names: list[str]) -> tuple[list[str], list[Note]]:
    """Ultralytics needs a name at every index up to the highest."""
    if not class_names:
        return [], []
    gaps = int(index.max()) + 1 - len(class_names)
    if gaps > MOST_GAPS:
        cause = f"the class ids leave {gaps:,} YOLO indices unused."
        raise InputError(cause, remedy="Give `target.classes` as a list.", setting="target.classes")
    name_of = dict(zip(index.tolist(), class_names, strict=True))
    names = [name_of.get(number, f"unused_{number}") for number in range(len(class_names) + gaps)]
    cause = "To keep the class ids, {count} without a class got a name such as unused_0."
    return names, [Note.of("unused-indices", gaps, "number", cause)] if gaps else []


def _dataset_text(splits: list[str], settings: list[str], names: list[str], class_count: int) -> str:
    """Ultralytics wants the keys `train` and `val`, if only empty. Without `path`, the root is the file's folder."""
    keys = dict.fromkeys(("train", "val", *splits))
    lines = [f"{key}: images/{key}" if key in splits else f"{key}:" for key in keys] + settings
    lines += ["names:"] if names else [f"nc: {class_count}"]
    lines += [f"  {number}: {_yaml_text(name)}" for number, name in enumerate(names)]
    return "".join(f"{line}\n" for line in lines)


def _yaml_text(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):  # Most are, and importing yaml takes longer than all the rest of this file.
        return name
    import yaml

    return yaml.safe_dump(name, default_style='"', allow_unicode=True, width=2**31).strip()
