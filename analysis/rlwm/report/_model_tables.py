"""The report's tables of the models: parameters, comparison and validation."""

from collections.abc import Iterator, Mapping

import pandas as pd

from rlwm.checks.regressions import PREDICTORS
from rlwm.checks.validation import N_RUNS
from rlwm.common.words import listing
from rlwm.models.catalog import MODELS, PER_SET_SIZE
from rlwm.report import _published
from rlwm.report._answer import parameter_label
from rlwm.report.wording import ABSENT, Cell, Table, label, measure, number
from rlwm.results import Results, parameter_columns
from rlwm.robustness import HELD_OUT_MARGIN

Summary = Mapping[str, tuple[float, float]]
_MOST_COLUMNS = 12
_DATA = {"choices": "choices", "rt": "response times", "test": "the test phase"}


def _summary(fits: pd.DataFrame) -> Summary:
    names = parameter_columns(fits) + (["aic"] if "aic" in fits else [])
    return {name: (fits[name].mean(), fits[name].std()) for name in names if len(fits)}


def parameters(analysis: Results) -> Iterator[Table]:
    """A table for each paper's models, laid out as Table 1 of Weydmann et al. (2023)."""
    fits, pooled = (
        analysis.per_person(table, ["model"])
        for table in (analysis.parameters, analysis.hierarchical)
    )
    for caption, models in _page_wide_sets(analysis.models, fits):
        names = [*parameter_columns(fits[fits["model"].isin(models)]), "aic"]
        rows: list[list[Cell | str]] = []
        for model in models:
            summaries = {
                Cell(model): _summary(fits[fits["model"] == model]),
                Cell(model, "hierarchical", "quiet"): _summary(pooled[pooled["model"] == model]),
                Cell(model, "published", "quiet"): _published.WEYDMANN_PARAMETERS.get(model, {}),
            }
            for heading, summary in summaries.items():
                if summary:
                    rows.append([heading, *(_cell(summary, name, heading.tone) for name in names)])
        betas = dict.fromkeys(f"{MODELS[name].beta:g}" for name in models if MODELS[name].beta)
        note = (
            "Mean (SD) across participants"
            + (f", with β = {' or '.join(betas)}" if betas else "")
            + "."
        )
        if _published.WEYDMANN_PARAMETERS.keys() & models:
            note += " Published rows are from 30 adults on 540 trials; AIC grows with the trials."
        yield Table(caption, ["Model", *map(label, names)], rows, note)


def _page_wide_sets(models: list[str], fits: pd.DataFrame) -> Iterator[tuple[str, list[str]]]:
    """Models by their paper; where a page is too narrow, those with set-size parameters apart."""
    for source in dict.fromkeys(MODELS[name].source for name in models):
        own = [name for name in models if MODELS[name].source == source]
        apart = []
        if len(parameter_columns(fits[fits["model"].isin(own)])) > _MOST_COLUMNS:
            apart = [m for m in own if any(p.endswith(PER_SET_SIZE) for p in MODELS[m].free)]
        if rest := [name for name in own if name not in apart]:
            yield f"Models of {source}", rest
        if apart:
            yield f"Models of {source} with parameters by set size", apart


def _cell(summary: Summary, name: str, tone: str) -> Cell:
    if name not in summary:
        return Cell("")
    mean, sd = summary[name]
    return Cell(measure(name, mean), f"({measure(name, sd)})" if pd.notna(sd) else "", tone)


def population(analysis: Results) -> Table:
    fit = analysis.population
    rows: list[list[Cell | str]] = [
        [
            parameter_label(analysis.primary_model, row["parameter"]),
            number(row["typical"]),
            f"{number(row['typical_low'])} to {number(row['typical_high'])}"
            if pd.notna(row["typical_low"])
            else ABSENT,
        ]
        for row in (fit.spread.to_dict("records") if fit else [])
    ]
    caption = f"The typical participant, by the population fit of {analysis.primary_model}"
    return Table(caption, ["Parameter", "Estimate", "95% interval"], rows)


def held_out(analysis: Results) -> Table:
    scores = analysis.held_out if len(analysis.robustness) else {}
    primary = scores.get(MODELS[analysis.primary_model].choice_model, float("nan"))
    rows: list[list[Cell | str]] = [
        [Cell(name, MODELS[name].summary), number(score, 4), number(score - primary, 4)]
        for name, score in sorted(scores.items(), key=lambda item: item[1])
    ]
    note = f"Lower is better. A model counts unless it is worse by over {HELD_OUT_MARGIN:g}."
    header = ["Model", "NLL a trial", "Against the primary model"]
    return Table("Prediction of held-out blocks", header, rows, note)


def comparison(analysis: Results) -> Iterator[Table]:
    """A table for each kind of data, as only models of the same data can be ranked."""
    for data, table in analysis.comparison.groupby("data", sort=False):
        columns = {"Mean AIC": ("mean_aic", 1), "Mean BIC": ("mean_bic", 1)}
        note = "Lower is better."
        if table["held_out_nll"].notna().any():
            columns["Held-out NLL"] = ("held_out_nll", 4)
            note += " Held-out NLL is a trial's, in blocks predicted from a fit of the others."
        if len(table) > 1:
            columns["Best for"] = ("n_best", 0)
            columns["Exceedance"] = ("exceedance", 3)
            columns["Protected exceedance"] = ("protected_exceedance", 3)
            note += (
                " Exceedance is the probability that a model is the most frequent in the "
                "population; the protected one allows that none is."
            )
        rows: list[list[Cell | str]] = [
            [
                Cell(row["model"], MODELS[row["model"]].summary),
                *(number(row[name], digits) for name, digits in columns.values()),
            ]
            for row in table.sort_values("mean_aic").to_dict("records")
        ]
        explained = listing(_DATA[part] for part in str(data).split("+"))
        yield Table(f"Model comparison: {explained}", ["Model", *columns], rows, note)


def simulated_regressions(analysis: Results) -> Table:
    def row(heading: Cell, fit: pd.DataFrame) -> list[Cell | str]:
        fit = fit[(fit["analysis"] == "pooled") & (fit["outcome"] == "correct")]
        weights = fit.set_index("term")["estimate"].reindex(PREDICTORS)
        return [heading, *map(number, weights), number(fit["r_squared"].max(), 2)]

    simulated = analysis.simulated_regressions
    rows = [row(Cell(name), simulated[simulated["model"] == name]) for name in analysis.models]
    if rows:
        rows.insert(0, row(Cell("Real choices"), analysis.regressions))
    note = f"The pooled logistic regression on {N_RUNS} simulations of each participant."
    if "rlwmi" in analysis.models:
        note += " The last row is as published."
        weights = _published.WEYDMANN_SIMULATED
        texts = [number(weights[term]) if term in weights else ABSENT for term in PREDICTORS]
        texts.append(number(_published.WEYDMANN_SIMULATED_R_SQUARED, 2))
        heading = Cell("rlwmi", "Weydmann et al. 2023", "quiet")
        rows.append([heading, *(Cell(text, tone="quiet") for text in texts)])
    header = ["Choices of", *map(label, PREDICTORS), "Nagelkerke R²"]
    return Table("Regressions on simulated choices", header, rows, note)
