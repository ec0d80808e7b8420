"""A link to another task or questionnaire."""

from typing import Literal, Self

from pydantic import Field

from rlwm_lab.domain.addresses import web_address
from rlwm_lab.domain.steps.base import Step


class Outside(Step):
    kind: Literal["outside"] = "outside"
    url: str = Field(
        default="",
        title="Link",
        description="{participant} becomes the session’s code, so that you can join "
        "the two sets of data.",
        examples=["https://example.org/survey?id={participant}"],
    )

    name = "Outside task"
    description = "Outside task or questionnaire"
    may_repeat = True
    is_elsewhere = True
    reading_s = 600

    def check(self) -> None:
        web_address(self.url, "The link to an outside task")

    def for_session(self, label: str) -> Self:
        return self.model_copy(update={"url": self.url.replace("{participant}", label)})
