"""Files as people really save them give the right covariates, or stop with the option to use."""

import io

import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm import AnalysisSettings, InputError, Variable
from rlwm.analysis import read_covariates
from rlwm.analysis_plan import AnalysisPlan
from rlwm.reading import Options, Upload, read_files
from rlwm_lab.cli import main
from tests.support.data import DATA

FIELD = DATA / "field"


def trials_of(name):
    return rlwm.read_trials(FIELD / name, verbose=False)


def model_free(trials, covariates=None, *variables, plan=None, **options):
    if isinstance(covariates, str):
        covariates = read_covariates(FIELD / covariates, variables)
    settings = AnalysisSettings(variables=variables, plan=plan)
    return rlwm.analyze(trials, settings, covariates=covariates, fits=pd.DataFrame(), **options)


def effect(analysis, term):
    return analysis.measure_effects.set_index(["measure", "term"]).loc["accuracy", term]["estimate"]


@pytest.fixture(scope="module")
def twenty():
    return trials_of("trials.csv")


@pytest.fixture(scope="module")
def two_visits():
    return trials_of("two_visits.csv")


@pytest.mark.slow
def test_pre_comes_before_post_for_everyone():
    analysis = model_free(trials_of("prepost"), formula="visit")
    assert effect(analysis, "visit[2]") == pytest.approx(0.242, abs=0.001)
    assert "Accuracy was higher at post than at pre" in analysis.report()
    without_first = [path for path in (FIELD / "prepost").iterdir() if path.stem != "S1_pre"]
    reading = read_files(without_first)
    assert set(reading.trials.query("person == 'S1'")["visit"]) == {2}
    assert "6 participants with 11 visits" in reading.describe()


@pytest.mark.parametrize("in_one_file", [True, False])
def test_visits_whose_order_is_not_certain_need_it_given(in_one_file):
    tables = [pd.read_csv(path) for path in sorted((FIELD / "prepost").iterdir())]
    tables = [table.replace({"pre": "placebo", "post": "drug"}) for table in tables]
    tables = [pd.concat(tables)] if in_one_file else tables
    files = [Upload(f"{n}.csv", t.to_csv(index=False).encode()) for n, t in enumerate(tables)]
    with pytest.raises(InputError, match=r"drug, placebo is not certain.*--visits"):
        read_files(files)
    trials = read_files(files, Options(visits=["Placebo", "drug"])).trials
    assert set(trials.query("participant == 'S3-drug'")["visit"]) == {2}


@pytest.mark.parametrize("dropped", [["phase"], ["phase", "n_actions", "set_size"]])
def test_person_and_visit_are_kept_in_any_layout(dropped):
    table = pd.read_csv(FIELD / "two_visits.csv").drop(columns=dropped)
    analysis = model_free(rlwm.read_trials(table.iloc[::-1], verbose=False))
    assert (analysis.n_people, analysis.n_included) == (6, 12)
    assert analysis.summary.set_index("participant")["visit"]["P01"] == 1


@pytest.mark.slow
def test_a_visits_value_stays_at_that_visit(two_visits):
    blanks = pd.DataFrame({"person": ["P01", "P01"], "visit": [1, 2], "bdi": [None, 11]})
    for covariates in ("followup_only.csv", blanks):
        analysis = model_free(two_visits, covariates, formula="")
        assert analysis.summary.groupby("visit")["bdi"].count()[1] == 0
        assert analysis.summary.query("person == 'P01' and visit == 2")["bdi"].item() == 11
        assert "--of-person bdi" in " ".join(analysis.notes)
    inherited = model_free(two_visits, "followup_only.csv", Variable(name="bdi", of="person"))
    assert inherited.summary["bdi"].count() == 12


@pytest.mark.parametrize("names", [{}, {1: "baseline", 2: "follow-up"}, {1: "T1", 2: "T2"}])
@pytest.mark.slow
def test_a_column_headed_session_names_the_visit(two_visits, names):
    table = read_covariates(FIELD / "session_column.csv")
    table["session"] = table["session"].astype(int).replace(names)
    summary = model_free(two_visits, table.iloc[::-1], formula="").summary
    assert summary.query("person == 'P02'")["bdi"].tolist() == [6, 12]
    if names:
        with pytest.raises(InputError, match="--visits"):
            model_free(two_visits, table[table["session"] == names[2]])


@pytest.mark.slow
def test_999_is_no_age(twenty):
    with pytest.raises(InputError, match=r'row \d+: age is "999".*--missing age=999'):
        read_covariates(FIELD / "age_999.csv")
    as_frame = pd.read_csv(FIELD / "age_999.csv")
    with pytest.raises(InputError, match="--missing age=999"):
        rlwm.fit_population(twenty, "classic", covariates=as_frame, brief=True)
    expected = effect(model_free(twenty, "age_blank.csv"), "age")
    code = Variable(name="age", missing=[999])
    assert effect(model_free(twenty, "age_999.csv", code), "age") == expected
    assert effect(model_free(twenty, as_frame, code), "age") == expected


@pytest.mark.slow
def test_a_doubt_stops_only_an_analysis_whose_result_it_would_change(twenty):
    people = pd.read_csv(FIELD / "age_999.csv").rename(columns={"age": "bdi"})
    for options in ({}, {"plan": AnalysisPlan(terms=["bdi"])}, {"formula": "bdi"}):
        with pytest.raises(InputError, match="--missing bdi=999"):
            model_free(twenty, people, **options)
    assert "--missing bdi=999" in " ".join(model_free(twenty, people, formula="group").notes)
    real = model_free(twenty, people, Variable(name="bdi", kind="number"))
    assert real.summary["bdi"].max() == 999


