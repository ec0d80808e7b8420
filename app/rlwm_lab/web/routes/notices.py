"""How staff are reached: each account's own choices, and the administrator's list of all."""

from fastapi import APIRouter, Request, Response

from rlwm.errors import InputError
from rlwm_lab.domain.notice_kinds import NOTICE_KINDS
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.mail.smtp import NotSent, plain_address
from rlwm_lab.services.notices import channels, telling
from rlwm_lab.web.access import Administrator, CurrentStaff
from rlwm_lab.web.dependencies import Lab, PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter()


def _test(lab: Lab, to_test: list[channels.Channel]) -> str:
    """Call it outside any transaction, so that no trial waits for a mail server."""
    for channel in to_test:
        try:
            channel.send_test(lab.settings)
        except NotSent as error:
            raise InputError(
                f"Nothing was saved, because the test did not reach {channel.label}: {error}."
            ) from None
    return "Saved, and a test is sent. Look whether it has arrived." if to_test else "Saved."


@router.get("/account/notices")
def own_page(request: Request, staff: CurrentStaff, lab: TheLab, db: Transaction) -> Response:
    choices = channels.choices_of(db, staff.id)
    return page(
        request,
        "notices/own.html",
        choices=choices,
        channels=channels.of_staff(lab.settings, choices),
        failures=telling.failures(db),
        kinds=NOTICE_KINDS,
    )


@router.post("/account/notices")
def choose(request: Request, staff: CurrentStaff, lab: TheLab, form: PostedForm) -> Response:
    email = plain_address(typed) if (typed := fields.text(form, "email")) else ""
    is_tested = "test" in form and email
    notice = _test(lab, [channels.Channel(email, is_mail=True)] if is_tested else [])
    with lab.database.write() as db:
        before = channels.choices_of(db, staff.id)
        require_unchanged(form, (before.email, before.muted))
        channels.choose(db, staff, email, set(fields.texts(form, "on")))
    return redirect(request, "/account/notices", notice)


@router.get("/admin/notices")
def all_page(request: Request, _admin: Administrator, lab: TheLab, db: Transaction) -> Response:
    everyone = [(account, channels.choices_of(db, account.id)) for account in accounts.listed(db)]
    return page(
        request,
        "notices/all.html",
        accounts=[
            (account, choices, channels.of_staff(lab.settings, choices))
            for account, choices in everyone
            if account.active
        ],
        of_whole_lab=channels.of_whole_lab(lab.settings),
        failures=telling.failures(db),
    )


@router.post("/admin/notices/{staff_id}")
def set_url(
    request: Request, admin: Administrator, lab: TheLab, staff_id: int, form: PostedForm
) -> Response:
    url = channels.checked_url(fields.text(form, "url"))
    notice = _test(lab, [channels.Channel(url, is_mail=False)] if url else [])
    with lab.database.write() as db:
        account = admin if staff_id == admin.id else accounts.colleague(db, admin, staff_id)
        require_unchanged(form, channels.choices_of(db, staff_id).url)
        channels.set_url(db, account, url, by=admin)
    return redirect(request, "/admin/notices", notice)
