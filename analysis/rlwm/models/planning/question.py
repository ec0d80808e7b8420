"""What a power analysis asks. Imports neither numba nor pandas."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rlwm.common.parsing import explain
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.catalog import find_model
from rlwm.models.parameters import SMALLEST_EFFECT
from rlwm.models.population.summary import Population
from rlwm.models.suitability import unsuitable

Test = Literal["group", "slope", "change"]
TESTS: dict[Test, str] = {
    "group": "a difference between two groups",
    "slope": "a covariate's slope",
    "change": "a change between two visits",
}
USUAL_STABILITY = 0.7
MAX_DESIGNS = 4
PROPOSED = "proposed"


class Question(BaseModel):
    """A study that is being planned.

    Attributes
    ----------
    model : str
        The model that will be fitted.
    designs : dict of str to Design
        By name. The first is the study's, and the others are compared with it.
    effects : dict of str to float
        By parameter, in SDs between people on the unbounded scale; for a slope, for each SD of
        the covariate. They are taken to be present together.
    participants : tuple of int
        Sizes of each group, or of the one sample for a slope or a change.
    test : {"group", "slope", "change"}
        What the effects are of.
    smallest_effect : float
        In the units of `effects`. An effect that is surely smaller is called negligible.
    stability : float, optional
        For a change, the correlation of true values between visits. By default the pilot's if it
        had visits, and else 0.7.
    propose : bool
        Whether to look for the design that measures the first effect's parameter best.
    minutes : float, optional
        The time that the proposed design may take. By default, that of the first design.
    population : Population, optional
        That of a pilot. By default, the people of public studies.
    seed : int
        The same seed gives the same result.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str
    designs: dict[str, Design] = Field(min_length=1, max_length=MAX_DESIGNS)
    effects: dict[str, Annotated[float, Field(ge=-5, le=5)]] = Field(min_length=1)
    participants: tuple[Annotated[int, Field(ge=3, le=100_000)], ...] = Field(
        min_length=1, max_length=100
    )
    test: Test = "group"
    smallest_effect: float = Field(SMALLEST_EFFECT, gt=0, le=5)
    stability: float | None = Field(None, ge=0, le=0.99)
    propose: bool = False
    minutes: float | None = Field(None, ge=3, le=120)
    population: Population | None = None
    seed: int = Field(0, ge=0)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """A checked question. Raises `InputError`."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(explain(error, cls)) from None

    @property
    def design(self) -> Design:
        return next(iter(self.designs.values()))

    def require_answerable(self) -> None:
        """Refuse an effect or a design that the model has nothing to say about."""
        model = find_model(self.model)
        if self.propose and PROPOSED in self.designs:
            raise InputError(f'Give the design "{PROPOSED}" another name, as one will be proposed.')
        for name, design in self.designs.items():
            if reason := unsuitable(model, design):
                raise InputError(f"Design {name}: {reason}")
            known = model.parameter_names(design.set_sizes, design.condition_names)
            if unknown := [parameter for parameter in self.effects if parameter not in known]:
                raise InputError(
                    f"Model {model.name} has no parameter {unknown[0]:.60} on design {name}. "
                    f"It has {', '.join(known)}."
                )
        if self.population and self.population.model.split("+")[0] != model.name.split("+")[0]:
            raise InputError(
                f"The pilot was fitted with {self.population.model}. Choose that, or no pilot."
            )
