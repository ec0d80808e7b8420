"""The fields of a variable's declaration, on its own page and in a file's preview."""

from collections.abc import Mapping
from typing import Any

from rlwm.common.words import comma_separated


def read(typed: Mapping[str, str]) -> dict[str, Any]:
    """Those that were sent, as `Variable.changed` takes them."""
    texts = ("name", "label", "unit", "reference")
    found: dict[str, Any] = {name: typed[name] for name in texts if name in typed}
    found |= {name: typed[name] or None for name in ("minimum", "maximum", "of") if name in typed}
    if "missing" in typed:
        found["missing"] = comma_separated(typed["missing"])
    if "exported" in typed:
        found["exported"] = typed["exported"] == "yes"
    if "levels" in typed:
        lines = [line.partition(" = ") for line in typed["levels"].splitlines() if line.strip()]
        found["levels"] = [level for level, _, _ in lines]
        found["level_labels"] = {level: label for level, _, label in lines if label.strip()}
    return found
