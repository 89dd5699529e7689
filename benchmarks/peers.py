"""The Rust evaluators, each called in its fastest way. Every function returns the 12 COCO figures."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout

Figures = list[float]


def _run(evaluation) -> Figures:
    evaluation.run()
    return list(map(float, evaluation.stats))


def hotcoco_from_files(truth: str, results: str) -> Figures:
    import hotcoco

    coco = hotcoco.COCO(truth)
    with redirect_stdout(io.StringIO()):
        return _run(hotcoco.COCOeval(coco, coco.load_res(results), "bbox"))


def ultrafast_from_files(truth: str, results: str) -> Figures:
    import ultrafast_pycocotools as ultrafast

    coco = ultrafast.COCO(truth, verbose=False)
    with redirect_stdout(io.StringIO()):
        return _run(ultrafast.COCOeval(coco, coco.loadRes(results), "bbox"))


def from_arrays(truth_file: str, table) -> dict[str, Callable[[], Figures]]:
    """`table` is (detections, 7). The peers' ground truth is loaded here, before the clock starts."""
    import hotcoco
    import ultrafast_pycocotools as ultrafast

    hot, fast = hotcoco.COCO(truth_file), ultrafast.COCO(truth_file, verbose=False)

    def timed(evaluator, coco) -> Figures:
        with redirect_stdout(io.StringIO()):
            return _run(evaluator(coco, coco.loadRes(table), "bbox"))

    return {"hotcoco": lambda: timed(hotcoco.COCOeval, hot), "ultrafast": lambda: timed(ultrafast.COCOeval, fast)}


FROM_FILES = {"hotcoco": hotcoco_from_files, "ultrafast": ultrafast_from_files}

if __name__ == "__main__":
    print(FROM_FILES[sys.argv[1]](*sys.argv[2:]))
