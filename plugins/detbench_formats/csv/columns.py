"""Works out what each column of a table holds."""

import re
from collections.abc import Mapping, Sequence

from detbench.hooks.helpers import Origin, examples, quoted, unknown
from detbench.plugin import BoxFormat, InputError
from detbench_formats.decoders import spellings

SPELLINGS = {
    "image": "image filename file imagename imagefile imagefilename imagepath filepath path img imgname imgpath",
    "image_id": "imageid imgid",
    "image_width": "imagewidth imgwidth imagew imgw",
    "image_height": "imageheight imgheight imageh imgh",
    "class": "class label classname labelname category categoryname cls name",
    "class_id": "classid labelid clsid classindex",
    "category_id": "categoryid",
    "xmin": "xmin x1 left xtl minx",
    "ymin": "ymin y1 top ytl miny",
    "xmax": "xmax x2 right xbr maxx",
    "ymax": "ymax y2 bottom ybr maxy",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "x": "x",
    "y": "y",
    "w": "w",
    "h": "h",
    "width": "width",
    "height": "height",
    "area": "area",
    **spellings.SPELLINGS,
}
"""Each role, and the headers that have it when they are in lower case with only letters and digits."""
ANGLES, FURTHER_CORNERS = ("angle", "rotation", "theta"), ("x3", "x4")
_ROLE_OF = {spelling: role for role, headers in SPELLINGS.items() for spelling in headers.split()}
_OF_BOX = re.compile(r"(?:bbox|box|bb)(.+)")
_BOX_ROLES = ("xmin", "ymin", "xmax", "ymax", "cx", "cy", "x", "y", "w", "h")


def folded(cell: str) -> str:
    """Without case, punctuation, or a unit of pixels."""
    return re.sub(r"[(\[]\s*(px|pixels?)\s*[)\]]|[\W_]", "", cell.casefold())


def role_of(cell: str) -> str | None:
    name = folded(cell)
    if of_box := _OF_BOX.fullmatch(name):
        role = {"width": "w", "height": "h"}.get(of_box[1]) or _ROLE_OF.get(of_box[1])
        return role if role in _BOX_ROLES else None
    return _ROLE_OF.get(name)


def is_header(cells: Sequence[str]) -> bool:
    return len(set(map(role_of, cells)) & {*_BOX_ROLES, "width", "height"}) >= 4


def assign_roles(header: Sequence[str], stated: Mapping[str, str | None], origin: Origin) -> dict[str, list[int]]:
    """The columns that could have each role. A role stated as null has none."""
    roles: dict[str, list[int]] = {}
    for role, name in stated.items():
        if role not in SPELLINGS:
            raise InputError(f"{origin.setting('columns')}: {unknown('column', role, SPELLINGS)}")
        exact = [at for at, cell in enumerate(header) if cell == name]
        roles[role] = exact or [at for at, cell in enumerate(header) if name and folded(cell) == folded(name)]
        if name is not None and not roles[role]:
            raise InputError(f"{origin}: {unknown('header', name, header)} Check {origin.setting('columns')}.")
    taken = {at for columns in roles.values() for at in columns}
    for at, cell in enumerate(header):
        if at not in taken and (found := role_of(cell)) and found not in stated:
            roles.setdefault(found, []).append(at)
    return {role: columns for role, columns in roles.items() if columns}


def one_each(roles: Mapping[str, Sequence[int]], header: Sequence[str], origin: Origin) -> dict[str, int]:
    for role, columns in roles.items():
        if len(columns) > 1:
            raise InputError(
                f"{origin}: several columns could be `{role}` ({examples(header[at] for at in columns)}). "
                f"Set {origin.setting(f'columns.{role}')} to one of them."
            )
    return {role: columns[0] for role, columns in roles.items()}


def box_roles(column: Mapping[str, int], header: Sequence[str], origin: Origin) -> tuple[list[str], BoxFormat]:
    """The four roles that make the box. `x` and `y` are taken for a corner here."""
    box_format: BoxFormat
    if "xmax" in column or "ymax" in column:
        roles, box_format = ["xmin", "ymin", "xmax", "ymax"], "xyxy"
    else:
        size = ["w", "h"] if "w" in column or "h" in column else ["width", "height"]
        starts = (["xmin", "ymin"], ["cx", "cy"], ["x", "y"])
        start = next((own for own in starts if own[0] in column or own[1] in column), starts[0])
        roles, box_format = [*start, *size], "cxcywh" if "cx" in start else "xywh"
    for role in roles:
        if role not in column:
            raise missing_column(role, header, origin)
    return roles, box_format


def missing_column(role: str, header: Sequence[str], origin: Origin) -> InputError:
    listed = ", ".join(map(quoted, header[:30]))
    return InputError(
        f"{origin}: has no `{role}` column among {listed}. Set {origin.setting(f'columns.{role}')} to its header or, "
        f"if the file has no header, list its columns: {origin.setting('columns', '[image, xmin, ymin, ...]')}."
    )
