"""Conveniences that the built-in plugins share with the core. A plugin may use them, and need not."""

from typing import TYPE_CHECKING

from detbench.base.image_files import folders_below, list_images
from detbench.base.image_headers import size_as_shown
from detbench.base.image_names import IMAGE_SUFFIXES, image_stem, path_key
from detbench.base.options import to_plain
from detbench.base.text import JSON_LINES, decode_json, parse_json
from detbench.base.threads import map_in_threads
from detbench.base.wording import counted, examples, printable, quoted, unknown
from detbench.hooks.deferred import deferred, names_on_use
from detbench.hooks.source import file_stem
from detbench.hooks.splits import UNSPLIT, is_split_name
from detbench.schema.geometries import IN_WORDS, Angles
from detbench.schema.origin import Origin

if TYPE_CHECKING:
    from detbench.base.arrays import Flags, Floats, Ints
    from detbench.base.csv_text import CsvColumn, csv_blocks, unescaped_cell
    from detbench.base.sorting import places_in_runs, run_starts
    from detbench.schema.catalog_builder import CatalogBuilder
    from detbench.schema.catalogs import Key, look_up, plain_key, plain_keys, valid_sizes
    from detbench.schema.columns import KeyIndex, as_array, factorize
    from detbench.schema.result import Cell, Figures, cell_text
else:  # These need NumPy, and plugins are loaded before it.
    _ON_USE = {
        "base.arrays": ("Flags", "Floats", "Ints"),
        "base.csv_text": ("CsvColumn", "csv_blocks", "unescaped_cell"),
        "base.sorting": ("places_in_runs", "run_starts"),
        "schema.catalog_builder": ("CatalogBuilder",),
        "schema.catalogs": ("Key", "look_up", "plain_key", "plain_keys", "valid_sizes"),
        "schema.columns": ("KeyIndex", "as_array", "factorize"),
        "schema.result": ("Cell", "Figures", "cell_text"),
    }
    __getattr__ = names_on_use(__name__, _ON_USE)

__all__ = [
    "IMAGE_SUFFIXES", "IN_WORDS", "JSON_LINES", "UNSPLIT", "Angles", "CatalogBuilder", "Cell", "CsvColumn", "Figures",
    "Flags", "Floats", "Ints", "Key", "KeyIndex", "Origin", "as_array", "cell_text", "counted", "csv_blocks",
    "decode_json", "deferred", "examples", "factorize", "file_stem", "folders_below", "image_stem", "is_split_name",
    "list_images", "look_up", "map_in_threads", "parse_json", "path_key", "places_in_runs", "plain_key", "plain_keys",
    "printable", "quoted", "run_starts", "size_as_shown", "to_plain", "unescaped_cell", "unknown", "valid_sizes",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
