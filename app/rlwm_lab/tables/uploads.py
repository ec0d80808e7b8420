from sqlalchemy.orm import Mapped

from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Id, Table, belongs_to


class TrialUpload(Table):
    """One use of the upload page. The files' names are not kept, as they may name people."""

    __tablename__ = "uploads"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    author: Mapped[str]
    created_at: Mapped[CreatedAt]


class UploadedTrials(Table):
    """The trials of a session that was run elsewhere, as `results.frames.pack` writes them.

    Such a session is complete, but has never begun here: it has no snapshot and no `started_at`.
    Until the whole upload is stored, it is only invited.
    """

    __tablename__ = "uploaded_trials"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    upload_id: Mapped[int] = belongs_to("uploads")
    packed: Mapped[str]
