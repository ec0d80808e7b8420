"""Numbers and names as the report prints them."""

import re
from dataclasses import dataclass, field
from math import floor, log10
from typing import Any

import pandas as pd

from rlwm.analysis_plan import MEASURES
from rlwm.models.catalog import family_of

ABSENT = "–"

Interval = tuple[float, float, float]
"""An estimate, and the ends of its 95% interval."""

_SHARES = ("accuracy", "mission_rate", "retention_loss", "_slope")
_LABELS = MEASURES | {
    "correct": "Accuracy",
    "log_rt": "Log RT",
    "aic": "AIC",
    "n_trials": "Learning trials",
    "n_missed": "Missed trials",
    "n_rt_outliers": "RT outliers",
    "median_round_trip_ms": "Round trip, median (ms)",
    "p95_round_trip_ms": "Round trip, 95th percentile (ms)",
    "refresh_hz": "Refresh rate (Hz)",
    "n_connections_lost": "Connections lost",
    "duration_min": "Duration (min)",
}


@dataclass(frozen=True)
class Cell:
    """A value with a quieter one under it. `tone` is a CSS class that underlines the words."""

    text: str
    under: str = ""
    tone: str = ""


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    caption: str
    header: list[str]
    rows: list[list[Cell | str]] = field(default_factory=list)
    note: str = ""


def label(name: str) -> str:
    """A column, term or parameter in words. A model's parameter is `model.parameter`."""
    if "." in name:
        model, _, parameter = name.rpartition(".")
        return f"{label(parameter)} ({model})"
    if ":" in name:
        return " × ".join(map(label, name.split(":"))).capitalize()
    if (family := family_of(name)) != name:
        return f"{label(family)} {name.rpartition('_')[2]}"
    words = name.replace("_", " ").capitalize()
    return _LABELS.get(name) or re.sub(r"(?i)\b(wm|rl|rt)\b", lambda word: word[0].upper(), words)


def number(value: Any, digits: int = 3) -> str:
    if _is_missing(value):
        return ABSENT
    return f"{value:z,.{digits}f}".replace("-", "−")


def percent(value: Any) -> str:
    return ABSENT if _is_missing(value) else f"{value:.1%}"


def measure(name: str, value: Any) -> str:
    """A value with the digits that its kind of measure deserves."""
    if name.endswith(_SHARES):
        return percent(value)
    if name == "aic":
        return number(value, 1)
    if name.startswith("n_") or name.endswith(("capacity", "_min")):
        return number(value, 1).removesuffix(".0")
    return number(value, 0 if name.endswith(("_ms", "_hz")) else 3)


def amounts(name: str, values: Interval) -> tuple[list[str], str]:
    """A change in a measure, with its sign and the digits that it deserves, and its unit."""
    is_share = name.endswith(_SHARES)
    scaled = [value * (100 if is_share else 1) for value in values]
    width = scaled[2] - scaled[1]
    digits = min(max(1 - floor(log10(width)), 0 if name else 2), 6) if width > 0 else 2
    # A value that rounds to zero gets a further digit. An end of the interval, whose sign decides
    # the conclusion, may get two.
    for shown in (scaled, scaled[1:]):
        digits += any(value and not round(value, digits) for value in shown)
    texts = [f"{value:+,.{digits}f}".replace("-", "−") for value in scaled]
    return texts, " points" if is_share else " ms" if name.endswith("_ms") else ""


def levels(values: Interval) -> list[str]:
    """A parameter's value and its interval, with the digits that the interval deserves."""
    return [text.removeprefix("+") for text in amounts("parameter", values)[0]]


def with_interval(name: str, values: Interval) -> Cell:
    if _is_missing(values[1]):
        return Cell(measure(name, values[0]))
    (size, low, high), unit = amounts(name, values)
    return Cell(size + unit, f"({low} to {high})")


def p_value(p: Any) -> str:
    if _is_missing(p):
        return ABSENT
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def _is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or value != value
