"""Plays one session from its link to its end."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import islice
from random import Random

from rlwm.errors import InputError
from rlwm.plan import Block
from rlwm_lab.concurrency import until_one_ends
from rlwm_lab.domain.records import agreements_of
from rlwm_lab.domain.steps.own import MAX_RECORDS
from rlwm_lab.domain.views import View, as_seen_on, page
from rlwm_lab.services.bots.behaviours import Behaviour, Mind
from rlwm_lab.services.bots.client import Client
from rlwm_lab.services.bots.incidents import Actor
from rlwm_lab.services.studies import own_steps
from rlwm_lab.settings import load_settings


class Bot:
    """What it does in each step is in that step's definition, which sees it as a `Player`."""

    def __init__(
        self,
        link: str,
        behaviour: Behaviour,
        speed: float = 1,
        say: Callable[[str], None] = lambda _: None,
        *,
        direct: bool = False,
    ) -> None:
        self._client = Client(link, direct=direct)
        self._behaviour = behaviour
        self._speed = speed
        self._say = say
        self._rng = Random(link.rpartition("/")[2])

    @property
    def rng(self) -> Random:
        return self._rng

    async def play(self) -> None:
        """Returns when the session is complete; raises `InputError` if it ends otherwise."""
        self._begun = await self._client.begin()
        self.plan, self.position = self._begun.script.plan, self._begun.position
        if unknown := set(self._behaviour.by_condition) - set(self.plan.design.condition_names):
            raise InputError(f'The study has no condition "{min(unknown)}".')
        responses = self.plan.design.responses
        is_touch = responses == "touch" or (responses == "either" and self._behaviour.prefers_touch)
        self._device = "touch" if is_touch else "keys"
        self._mind = Mind(self._behaviour, self._rng, self.plan.design.n_actions)
        self._actor = Actor(self._client, self._behaviour.incidents, self._speed)
        await until_one_ends(self._client.stay_connected(), self._take_steps(), self._await_end())

    async def _await_end(self) -> None:
        client = self._client
        await client.until(
            lambda: client.state.status != "running" or client.state.run != self._begun.run
        )
        if client.state.run != self._begun.run:
            raise InputError("Another browser took the session over.")
        await client.until(lambda: client.is_empty)  # such as the receipt of a stop
        if client.state.status != "complete":
            raise InputError(f"The session was {client.state.status}.")

    async def _take_steps(self) -> None:
        client, steps = self._client, self._begun.script.procedure.steps
        client.add("event", event="fullscreen_entered")
        while True:
            index = client.state.step
            if not client.state.released:
                self._say("is waiting for an experimenter to release the next step")
                client.show(page("wait_release"))
                await client.until(lambda: client.state.released)
            if index and steps[index - 1].kind == "learning":
                client.show(page(steps[index].kind))
                await self._actor.after_learning()
            client.add("event", event="step_started")
            self._step = steps[index]
            await self._step.play(self)
            client.add("step_done", step=index)
            await client.until(lambda: client.state.step > index and client.is_empty)  # noqa: B023
            await client.until(lambda: client.state.status == "running")

    def add(self, kind: str, **fields: object) -> None:
        if self._device == "touch":  # a released server knows no such field, and assumes keys
            fields["device"] = self._device
        self._client.add(kind, round_trip_ms=self._client.round_trip_ms, **fields)
        if self._rng.random() < self._behaviour.drop_rate and kind == "trial":
            self._client.go_offline(self._rng.uniform(3, 15) / self._speed)

    async def show(self, view: View, ms: float | tuple[int, int]) -> None:
        self._client.show(as_seen_on(self._device, view, self._step.answers))
        await asyncio.sleep(
            (self._rng.uniform(*ms) if isinstance(ms, tuple) else ms) / 1000 / self._speed
        )

    async def before_trial(self, n_learned: int | None = None) -> None:
        client = self._client
        if n_learned is not None and self._behaviour.incidents:
            await self._actor.before_trial(n_learned)
        if client.state.paused:
            client.add("event", event="paused")
            client.show(page("paused"))
            await client.until(lambda: not client.state.paused)
            client.add("event", event="resumed")

    def introduce(self) -> None:
        for agreement in agreements_of(self.plan.design):
            if text := getattr(self._client.state, agreement):
                named = {} if agreement == "consent" else {"agreement": agreement}
                self._client.add("consent", version=text.version, agreed=True, **named)
        if self._begun.script.procedure.asks_identity:
            self._client.add("identity", name=self._behaviour.name)
        self._client.add("system", system={"browser": "bot", "screen_width": 0, "screen_height": 0})

    def learn(self, picture: str, action: int, feedback: int) -> None:
        self._mind.learn(picture, action, feedback)

    def choose(self, picture: str, block: Block, *, is_test: bool) -> tuple[int, float]:
        action, rt_ms = self._mind.answer(picture, block, is_test=is_test)
        if self._actor.is_in("one_key"):
            action = 1
        if self._actor.is_in("dawdles"):
            rt_ms += 3000
        if self._actor.is_in("misses"):
            rt_ms += self.plan.design.deadline_ms or 0
        return action, rt_ms

    def improvise(self, folder: str, settings: dict[str, float]) -> list[dict[str, object]]:
        def first_ones(records: Iterable[dict[str, object]]) -> list[dict[str, object]]:
            return list(map(dict, islice(records, MAX_RECORDS)))

        root = load_settings().steps
        return list(own_steps.call(root, folder, "play", settings, self._rng, then=first_ones))

    def react(self, wanted: bool) -> float | None:
        rt_ms = self._mind.rt_ms(0.7)
        return rt_ms if self._mind.presses(wanted) else None
