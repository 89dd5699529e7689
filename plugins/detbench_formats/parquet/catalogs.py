"""Gathers images and classes: first those that the catalogs list, then those that only the rows have."""

import base64
import binascii
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from detbench.hooks.helpers import Floats, Ints, Key, KeyIndex, plain_keys, quoted, valid_sizes
from detbench.plugin import Classes, Images, InputError, Source, Tags
from detbench_formats.parquet import schema
from detbench_formats.parquet.footers import Footer, damaged, decoded, opened


class Roll:
    """Images or classes in the order first seen. One is known by its id or, without ids, by its name."""

    def __init__(self, kind: str, footer: Footer) -> None:
        self.kind = kind
        self.ids: list[Key] | None = [] if f"{kind}_id" in footer.columns else None
        self.names: list[str] | None = [] if f"{kind}_name" in footer.columns else None
        self._index = KeyIndex()

    def add(self, listing: schema.Listing, file: str) -> Ints:
        """The position of each one listed."""
        if not listing.ids and not listing.names:
            return np.empty(0, dtype=np.int64)
        ids, names = listing.ids or [], listing.names or []
        keys = names if self.ids is None else plain_keys(ids)
        if not keys or (self.names is not None and len(names) != len(keys)):
            raise damaged(file, f"its {self.kind} ids and names do not fit the columns")
        known = len(self._index)
        position = self._index.positions(keys)
        new = np.unique(position, return_index=True)[1]
        new = new[position[new] >= known].tolist()
        if self.ids is not None:
            self.ids += map(ids.__getitem__, new)
        if self.names is not None:
            self.names += map(names.__getitem__, new)
            held = list(map(self.names.__getitem__, position.tolist()))
            if held != names:
                at = next(at for at, name in enumerate(names) if name != held[at])
                raise two_names(file, self.kind, keys[at], held[at], names[at])
        return position

    def __len__(self) -> int:
        return len(self._index)


def two_names(where: str, kind: str, key: Key, first: str, second: str) -> InputError:
    return InputError(
        f"{where}: the {kind} id {quoted(key)} stands for both {quoted(first)} and {quoted(second)}. "
        "Give each its own id, or leave the ids out.",
        code="name-clash",
    )


class Gathered:
    def __init__(self, footer: Footer) -> None:
        self.image_roll, self.class_roll = Roll("image", footer), Roll("class", footer)
        self._sizes: list[tuple[Ints, Floats]] = []
        self._complete = self._positional = False
        self._merged_ids: dict[Key, int] = {}
        self.tags: dict[str, Tags] = {}

    def add_sizes(self, image: Ints, sizes: Floats) -> None:
        known = np.flatnonzero(~np.isnan(valid_sizes(sizes)[:, 0]))
        image, first = np.unique(image[known], return_index=True)
        self._sizes.append((image, sizes[known[first]]))

    def add_catalog(self, catalog: schema.Catalog, file: str) -> None:
        image, label = self.image_roll.add(catalog.images, file), self.class_roll.add(catalog.classes, file)
        self._complete |= catalog.complete
        self._positional |= catalog.positional
        try:
            if catalog.image_sizes is not None:
                self.add_sizes(image, np.array(catalog.image_sizes, dtype=np.float64).reshape(len(image), 2))
            self._merged_ids |= {key: int(label[at]) for key, at in catalog.merged_ids}
            for name, listed in catalog.tags.items():
                columns = np.array([label[listed.label], *([] if listed.image is None else [image[listed.image]])])
                if before := self.tags.get(name):
                    earlier = [before.label] if before.image is None else [before.label, before.image]
                    columns = np.unique(np.hstack([np.array(earlier), columns]), axis=1)
                self.tags[name] = Tags(*columns)
        except (IndexError, ValueError) as error:
            raise damaged(file, "its sizes or tags do not fit its images and classes") from error

    def images(self) -> Images:
        sizes = np.full((len(self.image_roll), 2), np.nan)
        for image, own in reversed(self._sizes):  # The first that is known counts.
            sizes[image] = own
        roll = self.image_roll
        return Images(roll.ids, roll.names, sizes if self._sizes else None, complete=self._complete)

    def classes(self) -> Classes:
        return Classes(self.class_roll.ids, self.class_roll.names, self._positional, self._merged_ids)


def catalog_files(source: Source, footers: Sequence[Footer]) -> list[str]:
    """The files that hold catalogs. Of parts that were each saved with the same catalog, the first will do."""
    beside = source.path / schema.CATALOG_FILE
    first_with: dict[int | None, str] = {}
    for footer in footers:
        first_with.setdefault(footer.catalog, footer.file)
    files = [
        *([str(beside)] if beside.is_file() else []),
        *(file for own, file in first_with.items() if own is not None),
    ]
    source.files_read.update(files)
    return files


def read_catalogs(source: Source, files: Sequence[str]) -> Iterator[tuple[schema.Catalog, str]]:
    for file in files:
        text = source.text(file) if file.endswith(schema.CATALOG_FILE) else _unpacked(file)
        yield decoded(text, schema.Catalog, file), file


def _unpacked(file: str) -> bytes:
    with opened(file) as parquet:
        packed = parquet.metadata.metadata[schema.CATALOG_KEY]
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(base64.b64decode(packed), schema.LARGEST_CATALOG)
    except (binascii.Error, zlib.error) as error:
        raise damaged(file, error) from error
    if not inflater.eof:
        raise damaged(file, "its catalog is cut off, or past 1 GB")
    return text
