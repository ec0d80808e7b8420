"""The bonuses of Prolific's participants, in the form that its bulk payment takes.

That form has no currency: Prolific pays each number in the currency of its own study. Each session
goes into one file only, so that nobody is paid twice.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from sqlalchemy import ColumnElement, delete, select

from rlwm.errors import InputError
from rlwm_lab.domain.earnings import Earned, earned
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies import versions
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.recruitment import BonusFile
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Study

PROLIFIC_CURRENCIES = ("GBP", "USD")
# Whoever holds the open link can come with any ID, and one that Prolific lacks spoils a payment.
_PROLIFIC_ID = re.compile("[0-9a-f]{24}")


@dataclass(frozen=True)
class Payment:
    """Prolific pays within one of its studies, which is a wave of ours."""

    wave: str
    currency: str  # in which the bonuses were promised
    amounts: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    session_ids: list[int] = field(default_factory=list)

    @property
    def total(self) -> Decimal:
        return sum(self.amounts.values(), Decimal(0))


def bonus_of(db: Db, session: Session) -> Earned | None:
    if session.status != "complete" or session.started_at is None:
        return None
    return earned(snapshot_of(db, session).plan.design, session.progress)


def unlisted(db: Db, study: Study) -> list[Payment]:
    """What is owed to those who are in no file yet."""
    listed = {id_ for file in _files(db, study) for id_ in file.session_ids}
    return _payments(db, study, Session.id.not_in(listed))


def files(db: Db, study: Study) -> list[tuple[BonusFile, dict[str, Decimal]]]:
    """Newest first, each with its amounts by Prolific ID."""
    return [(file, _lines(db, study, file)) for file in _files(db, study)]


def make_file(
    db: Db, study: Study, payment: Payment, paid_in: str, rate: float | None, *, by: Staff
) -> None:
    """`rate` is what one unit of the promised currency is worth in the one that Prolific pays."""
    if paid_in not in PROLIFIC_CURRENCIES:
        raise InputError("Choose the currency in which this study on Prolific pays.")
    if paid_in == payment.currency and rate not in (None, 1):
        raise InputError(f"These bonuses are in {paid_in} already, so leave the rate empty.")
    if paid_in != payment.currency and rate is None:
        raise InputError(
            f"These bonuses were promised in {payment.currency}, and Prolific will pay in "
            f"{paid_in}. Give the rate: what 1 {payment.currency} is worth in {paid_in}."
        )
    db.add(
        BonusFile(
            study_id=study.id,
            wave=payment.wave,
            currency=payment.currency,
            paid_in=paid_in,
            rate=rate or 1,
            session_ids=payment.session_ids,
            author=by.name,
        )
    )


def bulk_file(db: Db, study: Study, file_id: int, *, by: Staff) -> tuple[str, str]:
    """Its name, and a line of ID and amount for each person, with no header."""
    file = db.scalar(select(BonusFile).filter_by(id=file_id, study_id=study.id))
    if file is None:
        raise NotFound("This study has no such file of bonuses.")
    name = f"bonuses-{file.id}-{file.paid_in}.csv"
    audit.record(db, by, "export", f"{name}, with Prolific IDs", study=study)
    return name, "".join(f"{who},{amount}\n" for who, amount in _lines(db, study, file).items())


def remove_file(db: Db, study: Study, file_id: int, *, by: Staff) -> None:
    """For one that was made with the wrong currency or rate, and has not been paid."""
    db.execute(delete(BonusFile).filter_by(id=file_id, study_id=study.id))
    audit.record(db, by, "file of bonuses taken back", study=study)


def _files(db: Db, study: Study) -> Collection[BonusFile]:
    newest_first = select(BonusFile).filter_by(study_id=study.id).order_by(BonusFile.id.desc())
    return db.scalars(newest_first).all()


def _lines(db: Db, study: Study, file: BonusFile) -> dict[str, Decimal]:
    """Worked out afresh, so that someone who has been erased is no longer in it."""
    rate, cent = Decimal(str(file.rate)), Decimal("0.01")
    return {
        who: (amount * rate).quantize(cent, ROUND_HALF_UP)
        for payment in _payments(db, study, Session.id.in_(file.session_ids))
        for who, amount in payment.amounts.items()
    }


def _payments(db: Db, study: Study, which: ColumnElement[bool]) -> list[Payment]:
    """For complete sessions, each by the bonus that it was promised."""
    designs = {v.number: v.content for v in versions.designs(db, study.id) if v.content.bonus}
    complete = (
        select(Session.id, Identity.recruitment_id, SessionDetails.recruitment_study_id)
        .add_columns(Session.design_version, Session.progress)
        .join(Session.details)
        .join(Identity, Identity.person_id == Session.person_id)
        .where(Session.study_id == study.id, Session.status == "complete", IN_DATA, which)
        .where(Session.design_version.in_(designs))
    )
    owed: dict[tuple[str, str], Payment] = {}
    for id_, who, wave, version, progress in db.execute(complete.order_by(Session.id)):
        bonus = earned(designs[version or 0], progress)
        if bonus and bonus.amount and _PROLIFIC_ID.fullmatch(who or ""):
            payment = owed.setdefault((wave, bonus.currency), Payment(wave, bonus.currency))
            payment.amounts[who] += bonus.amount
            payment.session_ids.append(id_)
    return list(owed.values())
