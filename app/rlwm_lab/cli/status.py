"""`rlwm status`."""

from typing import TYPE_CHECKING

import click

from rlwm_lab.cli.installation import existing_database, with_settings

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings


@click.command()
@with_settings
def status(settings: "Settings") -> None:
    """Show workers, jobs and the last backup. Fails if no worker is running."""
    from rlwm_lab.services.backups import folder
    from rlwm_lab.services.jobs.queue import count_jobs, count_workers

    with existing_database(settings) as database, database.read() as db:
        workers, jobs = count_workers(db), count_jobs(db)
    backups = folder.stored(settings)
    click.echo(f"Links:        {settings.address}")
    click.echo(f"Workers:      {workers}")
    click.echo(f"Jobs:         {', '.join(f'{n} {state}' for state, n in jobs.items()) or 'none'}")
    click.echo(f"Last backup:  {backups[0].path if backups else 'none'}")
    if not workers:
        raise click.ClickException("No worker is running, so no session is being fitted.")
