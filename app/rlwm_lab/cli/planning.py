"""`rlwm power`: how many people, and which design."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rlwm.design import DEFAULT_PRESET, PRESETS, load_design
from rlwm.errors import InputError
from rlwm.models.parameters import SMALLEST_EFFECT
from rlwm_lab.cli.options import MODEL, out_option

if TYPE_CHECKING:
    from rlwm.models.population import Population


@click.command()
@click.option("--model", required=True, type=MODEL, help="The model that you will fit.")
@click.option(
    "--design",
    "designs",
    metavar="PRESET_OR_FILE",
    multiple=True,
    default=[DEFAULT_PRESET],
    help=f"Repeat to compare others with the first. [default: {DEFAULT_PRESET}]",
)
@click.option(
    "--effect",
    "effects",
    metavar="PARAMETER=SIZE",
    multiple=True,
    required=True,
    help="In SDs between people. It may be 0. Repeat for several parameters.",
)
@click.option(
    "--participants",
    metavar="N",
    type=click.IntRange(3, 100_000),
    multiple=True,
    required=True,
    help="In each group; for a slope or a change, in all. Repeat for several.",
)
@click.option(
    "--test",
    type=click.Choice(["group", "slope", "change"]),
    default="group",
    show_default=True,
    help="A difference between two groups, a slope for each SD of a covariate, or a change "
    "between two visits.",
)
@click.option(
    "--smallest-effect",
    type=float,
    default=SMALLEST_EFFECT,
    show_default=True,
    help="In SDs. Gives the power to conclude that an absent effect is smaller than this.",
)
@click.option(
    "--stability",
    type=float,
    help="For a change: how true values correlate between visits. [default: the pilot's, or 0.7]",
)
@click.option("--propose", is_flag=True, help="Find the best design for the first effect.")
@click.option(
    "--minutes", type=float, help="The proposed design's time. [default: the first design's]"
)
@click.option(
    "--pilot",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Trials of people like yours. [default: the people of public studies]",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the simulation."
)
@out_option
def power(
    designs: tuple[str, ...],
    effects: tuple[str, ...],
    pilot: tuple[Path, ...],
    out: Path,
    **asked: Any,
) -> None:
    """Work out power against sample size, and reliability against minutes, before any data."""
    from rlwm.common.writing import csv_files, write_files
    from rlwm.models.planning import Question, plan_study

    asked["propose"] |= asked["minutes"] is not None
    named = {name if name in PRESETS else Path(name).name: load_design(name) for name in designs}
    if len(named) < len(set(designs)):
        raise InputError("Two of the designs' files have the same name. Rename one.")
    question = Question.of(designs=named, effects=_effects(effects), **asked)
    question.require_answerable()
    if pilot:
        question = question.model_copy(update={"population": _population(pilot, question.model)})
    plan = plan_study(question)
    # Not reliability.csv, which is the analysis's, and may be in the same folder.
    tables = {
        "power": plan.power,
        "designs": plan.designs,
        "expected_reliability": plan.reliability,
    }
    texts = {f"{name}.svg": svg for name, svg in plan.figures().items()}
    if plan.proposed:
        texts["proposed.toml"] = plan.proposed.to_toml()
    files = [*csv_files(tables), *((name, [text.encode()]) for name, text in texts.items())]
    compared = out / "designs.csv"
    had_proposal = compared.is_file() and b"\nproposed," in compared.read_bytes()
    write_files(out, files, [out / "proposed.toml"] if had_proposal else [])
    click.echo("\n".join([*plan.sentences(), f"The tables and plots are in {out}."]))


def _effects(texts: tuple[str, ...]) -> dict[str, float]:
    effects = {}
    for text in texts:
        name, _, size = map(str.strip, text.partition("="))
        if name in effects:
            raise InputError(f"--effect names {name} twice. Run the command once for each size.")
        try:
            effects[name] = float(size)
        except ValueError:
            raise InputError(f'--effect is "{text}", but it must be like wm_decay=0.5') from None
    return effects


def _population(files: tuple[Path, ...], model: str) -> "Population":
    from rlwm.models.population import fit_population
    from rlwm.reading import read_trials

    return fit_population(read_trials(files), model, brief=True).population
