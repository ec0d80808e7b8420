"""`rlwm backup` and `rlwm restore`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TextIO

import click

from rlwm.errors import InputError
from rlwm_lab.cli.installation import existing_database, with_settings
from rlwm_lab.cli.options import EXISTING_FILE

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings


NO_KEYS = (
    "No backup holds the keys of authenticator apps. These accounts log in with a recovery code, "
    "or after `rlwm user reset`, and then set their app up again: {}"
)
NO_LEDGER = (
    "No ledger of this backup's installation was found, so people erased and links replaced since "
    "the backup would come back. If you have its rlwm-ledger.jsonl, name that with --ledger."
)


@click.command()
@with_settings
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--child", is_flag=True, hidden=True)
def backup(settings: "Settings", file: Path | None, child: bool) -> None:
    """Copy the whole installation into one zip file, and print its path.

    Sessions may be running. FILE can be a folder. Without it, the backup goes among the scheduled
    ones, is copied off the server as they are, and expires with them. With RLWM_BACKUP_RECIPIENT,
    it is encrypted.
    """
    from rlwm_lab.services.accounts import audit
    from rlwm_lab.services.backups import archive, folder, later_changes, offsite
    from rlwm_lab.store.database import OperationalError

    with existing_database(settings) as database:
        path = file or folder.new_path(settings)
        if path.is_dir():
            path /= folder.new_name(settings)
        elif path.exists() and not archive.is_backup(path):
            raise InputError(f"{path} exists and is not a backup. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        archive.write(database, path, settings.backup_recipients)
        later_changes.catch_up(database, settings.ledger)
        click.echo(path)
        if not child:
            try:
                with database.write() as db:
                    audit.record(db, None, "backup")
            except OperationalError as error:  # as when the backup is a rescue from a full disk
                click.echo(f"The backup is whole, but not in the audit log: {error.orig}", err=True)
    if not (child or file):
        error_text = offsite.send_backups(settings, may_expire=False, at_once=True)
        if error_text := error_text or offsite.send_ledger(settings, at_once=True):
            raise InputError(error_text)


@contextmanager
def _located(
    settings: "Settings", file: Path | None, place: str | None, *, has_key: bool
) -> Iterator[tuple[Path, list[Path]]]:
    """The backup on this computer, and the copies of the ledger that the other place has."""
    from rlwm_lab.services.backups import offsite
    from rlwm_lab.services.backups.remote import Remote

    is_local = file is not None and place is None and file.is_file()
    place = place or settings.backup_remote
    if not (is_local or place):
        raise click.UsageError(
            f"There is no file {file}." if file else "Name a backup's file, or give --remote."
        )
    if not (is_local or has_key):
        raise click.UsageError("A backup from the other place needs its private key: --identity.")
    settings.make_private()
    with TemporaryDirectory(dir=settings.data) as scratch:
        remote, ledgers = Remote(place or ""), []
        if not (file and is_local):
            file = offsite.fetch_backup(remote, file.name if file else None, Path(scratch))
        try:
            ledgers = offsite.fetch_ledgers(remote, Path(scratch)) if place and has_key else []
        except InputError as error:
            if not is_local:
                raise
            click.echo(f"The ledger's copy in the other place was not read. {error}", err=True)
        yield file, ledgers


@click.command()
@with_settings
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "--identity",
    type=click.File(encoding="utf-8", errors="replace"),
    help="The file with the private age key of an encrypted backup, or - to read it from input.",
)
@click.option(
    "--remote",
    metavar="PLACE",
    help="Fetch the backup from this place of rclone's: FILE, or else the newest. "
    "[default: RLWM_BACKUP_REMOTE, unless FILE is on this computer]",
)
@click.option(
    "--ledger",
    type=EXISTING_FILE,
    help="The ledger of later erasures and revocations. [default: looked for with the backups]",
)
@click.option("--yes", is_flag=True, help="Ask no questions.")
def restore(
    settings: "Settings",
    file: Path | None,
    identity: TextIO | None,
    remote: str | None,
    ledger: Path | None,
    yes: bool,
) -> None:
    """Replace the installation's contents with a backup's. Stop the server first.

    A backup of SQLite restores into PostgreSQL, and the other way round. What the installation
    holds now is backed up first, and people erased from it stay erased.
    """
    from rlwm_lab.services.accounts import second_factor
    from rlwm_lab.services.backups import archive, encryption, folder, later_changes, restoring
    from rlwm_lab.store.migrate import open_database

    keys = encryption.read_identities(identity.read()) if identity else ()
    with (
        _located(settings, file, remote, has_key=bool(keys)) as (path, ledgers),
        archive.opened(path, keys, settings.data) as backup,
        closing(open_database(settings)) as database,
        restoring.server_stopped(database, settings),
        restoring.retiring_sqlite(settings, database, backup) as retired,
    ):
        restoring.check_release(database, backup)
        restoring.require_safety_answers_kept(database, backup)
        made = f"the backup of {backup.manifest.made_at:%Y-%m-%d %H:%M} UTC"
        later_changes.catch_up(database, settings.ledger)
        lines = restoring.ledger_lines(settings, backup, filter(None, [ledger, *ledgers]), keys)
        if not restoring.knows_of(lines, backup):
            click.echo(NO_LEDGER, err=True)
            if not yes:
                click.confirm("Restore without it?", abort=True)
        if restoring.is_in_use(database):
            if not yes:
                click.confirm(f"Replace what this installation holds with {made}?", abort=True)
            archive.write(database, kept := folder.new_path(settings), settings.backup_recipients)
            click.echo(f"What it held until now is kept in {kept}")
        erased = restoring.restore(database, backup, lines)
    if retired:
        click.echo(f"{settings.sqlite_file} is deleted. What it held is kept in {retired}")
    click.echo(f"Restored {made}. Later erasures applied again: {erased}.")
    with existing_database(settings) as database, database.read() as db:
        if usernames := second_factor.without_keys(db):
            click.echo(NO_KEYS.format(", ".join(usernames)))
