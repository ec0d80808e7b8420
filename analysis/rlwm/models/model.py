"""A model, as data: its parameters, and the settings of the code that gives its likelihood."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from rlwm.errors import InputError
from rlwm.models.parameters import (
    EXTENSIONS,
    PARAMETERS,
    PER_CONDITION,
    PER_SET_SIZE,
    RT_PARAMETERS,
    Parameter,
    condition_ending,
    family_of,
)

_RACE_PARAMETERS = ("drift_scale", "start_range", "threshold")
_SPLITS = {"_by_set_size": PER_SET_SIZE, "_by_condition": PER_CONDITION}


@dataclass(frozen=True, eq=False)
class OwnCode:
    """A lab's loop over trials, which stands in for the recurrence."""

    function: Callable[..., Any] = field(repr=False)
    parameters: Mapping[str, Parameter]
    plays_test: bool


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()[:16]}"


@dataclass(frozen=True)
class Model:
    """One setting of the recurrence, or a lab's own code.

    A free name that ends in `_N` stands for one parameter for each set size, and one that ends in
    `_CONDITION` for one for each condition. Without a `capacity`, the weight of WM does not fall
    with set size. `typical` replaces a parameter's own. `code` tells apart two definitions of a
    model that is not built in.
    """

    name: str
    source: str
    summary: str
    beta: float | None
    free: tuple[str, ...]
    fixed: Mapping[str, float] = field(default_factory=dict, hash=False)
    capacities: tuple[int, ...] = (2, 3, 4, 5)
    coupled: bool = False
    habit: bool = False
    dynamic_weight: bool = False
    wm_perseverates: bool = False
    rl_decays_slower: bool = False
    weights_fall: bool = False
    races: bool = False
    rt: bool = False
    test: bool = False
    typical: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    own: OwnCode | None = None
    code: str = ""

    def __post_init__(self) -> None:
        families = [_stem(name) for name in self.free] + list(self.fixed)
        for name in families:
            self._require(name in self.known, f'"{name}" is not one of {", ".join(self.known)}')
        driven = [target for name in families for target in self.targets(name)]
        for target in driven:
            self._require(driven.count(target) == 1, f"{target} is set by two parameters")
        for name, value in self.fixed.items():
            self.require_in_bounds(name, value)
        for flag, names in (("rt", RT_PARAMETERS), ("test", ("test_beta",))):
            agree = all((name in families) == getattr(self, flag) for name in names)
            self._require(agree, f"{', '.join(names)} and +{flag} go together")
        if not self.own:
            self._check_recurrence(set(driven))
        else:
            self._require(self.integer == _stem(self.integer), "an integer has only one value")

    def _check_recurrence(self, driven: set[str]) -> None:
        self._require(self.beta is not None, "it needs a beta")
        self.require_in_bounds("beta", self.beta or 0)
        for capacity in self.capacities:
            self.require_in_bounds("capacity", capacity)
        self._require(bool(self.capacities), "capacities must not be empty")
        self._require("capacity_N" not in self.free, "capacity cannot differ by set size")
        self._require(not (self.coupled and self.habit), "it cannot be both coupled and a habit")
        self._require(
            not self.rl_decays_slower or {"rl_decay", "wm_decay"} <= self.families,
            "rl_decays_slower needs one rl_decay and one wm_decay",
        )
        agree = all((name in driven) == self.races for name in _RACE_PARAMETERS)
        self._require(agree, f"{', '.join(_RACE_PARAMETERS)} and races go together")
        self._require(
            not self.races or driven.isdisjoint(("noise", "stickiness", "rl_decay", *EXTENSIONS)),
            "accumulators take no noise, stickiness, decay of RL or part of wmh_extended",
        )

    def _require(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise InputError(f"Model {self.name}: {otherwise}.")

    def require_in_bounds(self, name: str, value: float) -> None:
        known = self.known[self.family_of(name)]
        bounds = f"{name} must lie in [{known.low:g}, {known.high:g}]"
        self._require(known.low <= value <= known.high, bounds)

    @cached_property
    def known(self) -> Mapping[str, Parameter]:
        """Every parameter that the model's code can take, whether or not this model has it."""
        if not self.own:
            return PARAMETERS
        return {**self.own.parameters, **{n: PARAMETERS[n] for n in (*RT_PARAMETERS, "test_beta")}}

    @cached_property
    def families(self) -> frozenset[str]:
        """Its parameters, free or fixed, without endings."""
        return frozenset(map(_stem, (*self.free, *self.fixed)))

    def family_of(self, name: str) -> str:
        return family_of(name, self.known)

    def parameter(self, name: str) -> Parameter:
        """The meaning and the fitted range of a parameter, as a table names it."""
        family = self.family_of(name)
        self._require(family in self.known, f"it has no parameter {name}")
        if family == "capacity" and not self.own:
            meaning = PARAMETERS[family].meaning
            return Parameter(meaning, min(self.capacities), max(self.capacities))
        known = self.known[family]
        return replace(known, typical=self.typical[family]) if family in self.typical else known

    def is_biased(self, name: str) -> bool:
        """Whether its estimates are known to be off, so that no interval is given for it.

        The race's published likelihood has a floor, which hides very slow answers.
        """
        return self.races and self.family_of(name) in _RACE_PARAMETERS

    def targets(self, name: str) -> tuple[str, ...]:
        """The inputs of the model's code that take this parameter's value."""
        family = _stem(name)
        known = None if self.own else PARAMETERS.get(family)
        return known.drives if known and known.drives else (family,)

    def drives(self, target: str) -> bool:
        return any(target in self.targets(name) for name in self.families)

    @property
    def has_wm(self) -> bool:
        return self.drives("weight")

    @property
    def extended(self) -> bool:
        """Whether it has any of the mechanisms that `wmh_extended` adds."""
        return not self.own and not self.families.isdisjoint(EXTENSIONS)

    @property
    def integer(self) -> str:
        """The parameter for which a maximum-likelihood fit tries only whole values, if any."""
        if self.own:
            return next((name for name in self.free if self.parameter(name).integer), "")
        return "capacity" if "capacity" in self.free and not self.races else ""

    @property
    def whole_values(self) -> list[int]:
        """Those values, in order."""
        if not self.own:
            return sorted(set(self.capacities))
        known = self.parameter(self.integer)
        return list(range(int(known.low), int(known.high) + 1))

    @property
    def has_rts(self) -> bool:
        return self.rt or self.races

    @property
    def by_condition(self) -> bool:
        return any(name.endswith(PER_CONDITION) for name in self.free)

    @property
    def data(self) -> str:
        """What its likelihood is of. Only models of the same data can be compared."""
        return "choices" + ("+rt" if self.has_rts else "") + ("+test" if self.test else "")

    @property
    def choice_model(self) -> str:
        """Its name without `+rt` and `+test`."""
        return "+".join(part for part in self.name.split("+") if part not in ("rt", "test"))

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Those of `+rt` and `+test` that it can still take."""
        retains = self.own.plays_test if self.own else self.drives("learning_rate")
        is_open = {"+rt": not self.has_rts, "+test": retains and not self.test}
        return tuple(suffix for suffix in is_open if is_open[suffix])

    def with_suffix(self, suffix: str) -> "Model":
        """This model with `rt`, `test`, `NAME_by_condition` or `NAME_by_set_size`."""
        name = f"{self.name}+{suffix}"
        for ending, split in _SPLITS.items():
            if suffix.endswith(ending):
                family = suffix.removesuffix(ending)
                whole = ", ".join(name for name in self.free if name == _stem(name))
                self._require(family in self.free, f"+{suffix} needs one of {whole}")
                free = tuple(name + split if name == family else name for name in self.free)
                summary = f"{self.summary}; {family}{ending.replace('_', ' ')}"
                return replace(self, name=name, summary=summary, free=free)
        offered = "+rt, +test, +NAME_by_condition and +NAME_by_set_size"
        self._require(suffix in ("rt", "test"), f"+{suffix} is not one of {offered}")
        if suffix == "rt":
            self._require("+rt" in self.suffixes, "it models response times already")
            summary, free = f"{self.summary}; with RTs", self.free + RT_PARAMETERS
            return replace(self, name=name, summary=summary, free=free, rt=True)
        needs = "plays_test=True" if self.own else "RL, since WM takes no part in the test"
        self._require("+test" in self.suffixes, f"+test can be added once, and needs {needs}")
        summary, free = f"{self.summary}; with the test phase", (*self.free, "test_beta")
        return replace(self, name=name, summary=summary, free=free, test=True)

    def variant(
        self,
        name: str,
        *,
        free: Iterable[str] = (),
        fix: Mapping[str, float] | None = None,
        **changes: Any,
    ) -> "Model":
        """This model with more parameters freed or fixed, and any other field changed.

        A parameter named here replaces those that set the same thing, so freeing `wm_decay`
        and `rl_decay` drops `decay`.
        """
        changes.setdefault("summary", f"A variant of {self.name}")
        free, fix = tuple(free), dict(fix or {})
        taken = {target for new in (*free, *fix) for target in self.targets(new)}
        made = replace(
            self,
            name=name,
            free=tuple(old for old in self.free if taken.isdisjoint(self.targets(old))) + free,
            fixed={k: v for k, v in self.fixed.items() if taken.isdisjoint(self.targets(k))} | fix,
            **changes,
        )
        return replace(made, code=f"variant {digest(repr(made).encode())}")

    def parameter_names(
        self, set_sizes: Iterable[int], conditions: Iterable[str] = ()
    ) -> list[str]:
        """The free parameters for a person who met these set sizes and conditions."""
        sizes, endings = sorted(set(set_sizes)), sorted(set(map(condition_ending, conditions)))
        names: list[str] = []
        for name in self.free:
            split = sizes if name.endswith(PER_SET_SIZE) else endings
            names += [name] if name == _stem(name) else [f"{_stem(name)}_{part}" for part in split]
        return names

    def orders(self, set_sizes: Iterable[int], conditions: Iterable[str]) -> list[tuple[str, str]]:
        """Pairs of parameters, free or fixed, of which the first is never below the second."""
        names = [*self.parameter_names(set_sizes, conditions), *self.fixed]

        def members(family: str) -> list[str]:
            return [name for name in names if self.family_of(name) == family]

        falling = self.weights_fall and "wm_weight_N" in self.free
        pairs = list(pairwise(members("wm_weight"))) if falling else []
        ordered = [("wm_decay", "rl_decay")] if self.rl_decays_slower else []
        for greater, lesser in ordered + ([("threshold", "start_range")] if self.races else []):
            pairs += [
                (above, below)
                for above in members(greater)
                for below in members(lesser)
                if above == greater
                or below == lesser
                or above.removeprefix(greater) == below.removeprefix(lesser)
            ]
        return pairs


def _stem(name: str) -> str:
    return name.removesuffix(PER_SET_SIZE).removesuffix(PER_CONDITION)
