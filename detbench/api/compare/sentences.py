"""A comparison's verdict and headings, in words."""

from collections.abc import Mapping, Sequence

from detbench.api.compare.comparison import Comparison, Differences
from detbench.schema.result import MetricResult, cell_text

SENTENCES = {
    "better": "{candidate} is better than {baseline}",
    "worse": "{candidate} is worse than {baseline}",
    "noise": "The difference between {candidate} and {baseline} could be noise",
    "same": "{candidate} does not differ from {baseline}",
    "untested": "The difference between {candidate} and {baseline} is not tested for noise",
    "tolerated": "The difference between {candidate} and {baseline} is within the tolerance",
}


def verdict_of(comparison: Comparison, label: str, against: Mapping[str, Differences]) -> str:
    """On the metric's first tested figure, with a word on any other that is worse."""
    candidate = comparison.candidate
    measured = comparison.results[candidate][label]
    figure = next(iter(measured.intervals or measured.summary), None)
    sentences = []
    for baseline, changes in against.items():
        change = changes.summary.get(figure or "")
        if figure is None or change is None or change.value is None:
            continue
        values = [cell_text(comparison.results[model][label][figure]) for model in (candidate, baseline)]
        claim = SENTENCES[change.verdict].format(candidate=candidate, baseline=baseline)
        difference = f"{change.value:+.4f}"
        if change.interval and comparison.bootstrap:
            low, high = change.interval
            difference += f"; {comparison.bootstrap.level} interval {low:+.4f} to {high:+.4f}"
        words = measured.headings.get(figure, figure)
        sentences.append(f"{claim} under {label}: {words} is {values[0]} against {values[1]} ({difference}).")
        worse = [name for name, other in changes.summary.items() if other.verdict == "worse"]
        if worse and change.verdict != "worse":
            sentences.append(f"But {candidate} is worse in {', '.join(worse)}.")
    return " ".join(sentences)


def headings_of(models: Mapping[str, MetricResult], baselines: Sequence[str], class_figure: str) -> dict[str, str]:
    """The metric's own headings, and those of the names that a comparison makes of them."""
    candidate, measured = next(iter(models.items()))
    headings = {**measured.headings, "diff": "Difference"} | {model: model for model in models}
    for model in models:
        headings |= {f"{name} ({model})": f"{words} ({model})" for name, words in measured.headings.items()}
        headings[f"{model} {class_figure}"] = f"{headings.get(class_figure, class_figure)} of {model}"
    for baseline in baselines:
        for name in measured.summary:
            headings[f"{name}: {candidate} - {baseline}"] = f"{headings.get(name, name)}: {candidate} minus {baseline}"
    return headings
