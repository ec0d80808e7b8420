"""The whole analysis of a study: checks, fits, effects, reliability and validation."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from rlwm.analysis._simulations import simulate_session
from rlwm.analysis._study import Study
from rlwm.analysis._tables import tables
from rlwm.analysis.covariates import read_covariates
from rlwm.common.progress import Progress
from rlwm.common.writing import csv_bytes, earlier_tables, write_files
from rlwm.models.catalog import Model
from rlwm.results import Results
from rlwm.settings import AnalysisSettings

__all__ = ["Analysis", "analyze", "read_covariates", "simulate_session"]

DEFAULT_TITLE = "RLWM study"


class Analysis(Results):
    """What `analyze` found: its tables, and the report and the files that they make."""

    def report(self, title: str = DEFAULT_TITLE, source: str = "") -> str:
        """The report as one self-contained HTML document. `source` stands below the title."""
        from rlwm.report.page import render  # it brings matplotlib

        return render(self, title, source)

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
    covariates: pd.DataFrame | None = None,
    formula: str | None = None,
    primary_model: str | Model | None = None,
    fits: pd.DataFrame | None = None,
    sessions: pd.DataFrame | None = None,
    go_no_go: pd.DataFrame | None = None,
    simulations: Mapping[str, bytes] | None = None,
    population: bool = True,
    jobs: int | None = None,
    progress: Progress = None,
) -> Analysis:
    """Check, fit, test and validate. `Analysis.write` then makes the files and the report.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, with any practice and test phase. A further column that is constant
        within each session is a covariate.
    settings : AnalysisSettings, optional
        The analysis plan, exclusions, variables, groups, fit settings and the design.
    covariates : pandas.DataFrame, optional
        A row for each `participant` or `person`.
    formula : str, optional
        The terms, as names of covariates joined by `+`, `:` and `*`. By default the plan's, or
        else `group`, `visit` and the columns of `covariates`.
    primary_model : str or Model, optional
        The model whose parameters are tested. By default the plan's, or else the design's.
    fits : pandas.DataFrame, optional
        A table from `fit` with the same fit settings, to use instead of fitting. With an empty one,
        the analysis is model-free.
    sessions : pandas.DataFrame, optional
        `participant` and `status` of every session, for the flow. Further columns are covariates.
    go_no_go : pandas.DataFrame, optional
        The go/no-go trials; see `go_no_go_summary`.
    simulations : Mapping[str, bytes], optional
        `simulate_session(...).to_bytes()` by participant. What is missing or outdated is redone.
    population : bool, default True
        False puts off the population fits and what rests on them, which take most of the time.
    jobs : int, optional
        Threads to use. By default, one for each core.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function to call with a sentence every few seconds.
        By default, a bar on a terminal.

    Returns
    -------
    Analysis
        The tables, which also make the report and the files.

    References
    ----------
    Weydmann et al. (2023). Switching to online: Testing the validity of supervised remote testing
    for online reinforcement learning experiments. doi:10.3758/s13428-022-01982-6

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> analysis = rlwm.analyze(trials, primary_model="classic", population=False)
    >>> len(analysis.tables()["summary"])
    4
    """
    settings, amended = settings or AnalysisSettings(), None
    study = Study(trials, settings, sessions, covariates, formula, primary_model)
    if settings.amendments and formula is None and primary_model is None:
        as_amended = settings.model_copy(update={"plan": settings.amendments[-1].plan})
        amended = Study(trials, as_amended, sessions, covariates, None, None)
    stored = {} if simulations is None else simulations
    return Analysis(**tables(study, amended, fits, go_no_go, stored, population, jobs, progress))
