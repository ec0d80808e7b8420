"""A model of your own. Try it with: rlwm fit trials.csv --model two_rates.py --out fits"""

import numpy as np

from rlwm import Parameter, own_model, respond, softmax


@own_model(
    learning_rate=Parameter("Learning rate after good feedback", typical=(0.05, 0.5)),
    loss_rate=Parameter("Learning rate after bad feedback", typical=(0.01, 0.3)),
    forgetting=Parameter("Forgetting a trial", typical=(0.01, 0.15)),
    beta=Parameter("Inverse temperature", 0, 50, typical=(5, 20)),
)
def two_rates(trials, parameters):
    """RL that forgets, and learns at one rate from good feedback and another from bad."""
    q = np.empty((0, 0))
    for t in range(len(trials)):
        trial, p = trials[t], parameters[t]
        chance = 1 / trial.n_actions
        if trial.starts_block:
            q = np.full((trial.set_size, trial.n_actions), chance)

        action, feedback = respond(trial, softmax(q[trial.stimulus], p.beta))

        for picture in range(trial.set_size):
            for key in range(trial.n_actions):
                q[picture, key] += p.forgetting * (chance - q[picture, key])
        trial.delta = feedback - q[trial.stimulus, action]
        q[trial.stimulus, action] += (p.learning_rate if feedback else p.loss_rate) * trial.delta
