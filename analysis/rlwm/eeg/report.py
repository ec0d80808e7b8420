"""The results as files: tables, weights, BIDS events and a report."""

import io
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import ChoiceLoader, PackageLoader

from rlwm.common.figures import to_svg
from rlwm.common.words import counted
from rlwm.common.writing import Files, csv_files, write_files
from rlwm.eeg import _figures
from rlwm.eeg._figures import label
from rlwm.eeg._regression import main_terms
from rlwm.eeg.events import earlier_events, event_files
from rlwm.eeg.results import EegResults, LockResults
from rlwm.eeg.settings import Lock
from rlwm.report.page import TEMPLATES
from rlwm.report.plots import Plot
from rlwm.report.wording import Cell, Table, number, p_value

_LOADER = ChoiceLoader([PackageLoader("rlwm.eeg"), PackageLoader("rlwm.report")])


def write_results(results: EegResults, folder: str | Path) -> None:
    """Writes every table as CSV, each lock's weights, `events/` and `report.html`.

    Parameters
    ----------
    results : EegResults
        What `analyze` found.
    folder : str or Path
        Where to write. It is made if need be.

    Examples
    --------
    >>> import rlwm
    >>> from pathlib import Path
    >>> trials = rlwm.simulate("rlwm_2018", design="short", n_participants=3)
    >>> epochs = {
    ...     name: rlwm.eeg.simulate_epochs(rows, montage="biosemi16")
    ...     for name, rows in rlwm.eeg.trial_regressors(trials).groupby("participant")
    ... }
    >>> rlwm.eeg.write_results(rlwm.eeg.analyze(trials, epochs), "eeg")
    >>> Path("eeg/report.html").exists()
    True
    """
    folder = Path(folder)
    earlier = [*earlier_events(folder / "events"), folder / "feedback_weights.npz"]
    write_files(folder, _files(results), earlier)


def _files(results: EegResults) -> Files:
    yield from csv_files(results.tables())
    for lock, own in results.locks.items():
        yield f"{lock}_weights.npz", [_packed_weights(own)]
    yield from ((f"events/{name}", content) for name, content in event_files(results.indices))
    yield "report.html", [render(results).encode()]


def render(results: EegResults) -> str:
    """One HTML file that runs no script and makes no request."""
    plots = _index_plots(results)
    for lock, own in results.locks.items():
        plots |= _lock_plots(lock, own)
    clusters = results.clusters
    template = TEMPLATES.overlay(loader=_LOADER).get_template("eeg.html")
    return template.render(
        title="Model-based EEG",
        results=results,
        settings=results.settings,
        mne_version=version("mne"),
        plots=plots,
        n_people=results.matching["participant"].nunique(),
        n_clusters=len(clusters),
        clusters={lock: _clusters(clusters[clusters["lock"] == lock]) for lock in results.locks},
        changes=_tests("Change from first to second correct trial", results.index_tests, 1),
        link=_tests("Weights on FPE", results.link, 3),
        matching=_matching(results.matching),
        choices=_choices(results),
    )


def _packed_weights(results: LockResults) -> bytes:
    by_term = [results.weights[term] for term in results.weights]
    people = list(dict.fromkeys(person for own in by_term for person in own))
    absent = np.full((len(results.info.ch_names), len(results.times_s)), np.nan)
    np.savez(
        packed := io.BytesIO(),
        weights=np.array(
            [[own.get(person, absent) for person in people] for own in by_term], "float32"
        ),
        terms=list(results.weights),
        participants=people,
        channels=results.info.ch_names,
        times_s=results.times_s,
    )
    return packed.getvalue()


