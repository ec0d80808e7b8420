"""Try a model before it is given real work."""

import threading

from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm.models._engine.problem import mechanisms
from rlwm.models.catalog import Model, find_model
from rlwm.models.fitting import warm_up
from rlwm.models.forward import negative_log_likelihood
from rlwm.models.simulation import draw_parameters, simulate


def check_model(model: str | Model, *, limit_s: float = 20) -> None:
    """Compile a model and run it on one short session. Raises an InputError if that fails.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    limit_s : float, default 20
        How long to wait after compiling. Compiled code cannot be stopped, so a loop that never
        ends keeps a core busy until the process does.

    Examples
    --------
    >>> import rlwm
    >>> rlwm.models.check_model("classic")  # says nothing if the model runs
    """
    model, design = find_model(model), PRESETS["short"]
    if model.by_condition:
        design = design.model_copy(update={"conditions": PRESETS["gain_loss"].conditions})
    trials = simulate("rlf+rt+test", {"noise": 0.2}, design=design).assign(participant="0")
    values = draw_parameters(model, 1, design=design).iloc[0].to_dict()
    warm_up()
    mechanisms(model)
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            negative_log_likelihood(trials, model, values)
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(limit_s)
    if thread.is_alive():
        raise InputError(
            f"Model {model.name} did not get through {len(trials)} trials in {limit_s:g} s. "
            "Look for a loop that never ends."
        )
    if errors:
        raise InputError(str(errors[0]).replace("participant 0", "a simulated person"))
