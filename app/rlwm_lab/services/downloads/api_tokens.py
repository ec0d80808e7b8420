"""The tokens with which scripts read a study."""

from collections.abc import Sequence

from sqlalchemy import Row, delete, select, update

from rlwm_lab.services.accounts import audit
from rlwm_lab.services.accounts.roles import role_in
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.downloads import ApiToken
from rlwm_lab.tables.studies import Study
from rlwm_lab.tokens import digest, new_token


def make(db: Db, study: Study, label: str, *, by: Staff) -> str:
    """Only the digest is kept, so this is the one time that the token is seen."""
    token = f"rlwm_{new_token(32)}"
    db.add(ApiToken(study_id=study.id, staff_id=by.id, label=label, digest=digest(token)))
    audit.record(db, by, "API token made", study=study)
    return token


def revoke(db: Db, study: Study, token_id: int, *, by: Staff) -> None:
    db.execute(delete(ApiToken).filter_by(id=token_id, study_id=study.id))
    audit.record(db, by, "API token revoked", study=study)


def listed(db: Db, study: Study) -> Sequence[Row[ApiToken, str]]:
    """Each with its maker's name."""
    tokens = select(ApiToken, Staff.name).join(Staff).where(ApiToken.study_id == study.id)
    return db.execute(tokens.order_by(ApiToken.id)).all()


def holder_of(db: Db, token: str) -> tuple[Study, Staff] | None:
    """A token works for as long as its maker is a PI of its study."""
    found = db.execute(
        select(Study, Staff)
        .select_from(ApiToken)
        .join(Study, Study.id == ApiToken.study_id)
        .join(Staff, Staff.id == ApiToken.staff_id)
        .where(ApiToken.digest == digest(token), Staff.active)
    )
    return next(
        ((study, staff) for study, staff in found.all() if role_in(staff, study) == "pi"), None
    )


def note_use(db: Db, token: str) -> None:
    db.execute(update(ApiToken).filter_by(digest=digest(token)).values(used_at=now()))
