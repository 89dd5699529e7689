"""The one vocabulary of table headers, and what it makes of a table's columns. Recognition imports it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from detbench.hooks.helpers import examples, unknown
from detbench.plugin import BoxFormat, InputError
from detbench_formats.decoders import spellings

if TYPE_CHECKING:
    from detbench.hooks.helpers import Key, Origin
    from detbench_formats.shared.table import Table

SPELLINGS = {
    "image": "imagename filename image file imagefile imagefilename imagepath filepath path img imgname imgpath",
    "image_id": "imageid imgid",
    "image_width": "imagewidth imgwidth imagew imgw",
    "image_height": "imageheight imgheight imageh imgh",
    "class": "classname categoryname class label category labelname cls name",
    "class_id": "classid labelid clsid classindex",
    "category_id": "categoryid",
    "xmin": "xmin x1 left xtl minx",
    "ymin": "ymin y1 top ytl miny",
    "xmax": "xmax x2 right xbr maxx",
    "ymax": "ymax y2 bottom ybr maxy",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    **{role: role for role in ("x", "y", "w", "h", "width", "height", "area")},
    "bbox": "bbox box",
    **spellings.SPELLINGS,
}
"""Each role, and its headers as `folded` gives them, the most telling first."""
ANGLES = ("angle", "rotation", "theta")
FURTHER_CORNERS = ("x3", "x4")
_ROLE_OF = {spelling: role for role, headers in SPELLINGS.items() for spelling in headers.split()}
_RANK_OF = {spelling: rank for rank, spelling in enumerate(_ROLE_OF)}
_BOX_ROLES = ("xmin", "ymin", "xmax", "ymax", "cx", "cy", "x", "y", "w", "h")


@dataclass(frozen=True)
class Layout:
    """Which columns of a table hold what."""

    columns: Mapping[str, int]
    """By role. There is at most one of `class_id` and `category_id`."""
    box: Sequence[str]
    """Four roles, or `bbox` for a column of lists."""
    box_format: BoxFormat
    extras: Mapping[str, int]
    width_stated: bool = False
    exact: bool = False
    """Whether the table's writer is known, so that no column or box can mean something else."""

    @property
    def class_id(self) -> int | None:
        return self.columns.get("class_id", self.columns.get("category_id"))


@lru_cache(maxsize=1024)
def folded(heading: str) -> str:
    """Without case, punctuation, or a unit of pixels."""
    return spellings.folded(re.sub(r"(?i)[(\[]\s*(px|pixels?)\s*[)\]]", "", heading))


def role_of(heading: str) -> str | None:
    name = folded(heading)
    if name not in _ROLE_OF and (prefixed := re.fullmatch(r"(?:bbox|box|bb)(.+)", name)):
        role = {"width": "w", "height": "h"}.get(prefixed[1]) or _ROLE_OF.get(prefixed[1])
        return role if role in _BOX_ROLES else None
    return _ROLE_OF.get(name)


def is_header(cells: Sequence[str]) -> bool:
    roles = set(map(role_of, cells))
    has_list = "bbox" in roles and not roles.isdisjoint(("image", "image_id"))
    return has_list or len(roles & {*_BOX_ROLES, "width", "height"}) >= 4


def only_class(origin: "Origin") -> "Key | None":
    """The id for rows without a class, if the `classes` option has just one name. The core gives them that name."""
    names = origin.options.classes
    if not isinstance(names, list | tuple | dict) or len(names) != 1:
        return None
    return next(iter(names)) if isinstance(names, dict) else 0


def layout_of(table: "Table", stated: Mapping[str, str | None]) -> Layout:
    """`stated` is the `columns` option: a header for some roles, or None to leave a role unread."""
    candidates = _candidates(table, stated)
    _separate_ids(table, candidates, stated)
    columns = {role: _only_column(table, role, choices) for role, choices in candidates.items() if choices}
    if "class_id" in columns and "category_id" in columns:
        del columns["category_id" if table.typed else "class_id"]
    box, box_format = _box_roles(table, columns)
    if "bbox" not in box and not table.typed:
        columns.pop("bbox", None)  # Beside four columns, this text is an extra.
    if columns.keys().isdisjoint(("image", "image_id")):
        raise _missing_column(table, "image")
    if columns.keys().isdisjoint(("class", "class_id", "category_id")) and only_class(table.origin) is None:
        raise _missing_column(table, "class")
    extras = {name: column for column, name in enumerate(table.header) if name and column not in columns.values()}
    return Layout(columns, box, box_format, extras, width_stated="width" in stated)


