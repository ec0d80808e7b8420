"""What goes wrong in real sessions, acted out. A message from an experimenter mends most of it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from rlwm_lab.domain.views import page
from rlwm_lab.services.bots.client import Client

LAG_S = 0.9
HELP = "Sorry, I am lost. Does each picture keep the same key?"
# The event that starts each interruption, the one that ends it, and the excuse when spoken to.
INTERRUPTIONS = {
    "leaves_tab": ("focus_lost", "focus_returned", "Sorry, I was answering an e-mail."),
    "long_break": ("break_started", "break_ended", "Sorry, someone was at the door."),
    "idles": (None, None, "Oh, sorry! My phone rang."),
    "forgets_to_resume": (None, None, "I thought that it was over. Going on now."),
}
PAGES = {"leaves_tab": page("away"), "long_break": page("resume")}


@dataclass(frozen=True)
class Incident:
    """It begins after `at_trial` trials of the learning step, practice included.

    `length` is in trials for the last five kinds, and in s for the others. `forgets_to_resume`
    happens after the learning step, whatever `at_trial` is.
    """

    kind: Literal[
        "drops",
        "leaves_tab",
        "long_break",
        "idles",
        "forgets_to_resume",
        "asks_for_help",
        "withdraws",
        "leaves_fullscreen",
        "lags",
        "dawdles",
        "misses",
        "one_key",
    ]
    at_trial: int = 0
    length: int = 0


class Actor:
    def __init__(self, client: Client, incidents: tuple[Incident, ...], speed: float) -> None:
        self._client = client
        self._incidents = incidents
        self._speed = speed
        self._spells: dict[str, tuple[int, int]] = {}  # its last trial, and messages before it

    def is_in(self, spell: str) -> bool:
        return spell in self._spells

    async def before_trial(self, done: int) -> None:
        for kind, (until, n_messages) in list(self._spells.items()):
            if done >= until or (kind != "lags" and self._n_messages() > n_messages):
                del self._spells[kind]
                if kind == "leaves_fullscreen":
                    self._client.add("event", event="fullscreen_entered")
        for incident in self._incidents:
            if incident.at_trial == done and incident.kind != "forgets_to_resume":
                await self._begin(incident)
        self._client.lag_s = LAG_S if self.is_in("lags") else 0

    async def after_learning(self) -> None:
        self._spells.clear()
        self._client.lag_s = 0
        for incident in self._incidents:
            if incident.kind == "forgets_to_resume":
                await self._begin(incident)

    async def _begin(self, incident: Incident) -> None:
        client = self._client
        if incident.kind in INTERRUPTIONS:
            if incident.kind in PAGES:
                client.show(PAGES[incident.kind])
            await self._interrupt(incident.length, *INTERRUPTIONS[incident.kind])
        elif incident.kind == "drops":
            client.go_offline(incident.length / self._speed)
        elif incident.kind == "asks_for_help":
            client.add("event", event="help_asked")
            client.add("chat", text=HELP)
            await self._interrupt(incident.length, None, None, "I see. Thank you!")
        elif incident.kind == "withdraws":
            client.add("withdrawal", erase=True)
            await client.until(lambda: False)
        else:
            self._spells[incident.kind] = incident.at_trial + incident.length, self._n_messages()
            if incident.kind == "leaves_fullscreen":
                client.add("event", event="fullscreen_left")

    async def _interrupt(
        self, seconds: float, starts: str | None, ends: str | None, excuse: str
    ) -> None:
        client, n_messages = self._client, self._n_messages()
        if starts:
            client.add("event", event=starts)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds / self._speed):
                await client.until(lambda: self._n_messages() > n_messages)
            await asyncio.sleep(3 / self._speed)
            client.add("chat", text=excuse)
        if ends:
            client.add("event", event=ends)

    def _n_messages(self) -> int:
        return sum(line.from_staff for line in self._client.state.chat)
