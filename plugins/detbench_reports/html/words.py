"""The page's titles and headings."""

from pathlib import PurePath

from detbench.hooks.helpers import counted
from detbench.plugin import MetricResult, Result
from detbench_reports.shared import visible

# Names of files and folders that say nothing without the folder above them.
GENERIC_NAMES = {
    "annotations", "data", "dataset", "detections", "instances", "labels", "predictions", "results",
    "test", "train", "val", "valid",
}  # fmt: skip


def capitalized(text: str) -> str:
    """Leaves names such as mAP alone."""
    return text[:1].upper() + text[1:] if text.split(" ")[0].islower() else text


def heading(metric: MetricResult, name: str) -> str:
    """The metric's words for a figure or a column, or else its name."""
    if name in metric.headings:
        return visible(metric.headings[name])
    figure, _, end = name.rpartition(" ")
    if end in ("low", "high") and figure in metric.headings:
        return f"{heading(metric, figure)}, {end}"
    return in_words(name)


def in_words(name: str) -> str:
    if name.replace(".", "_").isidentifier() and name.replace("F1", "").islower():
        name = name.replace("_", " ").replace(".", " ")
    return capitalized(visible(name))


def section_titles(label: str, metric: MetricResult) -> tuple[str, str]:
    """The metric's title, as its name in words and its rule."""
    words = visible(metric.title.removeprefix(f"{label}: ") or label)
    name = words.replace("; ", ", ").partition(", ")[0]
    return capitalized(name), words[len(name) + 2 :]


def link_text(label: str, metric: MetricResult) -> str:
    """The label, with its first word spelt as in the title if that starts with it: VOC07, not Voc07."""
    name, _ = section_titles(label, metric)
    first_word = name.partition(" ")[0]
    if label.startswith(first_word.lower()):
        label = first_word + label[len(first_word) :]
    return capitalized(visible(label).replace("-", " "))


def page_title(result: Result) -> str:
    """As in "yolov8n on instances_val2017". Several models' inputs are named as "new (candidate)" or "new (model)"."""
    paths = {side: _telling_end(str(stated["path"])) for side, stated in result.inputs.items() if "path" in stated}
    data = paths.get("ground_truth", [""])[0]
    detections = "/".join(name for name in paths.get("detections", ()) if name != data) or "Detections"
    models = [side.rpartition(" ")[0] for side in result.inputs if side.endswith((" (candidate)", " (baseline)"))]
    model = f"{models[0]} against {', '.join(models[1:])}" if len(models) > 1 else detections
    if ranked := sum(side.endswith(" (model)") for side in result.inputs):
        model = f"Ranking of {counted(ranked, 'model')}"
    return f"{model} on {data}" if data else model


def _telling_end(text: str) -> list[str]:
    """The parts of a path, from the last one whose name says something."""
    path = PurePath(text)
    names = [path.stem]
    for folder in path.parents:
        if names[0].lower() not in GENERIC_NAMES or not folder.name:
            break
        names.insert(0, folder.name)
    return names
