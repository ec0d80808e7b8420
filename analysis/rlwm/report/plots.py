"""The report's figures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rlwm.checks.curves import over_people
from rlwm.common.figures import (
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
from rlwm.common.words import counted
from rlwm.report._answer import Effect
from rlwm.report._drawing import AXIS_LABELS, Plot, as_accuracy, banded, legend
from rlwm.report._forest import forest
from rlwm.report._model_plots import model_plots
from rlwm.report._published import COLLINS_FRANK_EFFECTS, WEYDMANN_EFFECTS
from rlwm.report._trust import commonly_reached
from rlwm.report.wording import label
from rlwm.results import Results

__all__ = ["Plot", "plots"]

_Z_95 = 1.96


def plots(analysis: Results, leading: list[Effect]) -> dict[str, Plot]:
    """Every figure that the data allow, by its file name without `.svg`."""
    if not analysis.n_included:
        return {}
    every = (quality, learning_curves, test_phase, effects, groups)
    drawn = {draw.__name__: draw(analysis) for draw in every} | model_plots(analysis)
    kind = "planned" if leading and leading[0].planned else "leading"
    drawn[f"{kind}_effects"] = forest(leading, analysis.question)
    return {name: plot for name, plot in drawn.items() if plot}


def quality(analysis: Results) -> Plot:
    table = analysis.per_person(analysis.quality)
    candidates = ("final_accuracy", "median_rt_ms", "median_round_trip_ms")
    names = [name for name in candidates if name in table and table[name].notna().any()]
    with figure(len(names), panel_inches=(2.4 if len(names) > 2 else 3.3, 2)) as (fig, axes):
        for panel, name in zip(axes, names, strict=True):
            span = (0, 1) if name == "final_accuracy" else (0, table[name].max() * 1.1 + 1)
            panel.hist(table[name].dropna(), 20, range=span, color=ACCENT, edgecolor="white")
            panel.set_xlabel(label(name))
            panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes[0].axvline(table["criterion"].median(), color=INK, linestyle="--", linewidth=0.9)
        axes[0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes[0].set_ylabel("Participants")
    return Plot("Data quality", "The dashed line is the accuracy criterion.", to_svg(fig))


def learning_curves(analysis: Results) -> Plot:
    curves = commonly_reached(analysis.group_curves)
    measures = ["accuracy", "rt_ms"][: 1 + analysis.has_rts]
    with figure(len(measures), panel_inches=(3.5, 3.1)) as (fig, axes):
        for panel, measure in zip(axes, measures, strict=True):
            for size in curves["set_size"].unique():
                curve = curves[curves["set_size"] == size]
                banded(panel, curve, measure, label=str(size), **set_size_style(size))
            panel.set(xlabel="Iteration", ylabel=AXIS_LABELS[measure])
        as_accuracy(axes[0])
        legend(fig, axes, "Set size")
    caption = f"Answered trials of {counted(analysis.n_people, 'participant')}."
    caption += " Bands are 95% intervals across people." if analysis.n_people > 1 else ""
    if len(curves) < len(analysis.group_curves):
        caption += " Iterations that under three quarters of the pictures reached are not drawn."
    return Plot("Learning curves", caption, to_svg(fig))


def test_phase(analysis: Results) -> Plot | None:
    tested = analysis.per_person(analysis.test_phase_summary, ["set_size"])
    measures = [name for name in ("accuracy", "rt_ms") if tested[name].notna().any()]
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
            panel.set(xlabel="Set size at learning", ylabel=AXIS_LABELS[name])
            panel.set_xlim(-0.7, len(means) - 0.3)
        as_accuracy(axes[0])
    caption = "Means of each person's accuracy and median RT, with 95% intervals."
    return Plot("Test phase", caption, to_svg(fig))


def effects(analysis: Results) -> Plot | None:
    sources: dict[str, Mapping[tuple[str, str], tuple[float, ...]]] = {
        "This study": analysis.weights("pooled"),
        "This study, without influential trials": analysis.weights("pooled_cooks"),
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
        legend(fig, axes, columns=2)
    caption = "Lines are 95% intervals over trials, as in the papers: too narrow for people."
    return Plot("Pooled weights beside the published ones", caption, to_svg(fig))


def groups(analysis: Results) -> Plot | None:
    if not 1 < analysis.groups[analysis.persons.index].nunique() <= len(PALETTE):
        return None
    curves = analysis.learning_curves
    curves = curves.assign(group=curves["participant"].map(analysis.groups))
    curves = analysis.per_person(curves, ["group", "set_size", "iteration"])
    common = commonly_reached(analysis.group_curves)[["set_size", "iteration"]]
    means = over_people(curves.merge(common), ["group", "set_size", "iteration"], ["accuracy"])
    sizes = sorted(means["set_size"].unique())
    inches = (2.4, 2.2) if len(sizes) > 3 else (7 / max(len(sizes), 2), 2.8)
    with figure(len(sizes), panel_inches=inches, sharey=True) as (fig, axes):
        for panel, size in zip(axes, sizes, strict=True):
            for index, group in enumerate(means["group"].unique()):
                curve = means[(means["group"] == group) & (means["set_size"] == size)]
                banded(panel, curve, "accuracy", label=f" {group:.30}", **series_style(index))
            panel.set(title=f"Set size {size}", xlabel="Iteration")
        as_accuracy(axes[0])
        axes[0].set_ylabel("Accuracy")
        legend(fig, axes, columns=3)
    return Plot("Learning by group", "Bands are 95% intervals across people.", to_svg(fig))
