"""One participant's page: their contact details, visits, appointments and invitations."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from rlwm_lab.domain.mail_settings import MAIL_KINDS
from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.errors import NotFound
from rlwm_lab.services.mail import opt_outs, outbox
from rlwm_lab.services.recruitment.bonuses import bonus_of
from rlwm_lab.services.schedule import appointments, entries, listing, messages, zones
from rlwm_lab.services.sessions import decisions
from rlwm_lab.services.studies import assignments, invitations, wording
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person
from rlwm_lab.tokens import new_token
from rlwm_lab.web.access import CurrentStaff, OwnedStudy, SupervisedSession, SupervisedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import calendar_file, page, redirect
from rlwm_lab.web.study_warnings import study_warnings

router = APIRouter()

PERSON = "/studies/{study_id}/people/{person_id}"


def _contact(person: Person, visits: list[listing.Visit]) -> object:
    languages = {
        visit.session.language or "" for visit in visits if visit.session.status == "invited"
    }
    return person.identity.name, person.identity.email, person.identity.phone, sorted(languages)


def _require_booking_unchanged(db: Db, form: FormData, session: Session) -> None:
    appointment = appointments.of_session(db, session)
    require_unchanged(form, appointment and appointment.booking)


def _back(request: Request, person: Person, notice: str) -> Response:
    return redirect(request, PERSON.format(study_id=person.study_id, person_id=person.id), notice)


@router.get(PERSON)
def person_page(
    study: SupervisedStudy, person_id: int, request: Request, lab: TheLab, db: Transaction
) -> Response:
    person = invitations.person_in(db, study, person_id)
    visits = listing.of_person(db, person)
    return page(
        request,
        "schedule/person.html",
        study=study,
        person=person,
        contact=_contact(person, visits),
        cancelled=[visit.session.id for visit in visits if listing.dropped(db, visit.session)],
        bonuses={visit.session.id: bonus_of(db, visit.session) for visit in visits},
        drawn=assignments.shown_to(db, study, person.id, request.state.role),
        visits=[(visit, messages.invitation(lab.settings, visit)) for visit in visits],
        sample_consent_in=wording.languages_with_sample_consent(db, study),
        mail=outbox.settings_of(db, study.id),
        mail_kinds=MAIL_KINDS,
        letters=outbox.of_person(db, person.id),
        has_opted_out=opt_outs.has_opted_out(db, person.id),
        team=appointments.team_of(db, study),
        languages=LANGUAGES,
        zones=zones.zone_names(),
        **study_warnings(request, db, study),
    )


@router.post(PERSON)
def save_person(
    study: SupervisedStudy, person_id: int, form: PostedForm, request: Request, db: Transaction
) -> Response:
    person = invitations.person_in(db, study, person_id)
    require_unchanged(form, _contact(person, listing.of_person(db, person)))
    contact = entries.read_contact(fields.cells(form, entries.FIELDS))
    invitations.set_contact(db, person, contact, fields.language(form))
    return _back(request, person, "Saved.")


@router.post(f"{PERSON}/visits")
def add_visit(
    study: SupervisedStudy, person_id: int, form: PostedForm, request: Request, db: Transaction
) -> Response:
    person = invitations.person_in(db, study, person_id)
    require_unchanged(form, len(listing.of_person(db, person)))
    session = invitations.add_visit(db, study, person)
    return _back(request, session.person, f"Visit {session.visit} has a link of its own.")


@router.post("/sessions/{session_id}/remove")
def remove_visit(
    session: SupervisedSession,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    _require_booking_unchanged(db, form, session)
    back = _back(request, session.person, f"Visit {session.visit} and its link are removed.")
    appointments.remove_visit(db, session, by=staff.name)
    return back


@router.post(f"{PERSON}/erase")
def erase(
    study: OwnedStudy, staff: CurrentStaff, person_id: int, request: Request, db: Transaction
) -> Response:
    if not decisions.erase(db, invitations.person_in(db, study, person_id), by=staff):
        return redirect(request, "/safety", decisions.ERASURE_WAITS)
    return redirect(request, f"/studies/{study.id}/people", "Erased, with all their data.")


@router.post("/sessions/{session_id}/appointment")
def set_appointment(
    session: SupervisedSession,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    _require_booking_unchanged(db, form, session)
    team = appointments.team_of(db, session.study)
    booking = entries.read_booking(fields.cells(form, entries.FIELDS), team)
    appointments.schedule(db, session, booking, by=staff.name)
    if outbox.mails_invitation(db, session):
        return _back(request, session.person, "Booked. They are mailed any new time.")
    return _back(request, session.person, "Booked. The invitation has the new time: send it.")


@router.post("/sessions/{session_id}/appointment/cancel")
def cancel_appointment(
    session: SupervisedSession,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    _require_booking_unchanged(db, form, session)
    appointments.cancel(db, session, by=staff.name)
    return _back(request, session.person, "The appointment is cancelled. The link still works.")


@router.post("/sessions/{session_id}/no-show")
def no_show(
    session: SupervisedSession,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    _require_booking_unchanged(db, form, session)
    appointments.mark_no_show(db, session, by=staff.name)
    return _back(request, session.person, "Noted as a no-show. You can offer them another time.")


@router.get("/sessions/{session_id}/appointment.ics")
def appointment_file(session: SupervisedSession, lab: TheLab, db: Transaction) -> Response:
    for visit in listing.by_time(listing.with_ids(db, [session.id])) or listing.dropped(
        db, session
    ):
        return calendar_file(messages.participant_calendar(lab.settings, visit))
    raise NotFound(f"{session.participant} has no appointment.")


@router.post("/sessions/{session_id}/new-link")
def replace_link(
    session: SupervisedSession,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    """For a link that went to the wrong person."""
    invitations.require_not_begun(session)
    require_unchanged(form, session.token)
    invitations.replace_link(db, session, new_token(), by=staff.name)
    return _back(request, session.person, "The old link no longer works. Send the new one.")
