import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm import InputError, Parameter, own_model, respond, softmax
from rlwm.models import FitSettings, draw_parameters
from rlwm.models._engine.bank import Bank, log_likelihood
from rlwm.models._engine.trial_arrays import checked, sessions
from rlwm.models.population._unbounded import natural
from rlwm_lab.cli import main
from tests.support.data import DATA, ROOT

EXAMPLE = ROOT / "examples" / "two_rates.py"
FAULTY = """import numpy as np
from rlwm import Parameter, own_model, respond

def evenly(n):
    return np.full(n, 1 / n)

@own_model(fault=Parameter("Which", 0, 5))
def faulty(trials, parameters):
    for trial, p in zip(trials, parameters):
        chances = evenly(trial.n_actions)
        if p.fault > 4:
            raise ValueError("too high")
        if p.fault == 1:
            chances *= np.log(-p.fault)
        if p.fault == 2:
            chances[trial.set_size] = 0
        if p.fault != 3:
            respond(trial, chances)
"""


@own_model(
    plays_test=True,
    learning_rate=Parameter("Learning rate", typical=(0.01, 0.2)),
)
def by_hand(trials, parameters):
    """The built-in `classic`, written as a lab would."""
    q = np.empty((0, 0))
    for t in range(len(trials)):
        trial, p = trials[t], parameters[t]
        if trial.starts_block:
            q = np.full((trial.set_size, trial.n_actions), 1 / trial.n_actions)
        beta = p.test_beta if trial.is_test else 50.0
        action, feedback = respond(trial, softmax(q[trial.stimulus], beta))
        if not trial.is_test:
            trial.delta = feedback - q[trial.stimulus, action]
            q[trial.stimulus, action] += p.learning_rate * trial.delta


@pytest.mark.parametrize("suffix", ["", "+rt+test", "+learning_rate_by_set_size"])
@pytest.mark.slow
def test_a_loop_of_ones_own_fits_as_the_built_in_model_that_it_copies(suffix):
    own, built_in = f"by_hand{suffix}", f"classic{suffix}"
    trials = rlwm.simulate(built_in, design="short", n_participants=2, seed=3)
    ours, theirs = rlwm.fit(trials, built_in), rlwm.fit(trials, own)
    numbers = ours.select_dtypes("number").columns
    pd.testing.assert_frame_equal(theirs[numbers], ours[numbers], atol=1e-3, rtol=1e-2)
    deltas = [
        rlwm.latents(trials, name, ours.assign(model=name))["delta"] for name in (own, built_in)
    ]
    np.testing.assert_allclose(*deltas, atol=1e-9)
    assert theirs["code"].str.startswith("by_hand sha256:").all()


def test_a_loop_of_ones_own_simulates_as_the_built_in_model_does():
    options = {"design": "mcdougle2021", "n_participants": 20}
    own, built_in = (
        rlwm.simulate(model, {"learning_rate": 0.01}, **options) for model in (by_hand, "classic")
    )
    for column in ("correct", "feedback"):
        assert own[column].mean() == pytest.approx(built_in[column].mean(), abs=0.02)
    assert own["correct"].mean() > 0.45


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    (path := tmp_path_factory.mktemp("own") / "faulty.py").write_text(FAULTY)
    return rlwm.load_models(path)[0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (1, "faulty.py, line 18: ValueError: a probability is NaN"),
        (2, "faulty.py, line 16: IndexError"),
        (3, "it did not call respond on every trial"),
        (5, "faulty.py, line 12: ValueError: too high. The values were fault=5."),
    ],
)
@pytest.mark.slow
def test_a_failure_names_the_model_the_line_and_the_values(faulty, two_people, fault, message):
    with pytest.raises(InputError, match=f"Model faulty failed for participant 1: {message}"):
        rlwm.negative_log_likelihood(two_people, faulty, {"fault": fault})


