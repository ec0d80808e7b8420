"""Which models suit a trial table or a design. Imports neither numba nor pandas."""

from typing import TYPE_CHECKING

from rlwm.design import Design
from rlwm.models.catalog import RLWM_2024, RLWM_PROBABILISTIC, Model, find_model, is_unreliable
from rlwm.models.catalog import default_models as default_models

if TYPE_CHECKING:
    import pandas as pd


def lead_model(data: "pd.DataFrame | Design | None") -> str:
    """The name of the model to lead with where nobody has chosen one."""
    return (RLWM_PROBABILISTIC if is_unreliable(data) else RLWM_2024).name


def lacking(model: Model, data: "pd.DataFrame | Design") -> str:
    """What a model needs that a trial table or a design does not have, if anything."""
    if isinstance(data, Design):
        has_rts, has_test, has_conditions = True, data.test_passes > 0, bool(data.conditions)
    else:
        has_rts = "rt_ms" in data and bool(data["rt_ms"].notna().any())
        # Columns of text are slow to look through, so only for a model that needs them.
        has_test = model.test and "phase" in data and bool(data["phase"].isin(["test"]).any())
        has_conditions = bool(
            model.by_condition and "condition" in data and data["condition"].notna().any()
        )
    needs = {
        "response times": model.has_rts and not has_rts,
        "a test phase": model.test and not has_test,
        "conditions": model.by_condition and not has_conditions,
    }
    return " and ".join(what for what, is_lacking in needs.items() if is_lacking)


def unsuitable(model: str | Model, data: "pd.DataFrame | Design | None") -> str:
    """Why a model cannot describe these data.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    data : pandas.DataFrame or Design or None
        A trial table, or the design that will give one.

    Returns
    -------
    str
        A sentence, or nothing if the model suits.

    Examples
    --------
    >>> import rlwm
    >>> rlwm.models.unsuitable("rlwm_2024", rlwm.Design())
    ''
    """
    model = find_model(model)
    if data is not None and (what := lacking(model, data)):
        return f"{model.name} needs {what}, which these data lack."
    if model.has_wm and not model.drives("wm_learning_rate") and is_unreliable(data):
        return (
            f"{model.name} has a WM that believes each outcome at once, which cannot describe "
            f"learning from unreliable feedback. Use {RLWM_PROBABILISTIC.name}."
        )
    return ""
