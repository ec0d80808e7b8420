"""Simulated participants on a design."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rlwm.design import DEFAULT_PRESET, Design, load_design
from rlwm.errors import InputError
from rlwm.models._problem import Scale
from rlwm.models._recurrence import LATENTS, Integers
from rlwm.models._trial_arrays import as_arrays
from rlwm.models.catalog import Model, find_model
from rlwm.models.forward import Agent, Values, fitted_rows
from rlwm.plan import Block, Plan, draw_plan
from rlwm.trials import as_trials

_PLAYED = ("block", "trial", "set_size", "stimulus", "correct_action")


def as_design(design: str | Design) -> Design:
    return design if isinstance(design, Design) else load_design(design)


def draw_parameters(
    model: str | Model,
    n_participants: int,
    *,
    design: str | Design = DEFAULT_PRESET,
    given: Values | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A parameter table of people from the typical population, but for the values `given`.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    n_participants : int
        How many people to simulate.
    design : str or Design, optional
        A design, a preset's name or a TOML file.
    given : Values, optional
        Values, by name, that everyone shares.
    seed : int, default 0
        The same seed gives the same result.

    Returns
    -------
    pandas.DataFrame
        A row for each person.
    """
    model, sizes, given = find_model(model), tuple(as_design(design).set_sizes), dict(given or {})
    names = model.parameter_names(sizes)
    if unknown := [name for name in given if name not in names]:
        raise InputError(
            f"Model {model.name} has no parameter {unknown[0]} on this design. "
            f"It has {', '.join(names)}."
        )
    if n_participants < 1:
        raise InputError("Simulate at least one participant.")
    rng = np.random.default_rng([seed, 0])
    scale = Scale(replace(model, rl_decays_slower=False), sizes)
    points = rng.normal(scale.typical_mean, scale.typical_sd, (n_participants, len(scale.names)))
    table = pd.DataFrame(scale.values(points), columns=scale.names)
    if "capacity" in names:
        table["capacity"] = rng.choice(model.capacities, n_participants)
    table = table.assign(**model.fixed, **given)
    if model.rl_decays_slower:
        if "rl_decay" not in {*model.fixed, *given}:
            table["rl_decay"] = table["rl_decay"].clip(upper=table["wm_decay"])
        elif "wm_decay" not in {*model.fixed, *given}:
            table["wm_decay"] = table["wm_decay"].clip(lower=table["rl_decay"])
    labels = [str(number) for number in range(1, n_participants + 1)]
    return table.assign(participant=labels, model=model.name)[["participant", "model", *names]]


