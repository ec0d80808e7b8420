"""From a study to every table of its analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from rlwm.analysis._fits import compare_people, parameter_table
from rlwm.analysis._measures import check
from rlwm.analysis._population import Fitter, population_draws, session_draws
from rlwm.analysis._reliability import reliability
from rlwm.analysis._simulations import simulate_study
from rlwm.analysis._study import Study
from rlwm.analysis.covariates import LABELS
from rlwm.analysis_plan import MEASURES
from rlwm.checks.curves import learning_curves, over_people, per_person
from rlwm.checks.effects import measure_effects
from rlwm.checks.go_no_go import GO_NO_GO_COLUMNS, go_no_go_summary
from rlwm.checks.groups import compare_groups
from rlwm.checks.regressions import regressions
from rlwm.checks.replication import replication
from rlwm.common.progress import Progress
from rlwm.models.catalog import find_model
from rlwm.models.population import PopulationFit
from rlwm.results import parameter_columns

Fields = dict[str, Any]
_N_STEPS = 4
_STEP = ["set_size", "iteration"]
_EFFECT_COLUMNS = ["parameter", "term", "estimate", "low", "high"]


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
    persons, notes, model = study.persons, study.notes, study.question.model
    inhibition = go_no_go_summary(
        pd.DataFrame(columns=GO_NO_GO_COLUMNS) if go_no_go is None else go_no_go
    )
    measures = study.checks.measures.join(inhibition.set_index("participant"))
    measures = measures[list(MEASURES)].dropna(axis="columns", how="all")
    found = _model_free(study, measures)

    has_bar = False if callable(progress) else progress
    parameters = parameter_table(study.finished, study.settings.fit, fits, jobs, has_bar)
    fitted = parameters.dropna(subset=["aic"])
    comparison = compare_people(fitted, persons, notes if len(parameters) else [])
    fitter = _fitter(study, jobs, progress)

    def begin(step: int, what: str) -> Fitter:
        """Gives the fitter whose progress is told as part of that step."""
        if not (callable(progress) and population):
            return fitter
        heading = f"Step {step} of {_N_STEPS}, {what}."
        progress(heading)
        return replace(fitter, progress=lambda detail: progress(f"{heading} {detail}."))

    fit = None
    if population and len(comparison):
        fit = begin(1, f"the effects under {model}").primary(model, study.coded, notes)
    estimates = pd.DataFrame(columns=["participant"], dtype="str")
    hierarchical = pd.DataFrame(columns=["participant", "model"])
    held_out = pd.Series(dtype=float)
    if fit:
        estimates = fitter.estimates(fit, study.finished)
        hierarchical = begin(2, "the other models").hierarchical(fit, fitted)
        held_out = begin(3, "held-out prediction").held_out(comparison["model"].tolist(), notes)

    found["effects"] = _effects(study, fit)
    fitter = begin(4, "reliability and model checks")
    return (
        found
        | _validation(study, fitted, estimates, simulations)
        | (_amended(study, amended, measures, fit, fitter) if amended else _not_amended(found))
        | {
            "settings": study.settings,
            "notes": notes,
            "understood": study.understood,
            "question": study.question,
            "population": fit,
            "is_pending": not population and bool(len(comparison)),
            "summary": _summary(study, measures, estimates),
            "reliability": reliability(measures, study.settings.careless_threshold, fit, fitter),
            "go_no_go_summary": inhibition,
            "parameters": study.labelled(parameters),
            "comparison": comparison.assign(held_out_nll=comparison["model"].map(held_out)),
            "hierarchical": study.labelled(hierarchical),
            "draws": session_draws(fit),
            "population_draws": population_draws(fit),
            "group_comparison": _group_comparison(study, measures, fitted),
        }
    )


def _fitter(study: Study, jobs: int | None, progress: Progress) -> Fitter:
    labels = study.covariates.loc[study.persons.index, ["person", "visit"]]
    return Fitter(study.included(study.finished), labels, study.settings.fit, jobs, progress)


def _effects(study: Study, fit: PopulationFit | None) -> pd.DataFrame:
    effects = fit.effects if fit else pd.DataFrame(columns=_EFFECT_COLUMNS)
    return effects.assign(
        model=study.question.model,
        planned=effects["parameter"].map(study.question.is_planned).astype(bool),
        converged=bool(fit and fit.converged),
    )


def _amended(
    study: Study,
    amended: Study,
    measures: pd.DataFrame,
    fit: PopulationFit | None,
    fitter: Fitter,
) -> Fields:
    """The effects that the amendment names. It needs a fit of its own unless only those differ."""
    if fit and not amended.has_the_fit_of(study):
        own = _fitter(amended, fitter.jobs, fitter.progress)
        fit = own.primary(amended.question.model, amended.coded, amended.notes)
    effects = {
        "amended_effects": _effects(amended, fit),
        "amended_measure_effects": _measure_effects(amended, measures),
    }
    study.notes += [f"As amended: {note}" for note in amended.notes if note not in study.notes]
    return {"amended_question": amended.question} | {
        name: table[table["planned"]].drop(columns="planned") for name, table in effects.items()
    }


def _not_amended(found: Fields) -> Fields:
    return {"amended_question": None} | {
        f"amended_{name}": found[name].head(0).drop(columns="planned")
        for name in ("effects", "measure_effects")
    }


def _model_free(study: Study, measures: pd.DataFrame) -> Fields:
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
            per_person(curves, persons, _STEP), _STEP, ["accuracy", "rt_ms"]
        ),
        "regressions": regressed.table,
        "replication": replication(checks.slopes, persons),
        "measure_effects": _measure_effects(study, measures),
    }


def _measure_effects(study: Study, measures: pd.DataFrame) -> pd.DataFrame:
    rows = study.coded.rows
    values = measures.reindex(rows["participant"])
    if not rows["participant"].is_unique:
        trials = study.included(study.finished)
        by_condition = {
            name: check(own, study.settings.careless_threshold).measures
            for name, own in trials.groupby("condition")
        }
        keys = pd.MultiIndex.from_frame(rows[["condition", "participant"]])
        values = pd.concat(by_condition).reindex(keys)
    values = values.set_axis(rows.index) if study.coded.products else values.iloc[:, :0]
    table = measure_effects(values, study.coded.design, rows["person"], study.coded.within)
    return table.assign(planned=table["measure"].map(study.question.is_planned).astype(bool))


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
    study: Study, fitted: pd.DataFrame, estimates: pd.DataFrame, stored: Mapping[str, bytes]
) -> Fields:
    model, persons = study.question.model, study.persons
    by_condition = not study.coded.rows["participant"].is_unique
    if (fitted["model"] == model).any() or by_condition:
        estimates = estimates.head(0)
    estimates = study.included(estimates).dropna(subset=parameter_columns(estimates), how="all")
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
        "simulated_curves": mean("curves", ["model", *_STEP]),
        "simulated_errors": mean("errors", ["model", "set_size"]),
        "simulated_test_phase": mean("test_phase", ["model", "set_size"]),
        "simulated_regressions": simulated.regressions,
        "simulated_weights": weights[weights["model"] == _fitted_as(model, weights)]
        .pipe(lambda table: table[[*table.columns.drop("model"), "model"]])
        .reset_index(drop=True),
    }
