"""The list of checks, and those that look at the server itself."""

import shutil
from collections.abc import Iterator
from datetime import timedelta

import psutil
from sqlalchemy import func, select

from rlwm.common.words import counted
from rlwm.errors import InputError
from rlwm_lab.services.backups import archive, folder, schedule
from rlwm_lab.services.backups.remote import Remote
from rlwm_lab.services.health.address import check_address
from rlwm_lab.services.health.result import Result
from rlwm_lab.services.jobs.queue import count_jobs, count_workers
from rlwm_lab.services.mail import smtp
from rlwm_lab.services.notices import channels, telling
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.mail import StudyMail
from rlwm_lab.tables.studies import Study

LEAST_DISK_BYTES = 1_000_000_000
LEAST_MEMORY_BYTES = 500_000_000
# A backup that is due may be under way, or its server may have been restarted.
BACKUP_GRACE = timedelta(hours=2)


def check_all(database: Database, settings: Settings, mail_to: str | None = None) -> list[Result]:
    """No transaction is open while the network is waited for."""
    with database.read() as db:
        of_jobs = [_workers(db), _jobs(db)]
        chosen = db.scalars(select(StudyMail.settings))
        is_mail_wanted = any(study_mail.switched_on for study_mail in chosen)
        notices = _notices(db, settings)
        backup_failures = schedule.failures(db, settings)
        first_study_at = db.scalar(select(func.min(Study.created_at)))
    age = now() - first_study_at if first_study_at else timedelta()
    return [
        *check_address(settings),
        *of_jobs,
        _disk(settings),
        _memory(),
        _mail(settings, mail_to, is_wanted=is_mail_wanted),
        notices,
        _backup(settings, backup_failures.pop("making", ""), age),
        _offsite(settings, list(backup_failures.values())),
        *_single_sign_on(settings),
    ]


def _workers(db: Db) -> Result:
    if n_workers := count_workers(db):
        return Result.ok("Workers", f"{counted(n_workers, 'worker')} running.")
    return Result.failed(
        "Workers",
        "None is running, so no session is fitted and no mail goes to participants.",
        "Start one with `systemctl start rlwm-worker` or `rlwm worker`. After a restart, one "
        "needs up to a minute.",
    )


def _jobs(db: Db) -> Result:
    if n_failed := count_jobs(db).get("failed"):
        advice = "Each study's Results page says why, and can try them again."
        return Result.failed("Jobs", f"{counted(n_failed, 'job')} failed.", advice)
    return Result.ok("Jobs", "None has failed.")


def _disk(settings: Settings) -> Result:
    """A backup, and the rewrite that follows an erasure, each need room for a copy of the data."""
    size = settings.sqlite_file.stat().st_size if settings.sqlite_file.exists() else 0
    needed = LEAST_DISK_BYTES + 2 * size
    places = [place for place in (settings.data, settings.backups) if place.exists()]
    free, place = min((shutil.disk_usage(place).free, place) for place in places)
    finding = f"{free / 1e9:.1f} GB are free in {place}."
    if free >= needed:
        return Result.ok("Disk", finding)
    advice = f"Make {needed / 1e9:.1f} GB free: enlarge the disk, or lower RLWM_BACKUP_KEEP_DAYS."
    return Result.failed("Disk", finding, advice)


def _memory() -> Result:
    memory = psutil.virtual_memory()
    finding = f"{memory.available / 1e9:.1f} of {memory.total / 1e9:.1f} GB are available."
    if memory.available >= LEAST_MEMORY_BYTES:
        return Result.ok("Memory", finding)
    advice = "A fit or an export could be killed. Stop other programs, or add memory."
    return Result.failed("Memory", finding, advice)


def _mail(settings: Settings, mail_to: str | None, *, is_wanted: bool) -> Result:
    if not settings.smtp_url:
        advice = "Run `rlwm setup`, or set RLWM_SMTP_URL and RLWM_MAIL_FROM."
        if is_wanted or mail_to:
            return Result.failed("Mail", "It is not set up, though there is mail to send.", advice)
        return Result.note("Mail", "It is not set up.", advice)
    try:
        if mail_to:
            channels.Channel(mail_to, is_mail=True).send_test(settings)
            return Result.ok("Mail", f"A test is on its way to {mail_to}. Look in spam too.")
        with smtp.connected(settings):
            return Result.ok("Mail", "The mail server answers, and lets this server in.")
    except smtp.NotSent as error:
        advice = (
            "Check the host, port, user name and password in RLWM_SMTP_URL with your IT office, "
            "and that this server may send as RLWM_MAIL_FROM."
        )
        return Result.failed("Mail", f"None can be sent: {error}.", advice)


