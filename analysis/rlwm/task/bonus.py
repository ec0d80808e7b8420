"""A bonus: money for points or for accuracy."""

import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Money = Annotated[float, Field(ge=0, le=1_000_000)]


class Bonus(BaseModel):
    """`start`, and `rate` for each point or percent of accuracy, between nothing and `cap`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    basis: Literal["points", "accuracy"]
    rate: Money = Field(gt=0)
    currency: str
    cap: Money = Field(gt=0)
    start: Money = 0

    @field_validator("currency")
    @classmethod
    def _is_a_code(cls, currency: str) -> str:
        if not re.fullmatch("[A-Z]{3}", currency := currency.strip().upper()):
            raise ValueError("must be a code of three letters, such as GBP, USD or BRL")
        return currency

    @model_validator(mode="after")
    def _starts_below_its_cap(self) -> Self:
        if self.start > self.cap:
            raise ValueError(f"the bonus starts at {self.start:g}, above its cap of {self.cap:g}")
        return self

    def amount(self, *, points: int, n_correct: int, n_trials: int) -> Decimal:
        """To the nearest hundredth, for the trials of the learning phase."""
        start, rate, cap = (Decimal(str(money)) for money in (self.start, self.rate, self.cap))
        earned = rate * points if self.basis == "points" else rate * 100 * n_correct / n_trials
        return min(max(Decimal(0), start + earned), cap).quantize(Decimal("0.01"), ROUND_HALF_UP)
