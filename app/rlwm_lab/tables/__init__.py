"""Every table. Importing any of them registers all, as foreign keys and backups need."""

from rlwm_lab.store.schema import Table
from rlwm_lab.tables import (
    accounts,
    alerts,
    backups,
    downloads,
    erasure,
    jobs,
    labbook,
    pictures,
    planning,
    presence,
    recruitment,
    rehearsal,
    results,
    schedule,
    sessions,
    studies,
    uploads,
)

__all__ = [
    "Table",
    "accounts",
    "alerts",
    "backups",
    "downloads",
    "erasure",
    "jobs",
    "labbook",
    "pictures",
    "planning",
    "presence",
    "recruitment",
    "rehearsal",
    "results",
    "schedule",
    "sessions",
    "studies",
    "uploads",
]
