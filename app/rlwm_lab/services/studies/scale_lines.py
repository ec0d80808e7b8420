"""A questionnaire's scale, as a PI types it with one answer a line, and back again."""

import re
from collections.abc import Sequence

from rlwm.errors import InputError
from rlwm.variables.missing import looks_like_code, says_no_answer
from rlwm_lab.domain.questionnaires import Item, Option

_OPTION = re.compile(r"([-+]?\d{1,9})\s*(?:(?:[=:\t]|[-–—.,;)](?!\d))\s*(.*))?")
_SCORING = re.compile(r"(?i)\((?:(not scored)|scores ([-+]?\d{1,9}))\)$")


def read_scale(text: str, items: Sequence[Item] = ()) -> tuple[Option, ...]:
    """`items` are those whose checks and alerts name its answers by their numbers."""
    lines = filter(None, map(str.strip, text.replace("−", "-").splitlines()))
    options = list(map(_option, lines))
    options = [
        _settled(option, [other for other in options if other is not option]) for option in options
    ]
    if len({option.value for option in options}) == len(options):
        return tuple(options)
    if any(not item.is_number and (item.alerts or item.expected is not None) for item in items):
        raise InputError(
            "Two answers of the scale have one number, so a check or an alert cannot tell them "
            "apart. Number each answer, and add what it scores, as in 2 = Agree (scores 1)."
        )
    return tuple(
        option.model_copy(update={"value": place, "score": option.points})
        for place, option in enumerate(options, start=1)
    )


def scale_text(scale: Sequence[Option]) -> str:
    def line(option: Option) -> str:
        scoring = "" if option.score is None else f" (scores {option.score})"
        said = f"{option.value} = {option.label}".removesuffix(" = ")
        return said + (scoring if option.is_scored else " (not scored)")

    return "\n".join(map(line, scale))


def _option(line: str) -> Option:
    scoring = _SCORING.search(line)
    if not (found := _OPTION.fullmatch(_SCORING.sub("", line).strip())):
        raise InputError(
            f'The scale has the line "{line:.60}". Write each answer with the whole number '
            "that it scores, such as 0 = Never."
        )
    return Option(
        value=int(found[1]),
        label=found[2] or "",
        score=int(scoring[2]) if scoring and scoring[2] else None,
        is_scored=not (scoring and scoring[1]),
    )


def _is_code(option: Option) -> bool:
    """On a short scale, 7, 8 and any negative number serve as such too."""
    return looks_like_code(option.value) or option.value < 0 or option.value in (7, 8)


def _settled(option: Option, others: list[Option]) -> Option:
    """It is not scored if both its number and its words say so. If only one does, the PI must."""
    answers = [other for other in others if other.is_scored and not says_no_answer(other.label)]
    values = [other.value for other in answers if other.value < 10 or not _is_code(other)]
    if option.score is not None or not option.is_scored or len(values) < 2:
        return option
    gap = max(min(values) - option.value, option.value - max(values))
    is_apart = gap > (max(values) - min(values)) / (len(values) - 1)
    is_code = is_apart and _is_code(option)
    # In the middle of a scale, "Don't know" is its midpoint.
    is_no_answer = gap > 0 and says_no_answer(option.label)
    if is_code != is_no_answer:
        raise InputError(
            f'The scale\'s line "{scale_text([option]):.60}" may stand for a missing answer. '
            f"End it with (not scored), or with (scores {option.value}) if it counts."
        )
    return option.model_copy(update={"is_scored": not is_code})
