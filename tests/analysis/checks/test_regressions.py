import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.regressions import PREDICTORS, person_weights, regressions
from rlwm.checks.validation import Simulated, Tally, stacked, summarise
from rlwm.models.validation import Runs
from rlwm.report._published import COLLINS_FRANK_EFFECTS
from tests.support.data import REAL, needs_real_data
from tests.support.study import simulated_trials

KEY = ["analysis", "outcome", "term"]


@pytest.fixture(scope="module")
def history():
    return with_history(simulated_trials(4))


@needs_real_data
def test_regressions_match_the_reference_and_the_figures_that_the_report_quotes():
    found = regressions(with_history(pd.read_csv(REAL / "trials.csv"))).table.set_index(KEY)
    expected = pd.read_csv(REAL / "regressions.csv").set_index(KEY)
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-5)
    for key, quoted in COLLINS_FRANK_EFFECTS.items():
        assert tuple(found.loc[("pooled", *key)][["estimate", "se"]].round(3)) == quoted


@pytest.mark.parametrize("outcome", ["correct", "log_rt"])
def test_pooled_regressions_agree_with_statsmodels(history, outcome):
    rows = history.dropna(subset=["correct"])
    if outcome == "log_rt":
        rows = rows[~rows["rt_outlier"]].assign(log_rt=np.log(rows["rt_ms"]))
    y, x = rows[outcome], rows[list(PREDICTORS)].fillna(0)
    x = sm.add_constant((x - x.mean()) / x.std())

    def fit(y, x):
        model = sm.OLS(y, x) if outcome == "log_rt" else sm.GLM(y, x, sm.families.Binomial())
        return model.fit()

    first = fit(y, x)
    kept = first.get_influence().cooks_distance[0] <= 4 / len(y)
    table = regressions(history).table
    for analysis, theirs in (("pooled", first), ("pooled_cooks", fit(y[kept], x[kept]))):
        ours = table[(table["analysis"] == analysis) & (table["outcome"] == outcome)]
        expected = np.column_stack([theirs.params, theirs.bse, theirs.pvalues])
        np.testing.assert_allclose(ours[["estimate", "se", "p"]], expected, atol=1e-4)
        if outcome == "log_rt":
            r_squared = theirs.rsquared
        else:
            r_squared = theirs.pseudo_rsquared("cs") / -np.expm1(2 * theirs.llnull / theirs.nobs)
        assert ours.iloc[0][["n", "r_squared"]].tolist() == pytest.approx([theirs.nobs, r_squared])


def test_per_person_weights_are_the_posterior_mode_and_are_t_tested(history):
    rows = history[history["participant"] == "1"].dropna(subset=["correct", "delay"])
    z = stats.zscore(-1 / rows[list(PREDICTORS[:3])].to_numpy(), ddof=1)
    x = np.column_stack([np.ones(len(z)), z, z[:, [0, 0, 1]] * z[:, [1, 2, 2]]])
    sign = 1 - 2 * rows["correct"].to_numpy()
    mode = optimize.minimize(
        lambda w: np.logaddexp(0, sign * (x @ w)).sum() + w @ w / 12.5, [0] * 7
    )
    weights = person_weights(history).set_index("participant")
    np.testing.assert_allclose(weights.loc["1"], mode.x, atol=1e-4)
    tested = regressions(history).table.query("analysis == 'per_person'")
    np.testing.assert_allclose(tested["p"], stats.ttest_1samp(weights, 0).pvalue)


def test_a_predictor_that_does_not_vary_is_left_out_and_named(history):
    result = regressions(history[history["set_size"] == 3])
    assert not result.table["term"].str.contains("set_size").any()
    assert result.table["estimate"].notna().all()
    assert "leaves out set_size" in result.notes[0]


def test_block_is_left_out_where_it_says_the_same_as_set_size(history):
    two_blocks = history.assign(block=history["set_size"])
    terms = regressions(two_blocks).table.query("analysis == 'pooled'")["term"]
    assert set(terms) == {"intercept", "set_size", "delay", "previous_correct"}


def test_separation_is_stated_and_gives_no_made_up_weight(history):
    result = regressions(history.assign(correct=(history["previous_correct"] > 0) * 1.0))
    assert result.table.query("outcome == 'correct'")["analysis"].unique() == ["per_person"]
    assert "separate right from wrong answers perfectly" in result.notes[0]


def test_simulations_that_copy_the_people_give_the_peoples_results(history):
    history = with_history(
        pd.concat(
            [
                history.assign(participant=history["participant"].astype(str) + "/" * n)
                for n in range(14)
            ]
        )
    )
    sessions, tally = [], Tally()
    for participant, own in history.groupby("participant"):
        played = np.flatnonzero(own["correct"].notna())
        actions = np.tile(own["action"].iloc[played].to_numpy(int), (3, 1))
        outcomes = np.tile(own["correct"].to_numpy()[played] == 1, (3, 1))
        runs = Runs(participant, "copy", slice(0), played, outcomes, actions)
        packed = summarise(own, np.empty(0, int), [runs], "these").to_bytes()
        assert Simulated.from_bytes(packed, "other fits") is None
        sessions.append((participant, Simulated.from_bytes(packed, "these")))
        tally.add(sessions[-1][1])
    real, simulated = regressions(history).table.head(5), tally.regressions()
    columns = ["estimate", "r_squared"]
    np.testing.assert_allclose(simulated.head(5)[columns], real[columns], atol=1e-3)
    assert simulated["n"][0] == 3 * real["n"][0]
    for part, expected in (("weights", person_weights), ("errors", errors)):
        found = stacked(part, sessions).drop(columns="model")
        pd.testing.assert_frame_equal(found, expected(history)[found.columns])
    accuracy = history.groupby(["participant", "set_size", "iteration"])["correct"].mean()
    np.testing.assert_allclose(stacked("curves", sessions)["accuracy"], accuracy)
