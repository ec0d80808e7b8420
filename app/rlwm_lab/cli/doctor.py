"""`rlwm doctor`."""

from typing import TYPE_CHECKING

import click

from rlwm.common.words import counted
from rlwm_lab.cli.installation import existing_database, with_settings

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings

_LABELS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "failed": ("FAILED", "red")}


@click.command()
@with_settings
@click.option("--mail-to", metavar="ADDRESS", help="Also send a test mail to this address.")
def doctor(settings: "Settings", mail_to: str | None) -> None:
    """Check all that a participant will depend on, and say what to do about each failure.

    That is the public address, its certificate, a websocket through the proxy, workers, jobs, disk,
    memory, mail, notices and backups. It exits with 1 if a check fails.
    """
    from rlwm_lab.services.health.checks import check_all
    from rlwm_lab.services.mail.smtp import plain_address

    mail_to = mail_to and plain_address(mail_to)
    with existing_database(settings) as database:
        results = check_all(database, settings, mail_to)
    for result in results:
        label, colour = _LABELS[result.state]
        click.echo(f"{click.style(f'{label:7}', fg=colour)}{result.name:16}{result.finding}")
        if result.advice:
            click.echo(f"{'':23}{result.advice}")
    if n_failed := sum(result.state == "failed" for result in results):
        raise click.ClickException(f"{counted(n_failed, 'check')} failed.")
