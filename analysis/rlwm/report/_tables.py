"""The report's tables of group results."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from rlwm.checks.curves import over_people
from rlwm.checks.regressions import PREDICTORS, PRIOR_SD
from rlwm.inclusion import SESSION_MEASURES
from rlwm.report._published import COLLINS_FRANK_EFFECTS, WEYDMANN_EFFECTS
from rlwm.report.wording import ABSENT, Cell, Table, label, measure, number, p_value, percent
from rlwm.results import Results

ALPHA = 0.05
REPLICATED = Cell("✓ Replicated", tone="good")
QUALITY = ("n_trials", "n_missed", "n_rt_outliers", "accuracy", "final_accuracy", "median_rt_ms")
_LATENCY = ("median_round_trip_ms", "p95_round_trip_ms")
GO_NO_GO = ("commission_rate", "omission_rate", "d_prime", "go_rt_ms")


def _describe(caption: str, table: pd.DataFrame, names: tuple[str, ...], note: str = "") -> Table:
    rows: list[list[Cell | str]] = []
    for name in names:
        if name in table and len(values := table[name].dropna().astype(float)):
            summary = values.agg(["mean", "std", "median", "min", "max"])
            rows.append([label(name), f"{len(values):,}", *(measure(name, v) for v in summary)])
    return Table(caption, ["Measure", "n", "Mean", "SD", "Median", "Lowest", "Highest"], rows, note)


def quality(analysis: Results) -> Table:
    table = analysis.included(analysis.quality).merge(analysis.inclusion, how="left")
    note = "Here a miss counts as wrong. Final accuracy is over each picture's last two showings."
    return _describe("Per participant", table, QUALITY + _LATENCY + SESSION_MEASURES, note)


def go_no_go(analysis: Results) -> Table:
    note = "Commissions are presses on no-go trials; omissions are go trials without one."
    return _describe("Go/no-go", analysis.included(analysis.go_no_go_summary), GO_NO_GO, note)


def test_phase(analysis: Results) -> Table:
    means = over_people(
        analysis.included(analysis.test_phase_summary), ["set_size"], ["accuracy", "rt_ms"]
    )
    rows: list[list[Cell | str]] = [
        [
            str(row["set_size"]),
            f"{row['n_people']:,}",
            percent(row["accuracy"]),
            f"{percent(row['accuracy_low'])} to {percent(row['accuracy_high'])}"
            if row["n_people"] > 1
            else ABSENT,
            number(row["rt_ms"], 0),
        ]
        for row in means.to_dict("records")
    ]
    header = ["Set size at learning", "n", "Accuracy", "95% interval", "RT (ms)"]
    return Table("Test phase", header, rows)


def _weight(effect: tuple[float, ...] | None) -> Cell:
    return Cell(number(effect[0]), f"({number(effect[1])})") if effect else Cell(ABSENT)


def _verdict(effect: tuple[float, float, float] | None, published: float) -> Cell:
    if effect is None:
        return Cell("Not estimated", tone="quiet")
    estimate, _, p = effect
    if not p < ALPHA:
        return Cell("○ Not significant", tone="warn")
    return REPLICATED if estimate * published > 0 else Cell("✕ Opposite", tone="bad")


def verdicts(analysis: Results) -> list[Cell]:
    """One for each published effect that this study could estimate."""
    ours = analysis.effects("pooled")
    return [_verdict(ours[key], b) for key, (b, _) in WEYDMANN_EFFECTS.items() if key in ours]


def pooled(analysis: Results) -> Iterator[Table]:
    ours, trimmed = analysis.effects("pooled"), analysis.effects("pooled_cooks")
    # The pooled weight of delay is biased upward, as the note under these tables explains.
    across_people = _verdict(analysis.effects("per_person").get(("correct", "delay")), -1)
    over_trials = analysis.regressions[analysis.regressions["analysis"] != "per_person"]
    fits = over_trials.groupby(["outcome", "analysis"])[["n", "r_squared"]].first()
    header = ["Predictor", "This study", "p", "Without influential trials"]
    header += ["Weydmann et al. 2023", "Collins & Frank 2018, reanalysed", "Published effect"]
    for outcome in dict.fromkeys(outcome for outcome, _ in ours):
        rows: list[list[Cell | str]] = []
        for key in ((outcome, term) for term in PREDICTORS):
            effect, published = ours.get(key), WEYDMANN_EFFECTS[key]
            others = map(_weight, (trimmed.get(key), published, COLLINS_FRANK_EFFECTS[key]))
            p, verdict = p_value(effect and effect[2]), _verdict(effect, published[0])
            if key == ("correct", "delay") and verdict != REPLICATED == across_people:
                verdict = replace(verdict, under="but replicated per person")
            rows.append([label(key[1]), _weight(effect), p, *others, verdict])
        kind, r = ("logistic", "Nagelkerke R²") if outcome == "correct" else ("linear", "R²")
        sizes = [
            f"n = {fit['n']:,} trials, {r} = {number(fit['r_squared'], 2)}"
            for fit in fits.loc[[outcome]].to_dict("records")
        ]
        note = f"Weights per SD (SE). {'; without influential trials, '.join(sizes)}."
        yield Table(f"{label(outcome)}: pooled {kind} regression", header, rows, note)


def per_person(analysis: Results) -> Table:
    table = analysis.regressions[analysis.regressions["analysis"] == "per_person"]
    rows: list[list[Cell | str]] = [
        [label(r["term"]), f"{r['n']:,}", number(r["estimate"]), number(r["se"]), p_value(r["p"])]
        for r in table.to_dict("records")
    ]
    note = (
        "After Collins & Frank (2018), on trials whose picture had been answered correctly before. "
        f"Predictors are −1/x, z-scored within the person, with a normal prior of SD {PRIOR_SD} on "
        "each weight. The scaling and the prior are this software's choices, and they matter."
    )
    header = ["Predictor", "n", "Mean weight", "SE", "p"]
    return Table("Accuracy: per-person logistic regression", header, rows, note)


def groups(analysis: Results) -> Table:
    table = analysis.group_comparison
    names = sorted(table["group"].unique())
    rows: list[list[Cell | str]] = []
    for name in table["measure"].unique():
        own = table[table["measure"] == name]
        found, test = {row["group"]: row for row in own.to_dict("records")}, own.iloc[0]
        freedom = f"df {number(test['df_between'], 0)}, {number(test['df_within'], 1)}"
        rows.append(
            [
                label(name),
                *(_mean_and_sd(name, found.get(group)) for group in names),
                Cell(number(test["f"], 2), freedom if pd.notna(test["f"]) else ""),
                p_value(test["p"]),
                p_value(test["p_holm"]),
                *[number(test["hedges_g"], 2)] * (len(names) == 2),
            ]
        )
    header = ["Measure", *names, "Welch's F", "p", "p, Holm", *["Hedges' g"] * (len(names) == 2)]
    note = (
        "Mean (SD). Holm's correction is over the rows of this table. Parameters are the "
        "maximum-likelihood ones of the model with the lowest mean AIC."
    )
    if len(names) == 2:
        note += f" g is positive where {names[1]} is higher."
    return Table("Groups compared", header, rows, note)


def _mean_and_sd(name: str, row: dict[Any, Any] | None) -> Cell:
    if row is None:
        return Cell(ABSENT)
    return Cell(measure(name, row["mean"]), f"({measure(name, row['sd'])}), n = {row['n']:,}")
