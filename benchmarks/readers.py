"""Times each reader on a synthetic workload, beside hotcoco for COCO and VOC files.

python benchmarks/readers.py coco
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import hotcoco

import detbench
from compare import race, write_files
from detbench.align.join import align
from workloads import SHAPES, generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", nargs="?", default="coco", choices=SHAPES)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    print("| Side | Format | Boxes | detbench | hotcoco |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        truth_file, results_file = write_files(generate(SHAPES[args.workload], seed=1), Path(folder))
        truth = detbench.load(truth_file)
        pair, _ = align(truth, detbench.load(results_file))
        peer_truth = hotcoco.COCO(truth_file)
        cases = [
            ("ground truth", "coco", truth, truth_file, hotcoco.COCO),
            ("ground truth", "voc", truth, None, hotcoco.COCO.from_voc),
            ("ground truth", "yolo", truth, None, None),
            ("detections", "coco", pair.detections, results_file, peer_truth.load_res),
            ("detections", "voc-results", pair.detections, None, None),
            ("detections", "yolo", pair.detections, None, None),
        ]
        for side, name, dataset, path, peer in cases:
            if path is None:
                path = f"{folder}/{side} {name}"
                detbench.save(dataset, path, format=name)
            runners = {"detbench": partial(detbench.load, path)} | ({"hotcoco": partial(peer, path)} if peer else {})
            seconds, _ = race(runners, args.rounds)
            cells = [f"{seconds[own]:.3f} s" if own in seconds else "not timed" for own in ("detbench", "hotcoco")]
            print(f"| {side} | {name} | {len(dataset):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