def _candidates(table: "Table", stated: Mapping[str, str | None]) -> dict[str, list[int]]:
    """The columns that could have each role."""
    header = table.header
    candidates: dict[str, list[int]] = {}
    for role, name in stated.items():
        if role not in SPELLINGS:
            raise _columns_error(table, unknown("column", role, SPELLINGS), "Check {setting}.")
        exact = [column for column, heading in enumerate(header) if heading == name]
        alike = [column for column, heading in enumerate(header) if name and folded(heading) == folded(name)]
        candidates[role] = exact or alike
        if name is not None and not candidates[role]:
            raise _columns_error(table, unknown("header", name, header), "Check {setting}.")
    taken = {column for columns in candidates.values() for column in columns}
    for column, heading in enumerate(header):
        if column not in taken and (known_role := role_of(heading)) and known_role not in stated:
            candidates.setdefault(known_role, []).append(column)
    return candidates


def _separate_ids(table: "Table", candidates: dict[str, list[int]], stated: Mapping[str, str | None]) -> None:
    """A column of numbers that is called `image` or `label` holds ids.

    Where every cell is text, that shows only beside a column of names, as with YOLOv5's `class` and `name`.
    """
    for role, id_roles in (("image", ["image_id"]), ("class", ["class_id", "category_id"])):
        columns = candidates.get(role, [])
        has_ids = any(map(candidates.get, id_roles))
        if table.typed and role not in stated:
            ids = [column for column in filter(table.holds_ids, columns) if "name" not in folded(table.header[column])]
        elif role == "class" and len(columns) == 2 and not has_ids:
            ids = list(filter(table.holds_ids, columns))
            ids = ids if len(ids) == 1 else []
        else:
            continue
        candidates[role] = [column for column in columns if column not in ids]
        if not has_ids:
            candidates[id_roles[0]] = ids


def _only_column(table: "Table", role: str, columns: list[int]) -> int:
    """Typed tables often carry many columns, so there the most telling header wins: `file_name` over `path`."""
    if table.typed:
        ranks = [_RANK_OF.get(folded(table.header[column]), len(_RANK_OF)) for column in columns]
        columns = [column for column, rank in zip(columns, ranks, strict=True) if rank == min(ranks)]
    if len(columns) > 1:
        cause = f"several columns could be `{role}` ({examples(table.header[column] for column in columns)})."
        raise _columns_error(table, cause, "Set {setting} to one of them.", f"columns.{role}")
    return columns[0]


def _box_roles(table: "Table", columns: Mapping[str, int]) -> tuple[list[str], BoxFormat]:
    """`x` and `y` are taken for a corner here."""
    box_format: BoxFormat
    if "xmax" in columns or "ymax" in columns:
        roles = ["xmin", "ymin", "xmax", "ymax"]
        box_format = "xyxy"
    else:
        size = ["w", "h"] if "w" in columns or "h" in columns else ["width", "height"]
        starts = (["xmin", "ymin"], ["cx", "cy"], ["x", "y"])
        start = next((pair for pair in starts if not columns.keys().isdisjoint(pair)), starts[0])
        roles = [*start, *size]
        box_format = "cxcywh" if "cx" in start else "xywh"
    missing = [role for role in roles if role not in columns]
    if not missing:
        return roles, box_format
    if "bbox" not in columns:
        raise _missing_column(table, missing[0])
    if table.origin.options.box_format:
        return ["bbox"], table.origin.options.box_format
    cause = f"nothing says what the four numbers in {table.header[columns['bbox']]!r} are."
    raise _columns_error(table, cause, "Set {setting} for a column of lists: xyxy, xywh or cxcywh.", "box_format")


def _missing_column(table: "Table", role: str) -> InputError:
    remedy = "Set {setting} to its header."
    if role == "class":
        remedy += f" If every box is of one class, name it: {table.origin.setting('classes', '[NAME]')}."
    if not table.typed:
        listed = table.origin.setting("columns", "[image, xmin, ymin, ...]")
        remedy += f" If the file has no header, list its columns: {listed}."
    cause = f"has no `{role}` column among {examples(table.header, 30)}."
    return _columns_error(table, cause, remedy, f"columns.{role}")


def _columns_error(table: "Table", cause: str, remedy: str, option: str = "columns") -> InputError:
    return table.origin.error(cause, remedy, option, code="bad-file", place=next(iter(table.places.files), None))
