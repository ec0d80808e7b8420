import pandas as pd
import pytest

import rlwm
from rlwm.analysis_plan import AnalysisPlan
from rlwm.models.catalog import FitSettings
from rlwm.settings import AnalysisSettings
from tests.support.study import simulated_go_no_go, simulated_trials

DESIGN = rlwm.Design(set_sizes=(3, 6, 6, 3, 3), deadline_ms=1500, keys=("j", "k", "l"))
AWKWARD_GROUP = '_<script>alert("$x$")</script> 患者'


@pytest.fixture(scope="package")
def study():
    """Of ten sessions, 2 is excluded, 3 stopped while learning, 4 after it, and 10 never came."""
    trials = simulated_trials(9, DESIGN)
    trials = trials.query("participant != '3' or (block == 1 and phase == 'learning')")
    labels = [str(number) for number in range(1, 11)]
    statuses = ["complete"] * 2 + ["stopped"] * 2 + ["complete"] * 5 + ["no_show"]
    settings = AnalysisSettings(
        design=DESIGN,
        fit=FitSettings(models=("classic", "rlwmi"), min_rt_ms=150, seed=3),
        plan=AnalysisPlan(primary_model="classic", terms=["group"], outcomes=["learning_rate"]),
        excluded=["2"],
        incomplete=["3"],
        n_erased=2,
        groups={label: ("controls", AWKWARD_GROUP)[int(label) % 2] for label in labels},
    )
    return {
        "trials": trials,
        "settings": settings,
        "sessions": pd.DataFrame({"participant": labels, "status": statuses}),
        "go_no_go": simulated_go_no_go(labels[3:9]),
    }


@pytest.fixture(scope="package")
def analysis(study):
    return rlwm.analyze(**study)


@pytest.fixture(scope="package")
def written(analysis, tmp_path_factory):
    out = tmp_path_factory.mktemp("written")
    analysis.write(out)
    return out
