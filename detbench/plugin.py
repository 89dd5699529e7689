"""What a plugin provides, is handed and returns. Conveniences are in `detbench.hooks.helpers`."""

from typing import TYPE_CHECKING

from detbench.base.errors import InputError, MisreadError
from detbench.base.options import Options, about
from detbench.base.processes import Jobs
from detbench.hooks.deferred import names_on_use
from detbench.hooks.format import Format, InMemory
from detbench.hooks.hookspecs import hookimpl
from detbench.hooks.metric import Fault, FromMatches, Metric, Reference, ReferenceResult, Stages, Tally
from detbench.hooks.report import Report
from detbench.hooks.source import Source
from detbench.schema.geometries import BoxFormat
from detbench.schema.notes import Note
from detbench.schema.target import WriteOptions, Written

if TYPE_CHECKING:
    from detbench.base.arrays import Floats
    from detbench.report.tables import draw
    from detbench.schema.catalogs import Classes, Images
    from detbench.schema.dataset import Dataset
    from detbench.schema.exhibits import Bars, Curve, Interval, Mark, Matrix, Picture
    from detbench.schema.pair import Pair
    from detbench.schema.places import Places
    from detbench.schema.result import MetricResult, Result, Table
    from detbench.schema.shapes.boxes import Boxes
    from detbench.schema.tags import Tags
else:  # These need NumPy, and plugins are loaded before it.
    _ON_USE = {
        "base.arrays": ("Floats",),
        "report.tables": ("draw",),
        "schema.catalogs": ("Classes", "Images"),
        "schema.dataset": ("Dataset",),
        "schema.exhibits": ("Bars", "Curve", "Interval", "Mark", "Matrix", "Picture"),
        "schema.places": ("Places",),
        "schema.pair": ("Pair",),
        "schema.result": ("MetricResult", "Result", "Table"),
        "schema.shapes.boxes": ("Boxes",),
        "schema.tags": ("Tags",),
    }
    __getattr__ = names_on_use(__name__, _ON_USE)

__all__ = [
    "Bars", "BoxFormat", "Boxes", "Classes", "Curve", "Dataset", "Fault", "Floats", "Format", "FromMatches", "Images",
    "InMemory", "InputError", "Interval", "Jobs", "Mark", "Matrix", "Metric", "MetricResult", "MisreadError", "Note",
    "Options", "Pair", "Picture", "Places", "Reference", "ReferenceResult", "Report", "Result", "Source",
    "Stages", "Table", "Tags", "Tally", "WriteOptions", "Written", "about", "draw", "hookimpl",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
