"""What a plugin provides, is handed and returns. Conveniences are in `detbench.hooks.helpers`."""

from detbench.base.arrays import Floats
from detbench.base.errors import InputError, MisreadError
from detbench.base.options import Options, about
from detbench.hooks.format import Format, InMemory
from detbench.hooks.hookspecs import hookimpl
from detbench.hooks.metric import Fault, FromMatches, Metric, Reference, ReferenceResult, Stages, Tally
from detbench.hooks.report import Report
from detbench.hooks.source import Source
from detbench.report.tables import draw
from detbench.schema.catalogs import Classes, Images
from detbench.schema.dataset import Dataset
from detbench.schema.exhibits import Bars, Curve, Interval, Mark, Matrix, Picture
from detbench.schema.notes import Note
from detbench.schema.origin import Places
from detbench.schema.pair import Pair
from detbench.schema.result import MetricResult, Result, Table
from detbench.schema.shapes.boxes import Boxes, BoxFormat
from detbench.schema.tags import Tags
from detbench.schema.target import WriteOptions, Written

__all__ = [
    "Bars", "BoxFormat", "Boxes", "Classes", "Curve", "Dataset", "Fault", "Floats", "Format", "FromMatches", "Images",
    "InMemory", "InputError", "Interval", "Mark", "Matrix", "Metric", "MetricResult", "MisreadError", "Note", "Options",
    "Pair", "Picture", "Places", "Reference", "ReferenceResult", "Report", "Result", "Source", "Stages", "Table",
    "Tags", "Tally", "WriteOptions", "Written", "about", "draw", "hookimpl",
]  # fmt: skip
