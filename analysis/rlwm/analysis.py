"""The whole analysis of a study: checks, fits, validation and group results."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from rlwm import models
from rlwm.checks.curves import learning_curves, over_people, retention
from rlwm.checks.go_no_go import GO_NO_GO_COLUMNS, go_no_go_summary
from rlwm.checks.groups import compare_groups
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.checks.regressions import PER_PERSON_TERMS, person_weights, regressions
from rlwm.checks.validation import N_RUNS, validate
from rlwm.errors import InputError
from rlwm.inclusion import cautions, participants
from rlwm.models.catalog import FitSettings, find_model
from rlwm.models.validation import Runs
from rlwm.results import Results, best_model, parameter_columns
from rlwm.settings import AnalysisSettings
from rlwm.trials import as_trials
from rlwm.writing import csv_bytes, earlier_tables, write_files

_FIT_COLUMNS = ["participant", "model", "n_trials", "n_parameters", "nll", "aic", "bic"]
DEFAULT_TITLE = "RLWM study"
_STEP = ["set_size", "iteration"]


class Analysis(Results):
    """What `analyze` found: its tables, and the report and the files that they make."""

    def report(self, title: str = DEFAULT_TITLE) -> str:
        """The report as one self-contained HTML document."""
        from rlwm.report.page import render  # it brings matplotlib

        return render(self, title)

    def files(self, title: str = DEFAULT_TITLE) -> Iterator[tuple[str, bytes]]:
        """The name and content of each file that `write` writes, one at a time."""
        for name, table in self.tables().items():
            yield f"{name}.csv", b"".join(csv_bytes(table))
        yield "report.html", self.report(title).encode("utf-8")

    def write(self, out: str | Path, title: str = DEFAULT_TITLE) -> list[Path]:
        """Write a CSV file for each table, and `report.html`, into the folder `out`."""
        # An earlier run's table, say of groups since dropped, would pass for one of this run.
        columns = {f"{name}.csv": list(table.columns) for name, table in self.all_tables().items()}
        files = ((name, [content]) for name, content in self.files(title))
        return write_files(out, files, earlier_tables(out, columns))


def analyze(
    trials: pd.DataFrame,
    settings: AnalysisSettings | None = None,
    *,
    fits: pd.DataFrame | None = None,
    sessions: pd.DataFrame | None = None,
    go_no_go: pd.DataFrame | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Check, fit, validate and compare. `Analysis.write` then makes the files and the report.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, with any practice and test phase.
    settings : AnalysisSettings, optional
        Exclusions, groups, fit settings and the design.
    fits : pandas.DataFrame, optional
        A table from `fit` with the same fit settings, to use instead of fitting. With an empty one,
        the analysis is model-free.
    sessions : pandas.DataFrame, optional
        `participant` and `status` of every session, for the flow of participants.
    go_no_go : pandas.DataFrame, optional
        The go/no-go trials; see `go_no_go_summary`.
    jobs : int, optional
        Threads to use. By default, one for each core.
    progress : bool, optional
        Whether to show a progress bar. By default, on a terminal.

    Returns
    -------
    Analysis
        The tables, which also make the report and the files.
    """
    settings, trials = settings or AnalysisSettings(), as_trials(trials)
    history = with_history(trials)
    people = participants(history, settings, sessions)
    counted = set(people.loc[people["included"], "participant"])

    def included(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["participant"].isin(counted)]

    checked, curves = quality(history, settings.careless_threshold), learning_curves(history)
    tested, weights = retention(trials), person_weights(history)
    inhibition = go_no_go_summary(
        pd.DataFrame(columns=GO_NO_GO_COLUMNS) if go_no_go is None else go_no_go
    )
    regressed = regressions(included(history), included(weights))

    finished = history[~history["participant"].isin(settings.incomplete)]
    parameters = _parameters(finished, settings.fit, fits, jobs, progress)
    fitted = parameters.dropna(subset=["aic"])
    comparison = models.compare(included(fitted))
    best, min_rt_ms = best_model(comparison), settings.fit.min_rt_ms
    runs: Iterable[Runs] = ()
    pooled_estimates = pd.DataFrame(columns=["participant", "model"])
    if best:
        runs = models.validation_runs(
            trials, fitted, n_runs=N_RUNS, min_rt_ms=min_rt_ms, seed=settings.fit.seed
        )
        pooled_estimates = models.hierarchical(
            included(history), included(fitted), min_rt_ms=min_rt_ms, jobs=jobs
        )
    simulated = validate(history, runs, counted, best)
    own_best = fitted.loc[fitted.groupby("participant")["aic"].idxmin(), ["participant", "model"]]
    measures = _measures(checked, tested, inhibition, weights, fitted[fitted["model"] == best])

    return Analysis(
        settings=settings,
        notes=cautions(people, settings)
        + (regressed.notes + _unfitted(counted, parameters, comparison)) * bool(counted),
        inclusion=people,
        quality=checked,
        learning_curves=curves,
        test_phase_summary=tested,
        go_no_go_summary=inhibition,
        person_weights=weights,
        parameters=parameters,
        person_simulated_curves=simulated.curves.merge(own_best),
        group_curves=over_people(included(curves), _STEP, ["accuracy", "rt_ms"]),
        regressions=regressed.table,
        comparison=comparison,
        hierarchical=pooled_estimates,
        simulated_curves=included(simulated.curves)
        .groupby(["model", *_STEP], as_index=False)[["accuracy"]]
        .mean(),
        simulated_regressions=simulated.regressions,
        simulated_weights=simulated.weights.assign(model=best),
        group_comparison=compare_groups(
            measures[measures.index.isin(counted)], people.set_index("participant")["group"]
        ),
    )


