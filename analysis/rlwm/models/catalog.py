"""The models by name, and the settings of a fit. Imports neither numba nor pandas."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.model import Model as Model
from rlwm.models.parameters import EXTENSIONS
from rlwm.models.parameters import PARAMETERS as PARAMETERS
from rlwm.models.parameters import PER_CONDITION as PER_CONDITION
from rlwm.models.parameters import PER_SET_SIZE as PER_SET_SIZE
from rlwm.models.parameters import Parameter as Parameter
from rlwm.models.parameters import family_of as family_of
from rlwm.models.parameters import parameter_columns as parameter_columns

if TYPE_CHECKING:
    import pandas as pd

_W23, _CF18, _C24 = "Weydmann et al. 2023", "Collins & Frank 2018", "Collins 2024"

CLASSIC = Model("classic", _W23, "RL alone", beta=50, free=("learning_rate",))
WM = Model(
    "wm",
    _W23,
    "WM alone",
    beta=50,
    free=("decay", "perseveration", "noise", "wm_reliance"),
    fixed={"capacity": 6},
    wm_perseverates=True,
)
RLWM = Model(
    "rlwm",
    _W23,
    "RL and WM, learning independently",
    beta=50,
    free=("learning_rate", "decay", "perseveration", "noise", "initial_bias", "wm_weight_N"),
)
RLWMI = replace(RLWM, name="rlwmi", summary="WM informs the prediction error of RL", coupled=True)
RLF = Model(
    "rlf",
    _CF18,
    "RL with forgetting",
    beta=100,
    free=("learning_rate", "decay", "perseveration", "noise"),
)
RL6 = replace(
    RLF,
    name="rl6",
    summary="RL with forgetting and a learning rate for each set size",
    free=("learning_rate_N", "decay", "perseveration", "noise"),
)
_LIMITED_WM = ("learning_rate", "wm_decay", "perseveration", "noise", "wm_reliance", "capacity")
RLWM_2018 = Model(
    "rlwm_2018",
    _CF18,
    "RL and limited WM, weighted by their success",
    beta=100,
    free=(*_LIMITED_WM, "rl_decay"),
    capacities=(1, 2, 3, 4, 5),
    dynamic_weight=True,
    wm_perseverates=True,
    rl_decays_slower=True,
)
RLWM_2024 = Model(
    "rlwm_2024",
    _C24,
    "RL and limited WM, with sticky choices",
    beta=25,
    free=(*_LIMITED_WM, "stickiness"),
    wm_perseverates=True,
)
WMH_2024 = replace(
    RLWM_2024, name="wmh_2024", summary="Limited WM and a habit that ignores reward", habit=True
)
WMH_EXTENDED = replace(
    WMH_2024,
    name="wmh_extended",
    source="RLWM Lab, unpublished",
    summary="Limited WM and a habit, with swaps, drifting attention and habits of guessing",
    free=(*WMH_2024.free, *EXTENSIONS),
)

RLWM_PROBABILISTIC = Model(
    "rlwm_probabilistic",
    _C24,
    "RL and gradual WM, for unreliable feedback",
    beta=25,
    free=(
        *("learning_rate", "negative_learning_rate"),
        *("wm_learning_rate", "wm_negative_learning_rate"),
        *("wm_decay", "noise", "stickiness", "wm_weight_N"),
    ),
    weights_fall=True,
)
WMH_PROBABILISTIC = replace(
    RLWM_PROBABILISTIC,
    name="wmh_probabilistic",
    summary="Gradual WM and a habit, for unreliable feedback",
    habit=True,
)
RLWM_LBA = Model(
    "rlwm_lba",
    "McDougle & Collins 2021",
    "RL and limited WM driving a race of accumulators",
    beta=50,
    free=(
        *("learning_rate", "wm_decay", "perseveration", "wm_reliance", "capacity"),
        *("drift_scale", "start_range", "threshold"),
    ),
    wm_perseverates=True,
    races=True,
    typical={"learning_rate": (0.001, 0.015), "wm_reliance": (0.55, 0.9)},
)


class _ByName(dict[str, Model]):
    def __missing__(self, name: str) -> Model:
        return find_model(name)


# Holds the nine that suit any trials with reliable feedback, but looks up every name.
MODELS = _ByName(
    (model.name, model)
    for model in (CLASSIC, WM, RLWM, RLWMI, RLF, RL6, RLWM_2018, RLWM_2024, WMH_2024)
)
PROBABILISTIC = (RLWM_PROBABILISTIC.name, WMH_PROBABILISTIC.name)
BUILT_IN = MODELS | {
    model.name: model for model in (WMH_EXTENDED, RLWM_PROBABILISTIC, WMH_PROBABILISTIC, RLWM_LBA)
}
# Variants and labs' own models that this process has met. Tables and settings hold only names.
_met: dict[str, Model] = {}

Models = str | Model | Iterable[str | Model] | None


def find_model(model: str | Model) -> Model:
    """A model from its name, with any suffixes. It opens no file, so any text is safe to pass."""
    if isinstance(model, Model):
        base = model.name.partition("+")[0]
        if base not in BUILT_IN and (base == model.name or base not in _met):
            _met[model.name] = model
        return model
    if not isinstance(model, str):
        raise InputError(f"{model!r} is not a model. Mark a function with @rlwm.own_model.")
    known = BUILT_IN | _met
    if model in known:
        return known[model]
    base, *suffixes = (part.strip() for part in model.split("+"))
    found = known.get(base) or known.get(base.lower())
    if found is None:
        raise InputError(
            f'There is no model "{base}". Choose from {", ".join(known)}, or load its file.'
        )
    suffixes = [suffix if found.own and "_by_" in suffix else suffix.lower() for suffix in suffixes]
    for suffix in sorted(suffixes, key=lambda suffix: (suffix != "rt", suffix != "test", suffix)):
        found = found.with_suffix(suffix)
    return found


def find_models(models: Models) -> list[Model]:
    """One model, several, or the nine for `None`, without repeats."""
    if isinstance(models, str | Model) or callable(models):
        return [find_model(models)]
    found = list(dict.fromkeys(map(find_model, MODELS if models is None else models)))
    if not found:
        raise InputError("Name at least one model.")
    if len({model.name for model in found}) < len(found):
        raise InputError("Two different models have the same name. Give each its own.")
    return found


def suffixes_for(model: str | Model) -> tuple[str, ...]:
    """Those of `+rt` and `+test` that a model takes."""
    return find_model(model).suffixes


def is_unreliable(data: "pd.DataFrame | Design | None") -> bool:
    """Whether a right answer can get bad feedback, or a wrong one good."""
    if data is None:
        return False
    if isinstance(data, Design):
        return not all(rule.is_reliable for rule in data.rules)
    from rlwm.trials import has_unreliable_feedback

    return has_unreliable_feedback(data)


def default_models(data: "pd.DataFrame | Design | None") -> tuple[str, ...]:
    """The names of the models that are fitted unless others are asked for.

    Parameters
    ----------
    data : pandas.DataFrame or Design or None
        A trial table, or the design that will give one.

    Returns
    -------
    tuple of str
        The nine, and under unreliable feedback the two probabilistic models as well.

    Examples
    --------
    >>> import rlwm
    >>> len(rlwm.models.default_models(None))
    9
    """
    return (*MODELS, *(PROBABILISTIC if is_unreliable(data) else ()))


class FitSettings(BaseModel):
    """All that a fit depends on, besides the trials and the version of this package.

    `models` left at the nine follows the data: see `models_for`. `own` has the code of each model
    that is not built in, so that settings can be read where that model is not loaded.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    models: tuple[str, ...] = tuple(MODELS)
    min_rt_ms: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    seed: int = Field(default=0, ge=0)
    own: dict[str, str] = {}

    def __hash__(self) -> int:
        return hash((self.models, self.min_rt_ms, self.seed))

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not isinstance(fields.get("own", {}), dict):
            return fields
        if not isinstance(models := fields.get("models"), list | tuple | str | Model):
            return fields
        names, listed, own = [], fields.get("own", {}), {}
        for model in [models] if isinstance(models, str | Model) else models:
            if isinstance(model, str) and (base := model.partition("+")[0]) in listed:
                names.append(model)
                own[base] = listed[base]
                continue
            found = find_model(model)
            if find_model(found.name) != found:
                raise InputError(f"Another model is named {found.name}. Give yours its own name.")
            names.append(found.name)
            if (base := found.name.partition("+")[0]) not in BUILT_IN:
                own[base] = found.code
        if not names:
            raise InputError("Name at least one model.")
        return fields | {"models": tuple(dict.fromkeys(names))} | ({"own": own} if own else {})

    @model_serializer(mode="wrap")
    def _without_empty(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value != {}}

    @property
    def follows_data(self) -> bool:
        return self.models == tuple(MODELS)

    def models_for(self, data: "pd.DataFrame | Design | None") -> tuple[str, ...]:
        """The names of the models to fit to a trial table, or to the trials of a design."""
        return default_models(data) if self.follows_data else self.models
