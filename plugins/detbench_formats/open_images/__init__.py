"""Open Images CSV: boxes in fractions of the image, with image-level labels and class descriptions beside them."""

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, hookimpl
from detbench_formats.open_images.files import FLAGS, OpenImagesOptions, box_files
from detbench_formats.shared.priorities import TOOL_FILES


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="open-images",
            summary="Open Images CSV: boxes, image-level labels and challenge submissions.",
            options=OpenImagesOptions,
            read=deferred("detbench_formats.open_images.reader:read"),
            recognize=lambda source: bool(box_files(source)),
            priority=TOOL_FILES,
            score_advice="Add a Score column: a Confidence of 1 throughout marks ground truth.",
            write=deferred("detbench_formats.open_images.writer:write"),
            stores=["score", "crowd", "tags.present", "tags.absent", *(f"extras.{name}" for name in FLAGS.values())],
        )
    ]
