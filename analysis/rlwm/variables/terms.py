"""How a term is written: factors joined by colons, such as `group:age`.

A factor is a variable's name, its square as in `age^2`, or one of its levels as in
`group[patients]`. So `group[patients]:symptoms` is the slope on symptoms among patients alone.
"""

import re
from typing import NamedTuple

from rlwm.variables.declaration import as_level, column_name


class Factor(NamedTuple):
    name: str
    level: str = ""
    is_squared: bool = False

    @classmethod
    def read(cls, written: str) -> "Factor":
        """The name stays as it was written."""
        name, _, level = written.strip().partition("[")
        if level.endswith("]"):
            return cls(name.strip(), as_level(level[:-1]))
        return cls(written.strip().removesuffix("^2").strip(), "", written.strip().endswith("^2"))

    def __str__(self) -> str:
        if self.level:
            return f"{self.name}[{self.level}]"
        return f"{self.name}^2" if self.is_squared else self.name


def split(text: str, separators: str) -> list[str]:
    """At any of these characters, except within the brackets of a level."""
    return re.split(rf"[{re.escape(separators)}](?![^\[]*\])", text)


def factors(term: str) -> list[Factor]:
    return [Factor.read(part) for part in split(term, ":")]


def names_in(formula: str) -> list[str]:
    """The variables that a formula or a term needs."""
    names = (column_name(Factor.read(part).name) for part in split(formula, "+:*"))
    return list(dict.fromkeys(filter(None, names)))
