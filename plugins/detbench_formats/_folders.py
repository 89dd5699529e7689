"""Settles which format a folder is in, when it holds the files of several."""

from detbench.plugin import Source


def has_main_format(source: Source) -> bool:
    """VOC, COCO and YOLO folders often keep a table, or a labelling tool's files, beside their own."""
    from detbench_formats import coco, voc, voc_results, yolo

    return source.path.is_dir() and any(own.recognize(source) for own in (voc, coco, yolo, voc_results))
