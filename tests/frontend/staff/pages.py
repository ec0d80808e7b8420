"""The staff's pages, from the routes in tests/app/web/routes.toml."""

from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.store.schema import now
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.studies import Study
from tests.app.services.pictures.test_pictures import folder
from tests.app.services.recruitment.test_bonuses import BONUS
from tests.app.web.test_every_route import NEEDS
from tests.support.participant import TINY
from tests.support.questionnaire import asking_study, item_records
from tests.support.recruiting import PID, Recruiting
from tests.support.staff import new_staff, staff_client
from tests.support.supervision import Participant

NOT_PAGES = ("/panel", "/fits", "/stage", "/replay", "/progress", "/report", "/count")
OPEN_ALL = """() => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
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


def furnish(lab):
    """Makes a study that has something for every form. Gives it, and the paths of its pages."""
    arms = Allocation(arms=("verum", "sham"), by_group=True)
    study = asking_study(lab, allocation=arms, repeats=[Repeat()])
    running, [invited] = Participant(lab, study), lab.invite(study)
    running.send(item_records(running, 0, 0, 2, 3))
    pi, root = staff_client(lab, "pi", study), f"/studies/{study.id}"
    pi.post(f"{root}/settings/plan", data={"term": "arm"}).raise_for_status()
    pi.post(f"{root}/people/{invited.person_id}/visits").raise_for_status()
    covariates = {"file": ("ages.csv", "participant,iq\nP001,100\n")}
    pi.post(
        f"{root}/results/covariates/file", files=covariates, data={"store": "true"}
    ).raise_for_status()
    pi.post(f"{root}/settings/pictures", files=folder("cups", 1, 0)).raise_for_status()
    pi.post(f"{root}/downloads/tokens", data={"label": "A script"}).raise_for_status()
    new_staff(lab, "experimenter", study)
    paying = Recruiting(lab)
    with lab.database.write() as db:
        db.get(Study, paying.study.id).design = TINY.changed(bonus=BONUS | {"basis": "accuracy"})
    paying.join(PID)
    lab.play(paying.sessions)
    with lab.database.write() as db:
        db.add(Appointment(session_id=invited.id, starts_at=now()))
    more = [f"{root}/settings/steps/questionnaire?name=mood", running.path, paying.page]
    paths = [*page_paths(invited), *more]
    assert len(paths) > 30
    return study, paths
