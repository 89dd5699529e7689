"""Label Studio's JSON export: a list of tasks, each with annotations and a model's predictions."""

from typing import Annotated, Literal

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, WriteOptions, about, hookimpl
from detbench_formats.shared.headers import json_files_of
from detbench_formats.shared.priorities import LONE_JSON


class LabelStudioOptions(Options):
    use: Annotated[
        Literal["annotations", "predictions"] | None,
        about("Which to read. Default: predictions as detections, and otherwise annotations if there are any."),
    ] = None
    model_version: Annotated[str | int | float | None, about("Whose predictions to read.")] = None
    several: Annotated[
        Literal["error", "first", "last"], about("For a task with several annotations or predictions.")
    ] = "error"
    from_name: Annotated[str | None, about("The one control tag whose regions to read.")] = None
    image_key: Annotated[str | None, about("The key of the image in a task's `data`.")] = None
    upload_prefix: Annotated[
        Literal["drop", "keep"], about("For the 8 characters that Label Studio puts before an uploaded file's name.")
    ] = "drop"


class LabelStudioWriteOptions(WriteOptions):
    image_url: Annotated[str, about("Put before each image's name, such as /data/local-files/?d=pets/.")] = ""
    from_name: Annotated[str, about("The name of the project's control tag.")] = "label"
    to_name: Annotated[str, about("The name of the project's Image tag.")] = "image"
    model_version: Annotated[str, about("Written with detections.")] = "detbench"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="label-studio",
            summary="Label Studio JSON: tasks with annotations and predictions.",
            options=LabelStudioOptions,
            read=deferred("detbench_formats.label_studio.reader:read"),
            recognize=recognize,
            priority=LONE_JSON,
            score_advice="Add a `score` to each result of a prediction.",
            write=deferred("detbench_formats.label_studio.writer:write"),
            write_options=LabelStudioWriteOptions,
            stores=["score", "empty-images", "mask", "rotated"],
        )
    ]


def task_files(source: Source) -> list[str]:
    return json_files_of("label-studio", source, ".json")


def recognize(source: Source) -> bool:
    return bool(task_files(source))
