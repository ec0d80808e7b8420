"""What each exported column holds."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from rlwm.models.catalog import PARAMETERS, family_of

_UNITS = {"ms": "ms", "hz": "Hz", "min": "min"}
_OF_ESTIMATE = {
    "low": "The lower end of the 95% {1} interval of {0}.",
    "high": "The upper end of the 95% {1} interval of {0}.",
    "ml": "The maximum-likelihood value of {0}.",
}


class Variable(NamedTuple):
    column: str
    type: str
    unit: str
    description: str


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads(files("rlwm.exports").joinpath("codebook.toml").read_text("utf-8"))


def table_names() -> list[str]:
    return list(_entries()["tables"])


def row_meaning(table: str) -> str:
    """What one row of the table is, such as "a trial of the RLWM task"."""
    return str(_entries()["tables"].get(table, {}).get("row", "a record"))


def variables(table: str) -> list[Variable]:
    """The table's documented columns, apart from model parameters."""
    entry = _entries()["tables"].get(table, {})
    shared = entry.get("shared", [])
    labels = [name for name in shared if name in ("participant", "person", "visit", "model")]
    names = dict.fromkeys([*labels, *entry.get("columns", {}), *shared])
    return [variable for name in names if (variable := describe(table, name))]


def describe(table: str, column: str) -> Variable | None:
    """The description of a column, or `None` if the codebook lacks it.

    Parameters
    ----------
    table : str
        The table's name, such as `trials`.
    column : str
        The column's name.

    Returns
    -------
    Variable or None
        Its type, unit and meaning.

    Examples
    --------
    >>> import rlwm
    >>> rlwm.exports.describe("trials", "rt_ms").unit
    'ms'
    """
    entry = _entries()["tables"].get(table, {})
    alike = [_entries()["tables"][name] for name in entry.get("like", [])]
    sources = [
        *(source_entry.get("columns", {}) for source_entry in (entry, *alike)),
        _entries()["shared"],
    ]
    found = next((source[column] for source in sources if column in source), None)
    if found is None and entry.get("has_parameters"):
        found = _parameter(
            column, "posterior" if entry.get("is_posterior") else "profile-likelihood"
        )
    return Variable(column, found[0], unit_of(column), found[1]) if found else None


def unit_of(column: str) -> str:
    return next((_UNITS[part] for part in column.split("_")[1:] if part in _UNITS), "")


def _parameter(column: str, interval: str) -> tuple[str, str] | None:
    name, _, suffix = column.rpartition("_")
    if suffix in _OF_ESTIMATE and family_of(name) in PARAMETERS:
        return "number", _OF_ESTIMATE[suffix].format(name, interval)
    if parameter := PARAMETERS.get(family_of(column)):
        at = f", at set size {suffix}" if suffix.isdigit() else ""
        return "number", f"{parameter.meaning}{at}. Empty for a model without it."
    return None
