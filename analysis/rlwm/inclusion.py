"""Who took part, and who counts in group results."""

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.settings import AnalysisSettings
from rlwm.words import listing, one_spelling

SESSION_MEASURES = ("refresh_hz", "n_connections_lost", "duration_min")


def participants(
    history: pd.DataFrame, settings: AnalysisSettings, sessions: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for everyone who has learning trials, and then for the rest of `sessions`.

    `left_out` is `no_trials`, `incomplete`, `excluded` or empty. Without groups in the settings,
    a `group` column of the trials gives them.
    """
    by_person = history.groupby("participant")
    n_trials = by_person.size().rename(index=str)
    known = _by_participant(sessions)
    labels = pd.Index([*n_trials.index, *known.index], dtype="str", name="participant").unique()
    table = pd.DataFrame({"n_trials": n_trials.to_numpy()}, labels[: len(n_trials)])
    table = table.reindex(labels, fill_value=0)
    reasons = {
        "no_trials": table["n_trials"] == 0,
        "incomplete": labels.isin(settings.incomplete),
        "excluded": labels.isin(settings.excluded),
    }
    left_out = np.select(list(reasons.values()), list(reasons), "")
    table["status"] = known["status"].reindex(labels).astype("str").str.lower().replace("", None)
    groups = settings.groups or _own_labels(history, "group")
    table["group"] = labels.map(groups).map(one_spelling(groups.values())).astype("str")
    table = table.assign(included=left_out == "", left_out=left_out)
    if persons := _own_labels(history, "person"):
        table["person"] = labels.map(persons)
    for name in known.columns.intersection(list(SESSION_MEASURES)):
        table[name] = known[name].astype(float)
    return table.reset_index()


def _by_participant(sessions: pd.DataFrame | None) -> pd.DataFrame:
    if sessions is None:
        sessions = pd.DataFrame(columns=["participant", "status"])
    if missing := [name for name in ("participant", "status") if name not in sessions]:
        raise InputError(f"The table of sessions has no column {', '.join(missing)}.")
    known = sessions.astype({"participant": "str"}).set_index("participant")
    if known.index.has_duplicates:
        twice = known.index[known.index.duplicated()][0]
        raise InputError(f"The table of sessions has participant {twice} twice.")
    return known


def _own_labels(history: pd.DataFrame, column: str) -> dict[str, str]:
    """A column's value for each participant, unless it varies within one."""
    if column not in history:
        return {}
    pairs = history[["participant", column]].dropna().drop_duplicates().astype("str")
    pairs = pairs[pairs[column].str.strip() != ""]
    if column == "group":
        pairs = pairs.assign(
            group=pairs["group"].map(one_spelling(pairs["group"]))
        ).drop_duplicates()
    return {} if pairs["participant"].duplicated().any() else dict(pairs.to_numpy().tolist())


def cautions(table: pd.DataFrame, settings: AnalysisSettings) -> list[str]:
    """What a reader of the group results must know about who is in them."""
    notes = []
    named = {*settings.excluded, *settings.groups}
    if unknown := sorted(named.difference(table["participant"])):
        shown = ", ".join(unknown[:10]) + ", …" * (len(unknown) > 10)
        notes.append(f"The settings name participants who have no learning trials: {shown}.")
    sizes = table.loc[table["included"], "group"].value_counts()
    if alone := sorted(sizes.index[sizes == 1]):
        notes.append(f"A group of one is described, but is in no test: {listing(alone)}.")
    if "person" in table and table.loc[table["included"], "person"].dropna().duplicated().any():
        notes.append(
            "Some people took part more than once. Each visit counts as a participant, so "
            "intervals and tests across participants are too confident."
        )
    return notes
