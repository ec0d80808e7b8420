from rlwm.models.population.summary import Population
from rlwm_lab.domain.extent import Extent
from rlwm_lab.domain.inputs import Inputs
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.planning import PowerAnalysis
from rlwm_lab.tables.runs import Run
from tests.support.staff import staff_client

ONE = {"parameters": ["learning_rate"], "mean": [-3], "n_people": 12}
PILOT = Population(model="classic", covariance=[[1]], residual_covariance=[[1]], **ONE)
OF_A_RUN = {"is_complete": True, "took_s": 1, "n_people": 12, "model": "classic", "report": b""}
OF_A_RUN |= {"inputs": Inputs(choices={}, sessions={}), "extent": Extent(), "settings": ""}
OF_A_RUN |= {"warning": "", "left_out": {}, "estimates": {}}
ASKED = {"model": "classic", "parameter": "learning_rate", "size": 0.5, "participants": "20 40"}


def test_a_pilot_is_one_of_their_own_studies_and_a_new_question_replaces_the_last(new_lab):
    lab = new_lab(worker=False).start()
    ours, foreign = lab.new_study(), lab.new_study()
    with lab.database.write() as db:
        for study in (ours, foreign):
            found = PILOT.model_dump(mode="json")
            db.add(Run(id=study.id, study_id=study.id, population=found, as_of=now(), **OF_A_RUN))
    pi, page = staff_client(lab, "pi", ours), f"/studies/{ours.id}/planning"
    assert f"{ours.name} (n = 12, classic)" in pi.get(page).text
    assert foreign.name not in pi.get(page).text
    assert pi.post(page, data=ASKED | {"pilot": foreign.id}).status_code == 422
    assert (
        "fitted with classic" in pi.post(page, data=ASKED | {"pilot": ours.id, "model": "rlf"}).text
    )
    for pilot in ("", ours.id):
        pi.post(page, data=ASKED | {"pilot": pilot}).raise_for_status()
    assert len(lab.rows(Job, study_id=ours.id)) == 1
    assert lab.rows(PowerAnalysis)[0].question.population == PILOT
    assert "Waiting for the worker" in pi.get(page).text
    pi.post(f"{page}/cancel").raise_for_status()
    assert not lab.rows(Job, study_id=ours.id)
    assert "Waiting" not in pi.get(page).text
