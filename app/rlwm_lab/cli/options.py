"""Arguments and options that several commands share."""

import functools
import math
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rlwm.common.progress import Progress
from rlwm.common.words import comma_separated
from rlwm.design import DEFAULT_PRESET, PRESETS
from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, FitSettings, find_model

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_LOG_EVERY_S = 10


def progress() -> Progress:
    """A bar on a terminal. In a log, which a bar would flood, a line every so often."""
    if sys.stderr.isatty():
        return True
    last = time.monotonic()

    def tell(sentence: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY_S:
            last = time.monotonic()
            click.echo(sentence, err=True)

    return tell


def _model_names(text: str) -> list[str]:
    """The models that NAME or FILE.py stands for, either with any suffixes."""
    try:
        if not (file := re.fullmatch(r"(.*\.py)(\+.*)?", text, re.IGNORECASE)):
            return [find_model(text).name]
        from rlwm.models import check_model, load_models

        names = [find_model(model.name + (file[2] or "")).name for model in load_models(file[1])]
        for name in names:
            check_model(name)
        return names
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def _one_model(text: str) -> str:
    name, *others = _model_names(text)
    if others:
        raise click.BadParameter(f"{text} has several models, and this option takes one.")
    return name


def _all_models(_ctx: object, _option: object, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for text in texts for name in _model_names(text))


MODEL = click.types.FuncParamType(_one_model)
MODEL.name = "name"
MODEL_HELP = (
    f"{', '.join(BUILT_IN)}, or your own FILE.py. Add +rt, +test or +PARAMETER_by_condition."
)
models_option = click.option(
    "--model",
    "models",
    metavar="NAME",
    multiple=True,
    callback=_all_models,
    # So that other options can name a model from a file.
    is_eager=True,
    help=f"{MODEL_HELP} Repeat for several. [default: those that suit the data]",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Cores to use. [default: all]"
)
out_option = click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.",
)
design_option = click.option(
    "--design",
    metavar="PRESET_OR_FILE",
    default=DEFAULT_PRESET,
    show_default=True,
    help=f"{', '.join(PRESETS)}, or a TOML file.",
)

_READING = (
    click.argument(
        "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
    ),
    click.option(
        "--column",
        "columns",
        metavar="OURS=THEIRS",
        multiple=True,
        help="The file's name for one of our columns. Nothing after = means that it has none.",
    ),
    click.option(
        "--rt-unit",
        type=click.Choice(["ms", "s"]),
        help="The unit of the file's response times, where it is not plain.",
    ),
    click.option("--keys", metavar="A,B,C", help="The keys on offer, as the file writes them."),
    click.option(
        "--learning-phase",
        "learning_phases",
        metavar="VALUE",
        multiple=True,
        help="A value of the phase column that marks learning trials.",
    ),
    click.option(
        "--practice-blocks",
        metavar="N",
        type=click.IntRange(min=0),
        default=0,
        help="Leave out each participant's first N blocks.",
    ),
    click.option(
        "--visits",
        metavar="A,B",
        help="The names of the visits from first to last, where their order is not plain. "
        "With as-listed, each person's are in the order of the rows or files.",
    ),
)


def trial_files(command: Callable[..., None]) -> Callable[..., None]:
    """Add FILE... and the reading options, and pass the command what was read as `trials`."""

    @functools.wraps(command)
    def read_first(files: tuple[Path, ...], keys: str | None, **others: Any) -> None:
        from rlwm.reading import column_pairs, read_trials

        names = ("rt_unit", "learning_phases", "practice_blocks")
        options = {name: others.pop(name) for name in names}
        options["visits"] = comma_separated(others.pop("visits"))
        columns = column_pairs(others.pop("columns"))
        trials = read_trials(files, columns, keys=keys.split(",") if keys else (), **options)
        command(trials=trials, **others)

    for add in reversed(_READING):
        add(read_first)
    return read_first


def fit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a fit, and pass the command `fit_settings` and `jobs`.

    `fit_settings.model_fields_set` holds only what the user gave.
    """

    @models_option
    @click.option(
        "--min-rt-ms",
        type=click.FloatRange(0, 60_000),
        help="Skip trials whose RT is not above this. [default: skip none]",
    )
    @jobs_option
    @click.option("--seed", type=click.IntRange(min=0), help="For the search. [default: 0]")
    @functools.wraps(command)
    def with_fit_settings(
        models: tuple[str, ...], min_rt_ms: float | None, seed: int | None, **others: Any
    ) -> None:
        given = {"models": models or None, "min_rt_ms": min_rt_ms, "seed": seed}
        chosen = {name: value for name, value in given.items() if value is not None}
        if min_rt_ms is not None and math.isnan(min_rt_ms):
            raise InputError("--min-rt-ms must be a number.")
        command(fit_settings=FitSettings.model_validate(chosen), **others)

    return with_fit_settings
