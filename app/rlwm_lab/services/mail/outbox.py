"""A study's mail settings, and the letters that wait for the worker."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import delete, select, update

from rlwm.errors import InputError
from rlwm_lab.domain.mail_settings import MAIL_KINDS, MailSettings
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.labbook import book
from rlwm_lab.services.mail.due import Due, owed, unqueued
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.mail import Letter, StudyMail
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

LOOK_EVERY_S = 10
QUEUED_AT_ONCE = 100


def settings_of(db: Db, study_id: int) -> MailSettings:
    return db.scalar(select(StudyMail.settings).filter_by(study_id=study_id)) or MailSettings()


def uninvited(db: Db, study_id: int) -> list[Due]:
    """Those in the study who would be sent an invitation if that were switched on."""
    inviting = settings_of(db, study_id).model_copy(update={"switched_on": {"invitation"}})
    return unqueued(db, study_id, inviting)


def mails_invitation(db: Db, session: Session) -> bool:
    """Whether the server sends this visit's invitation, so that staff need not."""
    theirs = owed(db, settings_of(db, session.study_id), Session.id == session.id)
    return any(due.kind == "invitation" for due in theirs)


def change_settings(
    db: Db, settings: Settings, study: Study, after: MailSettings, *, invites_all: bool, by: str
) -> None:
    """Unless `invites_all`, those already in the study are taken to have been invited by hand."""
    before = settings_of(db, study.id)
    turned_on = after.switched_on - before.switched_on
    if turned_on and not settings.smtp_url:
        raise InputError("This server cannot send mail yet. Ask its administrator to set that up.")
    if turned_on and study.purpose != "research":
        raise InputError("A rehearsal or a preview sends no mail.")
    if after.switched_on and not after.time_zone:
        raise InputError("Give the time zone for people whose own is not known.")
    if "invitation" in turned_on and not invites_all:
        _store(db, uninvited(db, study.id), "skipped")
    db.merge(StudyMail(study_id=study.id, settings=after))
    if after != before:
        kinds = [title.lower() for kind, title in MAIL_KINDS.items() if kind in after.switched_on]
        detail = f"mail to participants: {', '.join(kinds) or 'none'}"
        book.record_for_study(db, study.id, "settings_changed", detail, by=by)


def queue_due(database: Database) -> None:
    """Make a letter of all that has become due, and a job for each study with one to send."""
    with database.read() as db:
        studies = dict(db.execute(select(StudyMail.study_id, StudyMail.settings)).all())
    for study_id, chosen in studies.items():
        with database.read() as db:
            new = unqueued(db, study_id, chosen) if chosen.switched_on else []
            if not (new or _needs_job(db, study_id)):
                continue
        for batch in list(queue.database_turns(new, QUEUED_AT_ONCE)) or [[]]:
            with database.write() as db:
                # With this lock, web processes that have found the same take turns.
                if db.get(Study, study_id, with_for_update={"key_share": True}):
                    _store(db, batch, "waiting")
                    if _needs_job(db, study_id):
                        queue.enqueue(db, queue.SEND_MAIL, study_id)


def of_person(db: Db, person_id: int) -> Sequence[Letter]:
    theirs = select(Letter).join(Session).where(Session.person_id == person_id)
    return db.scalars(theirs.order_by(Letter.at)).all()


def send_again(db: Db, session: Session) -> None:
    """Forget the letters that did not go, so that those which are still due are queued anew."""
    unsent = Letter.state.in_(("failed", "skipped"))
    db.execute(delete(Letter).filter_by(session_id=session.id).where(unsent))


def skip_after_restore(db: Db) -> None:
    """Whatever is due by now may have been sent since the backup, which does not know of that."""
    for study_id, chosen in db.execute(select(StudyMail.study_id, StudyMail.settings)).all():
        _store(db, unqueued(db, study_id, chosen), "waiting")
    skipped = update(Letter).filter_by(state="waiting").values(state="skipped", at=now())
    for session_id, kind in db.execute(skipped.returning(Letter.session_id, Letter.kind)).all():
        detail = f"{MAIL_KINDS[kind]}: it may have been sent before the restore"
        book.record(db, db.get_one(Session, session_id), "mail_skipped", detail)


def next_letter(db: Db, study_id: int, until: datetime) -> Letter | None:
    """An invitation comes before its reminder, which it may make needless."""
    waiting = select(Letter).join(Session).where(Letter.state == "waiting", Letter.at <= until)
    in_order = waiting.where(Session.study_id == study_id).order_by(Letter.session_id, Letter.kind)
    return db.scalar(in_order.limit(1))


def _needs_job(db: Db, study_id: int) -> bool:
    if next_letter(db, study_id, now()) is None:
        return False
    jobs = select(Job.id).filter_by(study_id=study_id, kind=queue.SEND_MAIL)
    return db.scalar(jobs.where(Job.state != "failed").limit(1)) is None


def _store(db: Db, letters: Iterable[Due], state: str) -> None:
    for due in letters:
        key = {"session_id": due.session_id, "kind": due.kind}
        is_there = db.scalar(select(Session.id).filter_by(id=due.session_id))
        if is_there and not due.is_covered_by(db.get(Letter, key)):
            about = {"recipient": due.recipient, "appointment_at": due.appointment_at}
            at = due.send_at if state == "waiting" else now()
            db.merge(Letter(**key, **about, state=state, attempts=0, at=at))
    db.flush()
