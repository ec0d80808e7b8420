"""From a study to every table of its analysis."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from rlwm.analysis._answer import Fits, fit_all, model_free_effects, parameter_effects
from rlwm.analysis._fits import compare_people, parameter_table
from rlwm.analysis._population import Fitter, population_draws, session_draws
from rlwm.analysis._reliability import reliability
from rlwm.analysis._simulations import simulate_study
from rlwm.analysis._study import Study
from rlwm.analysis.covariates import LABELS
from rlwm.analysis_plan import MEASURES, ONLY_IF_PLANNED
from rlwm.checks.curves import learning_curves, over_people, per_person
from rlwm.checks.go_no_go import GO_NO_GO_COLUMNS, go_no_go_summary
from rlwm.checks.groups import compare_groups
from rlwm.checks.regressions import regressions
from rlwm.checks.replication import replication
from rlwm.common.progress import Progress
from rlwm.models.catalog import find_model
from rlwm.models.hierarchy import hierarchical_table
from rlwm.models.population import PopulationFit
from rlwm.results import parameter_columns

Fields = dict[str, Any]
_STEPS = ("the effects", "other models and variations", "held-out prediction", "reliability")
_CELL = ["set_size", "iteration"]
_OF_EFFECTS = ("effects", "robustness", "measure_effects", "measure_robustness")


def tables(
    study: Study,
    amended: Study | None,
    fits: pd.DataFrame | None,
    go_no_go: pd.DataFrame | None,
    simulations: Mapping[str, bytes],
    population: bool,
    jobs: int | None,
    progress: Progress,
) -> Fields:
    """The fields of `Results`. `amended` is the same study under its plan's last amendment."""
    persons, notes = study.persons, study.notes
    inhibition = go_no_go_summary(
        pd.DataFrame(columns=GO_NO_GO_COLUMNS) if go_no_go is None else go_no_go
    )
    planned = [
        name for own in filter(None, [study, amended]) for name in own.question.planned_outcomes
    ]
    names = [name for name in MEASURES if name not in ONLY_IF_PLANNED or name in planned]
    measures = study.checks.measures.join(inhibition.set_index("participant"))
    measures = measures[names].dropna(axis="columns", how="all")
    found = _model_free(study)

    has_bar = False if callable(progress) else progress
    parameters = parameter_table(study.finished, study.settings.fit, fits, jobs, has_bar)
    fitted = parameters.dropna(subset=["aic"])
    comparison = compare_people(fitted, persons, notes if len(parameters) else [])
    models = comparison["model"].tolist() if population else []

    def begin(of: Study, step: int) -> Fitter:
        """Gives the fitter whose progress is told as part of that step."""
        sessions = of.covariates[["person", "visit"]]
        fitter = Fitter(of.finished, sessions, of.persons.index, of.settings.fit, jobs, progress)
        if not callable(progress) or not population:
            return fitter if population else replace(fitter, progress=False)
        heading = f"Step {step} of {len(_STEPS)}, {_STEPS[step - 1]}."
        progress(heading)
        return replace(fitter, progress=lambda detail: progress(f"{heading} {detail}."))

    together = fit_all(study, models, partial(begin, study))
    found |= _effects(study, together, measures)
    if amended and not amended.has_the_fit_of(study):
        found |= _amended(
            study, amended, fit_all(amended, models, partial(begin, amended)), measures
        )
    else:
        found |= _amended(study, amended, together, measures) if amended else _not_amended(found)
    fit, fitter = together.primary, begin(study, 4)
    estimates = fitter.estimates(fit) if fit else pd.DataFrame(columns=["participant"], dtype="str")
    return (
        found
        | _validation(study, fitted, fit, simulations)
        | {
            "settings": study.settings,
            "notes": list(dict.fromkeys(notes)),
            "understood": study.understood,
            "question": study.question,
            "population": fit,
            "is_pending": not population and bool(len(comparison)),
            "held_out": together.held_out.to_dict(),
            "model_checks": together.checks,
            "summary": _summary(study, measures, estimates),
            "reliability": reliability(measures, study.settings.careless_threshold, fit, fitter),
            "go_no_go_summary": inhibition,
            "parameters": study.labelled(parameters),
            "comparison": comparison.assign(
                held_out_nll=comparison["model"].map(together.held_out)
            ),
            "hierarchical": study.labelled(_hierarchical(together, study.included(fitted))),
            "draws": session_draws(fit),
            "population_draws": population_draws(fit),
            "group_comparison": _group_comparison(study, measures, fitted),
        }
    )


def _hierarchical(fits: Fits, fitted: pd.DataFrame) -> pd.DataFrame:
    """Of the primary model, and the others of the parameter table."""
    if fits.primary is None:
        return pd.DataFrame(columns=["participant", "model"])
    names = set(fitted["model"])
    others = {
        own.variation.name: own.estimates for own in fits.varied if own.variation.name in names
    }
    return hierarchical_table({fits.primary.model: fits.primary.estimates} | others, fitted)


