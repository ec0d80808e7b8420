"""From a formula and a table of covariates to the columns of a design.

A formula is users' text, so it is only ever split at `+`, `:` and `*`, and never evaluated.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.common.words import listing
from rlwm.errors import InputError
from rlwm.variables import Variable, column_name
from rlwm.variables.declaration import as_level, in_order, value_text
from rlwm.variables.terms import Factor, split

MAX_TERMS = 24
_MAX_ORDER = 3

Product = tuple[Factor, ...]
_Column = tuple[str, NDArray[np.float64], float]  # its label, its values and its unit


class UnusableTerm(InputError):
    """A term whose effect these data cannot give. The advice is for whoever wrote the formula.

    `alike` are the terms that it cannot be told from, if that is the cause.
    """

    def __init__(self, cause: str, advice: str = "", alike: Sequence[str] = ()) -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause, self.alike = cause, alike


def parse(formula: str, columns: list[str]) -> list[Product]:
    """The products of factors that `formula` asks for, each with the parts that it needs."""
    text = formula.strip().removeprefix("~").strip()
    products: dict[frozenset[Factor], Product] = {}
    for part in split(text, "+") if text not in ("", "1") else []:
        named = (_factor(written, columns) for written in split(part, ":*"))
        if len(whole := tuple(dict.fromkeys(named))) > _MAX_ORDER:
            raise InputError(f"An interaction can join at most {_MAX_ORDER} columns.")
        for product in _parts(whole):
            products.setdefault(frozenset(product), product)
    return sorted(products.values(), key=len)


def _parts(whole: Product) -> list[Product]:
    """An interaction brings its main effects, and a square its slope. A level stays with them."""
    within = tuple(factor for factor in whole if factor.level)
    forms = [
        [(), (factor._replace(is_squared=False),), (factor,)]
        for factor in whole
        if not factor.level
    ]
    parts = [sum(chosen, ()) for chosen in itertools.product(*forms[::-1])]
    own = [within + part[::-1] for part in dict.fromkeys(parts) if part]
    return [*((Factor(factor.name),) for factor in within), *own]


def written(products: Iterable[Product]) -> list[str]:
    return [":".join(map(str, product)) for product in products]


def names_of(products: Iterable[Product]) -> list[str]:
    return list(dict.fromkeys(factor.name for product in products for factor in product))


def _has_level(table: pd.DataFrame, factor: Factor) -> "pd.Series[bool]":
    return table[factor.name].astype("str").str.casefold() == factor.level.casefold()


def _applies(table: pd.DataFrame, product: Product) -> "pd.Series[bool]":
    rows = pd.Series(True, table.index)
    for factor in product:
        rows &= _has_level(table, factor) if factor.level else True
    return rows


def lacking(table: pd.DataFrame, products: list[Product], name: str) -> "pd.Series[bool]":
    """The sessions that need this covariate, and have no value for it."""
    needs = [_applies(table, p) for p in products if name in names_of([p])]
    return table[name].isna() & pd.concat(needs, axis=1).any(axis=1)


def within_groups(table: pd.DataFrame, products: list[Product]) -> tuple[list[Product], list[str]]:
    """A number that a whole group lacks, such as a symptom score, is a slope in the other groups.

    Gives the products with that change, and a note on each. Otherwise the group would drop out.
    """
    notes, categories = [], [p[0].name for p in products if table[p[0].name].dtype != float]
    for name in names_of(products):
        own = [product for product in products if name in names_of([product])]
        if table[name].dtype != float or names_of(own) != [name]:
            continue
        for category in dict.fromkeys(categories):
            n_known = table.groupby(category)[name].count()
            if 0 < len(levels := [str(n) for n in n_known.index[n_known > 0]]) < len(n_known):
                nested = [
                    (Factor(category, level), *product) for level in levels for product in own
                ]
                products = [*(product for product in products if product not in own), *nested]
                notes.append(
                    f"{name} is known only for {category} {listing(levels)}, so its slope is "
                    "estimated there. The others stay in the analysis."
                )
                break
    return products, notes


def _factor(written: str, columns: list[str]) -> Factor:
    if written.strip() in columns:
        return Factor(written.strip())
    factor = Factor.read(written)
    return factor._replace(name=_column(factor.name, columns))


def _column(written: str, columns: list[str]) -> str:
    name = written.strip()
    alike = [column for column in columns if column_name(column) == column_name(name)]
    if name in columns or len(alike) == 1:
        return name if name in columns else alike[0]
    problem = f'names "{name[:60]}", which is not a covariate' if name else "has an empty term"
    known = f"The covariates are {', '.join(columns)}." if columns else "There are no covariates."
    raise InputError(f"The formula {problem}. It takes names joined by +, : and *. {known}")


@dataclass(frozen=True)
class Terms:
    """`values` is (sessions, terms): numbers centred, and categories as 0 or 1.

    `units` is the change in each term that its prior is stated for: a level, or a number's SD.
    """

    names: list[str]
    values: NDArray[np.float64]
    units: NDArray[np.float64]
    reference: dict[str, str]

    def design(self) -> NDArray[np.float64]:
        centred = (self.values - self.values.mean(axis=0)) / self.units
        return np.column_stack([np.ones(len(centred)), centred])


def build(
    table: pd.DataFrame,
    products: list[Product],
    variables: Mapping[str, Variable],
    reference: Mapping[str, object],
) -> Terms:
    """`table` has a row for each session, with `person` and the typed covariates that it needs."""
    table = table.astype({"visit": str}) if "visit" in names_of(products) else table
    levels = {}
    for name in names_of(products):
        if table[name].dtype != float:
            _require_varied(table, name)
            variable = variables.get(name) or Variable(name=name)
            levels[name] = _levels(table, name, variable, reference.get(name))

    def columns(factor: Factor, product: Product) -> list[_Column]:
        name, known = factor.name, levels.get(factor.name)
        if known is None:
            return [_number(table, factor, _applies(table, product))]
        chosen = [level for level in known if level.casefold() == factor.level.casefold()]
        if factor.is_squared or (factor.level and not chosen):
            raise UnusableTerm(f"There is no {factor}: {name} has the levels {', '.join(known)}.")
        return [
            (str(Factor(name, level)), np.where(table[name] == level, 1.0, 0), 1)
            for level in chosen or known[1:]
        ]

    coded = [[columns(factor, product) for factor in product] for product in products]
    if (n := sum(math.prod(map(len, product)) for product in coded)) > MAX_TERMS:
        raise InputError(f"The formula makes {n} terms, and a fit takes at most {MAX_TERMS}.")
    names, values, units = [], np.empty((len(table), n)), np.empty(n)
    for t, parts in enumerate(itertools.chain(*(itertools.product(*own) for own in coded))):
        labels, factors, scales = zip(*parts, strict=True)
        names.append(":".join(labels))
        values[:, t], units[t] = np.prod(factors, axis=0), math.prod(scales)
    terms = Terms(names, values, units, {name: known[0] for name, known in levels.items()})
    _require_distinct(terms)
    return terms


def _require_varied(table: pd.DataFrame, name: str) -> None:
    if table[name].nunique() < 2:
        value = value_text(next(iter(table[name].dropna()), "missing"))
        raise UnusableTerm(
            f"The covariate {name} is {value} for everyone who can be fitted, so it can have no "
            "effect.",
            "Take it out of the formula.",
        )


def _number(table: pd.DataFrame, factor: Factor, applies: "pd.Series[bool]") -> _Column:
    """Centred among the sessions that its term applies to, and 0 for the others."""
    name, own = factor.name, table[applies]
    if factor.level:
        raise UnusableTerm(f"There is no {factor}: {name} is a number, and has no levels.")
    _require_varied(own, name)
    usual = own[name].mode()[0]
    if own.loc[own[name] != usual, "person"].nunique() == 1 < own["person"].nunique() - 1:
        raise UnusableTerm(
            f"Only one person who can be fitted has another {name} than {value_text(usual)}, and "
            "an effect needs at least two.",
            f"Take {name} out of the formula.",
        )
    centred = np.where(applies, table[name].to_numpy(float) - own[name].mean(), 0)
    power = 2 if factor.is_squared else 1
    return str(factor), centred**power, float(own[name].std(ddof=0)) ** power


def _levels(table: pd.DataFrame, name: str, variable: Variable, reference: object) -> list[str]:
    """The reference level, then the others in order."""
    n_people = table.groupby(name)["person"].nunique()
    levels = [level for level in variable.levels if level in n_people] or in_order(n_people.index)
    if alone := [level for level in levels if n_people[level] == 1]:
        raise UnusableTerm(
            f'Only one person who can be fitted has {name} "{alone[0]}", and an effect needs at '
            "least two.",
            f"Merge that level with another, or take {name} out of the formula.",
        )
    first = (variable.reference or levels[0]) if reference is None else as_level(str(reference))
    spelled = {label.casefold(): level for level, label in variable.level_labels.items()}
    spelled |= {level.casefold(): level for level in levels}
    if (first := spelled.get(first.casefold(), first)) not in levels:
        raise InputError(f'The reference "{first}" is not one of {name}: {", ".join(levels)}.')
    return [first, *(level for level in levels if level != first)]


def _require_distinct(terms: Terms) -> None:
    design = terms.design()
    if terms.names and len(design) <= design.shape[1]:
        raise InputError(
            f"{len(design)} sessions are too few for the terms {', '.join(terms.names)}."
        )
    for t, name in enumerate(terms.names, start=1):
        weights = np.linalg.lstsq(design[:, :t], design[:, t])[0]
        if (design[:, t] - design[:, :t] @ weights).std() <= 1e-3 * design[:, t].std():
            others = [terms.names[i] for i in np.flatnonzero(np.abs(weights[1:]) > 1e-3)]
            cause = f"is collinear with {', '.join(others)}" if others else "is constant"
            raise UnusableTerm(
                f"The term {name} {cause}, so its effect cannot be told apart.",
                "Take it out of the formula.",
                others,
            )
