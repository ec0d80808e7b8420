"""The job that sends a study's letters, each as the study stands at that moment."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from rlwm_lab.domain.mail_settings import MAIL_KINDS
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.labbook import book
from rlwm_lab.services.mail import outbox, smtp, wording
from rlwm_lab.services.mail.due import owed
from rlwm_lab.services.schedule import listing
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.mail import Letter
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tokens import digest

# The waits after each failed attempt, in minutes. The first outlasts an attempt that is under way.
RETRY_AFTER_MIN = (3, 10, 30, 60, 120, 240, 480)
# A job then ends, so that the studies take turns. The next one sends the rest.
LONGEST_JOB_S = 60


def send_mail(here: Installation, job: Job) -> Callable[[Db], None]:
    """Each attempt is counted before it is made, so a crash leaves the letter to be tried again."""
    began = time.monotonic()
    while time.monotonic() - began < LONGEST_JOB_S:
        with here.database.write() as db:
            if (letter := outbox.next_letter(db, job.study_id, now())) is None:
                break
            mail = _begin_attempt(db, here.settings, letter)
        if mail is None:
            continue
        failure = None
        try:
            smtp.send(here.settings, mail)
        except smtp.NotSent as error:
            failure = error
        with here.database.write() as db:
            _end_attempt(db, letter, failure)
    return lambda _db: None


def _locked(db: Db, seen: Letter) -> tuple[Session, Letter] | None:
    """None if its person has been erased meanwhile, or a newer letter has taken its place."""
    session = db.get(Session, seen.session_id, with_for_update={"key_share": True})
    key, about = (seen.session_id, seen.kind), (seen.recipient, seen.appointment_at)
    letter = db.get(Letter, key, with_for_update=True, populate_existing=True)
    if session and letter and (letter.recipient, letter.appointment_at) == about:
        return session, letter
    return None


def _begin_attempt(db: Db, settings: Settings, seen: Letter) -> smtp.Mail | None:
    if (found := _locked(db, seen)) is None:
        return None
    session, letter = found
    if letter.state != "waiting" or letter.at > now():  # another worker was first
        return None
    chosen = outbox.settings_of(db, session.study_id)
    still_owed = owed(db, chosen, Session.id == session.id)
    due = next((due for due in still_owed if due.kind == letter.kind), None)
    if due is None or not due.is_covered_by(letter):
        if letter.attempts:
            detail = f"{MAIL_KINDS[letter.kind]}: it is no longer due"
            book.record(db, session, "mail_skipped", detail)
        db.delete(letter)
        return None
    if due.send_at > now():
        letter.at = due.send_at
        return None
    letter.appointment_at = due.appointment_at
    wait_min = RETRY_AFTER_MIN[min(letter.attempts, len(RETRY_AFTER_MIN) - 1)]
    letter.at, letter.attempts = now() + timedelta(minutes=wait_min), letter.attempts + 1
    [visit] = listing.with_ids(db, [session.id])
    # Earlier letters count in it, as an appointment may be moved and then moved back.
    n_sent = book.count(db, session, "mail_sent")
    key = digest(f"{letter.kind} {letter.recipient} {letter.appointment_at} {n_sent}")[:32]
    return replace(wording.compose(settings, chosen, letter.kind, visit), key=key)


def _end_attempt(db: Db, seen: Letter, failure: smtp.NotSent | None) -> None:
    if (found := _locked(db, seen)) is None:
        return
    session, letter = found
    title = MAIL_KINDS[letter.kind]
    if failure is None:
        letter.state, letter.at = "sent", now()
        book.record(db, session, "mail_sent", title)
    elif failure.is_final or letter.attempts > len(RETRY_AFTER_MIN):
        letter.state, letter.at = "failed", now()
        book.record(db, session, "mail_failed", f"{title}: {failure}")
    elif letter.attempts == 1:
        book.record(db, session, "mail_delayed", f"{title}: {failure}; it will be tried again")
