"""Sets the helper processes to work on both sides, before either is read."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from detbench.base.processes import SECONDS_A_HELPER, hand_out
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source, needs_copy
from detbench.measure.choosing import attributes_for, shapes_for
from detbench.schema.origin import Origin

BYTES_A_HELPER = 20_000_000


def start_helpers(files: Iterable[Path]) -> None:
    """A helper takes as long to start as the plugins take to load. So for large files it starts first."""
    with suppress(OSError, ValueError):  # A bad path is reported with the config's other faults.
        wanted = sum(file.stat().st_size for file in files) // BYTES_A_HELPER
        warm_up_jobs = ["0"] * (wanted + 1)  # Nobody reads their answers. They make each helper import msgspec.
        hand_out((msgspec.json.decode, warm_up_jobs, wanted * SECONDS_A_HELPER))


def start_decoding(truth: object, detections: object, registry: Registry, metrics: Sequence[Choice[Metric]]) -> bool:
    """For the sides that are plain files in a format with `jobs`. Returns whether any helper is at work."""
    is_helped = False
    for side, attributes in ((truth, bool(attributes_for(metrics))), (detections, False)):
        if not isinstance(side, Origin) or side.path is None or needs_copy(side):
            continue
        plan = registry.formats.get(side.format).item.jobs
        source = Source(replace(side, shapes=shapes_for(metrics), attributes=attributes))
        with suppress(Exception):  # The reader meets the same fault, and reports it.
            if plan and (jobs := plan(source, side.format_options)):
                is_helped |= hand_out(jobs)
    return is_helped
