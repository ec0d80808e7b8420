"""The posterior predictive checks of a study's primary model."""

import numpy as np
import pandas as pd

from rlwm.checks import predictive
from rlwm.checks.history import Floats, with_history
from rlwm.checks.predictive import N_RUNS
from rlwm.models.catalog import FitSettings
from rlwm.models.population import PopulationFit
from rlwm.models.validation import posterior_runs

_MOST_GROUPS = 8


def model_checks(
    trials: pd.DataFrame, fit: PopulationFit | None, groups: pd.Series, settings: FitSettings
) -> pd.DataFrame:
    """`groups` is by participant. Those of one session, or too many, are checked as everyone."""
    if fit is None:
        return pd.DataFrame(columns=predictive.COLUMNS).astype({"passed": bool})
    draws = fit.session_draws(N_RUNS)
    sizes = groups[groups.index.isin(draws["participant"])].value_counts()
    names = sorted(
        sizes.index[sizes > 1], key=lambda name: (name != fit.reference.get("group"), name)
    )
    if not 1 < len(names) <= _MOST_GROUPS:
        names, groups = [predictive.EVERYONE], pd.Series(predictive.EVERYONE, groups.index)
    sums: dict[str, Floats] = {
        name: np.zeros((len(predictive.STATISTICS), 2, 1 + N_RUNS)) for name in names
    }
    for part, own in _parts(trials[trials["participant"].map(groups).isin(names)], fit):
        ours = draws.rename(columns={f"{name}_{part}": name for name in fit.parameters})
        history = with_history(own)
        tested = dict(list(own[own["phase"] == "test"].groupby("participant")))
        for runs in posterior_runs(own, fit.model, ours, settings.min_rt_ms, settings.seed):
            session = history.iloc[runs.rows], tested.get(runs.participant, own.head(0))
            sums[groups[runs.participant]] += predictive.session_sums(*session, runs)
    return predictive.verdicts(sums)


def _parts(trials: pd.DataFrame, fit: PopulationFit) -> list[tuple[object, pd.DataFrame]]:
    """Each condition's trials where conditions have parameters of their own, or else all."""
    if fit.parameters[0] in fit.estimates:
        return [("", trials)]
    learned = trials["condition"].where(trials["phase"] == "learning")
    conditions = learned.groupby([trials["participant"], trials["block"]]).transform("first")
    return list(trials.groupby(conditions))
