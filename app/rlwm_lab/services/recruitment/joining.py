"""Giving a place to someone whom a platform sends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from secrets import compare_digest

from sqlalchemy import func, select

from rlwm.errors import InputError
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions.lifecycle import MAX_RUNS
from rlwm_lab.services.studies.invitations import Invitee, add_visit, invite_people
from rlwm_lab.services.studies.visits import not_due
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.tables.sessions import GuestLink, Session
from rlwm_lab.tables.studies import Identity
from rlwm_lab.tokens import digest, new_token

MAX_PLACES = 100_000
# Many who drop out just close the tab, and the platform then sends somebody else.
PLACE_HELD_FOR = timedelta(hours=2)


def places_taken(db: Db, study_id: int) -> int:
    heard_at = func.coalesce(Session.active_at, Session.created_at)
    is_open = (Session.status == "running") | ((Session.status == "invited") & (Session.visit == 1))
    under_way = is_open & (heard_at > now() - PLACE_HELD_FOR)
    holders = (
        select(func.count(Session.person_id.distinct()))
        .join(Identity, Identity.person_id == Session.person_id)
        .where(Session.study_id == study_id, Identity.recruitment_id != "")
        .where((Session.status == "complete") | under_way)
    )
    return db.scalar(holders) or 0


@dataclass
class Arrival:
    """Someone at the open link. Their ID is all that the platform says of them."""

    db: Db
    link: OpenLink
    recruitment_id: str
    wave: str = ""
    submission: str = ""

    @cached_property
    def visits(self) -> Sequence[Session]:
        is_them = (Identity.recruitment_id == self.recruitment_id) | (
            Identity.recruitment_mark == digest(self.recruitment_id)
        )
        theirs = select(Session).join(Identity, Identity.person_id == Session.person_id)
        theirs = theirs.where(Session.study_id == self.link.study_id, is_them)
        return self.db.scalars(theirs.order_by(Session.visit)).all()

    @cached_property
    def session(self) -> Session | None:
        """Their earliest open visit, or else their last. None if this wave needs a new one."""
        waves = {one.details.recruitment_study_id for one in self.visits}
        fitting = [one for one in self.visits if self._fits(one, waves)]
        still_open = [one for one in fitting if one.status in ("invited", "running")]
        has_left = self.visits and self.visits[-1].status in ("declined", "withdrawn")
        if self.wave and self.wave not in waves and any(waves) and not has_left:
            return next(iter(still_open), None)
        return next(iter(still_open or fitting[-1:] or self.visits[-1:]), None)

    def _fits(self, visit: Session, waves: set[str]) -> bool:
        wave = visit.details.recruitment_study_id
        if visit.status != "invited" or not 1 < visit.visit <= self.link.study.procedure.n_visits:
            return not self.wave or wave in (self.wave, "")
        # A planned visit is the next wave's, and until it begins no made-up wave can keep it.
        if self.wave:
            return wave == self.wave or self.wave not in waves
        return not not_due(self.db, visit)

    def refusal(self) -> str | None:
        """The key of the text that tells them why they cannot join, if they cannot."""
        if self.session:
            return "visit_early" if not_due(self.db, self.session) else None
        if not self.link.is_open:
            return "join_closed"
        is_full = not self.visits and places_taken(self.db, self.link.study_id) >= self.link.places
        return "join_full" if is_full else None

    def is_proven_by(self, token: str) -> bool:
        """Whether that is the link of one of their visits, and so this browser is theirs."""
        return any(compare_digest(one.token.encode(), token.encode()) for one in self.visits)

    def known_token(self, held: str) -> str | None:
        """The way on for a browser that has been here before, if nothing need be stored."""
        if self.session and self.is_proven_by(held):
            return self.session.token if self._has_wave(self.session) else None
        guest = self.db.get(GuestLink, held)
        return held if guest and self.session and guest.session_id == self.session.id else None

    def admit(self, held: str) -> str:
        """Their token. Hold the link's lock, so that two people cannot take the last place."""
        db, study, is_new = self.db, self.link.study, not self.visits
        if is_new:
            [session] = invite_people(
                db, study, [Invitee(Identity(recruitment_id=self.recruitment_id))]
            )
        else:
            session = self.session or add_visit(db, study, self.visits[0].person)
        if not self.session:
            book.record(db, session, "recruited", self.link.platform)
        if not self._has_wave(session):
            session.details.recruitment_study_id = self.wave
            session.details.recruitment_session_id = self.submission
        if is_new or self.is_proven_by(held):
            return session.token
        if (
            len(db.scalars(select(GuestLink.token).filter_by(session_id=session.id)).all())
            >= MAX_RUNS
        ):
            raise InputError("This ID has been used too often. Ask the research team for help.")
        db.add(guest := GuestLink(session_id=session.id, token=new_token()))
        return guest.token

    def _has_wave(self, session: Session) -> bool:
        return session.status != "invited" or self.wave in (
            session.details.recruitment_study_id,
            "",
        )


def find_link(db: Db, token: str, *, lock: bool) -> OpenLink | None:
    found = select(OpenLink).filter_by(token=token)
    return db.scalar(found.with_for_update() if lock else found)
