"""`rlwm status`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from rlwm.common.words import counted
from rlwm_lab.cli.installation import existing_database, with_settings

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings


@click.command()
@with_settings
@click.option(
    "--workers-only", is_flag=True, help="Fail only if no worker is running, for a health check."
)
def status(settings: "Settings", workers_only: bool) -> None:
    """Show workers, jobs, the last backup and open safety answers.

    Fails if a safety answer is open, a job or the last backup has failed, or no worker is running.
    """
    from rlwm_lab.services.alerts import safety
    from rlwm_lab.services.backups import folder, schedule
    from rlwm_lab.services.jobs.queue import count_jobs, count_workers

    with existing_database(settings) as database, database.read() as db:
        workers, jobs = count_workers(db), count_jobs(db)
        backup_failures = schedule.failures(db, settings)
        answers = Counter(answer.session.study.name for answer in safety.open_answers(db))
    backups = folder.stored(settings)
    open_answers = ", ".join(
        f"{counted(n, 'open answer')} in {study}" for study, n in answers.items()
    )
    click.echo(f"Links:        {settings.address}")
    click.echo(f"Workers:      {workers}")
    click.echo(f"Jobs:         {', '.join(f'{n} {s}' for s, n in jobs.items()) or 'none'}")
    click.echo(f"Last backup:  {backups[0].path if backups else 'none'}")
    click.echo(f"Safety:       {open_answers or 'no open answer'}")

    problems = []
    if answers and not workers_only:
        problems.append(f"A safety answer is waiting for a person: see {settings.address}/safety")
    if not workers:
        problems.append("No worker is running, so no session is being fitted.")
    if "failed" in jobs and not workers_only:
        problems.append("Jobs have failed. Each study's Results page shows why, and retries them.")
    if not workers_only:
        problems += backup_failures.values()
    if problems:
        raise click.ClickException("\n".join(problems))
