"""Giving a place to someone whom a platform sends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from secrets import compare_digest

from sqlalchemy import ColumnElement, func, select

from rlwm.errors import InputError
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions.lifecycle import MAX_RUNS
from rlwm_lab.services.studies.invitations import Invitee, add_visit, invite_people
from rlwm_lab.services.studies.visits import not_due, windows
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.tables.sessions import GuestLink, Session, SessionDetails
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
    """Someone at the open link. Their ID is all that the platform says of them.

    SONA's is that of one sign-up, so at a later visit they also give the code of an earlier one.
    """

    db: Db
    link: OpenLink
    recruitment_id: str
    wave: str = ""
    submission: str = ""
    visit: int | None = None  # that the link names
    return_code: str = ""

    @cached_property
    def visits(self) -> Sequence[Session]:
        is_them = (Identity.recruitment_id == self.recruitment_id) | (
            Identity.recruitment_mark == digest(self.recruitment_id)
        )
        person_id = self._person_with(is_them)
        if self.link.platform == "sona" and self.link.study.procedure.repeats:
            signed_up = SessionDetails.recruitment_session_id == self.recruitment_id
            person_id = person_id or self._person_with(signed_up) or self._holder_of_code
        theirs = select(Session).filter_by(person_id=person_id).order_by(Session.visit)
        return self.db.scalars(theirs).all() if person_id else []

    @cached_property
    def _holder_of_code(self) -> int | None:
        is_theirs = SessionDetails.completion_code == "".join(self.return_code.upper().split())
        is_recruit = Identity.recruitment_id != ""
        return self._person_with(is_theirs & is_recruit) if self.return_code else None

    def _person_with(self, condition: ColumnElement[bool]) -> int | None:
        people = select(Session.person_id).join(Session.details)
        people = people.join(Identity, Identity.person_id == Session.person_id)
        return self.db.scalar(people.where(Session.study_id == self.link.study_id, condition))

    @cached_property
    def session(self) -> Session | None:
        """Their earliest open visit, or else their last. None if this wave needs a new one."""
        if self.visit and self.visits and self.link.study.procedure.repeats:
            named = (visit for visit in self.visits if visit.visit == self.visit)
            return next(named, self.visits[-1])
        waves = {visit.details.recruitment_study_id for visit in self.visits}
        fitting = [visit for visit in self.visits if self._fits(visit, waves)]
        still_open = [visit for visit in fitting if visit.status in ("invited", "running")]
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
        if not self.visits and not self._is_for_first_visit():
            return "join_code" if self.link.platform == "sona" else "join_not_first"
        if not self.link.is_open:
            return "join_closed"
        is_full = not self.visits and places_taken(self.db, self.link.study_id) >= self.link.places
        return "join_full" if is_full else None

    def _is_for_first_visit(self) -> bool:
        """Whether a newcomer has certainly come for it, and not by a later visit's wave."""
        study = self.link.study
        if not study.procedure.repeats:
            return True
        if self.visit and self.visit > 1:
            return False
        recruited = select(Identity.person_id).where(Identity.recruitment_id != "")
        recruits = (Session.study_id == study.id) & Session.person_id.in_(recruited)
        if self.wave:
            in_wave = select(func.min(Session.visit)).join(Session.details).where(recruits)
            earliest = self.db.scalar(
                in_wave.where(SessionDetails.recruitment_study_id == self.wave)
            )
            if earliest:
                return earliest == 1
        if self.visit:
            return True
        # The link names no visit, so it is certain only while no later wave can be under way.
        begun = select(Session.id).where(
            recruits, Session.visit > 1, Session.started_at.is_not(None)
        )
        states = {window.state(now()) for window in windows(self.db, recruits).values()}
        return states <= {"not_due"} and self.db.scalar(begun.limit(1)) is None

    def is_proven_by(self, token: str) -> bool:
        """Whether they have shown a secret of one of their visits: its link, or its code."""
        if self.visits and self.visits[0].person_id == self._holder_of_code:
            return True
        return any(compare_digest(visit.token.encode(), token.encode()) for visit in self.visits)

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
            session.details.recruitment_session_id = self._sign_up
        if is_new or self.is_proven_by(held):
            return session.token
        if (
            len(db.scalars(select(GuestLink.token).filter_by(session_id=session.id)).all())
            >= MAX_RUNS
        ):
            raise InputError("This ID has been used too often. Ask the research team for help.")
        db.add(guest := GuestLink(session_id=session.id, token=new_token()))
        return guest.token

    @property
    def _sign_up(self) -> str:
        return self.recruitment_id if self.link.platform == "sona" else self.submission

    def _has_wave(self, session: Session) -> bool:
        """Whether the session need not be told by which wave, or which sign-up, they have come."""
        if session.status != "invited":
            return True
        if self.link.platform == "sona":
            return session.visit == 1 or session.details.recruitment_session_id == self._sign_up
        return self.wave in (session.details.recruitment_study_id, "")


def find_link(db: Db, token: str, *, lock: bool) -> OpenLink | None:
    found = select(OpenLink).filter_by(token=token)
    return db.scalar(found.with_for_update() if lock else found)