def _effects(study: Study, fits: Fits, measures: pd.DataFrame) -> dict[str, pd.DataFrame]:
    found = (*parameter_effects(study, fits), *model_free_effects(study, measures))
    return dict(zip(_OF_EFFECTS, found, strict=True))


def _amended(study: Study, amended: Study, fits: Fits, measures: pd.DataFrame) -> Fields:
    """The effects that the amendment names."""
    found: Fields = {"amended_question": amended.question}
    for name, table in _effects(amended, fits, measures).items():
        is_planned = table.iloc[:, 0].map(amended.question.is_planned).astype(bool)
        found[f"amended_{name}"] = table[is_planned].drop(columns="planned", errors="ignore")
    study.notes += [f"As amended: {note}" for note in amended.notes if note not in study.notes]
    return found


def _not_amended(found: Fields) -> Fields:
    return {"amended_question": None} | {
        f"amended_{name}": found[name].head(0).drop(columns="planned", errors="ignore")
        for name in _OF_EFFECTS
    }


def _model_free(study: Study) -> Fields:
    checks, persons = study.checks, study.persons
    history = checks.history
    curves = learning_curves(history)
    regressed = regressions(study.included(history), per_person(checks.weights, persons))
    if len(persons):
        study.notes += regressed.notes
    return {
        "inclusion": study.inclusion,
        "quality": checks.quality,
        "learning_curves": curves,
        "test_phase_summary": checks.tested,
        "errors": checks.errors,
        "person_weights": checks.weights,
        "group_curves": over_people(
            per_person(curves, persons, _CELL), _CELL, ["accuracy", "rt_ms"]
        ),
        "regressions": regressed.table,
        "replication": replication(checks.slopes, persons),
    }


def _summary(study: Study, measures: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    flags = ["n_trials", "n_missed", "meets_criterion", "careless_at_trial"]
    own = study.checks.quality.set_index("participant")[flags].join(measures)
    if len(estimates):
        own = own.join(estimates.set_index("participant").assign(model=study.question.model))
    own.insert(0, "included", own.index.isin(study.persons.index))
    known = study.covariates.rename(
        columns=lambda name: name + ("_covariate" if name in own else "")
    )
    order = [*LABELS, "included", *known.columns[len(LABELS) :], *own.columns[1:]]
    return own.join(known)[order].rename_axis("participant").reset_index()


def _group_comparison(study: Study, measures: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """A population fit's estimates borrow from each other, so only each person's own are tested."""
    name = _fitted_as(study.question.model, fitted)
    own = fitted[fitted["model"] == name].set_index("participant")
    table = measures.join(own[parameter_columns(own)].add_prefix(f"{name}."))
    by_person = per_person(table.rename_axis("participant").reset_index(), study.persons)
    groups = study.covariates.groupby("person")["group"].first()
    return compare_groups(by_person.set_index("person"), groups)


def _fitted_as(model: str, fitted: pd.DataFrame) -> str:
    """The model itself if it is in a parameter table, or else the one of its choices alone."""
    return model if (fitted["model"] == model).any() else find_model(model).choice_model


def _validation(
    study: Study, fitted: pd.DataFrame, fit: PopulationFit | None, stored: Mapping[str, bytes]
) -> Fields:
    model, persons = study.question.model, study.persons
    by_condition = not study.coded.rows["participant"].is_unique
    estimates = pd.DataFrame(columns=["participant"], dtype="str")
    if fit and not (fitted["model"] == model).any() and not by_condition:
        estimates = fit.estimates.dropna(subset=fit.parameters, how="all")
    simulated = simulate_study(
        study.finished,
        fitted,
        estimates.assign(model=model),
        study.settings.fit,
        stored,
        set(persons.index),
    )

    def mean(part: str, by: list[str]) -> pd.DataFrame:
        table = per_person(simulated.tables[part], persons, by).drop(columns="person")
        return table.groupby(by, as_index=False).mean()

    of_choices = fitted[fitted["model"].map(lambda name: find_model(name).data) == "choices"]
    rivals = of_choices if len(of_choices) else fitted
    own_best = rivals.loc[rivals.groupby("participant")["aic"].idxmin(), ["participant", "model"]]
    weights = study.included(simulated.tables["weights"])
    return {
        "person_simulated_curves": simulated.tables["curves"].drop(columns="rt_ms").merge(own_best),
        "simulated_curves": mean("curves", ["model", *_CELL]),
        "simulated_errors": mean("errors", ["model", "set_size"]),
        "simulated_test_phase": mean("test_phase", ["model", "set_size"]),
        "simulated_regressions": simulated.regressions,
        "simulated_weights": weights[weights["model"] == _fitted_as(model, weights)]
        .pipe(lambda table: table[[*table.columns.drop("model"), "model"]])
        .reset_index(drop=True),
    }
