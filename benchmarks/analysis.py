"""CPU time and memory of the checks and the report, at two sizes and against a plain script.

    python dev.py benchmark analysis [--people 250 2500] [--model rlwmi ...]

Fitting is left out: a few simulated people are fitted once, and copied with fresh RTs.
"""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, special, stats

import rlwm
from rlwm.checks.curves import learning_curves
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.checks.regressions import regressions

N_FITTED = 25
PREDICTORS = ["set_size", "delay", "previous_correct", "block"]


def study(trials, fits, n_people):
    def copies(table):
        parts = [
            table.assign(participant=table["participant"] + f"/{copy}")
            for copy in range(n_people // N_FITTED)
        ]
        return pd.concat(parts, ignore_index=True)

    trials = copies(trials)
    pace = 6 + 0.08 * trials["set_size"]
    return trials.assign(rt_ms=np.random.default_rng(0).lognormal(pace, 0.3)), copies(fits)


def our_tables(trials):
    history = with_history(trials)
    return quality(history), learning_curves(history), regressions(history).table


def plain_tables(trials):
    """The same tables, less the careless check, as one would script them."""
    t = trials.astype({"correct": float})
    t["right"] = t["correct"].fillna(0)
    t["right_at"] = t["trial"].where(t["right"] == 1)
    picture = t.groupby(["participant", "block", "stimulus"]).ngroup()
    t["iteration"] = t.groupby(picture).cumcount() + 1
    t["previous_correct"] = t.groupby(picture)["right"].cumsum() - t["right"]
    t["delay"] = t["trial"] - t.groupby(picture)["right_at"].ffill().groupby(picture).shift()
    rts = t.groupby("participant")["rt_ms"]
    slowest = rts.transform("mean") + 3 * rts.transform("std")
    t["outlier"] = (t["rt_ms"] < 200) | (t["rt_ms"] > slowest)
    t["final"] = t["right"].where(t.groupby(picture).cumcount(ascending=False) < 2)
    t["missed"], t["rt_ms"] = t["correct"].isna(), t["rt_ms"].mask(t["outlier"])
    checked = t.groupby("participant").agg(
        {"trial": "size", "missed": "sum", "outlier": "sum", "final": "mean", "rt_ms": "median"}
    )
    curves = t.groupby(["participant", "set_size", "iteration"])[["correct", "rt_ms"]].mean()
    answered = t.dropna(subset=["correct"])
    timed = answered.dropna(subset=["rt_ms"])
    weights = answered.dropna(subset=["delay"]).groupby("participant").apply(plain_weights)
    estimates = [
        *plain_pooled(
            answered, answered["correct"], lambda y, x: sm.GLM(y, x, sm.families.Binomial())
        ),
        *plain_pooled(timed, np.log(timed["rt_ms"]), sm.OLS),
        weights.mean(),
    ]
    return checked, curves, np.concatenate(estimates), stats.ttest_1samp(weights, 0)


def plain_pooled(rows, outcome, model):
    x = rows[PREDICTORS].fillna(0)
    x = sm.add_constant((x - x.mean()) / x.std())
    first = model(outcome, x).fit()
    kept = first.get_influence().cooks_distance[0] <= 4 / len(x)
    return first.params, model(outcome[kept], x[kept]).fit().params


def plain_weights(rows):
    z = stats.zscore(-1 / rows[PREDICTORS[:3]].to_numpy(float), ddof=1)
    x = np.column_stack([np.ones(len(z)), z, z[:, [0, 0, 1]] * z[:, [1, 2, 2]]])
    y = rows["correct"].to_numpy()

    def cost(w):
        value = np.logaddexp(0, x @ w).sum() - y @ x @ w + w @ w / 2 / 2.5**2
        return value, (special.expit(x @ w) - y) @ x + w / 2.5**2

    return pd.Series(optimize.minimize(cost, np.zeros(7), jac=True, method="L-BFGS-B").x)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def peak_mb(work):
    """From a second run, as tracing slows the first down."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def analyze(trials, fits):
    return rlwm.analyze(trials, fits=fits, population=False, jobs=1)


def measure(trials, fits):
    plain, plain_s = timed(lambda: plain_tables(trials))
    ours, ours_s = timed(lambda: our_tables(trials))
    np.testing.assert_allclose(ours[2]["estimate"], plain[2], atol=1e-3)
    analysis, analysis_s = timed(lambda: analyze(trials, fits=fits))
    report, report_s = timed(analysis.report)
    return {
        "plain script, s": plain_s,
        "model-free tables, s": ours_s,
        "analyze on stored fits, s": analysis_s,
        "report, s": report_s,
        "plain script, peak MB": peak_mb(lambda: plain_tables(trials)),
        "model-free tables, peak MB": peak_mb(lambda: our_tables(trials)),
        "analyze on stored fits, peak MB": peak_mb(lambda: analyze(trials, fits=fits)),
        "report, peak MB": peak_mb(analysis.report),
        "report.html, MB": len(report.encode()) / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs=2, default=[250, 2500])
    parser.add_argument("--model", nargs="+", default=["rlwmi"], choices=list(rlwm.MODELS))
    options = parser.parse_args()
    trials = rlwm.simulate("rlwmi", n_participants=N_FITTED)
    fits = rlwm.fit(trials, options.model, jobs=1)
    # Once untimed, so that neither side pays for imports.
    measure(*study(trials, fits, N_FITTED))
    table = pd.DataFrame({n: measure(*study(trials, fits, n)) for n in options.people})
    table["growth"] = table.iloc[:, 1] / table.iloc[:, 0]
    print(table.round(2).to_string())
    faster = table.loc["plain script, s"] / table.loc["model-free tables, s"]
    print("Times as fast as the plain script:", *faster.iloc[:2].round(1))


if __name__ == "__main__":
    main()
