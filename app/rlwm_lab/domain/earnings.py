"""What a session has earned, by the design that it began with."""

from decimal import Decimal
from typing import NamedTuple

from babel.numbers import format_currency

from rlwm.design import Design
from rlwm_lab.domain.progress import Progress


class Earned(NamedTuple):
    """With what it was paid for: either points or the share of right answers."""

    amount: Decimal
    currency: str
    points: int | None
    accuracy: float | None

    def in_words(self, language: str) -> str:
        """As that language writes money."""
        return format_currency(self.amount, self.currency, locale=language)


def earned(design: Design, progress: Progress) -> Earned | None:
    """For a complete session. None if its design has no bonus."""
    if (bonus := design.bonus) is None:
        return None
    n_correct, n_trials = progress.checks.n_correct, max(progress.checks.n_trials, 1)
    amount = bonus.amount(points=progress.points, n_correct=n_correct, n_trials=n_trials)
    if bonus.basis == "points":
        return Earned(amount, bonus.currency, progress.points, None)
    return Earned(amount, bonus.currency, None, n_correct / n_trials)
