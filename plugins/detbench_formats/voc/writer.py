"""Writes VOC XML."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import examples
from detbench.plugin import Dataset, Note, Written
from detbench_formats.shared.bulk_text import (
    class_names,
    difficult_or_crowd,
    joined_by,
    number_texts,
    picked,
    write_files,
    xml_text,
)
from detbench_formats.shared.file_names import extension_notes, image_stems
from detbench_formats.voc import VocWriteOptions

BOX_TAGS = {"xyxy": ("xmin", "ymin", "xmax", "ymax"), "xywh": ("x_left_top", "y_left_top", "width", "height")}
DOCUMENT = """\
<annotation>
  <filename>%s</filename>
  <size>
    <width>%s</width>
    <height>%s</height>
  </size>
%s</annotation>
"""


def write(dataset: Dataset, folder: Path, options: VocWriteOptions) -> Written:
    boxes = dataset.in_units(normalized=False).boxes.to(options.box_format)
    if dataset.boxes.normalized:
        boxes = boxes.round(10)  # A whole pixel comes back as 47.99999999999999, which many readers cut to 47.
    names = class_names(dataset, lambda name: bool(name.strip()), "has no name to write")
    fields = {
        "name": picked(list(map(xml_text, names)), dataset.label),
        "pose": _extra(dataset, "pose", "Unspecified"),
        "truncated": _extra(dataset, "truncated", "0"),
        "difficult": difficult_or_crowd(dataset).astype(int).tolist(),
    }
    if dataset.score is not None:
        fields["score"] = list(number_texts(dataset.score))
    box_template = f"    <bndbox>\n{_slots(BOX_TAGS[options.box_format], 6)}    </bndbox>\n"
    box_columns = list(map(number_texts, boxes.T))
    if "rotated" in dataset.shapes:
        from detbench_formats.voc.rotated import box_elements

        box_columns = [box_elements(dataset, list(map(box_template.__mod__, zip(*box_columns, strict=True))))]
        box_template = "%s"
    template = f"  <object>\n{_slots(fields, 4)}{box_template}  </object>\n"
    objects = list(map(template.__mod__, zip(*fields.values(), *box_columns, strict=True)))

    documents = zip(
        (xml_text(str(key)) for key in dataset.images.keys),
        *map(number_texts, np.nan_to_num(dataset.images.known_sizes()).T),
        joined_by(dataset.image, len(dataset.images), objects),
        strict=True,
    )
    write_files(folder, [f"{stem}.xml" for stem in image_stems(dataset)], map(DOCUMENT.__mod__, documents))
    return Written([*_changes(dataset), *extension_notes(dataset)])


def _slots(tags: Iterable[str], indent: int) -> str:
    return "".join(f"{' ' * indent}<{tag}>%s</{tag}>\n" for tag in tags)


def _extra(dataset: Dataset, name: str, default: str) -> list[object]:
    if name not in dataset.extras:
        return [default] * len(dataset)
    column = dataset.extras[name]
    values = (column.astype(int) if column.dtype == np.bool_ else column).tolist()
    words = [str(value or default) for value in values]
    text_of = {word: xml_text(word) for word in set(words)}
    return list(map(text_of.__getitem__, words))


def _changes(dataset: Dataset) -> Iterable[Note]:
    if crowds := int((dataset.flags("crowd") & ~dataset.flags("difficult")).sum()):
        cause = "Marked {count} as difficult. The coco metric counts those, unlike crowds."
        yield Note.of("crowd-as-difficult", crowds, "crowd", cause)
    keys = dataset.classes.keys
    box_counts = np.bincount(dataset.label, minlength=len(keys))
    if dataset.score is None and (unused := picked(keys, np.flatnonzero(box_counts == 0))):
        cause = f"voc does not store {{count}} without boxes ({examples(unused)})."
        yield Note.of("not-stored", len(unused), "class", cause)
    used = [str(key).strip() for key in picked(keys, np.flatnonzero(box_counts))]
    if merged := len(used) - len(set(used)):
        cause = "voc knows classes by name alone, so {count} became one with another of the same name."
        yield Note.of("classes-merged", merged, "class", cause)
