"""How much better `wmh_extended` describes people than `wmh_2024`, and at what cost.

    python dev.py benchmark extended_model prediction TRIALS.csv...
    python dev.py benchmark extended_model description TRIALS.csv...
    python dev.py benchmark extended_model twins TRIALS.csv...
    python dev.py benchmark extended_model planted

Each file is one study. Every third person, in the order of their numbers, had no part in choosing
the mechanisms. `prediction` scores only those, under priors estimated from the others.
"""

import argparse

import numpy as np
import pandas as pd

import rlwm
from benchmarks.population_prior import MIN_RT_MS, estimate, read_studies
from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.regressions import person_weights
from rlwm.models.parameters import EXTENSIONS
from rlwm.models.population import draw_people, split_blocks

MODELS = ("wmh_2024", "wmh_extended")
SHARED = list(rlwm.MODELS["wmh_2024"].free)
BRIEF = {"min_rt_ms": MIN_RT_MS, "brief": True, "jobs": 1}


def seen_and_unseen(trials):
    labels = sorted(trials["participant"].unique(), key=lambda label: int(label.split()[-1]))
    is_unseen = trials["participant"].isin(labels[2::3])
    return trials[~is_unseen], trials[is_unseen]


def predicted(trials, model, prior):
    """Each answered trial, with the model's values at the estimates from the other half."""
    halves = split_blocks(trials)
    fits = [rlwm.fit_population(half, model, prior=prior, **BRIEF).estimates for half in halves]
    parts = [
        rlwm.latents(half, model, estimates, min_rt_ms=MIN_RT_MS).merge(
            estimates[["participant", *SHARED]], on="participant"
        )
        for half, estimates in zip(halves, fits[::-1], strict=True)
    ]
    return pd.concat(parts).dropna(subset="choice_probability")


def features(table):
    """A row for each trial and key: what `wmh_2024` expects of it, and the block's history."""
    rows, chosen = [], []
    for _, block in table.groupby(["participant", "block"], sort=False):
        size, history = block["set_size"].iloc[0], []
        rewards, failures = np.zeros((2, size, 3))
        learned, seen = np.full(size, -1), np.full(size, -1)
        first_key = -1
        for t, trial in enumerate(block.itertuples()):
            s, a, r = trial.stimulus - 1, trial.action - 1, trial.correct
            held = np.array([[trial.q_1, trial.q_2, trial.q_3], [trial.w_1, trial.w_2, trial.w_3]])
            previous = np.eye(3)[history[-1][1]] if history else 0
            odds = np.exp(25 * (held + trial.stickiness * previous))
            policy = [1 - trial.wm_weight, trial.wm_weight] @ (odds / odds.sum(1, keepdims=True))
            policy = (1 - trial.noise) * policy + trial.noise / 3
            slips = [1 - reward for _, _, reward, was_learned in history if was_learned]
            shared = [size, t, t - seen[s] if seen[s] >= 0 else 0, (seen < seen[s]).sum()]
            shared += [sum(slips[-3:]), sum(slips[-10:]), learned[s] >= 0, policy.max()]
            for key in range(3):
                own = [key, policy[key], rewards[s, key], failures[s, key], learned[s] == key]
                own += [(np.delete(learned, s) == key).sum(), key == first_key]
                for lag in (1, 2, 3):
                    picture, pressed, reward, _ = history[-lag] if t >= lag else (-1, -1, 0, 0)
                    own += [(pressed == key) * (2 * reward - 1), picture == s]
                rows.append(own + shared + [getattr(trial, name) for name in SHARED])
                chosen.append(key == a)
            history.append((s, a, r, learned[s] >= 0))
            (rewards if r else failures)[s, a] += 1
            first_key, learned[s] = a if seen[s] < 0 else first_key, a if r else learned[s]
            seen[s] = t
    return np.array(rows, float), np.array(chosen)


def trees_nll(training, tests):
    from sklearn.ensemble import HistGradientBoostingClassifier

    trees = HistGradientBoostingClassifier(learning_rate=0.06, max_iter=600, random_state=0)
    trees.fit(*features(training))
    for table in tests:
        rows, chosen = features(table)
        chances = trees.predict_proba(rows)[:, 1].reshape(-1, 3)
        yield -np.log((chances / chances.sum(axis=1, keepdims=True)).ravel()[chosen]).mean()


def prediction(studies):
    seen, unseen = zip(*map(seen_and_unseen, studies.values()), strict=True)
    priors = {name: estimate(seen, name) for name in MODELS}
    models = {name: rlwm.MODELS[name] for name in MODELS}
    for name in EXTENSIONS:
        without = rlwm.MODELS["wmh_extended"].variant(f"without_{name}", fix={name: 0})
        models[without.name] = without
        priors[without.name] = priors["wmh_extended"].model_copy(update={"model": without.name})
    tables = {
        name: [predicted(trials, model, priors[name]) for trials in unseen]
        for name, model in models.items()
    }
    nll = {
        name: [-np.log(table["choice_probability"]).mean() for table in own]
        for name, own in tables.items()
    }
    training = pd.concat(predicted(trials, "wmh_2024", priors["wmh_2024"]) for trials in seen)
    nll["boosted trees"] = list(trees_nll(training, tables["wmh_2024"]))
    names = [
        f"{n} ({own['participant'].nunique()})" for n, own in zip(studies, unseen, strict=True)
    ]
    table = pd.DataFrame(nll, names).T
    gains = table.loc["wmh_2024"] - table
    print(gains.assign(mean=gains.mean(axis=1)).round(4).to_string())


