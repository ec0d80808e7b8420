"""A study's data as tables. The worker analyses the very tables that are exported.

Nothing here may hold a name, a contact, a recruitment ID, a token or free text.
"""

import json
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import ValidationError
from sqlalchemy import Select, func, select

from rlwm.common.words import listing
from rlwm.settings import AnalysisSettings
from rlwm.variables import VISIT, Variable
from rlwm_lab.domain.allocation import COLUMNS
from rlwm_lab.domain.extent import Extent
from rlwm_lab.domain.protocol import RECORD
from rlwm_lab.domain.records import Measured
from rlwm_lab.domain.steps import TRIAL_TABLES
from rlwm_lab.domain.steps.base import TrialTable
from rlwm_lab.domain.steps.own import OUR_COLUMNS, Column
from rlwm_lab.services.alerts.rules import settings_of as alert_settings
from rlwm_lab.services.erasure.rules import erased_count
from rlwm_lab.services.jobs.queue import FIT_SESSION
from rlwm_lab.services.jobs.updates import fit_settings
from rlwm_lab.services.results import scores
from rlwm_lab.services.results.frames import unpack_all
from rlwm_lab.services.results.measured import dtypes_of, measured
from rlwm_lab.services.results.session_rows import SessionRow, asked, iso, session_rows
from rlwm_lab.services.results.shown import with_conditions_and_pictures
from rlwm_lab.services.results.step_scores import TABLE_PREFIX
from rlwm_lab.services.studies import plans, variables
from rlwm_lab.store.database import Database
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.own_steps import OwnTrial
from rlwm_lab.tables.results import Row, SessionFit
from rlwm_lab.tables.sessions import ASKED_ERASURE, NO_CONSENT, Session, SetAside
from rlwm_lab.tables.studies import Study
from rlwm_lab.tables.uploads import UploadedTrials

SESSIONS_AT_ONCE = 50
_OF_SET_ASIDE = ("kind", "phase", "block", "trial", "stimulus", "action", "rt_ms")
_OF_STEPS = {table.exported: table for table in TRIAL_TABLES}
_TRIAL = dtypes_of(_OF_STEPS["trials"]) | {"correct": "Int64"}
_LABELS = {"participant": "str", "person": "str", "visit": "Int64"}
_ALL_OF_TRIAL = {"participant": "str"} | _TRIAL | _LABELS
_ALL_OF_TRIAL |= {"n_actions": "Int64", "block_resumed": "boolean"}
_ALL_OF_TRIAL |= {"points": "float64", "condition": "str", "picture": "str"}
_NOT_FITTED: Row = dict.fromkeys(("n_trials", "n_parameters", "nll", "aic", "bic"))
_NOT_FITTED["note"] = "Not fitted: its job failed."


