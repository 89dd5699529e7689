"""Everything that a plugin may import, besides `detbench.engine`. The built-in plugins use nothing else."""

from detbench.descriptions import Fault, Format, Metric, Reference, ReferenceResult, Report, Stages
from detbench.drawing import draw
from detbench.errors import InputError, MisreadError, counted, examples, nearest, printable, quoted, unknown
from detbench.hookspecs import hookimpl
from detbench.image_names import IMAGE_SUFFIXES, image_stem, path_key
from detbench.options import Options, about, to_plain
from detbench.reading.image_files import folders_below, list_images
from detbench.reading.image_headers import size_as_shown
from detbench.reading.source import Source, file_stem
from detbench.reading.splits import UNSPLIT, is_split_name
from detbench.reading.text import decode_json
from detbench.schema.arrays import Flags, Floats, Ints
from detbench.schema.boxes import Boxes, BoxFormat
from detbench.schema.catalog import Classes, Images, Key, look_up, plain_key, plain_keys
from detbench.schema.columns import KeyIndex, factorize
from detbench.schema.dataset import Dataset, valid_sizes
from detbench.schema.duplicates import repeated_rows
from detbench.schema.exhibits import Bars, Curve, Interval, Mark, Matrix, Picture
from detbench.schema.origin import Origin, Places
from detbench.schema.pair import Pair
from detbench.schema.result import Cell, Figures, MetricResult, Note, Result, Table, cell_text
from detbench.schema.tags import Tags
from detbench.schema.target import WriteOptions, Written

__all__ = [
    "IMAGE_SUFFIXES",
    "UNSPLIT",
    "Bars",
    "BoxFormat",
    "Boxes",
    "Cell",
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
    "Interval",
    "Ints",
    "Key",
    "KeyIndex",
    "Mark",
    "Matrix",
    "Metric",
    "MetricResult",
    "MisreadError",
    "Note",
    "Options",
    "Origin",
    "Pair",
    "Picture",
    "Places",
    "Reference",
    "ReferenceResult",
    "Report",
    "Result",
    "Source",
    "Stages",
    "Table",
    "Tags",
    "WriteOptions",
    "Written",
    "about",
    "cell_text",
    "counted",
    "decode_json",
    "draw",
    "examples",
    "factorize",
    "file_stem",
    "folders_below",
    "hookimpl",
    "image_stem",
    "is_split_name",
    "list_images",
    "look_up",
    "nearest",
    "path_key",
    "plain_key",
    "plain_keys",
    "printable",
    "quoted",
    "repeated_rows",
    "size_as_shown",
    "to_plain",
    "unknown",
    "valid_sizes",
]
