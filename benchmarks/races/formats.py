"""Reading and writing text, CVAT, LabelMe, Open Images and plain CSV, beside peers that have the format."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from lxml import etree

import detbench
from detbench.plugin import Classes, Images
from racing import Bench, Contestant, Race
from workloads import HEIGHT, WIDTH

FILES = {"text": "", "cvat": ".xml", "labelme": "", "open-images": ".csv", "csv": ".csv"}
READING_TARGETS = {"csv": 1 / 2, "open-images": 2}
WITH_DETECTIONS = ("text", "open-images", "csv")  # The labelling tools' formats hold ground truth.


def races(bench: Bench) -> Iterator[Race]:
    for format in FILES:
        yield Race(
            f"read {format}", "coco", partial(reading, bench, format), READING_TARGETS.get(format), slow=["globox"]
        )
        yield Race(f"write {format}", "coco", partial(writing, bench, format), slow=["globox"])
    yield Race("read cvat, against lxml", "coco", partial(reading_beside_lxml, bench), target=1 / 1.5)
    yield Race("write cvat, against lxml", "coco", partial(writing_beside_lxml, bench), target=1 / 1.5)


def named(bench: Bench, format: str) -> detbench.Dataset:
    dataset = bench.workload("coco").datasets()[format in WITH_DETECTIONS]
    names = [f"{key:012}.jpg" for key in dataset.images.keys]
    images = Images(names=names, sizes=np.tile([float(WIDTH), float(HEIGHT)], (len(names), 1)))
    classes = Classes(names=[f"class_{key}" for key in dataset.classes.keys])
    return replace(dataset, images=images, classes=classes, area=None, crowd=None)


def written(bench: Bench, format: str) -> str:
    return bench.made(
        f"coco-as-{format}{FILES[format]}", lambda path: detbench.save(named(bench, format), path, format=format)
    )


def peer_readers(path: str, format: str) -> dict[str, Callable[[], object]]:
    """globox is left out for Open Images, where it needs the image files."""
    import hotcoco
    import pandas
    from globox import AnnotationSet

    return {
        "text": {"globox": partial(AnnotationSet.from_txt, path)},
        "cvat": {"hotcoco": partial(hotcoco.COCO.from_cvat, path), "globox": partial(AnnotationSet.from_cvat, path)},
        "labelme": {"globox": partial(AnnotationSet.from_labelme, path)},
        "open-images": {"hotcoco": partial(hotcoco.COCO.from_oid, path)},
        "csv": {"pandas": partial(pandas.read_csv, path)},
    }[format]


def reading(bench: Bench, format: str) -> dict[str, Contestant]:
    path = written(bench, format)
    return {"detbench": partial(detbench.load, path, format=format), **peer_readers(path, format)}


def writing(bench: Bench, format: str) -> dict[str, Contestant]:
    """Each writes what it has read itself, and first removes its last output."""
    loaded = {peer: read() for peer, read in peer_readers(written(bench, format), format).items()}
    method = {"text": "save_txt", "cvat": "save_cvat", "labelme": "save_labelme"}
    methods = {"globox": method.get(format), "hotcoco": "to_cvat" if format == "cvat" else "to_oid", "pandas": "to_csv"}
    writers = {"detbench": partial(detbench.save, named(bench, format), format=format)}
    writers |= {peer: getattr(annotations, methods[peer]) for peer, annotations in loaded.items()}
    return {
        name: partial(afresh, write, bench.folder / f"written-{name}", FILES[format]) for name, write in writers.items()
    }


def reading_beside_lxml(bench: Bench) -> dict[str, Contestant]:
    path = written(bench, "cvat")
    return {"detbench": partial(detbench.load, path, format="cvat"), "lxml's parsing": partial(etree.parse, path)}


def writing_beside_lxml(bench: Bench) -> dict[str, Contestant]:
    """lxml builds the same elements from attributes that are text already, and writes them."""
    parsed = etree.parse(written(bench, "cvat"))
    images = [(dict(image.attrib), [dict(box.attrib) for box in image]) for image in parsed.iter("image")]

    def write_with_lxml(path: str) -> None:
        root = etree.Element("annotations")
        for image_attributes, boxes in images:
            image = etree.SubElement(root, "image", image_attributes)
            for box in boxes:
                etree.SubElement(image, "box", box)
        etree.ElementTree(root).write(path, pretty_print=True)

    writers = {"detbench": partial(detbench.save, named(bench, "cvat"), format="cvat"), "lxml": write_with_lxml}
    return {name: partial(afresh, write, bench.folder / f"written-{name}", ".xml") for name, write in writers.items()}


def afresh(write: Callable[[str], object], folder: Path, suffix: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    write(str(folder / f"out{suffix}"))
