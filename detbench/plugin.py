"""Everything that a plugin may import, besides `detbench.engine`. The built-in plugins use nothing else."""

from detbench.descriptions import Fault, Format, Metric, Reference, ReferenceResult, Report
from detbench.drawing import draw
from detbench.errors import InputError, counted, examples, quoted
from detbench.hookspecs import hookimpl
from detbench.image_names import IMAGE_SUFFIXES, image_stem, path_key
from detbench.options import Options, about
from detbench.reading.image_files import folders_below, list_images
from detbench.reading.source import Source, file_stem
from detbench.schema.arrays import Flags, Floats, Ints
from detbench.schema.boxes import Boxes, BoxFormat
from detbench.schema.catalog import Classes, Images, Key, look_up, plain_key, plain_keys
from detbench.schema.columns import KeyIndex
from detbench.schema.dataset import Dataset, valid_sizes
from detbench.schema.origin import Origin, Places
from detbench.schema.pair import Pair
from detbench.schema.result import Curve, Figures, MetricResult, Note, Result, Table

__all__ = [
    "IMAGE_SUFFIXES",
    "BoxFormat",
    "Boxes",
    "Classes",
    "Curve",
    "Dataset",
    "Fault",
    "Figures",
    "Flags",
    "Floats",
    "Format",
    "Images",
    "InputError",
    "Ints",
    "Key",
    "KeyIndex",
    "Metric",
    "MetricResult",
    "Note",
    "Options",
    "Origin",
    "Pair",
    "Places",
    "Reference",
    "ReferenceResult",
    "Report",
    "Result",
    "Source",
    "Table",
    "about",
    "counted",
    "draw",
    "examples",
    "file_stem",
    "folders_below",
    "hookimpl",
    "image_stem",
    "list_images",
    "look_up",
    "path_key",
    "plain_key",
    "plain_keys",
    "quoted",
    "valid_sizes",
]
