"""Plays one session from its link to its end."""

import asyncio
from collections.abc import Callable
from random import Random

from rlwm.errors import InputError
from rlwm_lab.board.replay import feedback_view
from rlwm_lab.bots.behaviours import Behaviour, Mind
from rlwm_lab.bots.incidents import Actor
from rlwm_lab.bots.uplink import Uplink
from rlwm_lab.concurrency import until_one_ends
from rlwm_lab.sessions.progress import PlannedGoNoGo, PlannedTrial
from rlwm_lab.studies.procedure import StepKind
from rlwm_lab.task.views import View, page

FIRST_PAGES = {"welcome": "consent", "learning": "instructions"}


class Bot:
    def __init__(
        self,
        link: str,
        behaviour: Behaviour,
        speed: float = 1,
        say: Callable[[str], None] = lambda _: None,
        *,
        direct: bool = False,
    ) -> None:
        self._uplink = Uplink(link, direct=direct)
        self._behaviour = behaviour
        self._speed = speed
        self._say = say
        self._rng = Random(link.rpartition("/")[2])

    async def play(self) -> None:
        """Returns when the session is complete; raises `InputError` if it ends otherwise."""
        self._begun = await self._uplink.begin()
        self._plan, self._position = self._begun.script.plan, self._begun.position
        self._mind = Mind(self._behaviour, self._rng, self._plan.design.n_actions)
        self._actor = Actor(self._uplink, self._behaviour.incidents, self._speed)
        await until_one_ends(self._uplink.stay_connected(), self._take_steps(), self._await_end())

    async def _await_end(self) -> None:
        uplink = self._uplink
        await uplink.until(
            lambda: uplink.state.status != "running" or uplink.state.run != self._begun.run
        )
        if uplink.state.run != self._begun.run:
            raise InputError("Another browser took the session over.")
        if uplink.state.status != "complete":
            raise InputError(f"The session was {uplink.state.status}.")

    async def _take_steps(self) -> None:
        uplink, steps = self._uplink, self._begun.script.procedure.steps
        uplink.add("event", event="fullscreen_entered")
        while True:
            index = uplink.state.step
            if not uplink.state.released:
                self._say("is waiting for an experimenter to release the next step")
                uplink.show(page("wait_release"))
                await uplink.until(lambda: uplink.state.released)
            if index and steps[index - 1].kind == "learning":
                uplink.show(page(steps[index].kind))
                await self._actor.after_learning()
            uplink.add("event", event="step_started")
            await self._take_step(steps[index].kind)
            uplink.add("step_done", step=index)
            await uplink.until(lambda: uplink.state.step > index and uplink.is_empty)  # noqa: B023
            await uplink.until(lambda: uplink.state.status == "running")

    async def _take_step(self, step: StepKind) -> None:
        if step == "welcome":
            self._introduce()
        await self._show(page(FIRST_PAGES.get(step, step)), 3000)
        while trial := self._position.next_trial(self._plan, step):
            if step == "learning" and self._behaviour.incidents:
                await self._actor.before_trial(self._position.trials_in(self._plan, step)[0])
            await self._heed_pause()
            await self._do_trial(trial)
        while go_no_go := self._position.next_go_no_go(self._plan, step):
            await self._heed_pause()
            await self._do_go_no_go(go_no_go)

    def _introduce(self) -> None:
        procedure = self._begun.script.procedure
        if consent := self._uplink.state.consent:
            self._uplink.add("consent", version=consent.version, agreed=True)
        if procedure.asks_identity:
            self._uplink.add("identity", name=self._behaviour.name)
        self._uplink.add("system", system={"browser": "bot", "screen_width": 0, "screen_height": 0})

    async def _do_trial(self, planned: PlannedTrial) -> None:
        design = self._plan.design
        action, rt_ms = self._answer(planned)
        missed = design.deadline_ms is not None and rt_ms > design.deadline_ms
        rt_ms = min(rt_ms, design.deadline_ms or rt_ms)
        correct = None if missed else action == planned.correct_action
        picture = {"kind": "stimulus", "picture": planned.block.pictures[planned.stimulus - 1]}
        await self._show({"kind": "fixation"}, self._rng.uniform(*design.fixation_ms))
        await self._show(picture, rt_ms)
        self._uplink.add(
            "trial",
            phase=planned.phase,
            block=planned.block.number,
            trial=planned.trial,
            stimulus=planned.stimulus,
            action=None if missed else action,
            rt_ms=None if missed else rt_ms,
            round_trip_ms=self._uplink.round_trip_ms,
        )
        self._position.pass_trial(planned, bool(correct))
        if self._rng.random() < self._behaviour.drop_rate:
            self._uplink.go_offline(self._rng.uniform(3, 15) / self._speed)
        if planned.phase != "test":
            feedback = feedback_view(correct, None if missed else action)
            await self._show(feedback, self._rng.uniform(*design.feedback_ms))

    def _answer(self, planned: PlannedTrial) -> tuple[int, float]:
        action, rt_ms = self._mind.answer(planned)
        if self._actor.is_in("one_key"):
            action = 1
        if self._actor.is_in("dawdles"):
            rt_ms += 3000
        if self._actor.is_in("misses"):
            rt_ms += self._plan.design.deadline_ms or 0
        return action, rt_ms

    async def _do_go_no_go(self, planned: PlannedGoNoGo) -> None:
        design = self._plan.design
        rt_ms = self._mind.rt_ms(0.7)
        pressed = self._mind.presses(planned.go) and rt_ms <= design.go_no_go_deadline_ms
        blank_ms = self._rng.uniform(*design.go_no_go_blank_ms)
        shape = {"kind": "shape", "shape": "go" if planned.go else "no_go"}
        await self._show(shape, design.go_no_go_stimulus_ms)
        await self._show({"kind": "blank", "pressed": "space" if pressed else None}, blank_ms)
        self._uplink.add(
            "go_no_go", phase=planned.phase, trial=planned.trial, rt_ms=rt_ms if pressed else None
        )
        self._position.go_no_go += 1

    async def _heed_pause(self) -> None:
        uplink = self._uplink
        if uplink.state.paused:
            uplink.add("event", event="paused")
            uplink.show(page("paused"))
            await uplink.until(lambda: not uplink.state.paused)
            uplink.add("event", event="resumed")

    async def _show(self, view: View, ms: float) -> None:
        self._uplink.show(view)
        await asyncio.sleep(ms / 1000 / self._speed)
