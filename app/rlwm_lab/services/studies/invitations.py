"""Adding people to a study, and the links that invite them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, func, select

from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Language
from rlwm_lab.errors import NotFound
from rlwm_lab.services.labbook import book
from rlwm_lab.settings import Settings
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import GuestLink, Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Person, Study, lock

MAX_INVITATIONS_AT_ONCE = 5000
MAX_VISITS = 100
# A code may not look like the label of somebody else's later visit.
_CODE = re.compile(r"(?!.*-v\d+$)[A-Za-z0-9][A-Za-z0-9_-]{0,31}")


@dataclass
class Invitee:
    identity: Identity = field(default_factory=Identity)
    language: Language | None = None
    code: str = ""  # the lab's own, if it has one
    visits: Sequence[int] = ()  # of uploaded data; if empty, those that the study plans


def invite(db: Db, study: Study, count: int = 1, language: Language | None = None) -> list[Session]:
    """Add unnamed people to the study, each with a first session."""
    if not 1 <= count <= MAX_INVITATIONS_AT_ONCE:
        raise InputError(f"Make between 1 and {MAX_INVITATIONS_AT_ONCE:,} links at a time.")
    return invite_people(db, study, [Invitee(language=language) for _ in range(count)])


def invite_people(db: Db, study: Study, invitees: Sequence[Invitee]) -> list[Session]:
    """Gives their sessions, but for the planned ones that follow a first visit."""
    lock(db, study)
    own_codes = [invitee.code for invitee in invitees if invitee.code]
    require_free(db, study, own_codes)
    numbered = iter(_next_codes(db, study, len(invitees) - len(own_codes), set(own_codes)))
    sessions, later = [], []
    for invitee in invitees:
        code = invitee.code or next(numbered)
        person = Person(study_id=study.id, code=code, identity=invitee.identity)
        sessions += [_session(study, person, n, invitee.language) for n in invitee.visits or [1]]
        later += [] if invitee.visits else planned_after(study, person, 1, invitee.language)
    db.add_all([*sessions, *later])
    db.flush()
    return sessions


def planned_after(
    study: Study, person: Person, visit: int, language: Language | None
) -> list[Session]:
    """A preview or a rehearsal is of one visit."""
    last = study.procedure.n_visits if study.purpose == "research" else 1
    return [_session(study, person, later, language) for later in range(visit + 1, last + 1)]


def add_visit(db: Db, study: Study, person: Person) -> Session:
    """Invite someone again, in the language of their last visit."""
    lock(db, study)
    visits = select(Session).filter_by(person_id=person.id).order_by(Session.visit.desc())
    last = db.scalars(visits.limit(1)).one()
    if person.asked_erasure:
        raise InputError(f"{person.code} has asked for erasure.")
    if last.visit >= MAX_VISITS:
        raise InputError(f"A participant can have at most {MAX_VISITS} visits.")
    session = _session(study, person, last.visit + 1, last.language)
    db.add(session)
    db.flush()
    return session


def link(settings: Settings, session: Session) -> str:
    return f"{settings.address}/p/{session.token}"


def require_not_begun(session: Session) -> None:
    if session.status != "invited":
        raise InputError(f"{session.participant} has begun this visit. Add another visit instead.")


def replace_link(db: Db, session: Session, token: str, *, by: str | None) -> None:
    session.token = token
    db.execute(delete(GuestLink).filter_by(session_id=session.id))
    book.record(db, session, "link_replaced", by=by)
    ledger.note(db, link_line(session))


def link_line(session: Session) -> ledger.Line:
    return ledger.line("link", session, token=session.token)


def check_code(code: str) -> str:
    if code and not _CODE.fullmatch(code):
        raise InputError(
            f'"{code:.40}" cannot be a code: use up to 32 letters, digits, - and _, '
            "and do not end it like -v2, which marks a visit"
        )
    return code


def _session(study: Study, person: Person, visit: int, language: Language | None) -> Session:
    return Session(
        study=study,
        person=person,
        visit=visit,
        participant=person.code if visit == 1 else f"{person.code}-v{visit}",
        language=language,
        details=SessionDetails(),
    )


def _taken(db: Db, study: Study, codes: list[str]) -> set[str]:
    rows = select(Person.code).where(Person.study_id == study.id, Person.code.in_(codes))
    return set(db.scalars(rows))


def require_free(db: Db, study: Study, codes: list[str]) -> None:
    if not (codes := list(filter(None, codes))):
        return
    # Codes name files in some exports, and Windows and macOS ignore case in those.
    taken = set(db.scalars(select(func.lower(Person.code)).filter_by(study_id=study.id)))
    for code in map(check_code, codes):
        if code.lower() in taken:
            raise InputError(f"The code {code} is already somebody else's.")
        taken.add(code.lower())


def _next_codes(db: Db, study: Study, count: int, reserved: set[str]) -> list[str]:
    codes: list[str] = []
    while missing := count - len(codes):
        fresh = [f"P{study.people_numbered + step:03}" for step in range(1, missing + 1)]
        study.people_numbered += missing
        taken = reserved | _taken(db, study, fresh)
        codes += [code for code in fresh if code not in taken]
    return codes


def person_in(db: Db, study: Study, person_id: int) -> Person:
    if person := db.scalar(select(Person).filter_by(id=person_id, study_id=study.id)):
        return person
    raise NotFound("This study has no such participant. They may have been erased.")


def set_contact(db: Db, person: Person, contact: dict[str, str], language: Language | None) -> None:
    """The language is that of their visits still to come."""
    for name, value in contact.items():
        setattr(person.identity, name, value)
    to_come = select(Session).filter_by(person_id=person.id, status="invited").with_for_update()
    for session in db.scalars(to_come):
        session.language = language
