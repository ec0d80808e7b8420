"""What a study sets out to test, fixed before its data are seen. Needs no pandas."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from rlwm.common.words import counted, listing
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.catalog import Model, find_model, is_unreliable
from rlwm.models.parameters import SMALLEST_EFFECT
from rlwm.models.suitability import unsuitable
from rlwm.variables import column_name
from rlwm.variables.terms import factors, names_in, split

if TYPE_CHECKING:
    import pandas as pd

BY_PREDICTION = (
    *("wmh_2024", "rlwm_2024", "rlwm", "rlwmi", "rlwm_2018", "rl6", "rlf", "wm", "classic"),
)
"""The usual models, from the best at predicting real people's held-out blocks to the worst."""
MAX_TERMS = 20
MEASURES = {
    "accuracy": "Accuracy",
    "final_accuracy": "Final accuracy",
    "median_rt_ms": "Median RT (ms)",
    "set_size_slope": "Accuracy slope on set size",
    "delay_slope": "Accuracy slope on delay",
    "error_avoidance": "Avoidance of earlier errors",
    "test_accuracy": "Test-phase accuracy",
    "retention_loss": "Loss from learning to test",
    "commission_rate": "Commission rate",
    "omission_rate": "Omission rate",
    "d_prime": "Sensitivity d′",
    "go_rt_ms": "Go RT (ms)",
    "set_size_effect": "Set-size weight",
    "delay_effect": "Delay weight",
    "previous_correct_effect": "Previous-correct weight",
}
"""The model-free measures of a session, by their columns in `summary`."""
ONLY_IF_PLANNED = ("delay_effect",)
"""Collins & Frank's delay weight is negative even without forgetting. `delay_slope` is not."""


def default_model(data: "Design | pd.DataFrame | None" = None) -> str:
    """The primary model of a study whose plan names none. No result has a say in it.

    Parameters
    ----------
    data : Design or pandas.DataFrame, optional
        The study's design, or its trial table.

    Returns
    -------
    str
        The model's name.
    """
    return "wmh_probabilistic" if is_unreliable(data) else BY_PREDICTION[0]


def outcome_choices(model: str) -> dict[str, str]:
    """What a plan with this primary model can name as an outcome.

    Parameters
    ----------
    model : str
        The primary model's name.

    Returns
    -------
    dict[str, str]
        Each outcome's meaning, by its name. A parameter that differs by set size is listed once.
    """
    if not (found := _loaded(model)):
        return MEASURES
    meanings = {found.family_of(name): found.parameter(name).meaning for name in found.free}
    if found.habit:
        meanings = {
            name: text.replace(" of RL", " of the habit") for name, text in meanings.items()
        }
    return meanings | MEASURES


def _loaded(name: str) -> Model | None:
    """Nothing for a lab's own model in a process that must not run its code."""
    try:
        find_model(name.partition("+")[0])
    except InputError:
        return None
    return find_model(name)


def _term(text: str) -> str:
    named = [factor._replace(name=column_name(factor.name)) for factor in factors(text)]
    if len(split(text, "+*")) > 1 or not all(factor.name for factor in named):
        raise ValueError(f'"{text:.60}" must be the name of a column, or names joined by a colon')
    return ":".join(map(str, dict.fromkeys(named)))


def _day(at: datetime) -> str:
    return f"{at.day} {at:%B %Y}"


class ExclusionRules(BaseModel):
    """A session that breaks a rule is fitted and listed, but is in no group result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_final_accuracy: float | None = Field(default=None, gt=0, le=1)
    max_missed_share: float | None = Field(default=None, ge=0, lt=1)
    min_median_rt_ms: float | None = Field(default=None, gt=0)
    careless: bool = False

    def first_broken(self, quality: Mapping[Any, Any]) -> str:
        """The name of the first rule that a row of the quality table breaks, if any."""
        # What is missing or not in force is NaN, with which every comparison is false.
        given = {**quality, **self.model_dump()}
        value = {name: math.nan if cell is None else cell for name, cell in given.items()}
        broken = {
            "min_final_accuracy": value["final_accuracy"] < value["min_final_accuracy"],
            "max_missed_share": value["n_missed"] / value["n_trials"] > value["max_missed_share"],
            "min_median_rt_ms": value["median_rt_ms"] < value["min_median_rt_ms"],
            "careless": self.careless and value["careless_at_trial"] > 0,
        }
        return next((name for name, is_broken in broken.items() if is_broken), "")

    def in_words(self) -> dict[str, str]:
        """What breaks each rule that is in force, by the rule's name."""
        words = {}
        if (least := self.min_final_accuracy) is not None:
            words["min_final_accuracy"] = (
                f"accuracy below {100 * least:g}% on the last two presentations of each picture"
            )
        if (most := self.max_missed_share) is not None:
            words["max_missed_share"] = f"over {100 * most:g}% of learning trials missed"
        if (fastest := self.min_median_rt_ms) is not None:
            words["min_median_rt_ms"] = f"a median response time below {fastest:g} ms"
        if self.careless:
            words["careless"] = "a flag for careless responding"
        return words


