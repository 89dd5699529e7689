"""Tells the ways in which a YOLO dataset can be laid out."""

from pathlib import Path

from detbench.hooks.helpers import IMAGE_SUFFIXES, file_stem, folders_below, is_split_name
from detbench.plugin import Source
from detbench_formats.shared.first_rows import (
    first_row,
    has_devkit_name,
    is_class_index,
    is_kitti_row,
    layout_file,
    without_class_list,
)
from detbench_formats.shared.runs import run_output

YAML_SUFFIXES = (".yaml", ".yml")


def recognize(source: Source) -> bool:
    path = source.path
    if layout_file(source):
        return False
    if dataset_file_of(source) or is_darknet_root(source, path) or is_image_list(source, path):
        return True
    if run_output(source) == "json":
        return False
    if (path / "labels").is_dir():  # NVIDIA's TAO keeps KITTI rows there.
        return not is_kitti_row(first_row(source, label_files(source, path / "labels")))
    if path.is_dir() and not any(path.iterdir()):  # As when nothing was detected.
        return True
    files = label_files(source, path) or (label_files(source, path, below=True) if "labels" in path.parts else [])
    if not files and (splits := split_folders(source, path)):
        files = [file for name in filter(is_split_name, splits) for file in label_files(source, splits[name])]
    files = [file for file in files if not has_devkit_name(file)]
    words = first_row(source, files)
    return bool(files) and (words is None or (len(words) >= 5 and is_class_index(words[0])))


def label_files(source: Source, folder: Path, below: bool = False) -> list[str]:
    folders = [inner for inner, _ in folders_below(folder)] if below and folder.is_dir() else [folder]
    return without_class_list([file for inner in folders for file in source.files(".txt", folder=inner)])


def dataset_files(source: Source, folder: Path) -> list[Path]:
    """A folder may also hold other YAML, such as a run's arguments or a detbench config."""
    files = map(Path, source.files(*YAML_SUFFIXES, folder=folder))
    return [
        file
        for file in files
        if any(line.lstrip("\"' ").startswith(("names", "nc:")) for line in source.text(file).splitlines())
    ]


def dataset_file_of(source: Source) -> Path | None:
    """The data.yaml that the path is or, if it has no labels of its own, holds."""
    if source.path.is_file():
        return source.path if source.path.suffix.lower() in YAML_SUFFIXES else None
    files = dataset_files(source, source.path)
    words = first_row(source, label_files(source, source.path)) if files else None
    return files[0] if len(files) == 1 and not (words and is_class_index(words[0])) else None


def is_image_list(source: Source, file: Path) -> bool:
    words = first_row(source, [str(file)]) if file.suffix.lower() == ".txt" and file.is_file() else None
    return bool(words and words[-1].lower().endswith(IMAGE_SUFFIXES))


def is_darknet_root(source: Source, folder: Path) -> bool:
    """Beside an obj.data, as CVAT writes it, the lists may have any names."""
    if not folder.is_dir():
        return False
    any_name = (folder / "obj.data").is_file()
    lists = (file for file in source.files(".txt", folder=folder) if any_name or is_split_name(file_stem(file)))
    return any(is_image_list(source, Path(file)) for file in lists)


def split_folders(source: Source, folder: Path) -> dict[str, Path]:
    """The label folder of each split, as SPLIT or SPLIT/labels. One at least must have a usual name, or the stated."""
    names = sorted(child.name for child in folder.glob("[!.]*/") if child.is_dir())
    if not source.origin.options.split and not any(map(is_split_name, names)):
        return {}
    folders = {
        name: folder / name / "labels" if (folder / name / "labels").is_dir() else folder / name for name in names
    }
    return {
        name: inner for name, inner in folders.items() if is_split_name(name) or label_files(source, inner, below=True)
    }
