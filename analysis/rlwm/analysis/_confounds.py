"""How sessions were measured, where that differs: the learning phase's design, and the device.

Either can pass for a difference between people. With only set sizes 3 and 6, for example, the same
people get another capacity.
"""

import pandas as pd

from rlwm.checks.quality import n_actions
from rlwm.common.words import listing
from rlwm.design import Design
from rlwm.settings import AnalysisSettings
from rlwm.variables import Variable
from rlwm.variables.frames import Known

DESIGN, DEVICE = "design", "device"
_NOT_OF_LEARNING = ("practice_", "test_", "go_", "keys", "responses", "bonus")


def add_confounds(
    known: Known,
    trials: pd.DataFrame,
    history: pd.DataFrame,
    settings: AnalysisSettings,
    persons: pd.Series,
) -> list[str]:
    """Make variables of those that differ among the sessions in `persons`, and name them."""
    history = history[history["participant"].isin(persons.index)]
    if history.empty:
        return []
    measured = {DESIGN: _designs(history, settings)}
    if DEVICE in trials:
        counts = trials[trials["phase"] == "learning"].value_counts(["participant", DEVICE])
        measured[DEVICE] = counts.reset_index(level=1)[DEVICE].groupby(level=0).first()
    differing = []
    for name, levels in measured.items():
        levels = levels.reindex(persons.index).astype("str")
        n_people = persons.groupby(levels).nunique().sort_values(ascending=False, kind="stable")
        if len(common := n_people.index[n_people > 1].tolist()) > 1:
            # What only one person had can have no effect of its own. They stay in the analysis.
            column = levels.where(levels.isin(common)).reindex(known.table.index).fillna(common[0])
            name = name if name not in known.given else f"task_{name}"
            known.table = known.table.assign(**{name: column})
            known.variables[name] = Variable(name=name, kind="category", levels=tuple(common))
            differing.append(name)
    return differing


def _designs(history: pd.DataFrame, settings: AnalysisSettings) -> pd.Series:
    """The version that a session had if that is known, and else what its trials show."""
    first: dict[str, str] = {}
    named = {
        version: first.setdefault(_of_learning(design), f"version {version}")
        for version, design in settings.designs.items()
    }
    seen = _as_seen(history)
    versions = pd.Series(settings.design_versions, dtype="str").map(named).reindex(seen.index)
    if settings.design or versions.notna().all():
        return versions.fillna("the study's")
    return versions.astype("str").fillna(seen)


def _of_learning(design: Design) -> str:
    fields = design.model_dump().items()
    kept = {name: value for name, value in fields if not name.startswith(_NOT_OF_LEARNING)}
    return repr((kept, design.n_actions))


def _as_seen(history: pd.DataFrame) -> pd.Series:
    """Blocks may end on performance, so two lengths are two designs only if nobody has both."""
    table = history.assign(n_keys=n_actions(history)).astype({"participant": "str"})
    blocks = table.groupby(["participant", "block"]).agg(
        size=("set_size", "first"), n=("trial", "size"), n_keys=("n_keys", "max")
    )
    blocks["presentations"] = (blocks["n"] / blocks["size"]).round().astype(int)
    sessions = blocks.groupby("participant").agg(
        sizes=("size", lambda sizes: listing(sorted(set(sizes)))),
        n_keys=("n_keys", "max"),
        fewest=("presentations", "min"),
        most=("presentations", "max"),
    )
    sessions = sessions.sort_values("fewest")
    is_apart = sessions["fewest"] > sessions["most"].cummax().shift() + 1
    alike = sessions.groupby(is_apart.cumsum())
    fewest, most = alike["fewest"].transform("min"), alike["most"].transform("max")
    lengths = fewest.astype(str) + (" to " + most.astype(str)).where(most > fewest, "")
    parts = [
        "set sizes " + sessions["sizes"],
        lengths + " presentations",
        sessions["n_keys"].astype(str) + " keys",
    ]
    differing = [part for part in parts if part.nunique() > 1] or parts[:1]
    return pd.concat(differing, axis=1).agg(", ".join, axis=1)
