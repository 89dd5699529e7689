"""Another format in a subfolder. All inputs are synthetic."""

import pytest

import detbench
from scenes import note_codes

BNDBOX = "<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>50</xmax><ymax>50</ymax></bndbox>"
VOC = f"<annotation><object><name>cat</name>{BNDBOX}</object></annotation>"
YOLO = "0 .5 .5 .2 .2"


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ({"a.xml": VOC, "more/b.txt": YOLO, "more/c.txt": YOLO}, 2),
        ({"Annotations/a.xml": VOC, "more/late/b.txt": YOLO}, 1),
        ({"a.txt": YOLO, "more/b.xml": VOC}, 1),
        ({"a.xml": VOC, "more/a.txt": YOLO}, 0),
        ({"a.xml": VOC, "model/b.txt": f"{YOLO} .9"}, 0),
        ({"a.xml": VOC, "ImageSets/Main/train.txt": "b.jpg"}, 0),
    ],
)
def test_annotations_for_other_images_are_noted(files, content, count):
    files({f"set/{name}": text for name, text in content.items()})
    assert note_codes(detbench.load("set")) == ({"other-format": count} if count else {})
