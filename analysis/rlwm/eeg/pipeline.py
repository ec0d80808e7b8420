"""The six steps, from trials and epochs to results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from tqdm import tqdm

from rlwm.checks.history import Floats
from rlwm.eeg import _indices as from_indices
from rlwm.eeg._clusters import adjacency_of, cluster_test, held_out_masks
from rlwm.eeg._cohort import Cohort
from rlwm.eeg._indices import INDICES
from rlwm.eeg._recordings import EpochSource, epoch_path, first_time_s, has_epochs
from rlwm.eeg._regression import MIN_TRIALS, SessionFit, enters_regression, regress, terms
from rlwm.eeg.events import with_onsets
from rlwm.eeg.regressors import trial_regressors
from rlwm.eeg.results import EegResults, LockResults
from rlwm.eeg.settings import DEFAULT_MODEL, EegSettings, Lock
from rlwm.errors import InputError
from rlwm.models import fit
from rlwm.models.catalog import Model, find_model
from rlwm.trials import as_trials, learning_trials

MIN_PEOPLE = 3
T = TypeVar("T")


def analyze(
    trials: pd.DataFrame,
    stimulus_epochs: EpochSource,
    feedback_epochs: EpochSource | None = None,
    settings: EegSettings | None = None,
    *,
    model: str | Model = DEFAULT_MODEL,
    parameters: pd.DataFrame | None = None,
    continuous: str | Path | None = None,
    skip_missing: bool = False,
    progress: bool = False,
) -> EegResults:
    """The model-based EEG analysis of Collins & Frank 2018.

    Epochs come as a path with `{participant}` in it, or as a mapping or function that gives a
    participant's `mne.Epochs`. One person's are in memory at a time. `model` is fitted unless
    `parameters`, a table from `rlwm.fit`, is given. People without epochs stop the analysis,
    unless `skip_missing`. `continuous` is a path, with `{participant}` in it, of the recordings
    from whose first sample the events files count.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    stimulus_epochs : EpochSource
        Epochs locked to the stimulus.
    feedback_epochs : EpochSource, optional
        Epochs locked to the feedback, which FPE and the link need.
    settings : EegSettings, optional
        How epochs are prepared and tested.
    model : str or Model, optional
        A model, or its name.
    parameters : pandas.DataFrame, optional
        A parameter table, as `fit` gives it.
    continuous : str or Path, optional
        The continuous recordings.
    skip_missing : bool, default False
        Whether to leave out people who have no epochs.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    EegResults
        Weights, clusters, indices and their tests.

    References
    ----------
    Collins & Frank (2018). Within- and across-trial dynamics of human EEG reveal cooperative
    interplay between reinforcement learning and working memory. doi:10.1073/pnas.1720963115

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short", n_participants=3)
    >>> epochs = {
    ...     name: rlwm.eeg.simulate_epochs(rows, montage="biosemi16")
    ...     for name, rows in rlwm.eeg.trial_regressors(trials).groupby("participant")
    ... }
    >>> results = rlwm.eeg.analyze(trials, epochs)
    >>> results.matching["n_epochs"].tolist()
    [60, 60, 60]
    """
    model = find_model(model)
    sources: dict[Lock, EpochSource] = {"stimulus": stimulus_epochs}
    if feedback_epochs is not None:
        sources["feedback"] = feedback_epochs
    run = _Run(Cohort(sources, settings or EegSettings()), progress)
    trials = run.match(as_trials(trials), skip_missing)
    if parameters is None:
        parameters = fit(trials, model, seed=run.settings.seed, progress=progress)
    run.regress(trial_regressors(trials, model, parameters))
    locks = {lock: run.test(lock) for lock in sources}
    run.measure(locks)
    run.add_onsets(stimulus_epochs, continuous)
    settings, indices = run.settings, run.table.reset_index(drop=True)
    changes = from_indices.changes(indices, settings)
    index_tests = from_indices.change_tests(changes)
    link_weights = from_indices.link_weights(indices)
    return EegResults(
        settings=settings,
        model=model.name,
        locks=locks,
        matching=pd.DataFrame(run.matching),
        parameters=parameters,
        indices=indices,
        index_curves=from_indices.index_curves(indices),
        index_changes=changes,
        index_tests=index_tests,
        link_weights=link_weights,
        link=from_indices.across_people(link_weights, ["analysis", "term"]),
        link_correlations=from_indices.link_correlations(indices),
        account=from_indices.favoured_account(index_tests, settings.alpha),
        notes=run.notes(),
    )


class _Run:
    """What one step leaves for the next. The methods are in the order of their use."""

    def __init__(self, cohort: Cohort, progress: bool) -> None:
        self.cohort, self.settings, self.progress = cohort, cohort.settings, progress
        self.people: list[str] = []
        self.table = pd.DataFrame()
        self.matching: list[dict[str, object]] = []
        self.fits: dict[Lock, dict[str, SessionFit]] = defaultdict(dict)
        self.erp_sums: dict[Lock, dict[tuple[str, str], Floats]] = defaultdict(dict)
        self.erp_counts: Counter[tuple[Lock, tuple[str, str]]] = Counter()
        self.concerned: dict[str, set[str]] = defaultdict(set)

    def match(self, trials: pd.DataFrame, skip_missing: bool) -> pd.DataFrame:
        """The trials of the people who have epochs, labelled as the matches know them."""
        everyone = list(learning_trials(trials)["participant"].unique())
        missing = _without_epochs(everyone, self.cohort.sources, skip_missing)
        self.concerned["Left out for want of epochs"].update(missing)
        self.people = [person for person in everyone if person not in missing]
        trials = trials[trials["participant"].isin(self.people)].reset_index(drop=True)
        by_person = trials.groupby("participant")
        for person in self._shown(self.people, "Matching epochs"):
            self.cohort.add(person, by_person.get_group(person))
        self.cohort.check()
        if len(self.people) < MIN_PEOPLE:
            raise InputError(
                f"the tests across people need at least {MIN_PEOPLE} with epochs, "
                f"and there are {len(self.people)}"
            )
        self.table = trials[trials["phase"] == "learning"]
        return trials

    def regress(self, regressors: pd.DataFrame) -> None:
        self.table = regressors.set_axis(self.table.index)
        n_trials = self.table["participant"].value_counts()
        for person in self._shown(self.people, "Regressing"):
            for lock, voltages in self.cohort.voltages(person, self.table):
                trials = self.table.loc[voltages.rows]
                kept = enters_regression(trials)
                match = self.cohort.matches[lock][person]
                self.matching.append(
                    {"participant": person, "lock": lock, "matched_by": match.rule}
                    | {"n_trials": n_trials[person], "n_epochs": len(match.rows)}
                    | {"n_regressed": kept.sum()}
                )
                if kept.sum() < MIN_TRIALS:
                    note = f"Left out, with under {MIN_TRIALS} usable {lock}-locked epochs"
                    self.concerned[note].add(person)
                    continue
                self.fits[lock][person], erps = regress(
                    voltages.microvolts[kept], trials[kept], lock
                )
                for level, erp in erps.items():
                    self.erp_sums[lock][level] = self.erp_sums[lock].get(level, 0) + erp
                    self.erp_counts[lock, level] += 1

    def test(self, lock: Lock) -> LockResults:
        preprocessor, fits = self.cohort.preprocessors[lock], self.fits[lock]
        adjacency = adjacency_of(preprocessor.info)
        weights, tests = {}, {}
        for term in self._shown(terms(lock), f"Testing {lock}-locked terms"):
            own = {person: fit.weights[term] for person, fit in fits.items() if term in fit.weights}
            if ":" not in term:
                note = f"No weight for {term} or its products, since it does not vary"
                self.concerned[note].update(fits.keys() - own.keys())
            if len(own) >= MIN_PEOPLE:
                weights[term] = own
                tests[term] = cluster_test(np.array([*own.values()]), adjacency, self.settings)
        if not tests:
            raise InputError(
                f"under {MIN_PEOPLE} people have {MIN_TRIALS} usable {lock}-locked epochs: "
                "correct trials, at set size 2 or more, of a stimulus that was correct before"
            )
        erps = {
            level: total / self.erp_counts[lock, level]
            for level, total in sorted(self.erp_sums[lock].items())
        }
        return LockResults(preprocessor.info, preprocessor.times, weights, tests, erps)

    def measure(self, locks: dict[Lock, LockResults]) -> None:
        """Adds each trial's indices, which takes a second reading of the epochs."""
        masks = {index: self._masks(index, locks) for index in self._shown([*INDICES], "Masks")}
        self.table[list(INDICES)] = np.nan
        masked = [person for person in self.people if any(person in own for own in masks.values())]
        for person in self._shown(masked, "Indices"):
            for lock, voltages in self.cohort.voltages(person, self.table):
                for index, own in masks.items():
                    if INDICES[index][0] == lock and person in own:
                        values = self.fits[lock][person].index(voltages.microvolts, own[person])
                        self.table.loc[voltages.rows, index] = values

    def notes(self) -> list[str]:
        for preprocessor in self.cohort.preprocessors.values():
            for note, people in preprocessor.notes.items():
                self.concerned[note] |= people
        notes = [
            f"{note} ({'everyone' if who == set(self.people) else _named(sorted(who))})."
            for note, who in self.concerned.items()
            if who
        ]
        if 2 ** (len(self.people) - 1) * self.settings.alpha <= 1:
            notes.append(f"With {len(self.people)} people no cluster can be significant.")
        return notes

    def add_onsets(self, epochs: EpochSource, continuous: str | Path | None) -> None:
        """On the recording's clock for people whose files keep it, else on the trial table's."""
        columns = ["stimulus_onset_s", "feedback_onset_s"]
        onsets = {f"{lock}_onset_s": pd.concat(own) for lock, own in self.cohort.onsets_s.items()}
        recorded = pd.DataFrame(onsets).reindex(self.table.index, columns=columns)
        people = self.table["participant"]
        kept = recorded[columns[0]].notna().groupby(people).transform("any")
        starts_s = {
            person: first_time_s(continuous, epochs, person) for person in people[kept].unique()
        }
        start_s = people.map(starts_s).astype(float)
        self.table = with_onsets(self.table)
        self.table.loc[kept, columns] = recorded.sub(start_s, axis=0)[kept]
        self.concerned[
            "No continuous recording was found, so the events files have no onsets. Name the "
            "recordings with --continuous"
        ].update(people[kept & start_s.isna()])
        timed = self.table[columns[0]].notna().groupby(people).transform("any")
        note = "The epochs keep no onsets, so those of the events files"
        self.concerned[f"{note} count from the first stimulus"].update(people[timed & ~kept])
        self.concerned[f"{note} are n/a"].update(people[~timed & ~kept])

    def _masks(self, index: str, locks: dict[Lock, LockResults]) -> dict[str, Floats]:
        lock, term = INDICES[index]
        if lock not in locks:
            return {}
        results, masks = locks[lock], {}
        if term in results.tests:
            masks = dict.fromkeys(self.fits[lock], results.tests[term].mask)
            if self.settings.masks == "others":
                # Whoever has no weight for the term had no part in the group's mask.
                weights = results.weights[term]
                stacked, adjacency = np.array([*weights.values()]), adjacency_of(results.info)
                masks.update(
                    zip(weights, held_out_masks(stacked, adjacency, self.settings), strict=True)
                )
        masks = {person: mask for person, mask in masks.items() if mask.any()}
        note = f"No {index.upper()} index, for want of a significant {term} cluster to mask with"
        self.concerned[note].update(self.fits[lock].keys() - masks.keys())
        return masks

    def _shown(self, items: Sequence[T], step: str) -> Iterable[T]:
        return tqdm(items, desc=step, unit="", disable=not self.progress)


def _without_epochs(people: list[str], sources: dict[Lock, EpochSource], allowed: bool) -> set[str]:
    missing: set[str] = set()
    paths: Counter[Path] = Counter()
    for lock, source in sources.items():
        lacking = [person for person in people if not has_epochs(source, person)]
        by_path = isinstance(source, str | Path)
        if lacking and (not allowed or lacking == people):
            where = f", such as {epoch_path(str(source), lacking[0])}" if by_path else ""
            raise InputError(
                f"{len(lacking)} of {len(people)} people have no {lock}-locked epochs{where} "
                f"({_named(lacking)}). Check the pattern, or leave them out with --skip-missing"
            )
        missing.update(lacking)
        if by_path:
            paths.update(epoch_path(str(source), person) for person in people)
    if shared := [path for path, count in paths.items() if count > 1]:
        raise InputError(f"{shared[0]} would serve twice. Each person and lock needs its own file")
    return missing


def _named(people: list[str]) -> str:
    return f"{'participants' if len(people) > 1 else 'participant'} {', '.join(people)}"
