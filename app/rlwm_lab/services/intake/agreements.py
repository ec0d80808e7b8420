"""Consent, or for a child a guardian's consent and then the child's assent."""

from datetime import datetime

from rlwm_lab.domain.events import Event
from rlwm_lab.domain.protocol import Consent
from rlwm_lab.domain.records import ConsentRecord, Refused, agreements_of
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.services.studies import child_consent
from rlwm_lab.services.studies.wording import CONSENT, is_current_consent, say
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session


def still_to_give(db: Db, session: Session, snapshot: Snapshot) -> dict[str, Consent | None]:
    """The texts now in force, until the session has every agreement that it needs."""
    if session.consent_version is not None:
        return {}
    study = session.study
    language = session.language or study.procedure.language
    if not snapshot.plan.design.for_children:
        text = say(study.procedure, language, CONSENT)
        return {"consent": Consent(version=study.procedure.consent_version, text=text)}
    return {
        "guardian_consent": child_consent.in_force(db, study, "guardian_consent", language),
        "assent": child_consent.in_force(db, study, "assent", language),
    }


def accept(
    db: Db, session: Session, snapshot: Snapshot, record: ConsentRecord, at: datetime
) -> list[Event]:
    """Any refusal is a decline. `consent_version` is set by the last agreement that is needed."""
    if session.consent_version is not None:
        return []
    if not record.agreed:
        return lifecycle.end(session, "declined", at)
    if record.agreement not in (needed := agreements_of(snapshot.plan.design)):
        raise Refused(f"this session needs {' and '.join(needed)}, not {record.agreement}")
    if record.agreement == "consent":
        if not is_current_consent(db, session, record.version):
            version = session.study.procedure.consent_version
            raise Refused(f"the consent text is version {version}, not {record.version}")
        session.consent_version = record.version
    elif not child_consent.is_current(db, session, record.agreement, record.version):
        raise Refused(f"version {record.version} of the text {record.agreement} is not in force")
    elif record.agreement == "guardian_consent":
        session.guardian_consent_version = record.version
    elif session.guardian_consent_version is None:
        raise Refused("the guardian has not consented")
    else:
        session.assent_version = record.version
        session.consent_version = session.guardian_consent_version
    return [Event(f"{record.agreement}_given", f"version {record.version}")]
