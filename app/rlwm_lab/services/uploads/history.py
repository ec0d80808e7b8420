"""A study's uploads, and taking one back."""

from collections.abc import Sequence

from sqlalchemy import Row, func, select

from rlwm.common.words import counted
from rlwm.errors import InputError
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.erasure.rules import erase_upload
from rlwm_lab.services.labbook import book
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from rlwm_lab.tables.uploads import TrialUpload, UploadedTrials


def listed(db: Db, study: Study) -> Sequence[Row[TrialUpload, int, str, str]]:
    """Each with its number of sessions and the least and greatest of their labels, newest first."""
    rows = (
        select(
            TrialUpload, func.count(), func.min(Session.participant), func.max(Session.participant)
        )
        .join(UploadedTrials, UploadedTrials.upload_id == TrialUpload.id)
        .join(Session, Session.id == UploadedTrials.session_id)
        .where(Session.study_id == study.id)
    )
    return db.execute(rows.group_by(TrialUpload.id).order_by(TrialUpload.id.desc())).all()


def unfinished(db: Db, study: Study) -> list[int]:
    """The ids of the uploads that are being stored, or whose storing was interrupted."""
    stored = select(UploadedTrials.upload_id).join(Session).where(Session.status == "complete")
    uploads = select(TrialUpload.id).filter_by(study_id=study.id)
    return list(db.scalars(uploads.where(TrialUpload.id.not_in(stored))))


def remove_unfinished(db: Db, study: Study, *, by: Staff) -> None:
    for upload_id in unfinished(db, study):
        remove(db, study, upload_id, by=by)


def remove(db: Db, study: Study, upload_id: int, *, by: Staff) -> None:
    """As if it had never been made: its people do not count as erased."""
    uploaded = select(UploadedTrials.session_id).filter_by(upload_id=upload_id)
    people = set(
        db.scalars(
            select(Session.person_id).filter_by(study_id=study.id).where(Session.id.in_(uploaded))
        )
    )
    later = select(Session.participant).where(
        Session.person_id.in_(people), Session.id.not_in(uploaded)
    )
    if visit := db.scalar(later.limit(1)):
        raise InputError(
            f"{visit} is a visit that was added here to someone of this upload. "
            "Erase that person first."
        )
    erase_upload(db, study, upload_id, people)
    if people:
        detail = counted(len(people), "participant")
        book.record_for_study(db, study.id, "upload_removed", detail, by=by.name)
        audit.record(db, by, "upload removed", detail, study=study)
