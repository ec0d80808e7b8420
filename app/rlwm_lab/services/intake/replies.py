"""The records that are not trials: what a participant says, and what happens on their side."""

from datetime import datetime

from rlwm_lab.domain import records as r
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.intake import agreements
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.services.sessions.lifecycle import open_step
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session


def accept(
    db: Db, session: Session, snapshot: Snapshot, record: r.Numbered, at: datetime
) -> list[Event]:
    """Change the session as the record says, and tell what has happened."""
    progress = session.progress
    match record:
        case r.ConsentRecord():
            return agreements.accept(db, session, snapshot, record, at)
        case r.IdentityRecord():
            open_step(session, snapshot)
            if not record.name.strip():
                raise r.Refused("the name is empty")
            identity = session.person.identity
            identity.stated_name, identity.stated_contact = record.name, record.contact
            return [Event("identity_stated")]
        case r.AnswersRecord():
            open_step(session, snapshot)
            _answers(session, snapshot, record)
        case r.SystemRecord():
            session.details.system = record.system
        case r.EventRecord():
            return [_event(session, snapshot, record.event)]
        case r.TextRecord():
            return [Event(record.kind, text=record.text)]
        case r.ReceiptRecord():
            progress.delivered = max(progress.delivered, record.delivered, record.shown)
            progress.shown = max(progress.shown, record.shown)
            if progress.delivered >= progress.ordered:
                return lifecycle.note_stop_delivered(session)
        case r.StepDoneRecord():
            return _step_done(session, snapshot, record.step, at)
        case r.WithdrawalRecord(erase=False) if session.consent_version is None:
            return lifecycle.end(session, "declined", at)
        case r.WithdrawalRecord():
            asked = [Event("erasure_asked")] if record.erase else []
            return [*lifecycle.end(session, "withdrawn", at), *asked]
    return []


def as_request(record: r.Numbered) -> Event | None:
    """What becomes of a decision that comes by a guest link: staff must first know whose it is."""
    match record:
        case r.WithdrawalRecord():
            return Event("withdrawal_asked", "with erasure" if record.erase else "")
        case r.ConsentRecord(agreed=False):
            return Event("withdrawal_asked", "before consent")
    return None


def _answers(session: Session, snapshot: Snapshot, record: r.AnswersRecord) -> None:
    questions = {question.name: question for question in snapshot.procedure.questions}
    if not record.answers.keys() <= questions.keys():
        raise r.Refused("an answer belongs to no question of this study")
    allowed = {
        name: answer for name, answer in record.answers.items() if questions[name].accepts(answer)
    }
    session.details.answers = session.details.answers | allowed
    if others := record.answers.keys() - allowed.keys():
        raise r.Refused(f"the question {min(others)} does not allow that answer")


def _event(session: Session, snapshot: Snapshot, event: r.EventName) -> Event:
    progress = session.progress
    match event:
        case "step_started":
            if not lifecycle.is_released(session, snapshot):
                raise r.Refused("this step has not been released")
            progress.step_started = True
            return Event(event, snapshot.procedure.steps[session.step].key)
        case "step_failed":
            return Event(event, open_step(session, snapshot).key)
        case "focus_lost" | "focus_returned":
            progress.focused = event == "focus_returned"
        case "fullscreen_left" | "fullscreen_entered":
            progress.fullscreen = event == "fullscreen_entered"
        case "break_started" | "break_ended":
            progress.on_break = event == "break_started"
        case "paused" | "resumed":
            progress.is_holding = event == "paused"
        case "page_reloaded":
            progress.start_afresh()
    return Event(event)


def _step_done(session: Session, snapshot: Snapshot, step: int, at: datetime) -> list[Event]:
    if step != session.step:
        raise r.Refused(f"the session is at step {session.step}, not {step}")
    done, total = open_step(session, snapshot).trials(snapshot.plan, session.progress.position)
    if done < total:
        raise r.Refused(f"the server holds only {done} of this step's {total} trials")
    return lifecycle.finish_step(session, snapshot, at) if session.status == "running" else []
