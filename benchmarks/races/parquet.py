"""Reading and writing Parquet. No evaluator has the format, so the peer is pandas, on the same table."""

from collections.abc import Iterator
from functools import partial

import detbench
from races.formats import afresh
from racing import Bench, Contestant, Race


def races(bench: Bench) -> Iterator[Race]:
    yield Race("read parquet", "coco", partial(reading, bench), target=1 / 1.5)
    yield Race("write parquet", "coco", partial(writing, bench))


def written(bench: Bench) -> str:
    return bench.made(
        "coco.parquet", lambda path: detbench.save(bench.workload("coco").datasets()[1], path, format="parquet")
    )


def reading(bench: Bench) -> dict[str, Contestant]:
    import pandas

    return {"detbench": partial(detbench.load, written(bench)), "pandas": partial(pandas.read_parquet, written(bench))}


def writing(bench: Bench) -> dict[str, Contestant]:
    import pandas

    writers = {
        "detbench": partial(detbench.save, detbench.load(written(bench)), format="parquet"),
        "pandas": pandas.read_parquet(written(bench)).to_parquet,
    }
    return {
        name: partial(afresh, write, bench.folder / f"written-{name}", ".parquet") for name, write in writers.items()
    }
