"""What an analysis keeps of a session changes no download."""

from sqlalchemy import update

from rlwm_lab.tables.results import SessionCache
from rlwm_lab.tables.sessions import Trial
from tests.support.downloads import Downloads
from tests.support.participant import TINY
from tests.support.waiting import eventually
from tests.support.wire import Wire


def test_an_ended_sessions_packed_trials_serve_until_another_record_comes(lab):
    study = lab.new_study(TINY)
    downloads, [session] = Downloads(lab, study), lab.invite(study)
    wire = Wire(lab.link(session))
    wire.send([*wire.welcome(), *wire.trials(5)])
    from_rows = downloads.table("trials")
    wire.send([wire.record("withdrawal")])
    eventually(lambda: lab.rows(SessionCache, session_id=session.id, name="trials"))

    with lab.database.write() as db:  # as nothing in the product does, to see which is read
        db.execute(update(Trial).filter_by(session_id=session.id).values(late_frames=7))
    assert downloads.table("trials").equals(from_rows)

    last = from_rows[["phase", "block", "trial"]].to_dict("records")[-1]
    shown = last | {"feedback_delay_ms": 1, "feedback_ms": 123}
    wire.send([wire.record("feedback", shown=[shown])])
    assert downloads.table("trials")["feedback_ms"].iloc[-1] == 123
