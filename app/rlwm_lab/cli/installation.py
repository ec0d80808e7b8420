"""How commands find an installation: the `--data` option, and its database."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings
    from rlwm_lab.store.database import Database


def _load(_context: click.Context, _option: click.Parameter, data: Path | None) -> "Settings":
    from rlwm_lab.settings import load_settings

    return load_settings(data)


with_settings = click.option(
    "--data",
    "settings",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_load,
    help="The installation's folder.  [default: RLWM_DATA, or ./rlwm-data]",
)


def existing_database(settings: "Settings") -> "closing[Database]":
    """As `open_database`, but a mistyped folder is an error and not a new, empty installation."""
    from rlwm_lab.store.migrate import open_database

    file = settings.sqlite_file
    if settings.database_url is None and not (file.exists() and file.stat().st_size):
        raise InputError(f"There is no installation in {settings.data}. Name it with --data.")
    return closing(open_database(settings))
