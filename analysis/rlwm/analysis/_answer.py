"""A study's answer: each effect, what can be concluded from it, and whether that holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from rlwm.analysis import _variations
from rlwm.analysis._measures import check
from rlwm.analysis._population import Fitter
from rlwm.analysis._predictive import model_checks
from rlwm.analysis._question import Coded
from rlwm.analysis._study import Study
from rlwm.analysis._variations import Variation
from rlwm.checks.effects import measure_effects
from rlwm.checks.predictive import bears_on
from rlwm.errors import InputError
from rlwm.models.catalog import find_model
from rlwm.models.population import PopulationFit
from rlwm.robustness import WITHOUT_PARAMETER, concluded, judged

_FEWEST_FOR_OTHER_MODELS = 5
_NEEDED = ["estimate", "low", "high", "in_sd", "in_sd_90_low", "in_sd_90_high", "in_sd_error"]
_NO_EFFECTS = pd.DataFrame(columns=["parameter", "term", *_NEEDED])


@dataclass(frozen=True)
class Varied:
    """What is kept of a variation's fit."""

    variation: Variation
    effects: pd.DataFrame
    estimates: pd.DataFrame


@dataclass(frozen=True)
class Fits:
    """All population fits for one question. There are none while they are put off."""

    checks: pd.DataFrame
    primary: PopulationFit | None = None
    varied: list[Varied] = field(default_factory=list)
    held_out: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))


def fit_all(study: Study, fitted: list[str], begin: Callable[[int], Fitter]) -> Fits:
    """`fitted` are the models of the parameter table, and `begin` gives each step's fitter."""
    notes, groups, settings = study.notes, study.covariates["group"], study.settings.fit
    trials = study.included(study.finished)
    if not fitted:
        return Fits(model_checks(trials, None, groups, settings))
    fitter, has_terms = begin(1), bool(study.coded.products)

    def fit_and_check() -> tuple[PopulationFit | None, pd.DataFrame]:
        fit = fitter.primary(study.question.model, study.coded, notes)
        return fit, model_checks(trials, fit, groups, settings)

    # The full fit of a small study keeps only one core busy, so the variations begin on the others.
    brief_fits = _brief_fits(study, fitted, fitter, has_terms)
    results = fitter.side_by_side([fit_and_check, *brief_fits])
    primary, checks = next(results)
    outcomes = begin(2).collect(results, len(brief_fits))
    if primary is None:
        return Fits(checks)
    if has_terms and not primary.terms:
        brief_fits = _brief_fits(study, fitted, fitter, has_terms=False)
        outcomes = begin(2).collect(fitter.side_by_side(brief_fits), len(brief_fits))
    notes += [outcome for outcome in outcomes if isinstance(outcome, str)]
    varied = [outcome for outcome in outcomes if isinstance(outcome, Varied)]
    rivals = [primary.model, *(own.variation.model for own in varied)] if primary.terms else []
    compared = dict.fromkeys([*fitted, *(find_model(name).choice_model for name in rivals)])
    return Fits(checks, primary, varied, begin(3).held_out(list(compared), notes))


def _brief_fits(
    study: Study, fitted: list[str], fitter: Fitter, has_terms: bool
) -> list[Callable[[], Varied | str]]:
    """For each variation, a function that gives its fit, or else a note that says why not."""
    variations, alone = _variations.of_model(study, fitted), fitter.alone
    if has_terms:
        variations += _variations.of_sample(study)
    elif study.persons.nunique() < _FEWEST_FOR_OTHER_MODELS:
        variations = []

    def vary(variation: Variation) -> Varied | str:
        model, width = variation.model, variation.prior_width
        try:
            if has_terms:
                fit = alone.with_terms(model, variation.coded, brief=True, prior_width=width)
            else:
                fit = alone.without_terms(model, alone.trials, brief=True)
        except InputError as error:
            return f'The variation "{variation.name}" cannot be estimated. {error}'
        return Varied(variation, fit.effects, fit.estimates)

    return [partial(vary, variation) for variation in variations]


def parameter_effects(study: Study, fits: Fits) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `effects` and `robustness`."""
    fit, question = fits.primary, study.question
    varied = [
        own.effects.assign(
            variation=own.variation.name,
            model=own.variation.model,
            counts=_variations.counts(own.variation.model, study, fits.held_out),
        )
        for own in fits.varied
        if len(own.effects)
    ]
    varied += _without_parameter(fit, varied) if fit else []
    effects, variations = _judged(study, fit.effects if fit else _NO_EFFECTS, varied, "parameter")
    missed = fits.checks.loc[~fits.checks["passed"], "check"].unique()
    effects = effects.assign(
        model=question.model,
        converged=bool(fit and fit.converged),
        missed_checks=[
            " ".join(name for name in missed if bears_on(name, parameter))
            for parameter in effects["parameter"]
        ],
    )
    return effects, variations


def _without_parameter(fit: PopulationFit, varied: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Clear effects on parameters of choice that the other models that count all do without.

    Such a parameter can soak up a difference that lies elsewhere, and no other estimate of it would
    show that. A model that predicts as well without it gives the effect as zero.
    """
    choices = find_model(find_model(fit.model).choice_model)
    rivals = [
        table
        for table in varied
        if table["counts"].all() and find_model(table["model"].iloc[0]).choice_model != choices.name
    ]
    if not rivals:
        return []
    effects = fit.effects
    is_of_choice = effects["parameter"].map(choices.family_of).isin(choices.families)
    is_shared = effects["parameter"].isin(pd.concat(rivals)["parameter"])
    is_clear = (effects["low"] > 0) | (effects["high"] < 0)
    alone = effects.loc[is_of_choice & ~is_shared & is_clear, ["parameter", "term"]]
    zeros = dict.fromkeys([*_NEEDED, *effects.filter(regex="^(in_sd|natural)")], 0.0)
    model = rivals[-1]["model"].iloc[0]
    table = alone.assign(**zeros, variation=WITHOUT_PARAMETER, model=model, counts=True)
    return [table] if len(table) else []


def model_free_effects(study: Study, measures: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `measure_effects` and `measure_robustness`."""
    if not study.coded.rows["participant"].is_unique:
        by_condition = {
            name: check(own, study.settings.careless_threshold).measures
            for name, own in study.finished.groupby("condition")
        }
        measures = pd.concat(by_condition).filter(measures.columns)

    def regressed(coded: Coded) -> pd.DataFrame:
        keys = pd.Index(coded.rows["participant"])
        if measures.index.nlevels > 1:
            keys = pd.MultiIndex.from_frame(coded.rows[["condition", "participant"]])
        values = measures.reindex(keys).set_axis(coded.rows.index)
        values = values if coded.products else values.iloc[:, :0]
        return measure_effects(values, coded.design, coded.rows["person"], coded.within)

    varied = [
        regressed(variation.coded).assign(variation=variation.name, counts=True)
        for variation in _variations.of_sample(study)
    ]
    return _judged(study, regressed(study.coded), varied, "measure")


def _judged(
    study: Study, effects: pd.DataFrame, varied: list[pd.DataFrame], outcome: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    question = study.question
    none = effects.head(0).assign(variation="", counts=True)
    effects, variations = (
        concluded(table, table["term"].map(question.units), question.smallest_effect)
        for table in (effects, pd.concat(varied, ignore_index=True) if varied else none)
    )
    effects, variations = judged(effects, variations, outcome)
    return effects.assign(
        planned=effects[outcome].map(question.is_planned).astype(bool),
        confounded_with=[" ".join(question.confounded.get(term, ())) for term in effects["term"]],
    ), variations
