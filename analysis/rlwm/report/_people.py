"""A page for each participant. The charts are templated SVG, as there may be thousands."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import pandas as pd

from rlwm.models.catalog import MODELS
from rlwm.report._tables import GO_NO_GO, QUALITY
from rlwm.report.wording import ABSENT, Cell, Table, label, measure, number, percent
from rlwm.results import Results, parameter_columns

Row = dict[Any, Any]

# The plotting area within the 400 by 240 view box of `chart` in the templates.
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 388, 12, 200
_LEFT_OUT = {
    "no_trials": Cell("No learning trials", tone="quiet"),
    "incomplete": Cell("Learning unfinished", tone="warn"),
    "rule": Cell("Left out by a rule", tone="bad"),
    "excluded": Cell("Excluded", tone="bad"),
}
_FACTS = (*QUALITY, "median_round_trip_ms", *GO_NO_GO)


@dataclass(frozen=True)
class Chart:
    """Each line is its set size, whether it is a model's, and its SVG points."""

    name: str
    lines: list[tuple[int, bool, str]]
    x_ticks: list[tuple[int, int]]
    y_ticks: list[tuple[int, str]]


@dataclass(frozen=True)
class SessionPage:
    name: str
    group: str
    marks: list[Cell]
    facts: dict[str, str]
    charts: list[Chart]
    set_sizes: list[int]
    best_model: str
    tables: list[Table]
    note: str


def _by_participant(table: pd.DataFrame) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    names, cells = (
        table.columns.tolist(),
        table.astype(object).where(table.notna(), None).to_numpy(),
    )
    for values in cells.tolist():
        row = {name: value for name, value in zip(names, values, strict=True) if value is not None}
        rows[row["participant"]].append(row)
    return rows


def people(analysis: Results) -> Iterator[SessionPage]:
    """Everyone who has learning trials. A value that is missing is absent from its row."""
    everyone = analysis.quality.merge(analysis.inclusion).merge(
        analysis.go_no_go_summary.drop(columns="n_trials"), how="left"
    )
    curves, simulated, tested, fits = map(
        _by_participant,
        (
            analysis.learning_curves[["participant", "set_size", "iteration", "accuracy", "rt_ms"]],
            analysis.person_simulated_curves,
            analysis.test_phase_summary,
            analysis.parameters,
        ),
    )
    names, has_visits = parameter_columns(analysis.parameters), analysis.has_visits
    for name, (row,) in _by_participant(everyone).items():
        # Only models of the same data can be ranked, and those of choices alone come first.
        ranked = sorted(
            (fit for fit in fits[name] if "aic" in fit),
            key=lambda fit: (MODELS[fit["model"]].data, fit["aic"]),
        )
        facts = {label(key): measure(key, row[key]) for key in _FACTS if key in row}
        for cell in tested[name]:
            facts[f"Test accuracy, set size {cell['set_size']}"] = percent(cell.get("accuracy"))
        if has_visits:
            facts = {"Person": row["person"], "Visit": str(row["visit"])} | facts
        note = next((fit["note"] for fit in fits[name] if fit.get("note")), "")
        yield SessionPage(
            name=name,
            group=row.get("group", ""),
            marks=list(_marks(row)),
            facts=facts,
            charts=list(_charts(curves[name], simulated[name])),
            set_sizes=sorted({cell["set_size"] for cell in curves[name]}),
            best_model=ranked[0]["model"] if ranked else ABSENT,
            tables=[_estimates(ranked[0], names), _fits(ranked, names)] if ranked else [],
            note=note or ("" if ranked else "No model has been fitted."),
        )


def _marks(row: Row) -> Iterator[Cell]:
    if row["left_out"]:
        yield _LEFT_OUT[row["left_out"]]
    if row.get("status", "complete") != "complete":
        yield Cell(label(row["status"]), tone="warn")
    if not row["meets_criterion"]:
        yield Cell("Below criterion", tone="warn")
    if "careless_at_trial" in row:
        yield Cell(f"Careless at trial {row['careless_at_trial']}", tone="warn")


def _charts(curves: list[Row], simulated: list[Row]) -> Iterator[Chart]:
    quarters = [index / 4 for index in range(5)]
    yield _chart("Accuracy", "accuracy", curves, simulated, {y: f"{y:.0%}" for y in quarters})
    if slowest := max(cell.get("rt_ms", 0) for cell in curves):
        ticks = {y * 400 * ceil(slowest / 400) for y in quarters}
        yield _chart("RT (ms)", "rt_ms", curves, [], {y: f"{y:.0f}" for y in sorted(ticks)})


def _chart(
    name: str, column: str, real: list[Row], simulated: list[Row], ticks: dict[float, str]
) -> Chart:
    last, top = int(max(cell["iteration"] for cell in real)), max(ticks)

    def x(iteration: int) -> int:
        return round(_LEFT + (iteration - 0.5) / last * (_RIGHT - _LEFT))

    def y(value: float) -> int:
        return round(_BOTTOM - value / top * (_BOTTOM - _TOP))

    lines = defaultdict(list)
    for is_model, cells in ((True, simulated), (False, real)):
        for cell in cells:
            if column in cell:
                lines[cell["set_size"], is_model].append(
                    f"{x(cell['iteration'])},{y(cell[column])}"
                )
    return Chart(
        name,
        [(size, is_model, " ".join(points)) for (size, is_model), points in lines.items()],
        [(x(iteration), iteration) for iteration in range(1, last + 1, ceil(last / 8))],
        [(y(value), text) for value, text in ticks.items()],
    )


def _estimates(fit: Row, names: list[str]) -> Table:
    loose = fit.get("not_pinned_down", "").split()
    rows: list[list[Cell | str]] = [
        [
            label(name),
            measure(name, fit[name]),
            Cell(
                " to ".join(measure(name, fit.get(f"{name}_{end}")) for end in ("low", "high"))
                if f"{name}_low" in fit
                else ABSENT,
                *(("not pinned down", "warn") if name in loose else ()),
            ),
        ]
        for name in names
        if name in fit
    ]
    caption = f"Best fit: {fit['model']} ({MODELS[fit['model']].summary})"
    return Table(caption, ["Parameter", "Estimate", "95% interval"], rows)


def _fits(ranked: list[Row], names: list[str]) -> Table:
    rows: list[list[Cell | str]] = [
        [
            fit["model"],
            number(fit["aic"], 1),
            Cell(", ".join(f"{n} {measure(n, fit[n])}" for n in names if n in fit), tone="prose"),
        ]
        for fit in ranked
    ]
    return Table("Every model", ["Model", "AIC", "Parameters"], rows if len(rows) > 1 else [])
