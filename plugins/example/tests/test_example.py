from pathlib import Path

import detbench
from detbench.testing import check_metric, check_reader

HERE = Path(__file__).parent


def test_reader():
    check_reader("createml", HERE / "truth.json", expect=[("pond.jpg", "duck", (70, 60, 130, 100))])


def test_metric():
    check_metric("count-error")
    result = detbench.evaluate(HERE / "truth.json", HERE / "detections.json", ["count-error"])
    assert result["count-error"]["MAE"] == 2 / 3  # A duck too few and a goose too many, in three images.
