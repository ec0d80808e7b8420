"""The download for public sharing: the recorded data under new codes, without when or on what.

The codes are drawn afresh for each download and kept nowhere, so not even the lab can undo them.
"""

import re
import secrets
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from babel.dates import get_month_names

from rlwm.exports import Dataset
from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.domain.records import System
from rlwm_lab.services.downloads.names import recorded
from rlwm_lab.services.results.session_rows import SessionRow
from rlwm_lab.services.results.step_scores import TABLE_PREFIX
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database
from rlwm_lab.tables.studies import Study

# All that these tables say is when something happened.
TABLES_LEFT_OUT = ("events", "late_records")
COLUMNS_LEFT_OUT = {
    *("started_at", "ended_at", "client_time_ms", "received_time_ms"),
    # The computer and its connection. Measured durations give away the screen's refresh rate.
    *System.model_fields,
    *("round_trip_ms", "late_frames", "n_connections_lost", "run", "seq"),
    *("fixation_ms", "stimulus_ms", "feedback_delay_ms", "feedback_ms"),
    # By these, a row could be found again in the lab's or a platform's records.
    *("plan_seed", "fit_version"),
    *("consent_version", "guardian_consent_version", "assent_version"),
    *("bonus", "bonus_currency", "bonus_points", "bonus_accuracy"),
}
_MONTHS = {
    name.rstrip(".")
    for language in LANGUAGES
    for width in ("wide", "abbreviated")
    for name in get_month_names(width, locale=language).values()
}
_MONTH = f"(?:{'|'.join(sorted(_MONTHS))})"
_DATE_OR_TIME = re.compile(
    rf"""
    \d{{1,4}} [-/.] \d\d? [-/.] \d{{1,4}}                             # 2027-03-15 or 15/3/27
    | \b (?:19|20)\d\d [-/] \d\d \b | \b \d\d? / (?:19|20)\d\d \b     # a month of a year
    | \b \d\d? [:h] \d\d \b                                           # 14:30
    | \b {_MONTH} \.? [\s-]+ (?:de\s+)? \d+ | \d [\s-]+ (?:de\s+)? {_MONTH} \b
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A number this large is taken for a date, as 20270315, or a time in s or ms since 1970.
_LEAST_TIMESTAMP = 19_000_101


def public_dataset(database: Database, study: Study) -> Dataset:
    data = StudyData(database, study.id)
    data.rows = _under_new_codes(data.rows)
    with database.read() as db:
        names = [name for name in recorded(db, study) if name not in TABLES_LEFT_OUT]
    return Dataset(
        study.name,
        data={name: _public_table(data, name) for name in names},
        descriptions=data.descriptions(),
        variables=data.variables,
    )


def _under_new_codes(sessions: list[SessionRow]) -> list[SessionRow]:
    """Those that took place, in the order of the new codes, which hides who came first."""
    took_part = [row for row in sessions if row.row["started_at"] or row.row["uploaded"]]
    people = list({session.row["person"] for session in took_part})
    secrets.SystemRandom().shuffle(people)
    width = max(3, len(str(len(people))))
    codes = {person: f"S{number:0{width}}" for number, person in enumerate(people, start=1)}
    renamed = []
    for session in took_part:
        code, visit = codes[session.row["person"]], session.row["visit"]
        labels = {"person": code, "participant": code if visit == 1 else f"{code}-v{visit}"}
        renamed.append(replace(session, row=session.row | labels))
    return sorted(renamed, key=lambda session: (session.row["person"], session.row["visit"]))


def _public_table(data: StudyData, name: str) -> Iterator[pd.DataFrame]:
    pieces = data.table(name)
    # A lab names the columns of these itself, so they are judged by what they hold.
    if name == "sessions" or name.startswith(TABLE_PREFIX):
        read = list(pieces)
        dated = {column for piece in read for column in piece if _holds_time(piece[column])}
        pieces = (piece.drop(columns=list(dated), errors="ignore") for piece in read)
    for piece in pieces:
        kept = piece.drop(columns=list(COLUMNS_LEFT_OUT), errors="ignore")
        has_people = {"person", "visit"} <= set(kept.columns)
        yield kept.sort_values(["person", "visit"], kind="stable") if has_people else kept


def _holds_time(column: "pd.Series[str]") -> bool:
    return any(
        bool(_DATE_OR_TIME.search(cell)) if isinstance(cell, str) else cell >= _LEAST_TIMESTAMP
        for cell in column.dropna().unique()
    )
