"""What was frozen stays the plan, and an amendment is analysed beside it."""

from datetime import UTC, datetime

import pandas as pd
import pytest

import rlwm
from rlwm.analysis_plan import Amendment, AnalysisPlan
from rlwm.exports import describe
from rlwm.models.catalog import FitSettings
from rlwm.settings import AnalysisSettings
from tests.analysis.report.test_analysis import words
from tests.analysis.report.test_question import PEOPLE
from tests.support.study import simulated_trials

pytestmark = pytest.mark.slow

PLAN = AnalysisPlan(primary_model="classic", terms=["group"], outcomes=["accuracy"])


@pytest.mark.parametrize(
    "changes",
    [{}, {"terms": ("age",)}, {"exclusions": {"min_final_accuracy": 0.8}}],
    ids=["outcomes alone", "terms", "exclusions"],
)
def test_each_has_the_effects_that_it_would_have_alone(changes):
    trials = simulated_trials(12, "short")
    changes = changes | {"version": 2, "outcomes": ("learning_rate", "final_accuracy")}
    later = AnalysisPlan.model_validate(PLAN.model_dump() | changes)
    amendment = Amendment(plan=later, made_at=datetime(2027, 6, 1, tzinfo=UTC), n_sessions=12)

    def analysed(**settings):
        settings = AnalysisSettings(fit=FitSettings(models=("classic",)), **settings)
        return rlwm.analyze(
            trials, AnalysisSettings.from_toml(settings.to_toml()), covariates=PEOPLE
        )

    both, alone = analysed(plan=PLAN, amendments=[amendment]), analysed(plan=later)
    assert both.measure_effects.query("planned")["measure"].tolist() == ["accuracy"]
    assert not both.effects["planned"].any()
    assert (both.n_people, alone.n_people < 12) == (12, "exclusions" in changes)
    assert "amended_effects" not in alone.tables()
    for name in ("effects", "measure_effects"):
        expected = getattr(alone, name).query("planned").drop(columns="planned")
        assert len(expected) == 1
        pd.testing.assert_frame_equal(both.tables()[f"amended_{name}"], expected)
        assert all(describe(f"amended_{name}", column) for column in expected)

    planned, _, rest = words(both.report()).partition("Amendments to the plan")
    amended, _, further = rest.partition("Appendices")
    assert "Final accuracy" not in planned.partition("Planned effects")[2]
    assert "Final accuracy" in amended
    for part in (amended, further):  # the second is the draft of the methods
        assert "amended on 1 June 2027, when 12 sessions had finished" in part
