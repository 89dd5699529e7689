"""A ranking as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from detbench.api.compare.showing import class_figure, curves_by_model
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
        lower_is_better=list(rows.values()) if figure in best.lower_is_better else (),
        tables=[*_slice_tables(label, models, figure), *_figure_tables(label, models)],
        curves=dict(curves_by_model(models)),
        bars={f"{figure} by model": Bars(figure, values, intervals)},
    )
    return _with_classes(shown, models)


def _statement(place: Place, ranking: Ranking) -> str:
    if place.model == ranking.best:
        return "best"
    statement = STATEMENTS[place.within_noise]
    return statement if place.behind.value is None else f"{statement}, {abs(place.behind.value):.4f} behind"


def _figure_tables(label: str, models: Models) -> Iterator[Table]:
    """One row a model, unless the summary says it all."""
    figures = list(next(iter(models.values())))
    rows = []
    for name, model in models.items():
        shown = {row[0]: row[1] for row in model.summary_table().rows}  # A metric may show a figure in its own way.
        rows.append([name, *map(shown.get, figures)])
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


def _with_classes(shown: MetricResult, models: Models) -> MetricResult:
    """Each model's value of one figure. Classes that have it in no model are left out."""
    best = next(iter(models.values()))
    figure = class_figure(best)
    columns = {f"{name} {figure}": model.per_class for name, model in models.items()}
    rows = {name: {key: column.get(name, {}).get(figure) for key, column in columns.items()} for name in best.per_class}
    per_class = {name: row for name, row in rows.items() if set(row.values()) != {None}}
    counts = {name: {"objects": row["objects"]} for name, row in best.counts.items() if "objects" in row}
    lower_is_better = list(columns) if figure in best.lower_is_better else []
    return replace(shown, per_class=per_class, counts=counts, lower_is_better=lower_is_better)
