"""The maximum-likelihood fits of a study, and the comparison of their models."""

import pandas as pd

from rlwm import models
from rlwm.checks.curves import per_person
from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings, find_model

_COLUMNS = ["participant", "model", "n_trials", "n_parameters", "nll", "aic", "bic"]


def parameter_table(
    finished: pd.DataFrame,
    settings: FitSettings,
    fits: pd.DataFrame | None,
    jobs: int | None,
    progress: bool | None,
) -> pd.DataFrame:
    """The fits of those who finished, in the order of the trials and of the settings' models."""
    if not (finished["phase"] == "learning").any() or (fits is not None and fits.empty):
        return pd.DataFrame(columns=_COLUMNS).astype({"aic": float, "bic": float})
    names = settings.models_for(finished)
    if fits is None:
        skipped, seed = settings.min_rt_ms, settings.seed
        return models.fit(
            finished, names, min_rt_ms=skipped, seed=seed, jobs=jobs, progress=progress
        )
    if missing := [name for name in _COLUMNS if name not in fits]:
        raise InputError(f"The parameter table has no column {', '.join(missing)}.")
    for name in fits["model"].unique():
        find_model(name)
    wanted = pd.MultiIndex.from_product(
        [finished["participant"].unique().tolist(), names], names=["participant", "model"]
    )
    fits = fits.drop(columns=["person", "visit", "group", "included"], errors="ignore")
    return wanted.to_frame(index=False).merge(fits.astype({"participant": "str", "aic": float}))


def compare_people(fitted: pd.DataFrame, persons: pd.Series, notes: list[str]) -> pd.DataFrame:
    """`compare`, with a person's score being the mean over their visits."""
    fitted = fitted[fitted["participant"].isin(persons.index)]
    # A visit that one model lacks would give that model a mean over other visits than its rivals'.
    kinds = fitted["model"].map(lambda name: find_model(name).data)
    n_rivals = fitted.groupby(kinds)["model"].transform("nunique")
    whole = fitted[fitted.groupby(["participant", kinds])["model"].transform("size") == n_rivals]
    scores = per_person(whole[["participant", "model", "aic", "bic"]], persons, ["model"])
    comparison = models.compare(scores.rename(columns={"person": "participant"}))
    n_people = persons.nunique()
    if lacking := n_people - max(comparison["n_participants"], default=0):
        notes.append(
            f"The model comparison lacks {lacking:,} of the {n_people:,} participants analysed, "
            "who have no fit. Their pages say why."
        )
    return comparison
