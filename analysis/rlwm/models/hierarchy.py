"""The population fit's estimates, as a table beside those of maximum likelihood."""

from collections.abc import Mapping

import pandas as pd

from rlwm.models.catalog import Models, parameter_columns
from rlwm.models.forward import fitted_rows, models_in
from rlwm.models.population.fitting import fit_population
from rlwm.trials import as_trials

MIN_PEOPLE = 5


def hierarchical(
    trials: pd.DataFrame,
    parameters: pd.DataFrame,
    models: Models = None,
    *,
    min_rt_ms: float | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Estimates from a brief `fit_population`, for the fitted people in both tables.

    A row has each parameter, its interval as `NAME_low` and `NAME_high`, and the
    maximum-likelihood value as `NAME_ml`. A model with fewer than MIN_PEOPLE fitted sessions has
    no rows. `min_rt_ms` must be that of the fit.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    parameters : pandas.DataFrame
        A parameter table, as `fit` gives it.
    models : Models, optional
        The models to use, or their names. By default, all.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    jobs : int, optional
        Threads to use. By default, one for each core.

    Returns
    -------
    pandas.DataFrame
        A row for each session and model.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=10)
    >>> parameters = rlwm.fit(trials, "classic")
    >>> rlwm.hierarchical(trials, parameters)["participant"].nunique()
    10
    """
    trials, fits = as_trials(trials), []
    for model in models_in(parameters, models):
        own = trials[trials["participant"].isin(fitted_rows(parameters, model))]
        if own["participant"].nunique() >= MIN_PEOPLE:
            fits.append(
                fit_population(
                    own, model, min_rt_ms=min_rt_ms, jobs=jobs, progress=False, brief=True
                )
            )
    return hierarchical_table({fit.model: fit.estimates for fit in fits}, parameters)


def hierarchical_table(fits: Mapping[str, pd.DataFrame], parameters: pd.DataFrame) -> pd.DataFrame:
    """The table of `hierarchical`, from fits that are at hand.

    Parameters
    ----------
    fits : mapping
        The `estimates` of a population fit, by its model's name.
    parameters : pandas.DataFrame
        A parameter table, as `fit` gives it. Where it lacks a model, `NAME_ml` is empty.

    Returns
    -------
    pandas.DataFrame
        A row for each fitted session and model.
    """
    parts, names = [], []
    for model, table in fits.items():
        estimates = table.set_index("participant")
        own = [str(name) for name in estimates if f"{name}_low" in estimates]
        plain = parameters[parameters["model"] == model] if "model" in parameters else parameters
        plain = plain.set_index(plain["participant"].astype(str)).filter(own).add_suffix("_ml")
        part = estimates.dropna(subset=own, how="all").join(plain).rename_axis("participant")
        parts.append(part.assign(model=model).reset_index())
        names += own
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    names = list(dict.fromkeys([*parameter_columns(names), *names]))
    paired = [name + end for name in names for end in ("", "_ml")]
    limits = [name + end for name in names for end in ("_low", "_high")]
    columns = ["participant", "model", *paired, "person", "visit", *limits]
    return table.reindex(columns=columns).copy()  # in one piece, or pandas warns at each use
