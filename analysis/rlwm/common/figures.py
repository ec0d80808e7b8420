"""The common style of every figure: sized for a paper, safe for colour-blind readers.

No pyplot and no lasting change to matplotlib's settings. Draw inside `figure`, then call `to_svg`:

    with figure(2, sharey=True) as (fig, axes):
        axes[0].plot(x, y, **set_size_style(3))
    svg = to_svg(fig)
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from math import ceil
from threading import RLock
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

INK = "#1c2430"
MUTED = "#566173"
ACCENT = "#2453c6"
LINES = "#dde1e8"

# Okabe and Ito's colours, with two of Paul Tol's in place of their yellow and black.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#332288")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
# Cool for small sets and warm for large ones; 3 and 6, the usual pair, are blue and vermilion.
SET_SIZE_COLOURS = tuple(PALETTE[index] for index in (7, 5, 0, 2, 4, 1, 3, 6))
_SET_SIZE_MARKERS = "vDo^Ps*X"

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # Labels hold users' text, in which a dollar sign is a dollar sign.
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "rlwm",
}
_settings_lock = RLock()


@contextmanager
def _styled() -> Iterator[None]:
    # matplotlib's settings are global, and a worker draws from several threads.
    with _settings_lock, mpl.rc_context(_STYLE), warnings.catch_warnings():
        # An SVG's text is set in the reader's fonts, which may have a label's script.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@contextmanager
def figure(
    panels: int = 1,
    *,
    columns: int = 3,
    panel_inches: tuple[float, float] = (3.3, 2.6),
    sharex: bool = False,
    sharey: bool = False,
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure in the common style and its panels, in rows of at most `columns`."""
    columns = min(columns, panels)
    rows = ceil(panels / columns)
    with _styled():
        size = (panel_inches[0] * columns, panel_inches[1] * rows)
        fig = Figure(figsize=size, layout="constrained")
        axes = list(fig.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).flat)
        for index in range(panels, len(axes)):
            axes[index].remove()
            axes[index - columns].tick_params(labelbottom=True)
        yield fig, axes[:panels]


def set_size_style(set_size: int) -> dict[str, Any]:
    """The colour and marker of a set size, the same in every figure, as `plot` takes them."""
    index = (int(set_size) - 1) % len(SET_SIZE_COLOURS)
    return {"color": SET_SIZE_COLOURS[index], "marker": _SET_SIZE_MARKERS[index]}


def series_style(index: int) -> dict[str, Any]:
    """The colour and marker of any other series, such as a group, counted from 0."""
    return {"color": PALETTE[index % len(PALETTE)], "marker": MARKERS[index % len(MARKERS)]}


def to_svg(fig: Figure) -> str:
    """The figure as an SVG document with editable text, the same for the same figure."""
    document = StringIO()
    with _styled():
        fig.savefig(document, format="svg", metadata={"Date": None, "Creator": None})
    return document.getvalue()
