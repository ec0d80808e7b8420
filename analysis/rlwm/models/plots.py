"""Figures of recovery and of the interaction curves, as SVG documents."""

import pandas as pd

from rlwm.common.figures import INK, MUTED, figure, series_style, to_svg


def recovery_plot(estimates: pd.DataFrame) -> str:
    """Estimates against true values, a panel for each parameter of one model."""
    groups = estimates.groupby("parameter", sort=False)
    with figure(len(groups), columns=4, panel_inches=(2.9, 2.7)) as (fig, axes):
        for panel, (name, rows) in zip(axes, groups, strict=True):
            shown = rows[["true", "fitted", "hierarchical"]].to_numpy()
            ends = [shown.min(), shown.max()]
            panel.plot(ends, ends, color=MUTED, linewidth=0.7)
            for index, column in enumerate(("fitted", "hierarchical")):
                panel.plot(rows["true"], rows[column], ls="", alpha=0.6, **series_style(index))
            panel.set(title=name, xlabel="True", ylabel="Estimated")
        labels = ("Maximum likelihood", "Hierarchical")
        fig.legend(axes[0].lines[1:], labels, loc="outside lower center", ncols=2)
        fig.suptitle(f"Recovery of {estimates['model'].iloc[0]}", fontweight="bold")
    return to_svg(fig)


def confusion_plot(confusion: pd.DataFrame) -> str:
    shares = confusion.set_index("true_model")
    side = 2 + 0.4 * len(shares)
    with figure(panel_inches=(side, side)) as (fig, (panel,)):
        panel.pcolormesh(shares.to_numpy(), cmap="Blues", vmin=0, vmax=1, edgecolors="white")
        for row, own in enumerate(shares.to_numpy()):
            for column, share in enumerate(own):
                colour = "white" if share > 0.55 else INK
                panel.text(
                    column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color=colour
                )
        middles = [position + 0.5 for position in range(len(shares))]
        panel.set_xticks(middles, shares.columns, rotation=45, ha="right")
        panel.set_yticks(middles, shares.index)
        panel.set(title="Share of people won", xlabel="Best model by AIC", ylabel="True model")
        panel.invert_yaxis()
    return to_svg(fig)


def interaction_plot(curves: pd.DataFrame) -> str:
    with figure(4, columns=2, sharex=True, sharey=True) as (fig, axes):
        panels = iter(axes)
        for interaction, own in curves.groupby("interaction", sort=False):
            for column, label in (("q", "Q"), ("delta", "δ")):
                panel = next(panels)
                for index, (wm, rows) in enumerate(own.groupby("wm", sort=False)):
                    style = series_style(index)
                    panel.plot(rows["iteration"], rows[column], label=f"{wm} WM", **style)
                title = f"{str(interaction).capitalize()}: {label}"
                panel.set(title=title, xlabel="Iteration", ylabel=label, ylim=(0, 1))
        axes[0].legend()
    return to_svg(fig)
