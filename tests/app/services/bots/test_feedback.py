"""Bots play the presets, and carry planted effects."""

from random import Random

import pytest

from rlwm.design import PRESETS
from rlwm.plan import draw_plan
from rlwm_lab.services.board.replay import scenes
from rlwm_lab.services.bots.behaviours import Behaviour, Mind
from tests.support.downloads import Downloads
from tests.support.feedback import assert_follows_plan, plan_of
from tests.support.participant import TINY

NEWER = ("collins_frank2012", "collins2014", "master2020", "mcdougle2021", "gain_loss")


@pytest.mark.slow
def test_each_preset_is_played_to_an_export_and_a_replay_that_follow_its_plan(sqlite_lab):
    lab = sqlite_lab
    for name in NEWER:
        study = lab.new_study(PRESETS[name].changed(go_no_go_trials=0))
        [session] = lab.invite(study)
        lab.play([session], speed=100_000)
        trials = Downloads(lab, study).table("trials")
        assert_follows_plan(trials, plan_of(lab, session))
        assert set(trials["condition"].dropna()) == set(PRESETS[name].condition_names)
        misleading = trials["feedback"] == 1 - trials["correct"]
        assert misleading.any() == (name == "mcdougle2021")
        with lab.database.read() as db:
            replay = scenes(db, db.get_one(type(session), session.id))
        assert ["misleading" in scene.label for scene in replay] == misleading.tolist()
        shown = [scene.frames[-1][0].get("points", 99) for scene in replay]
        is_miss = trials["action"].isna() & trials["points"].notna().any()
        cost = -(trials["condition"] == "loss").astype(int)
        assert shown == trials["points"].mask(is_miss, cost).fillna(99).tolist()


def accuracy(behaviour, design, condition):
    rng, right = Random(0), []
    for seed in range(3):
        mind = Mind(behaviour, rng, design.n_actions)
        for block in draw_plan(design, seed, condition=condition).learning:
            for trial, stimulus in enumerate(block.sequence):
                picture = block.pictures[stimulus - 1]
                action, _ = mind.answer(picture, block, is_test=False)
                right.append(action == block.correct_actions[stimulus - 1])
                mind.learn(picture, action, block.outcome(trial, right[-1]).feedback)
    return sum(right) / len(right)


def test_a_planted_effect_is_in_its_own_condition_alone():
    design, planted = PRESETS["gain_loss"], Behaviour(by_condition={"loss": 3})
    usual = accuracy(Behaviour(), design, "gain")
    assert accuracy(planted, design, "gain") == accuracy(Behaviour(), design, "loss") == usual
    assert accuracy(planted, design, "loss") < usual - 0.1
    assert accuracy(Behaviour(forgetfulness=3), design, "gain") < usual - 0.1


def test_bots_learn_from_the_feedback_and_not_from_the_plan():
    reliable, unreliable = (
        accuracy(Behaviour(), PRESETS["mcdougle2021"], feedback)
        for feedback in ("reliable", "unreliable")
    )
    assert 0.45 < unreliable < reliable - 0.08


@pytest.mark.slow
def test_an_effect_cannot_be_planted_in_a_condition_that_the_study_lacks(sqlite_lab):
    [session] = sqlite_lab.invite(sqlite_lab.new_study(TINY))
    done = sqlite_lab.rlwm(
        "bots", sqlite_lab.link(session), "--forgetfulness", "los=2", check=False
    )
    assert 'no condition "los"' in done.stderr


def test_a_short_span_costs_a_key_only_after_other_pictures():
    sized, six = (PRESETS["short"].changed(set_sizes=(size,) * 20) for size in (1, 6))
    for design, least, most in ((sized, -0.05, 0.05), (six, 0.15, 1)):
        loss = accuracy(Behaviour(), design, None) - accuracy(Behaviour(span=4), design, None)
        assert least < loss < most
