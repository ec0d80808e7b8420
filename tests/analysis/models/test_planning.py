import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from rlwm.design import PRESETS, load_design
from rlwm.errors import InputError
from rlwm.models.catalog import find_model
from rlwm.models.planning import Question, study
from rlwm.models.planning._precision import Precision, minutes_of
from rlwm.models.planning._proposal import propose
from rlwm.models.population import default_population
from rlwm_lab.cli import main

DESIGN, MODEL = PRESETS["weydmann2023"], find_model("rlwm_2024")


def asked(**changes):
    usual = {"designs": {"own": DESIGN}, "effects": {"wm_decay": 0.5}, "participants": [30]}
    return Question.of(**{"model": MODEL.name} | usual | changes)


@pytest.mark.parametrize("test", ["group", "slope", "change"])
@pytest.mark.parametrize("size", [0, 0.6])
def test_power_is_that_of_classical_tests_on_noisy_measures(test, size):
    """True values have an SD of 2, and are measured with an error of 1.5."""
    rng, shape = np.random.default_rng(0), (4000, 30)
    values, other, x, lasting = rng.normal(size=(4, *shape))
    noise = 1.5 * rng.normal(size=(2, *shape))
    if test == "group":
        p = stats.ttest_ind(2 * values + noise[0], 2 * (other + size) + noise[1], axis=1).pvalue
    elif test == "slope":
        p = stats.pearsonr(x, 2 * (values + size * x) + noise[0], axis=1).pvalue
    else:
        visits = 2 * (0.7**0.5 * lasting + 0.3**0.5 * np.array([values, other])) + noise
        p = stats.ttest_rel(visits[0], visits[1] + 2 * size, axis=1).pvalue
    known = Precision(["wm_decay"], np.array([[4.0]]), np.array([[1 / 6.25]]), np.array([1e3]), 0)
    [power] = known.power(asked(test=test, effects={"wm_decay": size}), "wm_decay", 30)
    assert power == pytest.approx((p < 0.05).mean(), abs=0.025)
    assert known.reliability == known.worth == pytest.approx([0.64])


@pytest.mark.slow
def test_the_proposal_fits_its_time_and_beats_the_default_on_other_people():
    minutes = minutes_of(DESIGN, MODEL)
    design = propose(asked(effects={"learning_rate": 0}), MODEL, "learning_rate", minutes)
    assert 0.8 * minutes < minutes_of(design, MODEL) <= minutes
    assert len(set(design.set_sizes)) > 1
    judge = asked(seed=5)
    default, proposed = (
        Precision.simulated(judge, MODEL, candidate, 150) for candidate in (DESIGN, design)
    )
    j = default.names.index("learning_rate")
    assert proposed.worth[j] > default.worth[j]


@pytest.mark.slow
def test_the_command_writes_its_tables_and_replaces_them(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "_TRIALS", 30_000)
    monkeypatch.setattr(study, "_TRIALS_A_LENGTH", 10_000)
    command = (
        f"power --model rlwm_2024 --participants 80 --participants 20 --out {tmp_path}".split()
    )
    effects = ["--effect", "wm_decay=0.8", "--effect", "stickiness=0"]
    done = CliRunner().invoke(main, [*command, *effects, "--minutes", "8"])
    assert done.exit_code == 0, done.output
    power = pd.read_csv(tmp_path / "power.csv").set_index(["parameter", "n_per_group"])["power"]
    assert 0.1 < power["wm_decay", 20] < power["wm_decay", 80] - 0.1
    assert power["stickiness"].between(0.02, 0.08).all()
    assert minutes_of(load_design(tmp_path / "proposed.toml"), MODEL) <= 8
    by_time = pd.read_csv(tmp_path / "expected_reliability.csv").groupby("minutes")["reliability"]
    assert by_time.mean().iloc[0] < by_time.mean().iloc[-1]
    assert CliRunner().invoke(main, [*command, *effects[:2], "--design", "short"]).exit_code == 0
    assert not (tmp_path / "proposed.toml").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"effects": {"speed": 1}}, "no parameter speed"),
        ({"effects": {"wm_decay": float("nan")}}, "finite"),
        ({"participants": [1]}, "participants"),
        (
            {"model": "rlwm_2024+test", "designs": {"a": DESIGN.changed(test_passes=0)}},
            "test phase",
        ),
    ],
)
def test_a_question_without_an_answer_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        asked(**changes).require_answerable()


@pytest.mark.slow
def test_a_pilot_whose_people_hardly_differ_gives_less_power():
    usual = default_population(MODEL)
    alike = usual.model_copy(update={"residual_covariance": np.array(usual.covariance) / 25})
    questions = [asked(population=pilot) for pilot in (None, alike)]
    wide, narrow = (
        Precision.simulated(question, MODEL, DESIGN, 60).power(question, "wm_decay", 60)[0]
        for question in questions
    )
    assert wide > narrow + 0.2
