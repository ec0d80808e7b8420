"""Erasure has no page of its own: the board and the list of participants offer it."""

from fastapi import APIRouter

from rlwm_lab.erasure import scrubbing
from rlwm_lab.web.chores import repeating
from rlwm_lab.web.dependencies import Lab


def scrub_erased_rows(lab: Lab) -> None:
    scrubbing.scrub(lab.database)


router = APIRouter(lifespan=repeating(scrub_erased_rows, every_s=lambda _lab: 1))