def _parameters(
    finished: pd.DataFrame,
    settings: FitSettings,
    fits: pd.DataFrame | None,
    jobs: int | None,
    progress: bool | None,
) -> pd.DataFrame:
    """The fits of those who finished, in the order of the trials and of the settings' models."""
    if finished.empty or (fits is not None and fits.empty):
        return pd.DataFrame(columns=_FIT_COLUMNS).astype({"aic": float})
    if fits is None:
        options = settings.model_dump(exclude={"models"})
        return models.fit(finished, settings.models, jobs=jobs, progress=progress, **options)
    if missing := [name for name in _FIT_COLUMNS if name not in fits]:
        raise InputError(f"The parameter table has no column {', '.join(missing)}.")
    for name in fits["model"].unique():
        find_model(name)
    wanted = pd.MultiIndex.from_product(
        [finished["participant"].unique().tolist(), settings.models], names=["participant", "model"]
    )
    return wanted.to_frame(index=False).merge(fits.astype({"participant": "str", "aic": float}))


def _unfitted(counted: set[str], parameters: pd.DataFrame, comparison: pd.DataFrame) -> list[str]:
    n_compared = comparison["n_participants"].max() if len(comparison) else 0
    if parameters.empty or n_compared == len(counted):
        return []
    return [
        f"The model comparison lacks {len(counted) - n_compared:,} of the {len(counted):,} "
        "participants analysed, who have no fit. Their pages say why."
    ]


def _measures(
    checked: pd.DataFrame,
    tested: pd.DataFrame,
    inhibition: pd.DataFrame,
    weights: pd.DataFrame,
    best_fits: pd.DataFrame,
) -> pd.DataFrame:
    """What groups are compared on, by participant."""
    answered = tested["n_trials"] - tested["n_missed"]
    right = (tested["accuracy"] * answered).groupby(tested["participant"]).sum()
    effects = weights.set_index("participant")[list(PER_PERSON_TERMS[1:4])].add_suffix("_effect")
    estimates = best_fits.set_index("participant")[parameter_columns(best_fits)]
    parts: list[pd.DataFrame | pd.Series] = [
        checked.set_index("participant")[["accuracy", "final_accuracy", "median_rt_ms"]],
        (right / answered.groupby(tested["participant"]).sum()).rename("test_accuracy"),
        inhibition.set_index("participant").drop(columns="n_trials"),
        effects,
        estimates.add_prefix(f"{next(iter(best_fits['model']), '')}."),
    ]
    return pd.concat(parts, axis=1, sort=False)
