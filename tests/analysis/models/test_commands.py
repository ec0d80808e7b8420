import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm.models import warm_up
from rlwm_lab.cli import main
from tests.support.data import DATA

TRIALS = DATA / "simulated" / "trials.csv"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_fit_writes_what_the_library_gives(tmp_path, two_fits):
    result = run("fit", TRIALS, "--out", tmp_path, "--model", "wm", "--model", "rlf", "--latents")

    assert "Fitted 2 of 2 participants" in result.output
    tables = {path.stem: pd.read_csv(path) for path in tmp_path.iterdir()}
    expected = two_fits.loc[two_fits["model"].isin(["wm", "rlf"]), "nll"]
    assert tables["parameters"]["nll"].tolist() == pytest.approx(expected.tolist(), abs=1e-10)
    assert tables["comparison"]["model"].tolist() == ["wm", "rlf"]
    assert tables["quality"]["n_missed"].tolist() == [0, 12]
    assert tables["learning_curves"]["iteration"].max() == 9
    assert tables["latents"]["choice_probability"].count() == 2 * (540 + 528)


def test_fit_fails_with_the_reasons_when_nobody_can_be_fitted(tmp_path):
    result = run("fit", TRIALS, "--out", tmp_path, "--min-rt-ms", 50_000)
    assert result.exit_code == 1
    assert "Participant 2: Not fitted: 0 usable trials" in result.output


@pytest.mark.slow
def test_simulated_files_can_be_fitted_and_their_fits_guide_a_recovery(tmp_path):
    shared = ("--out", tmp_path, "--model", "rlf")
    run("simulate", *shared, "--participants", 6, "--set", "noise=0.2")
    assert (pd.read_csv(tmp_path / "true_parameters.csv")["noise"] == 0.2).all()

    run("fit", tmp_path / "trials.csv", *shared)
    pilot = pd.read_csv(tmp_path / "hierarchical.csv")
    assert pilot["noise"].mean() == pytest.approx(0.2, abs=0.05)

    run("recover", *shared, "--participants", 5, "--like", tmp_path / "hierarchical.csv")
    estimates = pd.read_csv(tmp_path / "estimates.csv")
    assert set(estimates.loc[estimates["parameter"] == "noise", "true"]) <= set(pilot["noise"])
    assert "perseveration" in ElementTree.parse(tmp_path / "recovery_rlf.svg").getroot().itertext()
    assert "100%" in ElementTree.parse(tmp_path / "confusion.svg").getroot().itertext()


def test_recover_refuses_a_pilot_with_a_mistyped_model(tmp_path):
    pilot = tmp_path / "pilot.csv"
    pilot.write_text("participant,model,learning_rate\n1,Classic,0.1\n2,clasic,0.2\n", "utf-8")
    result = run("recover", "--model", "classic", "--like", pilot, "--out", tmp_path)
    assert result.exit_code == 1
    assert 'pilot.csv: there is no model "clasic"' in result.output


def test_fit_names_someone_who_only_practised(tmp_path, two_people):
    phase = two_people["phase"].mask(two_people["participant"] == 2, "practice")
    two_people.assign(phase=phase).to_csv(tmp_path / "trials.csv", index=False)
    output = run("fit", tmp_path / "trials.csv", "--out", tmp_path, "--model", "wm").output
    assert "Participant 2: Not fitted: no learning trials." in output
    assert "Fitted 1 of 2" in output


def test_simulate_does_not_overwrite_real_trials(tmp_path):
    shutil.copy(TRIALS, tmp_path)
    assert "not simulated" in run("simulate", "--out", tmp_path).output
    assert (tmp_path / "trials.csv").read_bytes() == TRIALS.read_bytes()


def test_simulate_draws_the_interaction_curves(tmp_path):
    run("simulate", "--interaction", "--set", "learning_rate=0.4", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "interaction.csv")["q"][1] == pytest.approx(1 / 3 + 0.2 * 2 / 3)
    assert "Cooperative: δ" in ElementTree.parse(tmp_path / "interaction.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--set", "noise"), "NAME=NUMBER"),
        (("--set", "noise=7"), "must lie in [0, 1]"),
        (("--set", "noise=nan"), "needs a value for noise"),
        (("--design", "nonesuch"), "neither a file nor a preset"),
    ],
)
def test_simulate_names_a_bad_option(tmp_path, option, message):
    result = run("simulate", "--out", tmp_path, *option)
    assert result.exit_code != 0
    assert message in result.output


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
    )
    return done.stdout.decode()


FIT_AND_COUNT_COMPILATIONS = """
import rlwm
from rlwm.models._optimiser import trust_region
from rlwm.models._engine import objective
from rlwm.models._engine import likelihood, recurrence
trials = rlwm.simulate("wm", design="short", n_participants=5)
rlwm.models.hierarchical(trials, rlwm.fit(trials, ["wm", "wmh_2024"]))
compiled = (trust_region.descend, objective.screen, likelihood.play)
misses = sum(len(function.stats.cache_misses) for function in compiled)
print(misses + 1 - recurrence.compiled_run().cache_hits)
"""


@pytest.mark.slow
def test_nothing_is_compiled_after_a_warm_up_in_another_process():
    warm_up()
    assert python(FIT_AND_COUNT_COMPILATIONS).strip() == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache the Linux way")
def test_an_installation_that_cannot_be_written_caches_for_the_user_or_not_at_all(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(rlwm.__file__).parent, tmp_path / "rlwm", ignore=ignored)
    # A file in the folder's place stops even root from writing there.
    (blocked := copy / "models" / "_engine" / "__pycache__").touch()
    code = "from rlwm.models._engine.likelihood import play; print(play.stats.cache_path)"
    paths = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}

    assert python(code, **paths, XDG_CACHE_HOME=str(tmp_path)).startswith(str(tmp_path / "numba"))
    assert python(code, **paths, XDG_CACHE_HOME=str(blocked)).strip() == "None"