@pytest.mark.slow
def test_the_command_names_the_option_that_settles_a_doubt_and_takes_it(tmp_path):
    def analyze(*options):
        files = [FIELD / "trials.csv", "--covariates", FIELD / "age_999.csv", "--out", tmp_path]
        arguments = ["analyze", *map(str, files), "--model", "classic", *options]
        return CliRunner().invoke(main, arguments)

    assert "--missing age=999" in analyze().output
    assert not (tmp_path / "effects.csv").exists()
    done = analyze("--missing", "age=999", "--levels", "group=patient,control")
    assert "20 of 20 rows match 20 participants" in done.output
    assert set(pd.read_csv(tmp_path / "effects.csv")["term"]) == {"group[control]", "age"}


@pytest.mark.parametrize("marker", ["#NULL!", "?", "#N/A"])
@pytest.mark.slow
def test_every_reader_knows_the_same_markers(twenty, marker):
    text = (FIELD / "sex_null.csv").read_text().replace("#NULL!", marker)
    people = pd.read_csv(io.StringIO(text), keep_default_na=False, dtype={"participant": str})
    assert model_free(twenty, people).question.reference == {"sex": "f"}
    assert (
        rlwm.fit_population(twenty, "classic", covariates=people, brief=True).terms[-1] == "sex[m]"
    )
    carried = rlwm.read_trials(twenty.merge(people), verbose=False)
    assert model_free(carried, formula="sex").question.reference == {"sex": "f"}


@pytest.mark.parametrize("name", ["group", "medication"])
@pytest.mark.slow
def test_none_is_a_level_even_in_a_file_of_its_own(twenty, name):
    files = [
        Upload(f"{label}.csv", own.assign(**{name: level}).to_csv(index=False).encode())
        for (label, own), level in zip(twenty.groupby("participant"), ["none", "ssri"] * 10)  # noqa: B905
    ]
    summary = model_free(read_files(files).trials, formula=name).summary
    assert summary[name].value_counts().to_dict() == {"none": 10, "ssri": 10}


def test_a_point_marks_thousands_in_a_file_with_decimal_commas(tmp_path):
    people = read_covariates(FIELD / "thousands_points.csv")
    assert (people["income"][0], people["bmi"][0]) == (1350, 21.25)
    (path := tmp_path / "a.csv").write_text("participant;income\n1;1.350\n2;1.800\n")
    with pytest.raises(InputError, match=r"row 2: .* thousands"):
        read_covariates(path)
    path.write_text("participant,d\n1,1.350\n2,1.800\n")
    assert read_covariates(path)["d"].tolist() == [1.35, 1.8]


@pytest.mark.slow
def test_exports_of_survey_software_join_and_their_own_columns_are_no_terms(twenty):
    analysis = model_free(twenty, "qualtrics_cli.csv")
    assert analysis.question.terms == ["age", "sex"]
    assert analysis.question.n_people == 20
    six = trials_of("patients_first.csv")
    summary = model_free(six, "qualtrics.csv", formula="").summary.set_index("participant")
    assert summary.loc["P003", ["age", "iq"]].tolist() == [23, 103]
    assert "locationlatitude" not in summary
    assert model_free(six, "redcap.csv").summary.set_index("participant")["bdi"]["P004"] == 4
    bids = model_free(trials_of("bids"), "bids_participants.tsv")
    assert bids.summary["age"].tolist() == [30, 40]


def test_a_formula_may_spell_a_column_as_its_heading_does(twenty):
    analysis = model_free(twenty, "odd_names.csv", formula="Group * BDI-II + STAI.T")
    assert analysis.question.terms == ["group", "bdi_ii", "stai_t", "group:bdi_ii"]


def test_two_columns_that_could_be_the_key_must_agree(twenty, tmp_path):
    table = pd.DataFrame({"id": range(1, 21), "subject": range(20, 0, -1), "iq": range(101, 121)})
    table.to_csv(path := tmp_path / "people.csv", index=False)
    with pytest.raises(InputError, match='--key "subject" or --key "id"'):
        model_free(twenty, read_covariates(path))
    summary = model_free(twenty, read_covariates(path, key="Subject")).summary
    assert summary.set_index("participant")["iq"]["20"] == 101


@pytest.mark.slow
def test_the_report_prints_labels_and_units_and_follows_the_declared_reference(twenty):
    variables = (
        Variable(name="age", label="age at testing", unit="years"),
        Variable(name="group", reference="patient", level_labels={"control": "volunteers"}),
    )
    plan = AnalysisPlan(terms=["group", "age"], outcomes=["accuracy"])
    report = model_free(twenty, "age_blank.csv", *variables, plan=plan).report()
    assert "volunteers against patient" in report
    assert "for each unit of age at testing (years)" in report
    settings = AnalysisSettings(variables=variables)
    assert AnalysisSettings.from_toml(settings.to_toml()) == settings


@pytest.mark.parametrize("name", ["gorilla_one_row.csv", "eprime.txt"])
def test_gorilla_and_e_prime_files_have_their_people_blocks_and_times(name):
    trials = trials_of(name)
    assert trials.groupby("participant")["block"].nunique().tolist() == [3, 3]
    assert trials["rt_ms"].iloc[0] == 1073
