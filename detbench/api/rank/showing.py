"""A ranking as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping

from detbench.api.compare.showing import class_figure, shown_figures, with_classes_and_curves
from detbench.api.rank.ranking import Place, Ranking
from detbench.schema.exhibits import Bars
from detbench.schema.result import SLICE_TITLES, Cell, MetricResult, Result, Table, cell_text

Models = Mapping[str, MetricResult]
STATEMENTS = {True: "within noise", False: "worse", None: "not tested"}


def as_result(ranking: Ranking) -> Result:
    best = ranking.results[ranking.best]
    inputs = {key: stated for key, stated in best.inputs.items() if key != "detections"}
    inputs |= {f"{name} (model)": result.inputs["detections"] for name, result in ranking.results.items()}
    return Result({label: _shown(ranking, label) for label in best}, ranking.notes, inputs)


def _shown(ranking: Ranking, label: str) -> MetricResult:
    models = {name: result[label] for name, result in ranking.results.items()}
    best = models[ranking.best]
    is_sorted_by = label == ranking.metric
    figure = ranking.figure if is_sorted_by else next(iter(best), "")
    values = {name: model.summary.get(figure) for name, model in models.items()}
    intervals = {name: model.intervals[figure] for name, model in models.items() if figure in model.intervals}
    bootstrap = ranking.comparison.bootstrap
    order = ranking.figure if is_sorted_by else f"{ranking.metric}.{ranking.figure}"
    title = f"{best.title}; best {order} first"
    if is_sorted_by and bootstrap and intervals:
        title += f", with {bootstrap.level} intervals"
    rows = {name: f"{figure}: {name}" for name in models}
    shown = MetricResult(
        summary={rows[name]: value for name, value in values.items()},
        intervals={rows[name]: interval for name, interval in intervals.items()},
        legend={rows[place.model]: _statement(place, ranking) for place in ranking.places if is_sorted_by},
        title=title,
        verdict=_verdict(ranking) if is_sorted_by else "",
        headings={**best.headings} | {name: name for name in (*models, *rows.values())},
        settings=best.settings,
        geometry=best.geometry,
        tables=[*_slice_tables(label, models, figure), *_figure_tables(label, models)],
        bars={f"{figure} by model": Bars(figure, values, intervals)},
    )
    return with_classes_and_curves(shown, models, class_figure(best), {})


def _statement(place: Place, ranking: Ranking) -> str:
    if place.model == ranking.best:
        return "best"
    statement = STATEMENTS[place.within_noise]
    return statement if place.behind.value is None else f"{statement}, {abs(place.behind.value):.4f} behind"


def _figure_tables(label: str, models: Models) -> Iterator[Table]:
    """One row a model, unless the summary says it all."""
    figures = list(next(iter(models.values())))
    rows = [[name, *map(shown_figures(model).get, figures)] for name, model in models.items()]
    if len(figures) > 1:
        yield Table(f"Every figure under {label}", ["model", *figures], rows)


def _verdict(ranking: Ranking) -> str:
    best, *others = ranking.places

    def with_value(place: Place) -> str:
        return f"{place.model} ({cell_text(place.value)})"

    first = f"{with_value(best)} has the best {ranking.figure} under {ranking.metric}."
    if close := [with_value(place) for place in others if place.within_noise]:
        return f"{first} Within noise of it: {', '.join(close)}."
    if any(place.within_noise is None for place in others):
        return f"{first} The differences are not tested for noise."
    return f"{first} No other model is within noise of it." if others else first


def _slice_tables(label: str, models: Models, figure: str) -> Iterator[Table]:
    """One row a slice, and one column a model."""
    best = next(iter(models.values()))
    for kind, words in SLICE_TITLES.items():
        slices = {name: part for name, part in best.slices.items() if part.kind == kind}
        if not slices:
            continue
        first, *_ = slices.values()
        recalls = [name for name in best.slice_figures(first) if "recall" in name or name.startswith("AR")]
        for shown in dict.fromkeys([figure, *(recalls[-1:] if kind == "objects" else [])]):
            rows: list[list[Cell]] = [
                [name, part.images, part.objects, *(_in_slice(model, name, shown) for model in models.values())]
                for name, part in slices.items()
            ]
            yield Table(f"Under {label}, {shown} {words}", ["slice", "images", "objects", *models], rows)


def _in_slice(model: MetricResult, name: str, figure: str) -> float | None:
    return model.slices[name].summary.get(figure) if name in model.slices else None
