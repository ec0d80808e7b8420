"""Simulated participants on a design."""

from typing import Any

import numpy as np
import pandas as pd

from rlwm.design import DEFAULT_PRESET, Design, load_design
from rlwm.errors import InputError
from rlwm.models._engine.layout import LATENTS, Floats
from rlwm.models._engine.scale import Cell, from_shares, scale_of, to_shares
from rlwm.models._engine.trial_arrays import as_arrays
from rlwm.models.catalog import Model, find_model
from rlwm.models.forward import Agent, Values, fitted_rows
from rlwm.models.suitability import lacking
from rlwm.plan import Block, Plan, draw_plan
from rlwm.trials import as_trials

_PLANNED = ("block", "trial", "set_size", "stimulus", "correct_action", "condition")


def cells_of(design: Design) -> tuple[Cell, ...]:
    conditions = design.condition_names or ("",)
    return tuple((size, name) for size in sorted(set(design.set_sizes)) for name in conditions)


def as_design(design: str | Design) -> Design:
    return design if isinstance(design, Design) else load_design(design)


def _require_playable(model: Model, design: Design) -> None:
    if what := lacking(model, design):
        raise InputError(f"Model {model.name} needs {what}, which this design lacks.")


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

    Examples
    --------
    >>> import rlwm
    >>> people = rlwm.models.draw_parameters("rlwm_2024", 3, given={"capacity": 4})
    >>> people["capacity"].tolist()
    [4, 4, 4]
    """
    model, design, given = find_model(model), as_design(design), dict(given or {})
    _require_playable(model, design)
    names = model.parameter_names(design.set_sizes, design.condition_names)
    if unknown := [name for name in given if name not in names]:
        raise InputError(
            f"Model {model.name} has no parameter {unknown[0]} on this design. "
            f"It has {', '.join(names)}."
        )
    if n_participants < 1:
        raise InputError("Simulate at least one participant.")
    rng = np.random.default_rng([seed, 0])
    scale = scale_of(model, cells_of(design))
    lows, highs = np.sort(scale.ranges).T
    spans = np.where(highs > lows, highs - lows, 1)
    ends = from_shares((scale.typical - lows) / spans)
    shape = (n_participants, len(scale.names))
    points = rng.normal(ends.mean(axis=0), np.maximum((ends[1] - ends[0]) / 3.92, 0.01), shape)
    table = pd.DataFrame(lows + (highs - lows) * to_shares(points), columns=scale.names)
    if model.integer:
        table[model.integer] = rng.choice(model.whole_values, n_participants)
    table, held = table.assign(**model.fixed, **given), {*model.fixed, *given}
    for greater, lesser in scale.orders:
        if lesser not in held:
            table[lesser] = table[lesser].clip(upper=table[greater])
        elif greater not in held:
            table[greater] = table[greater].clip(lower=table[lesser])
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
    """The trials of simulated people, each on a plan of their own, with its feedback.

    Only a model of response times gives RTs, and only one with `+test` plays the test phase.
    Nobody misses a trial, however slow.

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

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2024", {"capacity": 3}, n_participants=2)
    >>> trials["participant"].nunique()
    2
    """
    model, design = find_model(model), as_design(design)
    _require_playable(model, design)
    if not isinstance(parameters, pd.DataFrame):
        parameters = draw_parameters(
            model, n_participants, design=design, given=parameters, seed=seed
        )
    played = {}
    unpictured = tuple(
        condition.model_copy(update={"categories": ()}) for condition in design.conditions
    )
    design = design.model_copy(update={"conditions": unpictured})
    for number, (label, values) in enumerate(fitted_rows(parameters, model).items(), start=1):
        rng = np.random.default_rng([seed, number])
        plan = draw_plan(design, int(rng.integers(2**62)), _stand_in_pictures(design))
        played[label] = _play(plan, model, values, rng)
    if not played:
        raise InputError(f"The parameter table has no values for model {model.name}.")
    parts = [(label, *part) for label, own in played.items() for part in own.items()]
    labels, phases, columns = zip(*parts, strict=True)
    lengths = [len(part["trial"]) for part in columns]
    table = pd.DataFrame(
        {"participant": np.repeat(labels, lengths), "phase": np.repeat(phases, lengths)}
        | {name: np.concatenate([part[name] for part in columns]) for name in columns[0]}
    )
    table["condition"] = table["condition"].map(dict(enumerate(design.condition_names)))
    has = {
        "condition": design.conditions,
        "feedback": not all(rule.is_plain for rule in design.rules),
        "points": any(rule.points for rule in design.rules),
    }
    extras = {name: table.pop(name) for name in has}
    extras = {name: column for name, column in extras.items() if has[name]}
    return as_trials(table.assign(n_actions=design.n_actions, **extras))


def _stand_in_pictures(design: Design) -> dict[str, list[str]]:
    """The models never see a picture, and the built-in ones run out at set size 6."""
    size = max(*design.set_sizes, design.practice_set_size)
    return {str(c): [f"{c}/{p}" for p in range(size)] for c in range(len(design.set_sizes) + 1)}


def _planned(plan: Plan, shown: list[tuple[Block, int, int]]) -> dict[str, Floats]:
    """The columns _PLANNED for each block, trial number and stimulus."""
    codes: dict[Any, int] = {name: n for n, name in enumerate(plan.design.condition_names)}
    rows = [
        (b.number, trial, b.set_size, s, b.correct_actions[s - 1], codes.get(b.condition, -1))
        for b, trial, s in shown
    ]
    return dict(zip(_PLANNED, np.array(rows, float).T, strict=True))


def _answered(columns: dict[str, Floats], actions: Any) -> dict[str, Floats]:
    correct = (actions == columns["correct_action"]).astype(float)
    unknown = dict.fromkeys(("rt_ms", "feedback", "points"), np.full(len(correct), np.nan))
    return columns | {"action": actions.astype(float), "correct": correct} | unknown


def _play(
    plan: Plan, model: Model, values: Values, rng: np.random.Generator
) -> dict[str, dict[str, Floats]]:
    """The columns of each phase. Each block is played in full, then cut where it would end."""

    def agent(learning: dict[str, Floats], test: dict[str, Floats] | None = None) -> Agent:
        own = learning | {"n_actions": np.array([plan.design.n_actions])}
        session = as_arrays("", own, conditions=plan.design.condition_names, tested=test)
        return Agent(session, model, values)

    blocks = plan.learning
    shown = [(b, trial, s) for b in blocks for trial, s in enumerate(b.sequence, start=1)]
    columns = _planned(plan, shown)
    feedback, points = (
        np.concatenate([getattr(b, name) or np.tile(plain, (len(b.sequence), 1)) for b in blocks])
        for name, plain in (("feedback", (0, 1)), ("points", (np.nan, np.nan)))
    )
    played = agent(_answered(columns, columns["correct_action"])).choose(1, rng, feedback.T)
    columns = _answered(columns, played.actions[0] + 1)
    correct, block = columns["correct"] == 1, columns["block"].astype(int)
    for name, either in (("feedback", feedback), ("points", points)):
        columns[name] = np.where(correct, either[:, 1], either[:, 0])
    if played.rt_ms is not None:
        columns["rt_ms"] = played.rt_ms[0]
    lengths = [_length(b, correct[block == b.number].tolist()) for b in blocks]
    kept = columns["trial"] <= np.take(lengths, block - 1)
    learning = {name: column[kept] for name, column in columns.items()}
    if not model.test:
        return {"learning": learning}
    test = _planned(plan, [(blocks[b - 1], n, s) for n, (b, s) in enumerate(plan.test, start=1)])
    tested = agent(learning, _answered(test, test["correct_action"]))
    actions = tested.choose(1, rng, feedback[kept].T, copied=kept[kept]).test_actions[0]
    return {"learning": learning, "test": _answered(test, actions + 1)}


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

    References
    ----------
    Collins & Frank (2018). Within- and across-trial dynamics of human EEG reveal cooperative
    interplay between reinforcement learning and working memory. doi:10.1073/pnas.1720963115

    Examples
    --------
    >>> import rlwm
    >>> list(rlwm.models.interaction_curves().columns)
    ['interaction', 'wm', 'iteration', 'q', 'delta']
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
