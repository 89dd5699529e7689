"""Settles which format a folder is in, when it holds the files of several."""

from detbench.plugin import Source, file_stem
from detbench_formats._lines import DEVKIT_NAME


def has_main_format(source: Source) -> bool:
    """VOC, COCO and YOLO folders often keep a table, or a labelling tool's files, beside their own."""
    from detbench_formats import coco, voc, yolo

    if not source.path.is_dir():
        return False
    has_results = any(DEVKIT_NAME.fullmatch(file_stem(file)) for file in source.files(".txt"))
    return has_results or any(own.recognize(source) for own in (voc, coco, yolo))
