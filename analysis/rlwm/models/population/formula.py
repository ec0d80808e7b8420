"""From a formula and a table of covariates to the columns of a design.

A formula is users' text, so it is only ever split at `+`, `:` and `*`, and never evaluated.
"""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.variables import Variable, column_name
from rlwm.variables.declaration import as_level, in_order, value_text

MAX_TERMS = 24
_MAX_ORDER = 3

Product = tuple[str, ...]


class UnusableTerm(InputError):
    """A term whose effect these data cannot give. The advice is for whoever wrote the formula."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


def parse(formula: str, columns: list[str]) -> list[Product]:
    """The products of columns that `formula` asks for. An interaction brings its parts along."""
    text = formula.strip().removeprefix("~").strip()
    products: dict[frozenset[str], Product] = {}
    for part in text.split("+") if text not in ("", "1") else []:
        names = tuple(dict.fromkeys(_column(name, columns) for name in re.split("[:*]", part)))
        if len(names) > _MAX_ORDER:
            raise InputError(f"An interaction can join at most {_MAX_ORDER} columns.")
        for order in range(1, len(names) + 1):
            for product in itertools.combinations(names, order):
                products.setdefault(frozenset(product), product)
    return sorted(products.values(), key=len)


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
    """`table` has a row for each session, with `person` and complete, typed covariates."""
    coded: dict[str, list[tuple[str, NDArray[np.float64], float]]] = {}
    references = {}
    for name in dict.fromkeys(itertools.chain(*products)):
        if name == "visit":
            table = table.astype({name: str})
        column = table[name]
        if column.nunique() == 1:
            raise UnusableTerm(
                f"The covariate {name} is {value_text(column.iloc[0])} for everyone who can be "
                "fitted, so it can have no effect.",
                "Take it out of the formula.",
            )
        if column.dtype == float:
            numbers = column.to_numpy(float)
            coded[name] = [(name, numbers - numbers.mean(), float(numbers.std()))]
        else:
            variable = variables.get(name) or Variable(name=name)
            references[name], *others = _levels(table, name, variable, reference.get(name))
            coded[name] = [
                (f"{name}[{level}]", np.where(column == level, 1.0, 0), 1) for level in others
            ]
    if (
        n := sum(math.prod(len(coded[name]) for name in product) for product in products)
    ) > MAX_TERMS:
        raise InputError(f"The formula makes {n} terms, and a fit takes at most {MAX_TERMS}.")
    names, values, units = [], np.empty((len(table), n)), np.empty(n)
    combinations = (itertools.product(*(coded[name] for name in product)) for product in products)
    for t, parts in enumerate(itertools.chain(*combinations)):
        labels, columns, scales = zip(*parts, strict=True)
        names.append(":".join(labels))
        values[:, t], units[t] = np.prod(columns, axis=0), math.prod(scales)
    terms = Terms(names, values, units, references)
    _require_distinct(terms)
    return terms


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
            )
