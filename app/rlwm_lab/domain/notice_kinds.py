"""What staff are told of while they have no page open. A notice is these words and a link."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal


@dataclass(frozen=True)
class NoticeKind:
    title: str
    text: str
    path: str  # of the page to open
    audience: Literal["team", "pis", "administrators"]
    repeats_after: timedelta | None = None
    # The least time between two notices of a study, so that a crowd does not flood anyone.
    spacing: timedelta = timedelta(minutes=5)
    may_be_muted: bool = True


# Staff who are at a board get this long to respond before anybody is called.
UNTAKEN_AFTER = timedelta(minutes=1)

NOTICE_KINDS = {
    "safety": NoticeKind(
        "A safety answer needs a person",
        "A participant gave an answer that the PI has marked. This notice is repeated until "
        "someone records the follow-up.",
        "/safety",
        "team",
        repeats_after=timedelta(minutes=30),
        spacing=timedelta(),
        may_be_muted=False,
    ),
    "help_asked": NoticeKind(
        "A participant has asked for help",
        "Nobody has responded yet.",
        "/studies/{study_id}/board",
        "team",
        spacing=timedelta(minutes=1),
    ),
    "waiting_for_release": NoticeKind(
        "A participant is waiting for release",
        "They cannot go on until someone releases their next step.",
        "/studies/{study_id}/board",
        "team",
    ),
    "mail_failed": NoticeKind(
        "Mail to a participant has failed",
        "The lab book says whose it was, and why.",
        "/studies/{study_id}/lab-book",
        "team",
        spacing=timedelta(hours=1),
    ),
    "job_failed": NoticeKind(
        "A job has failed",
        "The results page says why, and can try it again.",
        "/studies/{study_id}/results",
        "pis",
        spacing=timedelta(hours=1),
    ),
    "deletion": NoticeKind(
        "A study's retention period is ending",
        "Its names and contacts, or all of it, will soon be deleted for good. Download what you "
        "must keep, or change the period.",
        "/studies/{study_id}/settings/retention",
        "pis",
        repeats_after=timedelta(days=6),
        may_be_muted=False,
    ),
    "backup_failed": NoticeKind(
        "A backup has failed",
        "It was not made, or was not copied off the server.",
        "/admin/backups",
        "administrators",
        repeats_after=timedelta(days=1),
        spacing=timedelta(hours=1),
    ),
    "no_worker": NoticeKind(
        "No worker is running",
        "Sessions are not being fitted, and no mail goes to participants.",
        "/admin/health",
        "administrators",
        repeats_after=timedelta(days=1),
    ),
}
