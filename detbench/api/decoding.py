"""Sets the helper processes to work on both sides, before either is read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from detbench.base.processes import hand_out
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source, needs_copy
from detbench.measure.choosing import attributes_for, shapes_for
from detbench.schema.origin import Origin


def start_decoding(truth: object, detections: object, registry: Registry, metrics: Sequence[Choice[Metric]]) -> None:
    """For the sides that are plain files in a format with `jobs`. Calling it again changes nothing."""
    for side, attributes in ((truth, bool(attributes_for(metrics))), (detections, False)):
        if not isinstance(side, Origin) or side.path is None or needs_copy(side):
            continue
        plan = registry.formats.get(side.format).item.jobs
        source = Source(replace(side, shapes=shapes_for(metrics), attributes=attributes))
        with suppress(Exception):  # The reader meets the same fault, and reports it.
            if plan and (jobs := plan(source, side.format_options)):
                hand_out(jobs)
