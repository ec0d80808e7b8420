"""How far each parameter and measure can be trusted to tell people apart."""

import numpy as np
import pandas as pd

from rlwm.analysis._measures import check
from rlwm.analysis._population import Fitter
from rlwm.checks.reliability import FEWEST_PEOPLE, intraclass_correlation, rank_correlation
from rlwm.errors import InputError
from rlwm.models.population import PopulationFit, split_blocks

_ENDS = ("", "_low", "_high")
_HALVES, _RETEST = ([f"{name}{end}" for end in _ENDS] for name in ("split_half", "retest"))
COLUMNS = ["measure", "model", *_HALVES, *_RETEST, "pinned_down"]


def reliability(
    measures: pd.DataFrame, careless_threshold: float, fit: PopulationFit | None, fitter: Fitter
) -> pd.DataFrame:
    """A row for each parameter of `fit`, and for each measure that has a reliability.

    Halves are of each person's first visit. They are fitted apart and without terms: a shared fit
    or a shared group mean would make them agree for no merit of the person's data.
    """
    labels = fitter.labels.sort_values("visit", kind="stable")
    nth = labels.groupby("person").cumcount()
    first, second = (
        measures.reindex(labels.index[nth == n]).set_axis(labels.loc[nth == n, "person"])
        for n in (0, 1)
    )
    halves = [pd.DataFrame(), pd.DataFrame()]
    if len(first) >= FEWEST_PEOPLE:
        trials = fitter.trials[fitter.trials["participant"].isin(labels.index[nth == 0])]
        halves = fitter.each(
            lambda alone, half: _of_half(trials, half, careless_threshold, fit, alone), (0, 1)
        )

    def split_half(name: str) -> tuple[float, ...]:
        return rank_correlation(*(half.get(name, pd.Series()) for half in halves))

    rows = []
    for row in fit.spread.to_dict("records") if fit else []:
        retest = [row[f"icc{end}"] for end in _ENDS]
        name = row["parameter"]
        rows.append((name, fit and fit.model, *split_half(name), *retest, row["pinned_down"]))
    for name in measures.columns:
        found = (*split_half(name), *intraclass_correlation(first[name], second[name]))
        if np.isfinite(found).any():
            rows.append((name, None, *found, np.nan))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"model": "str"})


def _of_half(
    trials: pd.DataFrame,
    half: int,
    careless_threshold: float,
    fit: PopulationFit | None,
    fitter: Fitter,
) -> pd.DataFrame:
    """The measures and estimates of as many sessions as have enough blocks."""
    found = pd.DataFrame()
    try:
        found = check(own := split_blocks(trials)[half], careless_threshold).measures
        if fit:
            estimates = fitter.without_terms(fit.model, own, brief=True).estimates
            return found.join(estimates.set_index("participant"))
    except InputError:
        pass
    return found
