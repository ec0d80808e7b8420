"""`rlwm study` and `rlwm invite`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm_lab.cli.installation import existing_database, with_settings
from rlwm_lab.cli.options import design_option

if TYPE_CHECKING:
    from rlwm_lab.domain.procedure import Language
    from rlwm_lab.settings import Settings

LANGUAGE = click.Choice(["en", "pt_BR", "es"], case_sensitive=False)


@click.group()
def study() -> None:
    """Create, list and copy studies."""


@study.command()
@click.argument("name")
@design_option
@click.option("--unsupervised", is_flag=True, help="Let every step start by itself.")
@click.option(
    "--language", type=LANGUAGE, default="en", show_default=True, help="What participants read."
)
@with_settings
def create(
    name: str, design: str, unsupervised: bool, language: "Language", settings: "Settings"
) -> None:
    """Create a study. Administrators see it at once, and can give it a team."""
    from rlwm.design import load_design
    from rlwm_lab.services.studies.rules import create_study
    from rlwm_lab.store.migrate import open_database

    chosen = load_design(design)
    with closing(open_database(settings)) as database, database.write() as db:
        made = create_study(db, name, chosen, supervised=not unsupervised, language=language)
    click.echo(f'Created "{made.name}": {settings.address}/studies/{made.id}')


@study.command("export")
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_settings
def export_study(name: str, file: Path, settings: "Settings") -> None:
    """Write a study's whole set-up, without people or data, to a new zip file."""
    from rlwm.errors import InputError
    from rlwm_lab.services.studies.rules import find_study
    from rlwm_lab.services.study_file import archive

    if file.exists():
        raise InputError(f"{file} exists already. Choose another name, or delete it first.")
    with existing_database(settings) as database, database.read() as db:
        file.write_bytes(archive.write(db, find_study(db, name)))
    click.echo(f"Wrote {file}")


@study.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", default="", help="If not the one in the file.")
@with_settings
def import_study(file: Path, name: str, settings: "Settings") -> None:
    """Create a study from a study file."""
    from rlwm_lab.services.jobs import queue
    from rlwm_lab.services.study_file import archive
    from rlwm_lab.store.migrate import open_database

    with file.open("rb") as opened:
        read = archive.read(file.name, opened.read(archive.MAX_FILE_BYTES + 1))
    with closing(open_database(settings)) as database:
        queue.create_tables(database)  # saving a plan asks for an analysis
        with database.write() as db:
            made = archive.create_study(db, read, name, by=None)
    click.echo(f'Created "{made.name}": {settings.address}/studies/{made.id}')


@study.command("list")
@with_settings
def list_studies(settings: "Settings") -> None:
    """Print the name of each study."""
    from rlwm_lab.services.studies.rules import names

    with existing_database(settings) as database, database.read() as db:
        for name in names(db):
            click.echo(name)


@click.command()
@click.argument("name")
@click.option("--count", type=int, default=1, show_default=True, help="How many people.")
@click.option("--language", type=LANGUAGE, help="If not the study's.")
@with_settings
def invite(name: str, count: int, language: "Language | None", settings: "Settings") -> None:
    """Add participants to a study, and print one link a line."""
    from rlwm_lab.services.notices.channels import leaves_safety_untold
    from rlwm_lab.services.studies import invitations
    from rlwm_lab.services.studies.rules import find_study

    with existing_database(settings) as database, database.write() as db:
        chosen = find_study(db, name)
        if leaves_safety_untold(db, settings, chosen):
            click.echo(
                "This study has marked answers, and nobody would be told of one. Before you send "
                f"these links, set up notices at {settings.address}/account/notices",
                err=True,
            )
        sessions = invitations.invite(db, chosen, count, language)
    for session in sessions:
        click.echo(invitations.link(settings, session))
