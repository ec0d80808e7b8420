"""A study's runs of the analysis: whether each still holds, and which one a reader gets."""

import gzip
import json
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version

from pydantic_core import to_json
from sqlalchemy import select

from rlwm_lab.domain.inputs import PLAN, SETTINGS, Changes, Inputs, SessionInputs
from rlwm_lab.errors import NotFound, RunFailed
from rlwm_lab.services.alerts.rules import settings_of as alert_settings
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results import step_scores
from rlwm_lab.services.studies import covariates, plans, variables
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Decision, SessionFit
from rlwm_lab.tables.runs import Run, RunTable
from rlwm_lab.tables.sessions import IN_DATA, Session, Trial
from rlwm_lab.tables.studies import Person, Study
from rlwm_lab.tokens import digest

ACTIVE_FOR = timedelta(minutes=5)
AWAITED, EXCLUDED = "awaiting the next run", "excluded"
_RELEASE = version("rlwm-lab")


def present_inputs(db: Db, study: Study) -> Inputs:
    exported = variables.exported(db, study)
    threshold = alert_settings(db, study.id).thresholds.careless_evidence
    choices = {
        PLAN: plans.on_record(db, study.id),
        SETTINGS: (updates.fit_settings(db, study.id), threshold),
        "the variables": exported,
        "the questionnaires": study.procedure.questionnaires,
        "the study's name": study.name,
        "the release": _RELEASE,
    }
    given = covariates.stored(db, Person.study_id == study.id)
    sessions, scored = {}, step_scores.stored(db, Session.study_id == study.id)
    for row in db.execute(
        select(Session.id, Session.person_id, Session.visit, Session.status, Session.progress)
        .add_columns(Session.learned_at, Decision.excluded, SessionFit.fitted_at)
        .outerjoin(Decision, Decision.session_id == Session.id)
        .outerjoin(SessionFit, SessionFit.session_id == Session.id)
        .where(Session.study_id == study.id, IN_DATA)
        .where(Session.started_at.is_not(None) | Session.learned_at.is_not(None))
    ):
        values = covariates.at_visit(given, row.person_id, row.visit)
        sessions[row.id] = SessionInputs(
            outcome=_digest((row.status, row.fitted_at, scored[row.id])) if row.learned_at else "",
            position=_digest((row.status, row.progress.position, scored[row.id])),
            excluded=bool(row.excluded),
            variables=_digest(sorted(item for item in values.items() if item[0] in exported)),
        )
    return Inputs(
        choices={name: _digest(choice) for name, choice in choices.items()}, sessions=sessions
    )


def _digest(value: object) -> str:
    return digest(json.dumps(json.loads(to_json(value)), sort_keys=True))[:16]


@dataclass(frozen=True)
class Standing:
    """A run, and what has changed since it was made."""

    run: Run
    changes: Changes

    @property
    def is_earlier(self) -> bool:
        return self.changes.affect_results


@dataclass(frozen=True)
class Runs:
    """What a study has. `is_active` says that someone is taking part, so trials keep coming."""

    study: Study
    inputs: Inputs
    complete: Standing | None
    quick: Standing | None
    is_active: bool

    @classmethod
    def of(cls, db: Db, study: Study) -> "Runs":
        inputs = present_inputs(db, study)
        stored = db.execute(select(Run, Run.inputs).filter_by(study_id=study.id))
        found = {run.is_complete: Standing(run, inputs.since(its)) for run, its in stored}
        active = select(Session.id).filter_by(study_id=study.id, status="running")
        is_active = db.scalar(active.where(Session.active_at > now() - ACTIVE_FOR).limit(1))
        return cls(study, inputs, found.get(True), found.get(False), bool(is_active))

    def current(self, *, complete: bool) -> Standing | None:
        """The run that a new one would not better. Sessions under way count in no result yet."""
        for standing in (self.complete, None if complete else self.quick):
            if standing and not (standing.is_earlier or (standing.changes and not self.is_active)):
                return standing
        return None

    @property
    def newest(self) -> Standing | None:
        """The one that says who counts."""
        return self.current(complete=False) or self.quick or self.complete

    @property
    def shown(self) -> Standing | None:
        """A complete report that only lacks new sessions tells more than a quick one."""
        holds = self.complete and not self.complete.changes.decided
        return self.complete if holds else self.newest

    def numbered(self, run_id: int) -> Standing:
        for standing in (self.complete, self.quick):
            if standing and standing.run.id == run_id:
                return standing
        raise NotFound("That run has been replaced or deleted. Reload the page.")

    def verdicts(self) -> dict[int, str]:
        """For each session that has finished learning: empty if it counts, and else why not.

        That is `EXCLUDED`, the plan's rule in words, or `AWAITED` until a run has decided.
        """
        newest, decided = self.newest, {}
        if newest and not {PLAN, SETTINGS}.intersection(newest.changes.decided):
            decided = newest.run.left_out
        found = {}
        for id_, session in self.inputs.sessions.items():
            verdict = decided.get(id_, AWAITED)
            if session.outcome and session.excluded:
                found[id_] = EXCLUDED
            elif session.outcome:
                found[id_] = AWAITED if verdict in _UNDECIDED else verdict
        return found


# What a run said of a session that has since finished, or been included again.
_UNDECIDED = ("no_trials", "incomplete", EXCLUDED)


def has_data(db: Db, study: Study) -> bool:
    learning = select(Trial.trial).filter_by(session_id=Session.id, phase="learning").exists()
    theirs = select(Session.id).filter_by(study_id=study.id).where(IN_DATA)
    found = db.scalar(theirs.where(Session.learned_at.is_not(None) | learning).limit(1))
    return found is not None and study.purpose != "preview"


def next_job(db: Db, runs: Runs, *, complete: bool) -> str | None:
    """The kind of job that must be queued for a current run, if none is on its way."""
    if runs.current(complete=complete) or not has_data(db, runs.study):
        return None
    kind = queue.FIT_POPULATION if runs.current(complete=False) else queue.ANALYZE_STUDY
    jobs = select(Job).filter_by(study_id=runs.study.id)
    alike = db.scalars(jobs.where(Job.kind.in_((kind, queue.ANALYZE_FOR_EXPORT)))).all()
    if any(job.state != "failed" for job in alike):
        return None
    if failed := next((job for job in alike if job.kind == kind), None):
        raise RunFailed(failed.error or "")
    return kind


def report(db: Db, run_id: int | None) -> str:
    if stored := db.scalar(select(Run.report).filter_by(id=run_id)):
        return gzip.decompress(stored).decode()
    raise NotFound(
        "There is no report just now. It is made when the first participant has been fitted."
    )


def table_names(db: Db, run: Run) -> list[str]:
    return sorted(db.scalars(select(RunTable.name).filter_by(run_id=run.id)))
