"""The columns of the trial table that a session's stored plan holds."""

from collections.abc import Mapping

import pandas as pd
from sqlalchemy import ColumnElement, select

from rlwm.plan import Plan
from rlwm_lab.store.database import Db
from rlwm_lab.tables.pictures import Picture, own_id
from rlwm_lab.tables.sessions import Session

Shown = list[tuple[bool, int, int, str | None, str]]
"""Whether in practice, the block and the stimulus, with its condition and its picture's name."""


def picture_names(db: Db, which: ColumnElement[bool]) -> dict[str, str]:
    """Those that the sessions' studies have uploaded, by the id that a plan has."""
    uploaded = select(Picture.digest, Picture.name).where(
        Picture.study_id.in_(select(Session.study_id).where(which))
    )
    return {own_id(digest): name for digest, name in db.execute(uploaded)}


def shown_in(plan: Plan, names: Mapping[str, str]) -> Shown:
    return [
        (
            *(block.phase == "practice", block.number, stimulus, block.condition),
            f"{block.category}/{names.get(picture) or picture.rpartition('/')[2]}",
        )
        for block in plan.blocks
        for stimulus, picture in enumerate(block.pictures, start=1)
    ]


def with_conditions_and_pictures(trials: pd.DataFrame, shown: Mapping[int, Shown]) -> pd.DataFrame:
    """`shown` is by `session_id`."""
    key = ["session_id", "is_practice", "block", "stimulus"]
    rows = [
        (session_id, *shown_picture) for session_id, own in shown.items() for shown_picture in own
    ]
    trials = trials.assign(is_practice=trials["phase"].isin(["practice"]))
    planned = pd.DataFrame(rows, columns=[*key, "condition", "picture"])
    planned = planned.astype({name: trials[name].dtype for name in key})
    return trials.merge(planned, how="left", on=key).drop(columns="is_practice")
