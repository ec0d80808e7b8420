import html
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm.analysis import simulate_session
from rlwm.common.writing import write_csv
from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm.settings import AnalysisSettings
from rlwm_lab.cli import main
from tests.support.study import simulated_trials

GROUP_RESULTS = [
    *("group_curves", "regressions", "comparison", "hierarchical", "group_comparison"),
    *("simulated_curves", "simulated_regressions", "simulated_weights"),
    *("effects", "measure_effects", "replication", "reliability", "simulated_errors"),
    "model_checks",
]
ONE_MODEL = AnalysisSettings(fit=FitSettings(models=("classic",)))


def words(report):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", report, flags=re.DOTALL))


@pytest.mark.slow
def test_every_group_result_is_as_if_those_left_out_had_never_come(study, analysis):
    settings = study["settings"].model_copy(update={"excluded": (), "incomplete": ()})
    rest = study["trials"].query("participant not in ['2', '3']")
    without = rlwm.analyze(rest, settings, go_no_go=study["go_no_go"])
    for name in GROUP_RESULTS:
        assert len(getattr(without, name))
        # Whether an effect holds is also judged with those who were left out.
        ours, theirs = (
            getattr(found, name).drop(columns="robustness", errors="ignore")
            for found in (analysis, without)
        )
        pd.testing.assert_frame_equal(ours, theirs)


def test_those_left_out_stay_visible_and_marked(analysis):
    tables = analysis.tables()
    left_out = tables["inclusion"].query("not included").set_index("participant")["left_out"]
    assert left_out.to_dict() == {"2": "excluded", "3": "incomplete", "10": "no_trials"}
    assert set(tables["quality"].query("not included")["participant"]) == {"2", "3"}
    assert set(tables["parameters"].query("not included")["participant"]) == {"2"}


@pytest.mark.slow
def test_stored_fits_give_the_same_tables_in_whatever_order(study, analysis):
    erased = analysis.parameters.head(2).assign(participant="erased")
    stored = pd.concat([analysis.parameters, erased])[::-1]
    for name, table in rlwm.analyze(**study, fits=stored).tables().items():
        pd.testing.assert_frame_equal(table, analysis.tables()[name])


@pytest.mark.slow
def test_the_command_on_an_export_writes_the_same_files(study, written, tmp_path):
    for name in ("trials", "sessions", "go_no_go"):
        write_csv(study[name], tmp_path / f"{name}.csv")
    (tmp_path / "settings.toml").write_text(study["settings"].to_toml(), encoding="utf-8")
    arguments = [tmp_path / "trials.csv", "--settings", tmp_path / "settings.toml"]
    result = CliRunner().invoke(main, ["analyze", *map(str, arguments), "--out", tmp_path / "out"])
    assert "Analysed 7 of 9 participants" in result.output
    for path in written.iterdir():
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes(), path.name


def test_options_override_the_settings_and_a_rerun_leaves_no_stale_table(study, tmp_path):
    write_csv(study["trials"].query("participant == '1'"), tmp_path / "trials.csv")
    settings = tmp_path / "settings.toml"
    settings.write_text("excluded = [1, 99]\n[fit]\nmin_rt_ms = 500\n", encoding="utf-8")
    (tmp_path / "group_comparison.csv").touch()
    arguments = [
        tmp_path / "trials.csv",
        "--settings",
        settings,
        "--model",
        "wm",
        "--out",
        tmp_path,
    ]
    result = CliRunner().invoke(main, ["analyze", *map(str, arguments)])
    assert "Analysed 0 of 1" in result.output
    assert "no learning trials: 99" in result.output
    (fit,) = pd.read_csv(tmp_path / "parameters.csv").to_dict("records")
    n_slow = len(
        study["trials"].query("participant == '1' and phase == 'learning' and rt_ms > 500")
    )
    assert (fit["model"], fit["n_trials"]) == ("wm", n_slow)
    assert not (tmp_path / "group_comparison.csv").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exclude = []", "exclude is not a setting"),
        ("excluded = 'P1'", "excluded: "),
        ("[fit]\nmodels = ['best']", 'no model "best"'),
        ("[design]\npresentations = 0", "presentations is 0"),
        ("groups = ", "not valid TOML"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text, encoding="utf-8-sig")
    with pytest.raises(InputError, match=f"settings.toml: .*{message}"):
        AnalysisSettings.read(tmp_path / "settings.toml")


