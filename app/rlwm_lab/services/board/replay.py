"""A session's stored trials as the screens that the participant saw."""

from sqlalchemy import select

from rlwm_lab.domain.steps import TRIAL_TABLES
from rlwm_lab.domain.views import Scene
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.store.database import Db
from rlwm_lab.tables import Table
from rlwm_lab.tables.sessions import Session


def scenes(db: Db, session: Session) -> list[Scene]:
    plan = snapshot_of(db, session).plan
    by_order = {
        (trial.run, trial.seq): step.replay(plan, trial)
        for table, step in TRIAL_TABLES.items()
        if step.is_timed
        for trial in db.execute(
            select(Table.metadata.tables[table.stored]).filter_by(session_id=session.id)
        )
    }
    return [by_order[order] for order in sorted(by_order)]
