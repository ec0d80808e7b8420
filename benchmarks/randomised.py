"""How often a randomised study's report finds effects that are absent, and one that is there.

    python dev.py benchmark randomised [--studies 20] [--people 24] [--planted 1.5] [--model NAME]

Each study has two arms, two visits, the gain_loss design and a questionnaire. The server's own
rules assign, draw and score, the bots' minds answer, and `rlwm.analyze` tests. The bots follow
none of the fitted models.
"""

import argparse
import time
from random import Random

import pandas as pd
from scipy import stats

import rlwm
from rlwm.analysis_plan import AnalysisPlan
from rlwm.design import PRESETS
from rlwm.plan import draw_plan
from rlwm.settings import AnalysisSettings
from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.domain.questionnaires import Item, Option, Questionnaire
from rlwm_lab.services.bots.behaviours import Behaviour, Mind

DESIGN = PRESETS["gain_loss"]
ARMS = Allocation(arms=("sham", "verum"))
MOOD = Questionnaire(
    name="mood",
    scale=[Option(value=value, label="") for value in range(4)],
    items=[Item(name=f"q{n}", text="-", reversed=n % 2) for n in range(8)],
)
PLAN = AnalysisPlan(terms=("arm", "visit", "arm:visit", "mood_total"), outcomes=("accuracy",))


def play(plan, mind):
    for block in plan.learning:
        for index, stimulus in enumerate(block.sequence):
            picture, right = block.pictures[stimulus - 1], block.correct_actions[stimulus - 1]
            action, rt_ms = mind.answer(picture, block, is_test=False)
            feedback, points = block.outcome(index, action == right)
            mind.learn(picture, action, feedback)
            yield {
                "block": block.number,
                "trial": index + 1,
                "set_size": block.set_size,
                "stimulus": stimulus,
                "correct_action": right,
                "action": action,
                "correct": int(action == right),
                "rt_ms": rt_ms,
                "feedback": feedback,
                "points": points,
                "condition": block.condition,
            }


def simulate(seed, n_people, planted):
    """At their second visit, the arm verum forgets `planted` times as fast."""
    rng, assigned, trials, sessions = Random(seed), [], [], []
    for person in range(n_people):
        assigned.append(drawn := ARMS.draw(rng, DESIGN, assigned))
        forgetfulness, pace_ms, trait = rng.lognormvariate(0, 0.4), rng.gauss(520, 60), rng.random()
        for visit in (1, 2):
            factor = planted if (drawn.arm, visit) == ("verum", 2) else 1
            behaviour = Behaviour(forgetfulness=forgetfulness * factor, median_rt_ms=pace_ms)
            plan = draw_plan(DESIGN, rng.getrandbits(48), order=drawn.blocks)
            labels = {"participant": f"P{person}-v{visit}", "person": f"P{person}", "visit": visit}
            trials += [labels | row for row in play(plan, Mind(behaviour, rng, DESIGN.n_actions))]
            answers = {
                item.name: sum((rng.random() < trait) != item.reversed for _ in range(3))
                for item in MOOD.items
            }
            score = {"mood_total": MOOD.scores(answers)["total"], "status": "complete"}
            sessions.append(labels | drawn.cells(visit) | score)
    return pd.DataFrame(trials), pd.DataFrame(sessions)


def effects(seed, n_people, planted, model):
    """A row for each outcome and term, and whether its 95% interval leaves out 0."""
    trials, sessions = simulate(seed, n_people, planted)
    quietly = {"jobs": 1, "progress": False}
    if model:  # the fit that `analyze` would make, without its comparison of models
        formula = " + ".join(PLAN.terms)
        fit = rlwm.fit_population(trials, model, covariates=sessions, formula=formula, **quietly)
        table = fit.effects.rename(columns={"parameter": "outcome"})
    else:
        settings = AnalysisSettings(plan=PLAN, design=DESIGN)
        analysis = rlwm.analyze(trials, settings, sessions=sessions, fits=pd.DataFrame(), **quietly)
        table = analysis.measure_effects.dropna(subset="p").rename(columns={"measure": "outcome"})
    found = (table["low"] > 0) | (table["high"] < 0)
    print(f"Study {seed + 1}: {found.sum()} of {len(found)}", flush=True)
    return table.assign(study=seed, found=found)


def rate(table):
    """A study's tests are correlated, so the interval is over studies."""
    shares = 100 * table.groupby("study")["found"].mean()
    half = stats.t.ppf(0.975, len(shares) - 1) * shares.sem()
    counts = f"{table['found'].sum()} of {len(table)}"
    return f"{counts}, {shares.mean():.1f}% ± {half:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--people", type=int, default=24)
    parser.add_argument("--planted", type=float, default=1, help="1 is no effect")
    parser.add_argument("--model", help="test its parameters, in place of the model-free measures")
    given = parser.parse_args()
    table = pd.concat(
        effects(seed, given.people, given.planted, given.model) for seed in range(given.studies)
    )
    print(f"Found: {rate(table)}")
    for term, own in table.groupby("term"):
        print(f"  {term}: {rate(own)}")
    for term, own in table[table["outcome"] == "accuracy"].groupby("term"):
        print(f"Accuracy, {term}: {own['found'].sum()} found, mean {own['estimate'].mean():.3f}")
    print(f"{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
