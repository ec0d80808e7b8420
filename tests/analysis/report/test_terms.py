"""Slopes within a group, curves, awkward covariates, and designs or devices that differ."""

import re

import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm.analysis_plan import AnalysisPlan
from rlwm.errors import InputError
from tests.analysis.report.test_analysis import words
from tests.analysis.report.test_question import model_free
from tests.support.study import simulated_trials

N = 24
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "participant": [str(n + 1) for n in range(N)],
        "group": ["controls", "patients"] * (N // 2),
        "age": RNG.uniform(8, 30, N).round(1),
        "symptoms": np.where(np.arange(N) % 2, RNG.uniform(10, 40, N).round(), np.nan),
    }
)


@pytest.fixture(scope="module")
def trials():
    """Everyone's RTs are alike, but for 10 ms a symptom and 2 ms × (age − 19)²."""
    trials = simulated_trials(N, "short")
    people = PEOPLE.set_index("participant").loc[trials["participant"]].reset_index()
    slowed = 10 * people["symptoms"].fillna(0) + 2 * (people["age"] - 19) ** 2
    return trials.assign(rt_ms=500 + slowed + RNG.normal(0, 20, len(trials)))


def text(analysis):
    return " ".join(words(analysis.report()).split())


def on_rts(analysis):
    return analysis.measure_effects.query("measure == 'median_rt_ms'").set_index("term")


@pytest.mark.parametrize("slope", ["symptoms", "group[Patients]:symptoms"])
def test_a_score_that_only_patients_have_is_a_slope_in_them_and_age_can_curve(trials, slope):
    plan = AnalysisPlan(terms=("group", slope, "age^2"), outcomes=("median_rt_ms",))
    analysis = model_free(trials, plan, covariates=PEOPLE)
    found = on_rts(analysis)
    assert found["n"].tolist() == [N] * 4
    assert found.loc["group[patients]:symptoms", "estimate"] == pytest.approx(10, abs=0.4)
    assert found.loc["age^2", "estimate"] == pytest.approx(2, abs=0.1)
    for phrase in ("(ms) rose with symptoms in patients: +", "(ms) curved upward with age: +"):
        assert phrase in text(analysis)


@pytest.mark.slow
def test_the_population_fit_takes_the_same_terms_and_keeps_the_controls(trials):
    formula = "group + symptoms + age^2"
    fit = rlwm.fit_population(trials, "classic", covariates=PEOPLE, formula=formula, brief=True)
    assert fit.n_people == N
    assert set(fit.terms) == {"group[patients]", "age", "age^2", "group[patients]:symptoms"}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("group[relatives]:age", "group has the levels controls, patients"),
        ("group^2", "There is no group\\^2"),
        ("age[old]:symptoms", "age is a number"),
        ("smokes", "Only one person who can be fitted has another smokes than 0"),
    ],
)
def test_a_term_that_makes_no_sense_is_refused_by_name(trials, formula, message):
    people = PEOPLE.assign(smokes=[1, *[0] * (N - 1)])
    with pytest.raises(InputError, match=message):
        model_free(trials, covariates=people, formula=formula)


def test_a_covariates_unit_changes_no_effect_and_prints_readably(trials):
    plan = AnalysisPlan(terms=("group", "volume"), outcomes=("median_rt_ms",))
    litres, cubic_mm = (
        model_free(trials, plan, covariates=PEOPLE.assign(volume=unit * (1 + PEOPLE["age"] / 50)))
        for unit in (1, 1e6)
    )
    assert len(on_rts(cubic_mm)) == 2
    np.testing.assert_allclose(cubic_mm.measure_effects["p"], litres.measure_effects["p"])
    assert "for every 100,000 of volume" in text(cubic_mm)


def test_four_people_give_no_effect_in_sds(trials):
    four = trials[trials["participant"].astype(int) <= 4].merge(PEOPLE[["participant", "group"]])
    analysis = model_free(four)
    assert analysis.measure_effects["in_sd"].isna().all()
    assert not re.search(r"\d SD \(", text(analysis))


def shortened(trials, labels):
    nth = trials.groupby(["participant", "phase", "block", "stimulus"]).cumcount()
    return trials[(nth < 3) | ~trials["participant"].isin(labels)]


def test_a_design_that_differs_is_a_term_or_with_a_plan_a_variation(trials):
    mixed, groups = shortened(trials, PEOPLE["participant"][:10]), PEOPLE[["participant", "group"]]
    assert model_free(trials, covariates=groups).question.terms == ["group"]
    explored = model_free(mixed, covariates=groups)
    assert "design[3 presentations]" in set(explored.measure_effects["term"])
    planned = model_free(mixed, AnalysisPlan(terms=("group",)), covariates=groups)
    assert planned.question.terms == ["group"]
    assert "with design as a term" in set(planned.measure_robustness["variation"])


def test_blocks_that_end_on_performance_are_one_design():
    trials = rlwm.simulate("rlwm_2024", design="collins2014", n_participants=12)
    assert model_free(trials).question.terms == []


def test_an_effect_that_cannot_be_told_from_the_device_says_so(trials):
    known = trials.merge(PEOPLE[["participant", "group"]])
    is_touch = (known["group"] == "patients") ^ (known["trial"] == 1)
    analysis = model_free(known.assign(device=np.where(is_touch, "touch", "keys")))
    assert set(analysis.measure_effects["confounded_with"]) == {"device"}
    assert "cannot be told apart from the difference in device" in text(analysis)


def test_a_heading_that_explains_its_codes_gives_the_groups_their_names(trials, tmp_path):
    coded = trials.assign(**{"condition (HC=0,SZ=1)": trials["participant"].astype(int) % 2})
    coded.rename(columns={"participant": "subno"}).to_csv(tmp_path / "sz.csv", index=False)
    analysis = model_free(rlwm.read_trials(tmp_path / "sz.csv", verbose=False))
    assert "between SZ and HC" in text(analysis) or "in SZ than in HC" in text(analysis)
