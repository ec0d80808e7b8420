"""Steps 4 to 6, and studies that lack something."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rlwm.eeg import Effect, analyze, simulate_epochs
from rlwm.eeg._figures import heat_maps
from rlwm.eeg._indices import link_correlations, link_weights
from rlwm.eeg._regression import enters_regression, regress
from rlwm.eeg.report import render
from rlwm.errors import InputError
from tests.analysis.eeg.support import QUICK, SMALL_CAP, STIMULUS_EFFECTS, epochs_by_person


@pytest.fixture(scope="module")
def stimulus(simulated):
    return epochs_by_person(simulated[2], STIMULUS_EFFECTS)


def test_a_corrected_erp_keeps_its_own_regressor_and_loses_the_others(person):
    own = person[enters_regression(person)]
    voltages = (7 + 2 * own["set_size"] + 50 * own["q"]).to_numpy()[:, None, None]
    _, erps = regress(voltages, own, "stimulus")
    for size in (3, 6):
        assert erps["set_size", str(size)].item() == pytest.approx(7 + 2 * size + 50 * own.q.mean())
    assert erps["delay", "1"].item() == pytest.approx(voltages.mean())
    assert erps["q", "quartile 4"].item() > erps["q", "quartile 1"].item()


def test_the_link_recovers_a_planted_weight_plainly_and_on_residuals(person):
    rng = np.random.default_rng(0)
    person["swm"], person["sq"] = rng.normal(size=(2, len(person)))
    person["sq"] += person["swm"]
    person["fpe"] = 10 * person["delta"] - person["swm"]
    kept = person[enters_regression(person)]
    weights = link_weights(person).set_index(["analysis", "term"])["estimate"]
    assert weights["plain", "swm"] == pytest.approx(-kept["swm"].std() / kept["fpe"].std())
    assert weights["plain", "sq"] == pytest.approx(0, abs=1e-12)
    assert weights["swm_then_sq", "sq"] == pytest.approx(0, abs=0.03)
    assert weights["sq_then_swm", "sq"] < -0.3
    correlations = link_correlations(person).set_index(["first", "second"])["r"]
    assert len(correlations) == 6
    assert correlations["swm", "sq"] == pytest.approx(kept["swm"].corr(kept["sq"]))


@pytest.mark.slow
def test_masks_from_other_people_are_not_circular_and_the_papers_are(simulated):
    """On noise, and with any cluster allowed into the mask."""
    trials, parameters, regressors = simulated
    noise = epochs_by_person(regressors)
    r = {}
    for masks in ("others", "everyone"):
        lax = replace(QUICK, masks=masks, cluster_p=0.1, alpha=0.999, permutations=20)
        indices = analyze(trials, noise, settings=lax, parameters=parameters).indices
        people = indices[enters_regression(indices)].groupby("participant")
        r[masks] = np.mean([own["swm"].corr(own["set_size"]) for _, own in people])
    assert r["others"] < 0.03 < r["everyone"]


@pytest.mark.slow
def test_one_persons_epochs_are_held_at_a_time(simulated, stimulus):
    held, most = weakref.WeakValueDictionary(), 0

    def epochs_of(person):
        nonlocal most
        gc.collect(1)
        held[person] = epochs = stimulus[person].copy()
        most = max(most, len(held))
        return epochs

    analyze(simulated[0], epochs_of, settings=QUICK, parameters=simulated[1])
    assert most == 1


def test_people_without_epochs_stop_the_analysis_unless_skipped(simulated, stimulus):
    trials, parameters, _ = simulated
    some = {int(person): epochs for person, epochs in stimulus.items() if person != "2"}
    some[3] = some[3][:15]
    with pytest.raises(InputError, match=r"1 of 8 people .*\(participant 2\)"):
        analyze(trials, some, parameters=parameters)
    results = analyze(trials, some, settings=QUICK, parameters=parameters, skip_missing=True)
    assert set(results.term_tests["n"]) == {6}
    assert "Left out for want of epochs (participant 2)." in results.notes
    assert "Left out, with under 20 usable stimulus-locked epochs (participant 3)." in results.notes


@pytest.mark.slow
def test_a_study_with_one_set_size_no_rts_and_no_effect_gets_a_report(simulated):
    trials, parameters, regressors = simulated
    names = {"1": "<b>1</b>"}
    trials = trials.query("set_size == 3 and participant <= '4'").assign(rt_ms=np.nan)
    epochs = epochs_by_person(regressors.loc[trials.index].replace({"participant": names}))
    renamed = [table.replace({"participant": names}) for table in (trials, parameters)]
    results = analyze(renamed[0], epochs, settings=QUICK, parameters=renamed[1])
    assert list(results.term_tests["term"]) == ["delay", "q", "delay:q", "trial"]
    assert results.clusters.empty
    assert results.account is None
    assert all(isinstance(table, pd.DataFrame) for table in results.tables().values())
    page = render(results)
    assert "With 4 people no cluster can be significant." in page
    assert "&lt;b&gt;1&lt;/b&gt;" in page


@pytest.mark.slow
def test_a_heat_map_outlines_the_electrode_and_time_of_a_cluster(simulated):
    trials, parameters, regressors = simulated

    def epochs_of(person):
        own, effects = regressors.query("participant == @person"), [Effect("delay", "Oz", 0.5, 9)]
        return simulate_epochs(own, effects, seed=int(person), **SMALL_CAP)

    settings = replace(QUICK, reference=None)
    results = analyze(trials, epochs_of, settings=settings, parameters=parameters)
    axes = heat_maps(results.locks["stimulus"], "stimulus").axes
    times, rows = axes[1].collections[0].get_paths()[0].vertices.T
    names = [label.get_text() for label in axes[0].get_yticklabels()]
    assert np.median(times) == pytest.approx(0.5, abs=0.1)
    assert np.median(rows) == pytest.approx(names.index("Oz"), abs=4)