def test_a_failure_during_a_search_stops_the_fit(faulty, two_people):
    with pytest.raises(InputError, match=r"too high\. The values were fault=[45]"):
        rlwm.fit(two_people, faulty)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "defines no model"),
        ("import rlwm\n1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("def broken(", "mine.py: SyntaxError"),
        ("import rlwm\nm = rlwm.MODELS['rlf'].variant('wm')", "A built-in model is named wm"),
        (FAULTY.replace("(fault=", "(nll="), "cannot hold a parameter named nll"),
        (FAULTY.replace("p.fault > 4", "p.falt > 4"), "'falt' is neither a parameter"),
        (FAULTY.replace("p.fault > 4", "open('x')"), "cannot be compiled. mine.py, line 11"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    arguments = ["simulate", "--model", str(tmp_path / "mine.py"), "--out", str(tmp_path)]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code != 0
    assert message in " ".join(result.output.split())


def test_a_variant_in_a_file_is_fitted_by_the_command_and_recorded(tmp_path):
    file, codes = tmp_path / "mine.py", []
    for beta in (20, 30):
        file.write_text(f"import rlwm\nm = rlwm.MODELS['classic'].variant('cooler', beta={beta})")
        arguments = ["fit", DATA / "simulated" / "trials.csv", "--model", f"{file}+rt"]
        result = CliRunner().invoke(main, [*map(str, arguments), "--out", str(tmp_path)])
        assert result.exit_code == 0, result.output
        fits = pd.read_csv(tmp_path / "parameters.csv")
        assert fits["model"].tolist() == ["cooler+rt"] * 2
        codes.append(fits.loc[0, "code"])
    assert codes[0].startswith("mine.py sha256:")
    assert codes[0] != codes[1]


@pytest.mark.slow
def test_the_example_recovers_its_parameters():
    (model,) = rlwm.load_models(EXAMPLE)
    truth = draw_parameters(model, 8)
    fits = rlwm.fit(rlwm.simulate(model, truth), model)
    assert fits["forgetting"].corr(truth["forgetting"]) > 0.8


@pytest.mark.slow
def test_a_softmax_can_be_mixed_or_indexed_and_one_of_the_wrong_length_fails(two_people):
    @own_model(bias=Parameter("Pull of the first key", 0, 2), n=Parameter("Keys", 2, 4))
    def mixed(trials, parameters):
        for t in range(len(trials)):
            values = np.zeros(int(parameters[t].n))
            values[0] = parameters[t].bias
            respond(trials[t], 0.5 * softmax(values, 2.0) + 0.5 / 3)

    @own_model(bias=Parameter("Pull of the first key", 0, 2))
    def indexed(trials, parameters):
        for t in range(len(trials)):
            first = softmax(np.array([2 * parameters[t].bias, 0, 0]))[0] / 2 + 1 / 6
            respond(trials[t], np.array([first, (1 - first) / 2, (1 - first) / 2]))

    chances = (np.exp([2, 0, 0]) / (np.exp(2) + 2) + 1 / 3) / 2
    expected = -np.log(chances[two_people["action"].dropna().astype(int) - 1]).sum()
    for model in (mixed, indexed):
        nll = rlwm.negative_log_likelihood(two_people, model, {"bias": 1, "n": 3})
        assert nll == pytest.approx(expected)
    for n in (2, 4):
        with pytest.raises(InputError, match="one probability for each key"):
            rlwm.negative_log_likelihood(two_people, mixed, {"bias": 1, "n": n})


def test_settings_hold_names_and_open_where_the_model_is_not_loaded():
    settings = FitSettings(models=("rlf", by_hand))
    assert settings.models == ("rlf", "by_hand")
    assert settings.own == {"by_hand": by_hand.code}
    elsewhere = settings.model_dump_json().replace("by_hand", "not_loaded")
    assert FitSettings.model_validate_json(elsewhere).models == ("rlf", "not_loaded")
    with pytest.raises(ValueError, match="There is no model"):
        FitSettings(models=(str(EXAMPLE),))


RATES = {"rate": Parameter("Learning rate"), "span": Parameter("Span", 1, 6)}


def faded(values, share):
    return values * (1 - share) + share * np.ones(values.shape) / values.shape[1]


@own_model(**RATES)
def with_arrays(trials, parameters):
    q, recent, weight = np.empty((0, 0)), np.zeros(0), 0
    for trial, p in zip(trials, parameters):  # noqa: B905
        n, s = trial.n_actions, trial.stimulus
        if trial.starts_block:
            q, recent, weight = np.full((trial.set_size, n), 1 / n), np.zeros(n), min(1, p.span / 4)
        logits = p.span * q[s, :] - recent**2 + np.array([p.rate, 0.0, 0.0])
        logits[-1] += abs(p.rate - 0.5)  # changes a new array in one place
        odds = np.exp(logits - logits.max())
        a, r = respond(trial, weight * odds / np.sum(odds) + (1 - weight) * softmax(q[s], 5))
        trial.delta = r - q[s, a]
        q[s][a] += (p.rate if trial.delta > 0 else p.rate / 2) * trial.delta
        q, recent = faded(q, 0.1 * p.rate), 0.5 * recent + np.eye(n)[a]


@own_model(**RATES)
def with_branches(trials, parameters):
    for t in range(len(trials)):
        trial, p = trials[t], parameters[t]
        values = np.zeros(trial.n_actions)
        values[0] = p.rate if p.span < trial.set_size else -p.rate
        respond(trial, softmax(values))


@pytest.mark.parametrize(("model", "lanes_part"), [(with_arrays, False), (with_branches, True)])
@pytest.mark.slow
def test_eight_chains_at_once_get_the_likelihoods_that_each_has_alone(
    two_people, model, lanes_part
):
    trials = checked(two_people[two_people["participant"] == 1])
    bank = Bank(list(sessions(trials)), model)
    problem, points, found = (
        bank.problem(),
        np.random.default_rng(0).normal(size=(2, 8)),
        np.zeros(8),
    )

    log_likelihood(problem, 0, points, found)

    alone = [dict(zip(bank.names, row, strict=True)) for row in natural(bank.scale, points.T)]
    expected = [-rlwm.negative_log_likelihood(trials, model, values) for values in alone]
    assert found == pytest.approx(expected, rel=1e-10)
    assert problem.lanes_part.tolist() == [lanes_part]


@own_model(
    slots=Parameter("Pictures that are remembered", 1, 5, integer=True),
    noise=Parameter("Share of guesses", typical=(0.05, 0.2)),
)
def remembers_the_first(trials, parameters):
    known = np.zeros((0, 0))
    for trial, p in zip(trials, parameters):  # noqa: B905
        if trial.starts_block:
            known = np.zeros((trial.set_size, trial.n_actions))
        if p.slots % 1:
            raise ValueError("not whole")
        sure = softmax(known[trial.stimulus], 20.0 * (trial.stimulus < p.slots))
        action, feedback = respond(trial, (1 - p.noise) * sure + p.noise / trial.n_actions)
        known[trial.stimulus, action] = 2 * feedback - 1


@pytest.mark.slow
def test_an_integer_parameter_is_always_whole_and_is_recovered():
    truth = draw_parameters(remembers_the_first, 6, seed=1)
    trials = rlwm.simulate(remembers_the_first, truth)
    fits = rlwm.fit(trials, remembers_the_first)
    together = rlwm.fit_population(trials, remembers_the_first, brief=True).estimates
    assert truth["slots"].nunique() > 2
    assert fits["slots"].tolist() == fits["slots_high"].tolist() == truth["slots"].tolist()
    assert together["slots"].round().tolist() == truth["slots"].tolist()
    with pytest.raises(InputError, match="needs whole bounds"):
        Parameter("Half", 0, 2.5, integer=True)


@pytest.mark.slow
def test_compiled_code_is_kept_until_a_constant_in_another_file_changes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np, rlwm, constants\n"
        "@rlwm.own_model(pull=rlwm.Parameter('Pull'))\n"
        "def pulled(trials, parameters):\n"
        "    for trial in trials:\n"
        "        rlwm.respond(trial, np.array([constants.FIRST, 1 - constants.FIRST, 0.0]))\n"
        "print('first', (rlwm.simulate(pulled)['action'] == 1).mean())\n"
    )

    def run(first):
        (tmp_path / "constants.py").write_text(f"FIRST = {first}")
        command, told = [sys.executable, "-B", tmp_path / "mine.py"], {"NUMBA_DEBUG_CACHE": "1"}
        said = subprocess.check_output(command, env=os.environ | told, text=True).splitlines()
        return said[-1], any("data loaded" in line and "own_model_" in line for line in said)

    assert run(1.0)[0] == "first 1.0"
    assert run(1.0) == ("first 1.0", True)
    assert run(0.0)[0] == "first 0.0"
