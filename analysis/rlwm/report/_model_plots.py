"""The report's figures of the models: their comparison, and their simulations over the data."""

from textwrap import fill
from typing import Any

from matplotlib.ticker import MaxNLocator

from rlwm.checks.validation import N_RUNS
from rlwm.common.figures import ACCENT, INK, MUTED, figure, series_style, set_size_style, to_svg
from rlwm.models.catalog import find_model
from rlwm.report._drawing import AXIS_LABELS, Plot, as_accuracy, banded, legend
from rlwm.report._trust import Pattern, patterns
from rlwm.report.wording import label
from rlwm.results import Results

_CAPTION = f"Points and bands are the data. Lines are the mean of {N_RUNS} simulations a session."


def model_plots(analysis: Results) -> dict[str, Plot | None]:
    drawn = {"model_comparison": _comparison(analysis), "simulated_weights": _weights(analysis)}
    for key, pattern in patterns(analysis).items():
        models = sorted(pattern.models, key=lambda name: name != analysis.primary_model)
        if models:
            draw = _by_iteration if "iteration" in pattern.real else _by_set_size
            drawn["validation" if key == "curves" else f"validation_{key}"] = draw(pattern, models)
    return drawn


def _comparison(analysis: Results) -> Plot | None:
    table = analysis.comparison
    table = table[table["data"] == find_model(analysis.best_model or "classic").data]
    table = table.sort_values("mean_aic", ascending=False)
    if len(table) < 2:
        return None
    bars = {
        "Mean AIC above the lowest": table["mean_aic"] - table["mean_aic"].min(),
        "Participants best fitted": table["n_best"],
        "Protected exceedance": table["protected_exceedance"],
    }
    if (held_out := table["held_out_nll"]).notna().any():
        bars["Held-out NLL above the lowest"] = held_out - held_out.min()
    inches = (7.4 / len(bars), 0.9 + 0.2 * len(table))
    with figure(len(bars), columns=4, panel_inches=inches, sharey=True) as (fig, axes):
        for panel, (name, values) in zip(axes, bars.items(), strict=True):
            panel.barh(table["model"], values, color=ACCENT, height=0.65)
            panel.set_xlabel(fill(name, 16))
        axes[1].xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes[2].set_xlim(0, 1)
    return Plot("Model comparison", "Models are in order of mean AIC, best first.", to_svg(fig))


def _by_iteration(pattern: Pattern, models: list[str]) -> Plot:
    columns = 4 if len(models) > 9 else 3
    inches = (7.2 / columns, 2.1) if len(models) > 3 else (2.6 if len(models) > 1 else 4, 2.7)
    shared = {"sharex": True, "sharey": True}
    with figure(len(models), columns=columns, panel_inches=inches, **shared) as (fig, axes):
        for panel, model in zip(axes, models, strict=True):
            for _, curve in pattern.beside(model).groupby("set_size"):
                size = curve["set_size"].iloc[0]
                style = set_size_style(size) | {"linestyle": "", "markersize": 3}
                banded(panel, curve, pattern.measure, "iteration", label=str(size), **style)
                panel.plot(curve["iteration"], curve["run"], color=style["color"])
            panel.set_title(model)
        if pattern.measure == "accuracy":
            as_accuracy(axes[0])
        for panel in axes[-columns:]:
            panel.set_xlabel("Iteration")
        for panel in axes[::columns]:
            panel.set_ylabel(AXIS_LABELS[pattern.measure])
        legend(fig, axes, "Set size")
    return Plot(f"{pattern.name}: each model over the data", _CAPTION, to_svg(fig))


def _by_set_size(pattern: Pattern, models: list[str]) -> Plot:
    with figure(panel_inches=(6, 3.1 + len(models) / 20)) as (fig, (panel,)):
        style: dict[str, Any] = {
            "color": INK,
            "marker": "o",
            "markersize": 6,
            "linestyle": "",
            "zorder": 3,
        }
        banded(panel, pattern.real, pattern.measure, "set_size", label="Data", **style)
        for index, model in enumerate(models):
            both = pattern.beside(model)
            style = series_style(index) | {
                "linewidth": 1 if index else 2.4,
                "linestyle": "--" if index > 7 else "-",
            }
            panel.plot(both["set_size"], both["run"], label=model, **style)
        panel.set(xlabel="Set size", ylabel=AXIS_LABELS[pattern.measure])
        if pattern.measure == "accuracy":
            as_accuracy(panel)
        else:
            panel.axhline(0, color=MUTED, linewidth=0.7)
        legend(fig, [panel], columns=4)
    explained = (
        " Avoidance is how much more often, before an error, the picture had been given another "
        "wrong key than that one. Below zero, errors repeat as a habit would."
    )
    caption = _CAPTION + (explained if pattern.measure == "error_avoidance" else "")
    return Plot(f"{pattern.name}: each model over the data", caption, to_svg(fig))


def _weights(analysis: Results) -> Plot | None:
    both = analysis.person_weights.merge(
        analysis.simulated_weights, on="participant", suffixes=("", "_run")
    )
    model, both = next(iter(both["model"]), ""), analysis.per_person(both)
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
    caption = f"A point is a person, simulated by {model}. The line is equality."
    return Plot("Simulated against real weights", caption, to_svg(fig))
