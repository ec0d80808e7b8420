"""The counts from invited to analysed that a paper reports."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import func, select

from rlwm_lab.domain.shown_states import STATES
from rlwm_lab.services.erasure.rules import erased_count
from rlwm_lab.services.schedule.listing import IS_UPLOADED
from rlwm_lab.store.database import Db
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import ASKED_ERASURE, Session
from rlwm_lab.tables.studies import Study

STAGES = ("Invited", "Began", "Consented", "Finished learning", "Analysed")


@dataclass(frozen=True)
class Stage:
    """`n` sessions got this far, and `left` says why some of them got no further."""

    name: str
    n: int
    left: Counter[str]


def by_status(db: Db, study_ids: list[int]) -> dict[int, Counter[str]]:
    """They add up to the first of `stages`."""
    counts: dict[int, Counter[str]] = {id_: Counter() for id_ in study_ids}
    rows = select(Session.study_id, Session.shown_status, func.count()).where(
        Session.study_id.in_(study_ids), ~ASKED_ERASURE
    )
    for study_id, status, n in db.execute(rows.group_by(Session.study_id, Session.shown_status)):
        counts[study_id][status] = n
    for study_id, count in counts.items():
        count["erased"] = erased_count(db, study_id)
    return counts


def stages(db: Db, study: Study, left_out: Mapping[int, str]) -> list[Stage]:
    """Each visit counts once. Someone erased counts once, as invited, since no more is known.

    `left_out` says of each session that has finished learning why it is not analysed, if it is not.
    """
    facts = (
        Session.shown_status,
        Session.started_at.is_not(None),
        Session.consent_version.is_not(None),
        Session.learned_at.is_not(None),
        IS_UPLOADED,
        Appointment.no_show,
    )
    rows = (
        select(Session.id, *facts)
        .select_from(Session)
        .filter_by(study_id=study.id)
        .where(~ASKED_ERASURE)
    )
    left: list[Counter[str]] = [Counter() for _ in STAGES]
    for id_, status, began, consented, learned, uploaded, no_show in db.execute(
        rows.outerjoin(Appointment)
    ):
        ending = STATES[status].label.lower()
        if status == "invited":
            left[0][_why_not_begun(no_show)] += 1
        elif not (began or uploaded or status == "declined"):
            left[0][ending] += 1
        elif not learned:
            left[2 if consented else 1][ending] += 1
        elif reason := left_out.get(id_):
            left[3][reason] += 1
        else:
            left[4]["uploaded" if uploaded else ending] += 1
    left[0] += Counter({"erased": erased_count(db, study.id)})
    return [
        Stage(name, sum(later.total() for later in left[index:]), left[index])
        for index, name in enumerate(STAGES)
    ]


def _why_not_begun(no_show: bool | None) -> str:
    if no_show is None:
        return "without an appointment"
    return "did not show up" if no_show else "booked"
