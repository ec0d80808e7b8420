"""Which version of a study's analysis plan is the plan."""

import pytest

from rlwm.settings import AnalysisSettings
from tests.support.downloads import Downloads
from tests.support.participant import TINY


@pytest.mark.slow
def test_only_a_version_frozen_before_the_data_replaces_a_frozen_plan(sqlite_lab):
    study = sqlite_lab.new_study(TINY)
    files = Downloads(sqlite_lab, study)

    def freeze(outcome):
        path = f"{files.path}/settings/plan"
        files.pi.post(path, data={"term": "group", "outcome": outcome}).raise_for_status()
        files.pi.post(f"{path}/freeze").raise_for_status()

    freeze("median_rt_ms")
    freeze("accuracy")
    sqlite_lab.play(sqlite_lab.invite(study))
    freeze("final_accuracy")
    exported = files.files()
    settings = AnalysisSettings.from_toml(exported["settings.toml"])
    assert settings.plan.outcomes == ("accuracy",)
    assert [
        (amendment.plan.version, amendment.n_sessions) for amendment in settings.amendments
    ] == [(3, 1)]
    assert "the outcomes from accuracy to final_accuracy" in exported["report.html"]
    assert "stay those of version 2" in files.pi.get(f"{files.path}/settings/plan").text
