"""A day's appointments, across the studies of whoever is looking."""

from datetime import date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request, Response

from rlwm_lab.services.schedule import listing, messages, zones
from rlwm_lab.store.schema import now
from rlwm_lab.web.access import CurrentStaff
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import calendar_file, page

router = APIRouter()
DAY = timedelta(days=1)


@router.get("/today")
def today_page(
    staff: CurrentStaff,
    request: Request,
    lab: TheLab,
    db: Transaction,
    zone: str = "",
    day: Annotated[date | None, Query(ge=date(2000, 1, 1), le=date(2100, 12, 31))] = None,
    mine: bool = False,
) -> Response:
    """The page's script adds `zone`, as only the browser knows when the reader's day begins."""
    clock = ZoneInfo(zone if zone in zones.zone_names() else "UTC")
    today = now().astimezone(clock).date()
    day = day or today
    start, end = (datetime.combine(bound, time(), clock) for bound in (day, day + DAY))
    due, next_at = (
        listing.due(db, staff, start, end, mine=mine),
        listing.next_due(db, staff, end, mine=mine),
    )
    return page(
        request,
        "schedule/today.html",
        visits=[(visit, messages.invitation(lab.settings, visit)) for visit in due],
        to_book=listing.to_book(db, staff) if day == today and not mine else [],
        clock=clock,
        query={"zone": clock.key, "mine": mine},
        day=day,
        today=today,
        one_day=DAY,
        next_day=next_at and next_at.astimezone(clock).date(),
    )


@router.get("/today/calendar.ics")
def my_calendar(staff: CurrentStaff, lab: TheLab, db: Transaction) -> Response:
    mine = listing.due(db, staff, now() - DAY, mine=True) + listing.dropped(db, staff)
    return calendar_file(messages.staff_calendar(lab.settings, mine))
