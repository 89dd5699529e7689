"""Times detbench beside its peers, and checks that all give the same figures.

    pip install ".[bench]"
    python benchmarks/run.py                          # everything
    python benchmarks/run.py --quick "^arrays" dense  # races whose name and workload match every pattern

It ends with the races that miss their targets, the furthest first. It exits with 1 if any figures differ.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

from chart import draw_chart
from racing import Bench, Outcome, run_race

HERE = Path(__file__).parent
COLUMNS = ("Race", "Workload", "detbench", "Fastest peer", "Ratio", "Target", "Others")


def row(race: str, workload: str, amounts: dict[str, float], unit: str, target: float | None) -> str:
    def amount(value: float) -> str:
        return f"{value:.3g} {unit}" if value < 100 else f"{value:,.0f} {unit}"

    def times(ratio: float) -> str:
        """A target below 1 is a limit on our own cost, which reads better the other way up."""
        return f"{ratio:.3g}x" if (target or 1) >= 1 else f"{1 / ratio:.3g}x the cost"

    (_, ours), *peers = amounts.items()
    peers.sort(key=lambda peer: peer[1])
    shown = [f"{name} {amount(value)}" for name, value in peers] or [""]
    ratio = peers[0][1] / ours if peers else None
    verdict = f"{times(target)} {'met' if ratio >= target else '**missed**'}" if target and ratio else ""
    cells = [race, workload, amount(ours), shown[0], times(ratio) if ratio else "", verdict, ", ".join(shown[1:])]
    return f"| {' | '.join(cells)} |"


def show(outcome: Outcome) -> None:
    race = outcome.race
    differ = f" FIGURES DIFFER: {', '.join(outcome.disagreeing)}" if outcome.disagreeing else ""
    print(row(race.name, race.workload, outcome.seconds, "s", race.target) + differ, flush=True)
    if outcome.megabytes:
        print(row(f"{race.name}: peak memory", race.workload, outcome.megabytes, "MB", race.memory_target), flush=True)


def show_misses(outcomes: list[Outcome]) -> None:
    gaps = [(outcome.race.target / outcome.ratio, outcome.race) for outcome in outcomes if outcome.race.target]
    print("\nFurthest from the target:")
    for gap, race in sorted(gaps, key=lambda entry: -entry[0]):
        if gap > 1:
            print(f"{gap:5.2f}x too slow: {race.name}, {race.workload}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="regular expressions, matched against 'race workload'")
    parser.add_argument("--module", action="append", help="only this module of races/")
    parser.add_argument("--rounds", type=int, default=3, help="at least; short races get more")
    parser.add_argument("--seconds", type=float, default=12, help="how long to go on with a short race")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="leave out the peers that take minutes")
    parser.add_argument("--smoke", action="store_true", help="tiny workloads, once: the times mean nothing")
    parser.add_argument("--folder", type=Path, help="keep the generated files here, for the next run")
    parser.add_argument("--data", type=Path, default=os.environ.get("DETBENCH_DATA"), help="a folder of real datasets")
    parser.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    args = parser.parse_args()

    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|")
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.folder or Path(scratch), args.seed, args.smoke, args.data)
        bench.folder.mkdir(exist_ok=True)
        for module in args.module or sorted(file.stem for file in (HERE / "races").glob("[!_]*.py")):
            for race in importlib.import_module(f"races.{module}").races(bench):
                if all(re.search(pattern, f"{race.name} {race.workload}") for pattern in args.patterns):
                    outcome = run_race(race, 0 if args.smoke else args.rounds, args.quick, args.seconds)
                    show(outcome)
                    outcomes.append(outcome)
    show_misses(outcomes)
    if args.chart:
        draw_chart(outcomes, args.chart)
    return 1 if any(outcome.disagreeing for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
