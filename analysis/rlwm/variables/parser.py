"""From a column of text to a variable's values. What is not declared is only proposed."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rlwm.common.words import maybe_thousands, numbers_in, one_spelling
from rlwm.errors import Doubt, InputError
from rlwm.variables.declaration import (
    ALWAYS_CATEGORIES,
    VISIT,
    Value,
    Variable,
    as_level,
    value_text,
)
from rlwm.variables.missing import likely_codes, looks_like_code, says_no_answer

OLDEST = 120
# Three or more numbers under one of these names are labels, and no scale.
_CODED_CATEGORIES = ("site", "diagnosis", "sex", "gender", "arm")
_THOUSANDS = "its mark may separate thousands. Save the file without those"


@dataclass(frozen=True)
class Parsed:
    """A column as a variable.

    Attributes:
        variable: The declaration, completed by what its values propose.
        values: One for each cell. It is None if the cell is missing or wrong.
        wrong: What is the matter with each cell that the variable does not allow, by its text.
        suspects: The cells that are probably codes for a missing value.
    """

    variable: Variable
    cells: Sequence[str]
    values: list[Value]
    wrong: dict[str, str]
    suspects: list[str]

    def refusal(self, places: Sequence[str]) -> Doubt | None:
        """Of the first wrong cell. `places` begin the message, such as `people.csv, row 3`."""
        name = self.variable.name
        for cell, reason in self.wrong.items():
            option = f"If it stands for a missing value, pass --missing {name}={cell:.30}."
            if reason == _THOUSANDS:
                option = ""
            elif self.variable.kind == "number" and math.isfinite(numbers_in([cell])[0]):
                option += f" If it is right, pass --range {name}=LOW:HIGH."
            elif self.variable.kind == "number":
                option += f" If {name} is a category, pass --levels {name}=A,B."
            place = places[self.cells.index(cell)]
            return Doubt(f'{place}: {name} is "{cell:.60}", but {reason}.', option)
        return None

    def suspicion(self, places: Sequence[str]) -> Doubt | None:
        if not self.suspects:
            return None
        name, cell = self.variable.name, self.suspects[0]
        is_number = self.variable.kind == "number"
        real = f"--range {name}=LOW:HIGH" if is_number else f"--levels {name}=A,B"
        return Doubt(
            f'{places[self.cells.index(cell)]}: {name} is "{cell:.60}", which looks like a code '
            "for a missing value.",
            f"If it is one, pass --missing {name}={cell:.60}. If it is not, pass {real}.",
        )


def parse(declared: Variable, cells: Sequence[str], marks: Collection[str] = ()) -> Parsed:
    """`marks` are the decimal marks that the rest of the file has or may have."""
    if declared.name != VISIT and not declared.levels and {"+", "-"} <= set(cells):
        declared = declared.with_levels(["+", "-", *_present(declared, cells)])
    present = _present(declared, cells)
    numbers = dict(zip(present, numbers_in(list(present), marks), strict=True))
    variable = _proposed(declared, present, numbers)
    values: dict[str, Value] = {}
    wrong = {}
    for cell in present:
        try:
            values[cell] = variable.value(cell, numbers[cell])
        except InputError as error:
            wrong[cell] = str(error)
    if variable.kind == "number" and (cell := maybe_thousands(list(present), marks) or ""):
        wrong[cell] = _THOUSANDS
    suspects = [
        cell
        for cell in _suspects(variable, present, numbers)
        if cell in wrong or values[cell] is not None
    ]
    return Parsed(variable, cells, [values.get(cell) for cell in cells], wrong, suspects)


def _present(declared: Variable, cells: Sequence[str]) -> Counter[str]:
    return Counter({cell: n for cell, n in Counter(cells).items() if not declared.is_missing(cell)})


def _proposed(declared: Variable, present: Counter[str], numbers: dict[str, float]) -> Variable:
    finite = [numbers[cell] for cell in present.elements() if math.isfinite(numbers[cell])]
    has_range = declared.minimum is not None or declared.maximum is not None
    is_coded = declared.name in _CODED_CATEGORIES and len(set(finite) - {*likely_codes(finite)}) > 2
    if declared.kind:
        is_number = declared.kind == "number"
    elif declared.levels or declared.reference or declared.name in ALWAYS_CATEGORIES:
        is_number = False
    else:
        is_number = has_range or not present or (2 * len(finite) > present.total() and not is_coded)
    if not is_number:
        levels = one_spelling(map(as_level, present.elements())).values()
        category = declared.changed(kind="category")
        return category if category.levels else category.with_levels(levels)
    # Ages in months, as of children, are mostly above the limit.
    is_in_years = 4 * sum(number > OLDEST for number in finite) <= len(finite)
    if declared.name == "age" and not declared.kind and not has_range and is_in_years:
        return declared.changed(kind="number", minimum=0, maximum=OLDEST)
    return declared.changed(kind="number")


def _suspects(variable: Variable, present: Counter[str], numbers: dict[str, float]) -> list[str]:
    if variable.name in (VISIT, "condition"):
        return []
    finite = [numbers[cell] for cell in present.elements() if math.isfinite(numbers[cell])]
    codes = likely_codes(finite)
    if 2 * len(finite) < present.total():  # among words, any such number is out of place
        codes = [number for number in finite if looks_like_code(number)]
    spelled = set(map(value_text, codes))
    return [
        cell
        for cell in present
        if value_text(numbers[cell]) in spelled
        or says_no_answer(cell)
        or (variable.kind == "number" and cell.casefold() == "none")
    ]
