"""The report's figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rlwm.checks import rules
from rlwm.checks.curves import over_people
from rlwm.checks.validation import N_RUNS
from rlwm.figures import (
    ACCENT,
    INK,
    LINES,
    MUTED,
    PALETTE,
    figure,
    series_style,
    set_size_style,
    to_svg,
)
from rlwm.report._published import COLLINS_FRANK_EFFECTS, WEYDMANN_EFFECTS
from rlwm.report.wording import label
from rlwm.results import Results
from rlwm.words import counted

_Z_95 = 1.96
_COMMON_SHARE = 0.75
_AXIS_LABELS = {"accuracy": "Accuracy", "rt_ms": "RT (ms)"}


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: str


def plots(analysis: Results) -> dict[str, Plot]:
    """Every figure that the data allow, by its file name without `.svg`."""
    if not analysis.n_included:
        return {}
    every = (quality, learning_curves, test_phase, effects, model_comparison)
    drawn = {
        draw.__name__: draw(analysis) for draw in (*every, validation, simulated_weights, groups)
    }
    return {name: plot for name, plot in drawn.items() if plot}


def _commonly_reached(curves: pd.DataFrame) -> pd.DataFrame:
    """Where blocks end on performance, late iterations hold only the blocks that went badly."""
    most = curves.groupby("set_size")["n_trials"].transform("max")
    return curves[curves["n_trials"] >= _COMMON_SHARE * most]


def _curve(axes: Axes, curve: pd.DataFrame, measure: str, **style: Any) -> None:
    axes.plot(curve["iteration"], curve[measure], **style)
    band = curve[f"{measure}_low"], curve[f"{measure}_high"]
    axes.fill_between(curve["iteration"], *band, color=style["color"], alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _as_accuracy(axes: Axes) -> None:
    axes.set_ylim(min(axes.get_ylim()[0], 0.3), 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _legend(fig: Figure, axes: list[Axes], title: str | None = None, columns: int = 8) -> None:
    lines = {line.get_label(): line for panel in axes for line in panel.get_lines()}
    named = {str(name).strip(): line for name, line in lines.items() if str(name)[0] != "_"}
    # matplotlib hides labels that begin with an underscore, and a group's may: hence the space.
    labels = [f" {name}" for name in named]
    fig.legend(named.values(), labels, title=title, loc="outside lower center", ncols=columns)


def quality(analysis: Results) -> Plot:
    table = analysis.included(analysis.quality)
    candidates = ("final_accuracy", "median_rt_ms", "median_round_trip_ms")
    names = [name for name in candidates if name in table and table[name].notna().any()]
    with figure(len(names), panel_inches=(2.4 if len(names) > 2 else 3.3, 2)) as (fig, axes):
        for panel, name in zip(axes, names, strict=True):
            span = (0, 1) if name == "final_accuracy" else (0, table[name].max() * 1.1 + 1)
            panel.hist(table[name].dropna(), 20, range=span, color=ACCENT, edgecolor="white")
            panel.set_xlabel(label(name))
            panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes[0].axvline(rules.CRITERION_ACCURACY, color=INK, linestyle="--", linewidth=0.9)
        axes[0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes[0].set_ylabel("Participants")
    return Plot("Data quality", "The dashed line is the accuracy criterion.", to_svg(fig))


def learning_curves(analysis: Results) -> Plot:
    curves = _commonly_reached(analysis.group_curves)
    measures = ["accuracy", "rt_ms"][: 1 + analysis.has_rts]
    with figure(len(measures), panel_inches=(3.5, 3.1)) as (fig, axes):
        for panel, measure in zip(axes, measures, strict=True):
            for size in curves["set_size"].unique():
                curve = curves[curves["set_size"] == size]
                _curve(panel, curve, measure, label=str(size), **set_size_style(size))
            panel.set(xlabel="Iteration", ylabel=_AXIS_LABELS[measure])
        _as_accuracy(axes[0])
        _legend(fig, axes, "Set size")
    caption = f"Answered trials of {counted(analysis.n_included, 'participant')}."
    caption += " Bands are 95% intervals across people." * (analysis.n_included > 1)
    if len(curves) < len(analysis.group_curves):
        caption += " Iterations that under three quarters of the pictures reached are not drawn."
    return Plot("Learning curves", caption, to_svg(fig))


def test_phase(analysis: Results) -> Plot | None:
    tested = analysis.included(analysis.test_phase_summary)
    measures = [name for name in _AXIS_LABELS if tested[name].notna().any()]
    if not measures:
        return None
    means = over_people(tested, ["set_size"], measures)
    with figure(len(measures), panel_inches=(3, 2.2)) as (fig, axes):
        for panel, name in zip(axes, measures, strict=True):
            for x, row in enumerate(means.to_dict("records")):
                style = set_size_style(row["set_size"])
                panel.plot([x, x], [row[f"{name}_low"], row[f"{name}_high"]], color=style["color"])
                panel.plot(x, row[name], markersize=6, **style)
            panel.set_xticks(range(len(means)), means["set_size"].astype(str))
            panel.set(xlabel="Set size at learning", ylabel=_AXIS_LABELS[name])
            panel.set_xlim(-0.7, len(means) - 0.3)
        _as_accuracy(axes[0])
    caption = "Means of each person's accuracy and median RT, with 95% intervals."
    return Plot("Test phase", caption, to_svg(fig))


def effects(analysis: Results) -> Plot | None:
    sources: dict[str, Mapping[tuple[str, str], tuple[float, ...]]] = {
        "This study": analysis.effects("pooled"),
        "This study, without influential trials": analysis.effects("pooled_cooks"),
        "Weydmann et al. 2023": WEYDMANN_EFFECTS,
        "Collins & Frank 2018, reanalysed": COLLINS_FRANK_EFFECTS,
    }
    outcomes = list(dict.fromkeys(outcome for outcome, _ in sources["This study"]))
    if not outcomes:
        return None
    terms = list(dict.fromkeys(term for _, term in WEYDMANN_EFFECTS))
    styles = [(ACCENT, "o", ACCENT), (ACCENT, "o", "white"), (INK, "s", INK), (MUTED, "^", "white")]
    inches = (7 / len(outcomes), 3.2)
    with figure(len(outcomes), panel_inches=inches, sharey=True) as (fig, axes):
        for panel, outcome in zip(axes, outcomes, strict=True):
            panel.axvline(0, color=MUTED, linewidth=0.7)
            for index, (name, found) in enumerate(sources.items()):
                x, se = np.array([found.get((outcome, t), (np.nan, 0))[:2] for t in terms]).T
                y = np.arange(len(terms)) + (index - 1.5) * 0.18
                colour, marker, fill = styles[index]
                panel.hlines(y, x - _Z_95 * se, x + _Z_95 * se, color=colour, linewidth=1)
                panel.plot(x, y, marker, color=colour, mfc=fill, markersize=4.5, label=name)
            panel.hlines(np.arange(len(terms) - 1) + 0.5, *panel.get_xlim(), LINES, linewidth=0.6)
            unit = "log odds" if outcome == "correct" else "log ms"
            panel.set(title=label(outcome), xlabel=f"Weight ({unit} per SD)")
        axes[0].set_yticks(range(len(terms)), map(label, terms))
        axes[0].invert_yaxis()
        _legend(fig, axes, columns=2)
    return Plot("Effects beside the published ones", "Lines are 95% intervals.", to_svg(fig))


def model_comparison(analysis: Results) -> Plot | None:
    table = analysis.comparison.sort_values("mean_aic", ascending=False)
    if len(table) < 2:
        return None
    bars = {
        "Mean AIC above the lowest": table["mean_aic"] - table["mean_aic"].min(),
        "Participants best fitted": table["n_best"],
        "Protected exceedance": table["protected_exceedance"],
    }
    with figure(3, panel_inches=(2.4, 0.8 + 0.2 * len(table)), sharey=True) as (fig, axes):
        for panel, (name, values) in zip(axes, bars.items(), strict=True):
            panel.barh(table["model"], values, color=ACCENT, height=0.65)
            panel.set_xlabel(name)
        axes[1].xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes[2].set_xlim(0, 1)
    return Plot("Model comparison", "Models are in order of mean AIC, best first.", to_svg(fig))


def validation(analysis: Results) -> Plot | None:
    if analysis.simulated_curves.empty:
        return None
    real = _commonly_reached(analysis.group_curves)
    both = real.merge(
        analysis.simulated_curves, on=["set_size", "iteration"], suffixes=("", "_run")
    )
    inches = (2.4, 2.1) if len(analysis.models) > 3 else (2.6, 2.7)
    with figure(len(analysis.models), panel_inches=inches, sharex=True, sharey=True) as (fig, axes):
        for panel, model in zip(axes, analysis.models, strict=True):
            for _, curve in both[both["model"] == model].groupby("set_size"):
                size = curve["set_size"].iloc[0]
                style = set_size_style(size) | {"linestyle": "", "markersize": 3}
                _curve(panel, curve, "accuracy", label=str(size), **style)
                panel.plot(curve["iteration"], curve["accuracy_run"], color=style["color"])
            panel.set_title(model)
        _as_accuracy(axes[0])
        for panel in axes[-3:]:
            panel.set_xlabel("Iteration")
        for panel in axes[::3]:
            panel.set_ylabel("Accuracy")
        _legend(fig, axes, "Set size")
    caption = f"Points and bands are the data. Lines are the mean of {N_RUNS} simulations a person."
    return Plot("Each model's curves over the data", caption, to_svg(fig))


def simulated_weights(analysis: Results) -> Plot | None:
    both = analysis.person_weights.merge(
        analysis.simulated_weights, on="participant", suffixes=("", "_run")
    )
    pairs = {t: both[[t, f"{t}_run"]].dropna() for t in ("set_size", "delay", "previous_correct")}
    pairs = {term: pair for term, pair in pairs.items() if len(pair) > 2}
    if not pairs:
        return None
    with figure(len(pairs), panel_inches=(2.4, 2.4)) as (fig, axes):
        for panel, (term, pair) in zip(axes, pairs.items(), strict=True):
            panel.axline((0, 0), slope=1, color=MUTED, linewidth=0.7)
            panel.plot(*pair.to_numpy().T, "o", color=ACCENT, alpha=0.55, markeredgewidth=0)
            limits = pair.to_numpy().min() - 0.1, pair.to_numpy().max() + 0.1
            panel.set(title=label(term), xlabel="Real weight", xlim=limits, ylim=limits)
        axes[0].set_ylabel("Simulated weight")
    caption = f"A point is a person, simulated by {analysis.best_model}. The line is equality."
    return Plot("Simulated against real weights", caption, to_svg(fig))


def groups(analysis: Results) -> Plot | None:
    if not 0 < analysis.group_comparison["group"].nunique() <= len(PALETTE):
        return None
    curves = analysis.included(analysis.learning_curves)
    curves = curves.assign(group=curves["participant"].map(analysis.groups))
    common = _commonly_reached(analysis.group_curves)[["set_size", "iteration"]]
    means = over_people(curves.merge(common), ["group", "set_size", "iteration"], ["accuracy"])
    sizes = sorted(means["set_size"].unique())
    inches = (2.4, 2.2) if len(sizes) > 3 else (7 / max(len(sizes), 2), 2.8)
    with figure(len(sizes), panel_inches=inches, sharey=True) as (fig, axes):
        for panel, size in zip(axes, sizes, strict=True):
            for index, group in enumerate(means["group"].unique()):
                curve = means[(means["group"] == group) & (means["set_size"] == size)]
                _curve(panel, curve, "accuracy", label=f" {group:.30}", **series_style(index))
            panel.set(title=f"Set size {size}", xlabel="Iteration")
        _as_accuracy(axes[0])
        axes[0].set_ylabel("Accuracy")
        _legend(fig, axes, columns=3)
    return Plot("Learning by group", "Bands are 95% intervals across people.", to_svg(fig))
