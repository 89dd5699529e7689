"""Runs the engine once for all the metrics that give it the same task on the same pair."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from detbench.engine import Curves, Matching, compute_curves, compute_matching
from detbench.schema.pair import Pair
from detbench.schema.task import Task

T = TypeVar("T")


class _Run(NamedTuple):
    compute: Callable[..., Any]
    task: Task
    answer: Any


# A report's metrics are measured in calls of their own, so the runs are kept for as long as their pair lives.
_runs: WeakKeyDictionary[Pair, list[_Run]] = WeakKeyDictionary()


def computed_once(compute: Callable[..., T], task: Task, pair: Pair) -> T:
    """`compute(*task)`, or what that gave earlier for this pair."""
    runs = _runs.setdefault(pair, [])
    for run in runs:
        if run.compute is compute and run.task.equals(task):
            return cast(T, run.answer)
    answer = compute(*task)
    # A task on a copy of the detections can equal no other, and would only hold on to memory.
    if any(task.detections.shapes is column for column in pair.detections.columns().values()):
        runs.append(_Run(compute, task, answer))
    return answer


def matching_once(task: Task, pair: Pair) -> Matching:
    return computed_once(compute_matching, task, pair)


def curves_once(task: Task, pair: Pair) -> Curves:
    """From the task's matching, if there is one already. Otherwise none is kept, which saves memory."""
    for run in _runs.get(pair, ()):
        if run.compute is compute_matching and run.task.equals(task):
            return cast(Matching, run.answer).curves()
    return computed_once(compute_curves, task, pair)
