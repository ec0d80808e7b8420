"""What a session has earned, by the design that it began with."""

from decimal import Decimal
from typing import NamedTuple

from babel.numbers import format_currency

from rlwm.design import Design
from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.snapshot import Snapshot


class Earned(NamedTuple):
    amount: Decimal
    currency: str


def earned(design: Design, progress: Progress) -> Earned | None:
    """For a complete session. None if its design has no bonus."""
    if design.bonus is None:
        return None
    checks = progress.checks
    amount = design.bonus.amount(
        points=progress.points, n_correct=checks.n_correct, n_trials=max(checks.n_trials, 1)
    )
    return Earned(amount, design.bonus.currency)


def in_words(snapshot: Snapshot, progress: Progress) -> str | None:
    """As the participant's language writes money."""
    bonus = earned(snapshot.plan.design, progress)
    return bonus and format_currency(*bonus, locale=snapshot.procedure.language)
