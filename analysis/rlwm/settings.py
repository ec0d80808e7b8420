"""What an analysis depends on besides the trials: an export's `settings.toml`. Needs no pandas."""

from pathlib import Path
from typing import Annotated, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from rlwm.analysis_plan import Amendment, AnalysisPlan
from rlwm.checks.careless import CARELESS_THRESHOLD
from rlwm.common.parsing import parse_file, parse_toml, reason
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm.variables import Variable

MAX_SETTINGS_BYTES = 5_000_000

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AnalysisSettings(BaseModel):
    """Reasons for exclusion are free text, which may name people, so they are not kept here.

    Attributes:
        excluded: Participants whom the PI has left out of every group result.
        incomplete: Participants who have not finished the learning phase. They are listed with
            their checks, but neither fitted nor counted in a group result.
        n_erased: How many sessions were erased, of which nothing else is known.
        n_declined: How many declined consent or left without giving it, likewise.
        groups: A label for each participant who has one.
        variables: What the covariates mean. Those that are not declared are proposed.
        plan: What was planned. Without one, every result is exploratory.
        amendments: Its later versions, in order. The last is analysed beside the plan.
        design: The task as it was run, if known, for the methods paragraph.
        designs: Where participants had different tasks, each by its version.
        design_versions: The version that each participant had.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    excluded: tuple[Label, ...] = ()
    incomplete: tuple[Label, ...] = ()
    n_erased: int = Field(default=0, ge=0)
    n_declined: int = Field(default=0, ge=0)
    careless_threshold: float = Field(default=CARELESS_THRESHOLD, gt=0, allow_inf_nan=False)
    fit: FitSettings = FitSettings()
    groups: dict[Label, Label] = {}
    variables: tuple[Variable, ...] = ()
    plan: AnalysisPlan | None = None
    amendments: tuple[Amendment, ...] = ()
    design: Design | None = None
    designs: dict[Label, Design] = {}
    design_versions: dict[Label, Label] = {}

    def amendments_in_words(self) -> list[str]:
        """A sentence for each amendment."""
        earlier = [self.plan or AnalysisPlan(), *(amendment.plan for amendment in self.amendments)]
        return list(map(Amendment.in_words, self.amendments, earlier))

    def to_toml(self) -> str:
        fields = self.model_dump(mode="json", exclude_none=True, exclude={"design"})
        fields["designs"] = {
            version: design.to_mapping() for version, design in self.designs.items()
        }
        fields["variables"] = [
            variable.model_dump(exclude_defaults=True) for variable in self.variables
        ]
        for name in ("amendments", "variables"):
            if not fields[name]:
                del fields[name]
        if not self.designs:
            del fields["designs"], fields["design_versions"]
        return tomli_w.dumps(fields | ({"design": self.design.to_mapping()} if self.design else {}))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        fields = parse_toml(text)
        if isinstance(fields.get("design"), dict):
            fields["design"] = Design.from_mapping(fields["design"])
        if isinstance(designs := fields.get("designs"), dict):
            designs |= {
                n: Design.from_mapping(d) for n, d in designs.items() if isinstance(d, dict)
            }
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                raise InputError(f"{name} is not a setting") from None
            raise InputError(f"{name}: {reason(problem)}") from None

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return parse_file(Path(path), cls.from_toml, MAX_SETTINGS_BYTES)
