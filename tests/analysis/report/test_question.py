"""From a question to its answer: people, covariates, the plan and the primary model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm.analysis import read_covariates
from rlwm.analysis_plan import AnalysisPlan, ExclusionRules
from rlwm.common.writing import write_csv
from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm.settings import AnalysisSettings
from rlwm_lab.cli import main
from tests.analysis.report.test_analysis import words
from tests.support.study import simulated_trials

pytestmark = pytest.mark.slow

LABELS = [str(number) for number in range(1, 13)]
PEOPLE = pd.DataFrame(
    {"participant": LABELS, "group": ["controls", "patients"] * 6, "age": range(20, 56, 3)}
)


@pytest.fixture(scope="module")
def trials():
    return simulated_trials(12, "short")


def model_free(trials, plan=None, **options):
    return rlwm.analyze(trials, AnalysisSettings(plan=plan), fits=pd.DataFrame(), **options)


def test_the_same_people_three_times_are_no_more_evidence(trials):
    once = trials.merge(PEOPLE[["participant", "group"]]).assign(person=lambda t: t["participant"])
    later = [once.assign(participant=once["person"] + f"-{n}", visit=n, group=None) for n in (2, 3)]
    first = model_free(once)
    thrice = model_free(pd.concat([once.assign(visit=1), *later]), formula="group")
    assert (thrice.n_people, len(thrice.summary), thrice.summary["group"].count()) == (12, 36, 36)
    for name in ("replication", "group_comparison"):
        pd.testing.assert_frame_equal(getattr(thrice, name), getattr(first, name))
    for name, column in (("measure_effects", "p"), ("group_curves", "accuracy_low")):
        np.testing.assert_allclose(getattr(thrice, name)[column], getattr(first, name)[column])
    assert thrice.regressions.query("analysis == 'per_person'")["n"].max() == 12
    assert thrice.reliability["retest"].min() == pytest.approx(1)
    assert "12 of 12 participants, with 36 of their 36 visits" in words(thrice.report())


def test_covariates_give_the_same_effects_from_a_table_the_trials_or_the_sessions(trials):
    expected = model_free(trials, covariates=PEOPLE)
    assert expected.question.terms == ["group", "age"]
    for other in (
        model_free(trials.merge(PEOPLE), formula="group + Age"),
        model_free(trials, sessions=PEOPLE.assign(status="complete"), formula="group + age"),
    ):
        pd.testing.assert_frame_equal(other.measure_effects, expected.measure_effects)
        assert other.summary["age"].tolist() == PEOPLE["age"].tolist()


def test_covariates_are_read_as_a_spreadsheet_saves_them(trials, tmp_path):
    path = tmp_path / "people.csv"
    header = "Our sample\n\nSubject;Group;Age (years);Medication\n"
    path.write_text(
        header + "001;Patients;31,5;none\n2;patients ;n/a;SSRI\n99;x;40;\n", "utf-8-sig"
    )
    analysis = model_free(trials, covariates=read_covariates(path), formula="")
    found = analysis.summary.head(2)[["group", "age_years", "medication"]].fillna(0)
    assert found.to_numpy().tolist() == [["Patients", 31.5, "none"], ["Patients", 0, "SSRI"]]
    assert "no session: 99." in " ".join(analysis.notes)
    path.write_text(header + "1;a;31;\n2;b;3o;\n3;b;30;\n", "utf-8")
    with pytest.raises(InputError, match='row 5: age_years is "3o"'):
        read_covariates(path)
    path.write_text("participant;income\n1;950\n2;1.250\n", "utf-8")
    with pytest.raises(InputError, match=r"row 3: .* thousands"):
        read_covariates(path)


@pytest.mark.parametrize(
    ("covariates", "formula", "message"),
    [
        (PEOPLE, "group + iq", '"iq", which is not a covariate'),
        (PEOPLE, "__import__('os').getcwd()", "not a covariate"),
        (PEOPLE.assign(site="one"), "site", "for everyone"),
        (PEOPLE.assign(months=PEOPLE["age"] * 12), "age + months", "collinear"),
        (PEOPLE.assign(participant="P" + PEOPLE["participant"]), None, "No participant of"),
        (PEOPLE.assign(participant="1"), None, "participant 1 twice"),
        (PEOPLE.drop(columns="participant"), None, "needs a column participant or person"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused_by_name(trials, covariates, formula, message):
    with pytest.raises(InputError, match=message):
        model_free(trials, covariates=covariates, formula=formula)


def test_a_plan_that_the_data_cannot_yet_answer_gives_what_they_can(trials):
    plan = AnalysisPlan(terms=("group", "age", "iq"), outcomes=("accuracy",))
    people = PEOPLE.assign(group="controls", age=PEOPLE["age"].mask(PEOPLE.index == 0))
    analysis = model_free(trials, plan, covariates=people)
    (row,) = analysis.measure_effects.query("planned").itertuples()
    assert (row.measure, row.term, row.n) == ("accuracy", "age", 11)
    for phrase in ("group is controls for everyone", "a covariate iq", "1 session without age: 1."):
        assert phrase in " ".join(analysis.notes)


def test_other_terms_than_the_plans_make_every_effect_exploratory(trials):
    plan = AnalysisPlan(terms=("group", "age"), outcomes=("accuracy",))
    same, other = (
        model_free(trials, plan, covariates=PEOPLE, formula=f) for f in ("age+group", "age")
    )
    assert (same.measure_effects["planned"].sum(), other.measure_effects["planned"].sum()) == (2, 0)
    assert "no planned result for: Accuracy" in words(other.report())


def test_the_plans_rules_leave_out_those_who_break_them(trials):
    hasty = trials.assign(rt_ms=trials["rt_ms"].mask(trials["participant"] == "4", 210))
    analysis = model_free(hasty, AnalysisPlan(exclusions=ExclusionRules(min_median_rt_ms=250)))
    left_out = analysis.inclusion.query("not included")
    assert left_out[["participant", "rule"]].to_numpy().tolist() == [["4", "min_median_rt_ms"]]
    assert analysis.replication["n"].max() == 11
    assert "below 250 ms) left out 1 participant." in words(analysis.report())


def test_the_fit_command_follows_the_plans_rules_too(trials, tmp_path):
    few = trials[trials["participant"].isin(["3", "4"])]
    hasty = few.assign(rt_ms=few["rt_ms"].mask(few["participant"] == "4", 210))
    write_csv(hasty, tmp_path / "trials.csv")
    (tmp_path / "settings.toml").write_text("[plan.exclusions]\nmin_median_rt_ms = 250\n")
    arguments = [tmp_path / "trials.csv", "--model", "classic", "--out", tmp_path]
    assert "keep 1 out" in CliRunner().invoke(main, ["fit", *map(str, arguments)]).output
    assert pd.read_csv(tmp_path / "comparison.csv")["n_participants"].tolist() == [1]


def test_a_condition_that_changes_between_blocks_is_compared_within_people(trials):
    hard = trials.assign(condition=np.where(trials["set_size"] == 6, "hard", "easy"))
    effects = model_free(hard, formula="condition").measure_effects.set_index("measure")
    assert effects.loc["median_rt_ms", ["term", "n"]].tolist() == ["condition[hard]", 12]
    assert effects.loc["median_rt_ms", "low"] > 50


def test_a_model_that_cannot_suit_the_feedback_never_leads():
    trials = rlwm.simulate("rlwm_probabilistic", design="mcdougle2021", n_participants=2)
    analysis = model_free(trials, primary_model="rlwm_2024")
    assert "probabilistic" in analysis.primary_model
    assert "rlwm_2024 is not the primary model after all" in " ".join(analysis.notes)


@pytest.fixture(scope="module")
def patients(tmp_path_factory):
    """Patients are much noisier, and age does nothing."""
    folder = tmp_path_factory.mktemp("patients")
    noise = np.where(PEOPLE["group"] == "patients", 0.35, 0.03) * np.linspace(0.8, 1.2, 12)
    values = PEOPLE[["participant"]].assign(
        learning_rate=0.2, decay=0.02, perseveration=0.3, noise=noise
    )
    trials = rlwm.simulate("rlf", values, design=rlwm.Design(set_sizes=(3, 3, 4, 4) * 2))
    plan = AnalysisPlan(primary_model="rlf+rt", terms=("group", "age"), outcomes=("noise",))
    settings = AnalysisSettings(plan=plan, fit=FitSettings(models=("classic", "rlf")))
    write_csv(trials, folder / "trials.csv")
    return folder, rlwm.analyze(trials, settings, covariates=PEOPLE)


def test_the_report_leads_with_the_planned_effects(patients):
    _, analysis = patients
    group, age = analysis.effects.query("planned").itertuples()
    assert group.natural_low < 0.32 < group.natural_high
    assert age.low < 0 < age.high
    text = " ".join(words(analysis.report()).split())
    said = [
        "Noise was higher in patients than in controls: +0.",
        "Noise did not clearly change with age",
    ]
    places = [text.index(phrase) for phrase in (*said, "Flow of", "Exploratory effects")]
    assert places == sorted(places)
    assert analysis.reliability.set_index("measure").loc["noise", "split_half"] > 0.6
    held_out = analysis.comparison.set_index("model")["held_out_nll"]
    assert held_out["rlf"] < held_out["classic"]
    summary = analysis.summary.set_index("participant")
    medians = analysis.draws.groupby("participant")["noise"].median().reindex(summary.index)
    assert medians.between(summary["noise_low"], summary["noise_high"]).all()


def test_a_planned_model_goes_without_the_response_times_that_the_data_lack(patients):
    _, analysis = patients
    assert analysis.primary_model == "rlf"
    assert "was rlf, although the plan named rlf+rt" in " ".join(words(analysis.report()).split())


def test_no_effect_takes_more_than_the_interval_of_its_baseline_allows(patients):
    _, analysis = patients
    assert (analysis.effects.eval("natural_low + baseline_high") >= 0).all()
    said = re.search(r"baseline of (\S+) \((\S+) to (\S+)\)", words(analysis.report()))
    typical, low, high = map(float, said.groups())
    assert low < typical < high < 0.2


def test_a_fit_that_did_not_converge_says_so_beside_its_results(patients):
    _, analysis = patients
    unsettled = replace(analysis.population, converged=False, warning="It did not converge.")
    assert replace(analysis, population=unsettled).report().count("It did not converge.") == 4


def test_one_command_gives_the_effects_of_a_covariate(patients):
    folder, _ = patients
    write_csv(PEOPLE[["participant", "age"]], folder / "people.csv")
    arguments = [folder / "trials.csv", "--covariates", folder / "people.csv", "--out", folder]
    result = CliRunner().invoke(main, ["analyze", *map(str, arguments), "--model", "classic"])
    assert result.exit_code == 0, result.output
    (row,) = pd.read_csv(folder / "effects.csv").itertuples()
    assert (row.parameter, row.term, row.planned) == ("learning_rate", "age", False)


def test_sessions_too_short_to_halve_have_no_held_out_prediction(trials):
    plan, fit = AnalysisPlan(primary_model="classic"), FitSettings(models=("classic", "rlf"))
    found = rlwm.analyze(trials, AnalysisSettings(plan=plan, fit=fit))
    assert len(found.comparison) == 2
    assert any("no held-out prediction" in note for note in found.notes)
    assert found.report()
