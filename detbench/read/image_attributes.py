"""Plans the option `image_attributes`: a table with a column of image names or ids, and any others."""

import csv
from contextlib import suppress
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.wording import examples, quoted
from detbench.hooks.source import Source
from detbench.read.image_lookup import join_images
from detbench.schema.catalogs import Images
from detbench.schema.notes import Note
from detbench.schema.plan import Plan

SEPARATORS = ",;\t"
KEY_HEADINGS = ("image", "image_id", "file_name", "filename", "image_name", "file", "path", "name", "id")


def with_image_attributes(plan: Plan, file: Path, source: Source) -> Plan:
    columns = _read_columns(file, source)
    # A column such as `weather_id` could match ids by chance, so only the heading or the first place makes a key.
    headings = {heading.lower().replace(" ", "_"): heading for heading in columns}
    key = next((headings[name] for name in KEY_HEADINGS if name in headings), next(iter(columns)))
    positions = _image_positions(plan, columns[key], file)  # (rows,)
    rows = np.flatnonzero(positions >= 0)
    attributes = {}
    for heading, cells in columns.items():
        if heading != key:
            values = np.array(cells, dtype=object)[rows]
            attributes[heading] = np.full(len(plan.images), None)
            attributes[heading][positions[rows]] = values
            if len(clashing := rows[attributes[heading][positions[rows]] != values]):
                cause = f"the image {quoted(columns[key][clashing[0]])} has two values of {quoted(heading)}."
                raise InputError(cause, "bad-file", place=file, remedy="Keep one row for each image.")
    if len(unlisted := np.setdiff1d(np.arange(len(plan.images)), positions)):
        names = examples(plan.images.keys[image] for image in unlisted.tolist())
        cause = f"{file} has no row for {{count}} ({names}). They go into the `(missing)` slices."
        plan = plan.noted(Note.of("attributes-missing", len(unlisted), "image", cause))
    return plan.changed(images=replace(plan.images, attributes={**plan.images.attributes, **attributes}))


def _read_columns(file: Path, source: Source) -> dict[str, list[str]]:
    text = source.text(file).strip("\r\n")
    separator = max(SEPARATORS, key=text.partition("\n")[0].count)
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(
            f"{error}.", "bad-file", place=f"{file}, line {reader.line_num}", remedy="Correct it."
        ) from error
    headings = rows[0][1] if rows else []
    if len(rows) < 2 or len(headings) < 2 or len(set(filter(None, headings))) < len(list(filter(None, headings))):
        remedy = "It needs a line of different headings, such as `image,weather`, and then a line for each image."
        raise InputError("is no table of image attributes.", "bad-file", place=file, remedy=remedy)
    for line, row in rows:
        if any(row[len(headings) :]):
            cause = f"has {len(row)} cells, but there are {len(headings)} headings."
            raise InputError(cause, "bad-file", place=f"{file}, line {line}", remedy="Put such text in quotes.")
    padded = [row + [""] * len(headings) for _, row in rows[1:]]
    return {heading: [row[position] for row in padded] for position, heading in enumerate(headings) if heading}


def _image_positions(plan: Plan, keys: list[str], file: Path) -> Ints:
    """The keys are names or ids, whichever places more of them."""
    distinct = list(dict.fromkeys(keys))
    readings = [np.full(len(distinct), -1)]
    for listed in (Images(names=distinct), Images(ids=distinct)):
        with suppress(InputError):
            readings.append(join_images(plan.images, listed, str(plan.origin), str(file)))
    best = max(readings, key=lambda positions: int((positions >= 0).sum()))
    if best.max() < 0:
        cause = f"none of its images ({examples(keys)}) is among those of {plan.origin} ({examples(plan.images.keys)})."
        remedy = "Check {setting}, and head the column of images `image`."
        raise plan.origin.error(cause, remedy, "image_attributes", code="mismatch", place=file)
    position_of = dict(zip(distinct, best.tolist(), strict=True))
    return np.array([position_of[key] for key in keys], dtype=np.int64)
