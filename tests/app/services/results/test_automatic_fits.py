"""By default the population fit needs nobody to ask for it."""

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.runs import Run
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def test_a_complete_run_follows_each_change_and_then_the_worker_rests(new_lab, database_url):
    lab = new_lab(database_url)
    del lab.env["RLWM_POPULATION_ON_DEMAND"]
    study, pi = lab.start().new_study(), staff_client(lab)
    pi.post(f"/studies/{study.id}/settings/fitting", data={"model": "classic"}).raise_for_status()

    def settled_with(n_people):
        eventually(lambda: lab.rows(Run, is_complete=True, n_people=n_people), 200)
        eventually(lambda: not lab.rows(Job))
        return lab.rows(Run, is_complete=True)

    lab.play(lab.invite(study, 2))
    [first] = settled_with(2)
    lab.play(late := lab.invite(study))
    [second] = settled_with(3)
    assert second.model == "classic"
    decision = {"decision": "exclude", "session": late[0].id, "reason": "Slept"}
    pi.post(f"/studies/{study.id}/results/people", data=decision).raise_for_status()
    [third] = settled_with(2)
    assert first.id < second.id < third.id