class AnalysisPlan(BaseModel):
    """The effect of each term on each outcome is planned, and every other result is exploratory.

    Attributes:
        primary_model: The model whose parameters are tested. By default it follows from the design.
        terms: Covariates, `group`, `visit`, or such names joined by a colon for their interaction.
            `age^2` adds a curve, and `group[patients]:symptoms` is a slope within one group.
        outcomes: Parameters of the primary model, or keys of `MEASURES`.
        reference: For a category, the level that the others are compared with. By default, that
            of its declaration.
        smallest_effect: The smallest effect that would matter, in SDs between people; for a
            number, for each SD of that number. One that is surely smaller is negligible.
        frozen_at: When this version was fixed, if it was.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    primary_model: str | None = None
    terms: tuple[Annotated[str, AfterValidator(_term)], ...] = Field((), max_length=MAX_TERMS)
    outcomes: tuple[str, ...] = ()
    reference: dict[Annotated[str, AfterValidator(column_name)], str] = {}
    exclusions: ExclusionRules = ExclusionRules()
    smallest_effect: float = Field(default=SMALLEST_EFFECT, gt=0, le=5)
    version: int = Field(default=1, ge=1)
    frozen_at: datetime | None = None

    @field_validator("terms", "outcomes")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _outcomes_exist(self) -> Self:
        if self.primary_model and _loaded(self.primary_model):
            choices = outcome_choices(self.primary_model)
            for name in self.outcomes:
                if not any(name == choice or name.startswith(f"{choice}_") for choice in choices):
                    raise InputError(
                        f'{self.primary_model} has no outcome "{name:.60}". '
                        f"Choose from {', '.join(choices)}."
                    )
        return self

    @property
    def columns(self) -> list[str]:
        """The covariates that the terms need."""
        return list(dict.fromkeys(name for term in self.terms for name in names_in(term)))

    def model_for(self, data: "Design | pd.DataFrame | None") -> str:
        """The primary model's name. A plan that was frozen without one meant the default `+rt`."""
        if self.primary_model:
            return self.primary_model
        name = default_model(data)
        return f"{name}+rt" if self.frozen_at and not unsuitable(f"{name}+rt", data) else name

    @property
    def standing(self) -> str:
        """Such as `version 2, frozen on 3 May 2027`."""
        frozen = f"frozen on {_day(self.frozen_at)}" if self.frozen_at else "not frozen"
        return f"version {self.version}, {frozen}"

    def preregistration(self, design: Design | None = None) -> list[tuple[str, str]]:
        """A draft, as headings and paragraphs. What only the PI knows is in square brackets."""
        model = self.model_for(design)
        meanings = outcome_choices(model)
        outcomes = listing(
            f"{name} ({meanings[name]})" if name in meanings else name for name in self.outcomes
        )
        terms = listing(term.replace(":", " × ") for term in self.terms)
        references = listing(f"{level} for {name}" for name, level in self.reference.items())
        rules = "; ".join(self.exclusions.in_words().values())
        sections = {
            "Plan": [f"This is {self.standing}."],
            "Hypotheses": [
                f"We will estimate the effect of {terms} on {outcomes}. "
                "[State the direction that you expect for each.]"
                if terms and outcomes
                else "No effect is planned, so every result will be exploratory."
            ],
            "Sample": [
                "[Give the number of people, how it was chosen, and when recruiting stops.]"
            ],
            "Exclusions": [
                "Sessions that end before the learning phase does will be left out.",
                f"So will those with any of: {rules}." if rules else "No other rule is planned.",
            ],
            "Analysis": [
                f"The primary model is {model}. It will be fitted to everyone at once, as a "
                "Bayesian hierarchical model whose parameters are correlated and depend on the "
                "terms. The person is the unit of analysis, and visits are repeated measures.",
                "An interaction brings its parts along, as planned effects."
                if "×" in terms
                else "",
                "Model-free outcomes will be regressed on the same terms, with standard errors "
                "clustered by person."
                if any(name in MEASURES for name in self.outcomes)
                else "",
                f"The reference level is {references}." if references else "",
            ],
            "Inference": [
                "Each planned effect will be reported with its 95% interval, without correction "
                "for their number. It will be called higher or lower if that excludes zero, else "
                f"negligible if its 90% interval lies within ±{self.smallest_effect:g} SD, and "
                "else unclear. Other outcomes will be reported as exploratory.",
                "Each effect will be estimated again under other models, exclusions and priors, "
                "to show whether its conclusion holds. These variations will not replace the test.",
            ],
        }
        return [(heading, " ".join(filter(None, parts))) for heading, parts in sections.items()]


class Amendment(BaseModel):
    """A version of the plan that came after the frozen one, and does not replace it.

    Attributes:
        plan: The whole plan as amended.
        made_at: When it was frozen, or else saved.
        n_sessions: How many sessions had finished learning by then.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    plan: AnalysisPlan
    made_at: datetime
    n_sessions: int = Field(ge=0)

    def in_words(self, before: AnalysisPlan) -> str:
        """When it was made, and what it changed in the version before."""
        old, new = _choices(before), _choices(self.plan)
        changes = [
            f"{name} from {old[name]} to {new[name]}" for name in old if old[name] != new[name]
        ]
        return (
            f"The plan was amended on {_day(self.made_at)}, when "
            f"{counted(self.n_sessions, 'session')} had finished learning "
            f"(version {self.plan.version}): {'; '.join(changes) or 'nothing was changed'}."
        )


def _choices(plan: AnalysisPlan) -> dict[str, str]:
    parts = {
        "the primary model": [plan.primary_model or "the default"],
        "the terms": [term.replace(":", " × ") for term in plan.terms],
        "the outcomes": list(plan.outcomes),
        "the reference levels": [f"{level} for {name}" for name, level in plan.reference.items()],
        "the rules for exclusion": list(plan.exclusions.in_words().values()),
        "the smallest effect": [f"{plan.smallest_effect:g} SD"],
    }
    return {name: listing(values) or "none" for name, values in parts.items()}
