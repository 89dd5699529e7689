"""A ranking as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from detbench.api.compare.showing import class_figure, curves_by_model
from detbench.api.rank.ranking import Place, Ranking
from detbench.schema.exhibits import Bars
from detbench.schema.result import SLICE_TITLES, Cell, MetricResult, Result, Table, cell_text

Models = Mapping[str, MetricResult]
STATEMENTS = {True: "within noise", False: "worse", None: "not tested"}
HEADINGS = {"behind": "Behind the best", "verdict": "Against the best"}


@dataclass(frozen=True, repr=False, kw_only=True)
class ByModel(MetricResult):
    """Its summary has one figure of each model, and its summary table one row a model."""

    table: Table

    def summary_table(self) -> Table:
        return self.table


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
    every_figure = _figure_table(f"Every figure under {label}", models, list(best))
    table = _place_table(ranking, title) if is_sorted_by else _figure_table(title, models, best.headline or list(best))
    shown = ByModel(
        table=table,
        summary={f"{figure}: {name}": value for name, value in values.items()},
        intervals={f"{figure}: {name}": interval for name, interval in intervals.items()},
        title=title,
        verdict=_verdict(ranking) if is_sorted_by else "",
        headings={**best.headings, **HEADINGS} | {name: name for name in models},
        settings=best.settings,
        geometry=best.geometry,
        tables=[*_slice_tables(label, models, figure), *([] if set(best) <= set(table.columns) else [every_figure])],
        curves=dict(curves_by_model(models)),
        bars={f"{figure} by model": Bars(figure, values, intervals)},
    )
    return _with_classes(shown, models)


def _place_table(ranking: Ranking, title: str) -> Table:
    places = ranking.places
    models = {name: result[ranking.metric] for name, result in ranking.results.items()}
    columns: dict[str, Sequence[Cell]] = {
        "rank": [place.rank for place in places],
        "model": list(models),
        ranking.figure: [row[1] for row in _figure_table("", models, [ranking.figure]).rows],
    }
    if any(place.interval for place in places):
        columns["low"] = [place.interval and place.interval.low for place in places]
        columns["high"] = [place.interval and place.interval.high for place in places]
    columns["behind"] = [place.behind.value and abs(place.behind.value) for place in places]
    columns["verdict"] = ["best", *(STATEMENTS[place.within_noise] for place in places[1:])]
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def _figure_table(title: str, models: Models, figures: Sequence[str]) -> Table:
    rows = []
    for name, model in models.items():
        shown = {row[0]: row[1] for row in model.summary_table().rows}  # A metric may show a figure in its own way.
        rows.append([name, *map(shown.get, figures)])
    return Table(title, ["model", *figures], rows)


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
        recalls = [name for name in best.headline or first if "recall" in name or name.startswith("AR")]
        for shown in dict.fromkeys([figure, *(recalls[-1:] if kind == "objects" else [])]):
            rows: list[list[Cell]] = [
                [name, part.images, part.objects, *(model.slices.get(name, {}).get(shown) for model in models.values())]
                for name, part in slices.items()
            ]
            yield Table(f"Under {label}, {shown} {words}", ["slice", "images", "objects", *models], rows)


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
