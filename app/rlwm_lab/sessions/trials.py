"""A trial is accepted only if it is the next one of the plan, which also says what is right."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import and_, bindparam

from rlwm_lab.sessions.events import Event
from rlwm_lab.sessions.lifecycle import is_released
from rlwm_lab.sessions.records import FeedbackRecord, GoNoGoRecord, Refused, TrialRecord
from rlwm_lab.sessions.script import Script
from rlwm_lab.sessions.tables import GoNoGoTrial, Session, Trial
from rlwm_lab.store.schema import now
from rlwm_lab.studies.procedure import StepKind

_TRIAL_KEY = ("session_id", "run", "phase", "block", "trial")
SHOWN_TRIAL = and_(*(getattr(Trial, name) == bindparam(f"of_{name}") for name in _TRIAL_KEY))


class Taken(NamedTuple):
    """A trial that has been accepted. `missed` is None where no key was wanted."""

    table: type[Trial | GoNoGoTrial]
    row: dict[str, Any]
    missed: bool | None
    is_learning: bool = False
    events: Sequence[Event] = ()


def open_step(session: Session, script: Script) -> StepKind:
    """The step that records may belong to now.

    A stopped session still has one, so trials done offline before the stop are not lost.
    """
    if session.consent_version is None:
        raise Refused("the participant has not consented")
    if not is_released(session, script):
        raise Refused("no step is under way")
    return script.procedure.steps[session.step].kind


def accept_trial(session: Session, script: Script, record: TrialRecord) -> Taken:
    """Score the trial, and move the session past it."""
    plan, progress = script.plan, session.progress
    planned = progress.position.next_trial(plan, open_step(session, script))
    sent = (record.phase, record.block, record.trial, record.stimulus)
    due = planned and (planned.phase, planned.block.number, planned.trial, planned.stimulus)
    if planned is None or sent != due:
        name = "{} block {}, trial {}, stimulus {}".format
        expected = f"the next is {name(*due)}" if due else "this step has no more"
        raise Refused(f"{name(*sent)} is not the next trial of the plan; {expected}")
    n_actions = plan.design.n_actions
    if record.action is not None and not 1 <= record.action <= n_actions:
        raise Refused(f"action is {record.action}, but it must be from 1 to {n_actions}")

    set_size = planned.block.set_size
    correct = None if record.action is None else record.action == planned.correct_action
    progress.position.pass_trial(planned, bool(correct))
    events = []
    if is_learning := planned.phase == "learning":
        progress.checks.observe(
            block=record.block,
            set_size=set_size,
            stimulus=record.stimulus,
            action=record.action,
            correct=correct,
            rt_ms=record.rt_ms,
            n_actions=n_actions,
        )
        if progress.position.block == len(plan.blocks):
            session.learned_at = now()
            events.append(Event("learning_finished"))
    row = record.model_dump(exclude={"kind"})
    row.update(set_size=set_size, correct_action=planned.correct_action, correct=correct)
    return Taken(Trial, row, correct is None, is_learning, events)


def accept_go_no_go(session: Session, script: Script, record: GoNoGoRecord) -> Taken:
    position = session.progress.position
    planned = position.next_go_no_go(script.plan, open_step(session, script))
    if planned is None or (record.phase, record.trial) != (planned.phase, planned.trial):
        raise Refused(f"go/no-go {record.phase} trial {record.trial} is not the next of the plan")
    position.go_no_go += 1
    row = record.model_dump(exclude={"kind"})
    row.update(go=planned.go, pressed=record.rt_ms is not None)
    return Taken(GoNoGoTrial, row, record.rt_ms is None if planned.go else None)


def feedback_rows(session: Session, run: int, record: FeedbackRecord) -> list[dict[str, Any]]:
    """Parameters for an update of `SHOWN_TRIAL`."""
    return [
        {
            "of_session_id": session.id,
            "of_run": run,
            "of_phase": shown.phase,
            "of_block": shown.block,
            "of_trial": shown.trial,
            "feedback_delay_ms": shown.feedback_delay_ms,
            "feedback_ms": shown.feedback_ms,
            "late_frames": shown.late_frames,
            "focused": shown.focused,
        }
        for shown in record.shown
    ]
