"""Fitting against plain numba and JAX, in CPU time on one core, and its growth."""

import os

# Idle BLAS threads spin, which would count against the baseline several times over.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import click
import pandas as pd
import psutil

import rlwm
from benchmarks.fitting_plain import PlainFitter
from rlwm.common.writing import write_csv
from rlwm.models import warm_up

Result = TypeVar("Result")
EXAMPLE = Path(__file__).parents[1] / "examples" / "two_rates.py"


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def against_plain(trials: pd.DataFrame, model: rlwm.Model) -> dict[str, float]:
    """Means over people. Ours is the public `rlwm.fit`, with its checks and intervals."""
    fit = partial(rlwm.fit, jobs=1, progress=False)
    with_rts = rlwm.MODELS[f"{model.name}+rt"] if "+rt" in model.suffixes else None
    people = [own for _, own in trials.groupby("participant", sort=False)]
    fit(people[0], [model, with_rts or model])
    fits, ours_s = timed(partial(fit, trials, model))
    rt_s = timed(partial(fit, trials, with_rts))[1] if with_rts else float("nan")
    plain_s, excess = 0.0, []
    for own, (_, ours) in zip(people, fits.iterrows(), strict=True):
        plain = PlainFitter(own, model)
        if abs(plain.at(ours) - ours["nll"]) > 0.01:
            raise click.ClickException(f"The baseline is not the model {model.name}.")
        nll, seconds = timed(plain.fit)
        plain_s, excess = plain_s + seconds, [*excess, ours["nll"] - nll]
    return {
        "plain (ms)": 1000 * plain_s / len(people),
        "ours (ms)": 1000 * ours_s / len(people),
        "plain / ours": plain_s / ours_s,
        "+rt / ours": rt_s / ours_s,
        "our NLL - plain's, worst": max(excess),
        "best": min(excess),
    }


def against_jax(trials: pd.DataFrame) -> dict[str, float]:
    """Means over people. Ours is the public `rlwm.fit`, with its checks and intervals."""
    from benchmarks.fitting_jax import JaxFitter

    rows = []
    for _, own in trials.groupby("participant"):
        baseline_nll, baseline = timed(JaxFitter(own).fit)
        fits, mean = timed(partial(rlwm.fit, own, "rlwmi", jobs=1, progress=False))
        nine = timed(partial(rlwm.fit, own, jobs=1, progress=False))[1]
        rows.append((baseline, mean, nine, fits["nll"].iloc[0] - baseline_nll))
    table = pd.DataFrame(rows, columns=["baseline", "one", "nine", "excess"])
    baseline, mean, nine, _ = table.mean()
    return {
        "people": len(table),
        "JAX, rlwmi (s)": baseline,
        "ours, rlwmi (s)": mean,
        "JAX / ours": baseline / mean,
        "ours, all nine (s)": nine,
        "all nine / JAX": nine / baseline,
        "our NLL - JAX's, worst": table["excess"].max(),
        "our NLL - JAX's, best": table["excess"].min(),
    }


@click.group(help=__doc__)
def main() -> None:
    warm_up()


@main.command()
@click.option("--people", default=8, show_default=True)
@click.option("--real", type=click.Path(exists=True), help="Real people instead, with 3 keys.")
@click.option("--model", "names", multiple=True, help="[default: the published, and the example]")
def speed(people: int, real: str | None, names: tuple[str, ...]) -> None:
    """Against the same model in plain numba."""
    # Our own unpublished model has no baseline in `fitting_plain.py`.
    published = [model for name, model in rlwm.models.BUILT_IN.items() if name != "wmh_extended"]
    models, rows = [*published, *rlwm.load_models(EXAMPLE)], {}
    for model in [rlwm.MODELS[name] for name in names] or models:
        if real:
            trials = first_people(real, people)
        else:
            player = model.name + "+rt" * (not model.has_rts)
            design = "mcdougle2021" if model.drives("wm_learning_rate") else "weydmann2023"
            trials = rlwm.simulate(player, design=design, n_participants=people, seed=2027)
        rows[model.name] = against_plain(trials, model)
        click.echo(f"{model.name}: {rows[model.name]}", err=True)
    print(pd.DataFrame(rows).T.round(2).to_string())


def first_people(file: str, n: int) -> pd.DataFrame:
    trials = rlwm.read_trials(file, verbose=False)
    return trials[trials["participant"].isin(trials["participant"].unique()[:n])]


@main.command()
@click.option("--people", default=16, show_default=True)
@click.option("--real", type=click.Path(exists=True), help="A file of real people, with 3 keys.")
def jax(people: int, real: str | None) -> None:
    """One person at a time, against JAX."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    files = {"simulated": rlwm.simulate("rlwmi", n_participants=people, seed=2027)}
    if real:
        files["real"] = first_people(real, people)
    print(pd.DataFrame({name: against_jax(own) for name, own in files.items()}).round(3))


@main.command()
@click.argument("sizes", type=int, nargs=-1, required=True)
@click.option("--model", "models", multiple=True, help="[default: all nine]")
def growth(sizes: tuple[int, ...], models: tuple[str, ...]) -> None:
    """The whole of `rlwm fit`, on every core, for files of SIZES people."""
    rows, command = {}, [sys.executable, "-m", "rlwm_lab", "fit", *(f"--model={m}" for m in models)]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "trials.csv"
            write_csv(rlwm.simulate("rlwmi", n_participants=size, seed=2027), file)
            rows[size] = watch([*command, file, "--out", folder])
    print(pd.DataFrame(rows).round(1))


def watch(command: list[str | Path]) -> dict[str, float]:
    start, peak, cpu = time.monotonic(), 0, 0.0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.05)
    if process.returncode:
        raise click.ClickException("rlwm fit failed.")
    return {"wall (s)": time.monotonic() - start, "CPU (s)": cpu, "peak memory (MB)": peak / 1e6}


if __name__ == "__main__":
    main()
