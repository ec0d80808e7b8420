"""What the report's figures share."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

AXIS_LABELS = {"accuracy": "Accuracy", "rt_ms": "RT (ms)", "error_avoidance": "Avoidance of errors"}


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: str


def banded(
    axes: Axes, means: pd.DataFrame, measure: str, x: str = "iteration", **style: Any
) -> None:
    """A curve from `over_people`, with its interval."""
    axes.plot(means[x], means[measure], **style)
    band = means[f"{measure}_low"], means[f"{measure}_high"]
    axes.fill_between(means[x], *band, color=style["color"], alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def as_accuracy(axes: Axes) -> None:
    axes.set_ylim(min(axes.get_ylim()[0], 0.3), 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def legend(fig: Figure, axes: list[Axes], title: str | None = None, columns: int = 8) -> None:
    lines = {line.get_label(): line for panel in axes for line in panel.get_lines()}
    named = {str(name).strip(): line for name, line in lines.items() if str(name)[0] != "_"}
    # matplotlib hides labels that begin with an underscore, and a group's may: hence the space.
    labels = [f" {name}" for name in named]
    fig.legend(named.values(), labels, title=title, loc="outside lower center", ncols=columns)
