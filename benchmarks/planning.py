"""`rlwm power` against whole population fits of simulated studies, and its proposed designs.

python -m benchmarks.planning [STUDIES]    # for each scenario
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

from rlwm.design import DEFAULT_PRESET, PRESETS
from rlwm.models import simulate
from rlwm.models.catalog import find_model
from rlwm.models.planning import Question, plan_study
from rlwm.models.planning._precision import Precision
from rlwm.models.planning._proposal import propose
from rlwm.models.planning.question import USUAL_STABILITY
from rlwm.models.population import default_population, fit_population, to_natural

MODEL, DESIGN = "rlwm_2024", PRESETS[DEFAULT_PRESET]
# Three effects in each study, so that one fit checks three powers and the absent effects' too.
SCENARIOS = {
    "group": (20, {"learning_rate": 1.2, "wm_decay": 0.8, "stickiness": -0.8}),
    "slope": (30, {"learning_rate": 0.6, "wm_decay": 0.6, "stickiness": -0.4}),
    "change": (20, {"learning_rate": 0.8, "wm_decay": 0.5, "stickiness": -0.5}),
}


def one_study(test, n, effects, seed):
    """The effects that the whole fit finds, in people who are drawn without the planner."""
    rng, people = np.random.default_rng(seed), default_population(MODEL)
    spread = np.array(people.residual_covariance)
    shift = np.array([effects.get(name, 0) for name in people.parameters]) * np.diag(spread) ** 0.5
    x = rng.normal(size=n) if test == "slope" else np.repeat([0, 1], n)
    own = rng.multivariate_normal(0 * shift, spread, len(x))
    person = np.arange(len(x))
    if test == "change":
        person, lasting = person % n, rng.multivariate_normal(0 * shift, spread, n)
        own = USUAL_STABILITY**0.5 * lasting[person] + (1 - USUAL_STABILITY) ** 0.5 * own
    points = pd.DataFrame(people.mean + own + np.outer(x, shift), columns=list(people.parameters))
    labels = [str(number) for number in range(len(x))]
    truth = to_natural(MODEL, points).assign(participant=labels)
    term = {"group": "group", "slope": "score", "change": "visit"}[test]
    table = pd.DataFrame({"participant": labels, "person": person.astype(str), term: x + 1})
    trials = simulate(MODEL, truth, design=DESIGN, seed=seed)
    fit = fit_population(
        trials, MODEL, covariates=table, formula=term, seed=seed, jobs=1, brief=True
    )
    found = fit.effects.set_index("parameter")
    low, high = found["low"], found["high"]
    return found.assign(found=(low > 0) | (high < 0), z=1.96 * (high + low) / (high - low))


def agreement(n_studies):
    rows = []
    for test, (n, effects) in SCENARIOS.items():
        absent = dict.fromkeys(default_population(MODEL).parameters, 0.0)
        question = Question(
            model=MODEL,
            designs={"own": DESIGN},
            effects=absent | effects,
            participants=[n],
            test=test,
        )
        began = time.process_time()
        planned = plan_study(question).power.set_index("parameter")["power"]
        took_s, began = time.process_time() - began, time.process_time()
        fits = pd.concat(one_study(test, n, effects, 1000 + seed) for seed in range(n_studies))
        print(f"{test}: {took_s:.0f} CPU s, against {time.process_time() - began:.0f} for the fits")
        for name in [*effects, "absent"]:
            names = [name] if name in effects else list(absent.keys() - effects.keys())
            own = fits.loc[names]
            smooth = np.mean([_smoothed(fits.loc[name, "z"]) for name in names])
            share = own["found"].mean()
            error = np.sqrt(max(share * (1 - share), 0.01) / len(own))
            rows.append(
                (test, name, effects.get(name, 0), planned[names].mean(), share, error, smooth)
            )
        columns = ["test", "parameter", "size", "planned", "counted", "se", "smoothed"]
        table = pd.DataFrame(rows, columns=columns)
        print(table[table["test"] == test].round(3).to_string(index=False), flush=True)
    present = table[table["size"] != 0]
    print(
        "Mean of planned less counted:", round((present["planned"] - present["counted"]).mean(), 3)
    )


def _smoothed(z):
    """Counting wastes studies. A normal fitted to how far each interval is from 0 wastes less."""
    return stats.norm.sf(1.96, z.mean(), z.std()) + stats.norm.cdf(-1.96, z.mean(), z.std())


def gains(n_people=500):
    """Each design is judged on other people than those that it was chosen on."""
    model = find_model(MODEL)
    asked = {"model": MODEL, "designs": {"own": DESIGN}, "participants": [50]}
    judge = Question(**asked, effects={"noise": 0}, seed=7)
    default = Precision.simulated(judge, model, DESIGN, 2 * n_people)
    for parameter in ("learning_rate", "wm_decay", "capacity"):
        j = default.names.index(parameter)
        print(f"{parameter}: default, {default.minutes:.0f} min, worth {default.worth[j]:.2f}")
        for share in (1, 0.5):
            question = Question(**asked, effects={parameter: 0})
            design = propose(question, model, parameter, share * default.minutes)
            found = Precision.simulated(judge, model, design, n_people)
            print(
                f"  {sorted(design.set_sizes)} x {design.presentations}, {found.minutes:.0f} min, "
                f"worth {found.worth[j]:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    gains()
    agreement(int(sys.argv[1]) if sys.argv[1:] else 100)
