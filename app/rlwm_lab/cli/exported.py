"""An export's settings and tables, which go with its trials wherever a command reads those."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError
from rlwm.settings import MAX_SETTINGS_BYTES, AnalysisSettings

if TYPE_CHECKING:
    import pandas as pd

SETTINGS = "settings.toml"
# From the top of an export: where the CSV, Psych-DS and BIDS layouts keep it.
_PLACES = (SETTINGS, f"results/{SETTINGS}", f"derivatives/rlwm-lab/{SETTINGS}")


def settings_file() -> Path | None:
    """The settings beside the running command's FILE..., or the zip or workbook that has them."""
    found = {_settings_for(path.resolve()) for path in click.get_current_context().params["files"]}
    files = sorted(path for path in found if path)
    if len(files) > 1:
        raise InputError(
            f"{files[0]} and {files[1]} each have their own exclusions. "
            "Analyse the exports apart, or give `rlwm analyze` one --settings for both."
        )
    return next(iter(files), None)


def read_settings(path: Path | None) -> AnalysisSettings:
    if path is None:
        return AnalysisSettings()
    click.echo(f"Following the settings in {path}", err=True)
    packed = _packed_settings(path)
    return AnalysisSettings.from_toml(packed) if packed else AnalysisSettings.read(path)


def checked(trials: "pd.DataFrame") -> tuple["pd.DataFrame", set[str]]:
    """The quality table, and those whom the export's settings keep out of group results."""
    from rlwm.checks.history import with_history
    from rlwm.checks.quality import quality
    from rlwm.inclusion import participants

    settings = read_settings(settings_file())
    table = quality(with_history(trials), settings.careless_threshold)
    people = participants(table, settings, None)
    return table, {*settings.excluded, *settings.incomplete, *people.index[~people["included"]]}


def _settings_for(path: Path) -> Path | None:
    if _packed_settings(path):
        return path
    folder = path if path.is_dir() else path.parent
    described = (
        parent
        for parent in [folder, *folder.parents][:4]
        if (parent / "dataset_description.json").is_file()
    )
    top = next(described, None)
    return next(
        filter(Path.is_file, map(top.joinpath, _PLACES) if top else [folder / SETTINGS]), None
    )


def _packed_settings(path: Path) -> str | None:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        for name in filter(names.__contains__, _PLACES):
            with archive.open(name) as member:
                return member.read(MAX_SETTINGS_BYTES).decode(errors="replace")
    if "xl/workbook.xml" not in names:
        return None
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        if SETTINGS not in book.sheet_names:
            return None
        return "\n".join(
            str(row[0])
            for row in book.get_sheet_by_name(SETTINGS, load_merged_cells=False).to_python()
        )
