"""Who took part, and who counts in group results."""

import numpy as np
import pandas as pd

from rlwm.analysis_plan import ExclusionRules
from rlwm.common.words import listing
from rlwm.errors import InputError
from rlwm.settings import AnalysisSettings

SESSION_MEASURES = ("refresh_hz", "n_connections_lost", "duration_min")


def participants(
    quality: pd.DataFrame, settings: AnalysisSettings, sessions: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for each session of `quality`, and then for the rest of `sessions`, by participant.

    `left_out` is `no_trials`, `incomplete`, `excluded`, `rule` or empty.
    """
    quality, known = quality.set_index("participant"), _by_participant(sessions)
    labels = pd.Index([*quality.index, *known.index], dtype="str", name="participant").unique()
    table = quality[["n_trials"]].reindex(labels, fill_value=0)
    rules = settings.plan.exclusions if settings.plan else ExclusionRules()
    broken = _first_broken(quality, rules).reindex(labels, fill_value="")
    reasons = {
        "no_trials": table["n_trials"] == 0,
        "incomplete": labels.isin(settings.incomplete),
        "rule": broken != "",
        "excluded": labels.isin(settings.excluded),
    }
    left_out = np.select(list(reasons.values()), list(reasons), "")
    table["status"] = known["status"].reindex(labels).astype("str").str.lower().replace("", None)
    table = table.assign(
        included=left_out == "", left_out=left_out, rule=broken.where(left_out == "rule", "")
    )
    for name in known.columns.intersection(list(SESSION_MEASURES)):
        table[name] = known[name].astype(float)
    return table


def _first_broken(quality: pd.DataFrame, rules: ExclusionRules) -> pd.Series:
    rows = quality.astype(float).to_dict("records")
    return pd.Series(list(map(rules.first_broken, rows)), quality.index, "str")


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


def cautions(table: pd.DataFrame, settings: AnalysisSettings) -> list[str]:
    """What a reader of the group results must know about who is in them."""
    notes = []
    named = {*settings.excluded, *settings.groups}
    if unknown := sorted(named.difference(table["participant"])):
        shown = ", ".join(unknown[:10]) + (", …" if len(unknown) > 10 else "")
        notes.append(f"The settings name participants who have no learning trials: {shown}.")
    sizes = table[table["included"]].groupby("group")["person"].nunique()
    if alone := sorted(sizes.index[sizes == 1]):
        notes.append(f"A group of one is described, but is in no test: {listing(alone)}.")
    return notes
