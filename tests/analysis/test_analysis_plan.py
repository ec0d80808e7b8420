from datetime import UTC, datetime

import pytest

from rlwm.analysis_plan import AnalysisPlan, ExclusionRules
from rlwm.errors import InputError
from rlwm.settings import AnalysisSettings

PLAN = AnalysisPlan(
    primary_model="wmh_2024",
    terms=("Group", "age", "group : visit"),
    outcomes=("wm_decay", "accuracy"),
    reference={"group": "controls"},
    exclusions=ExclusionRules(min_final_accuracy=0.6),
    version=2,
    frozen_at=datetime(2027, 5, 3, tzinfo=UTC),
)


def test_a_plan_comes_back_whole_from_its_file():
    assert AnalysisSettings.from_toml(AnalysisSettings(plan=PLAN).to_toml()).plan == PLAN
    assert PLAN.columns == ["group", "age", "visit"]


def test_the_preregistration_says_what_the_plan_holds_and_no_more():
    text = " ".join(paragraph for _, paragraph in PLAN.preregistration())
    for phrase in ("version 2, frozen on 3 May 2027", "group × visit", "below 60%", "wmh_2024"):
        assert phrase in text
    assert "careless" not in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("terms = ['group * age']", "must be the name of a column"),
        ("primary_model = 'classic'\noutcomes = ['wm_decay']", 'classic has no outcome "wm_decay"'),
        ("[plan.exclusions]\nmin_final_accuracy = 60", "min_final_accuracy"),
    ],
)
def test_a_bad_plan_is_refused_by_name(line, message):
    with pytest.raises(InputError, match=message):
        AnalysisSettings.from_toml(f"[plan]\n{line}")
