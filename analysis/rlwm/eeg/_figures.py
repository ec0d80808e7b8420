"""The figures of the EEG report."""

import mne
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rlwm.checks.history import Flags
from rlwm.common.figures import ACCENT, INK, LINES, MUTED, figure, set_size_style
from rlwm.eeg._indices import INDICES, LINK_TERMS
from rlwm.eeg.results import LockResults

SCALP_MAPS_PER_TERM = 7
MAX_CHANNEL_LABELS = 32
_LABELS = {
    "set_size": "set size",
    "q": "Q",
    "delta": "δ",
    "log_rt": "log RT",
    "trial": "trial in block",
    "fpe_beyond_model": "FPE beyond the model’s δ",
    "plain": "all together",
    "sq_then_swm": "on residuals: SQ, then SWM",
    "swm_then_sq": "on residuals: SWM, then SQ",
    "low_minus_high": "low − high",
    **{index: index.upper() for index in INDICES},
}


def label(name: str) -> str:
    """A term, index or analysis as the paper writes it."""
    return " × ".join(_LABELS.get(part, part) for part in name.split(":"))


def heat_maps(results: LockResults, lock: str) -> Figure:
    """t by electrode and time for each term, with significant clusters outlined."""
    front_to_back = np.argsort([-channel["loc"][1] for channel in results.info["chs"]])
    names = np.array(results.info.ch_names)[front_to_back]
    rows = np.arange(len(names))
    labelled = rows[:: -(-len(names) // MAX_CHANNEL_LABELS)]
    times, limit = results.times_s, _t_limit(results)
    half = (times[1] - times[0]) / 2
    extent = (times[0] - half, times[-1] + half, len(names) - 0.5, -0.5)
    with figure(len(results.tests), columns=4, panel_inches=(2.5, 3.6), sharey=True) as (fig, axes):
        for panel, (term, test) in zip(axes, results.tests.items(), strict=True):
            image = panel.imshow(
                test.t[front_to_back],
                cmap="RdBu_r",
                vmin=-limit,
                vmax=limit,
                extent=extent,
                aspect="auto",
                interpolation="none",
            )
            if test.clusters:
                _outline(panel, test.significant[front_to_back], extent)
            panel.axvline(0, color=MUTED, linewidth=0.6)
            panel.set_yticks(labelled, names[labelled], fontsize=6.5)
            panel.set(title=_title(term), xlabel=f"Time from {lock} (s)", xlim=extent[:2])
        fig.colorbar(image, ax=axes, shrink=0.4, aspect=25).ax.set_title("t")
    return fig


def scalp_maps(results: LockResults, terms: list[str]) -> Figure:
    """A row for each term: evenly spaced times, and last the time of its peak."""
    limit, times = _t_limit(results), results.times_s
    after = np.searchsorted(times, min(0, times[-2]))
    spaced = np.linspace(after, len(times), SCALP_MAPS_PER_TERM + 1)[1:-1].astype(int)
    panels = len(terms) * SCALP_MAPS_PER_TERM
    with figure(panels, columns=SCALP_MAPS_PER_TERM, panel_inches=(1.42, 1.5)) as (fig, axes):
        for row, term in enumerate(terms):
            test, own = results.tests[term], axes[row * SCALP_MAPS_PER_TERM :]
            for panel, time in zip(own, [*spaced, results.peak(term)[1]], strict=False):
                with mne.use_log_level("error"):
                    image, _ = mne.viz.plot_topomap(
                        test.t[:, time],
                        results.info,
                        mask=test.significant[:, time],
                        mask_params={"markersize": 2.5, "markeredgewidth": 0.4},
                        sensors=False,
                        contours=0,
                        cmap="RdBu_r",
                        vlim=(-limit, limit),
                        axes=panel,
                        show=False,
                    )
                panel.set_xlabel(f"{times[time] * 1000:.0f} ms")
            panel.set_xlabel(f"peak, {panel.get_xlabel()}", fontweight="bold")
            own[0].set_ylabel(_title(term), fontweight="bold")
        fig.colorbar(image, ax=axes, shrink=0.7, aspect=25).ax.set_title("t")
    return fig


def corrected_erps(results: LockResults, terms: list[str], lock: str) -> Figure:
    """Each term's corrected ERPs at its peak electrode, with significant times shaded."""
    with figure(len(terms), columns=4, panel_inches=(2.5, 3.0)) as (fig, axes):
        for panel, term in zip(axes, terms, strict=True):
            channel, _ = results.peak(term)
            erps = {level: erp for (of, level), erp in results.erps_uv.items() if of == term}
            colours = colormaps["viridis"](np.linspace(0, 0.85, len(erps)))
            for (level, erp), colour in zip(erps.items(), colours, strict=True):
                shown = set_size_style(int(level))["color"] if term == "set_size" else colour
                panel.plot(results.times_s, erp[channel], color=shown, label=level, linewidth=1.1)
            panel.fill_between(
                results.times_s,
                0,
                1,
                where=results.tests[term].significant[channel].tolist(),
                transform=panel.get_xaxis_transform(),
                color=LINES,
                linewidth=0,
            )
            panel.axvline(0, color=MUTED, linewidth=0.6)
            panel.set_title(f"{_title(term)} at {results.info.ch_names[channel]}")
            panel.set_xlabel(f"Time from {lock} (s)")
            _legend_below(panel, columns=2 if "quartile 1" in erps else 3)
        axes[0].set_ylabel("Corrected voltage (µV)")
    return fig


def index_curves(curves: pd.DataFrame) -> Figure:
    """Each index by iteration and set size, as far as half of the people with it reach."""
    present = [index for index in INDICES if index in set(curves["index"])]
    with figure(len(present), panel_inches=(3.3, 3.1)) as (fig, axes):
        for panel, index in zip(axes, present, strict=True):
            own = curves[curves["index"] == index]
            own = own[own["n"] >= own["n"].max() / 2]
            for set_size in own["set_size"].unique():
                line = own[own["set_size"] == set_size]
                panel.errorbar(
                    line["iteration"],
                    line["mean"],
                    line["se"],
                    label=str(set_size),
                    elinewidth=0.7,
                    **set_size_style(set_size),
                )
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
            panel.set(title=label(index), xlabel="Iteration", ylabel="Index (arbitrary units)")
            _legend_below(panel, columns=6, title="Set size")
    return fig


def index_changes(changes: pd.DataFrame) -> Figure:
    """Each person's change from first to second correct trial, at low and high set sizes."""
    present = [index for index in (*INDICES, "fpe_beyond_model") if index in set(changes["index"])]
    with figure(len(present), columns=4, panel_inches=(2.5, 2.5)) as (fig, axes):
        for panel, index in zip(axes, present, strict=True):
            own = changes[changes["index"] == index]
            _strips(panel, {"low": own["low"], "high": own["high"]})
            panel.set(title=label(index), xlabel="Set size")
        axes[0].set_ylabel("Second − first correct trial")
    return fig


def link_weights(weights: pd.DataFrame) -> Figure:
    analyses = list(weights["analysis"].unique())
    with figure(len(analyses), sharey=True) as (fig, axes):
        for panel, analysis in zip(axes, analyses, strict=True):
            own = weights[weights["analysis"] == analysis]
            present = [term for term in LINK_TERMS if term in set(own["term"])]
            _strips(panel, {label(term): own["estimate"][own["term"] == term] for term in present})
            panel.set_title(_title(analysis))
        axes[0].set_ylabel("Weight on FPE")
    return fig


def link_correlations(correlations: pd.DataFrame) -> Figure:
    pairs = correlations["first"].map(label) + " and " + correlations["second"].map(label)
    with figure(panel_inches=(9.9, 2.4)) as (fig, (panel,)):
        _strips(panel, {str(pair): r for pair, r in correlations["r"].groupby(pairs, sort=False)})
        panel.set_ylabel("Pearson’s r")
    return fig


def _outline(panel: Axes, inside: Flags, extent: tuple[float, float, float, float]) -> None:
    """Draws round cells of an image. Enlarging them makes the contour follow their edges."""
    fine = np.kron(inside, np.ones((4, 4)))
    left, right, bottom, top = extent
    x = np.linspace(left, right, 2 * fine.shape[1] + 1)[1::2]
    y = np.linspace(top, bottom, 2 * fine.shape[0] + 1)[1::2]
    panel.contour(x, y, fine, [0.5], colors=INK, linewidths=0.6)


def _strips(panel: Axes, columns: dict[str, pd.Series]) -> None:
    """A dot for each person, beside the mean and its standard error."""
    for place, values in enumerate(columns.values()):
        spread = np.linspace(-0.25, 0.05, len(values))
        panel.plot(place + spread, values, "o", color=ACCENT, alpha=0.45, markeredgewidth=0)
        mean, se = values.agg(["mean", "sem"])
        panel.errorbar(place + 0.2, mean, se, color=INK, marker="s", capsize=2)
    panel.axhline(0, color=MUTED, linewidth=0.6)
    panel.set_xticks(range(len(columns)), list(columns))
    panel.set_xlim(-0.6, len(columns) - 0.4)


def _legend_below(panel: Axes, columns: int, title: str | None = None) -> None:
    panel.legend(
        title=title,
        ncols=columns,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.24),
        handlelength=1.2,
        columnspacing=0.9,
    )


def _title(name: str) -> str:
    text = label(name)
    return text[0].upper() + text[1:] if text[0].isascii() else text


def _t_limit(results: LockResults) -> float:
    return max(5.0, *(float(abs(test.t).max()) for test in results.tests.values()))
