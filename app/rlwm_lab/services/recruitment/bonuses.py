"""The bonuses of Prolific's participants, in the form that its bulk payment takes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import select

from rlwm_lab.domain.earnings import earned
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.studies import versions
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Study

# Whoever holds the open link can come with any ID, and one that Prolific lacks spoils a payment.
_PROLIFIC_ID = re.compile("[0-9a-f]{24}")


@dataclass(frozen=True)
class Payment:
    """Prolific pays within one of its studies, which is a wave of ours."""

    wave: str
    currency: str
    amounts: dict[str, Decimal]

    @property
    def total(self) -> Decimal:
        return sum(self.amounts.values(), Decimal(0))


def payments(db: Db, study: Study) -> list[Payment]:
    """For complete sessions, each by the bonus that it was promised."""
    designs = {v.number: v.content for v in versions.designs(db, study.id) if v.content.bonus}
    complete = (
        select(Identity.recruitment_id, SessionDetails.recruitment_study_id)
        .add_columns(Session.design_version, Session.progress)
        .select_from(Session)
        .join(Session.details)
        .join(Identity, Identity.person_id == Session.person_id)
        .where(Session.study_id == study.id, Session.status == "complete", IN_DATA)
        .where(Session.design_version.in_(designs))
    )
    owed: dict[tuple[str, str], dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for who, wave, version, progress in db.execute(complete.order_by(Session.id)):
        bonus = earned(designs[version or 0], progress)
        if bonus and bonus.amount and _PROLIFIC_ID.fullmatch(who or ""):
            owed[wave, bonus.currency][who] += bonus.amount
    return [Payment(*key, amounts) for key, amounts in owed.items()]


def bulk_file(db: Db, study: Study, wave: str, currency: str, *, by: Staff) -> str:
    """A line of ID and amount for each person, with no header."""
    for payment in payments(db, study):
        if (payment.wave, payment.currency) == (wave, currency):
            audit.record(db, by, "export", "bonuses.csv, with Prolific IDs", study=study)
            return "".join(f"{who},{amount}\n" for who, amount in payment.amounts.items())
    raise NotFound("Nobody from Prolific has earned a bonus in that wave.")
