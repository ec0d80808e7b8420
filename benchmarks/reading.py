"""CPU time and memory of reading and exporting, at two sizes and against plain pandas.

    python dev.py benchmark reading [--people 250 2500]

Each job runs in a process of its own, and its memory is that process's peak above its start.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import scipy.io

from rlwm.common.writing import write_csv
from rlwm.exports import Dataset, download
from rlwm.reading import read_trials

SAMPLES = Path(__file__).parents[1] / "tests" / "data"
THEIR_NAMES = {"participant": "subno", "set_size": "ns", "action": "choice", "correct": "cor"}


def sessions(n_people):
    trials = read_trials(SAMPLES / "simulated" / "trials.csv", verbose=False).tail(540)
    random = np.random.default_rng(0)
    for number in range(n_people):
        rt_ms, fixation_ms, round_trip_ms = random.lognormal(6.3, 0.3, (3, len(trials))).round(3)
        yield trials.assign(
            participant=str(number),
            rt_ms=trials["rt_ms"] * 0 + rt_ms,
            fixation_ms=fixation_ms,
            round_trip_ms=round_trip_ms,
            focused=True,
        )


def make_files(folder, n_people):
    write_csv(sessions(n_people), folder / "ours.csv")
    theirs = pd.concat(sessions(n_people)).drop(columns="phase").rename(columns=THEIR_NAMES)
    theirs = theirs.assign(rt=theirs.pop("rt_ms") / 1000).astype(float).fillna(-1)
    matrix = {"expe_data": theirs.to_numpy(), "columns": theirs.columns.to_numpy(object)}
    scipy.io.savemat(folder / "theirs.mat", matrix)
    jspsych = pd.read_csv(SAMPLES / "layouts" / "jspsych_participant_2.csv", dtype=str)
    content = jspsych.drop(columns="sona_id").to_csv(index=False).encode()
    (folder / "jspsych").mkdir()
    for number in range(n_people):
        (folder / "jspsych" / f"ID{number}.csv").write_bytes(content)


def export(n_people, name):
    for _ in download(Dataset("Benchmark", {"trials": sessions(n_people)}), name):
        pass


JOBS = {
    "read: pandas.read_csv, no checks": lambda folder, _: pd.read_csv(folder / "ours.csv"),
    "read: our CSV": lambda folder, _: read_trials(folder / "ours.csv", verbose=False),
    "read: Matlab matrix": lambda folder, _: read_trials(folder / "theirs.mat", verbose=False),
    "read: a jsPsych file a person": lambda f, _: read_trials(f / "jspsych", verbose=False),
    "export: pandas.to_csv, zipped": lambda folder, n: pd.concat(sessions(n)).to_csv(
        folder / "plain.zip", index=False
    ),
    "export: tidy CSV": lambda _, n: export(n, "csv"),
    "export: Psych-DS": lambda _, n: export(n, "psych-ds"),
    "export: BIDS": lambda _, n: export(n, "bids"),
    "export: xlsx": lambda _, n: export(n, "xlsx"),
}


def measure(job, folder, n_people):
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.process_time()
    try:
        JOBS[job](folder, n_people)
    finally:
        done.set()
    return time.process_time() - start, (max(sizes) - sizes[0]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs=2, default=[250, 2500])
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    options = parser.parse_args()
    rows = {job: [] for job in JOBS if options.only in job}
    for n_people in options.people:
        with tempfile.TemporaryDirectory() as folder:
            if any(job.startswith("read") for job in rows):
                make_files(Path(folder), n_people)
            for job, row in rows.items():
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    row += pool.apply(measure, (job, Path(folder), n_people))
    columns = [f"{unit}, {n}" for n in options.people for unit in ("CPU s", "MB")]
    table = pd.DataFrame(rows, index=columns).T
    print(table.assign(growth=table[columns[2]] / table[columns[0]]).round(2).to_string())


if __name__ == "__main__":
    main()
