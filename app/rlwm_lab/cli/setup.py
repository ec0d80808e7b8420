"""`rlwm setup`."""

import time
from dataclasses import replace
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from rlwm.errors import InputError

if TYPE_CHECKING:
    from rlwm_lab.server.setup.files import Answers

NEW_KEY = """
Backups will be encrypted. This is the only key that opens them, and it is stored nowhere:

    {}

Save that line in a file, away from this server and in two places. Without it, no backup can be
restored.
"""
# A public authority takes some seconds to issue the certificate.
CHECKS, CHECK_AGAIN_S = 4, 5

_QUESTIONS = {
    "domain": "The domain name that points at this server, such as lab.example.org",
    "smtp_url": "The mail server, as smtp://user:password@host:587",
    "mail_from": "The sender of mail, such as Memory Lab <lab@example.org>",
    "backup_remote": "A place off this server for backups, such as /mnt/share/rlwm or an S3 bucket",
    "backup_recipient": "The public age key to encrypt them to, or nothing to make a new key",
}
_FOLLOWS = {"mail_from": "smtp_url", "backup_recipient": "backup_remote"}


@click.command()
@click.option("--domain", help="The name that points at this server, such as lab.example.org.")
@click.option(
    "--https",
    type=click.Choice(["public", "own-authority", "own-proxy"]),
    help="A certificate that all browsers trust, one from Caddy's own authority for a trial or a "
    "closed network, or no Caddy.  [default: public]",
)
@click.option("--smtp-url", envvar="RLWM_SMTP_URL", help="Sets RLWM_SMTP_URL.")
@click.option("--mail-from", help="Sets RLWM_MAIL_FROM.")
@click.option("--backup-remote", envvar="RLWM_BACKUP_REMOTE", help="Sets RLWM_BACKUP_REMOTE.")
@click.option(
    "--backup-recipient",
    help="Sets RLWM_BACKUP_RECIPIENT.  [default: a new key, if backups leave the server]",
)
@click.option("--yes", is_flag=True, help="Ask no questions.")
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
def setup(yes: bool, dry_run: bool, **options: Any) -> None:
    """Make a Debian or Ubuntu server into a running HTTPS service. Run it as root.

    It shows what it will write, and then writes the service's account, its systemd units, Caddy's
    configuration and a private settings file. Run again, it keeps the data and every answer that
    you do not change. An empty value, as in --smtp-url "", switches that part off.
    """
    from rlwm_lab.server.setup import files, system
    from rlwm_lab.services.backups.encryption import new_key_pair

    settings_text = system.text_of(files.SETTINGS_FILE)
    given = {name: value for name, value in options.items() if value is not None}
    earlier = files.Answers.of_earlier_setup(settings_text, system.text_of(files.CADDYFILE))
    answers = replace(earlier, **given)
    if not dry_run:
        system.require_fit(answers)
    if not yes:
        answers = _asked(answers, [name for name in _QUESTIONS if name not in given])
    if not answers.domain:
        raise click.UsageError("Give --domain.")
    private_key = ""
    if answers.backup_remote and not answers.backup_recipient:
        public_key, private_key = new_key_pair()
        answers = replace(answers, backup_recipient=public_key)

    planned = files.planned(answers, settings_text)
    steps = list(system.steps(answers, planned))
    for file in planned:
        if system.text_of(file.path) == file.text:
            click.echo(f"\n{file.path} stays as it is.")
        else:
            click.secho(f"\n{file.path} (root:{file.group}, mode {file.mode:o}):", bold=True)
            click.echo(indent(file.shown, "    "), nl=False)
    click.secho("\nThe steps:", bold=True)
    click.echo("".join(f"    {step.description}\n" for step in steps))
    if dry_run:
        return
    if private_key:  # before anything can fail, as the settings will have its public half
        click.echo(NEW_KEY.format(private_key))
    if not yes:
        click.confirm(
            "Have you saved the key? Go ahead?" if private_key else "Go ahead?", abort=True
        )
    for step in steps:
        click.echo(f"{step.description} …")
        step.do()
    _report()


def _asked(answers: "Answers", names: list[str]) -> "Answers":
    from rlwm_lab.server.setup.files import checked_domain

    for name in names:
        if name in _FOLLOWS and not getattr(answers, _FOLLOWS[name]):
            continue
        present, question = getattr(answers, name), _QUESTIONS[name]
        is_optional = name in _FOLLOWS.values()  # and these two may hold a password
        if is_optional:
            question += " (Enter keeps the present one)" if present else " (Enter for none)"
        while True:
            typed = click.prompt(question, present, show_default=bool(present) and not is_optional)
            try:
                _check(name, typed.strip(), answers)
            except InputError as error:
                click.echo(error)
            else:
                break
        changed: dict[str, Any] = {
            name: checked_domain(typed) if name == "domain" else typed.strip()
        }
        answers = replace(answers, **changed)
    return answers


def _check(name: str, typed: str, so_far: "Answers") -> None:
    """One answer by itself, so that a slip costs no more than typing it again."""
    from rlwm_lab.server.setup.files import checked_domain
    from rlwm_lab.services.backups.encryption import new_key_pair
    from rlwm_lab.settings import checked_settings

    if name == "domain":
        checked_domain(typed)
    elif name == "smtp_url":
        checked_settings({name: typed or None, "mail_from": "lab@example.org"})
    elif name == "mail_from":
        checked_settings({name: typed or None, "smtp_url": so_far.smtp_url})
    elif name == "backup_remote":
        checked_settings({name: typed or None, "backup_recipient": new_key_pair()[0]})
    elif name == "backup_recipient":
        checked_settings({name: typed or None, "backup_remote": None})


def _report() -> None:
    from rlwm_lab.server.setup import system

    checked = system.as_service("doctor")
    for _ in range(CHECKS - 1):
        if checked.returncode:
            time.sleep(CHECK_AGAIN_S)
            checked = system.as_service("doctor")
    click.echo(f"\n{checked.stdout}")
    if link := system.as_service("user", "first").stdout.strip():
        click.echo(f"Create the first account at {link}")
    if checked.returncode:
        raise click.ClickException(
            "The service runs, but a check has failed. Put that right, and run `sudo rlwm doctor`."
        )
    click.echo("RLWM Lab is running, and starts with this server.")