@pytest.mark.slow
def test_kept_simulations_are_used_unless_the_fits_have_changed(study, analysis):
    def kept(trials_of, fits_of):
        trials = study["trials"][study["trials"]["participant"] == trials_of]
        fits = analysis.parameters[analysis.parameters["participant"] == fits_of]
        made = simulate_session(trials, fits.assign(participant=trials_of), study["settings"].fit)
        return made.to_bytes()

    def curves(stored):
        simulations = {"1": stored}
        quick = rlwm.analyze(
            **study, fits=analysis.parameters, simulations=simulations, population=False
        )
        assert quick.is_pending
        assert quick.population is None
        return quick.simulated_curves

    assert curves(kept("1", "1")).equals(analysis.simulated_curves)
    assert curves(kept("5", "5")).equals(analysis.simulated_curves)
    assert not curves(kept("5", "1")).equals(analysis.simulated_curves)


def miss(trials, where):
    return trials.assign(**{name: trials[name].mask(where) for name in ("action", "correct")})


def always_right(trials):
    return trials.assign(action=trials["correct_action"], correct=1, rt_ms=500)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda t: t.drop(columns=["rt_ms", "correct_action"]), "no trial has that measure"),
        (lambda t: t.query("participant == '1' and set_size == 3"), "leaves out set_size"),
        (lambda t: t.head(1), "Not fitted"),
        (always_right, "every answer is right"),
        (lambda t: miss(t, t["participant"] == "1"), "lacks 1 of the 3 participants"),
        (lambda t: miss(t, t["trial"] > 0), "Not fitted"),
        (lambda t: t.assign(group=t["participant"]), "A group of one is described"),
    ],
    ids=[
        "no RTs",
        "one person",
        "one trial",
        "perfect",
        "one absent",
        "no answer",
        "groups of one",
    ],
)
@pytest.mark.slow
def test_sparse_data_gives_a_report_that_says_what_is_missing(change, says):
    analysis = rlwm.analyze(change(simulated_trials(3, "short")), ONE_MODEL)
    text = words(analysis.report())
    assert says in text
    assert not re.search(r"\b(nan|inf|None|NA)\b", text)
    assert np.isfinite(analysis.regressions["estimate"]).all()


@pytest.mark.slow
def test_go_no_go_trials_are_read_as_saved_and_a_bad_cell_is_named(study, tmp_path):
    write_csv(study["trials"].head(5), tmp_path / "trials.csv")
    saved = tmp_path / "inhibition.csv"
    arguments = ["analyze", str(tmp_path / "trials.csv"), "--go-no-go", saved, "--out", tmp_path]
    header = "Pilot\n\nParticipant;Phase;Go;Pressed;RT_ms\n"
    saved.write_text(header + "1;Main;TRUE;TRUE;fast\n", encoding="utf-8")
    assert 'row 4: rt_ms is "fast"' in CliRunner().invoke(main, arguments).output
    saved.write_text(header + "1;Main;TRUE;TRUE;312,5\n1;Main;FALSE;FALSE;\n", encoding="utf-8")
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert pd.read_csv(tmp_path / "go_no_go_summary.csv")["go_rt_ms"].item() == 312.5


@pytest.mark.slow
def test_a_left_out_session_that_is_too_short_to_fit_does_not_stop_the_analysis():
    trials = rlwm.simulate("classic", design="short", n_participants=3)
    trials = trials[(trials["participant"] != "1") | (trials.index < 10)]
    settings = ONE_MODEL.model_copy(update={"excluded": ("1",)})
    summary = rlwm.analyze(trials, settings, primary_model="classic").summary
    assert summary["learning_rate"].notna().tolist() == [False, True, True]
