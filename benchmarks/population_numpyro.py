"""The baseline of `population.py`: the same model of `wmh_2024` in NumPyro, with NUTS.

As a careful modeller would write it: non-centred, a scan over trials with all blocks of a set size
at once, and no padding beyond the longest of those blocks.
"""

import os
import time

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.infer import NUTS, init_to_median

from rlwm.models.population.prior import SCALE_WIDTH

BETA, N_ACTIONS, BATCH = 25.0, 3, 25
RANGES = {"stickiness": (-1, 1), "capacity": (2, 5)}


def arrange(trials):
    """For each set size: its blocks' people, and (trials, ..., blocks) arrays."""
    answered = trials.dropna(subset="action")
    answered = answered.assign(person=pd.factorize(answered["participant"])[0])
    arranged = []
    for size, own in answered.groupby("set_size"):
        blocks = own.groupby(["person", "block"])
        at = blocks.cumcount().to_numpy(), blocks.ngroup().to_numpy()
        padded = np.zeros((3, at[0].max() + 1, blocks.ngroups), int)
        padded[:, *at] = own[["stimulus", "action", "correct"]].to_numpy(int).T
        picture = jax.nn.one_hot(padded[0] - 1, size, axis=1)
        key = jax.nn.one_hot(padded[1] - 1, N_ACTIONS, axis=1)
        previous = jnp.concatenate([jnp.zeros_like(key[:1]), key[:-1]])
        columns = picture, key, previous, padded[2].astype("float32"), padded[1] > 0
        arranged.append((int(size), blocks["person"].first().to_numpy(), columns))
    return arranged


def log_likelihood(values, arranged):
    return sum(
        _blocks({name: value[people] for name, value in values.items()}, size, columns)
        for size, people, columns in arranged
    )


def _blocks(own, size, columns):
    chance = 1 / N_ACTIONS
    weight = own["wm_reliance"] * jnp.minimum(1, own["capacity"] / size)

    def step(state, trial):
        (q, w), (picture, key, _, reward, _) = state, trial
        seen = (q * picture[:, None]).sum(axis=0), (w * picture[:, None]).sum(axis=0)
        entry, kept = picture[:, None] * key, 1 - own["perseveration"] * (1 - reward)
        w = w + own["wm_decay"] * (chance - w)
        q = q + entry * own["learning_rate"] * kept * (1 - q)
        return (q, w + entry * kept * (reward - w)), seen

    start = jnp.full((size, N_ACTIONS, len(weight)), chance)
    _, key, previous, _, is_real = columns
    p_rl, p_wm = (
        (jax.nn.softmax(BETA * (seen + own["stickiness"] * previous), axis=1) * key).sum(axis=1)
        for seen in jax.lax.scan(step, (start, start), columns)[1]
    )
    p = (1 - own["noise"]) * (weight * p_wm + (1 - weight) * p_rl) + own["noise"] * chance
    return jnp.log(jnp.where(is_real, p, 1.0)).sum()


def sample(trials, names, prior, n_warm_up, n_draws, deadline):
    """Draws of `mean` and `sd`, and the CPU seconds of the kept draws, without compiling."""
    arranged, n, k = arrange(trials), trials["participant"].nunique(), len(names)
    root = np.linalg.cholesky(prior.wishart_matrix(within=False))
    below = np.tril_indices(k, -1)

    def model():
        standard = dist.Normal(jnp.zeros(k))
        mean = prior.mean + prior.mean_sd * numpyro.sample("mean_z", standard)
        scales = prior.sd * jnp.exp(SCALE_WIDTH * numpyro.sample("scale_z", standard))
        # Bartlett's decomposition of the Wishart precision.
        squares = numpyro.sample("squares", dist.Chi2(prior.degrees - np.arange(k)))
        lower = numpyro.sample("lower", dist.Normal(jnp.zeros(len(below[0]))))
        bartlett = jnp.diag(jnp.sqrt(squares)).at[below].set(lower)
        factor = jax.scipy.linalg.solve_triangular(bartlett, root.T * scales, lower=True)
        points = mean + numpyro.sample("z", dist.Normal(jnp.zeros((n, k)))) @ factor
        numpyro.deterministic("mean", mean)
        numpyro.deterministic("sd", jnp.linalg.norm(factor, axis=0))
        values = {}
        for name, share in zip(names, jax.nn.sigmoid(points).T, strict=True):
            low, high = RANGES.get(name, (0, 1))
            values[name] = low + (high - low) * share
        numpyro.factor("choices", log_likelihood(values, arranged))

    kernel = NUTS(model, init_strategy=init_to_median, max_tree_depth=8)
    state = kernel.init(jax.random.key(0), n_warm_up, model_args=(), model_kwargs={})

    def draw(state, _):
        state = kernel.sample(state, (), {})
        return state, (state.z, state.num_steps, state.diverging)

    run = jax.jit(lambda state: jax.lax.scan(draw, state, length=BATCH))
    for _ in range(n_warm_up // BATCH):
        state, (_, steps, _) = jax.block_until_ready(run(state))
        print(f"NUTS warms up: {steps.sum()} gradients, {time.process_time():.0f} CPU s in all")
    batches, began = [], time.process_time()
    while not batches or (len(batches) * BATCH < n_draws and time.monotonic() < deadline):
        state, batch = jax.block_until_ready(run(state))
        batches.append(batch)
    seconds = time.process_time() - began
    unconstrained, steps, diverging = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    draws = jax.jit(jax.vmap(kernel.postprocess_fn((), {})))(unconstrained)
    print(f"NUTS: {len(steps)} draws of {steps.mean():.0f} gradients, {diverging.sum()} divergent")
    return {name: np.asarray(draws[name], float)[None] for name in ("mean", "sd")}, seconds