def patterns(trials):
    history = with_history(trials)
    mistakes = errors(history).assign(is_large=lambda table: table["set_size"] > 3)
    avoidance = mistakes.groupby("is_large")["error_avoidance"].mean()
    weights = person_weights(history)
    # Of errors on learned pictures, how many go to a key that another picture has been rewarded for
    keys = history.assign(key=history["action"].where(history["correct"] == 1))
    known = keys.groupby(["participant", "block", "key"], observed=True)["trial"].min()
    slips = history[(history["correct"] == 0) & (history["previous_correct"] > 0)]
    since = known.reindex(pd.MultiIndex.from_frame(slips[["participant", "block", "action"]]))
    return {
        "delay weight": weights["delay"].mean(),
        "its SE": weights["delay"].sem(),
        "avoidance, 2-3": avoidance[False],
        "avoidance, 4-6": avoidance[True],
        "swaps": (since.to_numpy() < slips["trial"].to_numpy()).mean(),
    }


def description(studies):
    reliability, rows = {}, {}
    for study, trials in studies.items():
        rows[study, "people"] = patterns(trials)
        for model in MODELS:
            first, second = (
                rlwm.fit_population(half, model, **BRIEF).estimates[SHARED]
                for half in split_blocks(trials)
            )
            reliability[model, study] = first.corrwith(second, method="spearman")
            estimates = rlwm.fit_population(trials, model, **BRIEF).estimates.assign(model=model)
            learning = rlwm.trials.learning_trials(trials)
            actions = np.full((5, len(learning)), np.nan)
            for runs in rlwm.models.validation_runs(trials, estimates, n_runs=len(actions)):
                actions[:, runs.rows.start + runs.counted] = runs.actions
            played = [learning.assign(action=own).drop(columns="correct") for own in actions]
            played = [
                own.assign(
                    correct=own["action"].eq(own["correct_action"]).mask(own["action"].isna())
                )
                for own in played
            ]
            rows[study, model] = pd.DataFrame(map(patterns, played)).mean()
    table = pd.DataFrame(reliability).T
    print(table.assign(mean=table.mean(axis=1)).round(2).to_string())
    print(pd.DataFrame(rows).T.round(2).to_string())


def effects(trials, model, is_second, formula="group"):
    labels = trials["participant"].unique()
    groups = pd.DataFrame({"participant": labels, "group": np.where(is_second(labels), "b", "a")})
    fit = rlwm.fit_population(trials, model, covariates=groups, formula=formula, **BRIEF)
    return fit.effects.set_index("parameter")


def twin_changes(trials):
    """Each person's copy, with only the measurement changed."""
    rng, learning = np.random.default_rng(0), trials[trials["phase"] == "learning"]
    deciding_ms = (learning["rt_ms"] - 150).clip(lower=0)
    noise_ms = deciding_ms * (rng.lognormal(0, 0.3, len(learning)) - 1)
    yield "noisier RTs", learning.assign(rt_ms=learning["rt_ms"] + noise_ms)
    nth = learning.groupby(["participant", "block", "stimulus"]).cumcount()
    yield "first 7 presentations", learning[nth < 7]
    if {3, 6} < set(learning["set_size"]):
        yield "set sizes 3 and 6", learning[learning["set_size"].isin([3, 6])]


def twins(studies):
    for study, trials in studies.items():
        trials = trials[trials["participant"].isin(trials["participant"].unique()[:50])]
        for change, copy in twin_changes(trials):
            both = pd.concat([trials, copy.assign(participant=copy["participant"] + " copy")])
            for model in MODELS:
                found = effects(both, model, lambda labels: [x.endswith("copy") for x in labels])
                bias = found.loc[SHARED, "in_sd"].abs()
                print(f"{study}, {change}, {model}: {bias.idxmax()} {bias.max():.2f}", flush=True)


def planted(_studies):
    n, model = 200, "wmh_extended"
    for seed, name in enumerate(["capacity", "wm_decay", "learning_rate", "guess_repetition"]):
        people = draw_people(model, n, shift={name: np.arange(n) % 2 * 1.0}, seed=seed)
        trials = rlwm.simulate(model, people, design="collins2018", seed=seed)
        found = effects(trials, model, lambda labels: labels.astype(int) % 2 == 0)
        clear = found[(found["low"] > 0) | (found["high"] < 0)]
        print(f"1 SD in {name}. Clear: {clear['in_sd'].round(2).to_dict()}", flush=True)


def main():
    measures = {measure.__name__: measure for measure in (prediction, description, twins, planted)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("studies", nargs="*")
    options = parser.parse_args()
    measures[options.measure](read_studies(options.studies))


if __name__ == "__main__":
    main()
