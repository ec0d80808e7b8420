"""A two-arm, two-visit gain/loss study with a questionnaire, from its forms to its report."""

import html

import pytest

from rlwm.analysis_plan import AnalysisPlan
from rlwm.design import PRESETS
from rlwm_lab.domain.steps import Debrief, Learning, Welcome
from rlwm_lab.services.bots.behaviours import Behaviour
from rlwm_lab.services.studies import plans
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Assignment, Study
from tests.support.downloads import Downloads
from tests.support.questionnaire import post_questionnaire
from tests.support.waiting import eventually

DESIGN = PRESETS["gain_loss"].changed(
    set_sizes=(3, 3, 4, 4), presentations=8, practice_trials=0, practice_min_trials=None
)
PLAN = AnalysisPlan(
    primary_model="classic",
    terms=("arm", "visit", "arm:visit", "mood_total"),
    outcomes=("median_rt_ms", "accuracy"),
)
PLANTED = Behaviour(forgetfulness=3, median_rt_ms=Behaviour().median_rt_ms + 200)


def test_the_report_finds_the_effect_that_one_arm_carries_at_its_second_visit(sqlite_lab):
    lab = sqlite_lab
    study = lab.new_study(DESIGN, steps=(Welcome(), Learning(), Debrief()))
    files = Downloads(lab, study)
    post_questionnaire(files.pi, study).raise_for_status()
    for page, form in {
        "steps/visits": {"earliest_days": 0, "latest_days": ""},
        "steps/arms": {"arms": "sham, verum", "is_hidden": "on"},
        "fitting": {"model": "classic"},
    }.items():
        files.pi.post(f"{files.path}/settings/{page}", data=form).raise_for_status()
    assert "mood_total" in files.pi.get(f"{files.path}/settings/plan").text
    with lab.database.write() as db:
        plans.save(db, db.get(Study, study.id), PLAN, by="PI")

    lab.play(lab.invite(study, 12))
    second = lab.rows(Session, study_id=study.id, visit=2)
    arms = [lab.rows(Assignment, person_id=session.person_id)[0].drawn.arm for session in second]
    lab.play(second, [PLANTED if arm == "verum" else Behaviour() for arm in arms])

    def summary():
        return (table := files.table("summary")).included.sum() == 24 and [table]

    [table] = eventually(summary, 250)
    assert set(table.groupby(["arm", "first_condition", "visit"]).size()) == {3}
    assert table.mood_total.notna().all()
    effects = files.table("measure_effects").set_index(["measure", "term"])
    planted = "arm[verum]:visit[2]"
    assert effects.estimate["median_rt_ms", planted] == pytest.approx(210, abs=80)
    assert effects.estimate["median_rt_ms", "arm[verum]"] == pytest.approx(0, abs=80)
    assert effects.estimate["accuracy", planted] < 0
    assert ("accuracy", "mood_total") in effects.index
    report = html.unescape(files.get("report.html").text)
    assert "the effect of arm verum against arm sham depended on visit 2 against visit 1" in report
