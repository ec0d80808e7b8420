"""Terms in words, such as `patients against controls` for `group[patients]`."""

from math import floor, log10

from rlwm.common.words import listing
from rlwm.results import Question
from rlwm.variables.terms import Factor, factors

_SHORTEST_NAME = 2  # a shorter level, such as 1 or A, needs its variable's name beside it


def plain(name: str, question: Question) -> str:
    return question.variables[name].label or name.replace("_", " ")


def level_words(name: str, level: str, question: Question) -> str:
    if label := question.variables[name].level_labels.get(level):
        return label if name in ("group", "visit") else f"{plain(name, question)} {label}"
    is_name = name == "group" and len(level) >= _SHORTEST_NAME and not level.isdecimal()
    return level if is_name else f"{plain(name, question)} {level}"


def parts(term: str, question: Question) -> tuple[list[Factor], str]:
    """An effect's factors, and the words for the group that it is confined to, if any."""
    own = factors(term)
    formula = [factors(written) for written in question.terms]
    numbers = [factor for factor in own if not factor.level]
    confining = [f for f in own if f.level and numbers and any(_is_in(f, t, own) for t in formula)]
    words = listing(level_words(factor.name, factor.level, question) for factor in confining)
    return [factor for factor in own if factor not in confining], words


def _is_in(level: Factor, written: list[Factor], own: list[Factor]) -> bool:
    same = [factor.name for factor in written] == [factor.name for factor in own]
    return same and str(level).casefold() in [str(factor).casefold() for factor in written]


def factor_words(factor: Factor, question: Question) -> str:
    if factor.level:
        compared = factor.level, question.reference[factor.name]
        return " against ".join(level_words(factor.name, level, question) for level in compared)
    return plain(factor.name, question) + (" squared" if factor.is_squared else "")


def contrast(term: str, question: Question) -> str:
    """Such as `patients against controls`, `age`, both joined by ×, or `symptoms in patients`."""
    own, within = parts(term, question)
    words = " × ".join(factor_words(factor, question) for factor in own)
    return f"{words} in {within}" if within else words


def term_words(written: str, question: Question) -> str:
    """A term of the formula, which stands for all its levels' effects."""
    own = factors(written)
    named = [
        plain(f.name, question) + (" squared" if f.is_squared else "") for f in own if not f.level
    ]
    within = listing(level_words(f.name, f.level, question) for f in own if f.level)
    return " × ".join(named) + (f" in {within}" if within else "")


def holding(term: str, question: Question) -> str:
    """Beside an interaction or a square, an effect is the one at the reference or at the mean."""
    own = {factor.name for factor in factors(term)}
    is_curved = any(factor.is_squared for factor in factors(term))
    others: list[str] = []
    for wider in map(factors, question.terms):
        names = {factor.name for factor in wider}
        if own < names and not any(factor.level for factor in wider):
            others += [factor.name for factor in wider if factor.name not in own]
        elif own == names and not is_curved:
            others += [factor.name for factor in wider if factor.is_squared]
    where = [
        level_words(name, question.reference[name], question)
        if name in question.reference
        else f"the mean {plain(name, question)}"
        for name in dict.fromkeys(others)
    ]
    return f"for {listing(where)}" if where else ""


def numbers(term: str, question: Question) -> str:
    """The factors of a term that are numbers, with their units."""
    return listing(
        factor_words(factor, question)
        + (f" ({unit})" if (unit := question.variables[factor.name].unit) else "")
        for factor in factors(term)
        if not factor.level
    )


def step(term: str, question: Question) -> float:
    """A round change in a term's numbers: 1, unless they vary by far more or less than that."""
    sd = question.units[term]
    return 1 if 1 <= sd < 100 else 10.0 ** floor(log10(sd))


def per_step(term: str, question: Question) -> str:
    if not (named := numbers(term, question)):
        return ""
    size = step(term, question)
    return f" for each unit of {named}" if size == 1 else f" for every {size:,.12g} of {named}"
