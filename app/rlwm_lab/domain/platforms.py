"""What Prolific and SONA put in a study's address, and where they want participants sent back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from rlwm.errors import InputError
from rlwm_lab.domain.addresses import web_address

PlatformName = Literal["prolific", "sona"]
VISIT = "visit"
# This also turns away a placeholder that the platform did not fill in.
_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")
_PUNCTUATION = " .,;:!?/)]>"  # that a link picks up from the sentence around it


@dataclass(frozen=True)
class Platform:
    title: str
    parameters: dict[str, str]  # each with its placeholder; the first says who has come
    completion_parameters: tuple[str, ...]
    completion_example: str

    def query(self, visit: int | None = None) -> str:
        """A study with planned visits has a link for each, which names it."""
        parameters = self.parameters | ({VISIT: str(visit)} if visit else {})
        return "&".join(f"{name}={placeholder}" for name, placeholder in parameters.items())

    def read_ids(self, query: Mapping[str, str]) -> list[str]:
        """The value of each parameter, or "" where it is missing or is no ID."""
        given = {name.lower(): value.strip(_PUNCTUATION) for name, value in query.items()}
        values = [given.get(name.lower(), "") for name in self.parameters]
        return [value if _ID.fullmatch(value) else "" for value in values]

    def check_completion_url(self, url: str) -> None:
        web_address(url, "The completion URL")
        if "sonaapi.svc" in url.lower():
            raise InputError(
                "That is SONA's server-side URL, which is not for a participant's browser. Paste "
                "the client-side one, with webstudy_credit.aspx in it."
            )
        if not all(map(_parameters(url).get, self.completion_parameters)):
            raise InputError(
                f"That is not a completion URL of {self.title}, which looks like "
                f"{self.completion_example}"
            )


PLATFORMS: dict[PlatformName, Platform] = {
    "prolific": Platform(
        "Prolific",
        {
            "PROLIFIC_PID": "{{%PROLIFIC_PID%}}",
            "STUDY_ID": "{{%STUDY_ID%}}",
            "SESSION_ID": "{{%SESSION_ID%}}",
        },
        ("cc",),
        "https://app.prolific.com/submissions/complete?cc=C1ABCDEF",
    ),
    "sona": Platform(
        "SONA",
        {"survey_code": "%SURVEY_CODE%"},
        ("experiment_id", "credit_token"),
        "https://school.sona-systems.com/webstudy_credit.aspx"
        "?experiment_id=123&credit_token=4e48f9b638a&survey_code=XXXX",
    ),
}


def visit_in(query: Mapping[str, str]) -> int | None:
    """The visit that a link names, if it names one."""
    named = query.get(VISIT, "").strip(_PUNCTUATION)
    return int(named) if re.fullmatch("[1-9][0-9]{0,2}", named) else None


def completion(platform: PlatformName, url: str, recruitment_id: str) -> tuple[str, str | None]:
    """Where this participant goes at the end, and the platform's completion code if it has one."""
    if platform == "prolific":
        return url, _parameters(url).get("cc")
    query = urlencode(_parameters(url) | {"survey_code": recruitment_id})
    return urlsplit(url)._replace(query=query).geturl(), None


def _parameters(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))
