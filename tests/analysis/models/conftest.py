import pandas as pd
import pytest

import rlwm
from tests.support.data import DATA


@pytest.fixture(scope="session")
def two_people():
    return pd.read_csv(DATA / "simulated" / "trials.csv")


@pytest.fixture(scope="session")
def two_fits(two_people):
    return rlwm.fit(two_people)