def _notices(db: Db, settings: Settings) -> Result:
    name, advice = (
        "Notices",
        "Give an e-mail address or a chat service under Administration → Notices.",
    )
    if not all(channels.is_known_url(url.address) for url in channels.of_whole_lab(settings)):
        return Result.failed(name, f"{channels.UNKNOWN_URL}.", "Correct RLWM_NOTIFY_URLS.")
    studies = db.scalars(select(Study).filter_by(purpose="research")).all()
    if untold := [s.name for s in studies if channels.leaves_safety_untold(db, settings, s)]:
        finding = f"Nobody would be told of a safety answer in {', '.join(untold)}."
        return Result.failed(name, finding, advice)
    if errors := sorted(set(telling.failures(db).values())):
        finding = f"A notice has not been delivered: {'; '.join(errors)}."
        return Result.failed(name, finding, "Administration → Notices shows whose. Correct it.")
    if reached := channels.Directory(db, settings).everyone():
        return Result.ok(name, f"They go to {counted(len(reached), 'channel')}.")
    return Result.note(name, "Nobody gets any.", advice)


def _backup(settings: Settings, failure: str, age_of_first_study: timedelta) -> Result:
    name, make_one = "Backup", "Run `rlwm backup`, which says what goes wrong."
    if failure:
        return Result.failed(name, failure, make_one)
    newest = next(iter(folder.stored(settings)), None)
    if newest and not archive.is_whole(newest.path):
        advice = "Make a new one with `rlwm backup`, and have the disk checked."
        return Result.failed(name, f"The newest, {newest.path.name}, is damaged.", advice)
    if not settings.backup_every_hours:
        return Result.note(name, "None is scheduled.", "Set RLWM_BACKUP_EVERY_HOURS.")
    stale = f"The server makes them only while it runs. {make_one}"
    if newest is None:
        if age_of_first_study > BACKUP_GRACE:
            return Result.failed(name, "There is none.", stale)
        return Result.note(name, "There is none yet. They begin with the first study.")
    made = f"The newest is of {newest.made_at:%Y-%m-%d %H:%M} UTC"
    if now() - newest.made_at > timedelta(hours=settings.backup_every_hours) + BACKUP_GRACE:
        return Result.failed(name, f"{made}, which is too long ago.", stale)
    return Result.ok(name, f"{made}, and is whole.")


def _offsite(settings: Settings, failures: list[str]) -> Result:
    name = "Backup copy"
    if not settings.backup_remote:
        advice = "Run `rlwm setup`, or set RLWM_BACKUP_RECIPIENT and RLWM_BACKUP_REMOTE."
        return Result.note(name, "The server copies none to another place.", advice)
    advice = "Check RLWM_BACKUP_REMOTE and its keys. `rlwm backup` then makes and copies one."
    try:
        there = Remote(settings.backup_remote).sizes()
    except InputError as error:
        return Result.failed(name, f"The other place cannot be read. {error}", advice)
    if failures:
        return Result.failed(name, failures[0], advice)
    newest = next(iter(folder.stored(settings)), None)
    if newest and there.get(newest.path.name) == newest.size:
        return Result.ok(name, "The other place has the newest backup, encrypted.")
    if newest and now() - newest.made_at > BACKUP_GRACE:
        return Result.failed(name, "The other place lacks the newest backup, or a part.", advice)
    return Result.note(name, "The other place answers, and awaits the next backup.")


def _single_sign_on(settings: Settings) -> Iterator[Result]:
    if not settings.oidc_issuer:
        return
    from rlwm_lab.services.accounts import provider  # Authlib, which most servers never load

    try:
        provider.discover(settings)
    except InputError as error:
        yield Result.failed("Single sign-on", str(error), "Check RLWM_OIDC_ISSUER.")
    else:
        yield Result.ok("Single sign-on", "The provider answers.")
