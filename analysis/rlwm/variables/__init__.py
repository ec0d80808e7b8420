"""What is known of people besides their trials: one declaration, one parser and one join.

The commands, the Python functions and the server's pages all go through these. Only `frames` needs
pandas.
"""

from rlwm.variables.declaration import GROUP, VISIT, Value, Variable, column_name
from rlwm.variables.joining import Join, Session, join
from rlwm.variables.parser import Parsed, parse

__all__ = [
    "GROUP",
    "VISIT",
    "Join",
    "Parsed",
    "Session",
    "Value",
    "Variable",
    "column_name",
    "join",
    "parse",
]
