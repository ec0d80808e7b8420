"""Which model describes the group best."""

import numpy as np
import pandas as pd
from scipy import integrate, special

from rlwm.errors import InputError
from rlwm.models._engine.layout import Floats
from rlwm.models.catalog import Models, find_model, find_models

_COLUMNS = ["model", "mean_aic", "mean_bic", "n_best", "exceedance", "protected_exceedance"]


def compare(parameters: pd.DataFrame, models: Models = None) -> pd.DataFrame:
    """Compare the models of a parameter table, or only `models`, over those fitted with them all.

    `n_best` counts the people whose AIC is lowest for a model. Exceedance is the probability
    that the model is the most frequent in the population (Stephan et al. 2009), with -AIC/2 as
    log evidence. Protected exceedance allows that no model is (Rigoux et al. 2014).

    A model is ranked only among those of the same `data`: choices, with or without RTs and the
    test phase.

    Parameters
    ----------
    parameters : pandas.DataFrame
        A parameter table, as `fit` gives it.
    models : Models, optional
        The models to use, or their names. By default, all.

    Returns
    -------
    pandas.DataFrame
        A row for each model.

    References
    ----------
    Wilson & Collins (2019). Ten simple rules for the computational modeling of behavioral data.
    doi:10.7554/eLife.49547

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> comparison = rlwm.compare(rlwm.fit(trials, ["classic", "rlwm_2018"]))
    >>> sorted(comparison["model"])
    ['classic', 'rlwm_2018']
    """
    if missing := {"participant", "model", "aic", "bic"} - set(parameters.columns):
        raise InputError(f"The parameter table has no column {', '.join(sorted(missing))}.")
    if parameters.duplicated(["participant", "model"]).any():
        raise InputError("The parameter table has a participant twice for one model.")
    present = parameters["model"].unique().tolist()
    names = present if models is None else [model.name for model in find_models(models)]
    if absent := [name for name in names if name not in present]:
        raise InputError(f"The parameter table has no fits of {', '.join(absent)}.")
    kinds: dict[str, list[str]] = {}
    for name in names:
        kinds.setdefault(_data_of(str(name)), []).append(name)
    tables = [_ranked(parameters, alike).assign(data=data) for data, alike in kinds.items()]
    if not (tables := [table for table in tables if len(table)]):
        return pd.DataFrame(columns=[*_COLUMNS, "n_participants", "data"])
    return pd.concat(tables, ignore_index=True)


def _data_of(name: str) -> str:
    """A table may come from a model that is not loaded, and then only its suffixes can tell."""
    try:
        return find_model(name).data
    except InputError:
        return "choices" + "".join(
            f"+{kind}" for kind in ("rt", "test") if kind in name.split("+")[1:]
        )


def _ranked(parameters: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    fitted = parameters[parameters["model"].isin(names)].dropna(subset=["aic"])
    fitted = fitted[fitted.groupby("participant")["model"].transform("size") == len(names)]
    if fitted.empty:
        return pd.DataFrame()
    aic, bic = (
        fitted.pivot(index="participant", columns="model", values=score)[names].to_numpy(float)
        for score in ("aic", "bic")
    )
    counts, risk = _random_effects(-aic / 2)
    exceedance = _exceedance(counts)
    n_best = np.bincount(aic.argmin(axis=1), minlength=len(names))
    protected = exceedance * (1 - risk) + risk / len(names)
    columns = (names, aic.mean(axis=0), bic.mean(axis=0), n_best, exceedance, protected)
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).assign(n_participants=len(aic))


def _random_effects(evidence: Floats) -> tuple[Floats, float]:
    """The Dirichlet posterior of the models' frequencies, and the chance that all are equal.

    The prior is worth one person, spread over the models, as in the VBA toolbox.
    """
    n_models = evidence.shape[1]
    prior = counts = np.full(n_models, 1 / n_models)
    for _ in range(10_000):
        log_frequency = special.digamma(counts) - special.digamma(counts.sum())
        before, counts = counts, prior + special.softmax(evidence + log_frequency, axis=1).sum(0)
        if np.abs(counts - before).max() < 1e-8:
            break
    divergence = _log_beta(prior) - _log_beta(counts) + (counts - prior) @ log_frequency
    differing = np.sum(special.logsumexp(evidence + log_frequency, axis=1)) - divergence
    equal = np.sum(special.logsumexp(evidence - np.log(n_models), axis=1))
    return counts, float(special.expit(equal - differing))


def _log_beta(counts: Floats) -> float:
    return float(special.gammaln(counts).sum() - special.gammaln(counts.sum()))


def _exceedance(counts: Floats) -> Floats:
    """A Dirichlet is normalised gammas, so this is the chance that each gamma is the largest.

    Integrating over quantiles keeps the peak in view however many people there are.
    """

    def beats_the_rest(quantile: float) -> Floats:
        below = special.gammainc(counts, special.gammaincinv(counts, quantile)[:, None])
        np.fill_diagonal(below, 1)
        return np.asarray(below.prod(axis=1))

    chances: Floats = integrate.quad_vec(beats_the_rest, 0, 1, epsabs=1e-8)[0]
    return np.asarray(chances / chances.sum())
