"""Who has which role in a study. An administrator is a PI of every study."""

from sqlalchemy import Select, delete, func, select

from rlwm_lab.accounts import audit
from rlwm_lab.accounts.tables import Membership, Role, Staff
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.studies.tables import Study


def role_in(staff: Staff, study: Study) -> Role | None:
    """A rehearsal or a preview has its parent's team."""
    return "pi" if staff.is_admin else staff.roles.get(study.parent_id or study.id)


def studies_of(staff: Staff, role: Role | None = None) -> Select[int]:
    """Selects the ids of the studies in which `staff` has that role, or any role."""
    ids = [id_ for id_, held in staff.roles.items() if role in (None, held)]
    everything = select(Study.id).correlate(None)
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
