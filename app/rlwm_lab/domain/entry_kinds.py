"""How entries are named and sorted for a reader."""

from typing import Literal

from rlwm_lab.domain.alert_kinds import KINDS as ALERTS
from rlwm_lab.domain.steps import STEPS

Group = Literal["event", "alert", "control", "chat", "note"]

# Any other kind reads well enough as it is: "consent_given" is "Consent given".
_TITLES = {kind: alert.title for kind, alert in ALERTS.items()} | {
    "answer_followed_up": "Safety answer followed up",
    "chat": "Message",
    "comment": "Closing comment",
    "erasure_held": "Erasure waits for the follow-up of a safety answer",
    "focus_returned": "Back in the tab",
    "fullscreen_entered": "In full screen",
    "mail_opted_out": "Wants no more mail",
    "mail_opted_in": "Wants mail again",
    "names_deleted": "Names and contacts were deleted",
    "pause_ordered": "Told to pause",
    "resume_ordered": "Told to resume",
    "resumed_elsewhere": "Continued in another browser",
    "session_cancelled": "Cancelled by a withdrawal in another visit",
    "session_declined": "Consent declined",
    "session_stopped": "Told to stop",
    "stop_delivered": "Stopped",
    "session_withdrawn": "Withdrew",
    "participant_declined": "A participant declined consent",
    "participant_erased": "A participant was erased",
}
WORDS: dict[str, Group] = {"chat": "chat", "comment": "chat", "note": "note"}


def title_of(kind: str) -> str:
    return _TITLES.get(kind) or kind.replace("_", " ").capitalize()


def detail_of(detail: str) -> str:
    """Entries about a step begin with its kind, which is kept as exports need it."""
    step, comma, rest = detail.partition(",")
    return (STEPS[step].name if step in STEPS else step) + comma + rest


def group_of(kind: str, author: str | None) -> Group:
    if kind in WORDS:
        return WORDS[kind]
    if kind in ALERTS:
        return "alert"
    return "event" if author is None else "control"
