"""The report's tables of group results."""

from collections.abc import Iterator

import pandas as pd

from rlwm.checks.curves import over_people
from rlwm.checks.regressions import PREDICTORS, PRIOR_SD
from rlwm.checks.replication import PUBLISHED_SIGNS
from rlwm.inclusion import SESSION_MEASURES
from rlwm.report._published import COLLINS_FRANK_EFFECTS, WEYDMANN_EFFECTS
from rlwm.report.wording import (
    ABSENT,
    Cell,
    Table,
    label,
    measure,
    number,
    p_value,
    percent,
    with_interval,
)
from rlwm.results import Results

_VERDICTS = {
    "replicated": Cell("✓ Replicated", tone="good"),
    "opposite": Cell("✕ Opposite", tone="bad"),
    "unclear": Cell("○ Unclear", tone="warn"),
}
_ENDS = ("", "_low", "_high")
_SOURCES = {"retention_loss": "Collins 2018", "error_avoidance": "Collins 2024"}
_STEPS = {
    "set_size": "picture",
    "delay": "doubling",
    "previous_correct": "right answer",
    "block": "block",
}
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
    table = analysis.per_person(analysis.quality.merge(analysis.inclusion, how="left"))
    note = "Here a miss counts as wrong. Final accuracy is over each picture's last two showings."
    return _describe("Per participant", table, QUALITY + _LATENCY + SESSION_MEASURES, note)


def go_no_go(analysis: Results) -> Table:
    note = "Commissions are presses on no-go trials; omissions are go trials without one."
    return _describe("Go/no-go", analysis.per_person(analysis.go_no_go_summary), GO_NO_GO, note)


def test_phase(analysis: Results) -> Table:
    tested = analysis.per_person(analysis.test_phase_summary, ["set_size"])
    means = over_people(tested, ["set_size"], ["accuracy", "retention_loss", "rt_ms"])
    rows: list[list[Cell | str]] = [
        [
            str(row["set_size"]),
            f"{row['n_people']:,}",
            percent(row["accuracy"]),
            f"{percent(row['accuracy_low'])} to {percent(row['accuracy_high'])}"
            if row["n_people"] > 1
            else ABSENT,
            with_interval("accuracy", tuple(row[f"retention_loss{end}"] for end in _ENDS)),
            number(row["rt_ms"], 0),
        ]
        for row in means.to_dict("records")
    ]
    header = ["Set size at learning", "n", "Accuracy", "95% interval", "Loss", "RT (ms)"]
    note = "Loss is accuracy on the last two presentations in learning, less accuracy in the test."
    return Table("Test phase", header, rows, note)


def _weight(effect: tuple[float, ...] | None) -> Cell:
    return Cell(number(effect[0]), f"({number(effect[1])})") if effect else Cell(ABSENT)


def replication(analysis: Results) -> Table:
    rows: list[list[Cell | str]] = []
    for row in analysis.replication.to_dict("records"):
        outcome, term = row["outcome"], row["term"]
        unit = "accuracy" if outcome == "correct" else outcome
        direction = "rises" if PUBLISHED_SIGNS[outcome, term] > 0 else "falls"
        claim = f"{label(outcome)} {direction} with {label(term).lower()}"
        rows.append(
            [
                Cell(claim, _SOURCES.get(outcome, "Weydmann et al. 2023")),
                with_interval(unit, (row["estimate"], row["low"], row["high"])),
                _STEPS[term],
                f"{row['n']:,}",
                p_value(row["p"]),
                _VERDICTS[row["verdict"]],
            ]
        )
    header = ["Published effect", "Slope (95% interval)", "For each", "People", "p", "Verdict"]
    note = (
        "Each person's own slope, t-tested across people. Set size and delay use only trials whose "
        "previous showing was right, with earlier right and wrong answers held constant. "
        "Unclear does not mean absent: see the interval."
    )
    return Table("Tests across people", header, rows, note)


def pooled(analysis: Results) -> Iterator[Table]:
    ours, trimmed = analysis.weights("pooled"), analysis.weights("pooled_cooks")
    over_trials = analysis.regressions[analysis.regressions["analysis"] != "per_person"]
    fits = over_trials.groupby(["outcome", "analysis"])[["n", "r_squared"]].first()
    header = ["Predictor", "This study", "Without influential trials"]
    header += ["Weydmann et al. 2023", "Collins & Frank 2018, reanalysed"]
    sources = (ours, trimmed, WEYDMANN_EFFECTS, COLLINS_FRANK_EFFECTS)
    for outcome in dict.fromkeys(outcome for outcome, _ in ours):
        rows: list[list[Cell | str]] = [
            [label(term), *(_weight(source.get((outcome, term))) for source in sources)]
            for term in PREDICTORS
        ]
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
        [label(r["term"]), f"{r['n']:,}", number(r["estimate"]), number(r["se"])]
        for r in table.to_dict("records")
    ]
    note = (
        "After Collins & Frank (2018), on trials whose picture had been answered correctly before. "
        f"Predictors are −1/x, z-scored within the person, with a normal prior of SD {PRIOR_SD} on "
        "each weight. The scaling and the prior are this software's choices, and they matter. "
        "Delay grows with errors, so its weight here is negative even without forgetting."
    )
    header = ["Predictor", "n", "Mean weight", "SE"]
    return Table("Accuracy: per-person logistic regression", header, rows, note)
