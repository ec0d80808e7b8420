"""What every page calls the state of a session."""

from typing import Literal, NamedTuple

ShownAs = Literal["stop_requested", "cancelled"]
"""Where a session's status alone would mislead.

`stop_requested`: staff have stopped it, but its browser has not said that it knows.
`cancelled`: it ended because the person withdrew in another visit, which is where that counts.
"""


class Badge(NamedTuple):
    label: str
    tone: str


STATES = {
    "invited": Badge("Invited", ""),
    "not_due": Badge("Not due yet", ""),
    "due": Badge("Due", "info"),
    "late": Badge("Late", "warn"),
    "booked": Badge("Booked", "info"),
    "no_show": Badge("No-show", "warn"),
    "running": Badge("Under way", "info"),
    "complete": Badge("Complete", "good"),
    "uploaded": Badge("Uploaded", "good"),
    "stop_requested": Badge("Stop requested", "warn"),
    "stopped": Badge("Stopped", "bad"),
    "withdrawn": Badge("Withdrew", "warn"),
    "cancelled": Badge("Cancelled", ""),
    "declined": Badge("Declined", "warn"),
}
