"""Forest plots of the effects of the terms."""

from math import isclose
from textwrap import fill

from matplotlib.ticker import MaxNLocator

from rlwm.common.figures import ACCENT, INK, LINES, MUTED, figure, to_svg
from rlwm.report._answer import Effect, contrast
from rlwm.report._drawing import Plot
from rlwm.results import Question

_MOST_TERMS = 9


def forest(title: str, effects: list[Effect], question: Question) -> Plot | None:
    if not effects:
        return None
    every_term = list(dict.fromkeys(effect.term for effect in effects))
    terms, names = every_term[:_MOST_TERMS], list(dict.fromkeys(effect.name for effect in effects))
    inches = (7.2 / min(len(terms), 3), 1 + 0.19 * len(names))
    with figure(len(terms), panel_inches=inches, sharex=True, sharey=True) as (fig, axes):
        for panel, term in zip(axes, terms, strict=True):
            unit = question.units.get(term, 1)
            panel.axvline(0, color=MUTED, linewidth=0.7)
            for effect in (effect for effect in effects if effect.term == term):
                (x, low, high), y = (
                    (value * unit for value in effect.in_sd),
                    names.index(effect.name),
                )
                colour, marker = (ACCENT, "o") if effect.p is None else (INK, "s")
                panel.plot([low, high], [y, y], color=colour, linewidth=1.2)
                inside = colour if effect.is_clear else "white"
                panel.plot(x, y, marker, color=colour, mfc=inside, markersize=4.5)
            per = "" if isclose(unit, 1) else f", per SD ({unit:.3g})"
            width = 70 // min(len(terms), 3)
            panel.set_title(fill(contrast(term, question) + per, width, max_lines=3), fontsize=8.5)
            panel.set_xlabel("Effect (SD)")
            panel.xaxis.set_major_locator(MaxNLocator(5))
            panel.grid(axis="y", color=LINES, linewidth=0.4)
        axes[0].set_yticks(range(len(names)), names)
        axes[0].set_ylim(len(names) - 0.4, -0.6)
    caption = "Lines are 95% intervals, and a filled mark's excludes zero."
    if len({effect.p is None for effect in effects}) > 1:
        caption += " Circles are parameters, and squares model-free measures."
    caption += " Further terms are in the tables." if len(terms) < len(every_term) else ""
    return Plot(title, caption, to_svg(fig))
