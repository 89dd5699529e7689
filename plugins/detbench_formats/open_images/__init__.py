"""Open Images CSV: boxes in fractions of the image, with image-level labels and class descriptions beside them."""

from pathlib import Path

from detbench.plugin import Dataset, Format, Source, hookimpl
from detbench_formats.open_images.files import FLAGS, OpenImagesOptions, box_files
from detbench_formats.shared.priorities import TOOL_FILES


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="open-images",
            summary="Open Images CSV: boxes, image-level labels and challenge submissions.",
            options=OpenImagesOptions,
            read=read,
            recognize=recognize,
            priority=TOOL_FILES,
            score_advice="Add a Score column: a Confidence of 1 throughout marks ground truth.",
            write=write,
            stores=["score", "crowd", "tags.present", "tags.absent", *(f"extras.{name}" for name in FLAGS.values())],
        )
    ]


def recognize(source: Source) -> bool:
    return bool(box_files(source))


def read(source: Source, options: OpenImagesOptions) -> Dataset:
    from detbench_formats.open_images.reader import read_files

    return read_files(source, options)


def write(dataset: Dataset, path: Path) -> None:
    from detbench_formats.open_images.writer import write_files

    write_files(dataset, path)
