"""The participants' pages meet WCAG 2.2 AA. A new page is held to this unasked."""

import pytest

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.steps import Learning, Survey, Welcome
from tests.frontend.task.test_displays import VIEWS
from tests.frontend.task.test_pages import MAKE_STAGE, setup_of
from tests.frontend.task.test_recruits import link_of
from tests.frontend.task.test_touch import MOOD
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.browser import wcag_violations
from tests.support.recruiting import PID, Recruiting
from tests.support.tablet import TABLET

DETAILS = {
    "values": {"key": "c", "block": 1, "blocks": 2, "number": 1, "name": "Span"},
    "progress": 0.5,
    "code": "AB12",
    "link": "https://example.org",
    "note": "unreachable",
    "label": "mood",
    "quiz": [1, 2],
    "reminder": "keys",
}
ZOOMED_LAPTOP = {"viewport": {"width": 640, "height": 270}}


def test_every_page_that_needs_no_login(idle_lab, new_page):
    page, addresses = new_page(), [link_of(Recruiting(idle_lab), PID)]
    paths = ("/login", "/welcome/none", "/join/none", "/p/none", "/no-such-page")
    for address in [*addresses, *(idle_lab.url + path for path in paths)]:
        page.goto(address)
        assert wcag_violations(page) == [], address


@pytest.mark.parametrize("device", ["keys", "touch"])
def test_every_view_of_a_participant(visit, new_page, device):
    session = visit(
        ONE_BLOCK.changed(responses=device),
        page=new_page(**TABLET if device == "touch" else ZOOMED_LAPTOP),
        steps=(Welcome(), Learning(), Survey(questionnaire="mood")),
        questions=Procedure().questions,
        questionnaires=[MOOD],
    )
    page = session.page
    session.person.click("start")
    session.person.sees("consent")
    names = page.evaluate(MAKE_STAGE, setup_of(session) | {"device": device})
    around = {"pad": "keys", "pressed": 1} if device == "touch" else {"hint": "keys"}
    feedback = [{"kind": "feedback", "feedback": kind} for kind in ("correct", "wrong")]
    views = [view | around for view in [*VIEWS, *feedback]]
    # A tablet's pages are the same in larger type, so there one of each kind of control will do.
    names = names if device == "keys" else ["quiz", "item", "identity", "away"]
    views += [{"kind": "page", "page": name} | DETAILS for name in names]
    found = {}
    for view in views:
        page.evaluate("(view) => stage.show(view)", view)
        found[str(view)[:60]] = wcag_violations(page)
    for name in ("help", "withdraw"):
        page.locator(f".bar [name={name}]").click()
        found[name] = wcag_violations(page)
    assert {name: violations for name, violations in found.items() if violations} == {}
