"""`rlwm export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm_lab.cli.installation import existing_database, with_settings
from rlwm_lab.cli.options import out_option

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings


@click.command()
@click.argument("name")
@out_option
@click.option(
    "--format",
    type=click.Choice(["csv", "xlsx", "psych-ds", "bids"]),
    default="csv",
    show_default=True,
    help="The layout of the files.",
)
@with_settings
def export(name: str, out: Path, format: str, settings: "Settings") -> None:
    """Write a study's data and results, once its pending jobs are done."""
    from rlwm.exports import write_export
    from rlwm_lab.server import tasks
    from rlwm_lab.services.accounts import audit
    from rlwm_lab.services.downloads.contents import dataset
    from rlwm_lab.services.downloads.waiting import run_for_export
    from rlwm_lab.services.jobs import queue
    from rlwm_lab.services.studies.rules import find_study

    out.mkdir(parents=True, exist_ok=True)
    with existing_database(settings) as database:
        queue.create_tables(database)
        with database.read() as db:
            study = find_study(db, name)
        click.echo("Waiting for fits and the analysis…", err=True)
        with database.write() as db:
            audit.record(db, None, "export", format, study=study)
        run_id, failed = run_for_export(database, tasks.runner(settings, database), study.id)
        written = write_export(dataset(database, study, run_id), format, out)
    click.echo(f"Wrote {len(written):,} files to {out}")
    if failed:
        raise click.ClickException(
            f"Results are missing, because jobs have failed ({len(failed):,}). "
            f"The first: {failed[0].error} Retry them on the study's results page."
        )
