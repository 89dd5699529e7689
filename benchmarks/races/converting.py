"""`convert` and `inspect` as whole processes, beside globox's commands."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image

import detbench
from racing import Bench, Contestant, Process, Race

WORKLOAD = "coco"
TARGETS = {("coco", "yolo"): 4, ("yolo", "coco"): 2, ("coco", "voc"): None, ("voc", "coco"): None}
GLOBOX = ["-c", "from globox.cli import main; main()", "--quiet"]
GLOBOX_NAMES = {"coco": "coco", "yolo": "yolov5", "voc": "pascalvoc"}


def races(bench: Bench) -> Iterator[Race]:
    for (old, new), target in TARGETS.items():
        yield Race(f"convert {old} to {new}", WORKLOAD, partial(converting, bench, old, new), target)
    yield Race("inspect", WORKLOAD, partial(inspecting, bench))


def source_in(bench: Bench, format: str) -> Path:
    """The ground truth in a format. YOLO gets blank images too, since both tools take the sizes from them."""
    truth_file = bench.files(WORKLOAD)[0]

    def make(path: Path) -> None:
        truth = detbench.load(truth_file)
        detbench.save(truth, path, format=format)
        if format == "yolo":
            (path / "images/val").mkdir(parents=True)
            for name, size in zip(truth.images.names, truth.images.sizes.astype(int).tolist(), strict=True):
                Image.new("L", size).save(path / "images/val" / name)

    return Path(truth_file if format == "coco" else bench.made(f"{WORKLOAD}-to-convert-{format}", make))


def converting(bench: Bench, old: str, new: str) -> dict[str, Contestant]:
    source, scratch = source_in(bench, old), bench.folder / "converted"
    output = scratch / ("out.json" if new == "coco" else "out")

    def clear() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()

    globox_words = [source / "labels/val", output, "-d", source / "images/val"] if old == "yolo" else [source, output]
    globox_words += ["-f", GLOBOX_NAMES[old], "-F", GLOBOX_NAMES[new]]
    if new == "coco":
        globox_words.append("--coco_auto_ids")
    if new == "yolo":  # globox must be told each class's index.
        names = bench.folder / "converted.names"
        names.write_text("\n".join(detbench.load(source).classes.names))
        globox_words += ["--reverse_mapping_out", names]
    return {
        "detbench": Process(["-m", "detbench", "convert", source, output, "--to", new], before=clear),
        "globox": Process([*GLOBOX, "convert", *globox_words], before=clear),
    }


def inspecting(bench: Bench) -> dict[str, Contestant]:
    source = source_in(bench, "coco")
    return {
        "detbench": Process(["-m", "detbench", "inspect", source]),
        "globox": Process([*GLOBOX, "summary", source, "-f", "coco"]),
    }
