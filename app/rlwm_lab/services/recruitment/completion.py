"""Sending a recruited participant back to their platform."""

from sqlalchemy import select

from rlwm_lab.domain import platforms
from rlwm_lab.domain.platforms import PlatformName
from rlwm_lab.services.studies.rules import note_change
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.tables.sessions import Session, SessionDetails
from rlwm_lab.tables.studies import Study


def arrange_return(db: Db, session: Session) -> None:
    """Note the redirect and code as a session begins. It is told them only once it is complete."""
    link = db.get(OpenLink, session.study_id)
    recruitment_id = session.person.identity.recruitment_id
    if link and recruitment_id and (theirs := _url_of(link, session.visit)):
        sign_up = session.details.recruitment_session_id or recruitment_id
        url, code = platforms.completion(link.platform, theirs, sign_up)
        session.details.redirect_url = url
        session.details.completion_code = code or session.details.completion_code


def _url_of(link: OpenLink, visit: int) -> str:
    """A planned visit never gets the first one's code, which its wave would reject."""
    if not 1 < visit <= link.study.procedure.n_visits:
        return link.completion_url
    return dict(enumerate(link.later_urls, 2)).get(visit, "")


def save_link(
    db: Db,
    study: Study,
    *,
    platform: PlatformName,
    places: int,
    urls: list[str],
    is_open: bool,
    by: str,
) -> None:
    """Those who began while there was no completion URL get this one. `urls` are by visit."""
    link = db.get(OpenLink, study.id) or OpenLink(study_id=study.id)
    link.platform, link.places, link.is_open = platform, places, is_open
    link.completion_url, *link.later_urls = urls
    db.add(link)
    note_change(
        db,
        study,
        f"recruitment: {platform}, {places} places, {'open' if is_open else 'closed'}",
        by=by,
    )
    begun = select(Session).filter_by(study_id=study.id).where(Session.started_at.is_not(None))
    for session in db.scalars(
        begun.join(Session.details).where(SessionDetails.redirect_url.is_(None))
    ).all():
        arrange_return(db, session)
        signal(db, Topic.CONTROL, session.id)


def link_of(db: Db, study: Study) -> OpenLink | None:
    return db.get(OpenLink, study.id)


def platform_of(db: Db, session: Session) -> PlatformName | None:
    """Where they were recruited, if they were."""
    identity, link = session.person.identity, db.get(OpenLink, session.study_id)
    return (
        link.platform if link and (identity.recruitment_id or identity.recruitment_mark) else None
    )


def needs_code_later(db: Db, session: Session) -> bool:
    """SONA gives each sign-up another ID, so at the next visit a code tells who they are."""
    return session.visit < session.study.procedure.n_visits and platform_of(db, session) == "sona"
