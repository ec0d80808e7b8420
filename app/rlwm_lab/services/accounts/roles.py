"""Who has which role in a study. An administrator is a PI of every study."""

from collections.abc import Sequence

from sqlalchemy import Select, delete, func, select

from rlwm_lab.errors import Forbidden, NotFound
from rlwm_lab.services.accounts import audit
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Membership, Role, Staff
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study


def role_in(staff: Staff, study: Study) -> Role | None:
    """A rehearsal or a preview has its parent's team."""
    if study.purpose == "deleted":
        return None
    return "pi" if staff.is_admin else staff.roles.get(study.parent_id or study.id)


def studies_of(staff: Staff, role: Role | None = None) -> Select[int]:
    """Selects the ids of the studies in which `staff` has that role, or any role."""
    ids = [id_ for id_, held in staff.roles.items() if role in (None, held)]
    everything = select(Study.id).where(Study.purpose != "deleted").correlate(None)
    if staff.is_admin and role != "experimenter":
        return everything
    return everything.where(func.coalesce(Study.parent_id, Study.id).in_(ids))


def grant(db: Db, staff: Staff, study: Study, role: Role, *, by: Staff | None = None) -> None:
    db.flush()
    db.merge(Membership(staff_id=staff.id, study_id=study.id, role=role))
    audit.record(db, by or staff, "role granted", f"{staff.username}: {role}", study=study)
    audit.note_access(db, staff)
    signal(db, Topic.ACCESS, staff.id)


def revoke(db: Db, staff: Staff, study: Study, *, by: Staff) -> None:
    db.execute(delete(Membership).filter_by(staff_id=staff.id, study_id=study.id))
    audit.record(db, by, "role ended", staff.username, study=study)
    audit.note_access(db, staff)
    signal(db, Topic.ACCESS, staff.id)


def require_role(staff: Staff, study: Study | None, needed: Role) -> Role:
    """The role held, if it is enough. To outsiders a study is as if it did not exist."""
    role = role_in(staff, study) if study else None
    if role is None:
        raise NotFound("There is no such page, or you are not on its study's team.")
    if needed == "pi" and role != "pi":
        raise Forbidden("Only a PI of this study can do this.")
    return role


def study_for(db: Db, staff: Staff, study_id: int | None, needed: Role) -> Study:
    study = db.get(Study, study_id) if study_id else None
    require_role(staff, study, needed)
    assert study
    return study


def session_for(db: Db, staff: Staff, session_id: int, needed: Role, *, lock: bool) -> Session:
    study_id = db.scalar(select(Session.study_id).filter_by(id=session_id))
    study = study_for(db, staff, study_id, needed)
    if session := db.get(Session, session_id, with_for_update=lock or None):
        assert session.study is study  # and now it is loaded, also for a detached session
        return session
    raise NotFound("This participant has just been erased.")


def research_of(db: Db, staff: Staff) -> Sequence[Study]:
    """Their studies, without rehearsals and previews, newest first."""
    theirs = select(Study).filter_by(purpose="research").where(Study.id.in_(studies_of(staff)))
    return db.scalars(theirs.order_by(Study.id.desc())).all()
