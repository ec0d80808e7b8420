"""The measured durations of feedback, which arrive after their trials."""

from typing import Any

from sqlalchemy import and_, bindparam

from rlwm_lab.domain.records import FeedbackRecord
from rlwm_lab.tables.sessions import Session, Trial

_TRIAL_KEY = ("session_id", "run", "phase", "block", "trial")
SHOWN_TRIAL = and_(*(getattr(Trial, name) == bindparam(f"of_{name}") for name in _TRIAL_KEY))


def feedback_rows(session: Session, run: int, record: FeedbackRecord) -> list[dict[str, Any]]:
    """Parameters for an update of `SHOWN_TRIAL`."""
    return [
        {
            "of_session_id": session.id,
            "of_run": run,
            "of_phase": shown.phase,
            "of_block": shown.block,
            "of_trial": shown.trial,
            "feedback_delay_ms": shown.feedback_delay_ms,
            "feedback_ms": shown.feedback_ms,
            "late_frames": shown.late_frames,
            "focused": shown.focused,
        }
        for shown in record.shown
    ]
