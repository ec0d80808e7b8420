"""`rlwm analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm_lab.cli import exported
from rlwm_lab.cli.options import EXISTING_FILE, fit_options, out_option, trial_files

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@trial_files
@out_option
@click.option(
    "--settings",
    "settings_file",
    type=EXISTING_FILE,
    help="A settings.toml with exclusions, groups, fit settings and design. Options override it. "
    "[default: the one beside FILE]",
)
@click.option(
    "--sessions",
    type=EXISTING_FILE,
    help="Each participant's status, for the flow. [default: sessions.csv beside the settings]",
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
    settings_file: Path | None,
    sessions: Path | None,
    go_no_go: Path | None,
    title: str,
    fit_settings: FitSettings,
    jobs: int | None,
) -> None:
    """Check, fit and compare, and write the tables and a report."""
    from rlwm import analysis

    settings_file = settings_file or exported.settings_file()
    settings = exported.read_settings(settings_file)
    fit = settings.fit.model_copy(update=fit_settings.model_dump(exclude_unset=True))
    # A folder that cannot be made should be known before the fits, not after them.
    out.mkdir(parents=True, exist_ok=True)
    result = analysis.analyze(
        trials,
        settings.model_copy(update={"fit": fit}),
        sessions=_companion(sessions, "sessions.csv", settings_file),
        go_no_go=_companion(go_no_go, "go_no_go.csv", settings_file),
        jobs=jobs,
    )
    *tables, report = result.write(out, title)
    for note in result.notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(f"Analysed {result.n_included:,} of {len(result.quality):,} participants.")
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
