from rlwm.models.population.summary import Population
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.planning import PowerAnalysis
from rlwm_lab.tables.results import StudyPopulation
from tests.support.staff import staff_client

ONE = {"parameters": ["learning_rate"], "mean": [-3], "n_people": 12}
PILOT = Population(model="classic", covariance=[[1]], residual_covariance=[[1]], **ONE)
ASKED = {"model": "classic", "parameter": "learning_rate", "size": 0.5, "participants": "20 40"}


def test_a_pilot_is_one_of_their_own_studies_and_a_new_question_replaces_the_last(new_lab):
    lab = new_lab(worker=False).start()
    ours, foreign = lab.new_study(), lab.new_study()
    with lab.database.write() as db:
        for study in (ours, foreign):
            found = PILOT.model_dump(mode="json")
            db.add(StudyPopulation(study_id=study.id, population=found, warning="", took_s=1))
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
    assert "Simulating" in pi.get(page).text
