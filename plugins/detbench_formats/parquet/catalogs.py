"""Gathers images and classes: first those that the stored catalogs list, then those that only the rows have."""

import base64
import binascii
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import CatalogBuilder, Ints, Key
from detbench.plugin import Classes, Images, Source, Tags
from detbench_formats.parquet import schema
from detbench_formats.parquet.footers import Footer, damaged, decoded
from detbench_formats.shared.parquet_file import opened
from detbench_formats.shared.table_layout import Layout


class Catalogs:
    """What the files of one dataset say besides their rows."""

    def __init__(self, layout: Layout) -> None:
        columns = layout.columns
        has_class_ids = layout.class_id is not None or "class" not in columns
        self.image_builder = CatalogBuilder("image", has_ids="image_id" in columns, has_names="image" in columns)
        self.class_builder = CatalogBuilder("class", has_ids=has_class_ids, has_names="class" in columns)
        self.tags: dict[str, Tags] = {}
        self.metadata: dict[str, Any] = {}
        self._complete = False
        self._positional = False
        self._merged_ids: dict[Key, int] = {}

    def add_stored(self, source: Source, file: str) -> None:
        if file.endswith(schema.CATALOG_FILE):
            self.add(source.text(file), file)
            return
        with opened(file) as parquet:
            packed = parquet.metadata.metadata[schema.CATALOG_KEY]
        self.add(unpacked(packed, file), file)

    def add(self, text: str | bytes, file: str) -> None:
        catalog = decoded(text, schema.Catalog, file)
        image = _add_listing(self.image_builder, catalog.images, file)
        label = _add_listing(self.class_builder, catalog.classes, file)
        self._complete |= catalog.complete
        self._positional |= catalog.positional
        try:
            self.metadata = msgspec.json.decode(catalog.metadata, type=dict[str, Any]) | self.metadata
            if catalog.image_sizes is not None:
                sizes = np.array(catalog.image_sizes, dtype=np.float64).reshape(len(image), 2)
                self.image_builder.add_sizes(image, sizes)
            self._merged_ids |= {key: int(label[position]) for key, position in catalog.merged_ids}
            for name, values in catalog.image_attributes.items():
                self.image_builder.add_attributes(image, {name: np.fromiter(values, object)})
            for name, listed in catalog.tags.items():
                columns = np.array([label[listed.label], *([] if listed.image is None else [image[listed.image]])])
                if known := self.tags.get(name):
                    earlier = [known.label] if known.image is None else [known.label, known.image]
                    columns = np.unique(np.hstack([np.array(earlier), columns]), axis=1)
                self.tags[name] = Tags(*columns)
        except (msgspec.DecodeError, RecursionError) as error:
            raise damaged(file, error) from error
        except (IndexError, ValueError) as error:
            raise damaged(file, "its sizes or tags do not fit its images and classes") from error

    def images(self) -> Images:
        builder = self.image_builder
        attributes = {name: _typed(column) for name, column in builder.attributes().items()}
        return Images(builder.ids, builder.names, builder.sizes(), complete=self._complete, attributes=attributes)

    def classes(self) -> Classes:
        return Classes(self.class_builder.ids, self.class_builder.names, self._positional, self._merged_ids)


def _add_listing(builder: CatalogBuilder, listing: schema.Listing, file: str) -> Ints:
    keys = listing.names if builder.ids is None else listing.ids
    lacks_keys = not keys and (listing.ids or listing.names)
    if lacks_keys or (builder.names is not None and len(listing.names or ()) != len(keys or ())):
        raise damaged(file, f"its {builder.kind} ids and names do not fit the columns")
    return builder.add(listing.ids, listing.names, file)


def _typed(column: NDArray[Any]) -> NDArray[Any]:
    is_numeric = set(map(type, column)) in ({bool}, {int}, {float})
    return np.array(column.tolist()) if is_numeric else column


def catalog_files(source: Source, footers: Sequence[Footer]) -> list[str]:
    """The files that hold catalogs. Of parts that were each saved with the same catalog, the first will do."""
    first_with: dict[int, str] = {}
    for footer in footers:
        if footer.catalog is not None:
            first_with.setdefault(footer.catalog, footer.file)
    beside = source.path / schema.CATALOG_FILE
    files = [str(beside), *first_with.values()] if beside.is_file() else list(first_with.values())
    source.files_read.update(files)
    return files


def unpacked(packed: bytes, file: str) -> bytes:
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(base64.b64decode(packed), schema.LARGEST_CATALOG)
    except (binascii.Error, zlib.error) as error:
        raise damaged(file, error) from error
    if not inflater.eof:
        raise damaged(file, "its catalog is cut off, or past 1 GB")
    return text
