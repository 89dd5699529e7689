"""Plans the common options and the join once, from the surveys of the two sides."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from detbench.align.join import Join, plan_join
from detbench.api.config import Config
from detbench.base.arrays import Ints
from detbench.check.roles import check_roles
from detbench.cluster.parts import Columns, Parts
from detbench.cluster.survey import Survey, row_weight, surveyed
from detbench.cluster.workers import Workers
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source
from detbench.measure.choosing import shapes_for
from detbench.measure.geometry import default_geometry
from detbench.read.announcing import announce
from detbench.read.load import plan_options
from detbench.read.row_options import with_row_options
from detbench.schema.dataset import Dataset
from detbench.schema.plan import Plan


@dataclass(frozen=True, eq=False)
class SurveyedSide:
    survey: Survey
    options: Plan
    """Of the common options. The join starts where it ends."""

    @classmethod
    def of(cls, parts: Parts, workers: Workers, registry: Registry) -> "SurveyedSide":
        survey = surveyed(parts, workers, registry)
        options = plan_options(Plan.of(survey.catalogs, survey), Source(parts.origin), registry)
        return cls(survey, options)

    def loaded(self, pieces: Iterable[Columns] = ()) -> Dataset:
        """Some of the side's rows, as `read_dataset` would return them."""
        as_read = self.survey.whole.filled(self.survey.catalogs, pieces)
        return with_row_options(self.options.apply(as_read))

    def image_map(self, joined: Plan) -> Ints:
        """For each image of the survey, its position in the pair, or -1 if its rows are dropped."""
        return np.append(joined.image_map, -1)[self.options.image_map]


def survey_sides(sides: list[Parts], workers: Workers, config: Config) -> tuple[SurveyedSide, SurveyedSide]:
    """With the shapes that the metrics need. Only the surveys show which those are where no geometry is named."""
    surveyed_sides = []
    for parts in sides:
        side = SurveyedSide.of(parts, workers, config.registry)
        announce(workers.progress, side.options.catalogs, len(side.options))
        surveyed_sides.append(side)
    truth, detections = surveyed_sides
    catalogs = truth.survey.catalogs
    shapes = shapes_for(config.metrics, default_geometry(catalogs, detections.survey.catalogs))
    if not shapes.issubset({*catalogs.shapes, *catalogs.origin.shapes}):
        origin = replace(config.ground_truth, shapes=shapes, attributes=catalogs.origin.attributes)
        truth = SurveyedSide.of(Parts.of(origin, config.registry), workers, config.registry)
    return truth, detections


def weight_by_image(joined: Join) -> Ints:
    sides = joined.truth, joined.detections
    truth, detections = (side.count_by_image() * row_weight(side.catalogs) for side in sides)
    return truth + detections


def join(truth: SurveyedSide, detections: SurveyedSide) -> Join:
    plans = [Plan.of(side.options.catalogs, side.options) for side in (truth, detections)]
    check_roles(*plans)
    return plan_join(*plans)
