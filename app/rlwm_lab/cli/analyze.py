"""`rlwm analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm.models.suitability import unsuitable
from rlwm_lab.cli import exported
from rlwm_lab.cli.declaring import Change, declared, declaring_options
from rlwm_lab.cli.options import (
    EXISTING_FILE,
    MODEL,
    fit_options,
    out_option,
    progress,
    trial_files,
)

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@trial_files
@out_option
@click.option(
    "--covariates",
    type=EXISTING_FILE,
    help="A table with a row for each participant or person, and columns such as group and age.",
)
@click.option(
    "--key",
    metavar="COLUMN",
    help="The column of --covariates that says whose each row is, where several could.",
)
@declaring_options
@click.option(
    "--formula",
    metavar="TEXT",
    help='The terms, as in "group + age", "group * visit", "age^2" for a curve, or '
    '"group[patients]:symptoms" for a slope within one group. '
    "[default: the plan's, or else group, visit and the columns of --covariates]",
)
@click.option(
    "--primary-model",
    type=MODEL,
    help="The model whose parameters are tested. "
    "[default: the plan's, the first --model, or else the design's]",
)
@click.option(
    "--settings",
    "settings_file",
    type=EXISTING_FILE,
    help="The plan, exclusions, variables, fit settings and design. Options override it. "
    "[default: the settings.toml beside FILE]",
)
@click.option(
    "--sessions",
    type=EXISTING_FILE,
    help="Each session's status and covariates. [default: sessions.csv beside the settings]",
)
@click.option(
    "--go-no-go",
    type=EXISTING_FILE,
    help="Go/no-go trials. [default: go_no_go.csv beside the settings]",
)
@click.option("--title", default="RLWM study", show_default=True, help="The report's heading.")
@fit_options
def analyze(
    trials: "pd.DataFrame",
    out: Path,
    covariates: Path | None,
    key: str | None,
    changes: list[Change],
    formula: str | None,
    primary_model: str | None,
    settings_file: Path | None,
    sessions: Path | None,
    go_no_go: Path | None,
    title: str,
    fit_settings: FitSettings,
    jobs: int | None,
) -> None:
    """Check, fit and test, and write the tables and a report."""
    from rlwm import analysis

    settings_file = settings_file or exported.settings_file()
    settings = exported.read_settings(settings_file)
    fit = settings.fit.model_copy(update=fit_settings.model_dump(exclude_unset=True))
    given = fit_settings.models if "models" in fit_settings.model_fields_set else ()
    if given and not primary_model and not settings.plan:
        primary_model = next((name for name in given if not unsuitable(name, trials)), None)
    if primary_model and primary_model not in (names := fit.models_for(trials)):
        fit = FitSettings.model_validate(fit.model_dump() | {"models": (*names, primary_model)})
    # A folder that cannot be made should be known before the fits, not after them.
    out.mkdir(parents=True, exist_ok=True)
    variables = declared(settings.variables, changes)
    result = analysis.analyze(
        trials,
        settings.model_copy(update={"fit": fit, "variables": variables}),
        covariates=analysis.read_covariates(covariates, variables, key=key) if covariates else None,
        formula=formula,
        primary_model=primary_model,
        sessions=_companion(sessions, "sessions.csv", settings_file),
        go_no_go=_companion(go_no_go, "go_no_go.csv", settings_file),
        jobs=jobs,
        progress=progress(),
    )
    *tables, report = result.write(out, title)
    for line in result.understood:
        click.echo(line, err=True)
    warning = result.population.warning if result.population else ""
    for note in filter(None, [*result.notes, warning]):
        click.echo(f"Note: {note}", err=True)
    began = result.inclusion.query("n_trials > 0")["person"].nunique()
    visits = f", with {result.n_included:,} visits" if result.has_visits else ""
    click.echo(f"Analysed {result.n_people:,} of {began:,} participants{visits}.")
    click.echo(f"Wrote {len(tables)} tables and {report}")


def _companion(given: Path | None, name: str, settings_file: Path | None) -> "pd.DataFrame | None":
    """The table that was given, or else the one that an export keeps beside its settings."""
    import numpy as np

    from rlwm.inclusion import SESSION_MEASURES
    from rlwm.reading import read_table
    from rlwm.reading.cells import Column

    path = given or (settings_file and settings_file.with_name(name))
    if not path or not path.is_file():
        return None
    click.echo(f"Also reading {path}", err=True)
    table = read_table(path, expected=["participant"]).rename(columns=str.lower)
    if table.columns.has_duplicates:
        raise InputError(f"{path.name} has two columns of the same name.")
    for measure in table.columns.intersection(["rt_ms", *SESSION_MEASURES]):
        column = Column(path.name, measure, table[measure].to_numpy(), table.index.to_numpy())
        column.refuse(column.filled & ~np.isfinite(column.numbers), "it must be a number or empty")
        table[measure] = column.numbers
    return table
