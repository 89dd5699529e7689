"""Scores synthetic detections on a local cluster, and reports the time and each process's peak memory.

The data is generated a chunk at a time, so no process ever holds it all. 50 million take about 2 GB of disk.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from workloads import SHAPES, Columns, generate

CHUNK = replace(SHAPES["coco"], images=5_000)
CHUNK_ROWS = CHUNK.images * CHUNK.detections_per_image
PART_ROWS = 1_000_000
LEAST_PEAK = 20  # MB. A smaller process is no worker, but a tool that a library ran.
COMMON_SHARE = 0.9


def as_table(side: Columns) -> pa.Table:
    box = dict(zip(("left", "top", "width", "height"), side["boxes"].T, strict=True))
    others = {name: side[name] for name in ("score", "area", "crowd") if name in side}
    return pa.table({"image_id": side["image"], "class_id": side["label"], **box, **others})


def write_data(folder: Path, chunks: int, unsorted: bool, one_class: bool) -> dict[str, int]:
    """Returns the rows of each side. Unsorted, every part has rows from all over the dataset."""
    rng = np.random.default_rng(0)
    parts = {"detections": -(-chunks * CHUNK_ROWS // PART_ROWS), "truth": chunks // 30 + 1}
    rows, last_id = dict.fromkeys(parts, 0), 0
    writers: dict[Path, pq.ParquetWriter] = {}
    with ExitStack() as stack:
        for chunk in range(chunks):
            workload = generate(CHUNK, seed=chunk)
            merged_images = workload.image_ids[rng.random(CHUNK.images) < COMMON_SHARE * one_class]
            for name, side in (("truth", workload.truth), ("detections", workload.detections)):
                label = np.where(np.isin(side["image"], merged_images), 1, side["label"])
                table = as_table(side | {"image": side["image"] + last_id, "label": label})
                rows[name] += len(table)
                in_order = np.full(len(table), chunk * parts[name] // chunks)
                part_of_row = rng.integers(parts[name], size=len(table)) if unsorted else in_order
                for part in np.unique(part_of_row).tolist():
                    path = folder / name / f"part-{part:05}.parquet"
                    if path not in writers:
                        path.parent.mkdir(exist_ok=True)
                        writers[path] = stack.enter_context(pq.ParquetWriter(path, table.schema))
                    writers[path].write_table(table.filter(part_of_row == part))
            last_id += int(workload.image_ids.max())
    return rows


def run(folder: Path, words: list[str]) -> tuple[dict, float, list[float]]:
    """The metrics, the seconds, and the sampled peak in MB of the command and of each process that it started."""
    output = folder / "result.json"
    sides = folder / "truth", folder / "detections"
    command = [sys.executable, "-m", "detbench", "run", *sides, "--json", output, *words]
    start = time.perf_counter()
    client, peaks = psutil.Popen(command, stdout=subprocess.DEVNULL), {}
    while client.poll() is None:
        with suppress(psutil.Error):
            for process in [client, *client.children(recursive=True)]:
                if "resource_tracker" not in " ".join(process.cmdline()):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss / 1e6)
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    if client.returncode:
        sys.exit(f"detbench failed with status {client.returncode}")
    return json.loads(output.read_text())["metrics"], seconds, [peak for peak in peaks.values() if peak > LEAST_PEAK]


def verify(name: str, metric: dict, expected: dict) -> None:
    """Only `calibration` may differ at all, since each share sums its own scores."""
    if metric == expected:
        print(f"{name}: every figure is the same")
        return
    gap = max(abs((value or 0) - (expected["summary"][key] or 0)) for key, value in metric["summary"].items())
    print(f"{name}: the figures differ, those of the summary by up to {gap:.1e}")
    if name != "calibration" or gap > 1e-12:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=50, help="of detections")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="2GB", help="the limit of each worker")
    parser.add_argument("--metrics", nargs="+", default=["coco"])
    parser.add_argument("--unsorted", action="store_true", help="deal the rows to the parts at random")
    parser.add_argument("--one-class", action="store_true", help="give one class nine boxes in ten")
    parser.add_argument("--verify", action="store_true", help="also run on one machine, which needs the memory for it")
    args = parser.parse_args()

    metrics = [f"--metric={name}" for name in args.metrics]
    with tempfile.TemporaryDirectory(prefix="detbench-cluster-") as scratch:
        folder, chunks = Path(scratch), max(round(args.millions * 1e6 / CHUNK_ROWS), 1)
        rows = write_data(folder, chunks, args.unsorted, args.one_class)
        print(
            f"{rows['detections']:,} detections, {rows['truth']:,} objects, {chunks * CHUNK.images:,} images",
            flush=True,
        )
        cluster = f"--set=cluster={{workers: {args.workers}, memory: {args.memory}}}"
        figures, seconds, (client, *workers) = run(folder, [*metrics, cluster])
        print(f"cluster: {seconds:.1f} s; peak MB: client and scheduler {client:.0f}, workers", *map(round, workers))
        if len(workers) > args.workers:
            print(f"{len(workers) - args.workers} worker(s) were restarted")
        for name, metric in figures.items():
            print(name, *next(iter(metric["summary"].items())), flush=True)
        if args.verify:
            expected, seconds, peaks = run(folder, metrics)
            print(f"one machine: {seconds:.1f} s; peak MB: {sum(peaks):.0f}")
            for name, metric in figures.items():
                verify(name, metric, expected[name])


if __name__ == "__main__":
    main()
