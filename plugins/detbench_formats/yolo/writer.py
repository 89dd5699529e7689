"""Writes YOLO labels, and the data.yaml or classes.txt that names their classes."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from detbench.hooks.helpers import Ints, Origin, examples, quoted
from detbench.plugin import Dataset, InputError, Note, Source, Written
from detbench_formats.shared.bulk_text import joined_by, number_rows, write_files
from detbench_formats.shared.file_names import image_paths
from detbench_formats.yolo import YoloWriteOptions
from detbench_formats.yolo.data_yaml import read_document

DATASET_FILE = "data.yaml"
SPLITS = ("train", "val", "test")
MOST_GAPS = 10_000
_PLAIN_NAME = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]([a-z0-9_ -]*[a-z0-9])?", re.I | re.ASCII)


def write(dataset: Dataset, folder: Path, options: YoloWriteOptions) -> Written:
    index, names, notes = _indices(dataset)
    columns = [index[dataset.label], dataset.in_units(normalized=True).boxes.to("cxcywh")]
    if dataset.score is not None:
        columns.append(dataset.score)
    lines = [f"{row}\n" for row in number_rows(np.column_stack(columns))]
    files = [f"{path}.txt" for path in image_paths(dataset, reserved=["classes"])]
    split = options.split or "val"
    label_folder = folder if options.layout == "flat" else folder / "labels" / split
    write_files(label_folder, files, joined_by(dataset.image, len(files), lines))

    if options.layout != "flat":
        write_files(folder, [DATASET_FILE], [_dataset_text(split, names, int(index.max(initial=0)) + 1)])
    elif names:
        if odd := [name for name in names if len(name.strip().splitlines()) != 1]:
            raise InputError(f"the class {quoted(odd[0])} cannot be a line of classes.txt.", remedy="Rename it.")
        write_files(folder, ["classes.txt"], ["".join(f"{name}\n" for name in names)])
    return Written(notes)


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

    order = classes.positions_by_id().values() if ids else np.argsort(classes.names).tolist()
    order = list(dict.fromkeys(order))
    index = np.argsort(np.array(order, dtype=np.int64))
    names = [classes.names[number] for number in order]
    if not names or index.tolist() == ids:
        return index, names, []
    cause = f"The classes are numbered from 0 in {'id' if ids else 'name'} order ({examples(names)})."
    remedy = "`target.classes` sets another order."
    return (
        index,
        names,
        [Note.of("classes-renumbered", len(names), "class", cause, remedy=remedy, setting="target.classes")],
    )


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


def _dataset_text(split: str, names: list[str], class_count: int) -> str:
    """Ultralytics wants the keys `train` and `val`, if only empty. Without `path`, the root is the file's folder."""
    lines = [f"{key}: images/{key}" if key == split else f"{key}:" for key in dict.fromkeys(("train", "val", split))]
    lines += ["names:"] if names else [f"nc: {class_count}"]
    lines += [f"  {number}: {_yaml_text(name)}" for number, name in enumerate(names)]
    return "".join(f"{line}\n" for line in lines)


def _yaml_text(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):  # Most are, and importing yaml takes longer than all the rest of this file.
        return name
    import yaml

    return yaml.safe_dump(name, default_style='"', allow_unicode=True, width=2**31).strip()


def merge(draft: Path, existing: Source, options: YoloWriteOptions) -> list[str]:
    """Adds the split to the dataset that is there. The other splits stay, so their indices must keep their meaning."""
    root = existing.path
    split = options.split or "val"
    if options.layout == "flat":
        if (root / "labels").is_dir():
            raise _mixing(root / "labels", "would be read in place of the new files.", "Choose another destination.")
        return []
    names = _names_in(Source(Origin()).yaml(draft / DATASET_FILE))
    for file in (root / "labels" / "classes.txt", root / "labels" / split / "classes.txt"):
        if file.is_file() and list(filter(None, map(str.strip, existing.text(file).splitlines()))) != names:
            raise _other_classes(file)

    others = sorted(f"labels/{path.name}" for path in root.glob("labels/*") if path.is_dir() and path.name != split)
    file = root / DATASET_FILE
    if not file.is_file() or not isinstance(existing.yaml(file), dict):
        return others
    document = read_document(existing, file)
    place = document.get(split)
    if place and not str(place).rstrip("/").endswith(f"images/{split}"):
        raise _mixing(
            file, f"has its {split} split at {quoted(place)}.", "Choose another destination or `target.split`."
        )
    if _names_in(document) == names:
        kept = existing.text(file)
        (draft / DATASET_FILE).write_bytes((kept if place else _with_split(kept, split)).encode())
    elif others or any(document.get(key) for key in SPLITS if key != split):
        raise _other_classes(file)
    return others


def _names_in(document: dict[str, Any]) -> list[Any]:
    names = document.get("names") or []
    return [names.get(str(number)) for number in range(len(names))] if isinstance(names, dict) else list(names)


def _with_split(text: str, split: str) -> str:
    """Edits the text, which keeps its comments."""
    line = f"{split}: images/{split}"
    changed, count = re.subn(rf"^{split}:[^\r\n]*", line, text, flags=re.MULTILINE)
    return changed if count else f"{text.rstrip()}\n{line}\n"


def _other_classes(file: Path) -> InputError:
    remedy = "Set `target.classes` to a copy of it, or choose another destination."
    return _mixing(file, "has other classes, or another order, and stays in use.", remedy, "target.classes")


def _mixing(path: Path, cause: str, remedy: str, setting: str = "") -> InputError:
    return InputError(cause, "would-mix", place=path, remedy=remedy, setting=setting)
