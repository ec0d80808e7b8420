"""Does the default search reach the optimum on people that it was not tuned on?

Simulates people on several designs, ordinary and odd, and sets each default fit against a long
search from random starts. With --real, it also fits the data of Collins & Frank 2018.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd

import rlwm
from rlwm.models._engine.objective import EDGE
from rlwm.models._engine.scale import Scale, from_shares
from rlwm.models._engine.trial_arrays import TrialArrays, checked, sessions
from rlwm.models._optimiser.surface import Surface
from rlwm.models.simulation import cells_of

DEFAULT = rlwm.Design()
DESIGNS = {
    **{
        name: rlwm.PRESETS[name]
        for name in ("weydmann2023", "collins2018", "collins_frank2018", "short")
    },
    "two keys": DEFAULT.changed(keys=("f", "j"), set_sizes=(2, 3, 4, 5) * 3, presentations=12),
    "four keys": DEFAULT.changed(keys=("d", "f", "j", "k"), set_sizes=(2, 4, 8) * 3),
    "sizes 1-8": DEFAULT.changed(set_sizes=(*range(1, 9), 2, 3, 4), presentations=12),
}
KINDS = ("typical", "typical", "any parameters", "gives up halfway", "guesses")


def simulated_people(n: int, seed: int) -> Iterator[pd.DataFrame]:
    rng = np.random.default_rng(seed)
    for number in range(n):
        name, kind = list(DESIGNS)[number % len(DESIGNS)], KINDS[number % len(KINDS)]
        design, model = DESIGNS[name], rlwm.MODELS[rng.choice(list(rlwm.MODELS))]
        given = {}
        if kind == "any parameters":
            scale = Scale(model, cells_of(design))
            values = scale.values(from_shares(rng.random(len(scale.names)) ** 2))
            given = dict(zip(scale.names, values, strict=True))
        trials = rlwm.simulate(model, given, design=design, seed=int(rng.integers(2**31)))
        attentive = {"gives up halfway": len(trials) // 2, "guesses": 0}.get(kind, len(trials))
        guesses = rng.integers(1, design.n_actions + 1, len(trials))
        action = trials["action"].where(trials.index < attentive, guesses)
        action = action.mask(rng.random(len(trials)) < 0.01)
        correct = (action == trials["correct_action"]).astype("Int64")
        yield trials.assign(participant=f"{number}:{name}:{kind}", action=action, correct=correct)


def long_search(person: TrialArrays, model: rlwm.Model, n_starts: int) -> float:
    """Starts are unscreened: half uniform on the search scale, half on a square-root scale."""
    surface, rng = Surface(person, model), np.random.default_rng(1)
    shape = (n_starts // 2, surface.k)
    lowest = []
    for capacity in surface.capacities:
        starts = np.vstack([rng.uniform(-EDGE, EDGE, shape), from_shares(rng.random(shape) ** 2)])
        lowest.append(surface.descend(starts, np.full(len(starts), capacity), 1e-4).costs.min())
    return min(lowest)


def summary(excess: pd.Series) -> dict[str, float]:
    return {
        "fits": len(excess),
        "within 0.05 (%)": 100 * (excess <= 0.05).mean(),
        "worst": excess.max(),
        "better by 0.05": (excess < -0.05).sum(),
    }


def against_file(folder: Path, name: str, min_rt_ms: float | None) -> pd.Series:
    known = pd.read_csv(folder / name, dtype={"participant": str})
    trials = rlwm.read_trials(folder / "trials.csv")
    fits = rlwm.fit(trials, known["model"].unique(), min_rt_ms=min_rt_ms, jobs=1)
    both = fits.merge(known, on=["participant", "model"], suffixes=("", "_known"))
    return both["nll"] - both["nll_known"]


@click.command(help=__doc__)
@click.option("--people", "n", default=70, show_default=True)
@click.option("--starts", default=200, show_default=True, help="For each model and capacity.")
@click.option("--seed", default=2027, show_default=True)
@click.option("--real", type=click.Path(exists=True, path_type=Path), help="That data's folder.")
@click.option("--model", "names", multiple=True, help="Of choices. [default: the nine]")
def main(n: int, starts: int, seed: int, real: Path | None, names: tuple[str, ...]) -> None:
    trials = pd.concat(simulated_people(n, seed), ignore_index=True)
    models = [rlwm.MODELS[name] for name in names or rlwm.MODELS]
    fits = rlwm.fit(trials, models, jobs=1)
    longer = [long_search(p, m, starts) for p in sessions(checked(trials)) for m in models]
    excess = fits["nll"] - longer
    kinds = fits["participant"].str.split(":").str[-1]
    rows = {kind: summary(own) for kind, own in excess.groupby(kinds, sort=False)}
    rows["all simulated"] = summary(excess)
    if real:
        rows["real, best known"] = summary(against_file(real, "best_known.csv", None))
        rows["real, published"] = summary(against_file(real, "published_fits.csv", 150))
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
