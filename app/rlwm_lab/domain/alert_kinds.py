"""Every kind of alert, most urgent first. A kind's name is also its name in the lab book."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kind:
    """`lasts`: it needs a person until acknowledged, even once its cause has passed.

    `is_event`: the lab book has the event itself, so the alert adds no second line.
    """

    title: str
    advice: str
    tone: Literal["bad", "warn", "info"] = "warn"
    lasts: bool = False
    is_event: bool = False


KINDS = {
    "answer_alert": Kind(
        "Safety answer",
        "They gave an answer that the PI has marked in this questionnaire. Follow the study's "
        "procedure for it now, tell the PI, and record what you did.",
        "bad",
        lasts=True,
        is_event=True,
    ),
    "erasure_asked": Kind(
        "Asked for erasure",
        "They withdrew and want their data erased. It is in no result or download. Erase it here, "
        "or tell the PI today.",
        "bad",
        lasts=True,
        is_event=True,
    ),
    "withdrawal_asked": Kind(
        "Asked to withdraw",
        "This came from a browser that showed only their recruitment ID. Ask them on the platform "
        "whether it was them. If so, stop the session, or erase it if they asked for that.",
        "bad",
        lasts=True,
        is_event=True,
    ),
    "played_on": Kind(
        "Played on after the end",
        "They were offline, and did not know that the session had ended. Those trials are set "
        "aside. Think whether their payment should allow for the time.",
        lasts=True,
        is_event=True,
    ),
    "help_asked": Kind(
        "Asked for help",
        "Ask in the chat what they need. Pause the session if it will take a while.",
        "bad",
        lasts=True,
        is_event=True,
    ),
    "connection_lost": Kind(
        "Connection lost",
        "A step that has begun carries on offline, and no trial is lost. If they are not back in "
        "two minutes, contact them and ask them to open their link again in the same browser.",
        "bad",
        is_event=True,
    ),
    "careless": Kind(
        "Careless responding",
        "Their answers look like guesses. Watch the mirror, then pause and ask whether the task is "
        "clear. If nothing changes, follow the study's rule for stopping.",
        "bad",
        lasts=True,
    ),
    "chat": Kind("New message", "Read it and reply.", "info", lasts=True, is_event=True),
    "long_gap": Kind(
        "Long gap",
        "A long gap changes what people remember. Get them going, and note the cause in the lab "
        "book so that the PI can judge the session.",
        "bad",
    ),
    "same_key": Kind(
        "One key over and over",
        "Pause, and ask whether every key works and whether they know that each picture has its "
        "own right key.",
        lasts=True,
    ),
    "misses": Kind(
        "Run of misses",
        "They may have walked away, or the keys may not respond. Pause and ask.",
        lasts=True,
    ),
    "rt_outliers": Kind(
        "Run of RT outliers",
        "Their answers are far slower than before, or too fast to be decisions. Ask whether "
        "something is distracting them, and note it.",
        lasts=True,
    ),
    "did_not_resume": Kind(
        "Did not resume",
        "They can go on but have not. Remind them in the chat, or contact them.",
    ),
    "idle": Kind("Idle", "They are connected, but doing nothing. Ask whether all is well."),
    "focus_lost": Kind(
        "Left the tab",
        "The task waits until they return. If it happens again, ask them to close other programs.",
        is_event=True,
    ),
    "fullscreen_left": Kind(
        "Left full screen", "Ask them to go back to full screen.", is_event=True
    ),
    "waiting_for_release": Kind(
        "Waiting for release", "Release the next step when you are ready to watch it.", "info"
    ),
    "high_latency": Kind(
        "High latency",
        "RTs are measured in their browser and are not affected, but the mirror lags and a drop is "
        "more likely. At a break, ask them to stop downloads or move nearer to the router.",
        "info",
    ),
}

# The team owes the participant an answer. These cannot be switched off, and outlast the session.
REQUESTS = ("answer_alert", "erasure_asked", "withdrawal_asked", "played_on", "help_asked", "chat")
