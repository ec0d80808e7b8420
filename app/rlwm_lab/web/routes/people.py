"""A study's list of participants, and the ways to add to it."""

from codecs import BOM_UTF8
from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile

from rlwm.errors import InputError
from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.schedule import (
    appointments,
    entries,
    listing,
    messages,
    zones,
)
from rlwm_lab.services.schedule.importing import ListOptions
from rlwm_lab.services.studies import invitations, wording
from rlwm_lab.web import previews
from rlwm_lab.web.access import CurrentStaff, DetachedSupervisedStudy, SupervisedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import calendar_file, page, redirect
from rlwm_lab.web.study_warnings import study_warnings

router = APIRouter(prefix="/studies/{study_id}")

PAGE_SIZE = 100


@router.get("/people")
def people_page(
    study: SupervisedStudy,
    request: Request,
    db: Transaction,
    search: Annotated[str, Query(max_length=200)] = "",
    state: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    states = listing.search(db, study, search)
    ids = [id_ for id_, found in states.items() if state in ("", found)]
    return page(
        request,
        "schedule/people.html",
        study=study,
        visits=listing.with_ids(db, ids[start : start + PAGE_SIZE]),
        query={"search": search, "state": state},
        start=start,
        page_size=PAGE_SIZE,
        total=len(ids),
        counts=Counter(states.values()),
        sample_consent_in=wording.languages_with_sample_consent(db, study),
        link=invitations.link,
        team=appointments.team_of(db, study),
        languages=LANGUAGES,
        zones=zones.zone_names(),
        **study_warnings(request, db, study),
    )


@router.post("/people")
def add_person(
    study: SupervisedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    entry = entries.read_entry(fields.cells(form, entries.FIELDS), appointments.team_of(db, study))
    added = appointments.add_new(db, study, [entry], by=staff.name)
    if not added:
        raise InputError(
            "They are in this study already. Open their page to add another visit, "
            "or give a namesake a code."
        )
    return redirect(request, f"/studies/{study.id}/people/{added[0].person_id}", "Added.")


@router.post("/people/import")
def import_people(
    study: DetachedSupervisedStudy,
    staff: CurrentStaff,
    file: UploadFile,
    form: PostedForm,
    request: Request,
    lab: TheLab,
    dates: Annotated[Literal["day_first", "month_first"] | None, Form()] = None,
) -> Response:
    options = ListOptions(fields.cells(form, ("time_zone", "experimenter")), dates, "moves" in form)
    with lab.bulk_turn:
        taken = lab.processes.call(
            f"{ListOptions.__module__}:import_list",
            study.id,
            options,
            previews.choices(request, form),
            staff.name,
            files=[(file.filename or "The file", file.file)],
        )
    return previews.answer(request, form, taken, f"/studies/{study.id}/people", "Import")


@router.post("/invitations")
def make_links(
    study: SupervisedStudy,
    count: Annotated[int, Form()],
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    first, *others = invitations.invite(db, study, count, fields.language(form))
    made = f"links for {first.participant} to {others[-1].participant}" if others else ""
    notice = f"Made {made or f'a link for {first.participant}'}."
    return redirect(request, f"/studies/{study.id}/people", notice)


@router.get("/invitations.csv")
def unused_links(study: DetachedSupervisedStudy, staff: CurrentStaff, lab: TheLab) -> Response:
    """For a mail merge."""
    import pandas as pd

    from rlwm.common.writing import csv_bytes

    with lab.database.write() as db:
        audit.record(db, staff, "export", "invitation links", study=study)
    with lab.database.read() as db:
        unused = listing.not_begun(db, study)
    rows = [
        (
            visit.session.participant,
            *(getattr(visit.identity, field) for field in ("name", "email", "phone")),
            visit.time_zone,
            f"{visit.their_time:%Y-%m-%d %H:%M}" if visit.their_time else "",
            invitations.link(lab.settings, visit.session),
        )
        for visit in unused
    ]
    columns = ["participant", "name", "email", "phone", "time_zone", "appointment", "link"]
    headers = {"Content-Disposition": 'attachment; filename="invitations.csv"'}
    content = b"".join(csv_bytes(pd.DataFrame(rows, columns=columns)))
    # Without the mark, Excel reads UTF-8 as the computer's own code page.
    return Response(BOM_UTF8 + content, 200, headers, "text/csv")


@router.get("/calendar.ics")
def study_calendar(study: SupervisedStudy, lab: TheLab, db: Transaction) -> Response:
    visits = listing.booked(db, study) + listing.dropped(db, study)
    return calendar_file(messages.staff_calendar(lab.settings, visits))
