"""The baseline of `eeg_speed.py`: the six steps as a researcher would script them in MNE.

It has the easier job. It keeps everyone's epochs in memory, uses the paper's masks in place of one
for each person, and draws and writes nothing.
"""

import sys
from itertools import combinations
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy import stats

from rlwm.eeg import trial_regressors

INDICES = {"stimulus": {"swm": "set_size", "sq": "q"}, "feedback": {"fpe": "delta"}}


def one_person(path: Path, own: pd.DataFrame, value: str, unfiltered: bool):
    epochs = mne.read_epochs(path)
    if unfiltered:
        epochs.filter(None, 20).resample(125)
    epochs.set_eeg_reference().apply_baseline((max(-0.1, epochs.tmin), 0)).crop(-0.096, 0.696)
    rows = epochs.metadata.merge(own.reset_index(), on=["block", "trial"]).set_index("index")
    kept = (rows["correct"].eq(1) & rows["set_size"].ge(2) & rows["delay"].notna()).to_numpy()
    main = ["set_size", "delay", value]
    plain = rows[kept].assign(log_rt=np.log(rows["rt_ms"][kept]))[[*main, "log_rt", "trial"]]
    design = ((plain - plain.mean()) / plain.std()).assign(intercept=1.0)
    for first, second in combinations(main, 2):
        design[f"{first}:{second}"] = design[first] * design[second]
    data = epochs.get_data(copy=False)
    scores = (data - data[kept].mean(axis=0)) / data[kept].std(axis=0, ddof=1)
    entered = mne.EpochsArray(scores[kept], epochs.info, tmin=epochs.tmin)
    fits = mne.stats.linear_regression(entered, design.to_numpy(), list(design))
    weights = {term: fits[term].beta.data for term in design if term != "intercept"}
    erps = {}
    for term in [*main, "log_rt"]:
        others = [name for name in weights if name != term]
        predicted = np.tensordot(design[others], [weights[name] for name in others], 1)
        corrected = entered.get_data(copy=False) - predicted
        levels = pd.qcut(plain[term], 4, labels=False, duplicates="drop").to_numpy()
        erps[term] = [corrected[levels == level].mean(axis=0) for level in set(levels)]
    return {"rows": rows.index, "scores": scores, "weights": weights, "erps": erps}, epochs.info


def main(folder: Path, unfiltered: bool) -> None:
    table = trial_regressors(pd.read_csv(folder / "trials.csv"))
    for lock, value in (("stimulus", "q"), ("feedback", "delta")):
        people = []
        for person, own in table.groupby("participant"):
            result, info = one_person(folder / f"{person}-{lock}-epo.fif", own, value, unfiltered)
            people.append(result)
        adjacency, _ = mne.channels.find_ch_adjacency(info, "eeg")
        masks = {}
        for term in people[0]["weights"]:
            t, clusters, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
                np.array([person["weights"][term].T for person in people]),
                threshold=stats.t.isf(0.001 / 2, len(people) - 1),
                n_permutations=1000,
                adjacency=adjacency,
                rng=0,
            )
            masks[term] = np.zeros_like(t)
            for cluster, p in zip(clusters, p_values, strict=True):
                masks[term][cluster] = t[cluster] * (p < 0.05)
        for index, term in INDICES[lock].items():
            for person in people:
                table.loc[person["rows"], index] = np.tensordot(person["scores"], masks[term].T)
    correct = table[table["correct"] == 1]
    correct.groupby(["set_size", "iteration"])[["swm", "sq", "fpe"]].mean()
    link = []
    for _, own in correct.dropna(subset=["delay", "swm", "fpe"]).groupby("participant"):
        predictors = own[["delta", "set_size", "swm", "sq"]].assign(intercept=1.0)
        link.append(np.linalg.lstsq(predictors, own["fpe"])[0])
    stats.ttest_1samp(link, 0)


if __name__ == "__main__":
    mne.set_log_level("error")
    main(Path(sys.argv[1]), unfiltered=sys.argv[2] == "1")
