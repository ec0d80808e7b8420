"""The effects in one plot, each with its variations."""

from textwrap import fill

import numpy as np
from matplotlib.ticker import MaxNLocator

from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.figures import ACCENT, INK, LINES, MUTED, figure, to_svg
from rlwm.report._answer import LARGEST_IN_SD, Effect, ends
from rlwm.report._drawing import Plot, legend
from rlwm.report._terms import contrast
from rlwm.results import Question

_MOST_EFFECTS = 24
_OVERTURNS = "#b02a2a"
# By whether a variation counts and whether it overturns: its words, its colour and its mark.
_KINDS = {
    (True, False): ("Variation that counts", INK, "o"),
    (True, True): ("Variation that overturns", _OVERTURNS, "X"),
    (False, False): ("Only shown", MUTED, "|"),
}


def forest(effects: list[Effect], question: Question) -> Plot | None:
    effects = [effect for effect in effects if np.isfinite(effect.in_sd).all()][:_MOST_EFFECTS]
    if not effects or question.n_people < FEWEST_PEOPLE:
        return None
    has_terms = len({effect.term for effect in effects}) > 1
    with figure(panel_inches=(7, 1.1 + 0.42 * len(effects))) as (fig, [panel]):
        smallest = question.smallest_effect
        panel.axvspan(-smallest, smallest, color=LINES, alpha=0.5, linewidth=0)
        panel.axvline(0, color=MUTED, linewidth=0.7)
        for y, effect in enumerate(effects):
            x, *interval = np.clip(effect.in_sd, -LARGEST_IN_SD, LARGEST_IN_SD)
            panel.plot(interval, [y - 0.2] * 2, color=ACCENT, linewidth=2)
            panel.plot(x, y - 0.2, "s", color=ACCENT, markersize=6, label="This analysis")
            rows = sorted(effect.variations, key=lambda row: not row["counts"])
            for offset, row in zip(np.linspace(0.02, 0.42, len(rows)), rows, strict=True):
                words, colour, marker = _KINDS[row["counts"], row["overturns"]]
                varied = ends(row, "in_sd", question.units[effect.term])
                x, *interval = np.clip(varied, -LARGEST_IN_SD, LARGEST_IN_SD)
                if row["counts"]:
                    panel.plot(interval, [y + offset] * 2, color=colour, linewidth=0.5, alpha=0.6)
                size = 5.5 if row["overturns"] else 3
                panel.plot(x, y + offset, marker, color=colour, markersize=size, label=words)
        names = [
            effect.name + (f"\n{fill(contrast(effect.term, question), 40)}" if has_terms else "")
            for effect in effects
        ]
        panel.set_yticks(range(len(effects)), names)
        panel.hlines(np.arange(len(effects) - 1) + 0.55, *panel.get_xlim(), LINES, linewidth=0.5)
        of = "" if has_terms else f" of {contrast(effects[0].term, question)}"
        panel.set(
            ylim=(len(effects) - 0.45, -0.5), xlabel=fill(f"Effect{of}, in SDs between people", 80)
        )
        panel.xaxis.set_major_locator(MaxNLocator(7))
        legend(fig, [panel])
    caption = (
        f"Lines are 95% intervals, cut at {LARGEST_IN_SD} SD. The band is the smallest effect that "
        f"would matter, ±{smallest:g} SD. A number's effect is for one SD of that number."
    )
    return Plot("The effects and their variations", caption, to_svg(fig))