def _lock_plots(lock: Lock, results: LockResults) -> dict[str, Plot]:
    plots = {
        f"{lock}_heat_maps": Plot(
            "Electrode by time",
            "t across people of each regression weight, with electrodes from front to back. "
            "Significant clusters are outlined.",
            to_svg(_figures.heat_maps(results, lock)),
        )
    }
    if main := [term for term in main_terms(lock) if term in results.tests]:
        plots[f"{lock}_scalp_maps"] = Plot(
            "Scalp maps",
            "White dots mark electrodes in a significant cluster.",
            to_svg(_figures.scalp_maps(results, main)),
        )
        timed = ["log_rt"] if "log_rt" in results.tests else []
        plots[f"{lock}_corrected_erps"] = Plot(
            "Corrected ERPs",
            "The voltage less what all other regressors predict, with significant times shaded. "
            "Each electrode was chosen for its t, so the size of a difference here is inflated.",
            to_svg(_figures.corrected_erps(results, main + timed, lock)),
        )
    return plots


def _index_plots(results: EegResults) -> dict[str, Plot]:
    people = "Dots are people, and squares their mean ± SE."
    curves = "Mean ± SE across people, on correct trials."
    specs = {
        "index_curves": ("Learning curves of the indices", curves, _figures.index_curves),
        "index_changes": ("From first to second correct trial", people, _figures.index_changes),
        "link_weights": ("Link regression", people, _figures.link_weights),
        "link_correlations": ("Correlations of its regressors", people, _figures.link_correlations),
    }
    return {
        name: Plot(title, caption, to_svg(draw(table)))
        for name, (title, caption, draw) in specs.items()
        if len(table := getattr(results, name))
    }


def _clusters(clusters: pd.DataFrame) -> Table:
    rows: list[list[Cell | str]] = [
        [
            label(row["term"]),
            f"{number(row['start_s'] * 1000, 0)} to {number(row['end_s'] * 1000, 0)}",
            str(len(row["channels"].split())),
            f"{row['peak_channel']}, {number(row['peak_s'] * 1000, 0)} ms",
            number(row["peak_t"], 1),
            number(row["mass"], 0),
            p_value(row["p"]),
            p_value(row["p_bonferroni"]),
        ]
        for row in clusters.to_dict("records")
    ]
    header = ["Term", "Time (ms)", "Electrodes", "Peak", "Peak t", "Mass", "p", "p, all terms"]
    note = (
        "p allows for electrodes and times, and the last column for the number of terms too. "
        "A cluster shows that there is an effect, not where exactly it begins or ends."
    )
    return Table("Significant clusters", header, rows, note)


def _tests(caption: str, tests: pd.DataFrame, digits: int) -> Table:
    rows: list[list[Cell | str]] = [
        [
            *map(label, names),
            number(mean, digits),
            number(se, digits),
            number(t, 2),
            p_value(p),
            str(n),
        ]
        for *names, mean, se, t, p, n in tests.itertuples(index=False)
    ]
    keys = [name.capitalize() for name in tests.columns[:2]]
    return Table(caption, [*keys, "Mean", "SE", "t", "p", "People"], rows)


def _matching(matching: pd.DataFrame) -> Table:
    rows: list[list[Cell | str]] = []
    for participant, own in matching.groupby("participant", sort=False):
        counts = (
            f"{row['n_regressed']:,} of {row['n_epochs']:,}, by {row['matched_by']}"
            for row in own.to_dict("records")
        )
        rows.append([str(participant), number(own["n_trials"].iloc[0], 0), *counts])
    locks = [f"{lock.capitalize()}-locked epochs" for lock in matching["lock"].unique()]
    caption = f"Epochs in the regression, of those matched, for {counted(len(rows), 'participant')}"
    return Table(caption, ["Participant", "Learning trials", *locks], rows)


def _choices(results: EegResults) -> Table:
    def shown(value: object) -> str:
        return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    rows: list[list[Cell | str]] = [
        [name, "none" if value in (None, ()) else shown(value)]
        for name, value in {"model": results.model, **asdict(results.settings)}.items()
    ]
    return Table("Settings", ["Setting", "Value"], rows)
