"""Can a design tell the parameters and the models apart? Simulate people, then fit them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.design import DEFAULT_PRESET, Design
from rlwm.errors import InputError
from rlwm.models._engine.trial_arrays import MIN_TRIALS
from rlwm.models.catalog import Model, Models, default_models, find_models
from rlwm.models.fitting import fit
from rlwm.models.forward import fitted_rows
from rlwm.models.hierarchy import MIN_PEOPLE, hierarchical
from rlwm.models.simulation import as_design, draw_parameters, simulate


@dataclass(frozen=True)
class Recovery:
    """`estimates` has a row for each simulated person and parameter of their true model.

    `confusion` has, for each true model, the share of its people that each model wins by AIC.
    """

    estimates: pd.DataFrame
    confusion: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """For each model and parameter: correlation with the truth, error, and coverage."""
        groups = self.estimates.groupby(["model", "parameter"], sort=False)
        return groups.apply(_summarise).reset_index()


def recover(
    models: Models = None,
    *,
    design: str | Design = DEFAULT_PRESET,
    n_participants: int = 30,
    like: pd.DataFrame | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Recovery:
    """Simulate `n_participants` people from each model, and fit them with all of `models`.

    Only models of the same data are fitted to each other's people.
    True values come from the typical population, or are resampled from the parameter table `like`.

    Parameters
    ----------
    models : Models, optional
        The models to use, or their names. By default, those of `default_models`.
    design : str or Design, optional
        A design, a preset's name or a TOML file.
    n_participants : int, default 30
        How many people to simulate.
    like : pandas.DataFrame, optional
        A parameter table to resample true values from.
    seed : int, default 0
        The same seed gives the same result.
    jobs : int, optional
        Threads to use. By default, one for each core.
    progress : bool, optional
        Whether to show a progress bar. By default, on a terminal.

    Returns
    -------
    Recovery
        True and fitted values, their summary, and the confusion between models.

    References
    ----------
    Wilson & Collins (2019). Ten simple rules for the computational modeling of behavioral data.
    doi:10.7554/eLife.49547

    Examples
    --------
    >>> import rlwm
    >>> recovery = rlwm.recover("classic", design="short", n_participants=5)
    >>> recovery.estimates["participant"].nunique()
    5
    """
    design = as_design(design)
    found = find_models(default_models(design) if models is None else models)
    if n_participants < MIN_PEOPLE:
        raise InputError(f"Recovery needs at least {MIN_PEOPLE} participants.")
    if sum(design.set_sizes) * design.presentations < MIN_TRIALS:
        raise InputError(f"This design can end before the {MIN_TRIALS} trials that a fit needs.")
    seeds = np.random.SeedSequence(seed).generate_state(len(found)).tolist()
    truths = [
        _truth(model, n_participants, design, like, own)
        for model, own in zip(found, seeds, strict=True)
    ]
    played = [
        simulate(model, truth, design=design, seed=own)
        for model, truth, own in zip(found, truths, seeds, strict=True)
    ]
    fitted = []
    for data in dict.fromkeys(model.data for model in found):
        alike = [n for n, model in enumerate(found) if model.data == data]
        trials = pd.concat([played[n] for n in alike], ignore_index=True)
        fitted.append(fit(trials, [found[n] for n in alike], jobs=jobs, progress=progress))
    fits = pd.concat(fitted, ignore_index=True)
    estimates = [
        _beside(truth, fits, hierarchical(trials, fits, model))
        for model, truth, trials in zip(found, truths, played, strict=True)
    ]
    return Recovery(pd.concat(estimates, ignore_index=True), _confusion(pd.concat(truths), fits))


def _truth(
    model: Model, n: int, design: Design, like: pd.DataFrame | None, seed: int
) -> pd.DataFrame:
    if like is None:
        truth = draw_parameters(model, n, design=design, seed=seed)
    else:
        names = model.parameter_names(design.set_sizes, design.condition_names)
        known = pd.DataFrame(list(fitted_rows(like, model).values())).reindex(columns=names)
        if known.dropna().empty:
            raise InputError(f"Nobody in the parameter table has all of {', '.join(names)}.")
        truth = known.dropna().sample(n, replace=True, random_state=seed, ignore_index=True)
    return truth.assign(participant=[f"{model.name}-{i + 1}" for i in range(n)], model=model.name)


def _beside(truth: pd.DataFrame, fits: pd.DataFrame, shrunk: pd.DataFrame) -> pd.DataFrame:
    keys = truth[["participant", "model"]]
    fits, shrunk = keys.merge(fits), keys.merge(shrunk)
    return pd.concat(
        keys.assign(
            parameter=name,
            true=truth[name].astype(float),
            fitted=fits[name],
            low=fits[f"{name}_low"],
            high=fits[f"{name}_high"],
            hierarchical=shrunk[name],
            pinned_down=[name not in loose.split() for loose in fits["not_pinned_down"]],
        )
        for name in fits.columns.intersection(truth.columns).drop(keys.columns)
    )


def _confusion(truth: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    names = truth["model"].unique()
    winners = fits.loc[fits.groupby("participant", sort=False)["aic"].idxmin(), "model"]
    shares = pd.crosstab(truth["model"].to_numpy(), winners.to_numpy(), normalize="index")
    shares = shares.reindex(index=names, columns=names, fill_value=0.0)
    return shares.rename_axis(index="true_model", columns=None).reset_index()


def _summarise(rows: pd.DataFrame) -> "pd.Series[float]":
    true, measures = rows["true"], {}
    for column, suffix in (("fitted", ""), ("hierarchical", "_hierarchical")):
        varies = true.nunique() > 1 and rows[column].nunique() > 1
        measures[f"correlation{suffix}"] = true.corr(rows[column]) if varies else 0.0
        measures[f"rmse{suffix}"] = float(np.sqrt(((rows[column] - true) ** 2).mean()))
    measures["coverage"] = true.between(rows["low"], rows["high"]).mean()
    measures["pinned_down"] = rows["pinned_down"].mean()
    return pd.Series(measures)
