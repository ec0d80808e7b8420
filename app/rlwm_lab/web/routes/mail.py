"""Mail to participants: a study's settings, one person's mail, and the page that stops it."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from rlwm.common.parsing import explain
from rlwm.errors import InputError
from rlwm_lab.domain import mail_settings
from rlwm_lab.domain.mail_settings import MAIL_KINDS, MailSettings
from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.services.mail import opt_outs, outbox, wording
from rlwm_lab.services.mail.smtp import plain_address
from rlwm_lab.services.schedule import zones
from rlwm_lab.services.studies.wording import languages_with_sample_consent
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.web.access import CurrentStaff, OwnedStudy, SupervisedSession
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import browser_language, page, redirect
from rlwm_lab.web.study_warnings import study_warnings

router = APIRouter()

SETTINGS = "/studies/{study_id}/settings/mail"
STOP = "/mail/{session_id}/{digest}/stop"


@router.get(SETTINGS)
def settings_page(study: OwnedStudy, request: Request, lab: TheLab, db: Transaction) -> Response:
    chosen = outbox.settings_of(db, study.id)
    return page(
        request,
        "mail/settings.html",
        study=study,
        chosen=chosen,
        kinds=MAIL_KINDS,
        limits=mail_settings,
        examples={
            (kind, language): wording.example(lab.settings, study, chosen, kind, language)
            for kind in MAIL_KINDS
            for language in LANGUAGES
        },
        n_uninvited=len(outbox.uninvited(db, study.id)),
        languages=LANGUAGES,
        zones=zones.zone_names(),
        sample_consent_in=languages_with_sample_consent(db, study),
        **study_warnings(request, db, study),
    )


@router.post(SETTINGS)
def change_settings(
    study: OwnedStudy,
    staff: CurrentStaff,
    request: Request,
    lab: TheLab,
    form: PostedForm,
    db: Transaction,
) -> Response:
    require_unchanged(form, outbox.settings_of(db, study.id))
    outbox.change_settings(
        db, lab.settings, study, _read_form(form), invites_all="invites_all" in form, by=staff.name
    )
    return redirect(request, SETTINGS.format(study_id=study.id), "The mail settings are saved.")


def _read_form(form: FormData) -> MailSettings:
    zone, reply_to = fields.text(form, "time_zone"), fields.text(form, "reply_to")
    given = {
        "switched_on": MAIL_KINDS.keys() & fields.texts(form, "on"),
        "time_zone": zone and zones.zone_named(zone).key,
        "reply_to": reply_to and plain_address(reply_to),
    }
    if "reminder_hours" in form:
        given["reminder_hours"] = fields.text(form, "reminder_hours")
    try:
        return MailSettings.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error, MailSettings)) from None


def _to_person(request: Request, session: Session, notice: str) -> Response:
    return redirect(request, f"/studies/{session.study_id}/people/{session.person_id}", notice)


@router.post("/sessions/{session_id}/mail/stop")
def stop_for_them(
    session: SupervisedSession, staff: CurrentStaff, request: Request, db: Transaction
) -> Response:
    opt_outs.choose(db, session, opts_out=True, by=staff.name)
    return _to_person(request, session, "They will get no more mail.")


@router.post("/sessions/{session_id}/mail/resume")
def resume_for_them(
    session: SupervisedSession, staff: CurrentStaff, request: Request, db: Transaction
) -> Response:
    opt_outs.choose(db, session, opts_out=False, by=staff.name)
    return _to_person(request, session, "They will get the study's mail again.")


@router.post("/sessions/{session_id}/mail/retry")
def send_again(session: SupervisedSession, request: Request, db: Transaction) -> Response:
    outbox.send_again(db, session)
    return _to_person(request, session, "If it is still due, it will go in their daytime.")


def _stop_page(request: Request, db: Db, session: Session | None) -> Response:
    language = wording.language_of(session) if session else browser_language(request)
    if session is None:
        state = "unknown"
    else:
        state = "done" if opt_outs.has_opted_out(db, session.person_id) else "question"
    texts = wording.texts(language)
    return page(
        request,
        "mail/stop.html",
        200 if session else 404,
        language=language,
        title=texts["stop_title"],
        message=texts[f"stop_{state}"],
        button=texts["stop_button"] if state == "question" else "",
    )


@router.get(STOP)
def stop_page(session_id: int, digest: str, request: Request, db: Transaction) -> Response:
    """It changes nothing, because mail scanners open every link."""
    return _stop_page(request, db, opt_outs.session_of_link(db, session_id, digest))


@router.post(STOP)
def stop(session_id: int, digest: str, request: Request, db: Transaction) -> Response:
    if session := opt_outs.session_of_link(db, session_id, digest):
        opt_outs.choose(db, session, opts_out=True, by=None)
    return _stop_page(request, db, session)
