"""The staff's pages on a phone."""

from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.tables.results import SessionFit
from tests.app.web.test_every_route import NEEDS
from tests.support.participant import TINY
from tests.support.questionnaire import post_questionnaire
from tests.support.staff import log_in, staff_client
from tests.support.waiting import eventually

WIDTH = 390
NOT_PAGES = ("/panel", "/fits", "/stage", "/replay", "/progress", "/report", "/count")
WIDTH_WHEN_OPEN = """() => {
  for (const one of document.querySelectorAll("details")) one.open = true;
  return document.documentElement.scrollWidth;
}"""


def page_paths(session):
    """Every staff page, of this session, its person and its study."""
    named = {"study_id": session.study_id, "session_id": session.id, "person_id": session.person_id}
    for route, need in NEEDS.items():
        method, path = route.split()
        for name, value in (named | {"number": 1}).items():
            path = path.replace(f"{{{name}}}", str(value))
        is_page = not ({"{", "."} & set(path) or path.endswith(NOT_PAGES))
        if method == "GET" and is_page and need not in ("anyone", "api_token"):
            yield path


def test_no_page_scrolls_sideways(sqlite_lab, new_page):
    lab, arms = sqlite_lab, Allocation(arms=("verum", "sham"), by_group=True)
    study = lab.new_study(TINY.changed(presentations=6), allocation=arms, repeats=[Repeat()])
    pi, root = staff_client(lab, "pi", study), f"/studies/{study.id}"
    post_questionnaire(pi, study).raise_for_status()
    pi.post(f"{root}/settings/plan", data={"term": "arm"}).raise_for_status()
    pi.post(f"{root}/downloads/tokens", data={"label": "A script"}).raise_for_status()
    [session] = lab.invite(study)
    lab.play([session])
    eventually(lambda: lab.rows(SessionFit, session_id=session.id), 200)

    page, widths = new_page(viewport={"width": WIDTH, "height": 844}), {}
    log_in(page, lab)
    for path in page_paths(session):
        assert page.goto(lab.url + path).ok, path
        if path.startswith("/sessions/"):
            page.locator("table.fits").first.wait_for()
        widths[path] = page.evaluate(WIDTH_WHEN_OPEN)
    assert len(widths) > 30
    assert {path: width for path, width in widths.items() if width > WIDTH} == {}
