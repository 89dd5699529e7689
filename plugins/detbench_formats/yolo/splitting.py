"""Decides which split each image is written to."""

import hashlib
from collections.abc import Mapping

import numpy as np

from detbench.hooks.helpers import counted, path_key
from detbench.plugin import Dataset, InputError
from detbench_formats.yolo import Split, YoloWriteOptions


def split_of_images(dataset: Dataset, options: YoloWriteOptions) -> list[str]:
    if options.keeps_splits() and dataset.origin.split is None and dataset.origin.splits:  # All were read.
        return list(dataset.images.attributes["split"].tolist())
    if isinstance(options.split, Mapping):
        return _drawn([path_key(str(key)) for key in dataset.images.keys], options.split, options.seed)
    return [options.split or "val"] * len(dataset.images)


def _drawn(names: list[str], shares: Mapping[Split, float], seed: int) -> list[str]:
    """By a hash of each name, so that neither the images' order nor a library's release changes the draw."""
    splits = sorted(shares)
    if len(names) < len(splits):
        cause = f"{counted(len(names), 'image')} cannot fill {len(splits)} splits."
        raise InputError(cause, "bad-setting", remedy="Set `target.split` to one name.", setting="target.split")
    ends = np.rint(np.cumsum([shares[split] for split in splits]) * len(names)).astype(np.int64)
    counts = np.diff(ends, prepend=0)
    while not counts.all():
        counts[counts.argmax()] -= 1
        counts[counts.argmin()] += 1
    digests = [hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest() for name in names]
    rank = np.argsort(sorted(range(len(names)), key=digests.__getitem__))
    return list(np.repeat(splits, counts)[rank].tolist())
