"""The recurrence of docs/models.md, line by line in numpy, to check the compiled one against."""

import numpy as np
from scipy.special import softmax


def reference_latents(trials, model, values, n_actions):
    """Rows of q, w, delta, wm_weight and choice_probability for the answered trials."""
    values, chance, rows = {"beta": model.beta, **model.fixed, **values}, 1 / n_actions, []
    for _, block in trials.dropna(subset="action").groupby("block"):
        size = block["set_size"].iloc[0]

        def value(*names, size=size):
            keys = [key for name in names for key in (name, f"{name}_{size}")]
            return next((values[key] for key in keys if key in values), 0)

        q, w = np.full((2, size, n_actions), chance)
        weight = value("wm_weight", "wm_reliance") * min(1, values.get("capacity", size) / size)
        previous, seen, kept = np.zeros(n_actions), set(), 1 - value("perseveration")
        for s, a, r in block[["stimulus", "action", "correct"]].to_numpy(int) - [1, 1, 0]:
            p_rl, p_wm = (
                softmax(value("beta") * (held[s] + value("stickiness") * previous))[a]
                for held in (q, w)
            )
            p = (1 - value("noise")) * (weight * p_wm + (1 - weight) * p_rl)
            at_choice = q[s, a], w[s, a], weight, p + value("noise") * chance
            if model.dynamic_weight and r:
                evidence = weight * (weight * p_wm + (1 - weight) * chance)
                weight = evidence / (evidence + (1 - weight) * p_rl)
            q += value("rl_decay", "decay") * (chance - q)
            w += value("wm_decay", "decay") * (chance - w)
            if s not in seen:
                q[s, a] = chance + value("initial_bias") * (1 - chance)
            expected = weight * w[s, a] + (1 - weight) * q[s, a] if model.coupled else q[s, a]
            delta = (1 if model.habit else r) - expected
            neglected = delta < 0 if model.coupled else r == 0
            q[s, a] += value("learning_rate") * delta * (kept if neglected else 1)
            w[s, a] += (r - w[s, a]) * (kept if model.wm_perseverates and r == 0 else 1)
            previous, seen = np.eye(n_actions)[a], seen | {s}
            rows.append((*at_choice[:2], delta, *at_choice[2:]))
    return np.array(rows)
