"""`rlwm fit`, `rlwm simulate` and `rlwm recover`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, FitSettings, find_model, parameter_columns
from rlwm.models.suitability import lead_model
from rlwm_lab.cli import exported
from rlwm_lab.cli.options import (
    EXISTING_FILE,
    MODEL,
    MODEL_HELP,
    design_option,
    fit_options,
    jobs_option,
    models_option,
    out_option,
    progress,
    trial_files,
)

if TYPE_CHECKING:
    import pandas as pd

    from rlwm.common.writing import Chunks

    Tables = dict[str, Chunks]
_seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same people.",
)
_participants_option = click.option(
    "--participants",
    type=click.IntRange(1, 20_000),
    default=30,
    show_default=True,
    help="People to simulate from a model.",
)


@click.command()
@trial_files
@out_option
@fit_options
@click.option("--latents", is_flag=True, help="Also write each trial's Q, W and δ to latents.csv.")
def fit(
    trials: "pd.DataFrame", out: Path, fit_settings: FitSettings, jobs: int | None, latents: bool
) -> None:
    """Fit the models to each participant in FILE..., and check the data's quality.

    Every model is fitted to each person by maximum likelihood, and briefly to everyone at once.
    The first --model, or else rlwm_2024, gets the long population fit, which runs until it has
    converged and takes most of the time. With unreliable feedback that is rlwm_probabilistic.
    """
    from rlwm import models
    from rlwm.checks.curves import learning_curves
    from rlwm.checks.history import with_history
    from rlwm.common.writing import earlier_tables

    quality, left_out = exported.checked(trials)
    out.mkdir(parents=True, exist_ok=True)
    tables: Tables = {"quality": quality, "learning_curves": learning_curves(with_history(trials))}
    names, min_rt_ms = fit_settings.models_for(trials), fit_settings.min_rt_ms
    parameters = models.fit(trials, names, min_rt_ms=min_rt_ms, seed=fit_settings.seed, jobs=jobs)
    counted = parameters[~parameters["participant"].isin(left_out)]
    comparison = models.compare(counted)
    theirs = trials[~trials["participant"].isin(left_out)] if left_out else trials
    hierarchical = _hierarchical(theirs, counted, fit_settings, jobs)
    tables |= {"parameters": parameters, "comparison": comparison, "hierarchical": hierarchical}
    if latents and len(comparison):
        tables["latents"] = (
            models.latents(trials, name, parameters, min_rt_ms=min_rt_ms) for name in names
        )
    _write(out, tables, earlier=earlier_tables(out, {"latents.csv": ["participant", "phase"]}))
    everyone = trials["participant"].unique().tolist()
    notes = parameters.groupby("participant")["note"].unique()
    for participant in everyone:
        for note in filter(None, notes.get(participant, ["Not fitted: no learning trials."])):
            click.echo(f"Participant {participant}: {note}", err=True)
    if comparison.empty:
        raise InputError("Nobody could be fitted.")
    _show(comparison.drop(columns="n_participants"))
    if comparison["data"].nunique() > 1:
        click.echo("Only models of the same data can be compared.")
    if unsuited := [name for name in comparison["model"] if models.unsuitable(name, trials)]:
        click.echo(f"Feedback was unreliable, which {', '.join(unsuited)} cannot describe.")
    n_fitted = comparison["n_participants"].max()
    if left_out := left_out.intersection(everyone):
        click.echo(
            f"The settings keep {len(left_out)} out of the comparison and the group's estimates."
        )
    if hierarchical.empty:
        click.echo(f"Hierarchical estimates need {models.MIN_PEOPLE} people, so there are none.")
    click.echo(f"Fitted {n_fitted} of {len(everyone)} participants. The tables are in {out}.")


def _hierarchical(
    trials: "pd.DataFrame", parameters: "pd.DataFrame", settings: FitSettings, jobs: int | None
) -> "pd.DataFrame":
    """The population fit in full for the first model named, and briefly for the others."""
    from rlwm import models
    from rlwm.models.hierarchy import hierarchical_table

    primary, fits = lead_model(trials) if settings.follows_data else settings.models[0], []
    options: dict[str, Any] = {"min_rt_ms": settings.min_rt_ms, "seed": settings.seed, "jobs": jobs}
    options["progress"] = progress()
    for name, rows in parameters.dropna(subset="nll").groupby("model", sort=False):
        if len(rows) >= models.MIN_PEOPLE:
            own = trials[trials["participant"].isin(rows["participant"])]
            fits.append(models.fit_population(own, str(name), brief=name != primary, **options))
            if name == primary and fits[-1].warning:
                click.echo(fits[-1].warning, err=True)
    return hierarchical_table({fit.model: fit.estimates for fit in fits}, parameters)


def _parse_values(_ctx: object, _option: object, pairs: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (p.split("=") for p in pairs)}
    except ValueError:
        raise click.BadParameter("write NAME=NUMBER, such as noise=0.05") from None


@click.command()
@out_option
@click.option("--model", type=MODEL, default="rlwmi", show_default=True, help=MODEL_HELP)
@design_option
@_participants_option
@click.option(
    "--set",
    "given",
    metavar="NAME=NUMBER",
    multiple=True,
    callback=_parse_values,
    help="A value that everyone shares. Other parameters vary as in a typical population.",
)
@click.option(
    "--interaction",
    is_flag=True,
    help="Instead, the competitive and cooperative curves. Takes --set learning_rate and eta.",
)
@_seed_option
def simulate(
    out: Path,
    model: str,
    design: str,
    participants: int,
    given: dict[str, float],
    interaction: bool,
    seed: int,
) -> None:
    """Simulate participants, and write their trials and true parameters."""
    from rlwm import models

    if interaction:
        _write_interaction(out, design, given)
        return
    if (out / "trials.csv").exists() and not (out / "true_parameters.csv").exists():
        raise InputError(f"{out} holds a trials.csv that was not simulated. Choose another folder.")
    truth = models.draw_parameters(model, participants, design=design, given=given, seed=seed)
    trials = models.simulate(model, truth, design=design, seed=seed)
    _write(out, {"trials": trials, "true_parameters": truth})
    click.echo(f"Simulated {len(trials):,} trials of {model}. The tables are in {out}.")


def _write_interaction(out: Path, design: str, given: dict[str, float]) -> None:
    from rlwm.design import load_design
    from rlwm.models import interaction_curves
    from rlwm.models.plots import interaction_plot

    if given.keys() - {"learning_rate", "eta"}:
        raise InputError("With --interaction, --set takes only learning_rate and eta.")
    chosen = load_design(design)
    curves = interaction_curves(chosen.presentations, chosen.n_actions, **given)
    _write(out, {"interaction": curves}, {"interaction": interaction_plot(curves)})
    click.echo(f"The curves are in {out}.")


@click.command()
@out_option
@models_option
@design_option
@_participants_option
@click.option(
    "--like",
    type=EXISTING_FILE,
    help="Draw true values from this parameters.csv or hierarchical.csv, such as a pilot's.",
)
@jobs_option
@_seed_option
def recover(
    out: Path,
    models: tuple[str, ...],
    design: str,
    participants: int,
    like: Path | None,
    jobs: int | None,
    seed: int,
) -> None:
    """Find out whether a design can tell the parameters and the models apart."""
    import rlwm
    from rlwm.models.plots import confusion_plot, recovery_plot

    pilot = _read_parameters(like) if like else None
    out.mkdir(parents=True, exist_ok=True)
    found = rlwm.recover(
        models or None, design=design, n_participants=participants, like=pilot, seed=seed, jobs=jobs
    )
    summary = found.summary
    tables: Tables = {
        "recovery": summary,
        "estimates": found.estimates,
        "confusion": found.confusion,
    }
    plots = {f"recovery_{m}": recovery_plot(rows) for m, rows in found.estimates.groupby("model")}
    earlier = [out / f"recovery_{name}.svg" for name in BUILT_IN]
    earlier += [path for name in BUILT_IN for path in out.glob(f"recovery_{name}+*.svg")]
    _write(out, tables, plots | {"confusion": confusion_plot(found.confusion)}, earlier)
    _show(summary.drop(columns=["rmse", "rmse_hierarchical"]))
    click.echo("Share of each true model's people that each model wins by AIC:")
    _show(found.confusion)
    if len({find_model(name).data for name in found.confusion["true_model"]}) > 1:
        click.echo("Only models of the same data compete, so one that has no rival wins them all.")
    click.echo(f"The tables and plots are in {out}.")


def _read_parameters(path: Path) -> "pd.DataFrame":
    from rlwm.reading import read_table

    table = read_table(path, expected=("participant", "model"))
    table = table.rename(columns=lambda name: name.lower().replace(" ", "_"))
    if "model" in table:
        try:
            table["model"] = [find_model(name).name for name in table["model"]]
        except InputError as error:
            raise InputError(f"{path.name}: {str(error)[0].lower()}{str(error)[1:]}") from None
    named = [find_model(name) for name in table["model"].unique()] if "model" in table else []
    theirs = [name for name in table if any(m.family_of(str(name)) in m.families for m in named)]
    for name in dict.fromkeys([*parameter_columns(table.columns), *map(str, theirs)]):
        try:
            table[name] = table[name].str.replace(",", ".").replace(["", "NA"], "nan").astype(float)
        except ValueError as error:
            raise InputError(f"{path.name}: {name} must hold numbers ({error}).") from None
    return table


def _write(
    out: Path, tables: "Tables", plots: Mapping[str, str] = {}, earlier: Iterable[Path] = ()
) -> None:
    from rlwm.common.writing import csv_files, write_files

    drawn = [(f"{name}.svg", [svg.encode()]) for name, svg in plots.items()]
    write_files(out, [*csv_files(tables), *drawn], earlier)


def _show(table: "pd.DataFrame") -> None:
    click.echo(table.to_string(index=False, float_format="{:.2f}".format) + "\n")