class StudyData:
    """Large tables come a few sessions at a time, each read in a short transaction."""

    def __init__(self, database: Database, study_id: int, session_id: int | None = None) -> None:
        self._database = database
        self.as_of = now()
        which = Session.id == session_id if session_id else Session.study_id == study_id
        with database.read() as db:
            self.rows = session_rows(db, which)
            self._n_erased = erased_count(db, study_id)
            declined = select(func.count(Session.id)).filter_by(study_id=study_id)
            self._n_declined = db.scalar(declined.where(NO_CONSENT, ~ASKED_ERASURE)) or 0
            self.plan, self._amendments = plans.on_record(db, study_id)
            study = db.get_one(Study, study_id)
            self._procedure, self._exported = study.procedure, variables.exported(db, study)
            self.fit_settings = fit_settings(db, study_id)
            self.careless_threshold = alert_settings(db, study_id).thresholds.careless_evidence

        # What the roster found. Trials that arrive while the tables are read are left out.
        self.extent = Extent(
            last_seqs={
                session.session_id: session.last_seqs for session in self.rows if session.last_seqs
            },
            learned=frozenset(session.session_id for session in self.rows if session.has_learned),
        )

    def limit_to(self, extent: Extent, as_of: datetime) -> None:
        """Leave out the trials, and the sessions with trials, that came after that reading."""
        read = extent.last_seqs.keys() | extent.learned
        self.rows = [
            session
            for session in self.rows
            if session.session_id in read or not session.has_learning_trials
        ]
        self.extent, self.as_of = extent, as_of

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The declarations of the exported ones, and of any other column that a plan names."""
        plans = filter(None, [self.plan, *(amendment.plan for amendment in self._amendments)])
        named = {name: Variable(name=name) for plan in plans for name in plan.columns}
        found = []
        for name, variable in (named | self._exported).items():
            cells = [
                str(cell) for session in self.rows if (cell := session.row.get(name)) is not None
            ]
            if name != VISIT and (cells or variable.kind):
                found.append(variables.allowing(variable, cells))
            elif variable.levels:
                found.append(variable)
        return tuple(found)

    def settings(self) -> AnalysisSettings:
        """What repeats an analysis of these data: who is still learning does not count."""
        in_data = [session for session in self.rows if session.has_learning_trials]
        incomplete = [session for session in in_data if not session.has_learned]
        versions = {
            session.participant: str(session.row["design_version"])
            for session in in_data
            if session.design
        }
        designs = {
            versions[session.participant]: session.design for session in in_data if session.design
        }
        is_shared = len(designs) == 1 and len(versions) == len(in_data)
        return AnalysisSettings(
            excluded=tuple(session.participant for session in in_data if session.row["excluded"]),
            incomplete=tuple(session.participant for session in incomplete),
            groups={
                session.participant: session.row["group"]
                for session in in_data
                if session.row["group"]
            },
            careless_threshold=self.careless_threshold,
            n_erased=self._n_erased,
            fit=self.fit_settings,
            variables=self.variables,
            plan=self.plan,
            amendments=self._amendments,
            n_declined=self._n_declined,
            design=designs.popitem()[1] if is_shared else None,
            designs=designs,
            design_versions=versions if designs else {},
        )

    def sessions(self) -> Iterator[pd.DataFrame]:
        if self.rows:
            rows = scores.with_alphas([session.row for session in self.rows], self._scales)
            table = pd.DataFrame(rows).convert_dtypes()
            for name in table.columns[table.dtypes == "object"]:  # labels, some like numbers
                table[name] = table[name].map(
                    lambda cell: f"{cell:.15g}" if isinstance(cell, float) else cell, "ignore"
                )
            yield table

    def designs(self) -> Iterator[pd.DataFrame]:
        had = {
            session.row["design_version"]: session.design for session in self.rows if session.design
        }
        rows = [
            (version, name, json.dumps(value))
            for version in sorted(had)
            for name, value in had[version].model_dump(mode="json").items()
        ]
        yield pd.DataFrame(rows, columns=["design_version", "setting", "value"])

    def questions(self) -> Iterator[pd.DataFrame]:
        had = {
            (
                session.row["questions_version"],
                session.row["language"],
                session.row["visit"],
            ): session.procedure
            for session in self.rows
            if session.procedure
        }
        rows = [
            {"questions_version": key[0], "language": key[1]} | question
            for key in sorted(had)
            for question in asked(had[key])
        ]
        if rows:
            yield pd.DataFrame(rows).drop_duplicates()

    @cached_property
    def _scales(self) -> list[Row]:
        had = (
            (session.row, session.procedure, session.answered)
            for session in self.rows
            if session.procedure
        )
        return list(scores.consistency(had))

    def scales(self) -> Iterator[pd.DataFrame]:
        if self._scales:
            yield pd.DataFrame(self._scales)

    def descriptions(self) -> dict[str, str]:
        """What each question's column holds, with every wording that anyone answered."""
        versions: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for session in self.rows:
            for column, wording in session.questions.items():
                versions[column][wording].add(session.row["questions_version"])
        assigned = {
            k: v for k, v in COLUMNS.items() if any(k in session.row for session in self.rows)
        }
        meanings = [session.procedure.columns() for session in self.rows if session.procedure]
        alphas = {f"{scale['score']}_alpha": scores.ABOUT_ALPHA for scale in self._scales}
        of_steps = {
            f"{table}.{name}": column.meaning
            for table, columns in self.own_columns.items()
            for name, column in columns.items()
        }
        return dict(ChainMap(*reversed(meanings), assigned, alphas, of_steps)) | {
            column: "The answer to: "
            + "; ".join(
                wording
                + (f" (questions_version {listing(sorted(numbers))})" if len(wordings) > 1 else "")
                for wording, numbers in wordings.items()
            )
            for column, wordings in versions.items()
        }

    def trials(self, columns: Sequence[str] = tuple(_ALL_OF_TRIAL)) -> Iterator[pd.DataFrame]:
        """`columns` must have those that the models need."""
        read = {name: kind for name, kind in _TRIAL.items() if name in columns}
        for batch in self._batches():
            table = self._measured(_OF_STEPS["trials"], read, batch)
            n_actions = {
                key: session.design.n_actions for key, session in batch.items() if session.design
            }
            resumed = [
                (key, block) for key, session in batch.items() for block in session.resumed_blocks
            ]
            table["n_actions"] = table["session_id"].map(n_actions)
            blocks = pd.MultiIndex.from_frame(table[["session_id", "block"]])
            table["block_resumed"] = blocks.isin(resumed) & table["phase"].isin(["learning"])
            table = with_conditions_and_pictures(
                table, {k: session.shown for k, session in batch.items()}
            )
            uploads = select(UploadedTrials.session_id, UploadedTrials.packed)
            if packed := dict(self._read(uploads.where(UploadedTrials.session_id.in_(batch)))):
                table = pd.concat([table, unpack_all(packed, _ALL_OF_TRIAL)])
            # Trials from before feedback was stored had true feedback.
            was_true = table["feedback"].isna() & ~table["phase"].isin(["test"])
            table["feedback"] = table["feedback"].mask(was_true, table["correct"])
            table = table.sort_values("session_id", kind="stable", ignore_index=True)
            dtypes = {name: _ALL_OF_TRIAL[name] for name in columns}
            yield _labelled(table, batch)[list(columns)].astype(dtypes)

    def table(self, name: str) -> Iterator[pd.DataFrame]:
        """One of the recorded tables."""
        own = (
            self.trials,
            self.sessions,
            self.designs,
            self.questions,
            self.scales,
            self.events,
            self.late_records,
        )
        if read := {method.__name__: method for method in own}.get(name):
            yield from read()
            return
        if name.startswith(TABLE_PREFIX):
            yield from self._own_records(name)
            return
        dtypes = dtypes_of(_OF_STEPS[name])
        for batch in self._batches():
            yield _labelled(self._measured(_OF_STEPS[name], dtypes, batch), batch)[
                [*_LABELS, *dtypes]
            ]

    @cached_property
    def own_columns(self) -> dict[str, dict[str, Column]]:
        """By table, the columns that any session's version of a lab's own step had."""
        found: dict[str, dict[str, Column]] = defaultdict(dict)
        for procedure in (self._procedure, *(session.procedure for session in self.rows)):
            for step in procedure.own_steps if procedure else ():
                found[TABLE_PREFIX + step.folder] |= step.definition.columns
        return found

    def _own_records(self, name: str) -> Iterator[pd.DataFrame]:
        columns = [*_LABELS, OUR_COLUMNS[0], *self.own_columns[name], *OUR_COLUMNS[1:]]
        yield pd.DataFrame(columns=columns)
        records = select(OwnTrial).filter_by(step=name.removeprefix(TABLE_PREFIX))
        for batch in self._batches():
            theirs = records.where(OwnTrial.session_id.in_(batch))
            rows = [
                {label: batch[record.session_id].row[label] for label in _LABELS}
                | {column: getattr(record, column) for column in OUR_COLUMNS}
                | record.cells
                for (record,) in self._read(theirs.order_by(OwnTrial.session_id, OwnTrial.trial))
                if self.extent.has(record.session_id, record.run, record.seq)
            ]
            if rows:
                yield pd.DataFrame(rows, columns=columns).convert_dtypes()

    def events(self) -> Iterator[pd.DataFrame]:
        entries = select(Entry.session_id, Entry.time, Entry.kind, Entry.detail)
        for batch in self._batches(with_invited=True):
            chosen = entries.where(Entry.session_id.in_(batch)).order_by(
                Entry.session_id, Entry.time, Entry.id
            )
            rows = [
                (batch[key].participant, iso(at), *rest) for key, at, *rest in self._read(chosen)
            ]
            yield pd.DataFrame(rows, columns=["participant", "time", "kind", "detail"])

    def late_records(self) -> Iterator[pd.DataFrame]:
        """The trials that were set aside."""
        for batch in self._batches():
            kept = select(SetAside).where(SetAside.session_id.in_(batch))
            rows = [
                {
                    "participant": batch[late.session_id].participant,
                    "run": late.run,
                    "seq": late.seq,
                }
                | {"received_at": iso(late.received_at), "late": late.late}
                | trial
                for (late,) in self._read(kept.order_by(*SetAside.__table__.primary_key))
                if (trial := _as_trial(late.record))
            ]
            if rows:
                yield pd.DataFrame(rows).convert_dtypes()

    def fits(self) -> pd.DataFrame:
        """The parameter table, without fits that are about to be replaced."""
        rows: list[Row] = []
        stored = select(SessionFit.settings, SessionFit.fits).order_by(SessionFit.session_id)
        failed = select(Job.session_id).filter_by(state="failed", kind=FIT_SESSION)
        for batch in self._batches():
            for settings, fits in self._read(stored.where(SessionFit.session_id.in_(batch))):
                rows += fits if settings == self.fit_settings else []
            fitted = {row["participant"] for row in rows}
            rows += [
                _NOT_FITTED | {"participant": batch[key].participant, "model": model}
                for (key,) in self._read(failed.where(Job.session_id.in_(batch)).distinct())
                if batch[key].participant not in fitted
                for model in self.fit_settings.models_for(batch[key].design)
            ]
        table = pd.DataFrame(rows).drop(columns="data", errors="ignore")
        return table.astype({name: float for name in table if table[name].isna().all()})

    def _batches(self, *, with_invited: bool = False) -> Iterator[dict[int, SessionRow]]:
        chosen = [
            session for session in self.rows if with_invited or session.row["status"] != "invited"
        ]
        for start in range(0, len(chosen), SESSIONS_AT_ONCE):
            yield {
                session.session_id: session for session in chosen[start : start + SESSIONS_AT_ONCE]
            }

    def _read(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._database.read() as db:
            return db.execute(query).all()

    def _measured(
        self, table: TrialTable, dtypes: dict[str, str], batch: dict[int, SessionRow]
    ) -> pd.DataFrame:
        with self._database.read() as db:
            return measured(db, table, dtypes, list(batch), self.extent)


def _labelled(table: pd.DataFrame, batch: dict[int, SessionRow]) -> pd.DataFrame:
    for name in _LABELS:
        table[name] = table["session_id"].map(
            {key: session.row[name] for key, session in batch.items()}
        )
    return table


def _as_trial(stored: str) -> Row | None:
    try:
        record = RECORD.validate_json(stored)
    except ValidationError:
        return None
    if not isinstance(record, Measured):
        return None
    return {name: getattr(record, name, None) for name in _OF_SET_ASIDE}
