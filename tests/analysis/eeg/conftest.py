import numpy as np
import pytest

import rlwm
from rlwm.eeg import trial_regressors
from rlwm.models import draw_parameters
from tests.support.data import REAL


@pytest.fixture(scope="session")
def real():
    """The first 20 people of Collins & Frank 2018: trials, parameters and regressors."""
    trials = rlwm.read_trials(REAL / "trials.csv")
    trials = trials[trials["participant"].astype(int) <= 20].reset_index(drop=True)
    parameters = rlwm.fit(trials, "rlwm_2018")
    return trials, parameters, trial_regressors(trials, parameters=parameters)


@pytest.fixture(scope="session")
def simulated():
    """Eight simulated people on five blocks, who each miss their fifth trial."""
    parameters = draw_parameters("rlwm_2018", 8, given={"learning_rate": 0.15, "rl_decay": 0.01})
    trials = rlwm.simulate("rlwm_2018", parameters)
    trials = trials[trials["block"] <= 5].reset_index(drop=True)
    trials["rt_ms"] = np.random.default_rng(0).lognormal(6.3, 0.3, len(trials)).round(1)
    trials.loc[(trials["block"] == 1) & (trials["trial"] == 5), ["action", "correct", "rt_ms"]] = (
        None
    )
    return trials, parameters, trial_regressors(trials, parameters=parameters)


@pytest.fixture
def person(simulated):
    """One person's regressors."""
    regressors = simulated[2]
    return regressors[regressors["participant"] == "1"].copy()
