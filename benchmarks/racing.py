"""Times contestants in turn. Each module in races/ has a function `races(bench)` that yields `Race`s."""

import io
import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from workloads import SHAPES, Workload, generate

MOST_ROUNDS = 21
LONGEST_WEIGHED = 10  # seconds
Figures = Sequence[float | None]


@dataclass(frozen=True)
class Process:
    """A contestant that is a whole Python process."""

    words: Sequence[object]
    before: Callable[[], object] = lambda: None
    """Untimed, such as removing the last run's output."""
    figures: Callable[[str], Figures | None] | None = None
    """Gets the figures, given the standard output."""
    environment: Mapping[str, str] = field(default_factory=dict)
    telling: Sequence[object] = ()
    """Further words that make it print its figures in full, for the warm-up only."""

    def command(self) -> list[str]:
        return [sys.executable, *map(str, self.words)]

    def peak_megabytes(self) -> float:
        """The largest sum of resident sizes over the process and its children, sampled in a run of its own."""
        self.before()
        process, peak = psutil.Popen(self.command(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.001)
        return peak / 1e6


def last_line_as_json(output: str) -> Figures:
    return json.loads(output.splitlines()[-1])


Contestant = Callable[[], Figures | None] | Process


@dataclass(frozen=True)
class Race:
    name: str
    workload: str
    contestants: Callable[[], dict[str, Contestant]]
    """Sets up, untimed, and only if the race is chosen. Ours comes first. Whoever returns figures must agree."""
    target: float | None = None
    """The wanted ratio of the fastest peer's time to ours."""
    memory_target: float | None = None
    """The wanted ratio of the leanest peer's peak memory to ours."""
    tolerance: float = 0.0
    inexact: Collection[str] = ()
    """Contestants that sum in an order of their own, and so need only agree to 1e-12."""
    slow: Collection[str] = ()
    """Contestants that run just once, and not at all with --quick."""


@dataclass
class Outcome:
    race: Race
    seconds: dict[str, float]
    megabytes: dict[str, float]
    disagreeing: list[str]

    @property
    def ratio(self) -> float:
        """The fastest peer's time over ours."""
        ours, *peers = self.seconds.values()
        return min(peers, default=float("inf")) / ours


@dataclass
class Bench:
    """Makes workloads and their files, once each."""

    folder: Path
    seed: int = 1
    smoke: bool = False
    """Shrinks every workload, to see that the races run."""
    data: Path | None = None
    """A folder of real datasets."""
    _last: dict[tuple[str, int, int], Workload] = field(default_factory=dict)

    def workload(self, name: str, model: int = 0, times: int = 1) -> Workload:
        if (name, model, times) not in self._last:
            shape = replace(SHAPES[name], images=(30 if self.smoke else SHAPES[name].images) * times)
            self._last = {(name, model, times): generate(shape, self.seed, model)}
        return self._last[name, model, times]

    def made(self, name: str, make: Callable[[Path], object]) -> str:
        """The path of a file or folder, which `make` creates the first time."""
        path = self.folder / f"{'smoke' if self.smoke else 'seed'}{self.seed}-{name}"
        if not path.exists():
            make(path)
        return str(path)

    def files(self, name: str, model: int = 0, times: int = 1) -> tuple[str, str]:
        """COCO ground truth and results."""
        stem = f"{name}-x{times}"
        return (
            self.made(f"{stem}-truth.json", lambda path: self.workload(name, model, times).write_truth(path)),
            self.made(f"{stem}-model{model}.json", lambda path: self.workload(name, model, times).write_results(path)),
        )


def run_race(race: Race, rounds: int, quick: bool = False, budget: float = 12) -> Outcome:
    """One warm-up, which also gives the figures, and then the median of so many rounds, or of `budget` seconds."""
    contestants = {
        name: contestant for name, contestant in race.contestants().items() if not (quick and name in race.slow)
    }
    warm_up = {name: _timed(contestant, warm_up=True) for name, contestant in contestants.items()}
    seconds = {name: [warm_up[name][0]] if name in race.slow or not rounds else [] for name in contestants}
    one_round = sum(taken for name, (taken, _) in warm_up.items() if name not in race.slow)
    for _ in range(rounds and max(rounds, min(MOST_ROUNDS, int(budget / one_round)))):
        for name, contestant in contestants.items():
            if name not in race.slow:
                seconds[name].append(_timed(contestant)[0])
    ours = next(iter(warm_up.values()))[1]
    weighed = {
        name: contestant
        for name, contestant in contestants.items()
        if race.memory_target and (name not in race.slow or warm_up[name][0] < LONGEST_WEIGHED)
    }
    return Outcome(
        race,
        seconds={name: statistics.median(times) for name, times in seconds.items()},
        megabytes={name: _peak_megabytes(contestant) for name, contestant in weighed.items()},
        disagreeing=[
            name
            for name, (_, peer_figures) in warm_up.items()
            if not _agree(ours, peer_figures, max(race.tolerance, 1e-12 * (name in race.inexact)))
        ],
    )


def _peak_megabytes(contestant: Contestant) -> float:
    """For a function, what it allocates through Python and NumPy."""
    if isinstance(contestant, Process):
        return contestant.peak_megabytes()
    tracemalloc.start()
    try:
        contestant()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _timed(contestant: Contestant, warm_up: bool = False) -> tuple[float, Figures | None]:
    if isinstance(contestant, Process):
        contestant.before()
        words = [*contestant.command(), *map(str, contestant.telling if warm_up else ())]
        start = time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, env=os.environ | contestant.environment)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{' '.join(contestant.command())} failed: {done.stderr}")
        return seconds, contestant.figures(done.stdout) if warm_up and contestant.figures else None
    with redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        figures = contestant()
        return time.perf_counter() - start, figures if isinstance(figures, list | tuple) else None


def _agree(ours: Figures | None, peer_figures: Figures | None, tolerance: float) -> bool:
    """A peer's -1 is not compared: pycocotools gives that for AP under a maxDets other than 100."""
    if ours is None or peer_figures is None:
        return True
    return all(
        peer_figure in (None, -1) or (figure is not None and abs(figure - peer_figure) <= tolerance)
        for figure, peer_figure in zip(ours, peer_figures, strict=True)
    )