def simulate(
    model: str | Model,
    parameters: Values | pd.DataFrame | None = None,
    *,
    design: str | Design = DEFAULT_PRESET,
    n_participants: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """The learning trials of simulated people, each on a plan of their own. They have no RTs.

    `parameters` is a table with a row for each person, or values that `n_participants` people
    share, in which case any left out are drawn as by `draw_parameters`.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    parameters : Values or pandas.DataFrame, optional
        A parameter table, or values by name.
    design : str or Design, optional
        A design, a preset's name or a TOML file.
    n_participants : int, default 1
        How many people to simulate.
    seed : int, default 0
        The same seed gives the same result.

    Returns
    -------
    pandas.DataFrame
        A trial table.
    """
    model, design = find_model(model), as_design(design)
    if not isinstance(parameters, pd.DataFrame):
        parameters = draw_parameters(
            model, n_participants, design=design, given=parameters, seed=seed
        )
    played = {}
    for number, (label, values) in enumerate(fitted_rows(parameters, model).items(), start=1):
        rng = np.random.default_rng([seed, number])
        plan = draw_plan(design, int(rng.integers(2**62)), _stand_in_pictures(design))
        played[label] = _play(plan, model, values, rng)
    if not played:
        raise InputError(f"The parameter table has no values for model {model.name}.")
    table = pd.DataFrame(np.concatenate(list(played.values())), columns=[*_PLAYED, "action"])
    table.insert(0, "participant", np.repeat(list(played), [len(own) for own in played.values()]))
    table.insert(1, "phase", "learning")
    correct = (table["action"] == table["correct_action"]).astype(int)
    return as_trials(table.assign(correct=correct, rt_ms=np.nan, n_actions=design.n_actions))


def _stand_in_pictures(design: Design) -> dict[str, list[str]]:
    """The models never see a picture, and the built-in ones run out at set size 6."""
    size = max(*design.set_sizes, design.practice_set_size)
    return {str(c): [f"{c}/{p}" for p in range(size)] for c in range(len(design.set_sizes) + 1)}


def _play(plan: Plan, model: Model, values: Values, rng: np.random.Generator) -> Integers:
    """Rows of _PLAYED and the action. Each block is played in full, then cut where it would end."""
    rows = np.array(
        [
            (block.number, trial, block.set_size, stimulus, block.correct_actions[stimulus - 1])
            for block in plan.learning
            for trial, stimulus in enumerate(block.sequence, start=1)
        ]
    )
    columns = dict(zip(_PLAYED, rows.T.astype(float), strict=True))
    flawless = {"action": columns["correct_action"], "correct": np.ones(len(rows))}
    session = as_arrays("", columns | flawless | {"n_actions": np.array([plan.design.n_actions])})
    actions = Agent(session, model, values).choose(1, rng)[0] + 1
    correct = actions == columns["correct_action"]
    lengths = [_length(b, correct[rows[:, 0] == b.number].tolist()) for b in plan.learning]
    block, trial = rows[:, 0], rows[:, 1]
    return np.column_stack([rows, actions]).compress(trial <= np.take(lengths, block - 1), axis=0)


def _length(block: Block, outcomes: list[bool]) -> int:
    if block.stop is None:
        return len(outcomes)
    return next(n for n in range(1, len(outcomes) + 1) if block.is_over(outcomes[:n]))


def interaction_curves(
    n_iterations: int = 9, n_actions: int = 3, *, learning_rate: float = 0.1, eta: float = 0.5
) -> pd.DataFrame:
    """Q and δ by iteration for a picture always answered rightly (Collins & Frank 2018).

    Under competition, strong WM scales RL's update by `eta`. Under cooperation, it supplies
    1 - `eta` of RL's expectation. Weak WM does neither.

    Parameters
    ----------
    n_iterations : int, default 9
        Presentations of the picture.
    n_actions : int, default 3
        Keys on offer.
    learning_rate : float, default 0.1
        RL's learning rate.
    eta : float, default 0.5
        RL's share when WM is strong, from 0 to 1.

    Returns
    -------
    pandas.DataFrame
        A row for each account, strength of WM and iteration.
    """
    if not (0 <= learning_rate <= 1 and 0 <= eta <= 1):
        raise InputError("learning_rate and eta must lie in [0, 1].")
    ones = np.ones(n_iterations)
    columns = dict.fromkeys(("block", "set_size", "stimulus", "action", "correct"), ones)
    session = as_arrays("", columns | {"correct_action": ones, "n_actions": np.array([n_actions])})
    competitive = Model("competitive", "", "", beta=1, free=("learning_rate", "wm_weight"))
    cooperative = competitive.variant("cooperative", coupled=True)
    curves = []
    for model in (competitive, cooperative):
        for wm, share in (("strong", eta), ("weak", 1.0)):
            rate = learning_rate if model.coupled else learning_rate * share
            held = Agent(session, model, {"learning_rate": rate, "wm_weight": 1 - share}).latents()
            labels = {"interaction": model.name, "wm": wm, "iteration": np.cumsum(ones, dtype=int)}
            values = {name: held[:, LATENTS.index(name)] for name in ("q", "delta")}
            curves.append(pd.DataFrame(labels | values))
    return pd.concat(curves, ignore_index=True)
