"""Sends each notice that is due.

The web processes do this, and not the worker, so that a safety answer is told even while the
worker is dead or busy, and so that its death can be told.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from rlwm_lab.domain.notice_kinds import NOTICE_KINDS
from rlwm_lab.services.mail.smtp import NotSent
from rlwm_lab.services.notices import matters
from rlwm_lab.services.notices.channels import Channel, Directory
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.notices import Notice

log = logging.getLogger(__name__)

LOOK_EVERY_S = 3
# It outlasts an attempt, so it also covers a process that dies in the middle of one.
RETRY_AFTER = timedelta(minutes=2)
AT_ONCE = 8  # so that a channel which hangs does not hold up the others


@dataclass(frozen=True)
class _Owed:
    kind: str
    key: tuple[str, str]  # of its `Notice`
    cases: frozenset[str]
    path: str
    channel: Channel

    def is_due(self, last: Notice | None) -> bool:
        if last is None:
            return True
        if now() < last.quiet_until:
            return False
        interval = NOTICE_KINDS[self.kind].repeats_after
        is_time_again = bool(interval and last.sent_at and now() >= last.sent_at + interval)
        return is_time_again or not self.cases <= last.told


def tell_staff(database: Database, settings: Settings) -> None:
    with database.read() as db:
        known = {(row.matter, row.channel): row for row in db.scalars(select(Notice))}
        owed = _owed(db, settings)
    # A row outlives its matter by its spacing, or a crowd that comes and goes would flood staff.
    ended = known.keys() - {notice.key for notice in owed}
    for matter, channel in (key for key in ended if known[key].quiet_until <= now()):
        with database.write() as db:
            db.execute(delete(Notice).filter_by(matter=matter, channel=channel))
    if due := [notice for notice in owed if notice.is_due(known.get(notice.key))]:
        with ThreadPoolExecutor(AT_ONCE, "notices") as threads:
            list(threads.map(partial(_tell, database, settings), due))


def failures(db: Db) -> dict[str, str]:
    """Why the last attempt failed, by the channel's key, where something is still untold."""
    return dict(db.execute(select(Notice.channel, Notice.error).where(Notice.error != "")).all())


def _owed(db: Db, settings: Settings) -> list[_Owed]:
    directory = Directory(db, settings)
    return [
        _Owed(
            matter.kind,
            (matter.key, channel.key),
            matter.cases,
            NOTICE_KINDS[matter.kind].path.format(study_id=matter.study and matter.study.id),
            channel,
        )
        for matter in (matters.present(db, settings) if directory.everyone() else ())
        for channel in directory.recipients(matter.kind, matter.study)
    ]


def _tell(database: Database, settings: Settings, owed: _Owed) -> None:
    if not _take_turn(database, owed):
        return
    kind, (matter, channel) = NOTICE_KINDS[owed.kind], owed.key
    outcome: dict[str, object]
    try:
        owed.channel.send(settings, kind.title, f"{kind.text}\n\n{settings.address}{owed.path}\n")
    except NotSent as error:
        log.warning("A notice to staff was not sent, and will be tried again: %s", error)
        outcome = {"error": str(error)}
    else:
        quiet_until = now() + kind.spacing
        outcome = {"error": "", "told": owed.cases, "sent_at": now(), "quiet_until": quiet_until}
    with database.write() as db:
        db.execute(update(Notice).filter_by(matter=matter, channel=channel).values(outcome))


def _take_turn(database: Database, owed: _Owed) -> bool:
    try:
        with database.write() as db:
            last = db.get(Notice, owed.key, with_for_update=True)
            if not owed.is_due(last):
                return False
            notice = last or Notice(matter=owed.key[0], channel=owed.key[1], told=frozenset())
            notice.quiet_until = now() + RETRY_AFTER
            db.add(notice)
    except IntegrityError:  # another process made the row
        return False
    return True
