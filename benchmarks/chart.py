"""One bar a race: how many times as fast as the fastest peer."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from racing import Outcome


def draw_chart(outcomes: Sequence[Outcome], path: Path) -> None:
    """Races against ourselves, whose target is below 1, are left out."""
    shown = [outcome for outcome in outcomes if len(outcome.seconds) > 1 and (outcome.race.target or 1) >= 1]
    figure = Figure(figsize=(8, 1 + 0.19 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for row, outcome in enumerate(shown):
        ratio = outcome.ratio
        axes.barh(row, ratio - 1, left=1, color="#c0392b" if ratio < 1 else "#2e7d5b")
        axes.annotate(f" {ratio:.1f}", (max(ratio, 1), row), va="center", fontsize=7)
    names = [f"{outcome.race.name} · {outcome.race.workload}" for outcome in shown]
    axes.set_yticks(range(len(shown)), names, fontsize=7)
    axes.set(xscale="log", ylim=(len(shown), -1))
    axes.set_xticks([0.1, 0.5, 1, 2, 3, 5, 10, 20], ["0.1", "0.5", "1", "2", "3", "5", "10", "20"])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times as fast as the fastest peer. Red is slower than it.", fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "detbench"}):
        figure.savefig(path, metadata={"Date": None})
