"""`rlwm user`: staff accounts, for whoever works on the server itself."""

from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError
from rlwm_lab.cli.installation import existing_database, with_settings

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings
    from rlwm_lab.store.database import Db
    from rlwm_lab.tables.accounts import Kind, Staff

KIND = click.Choice(["experimenter", "pi", "admin"])
KIND_HELP = "A PI can create studies. An administrator manages accounts and is a PI of every study."


@click.group()
def user() -> None:
    """List, add and change staff accounts, and reset passwords."""


@user.command("list")
@with_settings
def list_(settings: "Settings") -> None:
    """Show every account."""
    from rlwm_lab.services.accounts import staff

    with existing_database(settings) as database, database.read() as db:
        for account in sorted(staff.listed(db), key=lambda account: account.username):
            kind = account.kind if account.active else "closed"
            click.echo(f"{account.username:30} {kind:13} {account.name}")


@user.command()
@with_settings
@click.argument("username")
@click.option("--name", help="As colleagues and the lab book see it.  [default: USERNAME]")
@click.option("--kind", type=KIND, default="experimenter", show_default=True, help=KIND_HELP)
def add(settings: "Settings", username: str, name: str | None, kind: "Kind") -> None:
    """Make an account, and print the link that sets its password."""
    from contextlib import closing

    from rlwm_lab.services.accounts import links, staff
    from rlwm_lab.store.migrate import open_database

    with closing(open_database(settings)) as database, database.write() as db:
        account = staff.create(db, username, name or username, kind, by=None)
        link = links.reset(db, settings, account, by=None)
    click.echo(link)


@user.command()
@with_settings
@click.argument("username")
def reset(settings: "Settings", username: str) -> None:
    """Print a link that sets a new password, once and within a day. Remove any second factor."""
    from rlwm_lab.services.accounts import links, logins, second_factor

    with existing_database(settings) as database, database.write() as db:
        link = links.reset(db, settings, account := _account(db, username), by=None)
        if second_factor.clear(db, account, by=None):
            logins.end_all(db, account)
            click.echo("The second factor is removed.", err=True)
    click.echo(link)


@user.command()
@with_settings
@click.argument("username")
@click.option("--kind", type=KIND, help=KIND_HELP)
@click.option("--open/--close", "active", default=None, help="A closed account cannot log in.")
def change(settings: "Settings", username: str, kind: "Kind | None", active: bool | None) -> None:
    """Change an account's kind, or close or reopen it."""
    from rlwm_lab.services.accounts import staff
    from rlwm_lab.services.schedule import appointments

    if kind is None and active is None:
        raise click.UsageError("Give --kind, --open or --close.")
    with existing_database(settings) as database, database.write() as db:
        staff.change(db, account := _account(db, username), kind=kind, active=active, by=None)
        appointments.unassign_outsider(db, account, by=None)


@user.command()
@with_settings
def first(settings: "Settings") -> None:
    """Print a link that creates the first administrator, unless there is one."""
    from rlwm_lab.services.accounts import links

    with existing_database(settings) as database, database.write() as db:
        link = links.first_account(db, settings)
    if link is None:
        raise InputError("There is an administrator. `rlwm user reset` lets one in again.")
    click.echo(link)


def _account(db: "Db", username: str) -> "Staff":
    from rlwm_lab.services.accounts import staff

    if account := staff.find(db, username):
        return account
    raise InputError(f"There is no account {username}. `rlwm user list` shows them all.")
