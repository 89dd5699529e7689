"""The options of the csv format."""

from typing import Annotated

from detbench.plugin import about
from detbench_formats.shared.headers import TableOptions


class CsvOptions(TableOptions):
    columns: Annotated[
        dict[str, str | None] | list[str] | None,
        about("Your header for each of our columns, such as {image: photo}. As a list, the header that a file lacks."),
    ] = None
