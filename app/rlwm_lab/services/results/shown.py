"""The columns of the trial table that a session's stored plan holds."""

from collections.abc import Collection

import pandas as pd
from sqlalchemy import select

from rlwm_lab.store.database import Db
from rlwm_lab.tables.pictures import Picture, own_id
from rlwm_lab.tables.sessions import Session, SessionDetails

_KEY = ["session_id", "is_practice", "block", "stimulus"]


def with_conditions_and_pictures(
    db: Db, trials: pd.DataFrame, session_ids: Collection[int]
) -> pd.DataFrame:
    studies = select(Session.study_id).where(Session.id.in_(session_ids))
    uploaded = select(Picture.digest, Picture.name).where(Picture.study_id.in_(studies))
    names = {own_id(digest): name for digest, name in db.execute(uploaded)}
    snapshots = select(SessionDetails.session_id, SessionDetails.snapshot).where(
        SessionDetails.session_id.in_(session_ids)
    )
    rows = [
        (
            *(key, block.phase == "practice", block.number, stimulus, block.condition),
            f"{block.category}/{names.get(picture) or picture.rpartition('/')[2]}",
        )
        for key, snapshot in db.execute(snapshots)
        if snapshot
        for block in snapshot.plan.blocks
        for stimulus, picture in enumerate(block.pictures, start=1)
    ]
    trials = trials.assign(is_practice=trials["phase"] == "practice")
    planned = pd.DataFrame(rows, columns=[*_KEY, "condition", "picture"])
    planned = planned.astype({name: trials[name].dtype for name in _KEY})
    return trials.merge(planned, how="left", on=_KEY).drop(columns="is_practice")
