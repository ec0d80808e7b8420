"""`fit_population`: from trials and covariates to the posterior of everyone's parameters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rlwm.common.progress import Progress
from rlwm.errors import InputError
from rlwm.models._engine.bank import Bank
from rlwm.models._engine.simd import WIDTH
from rlwm.models.catalog import Model, find_model
from rlwm.models.population import _tables
from rlwm.models.population._effects import EffectDraws, effects_table
from rlwm.models.population._sample import Sample, estimates_table, gather, require_options
from rlwm.models.population._sampler.modes import two_accounts
from rlwm.models.population._sampler.run import (
    MAX_R_HAT,
    MIN_ESS,
    Effort,
    Posterior,
    sample_population,
)
from rlwm.models.population.prior import Prior, moments
from rlwm.models.population.result import PopulationFit
from rlwm.models.population.summary import Population
from rlwm.variables import Variable


def fit_population(
    trials: pd.DataFrame,
    model: str | Model,
    *,
    covariates: pd.DataFrame | None = None,
    formula: str | None = None,
    reference: Mapping[str, object] | None = None,
    variables: Sequence[Variable] = (),
    prior: Population | None = None,
    prior_width: float = 1,
    min_rt_ms: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = None,
    brief: bool = False,
) -> PopulationFit:
    """Fit everyone at once, by MCMC, with correlated parameters and effects as terms.

    It runs until every population mean, SD and effect has an R-hat of at most 1.01 and a bulk
    ESS of at least 400. After 50,000 sweeps, or up to 200,000 in a small study, it stops, and
    the result's `warning` says so.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it. Sessions with the same `person` are visits.
    model : str or Model
        A model, or its name.
    covariates : pandas.DataFrame, optional
        A row for each `participant` or `person`. A session that lacks a value which the formula
        needs is left out.
    formula : str, optional
        Columns of `covariates` or `trials`, joined by ``+``, ``:`` and ``*``. ``age^2`` adds a
        curve, and ``group[patients]:symptoms`` is a slope within one group. By default, every
        column of `covariates`. An empty formula has no terms.
    reference : mapping, optional
        The reference level of a category, by column. By default, that of its declaration, or
        else the first in alphabetical order.
    variables : Sequence[Variable], optional
        What the covariates mean, such as their codes for a missing value.
    prior : Population, optional
        The population that the priors are centred on. By default, that of public studies.
    prior_width : float, default 1
        A factor on the SDs of the priors of means and effects.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result, whatever `jobs` is.
    jobs : int, optional
        The most threads to use. By default, one for each core.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function to call with a sentence every few seconds.
        By default, a bar on a terminal.
    brief : bool, default False
        Make a short run of fixed length, which is enough for `estimates` but not for `effects`.

    Returns
    -------
    PopulationFit
        Estimates, effects, draws and diagnostics.

    References
    ----------
    Shahbaba et al. (2014). Split Hamiltonian Monte Carlo. Statistics and Computing, 24, 339.

    Vehtari et al. (2021). Rank-normalization, folding, and localization: An improved R-hat for
    assessing convergence of MCMC. doi:10.1214/20-BA1221

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> fit = rlwm.fit_population(trials, "classic", brief=True)
    >>> fit.estimates["participant"].nunique()
    4
    """
    model = find_model(model)
    require_options(min_rt_ms, seed, jobs)
    if not 0 < prior_width <= 100:
        raise InputError("prior_width must be above 0, and at most 100.")
    sample = gather(trials, model, min_rt_ms, covariates, formula, reference, variables)
    bank, terms = Bank(sample.arrays, model), sample.terms
    people = np.append(np.flatnonzero(~sample.units["person"].duplicated()), len(sample.units))
    design = terms.design()
    priors = Prior.around(*moments(bank.scale, prior), prior_width)
    posterior = sample_population(bank, people, design, priors, Effort(seed, jobs, progress, brief))
    names = list(bank.names)
    figures, values = _tables.session_figures(bank, posterior.points)
    effects = EffectDraws(posterior, bank.scale, terms)
    draws = _tables.draws_dataset(posterior, names, terms, effects.per_unit)
    spread = _tables.spread_table(posterior, bank, draws, priors)
    diagnostics = _tables.diagnostics_table(posterior, names, terms)
    return PopulationFit(
        model=model.name,
        formula=sample.formula,
        parameters=names,
        terms=terms.names,
        reference=terms.reference,
        n_people=len(people) - 1,
        n_sessions=sample.units["participant"].nunique(),
        converged=posterior.converged,
        warning="" if brief or posterior.converged else _warning(posterior, diagnostics),
        notes=sample.notes + ([] if brief else two_accounts(posterior.weights, design, bank.scale)),
        method=_method(model, sample, posterior, prior is None),
        estimates=estimates_table(sample, names, figures),
        effects=effects_table(effects, terms, priors),
        spread=spread,
        draws=draws,
        diagnostics=diagnostics,
        population=_tables.population_of(posterior, model, design, spread, len(people) - 1),
        _units=sample.units,
        _values=values,
    )


def _warning(posterior: Posterior, diagnostics: pd.DataFrame) -> str:
    unsettled = (diagnostics["r_hat"] > MAX_R_HAT) | (diagnostics["ess_bulk"] < MIN_ESS)
    return (
        f"The population fit did not converge in {posterior.n_sweeps:,} sweeps: the largest R-hat "
        f"is {posterior.r_hat.max():.3f} (at most {MAX_R_HAT} is wanted) and the smallest ESS "
        f"{posterior.ess.min():.0f} (at least {MIN_ESS}). Do not rely on its results for "
        f"{', '.join(diagnostics.loc[unsettled, 'parameter'].unique())}."
    )


def _method(model: Model, sample: Sample, posterior: Posterior, is_public: bool) -> str:
    repeated = posterior.covariances.shape[2] > 1
    levels = "between people and between a person's sessions" if repeated else "between people"
    terms = f", with the terms {sample.formula} on every parameter" if sample.formula else ""
    centre = "estimates from public data (Collins 2024)" if is_public else "an earlier population"
    return (
        f"Model {model.name} was fitted to everyone at once as a Bayesian hierarchical model. On "
        f"the logit scale of each parameter's range, the parameters were multivariate normal "
        f"{levels}{terms}. Priors were weak (normal for means and effects, scaled inverse Wishart "
        f"for covariances) and centred on {centre}, or on the model's typical values where there "
        f"were none. {WIDTH} chains of Metropolis within Gibbs ran {posterior.n_sweeps:,} sweeps "
        f"each after warm-up. Over the population's means, SDs and effects, the largest "
        f"rank-normalised R-hat was {posterior.r_hat.max():.3f} and the smallest bulk ESS "
        f"{posterior.ess.min():.0f}. Effects are "
        "posterior medians, and intervals are central 95%."
    )
